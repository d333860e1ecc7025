"""The short-time Fourier transform, its inverse, and spectrograms."""

import warnings
from typing import Any, Literal

import numpy as np

from vkops import _dtypes
from vkops._array import Array, ArrayLike
from vkops._core.operands import as_array
from vkops._default_dtype import rule_of
from vkops._jit import jit
from vkops._layout import as_axis, ceil_div
from vkops._ops.creation import empty
from vkops._ops.elementwise.choice import where
from vkops._ops.elementwise.exponentials import sqrt
from vkops._ops.manipulation import broadcast_to, moveaxis
from vkops._ops.padding import pad
from vkops._ops.ranges import arange
from vkops._ops.special import angle
from vkops._ops.statistics.differences import unwrap
from vkops._runtime.device import Device
from vkops._tracing import is_tracing
from vkops.fft import ifft, irfft
from vkops.signal._segments import (
    Segments,
    as_nperseg,
    check_scaling,
    gain_of,
    in_precision,
    overlap_added,
    overlapped,
    power_of,
    precision_of,
    segments_for,
    signals_beside,
    window_for,
    window_on_host,
)
from vkops.signal._tapers import Values

__all__ = ["check_COLA", "check_NOLA", "istft", "spectrogram", "stft"]

# Where the squares of the overlapping windows sum to no more than this, a sample is lost.
NOLA_TOLERANCE = 1e-10

_BOUNDARIES: dict[str | None, dict[str, Any]] = {
    "even": {"mode": "reflect"},
    "odd": {"mode": "reflect", "reflect_type": "odd"},
    "constant": {"mode": "edge"},
    "zeros": {},
    None: {},
}
_MODES = ("psd", "complex", "magnitude", "angle", "phase")


def stft(
    x: ArrayLike,
    fs: float = 1.0,
    window: Any = "hann_periodic",
    nperseg: int | None = 256,
    noverlap: int | None = None,
    nfft: int | None = None,
    detrend: Any = False,
    return_onesided: bool = True,
    boundary: Literal["even", "odd", "constant", "zeros"] | None = "zeros",
    padded: bool = True,
    axis: int = -1,
    scaling: Literal["spectrum", "psd"] = "spectrum",
) -> tuple[Array, Array, Array]:
    """The frequencies, the segments' times, and the short-time Fourier transform.

    The frequencies take the place of `axis`, and the times are a new last axis.

    Args:
        x: The signal, real or complex.
        fs: The sampling rate.
        window: A name or a tuple for `get_window`, or the window's values.
        nperseg: The length of a segment.
        noverlap: The samples that neighbouring segments share; by default half.
        nfft: The length to which each segment is padded with zeros.
        detrend: What to remove from each segment: "constant", "linear" or False. Or a function of
            all the segments, whose samples run along `axis`.
        return_onesided: Whether to leave out the negative frequencies of a real signal.
        boundary: How to extend the signal by half a segment at each end, if at all.
        padded: Whether to append zeros, so that the last segment is whole.
        axis: The axis along which the signal runs.
        scaling: "spectrum" gives amplitudes, and "psd" roots of a power spectral density.
    """
    check_scaling("stft", scaling, "psd")
    if boundary not in _BOUNDARIES:
        raise ValueError(f"stft: boundary must be one of {list(_BOUNDARIES)}, not {boundary!r}")
    (signal,) = signals_beside(window, x)
    if signal.size == 0:
        return _nothing(signal)
    signal, taper = _prepared("stft", signal, axis, window, nperseg)
    onesided = _is_onesided("stft", signal, return_onesided)
    segments = segments_for("stft", len(taper), noverlap, nfft, onesided, detrend)
    length, hop = segments[:2]
    margin = 0 if boundary is None else length // 2
    tail = (length - 2 * margin - signal.shape[-1]) % hop % length if padded else 0
    if margin and _BOUNDARIES[boundary]:
        signal, margin = pad(signal, {-1: margin}, **_BOUNDARIES[boundary]), 0
    if margin or tail:
        signal = pad(signal, {-1: (margin, margin + tail)})
    rate = None if scaling == "spectrum" else fs
    result = _short_time(signal, taper, rate, segments, detrend, int(axis), "complex")
    times = _times(length / 2 * (boundary is None), hop, result.shape[-1], fs, signal.device)
    return segments.frequencies(fs, signal.device), times, result


