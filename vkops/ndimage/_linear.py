"""Linear filters: correlation, and the smoothing and differences that are built on it."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vkops import _dtypes
from vkops._array import Array, ArrayLike
from vkops._dtypes import DType
from vkops._kernels.fft.phasors import COMPLEX
from vkops._kernels.filters.stencil import Rule, Stencil
from vkops._layout import ShapeLike, as_axes, as_axis
from vkops._ops.arguments import as_count
from vkops._ops.attributes import iscomplexobj
from vkops._tracing import TracedFloat
from vkops.ndimage._arguments import (
    Axes,
    Modes,
    Output,
    as_image,
    as_real,
    deliver,
    footprint_stencil,
    for_each,
    line_stencil,
    on_host,
    on_parts,
    output_dtype,
    stored_as,
)
from vkops.ndimage._cval import cast_cval, used_cval
from vkops.ndimage._windows import fold

__all__ = [
    "convolve",
    "convolve1d",
    "correlate",
    "correlate1d",
    "gaussian_filter",
    "gaussian_filter1d",
    "prewitt",
    "sobel",
    "uniform_filter",
    "uniform_filter1d",
]

# The integers up to this size are exact in float32.
_EXACT = 2**24
_LARGEST = float(np.finfo(np.float32).max)
# Weights whose sizes add up to more than this, or to less than its inverse, need float64's range.
_MOST_GAIN = 2.0**64
# SciPy leaves an axis alone if its sigma is no more than this.
_LEAST_SIGMA = 1e-15


def correlate(
    input: ArrayLike,
    weights: ArrayLike,
    output: Output = None,
    mode: str = "reflect",
    cval: complex = 0.0,
    origin: ShapeLike = 0,
    *,
    axes: Axes = None,
) -> Array:
    """The sum of each window's cells times `weights`.

    Args:
        input: An array of any rank.
        weights: One axis for each of `axes`. Cells under a zero weight are left out. Complex
            weights are conjugated.
        output: An array to write to, or the result's dtype, which is the input's by default. A sum
            is truncated to an integer dtype.
        mode: How the input goes on past its ends: "reflect" (b a | a b), "mirror" (c b | a b c),
            "nearest", "wrap" or "constant".
        cval: The value past the ends for "constant".
        origin: Shifts the window towards lower indices, on each axis or on all.
        axes: The axes to filter; all by default.
    """
    return _correlate("correlate", input, weights, output, mode, cval, origin, axes, False)


def convolve(
    input: ArrayLike,
    weights: ArrayLike,
    output: Output = None,
    mode: str = "reflect",
    cval: complex = 0.0,
    origin: ShapeLike = 0,
    *,
    axes: Axes = None,
) -> Array:
    """`correlate` with the window reflected through its origin, and not conjugated."""
    return _correlate("convolve", input, weights, output, mode, cval, origin, axes, True)


def correlate1d(
    input: ArrayLike,
    weights: ArrayLike,
    axis: int = -1,
    output: Output = None,
    mode: str = "reflect",
    cval: complex = 0.0,
    origin: int = 0,
) -> Array:
    """`correlate` along one axis."""
    return _correlate1d("correlate1d", input, weights, axis, output, mode, cval, origin, False)


def convolve1d(
    input: ArrayLike,
    weights: ArrayLike,
    axis: int = -1,
    output: Output = None,
    mode: str = "reflect",
    cval: complex = 0.0,
    origin: int = 0,
) -> Array:
    """`convolve` along one axis."""
    return _correlate1d("convolve1d", input, weights, axis, output, mode, cval, origin, True)


def gaussian_filter(
    input: ArrayLike,
    sigma: float | Sequence[float],
    order: ShapeLike = 0,
    output: Output = None,
    mode: Modes = "reflect",
    cval: complex = 0.0,
    truncate: float = 4.0,
    *,
    radius: int | Sequence[int | None] | None = None,
    axes: Axes = None,
) -> Array:
    """Convolution with a Gaussian, or with its derivative of some `order`, axis by axis.

    The kernel reaches `radius` cells, or else `truncate` sigmas, to each side. Each axis's result
    is cast to the output's dtype. `sigma`, `order`, `mode` and `radius` may differ between axes.
    See `correlate` for the other arguments.
    """
    op = "gaussian_filter"
    result = x = as_image(op, input, takes_complex=True)
    dtype, chosen = output_dtype(op, output, x), as_axes(axes, x.ndim, op)
    options = {"sigma": sigma, "order": order, "mode": mode, "radius": radius}
    each = (for_each(op, name, value, len(chosen)) for name, value in options.items())
    for axis, width, derivative, boundary, reach in zip(chosen, *each, strict=True):
        if as_real(op, "sigma", width) > _LEAST_SIGMA:
            weights = _gaussian(op, width, derivative, truncate, reach)
            result = correlated_along(
                op, result, weights, axis, dtype, boundary, cval, reflected=True
            )
    return deliver(result, dtype, output, x)


def gaussian_filter1d(
    input: ArrayLike,
    sigma: float,
    axis: int = -1,
    order: int = 0,
    output: Output = None,
    mode: str = "reflect",
    cval: complex = 0.0,
    truncate: float = 4.0,
    *,
    radius: int | None = None,
) -> Array:
    """`gaussian_filter` along one axis."""
    op = "gaussian_filter1d"
    weights = _gaussian(op, sigma, order, truncate, radius)
    return _correlate1d(op, input, weights, axis, output, mode, cval, 0, True)


def uniform_filter(
    input: ArrayLike,
    size: ShapeLike = 3,
    output: Output = None,
    mode: Modes = "reflect",
    cval: complex = 0.0,
    origin: ShapeLike = 0,
    *,
    axes: Axes = None,
) -> Array:
    """The mean of each box of `size` cells, axis by axis.

    Each axis's result is cast to the output's dtype. See `correlate` for the other arguments.
    """
    op = "uniform_filter"
    result = x = as_image(op, input, takes_complex=True)
    dtype, chosen = output_dtype(op, output, x), as_axes(axes, x.ndim, op)
    sizes = map(int, for_each(op, "size", size, len(chosen)))
    origins = for_each(op, "origin", origin, len(chosen))
    modes = for_each(op, "mode", mode, len(chosen))
    for axis, taps, shift, boundary in zip(chosen, sizes, origins, modes, strict=True):
        if taps > 1:
            stencil = line_stencil(op, x.ndim, axis, taps, shift, boundary)
            result = _mean(op, result, stencil, dtype, cval)
    return deliver(result, dtype, output, x)


def uniform_filter1d(
    input: ArrayLike,
    size: int,
    axis: int = -1,
    output: Output = None,
    mode: str = "reflect",
    cval: complex = 0.0,
    origin: int = 0,
) -> Array:
    """`uniform_filter` along one axis."""
    op = "uniform_filter1d"
    x = as_image(op, input, takes_complex=True)
    dtype = output_dtype(op, output, x)
    stencil = line_stencil(op, x.ndim, as_axis(axis, x.ndim, op), size, origin, mode)
    return deliver(_mean(op, x, stencil, dtype, cval), dtype, output)


def sobel(
    input: ArrayLike,
    axis: int = -1,
    output: Output = None,
    mode: Modes = "reflect",
    cval: complex = 0.0,
) -> Array:
    """The difference (-1, 0, 1) along `axis`, smoothed by (1, 2, 1) along each of the others.

    An unsigned result wraps, so ask for a signed `output`. See `correlate` for the arguments.
    """
    return _edges("sobel", input, axis, output, mode, cval, (1, 2, 1))


def prewitt(
    input: ArrayLike,
    axis: int = -1,
    output: Output = None,
    mode: Modes = "reflect",
    cval: complex = 0.0,
) -> Array:
    """`sobel`, smoothed by (1, 1, 1)."""
    return _edges("prewitt", input, axis, output, mode, cval, (1, 1, 1))


def _correlate(
    op: str,
    input: ArrayLike,
    weights: ArrayLike,
    output: Output,
    mode: str,
    cval: complex,
    origin: ShapeLike,
    axes: Axes,
    reflected: bool,
) -> Array:
    x = as_image(op, input, takes_complex=True)
    host, chosen = on_host(op, "weights", weights, float, True), as_axes(axes, x.ndim, op)
    dtype = output_dtype(op, output, x, is_complex=host.dtype.kind == "c")

    def correlated(real: NDArray[Any], dtype: DType) -> Array:
        footprint = np.asarray(np.abs(real) > np.finfo(float).eps)
        stencil = footprint_stencil(op, x.shape, chosen, footprint, origin, mode, reflected)
        return _weigh(op, x, stencil, np.flip(real) if reflected else real, dtype, cval, False)

    return deliver(_by_weights(op, correlated, x, host, dtype, cval, reflected), dtype, output)


def _correlate1d(
    op: str,
    input: ArrayLike,
    weights: ArrayLike,
    axis: int,
    output: Output,
    mode: str,
    cval: complex,
    origin: int,
    reflected: bool,
) -> Array:
    x = as_image(op, input, takes_complex=True)
    host, axis = on_host(op, "weights", weights, float, True), as_axis(axis, x.ndim, op)
    dtype = output_dtype(op, output, x, is_complex=host.dtype.kind == "c")

    def correlated(real: NDArray[Any], dtype: DType) -> Array:
        return correlated_along(op, x, real, axis, dtype, mode, cval, origin, reflected)

    return deliver(_by_weights(op, correlated, x, host, dtype, cval, reflected), dtype, output)


def _by_weights(
    op: str,
    correlated: Callable[[NDArray[Any], DType], Array],
    x: Array,
    weights: NDArray[Any],
    dtype: DType,
    cval: complex,
    reflected: bool,
) -> Array:
    """`correlated(weights, dtype)`, by each part of the weights. Correlation conjugates them."""
    if weights.dtype.kind != "c":
        return correlated(weights, dtype)
    parts = weights.real, weights.imag if reflected else -weights.imag
    if x.dtype.kind == "c":
        real, imag = (correlated(part, dtype) for part in parts)
        return COMPLEX(real.real - imag.imag, real.imag + imag.real)
    if not isinstance(cval, TracedFloat) and iscomplexobj(cval):
        raise ValueError(f"{op}: cval must be real if the input is, not {cval}")
    return COMPLEX(*(correlated(part, _dtypes.real_dtype(dtype)) for part in parts))


def _edges(
    op: str,
    input: ArrayLike,
    axis: int,
    output: Output,
    mode: Modes,
    cval: complex,
    smoothing: Sequence[int],
) -> Array:
    x = as_image(op, input, takes_complex=True)
    dtype, axis = output_dtype(op, output, x), as_axis(axis, x.ndim, op)
    modes = for_each(op, "mode", mode, x.ndim)
    result = correlated_along(op, x, (-1, 0, 1), axis, dtype, modes[axis], cval)
    for other in range(x.ndim):
        if other != axis:
            result = correlated_along(op, result, smoothing, other, dtype, modes[other], cval)
    return deliver(result, dtype, output)


def _gaussian(
    op: str, sigma: float, order: int, truncate: float, radius: int | None
) -> NDArray[Any]:
    """The kernel to convolve with. Its bits are SciPy's, since an integer result can show one."""
    if not (sigma := float(as_real(op, "sigma", sigma))) > 0:
        raise ValueError(f"{op}: sigma must be positive, not {sigma}")
    order = as_count(op, "order", order)
    reach = int(truncate * sigma + 0.5) if radius is None else as_real(op, "radius", radius)
    if not isinstance(reach, int) or reach < 0:
        raise ValueError(f"{op}: the radius must be an integer from 0 on, not {reach}")
    places, variance = np.arange(-reach, reach + 1), sigma * sigma
    bell = np.exp(-0.5 / variance * places**2)
    # Each derivative of q(x) * bell(x) is (q'(x) - x * q(x) / variance) * bell(x).
    powers, q = np.arange(order + 1), np.eye(order + 1)[0]
    for _ in range(order):
        q = np.roll(powers * q, -1) + np.roll(q, 1) * (-1 / variance)
    return np.asarray((places[:, None] ** powers).dot(q) * (bell / bell.sum()))


