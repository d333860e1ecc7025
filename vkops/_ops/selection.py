"""Partitions, by selection."""

from typing import Any, SupportsIndex

import numpy as np

from vkops._array import Array, ArrayLike
from vkops._core.operands import as_array
from vkops._dtypes import int32
from vkops._kernels.sort.selection import PARTITION, SELECT, partition_pays, selection_pays
from vkops._ops.creation import asarray, ascontiguousarray
from vkops._ops.indexing.functions import take_along_axis
from vkops._ops.manipulation import atleast_1d, moveaxis
from vkops._ops.sorting import argsort, lines_of, sort
from vkops._symbolic import is_symbolic

__all__ = ["argpartition", "partition"]


def partition(
    a: ArrayLike,
    kth: ArrayLike,
    axis: SupportsIndex | None = -1,
    kind: str = "introselect",
    order: None = None,
) -> Array:
    """A copy of `a` that has, at each index in `kth` along an axis, what `sort` would put there.

    No element before it is greater, and none after it is less. The order is otherwise
    unspecified, but the same on every run.
    """
    array, axis = lines_of("partition", a, axis, order)
    ranks = _ranks("partition", kth, kind, array, axis)
    if _can_select(array) and partition_pays(array.shape[axis], len(ranks)):
        return _partitioned(array, ranks, axis)
    return sort(array, axis)


def argpartition(
    a: ArrayLike,
    kth: ArrayLike,
    axis: SupportsIndex | None = -1,
    kind: str = "introselect",
    order: None = None,
) -> Array:
    """The indices along an axis that put `a` in the order of `partition`."""
    array, axis = lines_of("argpartition", atleast_1d(as_array(a)), axis, order)
    ranks = _ranks("argpartition", kth, kind, array, axis)
    if _can_select(array) and partition_pays(array.shape[axis], len(ranks)):
        return _partitioned(array, ranks, axis, values=False, indices=array.device._default_int)
    return argsort(array, axis)


def _ranks(op: str, kth: ArrayLike, kind: str, array: Array, axis: int) -> list[int]:
    """The distinct indices in `kth`, counted from the front."""
    if kind != "introselect":
        raise ValueError(f"{op}: kind must be 'introselect', not {kind!r}")
    given, length = np.asarray(kth), array.shape[axis]
    if given.dtype.kind not in "iu":
        error = ValueError if given.dtype.kind == "b" else TypeError
        raise error(f"{op}: kth must hold integers, not dtype {given.dtype}")
    if given.ndim > 1:
        raise ValueError(f"{op}: kth must have at most one dimension, not shape {given.shape}")
    ranks = given.ravel().tolist() if array.size else []
    for rank in ranks:
        if not -length <= rank < length:
            raise ValueError(f"{op}: kth {rank} is out of bounds for axis {axis} of size {length}")
    return sorted({rank % length for rank in ranks})


def _can_select(x: Array) -> bool:
    """Complex numbers and dynamic lengths are sorted."""
    return x.dtype.kind != "c" and not is_symbolic(x.shape)


def _partitioned(array: Array, ranks: list[int], axis: int, **wanted: Any) -> Array:
    rows = ascontiguousarray(moveaxis(array, axis, -1))
    pivots = SELECT(rows.detach(), asarray(ranks, int32, device=array.device))
    return moveaxis(PARTITION(rows, pivots, **wanted), -1, axis)


def order_statistics(rows: Array, ranks: Array) -> Array:
    """What `sort` would put at these places of each row of a matrix, all of which are within it.

    `ranks` has one row for all of them, or one for each.
    """
    if _can_select(rows) and selection_pays(rows.shape[1], ranks.shape[1]):
        return SELECT(rows, asarray(ranks, int32))
    return take_along_axis(sort(rows), ranks)
