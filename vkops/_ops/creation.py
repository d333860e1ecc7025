"""Creation functions: arrays from host values, copies, and arrays of one value."""

import functools
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from vkops import _dtypes
from vkops._array import Array, ArrayLike, ArrayScalar, from_host, host_array
from vkops._array.dlpack import from_producer
from vkops._array.host import refuse_masked
from vkops._core.operands import as_array, as_scalar, device_like, device_of
from vkops._default_dtype import rule_of
from vkops._kernels.elementwise.pointwise import CAST, COPY, EMPTY, FILL
from vkops._layout import Order, ShapeLike, View, as_order, as_shape, memory_order
from vkops._promotion import type_of
from vkops._runtime.device import DeviceLike, as_device
from vkops._tracing import TracedFloat, TracedHost, state

__all__ = [
    "array",
    "asanyarray",
    "asarray",
    "asarray_chkfinite",
    "ascontiguousarray",
    "asfortranarray",
    "copy",
    "empty",
    "empty_like",
    "from_dlpack",
    "full",
    "full_like",
    "ones",
    "ones_like",
    "require",
    "zeros",
    "zeros_like",
]


def asarray(
    a: ArrayLike,
    dtype: DTypeLike | None = None,
    order: Order = None,
    *,
    device: DeviceLike = None,
    like: ArrayLike | None = None,
    copy: bool | None = None,
    requires_grad: bool = False,
) -> Array:
    """An array with the values of `a`.

    NumPy arrays keep their dtype. Python floats become float64, integers int64, and complex numbers
    complex128; see `set_default_dtype` for the other rule. A vkops array is returned as it is,
    unless `dtype`, `order`, `device` or `copy` ask for more. With `requires_grad` the result is a
    leaf for `backward`, unless `a` requires gradients.
    """
    device = device_like(device, like)
    if requires_grad:
        x = asarray(a, dtype, order, device=device, copy=copy)
        if x.requires_grad:
            return x
        return (COPY(x) if x._view.repeats else x.detach()).requires_grad_()
    if order is not None and order != "K":
        return _in_order(a, asarray(a, dtype, device=device, copy=copy and None), order, copy)
    wanted = None if dtype is None else _dtypes.as_dtype(dtype)
    if isinstance(a, Array) and (device is None or as_device(device) is a.device):
        # A scalar is a value, so an array that may be written to is a copy of it.
        copy = True if copy is None and type(a) is ArrayScalar else copy
        if not copy and (wanted is None or wanted == a.dtype):
            return a
        if copy is False:
            raise ValueError(f"asarray: going from {a.dtype} to {wanted} needs a copy")
        wanted = a.dtype if wanted is None else wanted
        _dtypes.check_cast("asarray", a.dtype, wanted)
        return CAST(a, dtype=wanted)
    if copy is False:
        raise ValueError("asarray: moving values to a device needs a copy")
    if isinstance(a, Array):
        moved = from_host(np.asarray(a), wanted, as_device(device))
        state.interpreter.moved(a, moved)
        return moved
    if device is None and isinstance(a, (list, tuple)):
        device = device_of(a[:1])
    return from_host(a, wanted, as_device(device))


def _in_order(obj: ArrayLike, x: Array, order: Order, always: bool | None) -> Array:
    """`x`, which `asarray` made of `obj`, or a copy if `order` or `copy=always` needs one."""
    letter = as_order(order, "asarray", x._view)
    fits = x._view.is_fortran if letter == "F" else x._view.is_contiguous
    if (fits or order in ("A", "a", "k")) and not (always and x is obj):
        return x
    if always is False:
        raise ValueError(f"asarray: order {order!r} needs a copy")
    return copy(x, order)


def asanyarray(
    a: ArrayLike,
    dtype: DTypeLike | None = None,
    order: Order = None,
    *,
    device: DeviceLike = None,
    like: ArrayLike | None = None,
    copy: bool | None = None,
) -> Array:
    """The same as `asarray`."""
    return asarray(a, dtype, order, device=device, like=like, copy=copy)


def array(
    object: ArrayLike,
    dtype: DTypeLike | None = None,
    *,
    device: DeviceLike = None,
    like: ArrayLike | None = None,
    copy: bool | None = True,
    order: Order = "K",
    subok: bool = False,
    ndmin: int = 0,
    requires_grad: bool = False,
) -> Array:
    """Like `asarray`, but a copy by default, and with leading axes added to make `ndmin`."""
    x = asarray(object, dtype, order, device=device, like=like, copy=copy)
    x = x if x.ndim >= ndmin else x[(None,) * (ndmin - x.ndim)]
    return asarray(x, requires_grad=requires_grad)


