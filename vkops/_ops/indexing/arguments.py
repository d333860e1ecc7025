"""Turns the indices and the values that users pass into operands."""

from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from vkops import _dtypes
from vkops._array import Array, as_numpy, from_host, upload
from vkops._core.interpreter import Operand
from vkops._core.operands import as_array, as_scalar, device_of
from vkops._kernels.indexing.selection import Indexing
from vkops._ops.indexing.slicing import SLICE
from vkops._runtime.device import Device
from vkops._tracing import NeedsValue

# Indices stay on the host until their axis is known, so that they can be checked there.
Indices: TypeAlias = Array | NDArray[Any]
# What becomes of an index that is out of range.
Mode: TypeAlias = Literal["raise", "wrap", "clip"]


def either_side(values: object) -> Indices:
    """An array on the host, unless the values are on the device or traced."""
    if isinstance(values, (list, tuple)) and any(isinstance(each, Array) for each in values):
        return as_array(values, device_of(values))
    try:
        return values if isinstance(values, Array) else as_numpy(values)
    except NeedsValue:
        return as_array(values)


def as_indices(values: object, op: str, kinds: str = "iu") -> Indices:
    """An array, on either side, whose dtype is one of `kinds`."""
    indices = either_side(values)
    if indices.size == 0 and not isinstance(values, (Array, np.ndarray)):
        return np.zeros(indices.shape, _dtypes.int32)
    if _dtypes.category_of(indices.dtype) not in kinds:
        wanted = "integers or booleans" if "b" in kinds else "integers"
        given = indices.dtype if indices.ndim or indices is values else type(values).__name__
        raise IndexError(f"{op}: indices must be {wanted}, not {given}")
    return indices


def as_integers(values: object, op: str) -> Indices:
    """Integers or booleans, for the functions in which NumPy refuses floats with a TypeError."""
    integers = as_indices(values, op, "biufc")
    if _dtypes.is_inexact(integers.dtype):
        raise TypeError(f"{op}: indices must be integers, not {integers.dtype}")
    return integers


def in_mode(indices: Indices, size: int, mode: Mode, op: str) -> Indices:
    """Integers or booleans as indices, wrapped or clipped into an axis unless `mode` is "raise"."""
    if mode not in ("raise", "wrap", "clip"):
        raise ValueError(f"{op}: mode must be 'raise', 'wrap' or 'clip', not {mode!r}")
    stays = mode == "raise" or size == 0
    if indices.dtype.kind == "b" or (indices.itemsize < 4 and not stays):
        indices = indices.astype(_dtypes.int32)
    return indices if stays else indices % size if mode == "wrap" else indices.clip(0, size - 1)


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
