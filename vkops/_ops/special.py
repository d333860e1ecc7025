"""Elementwise functions that are no ufuncs."""

import functools
import math
from collections.abc import Callable

from vkops._array import Array, ArrayLike
from vkops._core.operands import as_array, as_arrays, device_of
from vkops._default_dtype import rule_of
from vkops._dtypes import DType, accumulator_of, limits_of
from vkops._layout import broadcast_shapes
from vkops._ops.data_types import astype
from vkops._ops.elementwise.choice import where
from vkops._ops.elementwise.comparison import equal
from vkops._ops.elementwise.exponentials import exp, sqrt
from vkops._ops.elementwise.rounding import trunc
from vkops._ops.elementwise.trigonometry import atan2, sin
from vkops._ops.polynomials import horner
from vkops._ops.statistics.reductions import all

__all__ = [
    "angle",
    "array_equiv",
    "fix",
    "i0",
    "iscomplex",
    "isneginf",
    "isposinf",
    "isreal",
    "real_if_close",
    "sinc",
]


def angle(z: ArrayLike, deg: bool = False) -> Array:
    """The argument of a complex number, from -pi to pi, or with `deg` in degrees."""
    x = as_array(z)
    radians = atan2(x.imag, x.real) if x.dtype.kind == "c" else atan2(0, x)
    return radians * (180 / math.pi) if deg else radians


def sinc(x: ArrayLike) -> Array:
    """The normalized sinc function: `sin(pi * x) / (pi * x)`, and 1 at 0."""
    values, dtype = _widened(x)
    at_zero = values == 0
    turned = where(at_zero, 1, values * math.pi)
    return astype(where(at_zero, 1, sin(turned) / turned), dtype, copy=False)


def i0(x: ArrayLike) -> Array:
    """The modified Bessel function of the first kind and order 0, of real numbers."""
    values, dtype = _widened(x)
    factor, exponent = i0_in_parts(_real("i0", values))
    # In halves, because the function is finite for a little longer than the exponential is.
    half = exp(exponent / 2)
    return astype(half * factor * half, dtype, copy=False)


def i0_in_parts(x: Array) -> tuple[Array, Array]:
    """A factor and an exponent, neither of which overflows: `i0(x)` is `factor * exp(exponent)`.

    Small values take the power series, and large ones Hankel's asymptotic expansion.
    """
    limit, series, expansion = _i0_coefficients(x.dtype)
    size = abs(x)
    is_small = size <= limit
    near, far = where(is_small, size, 0) / limit, where(is_small, limit, size)
    small = horner(near * near, series, x.dtype)
    large = horner(limit / far, expansion, x.dtype) / sqrt(far)
    return where(is_small, small, large), where(is_small, 0, size)


@functools.cache
def _i0_coefficients(dtype: DType) -> tuple[int, list[float], list[float]]:
    """Where the two series meet, and their coefficients in `(x / limit)**2` and in `limit / x`."""
    eps = limits_of(dtype).eps
    # The expansion diverges after a term of about exp(-2 x). A power of two divides exactly.
    limit = 2 ** math.ceil(math.log2(-math.log(eps) / 2 + 1))

    def terms(term: Callable[[int], float]) -> list[float]:
        found = [term(0)]
        while found[0] > sum(found) * eps / 4:
            found.insert(0, term(len(found)))
        return found

    series = terms(lambda k: (limit // 2) ** (2 * k) / math.factorial(k) ** 2)
    expansion = terms(lambda k: math.comb(2 * k, k) ** 2 * math.factorial(k) / (32 * limit) ** k)
    return limit, series, [each / math.sqrt(2 * math.pi) for each in expansion]


def fix(x: ArrayLike, out: Array | None = None) -> Array:
    """The nearest whole number towards 0, as `trunc` gives it."""
    return trunc(x, out=out)


def isposinf(x: ArrayLike, out: Array | None = None) -> Array:
    """Whether a real number is positive infinity."""
    return equal(_real("isposinf", as_array(x, device_of([out]))), math.inf, out=out)


def isneginf(x: ArrayLike, out: Array | None = None) -> Array:
    """Whether a real number is negative infinity."""
    return equal(_real("isneginf", as_array(x, device_of([out]))), -math.inf, out=out)


def iscomplex(x: ArrayLike) -> Array:
    """Whether each element has an imaginary part other than 0."""
    return as_array(x).imag != 0


def isreal(x: ArrayLike) -> Array:
    """Whether each element has 0 as its imaginary part."""
    return ~iscomplex(x)


def real_if_close(a: ArrayLike, tol: float = 100) -> Array:
    """The real parts if every imaginary part is smaller than `tol`, and otherwise `a`.

    A `tol` above 1 counts machine epsilons. A complex array makes it wait for the device.
    """
    z = as_array(a)
    if z.dtype.kind != "c":
        return z
    bound = tol * limits_of(z.dtype).eps if tol > 1 else tol
    return z.real if all(abs(z.imag) < bound) else z


def array_equiv(a1: ArrayLike, a2: ArrayLike) -> bool:
    """Whether two arrays broadcast together, and are then equal. It waits for the device."""
    try:
        a, b = as_arrays(a1, a2)
        broadcast_shapes("array_equiv", a.shape, b.shape)
    except ValueError:
        return False
    return bool(all(equal(a, b)))


def _widened(x: ArrayLike) -> tuple[Array, DType]:
    """The values in the float to compute in, and the float to round the result to."""
    values = as_array(x)
    dtype = rule_of(values.device).floating(values.dtype)
    return astype(values, accumulator_of(dtype), copy=False), dtype


def _real(op: str, x: Array) -> Array:
    if x.dtype.kind == "c":
        raise TypeError(f"{op}: dtype {x.dtype} is not supported")
    return x
