"""Sums over labelled regions, and what follows from them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from vkops import _dtypes
from vkops._array import Array, ArrayLike
from vkops._kernels.reduce.checking import CHECK_VALUES
from vkops._layout import check_limits
from vkops._ops.arguments import as_count
from vkops._ops.creation import asarray
from vkops._ops.data_types import astype
from vkops._ops.elementwise.choice import where
from vkops._ops.elementwise.exponentials import sqrt
from vkops._ops.joining import stack
from vkops._ops.ranges import arange
from vkops._ops.sorting import searchsorted
from vkops._ops.statistics.bin_edges import spacing_dtype
from vkops.ndimage._labelled import ManyRegions, OneRegion, regions_of, widest_like

__all__ = [
    "center_of_mass",
    "histogram",
    "mean",
    "standard_deviation",
    "sum",
    "sum_labels",
    "variance",
]


def sum_labels(
    input: ArrayLike, labels: ArrayLike | None = None, index: ArrayLike | None = None
) -> Array:
    """The sum of `input` over each region.

    Args:
        input: The values.
        labels: Each cell's region; it broadcasts with `input`. By default there is one region.
        index: The labels to measure, whose shape the result has. By default, all the cells with a
            positive label are one region.
    """
    x, regions = regions_of("sum_labels", input, labels, index)
    return regions.wanted(regions.total(x))


def sum(input: ArrayLike, labels: ArrayLike | None = None, index: ArrayLike | None = None) -> Array:
    """Another name for `sum_labels`."""
    return sum_labels(input, labels, index)


def mean(
    input: ArrayLike, labels: ArrayLike | None = None, index: ArrayLike | None = None
) -> Array:
    """The mean of `input` over each region, or NaN for one with no cells. See `sum_labels`."""
    x, regions = regions_of("mean", input, labels, index)
    # The sums of many regions are wide already.
    values = _widened(x) if isinstance(regions, OneRegion) else x
    return _ratio(*map(regions.wanted, (regions.total(values), regions.sizes())))


def variance(
    input: ArrayLike, labels: ArrayLike | None = None, index: ArrayLike | None = None
) -> Array:
    """The variance of `input` over each region, or NaN for one with no cells. See `sum_labels`."""
    x, regions = regions_of("variance", input, labels, index)
    # Or a NaN outside the regions would spoil the gradient.
    x = _widened(where(regions.slots < regions.count, x, x.dtype.type(0)))
    sizes = regions.sizes()
    gaps = x - regions.spread(_ratio(regions.total(x), where(sizes > 0, sizes, 1)))
    squares = regions.total(gaps * gaps.conj())
    return _ratio(regions.wanted(squares), regions.wanted(sizes))


def standard_deviation(
    input: ArrayLike, labels: ArrayLike | None = None, index: ArrayLike | None = None
) -> Array:
    """The square root of `variance`."""
    return sqrt(variance(input, labels, index))


def center_of_mass(
    input: ArrayLike, labels: ArrayLike | None = None, index: ArrayLike | None = None
) -> Array:
    """Each region's mean coordinates, weighted by `input`, on a last axis. See `sum_labels`."""
    x, regions = regions_of("center_of_mass", input, labels, index)
    x, dtype = _widened(x), x.device._widest_float
    moments = (
        x * arange(size, dtype=dtype, device=x.device).reshape(size, *(1,) * (x.ndim - axis))
        for axis, size in enumerate(x.shape, 1)
    )
    sums = regions.wanted(stack([regions.total(x), *map(regions.total, moments)], axis=-1))
    return sums[..., 1:] / sums[..., :1]


def histogram(
    input: ArrayLike,
    min: float,
    max: float,
    bins: int,
    labels: ArrayLike | None = None,
    index: ArrayLike | None = None,
) -> Array | NDArray[np.object_] | None:
    """Each region's counts in `bins` equal bins from `min` to `max`. See `sum_labels`.

    Several regions give a NumPy array of objects: the counts, or None for a region with no cells.
    """
    if labels is None and index is not None:
        raise ValueError("histogram: an index needs labels")
    x, regions = regions_of("histogram", input, labels, index)
    bins = as_count("histogram", "bins", bins)
    check_limits((regions.count + 1, bins + 1))
    # The edges round as NumPy's do, so that a value on one goes to the same side.
    dtype = spacing_dtype(x, (min, max))
    first, last = (asarray(end, dtype, device=x.device).detach() for end in (min, max))
    first = CHECK_VALUES(last < first, first, message="histogram: min must not exceed max")
    edges = arange(1, bins, dtype=dtype, device=x.device) * ((last - first) / bins) + first
    # The values outside the edges go to one more bin.
    found = searchsorted(edges, x.detach(), "right")
    found = where((x >= first) & (x <= last), found, bins)
    cells = (regions.count + 1) * (bins + 1)
    counts = ManyRegions(regions.slots * (bins + 1) + found, cells - 1, slice(None)).sizes()
    counts = astype(counts, x.device._default_int).reshape(-1, bins + 1)
    if isinstance(regions, OneRegion):
        return counts[0, :bins] if index is None or counts[0].any() else None
    counts = regions.wanted(counts)
    results: NDArray[Any] = np.empty(counts.shape[:-1], object)
    for place in zip(*np.nonzero(np.asarray(counts.any(-1))), strict=True):
        results[place] = counts[(*place, slice(bins))]
    return results


def _widened(x: Array) -> Array:
    return astype(x, widest_like(x), copy=False)


def _ratio(totals: Array, sizes: Array) -> Array:
    return totals / astype(sizes, _dtypes.real_dtype(totals.dtype))
