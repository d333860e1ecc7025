"""Functions between integers and counts: bins, segments and classes."""

import functools
from typing import SupportsIndex

from numpy.typing import DTypeLike

from vkops import _dtypes
from vkops._array import Array, ArrayLike
from vkops._core.operands import as_array, device_of, read_for_shape
from vkops._default_dtype import rule_of
from vkops._kernels.indexing.extremes import EXTREMES
from vkops._kernels.indexing.histogram import HISTOGRAM
from vkops._kernels.indexing.scatter import SCATTER, SCATTER_ADD
from vkops._kernels.indexing.selection import Indexing
from vkops._layout import as_axis, check_limits
from vkops._ops.arguments import as_count
from vkops._ops.creation import asarray, zeros
from vkops._ops.indexing.arguments import Indices, as_indices, sole_index
from vkops._ops.manipulation import expand_dims
from vkops._ops.statistics.overflow import checked_sum, is_narrowed

__all__ = ["bincount", "one_hot", "segment_sum"]


def bincount(
    x: ArrayLike, /, weights: ArrayLike | None = None, minlength: SupportsIndex = 0
) -> Array:
    """How often each integer from 0 to the largest occurs in a vector, or the sum of its weights.

    Weights are summed in the default float, unless they are wider or complex. The result's length
    depends on the values, so this waits for the device; `segment_sum` need not.
    """
    device, values = device_of((x, weights)), as_indices(x, "bincount", "biufc")
    if _dtypes.is_inexact(values.dtype):
        raise TypeError(f"bincount: x must hold integers, not {values.dtype}")
    if values.ndim != 1:
        raise ValueError(f"bincount: x must have one dimension, not shape {values.shape}")
    least, greatest = extremes(values, "bincount")
    if least < 0:
        raise ValueError(f"bincount: x cannot be negative, but holds {least}")
    bins = max(as_count("bincount", "minlength", minlength), greatest + 1)
    check_limits((bins,))
    if values.dtype.kind == "b" or not isinstance(values, Array):
        values = asarray(values, _dtypes.int32, device=device)
    if weights is None:
        return HISTOGRAM(values, bins=bins)
    data = as_array(weights, device)
    if data.shape != values.shape:
        raise ValueError(f"bincount: weights have shape {data.shape} but x has {values.shape}")
    return add_segments(values, bins, _dtypes.promote_types(data.dtype, rule_of(device).real), data)


def segment_sum(
    data: ArrayLike, segment_ids: ArrayLike, /, num_segments: SupportsIndex | None = None
) -> Array:
    """For each id from 0 to `num_segments - 1`, the sum of the slices of `data` that have it.

    The ids have the shape of the leading axes of `data`, and need not be sorted. One out of range
    raises IndexError by the next read-back. Without `num_segments`, the largest id sets it, which
    waits for the device. The sums have the dtype of `data`, except that booleans are counted.
    On a device without int64, a sum that does not fit its 32 bits raises OverflowError.
    """
    array = as_array(data, device_of((data, segment_ids)))
    ids = as_indices(segment_ids, "segment_sum")
    if ids.shape != array.shape[: ids.ndim]:
        raise ValueError(
            f"segment_sum: segment_ids must have the shape of the leading axes of data "
            f"(shapes {ids.shape} and {array.shape})"
        )
    if num_segments is None:
        num_segments = max(0, extremes(ids, "segment_sum")[1] + 1)
    count = as_count("segment_sum", "num_segments", num_segments)
    dtype = array.device._default_int if array.dtype.kind == "b" else array.dtype
    if not is_narrowed(array, dtype):
        return add_segments(ids, count, dtype, array)
    add_up = functools.partial(add_segments, ids, count)
    return checked_sum("segment_sum", add_up, dtype, ids.size, array)


def add_segments(ids: Indices, count: int, dtype: _dtypes.DType, data: Array) -> Array:
    """`segment_sum` in a given dtype, in which integers wrap."""
    sums = zeros((count, *data.shape[ids.ndim :]), dtype, device=data.device)
    how = Indexing("segment_sum", (0,), 0, wraps=False)
    SCATTER_ADD.results(sums, data, sole_index(ids, sums, how), how=how)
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

    The default dtype is float64. An index that is negative or too large raises IndexError by the
    next read-back.
    """
    classes, size = as_indices(indices, "one_hot"), as_count("one_hot", "num_classes", num_classes)
    along = as_axis(axis, classes.ndim + 1, "one_hot")
    shape = (*classes.shape[:along], size, *classes.shape[along:])
    result = zeros(shape, dtype, device=device_of([indices]))
    how = Indexing("one_hot", (along,), None, wraps=False)
    places = expand_dims(sole_index(classes, result, how), along)
    SCATTER.results(result, result.dtype.type(1), places, how=how, distinct=True)
    return result


def extremes(values: Indices, op: str) -> tuple[int, int]:
    """The least and the greatest of some integers; of none, 0 and -1."""
    if values.size == 0:
        return 0, -1
    if not isinstance(values, Array):
        return int(values.min()), int(values.max())
    least, greatest = read_for_shape(EXTREMES(values), op)
    return int(least), int(greatest)
