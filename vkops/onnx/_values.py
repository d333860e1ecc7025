"""What flows along a graph's edges, and where it is kept.

A tensor is a vkops array. Only a small one that follows from shapes and constants alone is a NumPy
array, so that a trace knows its value. A sequence is a list, and an absent optional is None.
"""

import contextlib
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np

import vkops as vk
from vkops._dtypes import (
    DType,
    float32,
    int32,
    int64,
    is_floating,
    is_narrow,
    limits_of,
    uint32,
    uint64,
)
from vkops.onnx._integers import narrowed, with_narrow_limits

# The most elements of a tensor on the host: twice the highest rank, as in Pad's `pads`.
HOST_LIMIT = 64

Value: TypeAlias = Any
# A vkops array or a NumPy array, for code that serves both.
Tensor: TypeAlias = Any


def namespace(x: Tensor) -> Any:
    return np if isinstance(x, np.ndarray) else vk


def normalized(axis: int, ndim: int) -> int:
    return int(np.lib.array_utils.normalize_axis_index(axis, ndim))


def along(axis: int, index: Any) -> tuple[Any, ...]:
    """The key that applies `index` to one axis, which counts from the front."""
    return (*[slice(None)] * axis, index, ...)


def spread(vector: Tensor, axis: int, ndim: int) -> Tensor:
    """A vector, shaped to broadcast along one axis."""
    return vector.reshape((-1,) + (1,) * (ndim - 1 - normalized(axis, ndim)))


def widened(x: vk.Array) -> vk.Array:
    """A narrow float as float32, for steps whose range or rounding needs it."""
    return x.astype(float32) if is_narrow(x.dtype) else x


def is_trained(x: Tensor) -> bool:
    return isinstance(x, vk.Array) and x.requires_grad and vk.is_grad_enabled()


def root(total: vk.Array, p: int) -> vk.Array:
    """A norm from its sum of powers. At zero its gradient is zero, and not NaN."""
    if is_trained(total):
        # `where` passes no gradient to the values that it leaves out, not even an infinite one.
        total = vk.where(total == 0, 0, total)
    return vk.sqrt(total) if p == 2 else total ** (1 / p)


def only(values: Any) -> Any:
    """The number in a scalar input, which exporters also write as a tensor of one element."""
    return np.asarray(values).item()


class Placement:
    """The device that a model runs on, and the dtypes that stand there for the model's own.

    Attributes:
        stand_ins: The dtypes that stand for 64-bit integers, on a device without those.
        narrow_floats: Those that the model has itself.
        may_fault: A kernel that reports errors, such as a bad index, has been queued for the model.
    """

    def __init__(self, device: vk.Device, floats: Iterable[tuple[DType, DType]] = ()) -> None:
        self.device = device
        self._stored = dict(floats)
        self.stand_ins: set[DType] = set()
        self.narrow_floats: set[DType] = set()
        self.expect({int64})
        self.may_fault = False
        self._pinned: dict[int, tuple[Tensor, vk.Array]] = {}

    def expect(self, dtypes: set[DType]) -> None:
        """Make ready for a model that has these dtypes."""
        self.narrow_floats.update(filter(is_narrow, dtypes))
        for wide, narrow in ((int64, int32), (uint64, uint32)):
            if wide in dtypes and "int64" not in self.device.features:
                self._stored[wide] = narrow
                self.stand_ins.add(narrow)

    def stored(self, dtype: DType) -> DType:
        return self._stored.get(dtype, dtype)

    def converted(self, x: vk.Array) -> vk.Array:
        """In its stored dtype."""
        dtype = self.stored(x.dtype)
        return x if dtype == x.dtype else x.astype(dtype)

    def on_device(self, value: Value) -> Value:
        if isinstance(value, list):
            return [self.on_device(each) for each in value]
        if not isinstance(value, np.ndarray):
            return value
        if pinned := self._pinned.get(id(value)):
            return pinned[1]
        return self.converted(self.upload(self._saturated(value)))

    def _saturated(self, constant: Tensor) -> Tensor:
        """The ends of a dtype's range, as in a mask or a bound, become those of the stored one."""
        dtype = self.stored(constant.dtype)
        if dtype.itemsize >= constant.itemsize:
            return constant
        if not is_floating(dtype):
            return with_narrow_limits(constant) if dtype.kind == "i" else constant
        at_end = abs(constant) == limits_of(constant.dtype).max
        return np.where(at_end, np.sign(constant) * limits_of(dtype).max, constant)

    def fed(self, name: str, value: Value) -> Value:
        """An input, on the device."""
        if isinstance(value, list):
            return [self.fed(name, each) for each in value]
        if not isinstance(value, np.ndarray) or id(value) in self._pinned:
            return self.on_device(value)
        return self.converted(self.upload(value, f"input {name!r}"))

    def upload(self, host: Tensor, subject: str = "a tensor of the model") -> vk.Array:
        """A copy on the device, with floats in their own dtype."""
        if host.dtype.kind in "iu" and (dtype := self.stored(host.dtype)) != host.dtype:
            host = narrowed(host, dtype, subject)
        return vk.asarray(host, device=self.device)

    def pin(self, constant: Tensor) -> None:
        """Keep a host constant on the device too, so that no run uploads it."""
        # One that does not fit may only ever be needed on the host.
        with contextlib.suppress(OverflowError):
            self._pinned[id(constant)] = constant, self.on_device(constant)

    def together(self, values: Sequence[Value]) -> list[Value]:
        """All on the host if they are already, and otherwise all on the device."""
        if any(isinstance(value, vk.Array) for value in values):
            return [self.on_device(value) for value in values]
        return list(values)

    def settled(self, result: Value) -> Value:
        """An op's result, where and as it is kept."""
        if isinstance(result, vk.Array):
            return self.converted(result)
        if isinstance(result, (np.ndarray, np.generic)):
            return np.asarray(result) if result.size <= HOST_LIMIT else self.on_device(result)
        return result
