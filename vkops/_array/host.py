"""Moves values between the host and a device."""

import sys
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

import vkops
from vkops import _dtypes, _tracing
from vkops._array.core import Array, array_on
from vkops._array.dlpack import from_producer
from vkops._array.iterators import flatiter
from vkops._default_dtype import rule_of
from vkops._dtypes import DType, Promotable
from vkops._layout import MAX_RANK, check_limits, contiguous
from vkops._promotion import Rule, type_of
from vkops._runtime.device import Device
from vkops._tracing import TracedFloat, TracedHost

ArrayLike: TypeAlias = Array | npt.ArrayLike

_PYTHON_NUMBERS = (bool, int, float, complex)


def from_host(values: Any, dtype: DType | None, device: Device, double: bool = False) -> Array:
    """A new array of host values. Arrays and traced floats inside lists stay on the device.

    With `double`, Python's floats and complex numbers keep all their digits under either rule.
    """
    if type(values) is TracedHost:
        return vkops.asarray(values._vk_array, dtype, device=device, copy=True)
    if type(values) is flatiter:
        return vkops.asarray(values.copy(), dtype, device=device)
    if hasattr(values, "__array__") and not isinstance(values, TracedFloat):
        # Only once, since another library may compute or decode its values on each request.
        values = _by_protocol(values)
    leaves, rule = _Leaves(values), rule_of(device)
    if double and leaves.numbers & {float, complex}:
        leaves.dtypes.add(_dtypes.float64)
    if leaves.on_device:
        return _stacked(values, leaves.dtype(rule, dtype), device)
    host = leaves.converted(rule, dtype)
    if host.flags.c_contiguous or not host.flags.f_contiguous:
        return upload(host, device)
    return upload(host.T, device).T


def host_array(values: object, dtype: DType | None, device: Device) -> npt.NDArray[Any]:
    """`values` as a NumPy array, in the dtype that they would have on the device."""
    return _Leaves(values).converted(rule_of(device), dtype)


def as_numpy(values: Any, dtype: npt.DTypeLike | None = None) -> npt.NDArray[Any]:
    """`numpy.asarray` of a user's argument, which refuses a masked array wherever it is nested."""
    host = _by_protocol(values) if hasattr(values, "__array__") else values
    refuse_masked(host)
    return np.asarray(host, dtype)


def is_host_type(kind: type) -> bool:
    """Whether a type is that of NumPy's arrays, or of others' that NumPy can take in."""
    protocols = ("__array__", "__array_interface__", "__dlpack__")
    is_ours = kind.__module__.startswith("vkops")
    return not is_ours and any(hasattr(kind, name) for name in protocols)


def values_of(host: Any) -> npt.NDArray[Any]:
    """The values of an object of a host type, or with the buffer protocol."""
    by_dlpack = hasattr(host, "__dlpack__") and not hasattr(host, "__array__")
    return from_producer(host) if by_dlpack else _by_protocol(host)


def _by_protocol(host: Any) -> npt.NDArray[Any]:
    """`numpy.asanyarray`. PyTorch gives its bfloat16 only by DLPack."""
    try:
        values: npt.NDArray[Any] = np.asanyarray(host)
    except TypeError:
        if hasattr(host, "__dlpack__") and str(getattr(host, "dtype", "")).endswith("bfloat16"):
            return from_producer(host)
        raise
    return values


def refuse_masked(values: object, depth: int = 0) -> None:
    """Raise for a masked array, alone or in lists. Its hidden values would pass for data."""
    # NumPy imports the module on first use, so until then there is no such array.
    if (module := sys.modules.get("numpy.ma")) is None:
        return
    if isinstance(values, getattr(module, "MaskedArray", ())):
        raise TypeError(
            "a masked array is not supported, since vkops arrays have no mask; pass "
            "a.filled(value) or a.compressed(), or a.data with where=~a.mask"
        )
    if not isinstance(values, (list, tuple)) or depth > MAX_RANK:
        return
    if not set(map(type, values)).issubset(_PYTHON_NUMBERS):
        for item in values:
            refuse_masked(item, depth + 1)


