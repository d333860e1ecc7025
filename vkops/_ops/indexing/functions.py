"""Functions that read or write at indices."""

from typing import SupportsIndex

from vkops._array import Array, ArrayLike
from vkops._layout import as_axis
from vkops._ops.indexing.arguments import Indices, as_indices, index_operands
from vkops._ops.manipulation import reshape
from vkops._primitives.gather import GATHER
from vkops._primitives.operands import as_array, device_of
from vkops._primitives.selection import Indexing

__all__ = ["take", "take_along_axis"]


def take(x: ArrayLike, indices: ArrayLike, /, axis: SupportsIndex | None = None) -> Array:
    """The slices of `x` at `indices` along an axis; with no axis, elements of the flattened `x`.

    Negative indices count from the end. One out of range raises IndexError by the next read-back.
    """
    array = as_array(x, device_of((x, indices)))
    if axis is None or array.ndim == 0:
        array = reshape(array, -1)
    along = as_axis(0 if axis is None else axis, array.ndim, "take")
    how = Indexing("take", (along,), along)
    return GATHER(array, *index_operands([as_indices(indices, "take")], array, how), how=how)


def take_along_axis(x: ArrayLike, indices: ArrayLike, /, axis: SupportsIndex | None = -1) -> Array:
    """From each line of `x` along an axis, the elements that the same line of `indices` names.

    `indices` has the rank of `x`, and the two are broadcast on the other axes. With `axis=None`,
    `x` is flattened.
    """
    array, chosen = as_array(x, device_of((x, indices))), as_indices(indices, "take_along_axis")
    if axis is None:
        array = reshape(array, -1)
    how = _along_axis("take_along_axis", array, chosen, axis)
    return GATHER(array, *index_operands([chosen], array, how), how=how)


def _along_axis(op: str, x: Array, indices: Indices, axis: SupportsIndex | None) -> Indexing:
    if indices.ndim != x.ndim:
        raise ValueError(
            f"{op}: indices must have as many dimensions as the array "
            f"(shapes {indices.shape} and {x.shape})"
        )
    return Indexing(op, (as_axis(0 if axis is None else axis, x.ndim, op),), None)
