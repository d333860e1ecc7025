"""`clip`, and the op that gives its gradient."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

import vkops as vk
from vkops._array import Array
from vkops._core.expression import Call, Expr, call, cast
from vkops._core.interpreter import Operand
from vkops._core.operands import as_scalar, classify, device_of, with_scalars_as
from vkops._core.vjp import Vjp
from vkops._dtypes import DType, Promotable, bool_, is_floating, limits_of
from vkops._kernels.elementwise.pointwise import Elementwise, computed_dtype
from vkops._layout import broadcast_shapes


class Clip(Elementwise):
    """An op on x and two bounds. A bound that is None, or an int past the end, becomes that end."""

    def resolve(self, *values: object) -> tuple[list[Operand], DType]:
        device = device_of(values)
        # False leaves the others' promotion as it is.
        bounds = [False if bound is None else bound for bound in values[1:]]
        rule = self.rule_of(device)
        (x, low, high), promotables = classify([values[0], *bounds], device, rule)
        if isinstance(promotables[0], type) and rule.is_numpy:
            # NumPy makes x an array, so only the bounds are weak.
            promotables = (rule.of_number(promotables[0]), *promotables[1:])
        dtype = computed_dtype(self, rule, *self.deciding(promotables))
        lowest, highest = _ends(dtype)
        is_whole = dtype.kind in "iu"
        if values[1] is None or (is_whole and type(low) is int and low < lowest):
            low = lowest
        if values[2] is None or (is_whole and type(high) is int and high > highest):
            high = highest
        return with_scalars_as((x, low, high), dtype), dtype

    def deciding(self, promotables: Sequence[Promotable]) -> Sequence[Promotable]:
        """Those of x and the bounds that decide the dtype."""
        return promotables


@functools.cache
def _ends(dtype: DType) -> tuple[Any, Any]:
    if dtype.kind in "iu":
        return limits_of(dtype).min, limits_of(dtype).max
    if dtype.kind == "c":
        return complex(-math.inf, -math.inf), complex(math.inf, math.inf)
    return (False, True) if dtype.kind == "b" else (-math.inf, math.inf)


class ClipBackward(Clip):
    """`(grad, x, low, high)`. The dtype is that of the comparison; the result has grad's."""

    def resolve(self, *values: object) -> tuple[list[Operand], DType]:
        device = device_of(values)
        (grad, x), promotables = classify(values[:2], device)
        if not isinstance(grad, Array):
            grad = as_scalar(grad, self.rule_of(device).result_type(*promotables))
        compared, dtype = super().resolve(x, *values[2:])
        return [grad, *compared], dtype

    def deciding(self, promotables: Sequence[Promotable]) -> Sequence[Promotable]:
        x = promotables[0]
        if isinstance(x, type) or not is_floating(x):
            return promotables
        # Real bounds are rounded to x's dtype. Complex ones stay, to be refused.
        return [x, *(bound for bound in promotables[1:] if np.dtype(bound).kind == "c")]

    def expression(self, *operands: Expr, dtype: DType) -> Expr:
        shape = broadcast_shapes(self.name, *(operand.shape for operand in operands))
        grad = operands[0]
        x, low, high = (cast(operand, dtype) for operand in operands[1:])
        below, above = call("less", x, low, dtype=bool_), call("greater", x, high, dtype=bool_)
        return Call("zero_where", (grad, call("logical_or", below, above)), grad.dtype, shape)


def clipped(x: Expr, low: Expr, high: Expr) -> Expr:
    return call("minimum", call("maximum", x, low), high)


def _within(g: Array, x: Operand, low: Operand, high: Operand) -> Array:
    return CLIP_BACKWARD(g, x, low, high)


def _above(g: Array, x: Operand, low: Operand, high: Operand) -> Array:
    return vk.where(vk.maximum(x, low) > high, g, 0)


CLIP = Clip(
    "clip",
    "biufc",
    Vjp(
        "x low high",
        x=_within,
        low=lambda g, x, low, high: vk.where((x < low) & (low <= high), g, 0),
        high=_above,
    ),
    expression=clipped,
)
CLIP_BACKWARD = ClipBackward(
    "clip_backward", "biuf", Vjp("grad x low high", grad=_within, x=None, low=None, high=None)
)
