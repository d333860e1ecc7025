"""Reads what a kernel expects from its SPIR-V, which is the only statement of it."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from struct import Struct as Format
from typing import NamedTuple, TypeAlias

import numpy as np

from vkops._dtypes import DType, bfloat16, bool_, int32, uint32
from vkops._runtime.spirv import Instruction, Module, Op, opcode, text

_SPEC_ID, _ARRAY_STRIDE, _NON_WRITABLE, _OFFSET = 1, 6, 24, 35
_PUSH_CONSTANT = 9
# Kompute passes one word for every id up to the highest.
MAX_CONSTANTS = 1024
# Shader, subgroup basics, 16- and 8-bit storage, and buffer addresses: every device has these.
BASELINE_CAPABILITIES = {1, 61, 4433, 4448, 5347}
# The device feature behind each optional capability.
CAPABILITIES = {
    9: "float16",
    10: "float64",
    11: "int64",
    12: "int64_atomics",
    22: "int16",
    39: "int8",
    62: "subgroup_vote",
    63: "subgroup_arithmetic",
    64: "subgroup_ballot",
    65: "subgroup_shuffle",
    66: "subgroup_shuffle",
    5116: "cooperative_matrix_bfloat16",
    5118: "cooperative_matrix_bfloat16",
    5345: "memory_model",
    5346: "memory_model",
    5357: "cooperative_matrix_nv",
    6022: "cooperative_matrix_khr",
    6033: "float32_atomics",
}


class Number(NamedTuple):
    dtype: DType


class Repeated(NamedTuple):
    """A vector or an array. A table's last member may have no fixed length."""

    item: "Type"
    length: int | None
    stride: int


@dataclass(eq=False)
class Struct:
    name: str
    writable: bool
    members: dict[str, tuple[int, "Type"]] = field(default_factory=dict)  # name: offset, type

    @functools.cached_property
    def fields(self) -> "list[tuple[str, int, Type, Write | None]]":
        """The members, each with its name and `write_of`, less those that the runtime fills in."""
        members = self.members.items()
        return [(n, at, kind, write_of(kind)) for n, (at, kind) in members if not is_faults(kind)]

    @functools.cached_property
    def last(self) -> "tuple[str, tuple[int, Type]]":
        """The member that lies last."""
        return max(self.members.items(), key=lambda member: member[1][0])

    @functools.cached_property
    def faults(self) -> list[tuple[str, int]]:
        """The name and the offset of each member that the runtime fills in."""
        return [(name, at) for name, (at, kind) in self.members.items() if is_faults(kind)]


class Pointer(NamedTuple):
    target: Struct


Type: TypeAlias = Number | Repeated | Struct | Pointer


# Puts an int at a place in some bytes.
Write: TypeAlias = Callable[[bytearray, int, int], None]
_WRITES = {int32: Format("<i").pack_into, uint32: Format("<I").pack_into}


def write_of(kind: Type) -> Write | None:
    """How an int is packed, if this is the type of a 32-bit integer."""
    return _WRITES.get(kind.dtype) if isinstance(kind, Number) else None


def is_faults(kind: Type) -> bool:
    """Whether this is the pointer of lib/faults.glsl, which the runtime fills in."""
    return isinstance(kind, Pointer) and kind.target.name == "Faults"


class SpecConstant(NamedTuple):
    id: int
    dtype: DType
    default: int  # its bits


