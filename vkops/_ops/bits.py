"""Packing and unpacking bits."""

import operator
from typing import Literal, SupportsIndex

from vkops import _dtypes
from vkops._array import Array, ArrayLike
from vkops._core.operands import as_array
from vkops._kernels.indexing.bits import PACK_BITS, UNPACK_BITS
from vkops._layout import as_axis, ceil_div
from vkops._ops.manipulation import reshape

__all__ = ["packbits", "unpackbits"]


def packbits(
    a: ArrayLike,
    /,
    axis: SupportsIndex | None = None,
    bitorder: Literal["big", "little"] = "big",
) -> Array:
    """Bools or integers as the bits of a uint8 array, along an axis or after flattening.

    Any element but 0 sets its bit, and zeros fill the last byte. With "big", the first of eight
    elements is the highest bit.
    """
    array, along = _lines("packbits", a, axis)
    if array.dtype.kind not in "biu":
        raise TypeError(f"packbits: a must hold bools or integers, not {array.dtype}")
    length = ceil_div(array.shape[along], 8)
    return PACK_BITS(array, axis=along, length=length, big_endian=_is_big("packbits", bitorder))


def unpackbits(
    a: ArrayLike,
    /,
    axis: SupportsIndex | None = None,
    count: SupportsIndex | None = None,
    bitorder: Literal["big", "little"] = "big",
) -> Array:
    """The bits of a uint8 array as zeros and ones, along an axis or after flattening.

    `count` is how many to give along the axis, with zeros past the last; or if it is negative, how
    many to leave off the end. With "big", a byte's highest bit comes first.
    """
    array, along = _lines("unpackbits", a, axis)
    if array.dtype != _dtypes.uint8:
        raise TypeError(f"unpackbits: a must hold uint8, not {array.dtype}")
    bits = 8 * array.shape[along]
    asked = bits if count is None else operator.index(count)
    if asked < -bits:
        raise ValueError(f"unpackbits: cannot leave {-asked} off {bits} bits")
    length = bits + asked if asked < 0 else asked
    return UNPACK_BITS(array, axis=along, length=length, big_endian=_is_big("unpackbits", bitorder))


def _lines(op: str, a: ArrayLike, axis: SupportsIndex | None) -> tuple[Array, int]:
    array = as_array(a)
    if axis is None or array.ndim == 0:
        array = reshape(array, -1)
    return array, 0 if axis is None else as_axis(axis, array.ndim, op)


def _is_big(op: str, bitorder: str) -> bool:
    if not isinstance(bitorder, str):
        raise TypeError(f"{op}: bitorder must be a string, not {type(bitorder).__name__}")
    if bitorder not in ("big", "little"):
        raise ValueError(f"{op}: bitorder must be 'big' or 'little', not {bitorder!r}")
    return bitorder == "big"
