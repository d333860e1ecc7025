"""The Python state within a traced function's reach, read just before the function can touch it.

The paths in its code are followed exactly. An object at the end of one is *used*: all its items are
read, and those of its attributes that any code so far takes of an expression that is no path.
"""

import array
import contextvars
import ctypes
import functools
import gc
import logging
import operator
import re
import sys
import threading
import types
import weakref
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from vkops._array import Array
from vkops._array.host import is_host_type, values_of
from vkops._jit import reads as steps
from vkops._jit.mentions import Item, Use
from vkops._jit.reads import MISSING, Read, Step, is_atom
from vkops._jit.world import reaches_the_world
from vkops._tracing import Unreplayable, state

# Past these, checking the guards would cost more than a replay saves.
MAX_READS = 100_000
MAX_HOST_BYTES = 64 << 20

_HEAP_TYPE, _IMMUTABLE_TYPE = 1 << 9, 1 << 8
_ARRAY_FIELDS = ("shape", "dtype", "ndim", "size", "itemsize", "nbytes")
# The parts of callables that calling them uses.
_FIELDS: dict[type, tuple[str, ...]] = {
    types.MethodType: ("__func__", "__self__"),
    types.BuiltinMethodType: ("__self__",),
    types.MethodWrapperType: ("__self__",),
    functools.partial: ("func", "args", "keywords"),
    property: ("fget", "fset"),
    staticmethod: ("__func__",),
    classmethod: ("__func__",),
}
# The last is the base of all ctypes' types, which has no public name.
_BUFFERS = (bytearray, memoryview, array.array, ctypes.Array.__mro__[1])
_READ_WHOLE = (*steps.CONTAINERS, types.SimpleNamespace)
_CACHED: type = type(functools.cache(len))


@functools.lru_cache(maxsize=4096)
def is_trusted(module: str | None) -> bool:
    """Whether a module's code keeps no state that a trace could miss."""
    return (module or "").partition(".")[0] in ("vkops", "numpy")


def _is_assignable(kind: type) -> bool:
    """Whether users may set attributes on a class."""
    flags = kind.__flags__ & (_HEAP_TYPE | _IMMUTABLE_TYPE)
    library = kind.__module__ in ("abc", "collections.abc", "typing")
    is_open = kind.__module__.startswith("vkops.nn") or not is_trusted(kind.__module__)
    return flags == _HEAP_TYPE and is_open and not library


