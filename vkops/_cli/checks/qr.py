"""Householder QR, in panels of one chunk and of many, and the QR algorithm for eigenvalues."""

from collections.abc import Iterator

import numpy as np

import vkops as vk
from vkops._cli.checks import Check, sample, supported


def checks() -> Iterator[Check]:
    for shape in (2, 300, 40), (40_000, 3):
        a = sample(shape)
        for name, got, want in zip("QR", vk.linalg.qr(a), np.linalg.qr(a), strict=True):
            yield Check(f"{name} of {shape}", got, want, 1e-4)

    for dtype in supported("float32", "complex64", "float64"):
        n = 40 if dtype == "float32" else 6
        a = sample((2, n, n), dtype)
        if a.dtype.kind == "c":
            a += 1j * sample(a.shape, dtype, seed=1)
        # One eigenvalue is exposed, and the rest need balancing.
        a[1, 2] = np.eye(n)[2]
        a[1, 3] *= 64
        a[1, :, 3] /= 64
        (w, v), tolerance = vk.linalg.eig(a), 2000 * float(np.finfo(dtype).eps)
        sizes = np.sort(abs(np.linalg.eigvals(a)))
        yield Check(f"eigenvalues, {dtype}", vk.sort(abs(w)), sizes, tolerance)
        yield Check(f"eigenvectors, {dtype}", v * w[:, None], a @ np.asarray(v), tolerance)
        yield Check(f"their norms, {dtype}", vk.sum(abs(v) ** 2, 1), np.ones(w.shape), tolerance)
