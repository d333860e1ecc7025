"""Exponentials that are normalized along axes."""

import math
from collections.abc import Sequence
from typing import Any

from vkops._array import Array, ArrayLike, scalar_if_0d
from vkops._core.operands import as_array, as_arrays
from vkops._default_dtype import rule_of
from vkops._dtypes import DType, accumulator_of, limits_of, real_dtype
from vkops._kernels.layers.softmax import SOFTMAX
from vkops._layout import ShapeLike, as_axes
from vkops._ops.data_types import astype, result_type
from vkops._ops.elementwise.choice import where
from vkops._ops.elementwise.exponentials import exp, log, log1p
from vkops._ops.elementwise.representation import isfinite, sign
from vkops._ops.manipulation import atleast_1d, broadcast_arrays, moveaxis, reshape, squeeze
from vkops._ops.special import angle
from vkops._ops.statistics.reductions import max, sum

__all__ = ["log_softmax", "logsumexp", "softmax"]


def softmax(x: ArrayLike, axis: ShapeLike | None = None) -> Array:
    """`exp(x)` over its sum along the axes, which are all of them by default, without overflow."""
    return _softmax("softmax", as_array(x), axis, is_log=False)


def log_softmax(x: ArrayLike, axis: ShapeLike | None = None) -> Array:
    """The logarithm of `softmax`, which stays finite where that underflows to 0."""
    return _softmax("log_softmax", as_array(x), axis, is_log=True)


def _softmax(op: str, x: Array, axis: ShapeLike | None, is_log: bool) -> Array:
    axes = as_axes(axis, x.ndim, op)
    if any(x.shape[each] == 0 for each in axes):
        raise ValueError(f"{op}: an axis to normalize along is empty (shape {x.shape})")
    if x.dtype.kind == "c":
        shifted = x - max(x.real, axes, keepdims=True).detach()
        total = sum(exp(shifted), axes, keepdims=True)
        return shifted - log(total) if is_log else exp(shifted) / total
    x = astype(
        x,
        rule_of(x.device).least_float([x.dtype]) if x.dtype.kind in "biu" else x.dtype,
        copy=False,
    )
    if len(axes) == 1:
        return SOFTMAX(x, axis=axes[0], log=is_log)
    last = range(-len(axes), 0)
    moved = moveaxis(x, axes, last)
    lines = reshape(
        moved, (*moved.shape[: x.ndim - len(axes)], math.prod(x.shape[each] for each in axes))
    )
    result = SOFTMAX(lines, axis=lines.ndim - 1, log=is_log)
    return scalar_if_0d(moveaxis(reshape(result, moved.shape), last, axes))


def logsumexp(
    a: ArrayLike,
    axis: ShapeLike | None = None,
    b: ArrayLike | None = None,
    keepdims: bool = False,
    return_sign: bool = False,
) -> Any:
    """`log(sum(b * exp(a)))` along the axes, without overflow; -inf for no elements.

    A negative sum gives NaN. With `return_sign`, the result is the logarithm of the sum's size,
    and its sign.
    """
    arrays = broadcast_arrays(*as_arrays(a, *([] if b is None else [b])))
    given = [
        x if isinstance(x, (int, float, complex)) else y
        for x, y in zip((a, b), arrays, strict=False)
    ]
    dtype = rule_of(arrays[0].device).floating(result_type(*given))
    x, *weights = (astype(atleast_1d(each), accumulator_of(dtype), copy=False) for each in arrays)
    axes = as_axes(axis, x.ndim, "logsumexp")
    heights = where(weights[0] == 0, -math.inf, x.real) if weights else x.real
    peak = max(heights.detach(), axes, keepdims=True, initial=-math.inf)
    shift = where(isfinite(peak), peak, 0)
    exponents = x - shift
    if weights:
        # A weight of 0 hides its term. That keeps its gradient, unless it would overflow.
        is_safe = exponents.real < math.log(limits_of(x.dtype).max) - 1
        terms = weights[0] * exp(where(is_safe | (weights[0] != 0), exponents, 0))
    else:
        terms = exp(exponents)
    # The largest terms are summed apart from the rest, so that log1p keeps what the rest adds.
    is_peak = heights == peak
    lead, rest = (sum(where(mask, terms, 0), axes, keepdims=True) for mask in (is_peak, ~is_peak))
    total, leads = lead + rest, isfinite(lead) & (abs(rest) < abs(lead) / 2)
    larger = where(leads, lead, total)
    rise = log1p(where(leads, rest, 0) / where(leads, lead, 1))
    results = [log(abs(larger)) + rise.real + shift, sign(total if x.size else shift - 1)]
    if not return_sign:
        results = [
            results[0] + 1j * angle(total)
            if dtype.kind == "c"
            else where(total < 0, math.nan, results[0])
        ]
    found = [_finished(each, dtype, () if keepdims else axes) for each in results]
    return tuple(found) if return_sign else found[0]


def _finished(x: Array, dtype: DType, dropped: Sequence[int]) -> Array:
    narrow = astype(x, dtype if x.dtype.kind == "c" else real_dtype(dtype), copy=False)
    return scalar_if_0d(squeeze(narrow, tuple(dropped)))
