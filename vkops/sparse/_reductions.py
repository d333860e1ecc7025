"""Reduces a sparse array over any axes, counting the cells that have no entry as zeros."""

import math
from collections.abc import Callable
from typing import NamedTuple

from numpy.typing import DTypeLike

from vkops import _dtypes
from vkops._array import Array
from vkops._dtypes import DType, accumulator_of
from vkops._kernels.reduce.combining import Combiner
from vkops._kernels.sparse.groups import FOLD, group_sums, labels_of, spread_to_entries
from vkops._layout import ShapeLike, as_axes, contiguous
from vkops._ops.creation import asarray, ones, zeros
from vkops._ops.elementwise.choice import maximum, where
from vkops._ops.elementwise.exponentials import exp, log
from vkops._ops.elementwise.representation import isfinite, isinf
from vkops._ops.manipulation import permute_dims
from vkops._ops.statistics.arguments import total_dtype
from vkops._ops.statistics.moments import floating_dtype
from vkops._ops.statistics.overflow import checked, checked_sum, is_narrowed
from vkops.sparse._duplicates import Merged, converted, find_runs, merge
from vkops.sparse._elementwise import would_fill
from vkops.sparse._entries import Entries
from vkops.sparse._indices import flat_index, index_dtype

# A count of cells below this is a float32, and so is its reciprocal. A shape may have far more.
_MANY = 2**120


class Request(NamedTuple):
    """What every reduction is asked."""

    a: Entries
    axis: ShapeLike | None
    keepdims: bool
    keep_sparse: bool = False


class _Groups(NamedTuple):
    """Entries that go into the same results. Their values are [nnz, reduced cells, kept cells].

    Attributes:
        labels: Each entry's group.
        size: The number of groups.
        cells: How many cells of the sparse axes a group spans.
    """

    labels: Array
    size: int
    cells: int

    def total(self, values: Array) -> Array:
        """[size, kept cells]: the sums."""
        return group_sums(values, self.labels, self.size)

    def spread(self, results: Array) -> Array:
        """[nnz, 1, kept cells]: the results of each entry's group."""
        return spread_to_entries(results, self.labels)

    def implicit(self, values: Array) -> Array:
        """[size, 1]: how many cells have no entry, given that no two entries share one.

        A count that float32 might not hold is given as infinity.
        """
        stored = self.total(ones((values.shape[0], 1, 1), _dtypes.int32, device=values.device))
        dtype = values.dtype if values.dtype == _dtypes.float64 else _dtypes.float32
        # Rounding must not hide one missing cell among many, so the nearest are counted exactly.
        near = min(self.cells, 2**31 - 1)
        far = float(self.cells - near) if self.cells < _MANY else math.inf
        return (asarray(near - stored, dtype) + (far if values.shape[1] else 0)) * values.shape[1]


_Combine = Callable[[_Groups, Array], Array]


def total(request: Request, dtype: DTypeLike | None) -> Array | Entries:
    """The sum."""

    def add_checked(groups: _Groups, values: Array) -> Array:
        def add_up(running: DType, terms: Array) -> Array:
            return groups.total(asarray(terms, running))

        return checked_sum("sparse.sum", add_up, wanted, math.prod(values.shape[:2]), values)

    wanted = total_dtype("sparse.sum", request.a.values, dtype, None)
    add = add_checked if dtype is None and is_narrowed(request.a.values, wanted) else _Groups.total
    return _reduce("sum", request, _linear(request.a, wanted), add, wanted)


def mean(request: Request, dtype: DTypeLike | None) -> Array | Entries:
    """The sum over the number of cells."""

    def average(groups: _Groups, values: Array) -> Array:
        sums, count = groups.total(values), groups.cells * values.shape[1]
        while count >= _MANY:
            sums, count = sums / 2.0**64, count >> 64
        return sums / float(count)

    wanted = floating_dtype("sparse.mean", request.a.values, dtype, None)
    return _reduce("mean", request, _linear(request.a, wanted), average, wanted)


def sum_of_squares(request: Request) -> Array | Entries:
    """The sum of each cell times itself."""
    dtype = total_dtype("sparse.sum_of_squares", request.a.values, None, None)
    merged = Merged(merge(request.a).values, None)
    squares = _checking("sparse.sum_of_squares", lambda g, x: g.total(x * x))
    return _reduce("sum_of_squares", request, merged, squares, dtype)


def prod(request: Request, dtype: DTypeLike | None) -> Array | Entries:
    """The product."""

    def multiply(groups: _Groups, values: Array) -> Array:
        implicit = groups.implicit(values)
        if _dtypes.is_inexact(values.dtype):
            # The zero comes first, so that a product which overflows does not turn it into NaN.
            values = where(groups.spread(implicit) > 0, values * 0, values)
        return FOLD(values, groups.labels, implicit, op="multiply")

    wanted = total_dtype("sparse.prod", request.a.values, dtype, None)
    combine = _checking("sparse.prod", multiply) if dtype is None else multiply
    return _reduce("prod", request, merge(request.a), combine, wanted)


def extreme(request: Request, op: Combiner, explicit: bool = False) -> Array | Entries:
    """The maximum or the minimum. If `explicit`, of the entries alone, where there are any."""
    a, name = request.a, op[:3]
    _require_real(name, a)
    if any(a.shape[axis] == 0 for axis in as_axes(request.axis, a.ndim, f"sparse.{name}")):
        raise ValueError(f"sparse.{name}: cannot reduce an axis of size 0 (shape {a.shape})")

    def combine(groups: _Groups, values: Array) -> Array:
        implicit = groups.implicit(values)
        if explicit:
            stored = groups.total(ones((values.shape[0], 1, 1), _dtypes.int32, device=a.device))
            implicit = where(stored > 0, 0, implicit)
        return FOLD(values, groups.labels, implicit, op=op)

    return _reduce(name, request, merge(a), combine, a.dtype)


