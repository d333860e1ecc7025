"""The generator's bits, its state, and its floats."""

from collections.abc import Iterator

import numpy as np

import vkops as vk
from vkops._array import Array
from vkops._cli.checks import Check, supported
from vkops._dtypes import uint32
from vkops._kernels.random.draws import DRAW


def checks() -> Iterator[Check]:
    block = DRAW(vk.zeros(6, uint32), sampler="bits", shape=(4,), dtype=uint32)
    yield Check("Philox's known answer", block, [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8])

    rng = vk.random.default_rng(0)
    parts = vk.concat([rng.integers(1000, size=50_000) for _ in range(4)])
    whole = vk.random.default_rng(0).integers(1000, size=200_000)
    yield Check("draws continue the stream", parts, np.asarray(whole))
    # Scalar bounds take a shorter way through the kernel than arrays do.
    few, spread = (
        vk.random.default_rng(1).integers(x, size=50_000) for x in (4**10 + 1, [4**10 + 1])
    )
    yield Check("integers from top words", few, np.asarray(spread))
    yield Check("a permutation", vk.sort(rng.permutation(10_000)), np.arange(10_000))

    for dtype in supported("float32", "float64"):
        z = rng.standard_normal(1 << 18, dtype)
        moments = vk.stack([vk.mean(z), vk.std(z)])
        yield Check(f"{dtype} normal mean and deviation", moments, [0, 1], tolerance=0.01)
        moments = _standardized(rng.gamma(0.5, 2, 1 << 16, dtype=dtype), 1, 2)
        yield Check(f"{dtype} gamma mean and deviation", moments, [0, 1], tolerance=0.03)

    for mean in (4, 10**6):
        moments = _standardized(rng.poisson(mean, 1 << 16), mean, mean)
        yield Check(f"Poisson counts of mean {mean}", moments, [0, 1], tolerance=0.03)


def _standardized(x: Array, mean: int, variance: int) -> Array:
    z = (x - mean).astype("float32") / variance**0.5
    return vk.stack([vk.mean(z), vk.std(z)])
