"""Manipulation functions that repeat an array's elements, or move them round."""

import math
from typing import Any, SupportsIndex

from vkops import _dtypes
from vkops._array import Array, ArrayLike, as_numpy
from vkops._core.operands import as_array, device_of, read_for_shape
from vkops._layout import MAX_SIZE, ShapeLike, as_axis, as_ints, as_shape, ceil_div, check_limits
from vkops._ops.creation import asarray, copy, empty, zeros
from vkops._ops.indexing.functions import take
from vkops._ops.joining import rearranged, stack
from vkops._ops.manipulation import broadcast_to, ravel, reshape
from vkops._ops.ranges import arange
from vkops._ops.sorting import searchsorted
from vkops._ops.statistics.cumulative import cumsum

__all__ = ["repeat", "resize", "roll", "tile"]


def tile(A: ArrayLike, reps: ShapeLike) -> Array:
    """Copies of `A` side by side, so many along each axis. Counts and axes align at the end."""
    array, counts = as_array(A), as_shape(reps, "tile")
    ndim = max(array.ndim, len(counts))
    sizes, counts = ((1,) * (ndim - len(each)) + each for each in (array.shape, counts))
    pairs = list(zip(counts, sizes, strict=True))
    axes = [axis for count, size in pairs for axis in ((1, count), (size, size))]
    return _spread(array, axes, tuple(count * size for count, size in pairs))


def resize(a: ArrayLike, new_shape: ShapeLike) -> Array:
    """A new array, filled in C order with the elements of `a`, as often as needed; or zeros."""
    x, shape = as_array(a), as_shape(new_shape, "resize")
    check_limits(shape)
    size = math.prod(shape)
    if not (size and x.size):
        return zeros(shape, x.dtype, device=x.device)
    return reshape(tile(ravel(x)[:size], ceil_div(size, x.size))[:size], shape)


def repeat(a: ArrayLike, repeats: ArrayLike, axis: SupportsIndex | None = None) -> Array:
    """Each element of `a` repeated along an axis, or along the flattened array.

    `repeats` is one count, or one for each index. Counts on the device make this wait for them.
    """
    array = as_array(a, device_of((a, repeats)))
    if axis is None or array.ndim == 0:
        array = ravel(array)
    along = as_axis(0 if axis is None else axis, array.ndim, "repeat")
    size = array.shape[along]
    counts = repeats if isinstance(repeats, Array) else as_numpy(repeats)
    if counts.dtype.kind not in "biu" and counts.size:
        raise TypeError(f"repeat: counts must be integers, not {counts.dtype}")
    if counts.shape not in ((), (1,), (size,)):
        raise ValueError(
            f"repeat: counts of shape {counts.shape} do not match axis {along} of {array.shape}"
        )
    total = _total(counts) if counts.size else 0
    if counts.size > 1:
        ends = cumsum(asarray(counts, _dtypes.int32, device=array.device), dtype=_dtypes.int32)
        places = arange(total, dtype=_dtypes.int32, device=array.device)
        return take(array, searchsorted(ends, places, side="right"), along)
    axes = [(each, each) for each in array.shape]
    axes.insert(along + 1, (1, total))
    return _spread(array, axes, (*array.shape[:along], size * total, *array.shape[along + 1 :]))


def _total(counts: Any) -> int:
    """The sum of counts on either side, once they are known to be usable."""
    if isinstance(counts, Array):
        # While no count is too large, the first sum that is turns negative.
        ends = cumsum(counts, dtype=_dtypes.int32)
        facts = [counts.min() < 0, (counts.max() > MAX_SIZE) | (ends.min() < 0), ends[-1]]
        negative, too_many, total = read_for_shape(stack(facts), "repeat").tolist()
    else:
        negative, total = counts.min() < 0, counts.sum(dtype=float)
        too_many = total > MAX_SIZE
    if negative:
        raise ValueError("repeat: counts cannot be negative")
    if too_many:
        raise MemoryError(f"repeat: the counts add up to more than {MAX_SIZE}")
    return int(total)


def _spread(x: Array, axes: list[tuple[int, int]], shape: tuple[int, ...]) -> Array:
    """A copy in `shape` of `x` broadcast along `axes`, each a size before and after."""
    if 0 in shape:
        return empty(shape, x.dtype, device=x.device)
    # Leaving out the axes of size 1 keeps the rank within its limit.
    before, after = ([axis[side] for axis in axes if axis[1] != 1] for side in (0, 1))
    return reshape(broadcast_to(reshape(x, before), after), shape, copy=True)


def roll(a: ArrayLike, shift: ShapeLike, axis: ShapeLike | None = None) -> Array:
    """A copy of `a` shifted along axes; what leaves at one end comes in at the other.

    With no axis, the flattened array is shifted.
    """
    array = as_array(a)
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
