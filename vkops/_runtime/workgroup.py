"""What one workgroup of a shader takes of a device, for given specialization constants."""

import functools
import math
from collections.abc import Mapping, Sequence

from vkops._runtime.constants import Constants
from vkops._runtime.spirv import Module, Op, opcode

_BUILT_IN, _LOCAL_SIZE = 11, 17
_WORKGROUP_SIZE, _WORKGROUP_ID = 25, 26
_SHARED = 4


class Workgroup:
    """A module's workgroup. `words` below holds the value for each specialization id."""

    def __init__(self, module: Module) -> None:
        decorations = list(module.find(Op.DECORATE))
        built_ins = {each[3]: each[1] for each in decorations if each[2] == _BUILT_IN}
        self._constants = Constants(module)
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
        given, value = self._specialized, self._constants.value
        x, y, z = [value(each, words) for each in given] if given else self._declared
        return x, y, z

    def shared_bytes(self, words: Sequence[int]) -> int:
        """The shared memory that it takes, by std430's rules, as Vulkan's limit counts it."""
        return _end([self._layout(each, words) for each in self._shared])

    def excess(self, words: Sequence[int], limits: Mapping[str, int]) -> str:
        """What a device with these limits has too little of, as the end of a sentence; or ""."""
        size, most = self.size(words), limits["workgroup_size"]
        if not 1 <= math.prod(size) <= most:
            return f"runs 1 to {most} invocations a workgroup, not {size}"
        for axis, length in zip("xyz", size, strict=True):
            if length > (most := limits[f"workgroup_size_{axis}"]):
                return f"runs at most {most} invocations along a workgroup's {axis}, not {length}"
        shared, most = self.shared_bytes(words), limits["shared_memory"]
        return f"has {most} bytes of shared memory, not {shared}" if shared > most else ""

    def _layout(self, type_id: int, words: Sequence[int]) -> tuple[int, int]:
        """A type's size and alignment."""
        declared = self._types[type_id]
        match opcode(declared):
            case Op.TYPE_INT | Op.TYPE_FLOAT:
                return declared[2] // 8, declared[2] // 8
            case Op.TYPE_VECTOR:
                size, count = self._layout(declared[2], words)[0], declared[3]
                return count * size, (count + count % 2) * size
            case Op.TYPE_ARRAY | Op.TYPE_MATRIX:
                size, alignment = self._layout(declared[2], words)
                count = declared[3]
                if opcode(declared) == Op.TYPE_ARRAY:
                    count = self._constants.value(count, words)
                return count * _padded(size, alignment), alignment
            case Op.TYPE_STRUCT:
                members = [self._layout(member, words) for member in declared[2:]]
                alignment = max((each for _, each in members), default=1)
                return _padded(_end(members), alignment), alignment
            case Op.TYPE_POINTER:
                return 8, 8
        return 4, 4


def _padded(size: int, alignment: int) -> int:
    return size + -size % max(alignment, 1)


def _end(members: Sequence[tuple[int, int]]) -> int:
    """Where things of these sizes and alignments end, if they lie one after another."""
    end = 0
    for size, alignment in members:
        end = _padded(end, alignment) + size
    return end
