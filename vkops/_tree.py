"""Pytrees, as JAX calls nested containers: their leaves and hashable structure, and back."""

import dataclasses
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

LEAF = None


class Static(NamedTuple):
    """A value that is part of the structure. `spelling` tells 1 from 1.0, and 0.0 from -0.0."""

    value: Any
    spelling: object


def parts_of(tree: Any) -> tuple[tuple[Any, ...] | None, Iterable[Any]] | None:
    """A container's keys, or None for a sequence, and its values. None for anything else.

    Tuples, lists, dicts, slices and dataclasses are containers, as are objects that list in
    `_jit_fields` the attributes that make them up.
    """
    kind = type(tree)
    if kind in (tuple, list) or (isinstance(tree, tuple) and hasattr(kind, "_make")):
        return None, tree
    if kind in (dict, OrderedDict):
        return tuple(tree), tree.values()
    if kind is slice:
        return None, (tree.start, tree.stop, tree.step)
    names = getattr(kind, "_jit_fields", ())
    if dataclasses.is_dataclass(kind):
        # With what __post_init__ added, and without the fields that are not set yet.
        fields = (field.name for field in dataclasses.fields(kind) if hasattr(tree, field.name))
        names = tuple(dict.fromkeys((*fields, *getattr(tree, "__dict__", ()))))
    return (names, [getattr(tree, name) for name in names]) if names else None


def is_container_type(kind: type) -> bool:
    """Whether `parts_of` takes instances of a type apart."""
    if kind in (tuple, list, dict, OrderedDict, slice):
        return True
    is_named_tuple = issubclass(kind, tuple) and hasattr(kind, "_make")
    return is_named_tuple or hasattr(kind, "_jit_fields") or dataclasses.is_dataclass(kind)


def containers_in(tree: Any) -> Iterator[Any]:
    """The containers in a tree, each before those that it holds."""
    if parts := parts_of(tree):
        yield tree
        for child in parts[1]:
            yield from containers_in(child)


def flatten(tree: Any, is_leaf: Callable[[Any], bool], leaves: list[Any]) -> Any:
    """The structure of `tree`. Its leaves are appended to `leaves`."""
    if is_leaf(tree):
        leaves.append(tree)
        return LEAF
    if (parts := parts_of(tree)) is None:
        return Static(tree, repr(tree) if isinstance(tree, (float, complex)) else type(tree))
    names, children = parts
    return type(tree), names, tuple([flatten(child, is_leaf, leaves) for child in children])


def unflatten(structure: Any, leaves: Iterator[Any]) -> Any:
    """The tree of this structure with these leaves."""
    if structure is LEAF:
        return next(leaves)
    if isinstance(structure, Static):
        return structure.value
    kind, names, branches = structure
    return with_parts(kind, names, [unflatten(branch, leaves) for branch in branches])


def with_parts(kind: type, names: tuple[Any, ...] | None, children: list[Any]) -> Any:
    """The container of this type for which `parts_of` gives these."""
    if kind is slice:
        return slice(*children)
    if names is None:
        return getattr(kind, "_make", kind)(children)
    if issubclass(kind, dict):
        return kind(zip(names, children, strict=True))
    # Without __init__, whose checks may read values.
    tree = object.__new__(kind)
    for name, child in zip(names, children, strict=True):
        object.__setattr__(tree, name, child)
    return tree
