"""What flows along a graph's edges, and where it is kept.

A tensor is a vkops array. Only a small one that follows from shapes and constants alone is a NumPy
array, so that a trace knows its value. A sequence is a list, and an absent optional is None.
"""

from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np

import vkops as vk
from vkops._dtypes import DType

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
    """float16 as float32, for steps whose range or rounding needs it."""
    return x.astype(vk.float32) if x.dtype == vk.float16 else x


def root(total: vk.Array, p: int) -> vk.Array:
    """A norm from its sum of powers. At zero its gradient is zero, and not NaN."""
    if total.requires_grad and vk.is_grad_enabled():
        # `where` passes no gradient to the values that it leaves out, not even an infinite one.
        total = vk.where(total == 0, 0, total)
    return vk.sqrt(total) if p == 2 else total ** (1 / p)


def only(values: Any) -> Any:
    """The number in a scalar input, which exporters also write as a tensor of one element."""
    return np.asarray(values).item()


class Placement:
    """The device that a model runs on, and the dtypes that stand there for the model's own."""

    def __init__(self, device: vk.Device, floats: Iterable[tuple[DType, DType]] = ()) -> None:
        self.device = device
        self._stored = dict(floats)
        if "int64" not in vk.__array_namespace_info__().dtypes(device=device):
            self._stored[vk.int64] = vk.int32
        self._pinned: dict[int, tuple[Tensor, vk.Array]] = {}

    def stored(self, dtype: DType) -> DType:
        return self._stored.get(dtype, dtype)

    def converted(self, x: vk.Array) -> vk.Array:
        """In its stored dtype. Masks hold the lowest float32, so finite values stay finite."""
        dtype = self.stored(x.dtype)
        if dtype == x.dtype:
            return x
        if dtype.itemsize > x.itemsize:
            return x.astype(dtype)
        top = float(np.finfo(dtype).max)
        return vk.where(vk.isinf(x), x, vk.clip(x, -top, top)).astype(dtype)

    def on_device(self, value: Value) -> Value:
        if isinstance(value, list):
            return [self.on_device(each) for each in value]
        if not isinstance(value, np.ndarray):
            return value
        if pinned := self._pinned.get(id(value)):
            return pinned[1]
        return self.converted(self.upload(value))

    def upload(self, host: Tensor) -> vk.Array:
        """A copy on the device, with floats in their own dtype."""
        if host.dtype.kind == "i" and (dtype := self.stored(host.dtype)) != host.dtype:
            host = np.clip(host, np.iinfo(dtype).min, np.iinfo(dtype).max).astype(dtype)
        return vk.asarray(host, device=self.device)

    def pin(self, constant: Tensor) -> None:
        """Keep a host constant on the device too, so that no run uploads it."""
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
