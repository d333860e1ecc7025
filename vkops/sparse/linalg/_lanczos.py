"""Thick-restart Lanczos (Wu and Simon, 2000), with full reorthogonalization.

A Krylov space holds one vector of each eigenspace. So once the wanted pairs have converged they are
locked, and the search starts again from a random vector, until that finds nothing better.

The host reads the Ritz values and their residuals at each restart, to choose among them.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from vkops import _dtypes
from vkops._array import Array
from vkops._jit.function import jit
from vkops._ops.creation import asarray, zeros
from vkops._ops.elementwise.choice import where
from vkops._ops.indexing.functions import take
from vkops._ops.joining import concat
from vkops._ops.matrices import diag
from vkops._ops.ranges import arange
from vkops.linalg import eigh
from vkops.sparse.linalg._actions import Action
from vkops.sparse.linalg._arnoldi import orthogonalized
from vkops.sparse.linalg._loop import RUNNING, Replayed, first_of, integer, length
from vkops.sparse.linalg._systems import epsilon_of

Values: TypeAlias = NDArray[Any]

INVARIANT = 1
# A residual of this many roundings of the operator's norm counts as none.
NOISE = 2
# The best Ritz value of a new search hides no better one once its residual is this share of its
# distance from those found: a start would have to be so nearly orthogonal to that one's vector.
SETTLED = 1e-3
# The random vectors to try for one that is not in the basis's span.
DRAWS = 3


class ArpackError(RuntimeError):
    """`eigsh` or `svds` has failed. The name is SciPy's, and `info` is ARPACK's code."""

    def __init__(self, info: int, infodict: dict[int, str] | None = None) -> None:
        super().__init__(info, infodict)

    def __str__(self) -> str:
        info, reasons = self.args
        return f"ARPACK error {info}: {(reasons or {}).get(info, 'Unknown error')}"


class Search(NamedTuple):
    """For `k` eigenpairs of `operator`, which is Hermitian in the inner product of `B`.

    Attributes:
        size: The number of vectors in the basis.
        draw: Gives a random vector.
    """

    operator: Action
    B: Action | None
    k: int
    which: str
    size: int
    tol: float
    maxiter: int
    draw: Callable[[], Array]


class _Given(NamedTuple):
    operator: Action
    B: Action | None
    # Steps fill these in place: the basis, and the lower triangle of the operator's projection.
    basis: Array
    projection: Array


class _State(NamedTuple):
    v: Array
    # The projection's row for v, left of the diagonal.
    coupling: Array
    steps: Array
    status: Array


def lanczos(search: Search, v0: Array | None) -> tuple[Array, Array]:
    """The wanted values that converged, the best first, and their vectors as rows."""
    k, size = search.k, search.size
    first = search.draw() if v0 is None else v0
    real, eps, device = _dtypes.real_dtype(first.dtype), epsilon_of(first), first.device
    basis = zeros((size + 1, first.size), first.dtype, device=device)
    projection = zeros((size + 1, size + 1), real, device=device)
    coupling = zeros(size + 1, real, device=device)
    # The next vector of the basis, or None for a random one.
    v: Array | None = _unit_vector(search, basis, first)
    loop, count, locked = Replayed(_step), 0, None
    needs_search = size < first.size and (k > 1 or v0 is not None)

    for restarts in range(1, search.maxiter + 1):
        given = _Given(search.operator, search.B, basis, projection)
        while count < size:
            v = _unit_vector(search, basis) if v is None else v
            state = _State(v, coupling, integer(count, v), integer(RUNNING, v))
            state = loop.run(given, state, size, start=count, unseen=size)
            count, coupling = loop.steps, state.coupling
            v = state.v if loop.status == RUNNING else None
        ritz, vectors, couplings, summary = _ritz_pairs(projection, coupling)
        values, residuals = np.split(np.asarray(summary).astype(float), 2)
        if not np.isfinite(residuals).all():
            raise ArpackError(-9999, {-9999: "the operator gave a NaN or an infinity"})

        noise = NOISE * eps * abs(values).max()
        bounds = np.maximum(search.tol * abs(values), noise)
        order = _ranked(values, search.which)
        wanted, is_converged = order[:k], residuals <= bounds
        keys = abs(values) if search.which in ("LM", "SM") else values
        kept, locks = order[: k + max(2, (size - k) // 3)], False
        if is_converged[wanted].all():
            best = np.sort(keys[wanted])
            locks = locked is None or (abs(best - locked) > 8 * bounds[wanted].max()).any()
            others = order[k : k + 1 + (search.which == "BE")]
            margins = abs(keys[others, None] - best).min(1)
            is_settled = is_converged[others] | (residuals[others] <= SETTLED * margins)
            if not needs_search or (is_settled.all() and not locks):
                break
            if locks:
                locked, kept, v = best, wanted, None
        if restarts == search.maxiter:
            break
        count, places = kept.size, np.full(size + 1, -1, np.int32)
        places[:count] = kept
        is_coupled = (places >= 0) & (residuals[places] > noise) & (not locks)
        basis, projection, coupling = _restarted(
            basis, ritz, vectors, couplings, places, is_coupled
        )
    chosen = asarray(wanted[is_converged[wanted]], _dtypes.int32, device=device)
    return take(ritz, chosen), take(vectors, chosen, 1).T.astype(basis.dtype) @ basis[:-1]


def _step(given: _Given, s: _State, running: Array) -> _State:
    v = where(running, s.v, 0)
    given.basis[s.steps] = v
    w = orthogonalized(given.basis, given.operator(v), given.B)
    is_own = arange(s.coupling.size, dtype=_dtypes.int32, device=v.device) == s.steps
    given.projection[s.steps] = where(is_own, w.coefficients.real, s.coupling)
    is_invariant = _is_spanned(w.size, w.coefficients, w.correction)
    coupling = where(is_own & ~is_invariant, w.size, 0)
    return _State(w.direction, coupling, s.steps, first_of(s.status, (is_invariant, INVARIANT)))


def _is_spanned(size: Array, coefficients: Array, correction: Array) -> Array:
    """Whether what two passes left of a vector is only their rounding."""
    return (size <= length(correction)) | (size <= epsilon_of(size) * length(coefficients))


def _unit_vector(search: Search, basis: Array, first: Array | None = None) -> Array:
    """One that is orthogonal to the basis: what is left of `first`, or of a random one."""
    for _ in range(DRAWS):
        w = orthogonalized(basis, search.draw() if first is None else first, search.B)
        if not _is_spanned(w.size, w.coefficients, w.correction).item():
            return w.direction
        first = None
    raise ArpackError(-9999, {-9999: "no vector extends the basis; is M positive definite?"})


@jit
def _ritz_pairs(projection: Array, coupling: Array) -> tuple[Array, Array, Array, Array]:
    """The values, the vectors, their couplings to the next vector, and what the host reads."""
    # A NaN reaches the host through the coupling, in place of eigh's error.
    values, vectors = eigh(where(abs(projection) < np.inf, projection, 0)[:-1, :-1])
    couplings = coupling[:-1] @ vectors + (projection * 0).sum()
    return values, vectors, couplings, concat([values, abs(couplings)])


@jit
def _restarted(
    basis: Array, values: Array, vectors: Array, couplings: Array, places: Any, is_coupled: Any
) -> tuple[Array, Array, Array]:
    """The basis, projection and coupling for the Ritz pairs at `places`, where -1 is none."""
    rows = where(places[:, None] < 0, 0, take(vectors.T, places, 0)).astype(basis.dtype)
    projection = diag(where(places < 0, 0, take(values, places)))
    return rows @ basis[:-1], projection, where(is_coupled, take(couplings, places), 0)


def _ranked(values: Values, which: str) -> Values:
    """The places of ascending values, the most wanted first."""
    places = np.arange(values.size)
    if which == "BE":
        return np.stack([places[::-1], places], 1).ravel()[: values.size]
    sizes = abs(values) if which in ("LM", "SM") else values
    return np.argsort(-sizes if which in ("LM", "LA") else sizes, kind="stable")
