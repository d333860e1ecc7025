"""The names of `numpy.typing`, for vkops's arrays. Type checkers do not track their dtypes."""

from numpy.typing import DTypeLike

from vkops._array import Array, ArrayLike

__all__ = ["ArrayLike", "DTypeLike", "NDArray"]

NDArray = Array
