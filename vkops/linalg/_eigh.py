"""Eigenvalues and eigenvectors of symmetric and Hermitian matrices."""

from typing import Literal, NamedTuple

from vkops._array import Array, ArrayLike
from vkops._kernels.linalg.eigh import EIGH, EIGVALSH
from vkops.linalg._arguments import as_matrices, raise_reports

__all__ = ["eigh", "eigvalsh"]


class EighResult(NamedTuple):
    """Ascending eigenvalues, and matrices whose columns are their vectors."""

    eigenvalues: Array
    eigenvectors: Array


def _is_lower(op: str, triangle: str) -> bool:
    if triangle not in ("L", "U", "l", "u"):
        raise ValueError(f"{op}: UPLO must be 'L' or 'U', not {triangle!r}")
    return triangle.upper() == "L"


def eigh(a: ArrayLike, UPLO: Literal["L", "U", "l", "u"] = "L") -> EighResult:
    """The eigenvalues and orthonormal eigenvectors of real symmetric or Hermitian matrices.

    A vector's sign, or its phase, may differ from NumPy's.

    Args:
        a: Square matrices. The imaginary parts of their diagonals are ignored.
        UPLO: Whether their lower triangles are read, or their upper ones.

    Returns:
        The real `eigenvalues` in ascending order, and `eigenvectors`, whose column `i` belongs to
        eigenvalue `i`.

    Raises:
        LinAlgError: The triangle holds a NaN or an infinity.
    """
    lower = _is_lower("eigh", UPLO)
    result = EighResult(*EIGH.results(as_matrices("eigh", a, square=True), lower=lower))
    raise_reports(result.eigenvalues)
    return result


def eigvalsh(a: ArrayLike, UPLO: Literal["L", "U", "l", "u"] = "L") -> Array:
    """The eigenvalues that `eigh` gives, without the work for the vectors."""
    lower = _is_lower("eigvalsh", UPLO)
    values = EIGVALSH(as_matrices("eigvalsh", a, square=True), lower=lower)
    raise_reports(values)
    return values
