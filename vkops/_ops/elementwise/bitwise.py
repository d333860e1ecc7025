"""Operations on bits and on truth values."""

from collections.abc import Sequence

from vkops._core.interpreter import Operand
from vkops._core.operands import classify, device_of, with_scalars_as
from vkops._dtypes import DType, Promotable, bool_, int8, uint8
from vkops._kernels.elementwise.pointwise import Elementwise, to_bool
from vkops._ops.ufuncs.declaring import binary_ufunc, unary_ufunc
from vkops._promotion import Rule

__all__ = [
    "bitwise_and",
    "bitwise_count",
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

    def __init__(self, name: str) -> None:
        super().__init__(name, "b", vjp=None, result=to_bool)

    def common_dtype(self, rule: Rule, promotables: Sequence[Promotable]) -> DType:
        return bool_

    def resolve(self, *values: object) -> tuple[list[Operand], DType]:
        operands, _ = classify(values, device_of(values))
        return with_scalars_as(operands, bool_), bool_


@binary_ufunc
def bitwise_and() -> Elementwise:
    """`x1 & x2`, for integers and bools."""
    return Elementwise("bitwise_and", "biu", vjp=None)


@binary_ufunc
def bitwise_or() -> Elementwise:
    """`x1 | x2`, for integers and bools."""
    return Elementwise("bitwise_or", "biu", vjp=None)


@binary_ufunc
def bitwise_xor() -> Elementwise:
    """`x1 ^ x2`, for integers and bools."""
    return Elementwise("bitwise_xor", "biu", vjp=None)


@unary_ufunc
def bitwise_invert() -> Elementwise:
    """`~x`, for integers and bools."""
    return Elementwise("bitwise_invert", "biu", vjp=None)


@binary_ufunc
def bitwise_left_shift() -> Elementwise:
    """`x1 << x2`. A count that is negative, or the width or more, gives 0."""
    return Elementwise("bitwise_left_shift", "iu", vjp=None, converts={"b": int8})


@binary_ufunc
def bitwise_right_shift() -> Elementwise:
    """`x1 >> x2`. A count that is negative, or the width or more, leaves the sign: 0 or -1."""
    return Elementwise("bitwise_right_shift", "iu", vjp=None, converts={"b": int8})


@unary_ufunc
def bitwise_count() -> Elementwise:
    """The number of ones among the bits of `abs(x)`, as uint8."""
    return Elementwise("bitwise_count", "iu", None, converts={"b": int8}, result=lambda _: uint8)


@binary_ufunc
def logical_and() -> Elementwise:
    """Whether both are nonzero."""
    return Logical("logical_and")


@binary_ufunc
def logical_or() -> Elementwise:
    """Whether either is nonzero."""
    return Logical("logical_or")


@binary_ufunc
def logical_xor() -> Elementwise:
    """Whether exactly one is nonzero."""
    return Logical("logical_xor")


@unary_ufunc
def logical_not() -> Elementwise:
    """Whether `x` is zero."""
    return Logical("logical_not")


invert = bitwise_not = bitwise_invert
left_shift = bitwise_left_shift
right_shift = bitwise_right_shift
