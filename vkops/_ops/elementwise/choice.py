"""Functions whose every result is one of their operands."""

import math
import operator
from collections.abc import Callable
from typing import Any, overload

import vkops as vk
from vkops._array import Array, ArrayLike, scalar_if_0d
from vkops._core.expression import Expr, by_parts, call, cast, select
from vkops._core.interpreter import Operand
from vkops._core.operands import as_array, classify, device_of, with_scalars_as
from vkops._core.vjp import ComplexVjp, Vjp
from vkops._dtypes import DType, bool_, is_inexact, limits_of, real_dtype
from vkops._kernels.elementwise.clipping import CLIP
from vkops._kernels.elementwise.gradients import binary, zero
from vkops._kernels.elementwise.pointwise import (
    COPY,
    Elementwise,
    computed_dtype,
    inexact,
    pointwise,
    pointwise_into,
)
from vkops._layout import broadcast_shapes
from vkops._ops.arguments import as_target
from vkops._ops.indexing.masks import nonzero
from vkops._ops.ufuncs import ufunc
from vkops._ops.ufuncs.declaring import binary_ufunc

__all__ = ["clip", "fmax", "fmin", "heaviside", "maximum", "minimum", "nan_to_num", "where"]


class Where(Elementwise):
    """The condition takes no part in promotion."""

    def resolve(self, *values: object) -> tuple[list[Operand], DType]:
        device = device_of(values)
        rule = self.rule_of(device)
        operands, promotables = classify(values, device, rule)
        dtype = computed_dtype(self, rule, *promotables[1:])
        return with_scalars_as(operands[:1], bool_) + with_scalars_as(operands[1:], dtype), dtype

    def expression(self, *operands: Expr, dtype: DType) -> Expr:
        condition, *choices = operands
        return select(cast(condition, bool_), *(cast(choice, dtype) for choice in choices))


def _shared(loses: Callable[[Any, Any], Array]) -> Vjp:
    """The rule of a choice between two values, which share the gradient equally if they tie."""

    def share(g: Array, own: Any, other: Any) -> Array:
        return vk.where(loses(own, other), 0, vk.where(own == other, g * 0.5, g))

    return ComplexVjp("a b", a=lambda g, a, b: share(g, a, b), b=lambda g, a, b: share(g, b, a))


def _ignoring_nan(name: str, for_integers: str, loses: Callable[[Any, Any], Array]) -> Elementwise:
    def expression(a: Expr, b: Expr) -> Expr:
        return call(name if is_inexact(a.dtype) else for_integers, a, b)

    vjp = _shared(lambda own, other: loses(own, other) | vk.isnan(own))
    return Elementwise(name, "biufc", vjp, expression=expression)


def _replace_specials(x: Expr, *replacements: Expr) -> Expr:
    broadcast_shapes("nan_to_num", x.shape, *(each.shape for each in replacements))
    nan, posinf, neginf = (cast(each, real_dtype(x.dtype)) for each in replacements)

    def replaced(part: Expr) -> Expr:
        is_nan, is_inf, negative = (
            call(test, part, dtype=bool_) for test in ("isnan", "isinf", "signbit")
        )
        return select(is_nan, nan, select(is_inf, select(negative, neginf, posinf), part))

    return by_parts(replaced, x)


def _of_replacement(g: Array, x: Array, is_replaced: Callable[[Array], Array]) -> Array:
    total = vk.where(is_replaced(x.real), g.real, 0)
    return total + vk.where(is_replaced(x.imag), g.imag, 0) if x.dtype.kind == "c" else total


def _of_finite(g: Array, x: Array) -> Array:
    gradient = vk.where(vk.isfinite(x.real), g.real, 0)
    if x.dtype.kind == "c":
        return gradient + vk.where(vk.isfinite(x.imag), g.imag, 0) * 1j
    return gradient


WHERE = Where(
    "where",
    "biufc",
    ComplexVjp(
        "condition a b",
        condition=None,
        a=lambda g, condition: vk.where(condition, g, 0),
        b=lambda g, condition: vk.where(condition, 0, g),
    ),
)
NAN_TO_NUM = pointwise(
    "nan_to_num",
    _replace_specials,
    ComplexVjp(
        "x nan posinf neginf",
        x=_of_finite,
        nan=lambda g, x: _of_replacement(g, x, vk.isnan),
        posinf=lambda g, x: _of_replacement(g, x, lambda part: part == math.inf),
        neginf=lambda g, x: _of_replacement(g, x, lambda part: part == -math.inf),
    ),
)
NAN_TO_NUM_INTO = pointwise_into("nan_to_num", _replace_specials, NAN_TO_NUM.vjp)


