"""The spline filters, and the way from an image to samples of the spline through it."""

import math
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from vkops import _dtypes
from vkops._array import Array, ArrayLike
from vkops._core.interpreter import Operand
from vkops._core.operands import as_scalar
from vkops._default_dtype import rule_of
from vkops._dtypes import DType, is_floating
from vkops._kernels.interpolation.launches import MAX_LENGTH, MODES, Mode, Sampling
from vkops._kernels.interpolation.prefilter import headroom_of, prefiltered
from vkops._kernels.interpolation.primitive import SAMPLE, copies_cells
from vkops._layout import Shape, as_axis
from vkops._ops.creation import full
from vkops._ops.elementwise.choice import where
from vkops._ops.elementwise.representation import isfinite
from vkops._ops.padding import pad
from vkops._tracing import TracedFloat
from vkops.ndimage._arguments import (
    Output,
    as_image,
    as_real,
    deliver,
    on_parts,
    output_dtype,
    stored_as,
)
from vkops.ndimage._cval import cast_cval

__all__ = ["spline_filter", "spline_filter1d"]

MAX_ORDER = 5
MAX_TAPS = 1 << 20
# The cells that SciPy adds at each end, for the modes that its prefilter has no rule for.
_PADDING = 12
# SciPy's default `output`. Unlike a float64 that the caller asks for, it follows the float32 rule.
_DEFAULT_OUTPUT = np.dtype(np.float64, copy=True)


def spline_filter1d(
    input: ArrayLike,
    order: int = 3,
    axis: int = -1,
    output: Output = _DEFAULT_OUTPUT,
    mode: str = "mirror",
) -> Array:
    """The coefficients of the B-spline of `order` that passes through each line along `axis`.

    The result has the default float dtype unless `output` says otherwise.
    """
    op = "spline_filter1d"
    x, order = as_image(op, input, takes_complex=True), as_order(op, order)
    dtype = output_dtype(op, _or_default_float(output, x), x)
    axes = [as_axis(axis, x.ndim, op)] if order > 1 else []
    return deliver(_filtered(x, axes, order, as_spline_mode(op, mode), dtype), dtype, output, x)


def spline_filter(
    input: ArrayLike, order: int = 3, output: Output = _DEFAULT_OUTPUT, mode: str = "mirror"
) -> Array:
    """`spline_filter1d` along each axis in turn: the input for `prefilter=False`."""
    op = "spline_filter"
    x, order = as_image(op, input, takes_complex=True), as_order(op, order, least=2)
    dtype = output_dtype(op, _or_default_float(output, x), x)
    result = _filtered(x, range(x.ndim), order, as_spline_mode(op, mode), dtype)
    return deliver(result, dtype, output, x)


def as_order(op: str, order: int, least: int = 0) -> int:
    """A spline's order, which is its degree."""
    if not least <= order <= MAX_ORDER:
        raise RuntimeError(f"{op}: the spline's order must be from {least} to 5, not {order}")
    return operator.index(order)


def as_spline_mode(op: str, mode: str) -> Mode:
    """A boundary mode. Here "constant" and "wrap" differ from their forms with "grid-"."""
    if not isinstance(mode, str) or mode not in MODES:
        raise RuntimeError(f"{op}: mode must be one of {', '.join(MODES)}, not {mode!r}")
    return MODES[mode]


def _or_default_float(output: Output, x: Array) -> Output:
    if output is not _DEFAULT_OUTPUT:
        return output
    return _dtypes.promote_types(x.dtype, rule_of(x.device).real)


def _real_for(source: DType, result: DType, x: Array) -> DType:
    """The dtype of the sums. An integer result would show float32's rounding."""
    is_short = source.itemsize <= (4 if is_floating(source) else 2)
    fits = is_short and is_floating(result) and result != _dtypes.float64
    return _dtypes.float32 if fits else x.device._widest_float


def _spoiled(result: Array, x: Array, axes: Sequence[int]) -> Array:
    """All NaN along the axes if any value along them is not finite, as a recursion leaves it."""
    if not is_floating(x.dtype) or not is_floating(result.dtype):
        return result
    finite = isfinite(x).all(tuple(axes), keepdims=True)
    return result + where(finite, result.dtype.type(0), result.dtype.type(math.nan))


def _filtered(x: Array, axes: Sequence[int], order: int, mode: Mode, dtype: DType) -> Array:
    axes = [axis for axis in axes if x.shape[axis] > 1]
    if not axes or not x.size:
        return x

    def along_each(part: Array, dtype: DType, cval: float) -> Array:
        result = part
        for axis in axes:
            real = _real_for(result.dtype, dtype, x)
            result = prefiltered(result, axis, order, mode.prefilter, real, stored_as(dtype))
        return _spoiled(result, part, axes)

    return on_parts(along_each, x, dtype, 0.0)


