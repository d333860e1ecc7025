"""The Array class: its data, its attributes, and indexing."""

from collections.abc import Iterator
from types import GenericAlias, ModuleType
from typing import Any, NoReturn, SupportsIndex
from weakref import ref

from numpy.typing import DTypeLike

import vkops
from vkops._array import dispatch, pickling
from vkops._array.exporting import Exporting
from vkops._array.history import Gradients, History
from vkops._array.iterators import flatiter
from vkops._array.memory import Flags, alter, base_of
from vkops._array.methods import Methods
from vkops._array.operators import OPERANDS, Operators
from vkops._dtypes import DType
from vkops._layout import Order, Shape, ShapeLike, View, check_limits, reshaped_sizes
from vkops._public import way_out
from vkops._runtime import _native
from vkops._runtime.device import Device, DeviceLike
from vkops._symbolic import is_symbolic
from vkops._tracing import NeedsValue

API_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", "2025.12")


def _lacking(name: str) -> Any:
    def refuse(self: Any) -> NoReturn:
        advice = way_out(f"numpy.ndarray.{name}")
        raise AttributeError(f"vkops arrays lack NumPy's {name!r}; {advice}")

    return property(refuse)


class Array(Operators, Methods, Exporting, Gradients):
    """An n-dimensional array in a device's memory.

    Make one with `vkops.asarray`, and read it with `numpy.asarray`. Ops are queued and return at
    once; reading a value waits for them. The class is also `vkops.ndarray`, and calling it is
    `vkops.empty`.
    """

    __slots__ = ("__weakref__", "_base", "_buffer", "_device", "_history", "_owner", "_view")

    __array_ufunc__ = dispatch.call_ufunc
    __array_function__ = dispatch.call_function
    # Above NumPy's arrays and below Dask's, which picks by it among chunks of mixed types.
    __array_priority__ = 1.0

    ctypes, data, getfield, setfield, resize = map(
        _lacking, ("ctypes", "data", "getfield", "setfield", "resize")
    )
    # With this one, NumPy would no longer ask `__array__`, which knows bfloat16 and `copy=False`.
    __array_interface__ = _lacking("__array_interface__")
    __class_getitem__: Any = classmethod(GenericAlias)

    _device: Device
    _buffer: _native.Buffer
    _base: int
    _view: View
    _history: History | None
    # For a view, the array that it came from.
    _owner: "ref[Array] | None"

    def __init__(
        self, shape: ShapeLike, dtype: DTypeLike | None = None, *, order: Order = None
    ) -> None:
        self._take(vkops.empty(shape, dtype, order))

    def _take(self, x: "Array") -> None:
        """Become an array on the memory of `x`, with no history."""
        self._device, self._buffer, self._base, self._view = x._device, x._buffer, x._base, x._view
        self._history = self._owner = None

    @property
    def dtype(self) -> DType:
        """The elements' type, a `numpy.dtype`."""
        return self._view.dtype

    @property
    def shape(self) -> Shape:
        """The size of each axis. It can be set where `reshape` would give a view."""
        return self._view.shape

    @shape.setter
    def shape(self, shape: ShapeLike) -> None:
        if is_symbolic(self.shape):
            raise NeedsValue("it sets a dynamic shape")
        view = self._view.reshaped(reshaped_sizes(self.shape, shape))
        is_leaf = self._history and self._history.leaf and self._history.has_root(self)
        if view is None or is_leaf or type(self) is vkops._array.ArrayScalar:
            raise AttributeError(
                f"shape: cannot be set to {shape} on a leaf, on a scalar, or if that needs a copy; "
                "use reshape"
            )
        check_limits(view.shape)
        alter(self, type(self), view)

    @property
    def base(self) -> "Array | None":
        """For a view, the array whose memory it shows; otherwise None."""
        return base_of(self)

    @property
    def flags(self) -> Flags:
        """NumPy's flags. Turning `writeable` off locks this array and its later views."""
        return Flags(self)

    def setflags(self, write: bool | None = None) -> None:
        """Set `flags.writeable`."""
        if write is not None:
            self.flags.writeable = write

    @property
    def flat(self) -> flatiter:
        """The elements in C order, to iterate over, index or assign to."""
        return flatiter(self)

    @flat.setter
    def flat(self, values: Any) -> None:
        flatiter(self)[:] = values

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
        return vkops.transpose(self)

    @property
    def mT(self) -> "Array":
        """A view with the last two axes swapped."""
        if self.ndim < 2:
            raise ValueError(f"mT: an array of shape {self.shape} has fewer than two dimensions")
        return vkops.swapaxes(self, -1, -2)

    @property
    def real(self) -> "Array":
        """See `vkops.real`."""
        return vkops.real(self)

    @real.setter
    def real(self, value: Any) -> None:
        vkops.real(self)[...] = value

    @property
    def imag(self) -> "Array":
        """See `vkops.imag`."""
        return vkops.imag(self)

    @imag.setter
    def imag(self, value: Any) -> None:
        if self.dtype.kind != "c":
            raise TypeError(f"imag: a {self.dtype} array has no imaginary part to set")
        vkops.imag(self)[...] = value

    def to_device(self, device: DeviceLike, /, *, stream: None = None) -> "Array":
        """This array if it is on `device`, and otherwise a copy there, made through the host."""
        if stream is not None:
            raise ValueError("to_device: vkops has no streams, so stream must be None")
        return vkops.asarray(self, device=device)

    def __array_namespace__(self, /, *, api_version: str | None = None) -> ModuleType:
        if api_version is not None and api_version not in API_VERSIONS:
            raise ValueError(
                f"version {api_version!r} of the Array API is not among {', '.join(API_VERSIONS)}"
            )
        return vkops

    def __getitem__(self, key: Any) -> "Array":
        return vkops._ops.indexing.getitem(self, key)

    def __setitem__(self, key: Any, value: Any) -> None:
        vkops._ops.indexing.setitem(self, key, value)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("len() of a 0-d array")
        return self.shape[0]

    def __iter__(self) -> Iterator["Array"]:
        if not self.shape:
            raise TypeError("iteration over a 0-d array")
        return (self[index] for index in range(self.shape[0]))

    def __contains__(self, value: Any) -> bool:
        return isinstance(value, OPERANDS) and bool((self == value).any())

    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple[Any, ...]:
        return pickling.reduce(self, int(protocol))

    def __copy__(self) -> "Array":
        return vkops.copy(self)

    def __deepcopy__(self, memo: dict[int, Any]) -> "Array":
        return vkops.copy(self.detach()).requires_grad_(self.requires_grad)


class ReadOnlyArray(Array):
    """An array whose `flags.writeable` is off. So is that of its views, but not of its base."""

    __slots__ = ()

    def detach(self) -> Array:
        """An array on the same memory, through which no gradient flows."""
        return array_on(self._device, self._buffer, self._base, self._view, ReadOnlyArray)


_new = object.__new__


def array_on(
    device: Device, buffer: _native.Buffer, base: int, view: View, kind: type[Array] = Array
) -> Array:
    """An array whose view starts `base` bytes into the buffer, as `split_offset` gives them."""
    x = _new(kind)
    x._device = device
    x._buffer = buffer
    x._base = base
    x._view = view
    x._history = x._owner = None
    return x
