"""Functions between integers and counts: bins, segments, classes and repetitions."""

import math
import operator
from typing import SupportsIndex

import numpy as np
from numpy.typing import DTypeLike

from vkops import _dtypes
from vkops._array import Array, ArrayLike, upload
from vkops._layout import MAX_SIZE, as_axis, check_limits
from vkops._ops.creation import asarray, zeros
from vkops._ops.indexing.arguments import Indices, as_indices, sole_index
from vkops._ops.indexing.functions import scatter_add, take
from vkops._ops.manipulation import broadcast_to, expand_dims, reshape
from vkops._ops.statistics import reductions
from vkops._ops.statistics.cumulative import cumulative_sum
from vkops._primitives.histogram import HISTOGRAM
from vkops._primitives.operands import as_array, device_of, read_for_shape
from vkops._primitives.scatter import SCATTER, SCATTER_ADD
from vkops._primitives.selection import Indexing

__all__ = ["bincount", "one_hot", "repeat", "segment_sum"]


def bincount(
    x: ArrayLike, /, weights: ArrayLike | None = None, minlength: SupportsIndex = 0
) -> Array:
    """How often each integer from 0 to the largest occurs in a vector, or the sum of its weights.

    Weights are summed in float32, unless they are wider floats or complex. The result's length
    depends on the values, so this waits for the device; `segment_sum` need not.
    """
    device, values = device_of((x, weights)), _as_integers(x, "bincount", "x")
    if values.ndim != 1:
        raise ValueError(f"bincount: x must have one dimension, not shape {values.shape}")
    bins = max(_size(minlength, "bincount", "minlength"), _cover(values, "bincount", "x"))
    check_limits((bins,))
    if not isinstance(values, Array):
        values = upload(values.astype(_dtypes.int32), device)
    if weights is None:
        return HISTOGRAM(values, bins=bins)
    data = as_array(weights, device)
    if data.shape != values.shape:
        raise ValueError(f"bincount: weights have shape {data.shape} but x has {values.shape}")
    return segment_sum(
        asarray(data, _dtypes.promote_types(data.dtype, _dtypes.float32)), values, bins
    )


def segment_sum(
    data: ArrayLike, segment_ids: ArrayLike, /, num_segments: SupportsIndex | None = None
) -> Array:
    """For each id from 0 to `num_segments - 1`, the sum of the slices of `data` that have it.

    The ids have the shape of the leading axes of `data`, and need not be sorted. One out of range
    raises IndexError by the next read-back. Without `num_segments`, the largest id sets it, which
    waits for the device. The sums have the dtype of `data`, except that booleans are counted.
    """
    array = as_array(data, device_of((data, segment_ids)))
    ids = as_indices(segment_ids, "segment_sum")
    if ids.shape != array.shape[: ids.ndim]:
        raise ValueError(
            f"segment_sum: segment_ids must have the shape of the leading axes of data "
            f"(shapes {ids.shape} and {array.shape})"
        )
    if num_segments is None:
        num_segments = max(0, _extremes(ids, "segment_sum")[1] + 1)
    shape = (_size(num_segments, "segment_sum", "num_segments"), *array.shape[ids.ndim :])
    dtype = array.device._default_int if array.dtype.kind == "b" else array.dtype
    sums, how = zeros(shape, dtype, device=array.device), Indexing("segment_sum", (0,), 0, False)
    SCATTER_ADD.results(sums, array, sole_index(ids, sums, how), how=how)
    return sums


def one_hot(
    indices: ArrayLike,
    /,
    num_classes: SupportsIndex,
    *,
    dtype: DTypeLike | None = None,
    axis: SupportsIndex = -1,
) -> Array:
    """`indices` with a new axis of `num_classes`, along which is 1 at the index and 0 elsewhere.

    The default dtype is float32. An index that is negative or too large raises IndexError by the
    next read-back.
    """
    classes, size = as_indices(indices, "one_hot"), _size(num_classes, "one_hot", "num_classes")
    along = as_axis(axis, classes.ndim + 1, "one_hot")
    shape = (*classes.shape[:along], size, *classes.shape[along:])
    result = zeros(shape, dtype, device=device_of([indices]))
    how = Indexing("one_hot", (along,), None, wraps=False)
    places = expand_dims(sole_index(classes, result, how), along)
    SCATTER.results(result, result.dtype.type(1), places, how=how, distinct=True)
    return result


