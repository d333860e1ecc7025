"""The interpreter at the bottom of the stack, which lowers primitives and queues their launches."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import vkops
from vkops._array import Array, ReadOnlyArray, array_on
from vkops._core.interpreter import Interpreter, Operand, Params
from vkops._core.lowering import Results
from vkops._core.primitive import Primitive, ViewPrimitive
from vkops._core.templates import compiler_of
from vkops._layout import View, check_limits, joined_offset, may_overlap, split_offset
from vkops._runtime import _native
from vkops._runtime.device import Device, default_device
from vkops._tracing import TracedFloat, TracedMemory, escaped

MAX_PLANS = 2048

_Run: TypeAlias = Callable[[list[object]], list[_native.Buffer]]


class Eager(Interpreter):
    """Runs each primitive at once. A repeated call is one look-up and one native call."""

    def __init__(self) -> None:
        """Nothing is below it."""

    def apply(
        self,
        primitive: Primitive,
        operands: Sequence[Operand],
        params: Params,
        device: Device | None,
    ) -> list[Array]:
        if primitive.writes:
            operands = _unshared(primitive, operands)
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
        try:
            run, results = _compile(primitive, device, params, *signature)
            buffers = run(values)
        except TypeError:
            if any(isinstance(value, (TracedMemory, TracedFloat)) for value in values):
                raise escaped() from None
            raise
        return [
            array_on(device, buffers[source], base, view)
            if source >= 0
            else array_on(device, values[2 * ~source], values[2 * ~source + 1] + base, view)
            for source, base, view in results
        ]

    def view(self, primitive: ViewPrimitive, x: Array, params: dict[str, Any]) -> Array:
        view = primitive.infer(x._view, **params)
        check_limits(view.shape)
        shift, rest = split_offset(view)
        return array_on(x._device, x._buffer, x._base + shift, rest)

    def moved(self, x: Array, copy: Array) -> None:
        """The copy has been made already."""


def mixed_devices(op: str, one: Device, other: Device) -> ValueError:
    return ValueError(f"{op}: the arrays are on {one} and {other}; move one with .to_device()")


def read_only(op: str) -> ValueError:
    return ValueError(f"{op}: the array to write to is read-only")


@functools.lru_cache(maxsize=MAX_PLANS)
def _compile(primitive: Primitive, device: Device, *signature: Any) -> tuple[_Run, Results]:
    first = signature[1] if len(signature) > 1 else None
    kind = (first.dtype, len(first.shape)) if type(first) is View else ()
    program, results = compiler_of(primitive, device, *kind).compile(signature)
    return program.run, results


def forget_plans() -> None:
    """Have every call lowered anew, after a change to what lowerings read."""
    _compile.cache_clear()
    compiler_of.cache_clear()


def _unshared(primitive: Primitive, operands: Sequence[Any]) -> Sequence[Operand]:
    """The operands, with copies of those that a write could change before they are read."""
    targets = operands[: primitive.writes]
    if ReadOnlyArray in map(type, targets):
        raise read_only(primitive.name)
    written = [each._buffer for each in targets]
    unshared = [*operands]
    for slot, operand in enumerate(operands[primitive.writes :], primitive.writes):
        if isinstance(operand, Array) and operand._buffer in written:
            views = (whole_view(each) for each in targets if each._buffer is operand._buffer)
            if any(conflicts(whole_view(operand), view, primitive.pointwise) for view in views):
                unshared[slot] = vkops.copy(operand.detach())
    return unshared


def whole_view(array: Array) -> View:
    """An array's view from the start of its buffer."""
    return joined_offset(array._base, array._view)


def conflicts(source: View, target: View, pointwise: bool) -> bool:
    """Whether writing `target` may change elements of `source` before they are read."""
    if source.slot != target.slot or (pointwise and source == target):
        return False
    return may_overlap(source, target)
