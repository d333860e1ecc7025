"""Differences between neighbours."""

from typing import SupportsIndex

from vkops import _dtypes
from vkops._array import Array, ArrayLike
from vkops._core.operands import as_array, as_arrays, device_of, promote
from vkops._default_dtype import rule_of
from vkops._kernels.elementwise.pointwise import FILL
from vkops._layout import as_axis
from vkops._ops.arguments import as_count
from vkops._ops.elementwise.arithmetic import subtract
from vkops._ops.elementwise.comparison import not_equal
from vkops._ops.joining import concat
from vkops._ops.manipulation import broadcast_to, slice_along

__all__ = ["diff"]


def diff(
    x: ArrayLike,
    /,
    n: SupportsIndex = 1,
    axis: SupportsIndex = -1,
    prepend: ArrayLike | None = None,
    append: ArrayLike | None = None,
) -> Array:
    """Each element along `axis` less the one before it, `n` times over. Bools give `!=`.

    `prepend` and `append` are joined to the axis first, and a scalar fills one slice of it. As in
    NumPy, `n=0` gives `x` itself.
    """
    times = as_count("diff", "n", n)
    array = as_array(x, device_of((prepend, append)))
    along = as_axis(axis, array.ndim, "diff")
    if times == 0:
        return array
    pieces = [_piece(each, array, along) for each in (prepend, array, append) if each is not None]
    result = concat(pieces, along) if len(pieces) > 1 else array
    step = not_equal if result.dtype.kind == "b" else subtract
    for _ in range(min(times, max(result.shape[along], 1))):
        result = step(slice_along(result, along, 1, None), slice_along(result, along, None, -1))
    return result


def _piece(value: ArrayLike, array: Array, axis: int) -> Array:
    """What to join to `array`. In NumPy no scalar is weak here, so small integers widen."""
    shape = (*array.shape[:axis], 1, *array.shape[axis + 1 :])
    scalar_type: type = type(value)
    weak = _dtypes.promotable_of_scalar(scalar_type)
    widens = weak is int and not _dtypes.is_inexact(array.dtype) and array.dtype != _dtypes.uint64
    if weak is not None and not (widens or rule_of(array.device).is_numpy):
        (_, scalar), dtype = promote(array, value)
        return FILL(scalar, shape=shape, dtype=dtype, device=array.device)
    _, piece = as_arrays(array, value)
    return piece if piece.ndim else broadcast_to(piece, shape)