class Snapshot:
    """A graph of reads, in which each comes after the one that it starts from.

    Attributes:
        functions: For the id of a code object, the reads of the functions that have it.
        cached: For the id of a code object, the read of a `functools.lru_cache` around it.
        hosts: The reads of the host arrays whose values are compared.
        writable: The reads from which the function may have come to a container to change it.
        keys: The ids of the objects that are keys of dicts or members of sets.
    """

    def __init__(self, on_array: Callable[[Array], None]) -> None:
        self.reads: list[Read] = []
        self.functions: dict[int, list[Read]] = defaultdict(list)
        self.cached: dict[int, Read] = {}
        self.hosts: list[Read] = []
        self.host_bytes = 0
        self.writable: set[Read] = set()
        self.keys: set[int] = set()
        self._on_array = on_array
        self._known: dict[int, Read] = {}
        self._owners: list[Read] = []
        self._loose: set[str] = set()
        self._assigned: set[str] = set()
        # The attributes that come after each name in some path.
        self._following: dict[str, set[str]] = defaultdict(set)
        self._opened: set[Read] = set()
        self._searched: set[Read] = set()
        self._touched: set[tuple[Read | None, str]] = set()
        self._reflects = False
        self._pending: deque[Read] = deque()

    def find(self, value: Any) -> Read | None:
        """The read of an object, if it existed before the trace and has been reached."""
        return self._known.get(id(value))

    def root(self, value: Any, name: str, place: int | None = None) -> Read:
        """The read of an object of the call, or with no `place` of one that calls do not vary."""
        if place is None and (known := self.find(value)):
            return known
        return self._add(Read(None, None, place, value, name))

    def part(self, of: Read, step: Step, key: Any, name: str) -> Read:
        """The read that a step from another gives."""
        read = of.parts.get((step, key))
        if read is None:
            value = steps.getter(step)(of.value, key)
            read = of.parts[step, key] = Read(of, step, key, value, name)
            self._add(read)
        return read.first or read

    def _add(self, read: Read) -> Read:
        if len(self.reads) >= MAX_READS:
            raise Unreplayable(f"it reaches over {MAX_READS} objects, as through `{read.name}`")
        self.reads.append(read)
        if not is_atom(read.value):
            first = self._known.setdefault(id(read.value), read)
            read.first = None if first is read else first
        return read.first or read

    def follow(
        self, read: Read | None, variable: str, path: Sequence[str | Item], use: Use, writes: bool
    ) -> None:
        """Read along a path from a variable, whose value is not known if `read` is None.

        With `writes`, the path's code may change the containers that it reaches.
        """
        names = [step for step in path if isinstance(step, str)]
        for at, name in enumerate((variable, *names)):
            self._following[name].update(names[at:])
            if name in self._assigned:
                self.loosen(names[at:])
        for at, step in enumerate(path):
            if read is None:
                self.loosen(each for each in path[at:] if isinstance(each, str))
                return
            if isinstance(step, Item):
                # Any code that uses a container may also put another item there.
                self.loosen(each for each in path[at:] if isinstance(each, str))
            owner, read = read, self._step(read, step)
            if read is None and writes:
                self.writable.add(owner)
        if read is None:
            return
        if writes:
            self.writable.add(read)
        if use == "len" and type(read.value) in (list, tuple, dict, set, deque, np.ndarray):
            self.part(read, steps.RESULT, _length, f"len({read.name})")
        elif use == "attributes":
            self.open(read)
        else:
            self.use(read)
            self._open_namespaces(read)

    def _open_namespaces(self, whole: Read) -> None:
        """A SimpleNamespace's `==` and `repr` read it in C, also from within a container."""
        waiting = [whole]
        while waiting:
            read = waiting.pop()
            kind = type(read.value)
            if read not in self._searched and issubclass(kind, _READ_WHOLE):
                self._searched.add(read)
                if issubclass(kind, types.SimpleNamespace):
                    self.open(read)
                waiting += [part.first or part for part in read.parts.values()]

    def _step(self, read: Read, step: str | Item) -> Read | None:
        """Where a step leads, or None if code decides that. Such code gets the object."""
        value, found = read.value, None
        if is_atom(value):
            return None
        if isinstance(step, str):
            if type(value) is np.ndarray and step in _ARRAY_FIELDS:
                return self.part(read, steps.FIELD, step, f"{read.name}.{step}")
            if issubclass(type(value), types.ModuleType) and is_trusted(value.__name__):
                # Imports a submodule that is imported on first use, which would be a change.
                hasattr(value, step)
            found = self.attribute(read, step)
        elif type(value) is dict:
            found = self.part(read, steps.KEY, step.key, f"{read.name}[{step.key!r}]")
        elif type(value) in (list, tuple) and type(step.key) is int:
            found = self.part(read, steps.SAFE_INDEX, step.key, f"{read.name}[{step.key}]")
        if found is None:
            self.use(read)
        return found

    def attribute(self, owner: Read, name: str) -> Read | None:
        """Read all the places where an attribute may be. Returns it, unless it is computed."""
        value, label = owner.value, f"{owner.name}.{name}"
        is_class = issubclass(type(value), type)
        if name == "spawn" and type(value).__module__.startswith("numpy.random"):
            raise Unreplayable(f"it calls `{label}`", changes_state=True)
        self._note_class(owner)
        inherited: Any = MISSING
        found = None
        for kind in reversed(value.__mro__ if is_class else type(value).__mro__):
            each = vars(kind).get(name, MISSING)
            if _is_assignable(kind):
                read = self.part(self.root(kind, kind.__name__), steps.CLASS_ATTRIBUTE, name, label)
                if each is not MISSING:
                    if found:
                        self.use(found)  # through super()
                    found = read
            elif each is not MISSING:
                found = None
            inherited = inherited if each is MISSING else each
        descriptor: type = type(inherited)
        if descriptor is types.MemberDescriptorType and not is_class:
            ours = is_trusted(inherited.__objclass__.__module__)
            return None if ours else self.part(owner, steps.SLOT, inherited, label)
        if not hasattr(descriptor, "__set__") and (namespace := self._namespace(owner)):
            own = self.part(namespace, steps.KEY, name, label)
            if own.value is not MISSING:
                return own
        if found and hasattr(descriptor, "__get__"):
            self.use(found)
            return None
        return found

    def _note_class(self, owner: Read) -> None:
        """Read an object's class, if an assignment to `__class__` could change that."""
        kind = type(owner.value)
        if _is_assignable(kind) and not issubclass(kind, (type, Array)):
            self.part(owner, steps.CLASS, None, f"the class of {owner.name}")

    def _namespace(self, owner: Read) -> Read | None:
        kind = type(owner.value)
        if issubclass(kind, type):
            return None
        if issubclass(kind, (threading.local, *weakref.ProxyTypes)):
            return self.part(owner, steps.OWN_NAMESPACE, None, owner.name)
        return self.part(owner, steps.NAMESPACE, None, owner.name) if kind.__dictoffset__ else None

    def loosen(self, names: Iterable[str]) -> None:
        """Read these attributes of every object that is used, now or later."""
        if new := set(names) - self._loose:
            self._loose |= new
            for owner in list(self._owners):
                self._use_attributes(owner, new)

    def assign(self, names: Iterable[str]) -> None:
        """Note names that code sets. A path through one may then lead elsewhere."""
        for name in set(names) - self._assigned:
            self._assigned.add(name)
            self.loosen(self._following[name])

    def may_set(self, owner: Read, name: str) -> None:
        """Note an attribute that vkops's own code may set."""
        self._touched.add((owner, name))

    def reflect(self) -> None:
        """Read all attributes of every object that is used, now or later."""
        self._reflects = True
        for owner in list(self._owners):
            if not issubclass(type(owner.value), types.ModuleType):
                self.open(owner)

    def open(self, owner: Read) -> None:
        """Read all of an object's attributes."""
        if owner in self._opened or is_atom(owner.value):
            return
        self._opened.add(owner)
        self.use(owner)
        value = owner.value
        kinds = value.__mro__ if issubclass(type(value), type) else type(value).__mro__
        names = {name for kind in kinds if _is_assignable(kind) for name in vars(kind)}
        if namespace := self._namespace(owner):
            names |= {name for name in namespace.value if isinstance(name, str)}
            self.part(namespace, steps.NAMES, None, f"the attributes of {owner.name}")
        hidden = ("_",) if is_trusted(type(value).__module__) else ("__", "_abc_")
        self._use_attributes(owner, [name for name in names if not name.startswith(hidden)])

    def _use_attributes(self, owner: Read, names: Iterable[str]) -> None:
        for name in sorted(names):
            if found := self.attribute(owner, name):
                self.use(found)

    def use(self, read: Read) -> None:
        """Note that anything may be done with an object."""
        if read.is_used or is_atom(read.value):
            return
        read.is_used = True
        self._pending.append(read)
        if len(self._pending) == 1:
            # In a loop, since state may nest deeper than Python's stack.
            while self._pending:
                self._explore(self._pending[0])
                self._pending.popleft()

    def _explore(self, read: Read) -> None:
        value, name = read.value, read.name
        kind = type(value)
        if issubclass(kind, Array):
            self._on_array(value)
            if not kind.__dictoffset__:
                return
        elif issubclass(kind, logging.Logger):
            self.part(read, steps.RESULT, _levels, f"the level of {name}")
            return
        elif any(value is x for x in _unwatched()):
            return
        elif issubclass(kind, steps.CONTAINERS):
            if not is_trusted(kind.__module__):
                self._use_items(read)
        elif steps.is_generator(value):
            self.part(read, steps.STREAM, None, name)
            return
        elif hasattr(kind, "__next__") and kind not in weakref.ProxyTypes:
            raise Unreplayable(f"it may advance or write to `{name}`", changes_state=True)
        elif is_host_type(kind) or issubclass(kind, _BUFFERS):
            self._use_values(read)
        else:
            self._use_hidden_parts(read)
        if kind not in (*steps.CONTAINERS, *_FIELDS, np.ndarray):
            self._owners.append(read)
            self._note_class(read)
            self._use_attributes(read, self._loose)
            # NumPy's own code is not watched, and may read any attribute of its objects.
            is_numpys = kind.__module__.startswith("numpy.")
            if is_numpys or (self._reflects and not issubclass(kind, types.ModuleType)):
                self.open(read)

    def _use_items(self, read: Read) -> None:
        container, name = read.value, read.name
        is_mapping = isinstance(container, steps.MAPPINGS)
        if len(container) > MAX_READS:
            raise Unreplayable(f"`{name}` has over {MAX_READS} items")
        items = read
        if type(container) is not tuple:
            items = self.part(read, steps.PAIRS if is_mapping else steps.ITEMS, None, name)
        items.is_used = True
        if not is_atom(items.value):
            self.part(items, steps.RESULT, len, f"len({name})")
            if is_mapping or isinstance(container, (set, frozenset)):
                self.keys.update(map(id, container))
            keys = [*container] * 2 if is_mapping else range(len(items.value))
            for index, key in enumerate(keys):
                label = f"{name}[{key!r}]" if is_atom(key) else f"an item of {name}"
                self.use(self.part(items, steps.INDEX, index, label))

    def _use_values(self, read: Read) -> None:
        try:
            self.host_bytes += np.asarray(values_of(read.value)).nbytes
        except Exception as error:
            raise Unreplayable(f"the values of `{read.name}` cannot be read ({error})") from None
        if self.host_bytes > MAX_HOST_BYTES:
            raise too_much_on_the_host(read)
        self.hosts.append(read)
        values = self.part(read, steps.VALUES, None, read.name)
        self.use(values)

    def _use_hidden_parts(self, read: Read) -> None:
        """What an object hands on with no attribute named: a closure, a bound object, a cache."""
        value, name = read.value, read.name
        kind = type(value)
        fields = (*_FIELDS.get(kind, ()), *getattr(kind, "_jit_fields", ()))
        if kind is types.FunctionType:
            self.functions[id(value.__code__)].append(read)
            if is_trusted(value.__globals__.get("__name__")):
                for cell in self.cells(read):
                    self.use(cell)
        elif kind is _CACHED:
            self.cached[id(getattr(value.__wrapped__, "__code__", None))] = read
            if not is_trusted(value.__module__):
                self.use(self.part(read, steps.RESULT, _cached_values, f"the cache of {name}"))
        elif issubclass(kind, weakref.ref):
            self.use(self.part(read, steps.RESULT, weakref.ref.__call__, f"{name}()"))
        elif kind in (operator.attrgetter, operator.methodcaller):
            self.loosen(re.findall(r"\w+", repr(value)))
        elif kind is functools.partial and type(value.func) is types.BuiltinFunctionType:
            # No hook reports a call from C.
            if reaches_the_world(value.func):
                raise Unreplayable(f"it may call `{name}`", changes_state=True)
        elif kind is contextvars.ContextVar:
            self.use(self.part(read, steps.CONTEXT, None, name))
        elif issubclass(kind, types.ModuleType) and value.__name__ == "torch":
            fields = ("default_generator",)
        wraps = callable(value) and "__wrapped__" in getattr(value, "__dict__", ())
        if wraps and kind is not types.FunctionType:
            fields += ("__wrapped__",)
        for field in fields:
            part = self.part(read, steps.FIELD, field, name)
            if not issubclass(type(part.value), types.ModuleType):
                self.use(part)

    def cells(self, function: Read) -> list[Read]:
        """The reads of a function's free variables."""
        names = function.value.__code__.co_freevars
        return [
            self.part(self.part(function, steps.CLOSURE, index, name), steps.CELL, None, name)
            for index, name in enumerate(names)
        ]

    def changes(self, is_alone: bool) -> tuple[list[Read], list[Read]]:
        """The reads that would now give something else: by the function's doing, and by others'.

        Unless its thread `is_alone`, a change is its own only if its code could make that one.
        """
        changed = [read for read in self.reads if read.has_changed()]
        if is_alone or not changed:
            return changed, []
        reached, waiting = set[Read](), list(self.writable)
        if waiting:
            waiting += [read for read in self.reads if issubclass(type(read.value), type)]
        while waiting:
            if (read := waiting.pop()) not in reached:
                reached.add(read)
                waiting += [part.first or part for part in read.parts.values()]
        own = [read for read in changed if self._may_write(read, reached)]
        return own, [read for read in changed if read not in own]

    def _may_write(self, read: Read, reached: set[Read]) -> bool:
        assert read.of is not None
        if read.step is steps.CELL:
            return read.name in self._assigned
        if read.step in (steps.ITEMS, steps.PAIRS, steps.SAFE_INDEX) or read.key is _length:
            return read.of in reached
        if read.step not in (steps.KEY, steps.SLOT, steps.CLASS_ATTRIBUTE):
            return True
        owner = read.of.of if read.of.step in (steps.NAMESPACE, steps.OWN_NAMESPACE) else read.of
        name = getattr(read.key, "__name__", read.key)
        is_named = name in self._assigned or (owner, name) in self._touched
        return is_named or owner in self._opened or (read.of.is_used and read.of in reached)


