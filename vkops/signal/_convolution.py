"""Convolution and correlation."""

import math
import operator
import time
from collections.abc import Mapping
from typing import Any, Literal, TypeAlias, overload

import numpy as np

from vkops import _dtypes
from vkops._array import Array, ArrayLike, as_numpy
from vkops._core.operands import as_arrays, device_of
from vkops._core.vjp import conjugated
from vkops._default_dtype import rule_of
from vkops._kernels.convolution.correlation import CORRELATE
from vkops._layout import Shape, ShapeLike, as_axis, as_ints
from vkops._ops.arguments import common_dtype, holds_device_values
from vkops._ops.creation import asarray, empty, zeros
from vkops._ops.data_types import astype
from vkops._ops.manipulation import flip, slice_along
from vkops._ops.padding import pad
from vkops._ops.ranges import arange
from vkops._runtime.device import synchronize
from vkops._tracing import is_tracing, needs_values
from vkops.signal._fast_convolution import Cut, by_fft, exactly, limbs_for, transformed_points
from vkops.signal._segments import in_precision

__all__ = [
    "choose_conv_method",
    "convolve",
    "convolve2d",
    "correlate",
    "correlate2d",
    "correlation_lags",
    "fftconvolve",
    "oaconvolve",
]

Mode: TypeAlias = Literal["full", "same", "valid"]
Method: TypeAlias = Literal["auto", "direct", "fft"]
Boundary: TypeAlias = Literal["fill", "wrap", "symm"]

# The costs of FFTs along one axis, as the direct method's multiply-adds that take as long on an
# H200: of the launches, for each core; and of each point.
FFT_LAUNCH_COST = 1_500_000
FFT_POINT_COST = 110
# A limb's point takes so many times as long: it is a double, and is converted both ways.
INTEGER_COST = 4
# A direct multiply-add of 64-bit integers takes so many times as long as one of 32 bits.
INT64_PRODUCT_COST = 10
# `choose_conv_method` times so many calls of each method, after one that makes its pipelines.
TIMED_CALLS = 3

_PADDINGS = {
    **dict.fromkeys(("fill", "pad"), "constant"),
    **dict.fromkeys(("wrap", "circular"), "wrap"),
    **dict.fromkeys(("symm", "symmetric"), "symmetric"),
}


def convolve(in1: ArrayLike, in2: ArrayLike, mode: Mode = "full", method: Method = "auto") -> Array:
    """The convolution of two arrays of one rank: at k, the sum over n of `in1[n] * in2[k - n]`.

    Integers are exact by either method, and wrap.

    Args:
        in1: The first array.
        in2: The second.
        mode: "full" gives each place at which they overlap, "valid" those at which one lies within
            the other, and "same" the middle of "full" in the shape of `in1`.
        method: "direct" sums the products, "fft" multiplies spectra, and "auto" takes the faster.
    """
    return _convolved("convolve", *_operands("convolve", in1, in2, mode), mode, method)


def correlate(
    in1: ArrayLike, in2: ArrayLike, mode: Mode = "full", method: Method = "auto"
) -> Array:
    """The cross-correlation: `convolve` with `in2` reversed along every axis, and conjugated."""
    x, v = _operands("correlate", in1, in2, mode)
    return _convolved("correlate", x, flip(conjugated(v)), mode, method)


def correlation_lags(in1_len: int, in2_len: int, mode: Mode = "full") -> Array:
    """For each result of `correlate` on sequences of these lengths, how far `in2` is shifted."""
    _check_mode("correlation_lags", mode)
    n, m = operator.index(in1_len), operator.index(in2_len)
    start, size = _cuts("correlation_lags", (n,), (m,), mode, 0)[0]
    if mode == "same":
        # For an odd n and an even m, SciPy's lags are one past those of its own correlation.
        start = (n + m - 1) // 2 - n // 2
    return arange(start + 1 - m, start + 1 - m + size, device=device_of([in1_len, in2_len]))


