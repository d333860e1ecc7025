"""eigh and eigvalsh, and the tridiagonal eigensolver under them."""

import numpy as np
import pytest

import vkops as vk
from tests.gradients import check_gradients
from tests.linalg.hard_matrices import (
    DTYPES,
    KINDS,
    adjoint,
    assert_factors,
    assert_orthonormal,
    gaussian,
    hermitian,
    wide,
)
from tests.support import assert_same, launches, on_device, split_launches


def tridiagonal(diagonal, couplings):
    return np.diag(diagonal) + np.diag(couplings, 1) + np.diag(couplings, -1)


def structured(n, dtype):
    """Matrices that strain deflation, the secular equation and the range of the dtype."""
    limits, i, rng = np.finfo(dtype), np.arange(n), np.random.default_rng(n)
    eps = float(limits.eps)
    grades = eps ** (4 * i / n)
    matrices = [
        np.ones((n, n)),
        1 / (1 + i + i[:, None]),
        tridiagonal(2.0 + 0 * i, np.ones(n - 1)),
        # Wilkinson's, whole and glued, and Clement's.
        tridiagonal(abs(i - (n - 1) / 2), np.ones(n - 1)),
        tridiagonal(abs(i % 21 - 10.0), np.where(i[1:] % 21, 1, eps**0.5)),
        tridiagonal(abs(i % 21 - 10.0), np.where(i[1:] % 21, 1, 8 * eps)),
        tridiagonal(0.0 * i, np.sqrt(i[1:] * (n - i[1:]))),
        tridiagonal(grades, grades[1:]),
        tridiagonal(grades[::-1], grades[:0:-1]),
        tridiagonal(1.0 + 0 * i, 3 * eps * rng.random(n - 1)),
        tridiagonal(rng.standard_normal(n) * eps ** (3 * rng.random(n)), grades[1:] ** (i[1:] % 2)),
        tridiagonal(0.0 * i, eps ** (2 * rng.random(n - 1))),
    ]
    return np.stack(matrices).astype(dtype)


def assert_decomposes(a, w, v):
    assert (w.dtype, v.dtype) == (a.real.dtype, a.dtype)
    assert (w.shape, v.shape) == (a.shape[:-1], a.shape)
    assert np.all(np.diff(wide(w)) >= 0)
    assert_orthonormal(v)
    assert_factors(a, wide(v) * wide(w)[..., None, :], adjoint(wide(v)))


@pytest.mark.parametrize(
    ("dtype", "n"), [*((dtype, 43) for dtype in DTYPES), *(("float32", n) for n in (2, 5, 16, 17))]
)
def test_is_backward_stable(dtype, n):
    dense = np.stack([hermitian(kind, (n, n), dtype) for kind in KINDS])
    a = np.concatenate([dense, structured(n, dtype)])
    w, v = vk.linalg.eigh(a)
    assert_decomposes(a, w, v)
    assert_same(vk.linalg.eigvalsh(a), np.asarray(w))


def test_takes_leaves_that_are_all_padding_and_several_blocks_of_reflectors():
    a = hermitian("clustered", (131, 131), "float32")
    assert_decomposes(a, *vk.linalg.eigh(a))


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_takes_the_ends_of_the_range(dtype):
    a, limits = hermitian("random", (43, 43), dtype), np.finfo(dtype)
    for scale in (limits.max / 2, limits.tiny * 2**20):
        w, v = vk.linalg.eigh(a * scale)
        assert_decomposes(a, np.asarray(w) / scale, v)


def test_is_exact_on_a_diagonal():
    diagonal = (gaussian(43, "float32") * 10.0 ** (np.arange(43) % 30 - 20)).astype("float32")
    w, v = vk.linalg.eigh(np.diag(diagonal))
    assert_same(w, np.sort(diagonal))
    assert_same(abs(v), np.eye(43, dtype="float32")[:, np.argsort(diagonal)])


def test_a_small_block_keeps_its_digits_beside_a_large_one():
    a = np.zeros((43, 43), "float32")
    a[:22, :22] = hermitian("random", (22, 22), "float32", definite=True)
    a[22:, 22:] = 1e-20 * hermitian("random", (21, 21), "float32", definite=True)
    np.testing.assert_allclose(vk.linalg.eigvalsh(a), np.linalg.eigvalsh(wide(a)), rtol=1e-4)


@pytest.mark.parametrize("n", [1, 3, 43])
@pytest.mark.parametrize(
    ("uplo", "layout"), [("L", "reversed"), ("U", "transposed"), ("u", "stepped"), ("l", "offset")]
)
def test_reads_only_the_named_triangle(uplo, layout, n):
    a = hermitian("random", (2, 1, n, n), "complex64")
    a.imag[..., range(n), range(n)] = 0
    below = np.tri(n, dtype=bool)
    given = np.where(below if uplo in "Ll" else below.T, a, np.nan)
    given.imag[..., range(n), range(n)] = np.inf
    x = on_device(given, layout)
    assert_decomposes(a, *vk.linalg.eigh(x, UPLO=uplo))
    np.testing.assert_allclose(vk.linalg.eigvalsh(x, uplo), np.linalg.eigvalsh(a), atol=1e-5)
    assert_same(x, given)


