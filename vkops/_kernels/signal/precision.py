"""Arithmetic of many digits on the host, for what depends on a filter's coefficients alone.

Arrays hold objects: `Decimal`, or `Complex` where there is an imaginary part.
"""

import decimal
from contextlib import AbstractContextManager
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Wide: TypeAlias = NDArray[Any]


def digits(count: int) -> AbstractContextManager[decimal.Context]:
    """A block with this precision, in which nothing overflows or raises."""
    limits = decimal.MIN_EMIN, decimal.MAX_EMAX
    return decimal.localcontext(decimal.Context(count, decimal.ROUND_HALF_EVEN, *limits, traps=[]))


@dataclass(frozen=True, slots=True)
class Complex:
    real: Decimal
    imag: Decimal

    def conjugate(self) -> "Complex":
        return Complex(self.real, -self.imag)

    def __complex__(self) -> complex:
        return complex(self.real, self.imag)

    def __abs__(self) -> Decimal:
        return (self * self.conjugate()).real.sqrt()

    def __neg__(self) -> "Complex":
        return Complex(-self.real, -self.imag)

    def __pos__(self) -> "Complex":
        return Complex(+self.real, +self.imag)

    def __add__(self, other: Any) -> "Complex":
        return Complex(self.real + other.real, self.imag + other.imag)

    def __sub__(self, other: Any) -> "Complex":
        return Complex(self.real - other.real, self.imag - other.imag)

    def __rsub__(self, other: Any) -> "Complex":
        return Complex(other - self.real, -self.imag)

    def __mul__(self, other: Any) -> "Complex":
        a, b, c, d = self.real, self.imag, other.real, other.imag
        return Complex(a * c - b * d, a * d + b * c)

    def __truediv__(self, other: Any) -> "Complex":
        top, bottom = self * other.conjugate(), (other * other.conjugate()).real
        return Complex(top.real / bottom, top.imag / bottom)

    def __rtruediv__(self, other: Any) -> "Complex":
        return Complex(Decimal(other), Decimal(0)) / self

    __radd__, __rmul__ = __add__, __mul__


def widened(values: NDArray[Any]) -> Wide:
    """Doubles or complex doubles, exactly. What is wide stays so."""
    if values.dtype == object:
        return values
    exact = Decimal.from_float
    wide = [Complex(exact(v.real), exact(v.imag)) if v.imag else exact(v.real) for v in values.flat]
    return np.array(wide, object).reshape(values.shape)


def rounded(values: Wide) -> NDArray[Any]:
    """As doubles, or as complex doubles if any is complex."""
    is_complex = values.dtype.kind == "c" or Complex in map(type, values.flat)
    return values.astype(complex if is_complex else float)


def exponent_of(value: Decimal) -> int:
    """About the binary logarithm of a magnitude; 0 for what has none."""
    return value.adjusted() * 10 // 3 if value.is_normal() else 0
