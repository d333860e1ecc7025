"""Window functions. Each is symmetric, has `M` points, and has the default float dtype."""

import math

from vkops._array import Array, ArrayLike
from vkops._core.operands import device_of
from vkops._default_dtype import rule_of
from vkops._ops.bessel import I0E
from vkops._ops.creation import asarray
from vkops._ops.elementwise.exponentials import exp, sqrt
from vkops._ops.elementwise.trigonometry import cos
from vkops._ops.ranges import arange
from vkops._runtime.device import Device

__all__ = ["bartlett", "blackman", "hamming", "hanning", "kaiser"]


def bartlett(M: float) -> Array:
    """The triangular window of `M` points, whose ends are 0."""
    return 1 - _distances(M, device_of([M]))


def hanning(M: float) -> Array:
    """The Hann window of `M` points: a raised cosine, whose ends are 0."""
    return 0.5 + 0.5 * _cosine(M)


def hamming(M: float) -> Array:
    """The Hamming window of `M` points: a raised cosine, whose ends are 0.08."""
    return 1 - 0.46 * (1 - _cosine(M))


def blackman(M: float) -> Array:
    """The Blackman window of `M` points: `0.42 + 0.5 cos(t) + 0.08 cos(2 t)`, from -pi to pi."""
    c = _cosine(M)
    return (1 + c) * (0.5 - 0.16 * (1 - c))


def kaiser(M: float, beta: ArrayLike) -> Array:
    """The Kaiser window of `M` points. It is flat for a `beta` of 0, and narrows as that grows."""
    t = _distances(M, device_of([M, beta]))
    peak = abs(asarray(beta, t.dtype, device=t.device))
    height = peak * sqrt((1 - t) * (1 + t))
    return I0E(height) / I0E(peak) * exp(height - peak)


def _distances(points: float, device: Device) -> Array:
    """How far each point is from the middle, where the ends are 1 from it."""
    last = float(points) - 1
    offsets = arange(-last, last + 1, 2, dtype=rule_of(device).real, device=device)
    return abs(offsets) / (last or 1)


def _cosine(points: float) -> Array:
    return cos(math.pi * _distances(points, device_of([points])))
