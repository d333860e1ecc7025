"""Conjugate gradients (Hestenes and Stiefel, 1952) and BiCGSTAB (van der Vorst, 1992)."""

from typing import Any, NamedTuple

from vkops._array import Array, ArrayLike
from vkops._ops.creation import zeros_like
from vkops._ops.elementwise.choice import where
from vkops._ops.elementwise.exponentials import sqrt
from vkops._ops.elementwise.representation import isnan
from vkops.sparse.linalg._actions import Action
from vkops.sparse.linalg._fused import fused_cg
from vkops.sparse.linalg._loop import (
    RUNNING,
    Loop,
    Replayed,
    first_of,
    inner,
    integer,
    length,
    over,
    real_number,
)
from vkops.sparse.linalg._systems import (
    Callback,
    Options,
    System,
    epsilon_of,
    preconditioned,
    solve,
)

__all__ = ["bicgstab", "cg"]

# SciPy's codes for the breakdowns, and then ours, of which shaders/sparse/cg.glsl has two.
RHO_VANISHED, OMEGA_VANISHED = -10, -11
CONVERGED, LOST, CONVERGED_HALFWAY, NO_STEP = 1, 2, 3, 4


def cg(
    A: Any,
    b: ArrayLike,
    x0: ArrayLike | None = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callback | None = None,
) -> tuple[Array, int]:
    """Solve `A @ x = b` by conjugate gradients, for a Hermitian positive definite A.

    Args:
        A: A sparse or dense matrix, or an operator.
        b: A vector, or a single column.
        x0: The first guess: by default zeros, and `M @ b` for "Mb".
        rtol: It stops once the residual's norm is below `max(rtol * norm(b), atol)`.
        atol: See `rtol`.
        maxiter: The most iterations; by default 10 for each unknown.
        M: A preconditioner, which is close to A's inverse and positive definite too.
        callback: Gets `x` after each iteration, for which the host then waits.

    Returns:
        `x`, and `info`, which is 0 if it converged and `maxiter` if not.
    """
    options = Options(rtol, atol, maxiter, callback, hermitian=True)
    return solve("cg", _cg, A, b, x0, M, options)


def bicgstab(
    A: Any,
    b: ArrayLike,
    x0: ArrayLike | None = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callback | None = None,
) -> tuple[Array, int]:
    """Solve `A @ x = b` by stabilized biconjugate gradients, for any square A.

    The arguments and results are those of `cg`. After a breakdown, `info` is -10 or -11.
    """
    return solve("bicgstab", _bicgstab, A, b, x0, M, Options(rtol, atol, maxiter, callback))


class _Given(NamedTuple):
    A: Action
    M: Action | None
    tolerance: Array
    shadow: Array | None = None


class _Cg(NamedTuple):
    x: Array
    r: Array
    p: Array
    squares: Array  # of r
    rho: Array  # of the last step; 0 before the first
    steps: Array
    status: Array


def _cg(system: System) -> tuple[Array, int]:
    loop, given, state = fused_cg(system) or _general_cg(system)
    state = loop.run(given, state, system.maxiter, system.reporter)
    return state.x, _info(loop.steps, loop.status, system.maxiter)


def _general_cg(system: System) -> tuple[Loop, Any, Any]:
    x, r = system.start()
    given = _Given(system.A, system.M, real_number(system.tolerance, x))
    squares, zero = inner(r, r).real, integer(0, x)
    status = first_of(zero, *_tests(given, sqrt(squares)))
    return (
        Replayed(_cg_step),
        given,
        _Cg(x, r, zeros_like(x), squares, real_number(0, x), zero, status),
    )


def _cg_step(given: _Given, s: _Cg, running: Array) -> _Cg:
    z = preconditioned(given.M, s.r)
    rho = s.squares if given.M is None else inner(s.r, z).real
    p = z + over(rho, s.rho) * s.p
    q = given.A(p)
    alpha = rho / inner(p, q)
    r = s.r - alpha * q
    squares = inner(r, r).real
    status = first_of(s.status, *_tests(given, sqrt(squares)))
    return _Cg(s.x + alpha * p, r, p, squares, rho, s.steps, status)


class _Bicgstab(NamedTuple):
    x: Array
    r: Array
    p: Array
    rho: Array
    steps: Array
    status: Array


def _bicgstab(system: System) -> tuple[Array, int]:
    x, r = system.start()
    given = _Given(system.A, system.M, real_number(system.tolerance, x), r)
    rho, zero = inner(r, r), integer(0, x)
    status = first_of(zero, *_tests(given, length(r)), (_vanishes(rho), RHO_VANISHED))

    def each(state: _Bicgstab) -> None:
        if system.report and loop.status not in (CONVERGED_HALFWAY, NO_STEP):
            system.report(state.x)

    loop, state = Replayed(_bicgstab_step), _Bicgstab(x, r, r, rho, zero, status)
    state = loop.run(given, state, system.maxiter, each if system.report else None)
    return state.x, _info(loop.steps, loop.status, system.maxiter)


def _bicgstab_step(given: _Given, s: _Bicgstab, running: Array) -> _Bicgstab:
    assert given.shadow is not None
    direction = preconditioned(given.M, where(running, s.p, 0))
    v = given.A(direction)
    slope = inner(given.shadow, v)
    alpha = over(s.rho, slope)
    half = s.r - alpha * v
    (is_done, _), _ = _tests(given, length(half))

    correction = preconditioned(given.M, half)
    t = given.A(correction)
    size = length(t)
    omega = where(is_done | (slope == 0), 0, over(inner(over(t, size), half), size))
    r = half - omega * t
    rho = inner(given.shadow, r)
    status = first_of(
        s.status,
        (slope == 0, NO_STEP),
        (is_done, CONVERGED_HALFWAY),
        *_tests(given, length(r)),
        (_vanishes(rho), RHO_VANISHED),
        (omega == 0, OMEGA_VANISHED),
    )
    p = r + (rho / s.rho) * (alpha / omega) * (s.p - omega * v)
    return _Bicgstab(s.x + alpha * direction + omega * correction, r, p, rho, s.steps, status)


def _tests(given: _Given, residual: Array) -> list[tuple[Array, int]]:
    return [((residual < given.tolerance) | (residual == 0), CONVERGED), (isnan(residual), LOST)]


def _vanishes(rho: Array) -> Array:
    return abs(rho) < epsilon_of(rho) ** 2


def _info(steps: int, status: int, maxiter: int) -> int:
    """SciPy tests a residual as the next iteration starts, and so never tests the last."""
    if status == CONVERGED_HALFWAY:
        return 0
    if status == NO_STEP:
        return OMEGA_VANISHED
    return maxiter if steps >= maxiter or status in (RUNNING, LOST) else min(status, 0)
