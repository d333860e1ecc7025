"""Arithmetic."""

from vkops._core.expression import Expr, call
from vkops._dtypes import int8
from vkops._kernels.elementwise.gradients import holomorphic, same
from vkops._kernels.elementwise.pointwise import Elementwise
from vkops._ops.ufuncs.declaring import binary_ufunc, unary_ufunc

__all__ = ["add", "multiply", "square", "squared_difference", "subtract"]


def _square(x: Expr) -> Expr:
    return call("multiply", x, x)


ADD = Elementwise("add", "biufc", holomorphic(same, same))
MULTIPLY = Elementwise("multiply", "biufc", holomorphic(lambda g, b: g * b, lambda g, a: g * a))


@binary_ufunc
def add() -> Elementwise:
    """`x1 + x2`. Integers wrap around."""
    return ADD


@binary_ufunc
def subtract() -> Elementwise:
    """`x1 - x2`. Integers wrap around."""
    return Elementwise("subtract", "iufc", holomorphic(same, lambda g: -g))


@binary_ufunc
def multiply() -> Elementwise:
    """`x1 * x2`. Integers wrap around."""
    return MULTIPLY


@unary_ufunc
def square() -> Elementwise:
    """`x * x`. Integers wrap around."""
    return Elementwise(
        "square",
        "iufc",
        holomorphic(lambda g, x: g * x * 2),
        converts={"b": int8},
        expression=_square,
    )


@binary_ufunc
def squared_difference() -> Elementwise:
    """`square(x1 - x2)`, in one pass."""
    return Elementwise(
        "squared_difference",
        "iufc",
        holomorphic(lambda g, a, b: g * (a - b) * 2, lambda g, a, b: g * (b - a) * 2),
        expression=lambda a, b: _square(call("subtract", a, b)),
    )
