"""qr, and the products of reflectors under it."""

import numpy as np
import pytest

import vkops as vk
from tests.gradients import check_gradients
from tests.linalg.hard_matrices import (
    DTYPES,
    KINDS,
    assert_factors,
    assert_orthonormal,
    gaussian,
    general,
)

MODES = ["reduced", "complete", "r", "raw"]
# A panel of several chunks.
TALL = 521, 9


def assert_as_numpy(a, mode="reduced", given=None):
    got, want = vk.linalg.qr(a if given is None else given, mode), np.linalg.qr(a, mode)
    assert getattr(got, "_fields", None) == getattr(want, "_fields", None)
    for ours, theirs in zip(*([x] if mode == "r" else x for x in (got, want)), strict=True):
        tolerance = 200 * np.finfo(theirs.dtype).eps * abs(theirs).max(initial=0)
        np.testing.assert_allclose(np.asarray(ours), theirs, 0, tolerance, strict=True)


def assert_is_qr(a):
    q, r = vk.linalg.qr(a)
    assert_factors(a, q, r)
    assert_orthonormal(q)
    assert not np.tril(np.asarray(r), -1).any()


@pytest.mark.parametrize("dtype", DTYPES)
def test_is_backward_stable(dtype):
    for kind in KINDS:
        assert_is_qr(general(kind, TALL, dtype))


@pytest.mark.parametrize(
    ("mode", "dtype"), [*((x, "float32") for x in MODES), ("raw", "complex64")]
)
def test_has_lapacks_signs(mode, dtype):
    for shape in (1, 1), (3, 1, 4), (2, 1, 5, 3), (4, 1), (2, 33, 3), (3, 33):
        assert_as_numpy(gaussian(shape, dtype), mode)


# Several blocks, tall and wide; and a batch of several chunks.
@pytest.mark.parametrize(
    ("shape", "dtype"),
    [
        ((136, 132), "float32"),
        ((3, 132), "float32"),
        ((2, 521, 9), "float32"),
        ((36, 34), "complex64"),
    ],
    ids=str,
)
def test_crosses_each_boundary(shape, dtype):
    assert_as_numpy(general("random", shape, dtype))


def test_merges_the_surveys_of_many_chunks():
    assert_as_numpy(general("random", (9000, 9), "float32"), "raw")


@pytest.mark.parametrize("dtype", ["float32", "complex64"])
def test_remainders_that_dwindle_to_underflow_leave_q_orthonormal(dtype):
    rows, columns = np.indices(TALL) + 1
    for a in np.ones(TALL), rows * columns, gaussian(TALL, dtype) * 1e-6 ** (rows - 1):
        assert_is_qr(a.astype(dtype))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("rows", [5, 40])
def test_each_column_has_its_own_scale(rows, dtype):
    limits, a = np.finfo(dtype), general("random", (rows, 3), dtype)
    scales = np.array([limits.max, limits.tiny * 2**12, 1], dtype)
    (q, r), want = vk.linalg.qr(a * scales), np.linalg.qr(a)
    np.testing.assert_allclose(q, want.Q, atol=30 * limits.eps)
    np.testing.assert_allclose(np.asarray(r) / scales, want.R, atol=30 * limits.eps)


@pytest.mark.parametrize("zeros", [0, 37])
def test_a_tail_whose_squares_underflow_keeps_its_digits(zeros):
    a = np.array([[1, 1], [0, 3e-30], [0, 4e-30], *[[0, 0]] * zeros], "float32")
    np.testing.assert_allclose(vk.linalg.qr(a, "r"), [[1, 1], [0, -5e-30]], rtol=1e-6)


def test_a_triangle_is_its_own_factor():
    a = np.triu(np.arange(-4, 5).reshape(3, 3))
    q, r = vk.linalg.qr(a.tolist())
    np.testing.assert_array_equal(q, np.eye(3), strict=True)
    np.testing.assert_array_equal(r, a)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("shape", [(0, 0), (3, 0), (0, 3), (0, 3, 2), (2, 3, 0)], ids=str)
def test_of_nothing(shape, mode):
    assert_as_numpy(np.ones(shape, "float32"), mode)


def test_takes_any_strides_and_keeps_its_operand():
    a = gaussian((2, 3, 5), "float32")
    x = vk.asarray(a)
    for view in (lambda y: y.mT[::-1, ::-1], lambda y: np.broadcast_to(y[:, None], (2, 2, 3, 5))):
        assert_as_numpy(view(a), given=view(x))
    np.testing.assert_array_equal(x, a)
    np.testing.assert_array_equal(vk.jit(vk.linalg.qr)(x).R, np.linalg.qr(x).R)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("rows", [5, 40])
def test_nan_and_infinity_spoil_only_their_matrix(rows, bad):
    a = gaussian((2, rows, 3), "float32")
    a[0, 2, 1] = bad
    got, want = np.asarray(vk.linalg.qr(a, "r")), np.linalg.qr(a, "r")
    np.testing.assert_array_equal(np.isfinite(got), np.isfinite(want))
    np.testing.assert_allclose(got[np.isfinite(want)], want[np.isfinite(want)], atol=1e-5)


def test_refuses():
    with pytest.raises(ValueError, match="mode"):
        vk.linalg.qr(np.eye(2), "thin")
    with pytest.raises(np.linalg.LinAlgError, match="two-dimensional"):
        vk.linalg.qr(np.ones(2))
    for mode in "complete", "raw":
        with pytest.raises(RuntimeError, match="differentiable"):
            vk.grad(lambda x, mode=mode: vk.linalg.qr(x, mode)[0].sum())(vk.ones((3, 2)))


@pytest.mark.parametrize(
    ("shape", "dtype", "mode", "order"),
    [
        ((2, 5, 3), "float64", "reduced", 2),
        ((2, 5, 3), "float64", "r", 1),
        ((2, 3, 5), "complex128", "complete", 1),
    ],
)
def test_gradients(shape, dtype, mode, order):
    check_gradients(lambda a: vk.linalg.qr(a, mode), general("random", shape, dtype), order=order)
