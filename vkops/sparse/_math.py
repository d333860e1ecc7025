"""Elementwise functions. Each raises ValueError if it would turn zeros into something else."""

import operator
from typing import SupportsIndex, TypeAlias

from vkops._array import ArrayLike
from vkops.sparse._coo import COO, mapped

__all__ = [
    "abs",
    "add",
    "asin",
    "asinh",
    "atan",
    "atanh",
    "ceil",
    "clip",
    "conj",
    "divide",
    "expm1",
    "floor",
    "imag",
    "isinf",
    "isnan",
    "log1p",
    "maximum",
    "minimum",
    "multiply",
    "negative",
    "pow",
    "real",
    "round",
    "sign",
    "sin",
    "sinh",
    "sqrt",
    "square",
    "subtract",
    "tan",
    "tanh",
    "trunc",
]

_Operand: TypeAlias = COO | ArrayLike


def add(x1: _Operand, x2: _Operand, /) -> COO:
    """The sum of two sparse arrays of one shape, whatever their patterns."""
    return mapped("add", x1, x2)


def subtract(x1: _Operand, x2: _Operand, /) -> COO:
    """The difference of two sparse arrays of one shape, whatever their patterns."""
    return mapped("subtract", x1, x2)


def multiply(x1: _Operand, x2: _Operand, /) -> COO:
    """The product of a sparse array and a scalar, a sparse array of its shape, or a dense array.

    A dense array is broadcast with it, and is read only where it has entries.
    """
    return mapped("multiply", x1, x2)


def divide(x1: _Operand, x2: _Operand, /) -> COO:
    """The quotient of a sparse array and a scalar or a dense array.

    A dense array is broadcast with it, and is read only where it has entries.
    """
    return mapped("divide", x1, x2)


def maximum(x1: _Operand, x2: _Operand, /) -> COO:
    """The larger of two sparse arrays, or of one and a scalar that is not positive."""
    return mapped("maximum", x1, x2)


def minimum(x1: _Operand, x2: _Operand, /) -> COO:
    """The smaller of two sparse arrays, or of one and a scalar that is not negative."""
    return mapped("minimum", x1, x2)


def pow(x1: _Operand, x2: _Operand, /) -> COO:
    """A sparse array to a positive power."""
    return mapped("pow", x1, x2)


def clip(x: COO, /, min: float | None = None, max: float | None = None) -> COO:
    """Each cell limited to bounds, between which zero must lie."""
    return mapped("clip", x, min, max)


def round(x: COO, /, decimals: SupportsIndex = 0) -> COO:
    """Each cell rounded to `decimals` places. Ties go to the even digit."""
    return mapped("round", x, operator.index(decimals))


def abs(x: COO, /) -> COO:
    """The absolute value of each cell."""
    return mapped("abs", x)


def asin(x: COO, /) -> COO:
    """The inverse sine of each cell."""
    return mapped("asin", x)


def asinh(x: COO, /) -> COO:
    """The inverse hyperbolic sine of each cell."""
    return mapped("asinh", x)


def atan(x: COO, /) -> COO:
    """The inverse tangent of each cell."""
    return mapped("atan", x)


def atanh(x: COO, /) -> COO:
    """The inverse hyperbolic tangent of each cell."""
    return mapped("atanh", x)


def ceil(x: COO, /) -> COO:
    """The ceiling of each cell."""
    return mapped("ceil", x)


def conj(x: COO, /) -> COO:
    """The complex conjugate of each cell."""
    return mapped("conj", x)


def expm1(x: COO, /) -> COO:
    """`exp(x) - 1` of each cell."""
    return mapped("expm1", x)


def floor(x: COO, /) -> COO:
    """The floor of each cell."""
    return mapped("floor", x)


def imag(x: COO, /) -> COO:
    """The imaginary part of each cell."""
    return mapped("imag", x)


def isinf(x: COO, /) -> COO:
    """Whether each cell is infinite."""
    return mapped("isinf", x)


def isnan(x: COO, /) -> COO:
    """Whether each cell is NaN."""
    return mapped("isnan", x)


def log1p(x: COO, /) -> COO:
    """`log(1 + x)` of each cell."""
    return mapped("log1p", x)


def negative(x: COO, /) -> COO:
    """The negative of each cell."""
    return mapped("negative", x)


def real(x: COO, /) -> COO:
    """The real part of each cell."""
    return mapped("real", x)


def sign(x: COO, /) -> COO:
    """The sign of each cell."""
    return mapped("sign", x)


def sin(x: COO, /) -> COO:
    """The sine of each cell."""
    return mapped("sin", x)


def sinh(x: COO, /) -> COO:
    """The hyperbolic sine of each cell."""
    return mapped("sinh", x)


def sqrt(x: COO, /) -> COO:
    """The square root of each cell."""
    return mapped("sqrt", x)


def square(x: COO, /) -> COO:
    """The square of each cell."""
    return mapped("square", x)


def tan(x: COO, /) -> COO:
    """The tangent of each cell."""
    return mapped("tan", x)


def tanh(x: COO, /) -> COO:
    """The hyperbolic tangent of each cell."""
    return mapped("tanh", x)


def trunc(x: COO, /) -> COO:
    """The whole part of each cell."""
    return mapped("trunc", x)
