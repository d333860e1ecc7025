"""Makes one pipeline's module from a kernel's: hooks bound to functions, and the rest left out.

Drivers inline every function before they fold constants, so choosing an op with a `switch` over a
whole maths library costs seconds for each pipeline. Here a kernel calls an empty hook, and one word
of each call is changed to name the wanted function.
"""

import array
import itertools
from collections.abc import Collection, Iterable, Mapping

from vkops._runtime.spirv import HEADER_WORDS, Instruction, Module, Op, opcode, text

# Device feature: the capability and the execution mode that turn it on, and the float's width.
_FLOAT_CONTROLS = {
    "float32_specials": (4466, 4461, 32),
    "float64_specials": (4466, 4461, 64),
    "float32_subnormals": (4464, 4459, 32),
    "float64_subnormals": (4464, 4459, 64),
}


class Linker:
    """Links the functions of one module by name."""

    def __init__(self, module: Module) -> None:
        self._module = module
        self._entry = next(module.find(Op.ENTRY_POINT))[2]
        self._float_widths = {declared[2] for declared in module.find(Op.TYPE_FLOAT)}
        # glslang's names end in the parameter types: "add_float32(vu4;vu4;vu4;".
        self.functions = {
            text(name[2:]).partition("(")[0]: name[1]
            for name in module.find(Op.NAME)
            if name[1] in module.functions
        }
        declarations = module.declarations
        modes = 1 + max(
            index
            for index, instruction in enumerate(declarations)
            if opcode(instruction) in (Op.ENTRY_POINT, Op.EXECUTION_MODE)
        )
        types = next(
            index
            for index, instruction in enumerate(declarations)
            if Op.TYPE_VOID <= opcode(instruction) <= Op.TYPE_FUNCTION
        )
        self._through_modes = _join(declarations[:modes])
        self._decorations = _join(declarations[modes:types])
        self._types_and_globals = _join(declarations[types:])

    def link(self, links: Mapping[str, str], features: Collection[str]) -> bytes:
        """The module with each hook in `links` replaced, asking for exact floats where offered."""
        module = self._module
        redirect = dict(self._bind(hook, name) for hook, name in links.items())
        bodies, decorations = array.array("I"), array.array("I")
        reached, waiting = {self._entry}, [self._entry]
        while waiting:
            function = module.functions[waiting.pop()]
            shift = len(bodies) - function.start
            bodies += module.words[function.start : function.end]
            decorations.extend(function.decorations)
            for call in function.calls:
                callee = bodies[call + shift] = redirect.get(module.words[call], module.words[call])
                if callee not in reached:
                    reached.add(callee)
                    waiting.append(callee)

        controls = [
            control
            for feature, control in _FLOAT_CONTROLS.items()
            if feature in features and control[2] in self._float_widths
        ]
        capabilities = sorted({(2 << 16 | Op.CAPABILITY, control[0]) for control in controls})
        modes = [(4 << 16 | Op.EXECUTION_MODE, self._entry, *control[1:]) for control in controls]
        sections = (
            *(module.words[:HEADER_WORDS], _join(capabilities), self._through_modes, _join(modes)),
            *(self._decorations, decorations, self._types_and_globals, bodies),
        )
        return b"".join(section.tobytes() for section in sections)

    def _bind(self, hook: str, name: str) -> tuple[int, int]:
        for wanted in (hook, name):
            if wanted not in self.functions:
                raise TypeError(f"the shader has no function {wanted}")
        old, new = self.functions[hook], self.functions[name]
        if self._module.functions[old].signature != self._module.functions[new].signature:
            raise TypeError(f"{name} does not have the signature of {hook}")
        return old, new


def _join(instructions: Iterable[Instruction]) -> "array.array[int]":
    return array.array("I", itertools.chain.from_iterable(instructions))
