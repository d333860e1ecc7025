"""eig and eigvals."""

import numpy as np
import pytest
import scipy.linalg

import vkops as vk
from tests.gradients import check_gradients
from tests.linalg.hard_matrices import DTYPES, KINDS, assert_small, gaussian, general, norm, wide
from vkops._core.plan import Plan
from vkops._kernels.linalg import schur

N = 12


def assert_is_eig(a):
    """Returns the eigenvalues."""
    w, v = map(np.asarray, vk.linalg.eig(a))
    assert w.dtype == v.dtype == np.result_type(a, np.complex64)
    assert_small(wide(a) @ v - wide(v) * w[..., None, :], norm(a), a.shape[-1], a.dtype)
    tolerance = 8 * np.finfo(a.dtype).eps
    np.testing.assert_allclose(np.linalg.norm(wide(v), axis=-2), 1, rtol=tolerance)
    largest_real = np.where(v.imag == 0, abs(v), 0).max(-2)
    np.testing.assert_allclose(largest_real, abs(v).max(-2), rtol=tolerance)
    if a.dtype.kind == "f":
        columns = v.swapaxes(-1, -2)
        assert not columns[w.imag == 0].imag.any()
        np.testing.assert_array_equal(np.roll(w.imag > 0, 1, -1), w.imag < 0)
        for x in w, columns:
            np.testing.assert_array_equal(x[w.imag > 0], x[w.imag < 0].conj())
    return w


def assert_same_values(got, want, tolerance):
    """In any order, and each to a relative tolerance."""
    errors = abs(wide(got)[:, None] / want - 1)
    assert max(errors.min(0).max(), errors.min(1).max()) < tolerance


