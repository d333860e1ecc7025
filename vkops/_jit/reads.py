"""One read of Python state: how to make it again, how to compare it, and how to undo a write."""

import functools
import operator
import pickle
import random
import types
import weakref
from collections import deque
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple, TypeVar

import numpy as np

from vkops._array.host import values_of
from vkops._dtypes import FLOAT_SCALARS

T = TypeVar("T")


class _Missing:
    """The value of a variable, an attribute or a key that does not exist."""


MISSING = _Missing()
NO_NAMES: dict[str, Any] = {}
_BY_SPELLING = (float, complex, np.number, *FLOAT_SCALARS, np.bool_, slice)
_BY_EQUALITY = (int, str, bytes, range, frozenset, np.dtype, np.datetime64, np.timedelta64)
_SINGLETONS = (type(None), type(...), type(NotImplemented), _Missing)
# Immutable values, which are compared by value and hold nothing else.
_ATOMS = (*_BY_SPELLING, *_BY_EQUALITY, *_SINGLETONS)
# By name, so that neither library need be imported.
_GENERATORS = frozenset(
    (
        "random.Random",
        "numpy.random.mtrand.RandomState",
        "numpy.random._generator.Generator",
        "numpy.random.bit_generator.BitGenerator",
        "torch._C.Generator",
    )
)
MAPPINGS = (dict, types.MappingProxyType)
_VIEWS = (type(NO_NAMES.keys()), type(NO_NAMES.values()), type(NO_NAMES.items()))
CONTAINERS = (*MAPPINGS, *_VIEWS, list, tuple, set, frozenset, deque)


def per_type(function: Callable[[type], T]) -> Callable[[type], T]:
    """Decorates a function of a type, so that its answer is remembered while the type lives."""
    answers: dict[int, T] = {}

    @functools.wraps(function)
    def remembered(kind: type) -> T:
        try:
            return answers[id(kind)]
        except KeyError:
            weakref.finalize(kind, answers.pop, id(kind), None).atexit = False
            return answers.setdefault(id(kind), function(kind))

    return remembered


@per_type
def is_atom_type(kind: type) -> bool:
    """Whether a type is a builtin immutable one. A subclass with attributes is not."""
    return issubclass(kind, _ATOMS) and (not kind.__dictoffset__ or kind is _Missing)


def is_atom(value: Any) -> bool:
    """Whether a value is immutable all the way down."""
    if type(value) in (tuple, frozenset):
        kinds = set(map(type, value))
        nested = not kinds.isdisjoint((tuple, frozenset))
        return all(map(is_atom, value)) if nested else all(map(is_atom_type, kinds))
    return is_atom_type(type(value))


def same(a: Any, b: Any) -> bool:
    """Whether two values are one object, or equal atoms of one type, or tuples of such."""
    if a is b or type(a) is not type(b):
        return a is b
    if type(a) is tuple:
        return len(a) == len(b) and (all(map(operator.is_, a, b)) or all(map(same, a, b)))
    if not is_atom_type(type(a)):
        return False
    # The spelling tells 0.0 from -0.0, and makes NaN the same as itself.
    return repr(a) == repr(b) if isinstance(a, _BY_SPELLING) else bool(a == b)


def _contents(cell: types.CellType) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        return MISSING


def _set_contents(cell: types.CellType, _: None, value: Any) -> None:
    if value is MISSING:
        del cell.cell_contents
    else:
        cell.cell_contents = value


def _slot(owner: Any, descriptor: Any) -> Any:
    try:
        return descriptor.__get__(owner)
    except AttributeError:
        return MISSING


def _set_slot(owner: Any, descriptor: Any, value: Any) -> None:
    if value is MISSING:
        descriptor.__delete__(owner)
    else:
        descriptor.__set__(owner, value)


def _set_key(mapping: Any, key: Hashable, value: Any) -> None:
    if value is MISSING:
        del mapping[key]
    else:
        mapping[key] = value


def _remove_new_names(namespace: dict[str, Any], _: None, names: frozenset[str]) -> None:
    for name in namespace.keys() - names:
        del namespace[name]


def _set_context(variable: Any, _: None, value: Any) -> None:
    if value is MISSING:
        raise ValueError("a context variable cannot be unset")
    variable.set(value)


def _set_class(owner: Any, _: None, kind: type) -> None:
    object.__setattr__(owner, "__class__", kind)


def _set_class_attribute(kind: type, name: str, value: Any) -> None:
    if value is MISSING:
        delattr(kind, name)
    else:
        setattr(kind, name, value)


def _set_items(container: Any, _: None, items: tuple[Any, ...]) -> None:
    container.clear()
    if isinstance(container, dict):
        half = len(items) // 2
        for key, value in zip(items[:half], items[half:], strict=True):
            container[key] = value
    elif isinstance(container, set):
        container.update(items)
    else:
        container.extend(items)


def _fingerprint(host: Any) -> tuple[Any, ...]:
    values = np.asanyarray(values_of(host))
    data = tuple(values.flat) if values.dtype.hasobject else np.ndarray.tobytes(values)
    return values.dtype, values.shape, data


