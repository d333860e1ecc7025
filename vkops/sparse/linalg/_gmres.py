"""Restarted GMRES (Saad and Schultz, 1986), preconditioned from the left."""

import functools
import math
import operator
import warnings
from typing import Any, NamedTuple

from vkops import _dtypes
from vkops._array import Array, ArrayLike, scalar_if_0d
from vkops._jit.function import jit
from vkops._ops.creation import zeros
from vkops._ops.elementwise.choice import where
from vkops._ops.elementwise.exponentials import hypot
from vkops._ops.elementwise.representation import isnan
from vkops._ops.joining import concat
from vkops._ops.matrices import diag
from vkops._ops.ranges import arange
from vkops.linalg import qr, solve_triangular
from vkops.sparse.linalg._actions import Action
from vkops.sparse.linalg._arnoldi import orthogonalized
from vkops.sparse.linalg._loop import (
    RUNNING,
    Replayed,
    first_of,
    integer,
    length,
    over,
    real_number,
)
from vkops.sparse.linalg._operators import conjugate
from vkops.sparse.linalg._systems import (
    Callback,
    Options,
    System,
    epsilon_of,
    preconditioned,
    solve,
)

__all__ = ["gmres"]

CONVERGED, INVARIANT = 1, 2
# A step reads the whole basis, so a long cycle starts with room for this many steps, and the room
# grows by a factor.
FIRST_ROOM, GROWTH = 60, 4


def gmres(
    A: Any,
    b: ArrayLike,
    x0: ArrayLike | None = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    restart: int | None = None,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callback | None = None,
    callback_type: str | None = None,
) -> tuple[Array, int]:
    """Solve `A @ x = b` by the generalized minimal residual method, for any square A.

    A cycle has up to `restart` iterations, by default 20, and `maxiter` counts cycles. The rest is
    as for `cg`, but for what the callback gets, by `callback_type`:

    - "x": the iterate, after each cycle.
    - "pr_norm": the preconditioned residual's norm over that of `b`, after each iteration.
    - "legacy", the deprecated default: the same, and `maxiter` then counts iterations.
    """
    if callback_type not in (None, "x", "pr_norm", "legacy"):
        raise ValueError(f"gmres: unknown callback_type {callback_type!r}")
    if callback is not None and callback_type is None:
        message = "gmres called without specifying `callback_type`, which is then 'legacy'"
        warnings.warn(message, DeprecationWarning, stacklevel=2)
    cycle = 20 if restart is None else operator.index(restart)
    if cycle < 1:
        raise ValueError(f"gmres: restart must be positive, not {restart}")
    method = quiet = functools.partial(_gmres, restart=cycle)
    if callback is not None and callback_type != "x":
        method = functools.partial(quiet, on_norm=callback, is_legacy=callback_type != "pr_norm")
        callback = None
    options = Options(rtol, atol, maxiter, callback, adjoint_method=quiet)
    return solve("gmres", method, A, b, x0, M, options)


class _Given(NamedTuple):
    A: Action
    M: Action | None
    tolerance: Array
    # Steps fill these in place: the basis, and the Hessenberg matrix's columns as rows.
    basis: Array
    columns: Array


class _State(NamedTuple):
    v: Array
    # The last row of the product of the Givens rotations, which make the columns a triangle.
    row: Array
    residual: Array
    steps: Array
    status: Array


def _gmres(
    system: System, restart: int, on_norm: Callback | None = None, is_legacy: bool = False
) -> tuple[Array, int]:
    x, r = system.start()
    residual, tolerance, eps = length(r).item(), system.tolerance, epsilon_of(x)
    if residual < tolerance or residual == 0:
        return x, 0
    # A cycle sees only the preconditioned residual. Its goal for that tightens if meeting it was
    # not enough, and eases otherwise.
    goal = length(preconditioned(system.M, system.b)).item() * min(1, tolerance / system.size)
    most, left = 1.0, system.maxiter
    loop = Replayed(_step)

    def each(state: _State) -> None:
        assert on_norm is not None
        on_norm(scalar_if_0d(state.residual.reshape(()) / system.size))

    while left > 0:
        steps = min(restart, x.size, left if is_legacy else restart)
        z = preconditioned(system.M, r)
        change, estimate = _cycle(loop, system, z, goal, steps, each if on_norm else None)
        x = x + change
        r = system.b - system.A(x)
        residual, reached = concat([length(r), estimate]).tolist()
        left -= loop.steps if is_legacy else 1
        if system.report:
            system.report(x)
        if residual <= tolerance:
            return x, 0
        if loop.status == INVARIANT or not math.isfinite(residual):
            break
        most = max(eps, most / 4) if loop.status == CONVERGED else min(1, most * 1.5)
        goal = reached * min(most, tolerance / residual)
    return x, system.maxiter


def _cycle(
    loop: Replayed, system: System, z: Array, goal: float, steps: int, each: Any
) -> tuple[Array, Array]:
    """The change in x, and the norm that it leaves of the preconditioned residual `z`."""
    size, room = length(z), min(steps, FIRST_ROOM)
    basis, columns = (zeros((room + 1, n), z.dtype, device=z.device) for n in (z.size, room + 1))
    row = (_places(columns) == 0).astype(z.dtype)
    state = _State(over(z, size), row, size, integer(0, z), integer(RUNNING, z))
    start, tolerance = 0, real_number(goal, z)
    while True:
        given = _Given(system.A, system.M, tolerance, basis, columns)
        state = loop.run(given, state, room, each, start, unseen=FIRST_ROOM // 2)
        if loop.status != RUNNING or room == steps:
            return _combination(basis, columns, size), state.residual
        start, room = room, min(steps, room * GROWTH)
        basis = _grown(basis, room + 1, z.size)
        columns = _grown(columns, room + 1, room + 1)
        state = state._replace(row=_grown(state.row, room + 1))


def _step(given: _Given, s: _State, running: Array) -> _State:
    v = where(running, s.v, 0)
    given.basis[s.steps] = v
    w = preconditioned(given.M, given.A(v))
    direction, size, coefficients, _ = orthogonalized(given.basis, w)
    is_invariant = ~(size > epsilon_of(w) * length(coefficients))
    size = where(is_invariant, 0, size)
    is_next = _places(given.columns) == s.steps + 1
    given.columns[s.steps] = where(is_next, size, coefficients)

    pivot = (s.row * coefficients).sum(keepdims=True)
    diagonal = hypot(abs(pivot), size)
    sin = over(size, diagonal)
    row = where(is_next, over(pivot, diagonal), -sin * s.row)
    residual = sin * s.residual
    is_over = is_invariant | isnan(residual)
    status = first_of(s.status, (is_over, INVARIANT), (residual <= given.tolerance, CONVERGED))
    return _State(direction, row, residual, s.steps, status)


@jit
def _combination(basis: Array, columns: Array, size: Array) -> Array:
    """Solves the small least-squares problem. A column of zeros, as unused ones are, gets 0."""
    q, r = qr(columns[:-1].T)
    is_null = r.diagonal() == 0
    right = where(is_null, 0, conjugate(q[0]) * size)
    y = solve_triangular(r + diag(is_null.astype(r.dtype)), right, check_finite=False)
    return y @ basis[:-1]


def _places(columns: Array) -> Array:
    return arange(columns.shape[0], dtype=_dtypes.int32, device=columns.device)


def _grown(x: Array, *shape: int) -> Array:
    result = zeros(shape, x.dtype, device=x.device)
    result[tuple(map(slice, x.shape))] = x
    return result
