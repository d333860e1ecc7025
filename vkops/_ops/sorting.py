"""Sorting functions, and the search of what is sorted."""

import operator
from typing import Any, Literal, NamedTuple, SupportsIndex

import numpy as np
from numpy.typing import NDArray

from vkops import _dtypes
from vkops._array import Array, ArrayLike, as_numpy, scalar_if_0d, upload
from vkops._core.operands import as_array, as_scalar, device_of, without_mixed_signs
from vkops._default_dtype import rule_of
from vkops._dtypes import DType
from vkops._kernels.elementwise.pointwise import FILL
from vkops._kernels.sort.radix import Order
from vkops._kernels.sort.search import SEARCH
from vkops._kernels.sort.sorting import SORT
from vkops._layout import as_axis
from vkops._ops.arguments import common_dtype
from vkops._ops.indexing.functions import take
from vkops._ops.manipulation import reshape
from vkops._runtime.device import Device

__all__ = ["TopKResult", "argsort", "searchsorted", "sort", "topk"]

_KINDS = (None, "quicksort", "mergesort", "heapsort", "stable")


class TopKResult(NamedTuple):
    """The chosen elements, and their indices along the axis."""

    values: Array
    indices: Array


def _lines(
    op: str, x: ArrayLike, axis: SupportsIndex | None, kind: str | None = None
) -> tuple[Array, int]:
    """The array to sort, flat if there is no axis, and the axis."""
    array = as_array(x)
    if array.dtype.kind == "c":
        raise TypeError(f"{op}: complex numbers have no order (dtype {array.dtype})")
    if kind not in _KINDS:
        raise ValueError(f"{op}: kind must be one of {_KINDS}, not {kind!r}")
    return (reshape(array, -1), 0) if axis is None else (array, as_axis(axis, array.ndim, op))


def sort(
    x: ArrayLike,
    /,
    axis: SupportsIndex | None = -1,
    kind: str | None = None,
    *,
    descending: bool = False,
    stable: bool | None = True,
) -> Array:
    """A copy of `x`, sorted along an axis, or flattened and sorted if `axis` is None.

    NaN comes last in both directions, and -0.0 equals 0.0. Equal elements keep their order,
    whatever `kind` and `stable` say.
    """
    array, axis = _lines("sort", x, axis, kind)
    return SORT(array, axis=axis, order=Order(bool(descending)))


def argsort(
    x: ArrayLike,
    /,
    axis: SupportsIndex | None = -1,
    kind: str | None = None,
    *,
    descending: bool = False,
    stable: bool | None = True,
) -> Array:
    """The indices along an axis that put `x` in the order of `sort`."""
    array, axis = _lines("argsort", x, axis, kind)
    order, dtype = Order(bool(descending)), array.device._default_int
    return SORT(array, axis=axis, order=order, values=False, indices=dtype)


def topk(
    x: ArrayLike, /, k: SupportsIndex, axis: SupportsIndex | None = -1, *, largest: bool = True
) -> TopKResult:
    """The `k` largest elements along an axis, or the smallest, from the most extreme on.

    A tie goes to the lower index. NaN counts as larger than any number, as it does for `max`.
    """
    array, axis = _lines("topk", x, axis)
    keep = operator.index(k)
    if not 0 <= keep <= array.shape[axis]:
        raise ValueError(
            f"topk: k must be from 0 to {array.shape[axis]}, not {keep} "
            f"(axis {axis} of shape {array.shape})"
        )
    order, dtype = Order(bool(largest), nan_first=bool(largest)), array.device._default_int
    return TopKResult(*SORT.results(array, axis=axis, order=order, indices=dtype, keep=keep))


def searchsorted(
    x1: ArrayLike,
    x2: ArrayLike,
    /,
    side: Literal["left", "right"] = "left",
    sorter: ArrayLike | None = None,
) -> Array:
    """For each value of `x2`, the index at which to insert it so that the 1-D `x1` stays sorted.

    A value goes before those that equal it, or after them if `side` is "right". If `x1` is not in
    the ascending order of `sort`, `sorter` gives the indices that put it in that order.
    """
    if side not in ("left", "right"):
        raise ValueError(f"searchsorted: side must be 'left' or 'right', not {side!r}")
    row, values, dtype = comparable("searchsorted", x1, x2)
    if dtype.kind == "c":
        raise TypeError(f"searchsorted: complex numbers have no order (dtype {dtype})")
    if row.ndim != 1:
        raise ValueError(f"searchsorted: x1 must have one dimension, not shape {row.shape}")
    if sorter is not None:
        shape = sorter.shape if isinstance(sorter, Array) else np.shape(sorter)
        if shape != row.shape:
            raise ValueError(f"searchsorted: sorter has shape {shape} but x1 has {row.shape}")
        row = take(row, sorter)
    return scalar_if_0d(SEARCH(row, values, dtype=dtype, right=side == "right"))


def comparable(op: str, x1: ArrayLike, x2: ArrayLike) -> tuple[Array, Array, DType]:
    """Two arguments as arrays, and the dtype in which to compare them."""
    device = device_of((x1, x2))
    x1, x2 = without_mixed_signs((x1, x2), device)
    first, second = (_like(one, other, device) for one, other in ((x1, x2), (x2, x1)))
    return first, second, common_dtype(op, (first, second))


def _like(value: object, other: object, device: Device) -> Array:
    """As an array. Python numbers take the other's integer dtype if they fit, or its 64 bits."""
    rule = rule_of(device)
    dtype = other.dtype if isinstance(other, (Array, np.ndarray)) else rule.real
    dtype = rule.of_host(_dtypes.as_dtype(dtype))
    real = _dtypes.promote_types(_dtypes.real_dtype(dtype), rule.real)
    if rule.of_scalar(value) is float:
        return FILL(as_scalar(value, real), shape=(), dtype=real, device=device)
    if isinstance(value, (int, complex, list, tuple, range)):
        host = as_numpy(value)
        if host.size == 0 or (
            host.dtype.kind in "iu" and dtype.kind in "iu" and _fits(host, dtype)
        ):
            return upload(host.astype(dtype), device)
        if _dtypes.is_inexact(host.dtype) and real == _dtypes.float64:
            return upload(host, device)
    return as_array(value, device)


def _fits(integers: NDArray[Any], dtype: DType) -> bool:
    return np.iinfo(dtype).min <= int(integers.min()) and int(integers.max()) <= np.iinfo(dtype).max