def copy(a: ArrayLike, order: Order = "K", subok: bool = False) -> Array:
    """A copy in new memory: in C order, in Fortran order, or for "K" in the order that `a` has.

    Order "A" is "F" for an array in Fortran order, and otherwise "C".
    """
    x = as_array(a)
    if order == "K" or (letter := as_order(order or "K", "copy", x._view)) == "K":
        return CAST(x, dtype=x.dtype)
    return COPY(x) if letter == "C" else COPY(x.T).T


def from_dlpack(x: Any, /, *, device: DeviceLike = None, copy: bool | None = None) -> Array:
    """An array with the values of another library's array, copied through the host."""
    if isinstance(x, Array):
        return asarray(x, device=device, copy=copy)
    if copy is False:
        raise BufferError("from_dlpack: moving values to a device needs a copy")
    return asarray(x if type(x) is TracedHost else from_producer(x), device=device)


def ascontiguousarray(a: ArrayLike, dtype: DTypeLike | None = None) -> Array:
    """`a` itself if its elements lie side by side in C order, and otherwise such a copy.

    Unlike NumPy's, it leaves a 0-d array 0-d.
    """
    x = as_array(a) if dtype is None else asarray(a, dtype)
    return x if x._view.is_contiguous else COPY(x)


def asfortranarray(a: ArrayLike, dtype: DTypeLike | None = None) -> Array:
    """`a` with at least one axis, copied unless its elements lie side by side in Fortran order."""
    return array(a, dtype, copy=None, order="F", ndmin=1)


def asarray_chkfinite(a: ArrayLike, dtype: DTypeLike | None = None, order: Order = None) -> Array:
    """`asarray`, which waits for the values and raises ValueError for a NaN or an infinity."""
    x = asarray(a, dtype, order)
    if _dtypes.is_inexact(x.dtype) and (x * 0 != 0).any():
        raise ValueError("asarray_chkfinite: the array must not contain infs or NaNs")
    return x


def require(
    a: ArrayLike, dtype: DTypeLike | None = None, requirements: Iterable[str] | None = None
) -> Array:
    """`a`, copied unless it has the dtype and these `flags`, such as "C", "F", "W" and "O"."""
    keys = {key.upper() for key in requirements or ()} - {"E", "ENSUREARRAY"}
    x = asarray(a, dtype)
    holds = all([x.flags[key] for key in keys])  # noqa: C419 (every key is checked)
    orders = {key[0] for key in keys} & {"C", "F"}
    if len(orders) > 1:
        raise ValueError("require: cannot have both C and Fortran order")
    return x if holds else copy(x, "F" if "F" in orders else "C" if orders else "A")


def empty(
    shape: ShapeLike,
    dtype: DTypeLike | None = None,
    order: Order = "C",
    *,
    device: DeviceLike = None,
    like: ArrayLike | None = None,
) -> Array:
    """An array whose values are whatever its memory held. The default dtype is float64."""
    device = device_like(device, like)
    target = as_device(device)
    dtype = rule_of(target).real if dtype is None else _dtypes.as_dtype(dtype)
    sizes = as_shape(shape, "empty")
    if order != "C" and as_order(order, "empty") == "F":
        return empty(sizes[::-1], dtype, device=target).T
    return EMPTY(shape=sizes, dtype=dtype, device=target)


def full(
    shape: ShapeLike,
    fill_value: ArrayLike,
    dtype: DTypeLike | None = None,
    order: Order = "C",
    *,
    device: DeviceLike = None,
    like: ArrayLike | None = None,
) -> Array:
    """An array filled with one value, whose dtype it takes by default."""
    device = device_like(device, like)
    return _filled("full", shape, fill_value, dtype, order, device)


def zeros(
    shape: ShapeLike,
    dtype: DTypeLike | None = None,
    order: Order = "C",
    *,
    device: DeviceLike = None,
    like: ArrayLike | None = None,
) -> Array:
    """An array of zeros. The default dtype is float64."""
    device = device_like(device, like)
    return _filled("zeros", shape, 0.0, dtype, order, device)


def ones(
    shape: ShapeLike,
    dtype: DTypeLike | None = None,
    order: Order = "C",
    *,
    device: DeviceLike = None,
    like: ArrayLike | None = None,
) -> Array:
    """An array of ones. The default dtype is float64."""
    device = device_like(device, like)
    return _filled("ones", shape, 1.0, dtype, order, device)


