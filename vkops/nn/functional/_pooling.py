"""Behind the pooling functions: their arguments for any number of axes."""

import functools
from collections.abc import Sequence
from typing import Any, SupportsIndex, TypeAlias

from vkops import _dtypes
from vkops._array import Array, ArrayLike
from vkops._autograd.mode import is_grad_enabled
from vkops._core.operands import as_array
from vkops._kernels.pooling.pool import (
    AVERAGE_POOL,
    MAX_POOL,
    PooledAxis,
    Pooling,
)
from vkops._kernels.pooling.whole import GLOBAL_AVERAGE
from vkops._kernels.window.geometry import slide, span
from vkops._layout import MAX_REMEMBERED, MAX_SIZE, Shape, ShapeLike, is_sequence
from vkops._ops.statistics.reductions import amax
from vkops.nn.functional._checks import per_axis

Padding: TypeAlias = SupportsIndex | Sequence[ShapeLike]
OutputSize: TypeAlias = SupportsIndex | Sequence[SupportsIndex | None]


def max_pool(rank: int, input: ArrayLike, return_indices: bool, *window: Any) -> Any:
    """`window` is the kernel size, stride, padding, dilation and `ceil_mode`."""
    op = f"max_pool{rank}d"
    x = _spatial(op, rank, input)
    return _maxima(op, x, _sliding(op, x.shape[-rank:], *window), return_indices)


def avg_pool(rank: int, input: ArrayLike, divisor: SupportsIndex | None, *window: Any) -> Array:
    """`window` is that of `max_pool`, and then `count_include_pad`."""
    op = f"avg_pool{rank}d"
    x = _spatial(op, rank, input)
    fixed = 0 if divisor is None else per_axis(op, "divisor_override", divisor, 1, -MAX_SIZE)[0]
    if divisor is not None and not 0 < abs(fixed) <= MAX_SIZE:
        raise ValueError(f"{op}: divisor_override must be a nonzero 32-bit integer, not {divisor}")
    return _averages(op, x, _sliding(op, x.shape[-rank:], *window), fixed)


def adaptive_max_pool(rank: int, input: ArrayLike, size: OutputSize, return_indices: bool) -> Any:
    """The maxima of adaptive windows."""
    op = f"adaptive_max_pool{rank}d"
    x = _spatial(op, rank, input)
    return _maxima(op, x, _adaptive(op, x.shape[-rank:], size), return_indices)


def adaptive_avg_pool(rank: int, input: ArrayLike, size: OutputSize) -> Array:
    """The averages of adaptive windows."""
    op = f"adaptive_avg_pool{rank}d"
    x = _spatial(op, rank, input)
    return _averages(op, x, _adaptive(op, x.shape[-rank:], size), 0)


def _maxima(op: str, x: Array, axes: Pooling, return_indices: bool) -> Any:
    # The kernel compares in floats, which hold short integers exactly.
    if not _dtypes.is_floating(x.dtype) and x.itemsize > 2:
        raise TypeError(f"{op}: input must hold floats or 8- or 16-bit integers, not {x.dtype}")
    if return_indices:
        return tuple(MAX_POOL.results(x, axes=axes, index=x.device._default_int))
    if x.requires_grad and is_grad_enabled():
        return MAX_POOL(x, axes=axes, index=_dtypes.int32)
    if _is_global(axes):
        return amax(x, axis=tuple(range(-len(axes), 0)), keepdims=True)
    return MAX_POOL(x, axes=axes, index=None)


def _averages(op: str, x: Array, axes: Pooling, divisor: int) -> Array:
    if not _dtypes.is_floating(x.dtype):
        raise TypeError(f"{op}: input must hold floats, not {x.dtype}")
    if not divisor and _is_global(axes):
        return GLOBAL_AVERAGE(x, rank=len(axes))
    return AVERAGE_POOL(x, axes=axes, divisor=divisor)


@functools.lru_cache(maxsize=MAX_REMEMBERED)
def _is_global(axes: Pooling) -> bool:
    return all(axis.is_whole for axis in axes)


def _spatial(op: str, rank: int, input: ArrayLike) -> Array:
    x = as_array(input)
    if x.ndim - rank not in (1, 2) or 0 in x.shape[-rank:]:
        sizes = ("L", "H, W", "D, H, W")[rank - 1]
        raise ValueError(
            f"{op}: input must have shape (N, C, {sizes}) or (C, {sizes}) with {sizes} > 0, "
            f"not {x.shape}"
        )
    return x


def _adaptive(op: str, sizes: Shape, output_size: Any) -> Pooling:
    if is_sequence(output_size) and len(output_size) == len(sizes):
        pairs = zip(output_size, sizes, strict=True)
        output_size = [size if wanted is None else wanted for wanted, size in pairs]
    return _covering(sizes, per_axis(op, "output_size", output_size, len(sizes), 0))


@functools.lru_cache(maxsize=MAX_REMEMBERED)
def _covering(sizes: Shape, windows: Shape) -> Pooling:
    return tuple(map(PooledAxis.adaptive, sizes, windows))


def _sliding(
    op: str,
    sizes: Shape,
    kernel_size: ShapeLike,
    stride: Any,
    padding: Any,
    dilation: ShapeLike,
    ceil_mode: bool,
    count_padding: bool = False,
) -> Pooling:
    rank = len(sizes)
    taps = per_axis(op, "kernel_size", kernel_size, rank, 1)
    dilations = per_axis(op, "dilation", dilation, rank, 1)
    given = stride is not None and not (isinstance(stride, tuple | list) and not stride)
    strides = per_axis(op, "stride", stride, rank, 1) if given else taps
    if isinstance(padding, tuple | list) and any(map(is_sequence, padding)):
        if len(padding) != rank:
            raise ValueError(f"{op}: padding needs a pair for each of {rank} axes, not {padding}")
        pads = tuple(per_axis(op, "padding", pair, 2, 0) for pair in padding)
    else:
        pads = tuple((each, each) for each in per_axis(op, "padding", padding, rank, 0))
        if any(2 * pad[0] > span(n, d) for pad, n, d in zip(pads, taps, dilations, strict=True)):
            raise ValueError(
                f"{op}: padding must be at most half of the window, not {padding} "
                f"(kernel_size {taps}, dilation {dilations})"
            )
    axes = zip(sizes, taps, strides, dilations, pads, strict=True)
    return tuple(_slid(op, *axis, bool(ceil_mode), bool(count_padding)) for axis in axes)


@functools.lru_cache(maxsize=MAX_REMEMBERED)
def _slid(
    op: str,
    size: int,
    taps: int,
    stride: int,
    dilation: int,
    padding: tuple[int, int],
    ceil_mode: bool,
    count_padding: bool,
) -> PooledAxis:
    (before, after), extent = padding, span(taps, dilation)
    padded = before + size + after
    last = (padded - extent + (stride - 1 if ceil_mode else 0)) // stride * stride
    if ceil_mode and last >= before + size:
        last -= stride
    if last < 0:
        raise ValueError(
            f"{op}: the window spans {extent} cells but the axis has {padded} with its padding"
        )
    found = slide(op, size, taps, stride, dilation, (before, last + extent - before - size))
    if before + size > MAX_SIZE:
        raise ValueError(f"{op}: an axis has at most {MAX_SIZE} cells with padding, not {padded}")
    counted = min(padded, last + extent) if count_padding else 0
    axis = PooledAxis(found, counted)
    # A window that follows the input's shape would make a pipeline for each shape.
    return PooledAxis.adaptive(size, 1) if axis.is_whole and size > 1 else axis
