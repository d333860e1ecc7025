"""Runs a function on tracers, and notes the primitives that it calls."""

import sys
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np

from vkops._array import Array, ReadOnlyArray, array_on
from vkops._array.derived import Derivation, Parts, kept
from vkops._array.history import History, Source, source_of
from vkops._autograd.graph import Node
from vkops._autograd.leaves import leaf_of, make_leaf
from vkops._core.eager import Eager, mixed_devices, read_only, whole_view
from vkops._core.expression import Expr
from vkops._core.interpreter import Operand, Params
from vkops._core.plan import FRESH, Plan
from vkops._core.primitive import Primitive, ViewPrimitive
from vkops._dtypes import as_dtype
from vkops._jit.floats import Numbering
from vkops._jit.masking import Masking
from vkops._jit.watcher import Watcher
from vkops._kernels.elementwise.pointwise import COPY, PointwisePrimitive
from vkops._layout import View, is_dynamic, split_offset
from vkops._promotion import type_of
from vkops._runtime import _native
from vkops._runtime.device import Device, default_device
from vkops._runtime.launch import Scalar
from vkops._symbolic import Facts
from vkops._tracing import (
    Cell,
    NeedsValue,
    Selected,
    TracedFloat,
    TracedMemory,
    Unreplayable,
    escaped,
    needs_values,
    state,
    untraced,
)

T = TypeVar("T")


class Record(NamedTuple):
    """One call of a primitive, on the slots of the trace."""

    primitive: Primitive
    operands: Sequence[Expr]
    params: Params
    results: Sequence[View]


class DerivedPart(NamedTuple):
    """One of the parts that are derived from `view` of the array argument at `place`."""

    derivation: Derivation
    place: int
    view: View
    part: int = 0

    def parts(self, arguments: Sequence[Array]) -> Parts:
        whole, (shift, view) = arguments[self.place], split_offset(self.view)
        return kept(
            self.derivation, array_on(whole._device, whole._buffer, whole._base + shift, view)
        )


