"""Emulates float64 on a device with 64-bit integers, by rewriting a linked module.

No kernel knows of it. Doubles are retyped as integers with the same bits, and each instruction that
computes with them becomes calls of the soft-float functions in shaders/softfloat/.
"""

import functools
from collections.abc import Callable, Collection, Mapping, Sequence

from vkops._errors import FeatureError
from vkops._runtime.constants import Constants
from vkops._runtime.library import Importer, Library
from vkops._runtime.softfloat.code_size import CodeSize
from vkops._runtime.softfloat.declarations import Declarations
from vkops._runtime.softfloat.rerolling import Code, Operands, Reroller
from vkops._runtime.softfloat.rewriting import INT64_ATOMICS, Rewriter
from vkops._runtime.softfloat.rules import ARITHMETIC, FMA
from vkops._runtime.spirv import Module, Op, encode, instructions_in, join, opcode

# The soft-float code that a pipeline may inline before it is made smaller and slower, in fmas.
# Mesa's compiler for Intel takes about a second for as much, and seven for four times as much.
BUDGET = 36
_NO_CONTRACTION = 42
# Functions of shaders/math/ that work round the looseness of a driver's doubles. One soft-float
# function is as exact, and far shorter.
_SUBSTITUTES = {
    "divide_any(d1;d1;": "divide",
    "rough_inverse(d1;": "reciprocal",
    "op_sqrt(d1;": "sqrt",
    "rough_rsqrt(d1;": "inverse_sqrt",
    "nearest_whole(d1;": "round_even",
    "toward_zero(d1;": "trunc",
}


def emulate(
    code: bytes,
    constants: Sequence[int],
    library: Library,
    names: Mapping[int, str],
    has_atomics: bool,
    may_add_loops: bool,
) -> bytes:
    """A module without Float64, for these specialization constants.

    `names` has the names of vkops's own functions, with their parameter types. `has_atomics` tells
    whether the device has 64-bit atomics, and `may_add_loops` whether code that is over the budget
    may be rolled up.
    """
    module = Module(code)
    declared = Declarations(module, constants)
    head = Module(join([declared.header(), *declared.preamble, *declared.globals]).tobytes())
    importer = Importer(library, head)
    declared.bound = importer.bound

    decorations = [
        each
        for function in module.functions.values()
        for each in instructions_in(function.decorations)
    ]
    precise = {each[1] for each in decorations if each[2] == _NO_CONTRACTION}
    substitutes = {
        f: _SUBSTITUTES[names[f]] for f in module.functions if names.get(f) in _SUBSTITUTES
    }
    rewriter = Rewriter(declared, importer, precise, substitutes)

    def rewritten(name: int) -> Code:
        span = module.functions[name]
        return rewriter.rewrite(list(instructions_in(module.words[span.start : span.end].tolist())))

    entry = next(module.find(Op.ENTRY_POINT))[2]
    functions = _reached(entry, module.functions, rewritten)
    decorations = [each for each in decorations if each[1] in rewriter.kept]
    if INT64_ATOMICS in declared.capabilities and not has_atomics:
        raise FeatureError(
            "float64 is emulated here, so its atomics need the feature int64_atomics"
        )

    budget = BUDGET * library.inlined_size(library.functions["soft_fma"])
    sizes = {copy: library.inlined_size(original) for copy, original in rewriter.called.items()}
    value_of = functools.partial(Constants(module).scalar, words=constants)
    size = CodeSize(functions, entry, sizes, value_of)
    if may_add_loops:
        size.roll_loops(budget)
    if may_add_loops and size.total() > budget:
        one, minus_zero, fma = (
            declared.double(1),
            declared.double(-0.0),
            rewriter.function("fma").id,
        )
        operations: dict[int, Operands] = {
            fma: lambda a, b, c: (a, b, c),
            rewriter.function("add").id: lambda a, b: (a, one, b),
            rewriter.function("multiply").id: lambda a, b: (a, b, minus_zero),
        }
        reroller = Reroller(declared, functions, operations, fma, {each[1] for each in decorations})
        functions = _reached(entry, functions, reroller.reroll)
        left = {each[2] for code in functions.values() for each in code if len(each) > 2}
        decorations = [each for each in decorations if each[1] in left]

    copied = importer.sections(rewriter.called.values())
    capabilities = (encode(Op.CAPABILITY, each) for each in sorted(declared.capabilities))
    sections = (
        *(declared.header(), join(capabilities), join(declared.preamble)),
        *(join(decorations), copied[0]),
        *(join(declared.globals), copied[1]),
        *(join(each for code in functions.values() for each in code), copied[2]),
    )
    return b"".join(sections)


def count_operations(library: Library, function: int) -> int:
    """The calls that `emulate` makes of a function's arithmetic, with its callees inlined."""
    if library.names[function] in _SUBSTITUTES:
        return 1
    count = 0
    for each in instructions_in(library.function(function).body.words):
        if opcode(each) == Op.FUNCTION_CALL:
            count += count_operations(library, each[3])
        elif opcode(each) in ARITHMETIC or (opcode(each) == Op.EXT_INST and each[4] == FMA):
            kind = library.declarations[each[1]]
            scalar = library.declarations[kind[2]] if opcode(kind) == Op.TYPE_VECTOR else kind
            count += (scalar[2] == 64) * (1 if kind is scalar else kind[3])
    return count


def _reached(entry: int, own: Collection[int], code_of: Callable[[int], Code]) -> dict[int, Code]:
    """The new code of the entry point, and of the module's own functions that it then calls."""
    functions: dict[int, Code] = {}
    waiting = [entry]
    while waiting:
        if (name := waiting.pop()) in own and name not in functions:
            functions[name] = code = code_of(name)
            waiting += [each[3] for each in code if opcode(each) == Op.FUNCTION_CALL]
    return functions
