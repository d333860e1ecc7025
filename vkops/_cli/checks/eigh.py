"""The tridiagonal reduction, and each step of divide and conquer, with and without deflation."""

from collections.abc import Iterator

import numpy as np

import vkops as vk
from vkops._cli.checks import Check, sample, supported

ORDER = 43


def checks() -> Iterator[Check]:
    for dtype in supported("float32", "complex64", "float64"):
        tolerance = 30 * ORDER * float(np.finfo(dtype).eps)
        a = sample((2, ORDER, ORDER), dtype)
        if a.dtype.kind == "c":
            a.imag = sample(a.shape, seed=1)
        # The second has two eigenvalues, each of them many times.
        q = np.linalg.qr(a[1])[0][:, : ORDER // 2]
        a = np.stack([(a[0] + a[0].conj().T) / ORDER**0.5, q @ q.conj().T])
        w, v = vk.linalg.eigh(a)
        adjoint = vk.conj(v).mT
        yield Check(f"{dtype} eigenvalues", w, np.linalg.eigvalsh(a), tolerance)
        yield Check(f"{dtype} eigenvectors", (v * w[:, None]) @ adjoint, a, tolerance)
        yield Check(f"{dtype} orthogonality", adjoint @ v, [np.eye(ORDER)] * 2, tolerance)
