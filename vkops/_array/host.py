"""Moves values between the host and a device."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

import vkops
from vkops import _dtypes, _tracing
from vkops._array.core import Array
from vkops._dtypes import DType, Promotable
from vkops._layout import MAX_RANK, check_limits, contiguous
from vkops._runtime.device import Device
from vkops._tracing import TracedFloat

ArrayLike: TypeAlias = Array | npt.ArrayLike

_PYTHON_NUMBERS = (bool, int, float, complex)


def from_host(values: Any, dtype: DType | None, device: Device, double: bool = False) -> Array:
    """A new array of host values. Arrays and traced floats inside lists stay on the device.

    With `double`, Python's floats and complex numbers keep all their digits.
    """
    if hasattr(values, "__array__") and not isinstance(values, TracedFloat):
        # Only once, since another library may compute or decode its values on each request.
        values = np.asarray(values)
    leaves = _Leaves(values)
    if double and leaves.numbers & {float, complex}:
        leaves.dtypes.add(_dtypes.float64)
    dtype = leaves.dtype(device, dtype)
    if leaves.on_device:
        return _stacked(values, dtype, device)
    # From the Python values themselves, so that an integer that does not fit raises.
    host = np.asarray(values, dtype)
    if host.flags.c_contiguous or not host.flags.f_contiguous:
        return upload(host, device)
    return upload(host.T, device).T


def host_array(values: object, dtype: DType | None, device: Device) -> npt.NDArray[Any]:
    """`values` as a NumPy array. Python numbers take vkops's default dtypes; arrays keep theirs."""
    return np.asarray(values, _Leaves(values).dtype(device, dtype))


class _Leaves:
    """What nested lists hold: the dtypes of arrays, and the types of Python numbers."""

    def __init__(self, values: object) -> None:
        self.dtypes: set[DType] = set()
        self.numbers: set[type] = set()
        self.on_device = False
        self._visit([values], 0)

    def _visit(self, items: Sequence[Any], depth: int) -> None:
        if depth > MAX_RANK:
            raise ValueError(f"an array has at most {MAX_RANK} dimensions; the lists nest deeper")
        if isinstance(items, range):
            # It takes no memory, however long it is, and the walk below would take hours.
            check_limits((len(items),))
        types = set(map(type, items))
        self.numbers.update(types.intersection(_PYTHON_NUMBERS))
        if types.issubset(_PYTHON_NUMBERS):
            return
        for item in items:
            if isinstance(item, (list, tuple, range)):
                self._visit(item, depth + 1)
            elif isinstance(item, Array):
                self.on_device = True
                self.dtypes.add(item.dtype)
            elif isinstance(item, TracedFloat):
                self.on_device = True
                self.numbers.add(float)
            elif isinstance(item, _PYTHON_NUMBERS) and not isinstance(item, np.generic):
                self.numbers.add(next(each for each in _PYTHON_NUMBERS if isinstance(item, each)))
            else:
                self.dtypes.add(_dtypes.as_dtype(np.asarray(item).dtype))

    def dtype(self, device: Device, wanted: DType | None) -> DType:
        """The wanted dtype, or else the one in which they meet; float32 if there are none."""
        if wanted is not None:
            for source in self.dtypes:
                _dtypes.check_cast("asarray", source, wanted)
            return wanted
        found: list[Promotable] = [*self.dtypes, *self.numbers]
        return _dtypes.result_type(*found or [float], default_int=device._default_int)


def _stacked(values: Any, dtype: DType, device: Device) -> Array:
    if isinstance(values, TracedFloat):
        return vkops.full((), values, dtype, device=device)
    return vkops.stack([vkops.asarray(each, dtype, device=device) for each in values])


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
