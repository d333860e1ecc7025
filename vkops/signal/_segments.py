"""A signal's overlapping segments: their windows, their spectra, and the way back."""

import functools
import math
import warnings
from typing import Any, NamedTuple

import numpy as np

from vkops import _dtypes
from vkops._array import Array, ArrayLike, as_numpy, upload
from vkops._core.operands import as_array, device_of
from vkops._default_dtype import rule_of
from vkops._dtypes import DType
from vkops._kernels.fft.primitive import inner_times
from vkops._layout import ceil_div
from vkops._ops.data_types import astype
from vkops._ops.elementwise.exponentials import sqrt
from vkops._ops.elementwise.trigonometry import cos
from vkops._ops.padding import pad
from vkops._ops.ranges import arange
from vkops._runtime.device import Device
from vkops._tracing import untraced
from vkops.fft import fft, fftfreq, rfft, rfftfreq
from vkops.lib.stride_tricks import as_strided
from vkops.signal._coefficients import like_kind
from vkops.signal._tapers import Values, cosine_weights, host_window
from vkops.signal._trends import is_linear, without_trend

DEFAULT_LENGTH = 256
# Windows of up to so many points are kept on the device. Longer sums of cosines are computed there.
MAX_KEPT_WINDOW = 1 << 16


class Segments(NamedTuple):
    """How the last axis of a signal is cut and transformed.

    Attributes:
        hop: From the start of one segment to that of the next.
        nfft: The length to which each is padded.
        linear: Whether to remove each one's line or only its mean; None for neither.
    """

    length: int
    hop: int
    nfft: int
    onesided: bool
    linear: bool | None = None

    def number_in(self, x: Array) -> int:
        """How many fit in a signal."""
        return (x.shape[-1] - self.length) // self.hop + 1

    def of(self, x: Array) -> Array:
        """A view with two axes for the last: of the segments, and within one."""
        *outer, stride = x.strides
        shape = (*x.shape[:-1], self.number_in(x), self.length)
        return as_strided(x, shape, (*outer, self.hop * stride, stride), writeable=False)

    def span(self, x: Array, first: int, number: int) -> Array:
        """The samples that so many segments cover."""
        return x[..., first * self.hop : (first + number - 1) * self.hop + self.length]

    def spectra(self, segments: Array, window: Array) -> Array:
        """Of segments that are detrended and windowed here."""
        if self.linear is not None:
            segments = without_trend(segments, segments.ndim - 1, self.linear)
        windowed = segments * window
        return rfft(windowed.real, self.nfft) if self.onesided else fft(windowed, self.nfft)

    def folded(self, powers: Array) -> Array:
        """With those of the negative frequencies added, if they are left out."""
        return inner_times(powers, self.nfft, powers.ndim - 1, 2.0) if self.onesided else powers

    def frequencies(self, fs: float, device: Device) -> Array:
        """Of each term of a spectrum."""
        return (rfftfreq if self.onesided else fftfreq)(self.nfft, 1 / fs, device)


def segments_for(
    op: str, length: int, noverlap: int | None, nfft: int | None, onesided: bool, detrend: Any
) -> Segments:
    """The checked options. A `detrend` that is a function is left to the caller."""
    overlap = length // 2 if noverlap is None else int(noverlap)
    if overlap >= length:
        raise ValueError(f"{op}: noverlap={noverlap} must be less than nperseg={length}")
    if nfft is not None and nfft < length:
        raise ValueError(f"{op}: nfft={nfft} must be greater than or equal to nperseg={length}")
    linear = is_linear(op, detrend) if detrend and not callable(detrend) else None
    points = length if nfft is None else int(nfft)
    return Segments(length, length - overlap, points, bool(onesided), linear)


def precision_of(*arrays: Array) -> DType:
    """The real dtype of the arrays' spectra."""
    dtypes = (x.dtype for x in arrays)
    return _dtypes.real_dtype(rule_of(arrays[0].device).result_type(_dtypes.complex64, *dtypes))


def in_precision(x: Array, real: DType) -> Array:
    """With parts of this dtype. A real array stays real."""
    return astype(x, like_kind(real, x.dtype), copy=False)


def is_name(window: Any) -> bool:
    """Whether a `window` argument is for `get_window`, and is not the values."""
    return isinstance(window, (str, tuple))


def as_nperseg(op: str, nperseg: Any) -> int:
    """The length of a segment, checked."""
    if int(nperseg) < 1:
        raise ValueError(f"{op}: nperseg must be a positive integer, not {nperseg}")
    return int(nperseg)


