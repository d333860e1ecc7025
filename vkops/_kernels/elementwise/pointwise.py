"""Primitives that are one expression of their operands, and so can be fused into other kernels."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, TypeAlias

import numpy as np

from vkops import _dtypes
from vkops._array import Array, scalar_if_0d
from vkops._core.expression import Expr, Listing, call, cast
from vkops._core.interpreter import Operand, Params
from vkops._core.operands import classify, device_of, with_scalars_as
from vkops._core.plan import Plan, fresh
from vkops._core.primitive import Primitive
from vkops._core.vjp import ComplexVjp, Vjp
from vkops._default_dtype import rule_of
from vkops._dtypes import DType, Promotable, category_of
from vkops._kernels.elementwise.gradients import holomorphic, same
from vkops._kernels.elementwise.mapping import assign, copy, evaluate, layout_of
from vkops._layout import Shape, View, broadcast_shapes
from vkops._promotion import Rule
from vkops._runtime.device import Device
from vkops._tracing import state

# The dtype to compute in, or what chooses it from how the operands promote.
Conversion: TypeAlias = DType | Callable[[Rule, Sequence[Promotable]], DType]


@dataclass(frozen=True, eq=False, kw_only=True)
class PointwisePrimitive(Primitive):
    """`expression(*operands, **params)`, in new memory or, if it writes, in its first operand."""

    expression: Callable[..., Expr] = lambda x: x
    # For one that writes, its twin whose result is new memory.
    out_of_place: Primitive | None = None


def pointwise(
    name: str, expression: Callable[..., Expr], vjp: Vjp | None = None
) -> PointwisePrimitive:
    """The primitive that gives an expression's values in a new array."""

    def lower(plan: Plan, *operands: Expr, **params: Any) -> View:
        return evaluate(plan, expression(*operands, **params))

    def infer(device: Device, *operands: Expr, **params: Any) -> View:
        return layout_of(expression(*operands, **params))

    return PointwisePrimitive(
        name, lower, infer=infer, vjp=vjp, pointwise=True, expression=expression
    )


def pointwise_into(
    name: str, expression: Callable[..., Expr], vjp: Vjp | None = None
) -> PointwisePrimitive:
    """The primitive that writes an expression of its other operands to the first."""

    def lower(plan: Plan, target: View, *operands: Expr, **params: Any) -> tuple[()]:
        assign(plan, [target], [expression(*operands, **params)], name)
        return ()

    def infer(device: Device, target: View, *operands: Expr, **params: Any) -> tuple[()]:
        for leaf in Listing([expression(*operands, **params)]).inputs:
            if isinstance(leaf, View):
                leaf.broadcast_to(target.shape, name)
        return ()

    twin = pointwise(name, expression, vjp)
    return PointwisePrimitive(
        name,
        lower,
        infer=infer,
        vjp=vjp,
        writes=1,
        pointwise=True,
        expression=expression,
        out_of_place=twin,
    )


def _infer_fill(device: Device, value: Expr, shape: Shape, dtype: DType) -> View:
    if isinstance(value, View):
        value.broadcast_to(shape, "full")
    return fresh(shape, dtype)


def _fill(plan: Plan, value: Expr, shape: Shape, dtype: DType) -> View:
    result = plan.allocate(_infer_fill(plan.device, value, shape, dtype))
    assign(plan, [result], [value], "full")
    return result


CAST = pointwise("astype", cast, holomorphic(same))
ASSIGN = pointwise_into(
    "assign", lambda value: value, ComplexVjp("target value", target=None, value=same)
)
COPY = PointwisePrimitive(
    "copy", copy, infer=lambda _, x: fresh(x.shape, x.dtype), vjp=holomorphic(same), pointwise=True
)
FILL = PointwisePrimitive(
    "full",
    _fill,
    infer=_infer_fill,
    vjp=holomorphic(same),
    expression=lambda value, shape, dtype: cast(value, dtype),
)
EMPTY = Primitive("empty", Plan.empty, infer=lambda _, shape, dtype: fresh(shape, dtype), vjp=None)


