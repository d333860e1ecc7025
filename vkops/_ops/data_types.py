"""Data type functions."""

import builtins

from numpy.typing import DTypeLike

from vkops._array import Array, ArrayLike
from vkops._dtypes import (
    as_dtype,
    bool_,
    complex64,
    complex128,
    float16,
    float32,
    float64,
    int8,
    int16,
    int32,
    int64,
    uint8,
    uint16,
    uint32,
    uint64,
)
from vkops._ops.creation import asarray
from vkops._primitives.operands import as_array
from vkops._runtime.device import DeviceLike

__all__ = [
    "astype",
    "bool",
    "bool_",
    "complex64",
    "complex128",
    "float16",
    "float32",
    "float64",
    "int8",
    "int16",
    "int32",
    "int64",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
]

bool = bool_


def astype(
    x: ArrayLike, dtype: DTypeLike, /, *, copy: builtins.bool = True, device: DeviceLike = None
) -> Array:
    """`x` as another dtype.

    Integers wrap. Floats are truncated to integers, and NaN gives 0. With `copy=False`, `x` itself
    is returned if it has the dtype already.
    """
    array, wanted = as_array(x), as_dtype(dtype)
    if array.dtype.kind == "c" and wanted.kind not in "bc":
        raise TypeError(
            f"astype: {array.dtype} to {wanted} would drop the imaginary part; use real"
        )
    return asarray(array, wanted, device=device, copy=copy or None)
