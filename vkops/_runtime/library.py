"""The math library, and the copying of its functions into a kernel's module.

A copy differs from the original only in its ids. Those of types that the kernel declares too become
the kernel's, as SPIR-V demands, and all others move past the kernel's last.
"""

import array
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from vkops._runtime.spirv import BOUND, Instruction, Module, Op, instructions_in, opcode, text

# A loop's control word.
DONT_UNROLL = 2
# The words of an instruction that are not ids, for each opcode that the library may use.
_LITERALS = {
    # Undef; types and constants; calls; access chains and composites; control flow.
    **dict.fromkeys((1, 19, 20, 28, 30, 33, 41, 42, 44, 46, 55, 56, 57), slice(0)),
    **dict.fromkeys((65, 66, 77, 78, 80, 83, 84, 400, 245, 248, 249, 253, 254, 255), slice(0)),
    # Conversions, arithmetic, comparisons and bit operations.
    **dict.fromkeys((*range(109, 117), 124, *range(126, 206)), slice(0)),
    # A subgroup's AllEqual, and its IAdd and BitwiseOr.
    336: slice(0),
    **dict.fromkeys((349, 360), slice(4, 5)),
    Op.EXT_INST_IMPORT: slice(2, None),
    Op.EXT_INST: slice(4, 5),
    Op.TYPE_INT: slice(2, None),
    Op.TYPE_FLOAT: slice(2, None),
    Op.TYPE_VECTOR: slice(3, None),
    Op.TYPE_MATRIX: slice(3, None),
    Op.TYPE_POINTER: slice(2, 3),
    Op.CONSTANT: slice(3, None),
    Op.FUNCTION: slice(3, 4),
    Op.VARIABLE: slice(3, 4),
    Op.LOAD: slice(4, None),
    Op.STORE: slice(3, None),
    Op.DECORATE: slice(2, None),
    Op.VECTOR_SHUFFLE: slice(5, None),
    Op.COMPOSITE_EXTRACT: slice(4, None),
    Op.COMPOSITE_INSERT: slice(5, None),
    Op.LOOP_MERGE: slice(3, None),
    Op.SELECTION_MERGE: slice(2, None),
    Op.BRANCH_CONDITIONAL: slice(4, None),
    Op.SWITCH: slice(3, None, 2),
}
# What a module declares only once. A kernel's arrays and structs have layouts, and are not shared.
_SHARED = {
    *(Op.EXT_INST_IMPORT, Op.TYPE_VOID, Op.TYPE_BOOL, Op.TYPE_INT, Op.TYPE_FLOAT),
    *(Op.TYPE_VECTOR, Op.TYPE_MATRIX, Op.TYPE_POINTER, Op.TYPE_FUNCTION),
}


class Code(NamedTuple):
    """Instructions, and the places among their words that hold ids."""

    words: list[int]
    ids: list[int]


def id_places(instruction: Instruction) -> list[int] | None:
    """The places of an instruction's ids, if it is one that the library may use."""
    if (literals := _LITERALS.get(opcode(instruction))) is None:
        return None
    places = list(range(len(instruction)))
    del places[literals]
    return places[1:]


def _code(instructions: Iterable[Instruction]) -> Code:
    code = Code([], [])
    for instruction in instructions:
        if (places := id_places(instruction)) is None:
            raise ValueError(
                f"the math library uses opcode {opcode(instruction)}, which is unknown"
            )
        start = len(code.words)
        code.ids.extend([start + place for place in places])
        code.words.extend(instruction)
    return code


class LibraryFunction(NamedTuple):
    body: Code
    decorations: Code
    callees: list[int]
    declarations: set[int]  # the types and constants that it names