def named_window(window: Any, length: int, dtype: DType, device: Device) -> Array:
    """`get_window`, in a dtype. The result may be shared, and must not be written to."""
    if length > MAX_KEPT_WINDOW and (weights := cosine_weights(window)):
        angles = arange(-length, length, 2, dtype=dtype, device=device) * (math.pi / length)
        first, *others = weights
        return sum((w * cos(k * angles) for k, w in enumerate(others, 1)), 0 * angles + first)
    parts = window if isinstance(window, tuple) else (window,)
    if length <= MAX_KEPT_WINDOW and all(isinstance(each, (str, int, float)) for each in parts):
        return _kept_window(window, length, dtype, device)
    return upload(host_window(window, length).astype(dtype), device)


@functools.lru_cache(maxsize=32)
def _kept_window(window: Any, length: int, dtype: DType, device: Device) -> Array:
    with untraced():
        return upload(host_window(window, length).astype(dtype), device)


def window_for(
    op: str, window: Any, nperseg: int | None, available: int, dtype: DType, device: Device
) -> Array:
    """The window for segments of a signal that has so many samples, with parts of `dtype`."""
    length = None if nperseg is None else as_nperseg(op, nperseg)
    if is_name(window):
        length = length or DEFAULT_LENGTH
        if length > available:
            message = (
                f"{op}: nperseg={length} is greater than the signal's length, "
                f"so nperseg = {available} is used"
            )
            warnings.warn(message, stacklevel=4)
        return named_window(window, min(length, available), dtype, device)
    if isinstance(window, Array):
        values = in_precision(window, dtype)
    else:
        host = as_numpy(window)
        values = upload(
            host.astype(np.result_type(dtype, 1j) if host.dtype.kind == "c" else dtype), device
        )
    _check_window(op, values.shape, length)
    if len(values) > available:
        raise ValueError(f"{op}: the window is longer than the signal's {available} samples")
    return values


def window_on_host(op: str, window: Any, length: int) -> Values:
    """A window's values, for which a window on the device is read."""
    values = host_window(window, length) if is_name(window) else as_numpy(window)
    _check_window(op, values.shape, length)
    return values.astype(np.result_type(values.dtype, float))


def _check_window(op: str, shape: tuple[int, ...], length: int | None) -> None:
    if len(shape) != 1 or shape[0] == 0 or length not in (None, shape[0]):
        raise ValueError(f"{op}: the window must be 1-D with nperseg={length} points, not {shape}")


def overlapped(values: Values, hop: int, count: int) -> Values:
    """On the host, the sum of `count` copies of a window, `hop` apart, with any gaps filled."""
    rows = ceil_div(len(values), hop)
    totals = np.pad(values, (hop, rows * hop - len(values))).reshape(-1, hop).cumsum(0)
    ends = np.arange(1, rows + count)
    sums: Values = totals[np.minimum(ends, rows)] - totals[np.maximum(ends - count, 0)]
    return sums.ravel()[: len(values) + (count - 1) * hop]


def overlap_added(segments: Array, hop: int) -> Array:
    """The sum of the segments on the second last axis, each `hop` later than the one before.

    In pieces of `hop` samples they are a matrix, whose antidiagonals are to be summed. Its rows
    are padded, and read back one shorter, which shifts each by one more than the last.
    """
    *batch, count, length = segments.shape
    pieces = ceil_div(length, hop)
    if pieces * hop > length:
        segments = pad(segments, {-1: (0, pieces * hop - length)})
    matrix = segments.reshape((*batch, count, pieces, hop))
    rows, width = min(count, pieces), count + pieces - 1
    padded = pad(matrix if count <= pieces else matrix.swapaxes(-2, -3), {-2: (0, rows)})
    flat = padded.reshape((*batch, rows * (width + 1) * hop))[..., : rows * width * hop]
    return flat.reshape((*batch, rows, width * hop)).sum(-2)[..., : length + (count - 1) * hop]


def signals_beside(window: Any, *values: ArrayLike) -> list[Array]:
    """The values as arrays. Those on the host go to the device of the others, or of the window."""
    device = device_of((*values, window))
    return [as_array(each, device) for each in values]


def gain_of(energy: Array, fs: float) -> Array:
    """The root of a window's energy times the rate, whose own dtype does not count."""
    return in_precision(sqrt(energy * fs), _dtypes.real_dtype(energy.dtype))


def power_of(x: Array) -> Array:
    """The squared magnitude."""
    return x.real * x.real + x.imag * x.imag if x.dtype.kind == "c" else x * x


def check_scaling(op: str, scaling: str, density: str = "density") -> None:
    """Refuses all but "spectrum", and the function's word for a density."""
    if scaling not in (density, "spectrum"):
        raise ValueError(f"{op}: scaling must be {density!r} or 'spectrum', not {scaling!r}")
