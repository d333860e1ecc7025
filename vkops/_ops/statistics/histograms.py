"""Histograms, and the bins that values fall in."""

import math
from collections.abc import Sequence
from typing import Any, SupportsIndex, TypeAlias

import numpy as np

from vkops import _dtypes
from vkops._array import Array, ArrayLike, scalar_if_0d
from vkops._core.operands import as_array, device_of
from vkops._default_dtype import rule_of
from vkops._dtypes import DType
from vkops._kernels.indexing.bins import FIND_BINS
from vkops._kernels.indexing.histogram import HISTOGRAM
from vkops._layout import check_limits
from vkops._ops.arguments import common_dtype
from vkops._ops.creation import asarray, zeros
from vkops._ops.elementwise.choice import where
from vkops._ops.indexing.counting import add_segments
from vkops._ops.manipulation import reshape
from vkops._ops.sorting import comparable, searchsorted
from vkops._ops.statistics.bin_edges import (
    Edges,
    as_vector,
    equal_bins,
    given_edges,
    on_host,
    refusing,
    span_of,
)
from vkops._ops.statistics.bin_widths import RULES, estimated_bins
from vkops._ops.statistics.differences import diff
from vkops._runtime.device import Device
from vkops._tracing import is_tracing

__all__ = ["digitize", "histogram", "histogram2d", "histogram_bin_edges", "histogramdd"]

Bins: TypeAlias = SupportsIndex | ArrayLike
Range: TypeAlias = Sequence[Any] | ArrayLike | None


def histogram(
    a: ArrayLike,
    bins: Bins | str = 10,
    range: Range = None,
    density: bool | None = None,
    weights: ArrayLike | None = None,
) -> tuple[Array, Array]:
    """The number of elements in each bin, and the bins' edges.

    A bin has its left edge, and the last one its right edge too. NaN is in none.

    Args:
        a: The values, of any shape.
        bins: A number of equal bins, their ascending edges, or a rule that chooses the number:
            "auto", "doane", "fd", "rice", "scott", "sqrt", "stone" or "sturges".
        range: The outer edges of equal bins; by default the least and the greatest value.
        density: Whether to scale the result so that its integral is 1.
        weights: What each element adds in place of 1. The result has their dtype.
    """
    x, amounts = _flattened("histogram", a, bins, weights)
    made = _edges("histogram", x, bins, range, amounts)
    count, even = max(made.values.size - 1, 0), made.even
    if not count:
        dtype = x.device._default_int if amounts is None else amounts.dtype
        totals = zeros(0, dtype, device=x.device)
    elif amounts is None:
        totals = HISTOGRAM(*_compared("histogram", x, made.values, even), bins=count, even=even)
    else:
        found = FIND_BINS(*_compared("histogram", x, made.values, even), even=even)
        totals = add_segments(found, count + 1, amounts.dtype, amounts)[:count]
    edges = made.confirm("histogram")
    if density:
        shares = asarray(totals, _widened(totals))
        return shares / _widths(edges) / shares.sum(), edges
    return totals, edges


def histogram_bin_edges(
    a: ArrayLike, bins: Bins | str = 10, range: Range = None, weights: ArrayLike | None = None
) -> Array:
    """The edges that `histogram` gives for these arguments."""
    x, amounts = _flattened("histogram_bin_edges", a, bins, weights)
    return _edges("histogram_bin_edges", x, bins, range, amounts).confirm("histogram_bin_edges")


def histogramdd(
    sample: ArrayLike | Sequence[ArrayLike],
    bins: Bins | Sequence[Bins] = 10,
    range: Range = None,
    density: bool | None = None,
    weights: ArrayLike | None = None,
) -> tuple[Array, list[Array]]:
    """The histogram of N points in D dimensions, as floats, and the edges along each dimension.

    `sample` is an array of shape (N, D), or a sequence of D vectors. `bins` is one number for all
    dimensions, or has a number or the edges for each. `range` has a pair or None for each.
    """
    parts = sample if isinstance(sample, (list, tuple)) else [sample]
    device = device_of((*parts, weights, *(bins if isinstance(bins, (list, tuple)) else ())))
    points = as_array(sample, device)
    if points.ndim > 2:
        raise ValueError(f"histogramdd: sample has more than two dimensions: {points.shape}")
    if points.ndim < 2:
        points = reshape(points, (1, points.size))
    elif hasattr(sample, "shape"):
        points = points.T
    return _joint("histogramdd", list(points), bins, range, density, weights)


def histogram2d(
    x: ArrayLike,
    y: ArrayLike,
    bins: Bins | Sequence[Bins] = 10,
    range: Range = None,
    density: bool | None = None,
    weights: ArrayLike | None = None,
) -> tuple[Array, Array, Array]:
    """`histogramdd` of the points (x, y), and the edges for `x` and for `y`.

    `bins` may also be one array of edges for both.
    """
    device = device_of((x, y, weights, bins))
    columns = [as_array(each, device) for each in (x, y)]
    if columns[0].ndim != 1 or columns[0].shape != columns[1].shape:
        raise ValueError(
            f"histogram2d: x and y must be vectors of one length "
            f"(shapes {columns[0].shape} and {columns[1].shape})"
        )
    dtype = common_dtype("histogram2d", columns)
    columns = [asarray(each, dtype) for each in columns]
    each: Any = bins
    each = each if _is_number(each) or len(each) in (1, 2) else (each, each)
    totals, edges = _joint("histogram2d", columns, each, range, density, weights)
    return totals, edges[0], edges[1]


