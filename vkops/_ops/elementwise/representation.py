"""Signs, classes, neighbours and parts: what a number's representation shows."""

from collections.abc import Sequence
from typing import Any

import numpy as np

import vkops as vk
from vkops._array import Array, ArrayLike
from vkops._core.expression import Expr, call, cast
from vkops._core.interpreter import Operand
from vkops._core.operands import as_array, classify, device_of, with_scalars_as
from vkops._core.primitive import ViewPrimitive
from vkops._core.vjp import ComplexVjp, conjugated
from vkops._dtypes import (
    DType,
    Promotable,
    bool_,
    can_cast,
    float32,
    int8,
    int32,
    int64,
    limits_of,
    real_dtype,
)
from vkops._kernels.elementwise.gradients import binary, holomorphic, over, same, unary, zero
from vkops._kernels.elementwise.pointwise import (
    TO_LEAST_FLOAT,
    Elementwise,
    computed_dtype,
    inexact,
    to_bool,
)
from vkops._layout import View
from vkops._ops.creation import zeros
from vkops._ops.ufuncs.declaring import Ops, binary_ufunc, unary_ufunc

__all__ = [
    "abs",
    "absolute",
    "conj",
    "conjugate",
    "copysign",
    "fabs",
    "frexp",
    "imag",
    "isfinite",
    "isinf",
    "isnan",
    "ldexp",
    "negative",
    "nextafter",
    "positive",
    "real",
    "sign",
    "signbit",
    "spacing",
]

# A power of two that takes any float out of range.
_FARTHEST = 4096


class Ldexp(Elementwise):
    """The exponent is an integer of any size, which takes no part in promotion."""

    def resolve(self, *values: Any) -> tuple[list[Operand], DType]:
        device = device_of(values)
        (x, n), (of_x, of_n) = classify(values, device)
        if not can_cast(np.dtype(of_n), int64):
            raise TypeError(
                f"ldexp: the exponent must be an integer that fits int64, not {np.dtype(of_n)}"
            )
        dtype = computed_dtype(self, self.rule_of(device), of_x)
        if isinstance(n, (int, np.integer)):
            n = min(max(int(n), -_FARTHEST), _FARTHEST)
        return with_scalars_as([x], dtype) + with_scalars_as([n], int32), dtype

    def operand_dtypes(self, result: DType, given: Sequence[Promotable]) -> Sequence[DType | None]:
        return result, None

    def expression(self, *operands: Expr, dtype: DType) -> Expr:
        x, n = operands
        if limits_of(n.dtype).max > limits_of(int32).max:
            n = call("minimum", n, n.dtype.type(_FARTHEST))
            n = call("maximum", n, n.dtype.type(-_FARTHEST)) if n.dtype.kind == "i" else n
        return call("ldexp", cast(x, dtype), cast(n, int32))


def _part(view: View, index: int) -> View:
    """The real parts of a complex view, at index 0, or its imaginary parts."""
    strides = tuple(2 * stride for stride in view.strides)
    return View(real_dtype(view.dtype), view.shape, strides, 2 * view.offset + index, view.slot)


PART = ViewPrimitive("complex_part", _part)


def _turning(g: Array, x: Array) -> Array:
    """The gradient through `x / abs(x)`, which only a step across the direction of `x` changes."""
    direction = vk.sign(x)
    return direction * 1j * over(imag(g * vk.conj(direction)), vk.abs(x))


@unary_ufunc
def abs() -> Elementwise:
    """The magnitude, which is real for a complex number. The lowest integer stays as it is."""
    vjp = ComplexVjp("x", x=lambda g, x: real(g) * vk.sign(x))
    return Elementwise("abs", "biufc", vjp, result=real_dtype)


@unary_ufunc
def fabs() -> Elementwise:
    """The magnitude of a real number, as a float."""
    return Elementwise(
        "fabs",
        "f",
        unary(lambda g, x: g * vk.sign(x)),
        converts=TO_LEAST_FLOAT,
        expression=lambda x: call("abs", x),
    )


