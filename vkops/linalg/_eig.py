"""Eigenvalues and eigenvectors of general matrices."""

from typing import NamedTuple

from vkops._array import Array, ArrayLike
from vkops._kernels.linalg.eig import EIG, EIGVALS
from vkops.linalg._arguments import as_matrices, raise_reports

__all__ = ["eig", "eigvals"]


class EigResult(NamedTuple):
    """Eigenvalues, and matrices with an eigenvector in each column."""

    eigenvalues: Array
    eigenvectors: Array


def eig(a: ArrayLike) -> EigResult:
    """The eigenvalues and right eigenvectors of square matrices, by the shifted QR algorithm.

    Both are always complex, and unsorted. Each vector has a 2-norm of 1, and its largest element is
    real. Those of a real matrix are exactly real, or come in pairs of exact conjugates, of which
    the first has the eigenvalue with the positive imaginary part.

    Raises:
        LinAlgError: If a matrix has a NaN or an infinity, or its eigenvalues do not converge.
    """
    result = EigResult(*EIG.results(as_matrices("eig", a, square=True), vectors=True))
    raise_reports(result.eigenvalues)
    return result


def eigvals(a: ArrayLike) -> Array:
    """The eigenvalues that `eig` gives, without the work for the vectors."""
    values = EIGVALS(as_matrices("eigvals", a, square=True), vectors=False)
    raise_reports(values)
    return values
