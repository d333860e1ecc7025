"""A few eigenvalues of a Hermitian matrix, and a few singular values of any."""

import math
import operator
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from vkops import _dtypes
from vkops._array import Array, ArrayLike
from vkops._core.operands import as_array
from vkops._core.vjp import conjugate_transpose
from vkops._dtypes import DType
from vkops._ops.indexing.functions import take
from vkops._ops.joining import stack
from vkops._ops.matrices import eye
from vkops._ops.sorting import argsort
from vkops._runtime.device import Device
from vkops.linalg import cholesky, eigh, solve_triangular, svd
from vkops.random import Generator, default_rng
from vkops.sparse.linalg._actions import Action, place_of, working_dtype
from vkops.sparse.linalg._gradients import implicit, undifferentiable
from vkops.sparse.linalg._inverses import can_be_factored, cleared, dense_of, inverse_of
from vkops.sparse.linalg._lanczos import ArpackError, Search, lanczos
from vkops.sparse.linalg._loop import length
from vkops.sparse.linalg._operators import (
    LinearOperator,
    Matrix,
    as_operator,
    conjugate,
    dtype_of,
)
from vkops.sparse.linalg._systems import as_vector, epsilon_of, unit_of

__all__ = ["ArpackError", "ArpackNoConvergence", "eigsh", "svds"]

WHICH = "LM", "SM", "LA", "SA", "BE"
# Beside the wanted vectors, the search for a repeated value needs room for this many.
SPARE_VECTORS = 4


class ArpackNoConvergence(ArpackError):
    """`eigsh` or `svds` has reached `maxiter`.

    Attributes:
        eigenvalues: Those of the wanted values that did converge.
        eigenvectors: Their vectors, as columns.
    """

    def __init__(self, msg: str, eigenvalues: Array, eigenvectors: Array) -> None:
        super().__init__(-1, {-1: msg})
        self.eigenvalues, self.eigenvectors = eigenvalues, eigenvectors

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.args[1][-1], self.eigenvalues, self.eigenvectors)


