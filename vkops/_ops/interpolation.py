"""Interpolation of samples."""

from typing import Any

import numpy as np

from vkops import _dtypes
from vkops._array import Array, ArrayLike, scalar_if_0d
from vkops._core.operands import as_arrays
from vkops._default_dtype import rule_of
from vkops._dtypes import DType
from vkops._kernels.indexing.bins import INTERP
from vkops._ops.arguments import holds_device_values
from vkops._ops.creation import asarray, empty
from vkops._ops.elementwise.choice import where
from vkops._ops.joining import concat
from vkops._ops.manipulation import reshape
from vkops._ops.sorting import argsort
from vkops._ops.statistics.bin_edges import refusing

__all__ = ["interp"]


def interp(
    x: ArrayLike,
    xp: ArrayLike,
    fp: ArrayLike,
    left: ArrayLike | None = None,
    right: ArrayLike | None = None,
    period: ArrayLike | None = None,
) -> Array:
    """The piecewise linear function through the points (`xp`, `fp`), at `x`.

    `xp` must ascend, which is not checked. Before it the result is `left` and after it `right`,
    by default the ends of `fp`. With a `period`, `x` and `xp` are taken modulo that, and `xp` may
    be in any order. The result has the default float's precision, or an argument's if that is more.
    """
    values, knots, heights = as_arrays(x, xp, fp)
    if values.dtype.kind == "c" or knots.dtype.kind == "c":
        raise TypeError(f"interp: x and xp must be real, not {values.dtype} and {knots.dtype}")
    if knots.ndim != 1 or knots.shape != heights.shape:
        raise ValueError(
            f"interp: xp and fp must be vectors of one length "
            f"(shapes {knots.shape} and {heights.shape})"
        )
    rule = rule_of(values.device)
    dtype = rule.result_type(rule.real, values.dtype, knots.dtype, heights.dtype)
    knots, heights = asarray(knots, _dtypes.real_dtype(dtype)), asarray(heights, dtype)
    if period is not None:
        values, knots, heights = _unrolled(values, knots, heights, period)
        left = right = None
    if not knots.size:
        if values.size:
            raise ValueError("interp: xp is empty")
        return empty(values.shape, dtype, device=values.device)
    ends = (_end("left", left, heights, 0), _end("right", right, heights, -1))
    if dtype.kind != "c":
        return scalar_if_0d(_real_interp(values, knots, heights, *ends))
    result = empty(values.shape, dtype, device=values.device)
    result.real[...] = _real_interp(values, knots, heights.real, *(end.real for end in ends))
    imaginary = _real_interp(values, knots, heights.imag, *(end.imag for end in ends))
    result.imag[...] = where(values == values, imaginary, 0) if knots.size > 1 else imaginary
    return scalar_if_0d(result)


def _real_interp(x: Array, xp: Array, fp: Array, left: Array, right: Array) -> Array:
    if xp.size == 1:
        return where(x < xp[0], left, where(x > xp[0], right, fp[0]))
    return INTERP(x, xp, fp, left, right)


def _end(name: str, value: ArrayLike | None, fp: Array, place: int) -> Array:
    return fp[place, ...] if value is None else _number(name, value, fp.dtype, fp)


def _number(name: str, value: Any, dtype: DType, like: Array) -> Array:
    number = asarray(value, dtype, device=like.device)
    if number.size != 1:
        raise TypeError(f"interp: {name} must be one number, but has shape {number.shape}")
    return reshape(number, ())


def _unrolled(x: Array, xp: Array, fp: Array, period: Any) -> tuple[Array, Array, Array]:
    """All three within one period, and a point from each neighbouring one."""
    length = abs(_number("period", period, xp.dtype, xp))
    is_zero = length == 0 if holds_device_values(period) else np.equal(period, 0)
    length = refusing(is_zero, length, "interp: period cannot be 0")
    order = argsort(xp.detach() % length.detach())
    xp, fp = (xp % length)[order], fp[order]
    knots = concat([xp[-1:] - length, xp, xp[:1] + length])
    return asarray(x, xp.dtype) % length, knots, concat([fp[-1:], fp, fp[:1]])
