"""The error function, the normal distribution, and their inverses."""

import math

from vkops._array import Array
from vkops._core.expression import Expr, call
from vkops._kernels.elementwise.gradients import holomorphic, unary
from vkops._kernels.elementwise.pointwise import Elementwise
from vkops._kernels.elementwise.special import Special, slope, widened
from vkops._ops.elementwise.exponentials import exp
from vkops._ops.ufuncs.declaring import unary_ufunc
from vkops._runtime.kernel import SPECIAL

__all__ = ["erf", "erfc", "erfcinv", "erfcx", "erfinv", "log_ndtr", "ndtr", "ndtri"]

_ERF_SLOPE = 2 / math.sqrt(math.pi)
_NORMAL_PEAK = 1 / math.sqrt(2 * math.pi)


def _erf(x: Expr) -> Expr:
    return call(f"{SPECIAL}erf" if x.dtype.kind == "c" else "erf", x)


def _erfcx_slope(x: Array) -> Array:
    if x.dtype.kind == "c":
        return 2 * x * erfcx(x) - _ERF_SLOPE
    return -2 * _EXCESS(x) * erfcx(x)


def _log_ndtr_slope(x: Array) -> Array:
    if x.dtype.kind == "c":
        return 2 * _NORMAL_PEAK / erfcx(x * -math.sqrt(0.5))
    return _INVERSE_MILLS(x)


def _inverse_slope(g: Array, y: Array, weight: float, peak: float) -> Array:
    """Of the inverse of a function whose slope is `peak * exp(-weight * y**2)`."""
    root = widened(y, g)
    return g * exp(weight * root * root) / peak


# 1 / (sqrt(pi) erfcx(x)) - x, with which the slopes in the tails do not cancel.
_EXCESS: Special = Special(
    "erfcx_excess", unary(slope(lambda x: 2 * _EXCESS(x) * (_EXCESS(x) + x) - 1))
)
_INVERSE_MILLS: Special = Special(
    "log_ndtr_slope",
    unary(slope(lambda x: -math.sqrt(2) * _INVERSE_MILLS(x) * _EXCESS(x * -math.sqrt(0.5)))),
)


@unary_ufunc
def erf() -> Elementwise:
    """The error function."""
    return Special(
        "erf", holomorphic(slope(lambda x: _ERF_SLOPE * exp(-x * x))), "fc", expression=_erf
    )


@unary_ufunc
def erfc() -> Elementwise:
    """`1 - erf(x)`, accurate in its tail."""
    return Special("erfc", holomorphic(slope(lambda x: -_ERF_SLOPE * exp(-x * x))), "fc")


@unary_ufunc
def erfcx() -> Elementwise:
    """`exp(x**2) * erfc(x)`, which does not underflow."""
    return Special("erfcx", holomorphic(slope(_erfcx_slope)), "fc")


@unary_ufunc
def erfinv() -> Elementwise:
    """The inverse of `erf`, from -1 to 1."""
    return Special(
        "erfinv", unary(lambda g, y: _inverse_slope(g, y, 1, _ERF_SLOPE)), single_first=True
    )


@unary_ufunc
def erfcinv() -> Elementwise:
    """The inverse of `erfc`, from 0 to 2."""
    return Special(
        "erfcinv", unary(lambda g, y: _inverse_slope(g, y, 1, -_ERF_SLOPE)), single_first=True
    )


@unary_ufunc
def ndtr() -> Elementwise:
    """The cumulative distribution function of the standard normal distribution."""
    return Special("ndtr", holomorphic(slope(lambda x: _NORMAL_PEAK * exp(-0.5 * x * x))), "fc")


@unary_ufunc
def ndtri() -> Elementwise:
    """The inverse of `ndtr`: the quantile of the standard normal distribution."""
    return Special(
        "ndtri", unary(lambda g, y: _inverse_slope(g, y, 0.5, _NORMAL_PEAK)), single_first=True
    )


@unary_ufunc
def log_ndtr() -> Elementwise:
    """`log(ndtr(x))`, accurate in both tails."""
    return Special("log_ndtr", holomorphic(slope(_log_ndtr_slope)), "fc")
