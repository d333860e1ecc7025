"""A trace as it is kept: its guards, and the running of its program on a call's arguments."""

import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from vkops._array import Array, ArrayScalar, array_on
from vkops._array.memory import Alterations
from vkops._autograd.graph import Saved
from vkops._errors import TraceError
from vkops._jit.arguments import Arguments, share_memory
from vkops._jit.array_guards import LayoutGuards
from vkops._jit.codegen import Code
from vkops._jit.edits import apply_edits
from vkops._jit.floats import compile_floats
from vkops._jit.gradients import Backward, Jit
from vkops._jit.guards import Guards, is_compared_by_value
from vkops._jit.program import Program
from vkops._jit.reads import CONTAINERS, same
from vkops._jit.recording import Given, Recording
from vkops._jit.snapshot import Snapshot
from vkops._layout import View, split_offset
from vkops._runtime.device import Device
from vkops._tracing import TracedFloat, TracedHost, Unreplayable
from vkops._tree import containers_in


class Stale(Exception):
    """A trace does not hold for a call. The message says what has changed."""


class Replay:
    """What a recorded call does, for calls of the same signature.

    Attributes:
        region: The guards on its dynamic integers, if it has any.
        covers: For the floats of a call, a list of whether those guards hold.
    """

    def __init__(self, recording: Recording, on_death: Callable[[Any], None], jit: Jit) -> None:
        """`on_death` is called when an object dies without which the trace never holds again."""
        trace, tape = recording.trace, recording.tape
        self._array_guards, self._obstacle = recording.array_guards, recording.obstacle
        self._guards = Guards(recording.snapshot, recording.compares, on_death)
        self._layouts = LayoutGuards(read.value for read in recording.snapshot.reads)
        self._has_containers, self._has_edits = bool(recording.containers), bool(recording.edited)
        self._sets_state = self._has_edits or self._array_guards.sets_state
        self._assumed = [outcome.sample for outcome in trace.assumptions]
        self.region = trace.facts.region if trace.facts else ""
        self.covers = trace.facts and compile_floats(
            trace.floats, [TracedFloat(trace.facts.function(self.region), trace.facts.arguments)]
        )
        if self._obstacle:
            self._numbers = compile_floats(trace.floats, trace.assumptions)
            return
        residuals = tape.residuals if tape else []
        floats = [x for x in (*recording.outputs, *residuals) if isinstance(x, TracedFloat)]
        numbers = [*trace.assumptions, *trace.scalars.values(), *floats]
        self._numbers = compile_floats(trace.floats, numbers)
        given = {*trace.arguments, *trace.captured.values()}
        own = [x for x in residuals if isinstance(x, View) and x.slot not in given]
        self._program = Program(trace, [*recording.results, *own])
        backward = Backward(tape, jit) if tape else None
        self._build = _Builder(recording, self._program).function(backward)

    def bind(
        self, arrays: list[Array], floats: list[Any], objects: Sequence[Any], hosts: list[Any]
    ) -> tuple[list[Array], list[Any]]:
        """All the arrays and numbers that the program takes. Raises Stale if it does not hold."""
        try:
            changed = self._guards.failing(objects, hosts)
        except Exception as error:
            raise Stale(f"the state that it read now gives {error!r}") from None
        if changed is not None:
            raise Stale(f"`{changed}` has changed")
        if self._layouts.checked != Alterations.count and not self._layouts.hold():
            raise Stale("an array's shape or flags have been set")
        if (extended := self._array_guards.extended(arrays, floats)) is None:
            raise Stale("a mode, a setting, a gradient or what requires one has changed")
        arrays, floats = extended
        try:
            numbers = self._numbers(floats)
        except Exception as error:
            raise Stale(f"its arithmetic on floats raises {error!r}") from None
        if count := len(self._assumed):
            if not all(map(same, numbers, self._assumed)):
                raise Stale("a float whose value it looked at has changed")
            del numbers[:count]
        return arrays, numbers

    def obstacle(
        self, arguments: Arguments, arrays: Sequence[Array], hosts: Sequence[Any]
    ) -> str | None:
        """Why a call for which the trace holds must still run op by op, if it must."""
        if self._obstacle:
            return self._obstacle
        # The trace took each of these for two things, and so may have reordered their uses.
        if not self._array_guards.are_distinct(arrays):
            return "it has one leaf under two names"
        if self._program.written and self._program.writes_an_alias(arrays):
            return "it writes to memory that it has under two names"
        if identities := self._guards.identities:
            containers = containers_in(arguments.trees) if self._has_containers else ()
            if not identities.isdisjoint(map(id, (*arrays, *containers))):
                return "it may compare an argument with the same object under another name"
        if self._has_edits:
            mutable = [id(x) for x in containers_in(arguments.trees) if not isinstance(x, tuple)]
            if len(set(mutable) - self._guards.containers) < len(mutable):
                return "it changes a container that it has under two names"
        if hosts and arguments.hosts:
            self._check_hosts(arguments, arrays, hosts)
        return None

    def _check_hosts(
        self, arguments: Arguments, arrays: Sequence[Array], hosts: Sequence[Any]
    ) -> None:
        written = {id(arrays[index]) for index in self._program.written if index < len(arrays)}
        for place, host in arguments.hosts.items():
            others = (each for each in hosts if isinstance(each, np.ndarray))
            if id(arguments.leaves[place]) in written and any(
                share_memory(host, x) for x in others
            ):
                raise TraceError(
                    "jit: the function writes to a NumPy argument that it also reaches by another "
                    "name; pass both as arguments"
                )

    def repeat(self, arrays: Sequence[Array], numbers: list[Any], times: int) -> int:
        """Queue the program for its writes alone, unless a call does more. Gives how often."""
        if self._sets_state:
            return 0
        for _ in range(times):
            self._program.run(arrays, numbers)
        return times

    def run(self, arguments: Arguments, arrays: Sequence[Array], numbers: list[Any]) -> Any:
        """Queue the program, and give what the function gives."""
        buffers = self._program.run(arrays, numbers)
        returned, edits, cells = self._build(arguments.trees, arrays, numbers, buffers)
        if cells or self._array_guards.switched:
            self._array_guards.set(arrays, cells)
        if edits:
            apply_edits(arguments.trees, edits)
        return returned


