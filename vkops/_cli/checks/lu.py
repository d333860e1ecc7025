"""LU with partial pivoting: panels in registers, tall panels, row swaps and determinants."""

from collections.abc import Iterator

import numpy as np

import vkops as vk
from vkops._cli.checks import Check, sample, supported


def checks() -> Iterator[Check]:
    # The pivots lie on a shuffled diagonal, and the matrices are well-conditioned.
    order = np.random.default_rng(0).permutation(300)
    a, b = (sample((300, 300)) + 80 * np.eye(300, dtype="float32"))[order], sample((300, 3), seed=1)
    yield Check("solve", vk.linalg.solve(a, 80 * b), np.linalg.solve(a, 80 * b), 1e-4)
    for dtype in supported("float64", "complex64"):
        batch = sample((3, 40, 40), dtype) / 20 + np.eye(40, dtype=dtype)[::-1]
        if dtype == "complex64":
            batch *= 0.6 + 0.8j
        yield Check(f"{dtype} inv", vk.linalg.inv(batch), np.linalg.inv(batch), 1e-4)
        yield Check(f"{dtype} det", vk.linalg.det(batch), np.linalg.det(batch), 1e-4)
    a = sample((40, 40))
    yield Check("slogdet", vk.linalg.slogdet(a).logabsdet, np.linalg.slogdet(a).logabsdet, 1e-4)
    a[7] = a[30]
    yield Check("det with a repeated row", vk.linalg.det(a), 0)

    tall, rows = sample((40_000, 3)), [39_999, 5, 20_000]
    tall[rows, range(3)] = 100
    yield Check("pivots of a tall matrix", vk.linalg.lu_factor(tall)[1], rows)
