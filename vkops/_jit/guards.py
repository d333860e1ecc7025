"""Guards on Python's state: one generated function that makes a snapshot's reads again.

It walks from the call's own objects, and holds only atoms, weak references and vkops's own classes.
So it keeps nothing alive, and a trace ends with the first object that it depends on.
"""

import functools
import types
import weakref
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from operator import is_
from typing import Any

import numpy as np

from vkops._jit import reads as steps
from vkops._jit.codegen import Code
from vkops._jit.reads import MISSING, Read, is_atom, same
from vkops._jit.snapshot import Snapshot, is_trusted
from vkops._tracing import Watched
from vkops._tree import is_container_type

# Their parts are compared, so another one with the same parts will do.
_BY_PARTS = (*steps.CONTAINERS, np.ndarray, types.MethodType)
_FIXED = (steps.CLOSURE, steps.NAMESPACE, steps.OWN_NAMESPACE)
_CONTENTS = (steps.ITEMS, steps.PAIRS)
# Up to this many names are faster to look up one by one than as a set.
_FEW_NAMES = 8
_NAMESPACE_OF_WATCHED = vars(Watched)["__dict__"].__get__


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
        self.failing: Callable[[Sequence[Any], list[Any]], str | None]
        self.failing = _Writer(snapshot, on_death).function()


