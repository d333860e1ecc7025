"""A call's arguments, taken apart into a signature and the values that a replay is handed."""

import enum
import itertools
import types
from collections.abc import Callable, Collection, Hashable, Sequence
from typing import Any, Self

import numpy as np
from numpy.lib.array_utils import byte_bounds

from vkops._array import Array, upload
from vkops._array.derived import frozen
from vkops._array.host import is_host_type, refuse_masked, values_of
from vkops._core.operands import as_array, device_of
from vkops._core.primitive import RESTRIDE
from vkops._dtypes import FLOAT_SCALARS, as_dtype
from vkops._errors import TraceError
from vkops._jit.array_guards import guard_of
from vkops._jit.edits import Contents, apply_edits
from vkops._jit.guards import is_compared_by_value
from vkops._jit.reads import is_atom_type, per_type
from vkops._layout import View, overlapping_runs
from vkops._runtime.device import Device
from vkops._tracing import TracedFloat, Unreplayable
from vkops._tree import LEAF, Static, flatten, is_container_type, parts_of, unflatten

# How hard NumPy may try to prove that two arrays are disjoint.
_MAX_WORK = 1000


class Role(enum.Enum):
    """What a leaf of the arguments is to a trace."""

    ARRAY = enum.auto()
    FLOAT = enum.auto()
    NUMPY = enum.auto()
    FOREIGN = enum.auto()  # another library's host array
    OBJECT = enum.auto()  # handed over as it is, and guarded


# A member of an enum is slow to look up.
_ARRAY, _FLOAT, _NUMPY = Role.ARRAY, Role.FLOAT, Role.NUMPY


@per_type
def role_of(kind: type) -> Role | None:
    """None for an atom or a container, which are parts of the structure."""
    if issubclass(kind, Array):
        return Role.ARRAY
    if issubclass(kind, (float, *FLOAT_SCALARS, TracedFloat)):
        return Role.FLOAT
    if issubclass(kind, np.ndarray):
        return Role.NUMPY
    if is_atom_type(kind) or is_container_type(kind):
        return None
    return Role.FOREIGN if is_host_type(kind) else Role.OBJECT


def _is_leaf(value: object) -> bool:
    return role_of(type(value)) is not None


def _is_leaf_of_static(value: object) -> bool:
    return role_of(type(value)) not in (None, Role.FLOAT)


class Arguments:
    """The arguments of one call. NumPy's arrays among them are uploaded.

    Attributes:
        trees: The positional and then the named arguments, as they were given.
        leaves: The arrays, floats and other objects within them.
        roles: What each leaf is to a trace.
        hosts: For the place of each leaf that is an upload, the NumPy array.
    """

    __slots__ = ("_names", "_structures", "hosts", "leaves", "roles", "trees")

    def __init__(
        self, args: tuple[Any, ...], kwargs: dict[str, Any], static: Collection[int | str]
    ) -> None:
        self.trees = trees = (*args, *kwargs.values()) if kwargs else args
        self._names = names = tuple(kwargs)
        self.leaves: list[Any] = []
        self.roles: list[Role | None] = []
        leaves, roles, structures = self.leaves, self.roles, list[Any]()
        for place, tree in enumerate(trees):
            is_static = (
                static and (place if place < len(args) else names[place - len(args)]) in static
            )
            if type(tree) is Array or (type(tree) is float and not is_static):
                structures.append(LEAF)
                leaves.append(tree)
                roles.append(_ARRAY if type(tree) is Array else _FLOAT)
            else:
                is_leaf = _is_leaf_of_static if is_static else _is_leaf
                structures.append(flatten(tree, is_leaf, leaves))
                roles += [role_of(type(leaf)) for leaf in leaves[len(roles) :]]
        self._structures = tuple(structures)
        self.hosts: dict[int, Any] = {}
        if _NUMPY in roles:
            for place in [place for place, role in enumerate(roles) if role is Role.NUMPY]:
                # One of strings or objects stays on the host.
                stays = leaves[place].dtype.kind in "OSUTMm"
                roles[place] = Role.OBJECT if stays else Role.ARRAY
                self.hosts |= {} if stays else {place: leaves[place]}
            for group in _overlapping(self.hosts):
                uploads = _upload([self.hosts[place] for place in group], device_of(leaves))
                for place, array in zip(group, uploads, strict=True):
                    leaves[place] = array

    @classmethod
    def flat(cls, key: Hashable, leaves: list[Any]) -> Self:
        """A static argument as a whole, and then arrays and numbers, which are all traced."""
        self = cls((), {}, ())
        self.trees, self.leaves = (key, *leaves), leaves
        self.roles = [_ARRAY if isinstance(leaf, Array) else _FLOAT for leaf in leaves]
        self._structures = (Static(key, None), *[LEAF] * len(leaves))
        return self

    def sorted(self, function: object) -> tuple[Hashable, list[Array], list[Any], list[Any]]:
        """The signature, the arrays, the floats, and the objects, of which the first is given."""
        guards: list[Any] = [self._structures, self._names]
        arrays: list[Array] = []
        floats, objects, roles = [], [function], self.roles
        places: dict[int, int] = {}
        for nth, leaf in enumerate(self.leaves):
            role = roles[nth]
            if role is _ARRAY:
                place = places.setdefault(id(leaf), len(arrays))
                if place == len(arrays):
                    arrays.append(leaf)
                    guards.append(guard_of(leaf))
                else:
                    guards.append(place)
            elif role is _FLOAT:
                floats.append(leaf)
                guards.append(type(leaf))
            elif role is Role.OBJECT:
                objects.append(leaf)
                guards.append(_key_of(leaf))
            else:
                kind = type(leaf)
                try:
                    arrays.append(as_array(values_of(leaf), device_of(self.leaves)))
                except Exception as error:
                    raise Unreplayable(f"a {kind.__name__} cannot be uploaded ({error})") from None
                guards.append((kind, guard_of(arrays[-1])))
        return tuple(guards), arrays, floats, objects

    def rebuilt(self, leaves: Sequence[Any]) -> list[Any]:
        """The trees, as copies with other leaves."""
        remaining = iter(leaves)
        return [unflatten(structure, remaining) for structure in self._structures]

    def split(self, trees: Sequence[Any]) -> tuple[Sequence[Any], dict[str, Any]]:
        """Such trees, as positional and named arguments."""
        count = len(trees) - len(self._names)
        return trees[:count], dict(zip(self._names, trees[count:], strict=True))

    def call_with_uploads(self, function: Callable[..., Any]) -> Any:
        """Call a function, with copies of just those containers that hold NumPy's arrays."""
        rebuilt = self.rebuilt(self.leaves)
        copied = [place for place, tree in enumerate(self.trees) if _has_numpy(tree)]
        trees = [rebuilt[i] if i in copied else tree for i, tree in enumerate(self.trees)]
        args, kwargs = self.split(trees)
        before = Contents([trees[place] for place in copied])
        try:
            return function(*args, **kwargs)
        finally:
            apply_edits([self.trees[place] for place in copied], before.edits())

    def write_back(self) -> None:
        """Copy to the NumPy arrays what was written to their uploads."""
        for place, host in self.hosts.items():
            if self.leaves[place]._buffer.version and host.flags.writeable:
                host[...] = np.asarray(self.leaves[place])

    def __str__(self) -> str:
        return f"({', '.join(map(_described, self.trees))})"


