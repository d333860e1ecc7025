"""Unions, intersections and differences of sets. Arguments of any shape are flattened."""

from typing import Any

from vkops._array import Array, ArrayLike
from vkops._core.operands import as_arrays
from vkops._ops.arguments import common_dtype
from vkops._ops.creation import asarray
from vkops._ops.joining import concat
from vkops._ops.manipulation import ravel
from vkops._ops.sets import isin, unique
from vkops._ops.sorting import searchsorted, sort

__all__ = ["intersect1d", "setdiff1d", "setxor1d", "union1d"]


def union1d(ar1: ArrayLike, ar2: ArrayLike) -> Array:
    """The distinct values that are in either array, in ascending order."""
    values: Array = unique(concat((ar1, ar2), None))
    return values


def intersect1d(
    ar1: ArrayLike, ar2: ArrayLike, assume_unique: bool = False, return_indices: bool = False
) -> Any:
    """The distinct values that are in both arrays, in ascending order. NaN is in neither.

    With `return_indices`, a tuple of those and of the flat index at which each first occurs in
    `ar1`, and in `ar2`. `assume_unique` has no effect.
    """
    first, second = _promoted("intersect1d", ar1, ar2)
    if not return_indices:
        values = unique(first)
        return values[isin(values, second)]
    (values, places), (others, other_places) = (unique(x, True) for x in (first, second))
    places = places[isin(values, others)]
    shared = first[places]
    return shared, places, other_places[searchsorted(others, shared)]


def setdiff1d(ar1: ArrayLike, ar2: ArrayLike, assume_unique: bool = False) -> Array:
    """The distinct values of `ar1` that are not in `ar2`, in ascending order.

    With `assume_unique`, they stay in the order that they have in `ar1`.
    """
    first, second = as_arrays(ar1, ar2)
    values: Array = ravel(first) if assume_unique else unique(first)
    return values[isin(values, second, invert=True)]


def setxor1d(ar1: ArrayLike, ar2: ArrayLike, assume_unique: bool = False) -> Array:
    """The distinct values that are in just one of the arrays, in ascending order."""
    first, second = _promoted("setxor1d", ar1, ar2)
    only = [setdiff1d(first, second, assume_unique), setdiff1d(second, first, assume_unique)]
    return sort(concat(only))


def _promoted(op: str, ar1: ArrayLike, ar2: ArrayLike) -> list[Array]:
    arrays = as_arrays(ar1, ar2)
    dtype = common_dtype(op, arrays)
    return [ravel(asarray(x, dtype)) for x in arrays]
