import itertools

import numpy as np
import pytest

import vkops as vk
from tests.support import LAYOUTS, assert_close, assert_same, on_device, run_python, sample
from vkops._core.plan import Plan
from vkops._dtypes import uint8
from vkops._kernels.reduce.reductions import ARGMAX
from vkops._layout import contiguous


def every_choice_of_axes(ndim):
    return [axes for n in range(ndim + 1) for axes in itertools.combinations(range(ndim), n)]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("shape", [(), (1,), (1025,), (5, 3, 7), (70, 33), (2, 3, 1, 4, 5)])
def test_any_axes_of_every_layout(shape, layout):
    a = sample(shape, "int32")
    x = on_device(a, layout)
    for axes in every_choice_of_axes(len(shape)):
        assert_same(vk.sum(x, axes, "int32"), np.sum(a, axes, "int32"))
    assert_same(vk.sum(x, dtype="int32", keepdims=True), np.sum(a, dtype="int32", keepdims=True))


@pytest.mark.parametrize(
    ("shape", "layout"),
    [
        ((300_001,), "contiguous"),
        ((40_000,), "offset"),
        ((16, 20_000), "contiguous"),
        ((20_000, 16), "contiguous"),
        ((257, 131), "contiguous"),
        ((6_000, 3), "reversed"),
        ((12, 50, 40), "contiguous"),
        ((12, 50, 40), "transposed"),
    ],
)
def test_large_arrays_take_wide_reads_and_several_passes(shape, layout):
    a = sample(shape, "int32")
    x = on_device(a, layout)
    for axes in every_choice_of_axes(len(shape))[1:]:
        assert_same(vk.sum(x, axes, "int32"), np.sum(a, axes, "int32"))


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint16", "uint64"])
def test_integers_widen_and_wrap(dtype):
    a = sample((3, 100), dtype)
    assert_same(vk.sum(a, 1), np.sum(a, 1))
    assert_same(vk.prod(a | (a == a), 1), np.prod(a | (a == a), 1))


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint32", "int64", "float16", "float64"])
def test_extremes_and_their_places(dtype):
    a = sample((9, 70), dtype)
    for name in ("max", "min", "argmax", "argmin"):
        assert_same(getattr(vk, name)(a, 1), getattr(np, name)(a, 1))


@pytest.mark.parametrize("dtype", ["bool", "int16", "float32", "complex128"])
def test_truth(dtype):
    a = sample((40, 3), dtype) * sample((40, 3), "bool", seed=1)
    for name in ("all", "any", "count_nonzero"):
        assert_same(getattr(vk, name)(a, axis=1), getattr(np, name)(a, axis=1))


@pytest.mark.parametrize(("dtype", "rtol"), [("float32", 1e-5), ("complex128", 1e-13)])
def test_means(dtype, rtol):
    a = sample((5, 300), dtype) + 2
    assert_close(vk.mean(a, 1), np.mean(a, 1), rtol=rtol)


def test_empty_axes_give_the_identity():
    a = np.zeros((3, 0), "float32")
    for name, axis in itertools.product(("sum", "prod", "all", "any", "count_nonzero"), (0, 1)):
        assert_same(getattr(vk, name)(a, axis), getattr(np, name)(a, axis))
    assert_same(vk.mean(a, 1), np.full(3, np.nan, "float32"))
    assert_same(vk.max(a, 0), np.max(a, 0))


@pytest.mark.parametrize("name", ["max", "min", "argmax", "argmin"])
def test_the_first_nan_wins_and_ties_go_to_the_first(name):
    values = [-np.inf, -1, 2, np.inf, np.nan]
    a = np.array([*itertools.product(values, repeat=3)], "float32")
    assert_same(getattr(vk, name)(a, 1), getattr(np, name)(a, 1))


