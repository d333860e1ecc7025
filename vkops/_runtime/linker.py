"""Makes one pipeline's module from a kernel's: hooks bound to functions, and the rest left out.

Drivers inline every function before they fold constants, so choosing an op with a `switch` over a
whole maths library costs seconds for each pipeline. Here a kernel calls an empty hook, and one word
of each call is changed to name the wanted function: one of the kernel's own, or a copy of one from
the math library.
"""

import array
import functools
from collections.abc import Callable, Collection, Mapping

from vkops._runtime.library import Importer, Library
from vkops._runtime.spirv import BOUND, HEADER_WORDS, Module, Op, join, opcode, text

# Device feature: the capability and the execution mode that turn it on, and the float's width.
_FLOAT_CONTROLS = {
    "float32_specials": (4466, 4461, 32),
    "float64_specials": (4466, 4461, 64),
    "float16_subnormals": (4464, 4459, 16),
    "float32_subnormals": (4464, 4459, 32),
    "float64_subnormals": (4464, 4459, 64),
}


class Linker:
    """Links the functions of one module by name. `library` is called if it lacks one.

    A module that has been linked before has lost its functions' names, and is given them.
    """

    def __init__(
        self, module: Module, library: Callable[[], Library], names: Mapping[int, str] | None = None
    ) -> None:
        self._module = module
        self._library = library
        self._entry = next(module.find(Op.ENTRY_POINT))[2]
        self._float_widths = {declared[2] for declared in module.find(Op.TYPE_FLOAT)}
        # packHalf2x16 and its inverse need no float16 type, and may flush as its arithmetic does.
        # Intel's GPUs start out flushing: jay_insert_fp_mode.c in Mesa's src/intel/compiler/jay/.
        if 32 in self._float_widths:
            self._float_widths.add(16)
        names = names or {
            n[1]: text(n[2:]) for n in module.find(Op.NAME) if n[1] in module.functions
        }
        self._names = {each: name for each, name in names.items() if each in module.functions}
        self.functions = {name.partition("(")[0]: each for each, name in self._names.items()}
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
        self._through_modes = join(declarations[:modes])
        self._decorations = join(declarations[modes:types])
        self._types_and_globals = join(declarations[types:])

    @functools.cached_property
    def _importer(self) -> Importer:
        return Importer(self._library(), self._module)

    @functools.cached_property
    def names(self) -> dict[int, str]:
        """By its id in a linked module, each function's name with its parameter types."""
        shift = self._module.words[BOUND]
        return self._names | {each + shift: name for each, name in self._library().names.items()}

    def link(self, links: Mapping[str, str], features: Collection[str]) -> bytes:
        """The module with each hook in `links` replaced, asking for exact floats where offered."""
        module = self._module
        imported: dict[int, int] = {}
        redirect = dict(self._bind(hook, name, imported) for hook, name in links.items())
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
                    if callee not in imported:
                        waiting.append(callee)

        header, copied = module.words[:HEADER_WORDS], (b"", b"", b"")
        if wanted := [function for copy, function in imported.items() if copy in reached]:
            header[BOUND], copied = self._importer.bound, self._importer.sections(wanted)

        controls = [
            control
            for feature, control in _FLOAT_CONTROLS.items()
            if feature in features and control[2] in self._float_widths
        ]
        capabilities = sorted({(2 << 16 | Op.CAPABILITY, control[0]) for control in controls})
        modes = [(4 << 16 | Op.EXECUTION_MODE, self._entry, *control[1:]) for control in controls]
        sections = (
            *(header, join(capabilities), self._through_modes, join(modes)),
            *(self._decorations, decorations, copied[0]),
            *(self._types_and_globals, copied[1]),
            *(bodies, copied[2]),
        )
        return b"".join(sections)

    def _bind(self, hook: str, name: str, imported: dict[int, int]) -> tuple[int, int]:
        """The ids of a hook and its function. `imported` gets the library's id for a copy's."""
        if hook not in self.functions:
            raise TypeError(f"the shader has no function {hook}")
        if name in self.functions:
            new = self.functions[name]
            signature = self._module.functions[new].signature
        elif original := self._library().functions.get(name):
            new, _, signature, *_ = self._importer.copy(original)
            imported[new] = original
        else:
            raise TypeError(f"neither the shader nor the math library has a function {name}")
        old = self.functions[hook]
        if self._module.functions[old].signature != signature:
            raise TypeError(f"{name} does not have the signature of {hook}")
        return old, new
