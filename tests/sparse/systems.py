"""Seeded matrices for the solvers. Most have one size, so that they share traces."""

import numpy as np
import scipy.sparse

from vkops.sparse.linalg import _loop

SIDE = 7
N = SIDE**2


def poisson(side=SIDE, dtype="float64"):
    line = scipy.sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(side, side))
    return scipy.sparse.csr_array(scipy.sparse.kronsum(line, line), dtype=dtype)


def noise(shape=N, dtype="float64", seed=0):
    real, imaginary = np.random.default_rng(seed).standard_normal((2, *np.atleast_1d(shape)))
    return (real + 1j * imaginary if np.dtype(dtype).kind == "c" else real).astype(dtype)


def matrix(dtype="float64", hermitian=True, seed=0, side=SIDE):
    """Well conditioned, and positive definite if it is Hermitian."""
    a = poisson(side, dtype)
    a.data += 0.2 * noise(a.nnz, dtype, seed)
    a = a + scipy.sparse.diags_array(np.linspace(1, 3, side**2))
    return scipy.sparse.csr_array((a + a.conj().T) / 2 if hermitian else a, dtype=dtype)


def traces():
    return _loop._REPLAYED.traces.traces


def replays():
    return _loop._REPLAYED.traces.replays
