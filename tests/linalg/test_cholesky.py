"""cholesky, cho_factor and cho_solve."""

import numpy as np
import pytest

import vkops as vk
from tests.gradients import check_gradients
from tests.linalg.hard_matrices import (
    DTYPES,
    REGULAR,
    adjoint,
    assert_factors,
    assert_solves,
    gaussian,
    hermitian,
)


def definite(shape, dtype, kind="random"):
    return hermitian(kind, shape, dtype, definite=True)


def assert_is_lower_factor(factor, a):
    factor = np.asarray(factor)
    assert factor.dtype == a.dtype
    assert not np.triu(factor, 1).any()
    diagonal = np.diagonal(factor, axis1=-2, axis2=-1)
    assert (diagonal.real > 0).all()
    assert not diagonal.imag.any()
    assert_factors(a, factor, adjoint(factor))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("kind", REGULAR)
def test_is_backward_stable(kind, dtype):
    a = definite((70, 70), dtype, kind)
    assert_is_lower_factor(vk.linalg.cholesky(a), a)


@pytest.mark.parametrize("dtype", ["float32", "complex64"])
@pytest.mark.parametrize("shape", [(3, 1, 1), (2, 40, 7, 7), (2, 33, 33), (2, 135, 135)])
def test_reads_one_triangle_and_the_real_diagonal(shape, dtype):
    a = definite(shape, dtype)
    given = np.where(np.tri(shape[-1], dtype=bool), a, np.nan)
    if dtype == "complex64":
        given += np.eye(shape[-1], dtype=dtype) * 1j
    assert_is_lower_factor(vk.linalg.cholesky(given), a)
    assert_is_lower_factor(adjoint(vk.linalg.cholesky(adjoint(given), upper=True)), a)


def test_keeps_a_strided_operand():
    a = definite((2, 5, 5), "float64")
    x = vk.flip(vk.asarray(np.flip(a)))
    np.testing.assert_allclose(np.linalg.cholesky(x), np.linalg.cholesky(a), atol=1e-15)
    np.testing.assert_array_equal(x, a)


def test_integers_give_an_exact_factor():
    want = np.array([[7.0, 0, 0], [6, 3, 0], [-8, 5, 11]])
    got = vk.linalg.cholesky((want @ want.T).astype(int).tolist())
    np.testing.assert_array_equal(got, want, strict=True)


@pytest.mark.parametrize("shape", [(0, 0), (0, 3, 3), (2, 0, 0)])
def test_of_nothing(shape):
    assert vk.linalg.cholesky(np.ones(shape)).shape == shape


@pytest.mark.parametrize(("place", "value"), [(0, -1), (3, 0), (127, -np.inf), (149, -1e-30)])
def test_one_indefinite_matrix_raises_once(place, value):
    a = np.tile(np.eye(150, dtype="float32"), (3, 1, 1))
    a[1, place, place] = value
    with pytest.raises(np.linalg.LinAlgError, match="not positive definite"):
        vk.linalg.cholesky(a)
    vk.synchronize()


def test_nan_spreads_down_and_right():
    got = vk.linalg.cholesky([[4, 0, 0], [2, np.nan, 0], [2, 0, 1]])
    np.testing.assert_array_equal(got, [[2, 0, 0], [1, np.nan, 0], [1, np.nan, np.nan]])


def test_under_jit_the_read_back_raises():
    cholesky = vk.jit(vk.linalg.cholesky)
    np.testing.assert_array_equal(cholesky(4 * vk.eye(3)), 2 * np.eye(3))
    factor = cholesky(vk.ones((3, 3)))
    with pytest.raises(np.linalg.LinAlgError, match="not positive definite"):
        np.asarray(factor)


@pytest.mark.parametrize("lower", [False, True])
@pytest.mark.parametrize("dtype", ["float64", "complex64"])
def test_cho_solve_solves(dtype, lower):
    a, b = definite((2, 9, 9), dtype, "ill-conditioned"), gaussian((9, 3), dtype)
    factor = vk.linalg.cho_factor(a, lower)
    assert factor[1] is lower
    assert_solves(a, vk.linalg.cho_solve(factor, b), b)
    assert_solves(a, vk.linalg.cho_solve(factor, b[:, 0])[..., None], b[:, :1])


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: vk.linalg.cholesky([1.0]), np.linalg.LinAlgError, "two-dimensional"),
        (lambda: vk.linalg.cholesky([[1.0, 2.0]]), np.linalg.LinAlgError, "square"),
        (lambda: vk.linalg.cho_factor([[-1.0]]), np.linalg.LinAlgError, "cho_factor: .* definite"),
        (lambda: vk.linalg.cho_factor([[1, 0], [np.inf, 1]]), ValueError, "infs or NaNs"),
        (lambda: vk.linalg.cho_solve(([[1.0]], True), [np.nan]), ValueError, "infs or NaNs"),
        (lambda: vk.linalg.cho_solve(([[1.0]], True), [1, 2]), ValueError, "incompatible"),
    ],
)
def test_refuses(call, error, message):
    with pytest.raises(error, match=message):
        call()


@pytest.mark.parametrize("upper", [False, True])
@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_gradients(dtype, upper):
    a, b = 4 * definite((2, 4, 4), dtype), gaussian((4, 3), dtype)
    check_gradients(lambda x: vk.linalg.cholesky(x, upper=upper), a, order=2)
    check_gradients(lambda x, y: vk.linalg.cho_solve(vk.linalg.cho_factor(x, upper), y), a, b)
