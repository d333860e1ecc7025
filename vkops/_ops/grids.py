"""Grids of indices and coordinates, and the objects that make arrays of slices."""

import math
from collections.abc import Callable, Sequence
from typing import Any, Literal, SupportsIndex, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from vkops._array import Array, ArrayLike
from vkops._core.operands import as_array, classify, device_of, on_one_device, promote
from vkops._default_dtype import rule_of
from vkops._dtypes import DType, is_inexact
from vkops._layout import as_axis, as_shape, check_limits
from vkops._ops.creation import empty, full
from vkops._ops.indexing.arguments import as_indices
from vkops._ops.indexing.masks import true_places
from vkops._ops.joining import concat, stack
from vkops._ops.manipulation import broadcast_arrays, reshape
from vkops._ops.ranges import arange, linspace, ramp, real_bounds
from vkops._runtime.device import Device, DeviceLike, as_device

__all__ = ["c_", "fromfunction", "indices", "ix_", "meshgrid", "mgrid", "ogrid", "r_"]

T = TypeVar("T")


def _open_grid(vectors: Sequence[Array]) -> tuple[Array, ...]:
    """Each vector along an axis of its own, so that they broadcast to a grid."""
    return tuple(
        reshape(vector, [-1 if each == axis else 1 for each in range(len(vectors))])
        for axis, vector in enumerate(vectors)
    )


def _grid(vectors: Sequence[Array], sparse: bool, dtype: DTypeLike, device: Device) -> Any:
    if sparse:
        return _open_grid(vectors)
    if not vectors:
        return empty(0, dtype, device=device)
    return stack(broadcast_arrays(*_open_grid(vectors)))


def meshgrid(
    *arrays: ArrayLike,
    indexing: Literal["xy", "ij"] = "xy",
    sparse: bool = False,
    copy: bool = True,
) -> tuple[Array, ...]:
    """Coordinate arrays for the grid that the vectors span.

    With "ij" the grid's axes are in the vectors' order, and "xy" swaps the first two. `sparse`
    leaves the results to broadcast, and `copy=False` gives views.
    """
    if indexing not in ("xy", "ij"):
        raise ValueError(f"meshgrid: indexing must be 'xy' or 'ij', not {indexing!r}")

    def ordered(items: Sequence[Array]) -> tuple[Array, ...]:
        return (*items[1::-1], *items[2:]) if indexing == "xy" else tuple(items)

    grids = ordered(_open_grid(ordered(on_one_device(*arrays))))
    grids = grids if sparse else broadcast_arrays(*grids)
    return tuple(grid.copy() for grid in grids) if copy else grids


def indices(
    dimensions: Sequence[SupportsIndex],
    dtype: DTypeLike | None = None,
    sparse: bool = False,
    *,
    device: DeviceLike = None,
) -> Any:
    """For each axis of a shape, every element's index along it, in the default integer dtype.

    The result is one array, or with `sparse` a tuple of arrays that broadcast to the shape.
    """
    target, shape = as_device(device), as_shape(tuple(dimensions), "indices")
    dtype = target._default_int if dtype is None else dtype
    return _grid([arange(n, dtype=dtype, device=target) for n in shape], sparse, dtype, target)


def fromfunction(
    function: Callable[..., T],
    shape: Sequence[SupportsIndex],
    *,
    dtype: DTypeLike | None = None,
    like: ArrayLike | None = None,
    **kwargs: Any,
) -> T:
    """`function(*indices(shape), **kwargs)`, with the indices in `dtype` or the default float."""
    device = device_of([like])
    grid = indices(shape, rule_of(device).real if dtype is None else dtype, device=device)
    return function(*grid, **kwargs)


def ix_(*args: ArrayLike) -> tuple[Array, ...]:
    """The key that picks every combination of some indices for each axis.

    A mask stands for the indices of its true elements. One on the device makes this wait.
    """
    device, vectors = device_of(args), []
    for each in args:
        index = as_indices(each, "ix_", "biufc")
        if index.ndim != 1:
            raise ValueError(f"ix_: each index must have one dimension, not shape {index.shape}")
        if index.dtype.kind == "b" or not (index.size or hasattr(each, "dtype")):
            index = true_places(index, "ix_")
        vectors.append(as_array(index, device))
    return _open_grid(vectors)


def _count_of(step: Any) -> int | None:
    """The number of points that an imaginary step asks for."""
    return int(abs(complex(step))) if isinstance(step, (complex, np.complexfloating)) else None


