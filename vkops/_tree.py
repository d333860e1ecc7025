"""Takes nested arguments and results apart into leaves and a hashable structure, and back."""

import dataclasses
from collections import OrderedDict
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

_LEAF = None


class _Static(NamedTuple):
    """A value that is part of the structure. `spelling` tells 1 from 1.0, and 0.0 from -0.0."""

    value: Any
    spelling: object


def flatten(tree: Any, is_leaf: Callable[[Any], bool], leaves: list[Any]) -> Any:
    """The structure of `tree`. Its leaves are appended to `leaves`.

    Tuples, lists, dicts and dataclasses are opened, as are objects that list in `_jit_fields` the
    attributes that make them up.
    """
    if is_leaf(tree):
        leaves.append(tree)
        return _LEAF
    kind = type(tree)
    names: tuple[Any, ...] | None
    if kind in (tuple, list) or (isinstance(tree, tuple) and hasattr(kind, "_make")):
        names, children = None, tree
    elif kind in (dict, OrderedDict):
        names, children = tuple(tree), tree.values()
    elif names := _field_names(kind):
        children = [getattr(tree, name) for name in names]
    else:
        return _Static(tree, repr(tree) if isinstance(tree, (float, complex)) else kind)
    return kind, names, tuple([flatten(child, is_leaf, leaves) for child in children])


def unflatten(structure: Any, leaves: Iterator[Any]) -> Any:
    """The tree of this structure with these leaves."""
    if structure is _LEAF:
        return next(leaves)
    if isinstance(structure, _Static):
        return structure.value
    kind, names, branches = structure
    children = [unflatten(branch, leaves) for branch in branches]
    if names is None:
        return getattr(kind, "_make", kind)(children)
    if issubclass(kind, dict):
        return kind(zip(names, children, strict=True))
    # Without __init__, whose checks may read values.
    tree = object.__new__(kind)
    for name, child in zip(names, children, strict=True):
        object.__setattr__(tree, name, child)
    return tree


def _field_names(kind: type) -> tuple[str, ...]:
    if dataclasses.is_dataclass(kind):
        return tuple(field.name for field in dataclasses.fields(kind))
    return getattr(kind, "_jit_fields", ())
