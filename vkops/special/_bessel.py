"""Bessel functions of orders 0 and 1, of real numbers."""

from vkops._kernels.elementwise.gradients import unary
from vkops._kernels.elementwise.pointwise import Elementwise
from vkops._kernels.elementwise.special import Special, slope
from vkops._ops.bessel import I0, I0E, I1, I1E, over_x, scaled_slope
from vkops._ops.ufuncs.declaring import unary_ufunc

__all__ = ["i0", "i0e", "i1", "i1e", "j0", "j1", "k0", "k0e", "k1", "k1e", "y0", "y1"]


@unary_ufunc
def j0() -> Elementwise:
    """The Bessel function of the first kind and order 0."""
    return Special("j0", unary(slope(lambda x: -j1(x))))


@unary_ufunc
def j1() -> Elementwise:
    """The Bessel function of the first kind and order 1."""
    return Special("j1", unary(slope(lambda x: j0(x) - over_x(j1(x), x, -1))))


@unary_ufunc
def y0() -> Elementwise:
    """The Bessel function of the second kind and order 0. It is NaN below 0."""
    return Special("y0", unary(slope(lambda x: -y1(x))))


@unary_ufunc
def y1() -> Elementwise:
    """The Bessel function of the second kind and order 1. It is NaN below 0."""
    return Special("y1", unary(slope(lambda x: y0(x) - y1(x) / x)))


@unary_ufunc
def i0() -> Elementwise:
    """The modified Bessel function of the first kind and order 0."""
    return I0


@unary_ufunc
def i1() -> Elementwise:
    """The modified Bessel function of the first kind and order 1."""
    return I1


@unary_ufunc
def i0e() -> Elementwise:
    """`exp(-abs(x)) * i0(x)`, which does not overflow."""
    return I0E


@unary_ufunc
def i1e() -> Elementwise:
    """`exp(-abs(x)) * i1(x)`, which does not overflow."""
    return I1E


@unary_ufunc
def k0() -> Elementwise:
    """The modified Bessel function of the second kind and order 0. It is NaN below 0."""
    return Special("k0", unary(slope(lambda x: -k1(x))))


@unary_ufunc
def k1() -> Elementwise:
    """The modified Bessel function of the second kind and order 1. It is NaN below 0."""
    return Special("k1", unary(slope(lambda x: -k0(x) - k1(x) / x)))


@unary_ufunc
def k0e() -> Elementwise:
    """`exp(x) * k0(x)`, which does not underflow."""
    return Special("k0e", unary(slope(lambda x: scaled_slope(k0e(x) - k1e(x), x, 0, 2))))


@unary_ufunc
def k1e() -> Elementwise:
    """`exp(x) * k1(x)`, which does not underflow."""
    return Special(
        "k1e", unary(slope(lambda x: scaled_slope(k1e(x) - k0e(x) - k1e(x) / x, x, 1, 2)))
    )
