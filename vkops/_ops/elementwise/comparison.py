"""Comparisons, exact and within a tolerance."""

import math
import operator
from collections.abc import Callable, Sequence

import numpy as np

from vkops._array import Array, ArrayLike, scalar_if_0d
from vkops._core.expression import Expr, call, cast, select
from vkops._core.interpreter import Operand
from vkops._core.operands import as_arrays, classify, device_of, promote, with_scalars_as
from vkops._default_dtype import rule_of
from vkops._dtypes import DType, Promotable, as_dtype, bool_, float32, is_inexact, real_dtype
from vkops._kernels.elementwise.pointwise import Elementwise, pointwise, to_bool
from vkops._layout import broadcast_shapes
from vkops._ops.statistics import reductions
from vkops._ops.ufuncs.declaring import binary_ufunc
from vkops._promotion import Rule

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
    """As in NumPy, integers compare exactly even where no integer dtype holds both of them."""

    def __init__(self, name: str, compare: Callable[[int, int], bool]) -> None:
        super().__init__(name, "biufc", vjp=None, result=to_bool)
        self._compare = compare

    def common_dtype(self, rule: Rule, promotables: Sequence[Promotable]) -> DType:
        dtypes = [each for each in promotables if isinstance(each, np.dtype)]
        unsigned = np.dtype(f"u{rule.integer.itemsize}")
        if unsigned in dtypes and any(each.kind == "i" for each in dtypes):
            return as_dtype(unsigned)
        return super().common_dtype(rule, promotables)

    def resolve(self, *values: object) -> tuple[list[Operand], DType]:
        try:
            return super().resolve(*values)
        except OverflowError:
            operands, promotables = classify(values, device_of(values))
            if any(np.dtype(each).kind not in "biu" for each in promotables):
                raise
        if not any(isinstance(each, Array) for each in operands):
            first, second = map(int, operands)
            return with_scalars_as([first > second, first < second], bool_), bool_
        # The scalar lies beyond every element, as the infinity of its sign does.
        beyond = [x if isinstance(x, Array) else math.inf if x > 0 else -math.inf for x in operands]
        return with_scalars_as(beyond, float32), float32

    def expression(self, *operands: Expr, dtype: DType) -> Expr:
        result = super().expression(*operands, dtype=dtype)
        for operand, stand_ins in zip(operands, [(-1, 0), (0, -1)], strict=True):
            if dtype.kind == "u" and operand.dtype.kind == "i":
                negative = call("less", operand, operand.dtype.type(0), dtype=bool_)
                result = select(negative, np.bool_(self._compare(*stand_ins)), result)
        return result


def _close(
    a: Expr, b: Expr, rtol: Expr, atol: Expr, *, dtype: DType, real: DType, equal_nan: bool
) -> Expr:
    broadcast_shapes("isclose", a.shape, b.shape, rtol.shape, atol.shape)
    a, b = cast(a, dtype), cast(b, dtype)
    if is_inexact(dtype):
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


ISCLOSE = pointwise("isclose", _close, vjp=None)


@binary_ufunc
def equal() -> Elementwise:
    """`x1 == x2`. False where either is NaN."""
    return Comparison("equal", operator.eq)


@binary_ufunc
def not_equal() -> Elementwise:
    """`x1 != x2`. True where either is NaN."""
    return Comparison("not_equal", operator.ne)


@binary_ufunc
def less() -> Elementwise:
    """`x1 < x2`. False where either is NaN. Complex numbers go by real part, then imaginary."""
    return Comparison("less", operator.lt)


@binary_ufunc
def less_equal() -> Elementwise:
    """`x1 <= x2`. False where either is NaN."""
    return Comparison("less_equal", operator.le)


@binary_ufunc
def greater() -> Elementwise:
    """`x1 > x2`. False where either is NaN."""
    return Comparison("greater", operator.gt)


@binary_ufunc
def greater_equal() -> Elementwise:
    """`x1 >= x2`. False where either is NaN."""
    return Comparison("greater_equal", operator.ge)


def isclose(
    a: ArrayLike,
    b: ArrayLike,
    rtol: ArrayLike = 1e-5,
    atol: ArrayLike = 1e-8,
    equal_nan: bool = False,
) -> Array:
    """`abs(a - b) <= atol + rtol * abs(b)`. An infinity is close only to itself."""
    values = (a, b, rtol, atol)
    device = device_of(values)
    operands, rule = classify(values, device)[0], rule_of(device)
    try:
        pair, dtype = promote(*operands[:2])
    except OverflowError:
        pair, dtype = with_scalars_as(operands[:2], rule.real), rule.real
    real = real_dtype(rule.floating(dtype))
    tolerances = with_scalars_as(operands[2:], real)
    return scalar_if_0d(
        ISCLOSE(*pair, *tolerances, dtype=dtype, real=real, equal_nan=bool(equal_nan))
    )


def allclose(
    a: ArrayLike,
    b: ArrayLike,
    rtol: ArrayLike = 1e-5,
    atol: ArrayLike = 1e-8,
    equal_nan: bool = False,
) -> bool:
    """Whether `isclose` holds everywhere. It waits for the device."""
    return bool(reductions.all(isclose(a, b, rtol, atol, equal_nan)))


def array_equal(a1: ArrayLike | None, a2: ArrayLike | None, equal_nan: bool = False) -> bool:
    """Whether two arrays have the same shape and values. It waits for the device."""
    if a1 is None or a2 is None:
        return a1 is a2
    a, b = as_arrays(a1, a2)
    if a.shape != b.shape:
        return False
    same = equal(a, b)
    if equal_nan:
        same |= (a != a) & (b != b)
    return bool(reductions.all(same))
