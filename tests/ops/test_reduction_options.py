import numpy as np
import pytest

import vkops as vk
from tests.gradients import check_gradients
from tests.support import assert_close, assert_same, sample

MASK = np.array([[True, False, True, True], [False] * 4, [True, True, False, True]])
# What the mask leaves out must not reach the result.
VALUES = np.where(MASK, sample((3, 4), "float32"), np.float32("nan"))

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


@pytest.mark.parametrize("axis", [None, 1])
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("sum", {"initial": 2}),
        ("prod", {"initial": 0.5, "keepdims": True}),
        ("max", {"initial": -np.inf}),
        ("min", {"initial": 0}),
        ("mean", {"keepdims": True}),
        ("var", {"ddof": 1}),
        ("std", {}),
        ("all", {}),
        ("any", {}),
    ],
)
def test_where_leaves_elements_out(name, options, axis):
    got = getattr(vk, name)(VALUES, axis, where=MASK, **options)
    assert_close(got, getattr(np, name)(VALUES, axis, where=MASK, **options), rtol=1e-6)


@pytest.mark.parametrize("name", ["sum", "prod", "mean", "var", "std", "max", "min"])
def test_nan_is_skipped(name):
    ours, theirs = getattr(vk, f"nan{name}"), getattr(np, f"nan{name}")
    assert_close(ours(VALUES, 1, keepdims=True), theirs(VALUES, 1, keepdims=True), rtol=1e-6)
    assert ours([1, 3]).item() == theirs([1, 3])


def test_masked_moments_of_other_dtypes():
    halves, pairs = np.full(4, 60000, "float16"), sample((3, 4), "complex64")
    assert_same(vk.mean(halves, where=MASK[0]), np.float16(60000))
    assert_close(vk.var(pairs, where=MASK[0]), np.var(pairs, where=MASK[0]), rtol=1e-6)
    assert_same(vk.std([1, 9, 3], where=[True, False, True]), np.float64(1))


def test_initial_has_the_results_dtype_and_fills_empty_lines():
    assert_same(vk.sum(np.uint8([200, 200]), initial=300), np.uint64(700))
    assert_same(vk.max(vk.zeros((0, 2), "int32"), 0, initial=vk.asarray(-3)), np.int32([-3, -3]))


def test_a_wider_out_gets_every_digit():
    halves = np.float16([1, 60000, 60000])
    assert_same(vk.sum(halves, out=vk.empty((), "float32")), np.float32(120001))
    assert_same(vk.cumsum(halves, out=vk.empty(3, "float32")), np.float32([1, 60001, 120001]))
    assert_same(vk.mean([0, 0, 1], out=vk.empty((), "float64")), np.float64(1 / 3))


def test_methods_take_options_by_position():
    x = vk.asarray([[1.0, 3.0]])
    assert_same(x.max(1, None, True, 5), np.float64([[5]]))
    assert_same(x.var(1, None, None, 1), np.float64([2]))


def test_gradients_and_jit():
    def spread(x, start=0.5):
        return vk.std(x, where=MASK) + vk.max(x, 1, initial=start, where=MASK)

    check_gradients(spread, np.nan_to_num(VALUES))
    x = vk.asarray(VALUES)
    assert_close(vk.jit(spread)(x, 0.25), spread(x, 0.25), rtol=1e-6)
    assert vk.isfinite(vk.grad(lambda x: spread(x).sum())(x)).all()


def test_bad_options_are_refused():
    with pytest.raises(ValueError, match="max: where needs initial"):
        vk.max(VALUES, where=MASK)
    with pytest.raises(TypeError, match="sum: where must have dtype bool"):
        vk.sum(VALUES, where=VALUES)
    with pytest.raises(ValueError, match=r"mean: where has shape \(3, 4\)"):
        vk.mean(VALUES[0], where=MASK)
    with pytest.raises(ValueError, match="sum: initial must be a scalar"):
        vk.sum(VALUES, initial=[1, 2])


@pytest.mark.parametrize("name", ["nanvar", "nanstd"])
@pytest.mark.parametrize("ddof", [1, 2, 2.5, 3, 4])
def test_a_spread_that_skips_nan_is_nan_without_degrees_of_freedom(name, ddof):
    values = np.where(np.tri(4, 3, -1), sample((4, 3), "float32"), np.float32("nan"))
    want = getattr(np, name)(values, 1, ddof=ddof)
    out = vk.empty(4, "float32")
    assert getattr(vk, name)(values, 1, out=out, ddof=ddof) is out
    assert_close(out, want, rtol=1e-6)
    jitted = vk.jit(lambda x, ddof: getattr(vk, name)(x, 1, ddof=ddof, keepdims=True))
    assert_close(jitted(values, float(ddof)), want[:, None], rtol=1e-6)
