"""A filter's coefficients as they come, and the dtype in which they meet a signal."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from vkops import _dtypes
from vkops._array import Array
from vkops._array.host import as_numpy, upload
from vkops._core.operands import as_array
from vkops._default_dtype import rule_of
from vkops._dtypes import DType
from vkops._ops.arguments import holds_device_values
from vkops._ops.data_types import astype
from vkops._runtime.device import Device
from vkops._tracing import Unreplayable, is_tracing, state

Values = NDArray[Any]


def as_taps(op: str, values: Any, device: Device) -> Array | Values:
    """Coefficients where they are. Those on the host keep all their digits."""
    if holds_device_values(values):
        return as_array(values, device)
    host = as_numpy(values)
    if host.dtype.kind not in "biufc" and host.dtype != _dtypes.bfloat16:
        raise NotImplementedError(f"{op}: coefficients must be numbers, not {host.dtype}")
    return host


def in_doubles(op: str, taps: Array | Values) -> Values:
    """Coefficients on the host, as float64 or complex128."""
    if isinstance(taps, Array):
        if taps.requires_grad and state.grad_enabled:
            raise RuntimeError(f"{op} is not differentiable in its coefficients; detach them")
        if is_tracing():
            raise Unreplayable(f"{op} reads its coefficients from the device")
        taps = np.asarray(taps.detach())
    return taps.astype(complex if taps.dtype.kind == "c" else float)


def dtype_of(taps: Array | Values, device: Device) -> DType:
    """How coefficients promote. Under the float32 rule, the host's bring no double precision."""
    if isinstance(taps, Array):
        return taps.dtype
    rule = rule_of(device)
    if taps.dtype.kind in "fc":
        return min(taps.dtype.newbyteorder("="), like_kind(rule.real, taps.dtype))
    return rule.of_host(_dtypes.as_dtype(taps.dtype))


def result_dtype(device: Device, *operands: Array | Values) -> DType:
    """The floating dtype in which signals and coefficients meet."""
    rule, dtypes = rule_of(device), [dtype_of(each, device) for each in operands]
    if not any(map(_dtypes.is_inexact, dtypes)):
        return rule.real
    return rule.result_type(*dtypes)


def like_kind(real: DType, *others: DType) -> DType:
    """A dtype, made complex if one of the others is."""
    is_complex = any(each.kind == "c" for each in others)
    return _dtypes.promote_types(real, _dtypes.complex64) if is_complex else real


def widest(dtype: DType, device: Device) -> DType:
    """The device's most precise dtype of this kind."""
    return like_kind(device._widest_float, dtype)


def on_device(taps: Array | Values, dtype: DType, device: Device) -> Array:
    """Coefficients in a dtype."""
    if isinstance(taps, Array):
        return astype(taps, dtype, copy=False)
    with np.errstate(over="ignore"):
        return upload(taps.astype(dtype), device)
