"""Loop rerolling: a run of sums and products in straight-line code becomes a loop round one fma.

The code between two operations becomes one case of the loop, which takes the last result and sets
the next operands. A driver then inlines one fma for the whole run. Results do not change.
"""

import collections
import itertools
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import TypeAlias

from vkops._runtime.library import DONT_UNROLL, id_places
from vkops._runtime.softfloat.declarations import Declarations
from vkops._runtime.spirv import Op, encode, opcode

Code: TypeAlias = list[list[int]]
# The three operands of an fma that computes what a call does, from the call's own.
Operands: TypeAlias = Callable[..., Sequence[int]]

# A shorter run saves nothing. A longer one is slow on a CPU driver, which runs every case, masked.
MIN_RUN, MAX_RUN = 2, 64
_FUNCTION_STORAGE, _I_ADD, _LESS = 7, 128, 176


class Reroller:
    """Rerolls a module's functions. Values in `decorated` keep their ids, so they end a run."""

    def __init__(
        self,
        declared: Declarations,
        functions: Mapping[int, Code],
        operations: Mapping[int, Operands],
        fma: int,
        decorated: Collection[int],
    ) -> None:
        self._declared = declared
        self._functions = functions
        self._operations = operations
        self._fma = fma
        self._decorated = decorated
        self._flattened: dict[int, Code] = {}

    def reroll(self, name: int) -> Code:
        function = self._flatten(name)
        mentions = collections.Counter(word for each in function for word in each)
        variables = {each[2]: each for each in function if opcode(each) == Op.VARIABLE}
        code: Code = []
        # For the label of a block that is cut in pieces, that of the last piece.
        ends: dict[int, int] = {}
        label, headers = 0, _loop_headers(function)
        for run in self._runs([each for each in function if opcode(each) != Op.VARIABLE]):
            if opcode(run[0]) == Op.LABEL:
                label = run[0][1]
            if label in headers or sum(map(self._is_operation, run)) < MIN_RUN:
                code += run
                continue
            inside = collections.Counter(word for each in run for word in each)
            # A variable's declaration mentions it once.
            escaping = {x for x in inside if mentions[x] - (x in variables) > inside[x]}
            loop = _Loop(self._declared, variables, escaping)
            code += loop.build(self._cut(run), self._fma)
            ends[label] = loop.merge
        for each in code:
            if opcode(each) == Op.PHI:
                each[4::2] = [ends.get(parent, parent) for parent in each[4::2]]
        used = {word for each in code for word in each}
        first = 1 + next(at for at, each in enumerate(code) if opcode(each) == Op.LABEL)
        code[first:first] = [each for name, each in variables.items() if name in used]
        return code

    def _is_operation(self, each: list[int]) -> bool:
        return opcode(each) == Op.FUNCTION_CALL and each[3] in self._operations

    def _is_movable(self, each: list[int]) -> bool:
        """Whether an instruction may take new ids, and go in a case."""
        op = opcode(each)
        if op == Op.STORE:
            return True
        if op >= Op.PHI or Op.FUNCTION <= op <= Op.FUNCTION_END or id_places(each) is None:
            return False
        # No variable can hold a pointer, but an access chain can be made again.
        is_pointer = opcode(self._declared.types.get(each[1], [0])) == Op.TYPE_POINTER
        return each[2] not in self._decorated and (
            not is_pointer or op == Op.ACCESS_CHAIN or (op == Op.VARIABLE and len(each) == 4)
        )

    def _flatten(self, name: int) -> Code:
        """A function with its straight-line callees inlined, if they have operations."""
        if name not in self._flattened:
            code: Code = []
            for each in self._functions[name]:
                is_own = opcode(each) == Op.FUNCTION_CALL and each[3] in self._functions
                code += (is_own and self._inlined(each)) or [list(each)]
            self._flattened[name] = code
        return self._flattened[name]

    def _inlined(self, call: list[int]) -> Code | None:
        callee = self._flatten(call[3])
        parameters, body, last = callee[1 : len(call) - 3], callee[len(call) - 2 : -2], callee[-2]
        if (
            opcode(last) != Op.RETURN_VALUE
            or call[2] in self._decorated
            or not all(map(self._is_movable, body))
            or not any(map(self._is_operation, body))
        ):
            return None
        ids = {each[2]: argument for each, argument in zip(parameters, call[4:], strict=True)}
        ids |= {each[2]: self._declared.new_id() for each in body if opcode(each) != Op.STORE}
        returned = encode(Op.COPY_OBJECT, *call[1:3], ids.get(last[1], last[1]))
        return [*(_renamed(each, lambda x: ids.get(x, x)) for each in body), returned]

    def _runs(self, function: Code) -> Iterator[Code]:
        """The function in pieces: runs of movable instructions, and each other one by itself."""
        for movable, group in itertools.groupby(function, self._is_movable):
            if not movable:
                yield from ([each] for each in group)
                continue
            run = list(group)
            places = [at for at, each in enumerate(run) if self._is_operation(each)]
            cuts = [0, *places[MAX_RUN::MAX_RUN], len(run)]
            yield from (run[start:end] for start, end in itertools.pairwise(cuts))

    def _cut(self, run: Code) -> list[tuple[Code, int, Sequence[int]]]:
        """The code before each operation, with its result and operands; and the code after all."""
        steps: list[tuple[Code, int, Sequence[int]]] = []
        code: Code = []
        for each in run:
            if self._is_operation(each):
                steps.append((code, each[2], self._operations[each[3]](*each[4:])))
                code = []
            else:
                code.append(each)
        return [*steps, (code, 0, ())]


