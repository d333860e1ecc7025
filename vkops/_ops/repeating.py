"""Manipulation functions that repeat an array's elements, or move them round."""

from vkops._array import Array, ArrayLike
from vkops._layout import ShapeLike, as_axis, as_ints, as_shape
from vkops._ops.creation import copy, empty
from vkops._ops.joining import rearranged
from vkops._ops.manipulation import broadcast_to, ravel, reshape
from vkops._primitives.operands import as_array

__all__ = ["roll", "tile"]


def tile(x: ArrayLike, repetitions: ShapeLike, /) -> Array:
    """Copies of `x` side by side, so many along each axis. Counts and axes align at the end."""
    array, counts = as_array(x), as_shape(repetitions, "tile")
    ndim = max(array.ndim, len(counts))
    sizes, counts = ((1,) * (ndim - len(each)) + each for each in (array.shape, counts))
    pairs = list(zip(counts, sizes, strict=True))
    axes = [axis for count, size in pairs for axis in ((1, count), (size, size))]
    return _spread(array, axes, tuple(count * size for count, size in pairs))


def _spread(x: Array, axes: list[tuple[int, int]], shape: tuple[int, ...]) -> Array:
    """A copy in `shape` of `x` broadcast along `axes`, each a size before and after."""
    if 0 in shape:
        return empty(shape, x.dtype, device=x.device)
    # Leaving out the axes of size 1 keeps the rank within its limit.
    before, after = ([axis[side] for axis in axes if axis[1] != 1] for side in (0, 1))
    return reshape(broadcast_to(reshape(x, before), after), shape, copy=True)


def roll(x: ArrayLike, /, shift: ShapeLike, axis: ShapeLike | None = None) -> Array:
    """A copy of `x` shifted along axes; what leaves at one end comes in at the other.

    With no axis, the flattened array is shifted.
    """
    array = as_array(x)
    if axis is None:
        return reshape(roll(ravel(array), shift, 0), array.shape)
    shifts, axes = as_ints(shift), [as_axis(each, array.ndim, "roll") for each in as_ints(axis)]
    if len(shifts) != len(axes) and 1 not in (len(shifts), len(axes)):
        raise ValueError(f"roll: shift {shift} and axis {axis} differ in length")
    totals = [0] * array.ndim
    for k in range(max(len(shifts), len(axes)) if shifts and axes else 0):
        totals[axes[k % len(axes)]] += shifts[k % len(shifts)]
    spans = {}
    for along, (size, total) in enumerate(zip(array.shape, totals, strict=True)):
        if moved := size and total % size:
            spans[along] = [(slice(-moved, None), moved), (slice(-moved), size - moved)]
    return rearranged(array, spans) if spans else copy(array)
