"""Fourier transforms, as products with a matrix. That suits the short frames of speech models."""

import functools
import math
from typing import Any

import vkops as vk
from vkops import Array
from vkops.onnx._ops.registry import op
from vkops.onnx._values import normalized, only, widened


def _transform(x: Array, length: int, inverse: bool, onesided: bool) -> Array:
    """Along the last axis but one. The last holds a real part, and maybe an imaginary one."""
    if length < 1 or x.shape[-1] not in (1, 2):
        raise ValueError(f"no transform of length {length} suits a signal of shape {x.shape}")
    to_real, half = inverse and onesided, length // 2 + 1
    signal = widened(x)[..., : half if to_real else length, :]
    rows = vk.arange(signal.shape[-2], device=x.device)[:, None]
    columns = vk.arange(half if onesided and not inverse else length, device=x.device)
    # In quarter turns, reduced as integers, so that the zeros of sin and cos are exact.
    quarters = 4 * (rows * columns % length)

    def sine(phase: Array) -> Array:
        folded = length - abs((phase + length) % (4 * length) - 2 * length)
        return vk.sin(folded.astype(signal.dtype) * (math.pi / 2 / length))

    cos, sin = sine(quarters + length), sine(quarters if inverse else -quarters)
    # [element, its part, frequency, its part]
    matrix = vk.stack([vk.stack([cos, sin], axis=-1), vk.stack([-sin, cos], axis=-1)], axis=1)
    matrix = matrix[:, : x.shape[-1]]
    if to_real:
        mirrored = (rows > 0) & (2 * rows != length)
        matrix = matrix[..., :1] * (1 + mirrored)[..., None, None]
    result = vk.tensordot(signal, matrix, axes=2)
    return (result / length if inverse else result).astype(x.dtype)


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
