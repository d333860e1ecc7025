"""The LU factorization, and the solves, inverses and determinants that come from it."""

import warnings
from typing import Literal, NamedTuple

from vkops import _dtypes
from vkops._array import Array, ArrayLike, scalar_if_0d
from vkops._core.operands import on_one_device
from vkops._kernels.linalg.lu_solvers import DET, INV, LU_FACTOR, SLOGDET, SOLVE, SWAP_ROWS
from vkops._kernels.linalg.triangular import SOLVE_TRIANGULAR
from vkops._kernels.reduce.checking import CHECK_VALUES
from vkops._layout import broadcast_shapes
from vkops._ops.data_types import astype, isdtype
from vkops._ops.elementwise.representation import isfinite
from vkops._ops.manipulation import broadcast_to
from vkops._tracing import is_tracing
from vkops.linalg._arguments import as_inexact, as_matrices, check_matrices, raise_reports, solved

__all__ = ["det", "inv", "lu_factor", "lu_solve", "slogdet", "solve"]


class SlogdetResult(NamedTuple):
    """A determinant, as `sign * exp(logabsdet)`."""

    sign: Array
    logabsdet: Array


def solve(a: ArrayLike, b: ArrayLike) -> Array:
    """The `x` for which `a @ x` is `b`, by LU with partial pivoting.

    Args:
        a: Square matrices.
        b: One vector, if it has one axis. Otherwise matrices, whose batch axes broadcast with
            those of `a`.

    Raises:
        LinAlgError: A matrix is singular, so that a pivot is zero. Up to 32 rows, a tiny pivot
            counts as zero if exact arithmetic shows the matrix to be singular.
    """
    matrices, sides = as_inexact("solve", a, b)
    check_matrices("solve", matrices.shape, square=True)
    x = solved("solve", matrices, sides, lambda each: SOLVE(matrices, each, regular_for="solve"))
    raise_reports(x)
    return x


def inv(a: ArrayLike) -> Array:
    """The inverse of each square matrix.

    Raises:
        LinAlgError: A matrix is singular, so that a pivot is zero. Up to 32 rows, a tiny pivot
            counts as zero if exact arithmetic shows the matrix to be singular.
    """
    x = INV(as_matrices("inv", a, square=True), regular_for="inv")
    raise_reports(x)
    return x


def det(a: ArrayLike) -> Array:
    """The determinant of each square matrix. It overflows only if the result does."""
    return scalar_if_0d(DET(as_matrices("det", a, square=True)))


def slogdet(a: ArrayLike) -> SlogdetResult:
    """The sign of each determinant, and the natural logarithm of its modulus.

    A complex sign has a modulus of 1. A singular matrix gives 0 and `-inf`.
    """
    return SlogdetResult(
        *map(scalar_if_0d, SLOGDET.results(as_matrices("slogdet", a, square=True)))
    )


def lu_factor(
    a: ArrayLike, overwrite_a: bool = False, check_finite: bool = True
) -> tuple[Array, Array]:
    """LU with partial pivoting, packed as LAPACK packs it.

    Args:
        a: Matrices of any shape. Outside jit, a zero on the diagonal of U gives a RuntimeWarning.
        overwrite_a: Has no effect: `a` never changes.
        check_finite: Whether a NaN or an infinity in `a` raises ValueError.

    Returns:
        U with L below it, whose diagonal of ones is left out; and the int32 pivots, from 0. Each
        row `i` in turn was swapped with row `pivots[..., i]`.
    """
    op = "lu_factor"
    lu, pivots = LU_FACTOR.results(as_matrices(op, a), finite_for=op if check_finite else "")
    if check_finite:
        raise_reports(lu)
    if not is_tracing() and not lu.diagonal(0, -2, -1).all():
        warnings.warn(f"{op}: a pivot is exactly zero. Singular matrix.", RuntimeWarning, 2)
    return lu, pivots


def lu_solve(
    lu_and_piv: tuple[ArrayLike, ArrayLike],
    b: ArrayLike,
    trans: Literal[0, 1, 2] = 0,
    overwrite_b: bool = False,
    check_finite: bool = True,
) -> Array:
    """The `x` for which `a @ x` is `b`, from the factors of `a`.

    Args:
        lu_and_piv: What `lu_factor` gave for square matrices. A singular one gives infinities or
            NaN.
        b: One vector, or matrices whose batch axes broadcast with those of the factors.
        trans: 1 takes the transpose of `a`, and 2 its conjugate transpose.
        overwrite_b: Has no effect: `b` never changes.
        check_finite: Whether a NaN or an infinity in `b` raises ValueError.

    Raises:
        ValueError: A pivot is not the number of a row.
    """
    op, (packed, swaps) = "lu_solve", lu_and_piv
    if trans not in (0, 1, 2):
        raise ValueError(f"{op}: trans must be 0, 1 or 2, not {trans!r}")
    lu, pivots, sides = on_one_device(packed, swaps, b)
    lu, sides = as_inexact(op, lu, sides)
    check_matrices(op, lu.shape, square=True)
    pivots = _checked_pivots(op, pivots, lu)
    batch = broadcast_shapes(op, lu.shape[:-2], pivots.shape[:-1])
    lu, pivots = (
        broadcast_to(lu, batch + lu.shape[-2:]),
        broadcast_to(pivots, batch + pivots.shape[-1:]),
    )
    if check_finite:
        message = f"{op}: the array must not contain infs or NaNs"
        sides = CHECK_VALUES(~isfinite(sides), sides, message=message)

    def solver(x: Array) -> Array:
        if not trans:
            x = SWAP_ROWS(pivots, x, backwards=False)
            x = SOLVE_TRIANGULAR(lu, x, lower=True, unit_diagonal=True)
            return SOLVE_TRIANGULAR(lu, x, lower=False)
        x = SOLVE_TRIANGULAR(lu.mT, x, lower=True, conjugate=trans == 2)
        x = SOLVE_TRIANGULAR(lu.mT, x, lower=False, unit_diagonal=True, conjugate=trans == 2)
        return SWAP_ROWS(pivots, x, backwards=True)

    x = solved(op, lu, sides, solver)
    raise_reports(x)
    return x


def _checked_pivots(op: str, pivots: Array, lu: Array) -> Array:
    """As int32. They are compared with the size before they are narrowed."""
    size = lu.shape[-1]
    if pivots.size and not isdtype(pivots.dtype, "integral"):
        raise TypeError(f"{op}: the pivots must be integers, not {pivots.dtype}")
    if pivots.shape[-1:] != (size,):
        raise ValueError(f"{op}: shapes of lu {lu.shape} and piv {pivots.shape} are incompatible")
    failed, message = (pivots < 0) | (pivots >= size), f"{op}: a pivot is not from 0 to {size - 1}"
    return CHECK_VALUES(failed, astype(pivots, _dtypes.int32, copy=False), message=message)
