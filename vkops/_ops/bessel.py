"""The Bessel functions that NumPy's `i0` and `kaiser` need, and slopes that the others share."""

import math

from vkops._array import Array
from vkops._dtypes import limits_of
from vkops._kernels.elementwise.gradients import unary
from vkops._kernels.elementwise.special import Special, slope
from vkops._ops.elementwise.choice import where
from vkops._ops.elementwise.exponentials import exp, sqrt
from vkops._ops.polynomials import horner

_HANKEL_TERMS = 20


def over_x(order_one: Array, x: Array, sign: int, scale: Array | int = 1) -> Array:
    """J1 (for a `sign` of -1) or I1 over x, both times `scale`. Next to 0 it takes the series."""
    is_small = abs(x) < math.cbrt(16 * limits_of(x.dtype).eps) ** 0.5
    near = where(is_small, x, 0)
    square = near * near
    series = 0.5 + square * (sign / 16 + square / 384)
    return where(is_small, series * scale, order_one / where(is_small, 1, x))


def scaled_slope(difference: Array, x: Array, order: int, kind: int) -> Array:
    """The slope of the scaled I (for a `kind` of 1) or K (for 2), at an x that is not negative.

    That is a `difference` of such functions. Far out, where it cancels, it is the derivative of
    Hankel's expansion.
    """
    sign, term = (-1, 1 / math.sqrt(2 * math.pi)) if kind == 1 else (1, math.sqrt(math.pi / 2))
    terms: list[float] = []
    for k in range(_HANKEL_TERMS):
        terms.insert(0, -(k + 0.5) * term)
        term *= sign * (4 * order**2 - (2 * k + 1) ** 2) / (8 * (k + 1))
    is_far = x > -0.7 * math.log(limits_of(x.dtype).eps)
    far = where(is_far, x, 1)
    return where(is_far, horner(1 / far, terms, x.dtype) / far / sqrt(far), difference)


def _i0e_slope(x: Array) -> Array:
    size = abs(x)
    right = scaled_slope(I1E(size) - I0E(size), size, 0, 1)
    return where(x == 0, I1E(x), where(x < 0, -right, right))


def _i1e_slope(x: Array) -> Array:
    scaled, size = I1E(x), abs(x)
    return scaled_slope(I0E(x) - abs(scaled) - over_x(scaled, x, 1, exp(-size)), size, 1, 1)


def _i1_slope(x: Array) -> Array:
    whole = I0(x)
    return where(whole == math.inf, whole, whole - over_x(I1(x), x, 1))


I0: Special = Special("i0", unary(slope(lambda x: I1(x))))
I1: Special = Special("i1", unary(slope(_i1_slope)))
I0E: Special = Special("i0e", unary(slope(_i0e_slope)))
I1E: Special = Special("i1e", unary(slope(_i1e_slope)))
