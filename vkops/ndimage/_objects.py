"""Hands labelled regions to Python: as slices, as indices, or to a function."""

import itertools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from vkops import _dtypes
from vkops._array import Array, ArrayLike
from vkops._core.operands import as_array, read_for_shape
from vkops._kernels.regions.boxes import BOXES
from vkops._layout import check_limits
from vkops._ops.creation import asarray
from vkops._ops.data_types import astype
from vkops._ops.elementwise.choice import where
from vkops._ops.indexing.flat import unravel_index
from vkops._ops.joining import stack
from vkops._ops.sets import unique_counts
from vkops._ops.sorting import argsort
from vkops.ndimage._labelled import as_many, regions_of

__all__ = ["find_objects", "labeled_comprehension", "value_indices"]


def find_objects(input: ArrayLike, max_label: int = 0) -> list[tuple[slice, ...] | None]:
    """The slices that bound each label from 1 to `max_label`, or None for one with no cells.

    By default, `max_label` is the largest label.
    """
    x = as_array(input).detach()
    if x.dtype.kind == "c":
        raise TypeError(f"find_objects: labels must be real, not {x.dtype}")
    count = operator.index(max_label if max_label >= 1 else x.max().item())
    if count < 1:
        return []
    check_limits((count + 1, 2 * x.ndim))
    marks = astype(x, _dtypes.int32, copy=False)
    if not _dtypes.can_cast(x.dtype, _dtypes.int32):
        marks = where((x >= 1) & (x < count + 1), marks, 0)
    if not x.ndim:
        return [() if label == marks.item() else None for label in range(1, count + 1)]
    reaches = read_for_shape(BOXES(marks, labels=count), "find_objects")
    # Making Python's objects takes most of the time, and this is the quickest way.
    slices = (
        itertools.starmap(slice, zip((size - from_end).data, stops.data, strict=True))
        for size, (from_end, stops) in zip(x.shape, reaches, strict=True)
    )
    boxes: list[tuple[slice, ...] | None] = list(zip(*slices, strict=True))
    for absent in np.flatnonzero(reaches[0, 1] == 0).tolist():
        boxes[absent] = None
    return boxes


def value_indices(
    arr: ArrayLike, *, ignore_value: int | None = None
) -> dict[np.integer[Any], tuple[Array, ...]]:
    """For each integer but `ignore_value`, in order, what `nonzero(arr == value)` gives."""
    x = as_array(arr)
    if x.dtype.kind not in "iu":
        raise ValueError(f"value_indices: arr must hold integers, not {x.dtype}")
    values, counts = (read_for_shape(each, "value_indices") for each in unique_counts(x))
    columns = (
        unravel_index(argsort(x.reshape(-1), stable=True), x.shape) if x.ndim and x.size else ()
    )
    spans = itertools.pairwise([0, *counts.cumsum().tolist()])
    return {
        value: tuple(column[start:stop] for column in columns)
        for value, (start, stop) in zip(values, spans, strict=True)
        if ignore_value is None or value != x.dtype.type(ignore_value)
    }


def labeled_comprehension(
    input: ArrayLike,
    labels: ArrayLike | None,
    index: ArrayLike | None,
    func: Callable[..., Any],
    out_dtype: DTypeLike,
    default: Any,
    pass_positions: bool = False,
) -> Any:
    """Calls `func` with the values of each region, and their flat indices if `pass_positions`.

    The results make an array of `out_dtype`, in which a region with no cells has `default`. For
    `object`, that is a NumPy array. Without an `index`, the one result is returned as it is.
    """
    if labels is None and index is not None:
        raise ValueError("labeled_comprehension: an index needs labels")
    x, regions = regions_of("labeled_comprehension", input, labels, index)
    many = as_many(regions)
    positions, sizes = argsort(many.slots.reshape(-1), stable=True), many.sizes()
    arguments = [x.reshape(-1)[positions], positions][: 1 + bool(pass_positions)]
    spans = many.wanted(stack([sizes.cumsum(dtype=sizes.dtype), sizes], axis=-1))
    results = [
        func(*(each[end - size : end] for each in arguments)) if size or index is None else default
        for end, size in read_for_shape(
            spans.reshape(-1, 2).copy(), "labeled_comprehension"
        ).tolist()
    ]
    if index is None:
        return results[0]
    if np.dtype(out_dtype).kind == "O":
        objects: NDArray[Any] = np.fromiter(results, object)
        return objects.reshape(spans.shape[:-1])[()]
    # As in an assignment to an array of floats, None is NaN.
    numbers = [float("nan") if result is None else result for result in results]
    return asarray(numbers, out_dtype, device=x.device).reshape(spans.shape[:-1])[()]