def eigsh(
    A: Any,
    k: int = 6,
    M: Any = None,
    sigma: float | None = None,
    which: str = "LM",
    v0: ArrayLike | None = None,
    ncv: int | None = None,
    maxiter: int | None = None,
    tol: float = 0,
    return_eigenvectors: bool = True,
    Minv: Any = None,
    OPinv: Any = None,
    mode: str = "normal",
    rng: Any = None,
) -> Any:
    """`k` solutions of `A @ v = w * M @ v`, for a real symmetric or Hermitian A.

    Args:
        A: A sparse or dense matrix, or an operator.
        k: How many, which must be fewer than A has rows.
        M: Hermitian and positive definite; by default the identity.
        sigma: A shift. `which` then chooses among the values that `mode` names.
        which: "LM" or "SM" for the largest or smallest magnitudes, "LA" or "SA" for the largest
            or smallest values, or "BE" for half from each end.
        v0: The vector to start from; by default a random one.
        ncv: The number of Lanczos vectors; by default `max(2 * k + 1, 20)`.
        maxiter: The most restarts; by default 10 for each row.
        tol: The relative accuracy of the values. 0 asks for all that the dtype allows.
        return_eigenvectors: Whether to give the vectors too.
        Minv: M's inverse, in place of a solve with M.
        OPinv: The inverse of `A - sigma * M`, in place of a solve with that.
        mode: "normal" for `1 / (w - sigma)`, "buckling" for `w / (w - sigma)`, which needs a
            positive definite A in place of M, or "cayley" for `(w + sigma) / (w - sigma)`.
        rng: A seed or a generator for the random vectors. By default they are the same each time.

    Returns:
        The values in ascending order, and the vectors as columns, which are orthonormal in M's
        inner product. Values alone come with the most wanted last, unless there is a shift.

    Raises:
        ArpackNoConvergence: It reached `maxiter`. The error holds the pairs that converged.
    """
    device = place_of("eigsh", A, M, v0, Minv, OPinv)
    matrix = as_operator(A, device)
    mass, minv, opinv = (None if x is None else as_operator(x, device) for x in (M, Minv, OPinv))
    n, k = matrix.shape[0], operator.index(k)
    for name, each in zip(("A", "M", "Minv", "OPinv"), (matrix, mass, minv, opinv), strict=True):
        if each is not None and each.shape != (n, n):
            raise ValueError(f"eigsh: {name} must be square, of shape {(n, n)}, not {each.shape}")
    dtypes = (dtype_of(each, device) for each in (matrix, mass) if each is not None)
    dtype = working_dtype(device, *dtypes)
    if k <= 0:
        raise ValueError(f"eigsh: k must be greater than 0, not {k}")
    if k >= n:
        pairs = _all_pairs(matrix, mass, dtype)
        return pairs if return_eigenvectors else pairs[0]
    if which not in WHICH:
        raise ValueError(f"eigsh: which must be one of {WHICH}, not {which!r}")
    if dtype.kind == "c" and (which == "BE" or mode != "normal"):
        raise ValueError("eigsh: a complex matrix takes neither which='BE' nor another mode")
    if (opinv if sigma is None else minv) is not None or (mass is None and minv is not None):
        raise ValueError("eigsh: OPinv needs sigma, and Minv needs M and no sigma")

    shift = None if sigma is None else _real(sigma)
    if shift is not None and mode not in ("normal", "buckling", "cayley"):
        raise ValueError(f"eigsh: unrecognized mode {mode!r}")
    if shift == 0 and mode != "normal":
        raise ValueError(f"eigsh: mode {mode!r} needs a sigma other than 0")
    draw = _random_vectors(rng, n, dtype, device)
    is_inexact = shift is not None and opinv is None and not can_be_factored(matrix, mass)
    if shift is not None and is_inexact:
        shift = cleared(matrix, shift, mass, draw())
    transformed, metric = _transformed(matrix, mass, shift, mode, minv or opinv, dtype, device)
    product = Action(transformed, dtype, device)
    B = None if metric is None else Action(metric, dtype, device)
    if shift is not None and B is not None:
        # M may be singular, and the vectors must lie in the operator's range.
        draw = _through(product, draw)
    if is_inexact and which == "LM":
        # Such solves differ most along the vector of a value at the shift, so it comes first.
        start = draw() if v0 is None else as_vector("eigsh", "v0", as_array(v0, device), n)
        v0 = product(start.detach().astype(dtype))
    search = _search("eigsh", product, B, k, which, ncv, tol, maxiter, draw)
    values, rows = _converged(search, v0, dtype, device)
    if shift is not None:
        numerator = {"normal": 1, "buckling": shift, "cayley": 2 * shift}[mode]
        values = shift + numerator / (values if mode == "normal" else values - 1)

    sources = []
    if len(rows):
        forward = product if transformed is matrix else Action(matrix, dtype, device)
        weight = None if mass is None else Action(mass, dtype, device)
        weights = _quadratic(rows, [v if weight is None else weight(v) for v in rows])
        # With OPinv, A need be no more than a shape.
        if opinv is None:
            values = _quadratic(rows, [forward(v) for v in rows]) / weights
        if is_inexact:
            _check_residuals(search, forward, weight, values, rows)
        for action, factor in (forward, 1), (weight, -values):
            if action is not None and (products := _recorded(action, rows)):
                sources.append(factor * _quadratic(rows, products) / weights)
        if opinv is not None and not sources and (stray := product.recorded(rows[0])) is not None:
            values, rows = (undifferentiable("OPinv", x, [stray]) for x in (values, rows))
    if sources:
        values = implicit("eigsh", values, sum(sources[1:], sources[0]), lambda g: g)
    is_ranked = not return_eigenvectors and shift is None and which != "BE" and len(rows) == k
    if is_ranked:
        return values[::-1].copy()
    order = argsort(values.detach())
    vectors = undifferentiable("an eigenvector of eigsh", take(rows.T, order, 1), sources)
    _check_count(search, take(values, order), vectors)
    return (take(values, order), vectors) if return_eigenvectors else take(values, order)


