"""Creation functions: arrays from host values, copies, and arrays of one value."""

from typing import Any, Literal

import numpy as np
from numpy.typing import DTypeLike

from vkops import _dtypes
from vkops._array import Array, ArrayLike, ArrayScalar, from_host, host_array
from vkops._array.dlpack import from_producer
from vkops._array.host import refuse_masked
from vkops._core.operands import as_array, as_scalar, device_of
from vkops._default_dtype import rule_of
from vkops._kernels.elementwise.pointwise import CAST, COPY, EMPTY, FILL
from vkops._layout import ShapeLike, as_shape
from vkops._promotion import type_of
from vkops._runtime.device import DeviceLike, as_device
from vkops._tracing import TracedFloat, TracedHost, state

__all__ = [
    "array",
    "asarray",
    "ascontiguousarray",
    "copy",
    "empty",
    "empty_like",
    "from_dlpack",
    "full",
    "full_like",
    "ones",
    "ones_like",
    "zeros",
    "zeros_like",
]


def asarray(
    obj: ArrayLike,
    /,
    dtype: DTypeLike | None = None,
    *,
    device: DeviceLike = None,
    copy: bool | None = None,
    requires_grad: bool = False,
) -> Array:
    """An array with the values of `obj`.

    NumPy arrays keep their dtype. Python floats become float64, integers int64, and complex numbers
    complex128; see `set_default_dtype` for the other rule. A vkops array is returned as it is,
    unless `dtype`, `device` or `copy` ask for more. With `requires_grad` the result is a leaf for
    `backward`, unless `obj` requires gradients.
    """
    if requires_grad:
        x = asarray(obj, dtype, device=device, copy=copy)
        if x.requires_grad:
            return x
        return (COPY(x) if x._view.is_broadcast else x.detach()).requires_grad_()
    wanted = None if dtype is None else _dtypes.as_dtype(dtype)
    if isinstance(obj, Array) and (device is None or as_device(device) is obj.device):
        # A scalar is a value, so an array that may be written to is a copy of it.
        copy = True if copy is None and type(obj) is ArrayScalar else copy
        if not copy and (wanted is None or wanted == obj.dtype):
            return obj
        if copy is False:
            raise ValueError(f"asarray: going from {obj.dtype} to {wanted} needs a copy")
        wanted = obj.dtype if wanted is None else wanted
        _dtypes.check_cast("asarray", obj.dtype, wanted)
        return CAST(obj, dtype=wanted)
    if copy is False:
        raise ValueError("asarray: moving values to a device needs a copy")
    if isinstance(obj, Array):
        moved = from_host(np.asarray(obj), wanted, as_device(device))
        state.interpreter.moved(obj, moved)
        return moved
    if device is None and isinstance(obj, (list, tuple)):
        device = device_of(obj[:1])
    return from_host(obj, wanted, as_device(device))


def array(
    obj: ArrayLike,
    /,
    dtype: DTypeLike | None = None,
    *,
    device: DeviceLike = None,
    copy: bool | None = True,
    ndmin: int = 0,
    requires_grad: bool = False,
) -> Array:
    """Like `asarray`, but a copy by default, and with leading axes added to make `ndmin`."""
    x = asarray(obj, dtype, device=device, copy=copy)
    x = x if x.ndim >= ndmin else x[(None,) * (ndmin - x.ndim)]
    return asarray(x, requires_grad=requires_grad)


def copy(a: ArrayLike, /, order: Literal["C", "F", "K"] = "K") -> Array:
    """A copy in new memory: in C order, in Fortran order, or for "K" in the order that `a` has."""
    x = as_array(a)
    if order == "K":
        return CAST(x, dtype=x.dtype)
    if order not in ("C", "F"):
        raise ValueError(f"copy: order must be 'C', 'F' or 'K', not {order!r}")
    return COPY(x) if order == "C" else COPY(x.T).T


def from_dlpack(x: Any, /, *, device: DeviceLike = None, copy: bool | None = None) -> Array:
    """An array with the values of another library's array, copied through the host."""
    if isinstance(x, Array):
        return asarray(x, device=device, copy=copy)
    if copy is False:
        raise BufferError("from_dlpack: moving values to a device needs a copy")
    return asarray(x if type(x) is TracedHost else from_producer(x), device=device)