@pytest.mark.parametrize("shape", [(0, 0), (3, 0, 0), (0, 4, 4), (2, 0, 20, 20)])
def test_takes_empty_arrays(shape):
    a = np.zeros(shape, "complex64")
    for got, want in zip(vk.linalg.eigh(a), np.linalg.eigh(a), strict=True):
        assert_same(got, want)
    assert_same(vk.linalg.eigvalsh(a), np.linalg.eigvalsh(a))


def test_takes_lists_of_integers_and_answers_to_numpy():
    result = vk.linalg.eigh([[2, 1], [1, 2]])
    assert result._fields == ("eigenvalues", "eigenvectors")
    assert_decomposes(np.array([[2.0, 1], [1, 2]]), *result)
    assert isinstance(np.linalg.eigvalsh(vk.eye(2)), vk.Array)


@pytest.mark.parametrize("function", [vk.linalg.eigh, vk.linalg.eigvalsh])
def test_refuses_what_numpy_does(function):
    for shape in ((3,), (2, 3)):
        with pytest.raises(np.linalg.LinAlgError, match="dimension"):
            function(np.ones(shape))
    with pytest.raises(ValueError, match="UPLO must be 'L' or 'U', not 'lower'"):
        function(np.eye(2), "lower")
    with pytest.raises(TypeError, match="float16 is unsupported"):
        function(np.eye(2, dtype="float16"))


@pytest.mark.parametrize("n", [5, 43])
@pytest.mark.parametrize("value", [np.nan, -np.inf])
def test_raises_on_what_is_not_finite(value, n):
    for place in ((0, 0), (n - 1, 0), (n - 1, n - 1)):
        a = gaussian((2, n, n), "float32")
        a[1][place] = value
        for function in (vk.linalg.eigh, vk.linalg.eigvalsh):
            with pytest.raises(np.linalg.LinAlgError, match="did not converge"):
                function(a)


def test_runs_under_jit_and_raises_by_the_next_read_back():
    jitted = vk.jit(lambda x: vk.linalg.eigh(x + x))
    for seed in range(2):
        a = hermitian("random", (43, 43), "float32", seed)
        assert_decomposes(2 * a, *jitted(vk.asarray(a)))
    with pytest.raises(np.linalg.LinAlgError):
        np.asarray(jitted(vk.asarray(a * np.nan)).eigenvectors)


def test_runs_in_pieces():
    a = hermitian("repeated", (3, 43, 43), "float32")
    with split_launches():
        assert_decomposes(a, *vk.linalg.eigh(a))


def test_eigvalsh_multiplies_no_matrices():
    names = launches(vk.linalg.eigvalsh, vk.asarray(gaussian((43, 43), "float32")))
    assert "linalg/tridiagonal/roots" in names
    assert not any(name.startswith("matmul") for name in names)


@pytest.mark.parametrize(("dtype", "uplo"), [("float64", "U"), ("complex128", "L")])
def test_gradients(dtype, uplo):
    def results(a):
        w, v = vk.linalg.eigh(a, uplo)
        # A projector does not depend on its vectors' phases.
        return w, v[..., :2] @ vk.conj(v[..., :2]).mT

    a = gaussian((2, 4, 4), dtype)
    check_gradients(results, a, order=2, directions=1, tolerance=1e-5)
    check_gradients(lambda a: vk.linalg.eigvalsh(a, uplo), a, order=2, directions=1)


def test_equal_eigenvalues_that_the_loss_ignores_leave_the_gradient_finite():
    a = vk.asarray(np.diag([1.0, 1, 1, 3]))
    assert_same(vk.grad(lambda a: vk.sum(vk.linalg.eigvalsh(a)))(a), np.eye(4), zero_signs=False)
    want = np.zeros((4, 4))
    want[3, :3] = 1
    got = vk.grad(lambda a: vk.sum(vk.linalg.eigh(a).eigenvectors[:, 3]) ** 2)(a)
    np.testing.assert_allclose(got, want, atol=1e-15)


def test_a_matrix_function_at_equal_eigenvalues_gives_nan_and_not_a_wrong_gradient():
    def corner_of_root(a):
        w, v = vk.linalg.eigh(a)
        return ((v * vk.sqrt(w)) @ v.T)[1, 0]

    assert np.isnan(np.asarray(vk.grad(corner_of_root)(vk.eye(2)))[1, 0])
