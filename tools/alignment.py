"""Corrects the alignment that glslang states where a shader loads a pointer from a table.

glslang takes the alignment of what the pointer points to for that of the pointer itself
(`accessChainLoad` in its GlslangToSpv.cpp), and glslang 12 leaves it at that. A `Source` is then
loaded with `Aligned 4`, which VUID-StandaloneSpirv-PhysicalStorageBuffer64-06314 forbids. In
std430, a pointer always lies at a multiple of its size.
"""

from pruning import Compiled, opcode

TYPE_POINTER, LOAD = 32, 61
ALIGNED = 2
POINTER_BYTES = 8


def align_pointer_loads(module: Compiled) -> None:
    pointers = {each[1] for each in module.head if opcode(each) == TYPE_POINTER}
    for body in module.functions.values():
        for each in body:
            if opcode(each) == LOAD and each[1] in pointers and each[4:] and each[4] & ALIGNED:
                each[5] = max(each[5], POINTER_BYTES)