def spectrogram(
    x: ArrayLike,
    fs: float = 1.0,
    window: Any = ("tukey_periodic", 0.25),
    nperseg: int | None = None,
    noverlap: int | None = None,
    nfft: int | None = None,
    detrend: Any = "constant",
    return_onesided: bool = True,
    scaling: Literal["density", "spectrum"] = "density",
    axis: int = -1,
    mode: Literal["psd", "complex", "magnitude", "angle", "phase"] = "psd",
) -> tuple[Array, Array, Array]:
    """The frequencies, the segments' times, and each segment's spectrum, laid out as by `stft`.

    The signal is not extended, and segments overlap by an eighth unless told otherwise. `scaling`
    is as for `welch`. `mode` asks for the power, the transform itself, its magnitude, its angle, or
    that angle unwrapped along the frequencies.
    """
    op = "spectrogram"
    check_scaling(op, scaling)
    if mode not in _MODES:
        raise ValueError(f"{op}: mode must be one of {list(_MODES)}, not {mode!r}")
    (signal,) = signals_beside(window, x)
    if signal.size == 0:
        return _nothing(signal)
    signal, taper = _prepared(op, signal, axis, window, nperseg)
    overlap = len(taper) // 8 if noverlap is None else noverlap
    onesided = _is_onesided(op, signal, return_onesided)
    segments = segments_for(op, len(taper), overlap, nfft, onesided, detrend)
    rate = None if scaling == "spectrum" else fs
    result = _short_time(signal, taper, rate, segments, detrend, int(axis), mode)
    times = _times(len(taper) / 2, segments.hop, result.shape[-1], fs, signal.device)
    return segments.frequencies(fs, signal.device), times, result


def _nothing(x: Array) -> tuple[Array, Array, Array]:
    first = empty(x.shape, rule_of(x.device).real, device=x.device)
    return first, first.copy(), first.copy()


def _prepared(
    op: str, x: Array, axis: int, window: Any, nperseg: int | None
) -> tuple[Array, Array]:
    """The signal along its last axis, and the window, in the precision of the result."""
    real = precision_of(x)
    x = in_precision(moveaxis(x, as_axis(int(axis), x.ndim, op), -1), real)
    return x, window_for(op, window, nperseg, x.shape[-1], real, x.device)


def _is_onesided(op: str, x: Array, wanted: bool) -> bool:
    if wanted and x.dtype.kind == "c":
        message = f"{op}: Input data is complex, switching to return_onesided=False"
        warnings.warn(message, stacklevel=3)
    return wanted and x.dtype.kind != "c"


def _times(first: float, hop: int, count: int, fs: float, device: Device) -> Array:
    return arange(first, first + count * hop, hop, dtype=rule_of(device).real, device=device) / fs


def _short_time(
    x: Array,
    window: Array,
    fs: float | None,
    segments: Segments,
    detrend: Any,
    axis: int,
    mode: str,
) -> Array:
    """`fs` is the rate for a density, or None for a spectrum."""
    pieces = segments.of(x)
    if callable(detrend):
        detrended = as_array(detrend(moveaxis(pieces, -1, axis)), x.device)
        pieces = in_precision(moveaxis(detrended, axis, -1), precision_of(x))
    return moveaxis(_shown(pieces, window, fs, segments, mode), -1, axis % x.ndim)


@jit
def _shown(pieces: Array, window: Array, fs: float | None, segments: Segments, mode: str) -> Array:
    gain = sqrt(window.sum() ** 2) if fs is None else gain_of((window * window).sum(), fs)
    spectra = segments.spectra(pieces, window / gain)
    if mode == "psd":
        return segments.folded(power_of(spectra))
    if mode in ("angle", "phase"):
        return angle(spectra) if mode == "angle" else unwrap(angle(spectra))
    return abs(spectra) if mode == "magnitude" else spectra


