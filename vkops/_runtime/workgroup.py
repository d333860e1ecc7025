"""What one workgroup of a shader takes of a device, for given specialization constants."""

import functools
from collections.abc import Sequence

from vkops._runtime.spirv import Module, Op, opcode

_SPEC_ID, _BUILT_IN, _LOCAL_SIZE = 1, 11, 17
_WORKGROUP_SIZE, _WORKGROUP_ID = 25, 26
_SHARED = 4


class Workgroup:
    """A module's workgroup. `words` below holds the value for each specialization id."""

    def __init__(self, module: Module) -> None:
        decorations = list(module.find(Op.DECORATE))
        built_ins = {each[3]: each[1] for each in decorations if each[2] == _BUILT_IN}
        self._spec_ids = {each[1]: each[3] for each in decorations if each[2] == _SPEC_ID}
        self._literals = {constant[2]: constant[3] for constant in module.find(Op.CONSTANT)}
        self._types = module.types
        self._shared = [self._types[v[1]][3] for v in module.find(Op.VARIABLE) if v[3] == _SHARED]
        modes = module.find(Op.EXECUTION_MODE)
        self._declared = next(mode[3:] for mode in modes if mode[2] == _LOCAL_SIZE)
        composites = {each[2]: each[3:] for each in module.find(Op.SPEC_CONSTANT_COMPOSITE)}
        self._specialized = composites.get(built_ins.get(_WORKGROUP_SIZE, 0))
        self._words, self._workgroup_id = module.words, built_ins.get(_WORKGROUP_ID)

    @functools.cached_property
    def unfolds_grid(self) -> bool:
        """Whether it reads gl_WorkGroupID.y, as it must to undo the folding of a long launch."""
        chains = zip(self._words, self._words[3:], self._words[4:], strict=False)
        wanted = 5 << 16 | Op.ACCESS_CHAIN, self._workgroup_id, 1
        return any((first, base, self._literals.get(i)) == wanted for first, base, i in chains)

    def size(self, words: Sequence[int]) -> tuple[int, int, int]:
        """The invocations along each axis."""
        given = self._specialized
        x, y, z = [self._value(each, words) for each in given] if given else self._declared
        return x, y, z

    def shared_bytes(self, words: Sequence[int]) -> int:
        """The least shared memory that it takes: with no padding, and computed lengths as 1."""
        return sum(self._bytes(each, words) for each in self._shared)

    def _value(self, constant: int, words: Sequence[int]) -> int:
        if constant in self._spec_ids:
            return words[self._spec_ids[constant]]
        return self._literals.get(constant, 1)

    def _bytes(self, type_id: int, words: Sequence[int]) -> int:
        declared = self._types[type_id]
        match opcode(declared):
            case Op.TYPE_INT | Op.TYPE_FLOAT:
                return declared[2] // 8
            case Op.TYPE_VECTOR | Op.TYPE_MATRIX:
                return declared[3] * self._bytes(declared[2], words)
            case Op.TYPE_ARRAY:
                return self._value(declared[3], words) * self._bytes(declared[2], words)
            case Op.TYPE_STRUCT:
                return sum(self._bytes(member, words) for member in declared[2:])
        return 4
