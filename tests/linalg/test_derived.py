"""What stands on the factorizations: norms, products, least squares, expm and roots."""

import numpy as np
import pytest
import scipy.linalg

import vkops as vk
from tests.gradients import check_gradients
from tests.linalg.hard_matrices import DTYPES, gaussian, general, wide
from tests.support import LAYOUTS, assert_close, assert_same, launches, on_device

INF, NAN = np.inf, np.nan
STACK, Z = gaussian((3, 4, 5), "float64"), gaussian((3, 4, 5), "complex64")
SQUARE, TALL = gaussian((2, 4, 4), "float64", 1), gaussian((7, 3), "float64", 2)
COUNTS = np.arange(12).reshape(3, 4) - 4
DEFICIENT = np.c_[TALL, TALL[:, 0]]
VECTOR_ORDERS = [None, 0, 1, 2, 3, 0.5, -1, -2, INF, -INF]
MATRIX_ORDERS = [None, "fro", "nuc", 1, -1, 2, -2, INF, -INF]


def call(name, *args, **options):
    return pytest.param(name, args, options, id=name)


def uploaded(x):
    if isinstance(x, list) and isinstance(x[0], np.ndarray):
        return [*map(uploaded, x)]
    return on_device(x, "transposed") if isinstance(x, np.ndarray) else x


def assert_like(got, want):
    if isinstance(want, tuple):
        for each in zip(got, want, strict=True):
            assert_like(*each)
        return
    want = np.asarray(want)
    eps = np.finfo(want.dtype).eps if want.dtype.kind in "fc" else 0
    largest = np.max(abs(want), initial=0, where=np.isfinite(want))
    assert_close(got, want, rtol=0, atol=min(200 * eps, 0.002) * largest)


CALLS = [
    *(call("norm", x, order, 1) for order in VECTOR_ORDERS for x in (STACK, Z)),
    *(
        call("norm", np.array([[0.0, 2], [0, 0], [INF, 1], [NAN, INF]]), p, 1)
        for p in VECTOR_ORDERS
    ),
    *(call("norm", STACK, order, (2, 0), True) for order in MATRIX_ORDERS),
    *(call("matrix_norm", Z, ord=order) for order in MATRIX_ORDERS),
    *(call("cond", SQUARE, order) for order in MATRIX_ORDERS),
    call("norm", np.full(100, 1e-30, "float32"), 0.05),
    call("norm", STACK),
    call("norm", COUNTS, 1),
    call("norm", COUNTS > 0),
    call("norm", STACK.astype("float16"), axis=-1),
    call("norm", np.array(-2.0)),
    call("norm", np.zeros((0, 3)), axis=0),
    call("norm", np.zeros((3, 0)), 3, 1),
    call("vector_norm", STACK, axis=(2, 0), ord=3, keepdims=True),
    call("vector_norm", Z, ord=INF),
    call("cond", TALL),
    call("cond", np.array([[[1.0, 2], [2, 4]], [[0, 0], [0, 0]], [[NAN, 0], [0, 1]]]), 1),
    call("cond", np.zeros((2, 2))),
    call("matmul", STACK, STACK[0].T),
    call("matrix_transpose", STACK),
    call("tensordot", STACK, STACK.T, axes=1),
    call("vecdot", Z, Z, axis=1),
    call("outer", TALL[0], COUNTS[0]),
    call("cross", STACK, STACK[::-1], axis=0),
    call("diagonal", STACK, offset=1),
    call("trace", STACK, offset=-1, dtype="float32"),
    *(call("matrix_power", SQUARE, n) for n in (0, 1, 2, 5, 6, -1, -3)),
    call("matrix_power", COUNTS[:, :3], 4),
    call("multi_dot", [TALL[:, 0], TALL, STACK[:, 0], STACK[0].T, SQUARE[0, 0]]),
    call("multi_dot", [TALL, TALL.T, TALL]),
    call("multi_dot", [TALL[0], TALL[1]]),
    call("tensorinv", SQUARE[0].reshape(4, 2, 2), 1),
    call("tensorsolve", SQUARE[0].reshape(2, 4, 2), TALL[:4, 0], (0, 2)),
    call("lstsq", TALL, np.cos(TALL[:, 0])),
    call("lstsq", Z[0].T, Z[1].T),
    call("lstsq", STACK[0], COUNTS[0]),
    call("lstsq", DEFICIENT, np.cos(TALL)),
    call("lstsq", TALL, TALL[:, 0] ** 2, 0.7),
    *(call("lstsq", TALL * [1, 0, 1], np.cos(TALL), rcond) for rcond in (np.int64(-1), 0, 1)),
    call("lstsq", np.zeros((3, 0)), np.ones((3, 2))),
    call("lstsq", np.zeros((0, 2)), np.ones(0)),
    call("pinv", Z),
    call("pinv", DEFICIENT),
    call("pinv", DEFICIENT.astype("float32")),
    call("pinv", STACK, np.array([0.1, 0.5, 0.9])),
    call("pinv", SQUARE + SQUARE.mT, hermitian=True, rtol=None),
    call("pinv", np.zeros((2, 0, 3))),
    call("matrix_rank", DEFICIENT),
    call("matrix_rank", COUNTS),
    call("matrix_rank", STACK, 1.5),
    call("matrix_rank", STACK, rtol=0.5),
    call("matrix_rank", SQUARE + SQUARE.mT, hermitian=True),
    call("matrix_rank", np.zeros(3)),
]