@binary_ufunc
def maximum() -> Elementwise:
    """The larger of each pair, or NaN where either is NaN. -0.0 is below 0.0."""
    return Elementwise("maximum", "biufc", _shared(operator.lt))


@binary_ufunc
def minimum() -> Elementwise:
    """The smaller of each pair, or NaN where either is NaN. -0.0 is below 0.0."""
    return Elementwise("minimum", "biufc", _shared(operator.gt))


@binary_ufunc
def fmax() -> Elementwise:
    """The larger of each pair, or the one that is not NaN."""
    return _ignoring_nan("fmax", "maximum", operator.lt)


@binary_ufunc
def fmin() -> Elementwise:
    """The smaller of each pair, or the one that is not NaN."""
    return _ignoring_nan("fmin", "minimum", operator.gt)


def _step(x: Expr, at_zero: Expr) -> Expr:
    sign, nought = call("sign", x), x.dtype.type(0)
    return select(call("equal", sign, nought, dtype=bool_), at_zero, call("maximum", sign, nought))


@binary_ufunc
def heaviside() -> Elementwise:
    """0 where `x1` is negative, 1 where it is positive, and `x2` where it is zero."""
    return inexact("heaviside", "f", binary(zero, lambda g, a: vk.where(a == 0, g, 0)), _step)


_CLIP = ufunc(lambda: CLIP, 3, name="clip")


def clip(
    a: ArrayLike,
    min: ArrayLike | None = None,
    max: ArrayLike | None = None,
    out: Array | None = None,
    *,
    a_min: ArrayLike | None = None,
    a_max: ArrayLike | None = None,
    **options: Any,
) -> Array:
    """`minimum(maximum(a, min), max)`, where either bound may be None.

    So NaN in any of them gives NaN, and `max` wins if it is below `min`. `a_min` and `a_max` are
    NumPy's other names for the bounds. The `options` are those of a `ufunc`.
    """
    if a_min is not None or a_max is not None:
        if (min is not None and a_min is not None) or (max is not None and a_max is not None):
            raise ValueError("clip: a bound was given under both of its names")
        min, max = a_min if min is None else min, a_max if max is None else max
    if not options:
        return CLIP(a, min, max, out=out)
    low = a if min is None else min
    function, bounds = (maximum, [low]) if max is None else (_CLIP, [low, max])
    result: Array = function(a, *bounds, out=out, **options)
    return result


@overload
def where(condition: ArrayLike, /) -> tuple[Array, ...]: ...
@overload
def where(
    condition: ArrayLike, x1: ArrayLike, x2: ArrayLike, /, *, out: Array | None = None
) -> Array: ...
def where(
    condition: ArrayLike,
    x1: ArrayLike | None = None,
    x2: ArrayLike | None = None,
    /,
    *,
    out: Array | None = None,
) -> Array | tuple[Array, ...]:
    """`x1` where the condition is nonzero, and `x2` elsewhere. With neither, `nonzero`."""
    if x1 is None or x2 is None:
        if x1 is not x2 or out is not None:
            raise ValueError("where: give both x1 and x2, or the condition alone")
        return nonzero(condition)
    return WHERE(condition, x1, x2, out=out)


def nan_to_num(
    x: ArrayLike,
    copy: bool = True,
    nan: ArrayLike = 0.0,
    posinf: ArrayLike | None = None,
    neginf: ArrayLike | None = None,
) -> Array:
    """`x` with NaN and the infinities replaced, by default with 0 and the largest finite values.

    The parts of a complex number are replaced separately. With `copy=False`, `x` itself is changed,
    and so must be a vkops array.
    """
    array = as_array(x) if copy else as_target("nan_to_num", "with copy=False, x", x)
    if not is_inexact(array.dtype):
        return scalar_if_0d(COPY(array)) if copy else array
    real, limits = real_dtype(array.dtype), limits_of(array.dtype)
    values: list[Any] = [
        nan,
        limits.max if posinf is None else posinf,
        limits.min if neginf is None else neginf,
    ]
    replacements = with_scalars_as(classify([array, *values], array.device)[0][1:], real)
    if copy:
        return scalar_if_0d(NAN_TO_NUM(array, *replacements))
    NAN_TO_NUM_INTO.results(array, array, *replacements)
    return array