def svds(
    A: Any,
    k: int = 6,
    ncv: int | None = None,
    tol: float = 0,
    which: str = "LM",
    v0: ArrayLike | None = None,
    maxiter: int | None = None,
    return_singular_vectors: bool | str = True,
    solver: str = "arpack",
    rng: Any = None,
    options: Any = None,
    *,
    random_state: Any = None,
) -> Any:
    """The `k` largest singular values, or with `which="SM"` the smallest, and their vectors.

    It takes eigenvectors of the smaller of `A.H @ A` and `A @ A.H` as `eigsh` does, to `tol ** 2`,
    whichever `solver` is named. `random_state` is an older name of `rng`.

    Returns:
        `u, s, vh`, with `s` ascending. With `return_singular_vectors` "u" or "vh", the other is
        None; with False there is only `s`.
    """
    device = place_of("svds", A, v0)
    matrix, solver, which = as_operator(A, device), str(solver).lower(), str(which).upper()
    n, is_wide = min(matrix.shape), matrix.shape[0] < matrix.shape[1]
    is_propack = solver == "propack"
    start = None if v0 is None else as_array(v0, device)
    length_of_v0 = matrix.shape[0] if is_propack else n
    for holds, demand in (
        (solver in ("arpack", "lobpcg", "propack"), "solver must be arpack, lobpcg or propack"),
        (n, "`A` must not be empty"),
        (int(k) == k and 0 < k < n + is_propack, f"`k` must be an integer between 0 and {n}"),
        (
            ncv is None or solver != "arpack" or (int(ncv) == ncv and k < ncv < n),
            f"`ncv` must be an integer between k and {n}",
        ),
        (0 <= tol < math.inf, "`tol` must be a non-negative floating point value"),
        (which in ("LM", "SM"), "`which` must be 'LM' or 'SM'"),
        (start is None or _dtypes.is_inexact(start.dtype), "`v0` must be of floating type"),
        (
            start is None or start.shape == (length_of_v0,),
            f"`v0` must have shape {(length_of_v0,)}",
        ),
        (maxiter is None or int(maxiter) == maxiter > 0, "`maxiter` must be a positive integer"),
        (
            return_singular_vectors in (True, False, "u", "vh"),
            "`return_singular_vectors` must be True, False, 'u' or 'vh'",
        ),
    ):
        if not holds:
            raise ValueError(f"svds: {demand}")

    dtype = working_dtype(device, dtype_of(matrix, device))
    tall = matrix.H if is_wide else matrix
    forward = Action(tall, dtype, device)
    if k == n:
        rows = eye(n, dtype=dtype, device=device)
    else:
        draw = _random_vectors(random_state if rng is None else rng, n, dtype, device)
        v = draw()
        # The square of A must stay in range.
        unit = unit_of(length(forward(v / length(v))).item(), v)
        scaled = tall if unit == 1 else tall / unit
        gram = Action(scaled.H @ scaled, dtype, device)
        if start is not None and start.size != n:
            start = Action(tall.H, dtype, device)(start.astype(dtype))
        vectors = ncv if solver == "arpack" else None
        limits = (None if each is None else int(each) for each in (vectors, maxiter))
        search = _search(
            "svds", gram, None, int(k), which, next(limits), tol**2, next(limits), draw
        )
        values, rows = _converged(search, start, dtype, device)
        _check_count(search, values * unit * unit, rows.T)

    left, s, turn = svd(stack([forward(v) for v in rows], axis=1), full_matrices=False)
    left, s, rows = left[:, ::-1].copy(), s[::-1].copy(), conjugate(turn[::-1]) @ rows
    products = _recorded(forward, rows)
    if products:
        s = implicit("svds", s, _quadratic(left.T, products), lambda g: g)
    if not return_singular_vectors:
        return s
    u, v = (rows.T, left) if is_wide else (left, rows.T)
    u, vh = (undifferentiable("a vector of svds", x, products) for x in (u, conjugate_transpose(v)))
    wanted = return_singular_vectors
    return None if wanted == "vh" else u, s, None if wanted == "u" else vh


def _transformed(
    A: LinearOperator,
    M: LinearOperator | None,
    sigma: float | None,
    mode: str,
    inverse: LinearOperator | None,
    dtype: DType,
    device: Device,
) -> tuple[LinearOperator, LinearOperator | None]:
    """The operator whose eigenvalues are sought, and the inner product in which it is Hermitian."""
    if sigma is None:
        return (A if M is None else (inverse or inverse_of(M, None, None, dtype, device)) @ A), M
    inverse = inverse or inverse_of(A, sigma, M, dtype, device)
    if mode == "buckling":
        return inverse @ A, A
    weighted = inverse if M is None else inverse @ M
    # (w + sigma) / (w - sigma) is 1 + 2 sigma / (w - sigma).
    return (weighted if mode == "normal" else weighted**0 + 2 * sigma * weighted), M


