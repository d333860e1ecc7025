"""solve_triangular, and the substitution kernel under it."""

import numpy as np
import pytest
import scipy.linalg

import vkops as vk
from tests.gradients import check_gradients
from tests.linalg.hard_matrices import DTYPES, REGULAR, adjoint, assert_solves, gaussian, general


def upper(kind, shape, dtype):
    """Triangles that are as hard as those matrices."""
    return np.linalg.qr(general(kind, shape, dtype), mode="r")


def with_junk(a, lower, unit=False):
    """With NaN in all that must not count."""
    counts = np.tri(a.shape[-1], k=-int(unit), dtype=bool)
    return np.where(counts if lower else counts.T, a, np.nan)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("kind", REGULAR)
def test_is_backward_stable(kind, dtype):
    a = upper(kind, (131, 131), dtype)
    # The solution is of order one, so an inverted block would leave a large residual.
    b = a @ gaussian((131, 5), dtype) / 16
    for triangle, lower in ((a, False), (a[::-1, ::-1], True)):
        x = vk.linalg.solve_triangular(triangle, b[::-1] if lower else b, lower=lower)
        assert x.dtype == dtype
        assert_solves(triangle, x, b[::-1] if lower else b)


@pytest.mark.parametrize("dtype", ["float32", "complex64"])
@pytest.mark.parametrize(
    ("batch", "n", "columns"), [(3, 1, 1), (50, 7, 9), (2, 17, 2), (1, 64, 3000), (2, 270, 3)]
)
def test_reads_one_triangle_for_each_option(batch, n, columns, dtype):
    a, b = upper("random", (batch, n, n), dtype), gaussian((batch, n, columns), dtype)
    for lower, trans, unit in [(0, "N", 0), (1, 0, 1), (0, "T", 1), (1, 1, 0), (0, 2, 0)]:
        given = np.ascontiguousarray(a.swapaxes(1, 2)) if lower else a
        x = vk.linalg.solve_triangular(
            with_junk(given, lower, unit), b, trans, lower, unit, check_finite=False
        )
        meant = np.where(np.eye(n, dtype=bool), 1, given) if unit else given
        meant = {"T": meant.swapaxes(1, 2), 1: meant.swapaxes(1, 2), 2: adjoint(meant)}.get(
            trans, meant
        )
        assert_solves(meant, x, b)


@pytest.mark.parametrize(
    ("left", "right"),
    [((4, 4), (4,)), ((2, 4, 4), (4,)), ((4, 4), (3, 4, 2)), ((2, 1, 4, 4), (3, 4, 4))],
)
def test_broadcasts_strided_operands_and_keeps_them(left, right):
    a, b = gaussian(left, "float64") + 4 * np.eye(4), gaussian(right, "float64")
    operands = vk.flip(vk.asarray(np.flip(a))), vk.asarray(b.T.copy()).transpose()
    x = vk.linalg.solve_triangular(*operands, overwrite_b=True)
    np.testing.assert_allclose(x, np.linalg.solve(np.triu(a), b), rtol=1e-12)
    np.testing.assert_array_equal(operands[1], b)


@pytest.mark.parametrize(
    ("left", "right", "shape"),
    [((0, 0), (0,), (0,)), ((3, 3), (3, 0), (3, 0)), ((0, 3, 3), (3, 2), (0, 3, 2))],
)
def test_of_nothing(left, right, shape):
    assert vk.linalg.solve_triangular(np.ones(left), np.ones(right)).shape == shape


def test_integers_give_exact_quotients():
    a, b = np.diag(np.arange(1, 101)).tolist(), 3 * np.arange(1, 101)
    np.testing.assert_array_equal(vk.linalg.solve_triangular(a, b), np.full(100, 3.0), strict=True)


@pytest.mark.parametrize("dtype", DTYPES)
def test_divides_at_the_ends_of_the_range(dtype):
    limits = np.finfo(dtype)
    ends = np.array([limits.max, limits.tiny, -limits.max / 3], dtype)
    x = vk.linalg.solve_triangular(np.diag(ends), ends)
    np.testing.assert_allclose(x, 1, rtol=4 * limits.eps)


def test_unchecked_infinities_and_nan_spread_as_in_scipy():
    a, b = np.triu(np.ones((3, 3))), np.array([[1, 1], [np.inf, np.nan], [1, 1]])
    want = scipy.linalg.solve_triangular(a, b, check_finite=False)
    np.testing.assert_array_equal(vk.linalg.solve_triangular(a, b, check_finite=False), want)


@pytest.mark.parametrize(
    ("a", "b", "options", "error", "message"),
    [
        ([[1, 2], [3, 0]], [1, 1], {}, np.linalg.LinAlgError, "singular"),
        ([[1, 2], [np.nan, 1]], [1, 1], {}, ValueError, "infs or NaNs"),
        ([[1, 2], [0, 0]], [1, np.inf], {}, ValueError, "infs or NaNs"),
        ([[1, 2]], [1], {}, ValueError, "square"),
        ([[1]], [1, 2], {}, ValueError, "incompatible"),
        ([[1]], 1, {}, ValueError, "incompatible"),
        ([[1]], [1], {"trans": "H"}, ValueError, "trans"),
    ],
)
def test_refuses(a, b, options, error, message):
    with pytest.raises(error, match=message):
        vk.linalg.solve_triangular(a, b, **options)


def test_under_jit_the_read_back_raises():
    solve = vk.jit(vk.linalg.solve_triangular)
    np.testing.assert_array_equal(solve(2 * vk.eye(3), vk.ones(3)), 0.5)
    x = solve(0 * vk.eye(3), vk.ones(3))
    with pytest.raises(np.linalg.LinAlgError, match="singular"):
        np.asarray(x)


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
@pytest.mark.parametrize(
    ("options", "right"), [((0, False), (4,)), ((1, True, True), (3, 1, 4, 2)), ((2, True), (4, 2))]
)
def test_gradients(options, right, dtype):
    a, b = gaussian((2, 4, 4), dtype) + 4 * np.eye(4), gaussian(right, dtype)
    check_gradients(lambda x, y: vk.linalg.solve_triangular(x, y, *options), a, b, order=2)
