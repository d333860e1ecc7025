"""Turns the indices and the values that users pass into operands."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from vkops import _dtypes
from vkops._array import Array, upload
from vkops._primitives.selection import Indexing

# Indices stay on the host until their axis is known, so that they can be checked there.
Indices: TypeAlias = Array | NDArray[Any]


def as_indices(values: object, op: str, kinds: str = "iu") -> Indices:
    """An array, on either side, whose dtype is one of `kinds`."""
    indices = values if isinstance(values, Array) else np.asarray(values)
    if indices.size == 0 and not isinstance(values, (Array, np.ndarray)):
        return np.zeros(indices.shape, _dtypes.int32)
    if indices.dtype.kind not in kinds:
        wanted = "integers or booleans" if "b" in kinds else "integers"
        raise IndexError(f"{op}: indices must be {wanted}, not {indices.dtype}")
    return indices


def out_of_bounds(op: str, index: int, axis: int, size: int) -> IndexError:
    return IndexError(f"{op}: index {index} is out of bounds for axis {axis} with size {size}")


def index_operand(indices: Indices, x: Array, axis: int, op: str, wraps: bool = True) -> Array:
    """Indices into an axis of `x`, on its device. Those from the host are checked at once."""
    if isinstance(indices, Array):
        return indices
    size = x.shape[axis]
    for extreme in (int(indices.min()), int(indices.max())) if indices.size else ():
        if not (-size if wraps else 0) <= extreme < size:
            raise out_of_bounds(op, extreme, axis, size)
    return upload(indices.astype(_dtypes.int32), x.device)


def index_operands(indices: Sequence[Indices], x: Array, how: Indexing) -> list[Array]:
    """`index_operand` for each of the axes of `how`."""
    pairs = zip(indices, how.axes, strict=True)
    return [index_operand(each, x, axis, how.op, how.wraps) for each, axis in pairs]