@overload
def choose_conv_method(
    in1: ArrayLike, in2: ArrayLike, mode: Mode = "full", measure: Literal[False] = False
) -> str: ...
@overload
def choose_conv_method(
    in1: ArrayLike, in2: ArrayLike, mode: Mode = "full", *, measure: Literal[True]
) -> tuple[str, dict[str, float]]: ...
def choose_conv_method(
    in1: ArrayLike, in2: ArrayLike, mode: Mode = "full", measure: bool = False
) -> Any:
    """The method that `convolve` takes for "auto", which depends on shapes and dtypes alone.

    With `measure` it times both, and gives the faster and a dict of their seconds.
    """
    op = "choose_conv_method"
    x, v = _operands(op, in1, in2, mode)
    if not measure:
        return _cheaper(
            x, v, _cuts(op, x.shape, v.shape, mode, range(x.ndim)), common_dtype(op, (x, v))
        )
    if is_tracing():
        raise needs_values(op)

    def seconds(method: Method) -> float:
        start = time.perf_counter()
        _convolved(op, x, v, mode, method)
        synchronize(x.device)
        return time.perf_counter() - start

    methods: tuple[Method, ...] = "fft", "direct"
    times = {each: min(seconds(each) for _ in range(1 + TIMED_CALLS)) for each in methods}
    return min(times, key=times.__getitem__), times


def convolve2d(
    in1: ArrayLike,
    in2: ArrayLike,
    mode: Mode = "full",
    boundary: Boundary = "fill",
    fillvalue: ArrayLike = 0,
) -> Array:
    """`convolve` of two matrices by the direct method, with a choice of what lies outside `in1`.

    Args:
        in1: The first matrix.
        in2: The second.
        mode: As for `convolve`.
        boundary: "fill" extends `in1` with `fillvalue`, "wrap" repeats it, and "symm" mirrors it.
        fillvalue: A number.
    """
    return _of_matrices("convolve2d", in1, in2, mode, boundary, fillvalue, correlates=False)


def correlate2d(
    in1: ArrayLike,
    in2: ArrayLike,
    mode: Mode = "full",
    boundary: Boundary = "fill",
    fillvalue: ArrayLike = 0,
) -> Array:
    """`convolve2d` with `in2` reversed and conjugated.

    As in SciPy, "same" starts one later than `correlate`'s on an axis where `in2`'s size is even.
    """
    return _of_matrices("correlate2d", in1, in2, mode, boundary, fillvalue, correlates=True)


def fftconvolve(
    in1: ArrayLike, in2: ArrayLike, mode: Mode = "full", axes: ShapeLike | None = None
) -> Array:
    """The convolution of two arrays of one rank, by FFTs. Integers count as floats.

    Args:
        in1: The first array.
        in2: The second.
        mode: As for `convolve`.
        axes: The axes to convolve along, by default all. The others broadcast.
    """
    return _along_axes("fftconvolve", in1, in2, mode, axes)


def oaconvolve(
    in1: ArrayLike, in2: ArrayLike, mode: Mode = "full", axes: ShapeLike | None = None
) -> Array:
    """The same as `fftconvolve`: both go in blocks where one array is far the longer."""
    return _along_axes("oaconvolve", in1, in2, mode, axes)


def _operands(op: str, in1: ArrayLike, in2: ArrayLike, mode: Mode) -> tuple[Array, Array]:
    x, v = as_arrays(in1, in2)
    if x.ndim != v.ndim:
        raise ValueError(f"{op}: shapes {x.shape} and {v.shape} must have the same dimensionality")
    _check_mode(op, mode)
    return x, v


def _check_mode(op: str, mode: Mode) -> None:
    if mode not in ("full", "same", "valid"):
        raise ValueError(f"{op}: mode must be 'full', 'same' or 'valid', not {mode!r}")