@pytest.mark.parametrize(("shape", "axis"), [((8, 20_001), 1), ((8, 20_000), 1), ((20_000, 8), 0)])
def test_places_survive_several_passes(shape, axis):
    a = np.round(sample(shape, "float32") / 4)
    lines = np.moveaxis(a, axis, 1)
    lines[0], lines[1, -1], lines[2, [19_000, 7_001, 7_002]], lines[3] = -np.inf, 99, np.nan, 5
    assert_same(vk.argmax(a, axis), np.argmax(a, axis))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_places_count_in_c_order_whatever_the_layout(layout):
    a = sample((9, 8, 7), "int32") % 40
    x = on_device(a, layout)
    for axis in (None, 0, -1):
        assert_same(vk.argmin(x, axis, keepdims=True), np.argmin(a, axis, keepdims=True))


def test_special_values_in_sums():
    a = np.array([*itertools.product([-0.0, 1, np.inf, -np.inf, np.nan], repeat=2)], "float32")
    with np.errstate(invalid="ignore"):
        for name in ("sum", "prod", "mean", "var", "all", "count_nonzero"):
            assert_same(getattr(vk, name)(a, axis=1), getattr(np, name)(a, axis=1))


def test_float32_error_does_not_grow_with_length():
    x = vk.asarray(np.full((500_000, 4), 0.1, "float32"))
    assert_close(vk.sum(x), np.float32(200_000), rtol=5e-7)
    assert_close(vk.sum(x, 0), np.full(4, 50_000, "float32"), rtol=5e-7)


def test_float16_runs_in_float32():
    a = np.full(5000, 60_000, "float16")
    assert_same(vk.sum(np.ones_like(a)), np.float16(5000))
    assert_same(vk.mean(a), a[0])
    a[::2] = 0
    assert_same(vk.std(a), np.float16(30_000))


def test_values_are_cast_before_they_are_added():
    assert_same(vk.sum([1.5, 1.5, -2.7], dtype="int32"), np.int32(0))
    assert_same(vk.sum(np.array([2049, -2048], "float32"), dtype="float16"), np.float16(0))


def test_broadcast_views():
    a = sample((5, 1, 7), "int32")
    x, b = vk.broadcast_to(a, (5, 6, 7)), np.broadcast_to(a, (5, 6, 7))
    for axes in every_choice_of_axes(3):
        assert_same(vk.sum(x, axes, "int32"), np.sum(b, axes, "int32"))


def test_rank_32():
    a = sample((2, 1) * 10 + (1,) * 12, "int32")
    axes = tuple(range(0, 32, 4))
    assert_same(vk.sum(vk.asarray(a), axes, "int32"), np.sum(a, axes, "int32"))


@pytest.mark.parametrize(
    ("dtype", "rtol"), [("float32", 1e-6), ("float64", 1e-14), ("complex64", 1e-6)]
)
def test_variances(dtype, rtol):
    a = sample((6, 5, 70), dtype)
    exact, real = a.astype(np.result_type(a, "float64")), a.real.dtype
    for axes in (None, 0, (0, 2)):
        assert_close(vk.var(a, axes), np.var(exact, axes).astype(real), rtol=rtol)
    assert_close(vk.var(a, 1, ddof=1), np.var(exact, 1, ddof=1).astype(real), rtol=rtol)
    assert_close(vk.std(a, 2, correction=2.5), np.std(exact, 2, ddof=2.5).astype(real), rtol=rtol)


@pytest.mark.parametrize(("shape", "axis"), [((100_001,), 0), ((10_000, 8), 0)])
def test_a_large_mean_costs_the_variance_no_digits(shape, axis):
    a = sample(shape, "float32") + 1e6
    assert_close(vk.var(a, axis), np.var(a, axis, "float64").astype("float32"), rtol=1e-6)


@pytest.mark.usefixtures("float32_rule")
def test_integer_moments_are_float32_and_centered_exactly():
    small = sample(500, "int8")
    assert_close(vk.mean(small), np.float32(small.mean()), rtol=1e-6)
    assert_close(vk.var(2**62 + small.astype("int64")), np.float32(small.var()), rtol=1e-6)
    assert_close(vk.var(small > 0), np.float32((small > 0).var()), rtol=1e-6)
    assert_close(vk.var(small, dtype="float64"), small.var(), rtol=1e-14)