def logsumexp(request: Request) -> Array | Entries:
    """log(sum(exp)), with the largest cell taken out first."""

    def shifted(groups: _Groups, values: Array) -> Array:
        implicit = groups.implicit(values)
        # The cells with no entry add as much as one that holds the logarithm of their number.
        cells = max(groups.cells * values.shape[1], 1)
        rest = where(isinf(implicit), math.log(cells), log(implicit))
        top = maximum(FOLD(values.detach(), groups.labels, implicit, op="maximum"), rest)
        shift = where(isfinite(top), top, 0)
        return log(groups.total(exp(values - groups.spread(shift))) + exp(rest - shift)) + shift

    _require_real("logsumexp", request.a)
    dtype = floating_dtype("sparse.logsumexp", request.a.values, None, None)
    return _reduce("logsumexp", request, merge(request.a), shifted, dtype)


def _require_real(name: str, a: Entries) -> None:
    if a.dtype.kind == "c":
        raise TypeError(f"sparse.{name}: dtype {a.dtype} is not supported")


def _checking(op: str, combine: _Combine) -> _Combine:
    """A `combine` in which nothing cancels, made to raise where it would wrap for want of int64."""

    def combine_checked(groups: _Groups, values: Array) -> Array:
        result = combine(groups, values)
        if not is_narrowed(values, values.dtype):
            return result
        return checked(op, result, combine(groups, asarray(values, _dtypes.float32)))

    return combine_checked


def _linear(a: Entries, dtype: DType) -> Merged:
    return Merged(converted(a, dtype).values, None)


def _reduce(
    name: str,
    request: Request,
    merged: Merged,
    combine: _Combine,
    dtype: DType,
) -> Array | Entries:
    """`combine` gets the groups and their values, and gives [groups, kept cells]."""
    a, op = request.a, f"sparse.{name}"
    axes = as_axes(request.axis, a.ndim, op)
    shown = [axis for axis in range(a.ndim) if request.keepdims or axis not in axes]
    shape = tuple(1 if axis in axes else a.shape[axis] for axis in shown)
    if request.keep_sparse:
        indices, groups = _occupied_groups(a, axes, shown, op)
    else:
        contiguous(shape, dtype)  # refuses a result that is too large
        indices, groups = None, _all_groups(a, axes, 0 in shape)
    count = groups.size
    if merged.leading is not None:
        # Duplicates, which hold no value now, go in a group of their own.
        groups = groups._replace(labels=where(merged.leading, groups.labels, count), size=count + 1)

    values = asarray(asarray(merged.values, dtype), accumulator_of(dtype))
    results = combine(groups, _in_blocks(values, [axis - a.split + 1 for axis in axes]))
    results = asarray(results[:count], dtype)
    if indices is None:
        return results[: 0 if 0 in shape else count].reshape(shape)
    values = results.reshape((count, *shape[indices.shape[1] :]))
    return Entries(indices, values, shape, coalesced=True)


def _in_blocks(values: Array, axes: list[int]) -> Array:
    """[nnz, reduced cells, kept cells], where the reduced axes are the positive ones of `axes`."""
    reduced = [axis for axis in range(1, values.ndim) if axis in axes]
    kept = [axis for axis in range(1, values.ndim) if axis not in axes]
    sizes = (math.prod(values.shape[axis] for axis in part) for part in (reduced, kept))
    return permute_dims(values, (0, *reduced, *kept)).reshape(values.shape[0], *sizes)


def _spanned(a: Entries, axes: tuple[int, ...]) -> int:
    return math.prod(a.shape[axis] for axis in axes if axis < a.split)


def _all_groups(a: Entries, axes: tuple[int, ...], is_empty: bool) -> _Groups:
    """A group for each cell of the sparse axes that stay; just one if the result has no cells."""
    kept = [] if is_empty else [axis for axis in range(a.split) if axis not in axes]
    sizes = tuple(a.shape[axis] for axis in kept)
    if kept:
        labels = flat_index([a.indices[:, axis] for axis in kept], sizes, _dtypes.int32)
    else:
        labels = zeros(a.nnz, _dtypes.int32, device=a.indices.device)
    return _Groups(labels, math.prod(sizes), _spanned(a, axes))


def _occupied_groups(
    a: Entries, axes: tuple[int, ...], shown: list[int], op: str
) -> tuple[Array, _Groups]:
    """A group for each index of the result that has entries, and those indices."""
    sparse = [axis for axis in shown if axis < a.split]
    if not sparse:
        raise ValueError(f"{op}: keep_sparse needs a sparse axis to remain (shape {a.shape})")
    if any(a.shape[axis] == 0 for axis in axes) and op in ("sparse.mean", "sparse.prod"):
        raise would_fill(op.removeprefix("sparse."), "the result for no cells is not zero")
    sizes = tuple(1 if axis in axes else a.shape[axis] for axis in sparse)
    indices = zeros((a.nnz, len(sparse)), index_dtype(sizes, op), device=a.indices.device)
    for place, axis in enumerate(sparse):
        if axis not in axes:
            indices[:, place] = a.indices[:, axis]
    runs = find_runs(indices, sizes)
    count = runs.count(op)
    labels = labels_of(runs.numbers, runs.order)
    return runs.distinct(count), _Groups(labels, count, _spanned(a, axes))
