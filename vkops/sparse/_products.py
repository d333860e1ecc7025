"""Matrix products with a sparse operand."""

import math

from vkops._array import Array
from vkops._core.operands import as_array
from vkops._kernels.sparse.product import spmm
from vkops._layout import contiguous
from vkops._ops.arguments import common_dtype
from vkops._ops.creation import asarray
from vkops._ops.indexing.functions import take
from vkops._ops.linear_algebra import matmul as dense_matmul
from vkops._ops.manipulation import moveaxis
from vkops.sparse._duplicates import converted
from vkops.sparse._entries import Entries, to_dense
from vkops.sparse._manipulation import reshape, transpose, with_leading_axes, with_sparse_axes
from vkops.sparse._spgemm import spgemm


def matmul(x1: object, x2: object) -> Array | Entries:
    """NumPy's `matmul`. At most one operand is a stack, and then the other is dense."""
    if isinstance(x1, Entries) and isinstance(x2, Entries):
        return _of_two(x1, x2)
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


def _of_two(a: Entries, b: Entries) -> Array | Entries:
    if max(a.ndim, b.ndim) > 2 or a.shape[-1] != b.shape[0]:
        why = "have more than two axes" if max(a.ndim, b.ndim) > 2 else "do not match"
        raise ValueError(f"sparse.matmul: sparse operands of shapes {a.shape} and {b.shape} {why}")
    dtype = common_dtype("sparse.matmul", (a.values, b.values))
    shape = (*a.shape[:-1], *b.shape[1:])
    a, b = (with_sparse_axes(converted(each, dtype), each.ndim) for each in (a, b))
    a, b = with_leading_axes(a, 2 - a.ndim), b if b.ndim == 2 else reshape(b, (*b.shape, 1))
    result = spgemm(a, b)
    if len(shape) == 2:
        return result
    return reshape(result, shape) if shape else to_dense(result)[0, 0]


def _contracted(a: Entries, x: Array) -> Array:
    """The sum over the last axis of `a` and the first of `x`, with the other axes in order."""
    matrix = x.reshape(x.shape[0], math.prod(x.shape[1:]))
    if a.split < a.ndim:
        result = to_dense(a.holding(dense_matmul(a.values, matrix)))
    elif a.ndim == 1:
        result = dense_matmul(a.values, take(matrix, a.indices[:, 0], 0))
    else:
        rows = a if a.ndim == 2 else reshape(a, (math.prod(a.shape[:-1]), a.shape[-1]))
        result = spmm(rows.indices, rows.values, matrix, rows.shape[0])
    return result.reshape((*a.shape[:-1], *x.shape[1:]))
