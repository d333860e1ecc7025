"""svd and svdvals. A batch holds a matrix of each kind, so that they share launches."""

import numpy as np
import pytest

import vkops as vk
from tests.gradients import check_gradients
from tests.linalg.hard_matrices import (
    KINDS,
    adjoint,
    assert_factors,
    assert_orthonormal,
    assert_small,
    gaussian,
    general,
    hermitian,
    wide,
)
from tests.support import assert_same


def assert_is_svd(a, full_matrices=False, given=None, **options):
    result = vk.linalg.svd(a if given is None else given, full_matrices, **options)
    want = np.linalg.svd(a, full_matrices)
    assert result._fields == want._fields
    assert [(x.shape, x.dtype) for x in result] == [(x.shape, x.dtype) for x in want]
    u, s, vh = map(np.asarray, result)
    k = s.shape[-1]
    assert_factors(a, wide(u[..., :k]) * s[..., None, :], vh[..., :k, :])
    assert_orthonormal(u)
    assert_orthonormal(adjoint(vh))
    assert np.all(np.diff(s) <= 0)
    assert not np.signbit(s).any()
    assert_small((s - want.S)[..., None, :], wide(want.S)[..., 0], k, a.dtype)
    return s


def hard(shape, dtype):
    """Each kind, and matrices whose exact zeros and ties make much deflate."""
    exact = [np.ones(shape), np.eye(*shape), -np.eye(*shape, 1), np.triu(np.ones(shape))]
    return np.array([general(kind, shape, dtype) for kind in KINDS] + exact, dtype)


@pytest.mark.parametrize(
    ("shape", "dtype", "full_matrices"),
    [
        ((1, 1), "complex64", True),
        ((2, 2), "float32", True),
        ((40, 1), "float32", True),
        ((2, 40), "float32", True),
        ((33, 33), "float32", False),
        ((20, 33), "float32", True),
        ((260, 19), "float32", True),
        ((2, 300), "complex64", False),
        ((33, 20), "complex64", True),
        ((17, 17), "float64", False),
        ((17, 18), "complex128", False),
    ],
)
def test_hard_matrices(shape, dtype, full_matrices):
    a = hard(shape, dtype)
    assert_same(vk.linalg.svdvals(a), assert_is_svd(a, full_matrices))


@pytest.mark.parametrize("shape", [(131, 131), (2100, 40), (2, 30, 17, 18)])
def test_more_than_a_block_or_a_workgroup(shape):
    assert_is_svd(gaussian(shape, "float32"))


def test_bidiagonal_matrices_keep_their_small_values():
    n, rng = 33, np.random.default_rng(0)
    steps = np.arange(n)
    diagonals = [
        (10.0 ** (-steps / 2), 10.0 ** (-steps / 2)),
        (10.0 ** (steps / 2), 10.0 ** (steps / 2)),
        (np.ones(n), np.full(n, 1e-6)),
        # Wilkinson's matrices, glued.
        (abs(steps % 11 - 5) + 1, np.where(steps % 11 == 10, 1e-4, 1)),
        (rng.standard_normal(n), 10 ** rng.uniform(-12, 0, n)),
    ]
    a = np.array([np.diag(d) + np.diag(e[:-1], 1) for d, e in diagonals], "float32")
    np.testing.assert_allclose(assert_is_svd(a), np.linalg.svdvals(wide(a)), rtol=2e-6)


def test_a_diagonal_matrix_is_exact():
    diagonal = np.array([3, -1e-20, 0, 1e-10, -7, 0, 3, *range(26)], "float32")
    u, s, vh = vk.linalg.svd(np.diag(diagonal))
    assert_same(s, np.sort(abs(diagonal))[::-1])
    assert_same((u * s) @ vh, np.diag(diagonal), zero_signs=False)


