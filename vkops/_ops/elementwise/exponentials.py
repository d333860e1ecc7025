"""Powers, roots, exponentials and logarithms. All but `pow` give floats for integers."""

import numpy as np

from vkops._array import Array, ArrayLike
from vkops._core.interpreter import Operand
from vkops._dtypes import DType, int8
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


POW = Power("pow", "iufc", converts={"b": int8})
SQRT = inexact("sqrt", "fc")
RSQRT = inexact("rsqrt", "f")
HYPOT = inexact("hypot", "f")
EXP = inexact("exp", "fc")
EXP2 = inexact("exp2", "fc")
EXPM1 = inexact("expm1", "fc")
LOG = inexact("log", "fc")
LOG2 = inexact("log2", "fc")
LOG10 = inexact("log10", "fc")
LOG1P = inexact("log1p", "fc")
LOGADDEXP = inexact("logaddexp", "f")
ERF = Elementwise("erf", "f", converts=TO_DEFAULT_FLOAT)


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
