"""Redoes, for each replay, the arithmetic that a traced function did on its float arguments."""

from collections.abc import Callable, Sequence
from typing import Any

from vkops._jit.codegen import Code
from vkops._tracing import TracedFloat, escaped


def compile_floats(
    arguments: Sequence[TracedFloat], wanted: Sequence[Any]
) -> Callable[[Sequence[Any]], list[Any]]:
    """A function from the values of the arguments to a list of the wanted ones."""
    code = Code()
    names = {id(argument): f"floats[{place}]" for place, argument in enumerate(arguments)}
    # With a stack of its own, because a loop in the function makes a chain of any length.
    stack = list(reversed(wanted))
    while stack:
        top = stack[-1]
        if id(top) in names:
            stack.pop()
        elif not isinstance(top, TracedFloat):
            names[id(top)] = code.constant(top)
        elif top.function is None:  # an argument of some other trace
            raise escaped()
        elif unnamed := [arg for arg in top.args if id(arg) not in names]:
            stack += unnamed
        else:
            args = ", ".join(names[id(arg)] for arg in top.args)
            names[id(top)] = code.variable(f"{code.constant(top.function)}({args})")
    return code.function("numbers", "floats", f"[{', '.join(names[id(x)] for x in wanted)}]")
