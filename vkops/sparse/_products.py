"""Products of a sparse and a dense array, and the row-compressed form on which they run."""

import functools
import math
import operator
from dataclasses import dataclass

from vkops import _dtypes
from vkops._array import Array
from vkops._array.derived import Parts, derived
from vkops._autograd.registry import define
from vkops._core.operands import as_array
from vkops._kernels.elementwise.pointwise import COPY
from vkops._kernels.sort.radix import SORT
from vkops._kernels.sparse import product as sparse_product
from vkops._kernels.sparse.product import MAX_SAMPLED_COLUMNS, PRODUCT, SAMPLE
from vkops._layout import View, contiguous
from vkops._ops.arguments import common_dtype
from vkops._ops.creation import asarray, ones, zeros
from vkops._ops.elementwise.choice import where
from vkops._ops.elementwise.comparison import not_equal
from vkops._ops.indexing.functions import take
from vkops._ops.linear_algebra import matmul as dense_matmul
from vkops._ops.manipulation import moveaxis
from vkops._ops.statistics import reductions
from vkops._ops.statistics.cumulative import cumulative_sum
from vkops._tracing import is_tracing
from vkops.sparse._duplicates import converted
from vkops.sparse._entries import Entries, to_dense
from vkops.sparse._manipulation import reshape, transpose

# Marks the column of a row's last entry.
_LAST = -(2**31)


def matmul(x1: object, x2: object) -> Array:
    """NumPy's `matmul` of a sparse and a dense operand, of which at most one is a stack."""
    if isinstance(x1, Entries) and isinstance(x2, Entries):
        raise TypeError("sparse.matmul: one operand must be dense; call .to_dense() on it")
    on_left = isinstance(x1, Entries)
    a, other = (x1, x2) if on_left else (x2, x1)
    assert isinstance(a, Entries)
    x = as_array(other, a.values.device)
    first, second = (a.shape, x.shape) if on_left else (x.shape, a.shape)
    if not x.ndim or first[-1] != second[-2:][0]:
        raise ValueError(f"sparse.matmul: shapes {first} and {second} do not match")
    if min(a.ndim, x.ndim) > 2:
        raise ValueError(
            f"sparse.matmul: only one operand may have more than two axes (shapes {first} and "
            f"{second})"
        )
    dtype = common_dtype("sparse.matmul", (a.values, x))
    # Refuses a result that is too large, before anything is sorted.
    contiguous((*first[:-1], *second[:-2], *second[1:][-1:]), dtype)
    a, x = converted(a, dtype), asarray(x, dtype)
    if on_left:
        result = _contracted(a, moveaxis(x, -min(2, x.ndim), 0))
        return moveaxis(result, 0, -2) if x.ndim > 2 and a.ndim == 2 else result
    if a.ndim == 1:
        return _contracted(a, moveaxis(x, -1, 0))
    if a.ndim == 2 and a.split == 1:
        return dense_matmul(take(x, a.indices[:, 0], -1), a.values)
    swapped = transpose(a, (*range(a.ndim - 2), -1, -2))
    return moveaxis(_contracted(swapped, moveaxis(x, -1, 0)), a.ndim - 2, -1)


def _contracted(a: Entries, x: Array) -> Array:
    """The sum over the last axis of `a` and the first of `x`, with the other axes in order."""
    matrix = x.reshape(x.shape[0], math.prod(x.shape[1:]))
    if a.split < a.ndim:
        result = to_dense(a.holding(dense_matmul(a.values, matrix)))
    elif a.ndim == 1:
        result = dense_matmul(a.values, take(matrix, a.indices[:, 0], 0))
    else:
        rows = a if a.ndim == 2 else reshape(a, (math.prod(a.shape[:-1]), a.shape[-1]))
        result = _product(rows.indices, rows.values, matrix, rows.shape[0])
    return result.reshape((*a.shape[:-1], *x.shape[1:]))


def _product(indices: Array, values: Array, dense: Array, height: int) -> Array:
    form = derived(_Compress(height, sparse_product.LANES), indices)
    return PRODUCT(values, dense, indices, *(x for x in form if x is not None), height=height)


@dataclass(frozen=True)
class _Compress:
    """Derives the form that shaders/sparse/product.comp reads. It holds no values."""

    height: int
    lanes: int

    def __call__(self, indices: Array) -> Parts:
        rows, columns = (asarray(indices[:, axis], _dtypes.int32) for axis in (0, 1))
        order, device = None, indices.device
        if is_tracing() or reductions.any(rows[1:] < rows[:-1]):
            bits = (self.height - 1).bit_length()
            rows, order = SORT.results(rows, axis=0, indices=_dtypes.int32, bits=bits)
            columns = take(columns, order)
        ends = ones(rows.shape, _dtypes.bool_, device=device)
        not_equal(rows[:-1], rows[1:], out=ends[:-1])
        numbers = cumulative_sum(ends, dtype=_dtypes.int32, include_initial=True)[:-1]
        occupied = zeros(min(rows.size, self.height), _dtypes.int32, device=device)
        occupied[numbers] = rows
        return where(ends, columns | _LAST, columns), COPY(numbers[:: self.lanes]), occupied, order


def _sampled(left: Array, right: Array, indices: Array) -> Array:
    """For each index (i, j), the dot product of left[i] and right[j]."""
    starts = range(0, max(1, left.shape[1]), MAX_SAMPLED_COLUMNS)
    blocks = (slice(start, start + MAX_SAMPLED_COLUMNS) for start in starts)
    parts = (SAMPLE(left[:, block], right[:, block], indices) for block in blocks)
    return functools.reduce(operator.add, parts)


def _by_dense(g: Array, values: Array, indices: Array, dense_view: View) -> Array:
    return _product(indices[:, ::-1], values, g, dense_view.shape[0])


define(
    "sparse.matmul",
    "values dense indices *form",
    values=lambda g, dense, indices: _sampled(g, dense, indices),
    dense=_by_dense,
)
define(
    "sparse.sample",
    "left right indices",
    left=lambda g, right, indices, left_view: _product(indices, g, right, left_view.shape[0]),
    right=lambda g, left, indices, right_view: _by_dense(left, g, indices, right_view),
)