class Spline(NamedTuple):
    """The arguments that every interpolating function takes, once they are checked."""

    op: str
    order: int
    mode: Mode
    cval: Any
    prefilter: bool

    @property
    def is_filtered(self) -> bool:
        return self.prefilter and self.order > 1

    def may_skip_axes(self, x: Array) -> bool:
        """Whether samples that lie on the cells of an axis depend on no other cell of it.

        At order 1 they have a weight of 0 for the next cell, and so take over its NaN.
        """
        if self.order == 1:
            return not _dtypes.is_inexact(x.dtype)
        return self.order == 0 or self.prefilter


class Positions(NamedTuple):
    """Where the samples lie: operands and `Sampling`'s attributes, for `_kernels.interpolation`.

    Attributes:
        spline_axes: `axes`, and those that were skipped because nothing moves along them.
    """

    operands: Sequence[Operand]
    shape: Shape
    form: str
    axes: tuple[int, ...]
    spline_axes: tuple[int, ...]


def sampled(x: Array, spline: Spline, positions: Positions, dtype: DType) -> Array:
    """The spline through x, at the positions. The caller casts a bool result."""
    op, axes = spline.op, positions.axes
    if (spline.order + 1) ** len(axes) > MAX_TAPS:
        reads = f"{spline.order + 1}^{len(axes)}"
        raise ValueError(f"{op}: a sample may read {MAX_TAPS} cells, not {reads}; lower the order")
    if (longest := max(x.shape[axis] for axis in axes)) > MAX_LENGTH - 2 * _PADDING:
        raise ValueError(f"{op}: an axis has at most 2^29 - 24 cells, not {longest}")

    def of_part(part: Array, dtype: DType, cval: Any) -> Array:
        return _sampled(part, spline, as_real(op, "cval", cval), positions, dtype)

    return on_parts(of_part, x, dtype, spline.cval)


def _sampled(x: Array, spline: Spline, cval: Any, positions: Positions, dtype: DType) -> Array:
    order, axes = spline.order, positions.axes
    if not x.size:
        return full(positions.shape, _as_result(cval, dtype), dtype, device=x.device)
    result = dtype if copies_cells(x.dtype, dtype, order) else stored_as(dtype)
    if copies_cells(x.dtype, result, order):
        # Sums are then only taken for a gradient.
        real = _dtypes.float64 if x.dtype == _dtypes.float64 else _dtypes.float32
        fill = as_scalar(_as_result(cval, dtype), result)
    else:
        real = _real_for(x.dtype, dtype, x)
        fill = cast_cval(cval, real)
    sampling = Sampling(positions.shape, axes, positions.form, order, spline.mode, real)
    if spline.is_filtered:
        if spline.mode.folding == "nearest":
            x, sampling = _padded(x, axes, spline.mode, cval), sampling._replace(padding=_PADDING)
        values, long_axes = x, [axis for axis in axes if x.shape[axis] > 1]
        for axis in long_axes:
            x = prefiltered(x, axis, order, spline.mode.prefilter, real)
        x = _spoiled(x, values, positions.spline_axes) if values.size > 1 else x
        sampling = sampling._replace(headroom=len(long_axes) * headroom_of(order, real))
    rounds = dtype.kind in "iu"
    return SAMPLE(x, fill, *positions.operands, sampling=sampling, dtype=result, rounds=rounds)


def _padded(x: Array, axes: Sequence[int], mode: Mode, cval: Any) -> Array:
    widths = [(_PADDING * (axis in axes),) * 2 for axis in range(x.ndim)]
    if mode.extension == "nearest":
        return pad(x, widths, "edge")
    value = as_scalar(cval, x.dtype) if x.dtype.kind == "b" else cast_cval(cval, x.dtype)
    return pad(x, widths, constant_values=full((), value, x.dtype, device=x.device))


def _as_result(cval: Any, dtype: DType) -> Operand:
    """The constant as a result: an integer is rounded away from zero and clamped."""
    if is_floating(dtype):
        return cast_cval(cval, dtype)
    if isinstance(cval, TracedFloat):
        return TracedFloat(_as_result, (cval, dtype))
    if dtype.kind == "b":
        return as_scalar(cast_cval(cval, dtype) != 0, dtype)
    limits = _dtypes.limits_of(dtype)
    nearest = 0 if math.isnan(cval) else cval + math.copysign(0.5, cval)
    return as_scalar(int(min(max(nearest, limits.min), limits.max)), dtype)
