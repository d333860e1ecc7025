"""A primitive's gradient rule: its vector-Jacobian product (VJP), for reverse mode."""

import functools
import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from vkops._array import Array
from vkops._layout import View

Function = Callable[..., Any]


class Demand(NamedTuple):
    """What some operands' gradients take, by place among the operands and then the results.

    Attributes:
        wanted: The names of those operands.
        kept: The names of the values that must be saved.
        viewed: The names under which views are passed.
        covered: Whether the rule gives all of those gradients.
    """

    wanted: dict[int, str]
    kept: dict[int, str]
    viewed: dict[int, str]
    covered: bool


class Vjp:
    """A rule, as in `Vjp("a b", a=lambda g, b: g / b, b=...)`.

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

    def __init__(self, signature: str, /, **functions: Function | None) -> None:
        operands, _, results = signature.partition("->")
        self._starred = "*" in operands
        self._operands = operands.replace("*", "").split()
        self._results = results.split() or ["y"]
        self._functions = functions
        self.demand = functools.lru_cache(maxsize=64)(self._demand)

    @functools.cached_property
    def _takes(self) -> dict[Function, list[str]]:
        functions = filter(None, self._functions.values())
        return {each: list(inspect.signature(each).parameters)[1:] for each in functions}

    @functools.cached_property
    def _joint(self) -> set[Function]:
        return {function for function, names in self._takes.items() if "needs" in names}

    def _demand(self, needs: tuple[bool, ...]) -> Demand:
        operands = [*map(self._name, range(len(needs)))]
        wanted = {place: name for place, name in enumerate(operands) if needs[place]}
        functions = {self._functions.get(name) for name in wanted.values()}
        taken = {name for function in functions if function for name in self._takes[function]}
        views = [f"{name}_view" for name in operands]
        kept, viewed = (
            {place: name for place, name in enumerate(names) if name in taken}
            for names in (operands + self._results, views)
        )
        return Demand(wanted, kept, viewed, self._functions.keys() >= set(wanted.values()))

    def __call__(
        self,
        gradient: Array,
        demand: Demand,
        saved: Mapping[int, Any],
        views: Sequence[View | None],
        params: Iterable[tuple[str, Any]],
    ) -> list[Array | None]:
        """Each operand's gradient."""
        known, last = dict(params), len(self._operands) - 1
        for place, name in demand.viewed.items():
            known[name] = views[place]
        for place, name in demand.kept.items():
            known[name] = saved[place]
        if self._starred:
            known[self._operands[last]] = [saved.get(place) for place in range(last, len(views))]
        if self._joint:
            known["needs"] = set(demand.wanted.values())

        joint: dict[Function, Any] = {}
        gradients: list[Array | None] = [None] * len(views)
        for place, name in demand.wanted.items():
            if not (function := self._functions[name]):
                continue
            known["position"] = place - last
            given = {n: known[n] for n in self._takes[function] if n in known}
            if function not in self._joint:
                gradients[place] = function(gradient, **given)
                continue
            if function not in joint:
                joint[function] = function(gradient, **given)
            gradients[place] = joint[function][name]
        return gradients

    def _name(self, place: int) -> str:
        return self._operands[min(place, len(self._operands) - 1) if self._starred else place]