@pytest.mark.parametrize(("name", "args", "options"), CALLS)
def test_results_are_numpys(name, args, options):
    function = getattr(np.linalg, name)
    with np.errstate(all="ignore"):
        want = function(*args, **options)
    assert_like(function(*map(uploaded, args), **options), want)


@pytest.mark.parametrize(
    ("name", "args", "options"),
    [
        call("norm", STACK, 2),
        call("norm", TALL[0], "fro"),
        call("norm", TALL, 3),
        call("norm", STACK, axis=(1, 1)),
        call("norm", STACK, axis=3),
        call("norm", np.zeros(0), -INF),
        call("cond", TALL, 1),
        call("cond", np.zeros((0, 0))),
        call("outer", TALL, TALL[0]),
        call("cross", TALL[:, :2], TALL[:, :2]),
        call("matrix_power", TALL, 2),
        call("matrix_power", SQUARE, 1.5),
        call("matrix_power", np.ones((2, 2)), -1),
        call("multi_dot", [TALL]),
        call("multi_dot", [TALL, STACK, TALL]),
        call("tensorinv", STACK, 0),
        call("tensorsolve", STACK, TALL[0]),
        call("lstsq", TALL, TALL[0]),
        call("lstsq", TALL * NAN, TALL),
        call("pinv", TALL[0]),
        call("pinv", TALL, 0.1, rtol=0.1),
        call("matrix_rank", TALL, 0.1, rtol=0.1),
    ],
)
def test_errors_are_numpys(name, args, options):
    with pytest.raises(Exception) as theirs:  # noqa: PT011
        getattr(np.linalg, name)(*args, **options)
    with pytest.raises(theirs.type):
        getattr(vk.linalg, name)(*map(uploaded, args), **options)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("order", [2, 3])
def test_norms_neither_overflow_nor_underflow(dtype, order):
    x, limits = gaussian((5, 3000), dtype), np.finfo(dtype)
    x[1, 1:] *= limits.eps**2
    want = np.linalg.norm(wide(x), order, 1).astype(limits.dtype)
    for scale in (2.0 ** (limits.maxexp - 8), 2.0 ** (limits.minexp + 20)):
        got = vk.linalg.norm(vk.asarray(x) * scale, order, 1)
        assert_close(got, want * scale, rtol=8 * limits.eps)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_euclidean_norm_is_exact_where_a_plain_sum_is(layout):
    assert_same(
        vk.linalg.norm(on_device(np.full((300, 300), 3, "float32"), layout)), np.float32(900)
    )
    assert len(launches(vk.linalg.norm, on_device([3.0, 4.0], layout))) == 1


def test_norms_take_dynamic_lengths():
    length = vk.jit(lambda n: vk.linalg.norm(vk.ones(n)), dynamic_argnames="n")
    for n in (5, 7):
        assert_close(length(n), np.sqrt(n), rtol=1e-15)


@pytest.mark.parametrize("order", [2, 1, 3, 0.5, -1, INF, "fro", "nuc"])
def test_gradients_of_norms(order):
    axes = (0, 2) if isinstance(order, str) else 1
    check_gradients(lambda x: vk.linalg.norm(x, order, axes), STACK, order=1 + (order == 2))
    check_gradients(lambda x: vk.linalg.norm(x, order, axes), Z)


@pytest.mark.parametrize("order", [2, 3, 0.5])
def test_a_norms_gradient_at_zero_is_zero(order):
    assert_same(vk.grad(lambda x: vk.linalg.norm(x, order))(vk.zeros(3)), np.zeros(3))


def test_multi_dot_takes_the_cheap_order():
    column, before = vk.ones((50_000, 1)), np.full((50_000, 1), 5e4)
    assert_same(vk.linalg.multi_dot([column, column.T, column]), before)


def test_a_first_power_is_a_copy():
    x = vk.asarray(SQUARE)
    assert not vk.shares_memory(vk.linalg.matrix_power(x, 1), x)


def test_a_single_precision_fit_works_in_float64_and_keeps_a_column_of_small_values():
    a, b = (TALL * [1e8, 1, 1]).astype("float32"), np.cos(TALL[:, 0], dtype="float32")
    assert_like(vk.linalg.lstsq(a, b), np.linalg.lstsq(a, b))
    assert_like(vk.linalg.pinv(a), np.linalg.pinv(a))


def test_single_precision_finds_the_rank_of_one_hot_columns_with_an_intercept():
    a = np.c_[np.ones(20_000), np.eye(3)[np.arange(20_000) ** 3 % 7 % 3]].astype("float32")
    for rule in "float32", "float64":
        with vk.set_default_dtype(rule):
            assert_like(vk.linalg.pinv(a), np.linalg.pinv(wide(a), 1e-9).astype("float32"))


