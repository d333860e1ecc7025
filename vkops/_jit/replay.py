"""A traced function as one native program, and the running of it on a call's arguments."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

from vkops._array import Array
from vkops._array.history import source_of
from vkops._jit.floats import FloatTape
from vkops._jit.fusion import Fuser
from vkops._jit.ordering import in_waves
from vkops._jit.outside import Outside, give_role
from vkops._jit.tracer import Tracer
from vkops._jit.usage import live_records
from vkops._layout import View, split_offset
from vkops._primitives.apply import conflicts, whole_view
from vkops._primitives.plan import Plan
from vkops._primitives.pointwise import COPY
from vkops._tracing import TracedFloat, state
from vkops._tree import flatten, unflatten


class Replay:
    """What `call(leaves)` does, for leaves like these: arrays, and floats.

    Attributes:
        outside: The state around the function that it depends on and changes.
    """

    def __init__(self, call: Callable[[Sequence[Any]], Any], leaves: Sequence[Any]) -> None:
        given = [leaf for leaf in leaves if isinstance(leaf, Array)]
        tracer = Tracer(given)
        stand_ins = [tracer.argument(leaf) for leaf in leaves]
        arguments = [x for x in stand_ins if isinstance(x, Array)]
        for stand_in, array in zip(arguments, given, strict=True):
            give_role(stand_in, array)
        sources = [source_of(x) for x in arguments]
        outputs: list[Array | TracedFloat] = []
        state.recorder = tracer
        try:
            returned = call(stand_ins)
            self._structure = flatten((returned, [*tracer.writes.values()]), _is_traced, outputs)
            results = [_fresh(tracer, x.detach()) for x in outputs if isinstance(x, Array)]
            tracked = any(map(source_of, outputs)) or sources != [source_of(x) for x in arguments]
        finally:
            state.recorder = None
            self.outside = Outside(tracer, arguments, given)

        # A replay records nothing, so a call that backward may yet go through runs op by op.
        self._needs_tape = self.outside.switches_argument or (
            state.grad_enabled
            and (tracked or self.outside.differentiable)
            and not tracer.ran_backward
        )
        if self._needs_tape:
            return
        self._device = tracer.device
        self._is_array = [isinstance(output, Array) for output in outputs]
        self._captured = list(tracer.captured)
        self._captured_values = [value for buffer in self._captured for value in (buffer, 0)]
        self._scalars = len(tracer.scalars)
        self._tape = FloatTape(
            tracer.floats,
            [*tracer.scalars.values(), *(x for x in outputs if isinstance(x, TracedFloat))],
        )
        self._compile(tracer, results)

    def _compile(self, tracer: Tracer, results: Sequence[View]) -> None:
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
        self._results = [(returned.index(numbers[x.slot]), *split_offset(x)) for x in results]
        self._run = plan.compile(returned).run

    def suits(self, arrays: Sequence[Array]) -> bool:
        """False if the call must be taped, or writes to memory that it has under two names.

        The trace took those for different memory, and so may have reordered their uses.
        """
        if self._needs_tape or not self.outside.are_distinct(arrays):
            return False
        if not self._written:
            return True
        buffers = [*(array._buffer for array in arrays), *self._captured]
        if len(set(buffers)) == len(buffers):
            return True
        return not any(
            other >= len(arrays) or conflicts(whole_view(array), whole_view(arrays[other]), False)
            for index, array in enumerate(arrays)
            for other in range(index + 1, len(buffers))
            if buffers[other] is array._buffer and self._written & {index, other}
        )

    def __call__(self, arrays: Sequence[Array], floats: Sequence[float]) -> Any:
        values: list[Any] = []
        for array in arrays:
            values += (array._buffer, array._base)
        values += self._captured_values
        numbers = iter(self._tape.run(floats))
        for scalar in itertools.islice(numbers, self._scalars):
            values += (scalar, 0)
        buffers = self._run(values)
        results = (Array(self._device, buffers[i], base, view) for i, base, view in self._results)
        leaves = (next(results if is_array else numbers) for is_array in self._is_array)
        returned, cells = unflatten(self._structure, leaves)
        self.outside.set(arrays, cells)
        return returned


def _is_traced(value: object) -> bool:
    return isinstance(value, (Array, TracedFloat))


def _fresh(tracer: Tracer, result: Array) -> View:
    """Where a result lies, copied if that memory is read-only or a later call could change it."""
    slot = tracer.view(result).slot
    outside = slot in tracer.arguments or result._buffer in tracer.captured
    return tracer.view(COPY(result) if outside or result._buffer.read_only else result)
