"""Guards: one generated function that makes a snapshot's reads again, and compares them.

It walks from the call's own objects, and holds only atoms and weak references. So it keeps nothing
alive, and a trace ends with the first object that it depends on.
"""

import types
import weakref
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from vkops._jit import reads as steps
from vkops._jit.reads import MISSING, Read, is_atom
from vkops._jit.snapshot import Snapshot
from vkops._tree import is_container_type

# Their parts are compared, so another one with the same parts will do.
_BY_PARTS = (*steps.CONTAINERS, np.ndarray, types.MethodType)
_FIXED = (steps.CLOSURE, steps.NAMESPACE, steps.OWN_NAMESPACE)


def is_compared_by_value(value: Any) -> bool:
    """Whether an argument's own `==` says that it is the same as in an earlier call."""
    kind: Any = type(value)
    return kind.__hash__ not in (None, object.__hash__) and kind is not types.MethodType


class Guards:
    """What a trace read of Python's state.

    Attributes:
        failing: `failing(objects, hosts)` gives the name of something that has changed, or None.
            `objects` are the call's, and the host arrays that the function reads join `hosts`.
        containers: The ids that the lists, dicts and other containers among the reads had.
        identities: The ids of the objects for which the function may look among its arguments.
    """

    def __init__(self, snapshot: Snapshot, compares: bool, on_death: Callable[[Any], None]) -> None:
        """With `compares`, the function asks whether two objects are one."""
        values = [read.value for read in snapshot.reads if type(read.value) is not tuple]
        self.containers = frozenset(id(x) for x in values if is_container_type(type(x)))
        lasting = {id(x) for x in values if type(x).__weakrefoffset__ and type(x) not in _BY_PARTS}
        self.identities = frozenset(lasting if compares else lasting & snapshot.keys)
        self._scope = dict(steps.SCOPE)
        self._on_death = on_death
        self._variables: dict[Read, str] = {}
        lines: list[str] = []
        absent: dict[str, dict[Any, str]] = defaultdict(dict)
        for read in snapshot.reads:
            if read.of and read.value is MISSING and read.step is steps.KEY:
                absent[self._variables[read.of]][read.key] = read.name
            elif read.of and read.value is MISSING and read.step is steps.CLASS_ATTRIBUTE:
                absent[f"{self._variables[read.of]}.__dict__"][read.key] = read.name
            else:
                lines += self._lines(read)
        for mapping, names in absent.items():
            keys, table = self._constant(frozenset(names)), self._constant(names)
            found = f"{table}[({mapping}.keys() & {keys}).pop()]"
            lines.append(f"if not {mapping}.keys().isdisjoint({keys}): return {found}")
        lines += [f"hosts.append({self._variables[read]})" for read in snapshot.hosts]
        exec("\n ".join(["def failing(objects, hosts):", *lines, "return None"]), self._scope)
        self.failing: Callable[[Sequence[Any], list[Any]], str | None] = self._scope.pop("failing")
        del self._variables

    def _constant(self, value: Any) -> str:
        name = f"c{len(self._scope)}"
        self._scope[name] = value
        return name

    def _lines(self, read: Read) -> list[str]:
        it = self._variables[read] = f"v{len(self._variables)}"
        value, otherwise = read.value, f": return {read.name!r}"
        if read.of and read.step:
            key = repr(read.key) if type(read.key) in (str, int) else self._constant(read.key)
            source = read.step.source.format(of=self._variables[read.of], key=key)
        elif read.key is not None:
            source = f"objects[{read.key}]"
        elif type(value).__weakrefoffset__ and not is_atom(value):
            return [f"{it} = {self._weak(value)}()", f"if {it} is None{otherwise}"]
        else:
            return [f"{it} = {self._constant(value)}"]
        differs = self._difference(read, it)
        return [f"{it} = {source}", *([f"if {differs}{otherwise}"] if differs else [])]

    def _difference(self, read: Read, it: str) -> str | None:
        """A condition under which the variable `it` no longer stands for what was read."""
        value, kind = read.value, type(read.value)
        if read.first:
            return f"{it} is not {self._variables[read.first]}"
        if read.step in _FIXED:
            return None
        if is_atom(value):
            old = self._constant(value)
            return f"{it} is not {old} and not same({it}, {old})"
        if kind in _BY_PARTS or (read.of is None and is_compared_by_value(value)):
            return f"type({it}) is not {self._constant(kind)}"
        if kind.__weakrefoffset__:
            return f"{it} is not {self._weak(value)}()"
        if kind.__dictoffset__ or issubclass(kind, _BY_PARTS) or hasattr(kind, "__slots__"):
            # One that has taken the address of a dead one differs only in its parts.
            return f"id({it}) != {id(value)} or type({it}) is not {self._constant(kind)}"
        return f"{it} is not {self._constant(value)}"

    def _weak(self, value: Any) -> str:
        return self._constant(weakref.ref(value, self._on_death))
