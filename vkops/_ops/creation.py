"""Creation functions."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from vkops import _dtypes
from vkops._array import Array, ArrayLike, host_array, upload
from vkops._layout import ShapeLike, as_shape
from vkops._primitives.operands import as_array
from vkops._primitives.pointwise import CAST, COPY, EMPTY, FILL
from vkops._runtime.device import DeviceLike, as_device

__all__ = ["asarray", "ascontiguousarray", "empty", "full", "ones", "zeros"]


def asarray(
    obj: ArrayLike,
    /,
    dtype: DTypeLike | None = None,
    *,
    device: DeviceLike = None,
    copy: bool | None = None,
) -> Array:
    """An array with the values of `obj`.

    NumPy arrays keep their dtype. Python floats become float32, integers int64, and complex numbers
    complex64. A vkops array is returned as it is, unless `dtype`, `device` or `copy` ask for more.
    """
    wanted = None if dtype is None else _dtypes.as_dtype(dtype)
    if isinstance(obj, Array) and (device is None or as_device(device) is obj.device):
        if not copy and (wanted is None or wanted == obj.dtype):
            return obj
        if copy is False:
            raise ValueError(f"asarray: going from {obj.dtype} to {wanted} needs a copy")
        return CAST(obj, dtype=obj.dtype if wanted is None else wanted)
    if copy is False:
        raise ValueError("asarray: moving values to a device needs a copy")
    target = as_device(device)
    return upload(
        host_array(np.asarray(obj) if isinstance(obj, Array) else obj, wanted, target), target
    )


def ascontiguousarray(a: ArrayLike, /) -> Array:
    """`a` itself if its elements lie side by side in C order, and otherwise such a copy."""
    x = as_array(a)
    return x if x._view.is_contiguous else COPY(x)


def empty(shape: ShapeLike, dtype: DTypeLike | None = None, *, device: DeviceLike = None) -> Array:
    """An array whose values are whatever its memory held. The default dtype is float32."""
    dtype = _dtypes.float32 if dtype is None else _dtypes.as_dtype(dtype)
    return EMPTY(shape=as_shape(shape, "empty"), dtype=dtype, device=as_device(device))


def full(
    shape: ShapeLike,
    fill_value: ArrayLike,
    dtype: DTypeLike | None = None,
    *,
    device: DeviceLike = None,
) -> Array:
    """An array filled with one value, whose dtype it takes by default."""
    wanted = None if dtype is None else _dtypes.as_dtype(dtype)
    if isinstance(fill_value, Array):
        value = asarray(fill_value, wanted, device=device)
        return FILL(value, shape=as_shape(shape, "full"), dtype=value.dtype)
    target = as_device(device)
    host = host_array(fill_value, wanted, target)
    operand: Any = upload(host, target) if host.ndim else host[()]
    return FILL(operand, shape=as_shape(shape, "full"), dtype=operand.dtype, device=target)


def zeros(shape: ShapeLike, dtype: DTypeLike | None = None, *, device: DeviceLike = None) -> Array:
    """An array of zeros. The default dtype is float32."""
    return full(shape, 0.0, dtype, device=device)


def ones(shape: ShapeLike, dtype: DTypeLike | None = None, *, device: DeviceLike = None) -> Array:
    """An array of ones. The default dtype is float32."""
    return full(shape, 1.0, dtype, device=device)
