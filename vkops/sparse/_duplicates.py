"""Sorts entries by index, and finds and adds up those that share one."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from vkops import _dtypes
from vkops._array import Array
from vkops._array.derived import Parts, derived, is_known
from vkops._core.operands import read_for_shape
from vkops._dtypes import DType
from vkops._kernels.sort.search import RUNS
from vkops._kernels.sort.sorting import SORT
from vkops._kernels.sparse.groups import SUM_RUNS
from vkops._layout import Shape
from vkops._ops.creation import asarray, empty, zeros
from vkops._ops.elementwise.choice import where
from vkops._ops.elementwise.comparison import not_equal
from vkops._ops.indexing.functions import scatter_add, take
from vkops._ops.ranges import arange
from vkops._ops.statistics.cumulative import cumulative_sum
from vkops.sparse._entries import Entries
from vkops.sparse._indices import flat_index


class Runs(NamedTuple):
    """Entries in the order of their indices, in which those that share one form a run.

    Attributes:
        order: The entry at each place. Those of a run keep their order.
        indices: The index at each place.
        numbers: The run at each place, from 1 on.
    """

    order: Array
    indices: Array
    numbers: Array

    def count(self, op: str) -> int:
        """The number of runs. This waits for the device."""
        return int(read_for_shape(self.numbers[-1:], op).sum())

    def distinct(self, count: int) -> Array:
        """Each run's index."""
        if count == self.order.size:
            return self.indices
        places = RUNS(self.numbers, runs=count, firsts=_dtypes.int32, labels=None, counts=None)
        return take(self.indices, places, 0)

    def sums(self, values: Array, count: int) -> Array:
        """The sum of each run's values."""
        if count == self.order.size:
            return take(values, self.order, 0)
        return SUM_RUNS(values, self.numbers, self.order, count=count)


def find_runs(indices: Array, sizes: Shape) -> Runs:
    """Sorts by one key after another, from the last, so any number of cells will do."""
    order = None
    for key, cells in _keys(indices, sizes):
        operands = (key,) if order is None else (take(key, order), order)
        bits = (cells - 1).bit_length()
        order = SORT(*operands, axis=0, values=False, indices=_dtypes.int32, bits=bits)
    assert order is not None
    ordered = take(indices, order, 0)
    starts = empty(order.shape, _dtypes.bool_, device=indices.device)
    starts[:1] = True
    later = starts[1:]
    not_equal(ordered[1:, 0], ordered[:-1, 0], out=later)
    for axis in range(1, len(sizes)):
        later |= ordered[1:, axis] != ordered[:-1, axis]
    return Runs(order, ordered, cumulative_sum(starts, dtype=_dtypes.int32))


def _keys(indices: Array, sizes: Shape) -> Iterator[tuple[Array, int]]:
    """From the last axes to the first, as many as fit a word: their flat index, and their cells."""
    end = len(sizes)
    while end:
        start = end - 1
        while start and math.prod(size or 1 for size in sizes[start - 1 : end]) < 2**32:
            start -= 1
        columns = [indices[:, axis] for axis in range(start, end)]
        dtype = _dtypes.uint32 if len(columns) > 1 else indices.dtype
        yield flat_index(columns, sizes[start:end], dtype), math.prod(sizes[start:end])
        end = start


def coalesce(a: Entries, distinct: bool = False) -> Entries:
    """One entry for each index, in C order. If they are known to be distinct, nothing waits."""
    if a.coalesced:
        return a
    runs = find_runs(a.indices, a.sparse_shape)
    count = a.nnz if distinct or a.distinct else runs.count("coalesce")
    return Entries(runs.distinct(count), runs.sums(a.values, count), a.shape, coalesced=True)


@dataclass(frozen=True)
class _Leaders:
    """Derives, for each entry, the first that has its index; None if that is known to be itself."""

    sizes: Shape

    def __call__(self, indices: Array) -> Parts:
        runs, nnz = find_runs(indices, self.sizes), indices.shape[0]
        if is_known(lambda: runs.count("sparse") == nnz):
            return (None,)
        wanted = {"firsts": _dtypes.int32, "labels": _dtypes.int32, "counts": None}
        firsts, labels = RUNS.results(runs.numbers, runs.order, device=None, runs=nnz, **wanted)
        return (take(firsts, labels),)


class Merged(NamedTuple):
    """Values in which the first entry with an index holds that cell's sum, and others hold zero.

    Unlike coalescing, that keeps every shape, and so can be traced.

    Attributes:
        leading: For each entry, whether it is such a first one; None if all are.
    """

    values: Array
    leading: Array | None

    def masked(self, results: Array) -> Array:
        """Results for each entry, with zeros for the others."""
        if self.leading is None:
            return results
        mask = self.leading[(..., *[None] * (results.ndim - 1))]
        return where(mask, results, zeros((), results.dtype, device=results.device))


def merge(a: Entries) -> Merged:
    """The values on which an op that is not linear can work."""
    leaders = None if a.distinct else derived(_Leaders(a.sparse_shape), a.indices)[0]
    if leaders is None:
        return Merged(a.values, None)
    sums = zeros(a.values.shape, a.dtype, device=leaders.device)
    scatter_add(sums, leaders, a.values)
    return Merged(sums, leaders == arange(a.nnz, dtype=leaders.dtype, device=leaders.device))


def converted(a: Entries, dtype: DType) -> Entries:
    """`a` in another dtype. Duplicates are added first, where the order of the two matters."""
    if dtype == a.dtype:
        return a
    _dtypes.check_cast("astype", a.dtype, dtype)
    widens = _dtypes.is_inexact(a.dtype) and _dtypes.can_cast(a.dtype, dtype)
    return a.holding(asarray(a.values if widens else merge(a).values, dtype))
