"""Powers, roots, exponentials and logarithms. All but `pow` give floats for integers."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

import vkops as vk
from vkops._array import Array
from vkops._core.expression import call
from vkops._core.interpreter import Operand
from vkops._dtypes import DType, Promotable, int8
from vkops._kernels.elementwise.gradients import binary, holomorphic, like, over, unary
from vkops._kernels.elementwise.pointwise import TO_DEFAULT_FLOAT, Elementwise, inexact
from vkops._kernels.reduce.checking import CHECK_VALUES
from vkops._ops.ufuncs.declaring import binary_ufunc, unary_ufunc
from vkops._promotion import Rule

__all__ = [
    "cbrt",
    "erf",
    "exp",
    "exp2",
    "expm1",
    "float_power",
    "hypot",
    "log",
    "log1p",
    "log2",
    "log10",
    "logaddexp",
    "logaddexp2",
    "pow",
    "power",
    "rsqrt",
    "sqrt",
]


class Power(Elementwise):
    """Refuses a negative exponent of an integer, as NumPy does."""

    def resolve(self, *values: object) -> tuple[list[Operand], DType]:
        operands, dtype = super().resolve(*values)
        if isinstance(exponent := operands[1], np.signedinteger) and exponent < 0:
            raise ValueError(
                f"pow: an integer cannot be raised to the negative power {exponent}; "
                "make either one a float"
            )
        if dtype.kind == "i" and isinstance(exponent, Array) and exponent.dtype.kind == "i":
            message = "pow: an integer cannot be raised to a negative power; make either a float"
            operands[1] = CHECK_VALUES(exponent < 0, exponent, message=message)
        return operands, dtype


class FloatPower(Elementwise):
    """Computes in the default float at least."""

    def common_dtype(self, rule: Rule, promotables: Sequence[Promotable]) -> DType:
        return rule.result_type(rule.real, *promotables)


def _pow_base(g: Array, a: Array, b: Any) -> Array:
    b = like(b, g)
    # Where b is 0 so is the gradient, and 0 ** -1 must not spoil that.
    return vk.multiply(g * b, a ** vk.where((b == 0) & (a == 0), 1, b - 1))


def _pow_exponent(g: Array, a: Any, b: Array, y: Array) -> Array:
    a = like(a, g)
    return g * y * vk.log(vk.where((a == 0) & (b >= 0), 1, a))


def _share(own: Any, other: Any, unit: float = 1) -> Array:
    """exp(own) / (exp(own) + exp(other)), in units of `unit`, also where both are infinite."""
    gap = vk.where(vk.isinf(own) & (own == other), 0, other - own)
    return vk.exp(-vk.logaddexp(gap if unit == 1 else gap * unit, 0))


POW = Power("pow", "iufc", holomorphic(_pow_base, _pow_exponent), converts={"b": int8})


@binary_ufunc
def pow() -> Elementwise:
    """`x1 ** x2`. A negative real base has a power only if the exponent is whole.

    Integers wrap around. A negative integer exponent raises ValueError: at once if it is a
    number, and by the next read-back if it is in an array.
    """
    return POW


@binary_ufunc
def float_power() -> Elementwise:
    """`x1 ** x2` in the default float or a wider one, so integers may have negative powers."""
    vjp = holomorphic(_pow_base, _pow_exponent)
    return FloatPower("float_power", "fc", vjp, expression=lambda a, b: call("pow", a, b))


@unary_ufunc
def sqrt() -> Elementwise:
    """The square root. For a complex number, the one whose real part is not negative."""
    return inexact("sqrt", "fc", holomorphic(lambda g, y: g / (y + y)))


@unary_ufunc
def rsqrt() -> Elementwise:
    """`1 / sqrt(x)`."""
    return inexact("rsqrt", "f", unary(lambda g, y: g * (y * y * y) * -0.5))


@unary_ufunc
def cbrt() -> Elementwise:
    """The real cube root."""
    return inexact("cbrt", "f", unary(lambda g, y: g / (y * y * 3)))


@binary_ufunc
def hypot() -> Elementwise:
    """`sqrt(x1**2 + x2**2)`, without overflow or underflow on the way."""
    return inexact(
        "hypot", "f", binary(lambda g, a, y: g * over(a, y), lambda g, b, y: g * over(b, y))
    )


@unary_ufunc
def exp() -> Elementwise:
    """`e ** x`."""
    return inexact("exp", "fc", holomorphic(lambda g, y: g * y))


@unary_ufunc
def exp2() -> Elementwise:
    """`2 ** x`."""
    return inexact("exp2", "fc", holomorphic(lambda g, y: g * y * math.log(2)))


@unary_ufunc
def expm1() -> Elementwise:
    """`exp(x) - 1`, accurate near 0."""
    return inexact("expm1", "fc", holomorphic(lambda g, x: g * vk.exp(x)))


@unary_ufunc
def log() -> Elementwise:
    """The natural logarithm. Its complex branch cut is the negative real axis."""
    return inexact("log", "fc", holomorphic(lambda g, x: g / x))


@unary_ufunc
def log2() -> Elementwise:
    """The logarithm to base 2."""
    return inexact("log2", "fc", holomorphic(lambda g, x: g / (x * math.log(2))))


@unary_ufunc
def log10() -> Elementwise:
    """The logarithm to base 10."""
    return inexact("log10", "fc", holomorphic(lambda g, x: g / (x * math.log(10))))


@unary_ufunc
def log1p() -> Elementwise:
    """`log(1 + x)`, accurate near 0."""
    return inexact("log1p", "fc", holomorphic(lambda g, x: g / (x + 1)))


@binary_ufunc
def logaddexp() -> Elementwise:
    """`log(exp(x1) + exp(x2))`, without overflow or underflow on the way."""
    return inexact(
        "logaddexp", "f", binary(lambda g, a, b: g * _share(a, b), lambda g, a, b: g * _share(b, a))
    )


@binary_ufunc
def logaddexp2() -> Elementwise:
    """`log2(2**x1 + 2**x2)`, without overflow or underflow on the way."""
    ln2 = math.log(2)
    vjp = binary(lambda g, a, b: g * _share(a, b, ln2), lambda g, a, b: g * _share(b, a, ln2))
    return inexact("logaddexp2", "f", vjp)


@unary_ufunc
def erf() -> Elementwise:
    """The error function."""
    return Elementwise(
        "erf",
        "f",
        unary(lambda g, x: g * vk.exp(-(x * x)) * (2 / math.sqrt(math.pi))),
        converts=TO_DEFAULT_FLOAT,
    )


power = pow
