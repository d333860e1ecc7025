"""Sorting functions, and the search of what is sorted."""

import operator
from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple, SupportsIndex

import numpy as np
from numpy.typing import NDArray

from vkops import _dtypes
from vkops._array import Array, ArrayLike, as_numpy, from_host, scalar_if_0d, upload
from vkops._core.operands import as_array, as_scalar, device_of, on_one_device, without_mixed_signs
from vkops._default_dtype import rule_of
from vkops._dtypes import DType
from vkops._kernels.elementwise.pointwise import FILL
from vkops._kernels.sort.radix import ASCENDING, Order
from vkops._kernels.sort.search import SEARCH
from vkops._kernels.sort.sorting import SORT
from vkops._layout import as_axis
from vkops._ops.arguments import common_dtype, holds_device_values
from vkops._ops.creation import asarray, zeros
from vkops._ops.elementwise.representation import imag, isnan, real
from vkops._ops.indexing.functions import take, take_along_axis
from vkops._ops.manipulation import reshape
from vkops._runtime.device import Device
from vkops._tracing import is_tracing

__all__ = ["TopKResult", "argsort", "lexsort", "searchsorted", "sort", "sort_complex", "topk"]

_KINDS = ("quicksort", "mergesort", "heapsort", "stable")


class TopKResult(NamedTuple):
    """The chosen elements, and their indices along the axis."""

    values: Array
    indices: Array


def lines_of(
    op: str, x: ArrayLike, axis: SupportsIndex | None, order: None = None
) -> tuple[Array, int]:
    """The array to sort, flat if there is no axis, and the axis."""
    array = as_array(x)
    if order is not None:
        raise ValueError(f"{op}: order names fields, and dtype {array.dtype} has none")
    return (reshape(array, -1), 0) if axis is None else (array, as_axis(axis, array.ndim, op))


def _check_kind(op: str, kind: str | None) -> None:
    """NumPy goes by the first letter, so that "merge" and "Q" will do."""
    if kind is not None and str(kind)[:1].lower() not in (each[0] for each in _KINDS):
        raise ValueError(f"{op}: kind must be one of {_KINDS}, not {kind!r}")


def real_keys(x: Array, descending: bool = False) -> list[Array]:
    """Real keys that order the elements, the most significant first, with any NaN last."""
    if x.dtype.kind != "c":
        return [x]
    return [~isnan(x) if descending else isnan(x), real(x), imag(x)]


def order_by(keys: Sequence[Array], axis: int, dtype: DType, order: Order = ASCENDING) -> Array:
    """The indices that sort by the first of some real keys, and then by the next."""
    operands = [keys[-1]]
    for key in reversed(keys[:-1]):
        places = SORT(*operands, axis=axis, order=order, values=False, indices=_dtypes.int32)
        operands = [take_along_axis(key.detach(), places, axis), places]
    return SORT(*operands, axis=axis, order=order, values=False, indices=dtype)


def sort(
    a: ArrayLike,
    axis: SupportsIndex | None = -1,
    kind: str | None = None,
    order: None = None,
    *,
    descending: bool | None = False,
    stable: bool | None = True,
) -> Array:
    """A copy of `a`, sorted along an axis, or flattened and sorted if `axis` is None.

    NaN comes last in both directions, and -0.0 equals 0.0. Complex numbers go by their real and
    then their imaginary parts. Equal elements keep their order, whatever `kind` and `stable` say.
    """
    array, axis = lines_of("sort", a, axis, order)
    _check_kind("sort", kind)
    if array.dtype.kind == "c":
        return take_along_axis(array, argsort(array, axis, descending=descending), axis)
    return SORT(array, axis=axis, order=Order(bool(descending)))


def argsort(
    a: ArrayLike,
    axis: SupportsIndex | None = -1,
    kind: str | None = None,
    order: None = None,
    *,
    descending: bool | None = False,
    stable: bool | None = True,
) -> Array:
    """The indices along an axis that put `a` in the order of `sort`."""
    array = as_array(a)
    array, axis = lines_of("argsort", array if array.ndim else reshape(array, 1), axis, order)
    _check_kind("argsort", kind)
    keys = real_keys(array, bool(descending))
    return order_by(keys, axis, array.device._default_int, Order(bool(descending)))


