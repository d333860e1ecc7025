"""Manipulation functions that change an array's shape or the order of its axes, as views."""

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, SupportsIndex

from vkops import _layout
from vkops._array import Array, ArrayLike
from vkops._array.derived import frozen
from vkops._core.operands import as_array, on_one_device
from vkops._core.primitive import ViewPrimitive
from vkops._kernels.elementwise.pointwise import COPY, EMPTY
from vkops._layout import Order, Shape, ShapeLike, View, as_axes, as_axis, as_ints, as_shape
from vkops._symbolic import is_same, is_symbolic

__all__ = [
    "atleast_1d",
    "atleast_2d",
    "atleast_3d",
    "broadcast_arrays",
    "broadcast_shapes",
    "broadcast_to",
    "diagonal",
    "expand_dims",
    "flip",
    "fliplr",
    "flipud",
    "moveaxis",
    "permute_dims",
    "ravel",
    "reshape",
    "rollaxis",
    "rot90",
    "squeeze",
    "swapaxes",
    "transpose",
]


def _diagonal(view: View, offset: int) -> View:
    """A diagonal of the last two axes, in their place."""
    (*batch, rows, columns), (*steps, down, across) = view.shape, view.strides
    row, column = max(-offset, 0), max(offset, 0)
    length = max(0, min(rows - row, columns - column))
    return view.restrided((*batch, length), (*steps, down + across), row * down + column * across)


def _reshaped(view: View, shape: Shape) -> View | None:
    """`View.reshaped`. A symbolic axis that stays is left out of it, and so needs no guard."""
    for old, length in enumerate(view.shape if is_symbolic(shape) else ()):
        for new, size in enumerate(shape if is_symbolic([length]) else ()):
            if is_same(size, length) and is_same(
                math.prod(view.shape[:old]), math.prod(shape[:new])
            ):
                head = _reshaped(view.transposed(range(old)), shape[:new])
                tail = _reshaped(view.transposed(range(old + 1, view.ndim)), shape[new + 1 :])
                if head is None or tail is None:
                    return None
                return view.restrided(shape, (*head.strides, view.strides[old], *tail.strides))
    return view.reshaped(shape)


_remembered: Callable[[Any], Any] = functools.lru_cache(maxsize=_layout.MAX_REMEMBERED)

BROADCAST = ViewPrimitive("broadcast_to", _remembered(View.broadcast_to))
DIAGONAL = ViewPrimitive("diagonal", _diagonal)
PERMUTE = ViewPrimitive("permute_dims", _remembered(View.transposed))
RESHAPE = ViewPrimitive("reshape", _remembered(_reshaped))


def broadcast_to(array: ArrayLike, shape: ShapeLike, subok: bool = False) -> Array:
    """A read-only view of `array`, repeated to `shape`."""
    return BROADCAST(as_array(array), shape=as_shape(shape, "broadcast_to"))


def permute_dims(a: ArrayLike, axes: ShapeLike) -> Array:
    """A view of `a` with its axes in the given order."""
    array = as_array(a)
    order = as_axes(axes, array.ndim, "permute_dims")
    if len(order) != array.ndim:
        raise ValueError(f"permute_dims: axes {axes} do not match shape {array.shape}")
    return PERMUTE(array, axes=order)


def reshape(
    x: ArrayLike, /, shape: ShapeLike, order: Order = "C", *, copy: bool | None = None
) -> Array:
    """`x` in a new shape, one of whose sizes may be -1. It is a view where the strides allow.

    Elements are read and placed with the last axis changing fastest, or for order "F" the first.
    Order "A" is "F" for an array in Fortran order.
    """
    array = as_array(x)
    letter = order if order == "C" else _layout.as_order(order, "reshape", array._view)
    if letter == "K":
        raise ValueError("reshape: order must be 'C', 'F' or 'A', not 'K'")
    sizes = _layout.reshaped_sizes(array.shape, shape)
    if letter == "F":
        return transpose(reshape(transpose(array), sizes[::-1], copy=copy))
    if copy or RESHAPE.infer(array._view, shape=sizes) is None:
        if copy is False:
            raise ValueError(f"reshape: going from {array.shape} to {sizes} needs a copy")
        array = _unpadded(array, sizes, copy) if is_symbolic(array.shape) else COPY(array)
    return RESHAPE(array, shape=sizes)


