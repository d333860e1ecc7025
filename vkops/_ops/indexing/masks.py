"""From masks to the indices of their true elements."""

import numpy as np

from vkops._array import Array, ArrayLike, upload
from vkops._core.operands import as_array, read_for_shape
from vkops._dtypes import DType
from vkops._kernels.elementwise.pointwise import EMPTY
from vkops._kernels.indexing.nonzero import COUNT_TILES, LIST_TRUE
from vkops._layout import Shape
from vkops._ops.indexing.arguments import Indices
from vkops._ops.indexing.slicing import SLICE
from vkops._runtime.device import Device

__all__ = ["argwhere", "flatnonzero", "nonzero"]


def nonzero(a: ArrayLike) -> tuple[Array, ...]:
    """For each axis, the indices of the nonzero elements, in C order. This waits for the device."""
    array = as_array(a)
    if array.ndim == 0:
        raise ValueError("nonzero: the array must have at least one dimension")
    return rows_of(_found_in(array, array.shape, "nonzero"))


def flatnonzero(a: ArrayLike) -> Array:
    """The indices of the nonzero elements in the flattened `a`. This waits for the device."""
    return as_array(true_places(as_array(a), "flatnonzero"))


def argwhere(a: ArrayLike) -> Array:
    """One row of indices for each nonzero element, in C order. This waits for the device."""
    array = as_array(a)
    return SLICE(_found_in(array, array.shape or (1,), "argwhere"), key=(slice(array.ndim),)).T


def true_places(mask: Indices, op: str) -> Indices:
    """`flatnonzero` of a mask that stands for indices, on the mask's own side."""
    if isinstance(mask, Array):
        return rows_of(_found_in(mask, (mask.size,), op))[0]
    return np.flatnonzero(mask)


def _found_in(x: Array, shape: Shape, op: str) -> Array:
    return coordinates(x, shape, x.device._default_int, x.device, op)


def coordinates(
    mask: Indices, shape: Shape, dtype: DType, device: Device, op: str, found: int | None = None
) -> Array:
    """[len(shape), found]: where the mask, reshaped to `shape`, is true.

    A mask from the host is counted there, so that nothing waits for the device. Nor does it if
    the caller knows `found`, which must be exact.
    """
    if mask.size == 0:
        return EMPTY(shape=(len(shape), 0), dtype=dtype, device=device)
    bits, tile_ends = COUNT_TILES.results(mask if isinstance(mask, Array) else upload(mask, device))
    if found is None and isinstance(mask, Array):
        found = int(read_for_shape(SLICE(tile_ends, key=(-1,)), op))
    elif found is None:
        found = int(np.count_nonzero(mask))
    return LIST_TRUE(bits, tile_ends, found=found, shape=shape, dtype=dtype)


def rows_of(matrix: Array) -> tuple[Array, ...]:
    return tuple(SLICE(matrix, key=(row,)) for row in range(matrix.shape[0]))