def _set_values(host: Any, _: None, fingerprint: tuple[Any, ...]) -> None:
    dtype, shape, data = fingerprint
    values = np.fromiter(data, object) if dtype.hasobject else np.frombuffer(data, dtype)
    np.asarray(values_of(host))[...] = values.reshape(shape)


def is_generator(value: Any) -> bool:
    """Whether it is a random generator of Python, NumPy or PyTorch."""
    kinds = (f"{kind.__module__}.{kind.__name__}" for kind in type(value).__mro__)
    return not _GENERATORS.isdisjoint(kinds) and not isinstance(value, random.SystemRandom)


def _stream(generator: Any) -> Any:
    """A random generator's place in its stream, as an atom."""
    if isinstance(generator, random.Random):
        return generator.getstate()
    if hasattr(generator, "manual_seed"):
        return generator.get_state().numpy().tobytes()
    if hasattr(generator, "get_state"):
        return pickle.dumps(generator.get_state(legacy=False))
    return pickle.dumps(getattr(generator, "bit_generator", generator).state)


def _set_stream(generator: Any, _: None, place: Any) -> None:
    if isinstance(generator, random.Random):
        generator.setstate(place)
    elif hasattr(generator, "manual_seed"):
        generator.set_state(generator.get_state().new_tensor(list(place)))
    elif hasattr(generator, "set_state"):
        generator.set_state(pickle.loads(place))
    else:
        getattr(generator, "bit_generator", generator).state = pickle.loads(place)


class Step(NamedTuple):
    """A way from one value to another.

    Attributes:
        source: A Python expression of `{of}` and `{key}`, with the names in SCOPE.
        put: `put(of, key, value)` makes it give `value` again, if anything can.
    """

    source: str
    put: Callable[[Any, Any, Any], None] | None = None


SCOPE: dict[str, Any] = {
    "MISSING": MISSING,
    "NO_NAMES": NO_NAMES,
    "attribute": object.__getattribute__,
    "contents": _contents,
    "fingerprint": _fingerprint,
    "same": same,
    "slot": _slot,
    "stream": _stream,
}
# Past any __getattribute__ of the class. Thread-locals and proxies need theirs.
NAMESPACE = Step("attribute({of}, '__dict__')")
OWN_NAMESPACE = Step("getattr({of}, '__dict__', NO_NAMES)")
KEY = Step("{of}.get({key}, MISSING)", _set_key)
CLASS_ATTRIBUTE = Step("{of}.__dict__.get({key}, MISSING)", _set_class_attribute)
NAMES = Step("frozenset({of})", _remove_new_names)
# Of a tuple whose length has been checked, and of any list or tuple.
INDEX = Step("{of}[{key}]")
SAFE_INDEX = Step("({of}[{key}] if -len({of}) <= {key} < len({of}) else MISSING)")
CLOSURE = Step("{of}.__closure__[{key}]")
CONTEXT = Step("{of}.get(MISSING)", _set_context)
SLOT = Step("slot({of}, {key})", _set_slot)
CELL = Step("contents({of})", _set_contents)
# Of an attribute that reading cannot change, or of what a function of ours gives.
FIELD = Step("getattr({of}, {key}, MISSING)", object.__setattr__)
CLASS = Step("type({of})", _set_class)
RESULT = Step("{key}({of})")
ITEMS = Step("tuple({of})", _set_items)
PAIRS = Step("(*{of}, *{of}.values())", _set_items)
VALUES = Step("fingerprint({of})", _set_values)
STREAM = Step("stream({of})", _set_stream)


@functools.cache
def getter(step: Step) -> Callable[[Any, Any], Any]:
    """A step as a function of `of` and `key`."""
    source = step.source.format(of="of", key="key")
    function: Callable[[Any, Any], Any] = eval(f"lambda of, key: {source}", SCOPE)
    return function


class Read:
    """A value that the traced function may have read, as it was before the function ran.

    Attributes:
        of: The read that `step` starts from. A root has none; its key is its place among the
            call's objects, or None if it is the same object on every call.
        name: What messages call it.
        first: An earlier read that gave this very object, and so stands for it.
        is_used: Whether the object itself may have been used, and not just its named parts.
    """

    __slots__ = ("first", "is_used", "key", "name", "of", "parts", "step", "value")

    def __init__(self, of: "Read | None", step: Step | None, key: Any, value: Any, name: str):
        self.of, self.step, self.key, self.value, self.name = of, step, key, value, name
        self.first: Read | None = None
        self.parts: dict[tuple[Step, Any], Read] = {}
        self.is_used = False

    def has_changed(self) -> bool:
        if self.of is None or self.step is None or self.step is INDEX:
            return False
        return not same(getter(self.step)(self.of.value, self.key), self.value)

    def restore(self) -> None:
        if self.of and self.step and self.step.put:
            self.step.put(self.of.value, self.key, self.value)