def ascontiguousarray(a: ArrayLike, /) -> Array:
    """`a` itself if its elements lie side by side in C order, and otherwise such a copy.

    Unlike NumPy's, it leaves a 0-d array 0-d.
    """
    x = as_array(a)
    return x if x._view.is_contiguous else COPY(x)


def empty(shape: ShapeLike, dtype: DTypeLike | None = None, *, device: DeviceLike = None) -> Array:
    """An array whose values are whatever its memory held. The default dtype is float64."""
    target = as_device(device)
    dtype = rule_of(target).real if dtype is None else _dtypes.as_dtype(dtype)
    return EMPTY(shape=as_shape(shape, "empty"), dtype=dtype, device=target)


def full(
    shape: ShapeLike,
    fill_value: ArrayLike,
    dtype: DTypeLike | None = None,
    *,
    device: DeviceLike = None,
) -> Array:
    """An array filled with one value, whose dtype it takes by default."""
    return _filled("full", shape, fill_value, dtype, device)


def zeros(shape: ShapeLike, dtype: DTypeLike | None = None, *, device: DeviceLike = None) -> Array:
    """An array of zeros. The default dtype is float64."""
    return _filled("zeros", shape, 0.0, dtype, device)


def ones(shape: ShapeLike, dtype: DTypeLike | None = None, *, device: DeviceLike = None) -> Array:
    """An array of ones. The default dtype is float64."""
    return _filled("ones", shape, 1.0, dtype, device)


def empty_like(
    x: ArrayLike,
    /,
    dtype: DTypeLike | None = None,
    *,
    shape: ShapeLike | None = None,
    device: DeviceLike = None,
) -> Array:
    """`empty` with the shape, dtype and device of `x`, unless others are given."""
    return empty(**_like(x, shape, dtype, device))


def full_like(
    x: ArrayLike,
    /,
    fill_value: ArrayLike,
    dtype: DTypeLike | None = None,
    *,
    shape: ShapeLike | None = None,
    device: DeviceLike = None,
) -> Array:
    """`full` with the shape, dtype and device of `x`, unless others are given."""
    return full(fill_value=fill_value, **_like(x, shape, dtype, device))


def zeros_like(
    x: ArrayLike,
    /,
    dtype: DTypeLike | None = None,
    *,
    shape: ShapeLike | None = None,
    device: DeviceLike = None,
) -> Array:
    """`zeros` with the shape, dtype and device of `x`, unless others are given."""
    return zeros(**_like(x, shape, dtype, device))


def ones_like(
    x: ArrayLike,
    /,
    dtype: DTypeLike | None = None,
    *,
    shape: ShapeLike | None = None,
    device: DeviceLike = None,
) -> Array:
    """`ones` with the shape, dtype and device of `x`, unless others are given."""
    return ones(**_like(x, shape, dtype, device))


def _filled(
    op: str, shape: ShapeLike, fill_value: ArrayLike, dtype: DTypeLike | None, device: DeviceLike
) -> Array:
    wanted = None if dtype is None else _dtypes.as_dtype(dtype)
    sizes = as_shape(shape, op)
    if isinstance(fill_value, TracedFloat):
        target, kind = as_device(device), type_of(fill_value)
        if wanted is None:
            wanted = (
                rule_of(target).of_number(kind) if kind in (int, float) else _dtypes.as_dtype(kind)
            )
        return FILL(as_scalar(fill_value, wanted), shape=sizes, dtype=wanted, device=target)
    if isinstance(fill_value, (int, float, complex, np.generic)):
        target = as_device(device)
        scalar: Any = host_array(fill_value, wanted, target)[()]
        return FILL(scalar, shape=sizes, dtype=_dtypes.as_dtype(scalar.dtype), device=target)
    value = asarray(fill_value, wanted, device=device)
    return FILL(value, shape=sizes, dtype=value.dtype)


def _like(
    x: ArrayLike, shape: ShapeLike | None, dtype: DTypeLike | None, device: DeviceLike
) -> dict[str, Any]:
    model = x if isinstance(x, (Array, np.ndarray)) else as_array(x)
    refuse_masked(model)
    target = device_of([model]) if device is None else as_device(device)
    return {
        "shape": model.shape if shape is None else shape,
        "dtype": rule_of(target).of_host(model.dtype) if dtype is None else dtype,
        "device": target,
    }
