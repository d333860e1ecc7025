"""Matrices on which factorizations go wrong, and the test ratios by which LAPACK judges them."""

import numpy as np

DTYPES = ["float32", "float64", "complex64", "complex128"]
# LAPACK's threshold. A ratio is an error in units of n times the dtype's epsilon.
THRESHOLD = 30

# Kinds that are far enough from singular to be solved with, and those that are not.
REGULAR = ["random", "ill-conditioned", "graded", "clustered", "repeated", "huge", "tiny"]
SINGULAR = ["rank-deficient", "rank-one", "zero"]
KINDS = REGULAR + SINGULAR


def wide(x):
    """On the host, in double precision."""
    x = np.asarray(x)
    return x.astype(np.result_type(x, np.float64))


def adjoint(x):
    return np.swapaxes(x, -1, -2).conj()


def gaussian(shape, dtype, seed=0):
    rng = np.random.default_rng(seed)
    values = rng.standard_normal(shape)
    if np.dtype(dtype).kind == "c":
        values = values + 1j * rng.standard_normal(shape)
    return values.astype(dtype)


def _orthonormal(shape, dtype, seed):
    return np.linalg.qr(wide(gaussian(shape, dtype, seed)))[0]


def _spectrum(kind, n, dtype):
    """n values from 0 on."""
    limits, steps = np.finfo(dtype), np.linspace(0, 1, n)
    eps, place = float(limits.eps), np.arange(n)
    return {
        "random": 1 - 0.9 * steps,
        "graded": 1 - 0.9 * steps,
        "ill-conditioned": (10 * max(n, 10) * eps) ** steps,
        "clustered": 1 + place % 2 + 4 * eps * place,
        "repeated": 1.0 + place % 3,
        "huge": float(limits.max) / 2**12 * (1 - 0.9 * steps),
        "tiny": float(limits.tiny) / eps * 2**12 * (1 - 0.9 * steps),
        "rank-deficient": (1 - 0.9 * steps) * (place < n // 2),
        "rank-one": 1.0 * (place == 0),
        "zero": 0 * steps,
    }[kind]


def _grades(kind, n, dtype):
    return float(np.finfo(dtype).eps) ** (np.linspace(0, 1, n) * (kind == "graded"))


def general(kind, shape, dtype, seed=0):
    """Matrices of a shape (..., rows, columns), whose singular values are as `kind` says."""
    *batch, m, n = shape
    k = min(m, n)
    u = _orthonormal((*batch, m, k), dtype, seed)
    v = _orthonormal((*batch, n, k), dtype, seed + 1)
    a = (u * _spectrum(kind, k, dtype)) @ adjoint(v)
    return (a * _grades(kind, m, dtype)[:, None]).astype(dtype)


def hermitian(kind, shape, dtype, seed=0, definite=False):
    """The same for eigenvalues, of which every third is negative unless `definite`."""
    n = shape[-1]
    q = _orthonormal(shape, dtype, seed) * _grades(kind, n, dtype)[:, None]
    signs = 1 if definite else np.where(np.arange(n) % 3 == 1, -1, 1)
    a = (q * (signs * _spectrum(kind, n, dtype))) @ adjoint(q)
    return (a / 2 + adjoint(a) / 2).astype(dtype)


def norm(x):
    """The 1-norm of each matrix."""
    return abs(wide(x)).sum(-2).max(-1, initial=0)


def assert_small(error, scale, size, dtype):
    """For each matrix, norm(error) is under THRESHOLD * size * epsilon * scale. NaN fails."""
    bound = np.asarray(max(size, 1) * float(np.finfo(dtype).eps) * scale)
    error = norm(error)
    ratios = np.where(error == 0, 0, error / np.maximum(bound, 5e-324))
    assert np.all(ratios < THRESHOLD), f"the test ratio is {np.max(ratios):.3g}"


def assert_factors(a, *factors):
    """The product of the factors is `a`, to a small backward error."""
    product = wide(factors[0])
    for factor in factors[1:]:
        product = product @ wide(factor)
    assert product.shape == a.shape
    assert_small(product - wide(a), norm(a), max(a.shape[-2:]), a.dtype)


def assert_orthonormal(q):
    """The columns of each matrix are orthonormal."""
    q = np.asarray(q)
    assert_small(adjoint(wide(q)) @ wide(q) - np.eye(q.shape[-1]), 1, q.shape[-2], q.dtype)


def assert_solves(a, x, b):
    """`a @ x` is `b`, to a small backward error. All three are matrices."""
    assert_small(wide(a) @ wide(x) - wide(b), norm(a) * norm(x), a.shape[-1], a.dtype)
