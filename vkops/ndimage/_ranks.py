"""Filters that pick one of each window's values by its rank."""

import operator
from collections.abc import Callable

import numpy as np

from vkops._array import Array, ArrayLike
from vkops._layout import ShapeLike, as_axes, as_axis
from vkops._ops.data_types import astype
from vkops.ndimage._arguments import (
    Axes,
    Modes,
    Output,
    as_image,
    as_real,
    deliver,
    footprint_stencil,
    ints_for_each,
    line_stencil,
    on_host,
    output_dtype,
    stored_as,
    warn_if_both,
)
from vkops.ndimage._cval import cast_cval, used_cval
from vkops.ndimage._extremes import Extreme, Window, along_axis
from vkops.ndimage._windows import select

__all__ = [
    "maximum_filter",
    "maximum_filter1d",
    "median_filter",
    "minimum_filter",
    "minimum_filter1d",
    "percentile_filter",
    "rank_filter",
]


def maximum_filter(
    input: ArrayLike,
    size: ShapeLike | None = None,
    footprint: ArrayLike | None = None,
    output: Output = None,
    mode: Modes = "reflect",
    cval: float = 0.0,
    origin: ShapeLike = 0,
    *,
    axes: Axes = None,
) -> Array:
    """The largest value in each window, passing over NaN.

    The window is a box of `size` cells, or the true cells of `footprint`. A box is filtered axis by
    axis, at a cost that barely grows with its size, and may have a mode for each axis. See
    `correlate` for the other arguments.
    """
    warn_if_both(size, footprint)
    window = Window("maximum_filter", size, footprint, None, mode, cval, origin, axes)
    return window.extreme("maximum", input, output)


def maximum_filter1d(
    input: ArrayLike,
    size: int,
    axis: int = -1,
    output: Output = None,
    mode: str = "reflect",
    cval: float = 0.0,
    origin: int = 0,
) -> Array:
    """`maximum_filter` along one axis."""
    return _extreme1d("maximum", input, size, axis, output, mode, cval, origin)


def minimum_filter(
    input: ArrayLike,
    size: ShapeLike | None = None,
    footprint: ArrayLike | None = None,
    output: Output = None,
    mode: Modes = "reflect",
    cval: float = 0.0,
    origin: ShapeLike = 0,
    *,
    axes: Axes = None,
) -> Array:
    """The least value in each window, passing over NaN. See `maximum_filter`."""
    warn_if_both(size, footprint)
    window = Window("minimum_filter", size, footprint, None, mode, cval, origin, axes)
    return window.extreme("minimum", input, output)


def minimum_filter1d(
    input: ArrayLike,
    size: int,
    axis: int = -1,
    output: Output = None,
    mode: str = "reflect",
    cval: float = 0.0,
    origin: int = 0,
) -> Array:
    """`minimum_filter` along one axis."""
    return _extreme1d("minimum", input, size, axis, output, mode, cval, origin)


def median_filter(
    input: ArrayLike,
    size: ShapeLike | None = None,
    footprint: ArrayLike | None = None,
    output: Output = None,
    mode: str = "reflect",
    cval: float = 0.0,
    origin: ShapeLike = 0,
    *,
    axes: Axes = None,
) -> Array:
    """The middle value of each window, or the upper of two. See `rank_filter`."""
    warn_if_both(size, footprint)
    window = Window("median_filter", size, footprint, None, mode, cval, origin, axes)
    return _ranked(window, input, output, lambda taps: taps // 2)


def rank_filter(
    input: ArrayLike,
    rank: int,
    size: ShapeLike | None = None,
    footprint: ArrayLike | None = None,
    output: Output = None,
    mode: str = "reflect",
    cval: float = 0.0,
    origin: ShapeLike = 0,
    *,
    axes: Axes = None,
) -> Array:
    """Each window's value at index `rank` once it is sorted, with NaN last.

    The first and the last rank are `minimum_filter` and `maximum_filter`. See the latter for the
    other arguments.
    """
    warn_if_both(size, footprint)
    window = Window("rank_filter", size, footprint, None, mode, cval, origin, axes)
    return _ranked(window, input, output, lambda taps: operator.index(rank))


def percentile_filter(
    input: ArrayLike,
    percentile: float,
    size: ShapeLike | None = None,
    footprint: ArrayLike | None = None,
    output: Output = None,
    mode: str = "reflect",
    cval: float = 0.0,
    origin: ShapeLike = 0,
    *,
    axes: Axes = None,
) -> Array:
    """`rank_filter`, with the rank as a percentage. A negative one counts from the top."""
    warn_if_both(size, footprint)
    window = Window("percentile_filter", size, footprint, None, mode, cval, origin, axes)
    percentile = as_real(window.op, "percentile", percentile)
    if not -100 <= percentile <= 100:
        raise RuntimeError(f"{window.op}: percentile must be from -100 to 100, not {percentile}")
    share = percentile + 100 if percentile < 0 else percentile
    return _ranked(window, input, output, lambda taps: min(int(taps * share / 100), taps - 1))


def _extreme1d(
    which: Extreme,
    input: ArrayLike,
    size: int,
    axis: int,
    output: Output,
    mode: str,
    cval: float,
    origin: int,
) -> Array:
    op = f"{which}_filter1d"
    x = as_image(op, input)
    dtype = output_dtype(op, output, x)
    stencil = line_stencil(op, x.ndim, as_axis(axis, x.ndim, op), size, origin, mode)
    return deliver(along_axis(op, which, x, stencil, dtype, cval), dtype, output)


def _ranked(
    window: Window, input: ArrayLike, output: Output, rank_among: Callable[[int], int]
) -> Array:
    op, x = window.op, as_image(window.op, input)
    dtype, axes = output_dtype(op, output, x), as_axes(window.axes, x.ndim, op)
    if window.footprint is not None:
        footprint = on_host(op, "footprint", window.footprint, bool)
    elif window.size is not None:
        footprint = np.ones(ints_for_each(op, "size", window.size, len(axes)), bool)
    else:
        raise RuntimeError(f"{op}: give a size or a footprint")
    taps = int(np.count_nonzero(footprint))
    if not -taps <= (rank := rank_among(taps)) < taps:
        raise RuntimeError(f"{op}: a window of {taps} cells has no rank {rank}")
    stencil = footprint_stencil(op, x.shape, axes, footprint, window.origin, window.mode)
    if rank % taps in (0, taps - 1):
        origin = [before - n // 2 for before, n in zip(stencil.before, stencil.shape, strict=True)]
        window = window._replace(footprint=stencil.present(), origin=origin, axes=None)
        return window.extreme("maximum" if rank % taps else "minimum", x, output)
    fill = cast_cval(used_cval(op, stencil, window.cval), x.dtype)
    result = select(op, x, stencil, rank % taps, fill)
    return deliver(result if dtype == x.dtype else astype(result, stored_as(dtype)), dtype, output)