def _bounds_in(key: Sequence[Any]) -> list[Any]:
    """What the slices in a key hold. An imaginary step counts as a float."""
    parts = (x for each in key if type(each) is slice for x in (each.start, each.stop, each.step))
    return [x if _count_of(x) is None else abs(x) for x in parts if x is not None]


class _Grid:
    """`mgrid[a:b:step, ...]` gives each point's coordinates, and `ogrid[...]` an open grid of them.

    An imaginary step, as in `0:1:5j`, is the number of points, and the stop is the last of them.
    """

    def __init__(self, name: str, sparse: bool) -> None:
        self._name, self._sparse = name, sparse

    def __getitem__(self, key: slice | Sequence[slice]) -> Any:
        spans: Sequence[Any] = key if isinstance(key, (tuple, list)) else [key]
        if not all(isinstance(span, slice) for span in spans):
            raise TypeError(f"{self._name}: takes only slices, not {key!r}")
        bounds = _bounds_in(spans)
        device = device_of(bounds)
        if isinstance(key, slice) and _count_of(key.step) is None:
            return arange(*real_bounds(self._name, key.start, key.stop, key.step), device=device)
        dtype = rule_of(device).result_type(int, *classify(bounds, device)[1])
        vectors = [self._points(span, dtype, device) for span in spans]
        return vectors[0] if isinstance(key, slice) else _grid(vectors, self._sparse, dtype, device)

    def _points(self, span: slice, dtype: DType, device: Device) -> Array:
        count = _count_of(span.step)
        given = span.start, span.stop, span.step if count is None else None
        start, stop, step = real_bounds(self._name, *given)
        if not is_inexact(dtype):
            return arange(start, stop, step, dtype, device=device)
        if count is None:
            count = max(0, math.ceil((stop - start) / step))
        elif count > 1:
            step = (stop - start) / (count - 1)
        check_limits((count,))
        return ramp(start, step, count, dtype, device)

    def __repr__(self) -> str:
        return f"vkops.{self._name}"


class _Joiner:
    """`r_[...]` joins arrays, numbers and slices along the first axis, and `c_[...]` as columns.

    A slice is read as `mgrid` reads it. A first item such as "0,2,1" gives the axis to join along,
    the least number of axes, and the place of an item's own axes among those that it is given.
    """

    def __init__(self, name: str, *settings: int) -> None:
        self._name, self._settings = name, settings

    def __getitem__(self, key: Any) -> Array:
        items, settings = list(key) if isinstance(key, tuple) else [key], self._settings
        if items and isinstance(items[0], str):
            given = self._parsed(items.pop(0))
            settings = (*given, *settings[len(given) :])
        if any(isinstance(item, str) for item in items):
            raise ValueError(f"{self._name}: only the first item may be a string")
        axis, ndim, place = settings
        device = device_of([*items, *_bounds_in(items)])
        items = [self._points(x, device) if isinstance(x, slice) else x for x in items]
        operands, dtype = promote(*items)
        pieces = [
            x if isinstance(x, Array) else full((), x, dtype, device=device) for x in operands
        ]
        return concat([self._widened(piece, ndim, place) for piece in pieces], axis, dtype=dtype)

    def _parsed(self, text: str) -> list[int]:
        if text in ("r", "c"):
            raise TypeError(f"{self._name}: {text!r} asks for a numpy.matrix, which vkops lacks")
        try:
            return [int(part) for part in text.split(",")[:3]]
        except ValueError:
            raise ValueError(f"{self._name}: {text!r} is not one to three integers") from None

    def _points(self, span: slice, device: Device) -> Array:
        start, count = 0 if span.start is None else span.start, _count_of(span.step)
        if count is None:
            return arange(start, span.stop, span.step, device=device)
        return linspace(start, span.stop, count, device=device)

    def _widened(self, x: Array, ndim: int, place: int) -> Array:
        added = ndim - x.ndim
        if added <= 0:
            return x
        before = as_axis(place, added + 1, self._name)
        return reshape(x, (*[1] * before, *x.shape, *[1] * (added - before)))

    def __repr__(self) -> str:
        return f"vkops.{self._name}"


mgrid, ogrid = _Grid("mgrid", sparse=False), _Grid("ogrid", sparse=True)
r_, c_ = _Joiner("r_", 0, 1, -1), _Joiner("c_", -1, 2, 0)
