"""FFTs of 128 to 512 MiB: rows, one long line, a plane, a volume, and awkward lengths."""

from collections.abc import Iterator

import numpy as np

import vkops as vk
from bench.case import Case, Target, noise
from bench.libraries import torch


def transform(name: str, shape: tuple[int, ...], dtype: str, ratio: float | None) -> Case:
    real = np.finfo(dtype).dtype
    a = noise(shape, real) if real == dtype else noise((*shape, 2), real).view(dtype)[..., 0]
    return Case(
        f"{name} of {'x'.join(map(str, shape))}, {dtype}",
        [a],
        getattr(vk.fft, name),
        getattr(np.fft, name),
        {"torch": lambda x: getattr(torch.fft, name)(x)},
        [] if ratio is None else [Target(ratio, "torch")],
        tolerance=20 * float(np.finfo(dtype).eps),
    )


def cases(full: bool) -> Iterator[Case]:
    rows, side, edge = (32768, 4096, 256) if full else (16, 128, 16)
    yield transform("fft", (rows, 1024), "complex64", 0.9)
    yield transform("rfft", (rows, 1024), "float32", 0.9)
    yield transform("fft", (rows, 1024), "complex128", 0.9)
    yield transform("irfft", (rows, 513), "complex64", None)
    yield transform("fft", (side**2,), "complex64", 0.7)
    yield transform("fft2", (side, side), "complex64", 0.7)
    yield transform("fftn", (edge, edge, edge), "complex64", 0.7)
    for length in (1000, 1009):
        yield transform("fft", (rows, length), "complex64", 0.7)
