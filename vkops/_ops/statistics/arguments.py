"""The arguments that reductions and running reductions have in common."""

import operator
from collections.abc import Hashable
from typing import Any

from numpy.typing import DTypeLike

from vkops._array import Array, ArrayLike
from vkops._core.interpreter import Operand
from vkops._core.operands import as_array
from vkops._core.primitive import Primitive, apply
from vkops._dtypes import DType, as_dtype, check_cast, is_inexact, promote_types, real_dtype
from vkops._kernels.reduce.checking import CHECK_VALUES
from vkops._kernels.reduce.reductions import ANY
from vkops._layout import ShapeLike, as_axes, broadcast_shapes, is_sequence
from vkops._ops.arguments import delivered
from vkops._ops.creation import full
from vkops._ops.elementwise.choice import WHERE
from vkops._ops.manipulation import broadcast_to
from vkops._tracing import is_tracing


def reduced_axes(axis: Any, ndim: int, op: str) -> tuple[int, ...]:
    """`as_axes`, but as in NumPy's reductions a 0-d array takes a lone 0 or -1 for no axis."""
    if ndim == 0 and axis is not None and not is_sequence(axis) and operator.index(axis) in (0, -1):
        return ()
    return as_axes(axis, ndim, op)


def reduced(
    primitive: Primitive,
    array: Array,
    axis: ShapeLike | None,
    out: Array | None,
    keepdims: bool,
    *scalars: Operand,
    **params: Hashable,
) -> Array:
    """Apply a reduction to a user's arguments."""
    axes = tuple(sorted(reduced_axes(axis, array.ndim, primitive.name)))
    result = apply(
        primitive,
        [array, *scalars],
        (("axes", axes), ("keepdims", bool(keepdims)), *params.items()),
    )
    return delivered(primitive.name, result[0], out)


def unless_any(failed: Array, x: Array, error: Exception) -> Array:
    """`x`, or the error if any of `failed` is true.

    A trace cannot look, so under jit the next read-back raises it, as a ValueError.
    """
    if is_tracing():
        return CHECK_VALUES(failed, x, message=str(error))
    if reduced(ANY, failed, None, None, False):
        raise error
    return x


def total_dtype(op: str, array: Array, dtype: DTypeLike | None, out: Array | None) -> DType:
    """The dtype of a sum or a product: as asked, or else with integers widened to the default."""
    if dtype is not None:
        return requested_dtype(op, array, dtype)
    kind, size = array.dtype.kind, array.device._default_int.itemsize
    if is_inexact(array.dtype):
        return as_precise_as(out, array.dtype)
    return as_dtype(f"{'u' if kind == 'u' else 'i'}{size}")


def as_precise_as(out: Array | None, dtype: DType) -> DType:
    """A floating dtype, widened so that nothing is rounded that `out` could hold."""
    return promote_types(dtype, real_dtype(out.dtype)) if isinstance(out, Array) else dtype


def as_mask(op: str, where: ArrayLike, array: Array) -> Array:
    """A `where=` argument, in the shape of the array."""
    mask = as_array(where, array.device)
    if mask.dtype.kind != "b":
        raise TypeError(f"{op}: where must have dtype bool, not {mask.dtype}")
    if broadcast_shapes(op, mask.shape, array.shape) != array.shape:
        raise ValueError(f"{op}: where has shape {mask.shape} but the array has {array.shape}")
    return broadcast_to(mask, array.shape)


def as_initial(op: str, initial: ArrayLike | None, dtype: DType, array: Array) -> Array | None:
    """An `initial=` argument, as a 0-d array."""
    if initial is None:
        return None
    if isinstance(initial, (list, tuple)) or getattr(initial, "shape", None):
        raise ValueError(f"{op}: initial must be a scalar, not of shape {as_array(initial).shape}")
    return full((), initial, dtype, device=array.device)


def masked(op: str, array: Array, where: ArrayLike, neutral: ArrayLike) -> Array:
    """The array, with `neutral` in the places that a `where=` argument leaves out."""
    return array if where is True else WHERE(as_mask(op, where, array), array, neutral)


def requested_dtype(op: str, array: Array, dtype: DTypeLike) -> DType:
    """A `dtype=` argument, which the array's values must survive being cast to."""
    wanted = as_dtype(dtype)
    check_cast(op, array.dtype, wanted)
    return wanted
