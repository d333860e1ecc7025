"""Grey dilation and erosion with a filter for each channel, as in TensorFlow, and the gradients."""

import functools
from collections.abc import Sequence
from typing import Any, SupportsIndex, TypeAlias

from vkops._array import Array, ArrayLike
from vkops._core.operands import as_arrays
from vkops._dtypes import DType, category_of
from vkops._kernels.morphology.dilation import (
    DILATE,
    ERODE,
    FILTER_GRADIENT,
    INPUT_GRADIENT,
    WINNERS,
)
from vkops._kernels.window.geometry import Slide, same_padding, slide
from vkops._layout import MAX_REMEMBERED, Shape, ShapeLike, as_ints, is_sequence
from vkops._ops.arguments import common_dtype

__all__ = ["dilation2d", "dilation2d_backward_filter", "dilation2d_backward_input", "erosion2d"]

_Padding: TypeAlias = str | SupportsIndex | Sequence[ShapeLike]
_Pair: TypeAlias = tuple[int, int]
_Slides: TypeAlias = tuple[Slide, Slide]


def dilation2d(
    x: ArrayLike,
    filter: ArrayLike,
    strides: ShapeLike = 1,
    padding: _Padding = "same",
    dilations: ShapeLike = 1,
) -> Array:
    """The greatest sum of a pixel and its filter cell in each window, channel by channel.

    Taps outside the image and taps whose sum is NaN are skipped. A window with no other tap gives
    -inf, or the lowest integer. Integer sums saturate.

    Args:
        x: Images of shape (N, H, W, C), or one of shape (H, W, C).
        filter: Of shape (KH, KW, C). Its dtype and that of `x` promote to the result's.
        strides: The step between windows: one integer, or (rows, columns).
        padding: "same", "valid", or numbers of cells: one for every side, (rows, columns), or
            ((top, bottom), (left, right)).
        dilations: The step between taps: one integer, or (rows, columns).
    """
    image, weights = as_arrays(x, filter)
    dtype, slides = _resolve("dilation2d", image, weights, strides, padding, dilations)
    return DILATE(image, weights, dtype=dtype, slides=slides)


def erosion2d(
    x: ArrayLike,
    filter: ArrayLike,
    strides: ShapeLike = 1,
    padding: _Padding = "same",
    dilations: ShapeLike = 1,
) -> Array:
    """`-dilation2d(-x, filter[::-1, ::-1])`, computed without negating, so for unsigned types too.

    The arguments are those of `dilation2d`. A window with no usable tap gives inf, or the highest
    integer.
    """
    image, weights = as_arrays(x, filter)
    dtype, slides = _resolve("erosion2d", image, weights, strides, padding, dilations)
    return ERODE(image, weights, dtype=dtype, slides=slides)


def dilation2d_backward_input(
    grad: ArrayLike,
    x: ArrayLike,
    filter: ArrayLike,
    strides: ShapeLike = 1,
    padding: _Padding = "same",
    dilations: ShapeLike = 1,
) -> Array:
    """The gradient of `dilation2d` for `x`, with the shape of `x` and the dtype of `grad`.

    Each element of `grad`, which has the shape of the dilation, is added to the pixel that won its
    window. A tie goes to the first tap in row-major order. Every run gives the same bits.
    """
    op = "dilation2d_backward_input"
    gradient, winners, slides = _contest(op, grad, x, filter, strides, padding, dilations)
    return INPUT_GRADIENT(gradient, winners, slides=slides)


def dilation2d_backward_filter(
    grad: ArrayLike,
    x: ArrayLike,
    filter: ArrayLike,
    strides: ShapeLike = 1,
    padding: _Padding = "same",
    dilations: ShapeLike = 1,
) -> Array:
    """The gradient of `dilation2d` for `filter`, with its shape and the dtype of `grad`.

    Each element of `grad`, which has the shape of the dilation, is added to the filter cell that
    won its window. A tie goes to the first tap in row-major order. Every run gives the same bits.
    """
    op = "dilation2d_backward_filter"
    gradient, winners, slides = _contest(op, grad, x, filter, strides, padding, dilations)
    return FILTER_GRADIENT(gradient, winners, slides=slides)