def _unpadded(x: Array, sizes: Shape, copy: bool | None) -> Array:
    """A copy of an array of dynamic shape that has a view of shape `sizes`."""
    result = COPY(x)
    if RESHAPE.infer(result._view, shape=sizes) is None:
        result = RESHAPE(EMPTY(shape=(x.size,), dtype=x.dtype, device=x.device), shape=x.shape)
        result[...] = x
    if not copy and getattr(x._buffer, "is_padded", False):
        # Without the padding this may be a view. A write to either now ends the trace.
        frozen(x)
        frozen(result)
    return result


def broadcast_arrays(*arrays: ArrayLike, subok: bool = False) -> tuple[Array, ...]:
    """Read-only views of the arrays, repeated to one shape."""
    converted = on_one_device(*arrays)
    shape = _layout.broadcast_shapes("broadcast_arrays", *(x.shape for x in converted))
    return tuple(BROADCAST(x, shape=shape) for x in converted)


def broadcast_shapes(*shapes: ShapeLike) -> tuple[int, ...]:
    """The shape to which arrays of these shapes broadcast."""
    op = "broadcast_shapes"
    return _layout.broadcast_shapes(op, *(as_shape(shape, op) for shape in shapes))


def transpose(a: ArrayLike, axes: ShapeLike | None = None) -> Array:
    """A view of `a` with its axes in the given order, or reversed."""
    x = as_array(a)
    return PERMUTE(x, axes=tuple(range(x.ndim))[::-1]) if axes is None else permute_dims(x, axes)


def swapaxes(a: ArrayLike, axis1: SupportsIndex, axis2: SupportsIndex) -> Array:
    """A view of `a` with two axes swapped."""
    x = as_array(a)
    one, other = as_axis(axis1, x.ndim, "swapaxes"), as_axis(axis2, x.ndim, "swapaxes")
    order = list(range(x.ndim))
    order[one], order[other] = other, one
    return PERMUTE(x, axes=tuple(order))


def moveaxis(a: ArrayLike, source: ShapeLike, destination: ShapeLike) -> Array:
    """A view of `a` with some axes moved to new places. The others keep their order."""
    array = as_array(a)
    ndim = array.ndim
    moved, places = as_axes(source, ndim, "moveaxis"), as_axes(destination, ndim, "moveaxis")
    if len(moved) != len(places):
        raise ValueError(
            f"moveaxis: source {source} and destination {destination} differ in length"
        )
    return PERMUTE(array, axes=_moved_order(ndim, moved, places))


def rollaxis(a: ArrayLike, axis: SupportsIndex, start: SupportsIndex = 0) -> Array:
    """A view of `a` with one axis moved to lie before the axis that is now at `start`."""
    x = as_array(a)
    moved = as_axis(axis, x.ndim, "rollaxis")
    before = x.ndim if operator.index(start) == x.ndim else as_axis(start, x.ndim, "rollaxis")
    return moveaxis(x, moved, before - (moved < before))


@functools.lru_cache(maxsize=_layout.MAX_REMEMBERED)
def _moved_order(ndim: int, moved: tuple[int, ...], places: tuple[int, ...]) -> tuple[int, ...]:
    order = [axis for axis in range(ndim) if axis not in moved]
    for place, axis in sorted(zip(places, moved, strict=True)):
        order.insert(place, axis)
    return tuple(order)


def ravel(a: ArrayLike, order: Order = "C") -> Array:
    """The elements along one axis, in an order of `reshape` or for "K" as they lie in memory.

    It is a view where the strides allow.
    """
    return flattened(as_array(a), order, None)


def flattened(x: Array, order: Order, copy: bool | None) -> Array:
    """`ravel` and `x.flatten`."""
    if order in ("K", "k"):
        # A broadcast axis has no place in memory, and so keeps its own.
        sizes = [n if stride else 1 for n, stride in zip(x.shape, x._view.strides, strict=True)]
        axes = _layout.memory_order(x._view.restrided(sizes, x._view.strides))
        x, order = PERMUTE(x, axes=axes), "C"
    return reshape(x, -1, order, copy=copy)