def correlated_along(
    op: str,
    x: Array,
    weights: ArrayLike,
    axis: int,
    dtype: DType,
    mode: str,
    cval: complex,
    origin: int = 0,
    reflected: bool = False,
) -> Array:
    """`correlate1d`, or if `reflected` `convolve1d`, by real weights, in `stored_as(dtype)`."""
    host = on_host(op, "weights", weights, float)
    if host.ndim != 1:
        raise RuntimeError(f"{op}: weights must have one axis, not shape {host.shape}")
    stencil = line_stencil(op, x.ndim, axis, len(host), origin, mode, reflected)
    return _weigh(op, x, stencil, host[::-1] if reflected else host, dtype, cval, True)


def _weigh(
    op: str,
    x: Array,
    stencil: Stencil,
    weights: NDArray[Any],
    dtype: DType,
    cval: complex,
    ordered: bool,
) -> Array:
    if x.dtype.kind == "c":
        return on_parts(
            lambda x, part, fill: _weigh(op, x, stencil, weights, part, fill, ordered),
            x,
            dtype,
            cval,
        )
    cval = used_cval(op, stencil, cval)
    whole = not _dtypes.is_floating(dtype) and (weights == np.trunc(weights)).all()
    with np.errstate(over="ignore"):
        gain = float(np.abs(weights).sum())
    wide = _accumulator(x, dtype, cval, gain if whole else np.inf)
    if wide == _dtypes.float32 and gain and not 1 / _MOST_GAIN <= gain <= _MOST_GAIN:
        wide = x.device._widest_float
    ordered, headroom = ordered and wide == _dtypes.float64, _headroom(wide, gain)
    rule = Rule("add", wide, stored_as(dtype), ordered=ordered, headroom=headroom)
    stencil = stencil._replace(weights=np.ldexp(weights, -headroom).astype(wide).tobytes())
    return fold(x, stencil, rule, cast_cval(cval, wide))


