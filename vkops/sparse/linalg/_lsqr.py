"""LSQR (Paige and Saunders, 1982)."""

import functools
import operator
from typing import Any, NamedTuple

from vkops import _dtypes
from vkops._array import Array, ArrayLike, scalar_if_0d
from vkops._core.operands import as_array
from vkops._default_dtype import rule_of
from vkops._ops.creation import zeros
from vkops._ops.elementwise.exponentials import hypot, sqrt
from vkops._ops.elementwise.representation import isnan, sign
from vkops.sparse.linalg._actions import Action, place_of, working_dtype
from vkops.sparse.linalg._gradients import undifferentiable
from vkops.sparse.linalg._loop import (
    RUNNING,
    Replayed,
    first_of,
    integer,
    length,
    over,
    real_number,
)
from vkops.sparse.linalg._operators import as_operator, dtype_of
from vkops.sparse.linalg._systems import as_vector, epsilon_of

__all__ = ["lsqr"]

_REASONS = (
    "the first guess is a solution",
    "x solves the system within atol and btol",
    "x solves the least-squares problem within atol",
    "the condition number has passed conlim",
    "x solves the system within rounding",
    "x solves the least-squares problem within rounding",
    "the condition number is too large for the dtype",
    "it reached iter_lim",
)
AT_LIMIT = 7


def lsqr(
    A: Any,
    b: ArrayLike,
    damp: float = 0.0,
    atol: float = 1e-6,
    btol: float = 1e-6,
    conlim: float = 1e8,
    iter_lim: int | None = None,
    show: bool = False,
    calc_var: bool = False,
    x0: ArrayLike | None = None,
) -> tuple[Array, int, int, Array, Array, Array, Array, Array, Array, Array]:
    """Minimize `norm(A @ x - b) ** 2 + damp ** 2 * norm(x - x0) ** 2`, for A of any shape and rank.

    Args:
        A: A sparse or dense matrix, or an operator with `rmatvec`.
        b: A vector, or a single column.
        damp: The weight of the second term.
        atol: The relative error in A's elements, within which it stops.
        btol: That in `b`'s.
        conlim: It stops if A's condition number passes this, unless this is 0.
        iter_lim: The most iterations; by default 2 for each unknown.
        show: Whether to print why it stopped.
        calc_var: Whether to estimate the diagonal of `inv(A.H @ A + damp ** 2 * I)`.
        x0: The first guess; by default zeros.

    Returns:
        `x, istop, itn, r1norm, r2norm, anorm, acond, arnorm, xnorm, var`. `istop` is 0 if `x0` is
        a solution, 1 for a solution of the system, 2 for one of the least-squares problem, 3 at
        `conlim`, 4 to 6 for the same three at the dtype's precision, and 7 at `iter_lim`. `itn`
        counts the iterations. Then come estimates of the residual's norm without and with the
        damping, of A's norm and condition number, and of the norms of `A.H @ r` and `x - x0`.
    """
    device = place_of("lsqr", b, A, x0)
    matrix, right = as_operator(A, device), as_array(b, device)
    m, n = matrix.shape
    guess = None if x0 is None else as_vector("lsqr", "x0", as_array(x0, device), n)
    dtypes = (each.dtype for each in (right, guess) if each is not None)
    dtype = working_dtype(device, dtype_of(matrix, device), *dtypes)
    right = as_vector("lsqr", "b", right.reshape(1) if right.size == 1 else right.squeeze(), m)
    limit = 2 * n if iter_lim is None else operator.index(iter_lim)
    forward, backward = Action(matrix, dtype, device), Action(matrix.H, dtype, device)

    u = right.detach().astype(dtype)
    size, x = length(u), zeros(n, dtype, device=device)
    if guess is not None:
        x = guess.detach().astype(dtype)
        u = u - forward(x)
    beta = length(u)
    u = over(u, beta)
    v = backward(u)
    alpha = length(v)
    v = over(v, alpha)

    real = functools.partial(real_number, like=x)
    zero, limits = real(0), map(real, (atol, btol, 1 / conlim if conlim > 0 else 0))
    given = _Given(forward, backward, real(damp) if damp > 0 else None, size, *limits)
    vectors = x, u, v, v, zeros(n, dtype, device=device) if calc_var else None
    numbers = alpha, alpha, beta, real(-1), zero, zero, zero, zero, zero, zero, alpha * beta, zero
    s = _State(*vectors, *numbers, integer(0, x), integer(RUNNING, x))
    istop = itn = 0
    if limit > 0 and (alpha != 0).item():
        loop = Replayed(_step)
        s = loop.run(given, s, limit)
        istop, itn = loop.status or AT_LIMIT, loop.steps
    if show:
        print(f"lsqr stopped after {itn} iterations, since {_REASONS[istop]}")

    damped = plain = hypot(s.residual, s.damped)
    if given.damp is not None:
        gap = damped - given.damp * s.settled
        plain = sign(gap) * sqrt(abs(gap)) * sqrt(damped + given.damp * s.settled)
    # SciPy starts from zeros of double precision.
    wide = rule_of(device).result_type(dtype, *[rule_of(device).real] * (guess is None))
    var = zeros(n, _dtypes.real_dtype(wide), device=device) if s.var is None else s.var.astype(wide)
    sources = right, guess, forward.recorded(x)
    estimates = plain, damped, s.norm, s.norm * s.inverse_norm, s.slope, s.distance
    x, var, *rest = (
        undifferentiable("lsqr", each, sources)
        for each in (s.x.astype(wide), var, *(each.reshape(()) for each in estimates))
    )
    r1norm, r2norm, anorm, acond, arnorm, xnorm = map(scalar_if_0d, rest)
    return x, istop, itn, r1norm, r2norm, anorm, acond, arnorm, xnorm, var


