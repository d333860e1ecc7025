"""Statistics of the sorted values: medians and quantiles."""

import math
from typing import Any

import numpy as np

from vkops import _dtypes
from vkops._array import Array, ArrayLike, as_numpy, upload
from vkops._core.operands import as_array, as_scalar, device_of
from vkops._default_dtype import rule_of
from vkops._dtypes import DType, Promotable, int32
from vkops._kernels.elementwise.pointwise import FILL
from vkops._kernels.reduce.checking import CHECK_VALUES
from vkops._kernels.reduce.scan import SCAN
from vkops._kernels.sort.search import SEARCH
from vkops._layout import Shape, ShapeLike, as_axes
from vkops._ops.arguments import delivered, holds_device_values
from vkops._ops.creation import asarray, full
from vkops._ops.elementwise.choice import maximum, minimum, where
from vkops._ops.elementwise.representation import isnan
from vkops._ops.indexing.functions import take_along_axis
from vkops._ops.joining import concat
from vkops._ops.manipulation import broadcast_to, moveaxis, reshape
from vkops._ops.selection import order_statistics
from vkops._ops.sorting import argsort
from vkops._ops.statistics.moments import floating_dtype, mean
from vkops._ops.statistics.plotting_positions import DISCRETE, METHODS, Numbers, neighbours
from vkops._ops.statistics.reductions import count_nonzero
from vkops._promotion import type_of
from vkops._runtime.device import Device
from vkops._symbolic import is_symbolic
from vkops._tracing import TracedFloat, TracedHost

__all__ = ["median", "nanmedian", "nanpercentile", "nanquantile", "percentile", "quantile"]


