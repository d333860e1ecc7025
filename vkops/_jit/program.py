"""The records of a trace as one native program."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from vkops._array import Array
from vkops._core.eager import whole_view
from vkops._core.plan import Plan
from vkops._jit.fusion import Fuser
from vkops._jit.ordering import in_waves
from vkops._jit.products import with_fused_gemvs
from vkops._jit.trace import Trace
from vkops._jit.usage import live_records
from vkops._layout import View, overlapping_runs
from vkops._runtime import _native


class Program:
    """Computes `results`, which lie in slots of the trace's own, and makes the trace's writes.

    Attributes:
        places: For the slot of each result, which of the buffers that a call gives it is.
        written: The places of the memories that it writes, among the arguments and the captured.
    """

    def __init__(self, trace: Trace, results: Sequence[View]) -> None:
        memories = [*trace.arguments, *trace.captured.values()]
        records = live_records(trace.records, {*memories, *(view.slot for view in results)})
        targets = (x for record in records for x in record.operands[: record.primitive.writes])
        written = {target.slot for target in targets if isinstance(target, View)}
        self.written = {index for index, slot in enumerate(memories) if slot in written}

        fused = Plan(trace.device, len(trace.sizes))
        aliases = Fuser(fused, [*with_fused_gemvs(fused, records, results)], results).aliases
        # A native program takes its operands first, and the trace found its own as it went.
        operands = [*memories, *trace.scalars]
        sizes = [*trace.sizes, *fused.sizes]
        own = sorted(set(range(len(sizes))).difference(operands, aliases))
        numbers = {slot: number for number, slot in enumerate((*operands, *own))}
        numbers |= {slot: numbers[actual] for slot, actual in aliases.items()}
        plan = Plan(trace.device, len(operands))
        plan.sizes, plan.launches = [sizes[slot] for slot in own], fused.launches
        for launch in plan.launches:
            launch.renumber(numbers)
        plan.launches = in_waves(plan)

        returned = sorted({numbers[view.slot] for view in results})
        places = {number: place for place, number in enumerate(returned)}
        self.places = {view.slot: places[numbers[view.slot]] for view in results}
        self._run = plan.compile(returned).run
        self._captured = dict.fromkeys(trace.captured).keys()
        self._captured_values = [value for buffer in trace.captured for value in (buffer, 0)]
        self._scalars = len(trace.scalars)

    def run(self, arrays: Sequence[Array], numbers: Sequence[Any]) -> list[_native.Buffer]:
        """Queue it. The first `numbers` are the values of the trace's scalars."""
        values: list[Any] = []
        for array in arrays:
            values += (array._buffer, array._base)
        values += self._captured_values
        if count := self._scalars:
            scalars = [0] * (2 * count)
            scalars[::2] = numbers[:count]
            values += scalars
        return self._run(values)

    def writes_an_alias(self, arrays: Sequence[Array]) -> bool:
        """Whether memory that it writes is also some other argument's, or captured too."""
        given = {array._buffer for array in arrays}
        if len(given) == len(arrays) and self._captured.isdisjoint(given):
            return False
        sharing = defaultdict(list)
        for index, buffer in enumerate([*(array._buffer for array in arrays), *self._captured]):
            sharing[buffer].append(index)
        for group in sharing.values():
            if len(group) == 1 or self.written.isdisjoint(group):
                continue
            if group[-1] >= len(arrays):
                return True
            runs = overlapping_runs({index: whole_view(arrays[index]).extent() for index in group})
            if any(len(run) > 1 and not self.written.isdisjoint(run) for run in runs):
                return True
        return False
