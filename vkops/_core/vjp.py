"""A primitive's gradient rule: its vector-Jacobian product (VJP), for reverse mode."""

import functools
import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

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
        seeded: The places, among the results alone, of those whose gradients it can pass on.
    """

    wanted: dict[int, str]
    kept: dict[int, str]
    viewed: dict[int, str]
    covered: bool
    seeded: frozenset[int]


class Vjp:
    """A rule, as in `Vjp("a b", a=lambda g, b: g / b, b=...)`.

    `signature` names the operands, of which the last may be starred, and after "->" the results;
    the one result is otherwise `y`. Each keyword gives an operand's gradient, or None for zero.

    A function takes the first result's gradient. Or it takes `g_<result>` for each result that it
    can differentiate, which is None where no gradient reached that one. Then any of these by name:

    - an operand or a result, which is saved for it, and only then;
    - `<operand>_view`, for its shape, dtype and strides alone;
    - one of the primitive's params;
    - `position`, among the starred operands, of the one whose gradient is wanted.

    A function that takes `needs`, the names of the operands whose gradients are wanted, may be
    given for several. It is called once, and returns a dict. A rule that uses only ops with rules
    can be differentiated again.

    It is for real arrays, and a gradient that reaches it with complex ones is an error.
    """

    takes_complex: ClassVar[bool] = False

    def __init__(self, signature: str, /, **functions: Function | None) -> None:
        operands, _, results = signature.partition("->")
        self._starred = "*" in operands
        self._operands = operands.replace("*", "").split()
        self._results = results.split() or ["y"]
        self._seeds = [f"g_{name}" for name in self._results]
        self._functions = functions
        self._on_complex: Vjp | None = None
        self.demand = functools.lru_cache(maxsize=64)(self._demand)

    def or_complex(self, rule: "Vjp") -> Self:
        """Use another rule where an operand is complex."""
        self._on_complex = rule
        return self

    def chosen_for(self, operands: Iterable[object]) -> "Vjp":
        """The rule for a call on these operands."""
        return self._on_complex if self._on_complex and any(map(is_complex, operands)) else self

    @functools.cached_property
    def _takes(self) -> dict[Function, list[str]]:
        functions = filter(None, self._functions.values())
        takes = {each: list(inspect.signature(each).parameters) for each in functions}
        return {
            each: names if names[0] in self._seeds else [self._seeds[0], *names[1:]]
            for each, names in takes.items()
        }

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
        seeded = frozenset(
            place
            for place, seed in enumerate(self._seeds)
            if all(seed in self._takes[function] for function in functions if function)
        )
        return Demand(wanted, kept, viewed, self._functions.keys() >= set(wanted.values()), seeded)

    def __call__(
        self,
        seeds: Mapping[int, Array],
        demand: Demand,
        saved: Mapping[int, Any],
        views: Sequence[View | None],
        params: Iterable[tuple[str, Any]],
    ) -> list[Array | None]:
        """Each operand's gradient, from those of some results."""
        known, last = dict(params), len(self._operands) - 1
        for place, name in enumerate(self._seeds):
            known[name] = seeds.get(place)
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
            first, *others = self._takes[function]
            gradient, given = known[first], {n: known[n] for n in others if n in known}
            if function not in self._joint:
                gradients[place] = function(gradient, **given)
                continue
            if function not in joint:
                joint[function] = function(gradient, **given)
            gradients[place] = joint[function][name]
        return gradients

    def _name(self, place: int) -> str:
        return self._operands[min(place, len(self._operands) - 1) if self._starred else place]


class ComplexVjp(Vjp):
    """A rule that is right for complex arrays as it is written.

    As in PyTorch, the gradient of a real loss L at x + iy is dL/dx + i dL/dy (the conjugate
    Wirtinger derivative, doubled). The engine keeps the real part of a real operand's gradient.
    """

    takes_complex = True


class HolomorphicVjp(ComplexVjp):
    """The rule of a holomorphic op, written as for real arrays: `g * f'(x)`, or `g @ b.mT`.

    This conjugates the gradients that go in and come out, unless all that the rule reads is real.
    """

    def __call__(
        self,
        seeds: Mapping[int, Array],
        demand: Demand,
        saved: Mapping[int, Any],
        views: Sequence[View | None],
        params: Iterable[tuple[str, Any]],
    ) -> list[Array | None]:
        if not any(map(is_complex, saved.values())):
            return super().__call__(seeds, demand, saved, views, params)
        seeds = {place: conjugated(seed) for place, seed in seeds.items()}
        gradients = super().__call__(seeds, demand, saved, views, params)
        return [x if x is None else conjugated(x) for x in gradients]


def is_complex(value: object) -> bool:
    """Whether an operand, or the view of one, is complex."""
    return isinstance(value, (Array, View, np.generic)) and value.dtype.kind == "c"


def conjugated(x: Array) -> Array:
    """The conjugate, with no copy of a real array."""
    return x.conj() if is_complex(x) else x


def conjugate_transpose(x: Array) -> Array:
    """Of each matrix."""
    return conjugated(x).mT
