"""Reductions that skip NaN."""

import math
import operator
from collections.abc import Callable
from typing import Any, SupportsIndex

from numpy.typing import DTypeLike

from vkops._array import Array, ArrayLike
from vkops._core.operands import as_array
from vkops._dtypes import is_inexact
from vkops._kernels.reduce.combining import Combiner, identity
from vkops._layout import ShapeLike
from vkops._ops.arguments import delivered
from vkops._ops.elementwise.choice import WHERE
from vkops._ops.elementwise.representation import isnan
from vkops._ops.statistics.arguments import as_initial, as_mask, reduced_axes, unless_any
from vkops._ops.statistics.cumulative import cumprod, cumsum
from vkops._ops.statistics.moments import floating_dtype, mean, std, var
from vkops._ops.statistics.reductions import all, argmax, argmin, count_nonzero, max, min, prod, sum
from vkops._tracing import assumed

__all__ = [
    "nanargmax",
    "nanargmin",
    "nancumprod",
    "nancumsum",
    "nanmax",
    "nanmean",
    "nanmin",
    "nanprod",
    "nanstd",
    "nansum",
    "nanvar",
]


def nansum(
    a: ArrayLike,
    axis: ShapeLike | None = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> Array:
    """`sum` of the elements that are not NaN; 0 if there are none."""
    return sum(_replaced(a, 0), axis, dtype, out, keepdims, initial, where)


def nanprod(
    a: ArrayLike,
    axis: ShapeLike | None = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> Array:
    """`prod` of the elements that are not NaN; 1 if there are none."""
    return prod(_replaced(a, 1), axis, dtype, out, keepdims, initial, where)


def nancumsum(
    a: ArrayLike,
    axis: SupportsIndex | None = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
) -> Array:
    """`cumsum` with 0 for each NaN."""
    return cumsum(_replaced(a, 0), axis, dtype, out)


def nancumprod(
    a: ArrayLike,
    axis: SupportsIndex | None = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
) -> Array:
    """`cumprod` with 1 for each NaN."""
    return cumprod(_replaced(a, 1), axis, dtype, out)


def nanmean(
    a: ArrayLike,
    axis: ShapeLike | None = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> Array:
    """`mean` of the elements that are not NaN; NaN if there are none."""
    x = as_array(a)
    if is_inexact(x.dtype):
        axis = reduced_axes(axis, x.ndim, "nanmean")
        dtype = floating_dtype("nanmean", x, dtype, out)
    return mean(x, axis, dtype, out, keepdims, where=_numbers("nanmean", x, where))


def nanvar(
    a: ArrayLike,
    axis: ShapeLike | None = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
    mean: ArrayLike | None = None,
    correction: float | None = None,
) -> Array:
    """`var` of the elements that are not NaN; NaN if there are no more than `ddof`."""
    return _spread(var, as_array(a), axis, dtype, out, ddof, keepdims, where, mean, correction)


def nanstd(
    a: ArrayLike,
    axis: ShapeLike | None = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
    mean: ArrayLike | None = None,
    correction: float | None = None,
) -> Array:
    """`std` of the elements that are not NaN; NaN if there are no more than `ddof`."""
    return _spread(std, as_array(a), axis, dtype, out, ddof, keepdims, where, mean, correction)


def nanmax(
    a: ArrayLike,
    axis: ShapeLike | None = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> Array:
    """`max` of the elements that are not NaN; NaN if every one is."""
    found = _extreme("nanmax", "maximum", as_array(a), axis, keepdims, initial, where)
    return delivered("nanmax", found, out)


def nanmin(
    a: ArrayLike,
    axis: ShapeLike | None = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> Array:
    """`min` of the elements that are not NaN; NaN if every one is."""
    found = _extreme("nanmin", "minimum", as_array(a), axis, keepdims, initial, where)
    return delivered("nanmin", found, out)


def nanargmax(
    a: ArrayLike,
    axis: SupportsIndex | None = None,
    out: Array | None = None,
    *,
    keepdims: bool = False,
) -> Array:
    """`argmax` with -inf for each NaN. A line of only NaNs raises ValueError."""
    return _place("nanargmax", argmax, -math.inf, as_array(a), axis, out, keepdims)


def nanargmin(
    a: ArrayLike,
    axis: SupportsIndex | None = None,
    out: Array | None = None,
    *,
    keepdims: bool = False,
) -> Array:
    """`argmin` with inf for each NaN. A line of only NaNs raises ValueError."""
    return _place("nanargmin", argmin, math.inf, as_array(a), axis, out, keepdims)


def _replaced(a: ArrayLike, value: Any) -> Array:
    x = as_array(a)
    return WHERE(isnan(x), value, x) if is_inexact(x.dtype) else x


def _numbers(op: str, x: Array, where: ArrayLike) -> Any:
    """A `where=` argument that also leaves out the NaNs."""
    if not is_inexact(x.dtype):
        return where
    return ~isnan(x) if where is True else ~isnan(x) & as_mask(op, where, x)


def _spread(
    spread: Callable[..., Array],
    x: Array,
    axis: ShapeLike | None,
    dtype: DTypeLike | None,
    out: Array | None,
    ddof: float,
    keepdims: bool,
    where: ArrayLike,
    center: ArrayLike | None,
    correction: float | None,
) -> Array:
    op = f"nan{spread.__name__}"
    numbers, axes = _numbers(op, x, where), reduced_axes(axis, x.ndim, op)
    options = {"where": numbers, "mean": center, "correction": correction}
    lost = ddof if correction is None else correction
    # Fewer than two elements have no spread about their mean, so with no freedom they give 0 / 0.
    few = center is None and isinstance(lost, (int, float)) and assumed(operator.lt, lost, 2)
    if few or not is_inexact(x.dtype):
        return spread(x, axes, dtype, out, ddof, keepdims, **options)
    counts = count_nonzero(numbers, axes, keepdims=keepdims)
    result = spread(x, axes, dtype, out, ddof, keepdims, **options)
    return WHERE(counts > lost, result, math.nan, out=out)


def _extreme(
    op: str,
    combiner: Combiner,
    x: Array,
    axis: ShapeLike | None,
    keepdims: bool,
    initial: ArrayLike | None,
    where: ArrayLike,
) -> Array:
    extreme = max if combiner == "maximum" else min
    if not is_inexact(x.dtype):
        return extreme(x, axis, None, keepdims, initial, where)
    missing, loser = isnan(x), identity(combiner, x.dtype)
    nothing = all(missing, axis, keepdims=keepdims, where=where)
    if (start := as_initial(op, initial, x.dtype, x)) is not None:
        nothing, start = nothing & isnan(start), _replaced(start, loser)
    found = extreme(WHERE(missing, loser, x), axis, None, keepdims, start, where)
    return WHERE(nothing, math.nan, found)


def _place(
    op: str,
    place: Callable[..., Array],
    loser: float,
    x: Array,
    axis: SupportsIndex | None,
    out: Array | None,
    keepdims: bool,
) -> Array:
    found = place(_replaced(x, loser), axis, keepdims=keepdims)
    if is_inexact(x.dtype):
        found = unless_any(all(isnan(x), axis), found, ValueError(f"{op}: a line has only NaNs"))
    return delivered(op, found, out)
