"""Rewrites functions, so that each instruction that computes with doubles becomes calls."""

import collections
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from vkops._errors import FeatureError
from vkops._runtime.library import Copy, Importer
from vkops._runtime.softfloat import rules
from vkops._runtime.softfloat.declarations import Declarations
from vkops._runtime.softfloat.rules import Double
from vkops._runtime.spirv import Op, encode, opcode

_TO_UNSIGNED, _TO_SIGNED, _FROM_SIGNED, _FROM_UNSIGNED = 109, 110, 111, 112
_PACK_DOUBLE, _UNPACK_DOUBLE = 59, 65
_ALL, _SUBGROUP_ALL_EQUAL = 155, 336
# Broadcasts and shuffles.
_SUBGROUP_MOVES = (337, 338, 345, 346, 347, 348)
_ATOMIC_LOAD, _ATOMIC_STORE, _ATOMIC_EXCHANGE = 227, 228, 229
INT64_ATOMICS = 12


class Rewriter:
    """Rewrites one module's functions.

    Attributes:
        called: By its id in the module, the library's id of each function that is now called.
        kept: The results of the instructions that stay as they were.
    """

    def __init__(
        self,
        declarations: Declarations,
        importer: Importer,
        precise: Collection[int],
        substitutes: Mapping[int, str],
    ) -> None:
        self.called: dict[int, int] = {}
        self.kept: set[int] = set()
        self._declared = declarations
        self._importer = importer
        self._precise = precise
        self._substitutes = substitutes
        self._code: list[list[int]] = []
        # Products that the next sum takes in, by their ids.
        self._put_off: dict[int, Any] = {}
        self.double = declarations.double

    def rewrite(self, function: Sequence[list[int]]) -> list[list[int]]:
        declared = self._declared
        self._code = []
        contracted = self._contracted(function)
        for each in function:
            if len(each) > 2 and each[1] in declared.types:
                declared.type_of[each[2]] = each[1]
                if each[2] in contracted and each[1] in declared.doubles:
                    self._put_off[each[2]] = self._operands(each[3:], rules.CORE[opcode(each)])
                    continue
                if self._replace(each):
                    continue
                each[1] = declared.retyped(each[1])
                self.kept.add(each[2])
            if opcode(each) == Op.FUNCTION:
                each[4] = declared.retyped(each[4])
            elif _ATOMIC_LOAD <= opcode(each) <= _ATOMIC_EXCHANGE and self._is_double(
                each[4 if opcode(each) == _ATOMIC_STORE else 2]
            ):
                declared.capabilities.add(INT64_ATOMICS)
            self._code.append(each)
        return self._code

    def function(self, name: str) -> Copy:
        """The module's copy of `soft_NAME`."""
        original = self._importer.library.functions[f"soft_{name}"]
        copy = self._importer.copy(original)
        self.called[copy.id] = original
        return copy

    def call(self, name: str, *arguments: int) -> int:
        copy = self.function(name)
        return self._emit(Op.FUNCTION_CALL, copy.returns, copy.id, *arguments)

    def _contracted(self, function: Sequence[list[int]]) -> set[int]:
        """The products whose one use is a sum, where neither is `precise`."""
        products = {each[2] for each in function if opcode(each) in rules.PRODUCTS}
        sums = (each for each in function if opcode(each) in (rules.F_ADD, rules.F_SUB))
        summed = {x for each in sums if each[2] not in self._precise for x in each[3:]}
        if candidates := (products & summed).difference(self._precise):
            uses = collections.Counter(word for each in function for word in each)
            return {x for x in candidates if uses[x] == 2}
        return candidates

    def _replace(self, each: list[int]) -> bool:
        """Emit the calls for an instruction with a result, if it needs any."""
        op, (kind, result), operands = opcode(each), each[1:3], each[3:]
        on_doubles = kind in self._declared.doubles
        if op in rules.CORE and op != _SUBGROUP_ALL_EQUAL and self._is_double(operands[0]):
            self._define(kind, result, self._operands(operands, rules.CORE[op]))
        elif op in rules.OPPOSITES and self._is_double(operands[0]):
            opposite = self._assemble(
                kind, self._operands(operands, rules.CORE[rules.OPPOSITES[op]])
            )
            self._code.append(encode(Op.LOGICAL_NOT, kind, result, opposite))
        elif (
            op == Op.EXT_INST and len(operands) > 2 and (on_doubles or self._is_double(operands[2]))
        ):
            self._replace_extended(kind, result, operands[1], operands[2:])
        elif op == Op.FUNCTION_CALL and operands[0] in self._substitutes:
            self._define(kind, result, self.call(self._substitutes[operands[0]], *operands[1:]))
        elif op in (_TO_UNSIGNED, _TO_SIGNED, _FROM_SIGNED, _FROM_UNSIGNED, Op.F_CONVERT) and (
            on_doubles or self._is_double(operands[0])
        ):
            source, target = self._scalar(self._declared.type_of[operands[0]]), self._scalar(kind)
            self._map(kind, result, operands[0], lambda x: self._convert(op, x, source, target))
        elif op == Op.BITCAST and self._same_type(kind, self._declared.type_of[operands[0]]):
            self._define(kind, result, operands[0])
        elif op in _SUBGROUP_MOVES and on_doubles:
            self._map(kind, result, operands[1], lambda x: self._move(op, x, operands))
        elif op in rules.SUBGROUP_FOLDS and on_doubles:
            name, how = f"subgroup_{rules.SUBGROUP_FOLDS[op]}", self._declared.uint(operands[1])
            self._map(kind, result, operands[2], lambda x: self.call(name, x, how))
        elif op == _SUBGROUP_ALL_EQUAL and self._is_double(operands[1]):
            equal = self._operands(operands[1:], rules.CORE[op])
            if isinstance(equal, np.ndarray):
                vector = self._declared.type(Op.TYPE_VECTOR, kind, len(equal))
                equal = self._emit(_ALL, kind, self._assemble(vector, equal))
            self._define(kind, result, equal)
        else:
            return False
        return True

    def _replace_extended(self, kind: int, result: int, number: int, operands: list[int]) -> None:
        declared = self._declared
        if number in (_PACK_DOUBLE, _UNPACK_DOUBLE):
            self._code.append(encode(Op.BITCAST, declared.retyped(kind), result, operands[0]))
        elif number in rules.EXTENDED:
            self._define(kind, result, self._operands(operands, rules.EXTENDED[number]))
        elif split := rules.SPLITS.get(number):
            x = self._split(operands[0])
            if split.in_struct:
                parts = map(
                    self._assemble, declared.types[kind][2:], (split.first(x), split.second(x))
                )
                self._code.append(encode(Op.COMPOSITE_CONSTRUCT, kind, result, *parts))
            else:
                pointee = declared.types[declared.type_of[operands[1]]][3]
                second = self._assemble(pointee, split.second(x))
                self._code.append(encode(Op.STORE, operands[1], second))
                self._define(kind, result, split.first(x))
        else:
            raise FeatureError(
                f"float64 is emulated here, without GLSL.std.450's function {number}"
            )

    def _convert(self, op: int, x: int, source: int, target: int) -> int:
        """One scalar, from or to a double."""
        declared = self._declared
        if source in declared.doubles:
            width = declared.types[target][2]
            if op == Op.F_CONVERT:
                x = self.call("to_float" if width == 32 else "to_odd_float", x)
                return x if width == 32 else self._emit(op, target, x)
            x = self.call("to_integer", x)
            if declared.retyped(target) == declared.type(Op.TYPE_INT, 64, 0):
                return x
            return self._emit(Op.BITCAST if width == 64 else Op.S_CONVERT, target, x)
        width, signed = declared.types[source][2], op == _FROM_SIGNED
        if op == Op.F_CONVERT:
            single = declared.type(Op.TYPE_FLOAT, 32)
            return self.call("from_float", x if width == 32 else self._emit(op, single, x))
        wanted = declared.type(Op.TYPE_INT, max(width, 32), int(signed and width < 64))
        if width < 32:
            x = self._emit(Op.S_CONVERT if signed else Op.U_CONVERT, wanted, x)
        elif declared.retyped(source) != wanted:
            x = self._emit(Op.BITCAST, wanted, x)
        return self.call(f"from_{'' if signed else 'u'}int{max(width, 32)}", x)

    def _move(self, op: int, x: int, operands: Sequence[int]) -> int:
        """A broadcast or a shuffle, of two words: one of a 64-bit integer needs another feature."""
        declared = self._declared
        pair = declared.type(Op.TYPE_VECTOR, declared.type(Op.TYPE_INT, 32, 0), 2)
        moved = self._emit(op, pair, operands[0], self._emit(Op.BITCAST, pair, x), *operands[2:])
        return self._emit(Op.BITCAST, declared.type(Op.TYPE_INT, 64, 0), moved)

    def _emit(self, op: int, kind: int, *operands: int) -> int:
        result = self._declared.new_id()
        self._code.append(encode(op, self._declared.retyped(kind), result, *operands))
        return result

    def _is_double(self, value: int) -> bool:
        return self._declared.type_of.get(value) in self._declared.doubles

    def _same_type(self, a: int, b: int) -> bool:
        return self._declared.retyped(a) == self._declared.retyped(b)

    def _part(self, kind: int) -> tuple[int, int] | None:
        """The type and the number of a vector's components, or of a matrix's columns."""
        declared = self._declared.types.get(kind)
        has_parts = declared and opcode(declared) in (Op.TYPE_VECTOR, Op.TYPE_MATRIX)
        return (declared[2], declared[3]) if declared and has_parts else None

    def _scalar(self, kind: int) -> int:
        return part[0] if (part := self._part(kind)) else kind

    def _operands(self, values: Iterable[int], rule: rules.Rule) -> Any:
        """The result of a rule on these."""
        return rule(*map(self._split, values))

    def _split(self, value: int, kind: int = 0) -> Any:
        """A value as rules take it."""
        if value in self._put_off:
            return self._put_off.pop(value)
        if not (part := self._part(kind or self._declared.type_of[value])):
            return Double(self, value)
        parts = (self._emit(Op.COMPOSITE_EXTRACT, part[0], value, i) for i in range(part[1]))
        return np.array([self._split(each, part[0]) for each in parts])

    def _assemble(self, kind: int, value: Any) -> int:
        """The id of a rule's result."""
        if isinstance(value, np.ndarray):
            part = self._scalar(kind)
            return self._emit(
                Op.COMPOSITE_CONSTRUCT, kind, *[self._assemble(part, x) for x in value]
            )
        return int(value.id if isinstance(value, Double) else value)

    def _define(self, kind: int, result: int, value: Any) -> None:
        whole = self._assemble(kind, value)
        self._code.append(encode(Op.COPY_OBJECT, self._declared.retyped(kind), result, whole))

    def _map(self, kind: int, result: int, value: int, function: Callable[[int], int]) -> None:
        self._define(
            kind, result, np.frompyfunc(lambda x: function(x.id), 1, 1)(self._split(value))
        )
