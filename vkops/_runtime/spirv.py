"""Splits a SPIR-V module into its sections and functions."""

import array
import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import TypeAlias

Instruction: TypeAlias = Sequence[int]

MAGIC = 0x07230203
HEADER_WORDS = 5
# The word of the header that is greater than every id.
BOUND = 3


class Op(IntEnum):
    UNDEF = 1
    SOURCE_CONTINUED = 2
    SOURCE = 3
    SOURCE_EXTENSION = 4
    NAME = 5
    MEMBER_NAME = 6
    EXT_INST_IMPORT = 11
    EXT_INST = 12
    ENTRY_POINT = 15
    EXECUTION_MODE = 16
    CAPABILITY = 17
    TYPE_VOID = 19
    TYPE_BOOL = 20
    TYPE_INT = 21
    TYPE_FLOAT = 22
    TYPE_VECTOR = 23
    TYPE_MATRIX = 24
    TYPE_ARRAY = 28
    TYPE_RUNTIME_ARRAY = 29
    TYPE_STRUCT = 30
    TYPE_POINTER = 32
    TYPE_FUNCTION = 33
    CONSTANT_TRUE = 41
    CONSTANT = 43
    CONSTANT_COMPOSITE = 44
    CONSTANT_NULL = 46
    SPEC_CONSTANT_TRUE = 48
    SPEC_CONSTANT_FALSE = 49
    SPEC_CONSTANT = 50
    SPEC_CONSTANT_COMPOSITE = 51
    SPEC_CONSTANT_OP = 52
    FUNCTION = 54
    FUNCTION_PARAMETER = 55
    FUNCTION_END = 56
    FUNCTION_CALL = 57
    VARIABLE = 59
    LOAD = 61
    STORE = 62
    ACCESS_CHAIN = 65
    DECORATE = 71
    MEMBER_DECORATE = 72
    VECTOR_SHUFFLE = 79
    COMPOSITE_CONSTRUCT = 80
    COMPOSITE_EXTRACT = 81
    COMPOSITE_INSERT = 82
    COPY_OBJECT = 83
    U_CONVERT = 113
    S_CONVERT = 114
    F_CONVERT = 115
    BITCAST = 124
    LOGICAL_NOT = 168
    PHI = 245
    LOOP_MERGE = 246
    SELECTION_MERGE = 247
    LABEL = 248
    BRANCH = 249
    BRANCH_CONDITIONAL = 250
    SWITCH = 251
    RETURN_VALUE = 254
    MODULE_PROCESSED = 330


_DEBUG = {
    *(Op.SOURCE_CONTINUED, Op.SOURCE, Op.SOURCE_EXTENSION),
    *(Op.NAME, Op.MEMBER_NAME, Op.MODULE_PROCESSED),
}


@dataclass
class Function:
    """Words `start` to `end` of the module."""

    start: int
    end: int = 0
    signature: int = 0
    calls: list[int] = field(default_factory=list)  # the words that name a callee
    decorations: list[int] = field(default_factory=list)  # of the values that it defines


def opcode(instruction: Instruction) -> int:
    return instruction[0] & 0xFFFF


def encode(op: int, *operands: int) -> list[int]:
    return [len(operands) + 1 << 16 | op, *operands]


def instructions_in(words: list[int]) -> Iterator[list[int]]:
    """Cuts words that are known to be whole instructions."""
    at = 0
    while at < len(words):
        yield words[at : at + (words[at] >> 16)]
        at += words[at] >> 16


def join(instructions: Iterable[Instruction]) -> "array.array[int]":
    return array.array("I", itertools.chain.from_iterable(instructions))


def text(words: Instruction) -> str:
    """A string operand."""
    return array.array("I", words).tobytes().partition(b"\0")[0].decode(errors="replace")


