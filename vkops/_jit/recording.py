"""Runs a function once on stand-ins, and leaves Python's state as it found it."""

import contextlib
from collections.abc import Sequence
from typing import Any

from vkops._array import Array
from vkops._array.history import source_of
from vkops._default_dtype import get_default_dtype, set_default_dtype
from vkops._errors import TraceError
from vkops._jit.arguments import Arguments, Role, role_of
from vkops._jit.edits import Contents
from vkops._jit.outside import Outside, give_role
from vkops._jit.snapshot import Snapshot, too_much_on_the_host
from vkops._jit.tracer import Tracer
from vkops._jit.watcher import Watcher
from vkops._layout import View
from vkops._primitives.pointwise import COPY
from vkops._tracing import TracedFloat, TracedHost, Unreplayable, state
from vkops._tree import containers_in, flatten

# Comparing this much of a host array is cheap. Beyond it, a call that uploads only a small part
# of the array is faster op by op.
FREE_HOST_BYTES = 4 << 20


class Recording:
    """One run of a function under a tracer. If that raises, Python's state is as it was before.

    Attributes:
        structure: That of the result, the edits to the arguments, and the cells' new values.
        outputs: The leaves of that structure.
        results: Where each array among those lies.
        needs_tape: Whether `backward` may yet go through the call, which a replay does not allow.
        has_edits: Whether it changed a container among its arguments.

    Raises:
        Unreplayable: If only a run op by op can give what the function gives.
    """

    def __init__(
        self, arguments: Arguments, arrays: Sequence[Array], objects: Sequence[Any], watched: bool
    ) -> None:
        """`objects` are the function, and then the arguments' objects."""
        self._watcher = watcher = Watcher()
        self.snapshot: Snapshot = watcher.snapshot
        self.tracer = Tracer(arrays, watcher)
        self.outputs: list[Any] = []
        default = get_default_dtype()
        try:
            self._run(arguments, arrays, objects, watched)
        except BaseException as error:
            self._undo(default)
            if watcher.stopped:
                raise watcher.stopped from None
            if watched and isinstance(error, Exception) and not isinstance(error, TraceError):
                # The stand-ins may be the cause. If not, the error comes again.
                raise Unreplayable(f"its trace raised {error!r}") from None
            raise
        changed = self._undo(default)
        if watcher.stopped:
            raise watcher.stopped
        if changed:
            raise Unreplayable(f"it changes `{changed}`", changes_state=True)
        if self.tracer.refused:
            raise Unreplayable("it catches an error that other calls may not meet")
        if self.snapshot.host_bytes > FREE_HOST_BYTES + 2 * self.tracer.uploaded_bytes:
            raise too_much_on_the_host(self.snapshot.hosts[-1])

    def _run(
        self, arguments: Arguments, given: Sequence[Array], objects: Sequence[Any], watched: bool
    ) -> None:
        tracer, watcher = self.tracer, self._watcher
        stand_ins = [tracer.argument(array) for array in given]
        for stand_in, array in zip(stand_ins, given, strict=True):
            give_role(stand_in, array)
        sources = [source_of(x) for x in stand_ins]
        trees = arguments.rebuilt(self._leaves(arguments, stand_ins))
        args, kwargs = arguments.split(trees)
        before = Contents(trees)
        state.recorder = tracer
        try:
            if watched:
                self._reach(arguments, objects)
            with watcher.watching() if watched else contextlib.nullcontext():
                returned = objects[0](*args, **kwargs)
            edits = before.edits()
            whole = returned, edits, [*tracer.writes.values()]
            self.structure = flatten(whole, _is_output, self.outputs)
            self.results = [self._fresh(x.detach()) for x in self.outputs if isinstance(x, Array)]
            tracked = any(source_of(x) for x in self.outputs if isinstance(x, Array))
            tracked |= sources != [source_of(x) for x in stand_ins]
        finally:
            state.recorder = None
            self.outside = Outside(tracer, stand_ins, given)
        self.has_edits = bool(edits)
        self.needs_tape = self.outside.switches_argument or (
            state.grad_enabled
            and (tracked or self.outside.differentiable)
            and not tracer.ran_backward
        )

    def _leaves(self, arguments: Arguments, stand_ins: Sequence[Array]) -> list[Any]:
        leaves, arrays = [], iter(stand_ins)
        for leaf in arguments.leaves:
            role = role_of(type(leaf))
            self._watcher.has_stand_ins |= role in (Role.FLOAT, Role.FOREIGN)
            if role is Role.FLOAT:
                leaf = self.tracer.argument(leaf)
            elif role is not Role.OBJECT:
                leaf = next(arrays) if role is Role.ARRAY else TracedHost(leaf, next(arrays))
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

    def _fresh(self, result: Array) -> View:
        """Where a result lies, copied if that memory is read-only or a later call may change it."""
        tracer = self.tracer
        outside = tracer.view(result).slot in tracer.arguments or result._buffer in tracer.captured
        return tracer.view(COPY(result) if outside or result._buffer.read_only else result)

    def _undo(self, default: Any) -> str | None:
        """Put back what the function changed, and return the name of one such thing."""
        changes = self.snapshot.changes()
        if stuck := self.snapshot.restore(changes):
            raise TraceError(
                f"jit: the function changes `{stuck.name}`, which a trace cannot undo; change it "
                "outside the function"
            )
        if get_default_dtype() != default:
            set_default_dtype(default)
            return "the default dtype"
        return changes[0].name if changes else None


def _is_output(value: object) -> bool:
    kind = type(value)
    return kind is TracedFloat or role_of(kind) not in (None, Role.FLOAT)
