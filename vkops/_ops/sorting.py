"""Sorting functions."""

import operator
from typing import NamedTuple, SupportsIndex

from vkops._array import Array, ArrayLike
from vkops._layout import as_axis
from vkops._ops.manipulation import reshape
from vkops._primitives.operands import as_array
from vkops._primitives.sort import SORT, Order

__all__ = ["argsort", "sort", "topk"]

_KINDS = (None, "quicksort", "mergesort", "heapsort", "stable")


class TopK(NamedTuple):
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
) -> TopK:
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
    return TopK(*SORT.results(array, axis=axis, order=order, indices=dtype, keep=keep))
