"""Moves values between the host and a device."""

from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

from vkops import _dtypes, _tracing
from vkops._array.core import Array
from vkops._dtypes import DType
from vkops._layout import contiguous
from vkops._runtime.device import Device

ArrayLike: TypeAlias = Array | npt.ArrayLike


def host_array(values: object, dtype: DType | None, device: Device) -> npt.NDArray[Any]:
    """`values` as a NumPy array. Python numbers take vkops's default dtypes; arrays keep theirs."""
    if dtype is None:
        host = np.asarray(values)
        dtype = _dtypes.as_dtype(host.dtype)
        if not _holds_python_numbers(values):
            return host
        defaults = {"f": _dtypes.float32, "c": _dtypes.complex64}
        dtype = device._default_int if dtype == _dtypes.int64 else defaults.get(dtype.kind, dtype)
        if dtype.kind != "i" or dtype == host.dtype:
            return host.astype(dtype, copy=False)
    elif not _holds_python_numbers(values):
        _dtypes.as_dtype(np.asarray(values).dtype)
    # From the Python values themselves, so that an integer that does not fit raises.
    return np.asarray(values, dtype)


def _holds_python_numbers(values: object) -> bool:
    """Whether `values` is a Python number or nested sequences of them, going by the first."""
    while isinstance(values, (list, tuple, range)):
        if not values:
            return True
        values = values[0]
    return isinstance(values, (int, float, complex)) and not isinstance(values, np.generic)


def upload(host: npt.NDArray[Any], device: Device) -> Array:
    """A copy of a NumPy array on the device."""
    dtype = _dtypes.as_dtype(host.dtype)
    device._require_dtype(dtype)
    view = contiguous(host.shape, dtype)
    buffer = device._handle.allocate(host.nbytes)
    device._handle.upload(buffer, 0, np.ascontiguousarray(host, dtype).data)
    array, recorder = Array(device, buffer, 0, view), _tracing.state.recorder
    return array if recorder is None else recorder.constant(array)


def download(
    array: Array, op: str = "reading a value (item, bool, float, print, numpy.asarray)"
) -> npt.NDArray[Any]:
    """A copy of a contiguous array on the host, once the work queued on its device is done."""
    _tracing.refuse_read(array._buffer, op)
    view = array._view
    host = np.empty(view.shape, view.dtype)
    start = array._base + view.offset * view.dtype.itemsize
    array._device._handle.download(array._buffer, start, host.data)
    return host
