"""The arguments that reductions and running reductions have in common."""

from collections.abc import Hashable

from numpy.typing import DTypeLike

from vkops._array import Array, ArrayLike
from vkops._core.interpreter import Operand
from vkops._core.operands import as_array
from vkops._core.primitive import Primitive, apply
from vkops._dtypes import DType, as_dtype, check_cast, is_inexact, promote_types, real_dtype
from vkops._layout import ShapeLike, as_axes, broadcast_shapes
from vkops._ops.arguments import delivered
from vkops._ops.elementwise.choice import WHERE
from vkops._ops.manipulation import broadcast_to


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
    axes = tuple(sorted(as_axes(axis, array.ndim, primitive.name)))
    result = apply(
        primitive,
        [array, *scalars],
        (("axes", axes), ("keepdims", bool(keepdims)), *params.items()),
    )
    return delivered(primitive.name, result[0], out)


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


def masked(op: str, array: Array, where: ArrayLike, neutral: ArrayLike) -> Array:
    """The array, with `neutral` in the places that a `where=` argument leaves out."""
    return array if where is True else WHERE(as_mask(op, where, array), array, neutral)


def requested_dtype(op: str, array: Array, dtype: DTypeLike) -> DType:
    """A `dtype=` argument, which the array's values must survive being cast to."""
    wanted = as_dtype(dtype)
    check_cast(op, array.dtype, wanted)
    return wanted
