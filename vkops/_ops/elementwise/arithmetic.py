"""Arithmetic."""

from vkops._array import Array, ArrayLike
from vkops._primitives.pointwise import Elementwise

__all__ = ["add", "multiply", "subtract"]

ADD = Elementwise("add", "biufc")
SUBTRACT = Elementwise("subtract", "iufc")
MULTIPLY = Elementwise("multiply", "biufc")


def add(x1: ArrayLike, x2: ArrayLike, /, *, out: Array | None = None) -> Array:
    """`x1 + x2`. Integers wrap around."""
    return ADD(x1, x2, out=out)


def subtract(x1: ArrayLike, x2: ArrayLike, /, *, out: Array | None = None) -> Array:
    """`x1 - x2`. Integers wrap around."""
    return SUBTRACT(x1, x2, out=out)


def multiply(x1: ArrayLike, x2: ArrayLike, /, *, out: Array | None = None) -> Array:
    """`x1 * x2`. Integers wrap around."""
    return MULTIPLY(x1, x2, out=out)
