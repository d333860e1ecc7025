"""MINRES (Paige and Saunders, 1975)."""

import functools
import math
from typing import Any, NamedTuple

from vkops._array import Array, ArrayLike
from vkops._ops.creation import zeros_like
from vkops._ops.elementwise.choice import maximum, minimum
from vkops._ops.elementwise.exponentials import hypot, sqrt
from vkops._ops.elementwise.representation import isnan
from vkops.sparse.linalg._actions import Action
from vkops.sparse.linalg._loop import (
    RUNNING,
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

__all__ = ["minres"]

SOLVED, LEAST_SQUARES, EXHAUSTED, AT_ROUNDING, LOST, INDEFINITE = range(1, 7)
_REASONS = {
    RUNNING: "it reached maxiter",
    SOLVED: "x solves the system within rtol",
    LEAST_SQUARES: "x solves the least-squares problem within rtol",
    EXHAUSTED: "the dtype's precision allows no further progress",
    AT_ROUNDING: "the residual is down to rounding",
    LOST: "it met a NaN",
}


def minres(
    A: Any,
    b: ArrayLike,
    x0: ArrayLike | None = None,
    *,
    rtol: float = 1e-5,
    shift: float = 0.0,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callback | None = None,
    show: bool = False,
    check: bool = False,
) -> tuple[Array, int]:
    """Solve `(A - shift * I) @ x = b` for a Hermitian A, which may be indefinite or singular.

    It stops once `norm(r) <= rtol * norm(A) * norm(x)`, or `norm(A @ r) <= rtol * norm(A) *
    norm(r)`, by its estimates of these. `maxiter` is by default 5 for each unknown. `check` tests
    that A and M are Hermitian, and `show` prints why it stopped. The rest is as for `cg`.

    Raises:
        ValueError: M is not positive definite, or `check` fails.
    """
    quiet = functools.partial(run_minres, shift=float(shift))
    options = Options(rtol, 0.0, maxiter, callback, 5, True, quiet)
    return solve("minres", functools.partial(quiet, show=show, check=check), A, b, x0, M, options)


class _Given(NamedTuple):
    A: Action
    M: Action | None
    shift: Array | None
    rtol: Array
    first: Array  # the first residual's norm


class _State(NamedTuple):
    x: Array
    # The last two Lanczos vectors, and M times the last. They have norm 1 in M's inner product.
    u: Array
    u_before: Array
    v: Array | None
    # The last two directions.
    d: Array
    d_before: Array
    beta: Array
    # The last reflection, and what earlier ones left above the next two elements of the diagonal.
    cos: Array
    sin: Array
    above: Array
    far_above: Array
    # Estimates of the norms of r and of A, and of A's extreme singular values.
    residual: Array
    norm: Array
    greatest: Array
    least: Array
    steps: Array
    status: Array


def run_minres(
    system: System, shift: float = 0.0, show: bool = False, check: bool = False
) -> tuple[Array, int]:
    """`minres` of a checked system."""
    x, r = system.start()
    if shift and system.x0 is not None:
        r = r + shift * x
    z = preconditioned(system.M, r)
    square = inner(r, z).real.item()
    if square < 0:
        raise ValueError("minres: indefinite preconditioner")
    if square == 0:
        return x, 0
    if check:
        _check_hermitian(system.A, z, "matrix")
        _check_hermitian(system.M, r, "preconditioner")
    real = functools.partial(real_number, like=x)
    first, nothing, zero = real(math.sqrt(square)), zeros_like(x), real(0)
    given = _Given(system.A, system.M, real(shift) if shift else None, real(system.rtol), first)
    vectors = x, r / first, nothing, None if system.M is None else z / first, nothing, nothing
    numbers = first, real(-1), zero, zero, zero, first, zero, zero, real(math.inf)
    state = _State(*vectors, *numbers, integer(0, x), integer(RUNNING, x))

    loop = Replayed(_step)
    state = loop.run(given, state, system.maxiter, system.reporter)
    status = loop.status
    if status == INDEFINITE:
        raise ValueError("minres: non-symmetric matrix, or indefinite preconditioner")
    if show:
        print(f"minres stopped after {loop.steps} iterations, since {_REASONS[status]}")
    is_late = status == AT_ROUNDING and loop.steps >= system.maxiter
    return state.x, system.maxiter if status in (RUNNING, LOST) or is_late else 0


def _step(given: _Given, s: _State, running: Array) -> _State:
    v = s.u if s.v is None else s.v
    w = given.A(v) if given.shift is None else given.A(v) - given.shift * v
    w = w - s.beta * s.u_before
    alpha = inner(v, w).real
    w = w - alpha * s.u
    z, beta = w, length(w)
    is_indefinite = beta < 0
    if given.M is not None:
        # Of the unit vector, since the square of w may be out of range.
        z = given.M(w)
        square = inner(over(w, beta), z).real
        beta, is_indefinite = sqrt(beta) * sqrt(square), square < 0

    # The new column of the tridiagonal matrix, through the last reflection and then a new one.
    above = s.cos * s.above + s.sin * alpha
    pivot = s.sin * s.above - s.cos * alpha
    gamma = hypot(pivot, beta)
    cos, sin = over(pivot, gamma), over(beta, gamma)
    d = over(v - s.far_above * s.d_before - above * s.d, gamma)
    x = s.x + (cos * s.residual) * d

    eps, residual = epsilon_of(x), sin * s.residual
    norm = hypot(hypot(s.norm, alpha), hypot(s.beta, beta))
    greatest, least = maximum(s.greatest, gamma), minimum(s.least, gamma)
    scale = norm * length(x)
    backward_error, slope = residual / scale, hypot(pivot, s.cos * beta) / norm
    status = first_of(
        s.status,
        (is_indefinite, INDEFINITE),
        (isnan(gamma), LOST),
        (backward_error <= given.rtol, SOLVED),
        (slope <= given.rtol, LEAST_SQUARES),
        ((scale * eps >= given.first) | (greatest * (10 * eps) >= least), EXHAUSTED),
        ((backward_error <= eps / 2) | (slope <= eps / 2), AT_ROUNDING),
    )
    vectors = x, over(w, beta), s.u, None if s.v is None else over(z, beta), d, s.d
    numbers = beta, cos, sin, -s.cos * beta, s.sin * beta, residual, norm, greatest, least
    return _State(*vectors, *numbers, s.steps, status)


def _check_hermitian(A: Action | None, v: Array, what: str) -> None:
    """If it is, then `v.H @ A @ A @ v` is the square of the norm of `A @ v`."""
    if A is not None:
        w = A(v)
        square, eps = inner(w, w).real.item(), epsilon_of(v)
        if abs(inner(v, A(w)).item() - square) > (square + eps) * math.cbrt(eps):
            raise ValueError(f"minres: non-symmetric {what}")
