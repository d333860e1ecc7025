"""`reduce`, `accumulate` and `reduceat`.

A function with kernels of its own for these uses them, and another associative one takes a tree.
Any other must take a line's elements in turn, and works on all lines at once.
"""

import math
from typing import TYPE_CHECKING, Any, SupportsIndex

import numpy as np
from numpy.typing import DTypeLike

import vkops as vk
from vkops._array import Array, ArrayLike
from vkops._core.operands import read_for_shape
from vkops._dtypes import DType, accumulator_of, as_dtype, int32, is_inexact
from vkops._kernels.indexing.gather import GATHER
from vkops._kernels.indexing.selection import Indexing
from vkops._kernels.reduce.scan import SCAN
from vkops._layout import ShapeLike, as_axes, as_axis, broadcast_shapes
from vkops._ops.arguments import delivered
from vkops._ops.indexing.arguments import as_indices, sole_index
from vkops._ops.statistics import overflow
from vkops._ops.ufuncs import trees, updates
from vkops._ops.ufuncs.algebra import ASSOCIATIVE, combiner_for, loop_dtypes, regrouped
from vkops._ops.ufuncs.calling import as_mask
from vkops._tracing import is_tracing

if TYPE_CHECKING:
    from vkops._ops.ufuncs.core import ufunc

# What stands for an element that is left out, where a function has no identity and repeating
# `initial` would change the result.
_NEUTRAL = {"equal": True, "not_equal": False}


def reduce(
    op: str,
    function: "ufunc",
    x: Array,
    axis: ShapeLike | None,
    dtype: DTypeLike | None,
    out: Array | None,
    keepdims: bool,
    initial: ArrayLike | None,
    where: ArrayLike,
) -> Array:
    axes = () if x.ndim == 0 and axis in (0, -1) else as_axes(axis, x.ndim, op)
    mask = None if where is True else as_mask(op, where, x.device)
    options: dict[str, Any] = {"axis": axes, "out": out, "keepdims": keepdims}
    options["where"] = True if mask is None else mask
    if function in (vk.add, vk.multiply):
        total = vk.sum if function is vk.add else vk.prod
        return total(x, dtype=dtype, initial=initial, **options)
    wanted = _dtype(op, function, x, dtype, out)
    if function in (vk.logical_and, vk.logical_or) and initial is None:
        return (vk.all if function is vk.logical_and else vk.any)(x, **options)
    x = vk.astype(x, wanted, copy=False)
    if function in (vk.maximum, vk.minimum):
        return (vk.max if function is vk.maximum else vk.min)(x, initial=initial, **options)
    if len(axes) > 1 and function.__name__ not in ASSOCIATIVE:
        raise ValueError(f"{op}: the order of the elements matters, so give one axis, not {axes}")
    if mask is not None:
        if broadcast_shapes(op, mask.shape, x.shape) != x.shape:
            raise ValueError(f"{op}: where has shape {mask.shape} but the array has {x.shape}")
        mask = _lines(vk.broadcast_to(mask, x.shape), axes)
    shape = [1 if i in axes else n for i, n in enumerate(x.shape) if keepdims or i not in axes]
    result = _reduced(op, function, _lines(x, axes), initial, mask)
    return delivered(op, vk.reshape(vk.astype(result, wanted), shape), out)


def _lines(x: Array, axes: tuple[int, ...]) -> Array:
    """`x` with these axes as its first."""
    others = [axis for axis in range(x.ndim) if axis not in axes]
    shape = [math.prod(x.shape[axis] for axis in axes), *(x.shape[axis] for axis in others)]
    return vk.reshape(vk.permute_dims(x, (*sorted(axes), *others)), shape)


def _reduced(op: str, function: "ufunc", x: Array, initial: Any, mask: Array | None) -> Array:
    """The rows as one."""
    if initial is None and function.identity is not None:
        initial = np.asarray(function.identity).astype(x.dtype)[()]
    if initial is not None:
        if isinstance(initial, (list, tuple)) or getattr(initial, "shape", None):
            raise ValueError(f"{op}: initial must be a scalar")
        first = vk.full((1, *x.shape[1:]), initial, x.dtype, device=x.device)
    elif mask is not None or not len(x):
        why = "a line of no elements" if mask is None else "where"
        raise ValueError(f"{op}: {why} needs initial, since the function has no identity")
    else:
        first, x = x[:1], x[1:]
    if not (x.size and (grouped := regrouped(function, _widened(x)))):
        for row in range(len(x) if x.size else 0):
            if mask is None:
                first = function(first, x[row : row + 1])
            else:
                kept = mask[row : row + 1]
                first = vk.where(kept, function(first, x[row : row + 1], where=kept), first)
        return first
    function, x = grouped
    if mask is not None:
        neutral = _NEUTRAL.get(function.__name__, function.identity)
        filler = first if neutral is None else np.asarray(neutral).astype(x.dtype)[()]
        x = vk.where(mask, x, filler)
    rest = vk.sum(x, 0, x.dtype, keepdims=True) if function is vk.add else trees.total(function, x)
    result: Array = function(first, rest)
    return result