class Module:
    """A parsed module. Everything ahead of the first function is in `debug` or `declarations`."""

    def __init__(self, code: bytes) -> None:
        if len(code) % 4 or len(code) < 4 * HEADER_WORDS:
            raise ValueError(f"{len(code)} bytes cannot be a SPIR-V module")
        self.words = array.array("I", code)
        if self.words[0] != MAGIC:
            raise ValueError("it does not start with SPIR-V's magic number")
        self.debug: list[Instruction] = []
        self.declarations: list[Instruction] = []
        self.functions: dict[int, Function] = {}
        self._parse()

    def find(self, op: Op) -> Iterator[Instruction]:
        """The declarations or debug instructions with one opcode."""
        section = self.debug if op in _DEBUG else self.declarations
        return (instruction for instruction in section if instruction[0] & 0xFFFF == op)

    @property
    def types(self) -> dict[int, Instruction]:
        """The declaration of each type, by its id."""
        return {
            declared[1]: declared
            for declared in self.declarations
            if Op.TYPE_VOID <= opcode(declared) <= Op.TYPE_POINTER
        }

    def _parse(self) -> None:
        words = self.words.tolist()
        # Plain ints: this loop sees every instruction, and enum look-ups would double its time.
        begin, end, call = int(Op.FUNCTION), int(Op.FUNCTION_END), int(Op.FUNCTION_CALL)
        types: set[int] = set()
        owners: dict[int, Function] = {}
        function: Function | None = None
        at, total = HEADER_WORDS, len(words)
        while at < total:
            op, length = words[at] & 0xFFFF, words[at] >> 16
            if length == 0 or at + length > total:
                raise ValueError(f"the instruction at word {at} is cut short")
            if op == begin:
                function = self.functions[words[at + 2]] = Function(at, signature=words[at + 4])
            if function is None:
                (self.debug if op in _DEBUG else self.declarations).append(words[at : at + length])
                if Op.TYPE_VOID <= op <= Op.TYPE_FUNCTION:
                    types.add(words[at + 1])
            elif op == end:
                function.end = at + length
            elif length > 2 and words[at + 1] in types:  # a result's type, then its id
                owners[words[at + 2]] = function
                if op == call:
                    function.calls.append(at + 3)
            at += length

        shared = []
        for instruction in self.declarations:
            if opcode(instruction) == Op.DECORATE and instruction[1] in owners:
                owners[instruction[1]].decorations.extend(instruction)
            else:
                shared.append(instruction)
        self.declarations = shared


class Head:
    """What comes before the functions of a module that is being rewritten.

    Attributes:
        bound: The next free id.
        types: The declaration of each type, by its id.
        preamble: The instructions up to the last decoration.
        globals: The types, constants and variables. One that is asked for and missing is added.
    """

    def __init__(self, module: Module) -> None:
        self.bound = module.words[BOUND]
        self.types = module.types
        self.preamble: list[Instruction] = []
        self.globals: list[Instruction] = []
        self._header = module.words[:HEADER_WORDS]
        # The id of a type or a constant, by its opcode and its other operands.
        self._known: dict[tuple[int, ...], int] = {}

    def header(self) -> "array.array[int]":
        self._header[BOUND] = self.bound
        return self._header

    def new_id(self) -> int:
        self.bound += 1
        return self.bound - 1

    def type(self, op: int, *operands: int) -> int:
        if (op, *operands) not in self._known:
            self._known[op, *operands] = new = self.new_id()
            self.types[new] = encode(op, new, *operands)
            self.globals.append(self.types[new])
        return self._known[op, *operands]

    def constant(self, op: Op, type_id: int, *words: int) -> int:
        if (op, type_id, *words) not in self._known:
            self._known[op, type_id, *words] = new = self.new_id()
            self.globals.append(encode(op, type_id, new, *words))
        return self._known[op, type_id, *words]

    def uint(self, value: int) -> int:
        return self.constant(Op.CONSTANT, self.type(Op.TYPE_INT, 32, 0), value)