def _described(tree: Any) -> str:
    """What a signature has of an argument."""
    if parts := parts_of(tree):
        return f"{type(tree).__name__}({', '.join(map(_described, parts[1]))})"
    if isinstance(tree, (Array, np.ndarray)):
        return f"{tree.dtype}{list(tree.shape)} with strides {tree.strides}"
    return repr(tree) if is_atom_type(type(tree)) else type(tree).__name__


def _has_numpy(tree: Any) -> bool:
    found: list[Any] = []
    flatten(tree, lambda value: issubclass(type(value), np.ndarray), found)
    return bool(found)


def _key_of(value: Any) -> Hashable:
    """What stands for an object in a signature, and does not keep it alive. Guards do the rest."""
    kind: Any = type(value)
    if kind is np.ndarray:
        return kind, None
    if kind is types.MethodType:
        return kind, id(value.__self__), id(value.__func__)
    if is_compared_by_value(value):
        return kind, value
    if kind.__hash__ is None and not kind.__dictoffset__:
        raise TraceError(
            "jit: an argument that is not an array or a float must be hashable or have "
            f"attributes, and a {kind.__name__} is neither"
        )
    return id(value)


def share_memory(a: Any, b: Any) -> bool:
    """Whether two NumPy arrays overlap. It may err towards True."""
    return np.may_share_memory(a, b, max_work=_MAX_WORK)  # type: ignore[arg-type]


def _overlapping(hosts: dict[int, Any]) -> list[list[int]]:
    """The places of the arrays, in groups of which no two share memory."""
    if len(hosts) == 1 or all(host.flags.owndata for host in hosts.values()):
        by_identity: dict[int, list[int]] = {}
        for place, host in hosts.items():
            by_identity.setdefault(id(host), []).append(place)
        return list(by_identity.values())
    groups = []
    for run in overlapping_runs({place: byte_bounds(host) for place, host in hosts.items()}):
        pairs = itertools.combinations(run, 2)
        is_joint = any(share_memory(hosts[a], hosts[b]) for a, b in pairs)
        groups += [run] if is_joint else [[place] for place in run]
    return groups


def _upload(hosts: Sequence[np.ndarray[Any, Any]], device: Device) -> list[Array]:
    """Uploads that share memory as the NumPy arrays do."""
    if all(host is hosts[0] for host in hosts):
        array = as_array(hosts[0], device)
        return [array if hosts[0].flags.writeable else frozen(array)] * len(hosts)
    begin = min(byte_bounds(host)[0] for host in hosts)
    end = max(byte_bounds(host)[1] for host in hosts)
    views = []
    for host in hosts:
        refuse_masked(host)
        steps = (host.ctypes.data - begin, *host.strides)
        if as_dtype(host.dtype) != host.dtype or any(step % host.itemsize for step in steps):
            raise TraceError("jit: overlapping NumPy arguments must be aligned, in native order")
        device._require_dtype(as_dtype(host.dtype))
        offset, *strides = (step // host.itemsize for step in steps)
        views.append(View(as_dtype(host.dtype), host.shape, tuple(strides), offset))
    whole = upload(np.asarray(_Bytes(begin, end - begin, hosts)), device)
    return [RESTRIDE(whole, view=view).detach() for view in views]


class _Bytes:
    """A range of host memory, which the arrays in `owners` keep alive."""

    def __init__(self, address: int, size: int, owners: object) -> None:
        self.owners = owners
        self.__array_interface__ = {
            "version": 3,
            "typestr": "|u1",
            "shape": (size,),
            "data": (address, True),
        }
