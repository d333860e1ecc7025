"""Evaluates a module's integer and boolean constants, as a driver does when it specializes them."""

import operator
from collections.abc import Callable, Sequence
from typing import TypeAlias

from vkops._runtime.spirv import Module, Op, opcode

# A scalar's bits, or a composite's parts.
_Value: TypeAlias = "int | list[_Value]"

_SPEC_ID = 1
_COMPOSITE, _SELECT = 44, 169


def _truncated(a: int, b: int) -> int:
    return abs(a) // abs(b) * (-1 if (a < 0) != (b < 0) else 1)


# What OpSpecConstantOp may compute in a shader, by opcode: on operands read as unsigned, and as
# signed. A shift is capped, so that a wild count makes no huge number.
_UNSIGNED: dict[int, Callable[..., int]] = {
    113: int,
    128: operator.add,
    130: operator.sub,
    132: operator.mul,
    134: operator.floordiv,
    137: operator.mod,
    164: operator.eq,
    165: operator.ne,
    166: operator.or_,
    167: operator.and_,
    168: operator.not_,
    170: operator.eq,
    171: operator.ne,
    172: operator.gt,
    174: operator.ge,
    176: operator.lt,
    178: operator.le,
    194: operator.rshift,
    196: lambda a, b: a << min(b, 64),
    197: operator.or_,
    198: operator.xor,
    199: operator.and_,
    200: operator.invert,
}
_SIGNED: dict[int, Callable[..., int]] = {
    114: int,
    126: operator.neg,
    135: _truncated,
    138: lambda a, b: a - b * _truncated(a, b),
    139: operator.mod,
    173: operator.gt,
    175: operator.ge,
    177: operator.lt,
    179: operator.le,
    195: lambda a, b: a >> abs(b),
}


class Constants:
    """The constants of one module. `words` holds the value for each specialization id."""

    def __init__(self, module: Module) -> None:
        self._types = module.types
        self._spec_ids = {d[1]: d[3] for d in module.find(Op.DECORATE) if d[2] == _SPEC_ID}
        self._declared = {
            each[2]: each
            for each in module.declarations
            if Op.CONSTANT_TRUE <= opcode(each) <= Op.SPEC_CONSTANT_OP
        }

    def value(self, constant: int, words: Sequence[int]) -> int:
        """The bits of a scalar."""
        value = self._evaluate(constant, words, {})
        if isinstance(value, list):
            raise TypeError("a composite constant stands where a number should")
        return value

    def scalar(self, name: int, words: Sequence[int]) -> int | None:
        """The bits of a value, if it is a scalar constant."""
        value = self._evaluate(name, words, {}) if name in self._declared else None
        return None if isinstance(value, list) else value

    def _evaluate(self, constant: int, words: Sequence[int], known: dict[int, _Value]) -> _Value:
        if constant in self._spec_ids:
            return words[self._spec_ids[constant]]
        if constant not in known:
            known[constant] = self._compute(constant, words, known)
        return known[constant]

    def _compute(self, constant: int, words: Sequence[int], known: dict[int, _Value]) -> _Value:
        declared = self._declared[constant]
        op = opcode(declared)
        if op in (_COMPOSITE, Op.SPEC_CONSTANT_COMPOSITE):
            return [self._evaluate(part, words, known) for part in declared[3:]]
        if op in (Op.CONSTANT, Op.SPEC_CONSTANT):
            return sum(word << 32 * place for place, word in enumerate(declared[3:]))
        if op != Op.SPEC_CONSTANT_OP:
            return int(op in (Op.CONSTANT_TRUE, Op.SPEC_CONSTANT_TRUE))

        op, operands = declared[3], declared[4:]
        ids = {Op.COMPOSITE_EXTRACT.value: 1, Op.VECTOR_SHUFFLE.value: 2}.get(op, len(operands))
        values = [self._evaluate(each, words, known) for each in operands[:ids]]
        if op == Op.VECTOR_SHUFFLE:
            both = _parts(values[0]) + _parts(values[1])
            return [both[index] for index in operands[ids:]]
        if op == Op.COMPOSITE_EXTRACT:
            part = values[0]
            for index in operands[ids:]:
                part = _parts(part)[index]
            return part
        widths = self._width(self._declared[operands[0]][1]), self._width(declared[1])
        return _apply(op, values, *widths)

    def _width(self, type_id: int) -> int:
        declared = self._types[type_id]
        if opcode(declared) == Op.TYPE_VECTOR:
            return self._width(declared[2])
        return min(declared[2], 64) if opcode(declared) == Op.TYPE_INT else 1


def _parts(value: _Value) -> list[_Value]:
    return value if isinstance(value, list) else [value]


def _apply(op: int, values: Sequence[_Value], given: int, wanted: int) -> _Value:
    """One operation, on operands of `given` bits, for a result of `wanted` bits."""
    numbers = [value for value in values if isinstance(value, int)]
    if op == _SELECT and isinstance(values[0], int):
        return values[1] if values[0] else values[2]
    if len(numbers) < len(values):
        lanes = zip(*map(_parts, values), strict=True)
        return [_apply(op, lane, given, wanted) for lane in lanes]
    if op in _SIGNED:
        numbers = [number - 2 * (number & 1 << given - 1) for number in numbers]
    try:
        return int((_SIGNED.get(op) or _UNSIGNED[op])(*numbers)) % (1 << wanted)
    except ZeroDivisionError:  # undefined, but allowed in what a selection passes over
        return 0