def digitize(x: ArrayLike, bins: ArrayLike, right: bool = False) -> Array:
    """For each value, the index `i` such that it lies between `bins[i - 1]` and `bins[i]`.

    `bins` ascends or descends. A value on an edge is in the bin of greater values, or with `right`
    in that of lesser ones.
    """
    row, values, _ = comparable("digitize", bins, x)
    _refuse_complex("digitize", values)
    edges = as_vector("digitize", bins, values)
    rises, falls = (edges[:-1] < edges[1:]).any(), (edges[:-1] > edges[1:]).any()
    row = refusing(rises & falls, row, "digitize: bins must only ascend, or only descend")
    side: Any = "left" if right else "right"
    if isinstance(falls, Array) and is_tracing():
        places = searchsorted(where(falls, row[::-1], row), values, side)
        return scalar_if_0d(where(falls, row.size - places, places))
    if falls:
        return row.size - searchsorted(row[::-1], values, side)
    return searchsorted(row, values, side)


def _flattened(
    op: str, a: ArrayLike, bins: Any, weights: ArrayLike | None
) -> tuple[Array, Array | None]:
    device = device_of((a, weights, bins))
    x = as_array(a, device)
    flat = x if x.ndim == 1 else reshape(x, -1)
    return _countable(op, flat), _weights(op, weights, x.shape, device)


def _countable(op: str, x: Array) -> Array:
    _refuse_complex(op, x)
    return asarray(x, _dtypes.uint8) if x.dtype.kind == "b" else x.detach()


def _refuse_complex(op: str, x: Array) -> None:
    if x.dtype.kind == "c":
        raise TypeError(f"{op}: needs real numbers, not {x.dtype}")


def _weights(
    op: str, weights: ArrayLike | None, shape: tuple[int, ...], device: Device
) -> Array | None:
    if weights is None:
        return None
    amounts = as_array(weights, device)
    if amounts.shape != shape:
        raise ValueError(f"{op}: weights have shape {amounts.shape} but the values have {shape}")
    return reshape(amounts, -1)


def _is_number(bins: Any) -> bool:
    if isinstance(bins, (Array, np.ndarray)):
        return bins.ndim == 0
    return not hasattr(bins, "__len__")


def _edges(op: str, x: Array, bins: Any, limits: Any, weights: Array | None) -> Edges:
    """The edges of a histogram of one dimension."""
    if isinstance(bins, str):
        if bins not in RULES:
            raise ValueError(f"{op}: a rule for bins is one of {tuple(RULES)}, not {bins!r}")
        if weights is not None:
            raise TypeError(f"{op}: a rule cannot choose the bins for weighted values")
        ends = on_host(op, span_of(op, x, limits))
        return equal_bins(op, x, ends, estimated_bins(bins, x, ends, is_given=limits is not None))
    if _is_number(bins):
        return equal_bins(op, x, span_of(op, x, limits), bins)
    return given_edges(op, x, bins)


def _compared(op: str, x: Array, edges: Array, even: bool) -> tuple[Array, Array]:
    """The values, and the edges in the dtype in which the two meet."""
    return x, edges if even else asarray(edges.detach(), common_dtype(op, (x, edges)))


def _joint(
    op: str, columns: list[Array], bins: Any, limits: Any, density: Any, weights: ArrayLike | None
) -> tuple[Array, list[Array]]:
    """The histogram of points whose coordinates are these vectors."""
    if not columns:
        raise ValueError(f"{op}: the points have no coordinates")
    bins = [bins] * len(columns) if _is_number(bins) else bins
    limits = [None] * len(columns) if limits is None else limits
    for name, given in ("bins", bins), ("range", limits):
        if len(given) != len(columns):
            raise ValueError(f"{op}: {name} has {len(given)} entries for {len(columns)} dimensions")
    columns = [_countable(op, x) for x in columns]
    device = columns[0].device
    amounts = _weights(op, weights, columns[0].shape, device)
    edges = [_axis_edges(op, *each) for each in zip(columns, bins, limits, strict=True)]
    shape = tuple(max(each.size - 1, 0) for each in edges)
    cells = math.prod(shape)
    check_limits((cells + 1,))
    if amounts is not None:
        _refuse_complex(op, amounts)
    dtype = rule_of(device).real if amounts is None else _widened(amounts)
    if not cells:
        return zeros(shape, dtype, device=device), edges
    found = _cells(op, columns, edges, cells)
    if amounts is None:
        totals = asarray(HISTOGRAM(found, bins=cells + 1), dtype)
    else:
        totals = add_segments(found, cells + 1, dtype, amounts)
    totals = reshape(totals[:cells], shape)
    if density:
        whole = totals.sum()
        for axis, each in enumerate(edges):
            totals = totals / reshape(_widths(each), (-1, *[1] * (len(shape) - axis - 1)))
        totals = totals / whole
    return totals, edges


def _axis_edges(op: str, x: Array, bins: Any, limits: Any) -> Array:
    if not _is_number(bins):
        return given_edges(op, x, bins).values
    return equal_bins(op, x, span_of(op, x, limits), bins, alone=False).confirm(op)


def _cells(op: str, columns: list[Array], edges: list[Array], cells: int) -> Array:
    """Each point's cell, in C order; or `cells` if it is in none."""
    flat: Any = 0
    inside: Any = True
    for x, each in zip(columns, edges, strict=True):
        bins, found = each.size - 1, FIND_BINS(*_compared(op, x, each, even=False))
        flat, inside = flat * bins + found, inside & (found < bins)
    return where(inside, flat, cells)


def _widened(x: Array) -> DType:
    """The default float, or the array's dtype if that holds more."""
    return _dtypes.promote_types(x.dtype, rule_of(x.device).real)


def _widths(edges: Array) -> Array:
    return asarray(diff(edges), _widened(edges))
