"""Operations on bits and on truth values."""

from vkops._array import Array, ArrayLike
from vkops._core.interpreter import Operand
from vkops._core.operands import classify, device_of, with_scalars_as
from vkops._dtypes import DType, bool_, int8
from vkops._kernels.elementwise.pointwise import Elementwise

__all__ = [
    "bitwise_and",
    "bitwise_invert",
    "bitwise_left_shift",
    "bitwise_not",
    "bitwise_or",
    "bitwise_right_shift",
    "bitwise_xor",
    "invert",
    "left_shift",
    "logical_and",
    "logical_not",
    "logical_or",
    "logical_xor",
    "right_shift",
]


class Logical(Elementwise):
    """Each operand becomes a truth value by itself, so they need no common dtype."""

    def resolve(self, *values: object) -> tuple[list[Operand], DType]:
        operands, _ = classify(values, device_of(values))
        return with_scalars_as(operands, bool_), bool_


BITWISE_AND = Elementwise("bitwise_and", "biu", vjp=None)
BITWISE_OR = Elementwise("bitwise_or", "biu", vjp=None)
BITWISE_XOR = Elementwise("bitwise_xor", "biu", vjp=None)
BITWISE_INVERT = Elementwise("bitwise_invert", "biu", vjp=None)
BITWISE_LEFT_SHIFT = Elementwise("bitwise_left_shift", "iu", vjp=None, converts={"b": int8})
BITWISE_RIGHT_SHIFT = Elementwise("bitwise_right_shift", "iu", vjp=None, converts={"b": int8})
LOGICAL_AND = Logical("logical_and", "b", vjp=None)
LOGICAL_OR = Logical("logical_or", "b", vjp=None)
LOGICAL_XOR = Logical("logical_xor", "b", vjp=None)
LOGICAL_NOT = Logical("logical_not", "b", vjp=None)


def bitwise_and(x1: ArrayLike, x2: ArrayLike, /, *, out: Array | None = None) -> Array:
    """`x1 & x2`, for integers and bools."""
    return BITWISE_AND(x1, x2, out=out)


def bitwise_or(x1: ArrayLike, x2: ArrayLike, /, *, out: Array | None = None) -> Array:
    """`x1 | x2`, for integers and bools."""
    return BITWISE_OR(x1, x2, out=out)


def bitwise_xor(x1: ArrayLike, x2: ArrayLike, /, *, out: Array | None = None) -> Array:
    """`x1 ^ x2`, for integers and bools."""
    return BITWISE_XOR(x1, x2, out=out)


def bitwise_invert(x: ArrayLike, /, *, out: Array | None = None) -> Array:
    """`~x`, for integers and bools."""
    return BITWISE_INVERT(x, out=out)


def bitwise_left_shift(x1: ArrayLike, x2: ArrayLike, /, *, out: Array | None = None) -> Array:
    """`x1 << x2`. A count that is negative, or the width or more, gives 0."""
    return BITWISE_LEFT_SHIFT(x1, x2, out=out)


def bitwise_right_shift(x1: ArrayLike, x2: ArrayLike, /, *, out: Array | None = None) -> Array:
    """`x1 >> x2`. A count that is negative, or the width or more, leaves the sign: 0 or -1."""
    return BITWISE_RIGHT_SHIFT(x1, x2, out=out)


def logical_and(x1: ArrayLike, x2: ArrayLike, /, *, out: Array | None = None) -> Array:
    """Whether both are nonzero."""
    return LOGICAL_AND(x1, x2, out=out)


def logical_or(x1: ArrayLike, x2: ArrayLike, /, *, out: Array | None = None) -> Array:
    """Whether either is nonzero."""
    return LOGICAL_OR(x1, x2, out=out)


def logical_xor(x1: ArrayLike, x2: ArrayLike, /, *, out: Array | None = None) -> Array:
    """Whether exactly one is nonzero."""
    return LOGICAL_XOR(x1, x2, out=out)


def logical_not(x: ArrayLike, /, *, out: Array | None = None) -> Array:
    """Whether `x` is zero."""
    return LOGICAL_NOT(x, out=out)


invert = bitwise_not = bitwise_invert
left_shift = bitwise_left_shift
right_shift = bitwise_right_shift
