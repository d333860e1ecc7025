"""Powers, roots, exponentials and logarithms. All but `pow` give floats for integers."""

import math
from typing import Any

import numpy as np

import vkops as vk
from vkops._array import Array, ArrayLike
from vkops._core.interpreter import Operand
from vkops._dtypes import DType, int8
from vkops._kernels.elementwise.gradients import binary, like, over, unary
from vkops._kernels.elementwise.pointwise import TO_DEFAULT_FLOAT, Elementwise, inexact
from vkops._kernels.reduce.checking import CHECK_VALUES

__all__ = [
    "erf",
    "exp",
    "exp2",
    "expm1",
    "hypot",
    "log",
    "log1p",
    "log2",
    "log10",
    "logaddexp",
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


def _pow_base(g: Array, a: Array, b: Any) -> Array:
    b = like(b, g)
    # Where b is 0 so is the gradient, and 0 ** -1 must not spoil that.
    return vk.multiply(g * b, a ** vk.where((b == 0) & (a == 0), 1, b - 1))


def _pow_exponent(g: Array, a: Any, b: Array, y: Array) -> Array:
    a = like(a, g)
    return g * y * vk.log(vk.where((a == 0) & (b >= 0), 1, a))


def _share(own: Any, other: Any) -> Array:
    """exp(own) / (exp(own) + exp(other)), also where both are infinite."""
    both = vk.isinf(own) & (own == other)
    return vk.exp(-vk.logaddexp(vk.where(both, 0, other - own), 0))


POW = Power("pow", "iufc", binary(_pow_base, _pow_exponent), converts={"b": int8})
SQRT = inexact("sqrt", "fc", unary(lambda g, y: g / (y + y)))
RSQRT = inexact("rsqrt", "f", unary(lambda g, y: g * (y * y * y) * -0.5))
HYPOT = inexact(
    "hypot", "f", binary(lambda g, a, y: g * over(a, y), lambda g, b, y: g * over(b, y))
)
EXP = inexact("exp", "fc", unary(lambda g, y: g * y))
EXP2 = inexact("exp2", "fc", unary(lambda g, y: g * y * math.log(2)))
EXPM1 = inexact("expm1", "fc", unary(lambda g, x: g * vk.exp(x)))
LOG = inexact("log", "fc", unary(lambda g, x: g / x))
LOG2 = inexact("log2", "fc", unary(lambda g, x: g / (x * math.log(2))))
LOG10 = inexact("log10", "fc", unary(lambda g, x: g / (x * math.log(10))))
LOG1P = inexact("log1p", "fc", unary(lambda g, x: g / (x + 1)))
LOGADDEXP = inexact(
    "logaddexp", "f", binary(lambda g, a, b: g * _share(a, b), lambda g, a, b: g * _share(b, a))
)
ERF = Elementwise(
    "erf",
    "f",
    unary(lambda g, x: g * vk.exp(-(x * x)) * (2 / math.sqrt(math.pi))),
    converts=TO_DEFAULT_FLOAT,
)


def pow(x1: ArrayLike, x2: ArrayLike, /, *, out: Array | None = None) -> Array:
    """`x1 ** x2`. A negative real base has a power only if the exponent is whole.

    Integers wrap around. A negative integer exponent raises ValueError: at once if it is a
    number, and by the next read-back if it is in an array.
    """
    return POW(x1, x2, out=out)


def sqrt(x: ArrayLike, /, *, out: Array | None = None) -> Array:
    """The square root. For a complex number, the one whose real part is not negative."""
    return SQRT(x, out=out)


def rsqrt(x: ArrayLike, /, *, out: Array | None = None) -> Array:
    """`1 / sqrt(x)`."""
    return RSQRT(x, out=out)


def hypot(x1: ArrayLike, x2: ArrayLike, /, *, out: Array | None = None) -> Array:
    """`sqrt(x1**2 + x2**2)`, without overflow or underflow on the way."""
    return HYPOT(x1, x2, out=out)


def exp(x: ArrayLike, /, *, out: Array | None = None) -> Array:
    """`e ** x`."""
    return EXP(x, out=out)


def exp2(x: ArrayLike, /, *, out: Array | None = None) -> Array:
    """`2 ** x`."""
    return EXP2(x, out=out)


def expm1(x: ArrayLike, /, *, out: Array | None = None) -> Array:
    """`exp(x) - 1`, accurate near 0."""
    return EXPM1(x, out=out)


def log(x: ArrayLike, /, *, out: Array | None = None) -> Array:
    """The natural logarithm. Its complex branch cut is the negative real axis."""
    return LOG(x, out=out)


def log2(x: ArrayLike, /, *, out: Array | None = None) -> Array:
    """The logarithm to base 2."""
    return LOG2(x, out=out)


def log10(x: ArrayLike, /, *, out: Array | None = None) -> Array:
    """The logarithm to base 10."""
    return LOG10(x, out=out)


def log1p(x: ArrayLike, /, *, out: Array | None = None) -> Array:
    """`log(1 + x)`, accurate near 0."""
    return LOG1P(x, out=out)


def logaddexp(x1: ArrayLike, x2: ArrayLike, /, *, out: Array | None = None) -> Array:
    """`log(exp(x1) + exp(x2))`, without overflow or underflow on the way."""
    return LOGADDEXP(x1, x2, out=out)


def erf(x: ArrayLike, /, *, out: Array | None = None) -> Array:
    """The error function."""
    return ERF(x, out=out)


power = pow
