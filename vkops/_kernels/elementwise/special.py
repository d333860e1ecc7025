"""Ops of shaders/math/special/, and helpers for their gradients."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import numpy as np

import vkops as vk
from vkops._array import Array
from vkops._core.expression import Expr, call, cast
from vkops._core.vjp import Vjp
from vkops._dtypes import DType, Promotable, accumulator_of, float32, is_inexact
from vkops._kernels.elementwise.gradients import like
from vkops._kernels.elementwise.pointwise import Elementwise
from vkops._layout import broadcast_shapes
from vkops._promotion import Rule
from vkops._runtime.kernel import SPECIAL


class Special(Elementwise):
    """An op with the result dtypes of scipy.special. Narrow floats are computed as float32.

    Args:
        name: Its exported name, less the library's prefix and the dtype.
        vjp: Its gradient rule.
        kinds: "f", or "fc" if it takes complex numbers.
        single_first: Whether SciPy lists its float32 loop first. If not, operands that differ in
            dtype, or are integers, are computed in the default float.
        expression: What to compute from the converted operands, if not one call of `name`.
    """

    by_name: ClassVar[dict[str, Elementwise]] = {}

    def __init__(
        self,
        name: str,
        vjp: Vjp,
        kinds: str = "f",
        *,
        single_first: bool = False,
        expression: Callable[..., Expr] | None = None,
    ) -> None:
        super().__init__(name, kinds, vjp)
        self._single_first = single_first
        self._formula = expression or (lambda *operands: call(SPECIAL + name, *operands))

    def common_dtype(self, rule: Rule, promotables: Sequence[Promotable]) -> DType:
        common = rule.result_type(*promotables)
        if not rule.is_numpy:
            return rule.floating(common)
        if not self._single_first:
            is_exact = all(isinstance(each, np.dtype) and each == common for each in promotables)
            return (
                common if is_exact and is_inexact(common) else rule.result_type(rule.real, common)
            )
        return common if is_inexact(common) else rule.promote_types(common, float32)

    def expression(self, *operands: Expr, dtype: DType) -> Expr:
        broadcast_shapes(self.name, *(operand.shape for operand in operands))
        wide = [cast(cast(operand, dtype), accumulator_of(dtype)) for operand in operands]
        return cast(self._formula(*wide), dtype)


def widened(value: Any, g: Array) -> Array:
    """A saved operand as an array, in the float that its op computed in."""
    return vk.astype(like(value, g), accumulator_of(g.dtype), copy=False)


def slope(derivative: Callable[[Array], Array]) -> Callable[[Array, Array], Array]:
    """The gradient of a function of one operand, from its derivative."""
    return lambda g, x: g * derivative(widened(x, g))
