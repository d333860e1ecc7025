"""The QR factorization."""

from typing import Literal, NamedTuple, overload

from vkops._array import Array, ArrayLike
from vkops._kernels.linalg.qr import QR, QR_R, QR_RAW
from vkops.linalg._arguments import as_matrices

__all__ = ["qr"]


class QRResult(NamedTuple):
    """Matrices with orthonormal columns, and upper triangular ones."""

    Q: Array
    R: Array


@overload
def qr(a: ArrayLike, mode: Literal["reduced", "complete"] = ...) -> QRResult: ...
@overload
def qr(a: ArrayLike, mode: Literal["r"]) -> Array: ...
@overload
def qr(a: ArrayLike, mode: Literal["raw"]) -> tuple[Array, Array]: ...
def qr(a: ArrayLike, mode: str = "reduced") -> Array | tuple[Array, Array]:
    """The factors of `a = Q @ R`, by Householder reflections with LAPACK's signs.

    Args:
        a: Matrices of m rows and n columns. The smaller of those is k.
        mode: "reduced" gives Q of m by k and R of k by n, and "complete" Q of m by m and R of m by
            n. "r" gives the reduced R alone. "raw" gives the transpose of the matrix that LAPACK's
            geqrf leaves, and the k factors of its reflectors.
    """
    if mode not in ("reduced", "complete", "r", "raw"):
        raise ValueError(f"qr: mode must be 'reduced', 'complete', 'r' or 'raw', not {mode!r}")
    x = as_matrices("qr", a)
    if mode == "r":
        return QR_R(x, mode=mode)
    if mode == "raw":
        packed, tau = QR_RAW.results(x, mode=mode)
        return packed.mT, tau
    return QRResult(*QR.results(x, mode=mode))