class _Given(NamedTuple):
    A: Action
    A_H: Action
    damp: Array | None
    size: Array  # of b
    atol: Array
    btol: Array
    least_ratio: Array


class _State(NamedTuple):
    x: Array
    # Golub and Kahan's left and right vectors, and the direction.
    u: Array
    v: Array
    w: Array
    var: Array | None
    alpha: Array
    # The diagonal element that the next rotation meets, and the residual's norm with a sign.
    pivot: Array
    residual: Array
    # The rotation from the right that gives the norm of x, that norm's last term, and the rest.
    cos: Array
    sin: Array
    term: Array
    settled: Array
    # Norms: of the residual's rows for `damp`, of A and its inverse, of A.H @ r, and of x - x0.
    damped: Array
    norm: Array
    inverse_norm: Array
    slope: Array
    distance: Array
    steps: Array
    status: Array


def _step(given: _Given, s: _State, running: Array) -> _State:
    u = given.A(s.v) - s.alpha * s.u
    beta = length(u)
    u = over(u, beta)
    v = given.A_H(u) - beta * s.v
    alpha = length(v)
    v = over(v, alpha)

    pivot, residual, damped, column = s.pivot, s.residual, s.damped, hypot(s.alpha, beta)
    if given.damp is not None:
        pivot, column = hypot(s.pivot, given.damp), hypot(column, given.damp)
        damped = hypot(damped, given.damp / pivot * residual)
        residual = s.pivot / pivot * residual
    rho = hypot(pivot, beta)
    cos, sin = pivot / rho, beta / rho
    theta, phi, d = sin * alpha, cos * residual, s.w / rho
    residual = sin * residual

    diagonal, right = -s.cos * rho, phi - s.sin * rho * s.term
    gamma = hypot(diagonal, theta)
    term, distance = right / gamma, hypot(s.settled, right / diagonal)
    norm, inverse_norm = hypot(s.norm, column), hypot(s.inverse_norm, length(d))

    remainder, step = hypot(residual, damped), abs(sin * phi)
    error, angle = remainder / given.size, alpha / norm * over(step, remainder)
    ratio, growth = 1 / (norm * inverse_norm), norm * (distance / given.size)
    rounding = epsilon_of(u) / 2
    status = first_of(
        s.status,
        (error <= given.btol + given.atol * growth, 1),
        (angle <= given.atol, 2),
        (ratio <= given.least_ratio, 3),
        (error <= rounding * (1 + growth), 4),
        (angle <= rounding, 5),
        (ratio <= rounding, 6),
        (isnan(rho), AT_LIMIT),
    )
    vectors = s.x + phi * d, u, v, v - theta * d, None if s.var is None else s.var + d * d
    turned = diagonal / gamma, theta / gamma, term, hypot(s.settled, term)
    norms = damped, norm, inverse_norm, alpha * step, distance
    return _State(*vectors, alpha, -cos * alpha, residual, *turned, *norms, s.steps, status)