class Interface:
    """A module's push constants, specialization constants and needed features."""

    def __init__(self, module: Module) -> None:
        self._names = {name[1]: name[2:] for name in module.find(Op.NAME)}
        self._member_names = {(n[1], n[2]): n[3:] for n in module.find(Op.MEMBER_NAME)}
        self._decorations = {(d[1], d[2]): d[3:] for d in module.find(Op.DECORATE)}
        self._member_decorations = {tuple(d[1:4]): d[4:] for d in module.find(Op.MEMBER_DECORATE)}
        self._values = {constant[2]: constant[3] for constant in module.find(Op.CONSTANT)}
        self._types = module.types
        self._structs: dict[int, Struct] = {}

        capabilities = (declared[1] for declared in module.find(Op.CAPABILITY))
        self.features = {CAPABILITIES[each] for each in capabilities if each in CAPABILITIES}
        self.push = Struct("push constants", writable=False)
        for variable in module.find(Op.VARIABLE):
            if variable[3] == _PUSH_CONSTANT:
                self.push = self._struct(self._types[self._types[variable[1]][3]])
        specialized = {
            declared[2]: self._spec_constant(declared)
            for op in (Op.SPEC_CONSTANT, Op.SPEC_CONSTANT_TRUE, Op.SPEC_CONSTANT_FALSE)
            for declared in module.find(op)
            if (declared[2], _SPEC_ID) in self._decorations
        }
        names = self._names
        self.constants = {text(names[i]): each for i, each in specialized.items() if i in names}
        # `local_size_x_id` makes a constant with no name. A named one with its id overrides it.
        self._defaults = [0] * (1 + max((each.id for each in specialized.values()), default=-1))
        for constant in (*specialized.values(), *self.constants.values()):
            self._defaults[constant.id] = constant.default

    def words(self, constants: Mapping[str, float]) -> tuple[int, ...]:
        """The bits for each specialization id, with these values in place of the defaults."""
        words = self._defaults.copy()
        for name, value in constants.items():
            constant = self.constants[name]
            if type(value) is bool and constant.dtype is bool_:
                words[constant.id] = value + 0
            elif type(value) is int and 0 <= value < 2**31 and constant.dtype.kind in "iu":
                words[constant.id] = value
            else:
                words[constant.id] = int.from_bytes(constant.dtype.type(value).tobytes(), "little")
        return tuple(words)

    def _spec_constant(self, declared: Instruction) -> SpecConstant:
        constant_id = self._decorations[declared[2], _SPEC_ID][0]
        if constant_id >= MAX_CONSTANTS or len(declared) > 4:
            raise ValueError(
                f"specialization constants must be 32-bit, with ids below {MAX_CONSTANTS}"
            )
        if opcode(declared) != Op.SPEC_CONSTANT:
            return SpecConstant(constant_id, bool_, int(opcode(declared) == Op.SPEC_CONSTANT_TRUE))
        return SpecConstant(constant_id, _number(self._types[declared[1]]).dtype, declared[3])

    def _type(self, type_id: int) -> Type:
        declared = self._types[type_id]
        match opcode(declared):
            case Op.TYPE_VECTOR:
                item = _number(self._types[declared[2]])
                return Repeated(item, declared[3], item.dtype.itemsize)
            case Op.TYPE_ARRAY | Op.TYPE_RUNTIME_ARRAY:
                length = self._values[declared[3]] if len(declared) > 3 else None
                stride = self._decorations[type_id, _ARRAY_STRIDE][0]
                return Repeated(self._type(declared[2]), length, stride)
            case Op.TYPE_STRUCT:
                return self._struct(declared)
            case Op.TYPE_POINTER:
                return Pointer(self._struct(self._types[declared[3]]))
        return _number(declared)

    def _struct(self, declared: Instruction) -> Struct:
        struct_id, members = declared[1], declared[2:]
        if struct_id not in self._structs:
            decorations = self._member_decorations
            frozen = all((struct_id, i, _NON_WRITABLE) in decorations for i in range(len(members)))
            struct = self._structs[struct_id] = Struct(text(self._names[struct_id]), not frozen)
            for i, member in enumerate(members):
                name = text(self._member_names[struct_id, i])
                struct.members[name] = (decorations[struct_id, i, _OFFSET][0], self._type(member))
        return self._structs[struct_id]


def _number(declared: Instruction) -> Number:
    if opcode(declared) == Op.TYPE_FLOAT:
        # Of the encodings that may follow the width, vkops enables only bfloat16.
        return Number(bfloat16 if len(declared) > 3 else np.dtype(f"f{declared[2] // 8}"))
    if opcode(declared) == Op.TYPE_INT:
        return Number(np.dtype(f"{'i' if declared[3] else 'u'}{declared[2] // 8}"))
    raise ValueError(
        "its interface may hold only numbers, vectors, arrays, structs and pointers; for a matrix, "
        "use an array of vectors"
    )
