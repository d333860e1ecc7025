"""Circular and hyperbolic functions and their inverses. Integers give floats."""

from typing import Any

import numpy as np

import vkops as vk
from vkops._array import Array
from vkops._core.expression import Expr, call, cast
from vkops._dtypes import accumulator_of
from vkops._kernels.elementwise.gradients import binary, holomorphic, over, unary
from vkops._kernels.elementwise.pointwise import Elementwise, inexact
from vkops._ops.ufuncs.declaring import binary_ufunc, unary_ufunc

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
    "deg2rad",
    "degrees",
    "rad2deg",
    "radians",
    "sin",
    "sinh",
    "tan",
    "tanh",
]


def _over_squares(x: Any, a: Any, b: Any) -> Array:
    length = vk.hypot(a, b)
    return over(over(x, length), length)


def _over_roots(g: Array, a: Array, b: Array) -> Array:
    """g / sqrt(a * b) for complex numbers, on the inverse functions' branches (Kahan, 1987)."""
    return g / vk.sqrt(a) / vk.sqrt(b)


def _change_of_unit(name: str) -> Elementwise:
    """A product with the factor that NumPy's function of this name has in each precision."""
    numpys = getattr(np, name)

    def expression(x: Expr) -> Expr:
        wide = accumulator_of(x.dtype)
        return cast(call("multiply", cast(x, wide), numpys(wide.type(1))), x.dtype)

    return inexact(name, "f", unary(lambda g: g * float(numpys(1))), expression)


@unary_ufunc
def deg2rad() -> Elementwise:
    """An angle in radians, from one in degrees."""
    return _change_of_unit("deg2rad")


@unary_ufunc
def rad2deg() -> Elementwise:
    """An angle in degrees, from one in radians."""
    return _change_of_unit("rad2deg")


@unary_ufunc
def sin() -> Elementwise:
    """The sine of an angle in radians, accurate however large it is."""
    return inexact("sin", "fc", holomorphic(lambda g, x: g * vk.cos(x)))


@unary_ufunc
def cos() -> Elementwise:
    """The cosine of an angle in radians, accurate however large it is."""
    return inexact("cos", "fc", holomorphic(lambda g, x: -g * vk.sin(x)))


@unary_ufunc
def tan() -> Elementwise:
    """The tangent of an angle in radians, accurate however large it is."""
    return inexact("tan", "fc", holomorphic(lambda g, y: g * (1 + y * y)))


@unary_ufunc
def asin() -> Elementwise:
    """The inverse sine, in [-pi/2, pi/2]. NaN for a real number outside [-1, 1]."""
    vjp = unary(lambda g, x: g * vk.rsqrt((1 - x) * (1 + x)))
    vjp.or_complex(holomorphic(lambda g, x: _over_roots(g, 1 - x, 1 + x)))
    return inexact("asin", "fc", vjp)


@unary_ufunc
def acos() -> Elementwise:
    """The inverse cosine, in [0, pi]. NaN for a real number outside [-1, 1]."""
    vjp = unary(lambda g, x: -g * vk.rsqrt((1 - x) * (1 + x)))
    vjp.or_complex(holomorphic(lambda g, x: _over_roots(-g, 1 - x, 1 + x)))
    return inexact("acos", "fc", vjp)


@unary_ufunc
def atan() -> Elementwise:
    """The inverse tangent, in [-pi/2, pi/2]."""
    return inexact("atan", "fc", holomorphic(lambda g, x: g / (1 + x * x)))


@binary_ufunc
def atan2() -> Elementwise:
    """The angle from the positive x axis to the point with y = `x1` and x = `x2`, in [-pi, pi]."""
    return inexact(
        "atan2",
        "f",
        binary(
            lambda g, a, b: g * _over_squares(b, a, b), lambda g, a, b: -g * _over_squares(a, a, b)
        ),
    )


@unary_ufunc
def sinh() -> Elementwise:
    """The hyperbolic sine."""
    return inexact("sinh", "fc", holomorphic(lambda g, x: g * vk.cosh(x)))


@unary_ufunc
def cosh() -> Elementwise:
    """The hyperbolic cosine."""
    return inexact("cosh", "fc", holomorphic(lambda g, x: g * vk.sinh(x)))


@unary_ufunc
def tanh() -> Elementwise:
    """The hyperbolic tangent."""
    return inexact("tanh", "fc", holomorphic(lambda g, y: g * (1 - y * y)))


@unary_ufunc
def asinh() -> Elementwise:
    """The inverse hyperbolic sine."""
    vjp = unary(lambda g, x: g / vk.hypot(x, 1))
    vjp.or_complex(holomorphic(lambda g, x: _over_roots(g, 1 - x * 1j, 1 + x * 1j)))
    return inexact("asinh", "fc", vjp)


@unary_ufunc
def acosh() -> Elementwise:
    """The inverse hyperbolic cosine. NaN for a real number below 1."""
    vjp = unary(lambda g, x: g * vk.rsqrt(x - 1) * vk.rsqrt(x + 1))
    vjp.or_complex(holomorphic(lambda g, x: _over_roots(g, x - 1, x + 1)))
    return inexact("acosh", "fc", vjp)


@unary_ufunc
def atanh() -> Elementwise:
    """The inverse hyperbolic tangent. NaN for a real number outside [-1, 1]."""
    return inexact("atanh", "fc", holomorphic(lambda g, x: g / ((1 - x) * (1 + x))))


radians = deg2rad
degrees = rad2deg
arcsin = asin
arccos = acos
arctan = atan
arctan2 = atan2
arcsinh = asinh
arccosh = acosh
arctanh = atanh
