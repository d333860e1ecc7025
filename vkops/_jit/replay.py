"""A traced function as one native program, and the running of it on a call's arguments."""

import itertools
import weakref
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from vkops._array import Array, ArrayScalar
from vkops._core.eager import whole_view
from vkops._core.plan import Plan
from vkops._errors import TraceError
from vkops._jit.arguments import Arguments, share_memory
from vkops._jit.edits import apply_edits
from vkops._jit.floats import FloatTape
from vkops._jit.fusion import Fuser
from vkops._jit.guards import Guards, is_compared_by_value
from vkops._jit.ordering import in_waves
from vkops._jit.reads import CONTAINERS, same
from vkops._jit.recording import Given, Recording
from vkops._jit.snapshot import Snapshot
from vkops._jit.tracer import Tracer
from vkops._jit.usage import live_records
from vkops._layout import View, overlapping_runs, split_offset
from vkops._runtime.device import Device
from vkops._tracing import TracedFloat, TracedHost, Unreplayable
from vkops._tree import containers_in, unflatten


class Stale(Exception):
    """A trace does not hold for a call. The message says what has changed."""


class Replay:
    """What a recorded call does, for calls of the same signature."""

    def __init__(self, recording: Recording, on_death: Callable[[Any], None]) -> None:
        """`on_death` is called when an object dies without which the trace never holds again."""
        tracer, outputs = recording.tracer, recording.outputs
        self._outside, self._needs_tape = recording.outside, recording.needs_tape
        self._guards = Guards(recording.snapshot, recording.compares, on_death)
        self._has_containers = bool(recording.containers)
        self._assumed = [outcome.sample for outcome in tracer.assumptions]
        if self._needs_tape:
            self._tape = FloatTape(tracer.floats, tracer.assumptions)
            return
        floats = [x for x in outputs if isinstance(x, TracedFloat)]
        self._tape = FloatTape(
            tracer.floats, [*tracer.assumptions, *tracer.scalars.values(), *floats]
        )
        self._structure, self._has_edits = recording.structure, bool(recording.edited)
        self._makers = [_maker(each, recording.snapshot) for each in outputs]
        self._gives_containers = any(type(x) is Given and x.kind == "container" for x in outputs)
        self._device = tracer.device
        self._captured = list(tracer.captured)
        self._captured_values = [value for buffer in self._captured for value in (buffer, 0)]
        self._scalars = len(tracer.scalars)
        kinds = [
            ArrayScalar if type(x) is ArrayScalar else Array
            for x in outputs
            if isinstance(x, Array)
        ]
        self._compile(tracer, recording.results, kinds)

    def _compile(
        self, tracer: Tracer, results: Sequence[View], kinds: Sequence[type[Array]]
    ) -> None:
        memories = [*tracer.arguments, *tracer.captured.values()]
        records = live_records(tracer.records, {*memories, *(view.slot for view in results)})
        targets = (x for record in records for x in record.operands[: record.primitive.writes])
        written = {target.slot for target in targets if isinstance(target, View)}
        self._written = {index for index, slot in enumerate(memories) if slot in written}

        fused = Plan(tracer.device, len(tracer.sizes))
        aliases = Fuser(fused, records, results).aliases
        # A native program takes its operands first, and the trace found its own as it went.
        operands = [*memories, *tracer.scalars]
        sizes = [*tracer.sizes, *fused.sizes]
        own = sorted(set(range(len(sizes))).difference(operands, aliases))
        numbers = {slot: number for number, slot in enumerate((*operands, *own))}
        numbers |= {slot: numbers[actual] for slot, actual in aliases.items()}
        plan = Plan(tracer.device, len(operands))
        plan.sizes, plan.launches = [sizes[slot] for slot in own], fused.launches
        for launch in plan.launches:
            launch.renumber(numbers)
        plan.launches = in_waves(plan)

        returned = sorted({numbers[view.slot] for view in results})
        places = {slot: place for place, slot in enumerate(returned)}
        self._results = [
            (kind, places[numbers[x.slot]], *split_offset(x))
            for kind, x in zip(kinds, results, strict=True)
        ]
        self._run = plan.compile(returned).run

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
        if (values := self._outside.values(arrays)) is None:
            raise Stale("a mode, a setting, a gradient or what requires one has changed")
        if values:
            arrays = arrays + [value for value in values if isinstance(value, Array)]
            floats = floats + [value for value in values if isinstance(value, float)]
        try:
            numbers = self._tape.run(floats)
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
        if self._needs_tape:
            return "its result requires gradients"
        # The trace took each of these for two things, and so may have reordered their uses.
        if not self._outside.are_distinct(arrays):
            return "it has one leaf under two names"
        if self._written and self._writes_an_alias(arrays):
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

    def _writes_an_alias(self, arrays: Sequence[Array]) -> bool:
        buffers = [*(array._buffer for array in arrays), *self._captured]
        if len(set(buffers)) == len(buffers):
            return False
        sharing = defaultdict(list)
        for index, buffer in enumerate(buffers):
            sharing[buffer].append(index)
        for group in sharing.values():
            if len(group) == 1 or self._written.isdisjoint(group):
                continue
            if group[-1] >= len(arrays):
                return True
            runs = overlapping_runs({index: whole_view(arrays[index]).extent() for index in group})
            if any(len(run) > 1 and not self._written.isdisjoint(run) for run in runs):
                return True
        return False

    def _check_hosts(
        self, arguments: Arguments, arrays: Sequence[Array], hosts: Sequence[Any]
    ) -> None:
        written = {id(arrays[index]) for index in self._written if index < len(arrays)}
        for place, host in arguments.hosts.items():
            others = (each for each in hosts if isinstance(each, np.ndarray))
            if id(arguments.leaves[place]) in written and any(
                share_memory(host, x) for x in others
            ):
                raise TraceError(
                    "jit: the function writes to a NumPy argument that it also reaches by another "
                    "name; pass both as arguments"
                )

    def __call__(self, arguments: Arguments, arrays: Sequence[Array], numbers: list[Any]) -> Any:
        values: list[Any] = []
        for array in arrays:
            values += (array._buffer, array._base)
        values += self._captured_values
        floats = iter(numbers)
        for scalar in itertools.islice(floats, self._scalars):
            values += (scalar, 0)
        buffers = self._run(values)
        results = (
            kind(self._device, buffers[i], base, view) for kind, i, base, view in self._results
        )
        given = {
            "array": arrays,
            "container": self._gives_containers and [*containers_in(arguments.trees)],
        }
        leaves = (
            next(results) if make is Array else next(floats) if make is float else make(given)
            for make in self._makers
        )
        returned, edits, cells = unflatten(self._structure, leaves)
        self._outside.set(arrays, cells)
        if edits:
            apply_edits(arguments.trees, edits)
        return returned


def _maker(output: Any, snapshot: Snapshot) -> Callable[..., Any]:
    """How a replay comes by a leaf of its result: as an Array, a float, or by a call."""
    kind = type(output)
    if issubclass(kind, Array):
        return Array
    if issubclass(kind, TracedFloat):
        return float
    if kind is Given:
        source, place = output
        return lambda given: place() if source == "outside" else given[source][place]
    if issubclass(kind, np.ndarray):
        values = output.copy(order="K")
        return lambda given: values.copy(order="K")
    is_outside = snapshot.find(output) is not None and kind not in CONTAINERS
    if is_outside and kind.__weakrefoffset__ and not is_compared_by_value(output):
        return _maker(Given("outside", weakref.ref(output)), snapshot)
    if kind is not TracedHost and (is_outside or is_compared_by_value(output) or kind is Device):
        return lambda given: output
    raise Unreplayable(f"it returns a {output.__class__.__name__}, which a replay cannot make")
