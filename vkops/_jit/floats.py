"""Redoes, for each replay, the arithmetic that a traced function did on its float arguments."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from vkops._jit.codegen import Code
from vkops._tracing import TracedFloat, escaped


class Numbering:
    """Value numbering: traced floats that the same arithmetic gives have the same number."""

    def __init__(self) -> None:
        self._numbers: dict[Hashable, int] = {}
        # By id. The floats keep theirs taken, and those of their functions and constants.
        self._seen: dict[int, tuple[int, TracedFloat]] = {}

    def __call__(self, value: TracedFloat) -> int:
        stack = [value]
        while stack:
            top = stack[-1]
            if unseen := [
                x for x in top.args if type(x) is TracedFloat and id(x) not in self._seen
            ]:
                stack += unseen
                continue
            key = (id(top.function), *map(self._key, top.args)) if top.function else id(top)
            self._seen[id(stack.pop())] = self._numbers.setdefault(key, len(self._numbers)), top
        return self._seen[id(value)][0]

    def _key(self, arg: Any) -> object:
        kind = type(arg)
        if kind is TracedFloat:
            return self._seen[id(arg)][0]
        # Not by equality, which takes 0.0 for -0.0.
        if kind is float or issubclass(kind, np.number):
            return kind, np.asarray(arg).tobytes()
        return kind, arg if kind is int else id(arg)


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