class _Writer:
    """Writes the guards. An object is checked before any read starts from it, and atoms last."""

    def __init__(self, snapshot: Snapshot, on_death: Callable[[Any], None]) -> None:
        self._snapshot, self._on_death = snapshot, on_death
        self._code = Code(steps.SCOPE)
        self._expressions: dict[Read, str] = {}
        self._uses = Counter(x for read in snapshot.reads for x in (read.of, read.first))
        self._uses.update(snapshot.hosts)
        self._atoms: list[Read] = []
        self._views: dict[Read, str] = {}
        # By an expression for a namespace, the names that it lacked.
        self._absent: dict[str, dict[Any, str]] = defaultdict(dict)

    def function(self) -> Callable[..., Any]:
        code, expressions = self._code, self._expressions
        for read in self._snapshot.reads:
            self._add(read)
        code.lines += [f"hosts.append({expressions[read]})" for read in self._snapshot.hosts]
        for namespace, names in self._absent.items():
            self._lack(namespace, names)
        failing = functools.partial(
            _changed_atom, [x.value for x in self._atoms], [x.name for x in self._atoms]
        )
        result = f"{code.constant(failing)}([{', '.join(expressions[x] for x in self._atoms)}])"
        return code.function("failing", "objects, hosts", result)

    def _add(self, read: Read) -> None:
        value, code = read.value, self._code
        if read.of and value is MISSING and read.step is steps.KEY:
            self._absent[self._expressions[read.of]][read.key] = read.name
        elif read.of and value is MISSING and read.step is steps.CLASS_ATTRIBUTE:
            self._absent[self._class_names(read.of)][read.key] = read.name
        elif read.of is None and read.key is None:
            if type(value).__weakrefoffset__ and not (is_atom(value) or _is_our_class(value)):
                self._expressions[read] = it = code.variable(f"{self._weak(value)}()")
                self._fail_if(f"{it} is None", read)
            else:
                self._expressions[read] = code.constant(value)
        elif read.step in _CONTENTS and (steps.RESULT, len) in read.parts:
            self._unpack(read)
        elif not (read.of and read.of.step in _CONTENTS and read.key is len):
            self._compare(read, self._expressions.get(read) or self._source(read))

    def _class_names(self, kind: Read) -> str:
        """A view of the names in a class's namespace, which is never replaced."""
        if kind not in self._views:
            self._views[kind] = (
                self._code.constant(vars(kind.value).keys())
                if _is_our_class(kind.value)
                else self._code.variable(f"{self._expressions[kind]}.__dict__.keys()")
            )
        return self._views[kind]

    def _lack(self, namespace: str, names: dict[Any, str]) -> None:
        constant = self._code.constant
        if len(names) <= _FEW_NAMES:
            has_one = " or ".join(f"{self._key(key)} in {namespace}" for key in names)
        else:
            keys = namespace if namespace in self._views.values() else f"{namespace}.keys()"
            has_one = f"not {keys}.isdisjoint({constant(frozenset(names))})"
        found = f"{constant(_new_name)}({namespace}, {constant(names)})"
        self._code.lines.append(f"if {has_one}: return {found}")

    def _key(self, key: Any) -> str:
        return repr(key) if type(key) in (str, int) else self._code.constant(key)

    def _source(self, read: Read) -> str:
        if read.of is None or read.step is None:
            return f"objects[{read.key}]"
        of, key, kind = self._expressions[read.of], self._key(read.key), type(read.of.value)
        if read.step is steps.KEY and kind is dict:
            return f"{of}[{key}]"
        if read.step is steps.CLASS_ATTRIBUTE and _is_our_class(read.of.value):
            return f"{self._code.constant(vars(read.of.value))}[{key}]"
        if read.step is steps.NAMESPACE and kind in (types.FunctionType, types.ModuleType):
            return f"{of}.__dict__"
        if read.step is steps.NAMESPACE and issubclass(kind, Watched):
            return f"{self._code.constant(_NAMESPACE_OF_WATCHED)}({of})"
        return read.step.source.format(of=of, key=key)

    def _unpack(self, items: Read) -> None:
        """Takes a container's items straight into variables, of which its `INDEX` parts are one."""
        assert items.of is not None
        container, count = self._expressions[items.of], len(items.value)
        sources = [container, f"{container}.values()"] if items.step is steps.PAIRS else [container]
        count //= len(sources)
        self._fail_if(f"len({container}) != {count}", items.parts[steps.RESULT, len])
        names = [self._code.variable() for _ in items.value]
        for nth, source in enumerate(sources):
            self._code.lines.append(f"[{', '.join(names[nth * count :][:count])}] = {source}")
        for index, name in enumerate(names):
            self._expressions[items.parts[steps.INDEX, index]] = name

    def _compare(self, read: Read, source: str) -> None:
        value, kind, constant = read.value, type(read.value), self._code.constant
        # Its own variable, unless the expression is needed just once.
        is_weak = bool(kind.__weakrefoffset__)
        once = not self._uses[read] and (is_weak or is_atom(value))
        it = source if once or source.isidentifier() else self._code.variable(source)
        self._expressions[read] = it
        if read.first:
            self._fail_if(f"{it} is not {self._expressions[read.first]}", read)
        elif read.step in _FIXED:
            return
        elif is_atom(value) and kind in (tuple, frozenset):
            # Many are made anew by each read, and would spoil the others' test by identity.
            self._fail_if(f"not same({it}, {constant(value)})", read)
        elif is_atom(value):
            self._atoms.append(read)
        elif kind in _BY_PARTS or (read.of is None and is_compared_by_value(value)):
            self._fail_if(f"type({it}) is not {constant(kind)}", read)
        elif is_weak:
            self._fail_if(f"{it} is not {self._weak(value)}()", read)
        elif kind.__dictoffset__ or issubclass(kind, _BY_PARTS) or hasattr(kind, "__slots__"):
            # One that has taken the address of a dead one differs only in its parts.
            self._fail_if(f"id({it}) != {id(value)} or type({it}) is not {constant(kind)}", read)
        else:
            self._fail_if(f"{it} is not {constant(value)}", read)

    def _fail_if(self, condition: str, read: Read) -> None:
        self._code.lines.append(f"if {condition}: return {read.name!r}")

    def _weak(self, value: Any) -> str:
        return self._code.constant(weakref.ref(value, self._on_death))


def _is_our_class(value: Any) -> bool:
    return issubclass(type(value), type) and is_trusted(value.__module__)


def _new_name(namespace: Any, names: dict[Any, str]) -> str:
    return next((name for key, name in names.items() if key in namespace), "a name")


def _changed_atom(before: Sequence[Any], names: Sequence[str], now: Sequence[Any]) -> str | None:
    if all(map(is_, before, now)):
        return None
    return next(
        (name for a, b, name in zip(before, now, names, strict=True) if not same(a, b)), None
    )
