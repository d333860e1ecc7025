"""Spectral densities, averaged over segments by Welch's method."""

import functools
import math
import operator
from collections.abc import Callable
from typing import Any, Literal, TypeAlias

import numpy as np

from vkops._array import Array, ArrayLike
from vkops._core.operands import as_arrays
from vkops._core.vjp import conjugated
from vkops._default_dtype import rule_of
from vkops._jit import jit
from vkops._layout import as_axis, broadcast_shapes
from vkops._ops.creation import empty
from vkops._ops.functional import apply_along_axis
from vkops._ops.joining import concat
from vkops._ops.manipulation import moveaxis, slice_along
from vkops._ops.padding import pad
from vkops._ops.statistics.order import median
from vkops._tracing import assumed
from vkops.signal._segments import (
    Segments,
    check_scaling,
    gain_of,
    in_precision,
    power_of,
    precision_of,
    segments_for,
    signals_beside,
    window_for,
)

__all__ = ["coherence", "csd", "periodogram", "welch"]

Scaling: TypeAlias = Literal["density", "spectrum"]
Average: TypeAlias = Literal["mean", "median"]

# Segments are transformed in batches of about so many points, however much they overlap.
MAX_BATCH_POINTS = 1 << 26


def welch(
    x: ArrayLike,
    fs: float = 1.0,
    window: Any = "hann_periodic",
    nperseg: int | None = None,
    noverlap: int | None = None,
    nfft: int | None = None,
    detrend: Any = "constant",
    return_onesided: bool = True,
    scaling: Scaling = "density",
    axis: int = -1,
    average: Average = "mean",
) -> tuple[Array, Array]:
    """The frequencies, and the power spectral density by Welch's method.

    Args:
        x: The signal, real or complex.
        fs: The sampling rate.
        window: A name or a tuple for `get_window`, or the window's values.
        nperseg: The length of a segment; by default 256, or that of the window's values.
        noverlap: The samples that neighbouring segments share; by default half.
        nfft: The length to which each segment is padded with zeros.
        detrend: What to remove from each segment: "constant", "linear" or False. Or a function of
            one segment, whose samples run along its last axis.
        return_onesided: Whether to fold the negative frequencies of a real signal onto the others.
        scaling: "density" gives power for each unit of frequency, and "spectrum" power.
        axis: The axis along which the signal runs, and the frequencies then do.
        average: "mean", or "median", which is corrected for its bias.
    """
    options = fs, window, nperseg, noverlap, nfft, detrend, return_onesided, scaling, axis, average
    return _estimated("welch", x, x, *options)


def csd(
    x: ArrayLike,
    y: ArrayLike,
    fs: float = 1.0,
    window: Any = "hann_periodic",
    nperseg: int | None = None,
    noverlap: int | None = None,
    nfft: int | None = None,
    detrend: Any = "constant",
    return_onesided: bool = True,
    scaling: Scaling = "density",
    axis: int = -1,
    average: Average = "mean",
) -> tuple[Array, Array]:
    """The frequencies, and the cross spectral density: the average of `conj(X) * Y`.

    The shorter signal is padded with zeros, and other axes broadcast. The options are `welch`'s.
    """
    options = fs, window, nperseg, noverlap, nfft, detrend, return_onesided, scaling, axis, average
    return _estimated("csd", x, y, *options)


def periodogram(
    x: ArrayLike,
    fs: float = 1.0,
    window: Any = "boxcar",
    nfft: int | None = None,
    detrend: Any = "constant",
    return_onesided: bool = True,
    scaling: Scaling = "density",
    axis: int = -1,
) -> tuple[Array, Array]:
    """`welch` with one segment: the whole signal, or its first `nfft` samples."""
    (signal,) = signals_beside(window, x)
    along = as_axis(axis, signal.ndim, "periodogram")
    if nfft is not None and nfft < 1:
        raise ValueError(f"periodogram: nfft must be positive, not {nfft}")
    signal = slice_along(signal, along, 0, None if nfft is None else int(nfft))
    options = signal.shape[along], 0, nfft, detrend, return_onesided, scaling, axis, "mean"
    return _estimated(
        "periodogram", signal, signal, fs, "boxcar" if window is None else window, *options
    )