def _search(
    op: str,
    product: Action,
    B: Action | None,
    k: int,
    which: str,
    ncv: int | None,
    tol: float,
    maxiter: int | None,
    draw: Callable[[], Array],
) -> Search:
    n = product.operator.shape[0]
    size = max(2 * k + 1, 20) if ncv is None else operator.index(ncv)
    if size <= k:
        raise ValueError(f"{op}: ncv must be greater than k, which is {k}, not {ncv}")
    if maxiter is not None and maxiter <= 0:
        raise ValueError(f"{op}: maxiter must be positive, not {maxiter}")
    size, limit = min(n, max(size, k + SPARE_VECTORS)), 10 * n if maxiter is None else int(maxiter)
    return Search(product, B, k, which, size, float(tol), limit, draw)


def _converged(search: Search, v0: Any, dtype: DType, device: Device) -> tuple[Array, Array]:
    """What `lanczos` gives, without the restarts' drift from orthonormality."""
    if v0 is not None:
        n = search.operator.operator.shape[0]
        v0 = as_vector("eigsh", "v0", as_array(v0, device), n).detach().astype(dtype)
        if not v0.any():
            raise ArpackError(-9, {-9: "the starting vector is zero"})
    values, rows = lanczos(search, v0)
    if len(rows):
        # A Newton-Schulz step towards the nearest orthonormal rows.
        weighted = rows if search.B is None else stack([search.B(v) for v in rows])
        rows = 1.5 * rows - 0.5 * (rows @ conjugate_transpose(weighted)) @ rows
    return values, rows


def _check_residuals(
    search: Search, A: Action, M: Action | None, values: Array, rows: Array
) -> None:
    """Iterative solves with a singular matrix follow no one inverse, and mislead the estimates."""
    probe = _random_vectors(None, rows.shape[1], rows.dtype, rows.device)()
    scale, share = length(A(probe)) / length(probe), max(search.tol, epsilon_of(rows) ** 0.5)
    for value, v in zip(values, rows, strict=True):
        right = value * (v if M is None else M(v))
        if not length(A(v) - right) <= 10 * share * (scale * length(v) + length(right)):
            raise ValueError(
                "eigsh: sigma is too close to an eigenvalue for iterative solves; move it a "
                "little, or pass OPinv"
            )


def _check_count(search: Search, values: Array, vectors: Array) -> None:
    if len(values) < search.k:
        counts = f"{search.maxiter} iterations, {len(values)}/{search.k} eigenvectors converged"
        raise ArpackNoConvergence(f"No convergence ({counts})", values, vectors)


def _all_pairs(A: LinearOperator, M: LinearOperator | None, dtype: DType) -> tuple[Array, Array]:
    warnings.warn("eigsh: k >= N, so it is eigh of the whole matrix", RuntimeWarning, stacklevel=3)
    if not all(isinstance(x, Matrix) and isinstance(x.A, Array) for x in (A, M or A)):
        raise TypeError("eigsh: k >= N needs dense matrices; reduce k, or use vkops.linalg.eigh")
    if M is None:
        values, vectors = eigh(dense_of(A, dtype))
        return values, vectors
    factor = cholesky(dense_of(M, dtype))
    half = conjugate_transpose(solve_triangular(factor, dense_of(A, dtype), lower=True))
    values, vectors = eigh(solve_triangular(factor, half, lower=True))
    return values, solve_triangular(factor, vectors, trans="C", lower=True)


def _real(sigma: Any) -> float:
    if complex(sigma).imag:
        raise ValueError(f"eigsh: sigma must be real, not {sigma}")
    return complex(sigma).real


def _random_vectors(rng: Any, n: int, dtype: DType, device: Device) -> Callable[[], Array]:
    """They are drawn on the device, from a seed that is drawn from `rng`."""
    rng = 0 if rng is None else rng
    if hasattr(rng, "randint"):
        seed = rng.randint(2**31 - 1)
    else:
        source = rng if isinstance(rng, Generator) else np.random.default_rng(rng)
        seed = source.integers(2**31 - 1)
    generator, real = default_rng(int(seed), device=device), _dtypes.real_dtype(dtype)
    count = n * dtype.itemsize // real.itemsize
    return lambda: (generator.random(count, _dtypes.float32) - 0.5).astype(real).view(dtype)


def _through(product: Action, draw: Callable[[], Array]) -> Callable[[], Array]:
    return lambda: product(draw())


def _quadratic(rows: Array, products: list[Array]) -> Array:
    """The real part of each row's inner product with its own of the products."""
    return (conjugate(rows) * stack(products)).real.sum(axis=1)


def _recorded(A: Action, rows: Array) -> list[Array]:
    """The products with their records; none if no gradient reaches A."""
    if A.recorded(rows[0]) is None:
        return []
    return [A.operator.matvec(v) for v in rows]
