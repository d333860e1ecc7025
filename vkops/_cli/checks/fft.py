"""FFTs, whose stages meet in shared memory: in one pass, in several, and by Bluestein's method."""

from collections.abc import Iterator

import numpy as np

import vkops as vk
from vkops._cli.checks import Check, sample, supported


def checks() -> Iterator[Check]:
    def check(name: str, shape: tuple[int, ...], dtype: str = "complex64") -> Check:
        real = np.finfo(dtype).dtype.name
        a = (
            sample(shape, real)
            if dtype == real
            else sample(shape, real) + 1j * sample(shape, real, 1)
        )
        want = getattr(np.fft, name)(a.astype(np.promote_types(dtype, "float64")), norm="ortho")
        label = f"{name} of {'x'.join(map(str, shape))} {dtype}"
        return Check(
            label, getattr(vk.fft, name)(a, norm="ortho"), want, 20 * float(np.finfo(dtype).eps)
        )

    yield check("rfft2", (60, 1024), "float32")
    yield check("irfft", (37, 501))
    yield check("ifft", (37, 101))
    yield check("fft", (3, 1 << 14))
    for dtype in supported("complex128"):
        yield check("fft", (37, 48), dtype)
