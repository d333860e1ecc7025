"""The gamma function and its relatives."""

import math
from typing import Any

import numpy as np

from vkops._array import Array, ArrayLike, scalar_if_0d
from vkops._core.expression import Expr, call, select
from vkops._core.operands import as_array
from vkops._core.vjp import Vjp
from vkops._default_dtype import rule_of
from vkops._dtypes import accumulator_of, bool_, float32
from vkops._kernels.elementwise.gradients import binary, holomorphic, unary, zero
from vkops._kernels.elementwise.pointwise import Elementwise
from vkops._kernels.elementwise.special import Special, slope, widened
from vkops._kernels.reduce.checking import CHECK_VALUES
from vkops._ops.data_types import astype
from vkops._ops.elementwise.choice import minimum, where
from vkops._ops.elementwise.exponentials import log1p
from vkops._ops.elementwise.rounding import rint
from vkops._ops.elementwise.trigonometry import cos, sin
from vkops._ops.ranges import arange
from vkops._ops.statistics.reductions import sum
from vkops._ops.ufuncs.declaring import binary_ufunc, unary_ufunc
from vkops._runtime.kernel import SPECIAL

__all__ = [
    "beta",
    "betaln",
    "digamma",
    "gamma",
    "gammaln",
    "gammasgn",
    "loggamma",
    "multigammaln",
    "polygamma",
    "psi",
    "rgamma",
    "zeta",
]

# From here on, three terms of digamma's asymptotic series have a double's precision.
_FAR = 100


def _rgamma_slope(x: Array) -> Array:
    """On the left by the reflection formula, which has no poles to cancel."""
    is_left = x.real < 0.5
    far = where(is_left, 1 - x, x)
    whole = rint(x.real)
    angle, side = math.pi * (x - whole), 1 - 2 * (whole % 2)
    left = side * gamma(where(is_left, far, 1)) * (cos(angle) - sin(angle) / math.pi * psi(far))
    return where(is_left, left, -rgamma(far) * psi(far))


def _log_beta_slope(g: Array, own: Any, other: Any) -> Array:
    """`psi(own) - psi(own + other)`. Far out, where those cancel, by their asymptotic series."""
    x, step = widened(own, g), widened(other, g)
    is_far = minimum(x, x + step) > _FAR
    start, stride = where(is_far, x, 1), where(is_far, step, 0)
    u, v = 1 / start, 1 / (start + stride)
    squares = u * u + v * v
    curve = 1 / 12 - squares / 120 + (squares * squares - (u * v) ** 2) / 252
    far = log1p(stride * u) + stride * u * v * (0.5 + (u + v) * curve)
    return g * where(is_far, -far, psi(x) - psi(x + step))


def _polygamma(n: Expr, x: Expr) -> Expr:
    is_first = call("equal", n, n.dtype.type(0), dtype=bool_)
    return select(is_first, call(f"{SPECIAL}psi", x), call(f"{SPECIAL}polygamma", n, x))


def _next_polygamma(g: Array, n: Any, x: Any) -> Array:
    return g * _HIGHER_POLYGAMMA(widened(n, g) + 1, widened(x, g))


def _zeta_slope(g: Array, s: Any, q: Any) -> Array:
    power = widened(s, g)
    return -g * power * _HURWITZ_ZETA(power + 1, widened(q, g))


_POLYGAMMA = Special("polygamma", Vjp("n x", x=_next_polygamma), expression=_polygamma)
_HIGHER_POLYGAMMA = Special("polygamma", Vjp("n x", x=_next_polygamma))
_HURWITZ_ZETA = Special("zeta", Vjp("s q", q=_zeta_slope), single_first=True)
_RIEMANN_ZETA = Special("zeta", Vjp("x"), expression=lambda x: call(f"{SPECIAL}riemann_zeta", x))


@unary_ufunc
def gamma() -> Elementwise:
    """The gamma function. It is infinite at 0, and NaN at the negative integers."""
    return Special("gamma", holomorphic(lambda g, x, y: g * y * psi(widened(x, g))), "fc")


@unary_ufunc
def rgamma() -> Elementwise:
    """`1 / gamma(x)`, which is 0 at the poles."""
    return Special("rgamma", holomorphic(slope(_rgamma_slope)), "fc")


@unary_ufunc
def gammaln() -> Elementwise:
    """`log(abs(gamma(x)))`, without overflow on the way."""
    return Special("gammaln", unary(slope(lambda x: psi(x))))


@unary_ufunc
def loggamma() -> Elementwise:
    """The principal branch of the logarithm of gamma. It is NaN for a negative real number."""
    return Special("loggamma", holomorphic(slope(lambda x: psi(x))), "fc")


@unary_ufunc
def gammasgn() -> Elementwise:
    """The sign of `gamma(x)`."""
    return Special("gammasgn", unary(zero))


@unary_ufunc
def psi() -> Elementwise:
    """The digamma function: the derivative of `gammaln`."""
    return Special("psi", unary(lambda g, x: _next_polygamma(g, 0, x)), "fc")


@binary_ufunc
def beta() -> Elementwise:
    """`gamma(x1) * gamma(x2) / gamma(x1 + x2)`, without overflow on the way."""
    return Special(
        "beta",
        binary(
            lambda g, a, b, y: _log_beta_slope(g * y, a, b),
            lambda g, a, b, y: _log_beta_slope(g * y, b, a),
        ),
    )


@binary_ufunc
def betaln() -> Elementwise:
    """`log(abs(beta(x1, x2)))`, accurate where one operand is much the larger."""
    return Special(
        "betaln",
        binary(lambda g, a, b: _log_beta_slope(g, a, b), lambda g, a, b: _log_beta_slope(g, b, a)),
    )


digamma = psi


def polygamma(n: ArrayLike, x: ArrayLike) -> Array:
    """The derivative of order `n` of `digamma`. It is NaN unless `n` is whole and not negative."""
    return _POLYGAMMA(n, x)


def zeta(x: ArrayLike, q: ArrayLike | None = None, out: Array | None = None) -> Array:
    """Riemann's zeta function of a real number, or with `q` Hurwitz's: the sum of `(k + q)**-x`.

    Hurwitz's needs an `x` above 1, which must be whole if `q` is negative.
    """
    return _RIEMANN_ZETA(x, out=out) if q is None else _HURWITZ_ZETA(x, q, out=out)


def multigammaln(a: ArrayLike, d: int) -> Array:
    """The logarithm of the multivariate gamma function of dimension `d`.

    An `a` that is not above `(d - 1) / 2` raises ValueError by the next read-back.
    """
    if np.ndim(d) or math.floor(d) != d:
        raise ValueError(f"multigammaln: d must be an integer, not {d!r}")
    values = as_array(a)
    rule = rule_of(values.device)
    dtype = rule.floating(values.dtype)
    if rule.is_numpy and dtype == float32:
        dtype = rule.real
    x = astype(values, accumulator_of(dtype), copy=False)
    message = f"multigammaln: a must be above (d - 1) / 2, which is {(d - 1) / 2}"
    x = CHECK_VALUES(x <= (d - 1) / 2, x, message=message)
    halves = arange(d, dtype=x.dtype, device=x.device) / 2
    total = sum(gammaln(x[..., None] - halves), -1) + d * (d - 1) / 4 * math.log(math.pi)
    return scalar_if_0d(astype(total, dtype, copy=False))