def structured():
    """Matrices that are defective, or on which plain shifts make no progress."""
    q, shift = np.linalg.qr(gaussian((N, N), "float64"))[0], np.eye(N, k=1)
    turn, cycle = np.array([[0, -1], [1, 0]]), np.roll(np.eye(N), 1, 0)
    yield from (np.eye(N), np.ones((N, N)), q, cycle, shift + shift.T, shift - shift.T)
    yield from (shift, shift.T + np.eye(N), q @ shift @ q.T, q @ (shift + np.eye(N)) @ q.T)
    yield np.kron(np.eye(N // 2), turn) + np.eye(N, k=2)
    yield np.kron(np.eye(N // 2), abs(turn)) + 1e-4 * np.diag(np.arange(1, N) % 2 == 0, -1)
    yield np.triu(gaussian((N, N), "float64"), 1) + np.diag(np.arange(N) * 1e-20)


@pytest.mark.parametrize("dtype", DTYPES)
def test_is_backward_stable(dtype):
    a = np.stack([*(general(kind, (N, N), dtype) for kind in KINDS), *structured()]).astype(dtype)
    np.testing.assert_array_equal(vk.linalg.eigvals(a), assert_is_eig(a))


@pytest.mark.parametrize(("dtype", "batch"), [("float32", 2), ("complex64", 1)])
def test_resumes_across_windows_and_launches(dtype, batch, monkeypatch):
    monkeypatch.setattr(schur, "WORKGROUPS", schur.WORKGROUPS[:1])
    monkeypatch.setattr(schur, "LOOP_TURNS", 1024)
    monkeypatch.setattr(schur, "CORE_WORK", 256 * schur.WAIT)
    a = gaussian((batch, 40, 40), dtype)
    a[1:, 35:, :35] = a[1:, 5:, :5] = 0
    w = assert_is_eig(a)
    np.testing.assert_array_equal(vk.linalg.eigvals(a), w)
    assert_same_values(w[0], np.linalg.eigvals(a[0]), 1e-4)


@pytest.mark.parametrize("n", [1, 2, 3])
def test_has_lapacks_order(n):
    a = gaussian((20, n, n), "float64")
    (w, v), want = map(np.asarray, vk.linalg.eig(a)), np.linalg.eig(a)
    np.testing.assert_allclose(w, want.eigenvalues, atol=1e-12)
    # Each sweep may flip a sign, and rounding decides how many there are.
    signs = np.sign(np.vecdot(v, want.eigenvectors, axis=1).real)[:, None] if n > 2 else 1
    np.testing.assert_allclose(v * signs, want.eigenvectors, atol=1e-12)


def test_eigenvalues_that_zeros_expose_are_exact():
    a = np.tril(gaussian((N, N), "float32"))
    a[4:7, 4:7] = gaussian((3, 3), "float32")
    order = np.random.default_rng(0).permutation(N)
    w = assert_is_eig(a[order][:, order])
    assert set(np.delete(a.diagonal(), [4, 5, 6])) < set(w)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_balances(dtype):
    limits, roots = np.finfo(dtype), 8.0 ** np.arange(-5, 7)
    companion = scipy.linalg.companion(np.poly(roots)).astype(dtype)
    assert_same_values(vk.linalg.eigvals(companion), roots, 1000 * limits.eps)

    a = gaussian((N, N), dtype)
    scales = 2.0 ** np.linspace(0, limits.maxexp - 12, N).round()
    w, v = map(wide, vk.linalg.eig((a * (scales[:, None] / scales)).astype(dtype)))
    assert_same_values(w, np.linalg.eigvals(a), 1000 * limits.eps)
    v /= scales[:, None] / scales[-1]
    assert_small(a @ v - v * w, norm(a) * norm(v), N, dtype)


@pytest.mark.parametrize("dtype", ["float32", "complex64"])
def test_mends_the_vectors_that_balancing_ruins(dtype):
    a, grades = gaussian((N, N), dtype), np.logspace(-16, 0, N)
    graded = [a * grades**2, np.triu(a * grades * grades[:, None], -1), a]
    assert_is_eig(np.stack(graded).astype(dtype))


def test_mends_a_vector_that_is_orthogonal_to_the_right_one():
    a = np.zeros((N, N), "float32")
    a[:3, :3] = [[-1e-36, 0, -1e-31], [1e25, -1e14, 0], [-1e-23, 1e-5, 1e-18]]
    assert_is_eig(a)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_tells_close_pairs_apart(dtype):
    """Francis's shifts lie midway between them."""
    above = np.array([np.diag([1, gap, 1], 1) for gap in np.logspace(-16, -1, 31)], dtype)
    assert_is_eig(above - above.mT)


@pytest.mark.parametrize("dtype", DTYPES)
def test_a_block_whose_products_underflow_keeps_its_digits(dtype):
    a, scale = gaussian((N - 1, N - 1), dtype), 2.0 ** (np.finfo(dtype).minexp * 2 // 3)
    w, v = map(wide, vk.linalg.eig(scipy.linalg.block_diag(a * scale, 1).astype(dtype)))
    w, v = w[:-1] / scale, v[:-1, :-1]
    assert_small(a @ v - v * w, norm(a), N, dtype)
    assert_small(np.diag(np.linalg.norm(v, axis=0) - 1), 1, N, dtype)


def test_a_stalled_block_splits_by_the_norm(monkeypatch):
    monkeypatch.setattr(schur, "STALLED", 0)
    w = assert_is_eig(
        np.diag([1, 2e-20, 2e-20, 2e-20]) + 1e-20 * (np.eye(4, k=1) + np.eye(4, k=-1))
    )
    np.testing.assert_array_equal(w, [1, 2e-20, 2e-20, 2e-20])


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_reaches_the_ends_of_the_range(dtype):
    limits, a = np.finfo(dtype), general("random", (N, N), dtype)
    w = np.linalg.eigvals(wide(a))
    for scale in 2.0 ** (limits.maxexp - 1), float(limits.tiny) * 2**16:
        assert_same_values(wide(vk.linalg.eigvals(a * scale)) / scale, w, 1000 * limits.eps)


@pytest.mark.parametrize("shape", [(0, 0), (2, 0, 0), (0, 3, 3)], ids=str)
def test_of_nothing(shape):
    w, v = vk.linalg.eig(np.ones(shape, "float32"))
    assert (w.shape, v.shape, v.dtype) == (shape[:-1], shape, "complex64")


def test_takes_lists_and_any_strides_and_keeps_its_operand():
    result = vk.linalg.eig([[1, -1], [1, 1]])
    np.testing.assert_array_equal(result.eigenvalues, [1 + 1j, 1 - 1j])
    np.testing.assert_allclose(result.eigenvectors, np.array([[1, 1], [-1j, 1j]]) / np.sqrt(2))
    a = gaussian((2, 2, 3, 3), "float64")
    x = vk.asarray(a)
    want = np.linalg.eigvals(a.swapaxes(2, 3)[::-1, :, ::-1])
    np.testing.assert_allclose(np.linalg.eigvals(x.mT[::-1, :, ::-1]), want, atol=1e-12)
    np.testing.assert_array_equal(x, a)


@pytest.mark.parametrize("function", [vk.linalg.eig, vk.linalg.eigvals])
def test_refuses(function, monkeypatch):
    for bad in np.nan, np.inf:
        with pytest.raises(np.linalg.LinAlgError, match="infs or NaNs"):
            function([[1, 2], [bad, 3]])
    with pytest.raises(np.linalg.LinAlgError, match="square"):
        function(np.ones((2, 3)))
    monkeypatch.setattr(schur, "SWEEPS_EACH", 0)
    monkeypatch.setattr(schur, "SPARE_SWEEPS", 2)
    with pytest.raises(np.linalg.LinAlgError, match="did not converge"):
        function(gaussian((7, 7), "float64"))


def test_the_plan_of_a_large_matrix_grows_with_its_order_alone():
    plan, n = Plan(vk.default_device(), 0), 1500
    schur.decompose(plan, plan.empty((1, n, n), np.dtype("float32")), False, "eigvals")
    assert len(plan.launches) < 5 * n < sum(launch.repeats for launch in plan.launches)


def test_under_jit_the_read_back_raises():
    eigvals = vk.jit(vk.linalg.eigvals)
    np.testing.assert_array_equal(eigvals(vk.asarray([[1.0, 2], [2, 1]])), [3, -1])
    w = eigvals(vk.full((2, 2), np.nan))
    with pytest.raises(np.linalg.LinAlgError, match="infs or NaNs"):
        np.asarray(w)


@pytest.mark.parametrize(
    ("name", "dtype"), [("eig", "float64"), ("eig", "complex128"), ("eigvals", "float64")]
)
def test_gradients(name, dtype):
    check_gradients(getattr(vk.linalg, name), gaussian((2, 3, 3), dtype, seed=1))


def test_gradient_of_one_vector_where_other_eigenvalues_are_repeated():
    a = vk.asarray([np.diag([3.0, 1, 1])] * 2)
    gradient = vk.grad(lambda x: vk.linalg.eig(x).eigenvectors[:, 1, 0].real.sum())(a)
    np.testing.assert_array_equal(gradient, [[[0, 0, 0], [0.5, 0, 0], [0, 0, 0]]] * 2)
