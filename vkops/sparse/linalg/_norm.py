"""Norms of a sparse array."""

import math
from typing import Any

from vkops._array import Array, scalar_if_0d
from vkops._default_dtype import rule_of
from vkops._layout import ShapeLike, as_axes
from vkops._ops.elementwise.choice import where
from vkops._ops.elementwise.representation import isfinite
from vkops._ops.indexing.functions import take
from vkops.linalg import vector_norm
from vkops.sparse._coo import COO, entries_of
from vkops.sparse._duplicates import converted, merge
from vkops.sparse._entries import Entries
from vkops.sparse._formats import issparse
from vkops.sparse._functions import from_scipy
from vkops.sparse._manipulation import with_sparse_axes
from vkops.sparse.linalg._eigen import svds

__all__ = ["norm"]


def norm(x: Any, ord: float | str | None = None, axis: ShapeLike | None = None) -> Array:
    """A norm of a sparse matrix, or with one `axis` the norms of its columns or its rows.

    A matrix takes the orders "fro", which is the default, 1, -1, `inf`, `-inf` and 2. Vectors take
    any number. As in SciPy, a negative one but `-inf` counts only the stored entries.
    """
    if not issparse(x):
        raise TypeError("sparse.linalg.norm: the input is not sparse; use vkops.linalg.norm")
    a = entries_of(x if isinstance(x, COO) else from_scipy(x), "norm")
    if isinstance(axis, list):
        raise TypeError("norm: axis must be None, an integer or a tuple of integers")
    axes = as_axes(axis, a.ndim, "norm")
    if ord == 0 and len(axes) == 1:
        return scalar_if_0d((COO._of(a) != 0).sum(axes))
    a = converted(with_sparse_axes(a, a.ndim), rule_of(a.values.device).floating(a.dtype))
    if ord in (None, "fro", "f") and (axis is None or len(axes) == 2 == a.ndim):
        return vector_norm(merge(a).values)
    if a.ndim > 2 or not axes:
        raise ValueError(f"norm: {len(axes)} of {a.ndim} axes make neither a vector nor a matrix")
    if len(axes) == 1:
        return scalar_if_0d(_of_vectors(a, 2 if ord is None else ord, axes[0]))
    if ord == 2:
        if min(a.shape) < 2:
            return vector_norm(merge(a).values)
        largest: Array = svds(COO._of(a), 1, return_singular_vectors=False)[0]
        return largest
    if ord == -2:
        raise NotImplementedError("norm: for the least singular value, use svds with which='SM'")
    if isinstance(ord, str) or ord not in (1, -1, math.inf, -math.inf):
        raise ValueError(f"norm: {ord!r} is no order for matrices")
    sums = abs(COO._of(a)).sum(axes[abs(ord) != 1])
    return sums.max() if ord > 0 else sums.min()


def _of_vectors(a: Entries, order: float | str, axis: int) -> Array:
    if isinstance(order, str):
        raise ValueError(f"norm: {order!r} is no order for vectors")
    sizes = abs(COO._of(a))
    if abs(order) == math.inf:
        return sizes.max(axis) if order > 0 else sizes.min(axis)
    if order == 1 or not a.nnz:
        return sizes.sum(axis)
    values, scale = sizes.values, None
    if order > 1:
        # Scaled so that the powers stay in range.
        lead = sizes.max(axis).detach()
        scale = where(isfinite(lead) & (lead != 0), lead, 1)
        values = values / (scale if a.ndim == 1 else take(scale, sizes.indices[:, 1 - axis]))
    roots = _power(sizes.with_values(_power(values, order)).sum(axis), 1 / order)
    return (
        where(roots == 0, math.inf, roots) if order < 0 else roots * (1 if scale is None else scale)
    )


def _power(x: Array, exponent: float) -> Array:
    """`x ** exponent`, but 0 with a gradient of 0 where x is 0."""
    return where(x == 0, 0, where(x == 0, 1, x) ** exponent)