def repeat(x: ArrayLike, repeats: ArrayLike, /, axis: SupportsIndex | None = None) -> Array:
    """Each slice of `x` along an axis several times in a row; with no axis, each element.

    `repeats` is one count, or one for each slice. Counts on a device are waited for.
    """
    array, counts = as_array(x, device_of((x, repeats))), _as_integers(repeats, "repeat", "repeats")
    if axis is None or array.ndim == 0:
        array = reshape(array, -1)
    along = as_axis(0 if axis is None else axis, array.ndim, "repeat")
    before, size, after = array.shape[:along], array.shape[along], array.shape[along + 1 :]
    if counts.shape not in ((), (1,), (size,)):
        raise ValueError(
            f"repeat: repeats must be one count or {size}, for axis {along} of shape "
            f"{array.shape}, not of shape {counts.shape}"
        )
    most = max(0, _cover(counts, "repeat", "repeats") - 1)
    if counts.size > 1 and most:
        return take(array, _sources(counts, most, array), axis=along)
    slices = reshape(array, (math.prod(before) * size, 1, math.prod(after)))
    repeated = broadcast_to(slices, (slices.shape[0], most, slices.shape[2]))
    return reshape(repeated, (*before, size * most, *after), copy=True)


def _sources(counts: Indices, most: int, x: Array) -> Array:
    """Each index as often as its count says: the number of slices that end at or before a place."""
    check_limits((most,))
    counts = asarray(counts, _dtypes.int32, device=x.device)
    if most * counts.size > MAX_SIZE:
        # A rough total shows whether the exact one fits in 32 bits.
        rough = read_for_shape(reductions.sum(counts, dtype=_dtypes.float32), "repeat")
        if rough > 1.5 * MAX_SIZE:
            check_limits((int(rough),))
    ends = cumulative_sum(counts, dtype=_dtypes.uint32)
    total = int(read_for_shape(ends[-1], "repeat"))
    endings = zeros(total + 1, _dtypes.int32, device=x.device)
    scatter_add(endings, ends, 1)
    return cumulative_sum(endings[:total], dtype=_dtypes.int32)


def _as_integers(values: ArrayLike, op: str, name: str) -> Indices:
    array = values if isinstance(values, Array) else np.asarray(values)
    if array.size == 0 and not isinstance(values, (Array, np.ndarray)):
        return array.astype(_dtypes.int32)
    if array.dtype.kind not in "biu":
        raise TypeError(f"{op}: {name} must hold integers, not {array.dtype}")
    return array.astype(_dtypes.uint8) if array.dtype.kind == "b" else array


def _extremes(values: Indices, op: str) -> tuple[int, int]:
    """The least and the greatest of some integers; of none, 0 and -1."""
    if values.size == 0:
        return 0, -1
    if not isinstance(values, Array):
        return int(values.min()), int(values.max())
    least, greatest = reductions.min(values), reductions.max(values)
    return int(read_for_shape(least, op)), int(read_for_shape(greatest, op))


def _cover(values: Indices, op: str, name: str) -> int:
    """The length of the shortest range from 0 that holds these integers."""
    least, greatest = _extremes(values, op)
    if least < 0:
        raise ValueError(f"{op}: {name} cannot be negative, but holds {least}")
    return greatest + 1


def _size(value: SupportsIndex, op: str, name: str) -> int:
    size = operator.index(value)
    if size < 0:
        raise ValueError(f"{op}: {name} cannot be negative, but is {size}")
    return size
