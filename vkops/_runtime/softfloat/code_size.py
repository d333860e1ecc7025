"""Estimates how much soft-float code a driver will compile, and keeps loops rolled to bound that.

Drivers inline every call, and unroll the loops that ask for it. One operation is some hundreds of
instructions, and the time to compile grows faster than their number.
"""

import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from vkops._runtime.library import DONT_UNROLL
from vkops._runtime.spirv import Instruction, Op, opcode

_UNROLL = 1
# The trips of an unrolled loop whose bound is not a constant in its own function.
_USUAL_TRIPS = 4
# The comparisons that bound a loop from above.
_BELOW = (176, 177, 178, 179)

# The bits of a scalar constant, by its id, or None for any other value.
ValueOf: TypeAlias = Callable[[int], int | None]


class _Loop(NamedTuple):
    """A loop, or a whole function, with the callees and the loops that lie directly in it."""

    merge: list[int]  # its OpLoopMerge
    trips: int
    parts: "list[int | _Loop]"


class CodeSize:
    """The size of a module's entry point, counting only the functions that `sizes` has."""

    def __init__(
        self,
        functions: Mapping[int, Sequence[list[int]]],
        entry: int,
        sizes: Mapping[int, int],
        value_of: ValueOf,
    ) -> None:
        self._entry = entry
        self._sizes = sizes
        self._outlines = {name: _outline(body, value_of) for name, body in functions.items()}

    def total(self) -> int:
        known = dict(self._sizes)

        def size(part: int | _Loop) -> int:
            if isinstance(part, _Loop):
                return sum(map(size, part.parts)) * (part.trips if _is_unrolled(part) else 1)
            if part not in known:
                known[part] = size(self._outlines[part])
            return known[part]

        return size(self._entry)

    def roll_loops(self, budget: int) -> None:
        """Keep loops rolled until the size is within a budget, first those that save most."""
        loops = [loop for whole in self._outlines.values() for loop in _unrolled_in(whole)]
        while (total := self.total()) > budget:
            savings = [(total - self._total_without(loop), loop) for loop in loops]
            # A loop that holds a hundredth of the code had better index its arrays statically.
            loops = [loop for saved, loop in savings if saved > budget // 100]
            if not loops:
                break
            max(savings, key=operator.itemgetter(0))[1].merge[3] = DONT_UNROLL

    def _total_without(self, loop: _Loop) -> int:
        control, loop.merge[3] = loop.merge[3], DONT_UNROLL
        total = self.total()
        loop.merge[3] = control
        return total


def _is_unrolled(loop: _Loop) -> bool:
    return bool(loop.merge) and loop.merge[3] == _UNROLL


def _unrolled_in(loop: _Loop) -> Iterator[_Loop]:
    if _is_unrolled(loop) and loop.parts:
        yield loop
    for part in loop.parts:
        if isinstance(part, _Loop):
            yield from _unrolled_in(part)


def _outline(function: Sequence[list[int]], value_of: ValueOf) -> _Loop:
    """A function's calls and loops, less those that a constant rules out."""
    nest, live = [_Loop([], 1, [])], True
    reached = {next(each[1] for each in function if opcode(each) == Op.LABEL)}
    for at, each in enumerate(function):
        op = opcode(each)
        if op == Op.LABEL:
            if nest[-1].merge[1:2] == each[1:]:
                nest.pop()
            live = each[1] in reached
        elif op == Op.LOOP_MERGE:
            loop = _Loop(each, _trips(function[at : at + 8], value_of), [])
            nest[-1].parts.append(loop)
            nest.append(loop)
        elif op == Op.FUNCTION_CALL and live:
            nest[-1].parts.append(each[3])
        elif op == Op.BRANCH_CONDITIONAL and live and (taken := value_of(each[1])) is not None:
            reached.add(each[2 if taken else 3])
        elif Op.BRANCH <= op <= Op.SWITCH and live:
            reached.update(each[1:])
    return nest[0]


def _trips(head: Sequence[Instruction], value_of: ValueOf) -> int:
    """Of a loop that starts with these instructions, if it counts up from zero."""
    bounds = (each[4] for each in head if opcode(each) in _BELOW)
    bound = value_of(next(bounds, 0))
    return _USUAL_TRIPS if bound is None else bound
