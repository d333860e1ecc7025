"""Which records of a trace matter, and how the memory that each one fills is used later."""

import math
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from vkops._jit.trace import Record
from vkops._kernels.elementwise.pointwise import PointwisePrimitive
from vkops._layout import View

# Counting further would not change a decision.
_ENOUGH_SINKS = 4


@dataclass
class Usage:
    """What happens to one slot.

    Attributes:
        needs_memory: It is a result, or something reads it that cannot take an expression.
        reads: The operands that it is, as (record, view).
        sinks: The records that would each compute it anew, were it never stored.
        widest: The most elements of a kernel that reads it, which may broadcast it.
        last_read: The last record that has it as an operand; infinite for a result.
        writes: The records that change it in place, from the last to the first.
        shared: The records whose values in it have several sinks before it is next changed.
    """

    needs_memory: bool = False
    reads: set[tuple[int, View]] = field(default_factory=set)
    sinks: set[int] = field(default_factory=set)
    widest: int = 0
    last_read: float = -1
    writes: list[int] = field(default_factory=list)
    shared: set[int] = field(default_factory=set)

    @property
    def last_write(self) -> int:
        return self.writes[0] if self.writes else -1


def live_records(records: Sequence[Record], kept: Collection[int]) -> list[Record]:
    """The records on which the contents of the `kept` slots depend."""
    needed, live = set(kept), []
    for record in reversed(records):
        slots = [operand.slot for operand in record.operands if isinstance(operand, View)]
        read, written = set(slots), set(slots[: record.primitive.writes])
        if needed & (written | ({view.slot for view in record.results} - read)):
            needed |= read
            live.append(record)
    return live[::-1]


def find_usage(records: Sequence[Record], results: Sequence[View]) -> dict[int, Usage]:
    usage: dict[int, Usage] = defaultdict(Usage)
    # For each slot, the sinks of its readers from here up to its next write.
    before_write: dict[int, set[int]] = {}
    for view in results:
        usage[view.slot] = Usage(needs_memory=True, last_read=math.inf)
    for index, record in reversed(list(enumerate(records))):
        primitive = record.primitive
        fuses = isinstance(primitive, PointwisePrimitive)
        for x in (*record.operands[: primitive.writes], *record.results):
            if isinstance(x, View) and len(before_write.pop(x.slot, ())) > 1:
                usage[x.slot].shared.add(index)
        sinks = {index}
        if fuses and not primitive.writes and not usage[record.results[0].slot].needs_memory:
            sinks = usage[record.results[0].slot].sinks
        for position, operand in enumerate(record.operands):
            if not isinstance(operand, View):
                continue
            used = usage[operand.slot]
            used.last_read = max(used.last_read, index)
            if position < primitive.writes:
                used.writes.append(index)
                before_write[operand.slot] = set()
                continue
            used.needs_memory |= not (fuses or (primitive.takes_expression and position == 0))
            used.reads.add((index, operand))
            used.widest = max(used.widest, *(x.size for x in (operand, *record.results[:1])))
            if len(used.sinks) < _ENOUGH_SINKS:
                used.sinks |= sinks
            if operand.slot in before_write and len(before_write[operand.slot]) < _ENOUGH_SINKS:
                before_write[operand.slot] |= sinks
    return usage