class Library:
    """A module of functions with no global variables. Each is parsed when it is first wanted."""

    def __init__(self, code: bytes) -> None:
        self._words = words = np.frombuffer(code, np.uint32)
        self.bound = int(words[BOUND])
        # An id is too small to pass for OpFunction, and no literal comes after OpFunctionEnd.
        starts = np.flatnonzero(words == 5 << 16 | Op.FUNCTION)
        later = starts[words[starts - 1] == 1 << 16 | Op.FUNCTION_END].tolist()
        head = Module(code[: 4 * later[0]])
        first = next(iter(head.functions.values())).start
        edges = [first, *later, len(words)]
        ids = words[np.array(edges[:-1]) + 2].tolist()
        self._spans = dict(zip(ids, map(slice, edges, edges[1:]), strict=True))
        self._decorations: dict[int, list[Instruction]] = {}
        for decoration in head.find(Op.DECORATE):
            self._decorations.setdefault(decoration[1], []).append(decoration)
        self._parsed: dict[int, LibraryFunction] = {}
        self._sizes: dict[int, int] = {}

        # glslang's names end in the parameter types: "add_float32(vu4;vu4;vu4;".
        self.names = {n[1]: text(n[2:]) for n in head.find(Op.NAME) if n[1] in self._spans}
        self.functions = {name.partition("(")[0]: each for each, name in self.names.items()}
        # In the order of the module, in which each comes after those that it names.
        self.declarations = {
            result: declared
            for declared in head.declarations
            if (result := _result(declared)) is not None
        }
        self.order = {result: place for place, result in enumerate(self.declarations)}

    def function(self, function_id: int) -> LibraryFunction:
        if function_id not in self._parsed:
            words = self._words[self._spans[function_id]].tolist()
            body = _code(instructions_in(words))
            named = dict.fromkeys(words[place] for place in body.ids)
            self._parsed[function_id] = LibraryFunction(
                body,
                _code(each for name in named for each in self._decorations.get(name, ())),
                [name for name in named if name in self._spans and name != function_id],
                self.declarations.keys() & named,
            )
        return self._parsed[function_id]

    def inlined_size(self, function_id: int) -> int:
        """The words of a function, with each of its calls replaced by the callee."""
        if function_id not in self._sizes:
            words = self.function(function_id).body.words
            calls = (each for each in instructions_in(words) if opcode(each) == Op.FUNCTION_CALL)
            self._sizes[function_id] = len(words) + sum(self.inlined_size(c[3]) for c in calls)
        return self._sizes[function_id]

    def has_loop(self, function_id: int) -> bool:
        """Whether a function, or one that it calls, has a loop that asks not to be unrolled."""
        function = self.function(function_id)
        loops = (x for x in instructions_in(function.body.words) if opcode(x) == Op.LOOP_MERGE)
        return any(x[3] == DONT_UNROLL for x in loops) or any(map(self.has_loop, function.callees))


def _result(declared: Instruction) -> int | None:
    """The id that a declaration defines."""
    op = opcode(declared)
    if op == Op.EXT_INST_IMPORT or Op.TYPE_VOID <= op <= Op.TYPE_FUNCTION:
        return declared[1]
    return declared[2] if op == Op.UNDEF or Op.CONSTANT_TRUE <= op <= Op.VARIABLE else None


class Copy(NamedTuple):
    """A function of the library with a kernel's ids. `callees` and `needs` keep the library's."""

    id: int
    returns: int
    signature: int
    body: bytes
    decorations: bytes
    callees: list[int]
    needs: frozenset[int]  # the declarations that the kernel lacks


class Importer:
    """Copies functions for one kernel. No copy depends on which others were made before."""

    def __init__(self, library: Library, kernel: Module) -> None:
        self.library = library
        self._shift = kernel.words[BOUND]
        self.bound = self._shift + library.bound
        self._own = {
            (each[0], *each[2:]): each[1] for each in kernel.declarations if opcode(each) in _SHARED
        }
        self._shared: dict[int, int] = {}
        self._added: dict[int, bytes] = {}
        self._needs: dict[int, frozenset[int]] = {}
        self._copies: dict[int, Copy] = {}

    def copy(self, function_id: int) -> Copy:
        if function_id not in self._copies:
            function = self.library.function(function_id)
            needs = frozenset().union(*map(self._declare, function.declarations))
            body, decorations = self._renumber(function.body), self._renumber(function.decorations)
            _, returns, new, _, signature = body[:5]
            code = body.tobytes(), decorations.tobytes()
            self._copies[function_id] = Copy(
                new, returns, signature, *code, function.callees, needs
            )
        return self._copies[function_id]

    def sections(self, wanted: Iterable[int]) -> tuple[bytes, bytes, bytes]:
        """The decorations, declarations and bodies of these functions and of all that they call."""
        copies: dict[int, Copy] = {}
        waiting = list(wanted)
        while waiting:
            if (function_id := waiting.pop()) not in copies:
                copies[function_id] = copy = self.copy(function_id)
                waiting += copy.callees
        needs = frozenset().union(*(copy.needs for copy in copies.values()))
        return (
            b"".join(copy.decorations for copy in copies.values()),
            b"".join(
                self._added[each] for each in sorted(needs, key=self.library.order.__getitem__)
            ),
            b"".join(copy.body for copy in copies.values()),
        )

    def _declare(self, result: int) -> frozenset[int]:
        """The declarations that the kernel lacks in order to have this one."""
        if result not in self._needs:
            code = _code([self.library.declarations[result]])
            named = {code.words[place] for place in code.ids} - {result}
            needs = frozenset().union(*map(self._declare, named))
            declared = self._renumber(code)
            op = opcode(declared)
            if op in _SHARED and (own := self._own.get((declared[0], *declared[2:]))):
                self._shared[result] = own
            elif op in (Op.EXT_INST_IMPORT, Op.VARIABLE):
                raise ValueError("the math library may have no variables and no imports of its own")
            elif op in (Op.TYPE_INT, Op.TYPE_FLOAT) and declared[2] != 32:
                raise TypeError(f"this build of the shader has no {declared[2]}-bit type to link")
            else:
                self._added[result] = declared.tobytes()
                needs |= {result}
            self._needs[result] = needs
        return self._needs[result]

    def _renumber(self, code: Code) -> "array.array[int]":
        words, shared, shift = array.array("I", code.words), self._shared, self._shift
        for place in code.ids:
            words[place] = shared.get(words[place]) or words[place] + shift
        return words
