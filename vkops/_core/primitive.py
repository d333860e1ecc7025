"""Primitives: the ops that have a kernel or are a view, and of which all others are made."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, TypeAlias
from weakref import ref

from vkops._array import Array, ArrayScalar, ReadOnlyArray, scalar_if_0d
from vkops._core.interpreter import Operand, Params
from vkops._core.plan import Plan
from vkops._core.vjp import Vjp
from vkops._layout import View
from vkops._runtime.device import Device
from vkops._tracing import state

Results: TypeAlias = View | tuple[View, ...]


@dataclass(frozen=True, eq=False)
class Primitive:
    """An op that has kernels of its own.

    `infer` and `lower` get an array operand as a View, and a scalar as a Scalar. They run once for
    each signature, so params are hashable, and values that vary from call to call are operands.

    Attributes:
        name: What errors call it.
        lower: `lower(plan, *operands, **params)` adds launches to the plan, and returns the views
            that `infer` describes, now in memory. It raises what `infer` raises.
        infer: `infer(device, *operands, **params)` checks the operands, and gives the result's
            dtype, shape and strides as a `fresh` view, or a tuple of them. It launches nothing.
        vjp: Its gradient rule, or None if a gradient that reaches it is an error.
        writes: How many of the first operands it changes. Any other operand that overlaps one of
            them is copied first.
        pointwise: Whether it reads an element only to write that one, so may read its target.
        takes_expression: Whether its first operand may be any Expr, which jit then fuses into it.
        takes_epilogue: Whether `lower` takes `epilogue`, a function from an Expr that stands for
            the result to the expression to store in its place.
    """

    name: str
    lower: Callable[..., Results]
    _: KW_ONLY
    infer: Callable[..., Results]
    vjp: Vjp | None
    writes: int = 0
    pointwise: bool = False
    takes_expression: bool = False
    takes_epilogue: bool = False

    def __call__(
        self, *operands: Operand, device: Device | None = None, **params: Hashable
    ) -> Array:
        """Apply a primitive that has one result."""
        result: Array = state.interpreter.apply(self, operands, tuple(params.items()), device)[0]
        return result

    def results(
        self, *operands: Operand, device: Device | None = None, **params: Hashable
    ) -> list[Array]:
        """Apply a primitive that has any number of results."""
        return apply(self, operands, tuple(params.items()), device)

    def inferred(self, device: Device, operands: Sequence[Any], params: Params) -> Sequence[View]:
        """What `infer` gives."""
        return self._run(self.infer, device, operands, params)

    def lowered(self, plan: Plan, operands: Sequence[Any], params: Params) -> Sequence[View]:
        """What `lower` gives."""
        return self._run(self.lower, plan, operands, params)

    def _run(
        self, rule: Callable[..., Results], first: Any, operands: Sequence[Any], params: Params
    ) -> Sequence[View]:
        if self.writes and any(target.is_broadcast for target in operands[: self.writes]):
            raise ValueError(f"{self.name}: a broadcast view is read-only")
        results = rule(first, *operands, **dict(params))
        return [results] if isinstance(results, View) else results


def no_results(device: Device, *operands: Any, **params: Any) -> tuple[()]:
    """The `infer` of a primitive that only writes, and has nothing to check."""
    return ()


def apply(
    primitive: Primitive, operands: Sequence[Operand], params: Params, device: Device | None = None
) -> list[Array]:
    """Hand a primitive to this thread's interpreters."""
    results: list[Array] = state.interpreter.apply(primitive, operands, params, device)
    return results


@dataclass(frozen=True, eq=False)
class ViewPrimitive:
    """An op whose result shares its operand's memory: `infer(view, **params)` gives its view.

    It needs no gradient rule, since gradients follow memory.
    """

    name: str
    infer: Callable[..., View]

    def __call__(self, x: Array, **params: Any) -> Array:
        result: Array = state.interpreter.view(self, x, params)
        if type(x) is not ArrayScalar:
            owner = x._owner
            result._owner = ref(x) if owner is None or owner() is None else owner
            if type(x) is ReadOnlyArray:
                result.__class__ = ReadOnlyArray
            return result
        # No write may reach a scalar through a view.
        if result.ndim and not result._view.is_broadcast:
            return self(Array.copy(x), **params)
        return scalar_if_0d(result)


# Any elements of an array's memory, which the caller has kept within it.
RESTRIDE = ViewPrimitive("as_strided", lambda _, view: view)