def lexsort(keys: Array | Iterable[ArrayLike], axis: SupportsIndex = -1) -> Array:
    """The indices along an axis that sort stably by the last key, then by the one before, and on.

    The keys have one shape and any dtypes. They may be the slices of one array's first axis.
    """
    arrays = on_one_device(*keys)
    if not arrays:
        raise TypeError("lexsort: needs at least one key")
    shape, device = arrays[0].shape, arrays[0].device
    for key in arrays:
        if key.shape != shape:
            raise ValueError(f"lexsort: keys of shapes {shape} and {key.shape} differ")
    along = as_axis(axis, len(shape) or 1, "lexsort")
    if not shape:
        return scalar_if_0d(zeros((), device._default_int, device=device))
    parts = [part for key in reversed(arrays) for part in real_keys(key)]
    return order_by(parts, along, device._default_int)


def sort_complex(a: ArrayLike) -> Array:
    """`sort` along the last axis, as complex numbers."""
    ordered = sort(a)
    dtype = ordered.dtype
    if dtype.kind == "c":
        return ordered
    if dtype.kind in "iu" and dtype.itemsize <= 2:
        return asarray(ordered, _dtypes.complex64)
    rule = rule_of(ordered.device)
    return asarray(ordered, rule.result_type(rule.floating(dtype), rule.of_number(complex)))


def topk(
    x: ArrayLike, /, k: SupportsIndex, axis: SupportsIndex | None = -1, *, largest: bool = True
) -> TopKResult:
    """The `k` largest elements along an axis, or the smallest, from the most extreme on.

    A tie goes to the lower index. NaN counts as larger than any number, as it does for `max`.
    """
    array, axis = lines_of("topk", x, axis)
    if array.dtype.kind == "c":
        raise TypeError(f"topk: takes real numbers, not dtype {array.dtype}")
    keep = operator.index(k)
    if not 0 <= keep <= array.shape[axis]:
        raise ValueError(
            f"topk: k must be from 0 to {array.shape[axis]}, not {keep} "
            f"(axis {axis} of shape {array.shape})"
        )
    order, dtype = Order(bool(largest), nan_first=bool(largest)), array.device._default_int
    return TopKResult(*SORT.results(array, axis=axis, order=order, indices=dtype, keep=keep))


def searchsorted(
    a: ArrayLike,
    v: ArrayLike,
    side: Literal["left", "right"] = "left",
    sorter: ArrayLike | None = None,
) -> Array:
    """For each value of `v`, the index at which to insert it so that the 1-D `a` stays sorted.

    A value goes before those that equal it, or after them if `side` is "right". If `a` is not in
    the ascending order of `sort`, `sorter` gives the indices that put it in that order.
    """
    if side not in ("left", "right"):
        raise ValueError(f"searchsorted: side must be 'left' or 'right', not {side!r}")
    row, values, dtype = comparable("searchsorted", a, v)
    if row.ndim != 1:
        raise ValueError(f"searchsorted: a must have one dimension, not shape {row.shape}")
    if sorter is not None:
        shape = sorter.shape if isinstance(sorter, Array) else np.shape(sorter)
        if shape != row.shape:
            raise ValueError(f"searchsorted: sorter has shape {shape} but a has {row.shape}")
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
    floating = _dtypes.promote_types(_dtypes.real_dtype(dtype), rule.real)
    if rule.of_scalar(value) is float:
        return FILL(as_scalar(value, floating), shape=(), dtype=floating, device=device)
    if is_tracing() and isinstance(value, (list, tuple)) and holds_device_values(value):
        return from_host(value, None, device, double=floating == _dtypes.float64)
    if isinstance(value, (int, complex, list, tuple, range)):
        host = as_numpy(value)
        if host.size == 0 or (
            host.dtype.kind in "iu" and dtype.kind in "iu" and _fits(host, dtype)
        ):
            return upload(host.astype(dtype), device)
        if _dtypes.is_inexact(host.dtype) and floating == _dtypes.float64:
            return upload(host, device)
    return as_array(value, device)


def _fits(integers: NDArray[Any], dtype: DType) -> bool:
    return np.iinfo(dtype).min <= int(integers.min()) and int(integers.max()) <= np.iinfo(dtype).max