def test_a_tall_single_precision_fit_keeps_its_small_singular_values():
    a = gaussian((20_000, 3), "float32") * np.array([1, 1e-2, 1e-4], "float32")
    with vk.set_default_dtype("float32"):
        x, _, rank, _ = vk.linalg.lstsq(a, a @ np.array([1, 1e2, 1e4], "float32"))
    assert rank == 3
    assert_close(x, np.array([1, 1e2, 1e4], "float32"), rtol=1e-3)


@pytest.mark.parametrize("dtype", DTYPES)
def test_the_pseudo_inverse_of_a_deficient_matrix(dtype):
    a = general("rank-deficient", (2, 40, 34), dtype)
    want = np.linalg.pinv(wide(a), 1e-3).astype(dtype)
    assert_like(vk.linalg.pinv(a, rtol=None), want)
    # In doubles, the errors of rounding `a` to singles would count as rank, as they do in NumPy.
    with vk.set_default_dtype(np.finfo(dtype).dtype):
        assert_like(vk.linalg.pinv(a), want)
    assert_same(vk.linalg.matrix_rank(a), [17, 17])


def test_least_squares_under_jit_and_with_gradients():
    fit = vk.jit(vk.linalg.lstsq)
    for a in (TALL, np.sin(TALL)):
        assert_like(fit(vk.asarray(a), vk.asarray(TALL**2)), np.linalg.lstsq(a, TALL**2))
    check_gradients(lambda a, b: vk.linalg.lstsq(a, b)[0], TALL, TALL**2, order=2)


@pytest.mark.parametrize(
    ("a", "options"),
    [
        (np.eye(3), {}),
        (np.eye(3, 4) * (1 + 1j), {}),
        (np.eye(5, 4) * [2, 2, 0.5, 0], {"rcond": 0.5}),
        (Z.mT, {"rcond": 0.5}),
        (np.diag([1 + 0j, 1, -1]), {"hermitian": True}),
    ],
)
def test_gradients_of_pseudo_inverses_allow_repeated_and_dropped_singular_values(a, options):
    check_gradients(lambda a: vk.linalg.pinv(a, **options), a)
    if a.ndim == 2 and "hermitian" not in options:
        check_gradients(lambda a, b: vk.linalg.lstsq(a, b, **options)[0], a, Z[0, 0, : len(a)])


EXPONENTS = [
    SQUARE,
    SQUARE * 1e-9,
    Z[:, :, :4] * np.float32([0.1, 1, 4])[:, None, None],
    COUNTS[:, :3] // 4,
    np.zeros((3, 3), "float32"),
    np.array([[1, 1e8], [0, -1]]),
    np.array([[-1e6, 0], [1, 1]], "float32"),
    np.array([[-30.0, 1], [2, -40]]),
    np.array([[[NAN, 1], [1, 1]], [[0, 1], [-1, 0]]]),
    np.array([[2.0]]),
    np.zeros((2, 0, 0)),
]


@pytest.mark.parametrize("a", EXPONENTS)
def test_expm_is_scipys(a):
    want = scipy.linalg.expm(wide(a)).astype(a.dtype if a.dtype.kind in "fc" else float)
    assert_like(vk.linalg.expm(on_device(a, "reversed")), want)


def test_expm_under_jit_and_with_gradients():
    expm = vk.jit(vk.linalg.expm)
    for a in (SQUARE[0], 9 * SQUARE[1]):
        assert_like(expm(vk.asarray(a)), scipy.linalg.expm(a))
    with pytest.raises(np.linalg.LinAlgError, match="norm is too large"):
        expm(vk.asarray(-1e12 * np.eye(4))).tolist()
    assert_same(vk.linalg.expm(-1e12 * np.eye(4)), np.zeros((4, 4)), zero_signs=False)
    check_gradients(vk.linalg.expm, np.stack([3 * np.triu(SQUARE[0]), SQUARE[1]]))


@pytest.mark.parametrize(
    "p", [[1, -6, 11, -6], [0, 1, 0, 4, 0, 0], [1j, 2, 3], np.float32([2, 1]), [5], [0, 0], []]
)
def test_roots_are_numpys(p):
    got, want = vk.roots(p), np.roots(p)
    assert got.dtype.kind == ("c" if want.imag.any() else "f")
    np.testing.assert_allclose(np.sort(np.asarray(got).round(9)), np.sort(want.round(9)))


def test_roots_of_very_different_sizes_each_keep_their_digits():
    want = np.array([1e-8, 1e-3, 1, 1e7])
    assert_close(vk.sort(vk.poly1d(want, r=True).roots), want, rtol=1e-9)


def test_polyfit_warns_of_a_low_rank_unless_it_returns_it():
    x = vk.asarray([1.0, 1.0, 2.0])
    with pytest.warns(np.exceptions.RankWarning):
        vk.polyfit(x, x, 2)
    _, residuals, rank, _, rcond = vk.polyfit(x, x, 2, full=True)
    assert (residuals.size, rank, rcond) == (0, 2, 3 * 2.0**-52)
