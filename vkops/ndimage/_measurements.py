"""Sums over labelled regions, and what follows from them."""

from collections.abc import Sequence

from vkops import _dtypes
from vkops._array import Array, ArrayLike, from_host
from vkops._core.operands import as_array, device_of, without_mixed_signs
from vkops._layout import broadcast_shapes
from vkops._ops.data_types import astype
from vkops._ops.elementwise.choice import where
from vkops._ops.indexing.counting import segment_sum
from vkops._ops.joining import stack
from vkops._ops.manipulation import broadcast_to
from vkops._ops.ranges import arange
from vkops._ops.sorting import searchsorted, sort
from vkops._runtime.device import Device
from vkops.ndimage._arguments import as_image

__all__ = ["center_of_mass", "mean", "sum_labels"]


def sum_labels(
    input: ArrayLike, labels: ArrayLike | None = None, index: ArrayLike | None = None
) -> Array:
    """The sum of `input` over each region, in float64, or float32 where no 64-bit type works.

    Args:
        input: The values.
        labels: Each cell's region; it broadcasts with `input`. By default there is one region.
        index: The labels to measure, whose shape the result has. By default, all the cells with a
            positive label are one region.
    """
    x = _values("sum_labels", input, labels, index)
    return _sums("sum_labels", [x], labels, index)[..., 0]


def mean(
    input: ArrayLike, labels: ArrayLike | None = None, index: ArrayLike | None = None
) -> Array:
    """The mean of `input` over each region, or NaN for one with no cells. See `sum_labels`."""
    x = _values("mean", input, labels, index)
    sums = _sums("mean", [x, as_array(x.dtype.type(1), x.device)], labels, index)
    return sums[..., 0] / sums[..., 1]


def center_of_mass(
    input: ArrayLike, labels: ArrayLike | None = None, index: ArrayLike | None = None
) -> Array:
    """Each region's mean coordinates, weighted by `input`, on a last axis. See `sum_labels`."""
    x = _values("center_of_mass", input, labels, index)
    moments = [
        x * arange(size, dtype=x.dtype, device=x.device).reshape(size, *(1,) * (x.ndim - axis))
        for axis, size in enumerate(x.shape, 1)
    ]
    sums = _sums("center_of_mass", [x, *moments], labels, index)
    return sums[..., 1:] / sums[..., :1]


def _values(op: str, input: ArrayLike, *others: object) -> Array:
    x = as_image(op, _unrounded(input, device_of(others)))
    return astype(x, x.device._widest_float, copy=False)


def _unrounded(value: ArrayLike, device: Device) -> Array:
    """As an array, in which Python's floats keep their digits wherever float64 works."""
    if isinstance(value, Array):
        return value
    return from_host(value, None, device, double=device._widest_float == _dtypes.float64)


def _comparable(regions: Array, index: ArrayLike) -> tuple[Array, Array]:
    """The labels and the index, in dtypes whose promotion keeps different labels apart."""
    _, index = without_mixed_signs((regions, index), regions.device)
    wanted = _unrounded(index, regions.device)
    kinds = {_dtypes.category_of(each.dtype) for each in (regions, wanted)}
    if kinds == {"f"} and type(index) is float:
        dtype = regions.dtype
    elif "f" in kinds and len(kinds) > 1:
        dtype = regions.device._widest_float
    elif _dtypes.uint64 in (regions.dtype, wanted.dtype):
        dtype = _dtypes.uint64
    else:
        return regions, wanted
    return astype(regions, dtype, copy=False), astype(wanted, dtype, copy=False)


def _sums(
    op: str, columns: Sequence[Array], labels: ArrayLike | None, index: ArrayLike | None
) -> Array:
    """The regions' sums of each column, along a last axis. All broadcast to the first's shape."""
    device = columns[0].device
    regions, wanted = _unrounded(True if labels is None else labels, device), None
    if labels is not None and index is not None:
        regions, wanted = _comparable(regions, index)
    shape = broadcast_shapes(op, columns[0].shape, regions.shape)
    regions = broadcast_to(regions, shape)
    values = stack([broadcast_to(column, shape) for column in columns], axis=-1)
    if wanted is None or wanted.ndim == 0:
        inside = regions > 0 if wanted is None else regions == wanted
        return where(inside[..., None], values, 0).sum(tuple(range(len(shape))))
    # The cells of labels that are not wanted go to a last segment.
    known = sort(wanted.reshape(-1))
    first, end = (searchsorted(known, regions, side) for side in ("left", "right"))
    segments = astype(where(first < end, first, known.size), _dtypes.int32)
    return segment_sum(values, segments, known.size + 1)[searchsorted(known, wanted)]