def restore(changes: Sequence[Read]) -> Read | None:
    """Undo changes. Returns a read for which that fails."""
    for read in reversed(changes):
        try:
            if read.has_changed():
                read.restore()
        except (TypeError, ValueError):
            return read
        if read.has_changed() and read.step and read.step.put:
            return read
    return None


def too_much_on_the_host(read: Read) -> Unreplayable:
    return Unreplayable(
        f"each call would have to compare all of `{read.name}`; make it a vkops array, or pass "
        "the part that is used as an argument"
    )


def _unwatched() -> tuple[Any, ...]:
    return sys.stdout, sys.stderr, sys.modules, state


def _levels(logger: logging.Logger) -> tuple[int, bool, int]:
    """What decides `isEnabledFor`."""
    return logger.getEffectiveLevel(), logger.disabled, logger.manager.disable


def _length(value: Any) -> int | None:
    return None if getattr(value, "shape", None) == () else len(value)


def _cached_values(function: Any) -> tuple[Any, ...]:
    """The results in an lru_cache, and perhaps its keys, in an order that a hit does not change."""
    held = [x for x in gc.get_referents(function) if x is not vars(function)]
    table = next(x for x in reversed(held) if type(x) is dict)
    # A bounded cache lists its results itself, and its table holds only links.
    is_bounded = function.cache_parameters()["maxsize"] is not None
    results = held[: [*map(id, held)].index(id(table))] if is_bounded else table.values()
    return tuple(sorted(results, key=id))
