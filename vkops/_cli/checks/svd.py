"""The SVD, by its values and by what no choice of signs changes."""

from collections.abc import Iterator

import numpy as np

import vkops as vk
from vkops._cli.checks import Check, sample, supported


def checks() -> Iterator[Check]:
    for dtype in supported("float32", "complex64", "float64"):
        shape = (2, 270, 40) if dtype == "float32" else (2, 19, 24)
        a = sample(shape, dtype)
        if a.dtype.kind == "c":
            a += 1j * sample(shape, dtype, seed=1)
        # Repeated columns, so that the second matrix deflates.
        a[1, :, 10:] = a[1, :, :1]
        u, s, vh = map(np.asarray, result := vk.linalg.svd(a, full_matrices=False))
        tolerance = 2000 * float(np.finfo(dtype).eps)
        yield Check(f"singular values, {dtype}", result.S, np.linalg.svdvals(a), tolerance)
        identity = np.stack([np.eye(s.shape[1])] * 2)
        products = {
            "U S Vh": ((u * s[:, None]) @ vh, a),
            "Uh U": (u.conj().mT @ u, identity),
            "Vh V": (vh @ vh.conj().mT, identity),
        }
        for name, (got, want) in products.items():
            yield Check(f"{name}, {dtype}", vk.asarray(got), want, tolerance)
