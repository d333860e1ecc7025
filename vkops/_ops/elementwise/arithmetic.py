"""Arithmetic."""

from vkops._array import Array, ArrayLike
from vkops._core.expression import Expr, call
from vkops._dtypes import int8
from vkops._kernels.elementwise.gradients import binary, same, unary
from vkops._kernels.elementwise.pointwise import Elementwise

__all__ = ["add", "multiply", "square", "squared_difference", "subtract"]


def _square(x: Expr) -> Expr:
    return call("multiply", x, x)


ADD = Elementwise("add", "biufc", binary(same, same))
SUBTRACT = Elementwise("subtract", "iufc", binary(same, lambda g: -g))
MULTIPLY = Elementwise("multiply", "biufc", binary(lambda g, b: g * b, lambda g, a: g * a))
SQUARE = Elementwise(
    "square", "iufc", unary(lambda g, x: g * x * 2), converts={"b": int8}, expression=_square
)
SQUARED_DIFFERENCE = Elementwise(
    "squared_difference",
    "iufc",
    binary(lambda g, a, b: g * (a - b) * 2, lambda g, a, b: g * (b - a) * 2),
    expression=lambda a, b: _square(call("subtract", a, b)),
)


def add(x1: ArrayLike, x2: ArrayLike, /, *, out: Array | None = None) -> Array:
    """`x1 + x2`. Integers wrap around."""
    return ADD(x1, x2, out=out)


def subtract(x1: ArrayLike, x2: ArrayLike, /, *, out: Array | None = None) -> Array:
    """`x1 - x2`. Integers wrap around."""
    return SUBTRACT(x1, x2, out=out)


def multiply(x1: ArrayLike, x2: ArrayLike, /, *, out: Array | None = None) -> Array:
    """`x1 * x2`. Integers wrap around."""
    return MULTIPLY(x1, x2, out=out)


def square(x: ArrayLike, /, *, out: Array | None = None) -> Array:
    """`x * x`. Integers wrap around."""
    return SQUARE(x, out=out)


def squared_difference(x1: ArrayLike, x2: ArrayLike, /, *, out: Array | None = None) -> Array:
    """`square(x1 - x2)`, in one pass."""
    return SQUARED_DIFFERENCE(x1, x2, out=out)