def expand_dims(a: ArrayLike, axis: ShapeLike = 0) -> Array:
    """A view of `a` with axes of size 1 at these places of the result."""
    array = as_array(a)
    ndim = array.ndim + len(as_ints(axis))
    added, sizes = as_axes(axis, ndim, "expand_dims"), iter(array.shape)
    return RESHAPE(array, shape=tuple(1 if each in added else next(sizes) for each in range(ndim)))


def squeeze(a: ArrayLike, axis: ShapeLike | None = None) -> Array:
    """A view of `a` without the given axes of size 1, or without all of them."""
    array = as_array(a)
    axes = as_axes(axis, array.ndim, "squeeze")
    if axis is not None and any(array.shape[each] != 1 for each in axes):
        raise ValueError(f"squeeze: axis {axis} of shape {array.shape} does not have size 1")
    kept = (size for each, size in enumerate(array.shape) if size != 1 or each not in axes)
    return RESHAPE(array, shape=tuple(kept))


def atleast_1d(*arrays: ArrayLike) -> Any:
    """Views with at least one axis: one array for one argument, and otherwise a tuple."""
    return _widened(arrays, lambda shape: shape or (1,))


def atleast_2d(*arrays: ArrayLike) -> Any:
    """Views with at least two axes: a vector becomes a row."""
    return _widened(arrays, lambda shape: (1,) * (2 - len(shape)) + shape)


def atleast_3d(*arrays: ArrayLike) -> Any:
    """Views with at least three axes: (N,) becomes (1, N, 1), and (M, N) becomes (M, N, 1)."""
    return _widened(arrays, lambda s: s if len(s) > 2 else (1,) * (2 - len(s)) + s + (1,))


def _widened(arrays: Sequence[ArrayLike], widen: Callable[[Shape], Shape]) -> Any:
    views = tuple(RESHAPE(x, shape=widen(x.shape)) for x in on_one_device(*arrays))
    return views[0] if len(views) == 1 else views


def flip(m: ArrayLike, axis: ShapeLike | None = None) -> Array:
    """A view of `m` reversed along the given axes, or along all."""
    array = as_array(m)
    axes = as_axes(axis, array.ndim, "flip")
    return array[tuple(slice(None, None, -1 if i in axes else 1) for i in range(array.ndim))]


def flipud(m: ArrayLike) -> Array:
    """A view of `m` reversed along its first axis."""
    return flip(m, 0)


def fliplr(m: ArrayLike) -> Array:
    """A view of `m` reversed along its second axis."""
    return flip(m, 1)


def rot90(m: ArrayLike, k: SupportsIndex = 1, axes: Sequence[int] = (0, 1)) -> Array:
    """A view of `m` turned by `k` quarter turns, from the first of `axes` towards the second."""
    x = as_array(m)
    plane, turns = as_axes(axes, x.ndim, "rot90"), operator.index(k) % 4
    if len(plane) != 2:
        raise ValueError(f"rot90: axes must name two axes, not {axes}")
    flipped = flip(x, ((), plane[1], plane, plane[0])[turns])
    return swapaxes(flipped, *plane) if turns % 2 else flipped


def diagonal(
    a: ArrayLike, offset: SupportsIndex = 0, axis1: SupportsIndex = 0, axis2: SupportsIndex = 1
) -> Array:
    """A writable view of the elements `a[i, i + offset]`. The diagonal is its last axis."""
    x = as_array(a)
    plane = as_axes((axis1, axis2), x.ndim, "diagonal")
    return DIAGONAL(moveaxis(x, plane, (-2, -1)), offset=operator.index(offset))


def slice_along(x: Array, axis: int, start: int | None, stop: int | None, step: int = 1) -> Array:
    """`x[start:stop:step]` on one axis, counted from the front."""
    return x[(*(slice(None),) * axis, slice(start, stop, step))]
