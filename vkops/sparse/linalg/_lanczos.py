"""Thick-restart Lanczos (Wu and Simon, 2000), with full reorthogonalization.

A Krylov space holds one vector of each eigenspace. So once the wanted pairs have converged they are
locked, and the search starts again from a random vector, until that finds nothing better.

The host reads the Ritz values and their residuals at each restart, to choose among them.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from vkops import _dtypes
from vkops._array import Array
from vkops._jit.function import jit
from vkops._ops.creation import zeros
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
# A value is dwarfed by one of which it is less than this power of the dtype's precision.
DWARFED = 1 / 4
# Values tie if they differ by this power of the precision, as an inverse leaves repeated ones.
TIED = 3 / 4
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
    """The wanted values that converged, the best first, and their vectors as rows.

    Values are accurate relative to the largest. So those that dwarf the rest, as near a shift, are
    deflated, and the rest are sought again.
    """
    first = search.draw() if v0 is None else v0
    basis = zeros((search.size + 1, first.size), first.dtype, device=first.device)
    found: list[Array] = []
    while True:
        fixed = sum(map(len, found))
        values, sizes = _converge(search, basis, fixed, first, v0 is not None)
        count = int((sizes >= sizes.max(initial=0) * epsilon_of(first) ** DWARFED).sum())
        if search.which != "LM" or count == len(values) or fixed + len(values) < search.k:
            return concat([*found, values]), basis[: fixed + len(values)]
        found.append(values[:count])
        basis[fixed + count :] = 0
        first = search.draw()


def _converge(
    search: Search, basis: Array, fixed: int, first: Array, is_given: bool
) -> tuple[Array, Values]:
    """Leaves the vectors in the basis after its `fixed` rows. Gives the values, and their sizes."""
    k, size, active = search.k - fixed, search.size, slice(fixed, None)
    real, eps, device = _dtypes.real_dtype(first.dtype), epsilon_of(first), first.device
    projection = zeros((size + 1, size + 1), real, device=device)
    coupling = zeros(size + 1, real, device=device)
    given = _Given(search.operator, search.B, basis, projection)
    # The next vector of the basis, or None for a random one.
    v: Array | None = _unit_vector(search, basis, first)
    loop, count, locked = Replayed(_step), fixed, None
    needs_search = size < first.size and (k > 1 or is_given)

    for restarts in range(1, search.maxiter + 1):
        while count < size:
            v = _unit_vector(search, basis) if v is None else v
            state = _State(v, coupling, integer(count, v), integer(RUNNING, v))
            state = loop.run(given, state, size, start=count, unseen=size)
            count, coupling = loop.steps, state.coupling
            v = state.v if loop.status == RUNNING else None
        parts = basis[active], projection[active, active], coupling[active]
        *pairs, summary = _ritz_pairs(*parts[1:])
        values, residuals = np.split(np.asarray(summary).astype(float), 2)
        if not np.isfinite(residuals).all():
            raise ArpackError(-9999, {-9999: "the operator gave a NaN or an infinity"})

        noise = NOISE * eps * abs(values).max()
        bounds = np.maximum(search.tol * abs(values), noise)
        is_converged, ties = residuals <= bounds, eps**TIED * abs(values) + noise
        order = _ranked(values, search.which, ties * is_converged)
        wanted = order[:k]
        keys = abs(values) if search.which in ("LM", "SM") else values
        kept, locks = order[: k + max(2, (size - search.k) // 3)], False
        if is_converged[wanted].all():
            best = np.sort(keys[wanted])
            slack = (4 * bounds + 2 * ties)[wanted].max()
            locks = locked is None or (abs(best - locked) > slack).any()
            others = order[k : k + 1 + (search.which == "BE")]
            margins = abs(keys[others, None] - best).min(1)
            is_settled = residuals[others] <= SETTLED * margins + (bounds + ties)[others]
            if not needs_search or (is_settled.all() and not locks):
                break
            if locks:
                locked, kept, v = best, wanted, None
        if restarts == search.maxiter:
            break
        _restart(parts, pairs, kept, (residuals > noise) & (not locks))
        count = fixed + kept.size
    kept = wanted[is_converged[wanted]]
    _restart(parts, pairs, kept, is_converged)
    return parts[1].diagonal()[: kept.size].copy(), abs(values[kept])


def _restart(parts: Sequence[Array], pairs: Sequence[Array], kept: Values, coupled: Values) -> None:
    places = np.full(len(parts[0]), -1, np.int32)
    places[: kept.size] = kept
    _keep(parts, pairs, places, (places >= 0) & coupled[places])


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
def _keep(parts: Sequence[Array], pairs: Sequence[Array], places: Any, is_coupled: Any) -> None:
    """Leaves only the Ritz pairs at `places`, where -1 is none."""
    (basis, projection, coupling), (values, vectors, couplings) = parts, pairs
    rows = where(places[:, None] < 0, 0, take(vectors.T, places, 0)).astype(basis.dtype)
    basis[...] = rows @ basis[:-1]
    projection[...] = diag(where(places < 0, 0, take(values, places)))
    coupling[...] = where(is_coupled, take(couplings, places), 0)


def _ranked(values: Values, which: str, bonus: Values) -> Values:
    """The places of the values, the most wanted first."""
    keys = abs(values) if which in ("LM", "SM") else values
    rising, falling = (np.argsort(sign * keys - bonus, kind="stable") for sign in (1, -1))
    if which == "BE":
        return np.array([*dict.fromkeys(np.stack([falling, rising], 1).flat)])
    return falling if which in ("LM", "LA") else rising