class _Leaves:
    """What nested lists hold: the dtypes of arrays, and the types of Python numbers."""

    def __init__(self, values: object) -> None:
        self.values = values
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
            elif isinstance(item, (Array, flatiter)):
                self.on_device = True
                self.dtypes.add((item if isinstance(item, Array) else item.base).dtype)
            elif isinstance(item, TracedFloat):
                self.on_device = True
                if issubclass(kind := type_of(item), np.generic):
                    self.dtypes.add(_dtypes.as_dtype(kind))
                else:
                    self.numbers.add(int if issubclass(kind, int) else kind)
            elif isinstance(item, _PYTHON_NUMBERS) and not isinstance(item, np.generic):
                self.numbers.add(next(each for each in _PYTHON_NUMBERS if isinstance(item, each)))
            else:
                dtype = _dtypes.as_dtype(as_numpy(item).dtype)
                self.dtypes.add(dtype)
                # NumPy cannot take another library's bfloat16, so each is uploaded by itself.
                is_foreign = not isinstance(item, (np.ndarray, np.generic))
                self.on_device |= is_foreign and dtype == _dtypes.bfloat16

    def dtype(self, rule: Rule, wanted: DType | None) -> DType:
        """The wanted dtype, or else the one in which they meet; the default float for none."""
        if wanted is not None:
            for source in self.dtypes:
                _dtypes.check_cast("asarray", source, wanted)
            return wanted
        # Once they are in an array, NumPy's Python numbers are weak no more.
        numbers = map(rule.of_number, self.numbers) if rule.is_numpy else self.numbers
        found: list[Promotable] = [*self.dtypes, *numbers]
        return rule.of_host(rule.result_type(*found or [float]))

    def converted(self, rule: Rule, wanted: DType | None) -> npt.NDArray[Any]:
        """The values in `dtype`."""
        dtype = self.dtype(rule, wanted)
        if rule.integer == _dtypes.int32 and dtype in (_dtypes.int32, _dtypes.uint32):
            self._check_narrowing(rule, dtype)
        try:
            # From the Python values themselves, so that an integer that does not fit raises.
            return np.asarray(self.values, dtype)
        except OverflowError:
            # NumPy gives integers past int64 the dtype uint64, or with others float64.
            if wanted is None and rule.is_numpy and dtype == _dtypes.int64:
                host = np.asarray(self.values)
                if _dtypes.category_of(host.dtype) in "uf":
                    return host
            raise

    def _check_narrowing(self, rule: Rule, dtype: DType) -> None:
        """On a device without int64, refuses the 64-bit integers that 32 bits do not hold."""
        if all(rule.of_host(each) is each for each in self.dtypes):
            return
        host = np.asarray(self.values)
        least, most = (int(host.min()), int(host.max())) if host.size else (0, 0)
        # A cast that is asked for wraps, as it does from 32 bits.
        options = (
            np.iinfo(each)
            for each in (dtype, rule.of_host(host.dtype))
            if not _dtypes.is_floating(each)
        )
        if not any(limits.min <= least and most <= limits.max for limits in options):
            value = least if least < np.iinfo(dtype).min else most
            raise OverflowError(f"{value} does not fit {dtype}, and the device has no int64")


def _stacked(values: Any, dtype: DType, device: Device) -> Array:
    if isinstance(values, TracedFloat):
        return vkops.full((), values, dtype, device=device)
    return vkops.stack([vkops.asarray(each, dtype, device=device) for each in values])


def bytes_of(host: npt.NDArray[Any]) -> memoryview:
    """A contiguous array's memory. The buffer protocol has no format for bfloat16."""
    return (host.view(np.uint16) if host.dtype == _dtypes.bfloat16 else host).data


def upload(host: npt.NDArray[Any], device: Device) -> Array:
    """A copy of a NumPy array on the device."""
    dtype = _dtypes.as_dtype(host.dtype)
    device._require_dtype(dtype)
    view = contiguous(host.shape, dtype)
    buffer = device._handle.allocate(host.nbytes)
    device._handle.upload(buffer, bytes_of(np.ascontiguousarray(host, dtype)))
    array, recorder = array_on(device, buffer, 0, view), _tracing.state.recorder
    return array if recorder is None else recorder.constant(array)


def download(
    array: Array, op: str = "reading a value (item, bool, float, print, numpy.asarray)"
) -> npt.NDArray[Any]:
    """A copy of a contiguous array on the host, once the work queued on its device is done."""
    _tracing.refuse_read(array._buffer, op)
    view = array._view
    host = np.empty(view.shape, view.dtype)
    start = array._base + view.offset * view.dtype.itemsize
    array._device._handle.download(array._buffer, start, bytes_of(host))
    return host
