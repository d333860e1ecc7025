"""Weighted averages, covariance and correlation."""

import math
from typing import Any

from numpy.typing import DTypeLike

from vkops._array import Array, ArrayLike, scalar_if_0d
from vkops._core.operands import as_array, as_arrays, device_of
from vkops._core.vjp import conjugate_transpose
from vkops._default_dtype import rule_of
from vkops._dtypes import DType, accumulator_of, as_dtype, is_inexact, real_dtype
from vkops._layout import ShapeLike, as_axes
from vkops._ops.creation import asarray, full
from vkops._ops.data_types import astype
from vkops._ops.elementwise.choice import clip, maximum
from vkops._ops.elementwise.exponentials import sqrt
from vkops._ops.joining import concat
from vkops._ops.manipulation import atleast_2d, broadcast_to, diagonal, moveaxis, reshape, squeeze
from vkops._ops.statistics.arguments import unless_any
from vkops._ops.statistics.moments import mean
from vkops._ops.statistics.reductions import sum

__all__ = ["average", "corrcoef", "cov"]


def average(
    a: ArrayLike,
    axis: ShapeLike | None = None,
    weights: ArrayLike | None = None,
    returned: bool = False,
    *,
    keepdims: bool = False,
) -> Any:
    """The weighted mean over some axes, or over all of them.

    `weights` has the shape of `a`, or the sizes of the axes in `axis`. Weights that sum to 0 raise
    ZeroDivisionError. With `returned`, the result is the pair of the mean and that sum.
    """
    x = as_array(a, device_of([weights]))
    axes = as_axes(axis, x.ndim, "average")
    sizes = tuple(x.shape[each] for each in axes)
    total: ArrayLike
    if weights is None:
        result, total = mean(x, axes, keepdims=keepdims), math.prod(sizes)
    else:
        x, w = as_arrays(x, weights)
        if w.shape != x.shape:
            shapes = f"weights have shape {w.shape} but the array has {x.shape}"
            if axis is None:
                raise TypeError(f"average: {shapes}, so an axis is needed")
            if w.shape != sizes:
                raise ValueError(f"average: {shapes}, whose axes {axes} have sizes {sizes}")
            w = moveaxis(reshape(w, sizes + (1,) * (x.ndim - w.ndim)), range(w.ndim), axes)
        rule = rule_of(x.device)
        dtype = rule.result_type(rule.floating(x.dtype), w.dtype)
        w = astype(w, accumulator_of(dtype), copy=False)
        total = sum(w, axes, keepdims=keepdims)
        total = unless_any(total == 0, total, ZeroDivisionError("average: the weights sum to 0"))
        result = astype(sum(x * w, axes, keepdims=keepdims) / total, dtype, copy=False)
    if not returned:
        return result
    return result, scalar_if_0d(full(result.shape, total, result.dtype, device=x.device))


def cov(
    m: ArrayLike,
    y: ArrayLike | None = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: int | None = None,
    fweights: ArrayLike | None = None,
    aweights: ArrayLike | None = None,
    *,
    dtype: DTypeLike | None = None,
) -> Array:
    """The covariance matrix of some variables; for one variable, its variance.

    Args:
        m: A row of observations for each variable.
        y: More variables.
        rowvar: If false, the variables are columns.
        bias: Whether `ddof` is by default 0, and not 1.
        ddof: The divisor is the number of observations less this.
        fweights: How often each observation was made.
        aweights: How much each observation matters.
        dtype: The result's. By default it is at least the default float.
    """
    if ddof is not None and ddof != int(ddof):
        raise ValueError(f"cov: ddof must be an integer, not {ddof}")
    lost = int(not bias if ddof is None else ddof)
    x, result = _variables("cov", as_array(m, device_of((y, fweights, aweights))), y, rowvar, dtype)
    if fweights is None and aweights is None:
        return squeeze(astype(_covariance(x, lost), result, copy=False))
    rule = rule_of(x.device)
    result = rule.promote_types(result, rule.real)
    x = astype(x, result, copy=False)
    counts, shares = _weights("fweights", fweights, x), _weights("aweights", aweights, x)
    counts = unless_any(counts % 1 != 0, counts, TypeError("cov: fweights must be integers"))
    weights = counts * shares
    center, total = average(x, 1, weights, returned=True, keepdims=True)
    freedom = maximum(total.real - lost * sum(weights * shares) / total.real, 0)
    offsets = x - center
    return squeeze(offsets @ conjugate_transpose(offsets * weights) / freedom)


def corrcoef(
    x: ArrayLike, y: ArrayLike | None = None, rowvar: bool = True, *, dtype: DTypeLike | None = None
) -> Array:
    """The matrix of Pearson's correlation coefficients. The arguments are those of `cov`."""
    variables, result = _variables("corrcoef", as_array(x, device_of([y])), y, rowvar, dtype)
    c = _covariance(variables, 1)
    if len(c) == 1:
        return astype(c[0, 0] / c[0, 0], result, copy=False)
    deviations = sqrt(diagonal(c).real)
    c = c / deviations[:, None] / deviations
    # Rounding may have taken them past 1.
    if c.dtype.kind != "c":
        return astype(clip(c, -1, 1), result, copy=False)
    for part in (c.real, c.imag):
        clip(part, -1, 1, out=part)
    return c


def _variables(
    op: str, first: Array, more: ArrayLike | None, rowvar: bool, dtype: DTypeLike | None
) -> tuple[Array, DType]:
    """A row for each variable, in the dtype to compute in; and the result's dtype."""
    arrays = [first] if more is None else as_arrays(first, more)
    if any(x.ndim > 2 for x in arrays):
        raise ValueError(f"{op}: shapes {[x.shape for x in arrays]} exceed two dimensions")
    rule = rule_of(first.device)
    given = (x.dtype for x in arrays)
    result = rule.result_type(rule.real, *given) if dtype is None else as_dtype(dtype)
    if not is_inexact(result):
        raise TypeError(f"{op}: dtype must be a floating or complex dtype, not {result}")
    # As in NumPy, one row of `more` is a variable whatever `rowvar` says.
    rows = [atleast_2d(first if rowvar else first.T), *map(atleast_2d, arrays[1:])]
    rows[1:] = [x if rowvar or len(x) == 1 else x.T for x in rows[1:]]
    running = accumulator_of(result)
    return concat(rows, dtype=running) if rows[1:] else asarray(rows[0], running), result


def _covariance(x: Array, lost: int) -> Array:
    offsets = x - mean(x, 1, keepdims=True)
    return offsets @ conjugate_transpose(offsets) / max(x.shape[1] - lost, 0)


def _weights(name: str, given: ArrayLike | None, x: Array) -> Array:
    """A weight for each observation; 1 if none is given."""
    weights = asarray(1 if given is None else given, real_dtype(x.dtype), device=x.device)
    if given is None:
        return broadcast_to(weights, x.shape[1:])
    if weights.shape != x.shape[1:]:
        raise RuntimeError(f"cov: {name} has shape {weights.shape} for {x.shape[1]} observations")
    return unless_any(weights < 0, weights, ValueError(f"cov: {name} cannot be negative"))
