"""Fourier transforms, of signals whose last axis holds the parts of each number."""

import functools
from typing import Any

import vkops as vk
from vkops import Array, fft
from vkops._kernels.fft.phasors import COMPLEX
from vkops.onnx._ops.registry import op
from vkops.onnx._values import normalized, only, widened


def _transform(x: Array, length: int, inverse: bool, onesided: bool) -> Array:
    """Along the last axis but one. The last holds a real part, and maybe an imaginary one."""
    if length < 1 or x.shape[-1] not in (1, 2):
        raise ValueError(f"no transform of length {length} suits a signal of shape {x.shape}")
    signal = widened(x)
    values = COMPLEX(signal[..., 0], signal[..., 1]) if x.shape[-1] == 2 else signal[..., 0]
    if inverse and onesided:
        result = fft.irfft(values, length)
    elif x.shape[-1] == 1:
        # A real signal's spectrum is Hermitian, which this keeps exactly.
        result = (fft.ihfft if inverse else fft.rfft)(values, length)
        if not onesided:
            result = vk.concat([result, result[..., (length - 1) // 2 : 0 : -1].conj()], -1)
    else:
        result = (fft.ifft if inverse else fft.fft)(values, length)
        result = result[..., : length // 2 + 1] if onesided else result
    return result[..., None].view(signal.dtype).astype(x.dtype, copy=False)


@op("DFT", since=20, settings=["length", "axis"])
def fourier(
    x: Array, length: Any = None, axis: Any = None, *, inverse: int = 0, onesided: int = 0
) -> Array:
    axis = normalized(-2 if axis is None else only(axis), x.ndim)
    size = x.shape[axis]
    length = (
        only(length) if length is not None else 2 * (size - 1) if inverse and onesided else size
    )
    moved = vk.moveaxis(x, axis, -2)
    return vk.moveaxis(_transform(moved, length, bool(inverse), bool(onesided)), -2, axis)


op("DFT", settings=["length"])(functools.partial(fourier, axis=1))


@op("STFT", settings=["step", "length"])
def short_time_fourier(
    x: Array, step: Any, window: Array | None = None, length: Any = None, *, onesided: int = 1
) -> Array:
    length = only(length) if length is not None else x.shape[1] if window is None else len(window)
    if only(step) < 1:
        raise ValueError(f"STFT: frame_step must be positive, not {step}")
    starts = vk.arange(0, x.shape[1] - length + 1, only(step), device=x.device)
    frames = vk.atleast_3d(x)[:, starts[:, None] + vk.arange(length, device=x.device)]
    frames = frames if window is None else frames * window[:, None]
    return _transform(frames, length, False, bool(onesided))
