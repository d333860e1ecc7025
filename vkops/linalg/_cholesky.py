"""The Cholesky factorization, and solves by its factor."""

from vkops._array import Array, ArrayLike
from vkops._kernels.linalg.cholesky import CHOLESKY
from vkops._kernels.linalg.triangular import SOLVE_TRIANGULAR
from vkops.linalg._arguments import as_inexact, as_matrices, check_matrices, raise_reports, solved

__all__ = ["cho_factor", "cho_solve", "cholesky"]


def _factor(op: str, a: ArrayLike, lower: bool, finite: bool = False) -> Array:
    factor = CHOLESKY(as_matrices(op, a, square=True), lower=lower, op=op, finite=finite)
    raise_reports(factor)
    return factor


def cholesky(a: ArrayLike, /, *, upper: bool = False) -> Array:
    """The lower triangular `L` for which `L @ L.mT.conj()` is `a`, or with `upper` its adjoint.

    Only that triangle of `a` counts, and only the real part of its diagonal.

    Raises:
        LinAlgError: A matrix is not positive definite.
    """
    return _factor("cholesky", a, not upper)


def cho_factor(
    a: ArrayLike, lower: bool = False, overwrite_a: bool = False, check_finite: bool = True
) -> tuple[Array, bool]:
    """The Cholesky factor, and `lower`: the pair that `cho_solve` takes.

    Args:
        a: Hermitian matrices, of which only one triangle counts.
        lower: Whether that triangle, and the factor, is the lower one. The other holds zeros.
        overwrite_a: Has no effect: `a` never changes.
        check_finite: Whether a NaN or an infinity in `a` raises ValueError.

    Raises:
        LinAlgError: A matrix is not positive definite.
    """
    return _factor("cho_factor", a, bool(lower), bool(check_finite)), lower


def cho_solve(
    c_and_lower: tuple[ArrayLike, bool],
    b: ArrayLike,
    overwrite_b: bool = False,
    check_finite: bool = True,
) -> Array:
    """The `x` for which `a @ x` is `b`, from the Cholesky factor of `a`.

    Args:
        c_and_lower: What `cho_factor` gives. Only the factor's own triangle counts.
        b: One vector, or matrices whose batch axes broadcast with those of the factor.
        overwrite_b: Has no effect: `b` never changes.
        check_finite: Whether a NaN or an infinity in the factor or `b` raises ValueError.
    """
    op, (c, lower) = "cho_solve", c_and_lower
    factor, sides = as_inexact(op, c, b)
    check_matrices(op, factor.shape, square=True)
    # `a` is L @ L^H, where L is `c` or its adjoint.
    forward, is_adjoint = (factor, False) if lower else (factor.mT, True)
    finite_for = op if check_finite else ""

    def solver(x: Array) -> Array:
        x = SOLVE_TRIANGULAR(forward, x, lower=True, conjugate=is_adjoint, finite_for=finite_for)
        return SOLVE_TRIANGULAR(forward.mT, x, lower=False, conjugate=not is_adjoint)

    x = solved(op, factor, sides, solver)
    if check_finite:
        raise_reports(x)
    return x
