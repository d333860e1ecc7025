"""Comparisons, and the functions that choose by them."""

from vkops._array import Array, ArrayLike
from vkops._primitives.pointwise import Elementwise, to_bool

__all__ = [
    "equal",
    "greater",
    "greater_equal",
    "less",
    "less_equal",
    "maximum",
    "minimum",
    "not_equal",
]

EQUAL = Elementwise("equal", "biufc", result=to_bool)
NOT_EQUAL = Elementwise("not_equal", "biufc", result=to_bool)
LESS = Elementwise("less", "biuf", result=to_bool)
LESS_EQUAL = Elementwise("less_equal", "biuf", result=to_bool)
GREATER = Elementwise("greater", "biuf", result=to_bool)
GREATER_EQUAL = Elementwise("greater_equal", "biuf", result=to_bool)
MAXIMUM = Elementwise("maximum", "biuf")
MINIMUM = Elementwise("minimum", "biuf")


def equal(x1: ArrayLike, x2: ArrayLike, /, *, out: Array | None = None) -> Array:
    """`x1 == x2`. False where either is NaN."""
    return EQUAL(x1, x2, out=out)


def not_equal(x1: ArrayLike, x2: ArrayLike, /, *, out: Array | None = None) -> Array:
    """`x1 != x2`. True where either is NaN."""
    return NOT_EQUAL(x1, x2, out=out)


def less(x1: ArrayLike, x2: ArrayLike, /, *, out: Array | None = None) -> Array:
    """`x1 < x2`. False where either is NaN."""
    return LESS(x1, x2, out=out)


def less_equal(x1: ArrayLike, x2: ArrayLike, /, *, out: Array | None = None) -> Array:
    """`x1 <= x2`. False where either is NaN."""
    return LESS_EQUAL(x1, x2, out=out)


def greater(x1: ArrayLike, x2: ArrayLike, /, *, out: Array | None = None) -> Array:
    """`x1 > x2`. False where either is NaN."""
    return GREATER(x1, x2, out=out)


def greater_equal(x1: ArrayLike, x2: ArrayLike, /, *, out: Array | None = None) -> Array:
    """`x1 >= x2`. False where either is NaN."""
    return GREATER_EQUAL(x1, x2, out=out)


def maximum(x1: ArrayLike, x2: ArrayLike, /, *, out: Array | None = None) -> Array:
    """The larger of each pair, or NaN where either is NaN."""
    return MAXIMUM(x1, x2, out=out)


def minimum(x1: ArrayLike, x2: ArrayLike, /, *, out: Array | None = None) -> Array:
    """The smaller of each pair, or NaN where either is NaN."""
    return MINIMUM(x1, x2, out=out)