def _headroom(wide: DType, gain: float) -> int:
    """The bits by which a float32 sum, with its rounding, may outgrow its largest cell."""
    bits = math.frexp(1.01 * gain)[1] if wide == _dtypes.float32 else 0
    return min(max(bits, 0), np.finfo(np.float32).maxexp - 2)


def _mean(op: str, x: Array, stencil: Stencil, dtype: DType, cval: complex) -> Array:
    if x.dtype.kind == "c":
        return on_parts(lambda x, *rest: _mean(op, x, stencil, *rest), x, dtype, cval)
    cval = used_cval(op, stencil, cval)
    taps = max(stencil.shape)
    wide = _accumulator(x, dtype, cval, taps)
    rule = Rule("add", wide, stored_as(dtype), average=True, headroom=_headroom(wide, taps))
    return fold(x, stencil, rule, cast_cval(cval, wide))


def _accumulator(x: Array, result: DType, cval: float, gain: float) -> DType:
    """The dtype to add in. A sum of whole numbers is at most `gain` times the largest of them."""
    if _dtypes.float64 in (x.dtype, result):
        return _dtypes.float64
    long_integers = not _dtypes.is_floating(x.dtype) and x.itemsize > 2
    if _dtypes.is_floating(result):
        vast = not isinstance(cval, TracedFloat) and _LARGEST < abs(cval) < math.inf
        return x.device._widest_float if long_integers or vast else _dtypes.float32
    if long_integers:
        return _dtypes.float64
    whole = (
        not _dtypes.is_floating(x.dtype)
        and not isinstance(cval, TracedFloat)
        and float(cval).is_integer()
    )
    exact = whole and gain * max(256**x.itemsize, abs(cval)) <= _EXACT
    return _dtypes.float32 if exact else x.device._widest_float
