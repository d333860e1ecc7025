"""Circular and hyperbolic functions and their inverses. Integers give floats."""

from typing import Any

import vkops as vk
from vkops._array import Array, ArrayLike
from vkops._kernels.elementwise.gradients import binary, over, unary
from vkops._kernels.elementwise.pointwise import inexact

__all__ = [
    "acos",
    "acosh",
    "arccos",
    "arccosh",
    "arcsin",
    "arcsinh",
    "arctan",
    "arctan2",
    "arctanh",
    "asin",
    "asinh",
    "atan",
    "atan2",
    "atanh",
    "cos",
    "cosh",
    "sin",
    "sinh",
    "tan",
    "tanh",
]


def _over_squares(x: Any, a: Any, b: Any) -> Array:
    length = vk.hypot(a, b)
    return over(over(x, length), length)


SIN = inexact("sin", "fc", unary(lambda g, x: g * vk.cos(x)))
COS = inexact("cos", "fc", unary(lambda g, x: -g * vk.sin(x)))
TAN = inexact("tan", "fc", unary(lambda g, y: g * (1 + y * y)))
ASIN = inexact("asin", "fc", unary(lambda g, x: g * vk.rsqrt((1 - x) * (1 + x))))
ACOS = inexact("acos", "fc", unary(lambda g, x: -g * vk.rsqrt((1 - x) * (1 + x))))
ATAN = inexact("atan", "fc", unary(lambda g, x: g / (1 + x * x)))
ATAN2 = inexact(
    "atan2",
    "f",
    binary(lambda g, a, b: g * _over_squares(b, a, b), lambda g, a, b: -g * _over_squares(a, a, b)),
)
SINH = inexact("sinh", "fc", unary(lambda g, x: g * vk.cosh(x)))
COSH = inexact("cosh", "fc", unary(lambda g, x: g * vk.sinh(x)))
TANH = inexact("tanh", "fc", unary(lambda g, y: g * (1 - y * y)))
ASINH = inexact("asinh", "fc", unary(lambda g, x: g / vk.hypot(x, 1)))
ACOSH = inexact("acosh", "fc", unary(lambda g, x: g * vk.rsqrt(x - 1) * vk.rsqrt(x + 1)))
ATANH = inexact("atanh", "fc", unary(lambda g, x: g / ((1 - x) * (1 + x))))


def sin(x: ArrayLike, /, *, out: Array | None = None) -> Array:
    """The sine of an angle in radians, accurate however large it is."""
    return SIN(x, out=out)


def cos(x: ArrayLike, /, *, out: Array | None = None) -> Array:
    """The cosine of an angle in radians, accurate however large it is."""
    return COS(x, out=out)


def tan(x: ArrayLike, /, *, out: Array | None = None) -> Array:
    """The tangent of an angle in radians, accurate however large it is."""
    return TAN(x, out=out)


def asin(x: ArrayLike, /, *, out: Array | None = None) -> Array:
    """The inverse sine, in [-pi/2, pi/2]. NaN for a real number outside [-1, 1]."""
    return ASIN(x, out=out)


def acos(x: ArrayLike, /, *, out: Array | None = None) -> Array:
    """The inverse cosine, in [0, pi]. NaN for a real number outside [-1, 1]."""
    return ACOS(x, out=out)


def atan(x: ArrayLike, /, *, out: Array | None = None) -> Array:
    """The inverse tangent, in [-pi/2, pi/2]."""
    return ATAN(x, out=out)


def atan2(x1: ArrayLike, x2: ArrayLike, /, *, out: Array | None = None) -> Array:
    """The angle from the positive x axis to the point with y = `x1` and x = `x2`, in [-pi, pi]."""
    return ATAN2(x1, x2, out=out)


def sinh(x: ArrayLike, /, *, out: Array | None = None) -> Array:
    """The hyperbolic sine."""
    return SINH(x, out=out)


def cosh(x: ArrayLike, /, *, out: Array | None = None) -> Array:
    """The hyperbolic cosine."""
    return COSH(x, out=out)


def tanh(x: ArrayLike, /, *, out: Array | None = None) -> Array:
    """The hyperbolic tangent."""
    return TANH(x, out=out)


def asinh(x: ArrayLike, /, *, out: Array | None = None) -> Array:
    """The inverse hyperbolic sine."""
    return ASINH(x, out=out)


def acosh(x: ArrayLike, /, *, out: Array | None = None) -> Array:
    """The inverse hyperbolic cosine. NaN for a real number below 1."""
    return ACOSH(x, out=out)


def atanh(x: ArrayLike, /, *, out: Array | None = None) -> Array:
    """The inverse hyperbolic tangent. NaN for a real number outside [-1, 1]."""
    return ATANH(x, out=out)


arcsin = asin
arccos = acos
arctan = atan
arctan2 = atan2
arcsinh = asinh
arccosh = acosh
arctanh = atanh
