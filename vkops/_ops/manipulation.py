"""Manipulation functions."""

import math

from vkops._array import Array, ArrayLike
from vkops._layout import ShapeLike, View, as_axes, as_ints, as_shape
from vkops._primitives.apply import ViewPrimitive
from vkops._primitives.operands import as_array
from vkops._primitives.pointwise import COPY

__all__ = ["broadcast_to", "permute_dims", "reshape"]

BROADCAST = ViewPrimitive("broadcast_to", View.broadcast_to)
PERMUTE = ViewPrimitive("permute_dims", View.transposed)
RESHAPE = ViewPrimitive("reshape", lambda view, shape: view.reshaped(shape))


def broadcast_to(x: ArrayLike, /, shape: ShapeLike) -> Array:
    """A read-only view of `x`, repeated to `shape`."""
    return BROADCAST(as_array(x), shape=as_shape(shape, "broadcast_to"))


def permute_dims(x: ArrayLike, /, axes: ShapeLike) -> Array:
    """A view of `x` with its axes in the given order."""
    array = as_array(x)
    order = as_axes(axes, array.ndim, "permute_dims")
    if len(order) != array.ndim:
        raise ValueError(f"permute_dims: axes {axes} do not match shape {array.shape}")
    return PERMUTE(array, axes=order)


def reshape(x: ArrayLike, /, shape: ShapeLike, *, copy: bool | None = None) -> Array:
    """`x` in a new shape, one of whose sizes may be -1. It is a view where the strides allow."""
    array, asked = as_array(x), as_ints(shape)
    known = math.prod(size for size in asked if size != -1)
    inferred = array.size // known if known and asked.count(-1) == 1 else -1
    sizes = tuple(inferred if size == -1 else size for size in asked)
    if any(size < 0 for size in sizes) or math.prod(sizes) != array.size:
        raise ValueError(f"reshape: cannot reshape {array.shape} into {asked}")
    if copy or array._view.reshaped(sizes) is None:
        if copy is False:
            raise ValueError(f"reshape: going from {array.shape} to {sizes} needs a copy")
        array = COPY(array)
    return RESHAPE(array, shape=sizes)