class Trace(Eager):
    """The recorder of one trace.

    Attributes:
        sizes: The bytes of each slot; 0 for those that a replay is handed.
        arguments: The slot of each array argument.
        captured: The slot of each buffer that the function reached by itself.
        scalars: The value for each slot of a host scalar.
        floats: The tracer for each float argument.
        reads: The value that each cell had, if the function got it before setting it.
        writes: The last value set in each cell.
        watched: Each array that the function reached by itself, with its source at that time.
        given_sources: The tracer for each array argument, with the source that it was given.
        assumptions: The functions of floats on whose outcomes the trace depends.
        parts: For each cell in `reads` that stands for something derived from an argument, what.
    """

    def __init__(self, given: Sequence[Array], watcher: Watcher) -> None:
        """`given` are the call's array arguments, which must be the first to get tracers."""
        self.records: list[Record] = []
        self.sizes: list[int] = []
        self.arguments: list[int] = []
        self.captured: dict[_native.Buffer, int] = {}
        self.scalars: dict[int, np.generic | TracedFloat] = {}
        self.floats: list[TracedFloat] = []
        self.reads: dict[Cell[Any], Any] = {}
        self.writes: dict[Cell[Any], Any] = {}
        self.watched: dict[int, tuple[Array, Source | None]] = {}
        self.given_sources: list[tuple[Array, Source | None]] = []
        self.parts: dict[Cell[Any], DerivedPart] = {}
        self.assumptions: list[TracedFloat] = []
        self.ran_backward = self.refused = False
        self.facts: Facts | None = None
        self.uploaded_bytes = 0
        self._watcher = watcher
        self._given = given
        self._derived: dict[tuple[Derivation, View], Parts] = {}
        self._cells: dict[Cell[Any], Any] = {}
        self._scalar_slots: dict[Hashable, int] = {}
        self._number = Numbering()
        self._layouts: dict[Hashable, Sequence[View]] = {}
        self._device: Device | None = None

    @property
    def device(self) -> Device:
        return self._device or default_device()

    @property
    def masking(self) -> Masking:
        if not isinstance(state.interpreter, Masking):
            state.interpreter = Masking(state.interpreter, self)
        return cast(Masking, state.interpreter)

    def argument(self, value: Any) -> Any:
        """The tracer for an array or a float that each replay is handed."""
        if not isinstance(value, Array):
            self.floats.append(TracedFloat(None, sample=value))
            return self.floats[-1]
        self._use(value._device, "jit")
        self.arguments.append(self._new_slot())
        tracer = self._tracer(value._view.in_slot(self.arguments[-1]))
        if type(value).__dictoffset__:
            raise Unreplayable(f"a {type(value).__name__} among its arguments has attributes")
        tracer.__class__ = type(value)
        with untraced():
            _give_source(tracer, value, len(self.arguments) <= len(self._given))
        self.given_sources.append((tracer, source_of(tracer)))
        return tracer

    def read(self, cell: Cell[Any]) -> Any:
        if cell not in self._cells:
            value = self.reads[cell] = cell.value
            if isinstance(value, (Array, float)):
                value = self.argument(value)
            else:
                self._watcher.reach(value, "a setting")
            self._cells[cell] = value
        return self._cells[cell]

    def write(self, cell: Cell[Any], value: Any) -> None:
        self._cells[cell] = self.writes[cell] = value

    def watch(self, array: Array) -> None:
        memory: object = array._buffer
        if id(array) not in self.watched and not isinstance(memory, TracedMemory):
            self.watched[id(array)] = array, source_of(array)

    @property
    def is_logging(self) -> bool:
        return self._watcher.muted is not None

    def assume(self, outcome: TracedFloat) -> None:
        if not self.is_logging:
            self.assumptions.append(outcome)

    def touch(self, owner: object, name: str) -> None:
        self._watcher.touch(owner, name, sys._getframe(2))

    def made(self, owner: object) -> None:
        self._watcher.made(owner)

    def unwatched(self, function: Callable[..., T], *args: Any) -> T:
        return self._watcher.unwatched(function, *args)

    def constant(self, array: Array) -> Array:
        # The function may write to it, and must find the same values on every call.
        self.uploaded_bytes += array.nbytes
        return COPY(array)

    def derived(self, derivation: Derivation, array: Array) -> Parts:
        key = derivation, self.place_of(array)
        if key not in self._derived:
            self._derived[key] = self._derive(derivation, array)
        return self._derived[key]

    def _derive(self, derivation: Derivation, array: Array) -> Parts:
        """Outside the trace if the array exists there, so that no replay repeats the work."""
        view = self.place_of(array)
        if not isinstance(cast(object, array._buffer), TracedMemory):
            with untraced():
                return kept(derivation, array)
        if view.slot not in self.arguments[: len(self._given)]:
            return derivation(array)
        recipe = DerivedPart(derivation, self.arguments.index(view.slot), view)
        with untraced():
            cells = [Cell(part) for part in recipe.parts(self._given)]
        self.parts |= {cell: recipe._replace(part=part) for part, cell in enumerate(cells)}
        return tuple(map(self.read, cells))

    def apply(
        self,
        primitive: Primitive,
        operands: Sequence[Operand],
        params: Params,
        device: Device | None,
    ) -> list[Array]:
        self._use(device, primitive.name)
        for operand in operands:
            if isinstance(operand, Array) and operand._device is not self._device:
                self._use(operand._device, primitive.name)
        self._use(self.device, primitive.name)
        for target in operands[: primitive.writes]:
            if type(target) is ReadOnlyArray or cast(Array, target)._buffer.read_only:
                raise read_only(primitive.name)
        nodes = [self.place_of(x) if isinstance(x, Array) else self._scalar(x) for x in operands]
        plan = Plan(self.device, len(self.sizes))
        inferred = self._inferred(primitive, nodes, params)
        results = [plan.allocate(x) if x.slot == FRESH else x for x in inferred]
        self.sizes += plan.sizes
        self.records.append(Record(primitive, nodes, params, results))
        for target in operands[: primitive.writes]:
            cast(Array, target)._buffer.version += 1
        # A result that lies in a captured operand's memory keeps that operand's buffer.
        memories = {
            node.slot: x._buffer
            for node, x in zip(nodes, operands, strict=True)
            if isinstance(x, Array)
        }
        return [self._tracer(view, memories.get(view.slot)) for view in results]

    def _inferred(
        self, primitive: Primitive, nodes: list[View | Scalar], params: Params
    ) -> Sequence[View]:
        """A loop repeats its elementwise ops, whose results depend on no operand's address."""
        if not isinstance(primitive, PointwisePrimitive):
            return primitive.inferred(self.device, nodes, params)
        key = primitive, params, *[x[:3] if isinstance(x, View) else x[:1] for x in nodes]
        if (found := self._layouts.get(key)) is None:
            found = self._layouts[key] = primitive.inferred(self.device, nodes, params)
        return found

    def view(self, primitive: ViewPrimitive, x: Array, params: dict[str, Any]) -> Array:
        self.watch(x)
        return super().view(primitive, x, params)

    def close(self) -> None:
        """Let go of the tracers. They hold the trace, and a cycle would keep the call's arrays."""
        for each in (self.given_sources, self.writes, self._cells, self._derived):
            each.clear()

    def place_of(self, array: Array) -> View:
        """Where an array lies among the slots."""
        memory: object = array._buffer
        if is_dynamic(array._view):
            raise NeedsValue("it keeps an array of dynamic shape, and does not return it")
        if not isinstance(memory, TracedMemory):
            self.watch(array)
            if array._buffer not in self.captured:
                self.captured[array._buffer] = self._new_slot()
            return whole_view(array).in_slot(self.captured[array._buffer])
        if memory.recorder is not self:
            raise escaped()
        if isinstance(memory, Selected):
            raise needs_values("getitem")
        return whole_view(array).in_slot(memory.slot)

    def _scalar(self, value: np.generic | TracedFloat) -> Scalar:
        key = self._number(value) if type(value) is TracedFloat else (value.dtype, value.tobytes())
        if key not in self._scalar_slots:
            slot = self._scalar_slots[key] = self._new_slot()
            self.scalars[slot] = value
        return Scalar(as_dtype(type_of(value)), self._scalar_slots[key])

    def _tracer(self, view: View, memory: _native.Buffer | None = None) -> Array:
        memory = memory or cast(_native.Buffer, TracedMemory(self, view.slot))
        return array_on(self.device, memory, *split_offset(view))

    def _new_slot(self) -> int:
        self.sizes.append(0)
        return len(self.sizes) - 1

    def _use(self, device: Device | None, op: str) -> None:
        if self._device is None:
            self._device = device
        elif device is not None and device is not self._device:
            raise mixed_devices(op, self._device, device)


def _give_source(tracer: Array, value: Array, may_be_leaf: bool) -> None:
    """Make a tracer require gradients as its array does, with a node of its own."""
    if may_be_leaf and (leaf := leaf_of(value)):
        make_leaf(tracer, Cell(leaf.grad.value), not leaf.frozen)
    elif source_of(value):
        history = tracer._history = History(tracer, Source(Node("an argument of jit")))
        if history.view.is_broadcast:
            # A root has each element once.
            sizes = zip(history.view.shape, history.view.strides, strict=True)
            history.view = history.view._replace(shape=tuple(n if s else 1 for n, s in sizes))
        if history.view.repeats:
            raise Unreplayable("an argument that requires gradients overlaps itself")
