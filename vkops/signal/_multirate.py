"""Changes of the sampling rate by a ratio of integers."""

import functools
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from vkops import _dtypes
from vkops._array import Array, ArrayLike
from vkops._core.operands import as_array, device_of
from vkops._default_dtype import rule_of
from vkops._dtypes import DType
from vkops._kernels.signal.polyphase import POLYPHASE
from vkops._layout import MAX_SIZE, as_axis, ceil_div
from vkops._ops.arguments import holds_device_values
from vkops._ops.creation import zeros
from vkops._ops.data_types import astype
from vkops._ops.joining import concat
from vkops._ops.manipulation import moveaxis
from vkops._ops.statistics import reductions
from vkops._ops.statistics.moments import mean
from vkops._ops.statistics.order import median
from vkops._runtime.device import Device
from vkops.signal._coefficients import Values, as_taps, dtype_of, on_device
from vkops.signal._extension import MODES, extended
from vkops.signal._filters import Filter, of_roots, of_sections
from vkops.signal._recursive import both_ways
from vkops.signal._tapers import host_window

__all__ = ["decimate", "resample_poly", "upfirdn"]

# The default FIR filters reach over so many zeros of their sinc, on each side.
ZERO_CROSSINGS = 10
# Of `decimate`'s recursive filter: the order, the ripple in dB, and the share of the band it keeps.
ORDER, RIPPLE, PASSBAND = 8, 0.05, 0.8
_BACKGROUNDS: dict[str, Callable[..., Array]] = {
    "mean": mean,
    "median": median,
    "minimum": reductions.min,
    "maximum": reductions.max,
}


def upfirdn(
    h: ArrayLike,
    x: ArrayLike,
    up: int = 1,
    down: int = 1,
    axis: int = -1,
    mode: str = "constant",
    cval: complex = 0,
) -> Array:
    """Put `up - 1` zeros between samples, convolve with `h`, and keep every `down`th result.

    `mode` is how `x` goes on past its ends: "constant" (at `cval`), "edge", "wrap", "symmetric",
    "reflect", "antisymmetric", "antireflect", "smooth" (with the slope at that end) or "line" (with
    the slope from one end to the other).
    """
    device = device_of((x, h))
    signal, taps = as_array(x, device), as_taps("upfirdn", h, device)
    if taps.ndim != 1 or taps.size == 0:
        raise ValueError(f"upfirdn: h must be 1-D with non-zero length, not of shape {taps.shape}")
    up, down = _rates("upfirdn", int(up), int(down))
    if str(mode).lower() not in MODES:
        raise ValueError(f"upfirdn: mode must be one of {MODES}, not {mode!r}")
    axis = as_axis(axis, signal.ndim, "upfirdn")
    count = max(ceil_div((signal.shape[axis] - 1) * up + taps.size, down), 0)
    weights = on_device(taps, _sum_dtype(device, signal.dtype, dtype_of(taps, device)), device)
    y = _polyphase(moveaxis(signal, axis, -1), weights, up, down, 0, count, mode.lower(), cval)
    return moveaxis(y, -1, axis)


