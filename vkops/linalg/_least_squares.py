"""Least squares, the pseudo-inverse and the rank, from the SVD."""

import enum
import math

from numpy.linalg import LinAlgError

from vkops import _dtypes
from vkops._array import Array, ArrayLike, scalar_if_0d
from vkops._core.operands import as_array
from vkops._core.vjp import conjugate_transpose
from vkops._default_dtype import rule_of
from vkops._kernels.linalg.pinv_gradients import AS_PINV
from vkops._ops.creation import asarray, zeros
from vkops._ops.data_types import astype, finfo
from vkops._ops.elementwise.choice import where
from vkops._ops.matrices import tril
from vkops._tracing import is_tracing
from vkops.linalg._arguments import as_inexact, as_matrices
from vkops.linalg._norms import vector_norm
from vkops.linalg._svd import svd

__all__ = ["lstsq", "matrix_rank", "pinv"]

# NumPy's default for pinv.
_PINV_CUTOFF = 1e-15


class _Omitted(enum.Enum):
    OMITTED = enum.auto()


def lstsq(
    a: ArrayLike, b: ArrayLike, rcond: float | None = None
) -> tuple[Array, Array, Array, Array]:
    """The shortest `x` that minimizes `norm(a @ x - b)`, for a vector `b` or for each column.

    Like NumPy's, it works in double precision, if that is the default.

    Args:
        a: A matrix.
        b: A vector or a matrix, with as many rows.
        rcond: Singular values up to this share of the greatest count as 0. By default, or if it is
            not between 0 and 1, those are the ones that rounding could have made.

    Returns:
        `x`, the squared norms of the residuals, the rank of `a`, and its singular values. There are
        no residuals unless `a` has more rows than columns and, outside `jit`, full rank.
    """
    matrix, given = as_inexact("lstsq", a, b)
    if matrix.ndim != 2 or given.ndim not in (1, 2) or len(matrix) != len(given):
        raise LinAlgError(
            f"lstsq: shapes {matrix.shape} and {given.shape} are no matrix and its right-hand sides"
        )
    dtype, real, device = matrix.dtype, _dtypes.real_dtype(matrix.dtype), matrix.device
    matrix, given = _widened(matrix), _widened(given)
    (m, n), sides = matrix.shape, given[:, None] if given.ndim == 1 else given
    u, s, vh = svd(matrix, full_matrices=False)
    if rcond is None:
        kept = _above(s, _default_cutoff(matrix, 2.0**-52 * max(m, n)))
    else:
        share = asarray(rcond, s.dtype, device=device)
        kept = _above(s, where((share > 0) & (share < 1), share, _default_cutoff(matrix, 2.0**-53)))
    x = _by_inverse(matrix, u, s, vh, kept, sides)
    rank = kept.sum(dtype=_dtypes.int32)
    if m > n and (is_tracing() or rank == n):
        residuals = astype(vector_norm(sides - matrix @ x, axis=0) ** 2, real, copy=False)
    else:
        residuals = zeros(0, real, device=device)
    x = astype(x[:, 0] if given.ndim == 1 else x, dtype, copy=False)
    return x, residuals, rank, astype(s, real, copy=False)


def pinv(
    a: ArrayLike,
    rcond: ArrayLike | None = None,
    hermitian: bool = False,
    *,
    rtol: ArrayLike | _Omitted | None = _Omitted.OMITTED,
) -> Array:
    """The Moore-Penrose pseudo-inverse of each matrix, computed in the precision of `lstsq`.

    Singular values up to `rcond`, or `rtol`, times the greatest count as 0. By default those are
    the ones that rounding could have made; an `rtol` of None is that of `matrix_rank`.
    """
    given = as_matrices("pinv", a)
    if not isinstance(rtol, _Omitted):
        if rcond is not None:
            raise ValueError("pinv: give rcond or rtol, not both")
        rcond = _rank_cutoff(given) if rtol is None else rtol
    x = _widened(given)
    u, s, vh = svd(x, full_matrices=False, hermitian=hermitian)
    kept = _above(s, _default_cutoff(x, _PINV_CUTOFF) if rcond is None else rcond)
    if hermitian and x.requires_grad:
        # The gradient belongs to the triangle that was read.
        below = tril(x, -1)
        x = below + conjugate_transpose(below) + (tril(x) - below).real
    return astype(_by_inverse(x, u, s, vh, kept), given.dtype, copy=False)


def matrix_rank(
    A: ArrayLike,
    tol: ArrayLike | None = None,
    hermitian: bool = False,
    *,
    rtol: ArrayLike | None = None,
) -> Array:
    """How many singular values of each matrix are above `tol`, or `rtol` times the greatest.

    The default `rtol` is the dtype's epsilon times the matrix's longer side.
    """
    if tol is not None and rtol is not None:
        raise ValueError("matrix_rank: give tol or rtol, not both")
    if (x := as_array(A)).ndim < 2:
        return scalar_if_0d(astype(x.any(), x.device._default_int))
    x = as_matrices("matrix_rank", x)
    s = svd(x, compute_uv=False, hermitian=hermitian)
    if tol is not None:
        return (s > _for_each(s, tol)).sum(-1)
    return _above(s, _rank_cutoff(x) if rtol is None else rtol).sum(-1)


def _widened(x: Array) -> Array:
    """`x` in double precision, if that is the default.

    Single precision cannot tell a column of small values from rounding errors in the others.
    """
    if rule_of(x.device).real is not _dtypes.float64:
        return x
    return astype(x, _dtypes.promote_types(x.dtype, _dtypes.float64), copy=False)


def _rank_cutoff(a: Array) -> float:
    return max(a.shape[-2:]) * float(finfo(a.dtype).eps)


def _default_cutoff(a: Array, of_doubles: float) -> float:
    """NumPy's defaults are for double precision, in which it computes whatever the dtype.

    In single precision, they would keep singular values that are only rounding errors, and
    `_rank_cutoff` would drop true ones of a tall matrix: 12% of the greatest at a million rows.
    """
    if _dtypes.real_dtype(a.dtype) == _dtypes.float64:
        return of_doubles
    return (4 + math.sqrt(min(a.shape[-2:]))) * float(finfo(a.dtype).eps)


def _for_each(s: Array, bounds: ArrayLike) -> Array:
    return asarray(bounds, s.dtype, device=s.device)[..., None]


def _above(s: Array, share: ArrayLike) -> Array:
    return s > _for_each(s, share) * s[..., :1]


def _by_inverse(a: Array, u: Array, s: Array, vh: Array, kept: Array, *b: Array) -> Array:
    """The pseudo-inverse of `a` from its SVD, times `b` if there is one."""
    rows = conjugate_transpose(u) @ b[0] if b else conjugate_transpose(u)
    x = conjugate_transpose(vh) @ (rows / where(kept, s, math.inf)[..., None])
    return AS_PINV(x.detach(), a, u, s, vh, kept, *b) if x.requires_grad else x