def coherence(
    x: ArrayLike,
    y: ArrayLike,
    fs: float = 1.0,
    window: Any = "hann_periodic",
    nperseg: int | None = None,
    noverlap: int | None = None,
    nfft: int | None = None,
    detrend: Any = "constant",
    axis: int = -1,
) -> tuple[Array, Array]:
    """The frequencies, and the magnitude-squared coherence: `abs(Pxy) ** 2 / (Pxx * Pyy)`."""
    first, second = as_arrays(x, y)
    onesided = "c" not in (first.dtype.kind, second.dtype.kind)
    options = fs, window, nperseg, noverlap, nfft, detrend, onesided, "density", axis, "mean"
    frequencies, cross = _estimated("coherence", first, second, *options)
    pxx, pyy = (_estimated("coherence", each, each, *options)[1] for each in (first, second))
    size = abs(cross)
    return frequencies, size / pxx * (size / pyy)


def _estimated(
    op: str,
    x: ArrayLike,
    y: ArrayLike,
    fs: float,
    window: Any,
    nperseg: int | None,
    noverlap: int | None,
    nfft: int | None,
    detrend: Any,
    onesided: bool,
    scaling: str,
    axis: int,
    average: str,
) -> tuple[Array, Array]:
    signals = signals_beside(window, *([x] if y is x else [x, y]))
    axis, device = int(axis), signals[0].device
    signals = [moveaxis(each, as_axis(axis, each.ndim, op), -1) for each in signals]
    batch = broadcast_shapes(op, *(each.shape[:-1] for each in signals))
    lengths = [each.shape[-1] for each in signals]
    if any(each.size == 0 for each in signals):
        nothing = empty((*batch, min(lengths)), rule_of(device).real, device=device)
        return moveaxis(nothing, -1, axis), moveaxis(nothing.copy(), -1, axis)
    check_scaling(op, scaling)
    if average not in ("mean", "median"):
        raise ValueError(f"{op}: average must be 'mean' or 'median', not {average!r}")
    if not assumed(operator.gt, fs, 0):
        raise ValueError(f"{op}: fs must be positive, not {fs}")
    real, longest = precision_of(*signals), max(lengths)
    taper = window_for(op, window, nperseg, longest, real, device)
    onesided = onesided and all(each.dtype.kind != "c" for each in signals)
    if onesided and taper.dtype.kind == "c":
        raise ValueError(f"{op}: a complex window needs return_onesided=False")
    segments = segments_for(op, len(taper), noverlap, nfft, onesided, detrend)
    signals = [
        in_precision(each if n == longest else pad(each, {-1: (0, longest - n)}), real)
        for each, n in zip(signals, lengths, strict=True)
    ]
    if callable(detrend):
        # The detrended segments, end to end, are a signal whose segments do not overlap.
        signals = [in_precision(_end_to_end(detrend, segments.of(each)), real) for each in signals]
        segments = segments._replace(hop=segments.length)
    result = _averaged(signals, taper, fs if scaling == "density" else None, segments, average)
    return segments.frequencies(fs, device), moveaxis(result, -1, axis)


def _end_to_end(function: Callable[[Array], Any], pieces: Array) -> Array:
    """The function of each segment, which it gets for all the signals at once."""
    *batch, count, length = pieces.shape
    rows = moveaxis(pieces, -2, 0).reshape((count, -1))
    results = apply_along_axis(lambda row: function(row.reshape((*batch, length))), 1, rows)
    return moveaxis(results, 0, -2).reshape((*batch, count * length))


@jit
def _averaged(
    signals: list[Array], window: Array, fs: float | None, segments: Segments, average: str
) -> Array:
    window = conjugated(window)
    # The scale goes into the window, so that no square is much larger than the result.
    window = window / (abs(window.sum()) if fs is None else gain_of(power_of(window).sum(), fs))
    lines = math.prod(broadcast_shapes("csd", *(each.shape[:-1] for each in signals)))
    count, step = (
        segments.number_in(signals[0]),
        max(MAX_BATCH_POINTS // (lines * segments.nfft), 1),
    )

    def products(first: int) -> Array:
        batches = (segments.of(segments.span(each, first, step)) for each in signals)
        x, *y = (segments.spectra(each, window) for each in batches)
        return x.conj() * y[0] if y else power_of(x)

    parts = map(products, range(0, count, step))
    if average == "median" and count > 2:
        result = _median(concat(list(parts), -2) if count > step else next(parts))
    else:
        result = functools.reduce(Array.__add__, ((each * (1 / count)).sum(-2) for each in parts))
    return segments.folded(result)


def _median(powers: Array) -> Array:
    """Over the segments, divided by the expected median of so many standard exponentials."""
    if powers.dtype.kind == "c":
        return _median(powers.real) + 1j * _median(powers.imag)
    half = (powers.shape[-2] - 1) // 2
    return median(powers, -2) / float(np.sum(1 / np.arange(half + 1, 2 * half + 2)))
