"""Set functions. All of them sort, and then look for runs of equal elements."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, SupportsIndex

from vkops import _dtypes, _tracing
from vkops._array import Array, ArrayLike
from vkops._core.operands import as_array, read_for_shape
from vkops._kernels.sort.integers import DISTINCT, SORT_INTEGERS, SPREAD, TOP_BITS
from vkops._kernels.sort.search import EDGES, RUNS, SEARCH
from vkops._layout import as_axis
from vkops._ops.creation import asarray, zeros
from vkops._ops.elementwise.representation import isnan
from vkops._ops.indexing.functions import take
from vkops._ops.manipulation import permute_dims, reshape
from vkops._ops.sorting import comparable, order_by, real_keys, sort
from vkops._ops.statistics.cumulative import cumulative_sum

__all__ = [
    "UniqueAllResult",
    "UniqueCountsResult",
    "UniqueInverseResult",
    "isin",
    "unique",
    "unique_all",
    "unique_counts",
    "unique_inverse",
    "unique_values",
]

# From this size on, the passes that the range of integers saves repay the wait for it.
MIN_MEASURED = 1 << 13


class UniqueAllResult(NamedTuple):
    """The distinct values, where each first occurs, each element's value, and each one's count."""

    values: Array
    indices: Array
    inverse_indices: Array
    counts: Array


class UniqueCountsResult(NamedTuple):
    """The distinct values, and how often each occurs."""

    values: Array
    counts: Array


class UniqueInverseResult(NamedTuple):
    """The distinct values, and for each element the index of its value."""

    values: Array
    inverse_indices: Array


def _sorted_records(columns: Sequence[Array], equal_nan: bool) -> tuple[Array, Array]:
    """Sorts records, given as 1-D columns, by their first column and then by the next.

    Returns the number of each one's run in that order, from 1 on, and the order.
    """
    keys = [key for column in columns for key in real_keys(column.detach())]
    order = order_by(keys, 0, _dtypes.int32)
    edges = EDGES(take(keys[0], order), equal_nan=equal_nan)
    for key in keys[1:]:
        edges |= EDGES(take(key, order), equal_nan=equal_nan)
    if equal_nan and columns[0].dtype.kind == "c":
        edges[1:] &= ~take(isnan(columns[0]), order[:-1])
    return _numbered(edges), order


def _sorted_integers(op: str, x: Array, with_order: bool) -> tuple[int, list[Array]]:
    """The number of distinct values, and the results of SORT_INTEGERS."""
    least, complement, gap_bits = read_for_shape(SPREAD(x), op)
    bits = (int(~complement) - int(least)).bit_length()
    # Elements of the sample that are close show that many would share their top bits.
    short_cut = TOP_BITS < bits < TOP_BITS + int(gap_bits)
    while True:
        results = SORT_INTEGERS.results(
            x, least, bits=bits, short_cut=short_cut, with_order=with_order
        )
        runs, check = read_for_shape(results[0][-2:], op).tolist()
        if runs == check:
            return runs, results
        short_cut = False
        del results


def _numbered(edges: Array) -> Array:
    return cumulative_sum(edges, dtype=_dtypes.int32)


def _columns(x: Array, axis: int) -> list[Array]:
    """The columns of a table whose records are the slices along an axis."""
    others = [each for each in range(x.ndim) if each != axis]
    width = math.prod(x.shape[each] for each in others)
    table = reshape(permute_dims(x, (*others, axis)), (width, x.shape[axis]))
    return [table[each] for each in range(width)] or [
        zeros(x.shape[axis], _dtypes.float32, device=x.device)
    ]


def _unique(
    op: str,
    x: ArrayLike,
    *,
    indices: bool = False,
    inverse: bool = False,
    counts: bool = False,
    axis: SupportsIndex | None = None,
    equal_nan: bool = False,
) -> list[Array]:
    """The distinct values, and then what is asked for."""
    array = as_array(x)
    _tracing.refuse_read(array._buffer, op)
    along = 0 if axis is None else as_axis(axis, array.ndim, op)
    records = reshape(array, -1) if axis is None else array
    equal_nan, is_complex = equal_nan and records.ndim == 1, records.dtype.kind == "c"
    operands: Sequence[Array]
    with_order, is_wide = bool(indices or inverse), array.dtype.kind in "iu" and array.itemsize >= 4
    if is_wide and records.ndim == 1 and records.size >= MIN_MEASURED:
        runs, (ends, keys, *order) = _sorted_integers(op, records, with_order)
        if not (with_order or counts):
            return [DISTINCT(keys, ends, runs=runs)]
        operands = [_numbered(EDGES(keys, equal_nan=False)), *order]
        records = records if with_order else keys
        del keys, order
    elif with_order or is_complex or records.ndim > 1:
        operands = _sorted_records(_columns(records, along), equal_nan)
    else:
        records = sort(records)
        operands = [_numbered(EDGES(records, equal_nan=equal_nan))]
    index = array.device._default_int
    firsts, *rest = RUNS.results(
        *operands,
        runs=int(read_for_shape(operands[0][-1:], op).sum()),
        firsts=index if indices else _dtypes.int32,
        labels=index if inverse else None,
        counts=index if counts else None,
    )
    # Freed before the values are allocated.
    del operands
    if inverse and axis is None:
        rest[0] = reshape(rest[0], array.shape)
    return [take(records, firsts, along), *([firsts] if indices else []), *rest]


def unique_values(x: ArrayLike, /) -> Array:
    """The distinct elements, in ascending order. Each NaN is distinct, and -0.0 equals 0.0."""
    return _unique("unique_values", x)[0]


def unique_counts(x: ArrayLike, /) -> UniqueCountsResult:
    """`unique_values`, and how often each occurs."""
    return UniqueCountsResult(*_unique("unique_counts", x, counts=True))


def unique_inverse(x: ArrayLike, /) -> UniqueInverseResult:
    """`unique_values`, and indices into them, in the shape of `x`, that rebuild it."""
    return UniqueInverseResult(*_unique("unique_inverse", x, inverse=True))


def unique_all(x: ArrayLike, /) -> UniqueAllResult:
    """`unique_values`, the flat index at which each first occurs, the inverse, and the counts."""
    return UniqueAllResult(*_unique("unique_all", x, indices=True, inverse=True, counts=True))


def unique(
    ar: ArrayLike,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: SupportsIndex | None = None,
    *,
    equal_nan: bool = True,
    sorted: bool = True,
) -> Any:
    """The distinct elements, or the distinct slices along an axis, as in NumPy.

    The result is an array, or a tuple of it and those parts of `unique_all` that are asked for.
    With `equal_nan`, all NaN elements count as one; a slice of higher rank that holds a NaN is
    always distinct. The values are in ascending order, whatever `sorted` says.
    """
    results = _unique(
        "unique",
        ar,
        indices=return_index,
        inverse=return_inverse,
        counts=return_counts,
        axis=axis,
        equal_nan=bool(equal_nan),
    )
    return tuple(results) if len(results) > 1 else results[0]


def isin(
    element: ArrayLike,
    test_elements: ArrayLike,
    assume_unique: bool = False,
    invert: bool = False,
    *,
    kind: str | None = None,
) -> Array:
    """For each element, whether it equals one of `test_elements`; or with `invert`, none.

    NaN equals nothing. `assume_unique` and `kind` have no effect.
    """
    if kind not in (None, "sort", "table"):
        raise ValueError(f"isin: kind must be None, 'sort' or 'table', not {kind!r}")
    values, members, dtype = comparable("isin", element, test_elements)
    members = reshape(members, -1)
    if {values.dtype.kind, members.dtype.kind} == {"i", "u"} and _dtypes.is_floating(dtype):
        # float64 would join neighbours. Only what int64 holds without a sign can be in both.
        values, members = (asarray(each, _dtypes.int64) for each in (values, members))
        found = isin(values, members) & (values >= 0)
        return ~found if invert else found
    return SEARCH(sort(members), values, dtype=dtype, membership=True, invert=bool(invert))
