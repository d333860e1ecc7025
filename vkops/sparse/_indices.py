"""How the indices of a sparse array are checked and stored."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vkops import _dtypes
from vkops._array import Array, upload
from vkops._core.operands import read_for_shape
from vkops._dtypes import DType
from vkops._kernels.elementwise.pointwise import COPY
from vkops._layout import Shape
from vkops._ops.creation import asarray
from vkops._ops.statistics import reductions
from vkops._runtime.device import Device


def index_dtype(sparse_shape: Shape, op: str) -> DType:
    """int32, or int64 where an axis needs it."""
    if max(sparse_shape) >= 2**63:
        raise ValueError(f"{op}: an axis has fewer than 2^63 cells (shape {sparse_shape})")
    return _dtypes.int32 if max(sparse_shape) <= 2**31 else _dtypes.int64


def stored_indices(indices: Array | NDArray[Any], shape: Shape, device: Device) -> Array:
    """A copy of a user's indices as they are stored. Refuses any that lies outside the shape."""
    sparse_shape = shape[: indices.shape[1]]
    dtype = index_dtype(sparse_shape, "COO")
    if not isinstance(indices, Array):
        _refuse_outside(indices, shape)
        return upload(indices.astype(dtype, copy=False), device)
    # An unsigned index that wraps here turns negative, and is refused as that.
    signed = asarray(indices, _dtypes.int64 if indices.itemsize == 8 else dtype)
    if indices.size:
        last = np.array([size - 1 for size in sparse_shape], dtype)
        if read_for_shape(reductions.any((signed < 0) | (signed > last)), "COO"):
            _refuse_outside(np.asarray(indices), shape)
    return COPY(asarray(signed, dtype))


def _refuse_outside(indices: NDArray[Any], shape: Shape) -> None:
    outside = np.zeros(len(indices), bool)
    for column, size in zip(indices.T, shape, strict=False):
        outside |= (column < 0) | (column >= size)
    if outside.any():
        entry = int(outside.argmax())
        index = tuple(indices[entry].tolist())
        raise IndexError(f"COO: entry {entry} has index {index}, which is outside shape {shape}")


def flat_index(columns: Sequence[Array], sizes: Shape, dtype: DType) -> Array:
    """The place in C order of each index. `dtype` must hold the product of the sizes."""
    flat = asarray(columns[0], dtype)
    for column, size in zip(columns[1:], sizes[1:], strict=True):
        flat = flat * size + asarray(column, dtype)
    return flat


def unraveled(flat: Array, sizes: Shape) -> list[Array]:
    """Undoes `flat_index`."""
    columns = []
    for size in reversed(sizes[1:]):
        columns.append(flat % size)
        flat = flat // size
    return [flat, *reversed(columns)]


def flat_dtype(sizes: Shape, op: str) -> DType:
    """The dtype for `flat_index`."""
    if math.prod(sizes) >= 2**63:
        raise ValueError(f"{op}: axes of sizes {sizes} have too many cells, so cannot be merged")
    return _dtypes.int32 if math.prod(sizes) < 2**31 else _dtypes.int64