def empty_like(
    x: ArrayLike,
    /,
    dtype: DTypeLike | None = None,
    order: Order = "K",
    subok: bool = True,
    shape: ShapeLike | None = None,
    *,
    device: DeviceLike = None,
) -> Array:
    """`empty` with the shape, dtype, order and device of `x`, unless others are given."""
    return _like(empty, x, shape, dtype, order, device)


def full_like(
    a: ArrayLike,
    fill_value: ArrayLike,
    dtype: DTypeLike | None = None,
    order: Order = "K",
    subok: bool = True,
    shape: ShapeLike | None = None,
    *,
    device: DeviceLike = None,
) -> Array:
    """`full` with the shape, dtype, order and device of `a`, unless others are given."""
    if not np.isscalar(fill_value) and not isinstance(fill_value, TracedFloat):
        made = _like(empty, a, shape, dtype, order, device)
        made[...] = asarray(fill_value, made.dtype, device=made.device)
        return made
    return _like(functools.partial(full, fill_value=fill_value), a, shape, dtype, order, device)


def zeros_like(
    a: ArrayLike,
    dtype: DTypeLike | None = None,
    order: Order = "K",
    subok: bool = True,
    shape: ShapeLike | None = None,
    *,
    device: DeviceLike = None,
) -> Array:
    """`zeros` with the shape, dtype, order and device of `a`, unless others are given."""
    return _like(zeros, a, shape, dtype, order, device)


def ones_like(
    a: ArrayLike,
    dtype: DTypeLike | None = None,
    order: Order = "K",
    subok: bool = True,
    shape: ShapeLike | None = None,
    *,
    device: DeviceLike = None,
) -> Array:
    """`ones` with the shape, dtype, order and device of `a`, unless others are given."""
    return _like(ones, a, shape, dtype, order, device)


def _filled(
    op: str,
    shape: ShapeLike,
    fill_value: ArrayLike,
    dtype: DTypeLike | None,
    order: Order,
    device: DeviceLike,
) -> Array:
    if order != "C" and as_order(order, op) == "F":
        value = _filled(op, np.shape(fill_value), fill_value, dtype, "C", device)
        made = empty(shape, value.dtype, order, device=value.device)
        made[...] = value
        return made
    wanted = None if dtype is None else _dtypes.as_dtype(dtype)
    sizes = as_shape(shape, op)
    if isinstance(fill_value, TracedFloat):
        target, kind = as_device(device), type_of(fill_value)
        if wanted is None:
            is_python = kind in (int, float, complex)
            wanted = rule_of(target).of_number(kind) if is_python else _dtypes.as_dtype(kind)
        return FILL(as_scalar(fill_value, wanted), shape=sizes, dtype=wanted, device=target)
    if isinstance(fill_value, (int, float, complex, np.generic)):
        target = as_device(device)
        scalar: Any = host_array(fill_value, wanted, target)[()]
        return FILL(scalar, shape=sizes, dtype=_dtypes.as_dtype(scalar.dtype), device=target)
    value = asarray(fill_value, wanted, device=device)
    return FILL(value, shape=sizes, dtype=value.dtype)


def _like(
    make: Callable[..., Array],
    x: ArrayLike,
    shape: ShapeLike | None,
    dtype: DTypeLike | None,
    order: Order,
    device: DeviceLike,
) -> Array:
    model = x if isinstance(x, (Array, np.ndarray)) else as_array(x)
    refuse_masked(model)
    target = device_of([model]) if device is None else as_device(device)
    sizes = model.shape if shape is None else as_shape(shape, "zeros_like")
    dtype = rule_of(target).of_host(model.dtype) if dtype is None else dtype
    view = model._view if isinstance(model, Array) else _view_of(model)
    letter = as_order(order or "K", "zeros_like", view)
    if letter != "K" or len(sizes) != view.ndim or view.is_contiguous or view.is_broadcast:
        return make(sizes, dtype=dtype, order="F" if letter == "F" else "C", device=target)
    axes = memory_order(view)
    made = make([sizes[axis] for axis in axes], dtype=dtype, device=target)
    return made.transpose([axes.index(axis) for axis in range(view.ndim)])


def _view_of(host: np.ndarray[Any, Any]) -> View:
    return View(host.dtype, host.shape, tuple(n // (host.itemsize or 1) for n in host.strides))
