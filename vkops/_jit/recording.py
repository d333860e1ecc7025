"""Runs a function once on tracers, and leaves Python's state as it found it."""

import contextlib
import sys
import weakref
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from vkops._array import Array, ReadOnlyArray
from vkops._array.history import source_of
from vkops._autograd.leaves import leaf_of
from vkops._autograd.tape import Tape
from vkops._core.interpreter import Operand, Params
from vkops._core.primitive import Primitive, ViewPrimitive
from vkops._default_dtype import get_default_dtype, set_default_dtype
from vkops._errors import TraceError
from vkops._jit.arguments import Arguments, Role, role_of
from vkops._jit.array_guards import ArrayGuards
from vkops._jit.edits import Contents, Edit
from vkops._jit.gradients import TracedTape, is_spent
from vkops._jit.masking import Count
from vkops._jit.snapshot import Snapshot, restore, too_much_on_the_host
from vkops._jit.trace import Trace
from vkops._jit.watcher import Watcher
from vkops._kernels.elementwise.pointwise import COPY
from vkops._runtime.device import Device
from vkops._tracing import TracedFloat, TracedHost, Unreplayable, needs_values, switch
from vkops._tree import containers_in, flatten

# Comparing this much of a host array is cheap. Beyond it, a call that uploads only a small part
# of the array is faster op by op.
FREE_HOST_BYTES = 4 << 20


class Given(NamedTuple):
    """An output that is the caller's own: an argument by its place, or a weak reference."""

    kind: Literal["array", "container", "outside"]
    place: Any


class _UnwatchedTape(Tape):
    """No code of the user's runs from here down, so the watcher need not slow it."""

    def __init__(self, trace: Trace, watcher: Watcher) -> None:
        super().__init__(trace)
        self._unwatched = watcher.unwatched

    def apply(
        self,
        primitive: Primitive,
        operands: Sequence[Operand],
        params: Params,
        device: Device | None,
    ) -> list[Array]:
        return self._unwatched(Tape.apply, self, primitive, operands, params, device)

    def view(self, primitive: ViewPrimitive, x: Array, params: dict[str, Any]) -> Array:
        return self._unwatched(Tape.view, self, primitive, x, params)


