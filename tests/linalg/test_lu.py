"""LU with partial pivoting, and solve, inv, det and slogdet."""

import dataclasses
import warnings

import numpy as np
import pytest
import scipy.linalg

import vkops as vk
from tests.linalg.hard_matrices import (
    KINDS,
    REGULAR,
    adjoint,
    assert_factors,
    assert_solves,
    gaussian,
    general,
    wide,
)
from vkops._kernels.linalg import lu as kernels
from vkops._kernels.linalg.lu_solvers import INV
from vkops.linalg import LinAlgError, det, inv, lu_factor, lu_solve, slogdet, solve

# The code of complex64 is that of complex128, and of float32.
each_dtype = pytest.mark.parametrize("dtype", ["float32", "float64", "complex128"])


def assert_lu(a):
    """Returns the pivots."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        lu, pivots = map(np.asarray, lu_factor(a))
    assert bool(caught) == (lu.diagonal(0, -2, -1) == 0).any()
    *batch, m, n = a.shape
    k = min(m, n)
    assert (lu.shape, lu.dtype) == (a.shape, a.dtype)
    assert (pivots.shape, pivots.dtype) == ((*batch, k), np.int32)
    swapped = a.copy()
    for index in np.ndindex(*batch):
        for i, j in enumerate(pivots[index]):
            assert i <= j < m
            swapped[index][[i, j]] = swapped[index][[j, i]]
    lower = np.tril(lu[..., :k], -1) + np.eye(m, k)
    # Complex pivots go by the sum of the parts.
    assert abs(lower).max(initial=0) <= (1.4143 if a.dtype.kind == "c" else 1 + 1e-6)
    assert_factors(swapped, lower, np.triu(lu[..., :k, :]))
    return pivots


@pytest.fixture
def few_registers(monkeypatch):
    """Workgroups of at most 256, so that 3,000 rows are too many for one."""
    device = vk.default_device()
    monkeypatch.setattr(device, "_profile", dataclasses.replace(device._profile, registers=88))


@each_dtype
@pytest.mark.parametrize("shape", [(37, 37), (50, 19), (19, 50)])
def test_factors_of_hard_matrices(shape, dtype):
    assert_lu(np.stack([general(kind, shape, dtype) for kind in KINDS]))


@pytest.mark.parametrize(
    ("shape", "dtype"),
    [
        *(((n, n), "float64") for n in (1, 2, 16, 17)),
        ((1, 5), "float64"),
        ((5, 1), "float64"),
        ((20, 2 * kernels.BLOCK + 3), "float64"),
        ((kernels.BLOCK + 21,) * 2, "float32"),
        ((4100, 11), "float32"),
        ((2100, 9), "complex64"),
        ((8201, 19), "float32"),
        ((4200, 5), "complex128"),
    ],
)
def test_pivots_are_lapacks(shape, dtype):
    a = gaussian((2, *shape), dtype)
    np.testing.assert_array_equal(assert_lu(a), [scipy.linalg.lu_factor(each)[1] for each in a])


@pytest.mark.parametrize("rows", [40, 700, 3000])
def test_ties_go_to_the_first_row(rows, few_registers):
    # Sums of a few powers of two, which every order of operations gets exactly.
    a = np.random.default_rng(0).choice(np.float32([-1, 0, 1]), (rows, 4))
    a[:, 1] = 0
    with pytest.warns(RuntimeWarning, match="Singular matrix"):
        lu, pivots = lu_factor(a)
    want = scipy.linalg.lapack.sgetrf(a)
    np.testing.assert_array_equal(pivots, want[1])
    np.testing.assert_allclose(lu, want[0], rtol=1e-6)


@each_dtype
def test_solves_and_inverses_of_hard_matrices(dtype):
    a = np.stack([general(kind, (37, 37), dtype) for kind in REGULAR])
    b = (wide(a) @ gaussian((len(a), 37, 3), dtype)).astype(dtype)
    x, inverse = solve(a, b), inv(a)
    assert x.dtype == inverse.dtype == dtype
    assert_solves(a, x, b)
    assert_solves(a, inverse, np.eye(37))


def test_a_solve_with_more_swaps_than_one_launch_takes():
    a, b = gaussian((2, 140, 140), "float32"), gaussian((2, 140, 9), "float32", 1)
    assert_solves(a, solve(a, b), b)


@pytest.mark.parametrize(
    ("a_shape", "b_shape"),
    [
        ((4, 4), (4,)),
        ((4, 4, 4), (4,)),
        ((4, 4, 4), (4, 4)),
        ((4, 4), (3, 2, 4, 5)),
        ((3, 1, 4, 4), (2, 4, 5)),
        ((1, 3, 4, 4), (5, 2, 1, 4, 1)),
        ((0, 0), (0,)),
        ((2, 0, 0), (2, 0, 3)),
        ((0, 4, 4), (4, 2)),
        ((4, 4), (0, 4, 2)),
        ((4, 4), (4, 0)),
    ],
)
def test_solves_broadcast(a_shape, b_shape):
    a, b = gaussian(a_shape, "float64"), gaussian(b_shape, "float64", 1)
    want = np.linalg.solve(a, b)
    for x in solve(a, b), lu_solve(lu_factor(a), b):
        np.testing.assert_allclose(np.asarray(x), want, rtol=1e-9, strict=True)


def test_a_matrix_that_serves_a_batch_is_factored_once(monkeypatch):
    batches, factor = [], kernels._factor_block
    monkeypatch.setattr(
        kernels, "_factor_block", lambda *args: (batches.append(args[1].shape[0]), factor(*args))
    )
    solve(gaussian((2, 1, 41, 41), "float32"), gaussian((7, 41, 1), "float32"))
    assert batches == [2]


@pytest.mark.parametrize("trans", [0, 1, 2])
@pytest.mark.parametrize("size", [5, 37])
def test_lu_solve_takes_lapacks_factors(size, trans):
    a, b = gaussian((size, size), "complex128"), gaussian((size, 3), "complex128", 1)
    x = lu_solve(scipy.linalg.lu_factor(a), b, trans)
    assert_solves([a, a.T, adjoint(a)][trans], x, b)


@pytest.mark.parametrize("dtype", ["int64", "int32", "uint8"])
@pytest.mark.parametrize("trans", [0, 1])
def test_lu_solve_takes_any_swaps(trans, dtype):
    pivots, b = np.random.default_rng(0).integers(0, 200, 200), np.arange(200, dtype="float32")
    want = b.copy()
    for i in range(200)[:: -1 if trans else 1]:
        want[[i, pivots[i]]] = want[[pivots[i], i]]
    x = lu_solve((np.eye(200, dtype="float32"), pivots.astype(dtype)), b, trans)
    np.testing.assert_array_equal(x, want)


@pytest.mark.parametrize("pivot", [-1, 3, 2**31 - 1, 2**32, 2**32 + 1])
def test_lu_solve_refuses_a_pivot_that_is_no_row(pivot):
    with pytest.raises(ValueError, match="a pivot is not from 0 to 2"):
        lu_solve((np.eye(3), np.array([0, pivot, 2])), np.ones(3))


def repeated_row(size, dtype):
    a = gaussian((size, size), dtype)
    a[size // 3] = a[-1]
    return a


def test_a_repeated_complex_row_leaves_a_zero_pivot():
    with pytest.warns(RuntimeWarning, match="Singular matrix"):
        assert lu_factor(repeated_row(60, "complex128"))[0][-1, -1] == 0


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_exactly_singular_matrices(dtype):
    lists = [[0]], [[1, 2], [2, 4]], [[1, 2], [3, 6]], [[49, 7], [7, 1]], [[0, 1], [0, 2]]
    others = np.full((5, 5), 49), np.zeros((40, 40)), *(repeated_row(n, dtype) for n in (3, 8, 60))
    for a in (np.array(each, dtype) for each in (*lists, *others)):
        with pytest.raises(LinAlgError, match="solve: Singular matrix"):
            solve(np.stack([np.eye(len(a), dtype=dtype), a]), np.ones(len(a), dtype))
        with pytest.raises(LinAlgError, match="inv: Singular matrix"):
            inv(a)
        assert det(a) == 0
        assert tuple(slogdet(a)) == (0, -np.inf)
        assert not vk.all(vk.isfinite(INV(vk.asarray(a))))


@each_dtype
@pytest.mark.parametrize("n", [3, 9])
def test_a_dependent_row_is_singular_whatever_the_rounding(n, dtype):
    rng = np.random.default_rng(0)
    real, imaginary = rng.integers(-9, 10, (2, 60, n, n))
    a = real + 1j * imaginary if dtype.startswith("complex") else real
    a[:, -1:] = a[:, :1, 1:] @ a[:, :-1]
    a[::3] = a[::3].mT
    # Regular, though their pivots are tiny beside the first row.
    a[1::3] = np.eye(n)
    a[1::3, 0] = 2**40
    a = (a * 2.0 ** rng.integers(-40, 40, (60, 1, n))).astype(dtype)
    regular = np.arange(60) % 3 == 1
    np.testing.assert_array_equal(np.asarray(slogdet(a).sign) != 0, regular)
    with pytest.raises(LinAlgError, match="Singular matrix"):
        inv(a[:1])


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_only_an_exactly_singular_matrix_is_refused(dtype):
    limits = np.finfo(dtype)
    textbook = np.arange(1, 10, dtype=dtype).reshape(3, 3)
    # Some entries are subnormal.
    for a in textbook, textbook * np.array([limits.tiny / 4, 1, 2.0 ** (limits.maxexp - 4)], dtype):
        for columns in 1, 50:
            with pytest.raises(LinAlgError, match="solve: Singular matrix"):
                solve(a, np.ones((3, columns), dtype))
        assert det(a) == 0
    nearly = np.array([[1, 1], [1, 1 + limits.eps]], dtype)
    assert det(nearly) == limits.eps
    for a in nearly, scipy.linalg.hilbert(14).astype(dtype):
        assert_solves(a, inv(a), np.eye(len(a)))
    # The first prime of the exact test divides this determinant.
    assert det([[976486237, 976486237], [0, 1]]) == 976486237
    assert np.isnan(det(np.array([[1, 1, 0], [1, 1 + limits.eps, 0], [0, 0, np.nan]], dtype)))


def test_under_jit_a_singular_matrix_raises_at_the_read_back():
    twice = vk.jit(lambda a: 2 * inv(a))
    np.testing.assert_array_equal(twice(vk.eye(40)), 2 * np.eye(40))
    result = twice(vk.ones((40, 40)))
    with pytest.raises(LinAlgError, match="Singular"):
        np.asarray(result)


@each_dtype
@pytest.mark.parametrize("shape", [(1, 1), (2, 3, 5, 5), (3, 37, 37), (0, 0), (2, 0, 0), (0, 3, 3)])
def test_determinants(shape, dtype):
    a = gaussian(shape, dtype) / 3
    tolerance = 2000 * np.finfo(dtype).eps
    np.testing.assert_allclose(np.asarray(det(a)), np.linalg.det(a), tolerance, strict=True)
    got, want = slogdet(a), np.linalg.slogdet(a)
    assert got._fields == want._fields
    for mine, theirs in zip(got, want, strict=True):
        np.testing.assert_allclose(np.asarray(mine), theirs, tolerance, tolerance, strict=True)


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
@pytest.mark.parametrize("size", [6, 60])
def test_a_determinant_does_not_overflow_on_the_way(size, dtype):
    power = np.finfo(dtype).maxexp - 4
    huge, half = 2.0**power, size // 2
    a = np.diag([-3 * huge, *[huge] * (half - 1), *[1 / huge] * half]).astype(dtype)
    assert det(a) == -3
    np.testing.assert_allclose(slogdet(a).logabsdet, np.log(3), 1e-6)
    for factor, want in (huge, np.inf), (1 / huge, 0):
        a = (factor * np.eye(size)).astype(dtype)
        assert det(a) == want
        np.testing.assert_allclose(slogdet(a).logabsdet, size * np.log(factor), 1e-6)


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
@pytest.mark.parametrize("end", ["max", "tiny"])
def test_elimination_stays_in_range_at_its_ends(end, dtype):
    # The last column doubles at each of the first steps, and the last pivot cancels.
    a = np.eye(37) - np.tril(np.ones((37, 37)), -1) * (np.arange(37) < 8)
    a[:, -1] = 1
    a = a if end == "max" else np.ones((37, 37)) + np.eye(37) / 1024
    limits = np.finfo(dtype)
    scale = 2.0 ** (limits.maxexp - 2 if end == "max" else limits.minexp + 1)
    scaled = (a * scale).astype(dtype)
    np.testing.assert_allclose(solve(scaled, scaled[:, 5]), np.eye(37)[5], atol=1e-6)
    sign, logarithm = np.linalg.slogdet(a)
    np.testing.assert_allclose(tuple(slogdet(scaled)), (sign, logarithm + 37 * np.log(scale)), 1e-6)


@pytest.mark.parametrize("size", [3, 37])
def test_nan_spreads_in_its_own_matrix_alone(size):
    a = gaussian((2, size, size), "float32")
    a[0, 1, 2] = np.nan
    for result in solve(a, a[1, 0]), inv(a), det(a), slogdet(a).logabsdet:
        assert np.isnan(np.asarray(result[0])).all()
        assert np.isfinite(np.asarray(result[1])).all()
    with pytest.raises(ValueError, match="infs or NaNs"):
        lu_factor(a)
    factors = lu_factor(a, check_finite=False)
    with pytest.raises(ValueError, match="infs or NaNs"):
        lu_solve(factors, a)
    assert np.isnan(np.asarray(lu_solve(factors, a, check_finite=False))).any()


def test_views_are_read_and_never_changed():
    host = gaussian((3, 80, 40), "float32")
    x = vk.asarray(host)
    for pick in lambda v: v[::-1, ::2].mT, lambda v: v[:, :39:-1, ::-1], lambda v: v[1, 3:43]:
        a, want = pick(x), pick(host)
        assert_solves(want, np.linalg.solve(a, a[..., ::-3]), want[..., ::-3])
        np.testing.assert_array_equal(np.linalg.inv(a), inv(want))
        np.testing.assert_array_equal(np.linalg.det(a), det(want))
    np.testing.assert_array_equal(x, host)


def test_lists_and_dtypes():
    assert solve([[2, 0], [0, 4]], [2, 2]).tolist() == [1, 0.5]
    assert det([[1, 2], [3, 4]]).dtype == np.float64
    assert isinstance(det([[True]]), type(vk.sum(vk.ones(1))))
    assert solve(np.eye(2, dtype="float64"), np.ones(2, "complex64")).dtype == np.complex128


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: inv(np.ones(3)), LinAlgError, "two-dimensional"),
        (lambda: det(np.ones((2, 3))), LinAlgError, "square"),
        (lambda: slogdet(np.eye(2, dtype="float16")), TypeError, "unsupported"),
        (lambda: solve(np.ones((2, 3)), np.ones(2)), LinAlgError, "square"),
        (lambda: solve(np.eye(3), np.ones(2)), ValueError, "incompatible"),
        (lambda: solve(np.eye(3), 1.0), ValueError, "incompatible"),
        (lambda: solve(np.ones((2, 3, 3)), np.ones((2, 3))), ValueError, "incompatible"),
        (lambda: solve(np.ones((2, 3, 3)), np.ones((4, 3, 1))), ValueError, "broadcast"),
        (lambda: lu_solve((np.eye(2), [0, 1]), [1, 2], 3), ValueError, "trans"),
        (lambda: lu_solve((np.eye(2), [0]), [1, 2]), ValueError, "piv"),
        (lambda: lu_solve((np.eye(2), [0.0, 1.0]), [1, 2]), TypeError, "integers"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call()
