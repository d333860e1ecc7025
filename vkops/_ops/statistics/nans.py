"""Reductions that skip NaN."""

import math
import operator
from collections.abc import Callable

from numpy.typing import DTypeLike

from vkops._array import Array, ArrayLike
from vkops._core.operands import as_array
from vkops._dtypes import is_floating, is_inexact
from vkops._layout import ShapeLike
from vkops._ops.arguments import delivered
from vkops._ops.elementwise.choice import where
from vkops._ops.elementwise.representation import isnan
from vkops._ops.statistics.moments import mean, std, var
from vkops._ops.statistics.reductions import all, count_nonzero, max, min, prod, sum
from vkops._tracing import assumed

__all__ = ["nanmax", "nanmean", "nanmin", "nanprod", "nanstd", "nansum", "nanvar"]


def nansum(
    a: ArrayLike,
    /,
    axis: ShapeLike | None = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    keepdims: bool = False,
) -> Array:
    """`sum` of the elements that are not NaN; 0 if there are none."""
    x = as_array(a)
    return sum(x, axis, dtype, out, keepdims, where=_numbers(x))


def nanprod(
    a: ArrayLike,
    /,
    axis: ShapeLike | None = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    keepdims: bool = False,
) -> Array:
    """`prod` of the elements that are not NaN; 1 if there are none."""
    x = as_array(a)
    return prod(x, axis, dtype, out, keepdims, where=_numbers(x))


def nanmean(
    a: ArrayLike,
    /,
    axis: ShapeLike | None = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    keepdims: bool = False,
) -> Array:
    """`mean` of the elements that are not NaN; NaN if there are none."""
    x = as_array(a)
    return mean(x, axis, dtype, out, keepdims, where=_numbers(x))


def nanvar(
    a: ArrayLike,
    /,
    axis: ShapeLike | None = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    ddof: float = 0,
    keepdims: bool = False,
) -> Array:
    """`var` of the elements that are not NaN; NaN if there are no more than `ddof`."""
    return _spread(var, as_array(a), axis, dtype, out, ddof, keepdims)


def nanstd(
    a: ArrayLike,
    /,
    axis: ShapeLike | None = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    ddof: float = 0,
    keepdims: bool = False,
) -> Array:
    """`std` of the elements that are not NaN; NaN if there are no more than `ddof`."""
    return _spread(std, as_array(a), axis, dtype, out, ddof, keepdims)


def nanmax(
    a: ArrayLike, /, axis: ShapeLike | None = None, out: Array | None = None, keepdims: bool = False
) -> Array:
    """`max` of the elements that are not NaN; NaN if every one is."""
    return delivered("nanmax", _extreme(max, -math.inf, as_array(a), axis, keepdims), out)


def nanmin(
    a: ArrayLike, /, axis: ShapeLike | None = None, out: Array | None = None, keepdims: bool = False
) -> Array:
    """`min` of the elements that are not NaN; NaN if every one is."""
    return delivered("nanmin", _extreme(min, math.inf, as_array(a), axis, keepdims), out)


def _numbers(x: Array) -> Array | bool:
    return ~isnan(x) if is_inexact(x.dtype) else True


def _spread(
    spread: Callable[..., Array],
    x: Array,
    axis: ShapeLike | None,
    dtype: DTypeLike | None,
    out: Array | None,
    ddof: float,
    keepdims: bool,
) -> Array:
    numbers = _numbers(x)
    # Fewer than two elements have no spread, so with no degrees of freedom they give 0 / 0.
    if numbers is True or (isinstance(ddof, (int, float)) and assumed(operator.lt, ddof, 2)):
        return spread(x, axis, dtype, out, ddof, keepdims, where=numbers)
    counts = count_nonzero(numbers, axis, keepdims=keepdims)
    result = spread(x, axis, dtype, out, ddof, keepdims, where=numbers)
    return where(counts > ddof, result, math.nan, out=out)


def _extreme(
    extreme: Callable[..., Array], loser: float, x: Array, axis: ShapeLike | None, keepdims: bool
) -> Array:
    if not is_floating(x.dtype):
        return extreme(x, axis, keepdims=keepdims)
    missing = isnan(x)
    found = extreme(where(missing, loser, x), axis, keepdims=keepdims)
    return where(all(missing, axis, keepdims=keepdims), math.nan, found)