class _Loop:
    """The loop for one run. `escaping` has each word that is also found outside the run."""

    def __init__(
        self, declared: Declarations, variables: dict[int, list[int]], escaping: set[int]
    ) -> None:
        self._declared = declared
        self._variables = variables
        self._escaping = escaping
        self.merge = declared.new_id()
        # For each value that a case defines: that instruction, the case, and the value's new id.
        self._definitions: dict[int, tuple[list[int], Code, int]] = {}
        self._homes: dict[int, int] = {}

    def build(self, steps: list[tuple[Code, int, Sequence[int]]], fma: int) -> Code:
        declared, new = self._declared, self._declared.new_id
        double, uint = declared.type(Op.TYPE_INT, 64, 0), declared.type(Op.TYPE_INT, 32, 0)
        operands, counter = [self._variable(double) for _ in range(3)], self._variable(uint)
        self._escaping.update(operands)
        (before, _, first), (after, _, _) = steps[0], steps[-1]
        # The last result is used after the loop, which the call dominates.
        result, count = steps[-2][1], len(steps) - 1
        before += [encode(Op.STORE, *pair) for pair in zip(operands, first, strict=True)]
        cases = []
        for (_, last, _), (code, _, given) in itertools.pairwise(steps[:-1]):
            stores = [encode(Op.STORE, *pair) for pair in zip(operands, given, strict=True)]
            cases.append(self._case([encode(Op.COPY_OBJECT, double, last, result), *code, *stores]))
        wanted = self._escaping.union(*after)
        restored: Code = []
        ids: dict[int, int] = {}
        for value, (definition, _, _) in self._definitions.items():
            if value in wanted and opcode(declared.types[definition[1]]) != Op.TYPE_VOID:
                self._fetch(value, restored, ids, definition[2])
        after = restored + after
        self._share_variables([before, *cases, after])

        header, body, onward, turn, following, again = (new() for _ in range(6))
        loads = [encode(Op.LOAD, double, new(), each) for each in operands]
        return [
            *before,
            encode(Op.STORE, counter, declared.uint(0)),
            encode(Op.BRANCH, header),
            encode(Op.LABEL, header),
            encode(Op.LOOP_MERGE, self.merge, onward, DONT_UNROLL),
            encode(Op.BRANCH, body),
            encode(Op.LABEL, body),
            *loads,
            encode(Op.FUNCTION_CALL, double, result, fma, *(each[2] for each in loads)),
            encode(Op.LOAD, uint, turn, counter),
            *self._dispatch(turn, [*cases, []], 0),
            encode(_I_ADD, uint, following, turn, declared.uint(1)),
            encode(Op.STORE, counter, following),
            encode(_LESS, declared.type(Op.TYPE_BOOL), again, following, declared.uint(count)),
            encode(Op.BRANCH, onward),
            encode(Op.LABEL, onward),
            encode(Op.BRANCH_CONDITIONAL, again, header, self.merge),
            encode(Op.LABEL, self.merge),
            *after,
        ]

    def _variable(self, kind: int) -> int:
        pointer, name = (
            self._declared.type(Op.TYPE_POINTER, _FUNCTION_STORAGE, kind),
            self._declared.new_id(),
        )
        self._variables[name] = encode(Op.VARIABLE, pointer, name, _FUNCTION_STORAGE)
        return name

    def _case(self, code: Code) -> Code:
        """The code with new ids, reading what earlier cases have defined from variables."""
        case: Code = []
        ids: dict[int, int] = {}
        for each in code:
            if opcode(each) != Op.STORE:
                ids[each[2]] = self._declared.new_id()
                self._definitions[each[2]] = each, case, ids[each[2]]
            case.append(_renamed(each, lambda x: self._fetch(x, case, ids)))
        return case

    def _fetch(self, value: int, code: Code, ids: dict[int, int], name: int = 0) -> int:
        """The id that a value has in `code`, which is `name` or a new one if a case defines it."""
        if value in ids or value not in self._definitions:
            return ids.get(value, value)
        definition, case, defined = self._definitions[value]
        ids[value] = name or self._declared.new_id()
        if opcode(definition) == Op.ACCESS_CHAIN:
            code.append(_renamed(definition, lambda x: self._fetch(x, code, ids)))
        else:
            if value not in self._homes:
                self._homes[value] = self._variable(definition[1])
                case.append(encode(Op.STORE, self._homes[value], defined))
            code.append(encode(Op.LOAD, definition[1], ids[value], self._homes[value]))
        return ids[value]

    def _share_variables(self, pieces: list[Code]) -> None:
        """Linear-scan allocation. To a driver, a variable that outlives a case is always live."""
        first: dict[int, int] = {}
        last: dict[int, int] = {}
        for at, piece in enumerate(pieces):
            for each in piece:
                if opcode(each) == Op.ACCESS_CHAIN and at in (0, len(pieces) - 1):
                    self._escaping.add(each[3])  # the chain may be used in another piece
                for name in (each[place] for place in id_places(each) or ()):
                    if name in self._variables and name not in self._escaping:
                        first.setdefault(name, at)
                        last[name] = at
        # For each type, its variables and the piece that uses each one last.
        slots: dict[int, dict[int, int]] = collections.defaultdict(dict)
        shared = {}
        for name, start in first.items():
            if (
                start < last[name]
                and name not in self._escaping
                and len(self._variables[name]) == 4
            ):
                pool = slots[self._variables[name][1]]
                shared[name] = next((slot for slot, end in pool.items() if end < start), name)
                pool[shared[name]] = last[name]
        for piece in pieces:
            piece[:] = [_renamed(each, lambda x: shared.get(x, x)) for each in piece]
        # Unless it is cleared, a variable also stays live through the turns of an outer loop.
        for pointer, pool in slots.items():
            null = self._declared.null(self._declared.retyped(self._declared.types[pointer][3]))
            pieces[0][:0] = [encode(Op.STORE, slot, null) for slot in pool]

    def _dispatch(self, turn: int, cases: list[Code], first: int) -> Code:
        """A binary search. Mesa would make a switch test every case in turn."""
        if len(cases) == 1:
            return cases[0]
        declared, half = self._declared, len(cases) // 2
        is_low, low, high, merge = (declared.new_id() for _ in range(4))
        return [
            encode(_LESS, declared.type(Op.TYPE_BOOL), is_low, turn, declared.uint(first + half)),
            encode(Op.SELECTION_MERGE, merge, 0),
            encode(Op.BRANCH_CONDITIONAL, is_low, low, high),
            encode(Op.LABEL, low),
            *self._dispatch(turn, cases[:half], first),
            encode(Op.BRANCH, merge),
            encode(Op.LABEL, high),
            *self._dispatch(turn, cases[half:], first + half),
            encode(Op.BRANCH, merge),
            encode(Op.LABEL, merge),
        ]


def _loop_headers(function: Code) -> set[int]:
    """The labels of the blocks that start a loop, which must stay in one piece."""
    marks = [each for each in function if opcode(each) in (Op.LABEL, Op.LOOP_MERGE)]
    return {a[1] for a, b in itertools.pairwise(marks) if opcode(b) == Op.LOOP_MERGE}


def _renamed(each: list[int], new_id: Callable[[int], int]) -> list[int]:
    renamed = list(each)
    for place in id_places(each) or ():
        renamed[place] = new_id(each[place])
    return renamed
