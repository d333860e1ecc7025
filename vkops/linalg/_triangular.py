"""Solves by triangular matrices."""

from typing import Literal

from vkops._array import Array, ArrayLike
from vkops._kernels.linalg.triangular import SOLVE_TRIANGULAR
from vkops._layout import broadcast_shapes
from vkops._ops.manipulation import broadcast_to
from vkops.linalg._arguments import as_inexact, check_matrices, raise_reports

__all__ = ["solve_triangular"]


def as_system(op: str, a: ArrayLike, b: ArrayLike) -> tuple[Array, Array, bool]:
    """Square matrices and their right-hand sides, in one batch shape, and whether `b` was 1-D."""
    matrices, sides = as_inexact(op, a, b)
    check_matrices(op, matrices.shape, square=True)
    is_vector = sides.ndim == 1
    if not sides.ndim or sides.shape[0 if is_vector else -2] != matrices.shape[-1]:
        raise ValueError(f"{op}: shapes of a {matrices.shape} and b {sides.shape} are incompatible")
    sides = sides[:, None] if is_vector else sides
    batch = broadcast_shapes(op, matrices.shape[:-2], sides.shape[:-2])
    matrices, sides = (broadcast_to(x, batch + x.shape[-2:]) for x in (matrices, sides))
    return matrices, sides, is_vector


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
    matrices, sides, is_vector = as_system(op, a, b)
    is_transposed = trans not in (0, "N")
    x = SOLVE_TRIANGULAR(
        matrices.mT if is_transposed else matrices,
        sides,
        lower=bool(lower) != is_transposed,
        unit_diagonal=bool(unit_diagonal),
        conjugate=trans in (2, "C"),
        finite_for=op if check_finite else "",
        regular_for=op,
    )
    raise_reports(x)
    return x[..., 0] if is_vector else x
