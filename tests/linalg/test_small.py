"""The kernels for small matrices: in registers, and in teams of a fixed size or of any."""

import dataclasses

import numpy as np
import pytest

import vkops as vk
from tests.linalg.hard_matrices import (
    KINDS,
    REGULAR,
    adjoint,
    assert_factors,
    assert_orthonormal,
    assert_solves,
    gaussian,
    general,
    hermitian,
    wide,
)
from tests.support import assert_same, launches, on_device, split_launches
from vkops import linalg
from vkops._kernels.linalg.small import MANY

FEW = 20
each_kernel = pytest.mark.parametrize(
    ("dtype", "n", "count"),
    [
        ("float32", 3, MANY),
        ("complex128", 2, MANY),
        ("float32", 8, MANY),
        ("float32", 1, FEW),
        ("float32", 16, FEW),
        ("float64", 7, FEW),
        ("complex64", 6, FEW),
    ],
)


def batch_of(make, kinds, count, shape, dtype, *others, **options):
    """At least `count` matrices, among which the kinds alternate, and then the `others`."""
    each = [make(kind, (count // len(kinds) + 1, *shape), dtype, **options) for kind in kinds]
    return np.concatenate([np.stack(each, 1).reshape(-1, *shape), *others]).astype(dtype)


def structured(m, n):
    """Exact zeros and ties, some of which leave rotations only rounding errors to work on."""
    rng, ones = np.random.default_rng(0), np.ones((m, n))
    few = [ones, np.eye(m, n, 1), np.triu(ones), np.eye(m, n)[::-1], ones * (np.arange(n) > 0)]
    flat = rng.standard_normal((9, m, n)) * (np.arange(m) > 0)[:, None]
    scattered = rng.standard_normal((9, m, n)) * 10 ** rng.uniform(-30, 0, (9, m, n))
    return np.concatenate([few, flat, scattered, rng.integers(-1, 2, (9, m, n))])


@each_kernel
def test_solves_inverses_and_determinants(dtype, n, count):
    a = batch_of(general, REGULAR, count, (n, n), dtype)
    b = (wide(a) @ gaussian((len(a), n, 2), dtype)).astype(dtype)
    assert_solves(a, linalg.solve(a, b), b)
    assert_solves(a, linalg.inv(a), np.eye(n))

    a = batch_of(general, ["random", "huge", "tiny"], count, (n, n), dtype)
    tolerance = 30 * n * np.finfo(dtype).eps
    for got, want in zip(linalg.slogdet(a), np.linalg.slogdet(wide(a)), strict=True):
        np.testing.assert_allclose(got, want, tolerance, tolerance)
    np.testing.assert_allclose(linalg.det(a)[::3], np.linalg.det(wide(a[::3])), tolerance)


@each_kernel
def test_a_repeated_row_is_exactly_singular(dtype, n, count):
    a = gaussian((count, n, n), dtype)
    a[:, -1] = a[:, 0] if n > 1 else 0
    assert not vk.any(linalg.det(a))
    a[:-1] = np.eye(n)
    with pytest.raises(linalg.LinAlgError, match="inv: Singular"):
        linalg.inv(a)


@pytest.mark.parametrize(("dtype", "n", "count"), [("float32", 3, MANY), ("complex64", 6, FEW)])
def test_elimination_stays_in_range(dtype, n, count):
    growing = np.eye(n) - np.tri(n, k=-1)
    growing[:, -1] = 1
    cancelling = 1 + np.eye(n) / 1024
    a = np.tile([growing * 2.0**127, cancelling * 2.0**-125], (count, 1, 1)).astype(dtype)
    assert abs(wide(linalg.solve(a, a[..., -2:])) - np.eye(n)[:, -2:]).max() < 1e-3
    np.testing.assert_allclose(linalg.slogdet(a)[1], np.linalg.slogdet(wide(a))[1], 1e-5)


@each_kernel
def test_cholesky(dtype, n, count):
    a = batch_of(hermitian, REGULAR, count, (n, n), dtype, definite=True)
    factor = np.asarray(linalg.cholesky(np.where(np.tri(n), a, np.nan)))
    assert not np.triu(factor, 1).any()
    assert_factors(a, factor, adjoint(factor))
    a[-1, -1, -1] = 0
    with pytest.raises(linalg.LinAlgError, match="not positive definite"):
        linalg.cholesky(a, upper=True)


@each_kernel
def test_qr(dtype, n, count):
    a = batch_of(general, KINDS, count, (n, n), dtype, structured(n, n))
    q, r = map(np.asarray, linalg.qr(a))
    assert not np.tril(r, -1).any()
    assert_orthonormal(q)
    assert_factors(a, q, r)


@pytest.mark.parametrize(("shape", "mode"), [((4, 2), "complete"), ((2, 3), "raw")])
def test_qr_in_registers_has_lapacks_signs(shape, mode):
    a = general("random", (MANY, *shape), "float32")
    for got, want in zip(linalg.qr(a, mode), np.linalg.qr(a, mode), strict=True):
        np.testing.assert_allclose(np.asarray(got), want, atol=1e-5, strict=True)


@each_kernel
def test_eigh(dtype, n, count):
    others = structured(n, n)
    a = batch_of(hermitian, KINDS, count, (n, n), dtype, others + adjoint(others))
    w, v = map(wide, linalg.eigh(np.where(np.tri(n).T, a, np.nan), "U"))
    assert np.all(np.diff(w) >= 0)
    assert_orthonormal(v.astype(dtype))
    assert_factors(a, v * w[:, None], adjoint(v))
    a[-1, -1, 0] = np.nan
    with pytest.raises(linalg.LinAlgError, match="did not converge"):
        linalg.eigh(a)


def assert_svd(dtype, shape, count, full_matrices):
    a = batch_of(general, KINDS, count, shape, dtype, structured(*shape))
    u, s, vh = map(np.asarray, linalg.svd(a, full_matrices))
    k = min(shape)
    assert np.all(np.diff(s) <= 0)
    assert_orthonormal(u)
    assert_orthonormal(adjoint(vh))
    assert_factors(a, wide(u[..., :k]) * s[:, None], vh[:, :k])
    return a, s


@each_kernel
def test_svd(dtype, n, count):
    assert_svd(dtype, (n, n), count, False)


@pytest.mark.parametrize(
    ("dtype", "shape", "count", "full_matrices"),
    [
        ("float32", (2, 3), MANY, True),
        ("float32", (16, 5), FEW, True),
        ("complex64", (3, 8), FEW, True),
        ("complex64", (8, 3), FEW, False),
    ],
)
def test_svd_of_tall_and_wide_matrices(dtype, shape, count, full_matrices):
    a, s = assert_svd(dtype, shape, count, full_matrices)
    np.testing.assert_allclose(linalg.svdvals(a), s, 1e-6)


def test_small_values_keep_their_digits():
    scales = 10.0 ** np.array([-12, 0, -18, -6, -3])
    a = (general("random", (FEW, 5, 5), "float64") * scales).astype("float32")
    np.testing.assert_allclose(
        np.prod(wide(linalg.svdvals(a)), 1), abs(np.linalg.det(wide(a))), 1e-5
    )
    a = (
        hermitian("random", (FEW, 5, 5), "float64", definite=True) * scales * scales[:, None]
    ) * 1e9
    a = a.astype("float32")
    np.testing.assert_allclose(np.prod(wide(linalg.eigvalsh(a)), 1), np.linalg.det(wide(a)), 1e-5)

    diagonal = np.diag(np.float32([1e-20, -3, 0, -1e-10, 3]))
    u, s, vh = linalg.svd(diagonal)
    assert_same((u * s) @ vh, diagonal, zero_signs=False)
    assert_same(linalg.eigvalsh(diagonal), np.sort(np.diag(diagonal)))


def test_subnormal_entries_and_values_count():
    a = np.ldexp(np.float32([[3, 1], [1, 3]]), -127)
    assert_same(linalg.eigvalsh(a), np.ldexp(np.float32([2, 4]), -127))
    np.testing.assert_allclose(linalg.svdvals(a / 16), np.ldexp([4.0, 2.0], -131), 1e-5)


def each_result(a):
    results = linalg.inv(a), linalg.solve(a, a[..., :2]), linalg.det(a), linalg.cholesky(a)
    return *results, *linalg.qr(a), *linalg.eigh(a), *linalg.svd(a)


@pytest.mark.parametrize("layout", ["transposed", "reversed", "offset", "stepped"])
def test_layouts_and_neighbours_change_nothing(layout):
    a = hermitian("random", (3, 15, 6, 6), "complex64", definite=True)
    for got, want in zip(each_result(on_device(a, layout)), each_result(a[2, 7:]), strict=True):
        assert_same(got[2, 7:], np.asarray(want))


def test_runs_in_pieces():
    a = hermitian("random", (MANY, 8, 8), "float32", definite=True)
    with split_launches():
        in_pieces = each_result(a)
    for got, want in zip(in_pieces, each_result(a), strict=True):
        assert_same(got, np.asarray(want))


def test_with_little_shared_memory_teams_are_larger(monkeypatch):
    device = vk.default_device()
    monkeypatch.setattr(device, "_profile", dataclasses.replace(device._profile, shared_bytes=32))
    test_eigh("float32", 16, FEW)
    test_svd("float32", 16, FEW)


@pytest.mark.parametrize("name", ["inv", "det", "qr", "cholesky", "eigh", "svd", "svdvals"])
def test_takes_one_launch(name):
    a = vk.asarray(hermitian("random", (2, FEW, 6, 6), "complex64", definite=True))
    (kernel,) = launches(getattr(linalg, name), a.mT)
    assert kernel.startswith("linalg/small_")


def test_under_jit_check_finite_raises_at_the_read_back():
    factor = vk.jit(lambda a: linalg.cho_factor(a)[0])(vk.asarray([[1, 0], [np.inf, 1]]))
    with pytest.raises(ValueError, match="infs or NaNs"):
        np.asarray(factor)
