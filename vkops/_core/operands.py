"""Turns what users pass (arrays, NumPy arrays, lists, numbers) into a primitive's operands."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vkops import _dtypes
from vkops._array import Array, download, from_host
from vkops._array.host import refuse_masked
from vkops._core.interpreter import Operand
from vkops._default_dtype import rule_of
from vkops._dtypes import DType, Promotable
from vkops._promotion import Rule, type_of
from vkops._runtime.device import Device, DeviceLike, default_device
from vkops._symbolic import as_index
from vkops._tracing import TracedFloat


def device_of(values: Iterable[object]) -> Device:
    """The device of the first array among the values, or else the default."""
    for value in values:
        if isinstance(value, Array):
            return value._device
    return default_device()


def device_like(device: DeviceLike, like: object) -> DeviceLike:
    """What a creation function's `device=` and `like=` ask for; None if neither names a device."""
    return like._device if device is None and isinstance(like, Array) else device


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

    Under the float32 rule, host floats have double precision only if one of the arrays has.
    """
    if all(isinstance(value, Array) for value in values):
        return list(values)
    device, double = device_of(values), _has_double(values)
    rule = rule_of(device)
    values = tuple(without_mixed_signs(values, device))
    weak = not (rule.is_numpy or double) and any(isinstance(v, (Array, np.ndarray)) for v in values)
    narrowed: dict[type, DType] = {}
    if weak:
        narrowed = {np.float64: _dtypes.float32, np.complex128: _dtypes.complex64}
    return [
        v if isinstance(v, Array) else from_host(v, narrowed.get(type_of(v)), device, double)
        for v in values
    ]


def without_mixed_signs(values: Sequence[Any], device: Device) -> Sequence[Any]:
    """Without int64, makes the host's uint64 that fits int32, where it meets a signed array.

    As uint32 it would need int64 to meet that.
    """
    if device._default_int is _dtypes.int64 or not any(
        isinstance(v, (Array, np.ndarray)) and v.dtype.kind == "i" for v in values
    ):
        return values

    def fits(v: Any) -> bool:
        on_host = type(v) in (np.ndarray, np.uint64)
        return on_host and v.dtype == _dtypes.uint64 and bool(v.max(initial=0) < 2**31)

    return [v.astype(_dtypes.int32) if fits(v) else v for v in values]


def _has_double(values: Iterable[object]) -> bool:
    return any(isinstance(v, (Array, np.ndarray)) and v.dtype.char in "dD" for v in values)


def classify(
    values: Sequence[Any], device: Device, rule: Rule | None = None
) -> tuple[list[Any], tuple[Promotable, ...]]:
    """The values with all but the scalars made arrays, and how each promotes under a rule.

    That is by default the rule that holds on the device.
    """
    if device._default_int is not _dtypes.int64:
        values = without_mixed_signs(values, device)
    operands, promotables = list(values), []
    for index, value in enumerate(values):
        if isinstance(value, Array):
            promotable: Promotable | None = value._view.dtype
        elif type(value) is float or type(value) is int:
            promotable = type(value)
        else:
            promotable = (rule or rule_of(device)).of_scalar(value)
        if promotable is None:
            operands[index] = array = from_host(value, None, device, _has_double(values))
            promotable = array.dtype
        promotables.append(promotable)
    return operands, tuple(promotables)


def as_scalar(value: Any, dtype: DType) -> Operand:
    """A host number as an operand. Use this and not `dtype.type`, so that jit can trace floats."""
    if isinstance(value, TracedFloat):
        # Each replay makes the call, and a float needs none of the checks below.
        is_float = value.kind in (float, np.float64)
        return TracedFloat(*((dtype.type, (value,)) if is_float else (as_scalar, (value, dtype))))
    if isinstance(value, (np.integer, np.ndarray)):
        refuse_masked(value)
        if value.dtype.kind in "iu" and dtype.kind == "i":
            # As in an assignment in NumPy, it raises if it does not fit.
            value = int(value)
    scalar: Operand = dtype.type(value)
    return scalar


def with_scalars_as(operands: Iterable[Any], dtype: DType) -> list[Operand]:
    """Classified operands, with each scalar converted. An integer that does not fit raises."""
    return [
        each
        if isinstance(each, Array)
        else as_scalar(as_index(each) if isinstance(each, np.integer) else each, dtype)
        for each in operands
    ]


def promote(*values: object) -> tuple[list[Operand], DType]:
    """The values as operands, and the dtype in which they meet, which the scalars now have."""
    device = device_of(values)
    operands, promotables = classify(values, device)
    dtype = rule_of(device).result_type(*promotables)
    return with_scalars_as(operands, dtype), dtype


def read_for_shape(array: Array, op: str) -> NDArray[Any]:
    """The values of a contiguous array on which the shape of `op`'s result depends."""
    return download(array, op)
