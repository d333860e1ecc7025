"""Turns the indices and the values that users pass into operands."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from vkops import _dtypes
from vkops._array import Array, as_numpy, from_host, upload
from vkops._core.interpreter import Operand
from vkops._core.operands import as_array, as_scalar
from vkops._kernels.indexing.selection import Indexing
from vkops._ops.indexing.slicing import SLICE
from vkops._runtime.device import Device
from vkops._tracing import NeedsValue

# Indices stay on the host until their axis is known, so that they can be checked there.
Indices: TypeAlias = Array | NDArray[Any]


def as_indices(values: object, op: str, kinds: str = "iu") -> Indices:
    """An array, on either side, whose dtype is one of `kinds`."""
    try:
        indices = values if isinstance(values, Array) else as_numpy(values)
    except NeedsValue:
        indices = as_array(values)
    if indices.size == 0 and not isinstance(values, (Array, np.ndarray)):
        return np.zeros(indices.shape, _dtypes.int32)
    if _dtypes.category_of(indices.dtype) not in kinds:
        wanted = "integers, slices, None, ... or booleans" if "b" in kinds else "integers"
        given = indices.dtype if indices.ndim or indices is values else type(values).__name__
        raise IndexError(f"{op}: indices must be {wanted}, not {given}")
    return indices


def index_operand(
    indices: Indices, size: int, device: Device, axis: int, op: str, wraps: bool = True
) -> Array:
    """Indices into an axis of this size, on the device. Those from the host are checked at once."""
    if isinstance(indices, Array):
        return indices
    for index in (int(indices.min()), int(indices.max())) if indices.size else ():
        if not (-size if wraps else 0) <= index < size:
            raise IndexError(
                f"{op}: index {index} is out of bounds for axis {axis} with size {size}"
            )
    return upload(indices.astype(_dtypes.int32), device)


def sole_index(indices: Indices, x: Array, how: Indexing) -> Array:
    """`index_operand` for the one axis of `how`."""
    (axis,) = how.axes
    return index_operand(indices, x.shape[axis], x.device, axis, how.op, how.wraps)


def value_operand(value: Any, x: Array, op: str) -> Operand:
    """What to write to `x`, less any leading axes of size 1. Host values take its dtype."""
    scalar_type: type = type(value)
    if _dtypes.promotable_of_scalar(scalar_type) is not None:
        return as_scalar(value, x.dtype)
    array = value if isinstance(value, Array) else from_host(value, x.dtype, x.device)
    _dtypes.check_cast(op, array.dtype, x.dtype)
    leading = next((axis for axis, size in enumerate(array.shape) if size != 1), array.ndim)
    return SLICE(array, key=(0,) * leading) if leading else array