def accumulate(
    op: str,
    function: "ufunc",
    x: Array,
    axis: SupportsIndex,
    dtype: DTypeLike | None,
    out: Array | None,
) -> Array:
    along = _one_axis(op, x, axis)
    if function in (vk.add, vk.multiply):
        return (vk.cumsum if function is vk.add else vk.cumprod)(x, along, dtype, out)
    wanted = _dtype(op, function, x, dtype, out)
    x = vk.astype(x, wanted, copy=False)
    if combiner := combiner_for(function, x):
        return delivered(op, SCAN(x, op=combiner, axis=along), out)
    x = vk.moveaxis(x, along, 0)
    if function is vk.subtract:
        result = vk.cumsum(vk.concat([x[:1], -x[1:]]), 0, wanted)
    elif function.__name__ in ASSOCIATIVE or not x.size:
        result = vk.astype(trees.scan(function, _widened(x)), wanted, copy=False)
    else:
        result, running = vk.copy(x), x[:1]
        for row in range(1, len(x)):
            result[row : row + 1] = running = function(running, x[row : row + 1])
    return delivered(op, vk.moveaxis(result, 0, along), out)


def reduceat(
    op: str,
    function: "ufunc",
    x: Array,
    indices: ArrayLike,
    axis: SupportsIndex,
    dtype: DTypeLike | None,
    out: Array | None,
) -> Array:
    along, given = _one_axis(op, x, axis), as_indices(indices, op, "biufc")
    if is_inexact(given.dtype):
        raise TypeError(f"{op}: indices must be integers, not {given.dtype}")
    if given.ndim != 1:
        raise ValueError(f"{op}: indices must have one dimension, not shape {given.shape}")
    given = given.astype(int32) if given.dtype.kind == "b" else given
    x, how = vk.moveaxis(x, along, 0), Indexing(op, (0,), 0, wraps=False)
    firsts = sole_index(given, x, how)
    totals = GATHER(x, firsts, how=how)
    # The rows that follow each first one. They lie within the array, whatever the indices are.
    firsts = vk.astype(vk.clip(firsts, 0, len(x)), int32)
    stops = vk.concat([firsts[1:], vk.full_like(firsts[:1], len(x))])
    starts = vk.minimum(firsts + 1, stops)
    longest = max(len(x) - 1, 0) if totals.size else 0
    if longest and not isinstance(given, Array):
        longest = int(np.diff(given.astype(np.int64), append=len(x)).max()) - 1
    elif longest and not is_tracing():
        longest = int(read_for_shape(vk.max(stops - starts), op))

    def folded(wanted: DType, values: Array, first: Array) -> Array:
        values, first = vk.astype(values, wanted, copy=False), vk.astype(first, wanted)
        if grouped := regrouped(function, _widened(values)):
            result = trees.ranges(*grouped, _widened(first), starts, stops, longest)
            return vk.astype(result, wanted, copy=False)
        if longest:
            _in_turn(op, function, values, first, starts, stops)
        return first

    if function in (vk.add, vk.multiply):
        result = _checked_total(op, function, folded, x, totals, dtype, out)
    else:
        result = folded(_dtype(op, function, x, dtype, out), x, totals)
    return delivered(op, vk.moveaxis(result, 0, along), out)


def _checked_total(
    op: str,
    function: "ufunc",
    fold: overflow.Total,
    x: Array,
    firsts: Array,
    dtype: DTypeLike | None,
    out: Array | None,
) -> Array:
    """`fold` in the dtype of `sum`, which without int64 raises as `sum` does."""
    # Its module imports the ufuncs.
    wanted = vk._ops.statistics.arguments.total_dtype(op, x, dtype, out)
    if dtype is not None or not overflow.is_narrowed(x, wanted):
        return fold(wanted, x, firsts)
    if function is vk.add:
        return overflow.checked_sum(op, fold, wanted, len(x), x, firsts)
    return overflow.checked_product(op, fold, wanted, x, firsts)


def _in_turn(
    op: str, function: "ufunc", x: Array, totals: Array, starts: Array, stops: Array
) -> None:
    """Update each of `totals` by the rows from its start to its stop."""
    counts = stops - starts
    owners = vk.repeat(vk.arange(len(counts), dtype=int32, device=x.device), counts)
    shifts = stops - vk.cumsum(counts, dtype=int32)
    rows = vk.arange(len(owners), dtype=int32, device=x.device) + shifts[owners]
    updates.at(op, function, totals, owners, x[rows])


def _one_axis(op: str, x: Array, axis: Any) -> int:
    if x.ndim == 0:
        raise TypeError(f"{op}: a scalar has no axis")
    if axis is None or isinstance(axis, tuple):
        if len(axes := as_axes(axis, x.ndim, op)) != 1:
            raise ValueError(f"{op}: takes one axis, not {axes}")
        return axes[0]
    return as_axis(axis, x.ndim, op)


def _dtype(
    op: str, function: "ufunc", x: Array, dtype: DTypeLike | None, out: Array | None
) -> DType:
    """The dtype of the running result, in which the function must take it again."""
    if dtype is not None:
        given = [as_dtype(dtype)] * 2
    else:
        given = [x.dtype if out is None else out.dtype, x.dtype]
    computed, result = loop_dtypes(function, x, *given)
    if computed != result or (dtype is not None and result != given[0]):
        raise TypeError(f"{op}: cannot keep a running result of dtype {given[0]}")
    return result


def _widened(x: Array) -> Array:
    """Narrow floats as float32, so that a tree's result is rounded once."""
    return vk.astype(x, accumulator_of(x.dtype), copy=False)
