"""Solves by triangular matrices."""

import functools
from typing import Literal

from vkops._array import Array, ArrayLike
from vkops._kernels.linalg.triangular import SOLVE_TRIANGULAR
from vkops.linalg._arguments import as_inexact, check_matrices, raise_reports, solved

__all__ = ["solve_triangular"]


def solve_triangular(
    a: ArrayLike,
    b: ArrayLike,
    trans: Literal[0, 1, 2, "N", "T", "C"] = 0,
    lower: bool = False,
    unit_diagonal: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
) -> Array:
    """The `x` for which `a @ x` is `b`, by substitution.

    Args:
        a: Square matrices, of which only one triangle counts.
        b: One vector, or matrices whose batch axes broadcast with those of `a`.
        trans: 1 or "T" takes the transpose of `a`, and 2 or "C" its conjugate transpose.
        lower: Whether the lower triangle counts, and not the upper.
        unit_diagonal: Whether to take the diagonal as ones.
        overwrite_b: Has no effect: `b` never changes.
        check_finite: Whether a NaN or an infinity in `a` or `b` raises ValueError.

    Raises:
        LinAlgError: The diagonal has a zero.
    """
    op = "solve_triangular"
    if trans not in (0, 1, 2, "N", "T", "C"):
        raise ValueError(f"{op}: trans must be 0, 1, 2, 'N', 'T' or 'C', not {trans!r}")
    matrices, sides = as_inexact(op, a, b)
    check_matrices(op, matrices.shape, square=True)
    is_transposed = trans not in (0, "N")
    solver = functools.partial(
        SOLVE_TRIANGULAR,
        matrices.mT if is_transposed else matrices,
        lower=bool(lower) != is_transposed,
        unit_diagonal=bool(unit_diagonal),
        conjugate=trans in (2, "C"),
        finite_for=op if check_finite else "",
        regular_for=op,
    )
    x = solved(op, matrices, sides, solver)
    raise_reports(x)
    return x
