"""Takes apart what stands between `[` and `]` into a view, and the arrays that pick from it."""

import math
import operator
from typing import Any, NamedTuple

import numpy as np

from vkops import _dtypes
from vkops._array import Array
from vkops._array.scalars import as_variable
from vkops._kernels.indexing.selection import Indexing
from vkops._ops.indexing.arguments import Indices, as_indices, index_operand
from vkops._ops.indexing.masks import coordinates, rows_of
from vkops._ops.indexing.slicing import SLICE
from vkops._ops.manipulation import RESHAPE
from vkops._symbolic import TracedInt

_BASIC = frozenset([int, TracedInt, slice, type(None), type(Ellipsis)])


class Picker(NamedTuple):
    """Integers for one axis, or a mask for as many as it has."""

    indices: Indices
    # Its first axis in the view, and in the array that the user indexed.
    axis: int
    users_axis: int

    @property
    def is_mask(self) -> bool:
        return self.indices.dtype.kind == "b"


class Key(NamedTuple):
    """A key, with its basic items applied.

    Attributes:
        view: What the basic items select. The pickers' axes are whole.
        pickers: The arrays in the key.
        place: How many of the other axes come before the pickers' in the result.
    """

    view: Array
    pickers: tuple[Picker, ...] = ()
    place: int = 0

    def resolve(self, op: str) -> tuple[Array, list[Array], Indexing]:
        """An array, integer indices on its device, and how they apply. Masks are counted here."""
        view, merged = self.view, 0
        indices: list[Array] = []
        axes: list[int] = []
        for picker in self.pickers:
            axis = picker.axis - merged
            if picker.is_mask:
                view, shape = _merged(view, axis, picker.indices.ndim)
                merged += picker.indices.ndim - len(shape)
                found = rows_of(coordinates(picker.indices, shape, _dtypes.int32, view.device, op))
            else:
                size = view.shape[axis]
                found = (index_operand(picker.indices, size, view.device, picker.users_axis, op),)
            indices += found
            axes += range(axis, axis + len(found))
        return view, indices, Indexing(op, tuple(axes), self.place)


def _merged(x: Array, first: int, count: int) -> tuple[Array, tuple[int, ...]]:
    """`x` with these axes as one, if that is a view, so that one index serves; and their shape."""
    sizes = x.shape[first : first + count]
    shape = (*x.shape[:first], math.prod(sizes), *x.shape[first + count :])
    if count == 1 or x._view.reshaped(shape) is None:
        return x, sizes
    return RESHAPE(x, shape=shape), shape[first : first + 1]


def parse(x: Array, key: Any, op: str) -> Key:
    """NumPy's reading of a key."""
    items = key if isinstance(key, tuple) else (key,)
    x = x if op == "getitem" else as_variable(x)
    if _BASIC.issuperset(map(type, items)):
        return Key(SLICE(x, key=items))
    items = tuple(_as_item(item, op) for item in items)
    spare = x.ndim - sum(map(_axes_taken, items))
    basic: list[Any] = []
    pickers: list[Picker] = []
    # For each integer and array, its number in the key and the view's axes before it.
    places: list[tuple[int, int]] = []
    axis = users_axis = 0
    for number, item in enumerate(items):
        taken = spare if item is Ellipsis else _axes_taken(item)
        if type(item) in _BASIC:
            basic.append(item)
            if isinstance(item, int):
                places.append((number, axis))
            else:
                axis += 1 if item is None else taken
        else:
            # A 0-d mask picks from a new axis of size 1.
            basic += [slice(None)] * taken or [None]
            pickers.append(Picker(item if taken else item[None], axis, users_axis))
            places.append((number, axis))
            axis += taken or 1
        users_axis += taken
    view = SLICE(x, key=tuple(basic))
    if not pickers:
        return Key(view)
    for picker in pickers:
        _check_mask(picker, view, op)
    together = places[-1][0] - places[0][0] == len(places) - 1
    return Key(view, tuple(pickers), places[0][1] if together else 0)


def _as_item(item: Any, op: str) -> Any:
    """A basic item, or an array of integers or booleans."""
    if type(item) in _BASIC:
        return item
    if hasattr(item, "__index__") and not isinstance(item, (Array, np.ndarray, bool, np.bool_)):
        return operator.index(item)
    return as_indices(item, op, "biu")


def _axes_taken(item: Any) -> int:
    if item is None or item is Ellipsis:
        return 0
    return 1 if type(item) in _BASIC or item.dtype.kind != "b" else int(item.ndim)


def _check_mask(picker: Picker, view: Array, op: str) -> None:
    shape = picker.indices.shape
    sizes = view.shape[picker.axis : picker.axis + len(shape)]
    # NumPy lets a mask's empty axis stand for an axis of any size.
    if picker.is_mask and any(n not in (0, size) for n, size in zip(shape, sizes, strict=True)):
        raise IndexError(
            f"{op}: a boolean index of shape {shape} does not match the array, which has shape "
            f"{sizes} from axis {picker.users_axis}"
        )