class Recording:
    """One run of a function within a trace. If that raises, Python's state is as it was before.

    Attributes:
        structure: That of the result, the edits to the arguments, and the cells' new values.
        outputs: The leaves of that structure.
        results: Where each array among those lies.
        tape: What the tape recorded of them, if any requires gradients.
        obstacle: Why the calls for which this trace holds must run op by op, if they must.
        edited: The keys at which it changed containers among its arguments.
        compares: Whether it asks if two objects are one.
        containers: By its id, the place of each mutable container that the function was given.

    Raises:
        Unreplayable: If only a run op by op can give what the function gives.
    """

    def __init__(
        self, arguments: Arguments, arrays: Sequence[Array], objects: Sequence[Any], watched: bool
    ) -> None:
        """`objects` are the function, and then the arguments' objects."""
        self._watcher = watcher = Watcher()
        self.snapshot: Snapshot = watcher.snapshot
        self.trace = Trace(arrays, watcher)
        self.outputs: list[Any] = []
        default = get_default_dtype()
        self._is_alone = len(sys._current_frames()) == 1
        try:
            self._run(arguments, arrays, objects, watched)
        except BaseException as error:
            self._undo(default)
            if watcher.stopped:
                raise watcher.stopped from None
            if watched and isinstance(error, Exception) and not isinstance(error, TraceError):
                # The tracers may be the cause. If not, the error comes again.
                raise Unreplayable(f"its trace raised {error!r}") from None
            raise
        changed = self._undo(default)
        if watcher.stopped:
            raise watcher.stopped
        if changed:
            raise changed
        if watcher.asks_id and (arrays or self.containers):
            raise Unreplayable("it may call `id` on the tracer for an argument")
        if self.trace.refused:
            raise Unreplayable("it catches an error that other calls may not meet")
        if self.snapshot.host_bytes > FREE_HOST_BYTES + 2 * self.trace.uploaded_bytes:
            raise too_much_on_the_host(self.snapshot.hosts[-1])

    def _run(
        self, arguments: Arguments, given: Sequence[Array], objects: Sequence[Any], watched: bool
    ) -> None:
        trace, watcher = self.trace, self._watcher
        tracers = [trace.argument(array) for array in given]
        trees = arguments.rebuilt(self._leaves(arguments, tracers))
        args, kwargs = arguments.split(trees)
        before = Contents(trees)
        # In a list as well, so that no id is taken again.
        self._copies = list(containers_in(trees))
        places = enumerate(self._copies)
        self.containers = {id(x): place for place, x in places if place and _is_mutable(x)}
        switch(trace, _UnwatchedTape(trace, watcher))
        try:
            if watched:
                self._reach(arguments, objects)
            with watcher.watching() if watched else contextlib.nullcontext():
                returned = objects[0](*args, **kwargs)
            edits = before.edits()
            self.structure = self._take_apart(returned, edits, tracers)
            results = [self._fresh(x) for x in self.outputs if isinstance(x, Array)]
            self.results = [trace.place_of(x) for x in results]
            if trace.ran_backward:
                results = [x.detach() if is_spent(x, trace) else x for x in results]
            is_recorded = any(map(source_of, results))
            # The tape's nodes then have symbolic shapes.
            is_dynamic = is_recorded and trace.facts is not None
            self.tape = TracedTape(trace, results) if is_recorded and not is_dynamic else None
        finally:
            switch()
            self.array_guards = ArrayGuards(trace, tracers, given)
            records_write = any(source_of(x) is not source for x, source in trace.given_sources)
            trace.close()
        self.compares = watcher.compares
        self.edited = [key for edit in edits for key in (*edit.assigned, *edit.removed)]
        self.obstacle = self._obstacle(records_write)
        if is_dynamic:
            self.obstacle = "it has dynamic integers, and its result requires gradients"

    def _obstacle(self, records_write: bool) -> str | None:
        """With `records_write`, the tape has recorded a write to an argument."""
        guards = self.array_guards
        if guards.switches_argument:
            return "it freezes or thaws an argument"
        if self.trace.ran_backward and not self.tape:
            return None
        if guards.records_write or records_write:
            return "the tape must record its write to an array from outside"
        if self.tape and guards.switched:
            return "it freezes or thaws a leaf, and its result requires gradients"
        return self.tape.obstacle if self.tape else None

    def _take_apart(self, returned: Any, edits: Sequence[Edit], tracers: Sequence[Array]) -> Any:
        """The structure of all that a call gives. What stays the caller's own is a `Given`."""
        whole = returned, edits, [*self.trace.writes.values()]
        arrays = {id(x): place for place, x in enumerate(tracers)}
        branches = []

        def stays(array: Array, part: object) -> bool:
            # A copy of a leaf would get no `grad`.
            is_leaf = bool(source_of(array) and leaf_of(array))
            return part is edits or (part is returned and is_leaf)

        for part in whole:
            leaves: list[Any] = []
            branches.append(
                flatten(part, lambda x: _is_output(x) or id(x) in self.containers, leaves)
            )
            for leaf in leaves:
                if type(leaf) is Count:
                    raise needs_values("getitem")
                if id(leaf) in self.containers:
                    leaf = Given("container", self.containers[id(leaf)])
                elif not isinstance(leaf, Array):
                    pass
                elif id(leaf) in arrays and (
                    stays(leaf, part) or (part is returned and leaf._buffer.version)
                ):
                    leaf = Given("array", arrays[id(leaf)])
                elif stays(leaf, part) and self.snapshot.find(leaf):
                    leaf = Given("outside", weakref.ref(leaf))
                self.outputs.append(leaf)
        return tuple, None, tuple(branches)

    def _leaves(self, arguments: Arguments, tracers: Sequence[Array]) -> list[Any]:
        leaves, arrays, first = [], iter(tracers), dict[int, Array]()
        for leaf, role in zip(arguments.leaves, arguments.roles, strict=True):
            self._watcher.has_tracers |= role in (Role.FLOAT, Role.FOREIGN)
            if role is Role.FLOAT:
                leaf = self.trace.argument(leaf)
            elif role is Role.ARRAY:
                if id(leaf) not in first:
                    first[id(leaf)] = next(arrays)
                leaf = first[id(leaf)]
            elif role is Role.FOREIGN:
                leaf = TracedHost(leaf, next(arrays))
            leaves.append(leaf)
        return leaves

    def _reach(self, arguments: Arguments, objects: Sequence[Any]) -> None:
        snapshot = self.snapshot
        names = [type(each).__name__ for each in objects]
        for place, (value, name) in enumerate(zip(objects, names, strict=True)):
            snapshot.root(value, name, place)
        # The function gets copies of the containers, whose classes are still outside it.
        kinds = {type(each) for each in containers_in(arguments.trees)} - {tuple, list, dict}
        for value, name in (*zip(objects, names, strict=True), *((x, x.__name__) for x in kinds)):
            snapshot.use(snapshot.root(value, name))

    def _fresh(self, result: Array) -> Array:
        """A result, copied if its memory is read-only or a later call may change it."""
        trace = self.trace
        outside = trace.place_of(result).slot in trace.arguments or result._buffer in trace.captured
        read_only = result._buffer.read_only or type(result) is ReadOnlyArray
        return COPY(result) if outside or read_only else result

    def _undo(self, default: Any) -> Unreplayable | None:
        """Put back what the function changed. Returns why no replay will do, if anything has."""
        own, others = self.snapshot.changes(self._is_alone)
        if stuck := restore(own):
            raise TraceError(
                f"jit: the function changes `{stuck.name}`, which a trace cannot undo; change it "
                "outside the function"
            )
        if get_default_dtype() != default:
            set_default_dtype(default)
            return Unreplayable("it sets the default dtype", changes_state=True)
        if own:
            return Unreplayable(f"it changes `{own[0].name}`", changes_state=True)
        return Unreplayable(f"another thread changed `{others[0].name}`") if others else None


def _is_mutable(container: object) -> bool:
    return not isinstance(container, (tuple, slice))


def _is_output(value: object) -> bool:
    kind = type(value)
    return issubclass(kind, TracedFloat) or role_of(kind) not in (None, Role.FLOAT)