def test_variance_with_no_degrees_of_freedom():
    a = np.array([[1, 3], [0.1, 0.1]], "float32")
    assert_same(vk.var(a, 1), np.array([1, 0], "float32"))
    for ddof in (2, 3):
        assert_same(vk.var(a, 1, ddof=ddof), np.array([np.inf, np.nan], "float32"))
    assert_same(vk.var(a[:, :0], 1), np.full(2, np.nan, "float32"))


@pytest.mark.parametrize(("dtype", "rtol"), [("float32", 1e-6), ("float64", 1e-14)])
def test_logsumexp_does_not_overflow(dtype, rtol):
    a = sample((7, 50), dtype) + np.array([0, 1e4, -1e4, 0, 0, 0, 0], dtype)[:, None]
    a[3], a[4, 9], a[5, 9], a[6, 9] = -np.inf, -np.inf, np.inf, np.nan
    with np.errstate(invalid="ignore"):
        want = np.logaddexp.reduce(a.astype("float64"), 1).astype(dtype)
    assert_close(vk.logsumexp(a, 1), want, rtol=rtol)
    assert_close(vk.logsumexp(a.T, 0, keepdims=True), want[None], rtol=rtol)
    assert_same(vk.logsumexp(a[:, :0], 1), np.full(7, -np.inf, dtype))


@pytest.mark.parametrize("shape", [(1 << 24, 1), (4096, 4096), (17, 1 << 16), (129, 1 << 10)])
def test_scratch_is_smaller_than_the_input(shape):
    plan, view = Plan(vk.default_device(), 1), contiguous(shape, uint8)
    result = ARGMAX.lower(plan, view, axes=(0,), keepdims=False)
    assert sum(plan.sizes) - result.size * result.dtype.itemsize < view.size


def test_a_device_without_int64_counts_in_int32():
    code = """
        x = vk.asarray(np.array([[3, 0, 7], [2, 9, 9]], "uint8"))
        for y in vk.sum(x), vk.argmax(x), vk.count_nonzero(x), vk.var(x[:, 0]), vk.cumsum(x)[-1]:
            print(y.dtype, y.item())
    """
    want = ["uint32 30", "int32 4", "int32 5", "float32 0.25", "uint32 30"]
    assert run_python(code, VKOPS_DISABLE="all").splitlines() == want


def test_numpy_spellings():
    a = sample((3, 4), "int64")
    x = vk.asarray(a)
    assert_same(vk.amax(x, -1), a.max(-1))
    assert_same(np.amax(a=x, axis=-1), a.max(-1))
    assert_same(vk.amin(a.tolist(), (1, 0), keepdims=True), a.min(keepdims=True))
    row = x[0]
    assert vk.sum(x, 0, out=row) is row
    assert_same(x[0], a.sum(0))


def test_bad_arguments():
    x, z = vk.asarray(sample((3, 4), "float32")), vk.asarray(sample(3, "complex64"))
    with pytest.raises(np.exceptions.AxisError, match="mean"):
        vk.mean(x, 2)
    with pytest.raises(ValueError, match="sum: repeated axis"):
        vk.sum(x, (1, -1))
    with pytest.raises(TypeError):
        vk.argmax(x, (0, 1))
    with pytest.raises(ValueError, match="either ddof or correction"):
        vk.var(x, ddof=1, correction=1)
    with pytest.raises(TypeError, match="std: dtype must be"):
        vk.std(x, dtype="int32")
    with pytest.raises(ValueError, match=r"any: out has shape \(3, 4\)"):
        vk.any(x, out=x)
    for name in ("max", "min", "argmax", "argmin"):
        with pytest.raises(ValueError, match=rf"^{name}: .* shape \(3, 0\) have no elements"):
            getattr(vk, name)(x[:, :0], 1)
    with pytest.raises(TypeError, match=r"^logsumexp: dtype complex64"):
        vk.logsumexp(z)
