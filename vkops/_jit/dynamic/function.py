"""A function with dynamic integers, as one that an ordinary trace can stand for.

Each integer is passed as a float, which a trace does not freeze. A result of dynamic shape comes
back padded, with its lengths.
"""

import functools
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

import vkops as vk
from vkops._array import Array, ArrayScalar
from vkops._jit.dynamic.buckets import bound_of
from vkops._jit.dynamic.interpreter import Bounded
from vkops._layout import is_dynamic
from vkops._promotion import type_of
from vkops._symbolic import LIMIT, Facts, TracedInt, polynomials
from vkops._tracing import TracedFloat, state
from vkops._tree import parts_of, with_parts


class _Carrier(float):
    """An integer as a float. There is a subclass for each type of integer."""

    integer: type


_CARRIERS: dict[type, type] = {
    kind: type(kind.__name__, (_Carrier,), {"integer": kind})
    for kind in (int, *(np.dtype(code).type for code in np.typecodes["AllInteger"]))
}


class _Padded(NamedTuple):
    """All that a function gives, where that holds some `_Prefix`."""

    tree: Any


class _Prefix(NamedTuple):
    """A result of dynamic shape, as a replay gives it."""

    padded: Array
    lengths: tuple[int, ...]


def call(
    jitted: Callable[..., Any], slots: Mapping[Any, int], args: tuple[Any, ...], kwargs: Any
) -> Any:
    """Call a jitted `adapted(function, slots)` as the function itself would be called.

    `slots` numbers the dynamic arguments, by their positions and by their names.
    """
    positional = [*args]
    for holder, key, _ in _found(slots, positional, kwargs):
        if (carrier := _CARRIERS.get(type(value := holder[key]))) and -LIMIT <= value <= LIMIT:
            holder[key] = carrier(value)
    result = jitted(*positional, **kwargs)
    return _mapped(result.tree, _cut) if type(result) is _Padded else result


def adapted(function: Callable[..., Any], slots: Mapping[int | str, int]) -> Callable[..., Any]:
    """The function that `call` needs under jit."""

    @functools.wraps(function, updated=())
    def bounded(*args: Any, **kwargs: Any) -> Any:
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
            return function(*positional, **kwargs)

        assert state.recorder is not None
        facts = state.recorder.facts = Facts(floats)
        tape = state.interpreter
        for holder, key, slot, sample in carried:
            holder[key] = TracedInt(facts, polynomials.variable(slot), sample)
        tape.below = Bounded(tape.below)
        result = function(*positional, **kwargs)
        whole = _mapped(result, _padded)
        return result if whole is result else _Padded(whole)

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
