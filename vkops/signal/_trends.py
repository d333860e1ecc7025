"""Removal of a constant or a linear trend."""

import itertools
from typing import Any, Literal

import numpy as np

from vkops import _dtypes
from vkops._array import Array, ArrayLike, as_numpy
from vkops._core.operands import as_array
from vkops._default_dtype import rule_of
from vkops._layout import as_axis
from vkops._ops.data_types import astype
from vkops._ops.joining import concat
from vkops._ops.manipulation import slice_along
from vkops._ops.ranges import arange

__all__ = ["detrend"]


def detrend(
    data: ArrayLike,
    axis: int = -1,
    type: Literal["linear", "constant"] = "linear",
    bp: ArrayLike = 0,
    overwrite_data: bool = False,
) -> Array:
    """The data less their mean, or less their least-squares line, along an axis.

    Args:
        data: Real or complex values.
        axis: The axis along which they run.
        type: "linear" or "constant".
        bp: Indices at which a new line starts. They are read on the host.
        overwrite_data: Does nothing.
    """
    x, linear = as_array(data), is_linear("detrend", type)
    along, rule = as_axis(axis, x.ndim, "detrend"), rule_of(x.device)
    size, dtype = x.shape[along], rule.floating(x.dtype)
    if linear and _dtypes.is_narrow(dtype):
        dtype = rule.real
    points = as_numpy(bp).ravel() if linear else np.empty(0)
    if points.size and points.dtype.kind not in "iu":
        raise TypeError(f"detrend: the breakpoints must be integers, not {points.dtype}")
    ends = sorted({0, size, *points.tolist()})
    if ends[0] < 0 or ends[-1] > size:
        raise ValueError(f"detrend: Breakpoints must be from 0 to the axis's length, {size}")
    if x.size == 0:
        return astype(x, dtype)
    x = astype(x, _dtypes.accumulator_of(dtype), copy=False)
    pieces = [
        without_trend(slice_along(x, along, *each), along, linear)
        for each in itertools.pairwise(ends)
    ]
    return astype(concat(pieces, along) if len(pieces) > 1 else pieces[0], dtype, copy=False)


def is_linear(op: str, trend: Any) -> bool:
    """Whether a trend's name means a line, and not a constant."""
    if trend not in ("linear", "l", "constant", "c"):
        raise ValueError(f"{op}: Trend type must be 'linear' or 'constant', not {trend!r}")
    return trend in ("linear", "l")


def without_trend(x: Array, axis: int, linear: bool) -> Array:
    """Less its projections on a constant and on a centred ramp, which are orthogonal."""
    n, level = x.shape[axis], x - x.mean(axis, keepdims=True)
    if not linear or n == 1:
        return level
    ramp = arange(1 - n, n, 2, dtype=_dtypes.real_dtype(x.dtype), device=x.device) * (1 / (n - 1))
    ramp = ramp.reshape((n, *[1] * (x.ndim - 1 - axis)))
    return level - ramp * ((level * ramp).mean(axis, keepdims=True) * (3 * (n - 1) / (n + 1)))
