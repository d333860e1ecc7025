"""Rewrites the instructions of a linked module that MoltenVK translates to Metal badly.

Its SPIRV-Cross turns each `precise` sum or product, and each `umulExtended`, into a call of a
function marked `[[clang::optnone]]`: `spvFAdd`, `spvFSub`, `spvFMul` and `spvMulExtended` in
spirv_msl.cpp. Nearly every kernel would make such calls in its inner loop. `spvFMul` is also wrong:
it is `fma(l, r, 0)`, which gives +0 for -1 * 0.

Dropping `precise` would not do, since Metal contracts `a * b + c` even in its safe mode (measured
on an M4 in mathiasbourgoin/Sarek#315). So each of these becomes one fused multiply-add, which
rounds the same and cannot be contracted further:

    a * b   fma(a, b, -0)
    a + b   fma(a, 1, b)
    a - b   fma(-b, 1, a)

The -0 and the 1 are computed from the grid's size, or Metal's compiler could fold them away.
An extended product becomes one of 64-bit integers.
"""

import array
from collections.abc import Collection, Sequence

from vkops._runtime.spirv import (
    Head,
    Instruction,
    Module,
    Op,
    encode,
    instructions_in,
    join,
    opcode,
    text,
)

_MEMORY_MODEL, _TYPE_FORWARD_POINTER = 14, 39
_F_NEGATE, _F_ADD, _F_SUB, _I_MUL, _F_MUL, _VECTOR_TIMES_SCALAR = 127, 129, 131, 132, 133, 142
_U_MUL_EXTENDED, _S_MUL_EXTENDED, _SHIFT_RIGHT, _BITWISE_OR = 151, 152, 194, 197
_BUILT_IN, _NO_CONTRACTION, _NUM_WORKGROUPS, _INPUT, _INT64 = 11, 42, 24, 1, 11
_GLSL, _FMA = "GLSL.std.450", 50
_ONE, _MINUS_ZERO = 0x3F800000, 0x80000000
# No grid of vkops's has 2^24 layers, but one of Metal's may.
_LAYER_BITS = 24


def adapt_to_metal(code: bytes, features: Collection[str]) -> bytes:
    """A module with the same results. Without int64 in `features`, extended products stay."""
    module = Module(code)
    head = _Head(module)
    bodies: list[Instruction] = []
    for function in module.functions.values():
        decorations = list(instructions_in(function.decorations))
        head.preamble += decorations
        precise = {each[1] for each in decorations if each[2] == _NO_CONTRACTION}
        body = list(instructions_in(module.words[function.start : function.end].tolist()))
        bodies += _Rewriter(head).rewrite(body, precise, "int64" in features)
    return join([*head.instructions(), *bodies]).tobytes()


class _Head(Head):
    """With what the rewritten instructions need, which is declared if it is missing."""

    def __init__(self, module: Module) -> None:
        super().__init__(module)
        declared = module.declarations
        first = next(
            index
            for index, each in enumerate(declared)
            if Op.TYPE_VOID <= opcode(each) <= _TYPE_FORWARD_POINTER
        )
        # Decorations come last among these.
        self.preamble, self.globals = declared[:first], declared[first:]
        self._known = {(opcode(each), *each[2:]): name for name, each in self.types.items()}
        imports = module.find(Op.EXT_INST_IMPORT)
        self._glsl = next((each[1] for each in imports if text(each[2:]) == _GLSL), None)
        built_ins = {each[3]: each[1] for each in module.find(Op.DECORATE) if each[2] == _BUILT_IN}
        variables = module.find(Op.VARIABLE)
        self._grid = next((v for v in variables if v[2] == built_ins.get(_NUM_WORKGROUPS)), None)

    def instructions(self) -> list[Instruction]:
        return [self.header(), *self.preamble, *self.globals]

    def uint64(self) -> int:
        if (capability := encode(Op.CAPABILITY, _INT64)) not in self.preamble:
            self.preamble.insert(0, capability)
        return self.type(Op.TYPE_INT, 64, 0)

    def glsl(self) -> int:
        """The instruction set that has `fma`."""
        if self._glsl is None:
            self._glsl = self.new_id()
            name = array.array("I", _GLSL.encode() + bytes(4))
            imported = encode(Op.EXT_INST_IMPORT, self._glsl, *name)
            self.preamble.insert(self._place_of(_MEMORY_MODEL), imported)
        return self._glsl

    def grid(self) -> tuple[int, int]:
        """The type and the variable of gl_NumWorkGroups."""
        if self._grid is None:
            triple = self.type(Op.TYPE_VECTOR, self.type(Op.TYPE_INT, 32, 0), 3)
            pointer, variable = self.type(Op.TYPE_POINTER, _INPUT, triple), self.new_id()
            self._grid = encode(Op.VARIABLE, pointer, variable, _INPUT)
            self.globals.append(self._grid)
            self.preamble.append(encode(Op.DECORATE, variable, _BUILT_IN, _NUM_WORKGROUPS))
            entry = self._place_of(Op.ENTRY_POINT)
            self.preamble[entry] = encode(Op.ENTRY_POINT, *self.preamble[entry][1:], variable)
        return self.types[self._grid[1]][3], self._grid[2]

    def _place_of(self, op: int) -> int:
        return next(index for index, each in enumerate(self.preamble) if opcode(each) == op)