def _cuts(op: str, x: Shape, v: Shape, mode: Mode, axes: ShapeLike) -> dict[int, Cut]:
    """The part of the full convolution that a mode gives."""
    sizes = {axis: (x[axis], v[axis]) for axis in as_ints(axes)}
    if mode == "full":
        return {axis: Cut(0, n + m - 1) for axis, (n, m) in sizes.items()}
    if mode == "same":
        return {axis: Cut((m - 1) // 2, n) for axis, (n, m) in sizes.items()}
    if any(n < m for n, m in sizes.values()) and any(n > m for n, m in sizes.values()):
        raise ValueError(
            f"{op}: For 'valid' mode, one must be at least as large as the other in every "
            f"dimension, but the shapes are {x} and {v}"
        )
    return {axis: Cut(min(n, m) - 1, abs(n - m) + 1) for axis, (n, m) in sizes.items()}


def _by_fft(x: Array, v: Array, cuts: Mapping[int, Cut], dtype: _dtypes.DType) -> Array:
    """In the precision in which `dtype` is computed."""
    real = _dtypes.real_dtype(_dtypes.accumulator_of(dtype))
    return by_fft(in_precision(x, real), in_precision(v, real), cuts)


def _along_axes(
    op: str, in1: ArrayLike, in2: ArrayLike, mode: Mode, axes: ShapeLike | None
) -> Array:
    x, v = _operands(op, in1, in2, mode)
    rule = rule_of(x.device)
    if x.ndim == 0:
        return x * v
    if x.size == 0 or v.size == 0:
        return empty(0, rule.real, device=x.device)
    given = range(x.ndim) if axes is None else _as_axes(op, axes, x.ndim)
    # Where either has one element, the convolution is a product that broadcasts.
    spread = [axis for axis in range(x.ndim) if 1 in (x.shape[axis], v.shape[axis])]
    if any(x.shape[k] != v.shape[k] for k in range(x.ndim) if k not in (*given, *spread)):
        raise ValueError(f"{op}: incompatible shapes for in1 and in2: {x.shape} and {v.shape}")
    cuts = _cuts(op, x.shape, v.shape, mode, [axis for axis in given if axis not in spread])
    for axis in spread if mode == "same" else ():
        if x.shape[axis] == 1:
            middle = (v.shape[axis] - 1) // 2
            v = slice_along(v, axis, middle, middle + 1)
    if not cuts:
        return x * v
    dtype = rule.promote_types(rule.floating(x.dtype), rule.floating(v.dtype))
    return _by_fft(x, v, cuts, dtype)


def _as_axes(op: str, axes: ShapeLike, ndim: int) -> list[int]:
    try:
        given = [as_axis(axis, ndim, op) for axis in as_ints(axes)]
    except TypeError:
        raise ValueError(f"{op}: axes must be a scalar or iterable of integers") from None
    if not given or len(set(given)) < len(given):
        raise ValueError(f"{op}: axes cannot be empty, and must be unique, but are {axes}")
    return given


def _convolved(op: str, x: Array, v: Array, mode: Mode, method: Method) -> Array:
    if method not in ("auto", "direct", "fft"):
        raise ValueError(f"{op}: method must be 'auto', 'direct' or 'fft', not {method!r}")
    if x.ndim == 0:
        return x * v
    dtype, cuts = common_dtype(op, (x, v)), _cuts(op, x.shape, v.shape, mode, range(x.ndim))
    if x.size == 0 or v.size == 0:
        raise ValueError(f"{op}: shapes {x.shape} and {v.shape} cannot be empty")
    if (_cheaper(x, v, cuts, dtype) if method == "auto" else method) == "fft":
        if _dtypes.is_inexact(dtype):
            result = _by_fft(x, v, cuts, dtype)
            return astype(result, dtype, copy=False)
        if limbs := limbs_for(x, v, cuts, dtype):
            return exactly(x, v, cuts, dtype, limbs)
    return _directly(x, v, cuts, dtype)


def _directly(x: Array, v: Array, cuts: Mapping[int, Cut], dtype: _dtypes.DType) -> Array:
    # The smaller gives the taps, and is the one that is copied to reverse it.
    x, v = (x, v) if x.size >= v.size else (v, x)
    origin = tuple(cut.start + 1 - v.shape[axis] for axis, cut in cuts.items())
    shape = tuple(cut.size for cut in cuts.values())
    return CORRELATE(x, flip(v), origin=origin, shape=shape, dtype=dtype)


def _cheaper(x: Array, v: Array, cuts: Mapping[int, Cut], dtype: _dtypes.DType) -> str:
    """The faster method. Wider floats slow both alike, but integers go by FFTs of doubles."""
    products = math.prod(cut.size * min(x.shape[k], v.shape[k]) for k, cut in cuts.items())
    if dtype.kind in "iu" and dtype.itemsize == 8:
        products *= INT64_PRODUCT_COST
    profile = x.device._profile
    spare = products / max(x.ndim, 1) - FFT_LAUNCH_COST * profile.cores
    if spare <= 0:
        return "direct"
    points = transformed_points(x.shape, v.shape, cuts)
    if not _dtypes.is_inexact(dtype):
        if not (limbs := limbs_for(x, v, cuts, dtype)):
            return "direct"
        points *= (2 * limbs - 1) * INTEGER_COST
        points *= profile.float64_cost if profile.emulates(_dtypes.float64) else 1
    return "fft" if FFT_POINT_COST * points < spare else "direct"


def _of_matrices(
    op: str,
    in1: ArrayLike,
    in2: ArrayLike,
    mode: Mode,
    boundary: Boundary,
    fillvalue: Any,
    correlates: bool,
) -> Array:
    """The direct convolution, with the first extended as far as the wanted results reach."""
    x, v = as_arrays(in1, in2)
    if x.ndim != 2 or v.ndim != 2:
        raise ValueError(f"{op}: the inputs must both be 2-D arrays, not {x.shape} and {v.shape}")
    _check_mode(op, mode)
    cuts = _cuts(op, x.shape, v.shape, mode, (0, 1))
    if correlates:
        v = flip(conjugated(v))
        if mode == "same":
            cuts = {axis: Cut(v.shape[axis] // 2, cut.size) for axis, cut in cuts.items()}
    if boundary not in _PADDINGS:
        raise ValueError(f"{op}: boundary must be 'fill', 'wrap' or 'symm', not {boundary!r}")
    dtype, padding = common_dtype(op, (x, v)), _PADDINGS[boundary]
    fill = _fill(op, fillvalue, x, dtype) if padding == "constant" else None
    shape = [max(cut.size, 0) for cut in cuts.values()]
    if 0 in (*shape, v.size) or (x.size == 0 and (fill is None or mode == "valid")):
        return zeros(shape, dtype, device=x.device)
    if mode != "valid" and (fill is not None or padding != "constant"):
        widths = [
            (v.shape[k] - 1 - start, start + size - x.shape[k]) for k, (start, size) in cuts.items()
        ]
        x = pad(astype(x, dtype, copy=False), widths, padding, constant_values=fill)
        cuts = {axis: Cut(v.shape[axis] - 1, cut.size) for axis, cut in cuts.items()}
    return _directly(x, v, cuts, dtype)


def _fill(op: str, value: Any, like: Array, dtype: _dtypes.DType) -> Array | None:
    """A `fillvalue` in the result's dtype; None for a zero, which needs no padding."""
    given = asarray(value, device=like.device) if holds_device_values(value) else as_numpy(value)
    if given.size != 1:
        raise ValueError(f"{op}: fillvalue must be a scalar or have one element, not {given.size}")
    if given.dtype.kind == "c" and dtype.kind != "c":
        raise ValueError(f"{op}: could not cast fillvalue, which is complex, to {dtype}")
    if isinstance(given, np.ndarray) and not given.any():
        return None
    return asarray(given.reshape(()).astype(dtype), device=like.device)
