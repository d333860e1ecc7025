"""A function with dynamic integers, as one that an ordinary trace can stand for.

Each integer is passed as a float, which a trace does not freeze. The guards on the integers are
that trace's assumptions. They also come back with its result, so that later calls can go straight
to the trace whose guards hold: the number of that *region* is part of the signature.
"""

import functools
import itertools
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

import vkops as vk
from vkops._array import Array, ArrayScalar
from vkops._jit.dynamic.buckets import bound_of, is_dynamic
from vkops._jit.dynamic.interpreter import Bounded
from vkops._promotion import type_of
from vkops._symbolic import LIMIT, Facts, TracedInt, polynomials
from vkops._symbolic.facts import compiled
from vkops._tracing import TracedFloat, state
from vkops._tree import parts_of, with_parts

MAX_REGIONS = 64


class _Carrier(float):
    """An integer as a float. There is a subclass for each type of integer."""

    integer: type


_CARRIERS: dict[type, type] = {
    kind: type(kind.__name__, (_Carrier,), {"integer": kind})
    for kind in (int, *(np.dtype(code).type for code in np.typecodes["AllInteger"]))
}


class _Prefix(NamedTuple):
    """A result of dynamic shape, as a replay gives it."""

    padded: Array
    lengths: tuple[int, ...]


class _Region:
    """The values of the integers for which all traces under one number hold."""

    def __init__(self, number: int) -> None:
        self.number = number
        self.guards: tuple[str, ...] = ()
        self.holds: Callable[..., bool] = lambda *integers: True


class Dynamic:
    """Calls a jitted `adapted(function, ...)` as the function itself would be called."""

    def __init__(self, slots: Mapping[int | str, int]) -> None:
        """`slots` numbers the dynamic arguments, by their positions and by their names."""
        self._slots, self._count = slots, len(set(slots.values()))
        self._regions: list[_Region] = []
        self._numbers = itertools.count()

    def call(self, jitted: Callable[..., Any], args: tuple[Any, ...], kwargs: Any) -> Any:
        integers, positional = [0] * self._count, [*args]
        for holder, key, slot in _found(self._slots, positional, kwargs):
            value = holder[key]
            if (carrier := _CARRIERS.get(type(value))) and -LIMIT <= value <= LIMIT:
                integers[slot], holder[key] = int(value), carrier(value)
        for region in self._regions:
            if region.holds(*integers):
                break
        else:
            region = _Region(next(self._numbers))
            self._regions = [*self._regions[1 - MAX_REGIONS :], region]
        result, guards, has_prefixes = jitted(*positional, _vk_region=region.number, **kwargs)
        if guards and guards not in region.guards:
            region.guards += (guards,)
            region.holds = compiled(" and ".join(region.guards), self._count)
        return _mapped(result, _cut) if has_prefixes else result


def adapted(function: Callable[..., Any], slots: Mapping[int | str, int]) -> Callable[..., Any]:
    """The function that `Dynamic.call` needs under jit."""

    @functools.wraps(function, updated=())
    def bounded(*args: Any, _vk_region: int, **kwargs: Any) -> tuple[Any, str, bool]:
        positional = [*args]
        floats: list[Any] = [0] * len(set(slots.values()))
        carried = []
        for holder, key, slot in _found(slots, positional, kwargs):
            if issubclass(kind := type_of(holder[key]), _Carrier):
                if type(holder[key]) is TracedFloat:
                    floats[slot] = holder[key]
                    carried.append((holder, key, slot, kind.integer(int(holder[key].sample))))
                else:
                    holder[key] = kind.integer(int(holder[key]))
        if not carried:
            return function(*positional, **kwargs), "", False

        facts, tape = Facts(floats), state.interpreter
        for holder, key, slot, sample in carried:
            holder[key] = TracedInt(facts, polynomials.variable(slot), sample)
        tape.below = Bounded(tape.below)
        result = function(*positional, **kwargs)
        whole = _mapped(result, _padded)
        return whole, " and ".join(facts.guards), whole is not result

    return bounded


def _found(slots: Mapping[Any, int], positional: list[Any], named: Any) -> list[tuple[Any, ...]]:
    """For each dynamic argument that a call has: what holds it, its key there, and its slot."""
    return [
        (named if type(key) is str else positional, key, slot)
        for key, slot in slots.items()
        if (key in named if type(key) is str else key < len(positional))
    ]


def _mapped(tree: Any, change: Callable[[Any], Any]) -> Any:
    """A pytree with some parts changed. A container in which none has changed stays itself."""
    if (changed := change(tree)) is not tree or not (parts := parts_of(tree)):
        return changed
    children = [_mapped(child, change) for child in parts[1]]
    is_same = all(new is old for new, old in zip(children, parts[1], strict=True))
    return tree if is_same else with_parts(type(tree), parts[0], children)


def _padded(value: Any) -> Any:
    if not (isinstance(value, Array) and is_dynamic(value._view)):
        return value
    padded = vk.zeros(tuple(map(bound_of, value.shape)), value.dtype, device=value.device)
    padded[(*map(slice, value.shape), ...)] = value
    return padded[()] if type(value) is ArrayScalar else _Prefix(padded, value.shape)


def _cut(value: Any) -> Any:
    return value.padded[(*map(slice, value.lengths), ...)] if type(value) is _Prefix else value
