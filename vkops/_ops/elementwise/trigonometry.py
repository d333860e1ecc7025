"""Circular and hyperbolic functions and their inverses. Integers give floats."""

from vkops._array import Array, ArrayLike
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

SIN = inexact("sin", "fc")
COS = inexact("cos", "fc")
TAN = inexact("tan", "fc")
ASIN = inexact("asin", "fc")
ACOS = inexact("acos", "fc")
ATAN = inexact("atan", "fc")
ATAN2 = inexact("atan2", "f")
SINH = inexact("sinh", "fc")
COSH = inexact("cosh", "fc")
TANH = inexact("tanh", "fc")
ASINH = inexact("asinh", "fc")
ACOSH = inexact("acosh", "fc")
ATANH = inexact("atanh", "fc")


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