def resample_poly(
    x: ArrayLike,
    up: int,
    down: int,
    axis: int = 0,
    window: str | float | tuple[Any, ...] | ArrayLike = ("kaiser", 5.0),
    padtype: str = "constant",
    cval: complex | None = None,
) -> Array:
    """The signal at `up / down` times its rate, through a low-pass FIR filter with no delay.

    Args:
        x: The signal.
        up: The rate's numerator.
        down: Its denominator.
        axis: The axis of time.
        window: The window of the filter's sinc, as for `get_window`; or, as a list or an array,
            the filter itself.
        padtype: How `x` goes on past its ends: a mode of `upfirdn`, or at its "mean", "median",
            "minimum" or "maximum".
        cval: The value for "constant"; 0 if None.
    """
    device = device_of((x, window))
    signal = as_array(x, device)
    if up != int(up) or down != int(down):
        raise ValueError(f"resample_poly: up and down must be integers, not {up} and {down}")
    if cval is not None and padtype != "constant":
        raise ValueError(f"resample_poly: cval has no effect when padtype is {padtype!r}")
    common = math.gcd(int(up), int(down)) or 1
    up, down = _rates("resample_poly", int(up) // common, int(down) // common)
    if up == down:
        return signal.copy()
    if padtype not in (padtypes := (*_BACKGROUNDS, *MODES)):
        raise ValueError(f"resample_poly: padtype must be one of {padtypes}, not {padtype!r}")
    axis = as_axis(axis, signal.ndim, "resample_poly")
    if isinstance(window, list) or getattr(window, "ndim", 0) > 0:
        taps = as_taps("resample_poly", window, device)
        if taps.ndim != 1 or taps.size == 0:
            raise ValueError(f"resample_poly: window must be 1-D and not empty, not {taps.shape}")
        dtype = _sum_dtype(device, signal.dtype, dtype_of(taps, device))
    else:
        rate = max(up, down)
        taps = _windowed_sinc(2 * ZERO_CROSSINGS * rate + 1, rate, window)
        dtype = _sum_dtype(device, rule_of(device).floating(signal.dtype))
    y = _resampled(moveaxis(signal, axis, -1), taps, dtype, up, down, padtype, cval)
    return moveaxis(y, -1, axis)


def decimate(
    x: ArrayLike,
    q: int,
    n: int | None = None,
    ftype: Any = "iir",
    axis: int = -1,
    zero_phase: bool = True,
) -> Array:
    """Every `q`th sample, after a low-pass filter.

    Args:
        x: The signal.
        q: The factor.
        n: The filter's order; by default 8, or `20 * q` for "fir".
        ftype: "iir" for a Chebyshev filter of type I, "fir" for a sinc with a Hamming window, or
            a `scipy.signal.dlti`.
        axis: The axis of time.
        zero_phase: Whether to undo the filter's delay.
    """
    signal, q = as_array(x), operator.index(q)
    if q < 1 or (n is not None and operator.index(n) < 0):
        raise ValueError(f"decimate: q must be positive and n not negative, not {q} and {n}")
    axis, device = as_axis(axis, signal.ndim, "decimate"), signal.device
    signal, rule = moveaxis(signal, axis, -1), rule_of(device)
    dtype = rule.real if _dtypes.is_narrow(signal.dtype) else rule.floating(signal.dtype)
    chosen: Filter | None = None
    if ftype == "iir":
        order = ORDER if n is None else n
        chosen, size = of_sections(_chebyshev(order, PASSBAND / q), False), order + 1
    elif ftype == "fir":
        if q == 1:
            raise ValueError("decimate: an FIR filter needs a q of at least 2")
        taps = _windowed_sinc((2 * ZERO_CROSSINGS * q if n is None else n) + 1, q, "hamming")
    elif hasattr(ftype, "to_zpk") and ftype.dt is not None:
        fraction, roots = ftype.to_tf(), ftype.to_zpk()
        taps, poles = np.atleast_1d(fraction.num, fraction.den)
        taps = taps / poles[0]
        # SciPy gives the signal's dtype only to a filter whose poles are real.
        if poles.size == 1 or np.iscomplex(roots.poles).any() or taps.dtype.kind == "c":
            dtype = rule.result_type(dtype, dtype_of(taps, device))
        if poles.size > 1:
            chosen, size = (
                of_roots(roots.zeros, roots.poles, roots.gain, dtype),
                max(taps.size, poles.size),
            )
    else:
        raise ValueError(f"decimate: ftype must be 'iir', 'fir' or a dlti, not {ftype!r}")

    if chosen is None and zero_phase:
        y = _resampled(signal, taps, dtype, 1, q) if q > 1 else astype(signal, dtype)
    elif chosen is None:
        y = _polyphase(
            signal, on_device(taps, dtype, device), 1, q, 0, ceil_div(signal.shape[-1], q)
        )
    elif zero_phase:
        y = both_ways("decimate", chosen, size, signal, dtype)[..., ::q].copy()
    else:
        y = astype((chosen(signal, dtype)[0] if signal.size else signal)[..., ::q], dtype)
    return moveaxis(y, -1, axis)


def _rates(op: str, up: int, down: int) -> tuple[int, int]:
    if not (1 <= up <= MAX_SIZE and 1 <= down <= MAX_SIZE):
        raise ValueError(f"{op}: up and down must be >= 1 and below 2^31, not {up} and {down}")
    return up, down


def _sum_dtype(device: Device, *dtypes: DType) -> DType:
    return rule_of(device).result_type(_dtypes.float32, *dtypes)


def _polyphase(
    x: Array,
    h: Array,
    up: int,
    down: int,
    offset: int,
    count: int,
    mode: str = "constant",
    cval: Any = 0,
) -> Array:
    """`count` of the filter's results along the last axis, from `offset` on at the high rate."""
    is_zero = mode == "constant" and not holds_device_values(cval) and cval == 0
    if count and not is_zero and (x.shape[-1] or mode == "constant"):
        before = max(ceil_div(h.size, up) - 1 - offset // up, 0)
        after = max(((count - 1) * down + offset) // up + 1 - x.shape[-1], 0)
        x = extended(astype(x, h.dtype, copy=False), before, after, mode, cval)
        offset += before * up
    return POLYPHASE(x, h, up=up, down=down, offset=offset, count=count)


def _resampled(
    x: Array,
    taps: Array | Values,
    dtype: DType,
    up: int,
    down: int,
    padtype: str = "constant",
    cval: complex | None = None,
) -> Array:
    # SciPy's zeros ahead of the filter decide how far a NaN reaches.
    middle = (taps.size - 1) // 2
    ahead = down - middle % down
    if isinstance(taps, Array):
        h = concat([zeros(ahead, dtype, device=x.device), astype(taps, dtype) * up])
    else:
        h = on_device(np.concatenate([np.zeros(ahead), taps.astype(dtype) * up]), dtype, x.device)
    sizes = up, down, middle + ahead, ceil_div(x.shape[-1] * up, down)
    if padtype not in _BACKGROUNDS:
        return _polyphase(x, h, *sizes, padtype, 0 if cval is None else cval)
    x = astype(x, dtype, copy=False)
    if x.size == 0:
        return _polyphase(x, h, *sizes)
    background = _BACKGROUNDS[padtype](x, axis=-1, keepdims=True)
    return _polyphase(x - background, h, *sizes) + background


def _windowed_sinc(size: int, rate: int, window: Any) -> Values:
    """A low-pass filter that keeps `1 / rate` of the band, with a gain of 1."""
    if size > MAX_SIZE:
        raise MemoryError(f"a filter of {size} taps is longer than an array may be")
    taps: Values = np.sinc((np.arange(size) - (size - 1) / 2) / rate)
    taps *= host_window(window, size, periodic=False)
    taps /= taps.sum()
    return taps


@functools.lru_cache(maxsize=64)
def _chebyshev(order: int, cutoff: float) -> Values:
    """The sections of a low-pass filter of type I, by the bilinear transform."""
    floor = 10 ** (-RIPPLE / 20)
    spread = math.asinh(1 / math.sqrt(floor**-2 - 1)) / max(order, 1)
    sections = [[floor, 0, 0, 1, 0, 0]] if order == 0 else []
    for turn in range(1 - order % 2, order, 2):
        analog = -np.sinh(spread + 0.5j * np.pi * turn / order) * math.tan(np.pi * cutoff / 2)
        pole = (1 + analog) / (1 - analog)
        b = [1, 2, 1] if turn else [1, 1, 0]
        a = [1, -2 * pole.real, abs(pole) ** 2] if turn else [1, -pole.real, 0]
        gain = math.fsum(a) / sum(b) * (floor if turn == 1 else 1)
        sections.append([*(gain * each for each in b), *a])
    return np.array(sections, float)
