"""Batches of small matrices, in registers and in teams that meet in shared memory."""

from collections.abc import Iterator

import numpy as np

import vkops as vk
from vkops._cli.checks import Check, sample, supported


def checks() -> Iterator[Check]:
    kinds = [("float32", 2000, 3), *((dtype, 70, 7) for dtype in supported("float64", "complex64"))]
    for dtype, count, n in kinds:
        shape, label = (count, n, n), f"of {count} {dtype} {n}x{n}"
        # The pivots lie on the other diagonal.
        a = sample(shape, dtype) / (3 * n) + np.eye(n, dtype=dtype)[::-1]
        if dtype == "complex64":
            a += 1j * sample(shape, seed=1) / (3 * n)
        yield Check(f"inv {label}", vk.linalg.inv(a), np.linalg.inv(a), 1e-4)
        yield Check(f"det {label}", vk.linalg.det(a), np.linalg.det(a), 1e-4)
        yield Check(f"qr {label}", vk.matmul(*vk.linalg.qr(a)), a, 1e-5)
        u, s, vh = vk.linalg.svd(a)
        yield Check(f"svd {label}", (u * s[:, None]) @ vh, a, 1e-5)
        a = a @ a.mT.conj()
        yield Check(f"cholesky {label}", vk.linalg.cholesky(a), np.linalg.cholesky(a), 1e-4)
        w, v = vk.linalg.eigh(a)
        yield Check(f"eigh {label}", (v * w[:, None]) @ vk.conj(v).mT, a, 1e-5)