@unary_ufunc
def negative() -> Elementwise:
    """`-x`. Integers wrap around."""
    return Elementwise("negative", "iufc", holomorphic(lambda g: -g))


@unary_ufunc
def positive() -> Elementwise:
    """`+x`: a copy."""
    return Elementwise("positive", "iufc", holomorphic(same), expression=lambda x: x)


@unary_ufunc
def sign() -> Elementwise:
    """-1, 0, 1 or NaN; for a complex number other than 0, `x / abs(x)`."""
    return Elementwise("sign", "iufc", unary(zero).or_complex(ComplexVjp("x", x=_turning)))


@unary_ufunc
def signbit() -> Elementwise:
    """Whether the sign bit is set, as it is in -0.0."""
    return Elementwise("signbit", "f", vjp=None, converts={"biu": float32}, result=to_bool)


@binary_ufunc
def copysign() -> Elementwise:
    """The magnitude of `x1` with the sign bit of `x2`."""
    return Elementwise(
        "copysign",
        "f",
        binary(lambda g, a, y: g * vk.sign(a) * vk.sign(y), zero),
        converts=TO_LEAST_FLOAT,
    )


@binary_ufunc
def nextafter() -> Elementwise:
    """The float next to `x1` in the direction of `x2`."""
    return Elementwise("nextafter", "f", binary(same, zero), converts=TO_LEAST_FLOAT)


@unary_ufunc
def spacing() -> Elementwise:
    """The step from `x` to the next float away from zero; for float16, as in NumPy, upward."""
    return inexact("spacing", "f", unary(zero))


@unary_ufunc
def frexp() -> Ops:
    """The mantissa, of size from 1/2 up to 1, and the int32 exponent that `ldexp` makes `x` of."""
    vjp = unary(lambda g, x: vk.ldexp(g, -vk.frexp(x)[1]))
    return (
        inexact("frexp", "f", vjp, lambda x: call("mantissa", x)),
        Elementwise("exponent", "f", None, converts=TO_LEAST_FLOAT, result=lambda _: int32),
    )


@binary_ufunc
def ldexp() -> Elementwise:
    """`x1 * 2**x2`, for an integer `x2`, with one rounding."""
    return Ldexp("ldexp", "f", binary(lambda g, b: vk.ldexp(g, b), zero), converts=TO_LEAST_FLOAT)


@unary_ufunc
def isnan() -> Elementwise:
    """Whether `x`, or either part of a complex number, is NaN."""
    return Elementwise("isnan", "biufc", vjp=None, result=to_bool)


@unary_ufunc
def isinf() -> Elementwise:
    """Whether `x`, or either part of a complex number, is infinite."""
    return Elementwise("isinf", "biufc", vjp=None, result=to_bool)


@unary_ufunc
def isfinite() -> Elementwise:
    """Whether `x` has no part that is infinite or NaN."""
    return Elementwise("isfinite", "biufc", vjp=None, result=to_bool)


@unary_ufunc
def conj() -> Elementwise:
    """The complex conjugate; a copy of a real array."""
    return Elementwise(
        "conj",
        "iufc",
        ComplexVjp("x", x=conjugated),
        converts={"b": lambda rule, _: int8 if rule.is_numpy else bool_},
        expression=lambda x: call("conj", x) if x.dtype.kind == "c" else x,
    )


def real(x: ArrayLike, /) -> Array:
    """A view of the real parts; a real array itself."""
    array = as_array(x)
    return PART(array, index=0) if array.dtype.kind == "c" else array


def imag(x: ArrayLike, /) -> Array:
    """A view of the imaginary parts; zeros for a real array."""
    array = as_array(x)
    if array.dtype.kind == "c":
        return PART(array, index=1)
    return zeros(array.shape, array.dtype, device=array.device)


absolute = abs
conjugate = conj
