"""A module's types and constants, with each double retyped as a 64-bit unsigned integer.

Bits and layouts stay the same, so constants, loads, stores, selects and composites need no change.
"""

import struct
from collections.abc import Sequence

from vkops._errors import FeatureError
from vkops._runtime.spirv import Head, Module, Op, encode, opcode

_FLOAT64, _INT64 = 10, 11
_SPEC_ID, _MATRIX_STRIDE = 1, 7
# SPIR-V lets a module declare each of these only once.
_UNIQUE = {Op.TYPE_BOOL, Op.TYPE_INT, Op.TYPE_FLOAT, Op.TYPE_VECTOR, Op.TYPE_FUNCTION}
# The words that name other types, in a type's declaration.
_NAMES_TYPES: dict[int, slice] = {
    **dict.fromkeys((Op.TYPE_VECTOR, Op.TYPE_MATRIX, Op.TYPE_ARRAY), slice(2, 3)),
    **dict.fromkeys((Op.TYPE_RUNTIME_ARRAY, Op.TYPE_STRUCT, Op.TYPE_FUNCTION), slice(2, None)),
    Op.TYPE_POINTER: slice(3, 4),
}


class Declarations(Head):
    """The retyped head of a module. `types` keeps each type's original declaration.

    Attributes:
        doubles: For each type of doubles, its shape: (), (length,) or (columns, rows).
        type_of: The original type of each value.
        aliases: For a type that retyping made equal to an earlier one, that one.
        words: The first word of each number constant, as the pipeline specializes it.
    """

    def __init__(self, module: Module, constants: Sequence[int]) -> None:
        super().__init__(module)
        self.doubles: dict[int, tuple[int, ...]] = {}
        self.type_of: dict[int, int] = {}
        self.aliases: dict[int, int] = {}
        self.words: dict[int, int] = {}
        self.capabilities = {each[1] for each in module.find(Op.CAPABILITY)} - {_FLOAT64} | {_INT64}
        self._specialized = {
            each[1]: constants[each[3]] for each in module.find(Op.DECORATE) if each[2] == _SPEC_ID
        }
        for declared in module.declarations:
            op = opcode(declared)
            if Op.TYPE_VOID <= op <= Op.TYPE_FUNCTION:
                self._add_type(list(declared))
            elif self.globals:
                self._add_value(list(declared))
            elif op != Op.CAPABILITY:
                self.preamble.append(declared)
        for each in module.find(Op.MEMBER_DECORATE):
            if each[3] == _MATRIX_STRIDE and self._is_of_doubles(self.types[each[1]][2 + each[2]]):
                raise FeatureError(
                    "float64 is emulated here, and a buffer cannot hold matrices of doubles; "
                    "use arrays of vectors"
                )
        # What calls pass and return. The library's copies will share these types.
        for width, signed in ((32, 1), (64, 0), (64, 1)):
            self.type(Op.TYPE_INT, width, signed)
        self.type(Op.TYPE_FLOAT, 32)
        self.type(Op.TYPE_VECTOR, self.type(Op.TYPE_INT, 32, 0), 2)
        for length in (2, 3, 4):
            self.type(Op.TYPE_VECTOR, self.type(Op.TYPE_BOOL), length)

    def retyped(self, type_id: int) -> int:
        return self.aliases.get(type_id, type_id)

    def double(self, value: float) -> int:
        return self.constant(Op.CONSTANT, self.type(Op.TYPE_INT, 64, 0), *_words_of(value))

    def null(self, type_id: int) -> int:
        return self.constant(Op.CONSTANT_NULL, type_id)

    def _is_of_doubles(self, type_id: int) -> bool:
        while opcode(self.types[type_id]) in (Op.TYPE_ARRAY, Op.TYPE_RUNTIME_ARRAY):
            type_id = self.types[type_id][2]
        return type_id in self.doubles

    def _add_type(self, declared: list[int]) -> None:
        op, result = opcode(declared), declared[1]
        if op == Op.TYPE_FLOAT and declared[2] == 64:
            self.doubles[result] = ()
            declared = encode(Op.TYPE_INT, result, 64, 0)
        elif op in (Op.TYPE_VECTOR, Op.TYPE_MATRIX) and declared[2] in self.doubles:
            self.doubles[result] = (declared[3], *self.doubles[declared[2]])
            if op == Op.TYPE_MATRIX:  # which can hold only floats, but is indexed as an array is
                declared = encode(Op.TYPE_ARRAY, result, declared[2], self.uint(declared[3]))
        if named := _NAMES_TYPES.get(op):
            declared[named] = map(self.retyped, declared[named])
        key = (opcode(declared), *declared[2:])
        if self._known.setdefault(key, result) != result and key[0] in _UNIQUE:
            self.aliases[result] = self._known[key]
        else:
            self.globals.append(declared)

    def _add_value(self, declared: list[int]) -> None:
        op = opcode(declared)
        if op == Op.UNDEF or Op.CONSTANT_TRUE <= op <= Op.VARIABLE:
            kind, result = declared[1:3]
            self.type_of[result] = kind
            if op in (Op.CONSTANT, Op.SPEC_CONSTANT):
                self.words[result] = self._specialized.get(result, declared[3])
            elif op == Op.SPEC_CONSTANT_OP and declared[3] == Op.F_CONVERT:
                declared = self._converted(declared)
            declared[1] = self.retyped(kind)
        self.globals.append(declared)

    def _converted(self, declared: list[int]) -> list[int]:
        """A conversion of a specialization constant, made now if it gives a double."""
        _, kind, result, _, source = declared
        if kind not in self.doubles and self.type_of[source] not in self.doubles:
            return declared
        if source not in self.words or self.types[self.type_of[source]][2] != 32:
            raise FeatureError(
                "float64 is emulated here, and a constant expression can only widen a float"
            )
        (value,) = struct.unpack("<f", struct.pack("<I", self.words[source]))
        return encode(Op.CONSTANT, kind, result, *_words_of(value))


def _words_of(value: float) -> tuple[int, ...]:
    return struct.unpack("<2I", struct.pack("<d", value))
