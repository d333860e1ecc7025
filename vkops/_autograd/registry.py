"""The table of gradient rules, by the name of their primitive."""

import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from vkops._array import Array
from vkops._layout import View

Function = Callable[..., Any]

RULES: dict[str, "Rule"] = {}
NOT_DIFFERENTIABLE: set[str] = set()


def define(primitive: str, signature: str, /, **functions: Function | None) -> None:
    """Give a primitive its rule, as in `define("divide", "a b", a=lambda g, b: g / b, b=...)`.

    `signature` names the operands, of which the last may be starred, and after "->" the results;
    the one result is otherwise `y`. Each keyword gives an operand's gradient, or None for zero.

    A function takes the first result's gradient, then any of these by name:

    - an operand or a result, which is saved for it, and only then;
    - `<operand>_view`, for its shape, dtype and strides alone;
    - one of the primitive's params;
    - `position`, among the starred operands, of the one whose gradient is wanted.

    A function that takes `needs`, the names of the operands whose gradients are wanted, may be
    given for several. It is called once, and returns a dict. A rule that uses only ops with rules
    can be differentiated again.
    """
    RULES[primitive] = Rule(signature, functions)


def not_differentiable(*primitives: str) -> None:
    """Declare that a gradient which reaches a result of these primitives is an error."""
    NOT_DIFFERENTIABLE.update(primitives)


class Rule:
    def __init__(self, signature: str, functions: Mapping[str, Function | None]) -> None:
        operands, _, results = signature.partition("->")
        self._starred = "*" in operands
        self._operands = operands.replace("*", "").split()
        self._results = results.split() or ["y"]
        self._functions = functions
        self._takes = {
            f: list(inspect.signature(f).parameters)[1:] for f in functions.values() if f
        }
        self._joint = {f for f in self._takes if "needs" in self._takes[f]}
        self.kept = functools.lru_cache(maxsize=64)(self._kept)

    def covers(self, needs: Sequence[bool]) -> bool:
        return all(self._name(i) in self._functions for i, need in enumerate(needs) if need)

    def _kept(self, needs: tuple[bool, ...]) -> list[int]:
        """The places, among the operands and then the results, of what must be saved."""
        functions = {self._functions.get(self._name(i)) for i, need in enumerate(needs) if need}
        taken = {name for function in functions if function for name in self._takes[function]}
        names = [*map(self._name, range(len(needs))), *self._results]
        return [place for place, name in enumerate(names) if name in taken]

    def pull(
        self,
        gradient: Array,
        needs: Sequence[bool],
        saved: Mapping[int, Any],
        views: Sequence[View | None],
        params: Mapping[str, Any],
    ) -> list[Array | None]:
        """Each operand's gradient."""
        names, last = [*map(self._name, range(len(needs)))], len(self._operands) - 1
        known = {**params, "needs": {name for name, need in zip(names, needs, strict=True) if need}}
        known |= {f"{name}_view": view for name, view in zip(names, views, strict=True)}
        all_names = names + self._results
        known |= {all_names[place]: value for place, value in saved.items()}
        if self._starred:
            known[self._operands[last]] = [saved.get(place) for place in range(last, len(names))]

        def call(function: Function, **more: Any) -> Any:
            given = known | more
            return function(gradient, **{n: given[n] for n in self._takes[function] if n in given})

        joint: dict[Function, Any] = {}
        gradients: list[Array | None] = []
        for place, (name, need) in enumerate(zip(names, needs, strict=True)):
            function = self._functions[name] if need else None
            if function and function in self._joint:
                if function not in joint:
                    joint[function] = call(function)
                gradients.append(joint[function][name])
            else:
                gradients.append(function and call(function, position=place - last))
        return gradients

    def _name(self, place: int) -> str:
        return self._operands[min(place, len(self._operands) - 1) if self._starred else place]
