"""Functions that edit a whole signal's spectrum: resampling, and the analytic signal."""

import operator
from collections.abc import Sequence
from typing import Any, Literal

from vkops import _dtypes
from vkops._array import Array, ArrayLike
from vkops._core.operands import as_array, on_one_device
from vkops._default_dtype import rule_of
from vkops._kernels.fft.primitive import inner_times
from vkops._layout import as_axis, is_sequence
from vkops._ops.creation import zeros
from vkops._ops.data_types import astype
from vkops._ops.joining import concat
from vkops._ops.manipulation import atleast_2d, moveaxis, slice_along
from vkops._ops.ranges import arange
from vkops.fft import fft, fftfreq, fftshift, ifft, irfft, rfft
from vkops.signal._segments import in_precision, named_window

__all__ = ["hilbert", "hilbert2", "resample"]


def resample(
    x: ArrayLike,
    num: int,
    t: ArrayLike | None = None,
    axis: int = 0,
    window: Any = None,
    domain: Literal["time", "freq"] = "time",
) -> Any:
    """A periodic signal at `num` evenly spaced points, by cutting or padding its spectrum.

    Args:
        x: The signal, real or complex.
        num: The length of the result along the axis.
        t: The times of the samples. If they are given, the new ones are returned too.
        axis: The axis to resample.
        window: A factor for each frequency: an array in the order of `fft`'s results, a function
            of `fftfreq`, or what `get_window` takes, which is centred on frequency 0.
        domain: "freq" if `x` is already the spectrum.
    """
    if domain not in ("time", "freq"):
        raise ValueError(f"resample: domain must be 'time' or 'freq', not {domain!r}")
    signal = on_one_device(x, *(each for each in (t, window) if isinstance(each, Array)))[0]
    along, num = as_axis(axis, signal.ndim, "resample"), operator.index(num)
    signal, n = moveaxis(signal, along, -1), signal.shape[along]
    if min(n, num) < 1:
        raise ValueError(f"resample: both lengths must be positive, but they are {n} and {num}")
    dtype = _dtypes.accumulator_of(rule_of(signal.device).floating(signal.dtype))
    signal = astype(signal, dtype, copy=False)
    is_real = domain == "time" and dtype.kind != "c"
    weights = None if window is None else _weights(window, signal, is_real)
    if is_real:
        result = _of_reals(rfft(signal, norm="forward"), n, num, weights)
    else:
        spectrum = fft(signal, norm="forward") if domain == "time" else signal * (1 / n)
        result = _of_complex(spectrum if weights is None else spectrum * weights, n, num)
    result = moveaxis(result, -1, along)
    if t is None:
        return result
    times = as_array(t, signal.device)
    step = (times[1] - times[0]) * (n / num)
    return result, times[0] + step * arange(num, device=signal.device)


def _weights(window: Any, signal: Array, is_real: bool) -> Array:
    """As in SciPy, they widen a complex result, but not a real one."""
    n, device, real = signal.shape[-1], signal.device, _dtypes.real_dtype(signal.dtype)
    if not (callable(window) or hasattr(window, "shape")):
        dtype = real if is_real else _dtypes.promote_types(real, rule_of(device).real)
        return fftshift(named_window(window, n, dtype, device))
    weights = as_array(window(fftfreq(n, device=device)) if callable(window) else window, device)
    if weights.shape != (n,):
        raise ValueError(f"resample: window.shape is {weights.shape}, but there are {n} bins")
    return in_precision(weights, real) if is_real else weights


def _of_reals(spectrum: Array, n: int, num: int, weights: Array | None) -> Array:
    shorter = min(n, num)
    spectrum = spectrum[..., : shorter // 2 + 1]
    if weights is not None:
        mirrored = concat([weights[:1], weights[: -spectrum.shape[-1] : -1]])
        spectrum = spectrum * ((weights[: len(mirrored)] + mirrored) * 0.5)
    if shorter % 2 == 0 and n != num:
        # The shorter signal's Nyquist term stands for two terms of the longer.
        spectrum[..., -1] *= 2 if num < n else 0.5
    return irfft(spectrum, num, norm="forward")


def _of_complex(spectrum: Array, n: int, num: int) -> Array:
    shorter = min(n, num)
    middle = shorter // 2
    if n != num:
        between = []
        if shorter % 2 == 0:
            nyquist = spectrum[..., middle : middle + 1]
            is_cut = num < n
            between = [nyquist + spectrum[..., n - middle, None]] if is_cut else [0.5 * nyquist] * 2
        gap = num - shorter - (len(between) == 2)
        between.insert(
            1, zeros((*spectrum.shape[:-1], gap), spectrum.dtype, device=spectrum.device)
        )
        rising, falling = spectrum[..., : shorter - middle], spectrum[..., n - (shorter - 1) // 2 :]
        spectrum = concat([rising, *between, falling], -1)
    return ifft(spectrum, norm="forward")


def hilbert(x: ArrayLike, N: int | None = None, axis: int = -1) -> Array:
    """The analytic signal: its real part is `x`, and its imaginary part the Hilbert transform.

    Args:
        x: Real values.
        N: The length to which the axis is first cut, or padded with zeros.
        axis: The axis along which the signal runs.
    """
    signal = _real("hilbert", x)
    along = as_axis(axis, signal.ndim, "hilbert")
    n = _length("hilbert", signal.shape[along] if N is None else N)
    return ifft(inner_times(rfft(signal, n, along), n, along, 2), n, along)


def hilbert2(
    x: ArrayLike, N: int | Sequence[int] | None = None, axes: Sequence[int] = (-2, -1)
) -> Array:
    """The analytic signal along two axes, which keeps one quadrant of the spectrum.

    `N` is one length for both, or one for each. As in SciPy, the Nyquist terms are dropped.
    """
    signal = atleast_2d(_real("hilbert2", x))
    along = [as_axis(axis, signal.ndim, "hilbert2") for axis in axes]
    given: Any = [signal.shape[axis] for axis in along] if N is None else N
    lengths = [_length("hilbert2", n) for n in (given if is_sequence(given) else [given] * 2)]
    if not len(lengths) == len(along) == len(set(along)) == 2:
        raise ValueError(f"hilbert2: it needs 2 distinct axes and 2 lengths, not {axes} and {N}")
    result: Array = signal
    for axis, n in zip(along, lengths, strict=True):
        rising = slice_along(fft(result, n, axis), axis, 0, (n + 1) // 2)
        result = ifft(inner_times(rising, n, axis, 2), n, axis)
    return result


def _real(op: str, x: ArrayLike) -> Array:
    signal = as_array(x)
    if signal.dtype.kind == "c":
        raise ValueError(f"{op}: x must be real, not {signal.dtype}")
    return signal


def _length(op: str, n: int) -> int:
    if n <= 0:
        raise ValueError(f"{op}: N must be positive, not {n}")
    return operator.index(n)
