"""The Array class: its data, its attributes, and its methods."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

import vkops
from vkops._array.operators import Operators
from vkops._dtypes import DType
from vkops._layout import Shape, ShapeLike, View, split_offset
from vkops._runtime import _native
from vkops._runtime.device import Device, DeviceLike


class Array(Operators):
    """An n-dimensional array in a device's memory.

    Make one with `vkops.asarray`, and read it with `numpy.asarray`. Ops are queued and return at
    once; reading a value waits for them.
    """

    __slots__ = ("__weakref__", "_base", "_buffer", "_device", "_view")

    def __init__(self, device: Device, buffer: _native.Buffer, base: int, view: View) -> None:
        # `view` starts `base` bytes into the buffer, as split_offset gives them.
        self._device = device
        self._buffer = buffer
        self._base = base
        self._view = view

    def _viewed(self, view: View) -> "Array":
        """An array on the same memory. `view` derives from this array's own."""
        shift, rest = split_offset(view)
        return Array(self._device, self._buffer, self._base + shift, rest)

    @property
    def dtype(self) -> DType:
        """The elements' type, a `numpy.dtype`."""
        return self._view.dtype

    @property
    def shape(self) -> Shape:
        """The size of each axis."""
        return self._view.shape

    @property
    def strides(self) -> tuple[int, ...]:
        """The bytes between neighbours along each axis."""
        return tuple(stride * self.itemsize for stride in self._view.strides)

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self._view.shape)

    @property
    def size(self) -> int:
        """The number of elements."""
        return self._view.size

    @property
    def itemsize(self) -> int:
        """The bytes in one element."""
        return self._view.dtype.itemsize

    @property
    def nbytes(self) -> int:
        """The bytes in all elements."""
        return self.size * self.itemsize

    @property
    def device(self) -> Device:
        """The device whose memory holds the array."""
        return self._device

    @property
    def T(self) -> "Array":
        """A view with the axes reversed."""
        return vkops.permute_dims(self, range(self.ndim)[::-1])

    def to_device(self, device: DeviceLike, /, *, stream: None = None) -> "Array":
        """This array if it is on `device`, and otherwise a copy there, made through the host."""
        if stream is not None:
            raise ValueError("to_device: vkops has no streams, so stream must be None")
        return vkops.asarray(self, device=device)

    def astype(self, dtype: DTypeLike, *, copy: bool = True) -> "Array":
        """See `vkops.astype`."""
        return vkops.astype(self, dtype, copy=copy)

    def reshape(self, *shape: Any) -> "Array":
        """See `vkops.reshape`. The sizes may be given one by one."""
        sizes: ShapeLike = shape[0] if len(shape) == 1 else shape
        return vkops.reshape(self, sizes)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("a vkops array reaches NumPy only as a copy")
        return np.asarray(vkops._array.download(vkops.ascontiguousarray(self)), dtype)

    def __getitem__(self, key: Any) -> "Array":
        return vkops._ops.indexing.getitem(self, key)

    def __setitem__(self, key: Any, value: Any) -> None:
        vkops._ops.indexing.setitem(self, key, value)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("len() of a 0-d array")
        return self.shape[0]

    def __bool__(self) -> bool:
        return bool(np.asarray(self))

    def __repr__(self) -> str:
        return "Array" + np.array_repr(np.asarray(self)).removeprefix("array")
