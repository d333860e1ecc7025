"""Comparisons, exact and within a tolerance."""

import math

import numpy as np

from vkops._array import Array, ArrayLike
from vkops._dtypes import DType, bool_, float32, real_dtype
from vkops._layout import broadcast_shapes
from vkops._ops.statistics import reductions
from vkops._primitives.apply import Operand
from vkops._primitives.expression import Node, call, cast
from vkops._primitives.operands import as_arrays, classify, device_of, promote, with_scalars_as
from vkops._primitives.pointwise import Elementwise, pointwise, to_bool

__all__ = [
    "allclose",
    "array_equal",
    "equal",
    "greater",
    "greater_equal",
    "isclose",
    "less",
    "less_equal",
    "not_equal",
]


class Comparison(Elementwise):
    """As in NumPy, an integer array can be compared with a Python int that it could not hold."""

    def __init__(self, name: str, kinds: str) -> None:
        super().__init__(name, kinds, result=to_bool)

    def resolve(self, *values: object) -> tuple[list[Operand], DType]:
        try:
            return super().resolve(*values)
        except OverflowError:
            operands, promotables = classify(values, device_of(values))
            if not any(isinstance(each, np.dtype) and each.kind in "biu" for each in promotables):
                raise
        # Such an int lies beyond every element, as the infinity of its sign does.
        beyond = [
            (math.inf if operand > 0 else -math.inf) if promotable is int else operand
            for operand, promotable in zip(operands, promotables, strict=True)
        ]
        return with_scalars_as(beyond, float32), float32


def _close(a: Node, b: Node, rtol: Node, atol: Node, *, dtype: DType, equal_nan: bool) -> Node:
    broadcast_shapes("isclose", a.shape, b.shape, rtol.shape, atol.shape)
    a, b, real = cast(a, dtype), cast(b, dtype), _tolerance_dtype(dtype)
    if dtype.kind in "fc":
        distance = call("abs", call("subtract", a, b), dtype=real)
        size = call("abs", b, dtype=real)
    else:
        # As an unsigned integer, the distance is exact however large the two are.
        unsigned = np.dtype(f"u{dtype.itemsize}")
        ends = (cast(call(end, a, b), unsigned) for end in ("maximum", "minimum"))
        distance = call("subtract", *ends)
        size = call("abs", cast(b, real))
    allowed = call("add", cast(atol, real), call("multiply", cast(rtol, real), size))
    close = call("less_equal", cast(distance, real), allowed, dtype=bool_)
    close = call("logical_and", close, call("isfinite", b, dtype=bool_))
    close = call("logical_or", close, call("equal", a, b, dtype=bool_))
    if equal_nan:
        both = call("logical_and", *(call("isnan", each, dtype=bool_) for each in (a, b)))
        close = call("logical_or", close, both)
    return close


def _tolerance_dtype(dtype: DType) -> DType:
    return real_dtype(dtype) if dtype.kind in "fc" else float32


EQUAL = Comparison("equal", "biufc")
NOT_EQUAL = Comparison("not_equal", "biufc")
LESS = Comparison("less", "biuf")
LESS_EQUAL = Comparison("less_equal", "biuf")
GREATER = Comparison("greater", "biuf")
GREATER_EQUAL = Comparison("greater_equal", "biuf")
ISCLOSE = pointwise("isclose", _close)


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


def isclose(
    a: ArrayLike,
    b: ArrayLike,
    /,
    rtol: ArrayLike = 1e-5,
    atol: ArrayLike = 1e-8,
    equal_nan: bool = False,
) -> Array:
    """`abs(a - b) <= atol + rtol * abs(b)`. An infinity is close only to itself."""
    values = (a, b, rtol, atol)
    operands, _ = classify(values, device_of(values))
    try:
        pair, dtype = promote(*operands[:2])
    except OverflowError:
        pair, dtype = with_scalars_as(operands[:2], float32), float32
    tolerances = with_scalars_as(operands[2:], _tolerance_dtype(dtype))
    return ISCLOSE(*pair, *tolerances, dtype=dtype, equal_nan=bool(equal_nan))


def allclose(
    a: ArrayLike,
    b: ArrayLike,
    /,
    rtol: ArrayLike = 1e-5,
    atol: ArrayLike = 1e-8,
    equal_nan: bool = False,
) -> bool:
    """Whether `isclose` holds everywhere. It waits for the device."""
    return bool(reductions.all(isclose(a, b, rtol, atol, equal_nan)))


def array_equal(a1: ArrayLike, a2: ArrayLike, /, equal_nan: bool = False) -> bool:
    """Whether two arrays have the same shape and values. It waits for the device."""
    a, b = as_arrays(a1, a2)
    if a.shape != b.shape:
        return False
    same = equal(a, b)
    if equal_nan:
        same |= (a != a) & (b != b)
    return bool(reductions.all(same))
