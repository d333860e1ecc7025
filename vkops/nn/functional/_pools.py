"""Max, average and adaptive pooling in one to three dimensions.

An input has shape (N, C, ...) or (C, ...), and the result keeps its memory format. A size is one
integer, or one for each spatial axis. `padding` may also hold a (before, after) pair for each axis.
"""

from typing import Any, SupportsIndex

from vkops._array import Array, ArrayLike
from vkops._layout import ShapeLike
from vkops.nn.functional import _pooling
from vkops.nn.functional._pooling import OutputSize, Padding


def max_pool1d(
    input: ArrayLike,
    kernel_size: ShapeLike,
    stride: ShapeLike | None = None,
    padding: Padding = 0,
    dilation: ShapeLike = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    """`max_pool2d` over the last axis."""
    return _pooling.max_pool(
        1, input, return_indices, kernel_size, stride, padding, dilation, ceil_mode
    )


def max_pool2d(
    input: ArrayLike,
    kernel_size: ShapeLike,
    stride: ShapeLike | None = None,
    padding: Padding = 0,
    dilation: ShapeLike = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    """The greatest value in each window, or NaN if it holds one. Padding never wins.

    The input holds floats, or integers of 8 or 16 bits. `stride` defaults to `kernel_size`, and
    `ceil_mode` keeps a last window that overhangs the end. With `return_indices`, the result is a
    pair: the values, and the row-major number within its image of the cell that each came from.
    """
    return _pooling.max_pool(
        2, input, return_indices, kernel_size, stride, padding, dilation, ceil_mode
    )


def max_pool3d(
    input: ArrayLike,
    kernel_size: ShapeLike,
    stride: ShapeLike | None = None,
    padding: Padding = 0,
    dilation: ShapeLike = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    """`max_pool2d` over the last three axes."""
    return _pooling.max_pool(
        3, input, return_indices, kernel_size, stride, padding, dilation, ceil_mode
    )


def avg_pool1d(
    input: ArrayLike,
    kernel_size: ShapeLike,
    stride: ShapeLike | None = None,
    padding: Padding = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    *,
    dilation: ShapeLike = 1,
) -> Array:
    """`avg_pool2d` over the last axis."""
    window = kernel_size, stride, padding, dilation, ceil_mode, count_include_pad
    return _pooling.avg_pool(1, input, None, *window)


def avg_pool2d(
    input: ArrayLike,
    kernel_size: ShapeLike,
    stride: ShapeLike | None = None,
    padding: Padding = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: SupportsIndex | None = None,
    *,
    dilation: ShapeLike = 1,
) -> Array:
    """The mean of each window, in which padding is zero.

    `stride` defaults to `kernel_size`, and `ceil_mode` keeps a last window that overhangs the end.
    The divisor counts the padding if `count_include_pad`, and never the overhang;
    `divisor_override` replaces it.
    """
    window = kernel_size, stride, padding, dilation, ceil_mode, count_include_pad
    return _pooling.avg_pool(2, input, divisor_override, *window)


def avg_pool3d(
    input: ArrayLike,
    kernel_size: ShapeLike,
    stride: ShapeLike | None = None,
    padding: Padding = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: SupportsIndex | None = None,
    *,
    dilation: ShapeLike = 1,
) -> Array:
    """`avg_pool2d` over the last three axes."""
    window = kernel_size, stride, padding, dilation, ceil_mode, count_include_pad
    return _pooling.avg_pool(3, input, divisor_override, *window)


def adaptive_max_pool1d(
    input: ArrayLike, output_size: OutputSize, return_indices: bool = False
) -> Any:
    """`adaptive_max_pool2d` over the last axis."""
    return _pooling.adaptive_max_pool(1, input, output_size, return_indices)


def adaptive_max_pool2d(
    input: ArrayLike, output_size: OutputSize, return_indices: bool = False
) -> Any:
    """`max_pool2d` with the windows of `adaptive_avg_pool2d`."""
    return _pooling.adaptive_max_pool(2, input, output_size, return_indices)


def adaptive_max_pool3d(
    input: ArrayLike, output_size: OutputSize, return_indices: bool = False
) -> Any:
    """`adaptive_max_pool2d` over the last three axes."""
    return _pooling.adaptive_max_pool(3, input, output_size, return_indices)


def adaptive_avg_pool1d(input: ArrayLike, output_size: OutputSize) -> Array:
    """`adaptive_avg_pool2d` over the last axis."""
    return _pooling.adaptive_avg_pool(1, input, output_size)


def adaptive_avg_pool2d(input: ArrayLike, output_size: OutputSize) -> Array:
    """The means of `output_size` windows that cover each image. None keeps an axis's size.

    Of m windows on n cells, window i runs from `floor(i * n / m)` up to `ceil((i + 1) * n / m)`.
    """
    return _pooling.adaptive_avg_pool(2, input, output_size)


def adaptive_avg_pool3d(input: ArrayLike, output_size: OutputSize) -> Array:
    """`adaptive_avg_pool2d` over the last three axes."""
    return _pooling.adaptive_avg_pool(3, input, output_size)
