"""Rounding to whole numbers and to decimal places."""

import math
import operator
from typing import Any, SupportsIndex

from vkops._array import Array, ArrayLike
from vkops._core.expression import Expr, by_parts, call, cast, select
from vkops._core.interpreter import Operand
from vkops._core.operands import as_array
from vkops._core.vjp import ComplexVjp
from vkops._dtypes import (
    DType,
    accumulator_of,
    bfloat16,
    bool_,
    is_floating,
    is_inexact,
    limits_of,
    real_dtype,
)
from vkops._kernels.elementwise.gradients import same, unary, zero
from vkops._kernels.elementwise.pointwise import TO_LEAST_FLOAT, Elementwise, inexact
from vkops._ops.ufuncs.declaring import Ops, unary_ufunc

__all__ = ["around", "ceil", "floor", "modf", "rint", "round", "trunc"]

# The highest power of ten that a Python float holds.
_MAX_DECIMALS = 308


def _to_whole(name: str) -> Elementwise:
    """An op that rounds floats, and copies integers."""
    return Elementwise(
        name, "biuf", unary(zero), expression=lambda x: call(name, x) if is_floating(x.dtype) else x
    )


class Round(Elementwise):
    """`round(x, decimals)`. The powers of ten are operands, so all places share one kernel."""

    def resolve(self, *values: Any) -> tuple[list[Operand], DType]:
        x, decimals = values
        operands, dtype = super().resolve(x)
        decimals = operator.index(decimals)
        power = 10 ** abs(decimals) if abs(decimals) <= _MAX_DECIMALS else math.inf
        if dtype.kind in "iu":
            # Multiples of a power that does not fit are all 0.
            multiple = 1 if decimals >= 0 else power if power <= limits_of(dtype).max else 0
            return [*operands, dtype.type(multiple)], dtype
        real = real_dtype(dtype)
        # bfloat16 has too few digits to scale a value in, and float16 too little range.
        if real == bfloat16 or power > limits_of(real).max:
            real = accumulator_of(real)
        highest = limits_of(real).max
        scale = power if power <= highest else math.inf
        factors = (scale, 1, 1) if decimals >= 0 else (1, scale, min(scale, highest))
        return [*operands, *map(real.type, factors)], dtype

    def expression(self, *operands: Expr, dtype: DType) -> Expr:
        x, *factors = operands
        if dtype.kind in "iu":
            return call("round_to_multiple", cast(x, dtype), *factors)
        up, down, back_up = factors

        def rounded(part: Expr) -> Expr:
            scaled = call("divide", call("multiply", cast(part, up.dtype), up), down)
            result = call("divide", call("multiply", call("rint", scaled), back_up), up)
            # A value that overflows when scaled has no digits at that place.
            return select(call("isfinite", scaled, dtype=bool_), cast(result, part.dtype), part)

        return by_parts(rounded, cast(x, dtype))


RINT = Elementwise(
    "rint",
    "fc",
    ComplexVjp("x", x=zero),
    converts=TO_LEAST_FLOAT,
    expression=lambda x: by_parts(lambda part: call("rint", part), x),
)
ROUND = Round("round", "iufc", ComplexVjp("x *scales", x=zero), converts=TO_LEAST_FLOAT)


@unary_ufunc
def ceil() -> Elementwise:
    """The least whole number that is not below `x`. Integers keep their dtype."""
    return _to_whole("ceil")


@unary_ufunc
def floor() -> Elementwise:
    """The greatest whole number that is not above `x`. Integers keep their dtype."""
    return _to_whole("floor")


@unary_ufunc
def trunc() -> Elementwise:
    """`x` without its fraction. Integers keep their dtype."""
    return _to_whole("trunc")


@unary_ufunc
def rint() -> Elementwise:
    """The nearest whole number, as a float. Ties go to the even one."""
    return RINT


def _fraction(x: Expr) -> Expr:
    whole, nought = call("trunc", x), x.dtype.type(0)
    rest = select(call("isinf", x, dtype=bool_), nought, call("subtract", x, whole))
    # A subnormal number does not pass through the subtraction, which may flush it.
    return select(call("equal", whole, nought, dtype=bool_), x, call("copysign", rest, x))


@unary_ufunc
def modf() -> Ops:
    """The fraction of `x` and its whole part, as floats with its sign."""
    return (
        inexact("modf", "f", unary(same), _fraction),
        inexact("modf's whole part", "f", unary(zero), lambda x: call("trunc", x)),
    )


def round(a: ArrayLike, decimals: SupportsIndex = 0, out: Array | None = None) -> Array:
    """`a` rounded to `decimals` places, which may be negative. Ties go to the even digit.

    Floats are scaled by a power of ten in their own dtype, as in NumPy, and bfloat16 in float32.
    Integers stay exact.
    """
    array = as_array(a)
    if operator.index(decimals) == 0 and is_inexact(array.dtype):
        return RINT(array, out=out)
    return ROUND(array, decimals, out=out)


around = round
