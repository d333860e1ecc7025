"""Takes out of a compiled shader what no pipeline needs, above all its copy of the math library."""

import array
import itertools
from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

HEADER_WORDS = 5
NAME, TYPE_VOID, TYPE_FUNCTION, CONSTANT, CONSTANT_COMPOSITE = 5, 19, 33, 43, 44
FUNCTION, FUNCTION_CALL, DECORATE = 54, 57, 71
# The mangled name of an EXPORT of lib/dtypes.glsl ends in this.
EXPORTED = "(vu4;vu4;vu4;"

Instruction = list[int]


class Outline(NamedTuple):
    """What two compilations of one function have in common, though their ids differ."""

    name: str
    first_words: tuple[int, ...]  # each instruction's opcode and length


def opcode(instruction: Instruction) -> int:
    return instruction[0] & 0xFFFF


def instructions_of(words: list[int]) -> Iterator[Instruction]:
    at = HEADER_WORDS
    while at < len(words):
        yield words[at : at + (words[at] >> 16)]
        at += words[at] >> 16


class Compiled:
    """A module as glslang wrote it."""

    def __init__(self, code: bytes) -> None:
        words = array.array("I", code).tolist()
        self.header = words[:HEADER_WORDS]
        self.head: list[Instruction] = []
        self.functions: dict[int, list[Instruction]] = {}
        section = self.head
        for instruction in instructions_of(words):
            if opcode(instruction) == FUNCTION:
                section = self.functions[instruction[2]] = []
            section.append(instruction)
        self.outlines = {
            each[1]: Outline(
                array.array("I", each[2:]).tobytes().rstrip(b"\0").decode(),
                tuple(instruction[0] for instruction in self.functions[each[1]]),
            )
            for each in self.head
            if opcode(each) == NAME and each[1] in self.functions
        }

    def as_library(self) -> bytes:
        """With the exported functions, which is all that a hook can be linked to."""
        return self._keeping(lambda each: each.name == "main" or each.name.endswith(EXPORTED))

    def as_kernel(self, library: Collection[Outline]) -> bytes:
        """Without the functions that the library has, unless the kernel calls them itself."""
        return self._keeping(lambda each: each.name == "main" or each not in library)

    def _keeping(self, is_root: Callable[[Outline], bool]) -> bytes:
        waiting = [function for function, outline in self.outlines.items() if is_root(outline)]
        reached = set()
        while waiting:
            if (function := waiting.pop()) not in reached:
                reached.add(function)
                calls = (each for each in self.functions[function] if opcode(each) == FUNCTION_CALL)
                waiting += [call[3] for call in calls]
        kept = [each for name, body in self.functions.items() if name in reached for each in body]
        head = self._head(reached, set(itertools.chain.from_iterable(kept)))
        return array.array("I", itertools.chain(self.header, *head, *kept)).tobytes()

    def _head(self, reached: set[int], used: set[int]) -> list[Instruction]:
        """Drops unused constants, and the names of locals. Any word in `used` may be an id."""
        types = {each[1] for each in self.head if TYPE_VOID <= opcode(each) <= TYPE_FUNCTION}
        unnamed, gone = set(), set()
        for function, body in self.functions.items():
            results = {each[2] for each in body if len(each) > 2 and each[1] in types}
            unnamed |= results - reached
            if function not in reached:
                gone |= results
        used |= {each[1] for each in self.head if opcode(each) == DECORATE}
        head = []
        # Backward, a constant comes after all that could use it, and before its name.
        for each in reversed(self.head):
            op = opcode(each)
            if op in (CONSTANT, CONSTANT_COMPOSITE) and each[2] not in used:
                unnamed.add(each[2])
            elif op not in (NAME, DECORATE) or each[1] not in (unnamed if op == NAME else gone):
                used.update(each)
                head.append(each)
        return head[::-1]
