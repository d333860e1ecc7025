"""Quotients and remainders."""

import vkops as vk
from vkops._array import Array, ArrayLike
from vkops._dtypes import int8
from vkops._kernels.elementwise.gradients import binary, same, unary, zero
from vkops._kernels.elementwise.pointwise import TO_DEFAULT_FLOAT, Elementwise

__all__ = ["divide", "floor_divide", "fmod", "mod", "reciprocal", "remainder", "true_divide"]

DIVIDE = Elementwise(
    "divide",
    "fc",
    binary(lambda g, b: g / b, lambda g, a, b: -g * (a / b / b)),
    converts=TO_DEFAULT_FLOAT,
)
FLOOR_DIVIDE = Elementwise("floor_divide", "iuf", binary(zero, zero), converts={"b": int8})
REMAINDER = Elementwise(
    "remainder", "iuf", binary(same, lambda g, a, b: -g * (a // b)), converts={"b": int8}
)
FMOD = Elementwise(
    "fmod", "iuf", binary(same, lambda g, a, b, y: -g * vk.rint((a - y) / b)), converts={"b": int8}
)
RECIPROCAL = Elementwise("reciprocal", "iufc", unary(lambda g, y: -g * y * y), converts={"b": int8})


def divide(x1: ArrayLike, x2: ArrayLike, /, *, out: Array | None = None) -> Array:
    """`x1 / x2`, correctly rounded for real numbers. Integers give the default float."""
    return DIVIDE(x1, x2, out=out)


def floor_divide(x1: ArrayLike, x2: ArrayLike, /, *, out: Array | None = None) -> Array:
    """`x1 // x2`, the quotient rounded down. An integer divided by 0 gives 0."""
    return FLOOR_DIVIDE(x1, x2, out=out)


def remainder(x1: ArrayLike, x2: ArrayLike, /, *, out: Array | None = None) -> Array:
    """`x1 % x2`, which has the sign of `x2`. An integer divided by 0 leaves 0."""
    return REMAINDER(x1, x2, out=out)


def fmod(x1: ArrayLike, x2: ArrayLike, /, *, out: Array | None = None) -> Array:
    """The exact remainder that has the sign of `x1`. An integer divided by 0 leaves 0."""
    return FMOD(x1, x2, out=out)


def reciprocal(x: ArrayLike, /, *, out: Array | None = None) -> Array:
    """`1 / x`. As in NumPy, integers stay integers, so all but 1 and -1 give 0."""
    return RECIPROCAL(x, out=out)


true_divide = divide
mod = remainder