def median(
    a: ArrayLike,
    axis: ShapeLike | None = None,
    out: Array | None = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> Array:
    """The middle value, or the mean of the middle two; NaN if there is one, or no value at all.

    `a` is never changed, whatever `overwrite_input` allows.
    """
    return _median("median", as_array(a), axis, out, keepdims)


def nanmedian(
    a: ArrayLike,
    axis: ShapeLike | None = None,
    out: Array | None = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> Array:
    """`median` of the elements that are not NaN; NaN if there are none."""
    return _median("nanmedian", as_array(a), axis, out, keepdims)


def quantile(
    a: ArrayLike,
    q: ArrayLike,
    axis: ShapeLike | None = None,
    out: Array | None = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: ArrayLike | None = None,
) -> Array:
    """The values below which the shares `q` of the real elements lie; NaN if one of them is.

    Args:
        a: It is never changed, whatever `overwrite_input` allows.
        q: From 0 to 1. Its axes come first in the result.
        axis: The axes to reduce; all by default.
        out: Where to write the result.
        overwrite_input: Has no effect.
        method: "inverted_cdf", "closest_observation", "lower", "higher" and "nearest" give one of
            the elements. "linear", "midpoint", "averaged_inverted_cdf", "hazen", "weibull",
            "interpolated_inverted_cdf", "median_unbiased" and "normal_unbiased" interpolate.
        keepdims: Whether the reduced axes stay, with size 1.
        weights: For "inverted_cdf" alone, in the shape of `a` or of its reduced axes.
    """
    return _quantile("quantile", a, q, axis, out, method, keepdims, weights)


def percentile(
    a: ArrayLike,
    q: ArrayLike,
    axis: ShapeLike | None = None,
    out: Array | None = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: ArrayLike | None = None,
) -> Array:
    """`quantile`, with `q` from 0 to 100."""
    return _quantile("percentile", a, q, axis, out, method, keepdims, weights)


def nanquantile(
    a: ArrayLike,
    q: ArrayLike,
    axis: ShapeLike | None = None,
    out: Array | None = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: ArrayLike | None = None,
) -> Array:
    """`quantile` of the elements that are not NaN; NaN if there are none."""
    return _quantile("nanquantile", a, q, axis, out, method, keepdims, weights)


def nanpercentile(
    a: ArrayLike,
    q: ArrayLike,
    axis: ShapeLike | None = None,
    out: Array | None = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: ArrayLike | None = None,
) -> Array:
    """`nanquantile`, with `q` from 0 to 100."""
    return _quantile("nanpercentile", a, q, axis, out, method, keepdims, weights)


def _as_rows(x: Array, axes: tuple[int, ...]) -> Array:
    """A matrix with a row for each result."""
    kept = x.ndim - len(axes)
    moved = x if axes == tuple(range(kept, x.ndim)) else moveaxis(x, axes, range(kept, x.ndim))
    return reshape(moved, (math.prod(moved.shape[:kept]), math.prod(moved.shape[kept:])))


def _reduced_shape(x: Array, axes: tuple[int, ...], keepdims: bool) -> Shape:
    return tuple(1 if i in axes else n for i, n in enumerate(x.shape) if keepdims or i not in axes)


def _skips_nan(op: str, x: Array) -> bool:
    return op.startswith("nan") and _dtypes.is_inexact(x.dtype)


def _count_numbers(rows: Array) -> Array:
    return count_nonzero(~isnan(rows), 1, keepdims=True)


def _median(op: str, x: Array, axis: ShapeLike | None, out: Array | None, keepdims: bool) -> Array:
    axes = as_axes(axis, x.ndim, op)
    rows, dtype = _as_rows(x, axes), floating_dtype(op, x, None, out)
    count = rows.shape[1]
    if not rows.size:
        result = mean(rows, 1, dtype)
    elif _skips_nan(op, x):
        counts = _count_numbers(rows)
        middle = order_statistics(rows, concat([maximum(counts - 1, 0), counts], 1) // 2)
        # The sum of one value with itself might overflow.
        result = where(counts[:, 0] % 2 == 1, middle[:, 0], mean(middle, 1, dtype))
    else:
        ranks = [count // 2] if count % 2 else [count // 2 - 1, count // 2]
        last = [count - 1] if _dtypes.is_inexact(x.dtype) else []
        found = order_statistics(rows, asarray([ranks + last], int32, device=x.device))
        result = mean(found[:, : len(ranks)], 1, dtype)
        if last:
            greatest = found[:, -1]
            result = where(isnan(greatest), greatest, result)
    return delivered(op, reshape(result, _reduced_shape(x, axes, keepdims)), out)


def _quantile(
    op: str,
    a: ArrayLike,
    q: ArrayLike,
    axis: ShapeLike | None,
    out: Array | None,
    method: str,
    keepdims: bool,
    weights: ArrayLike | None,
) -> Array:
    x = as_array(a, device_of((a, q, weights)))
    if x.dtype.kind == "c":
        raise TypeError(f"{op}: takes real numbers, not dtype {x.dtype}")
    if method not in METHODS:
        raise ValueError(f"{op}: method must be one of {tuple(METHODS)}, not {method!r}")
    if weights is not None and method != "inverted_cdf":
        raise ValueError(f"{op}: only the method 'inverted_cdf' takes weights, not {method!r}")
    axes, (shares, promotable) = as_axes(axis, x.ndim, op), _as_shares(op, q, x)
    rows, shape = _as_rows(x, axes), (*shares.shape, *_reduced_shape(x, axes, keepdims))
    shares, rule = shares.reshape(1, shares.size), rule_of(x.device)
    is_whole = _dtypes.category_of(rule.result_type(promotable)) in "biu"
    dtype = None
    if method not in DISCRETE and not (method == "linear" and is_whole):
        if x.dtype.kind == "b":
            raise TypeError(f"{op}: the method {method!r} cannot interpolate between bools")
        dtype = rule.result_type(x.dtype, promotable, float)
    if not (rows.shape[1] or op.startswith("nan")):
        raise IndexError(f"{op}: there are no values along axes {axes} of shape {x.shape}")
    if not rows.shape[1]:
        result = full(shape, math.nan, dtype or rule.floating(x.dtype), device=x.device)
    elif weights is None:
        result = _unweighted(op, rows, shares, method, dtype).T
    else:
        spread = _as_rows(_as_weights(op, weights, x, None if axis is None else axes), axes)
        result = _weighted(op, rows, _on_device(shares, x.device), spread).T
    return delivered(op, reshape(result, shape), out)


def _as_shares(op: str, q: Any, x: Array) -> tuple[Numbers, Promotable]:
    """`q` as floats from 0 to 1, on the host if it is there; and how it promotes.

    Python's floats keep all their digits under either rule, since they decide between ranks.
    """
    rule, whole = rule_of(x.device), 100 if op.endswith("percentile") else 1
    promotable = rule.of_scalar(q)
    shares: Numbers
    if isinstance(q, TracedFloat):
        exact = x.device._widest_float if type_of(q) is float else _dtypes.as_dtype(q.dtype)
        exact = min(exact, x.device._widest_float)
        shares = FILL(as_scalar(q, exact), shape=(), dtype=exact, device=x.device)
    elif isinstance(q, TracedHost) or holds_device_values(q):
        shares = as_array(q, x.device)
    else:
        shares = as_numpy(q)
    given = _dtypes.as_dtype(shares.dtype)
    if given.kind == "c":
        raise TypeError(f"{op}: q must be real, not of dtype {given}")
    if shares.ndim > 2:
        raise ValueError(f"{op}: q must have at most two dimensions, not shape {shares.shape}")
    is_float = _dtypes.is_floating(given)
    if promotable is None:
        is_weak = is_float and not isinstance(shares, Array) and given > rule.real
        promotable = rule.real if is_weak else rule.of_host(given)
    if whole != 1 and not is_float:
        promotable = float if isinstance(promotable, type) else rule.real
    widest = x.device._widest_float if isinstance(shares, Array) else _dtypes.float64
    shares = shares.astype(_dtypes.accumulator_of(given) if is_float else widest)
    shares = shares if whole == 1 else shares / whole
    is_outside = ~((shares >= 0) & (shares <= 1))
    return _checked(is_outside, shares, f"{op}: q must be in the range [0, {whole}]"), promotable


def _checked(failed: Numbers, values: Numbers, message: str) -> Numbers:
    """The values, unless any has failed. On the device, the next read-back raises the error."""
    if isinstance(failed, Array):
        return CHECK_VALUES(failed, values, message=message)
    if failed.any():
        raise ValueError(message)
    return values


def _on_device(values: Numbers, device: Device, dtype: DType | None = None) -> Array:
    """In a dtype, or else as precise as the device allows."""
    dtype = dtype or min(values.dtype, device._widest_float)
    if isinstance(values, Array):
        return asarray(values, dtype)
    return upload(values.astype(dtype), device)


def _unweighted(op: str, rows: Array, q: Numbers, method: str, dtype: DType | None) -> Array:
    """Each row's quantiles: interpolated in `dtype`, or without one, elements of the row."""
    count: Any = rows.shape[1]
    width, device = q.shape[1], rows.device
    if _skips_nan(op, rows):
        count = _count_numbers(rows)
    elif is_symbolic([count]):
        count = full((1, 1), count, int32, device=device)
    q = _on_device(q, device) if isinstance(count, Array) else q
    ranks, *shares = neighbours(method, count, q, interpolates=dtype is not None)
    passes_nan = _dtypes.is_floating(rows.dtype) and not _skips_nan(op, rows)
    if passes_nan:
        ranks = np.concatenate([ranks, np.zeros((1, 1), int32) + (count - 1)], 1)
    found = order_statistics(rows, _on_device(ranks, device, int32))
    if dtype is None:
        result = found[:, :width]
    else:
        ends = found if _dtypes.is_floating(rows.dtype) else asarray(found, dtype)
        start, end = ends[:, :width], ends[:, width : 2 * width]
        result = start + (end - start) * _on_device(shares[0], device, dtype)
    return where(isnan(found[:, -1:]), math.nan, result) if passes_nan else result


def _as_weights(op: str, weights: ArrayLike, x: Array, axes: tuple[int, ...] | None) -> Array:
    """A weight for each element."""
    if isinstance(weights, Array):
        given = weights.detach()
    else:
        given = asarray(weights, x.device._widest_float, device=x.device)
    if given.dtype.kind == "c":
        raise TypeError(f"{op}: weights must be real, not of dtype {given.dtype}")
    if given.shape == x.shape:
        return given
    if axes is None or given.shape != tuple(x.shape[each] for each in axes):
        raise (TypeError if axes is None else ValueError)(
            f"{op}: weights must have the shape of a, {x.shape}, or that of the axes that axis "
            f"names, not {given.shape}"
        )
    padded = given[(..., *[None] * (x.ndim - len(axes)))]
    return broadcast_to(moveaxis(padded, range(len(axes)), axes), x.shape)


def _weighted(op: str, rows: Array, q: Array, weights: Array) -> Array:
    """Each row's first value at which the weighted distribution function reaches `q`."""
    order = argsort(rows)
    ordered, weights = take_along_axis(rows, order), take_along_axis(weights, order)
    weights = _checked(~(weights >= 0), weights, f"{op}: weights cannot be negative or NaN")
    if _skips_nan(op, rows):
        # A row of nothing but NaN keeps one.
        weights = where(isnan(ordered), isnan(ordered[:, :1]), weights)
    sums = SCAN(weights, op="add", axis=1, dtype=rows.device._widest_float)
    # The running maximum keeps rounding from giving a step to an element that has no weight.
    sums = SCAN(where(weights > 0, sums, -math.inf), op="maximum", axis=1)
    total, message = sums[:, -1:], f"{op}: the weights must have a finite sum above zero"
    total = _checked(~((total > 0) & (total < math.inf)), total, message)
    wanted = broadcast_to(q.detach(), (rows.shape[0], q.shape[1]))
    places = SEARCH(sums / total, wanted, dtype=q.dtype)
    result = take_along_axis(ordered, minimum(places, rows.shape[1] - 1))
    if _dtypes.is_floating(rows.dtype) and not _skips_nan(op, rows):
        return where(isnan(ordered[:, -1:]), math.nan, result)
    return result
