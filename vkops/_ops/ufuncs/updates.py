"""`at`: updates in place, in which every duplicate index counts.

The entries are sorted by the row that they pick. An associative function then takes a segmented
scan. Any other takes a round for each time that the most frequent index occurs.
"""

import itertools
import math
from typing import TYPE_CHECKING, Any

import vkops as vk
from vkops._array import Array
from vkops._core.operands import classify, read_for_shape
from vkops._dtypes import accumulator_of, can_cast, check_cast, int32
from vkops._kernels.indexing.gather import GATHER
from vkops._kernels.indexing.scatter import SCATTER, SCATTER_ADD
from vkops._kernels.indexing.selection import Indexing
from vkops._ops.arguments import as_target
from vkops._ops.indexing.keys import parse
from vkops._ops.ufuncs import trees
from vkops._ops.ufuncs.algebra import PERIODIC, combiner_for, loop_dtypes, regrouped

if TYPE_CHECKING:
    from vkops._ops.ufuncs.core import ufunc


def at(op: str, function: "ufunc", a: Array, key: Any, b: Any) -> None:
    a = as_target(op, "a", a)
    (_, *others), given = classify([a] if b is None else [a, b], a.device)
    if others and not isinstance(others[0], Array):
        others = [vk.asarray(function._ops[0].resolve(a, *others)[0][1], device=a.device)]
    computed, result = loop_dtypes(function, a, *given)
    check_cast(op, result, a.dtype)
    parsed = parse(a, key, op)
    if not parsed.pickers:
        function(parsed.view, *others, out=parsed.view, casting="unsafe")
        return
    target, indices, how = parsed.resolve(op)
    # Regrouping would skip the truncation that follows each step.
    is_stable = can_cast(result, a.dtype, "same_kind") or {result.kind, a.dtype.kind} <= {"i", "u"}
    grouped = None
    if others and is_stable and computed == result:
        grouped = regrouped(function, vk.astype(others[0], computed, copy=False))
    if grouped:
        function, others[0] = grouped
        combiner = "add" if function is vk.add else combiner_for(function, a, *others)
        if combiner and (computed == a.dtype or (combiner == "add" and computed.kind != "b")):
            params: dict[str, Any] = {} if combiner == "add" else {"op": combiner}
            SCATTER_ADD.results(target, *others, *indices, how=how, **params)
            return
    entries = _Entries(target, indices, how, others)
    if not entries.rows.size:
        return
    if grouped:
        _scan(function, entries)
    elif function.__name__ in PERIODIC:
        _cycle(function, entries)
    else:
        _in_rounds(function, entries)


class _Entries:
    """What a key picks, as a list that is sorted stably by the place in the array.

    Attributes:
        rows: The array's values for each entry.
        others: The second operand's, if there is one.
        heads: Whether an entry is the first for its place.
    """

    def __init__(self, x: Array, indices: list[Array], how: Indexing, others: list[Array]) -> None:
        indices = list(vk.broadcast_arrays(*indices))
        rank, count = indices[0].ndim, indices[0].size
        self._x = vk.moveaxis(x, how.axes, range(len(indices)))
        self._how = Indexing(how.op, tuple(range(len(indices))), 0)
        sizes, row = self._x.shape[: len(indices)], self._x.shape[len(indices) :]
        place = how.place or 0
        picked = (*row[:place], *indices[0].shape, *row[place:])
        others = [
            vk.moveaxis(vk.broadcast_to(each, picked), range(place, place + rank), range(rank))
            for each in others
        ]
        indices = [vk.reshape(each, count) for each in indices]
        keys = _keys(indices, sizes)
        order = vk.argsort(keys, stable=True)
        self._indices, keys = [each[order] for each in indices], keys[order]
        self.others = [vk.reshape(each, (count, *row))[order] for each in others]
        self.heads = vk.concat([keys[:1] == keys[:1], keys[1:] != keys[:-1]])
        self.rows = self.read(slice(None))

    def read(self, some: Any) -> Array:
        return GATHER(self._x, *(each[some] for each in self._indices), how=self._how)

    def write(self, some: Any, values: Array, distinct: bool = False) -> None:
        """Of the values for one place, the last wins."""
        indices = (each[some] for each in self._indices)
        SCATTER.results(self._x, values, *indices, how=self._how, distinct=distinct)

    def ranks(self) -> Array:
        """How many entries for its place come before each."""
        numbers = vk.arange(len(self.heads), dtype=int32, device=self.heads.device)
        return numbers - vk.maximum.accumulate(vk.where(self.heads, numbers, 0))


def _keys(indices: list[Array], sizes: tuple[int, ...]) -> Array:
    """A number for each place, and -1 for indices that are out of range."""
    keys = vk.zeros_like(indices[0], int32)
    for index, size in zip(indices, sizes if math.prod(sizes) else (), strict=False):
        is_valid = (keys >= 0) & (index >= -size) & (index < size)
        keys = vk.where(is_valid, keys * size + vk.astype(index, int32) % size, -1)
    return keys


def _scan(function: "ufunc", entries: _Entries) -> None:
    (values,) = entries.others
    values = vk.astype(values, accumulator_of(values.dtype), copy=False)
    totals = trees.scan(function, values, trees.as_column(entries.heads, values))
    entries.write(slice(None), function(entries.rows, totals))


def _cycle(function: "ufunc", entries: _Entries) -> None:
    once = vk.astype(function(entries.rows), entries.rows.dtype)
    twice = vk.astype(function(once), once.dtype)
    thrice = vk.astype(function(twice), once.dtype)
    ranks = trees.as_column(entries.ranks(), once)
    entries.write(slice(None), vk.where(ranks == 0, once, vk.where(ranks & 1, twice, thrice)))


def _in_rounds(function: "ufunc", entries: _Entries) -> None:
    ranks = entries.ranks()
    order = vk.argsort(ranks, stable=True)
    counts = read_for_shape(vk.bincount(ranks), f"{function.__name__}.at").tolist()
    for start, stop in itertools.pairwise([0, *itertools.accumulate(counts)]):
        some = order[start:stop]
        result = function(entries.read(some), *(each[some] for each in entries.others))
        entries.write(some, result, distinct=True)