class Elementwise:
    """A function of shaders/math/ with NumPy's promotion and broadcasting.

    Args:
        name: Its exported name, less the dtype.
        kinds: The categories of dtype that the shader has it for, among "biufc".
        vjp: Its gradient rule, or None if its result is never a float.
        converts: For other kinds, the dtype that they are computed in.
        result: The result's dtype from the computed one, if they differ.
        expression: What to compute from the converted operands, if not one call of `name`.

    An op whose operands do not all meet in one dtype overrides `resolve` and `expression`. If
    a public function has its name and two operands, `vkops.packed` calls it with that function's
    positional arguments.
    """

    by_name: ClassVar[dict[str, "Elementwise"]] = {}
    rule_of = staticmethod(rule_of)

    def __init__(
        self,
        name: str,
        kinds: str,
        vjp: Vjp | None,
        *,
        converts: Mapping[str, Conversion] | None = None,
        result: Callable[[DType], DType] | None = None,
        expression: Callable[..., Expr] | None = None,
    ) -> None:
        self.name = name
        self.kinds = kinds
        self.converts = {kind: to for some, to in (converts or {}).items() for kind in some}
        self.result_dtype = result or (lambda dtype: dtype)
        self._expression = expression
        self.primitive = pointwise(name, self.expression, vjp)
        self.into = pointwise_into(name, self.expression, vjp)
        self.by_name[name] = self

    def expression(self, *operands: Expr, dtype: DType) -> Expr:
        """The op on nodes, computed in `dtype`."""
        broadcast_shapes(self.name, *(operand.shape for operand in operands))
        converted = [cast(operand, dtype) for operand in operands]
        if self._expression is not None:
            return self._expression(*converted)
        return call(self.name, *converted, dtype=self.result_dtype(dtype))

    def resolve(self, *values: Any) -> tuple[list[Operand], DType]:
        """The values as operands, and the dtype to compute in."""
        first, last = values[0], values[-1]
        if type(first) is Array and type(last) is Array and len(values) < 3:
            dtypes = (first._view.dtype, last._view.dtype)[: len(values)]
            return [*values], computed_dtype(self, self.rule_of(first._device), *dtypes)
        device = device_of(values)
        rule = self.rule_of(device)
        operands, promotables = classify(values, device, rule)
        dtype = computed_dtype(self, rule, *promotables)
        return with_scalars_as(operands, dtype), dtype

    def common_dtype(self, rule: Rule, promotables: Sequence[Promotable]) -> DType:
        """The dtype in which the operands meet."""
        return rule.result_type(*promotables)

    def operand_dtypes(self, result: DType, given: Sequence[Promotable]) -> Sequence[DType | None]:
        """What to cast operands to for a result of this dtype; None where it does not tell."""
        if self.result_dtype(_dtypes.float32) == self.result_dtype(_dtypes.float64):
            return [None] * len(given)
        is_complex = any(np.dtype(each).kind == "c" for each in given)
        if is_complex and self.result_dtype(_dtypes.complex64) == _dtypes.float32:
            result = _dtypes.promote_types(result, _dtypes.complex64)
        return [result] * len(given)

    def __call__(self, *values: object, out: Array | None = None) -> Array:
        if out is not None:
            return self.write(out, values)
        operands, dtype = self.resolve(*values)
        params: Params = (("dtype", dtype),)
        made: Array = state.interpreter.apply(self.primitive, operands, params, None)[0]
        return made if made._view.shape else scalar_if_0d(made)

    def write(self, out: Array, values: Sequence[object]) -> Array:
        """The op, into `out`."""
        operands, dtype = self.resolve(*values)
        if not isinstance(out, Array):
            raise TypeError(f"{self.name}: out must be a vkops array, not {type(out).__name__}")
        result = self.result_dtype(dtype)
        if result is not out.dtype and not _dtypes.can_cast(result, out.dtype, "same_kind"):
            raise TypeError(f"{self.name}: cannot write a {result} result to a {out.dtype} array")
        state.interpreter.apply(self.into, (out, *operands), (("dtype", dtype),), None)
        return out


# Typed, because a dtype equals the Python type that it stands for.
@functools.lru_cache(maxsize=4096, typed=True)
def computed_dtype(op: Elementwise, rule: Rule, *promotables: Promotable) -> DType:
    """The dtype in which an op computes on operands that promote like this."""
    try:
        dtype = op.common_dtype(rule, promotables)
    except TypeError as error:
        raise TypeError(f"{op.name}: {error}") from None
    category = category_of(dtype)
    if category in op.kinds:
        return dtype
    if category in op.converts:
        conversion = op.converts[category]
        return conversion if isinstance(conversion, np.dtype) else conversion(rule, promotables)
    raise TypeError(f"{op.name}: dtype {dtype} is not supported")


def to_bool(_: DType) -> DType:
    """The `result` of a predicate."""
    return _dtypes.bool_


# For `converts`: the least float that holds the integers, as in `sqrt`, or the default, as in `/`.
TO_LEAST_FLOAT: Mapping[str, Conversion] = {"biu": Rule.least_float}
TO_DEFAULT_FLOAT: Mapping[str, Conversion] = {"biu": lambda rule, _: rule.real}


def inexact(
    name: str, kinds: str, vjp: Vjp, expression: Callable[..., Expr] | None = None
) -> Elementwise:
    """An op on floats, and complex numbers if `kinds` has "c", that takes integers as floats."""
    return Elementwise(name, kinds, vjp, converts=TO_LEAST_FLOAT, expression=expression)
