"""Copies of an array with slices inserted or deleted, and views without zeros at the ends."""

from typing import Any, SupportsIndex

import numpy as np

from vkops import _dtypes
from vkops._array import Array, ArrayLike
from vkops._core.operands import as_array, device_of, read_for_shape
from vkops._kernels.indexing.scatter import SCATTER
from vkops._kernels.indexing.selection import Indexing
from vkops._layout import ShapeLike, as_axes, as_axis
from vkops._ops.creation import array, asarray, ones, zeros
from vkops._ops.elementwise.choice import where
from vkops._ops.indexing.arguments import as_indices
from vkops._ops.indexing.masks import true_places
from vkops._ops.joining import concat
from vkops._ops.manipulation import broadcast_to, moveaxis, ravel, slice_along
from vkops._ops.ranges import arange
from vkops._ops.sorting import argsort, searchsorted

__all__ = ["delete", "insert", "trim_zeros"]


def _with_axis(op: str, x: Array, axis: SupportsIndex | None) -> tuple[Array, int]:
    return (ravel(x), 0) if axis is None else (x, as_axis(axis, x.ndim, op))


def _check_bounds(op: str, index: Any, size: int, last: int) -> None:
    """Refuses indices on the host that lie outside `-size` to `last`."""
    for each in (int(index.min()), int(index.max())) if index.size else ():
        if not -size <= each <= last:
            raise IndexError(f"{op}: index {each} is out of bounds for an axis of size {size}")


def insert(
    arr: ArrayLike, obj: ArrayLike | slice, values: ArrayLike, axis: SupportsIndex | None = None
) -> Array:
    """A copy of `arr`, flattened if there is no axis, with `values` before the indices `obj`.

    One index takes any number of slices, and several take one each. `obj` may also be a slice or a
    mask. Only a mask on the device makes this wait.
    """
    x, along = _with_axis("insert", as_array(arr, device_of((arr, obj, values))), axis)
    size = x.shape[along]
    given = np.arange(*obj.indices(size)) if isinstance(obj, slice) else obj
    index = as_indices(given, "insert", "biu")
    if index.ndim > 1:
        raise ValueError(f"insert: obj must have at most one dimension, not shape {index.shape}")
    if index.dtype.kind == "b":
        index = true_places(index, "insert")
    if not isinstance(index, Array):
        _check_bounds("insert", index, size, size)
    new, count = array(values, x.dtype, device=x.device, copy=None, ndmin=x.ndim), index.size
    if count == 1:
        new = new if index.ndim else moveaxis(new, 0, along)
        count = new.shape[along]
    shape = (*x.shape[:along], count, *x.shape[along + 1 :])
    new = broadcast_to(new[(0,) * (new.shape[: -x.ndim].count(1))], shape)
    if isinstance(index, Array) or index.size != 1:
        return _interleaved(x, along, broadcast_to(as_array(index, x.device), count), new)
    at = int(index.item())
    return concat([slice_along(x, along, 0, at), new, slice_along(x, along, at, None)], along)


def _interleaved(x: Array, axis: int, index: Array, new: Array) -> Array:
    """Each slice moves up by the number of new ones that go before it."""
    size, count, device = x.shape[axis], index.size, x.device
    is_inside = (index >= -size) & (index <= size)
    index = asarray(index, _dtypes.int32)
    # A bad index goes past the end of the result, where the scatter reports it.
    index = where(is_inside, where(index < 0, index + size, index), size + count)
    order, old = argsort(index), arange(size, dtype=_dtypes.int32, device=device)
    ascending = index[order]
    result = zeros((*x.shape[:axis], size + count, *x.shape[axis + 1 :]), x.dtype, device=device)
    how = Indexing("insert", (axis,), axis)
    SCATTER.results(result, x, old + searchsorted(ascending, old, "right"), how=how, distinct=True)
    SCATTER.results(result, new, index + argsort(order), how=how, distinct=True)
    return result


def delete(arr: ArrayLike, obj: ArrayLike | slice, axis: SupportsIndex | None = None) -> Array:
    """A copy of `arr`, flattened if there is no axis, without the slices at the indices `obj`.

    `obj` may also be a slice or a mask. If it is on the device, this waits for it.
    """
    x, along = _with_axis("delete", as_array(arr, device_of((arr, obj))), axis)
    size = x.shape[along]
    if isinstance(obj, slice):
        gone = range(size)[obj]
        if gone.step == 1 or len(gone) < 2:
            return _without(x, along, max(gone.start, 0), len(gone))
        obj = np.arange(gone.start, gone.stop, gone.step)
    index = as_indices(obj, "delete", "biu")
    if index.dtype.kind == "b":
        if index.shape != (size,):
            raise ValueError(f"delete: the mask has shape {index.shape}, but the axis has {size}")
    elif not isinstance(index, Array):
        _check_bounds("delete", index, size, size - 1)
        if index.size == 1:
            return _without(x, along, int(index.item()) % size, 1)
    kept: Any = (
        ones(size, bool, device=x.device) if isinstance(index, Array) else np.ones(size, bool)
    )
    kept[index] = False
    return x[(*[slice(None)] * along, kept)]


def _without(x: Array, axis: int, start: int, count: int) -> Array:
    return concat([slice_along(x, axis, 0, start), slice_along(x, axis, start + count, None)], axis)


def trim_zeros(filt: ArrayLike, trim: str = "fb", axis: ShapeLike | None = None) -> Array:
    """A view without the slices of zeros at the front ("f") and the back ("b") of some or all axes.

    This waits for the device.
    """
    x, ends = as_array(filt), trim.lower()
    if ends not in ("f", "b", "fb", "bf"):
        raise ValueError(f"trim_zeros: trim must be 'f', 'b' or 'fb', not {trim!r}")
    axes = as_axes(axis, x.ndim, "trim_zeros")
    key = [slice(0) if each in axes else slice(None) for each in range(x.ndim)]
    if axes and x.size:
        used = [x.any(tuple(other for other in range(x.ndim) if other != each)) for each in axes]
        facts = asarray([[line.any(), line.argmax(), line[::-1].argmax()] for line in used])
        rows = read_for_shape(facts, "trim_zeros").tolist()
        for each, (has_nonzero, front, back) in zip(axes, rows, strict=True):
            if has_nonzero:
                key[each] = slice(front * ("f" in ends), x.shape[each] - back * ("b" in ends))
    return x[(*key, ...)]
