"""Statistics of the sorted values."""

import math

from vkops._array import Array, ArrayLike
from vkops._core.operands import as_array
from vkops._dtypes import is_floating
from vkops._layout import ShapeLike, as_axes
from vkops._ops.elementwise.choice import where
from vkops._ops.elementwise.representation import isnan
from vkops._ops.manipulation import expand_dims, moveaxis, reshape
from vkops._ops.sorting import sort
from vkops._ops.statistics.moments import mean

__all__ = ["median"]


def median(x: ArrayLike, /, axis: ShapeLike | None = None, *, keepdims: bool = False) -> Array:
    """The middle value, or the mean of the middle two; NaN if there is one, or no value at all."""
    array = as_array(x)
    axes = as_axes(axis, array.ndim, "median")
    kept, count = array.ndim - len(axes), math.prod(array.shape[each] for each in axes)
    moved = moveaxis(array, axes, range(kept, array.ndim))
    lines = sort(reshape(moved, (*moved.shape[:kept], count)))
    result = mean(lines[..., (count - 1) // 2 : count // 2 + 1], -1)
    if count and is_floating(array.dtype):
        result = where(isnan(lines[..., -1]), math.nan, result)
    return expand_dims(result, axes) if keepdims else result