def istft(
    Zxx: ArrayLike,
    fs: float = 1.0,
    window: Any = "hann_periodic",
    nperseg: int | None = None,
    noverlap: int | None = None,
    nfft: int | None = None,
    input_onesided: bool = True,
    boundary: bool = True,
    time_axis: int = -1,
    freq_axis: int = -2,
    scaling: Literal["spectrum", "psd"] = "spectrum",
) -> tuple[Array, Array]:
    """The times, and the signal whose `stft` is nearest to `Zxx`, by weighted overlap-add.

    The options are those that `stft` was given, and `boundary` is whether it extended the signal.
    It warns if the windows miss a sample. For that it reads a window that is on the device, except
    under `jit`. As in SciPy, there is one time for each index of the result's first axis.
    """
    op, (spectra,) = "istft", signals_beside(window, Zxx)
    check_scaling(op, scaling, "psd")
    if spectra.ndim < 2:
        raise ValueError(f"{op}: the transform must be at least 2-D, but has shape {spectra.shape}")
    times, bins = (as_axis(int(axis), spectra.ndim, op) for axis in (time_axis, freq_axis))
    if times == bins:
        raise ValueError(f"{op}: the time and frequency axes must differ, but both are {times}")
    real = (
        precision_of(spectra) if _dtypes.is_inexact(spectra.dtype) else rule_of(spectra.device).real
    )
    spectra = in_precision(moveaxis(spectra, (times, bins), (-2, -1)), real)
    count, terms = spectra.shape[-2:]
    points = 2 * (terms - 1) if input_onesided else terms
    length = as_nperseg(op, points if nperseg is None else nperseg)
    if nfft is None:
        nfft = length if input_onesided and length == points + 1 else points
    segments = segments_for(op, length, noverlap, nfft, input_onesided, False)
    if count == 0:
        raise ValueError(f"{op}: the transform has no segments")
    taper = window_for(op, window, length, length, real, spectra.device)
    margin = length // 2 if boundary else 0
    if not (is_tracing() and isinstance(window, Array)):
        # More segments than overlap at one sample would only repeat the sums in the middle.
        few = min(count, ceil_div(length, segments.hop) + 1)
        sums = overlapped(abs(window_on_host(op, window, length)) ** 2, segments.hop, few)
        if not (sums[margin : len(sums) - margin] > NOLA_TOLERANCE).all():
            message = f"{op}: NOLA condition failed, so the STFT may not be invertible"
            warnings.warn(message, stacklevel=2)
    x = _joined(spectra, taper, None if scaling == "spectrum" else fs, segments, margin)
    x = moveaxis(x, -1, times - (bins < times))
    return _times(0, 1, len(x), fs, x.device), x


@jit
def _joined(
    spectra: Array, window: Array, fs: float | None, segments: Segments, margin: int
) -> Array:
    length, hop, nfft, onesided, _ = segments
    gain = window.sum() if fs is None else gain_of((window * window).sum(), fs)
    pieces = (irfft if onesided else ifft)(spectra, nfft)[..., :length] * (window * gain)
    weights = overlap_added(broadcast_to(window * window, pieces.shape[-2:]), hop)
    kept = slice(margin, len(weights) - margin)
    divisors = where(abs(weights[kept]) > NOLA_TOLERANCE, weights[kept], 1)
    x = overlap_added(pieces, hop)[..., kept] / divisors
    return x.real if onesided else x


def check_COLA(window: Any, nperseg: int, noverlap: int, tol: float = 1e-10) -> bool:
    """Whether the overlapping windows sum to a constant. It reads a window on the device."""
    sums = _periodic_sums("check_COLA", window, nperseg, noverlap, 1)
    return bool(np.abs(sums - np.median(sums)).max() < tol)


def check_NOLA(window: Any, nperseg: int, noverlap: int, tol: float = NOLA_TOLERANCE) -> bool:
    """Whether the overlapping windows miss no sample, so that `istft` can invert `stft`."""
    if noverlap < 0:
        raise ValueError(f"check_NOLA: noverlap cannot be negative, but is {noverlap}")
    return bool(_periodic_sums("check_NOLA", window, nperseg, noverlap, 2).min() > tol)


def _periodic_sums(op: str, window: Any, nperseg: int, noverlap: int, power: int) -> Values:
    length, hop, *_ = segments_for(op, as_nperseg(op, nperseg), noverlap, None, False, False)
    values = np.pad(window_on_host(op, window, length) ** power, (0, -length % hop))
    return np.asarray(values.reshape(-1, hop).sum(0))
