"""The regularized incomplete gamma and beta functions. They have gradients by `x` alone."""

from typing import Any

from vkops._array import Array
from vkops._core.vjp import Vjp
from vkops._kernels.elementwise.pointwise import Elementwise
from vkops._kernels.elementwise.special import Special, widened
from vkops._ops.elementwise.choice import where
from vkops._ops.ufuncs.declaring import binary_ufunc, ternary_ufunc

__all__ = ["betainc", "betaincc", "gammainc", "gammaincc"]


def _gamma_density(g: Array, a: Any, x: Any) -> Array:
    return g * _GAMMA_DENSITY(widened(a, g), widened(x, g))


def _beta_density(g: Array, a: Any, b: Any, x: Any) -> Array:
    return g * _BETA_DENSITY(widened(a, g), widened(b, g), widened(x, g))


def _log_slope(shape: Array, x: Array) -> Array:
    """Of `x ** (shape - 1)`."""
    return (shape - 1) / where(shape == 1, 1, x)


_GAMMA_DENSITY = Special(
    "gamma_density", Vjp("a x", x=lambda g, a, x, y: g * y * (_log_slope(a, x) - 1))
)
_BETA_DENSITY = Special(
    "beta_density",
    Vjp("a b x", x=lambda g, a, b, x, y: g * y * (_log_slope(a, x) - _log_slope(b, 1 - x))),
)


@binary_ufunc
def gammainc() -> Elementwise:
    """`gammainc(a, x)`: the share of the gamma distribution of shape `a` that lies below `x`."""
    return Special("gammainc", Vjp("a x", x=_gamma_density))


@binary_ufunc
def gammaincc() -> Elementwise:
    """`1 - gammainc(a, x)`, accurate in its tail."""
    return Special("gammaincc", Vjp("a x", x=lambda g, a, x: _gamma_density(-g, a, x)))


@ternary_ufunc
def betainc() -> Elementwise:
    """`betainc(a, b, x)`: the share of the beta distribution that lies below `x`."""
    return Special("betainc", Vjp("a b x", x=_beta_density), single_first=True)


@ternary_ufunc
def betaincc() -> Elementwise:
    """`1 - betainc(a, b, x)`, accurate in its tail."""
    return Special(
        "betaincc", Vjp("a b x", x=lambda g, a, b, x: _beta_density(-g, a, b, x)), single_first=True
    )
