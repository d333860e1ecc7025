"""Signs, classes, neighbours and parts: what a number's representation shows."""

import vkops as vk
from vkops._array import Array, ArrayLike
from vkops._core.expression import call
from vkops._core.operands import as_array
from vkops._core.primitive import ViewPrimitive
from vkops._dtypes import bool_, float32, int8, real_dtype
from vkops._kernels.elementwise.gradients import binary, same, unary, zero
from vkops._kernels.elementwise.pointwise import TO_LEAST_FLOAT, Elementwise, to_bool
from vkops._layout import View
from vkops._ops.creation import zeros

__all__ = [
    "abs",
    "absolute",
    "conj",
    "conjugate",
    "copysign",
    "fabs",
    "imag",
    "isfinite",
    "isinf",
    "isnan",
    "negative",
    "nextafter",
    "positive",
    "real",
    "sign",
    "signbit",
]


def _part(view: View, index: int) -> View:
    """The real parts of a complex view, at index 0, or its imaginary parts."""
    strides = tuple(2 * stride for stride in view.strides)
    return View(real_dtype(view.dtype), view.shape, strides, 2 * view.offset + index, view.slot)


ABS = Elementwise("abs", "biufc", unary(lambda g, x: g * vk.sign(x)), result=real_dtype)
FABS = Elementwise(
    "fabs",
    "f",
    unary(lambda g, x: g * vk.sign(x)),
    converts=TO_LEAST_FLOAT,
    expression=lambda x: call("abs", x),
)
NEGATIVE = Elementwise("negative", "iufc", unary(lambda g: -g))
POSITIVE = Elementwise("positive", "iufc", unary(same), expression=lambda x: x)
SIGN = Elementwise("sign", "iufc", unary(zero))
SIGNBIT = Elementwise("signbit", "f", vjp=None, converts={"biu": float32}, result=to_bool)
COPYSIGN = Elementwise(
    "copysign",
    "f",
    binary(lambda g, a, y: g * vk.sign(a) * vk.sign(y), zero),
    converts=TO_LEAST_FLOAT,
)
NEXTAFTER = Elementwise("nextafter", "f", binary(same, zero), converts=TO_LEAST_FLOAT)
ISNAN = Elementwise("isnan", "biufc", vjp=None, result=to_bool)
ISINF = Elementwise("isinf", "biufc", vjp=None, result=to_bool)
ISFINITE = Elementwise("isfinite", "biufc", vjp=None, result=to_bool)
CONJ = Elementwise(
    "conj",
    "iufc",
    unary(same),
    converts={"b": lambda rule, _: int8 if rule.is_numpy else bool_},
    expression=lambda x: call("conj", x) if x.dtype.kind == "c" else x,
)
PART = ViewPrimitive("complex_part", _part)


def abs(x: ArrayLike, /, *, out: Array | None = None) -> Array:
    """The magnitude, which is real for a complex number. The lowest integer stays as it is."""
    return ABS(x, out=out)


def fabs(x: ArrayLike, /, *, out: Array | None = None) -> Array:
    """The magnitude of a real number, as a float."""
    return FABS(x, out=out)


def negative(x: ArrayLike, /, *, out: Array | None = None) -> Array:
    """`-x`. Integers wrap around."""
    return NEGATIVE(x, out=out)


def positive(x: ArrayLike, /, *, out: Array | None = None) -> Array:
    """`+x`: a copy."""
    return POSITIVE(x, out=out)


def sign(x: ArrayLike, /, *, out: Array | None = None) -> Array:
    """-1, 0, 1 or NaN; for a complex number other than 0, `x / abs(x)`."""
    return SIGN(x, out=out)


def signbit(x: ArrayLike, /, *, out: Array | None = None) -> Array:
    """Whether the sign bit is set, as it is in -0.0."""
    return SIGNBIT(x, out=out)


def copysign(x1: ArrayLike, x2: ArrayLike, /, *, out: Array | None = None) -> Array:
    """The magnitude of `x1` with the sign bit of `x2`."""
    return COPYSIGN(x1, x2, out=out)


def nextafter(x1: ArrayLike, x2: ArrayLike, /, *, out: Array | None = None) -> Array:
    """The float next to `x1` in the direction of `x2`."""
    return NEXTAFTER(x1, x2, out=out)


def isnan(x: ArrayLike, /, *, out: Array | None = None) -> Array:
    """Whether `x`, or either part of a complex number, is NaN."""
    return ISNAN(x, out=out)


def isinf(x: ArrayLike, /, *, out: Array | None = None) -> Array:
    """Whether `x`, or either part of a complex number, is infinite."""
    return ISINF(x, out=out)


def isfinite(x: ArrayLike, /, *, out: Array | None = None) -> Array:
    """Whether `x` has no part that is infinite or NaN."""
    return ISFINITE(x, out=out)


def conj(x: ArrayLike, /, *, out: Array | None = None) -> Array:
    """The complex conjugate; a copy of a real array."""
    return CONJ(x, out=out)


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
