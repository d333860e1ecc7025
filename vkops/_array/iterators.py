"""NumPy's iterators over elements: `x.flat` and `broadcast`."""

import math
import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

import vkops

if TYPE_CHECKING:
    from vkops._array import Array, ArrayLike

__all__ = ["broadcast", "flatiter"]


def _on_copy(compare: Callable[[Any, Any], Any]) -> Any:
    return lambda self, other: compare(self.copy(), other)


def _unraveled(flat: Any, shape: tuple[int, ...]) -> tuple[Any, ...]:
    """A flat index on each axis. The first axis gets what is negative or too large."""
    indices = []
    for size in shape[:0:-1]:
        flat, index = divmod(flat, size or 1)
        indices.append(index)
    return (flat, *indices[::-1])[: len(shape)]


class flatiter:
    """`x.flat`: the elements in C order, to iterate over, or to index as if they had one axis.

    Attributes:
        base: The array.
        index: The flat index of the next element.
    """

    def __init__(self, base: "Array") -> None:
        self.base = base
        self.index = 0

    @property
    def coords(self) -> tuple[int, ...]:
        """The next element's index on each axis."""
        return _unraveled(self.index, self.base.shape)

    def copy(self) -> "Array":
        """The elements, as a new array with one axis."""
        return self.base.flatten()

    def __len__(self) -> int:
        return self.base.size

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> "Array":
        if self.index >= len(self):
            raise StopIteration
        element = self.base[self.coords]
        self.index += 1
        return element

    def __getitem__(self, key: Any) -> "Array":
        array, key, _ = self._resolved(key)
        return array[key].copy() if isinstance(key, slice) else array[key]

    def __setitem__(self, key: Any, values: "ArrayLike") -> None:
        array, key, shape = self._resolved(key)
        if not np.isscalar(values):
            given = vkops.asarray(values, array.dtype, device=array.device)
            if not given.size:
                return
            if not shape and given.size > 1:
                raise ValueError(f"flat: cannot set one element to shape {given.shape}")
            # As in NumPy, the values repeat.
            values = vkops.resize(given, shape)
        array[key] = values

    def _resolved(self, key: Any) -> tuple["Array", Any, tuple[int, ...]]:
        """An array and a key that select the same elements, and the selection's shape."""
        x = vkops.atleast_1d(self.base)
        if isinstance(key, tuple):
            if len(key) > 1:
                raise IndexError(f"flat: takes one index, not {len(key)}")
            key = key[0] if key else ...
        key = slice(None) if key is ... else key
        line = x.reshape(-1) if x._view.reshaped((x.size,)) else None
        if isinstance(key, (int, np.integer)):
            if not -x.size <= key < x.size:
                raise IndexError(f"flat: index {key} is out of bounds for size {x.size}")
            return x, _unraveled(int(key) % x.size, x.shape), ()
        if isinstance(key, slice):
            if line is not None:
                return line, key, line[key].shape
            key = vkops.arange(*key.indices(x.size), device=x.device)
        dtype = x.device._default_int if isinstance(key, list) and not key else None
        places = vkops.asarray(key, dtype, device=x.device)
        if places.dtype.kind == "b" and places.shape == (x.size,):
            places = vkops.flatnonzero(places)
        if places.dtype.kind not in "iu":
            raise IndexError(f"flat: needs integers, or a mask of shape ({x.size},)")
        if line is not None:
            return line, places, places.shape
        places = places.astype(x.device._default_int, copy=False)
        return x, _unraveled(places, x.shape), places.shape

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return self.base.__array__(dtype, copy).ravel()

    __eq__, __ne__ = _on_copy(operator.eq), _on_copy(operator.ne)
    __lt__, __le__ = _on_copy(operator.lt), _on_copy(operator.le)
    __gt__, __ge__ = _on_copy(operator.gt), _on_copy(operator.ge)


class broadcast:
    """The shape to which arrays broadcast, and an iterator over tuples of their elements.

    Attributes:
        iters: A `flatiter` for each array.
        nd: The same as `ndim`.
        ndim: The number of axes.
        numiter: The number of arrays.
        shape: The common shape.
        size: The number of its elements.
    """

    def __init__(self, *arrays: "ArrayLike") -> None:
        views = vkops.broadcast_arrays(*arrays)
        self.iters = tuple(view.flat for view in views)
        self.shape = views[0].shape if views else ()
        self.ndim = self.nd = len(self.shape)
        self.numiter = len(views)
        self.size = math.prod(self.shape)

    @property
    def index(self) -> int:
        """The flat index of the next elements."""
        return self.iters[0].index if self.iters else 0

    def reset(self) -> None:
        """Go back to the first elements."""
        for each in self.iters:
            each.index = 0

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> tuple["Array", ...]:
        return next(zip(*self.iters, strict=True))