@pytest.mark.parametrize("shape", [(2, 2), (3, 3), (33, 33), (260, 19)])
def test_exact_rank_deficiency_is_under_numpys_tolerance(shape):
    rng, (m, n) = np.random.default_rng(0), shape
    a = rng.integers(-9, 10, (14, m, n // 2)) @ rng.integers(-9, 10, (14, n // 2, n))
    s = np.asarray(vk.linalg.svdvals(a.astype("float32")))
    assert np.all(s[:, n // 2] <= s[:, 0] * m * np.finfo("float32").eps)


def test_the_ends_of_the_range():
    a = general("random", (33, 33), "float32")
    want = np.linalg.svdvals(a)
    for exponent in (127, -110):
        s = vk.linalg.svdvals(np.ldexp(a, exponent))
        np.testing.assert_allclose(np.ldexp(np.asarray(s), -exponent), want, rtol=1e-5)
    u, s, _ = vk.linalg.svd(np.full((33, 33), 3e38, "float32"))
    assert s[0] == np.inf
    assert_orthonormal(u)


@pytest.mark.parametrize("full_matrices", [False, True])
@pytest.mark.parametrize("shape", [(0, 0), (0, 3), (2, 3, 0), (0, 2, 3)])
def test_empty(shape, full_matrices):
    a = np.zeros(shape, "complex64")
    for got, want in zip(*(xp.linalg.svd(a, full_matrices) for xp in (vk, np)), strict=True):
        assert_same(got, want)
    assert_same(vk.linalg.svdvals(a), np.linalg.svdvals(a))


@pytest.mark.parametrize("dtype", ["float32", "complex64"])
def test_hermitian_reads_the_lower_triangle(dtype):
    a = np.array([hermitian(kind, (5, 5), dtype) for kind in KINDS])
    s = assert_is_svd(a, given=np.tril(a), hermitian=True)
    values = vk.linalg.svd(np.tril(a), compute_uv=False, hermitian=True)
    assert_small((np.asarray(values) - s)[:, None], wide(s[:, 0]), 5, dtype)


def test_operands():
    a = gaussian((2, 33, 33), "float32")
    x = vk.asarray(a)
    for view in (lambda y: y.mT[::-1, ::-1], lambda y: np.broadcast_to(y[:, None], (2, 2, 33, 33))):
        assert_is_svd(view(a), given=view(x))
    assert_same(x, a)
    for got, want in zip(vk.jit(vk.linalg.svd)(x), np.linalg.svd(x), strict=True):
        assert_same(got, np.asarray(want))
    assert_same(vk.linalg.svd([[0, -2], [1, 0]], compute_uv=False), np.array([2.0, 1.0]))
    with pytest.raises(np.linalg.LinAlgError, match="two-dimensional"):
        vk.linalg.svd([1.0, 2.0])
    with pytest.raises(np.linalg.LinAlgError, match="square"):
        vk.linalg.svd(a[:, 1:], hermitian=True)


@pytest.mark.parametrize("n", [3, 33])
def test_nan_raises_and_infinity_spoils_its_matrix(n):
    a = gaussian((2, n, n), "float32")
    a[0, 2, 1] = np.inf
    for x in (*vk.linalg.svd(a), vk.linalg.svdvals(a)):
        assert vk.isnan(x[0]).all()
        assert vk.isfinite(x[1]).all()
    a[0, 2, 1] = np.nan
    for function in (vk.linalg.svd, vk.linalg.svdvals, vk.jit(vk.linalg.svdvals)):
        with pytest.raises(np.linalg.LinAlgError, match="did not converge"):
            np.asarray(function(vk.asarray(a))[1])


def invariants(a, full_matrices):
    """What no choice of phases changes, nor one of the vectors past the last value."""
    u, s, vh = vk.linalg.svd(a, full_matrices)
    k = s.shape[-1]
    rests = [x[..., k:] @ vk.conj(x[..., k:]).mT for x in (u, vh.mT) if x.shape[-1] > k]
    return s, u[..., :k, None] * vh[..., None, :k, :], *rests


@pytest.mark.parametrize(
    ("shape", "dtype", "full_matrices", "order"),
    [
        ((2, 3, 3), "float64", False, 2),
        ((4, 2), "float64", True, 1),
        ((2, 4), "complex128", True, 1),
        ((4, 2), "complex128", False, 2),
    ],
)
def test_gradients(shape, dtype, full_matrices, order):
    a = general("random", shape, dtype)
    check_gradients(lambda x: invariants(x, full_matrices), a, order=order)
    check_gradients(vk.linalg.svdvals, a, order=order)


def test_gradients_of_one_side_and_of_a_hermitian_matrix():
    a = general("random", (3, 3), "float64")
    check_gradients(lambda x: (vk.linalg.svd(x).U ** 2, vk.linalg.svd(x).Vh ** 2), a)
    check_gradients(lambda x: vk.linalg.svd(x + x.mT, hermitian=True).U ** 2, a)


def test_gradients_where_values_are_repeated():
    q = np.linalg.qr(gaussian((3, 3), "float64"))[0]
    for values in (vk.linalg.svdvals, lambda x: vk.linalg.svd(x).S):
        gradient = vk.grad(lambda x, values=values: values(x).sum())(vk.asarray(q))
        np.testing.assert_allclose(gradient, q, atol=1e-14)
    # The first vector alone is used, and the other values are zero.
    check_gradients(lambda x: vk.linalg.svd(x).U[:, 0] ** 2, np.eye(4, 3) * [2, 0, 0])
