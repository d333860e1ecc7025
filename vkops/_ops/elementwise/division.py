"""Quotients and remainders."""

import vkops as vk
from vkops._dtypes import int8
from vkops._kernels.elementwise.gradients import binary, holomorphic, same, zero
from vkops._kernels.elementwise.pointwise import TO_DEFAULT_FLOAT, Elementwise
from vkops._ops.ufuncs.declaring import Ops, binary_ufunc, unary_ufunc

__all__ = [
    "divide",
    "divmod",
    "floor_divide",
    "fmod",
    "gcd",
    "lcm",
    "mod",
    "reciprocal",
    "remainder",
    "true_divide",
]


@binary_ufunc
def divide() -> Elementwise:
    """`x1 / x2`, correctly rounded for real numbers. Integers give the default float."""
    return Elementwise(
        "divide",
        "fc",
        holomorphic(lambda g, b: g / b, lambda g, a, b: -g * (a / b / b)),
        converts=TO_DEFAULT_FLOAT,
    )


@binary_ufunc
def floor_divide() -> Elementwise:
    """`x1 // x2`, the quotient rounded down. An integer divided by 0 gives 0."""
    return Elementwise("floor_divide", "iuf", binary(zero, zero), converts={"b": int8})


@binary_ufunc
def remainder() -> Elementwise:
    """`x1 % x2`, which has the sign of `x2`. An integer divided by 0 leaves 0."""
    return Elementwise(
        "remainder", "iuf", binary(same, lambda g, a, b: -g * (a // b)), converts={"b": int8}
    )


@binary_ufunc
def fmod() -> Elementwise:
    """The exact remainder that has the sign of `x1`. An integer divided by 0 leaves 0."""
    return Elementwise(
        "fmod",
        "iuf",
        binary(same, lambda g, a, b, y: -g * vk.rint((a - y) / b)),
        converts={"b": int8},
    )


@unary_ufunc
def reciprocal() -> Elementwise:
    """`1 / x`. As in NumPy, integers stay integers, so all but 1 and -1 give 0."""
    return Elementwise(
        "reciprocal", "iufc", holomorphic(lambda g, y: -g * y * y), converts={"b": int8}
    )


@binary_ufunc
def divmod() -> Ops:
    """`x1 // x2` and `x1 % x2`."""
    return floor_divide._ops[0], remainder._ops[0]


@binary_ufunc
def gcd() -> Elementwise:
    """The greatest common divisor of the magnitudes of two integers."""
    return Elementwise("gcd", "iu", vjp=None)


@binary_ufunc
def lcm() -> Elementwise:
    """The least common multiple of the magnitudes of two integers. It wraps around."""
    return Elementwise("lcm", "iu", vjp=None)


true_divide = divide
mod = remainder
