"""The singular value decomposition (SVD)."""

from typing import Literal, NamedTuple, overload

from vkops._array import Array, ArrayLike
from vkops._core.vjp import conjugate_transpose
from vkops._kernels.linalg.svd import SVD, SVDVALS
from vkops._ops.elementwise.choice import where
from vkops._ops.indexing.functions import take_along_axis
from vkops._ops.sorting import argsort, sort
from vkops.linalg._arguments import as_matrices, raise_reports
from vkops.linalg._eigh import eigh, eigvalsh

__all__ = ["svd", "svdvals"]


class SVDResult(NamedTuple):
    """The factors of `(U[..., :k] * S[..., None, :]) @ Vh[..., :k, :]`, for k singular values."""

    U: Array
    S: Array
    Vh: Array


@overload
def svd(
    a: ArrayLike, full_matrices: bool = ..., compute_uv: Literal[True] = ..., hermitian: bool = ...
) -> SVDResult: ...
@overload
def svd(
    a: ArrayLike, full_matrices: bool = ..., *, compute_uv: Literal[False], hermitian: bool = ...
) -> Array: ...
@overload
def svd(
    a: ArrayLike, full_matrices: bool = ..., compute_uv: bool = ..., hermitian: bool = ...
) -> SVDResult | Array: ...
def svd(
    a: ArrayLike, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False
) -> SVDResult | Array:
    """The singular values of each matrix in descending order, and its singular vectors.

    A pair of vectors may differ from NumPy's by a sign or a phase. An infinity makes a matrix's
    results NaN.

    Args:
        a: Matrices of shape (..., m, n).
        full_matrices: Whether `U` and `Vh` are square, or have only min(m, n) vectors each.
        compute_uv: If false, the result is the values alone.
        hermitian: Take each matrix to be Hermitian, and use `eigh` on its lower triangle.

    Raises:
        LinAlgError: A matrix contains NaN, or with `hermitian` an infinity.
    """
    x = as_matrices("svd", a, square=hermitian)
    if hermitian:
        return _from_eigh(x) if compute_uv else sort(abs(eigvalsh(x)), descending=True)
    if not compute_uv:
        return svdvals(x)
    result = SVDResult(*SVD.results(x, full_matrices=bool(full_matrices)))
    raise_reports(x)
    return result


def svdvals(x: ArrayLike, /) -> Array:
    """The singular values of each matrix in descending order. NaN raises LinAlgError."""
    s = SVDVALS(as_matrices("svdvals", x))
    raise_reports(s)
    return s


def _from_eigh(x: Array) -> SVDResult:
    values, vectors = eigh(x)
    order = argsort(abs(values), descending=True)
    values, u = take_along_axis(values, order), take_along_axis(vectors, order[..., None, :])
    return SVDResult(u, abs(values), conjugate_transpose(where(values[..., None, :] < 0, -u, u)))