def _contest(
    op: str, grad: ArrayLike, x: ArrayLike, filter: ArrayLike, *window: Any
) -> tuple[Array, Array, _Slides]:
    """A gradient's checked arguments, with the tap that wins each window."""
    gradient, image, weights = as_arrays(grad, x, filter)
    dtype, slides = _resolve(op, image, weights, *window)
    shape = (*image.shape[:-3], slides[0].windows, slides[1].windows, image.shape[-1])
    if gradient.shape != shape:
        raise ValueError(f"{op}: grad has shape {gradient.shape} but the dilation has {shape}")
    if category_of(gradient.dtype) not in "iuf":
        raise TypeError(f"{op}: grad must hold real numbers, not {gradient.dtype}")
    winners = WINNERS(image, weights, dtype=dtype, slides=slides, device=gradient.device)
    return gradient, winners, slides


def _resolve(
    op: str, x: Array, filter: Array, strides: ShapeLike, padding: _Padding, dilations: ShapeLike
) -> tuple[DType, _Slides]:
    """The dtype in which `x` and `filter` meet, and the windows on each axis."""
    dtype = common_dtype(op, (x, filter))
    if dtype.kind == "c":
        raise TypeError(f"{op}: dtype {dtype} is not supported")
    steps = _pair(op, "strides", strides, 1), _pair(op, "dilations", dilations, 1)
    return dtype, _slides(op, x.shape, filter.shape, *steps, _padding(op, padding))


@functools.lru_cache(maxsize=MAX_REMEMBERED)
def _slides(
    op: str,
    x: Shape,
    filter: Shape,
    strides: _Pair,
    dilations: _Pair,
    pads: tuple[_Pair, ...] | None,
) -> _Slides:
    if len(x) not in (3, 4):
        raise ValueError(f"{op}: x must have shape (N, H, W, C) or (H, W, C), not {x}")
    if len(filter) != 3 or 0 in filter[:2]:
        raise ValueError(f"{op}: filter must have shape (KH, KW, C) with KH, KW > 0, not {filter}")
    if filter[2] != x[-1]:
        raise ValueError(
            f"{op}: filter has {filter[2]} channels but x has {x[-1]} (shapes {filter} and {x})"
        )
    axes = zip(x[-3:-1], filter[:2], strides, dilations, strict=True)
    rows, columns = (
        slide(op, *axis, pads[i] if pads else same_padding(*axis)) for i, axis in enumerate(axes)
    )
    return rows, columns


def _padding(op: str, padding: Any) -> tuple[_Pair, ...] | None:
    """The cells before and after each axis, or None for "same"."""
    if isinstance(padding, str):
        if padding.lower() not in ("same", "valid"):
            raise ValueError(f"{op}: padding must be 'same', 'valid' or numbers, not {padding!r}")
        return None if padding.lower() == "same" else ((0, 0), (0, 0))
    by_axis = is_sequence(padding)
    if by_axis and len(padding) != 2:
        raise ValueError(f"{op}: padding needs an entry for each of 2 axes, not {padding!r}")
    return tuple(_pair(op, "padding", each, 0) for each in (padding if by_axis else [padding] * 2))


def _pair(op: str, name: str, value: ShapeLike, least: int) -> _Pair:
    try:
        values = as_ints(value)
    except TypeError:
        raise TypeError(f"{op}: {name} must hold integers, not {value!r}") from None
    if len(values) not in (1, 2) or min(values) < least:
        raise ValueError(f"{op}: {name} must be 1 or 2 integers of at least {least}, not {value!r}")
    return values[0], values[-1]
