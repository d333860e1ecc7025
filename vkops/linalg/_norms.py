"""Norms of vectors and matrices, and condition numbers."""

import math
import operator
from typing import Any, TypeAlias

from numpy.linalg import LinAlgError

from vkops import _dtypes
from vkops._array import Array, ArrayLike, scalar_if_0d
from vkops._kernels.linalg.lu_solvers import INV
from vkops._kernels.reduce.reductions import EUCLIDEAN_NORM
from vkops._layout import ShapeLike, as_axes, is_sequence
from vkops._ops.data_types import astype
from vkops._ops.elementwise.choice import where
from vkops._ops.elementwise.representation import isfinite, isnan
from vkops._ops.manipulation import expand_dims, moveaxis
from vkops._ops.statistics.arguments import reduced
from vkops.linalg._arguments import as_floating, as_matrices, check_matrices
from vkops.linalg._svd import svdvals

__all__ = ["cond", "matrix_norm", "norm", "vector_norm"]

Order: TypeAlias = float | str | None


def norm(
    x: ArrayLike, ord: Order = None, axis: ShapeLike | None = None, keepdims: bool = False
) -> Array:
    """`vector_norm` along one axis, or `matrix_norm` over two.

    With neither `ord` nor `axis`, it is the Euclidean norm of all elements.
    """
    a = as_floating(x)
    if axis is not None and not is_sequence(axis):
        axis = operator.index(axis)  # type: ignore[arg-type]
    axes = as_axes(axis, a.ndim, "norm")
    if len(axes) == 1 or (ord is None and axis is None):
        return _of_vectors("norm", a, 2 if ord is None else ord, axes, keepdims)
    if len(axes) != 2:
        raise ValueError(f"norm: {len(axes)} axes make neither a vector nor a matrix")
    return _of_matrices("norm", a, ord, axes, keepdims)


def vector_norm(
    x: ArrayLike, /, *, axis: ShapeLike | None = None, keepdims: bool = False, ord: float = 2
) -> Array:
    """`sum(abs(x) ** ord) ** (1 / ord)` over some axes, or over all of them.

    An `ord` of `inf` or `-inf` gives the greatest or the least magnitude, and 0 counts the elements
    that are not 0. Values are scaled on the way, so that their powers do not overflow or underflow.
    """
    a = as_floating(x)
    return _of_vectors("vector_norm", a, ord, as_axes(axis, a.ndim, "vector_norm"), keepdims)


def matrix_norm(x: ArrayLike, /, *, keepdims: bool = False, ord: Order = "fro") -> Array:
    """A norm of each matrix.

    `ord` is "fro" for Frobenius's, or "nuc" for the sum of the singular values; or 1, 2 or `inf`
    for the greatest column sum, singular value or row sum, and their negatives for the least.
    """
    a = as_floating(x)
    return _of_matrices("matrix_norm", a, ord, as_axes((-2, -1), a.ndim, "matrix_norm"), keepdims)


def cond(x: ArrayLike, p: Order = None) -> Array:
    """Each matrix's norm of order `p` times that of its inverse: `inf` for a singular one.

    The default, 2, and -2 are ratios of singular values, and take any shape of matrix.
    """
    a = as_matrices("cond", x)
    if 0 in a.shape[-2:]:
        raise LinAlgError(f"cond: the matrices have no elements (shape {a.shape})")
    if p is None or p in (2, -2):
        s = svdvals(a)
        ratio = s[..., -1] / s[..., 0] if p == -2 else s[..., 0] / s[..., -1]
    else:
        check_matrices("cond", a.shape, square=True)
        ratio = matrix_norm(a, ord=p) * matrix_norm(INV(a, regular_for=""), ord=p)
    return scalar_if_0d(where(isnan(ratio) & ~isnan(a).any((-2, -1)), math.inf, ratio))


def _of_vectors(op: str, a: Array, order: Any, axes: tuple[int, ...], keepdims: bool) -> Array:
    if isinstance(order, str):
        raise ValueError(f"{op}: {order!r} is no order for vectors")
    real = _dtypes.real_dtype(a.dtype)
    if order is None or order == 2:
        return reduced(EUCLIDEAN_NORM, a, axes, None, keepdims, dtype=real)
    if order == 0:
        return (a != 0).sum(axes, real, keepdims=keepdims)
    if order == 1:
        return abs(a).sum(axes, keepdims=keepdims)
    if abs(order) == math.inf:
        return _extreme(abs(a), order, axes, keepdims)
    order, sizes = float(order), astype(abs(a), _dtypes.accumulator_of(real), copy=False)
    scale: Array | int = 1
    if a.size and abs(order) >= 1:
        # The norm is homogeneous, so a constant scale leaves its gradient as it is.
        lead = _extreme(sizes.detach(), order, axes, True)
        scale = where(isfinite(lead) & (lead != 0), lead, 1)
    total = _power(sizes / scale, order).sum(axes, keepdims=True)
    result = astype(_power(total, 1 / order) * scale, real, copy=False)
    return scalar_if_0d(result if keepdims else result.squeeze(axes))


def _power(x: Array, exponent: float) -> Array:
    """`x ** exponent`, whose gradient is 0 where x is."""
    zero = x == 0
    return where(zero, 0 if exponent > 0 else math.inf, where(zero, 1, x) ** exponent)


def _extreme(sizes: Array, order: float, axes: ShapeLike, keepdims: bool = False) -> Array:
    """The least for a negative order, and else the greatest, which is 0 among no elements."""
    if order < 0:
        return sizes.min(axes, keepdims=keepdims)
    return (sizes.max if sizes.size else sizes.sum)(axes, keepdims=keepdims)


def _of_matrices(op: str, a: Array, order: Any, axes: tuple[int, ...], keepdims: bool) -> Array:
    if order is None or order in ("fro", "f"):
        return _of_vectors(op, a, 2, axes, keepdims)
    a = moveaxis(a, axes, (-2, -1))
    if order == "nuc":
        result = svdvals(a).sum(-1)
    elif order in (2, -2):
        result = _extreme(svdvals(a), order, -1)
    elif order in (1, -1, math.inf, -math.inf):
        result = _extreme(abs(a).sum(-2 if abs(order) == 1 else -1), order, -1)
    else:
        raise ValueError(f"{op}: {order!r} is no order for matrices")
    return expand_dims(result, axes) if keepdims else result