class _Builder:
    """Generates the function that makes a recording's structure from what its program gave."""

    def __init__(self, recording: Recording, program: Program) -> None:
        self._recording, self._places = recording, program.places
        self._code = Code()
        trace = recording.trace
        self._device = self._code.constant(trace.device)
        self._arguments = {slot: place for place, slot in enumerate(trace.arguments)}
        self._captured = {slot: buffer for buffer, slot in trace.captured.items()}
        self._next_number = len(trace.scalars)
        self._containers = ""

    def function(self, backward: Backward | None) -> Callable[..., Any]:
        recording, code = self._recording, self._code
        kinds = (type(x) is ArrayScalar for x in recording.outputs if isinstance(x, Array))
        results = [
            code.variable(self._array(view, ArrayScalar if is_scalar else Array))
            for view, is_scalar in zip(recording.results, kinds, strict=True)
        ]
        remaining = iter(results)
        leaves = [self._leaf(output, remaining) for output in recording.outputs]
        if backward and recording.tape:
            saved = ", ".join(map(self._residual, recording.tape.residuals))
            attach = code.constant(backward.attach)
            code.lines.append(f"{attach}(arrays, [{', '.join(results)}], [{saved}])")
        result = code.tree(recording.structure, iter(leaves))
        return code.function("build", "trees, arrays, numbers, buffers", result)

    def _array(self, view: View, kind: type[Array] = Array) -> str:
        constant, (base, rest) = self._code.constant, split_offset(view)
        if view.slot in self._arguments:
            argument = f"arrays[{self._arguments[view.slot]}]"
            memory = f"{argument}._buffer, {argument}._base + {base}"
        elif view.slot in self._captured:
            memory = f"{constant(self._captured[view.slot])}, {base}"
        else:
            memory = f"buffers[{self._places[view.slot]}], {base}"
        return f"{constant(array_on)}({self._device}, {memory}, {constant(rest)}, {constant(kind)})"

    def _number(self) -> str:
        self._next_number += 1
        return f"numbers[{self._next_number - 1}]"

    def _residual(self, residual: View | TracedFloat) -> str:
        if isinstance(residual, TracedFloat):
            return self._number()
        array = self._code.variable(self._array(residual))
        return f"{self._code.constant(Saved)}({array}, {array}._buffer.version)"

    def _leaf(self, output: Any, results: Iterator[str]) -> str:
        code, kind = self._code, type(output)
        if issubclass(kind, Array):
            return next(results)
        if issubclass(kind, TracedFloat):
            return self._number()
        if issubclass(kind, np.ndarray):
            return f"{code.constant(output.copy(order='K'))}.copy(order='K')"
        if kind is not Given:
            return _kept(output, self._recording.snapshot, code)
        if output.kind == "outside":
            return f"{code.constant(output.place)}()"
        if output.kind == "array":
            return f"arrays[{output.place}]"
        if not self._containers:
            self._containers = code.variable(f"[*{code.constant(containers_in)}(trees)]")
        return f"{self._containers}[{output.place}]"


def _kept(output: Any, snapshot: Snapshot, code: Code) -> str:
    """An expression for an object that every replay gives as it is."""
    kind = type(output)
    is_outside = snapshot.find(output) is not None and kind not in CONTAINERS
    if is_outside and kind.__weakrefoffset__ and not is_compared_by_value(output):
        return f"{code.constant(weakref.ref(output))}()"
    if kind is not TracedHost and (is_outside or is_compared_by_value(output) or kind is Device):
        return code.constant(output)
    raise Unreplayable(f"it returns a {output.__class__.__name__}, which a replay cannot make")
