"""The one seam that every op goes through: from a primitive and its operands to queued launches."""

import functools
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from vkops._array import Array
from vkops._core.plan import Plan
from vkops._dtypes import as_dtype
from vkops._kernels.elementwise.mapping import evaluate
from vkops._layout import View, check_limits, joined_offset, split_offset
from vkops._runtime import _native
from vkops._runtime.device import Device, default_device
from vkops._runtime.launch import Scalar
from vkops._tracing import TracedFloat, TracedMemory, escaped, state

MAX_PLANS = 2048

# A NumPy scalar's value is no part of a plan, so a new value lowers and compiles nothing.
Operand: TypeAlias = Array | np.generic | TracedFloat
Params: TypeAlias = tuple[tuple[str, Hashable], ...]


@dataclass(frozen=True, eq=False)
class Primitive:
    """An op that has kernels of its own.

    Attributes:
        name: What errors call it.
        lower: `lower(plan, *operands, **params)` checks shapes, adds launches to the plan, and
            returns the result's view, or a tuple of them. An array operand comes as a View, and a
            scalar as a Scalar. It runs once for each signature, so params are hashable, and values
            that vary from call to call are operands.
        writes: How many of the first operands it changes. Any other operand that overlaps one of
            them is copied first.
        pointwise: Whether it reads an element only to write that one, so may read its target.
        takes_expression: Whether its first operand may be any Node, which jit then fuses into it.
        takes_epilogue: Whether `lower` takes `epilogue`, a function from a node that stands for the
            result to the expression to store in its place.
    """

    name: str
    lower: Callable[..., View | tuple[View, ...]]
    writes: int = 0
    pointwise: bool = False
    takes_expression: bool = False
    takes_epilogue: bool = False

    def __call__(
        self, *operands: Operand, device: Device | None = None, **params: Hashable
    ) -> Array:
        """Apply a primitive that has one result."""
        return apply(self, operands, tuple(params.items()), device)[0]

    def results(
        self, *operands: Operand, device: Device | None = None, **params: Hashable
    ) -> list[Array]:
        """Apply a primitive that has any number of results."""
        return apply(self, operands, tuple(params.items()), device)


@dataclass(frozen=True, eq=False)
class ViewPrimitive:
    """An op whose result shares its operand's memory: `derive(view, **params)` gives its view."""

    name: str
    derive: Callable[..., View]

    def __call__(self, x: Array, **params: Any) -> Array:
        view = self.derive(x._view, **params)
        check_limits(view.shape)
        return x._viewed(view)


class _Compiled(NamedTuple):
    run: Callable[[list[object]], list[_native.Buffer]]
    # For each result: which new buffer, or ~which operand, it lies in; then its base and view.
    results: list[tuple[int, int, View]]


def apply(
    primitive: Primitive, operands: Sequence[Operand], params: Params, device: Device | None = None
) -> list[Array]:
    """Queue a primitive on its operands' device, or else on `device`, or else on the default."""
    for operand in operands:
        history = operand._history if isinstance(operand, Array) else None
        if history and history.source and state.grad_enabled:
            results: list[Array] = history.source.node.tape(primitive, operands, params, device)
            return results
    return apply_untaped(primitive, operands, params, device)


def apply_untaped(
    primitive: Primitive, operands: Sequence[Operand], params: Params, device: Device | None
) -> list[Array]:
    """`apply`, with no regard to gradients."""
    if state.recorder is not None:
        return state.recorder.apply(primitive, operands, params, device)
    signature: list[Any] = []
    values: list[Any] = []
    for operand in operands:
        if isinstance(operand, Array):
            if operand._device is not device:
                if device is not None:
                    raise mixed_devices(primitive.name, device, operand._device)
                device = operand._device
            signature.append(operand._view)
            values += (operand._buffer, operand._base)
        else:
            signature.append(type(operand))
            values += (operand, 0)
    device = device or default_device()
    copied = _overlapping(primitive, operands) if primitive.writes else ()
    try:
        run, results = _compile(primitive, device, params, copied, *signature)
        buffers = run(values)
    except TypeError:
        if any(isinstance(value, (TracedMemory, TracedFloat)) for value in values):
            raise escaped() from None
        raise
    return [
        Array(device, buffers[source], base, view)
        if source >= 0
        else Array(device, values[2 * ~source], values[2 * ~source + 1] + base, view)
        for source, base, view in results
    ]


def mixed_devices(op: str, one: Device, other: Device) -> ValueError:
    return ValueError(f"{op}: the arrays are on {one} and {other}; move one with .to_device()")


@functools.lru_cache(maxsize=MAX_PLANS)
def _compile(
    primitive: Primitive, device: Device, params: Params, copied: tuple[int, ...], *signature: Any
) -> _Compiled:
    plan = Plan(device, len(signature))
    operands = [
        each._replace(slot=slot) if isinstance(each, View) else Scalar(as_dtype(each), slot)
        for slot, each in enumerate(signature)
    ]
    for slot in copied:
        operands[slot] = evaluate(plan, operands[slot])
    views = lower(plan, primitive, operands, params)
    fresh = sorted({view.slot for view in views if view.slot >= plan.operands})
    results = [
        (fresh.index(view.slot) if view.slot in fresh else ~view.slot, *split_offset(view))
        for view in views
    ]
    return _Compiled(plan.compile(fresh).run, results)


def lower(
    plan: Plan, primitive: Primitive, operands: Sequence[Any], params: Params
) -> Sequence[View]:
    """Add a primitive's launches to a plan, and return the views of its results."""
    if any(target.is_broadcast for target in operands[: primitive.writes]):
        raise ValueError(f"{primitive.name}: a broadcast view is read-only")
    lowered = primitive.lower(plan, *operands, **dict(params))
    return [lowered] if isinstance(lowered, View) else lowered


def _overlapping(primitive: Primitive, operands: Sequence[Any]) -> tuple[int, ...]:
    """The operands that a write could change before they are read."""
    written = [each._buffer for each in operands[: primitive.writes]]
    return tuple(
        slot
        for slot, operand in enumerate(operands[primitive.writes :], primitive.writes)
        if isinstance(operand, Array)
        and operand._buffer in written
        and any(
            operand._buffer is each._buffer
            and conflicts(whole_view(operand), whole_view(each), primitive.pointwise)
            for each in operands[: primitive.writes]
        )
    )


def whole_view(array: Array) -> View:
    """An array's view from the start of its buffer."""
    return joined_offset(array._base, array._view)


def conflicts(source: View, target: View, pointwise: bool) -> bool:
    """Whether writing `target` may change elements of `source` before they are read."""
    if source.slot != target.slot or (pointwise and source == target):
        return False
    (begin, end), (target_begin, target_end) = source.extent(), target.extent()
    return begin < target_end and target_begin < end
