"""Turns what users pass (arrays, NumPy arrays, lists, numbers) into a primitive's operands."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vkops import _dtypes
from vkops._array import Array, download, from_host
from vkops._dtypes import DType, Promotable
from vkops._primitives.apply import Operand
from vkops._runtime.device import Device, default_device
from vkops._tracing import TracedFloat


def device_of(values: Iterable[object]) -> Device:
    """The device of the first array among the values, or else the default."""
    for value in values:
        if isinstance(value, Array):
            return value._device
    return default_device()


def as_array(value: object, device: Device | None = None) -> Array:
    """An array as it is; anything else uploaded, to the default device unless one is given."""
    if isinstance(value, Array):
        return value
    return from_host(value, None, device or default_device())


def on_one_device(*values: object) -> list[Array]:
    """The values as arrays. Those on the host go to the device of the others."""
    device = device_of(values)
    return [as_array(value, device) for value in values]


def as_arrays(*values: Any) -> list[Array]:
    """`on_one_device`, for values that will meet in one dtype.

    Floats from the host have double precision if one of the arrays has, and only then.
    """
    if all(isinstance(value, Array) for value in values):
        return list(values)
    if any(isinstance(value, (Array, np.ndarray)) for value in values):
        values = tuple(v.item() if type(v) in (np.float64, np.complex128) else v for v in values)
    device, double = device_of(values), _has_double(values)
    return [v if isinstance(v, Array) else from_host(v, None, device, double) for v in values]


def _has_double(values: Iterable[object]) -> bool:
    return any(isinstance(v, (Array, np.ndarray)) and v.dtype.char in "dD" for v in values)


def classify(values: Sequence[Any], device: Device) -> tuple[list[Any], tuple[Promotable, ...]]:
    """The values with all but the scalars made arrays, and how each of them promotes."""
    operands, promotables = list(values), []
    for index, value in enumerate(values):
        if isinstance(value, Array):
            promotable: Promotable | None = value._view.dtype
        else:
            scalar_type: type = type(value)
            promotable = _dtypes.promotable_of_scalar(scalar_type)
        if promotable is None:
            operands[index] = array = from_host(value, None, device, _has_double(values))
            promotable = array.dtype
        promotables.append(promotable)
    return operands, tuple(promotables)


def as_scalar(value: Any, dtype: DType) -> Operand:
    """A host number as an operand. Use this and not `dtype.type`, so that jit can trace floats."""
    scalar: Operand = value.astype(dtype) if isinstance(value, TracedFloat) else dtype.type(value)
    return scalar


def with_scalars_as(operands: Iterable[Any], dtype: DType) -> list[Operand]:
    """Classified operands, with each scalar converted. An integer that does not fit raises."""
    return [each if isinstance(each, Array) else as_scalar(each, dtype) for each in operands]


def promote(*values: object) -> tuple[list[Operand], DType]:
    """The values as operands, and the dtype in which they meet, which the scalars now have."""
    device = device_of(values)
    operands, promotables = classify(values, device)
    dtype = _dtypes.result_type(*promotables, default_int=device._default_int)
    return with_scalars_as(operands, dtype), dtype


def read_for_shape(array: Array, op: str) -> NDArray[Any]:
    """The values of a contiguous array on which the shape of `op`'s result depends."""
    return download(array, op)