class _Rewriter:
    """Rewrites one function. The -0 and the 1 that it needs are made at its start."""

    def __init__(self, head: _Head) -> None:
        self._head = head
        self._code: list[Instruction] = []
        self._prologue: list[Instruction] = []
        self._made: dict[tuple[int, ...], int] = {}

    def rewrite(
        self, body: Sequence[Instruction], precise: Collection[int], has_int64: bool
    ) -> list[Instruction]:
        for each in body:
            op = opcode(each)
            if op in (_F_ADD, _F_SUB, _F_MUL, _VECTOR_TIMES_SCALAR) and each[2] in precise:
                self._fuse(op, *each[1:])
            elif op in (_U_MUL_EXTENDED, _S_MUL_EXTENDED) and has_int64 and self._of_words(each[1]):
                self._widen(op, *each[1:])
            else:
                self._code.append(each)
        # Nothing may come between a function's first label and its variables.
        openers = (i for i, each in enumerate(self._code) if opcode(each) == Op.LABEL)
        variables = [i for i, each in enumerate(self._code) if opcode(each) == Op.VARIABLE]
        start = 1 + max([next(openers), *variables])
        return [*self._code[:start], *self._prologue, *self._code[start:]]

    def _fuse(self, op: int, kind: int, result: int, a: int, b: int) -> None:
        if op == _VECTOR_TIMES_SCALAR:
            b = self._emit(Op.COMPOSITE_CONSTRUCT, kind, *[b] * self._head.types[kind][3])
        if op == _F_ADD:
            operands = a, self._opaque(kind, _ONE), b
        elif op == _F_SUB:
            operands = self._emit(_F_NEGATE, kind, b), self._opaque(kind, _ONE), a
        else:
            operands = a, b, self._opaque(kind, _MINUS_ZERO)
        self._code.append(encode(Op.EXT_INST, kind, result, self._head.glsl(), _FMA, *operands))

    def _opaque(self, kind: int, bits: int) -> int:
        """The float32 with these bits, as a value of this type that no compiler can know."""
        head, declared = self._head, self._head.types[kind]
        if opcode(declared) == Op.TYPE_VECTOR:
            lanes = [self._opaque(declared[2], bits)] * declared[3]
            return self._once(Op.COMPOSITE_CONSTRUCT, kind, *lanes)
        if declared[2] != 32:
            return self._once(Op.F_CONVERT, kind, self._opaque(head.type(Op.TYPE_FLOAT, 32), bits))
        (triple, grid), uint = head.grid(), head.type(Op.TYPE_INT, 32, 0)
        sizes = self._once(Op.LOAD, triple, grid)
        layers = self._once(Op.COMPOSITE_EXTRACT, head.types[triple][2], sizes, 2)
        zero = self._once(_SHIFT_RIGHT, uint, layers, head.uint(_LAYER_BITS))
        return self._once(Op.BITCAST, kind, self._once(_BITWISE_OR, uint, zero, head.uint(bits)))

    def _of_words(self, pair: int) -> bool:
        """Whether an extended product's halves have 32 bits, as all of GLSL's do."""
        types = self._head.types
        half = types[types[pair][2]]
        return (types[half[2]] if opcode(half) == Op.TYPE_VECTOR else half)[2] == 32

    def _widen(self, op: int, pair: int, result: int, *factors: int) -> None:
        head = self._head
        half, wide, shift = head.types[pair][2], head.uint64(), head.uint(32)
        if opcode(head.types[half]) == Op.TYPE_VECTOR:
            lanes = head.types[half][3]
            wide = head.type(Op.TYPE_VECTOR, wide, lanes)
            shifts = head.type(Op.TYPE_VECTOR, head.type(Op.TYPE_INT, 32, 0), lanes)
            shift = self._once(Op.COMPOSITE_CONSTRUCT, shifts, *[shift] * lanes)
        convert = Op.U_CONVERT if op == _U_MUL_EXTENDED else Op.S_CONVERT
        product = self._emit(_I_MUL, wide, *[self._emit(convert, wide, each) for each in factors])
        parts = product, self._emit(_SHIFT_RIGHT, wide, product, shift)
        halves = [self._emit(convert, half, part) for part in parts]
        self._code.append(encode(Op.COMPOSITE_CONSTRUCT, pair, result, *halves))

    def _emit(self, op: int, kind: int, *operands: int) -> int:
        result = self._head.new_id()
        self._code.append(encode(op, kind, result, *operands))
        return result

    def _once(self, op: int, kind: int, *operands: int) -> int:
        """The result of an instruction in the prologue."""
        if (op, kind, *operands) not in self._made:
            self._made[op, kind, *operands] = result = self._head.new_id()
            self._prologue.append(encode(op, kind, result, *operands))
        return self._made[op, kind, *operands]
