"""Reductions that skip NaN."""

import math
from collections.abc import Callable

from numpy.typing import DTypeLike

from vkops._array import Array, ArrayLike
from vkops._layout import ShapeLike
from vkops._ops.arguments import delivered
from vkops._ops.elementwise.choice import where
from vkops._ops.elementwise.representation import isnan
from vkops._ops.statistics.moments import mean, std, var
from vkops._ops.statistics.reductions import all, max, min, prod, sum
from vkops._primitives.operands import as_array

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
    """`var` of the elements that are not NaN."""
    x = as_array(a)
    return var(x, axis, dtype, out, ddof, keepdims, where=_numbers(x))


def nanstd(
    a: ArrayLike,
    /,
    axis: ShapeLike | None = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    ddof: float = 0,
    keepdims: bool = False,
) -> Array:
    """`std` of the elements that are not NaN."""
    x = as_array(a)
    return std(x, axis, dtype, out, ddof, keepdims, where=_numbers(x))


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
    return ~isnan(x) if x.dtype.kind in "fc" else True


def _extreme(
    extreme: Callable[..., Array], loser: float, x: Array, axis: ShapeLike | None, keepdims: bool
) -> Array:
    if x.dtype.kind != "f":
        return extreme(x, axis, keepdims=keepdims)
    missing = isnan(x)
    found = extreme(where(missing, loser, x), axis, keepdims=keepdims)
    return where(all(missing, axis, keepdims=keepdims), math.nan, found)
