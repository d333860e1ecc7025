"""The logistic function, entropies, and other guarded logarithms and exponentials."""

import math
from collections.abc import Callable
from typing import Any

from vkops._array import Array
from vkops._core.expression import Expr, call, select
from vkops._dtypes import bool_
from vkops._kernels.elementwise.gradients import binary, holomorphic, unary
from vkops._kernels.elementwise.pointwise import Elementwise
from vkops._kernels.elementwise.special import Special, slope, widened
from vkops._ops.elementwise.choice import minimum, where
from vkops._ops.elementwise.exponentials import exp, log, log1p
from vkops._ops.polynomials import horner
from vkops._ops.ufuncs.declaring import binary_ufunc, unary_ufunc

__all__ = [
    "entr",
    "expit",
    "exprel",
    "kl_div",
    "log_expit",
    "logit",
    "rel_entr",
    "xlog1py",
    "xlogy",
]

# The Taylor series of the slope of exprel, highest power first. It serves up to 1.
_EXPREL_SLOPE = [k / math.factorial(k + 1) for k in range(19, 0, -1)]


def _is(test: str, x: Expr, value: float) -> Expr:
    return call(test, x, x.dtype.type(value), dtype=bool_)


def _log_expit(x: Expr) -> Expr:
    rise = call("log1p", call("exp", call("negative", call("abs", x))))
    return call("subtract", call("minimum", x, x.dtype.type(-0.0)), rise)


def _times_log(logarithm: str, x: Expr, y: Expr) -> Expr:
    product = call("multiply", x, call(logarithm, y))
    return select(
        _is("equal", x, 0), select(call("isnan", y, dtype=bool_), product, x.dtype.type(0)), product
    )


def _entr(x: Expr) -> Expr:
    product = call("multiply", call("negative", x), call("log", x))
    edge = select(_is("less", x, 0), x.dtype.type(-math.inf), product)
    return select(_is("equal", x, 0), x.dtype.type(0), edge)


def _ratio(x: Array, y: Array) -> Array:
    """x / y, and 0 where both are 0."""
    return x / where((x == 0) & (y == 0), 1, y)


def _times_log_op(name: str, logarithm: Callable[[Array], Array], offset: int) -> Special:
    def by_factor(g: Array, a: Any, b: Any) -> Array:
        y = widened(b, g)
        # As in PyTorch, a term that is 0 by convention has no gradient.
        return g * logarithm(where((a == 0) & (y.real <= -offset) & (y.imag == 0), 1 - offset, y))

    vjp = holomorphic(by_factor, lambda g, a, b: g * _ratio(widened(a, g), widened(b, g) + offset))
    return Special(name, vjp, "fc", expression=lambda x, y: _times_log(logarithm.__name__, x, y))


def _divergence(name: str, offset: int) -> Special:
    """Of `x log(x / y) - offset * (x - y)`."""

    def by_first(g: Array, a: Any, b: Any) -> Array:
        x, y = widened(a, g), widened(b, g)
        # As in `xlogy`, the term of two zeros has no gradient.
        is_void = (x == 0) & (y == 0)
        rise = log(where(is_void, 1, x)) - log(where(is_void, 1, y)) + (1 - offset)
        return g * where(is_void, 0, rise)

    vjp = binary(by_first, lambda g, a, b: g * (offset - _ratio(widened(a, g), widened(b, g))))
    return Special(name, vjp, single_first=True)


def _exprel_slope(x: Array) -> Array:
    is_small = abs(x) < 1
    series = horner(where(is_small, x, 0), _EXPREL_SLOPE, x.dtype)
    far = where(is_small, 1, x)
    # Each side in the form that neither cancels nor overflows early.
    left = (exp(minimum(far, 0)) - exprel(minimum(far, 0))) / far
    return where(is_small, series, where(far < 0, left, exprel(far) * (1 - 1 / far) + 1 / far))


@unary_ufunc
def expit() -> Elementwise:
    """The logistic function, `1 / (1 + exp(-x))`."""
    return Special(
        "expit",
        unary(slope(lambda x: expit(x) * expit(-x))),
        expression=lambda x: call("sigmoid", x),
    )


@unary_ufunc
def logit() -> Elementwise:
    """`log(x / (1 - x))`, the inverse of `expit`."""
    return Special("logit", unary(slope(lambda x: 1 / (x * (1 - x)))))


@unary_ufunc
def log_expit() -> Elementwise:
    """`log(expit(x))`, accurate in both tails."""
    return Special("log_expit", unary(slope(lambda x: expit(-x))), expression=_log_expit)


@binary_ufunc
def xlogy() -> Elementwise:
    """`x1 * log(x2)`, and 0 where `x1` is 0 and `x2` is not NaN."""
    return _times_log_op("xlogy", log, 0)


@binary_ufunc
def xlog1py() -> Elementwise:
    """`x1 * log1p(x2)`, and 0 where `x1` is 0 and `x2` is not NaN."""
    return _times_log_op("xlog1py", log1p, 1)


@unary_ufunc
def entr() -> Elementwise:
    """`-x * log(x)`: 0 at 0, and -inf below it."""
    return Special("entr", unary(slope(lambda x: -1 - log(x))), single_first=True, expression=_entr)


@binary_ufunc
def rel_entr() -> Elementwise:
    """`x1 * log(x1 / x2)`. It is 0 where `x1` is, and inf where either is negative."""
    return _divergence("rel_entr", 0)


@binary_ufunc
def kl_div() -> Elementwise:
    """`rel_entr(x1, x2) - x1 + x2`, accurate where the two are close."""
    return _divergence("kl_div", 1)


@unary_ufunc
def exprel() -> Elementwise:
    """`(exp(x) - 1) / x`, and 1 at 0."""
    return Special("exprel", unary(slope(_exprel_slope)))
