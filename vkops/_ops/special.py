"""Elementwise functions that are no ufuncs."""

import math

from vkops._array import Array, ArrayLike
from vkops._core.operands import as_array, as_arrays, device_of
from vkops._default_dtype import rule_of
from vkops._dtypes import DType, accumulator_of, limits_of
from vkops._layout import broadcast_shapes
from vkops._ops.bessel import I0
from vkops._ops.data_types import astype
from vkops._ops.elementwise.choice import where
from vkops._ops.elementwise.comparison import equal
from vkops._ops.elementwise.rounding import trunc
from vkops._ops.elementwise.trigonometry import atan2, sin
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
    return I0(_real("i0", as_array(x)))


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
