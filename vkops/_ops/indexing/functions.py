"""Functions that read or write at indices."""

from typing import Any, SupportsIndex

from vkops._array import Array, ArrayLike
from vkops._core.interpreter import Operand
from vkops._core.operands import as_array, classify, device_of
from vkops._default_dtype import rule_of
from vkops._dtypes import can_cast
from vkops._kernels.indexing.gather import GATHER
from vkops._kernels.indexing.scatter import SCATTER, SCATTER_ADD
from vkops._kernels.indexing.selection import Indexing
from vkops._layout import as_axis
from vkops._ops.arguments import as_target, delivered
from vkops._ops.elementwise.arithmetic import ADD
from vkops._ops.indexing.arguments import (
    Indices,
    Mode,
    as_indices,
    in_mode,
    sole_index,
    value_operand,
)
from vkops._ops.indexing.keys import parse
from vkops._ops.manipulation import reshape

__all__ = ["put_along_axis", "scatter_add", "take", "take_along_axis"]


def take(
    a: ArrayLike,
    indices: ArrayLike,
    axis: SupportsIndex | None = None,
    out: Array | None = None,
    mode: Mode = "raise",
) -> Array:
    """The slices of `a` at `indices` along an axis; with no axis, elements of the flattened `a`.

    Negative indices count from the end. One out of range raises IndexError by the next read-back,
    unless `mode` is "wrap", or "clip", for which negative indices are out of range too.
    """
    array = as_array(a, device_of((a, indices, out)))
    if axis is None or array.ndim == 0:
        array = reshape(array, -1)
    along = as_axis(0 if axis is None else axis, array.ndim, "take")
    how = Indexing("take", (along,), along)
    chosen = in_mode(as_indices(indices, "take", "biu"), array.shape[along], mode, "take")
    return delivered("take", GATHER(array, sole_index(chosen, array, how), how=how), out)


def take_along_axis(arr: ArrayLike, indices: ArrayLike, axis: SupportsIndex | None = -1) -> Array:
    """From each line of `arr` along an axis, the elements that the same line of `indices` names.

    `indices` has the rank of `arr`, and the two are broadcast on the other axes. With `axis=None`,
    `arr` is flattened.
    """
    array = as_array(arr, device_of((arr, indices)))
    chosen = as_indices(indices, "take_along_axis")
    if axis is None:
        array = reshape(array, -1)
    how = _along_axis("take_along_axis", array, chosen, axis)
    return GATHER(array, sole_index(chosen, array, how), how=how)


def put_along_axis(
    arr: Array, indices: ArrayLike, values: ArrayLike, axis: SupportsIndex | None
) -> None:
    """Write `values` to the elements that `take_along_axis` would read. The last duplicate wins."""
    op = "put_along_axis"
    x = as_target(op, "arr", arr)
    put_along(op, x, as_indices(indices, op), value_operand(values, x, op), axis)


def put_along(
    op: str, x: Array, indices: Indices, values: Operand, axis: SupportsIndex | None
) -> None:
    """`put_along_axis` of operands."""
    array = x if axis is not None else reshape(x, -1)
    how = _along_axis(op, array, indices, axis)
    SCATTER.results(array, values, sole_index(indices, array, how), how=how)
    if array._buffer is not x._buffer:
        x[...] = reshape(array, x.shape)


def scatter_add(x: Array, key: Any, values: ArrayLike, /) -> None:
    """`x[key] += values`, in which every duplicate index counts, as in `numpy.add.at`.

    The key is anything that `[]` takes. Float sums have the same bits on every run.
    """
    x = as_target("scatter_add", "x", x)
    (_, operand), (_, promotable) = classify([x, values], x.device)
    summed = rule_of(x.device).result_type(x.dtype, promotable)
    if not can_cast(summed, x.dtype, "same_kind"):
        raise TypeError(f"scatter_add: cannot write a {summed} result to a {x.dtype} array")
    parsed, source = parse(x, key, "scatter_add"), value_operand(operand, x, "scatter_add")
    if parsed.pickers:
        array, indices, how = parsed.resolve("scatter_add")
        SCATTER_ADD.results(array, source, *indices, how=how)
    else:
        ADD(parsed.view, source, out=parsed.view)


def _along_axis(op: str, x: Array, indices: Indices, axis: SupportsIndex | None) -> Indexing:
    if indices.ndim != x.ndim:
        raise ValueError(
            f"{op}: indices must have as many dimensions as the array "
            f"(shapes {indices.shape} and {x.shape})"
        )
    return Indexing(op, (as_axis(0 if axis is None else axis, x.ndim, op),), None)
