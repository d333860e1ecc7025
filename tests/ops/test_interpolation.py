import numpy as np
import pytest

import vkops as vk
from tests.gradients import check_gradients
from tests.support import LAYOUTS, assert_close, assert_same, on_device, sample

INF, NAN = np.inf, np.nan
KNOTS = {
    "even": np.linspace(-4, 4, 33),
    "random": np.sort(sample(300, "float64", 1)),
    "crowded": np.geomspace(1e-9, 5, 200),
    "repeated": np.repeat([-1.0, 0, 2], 3),
    "far from zero": 1e12 + np.arange(50.0),
    "one": np.array([0.5]),
}


def close(got, want):
    """NumPy fuses the multiply and the add on some processors."""
    assert_close(got, want, rtol=1e-14, atol=1e-14)


@pytest.mark.parametrize("knots", KNOTS)
def test_values_between_on_and_beyond_the_points(knots):
    xp = KNOTS[knots]
    fp = sample(xp.size, "float64", 2)
    x = np.concatenate([xp.mean() + sample(3000, "float64"), xp, [NAN, INF, -INF]])
    close(vk.interp(x, xp, fp), np.interp(x, xp, fp))
    close(vk.interp(x, xp, fp, -7, right=NAN), np.interp(x, xp, fp, -7, right=NAN))
    assert_same(vk.interp(xp, xp, fp), np.interp(xp, xp, fp))


@pytest.mark.parametrize("xp", [[0, 1], [-INF, 1], [0, INF], [-INF, INF]])
def test_infinite_and_missing_points(xp):
    x = [-1, 0, 0.5, 1, 2, INF, -INF, NAN]
    for fp in [3, 3], [0, INF], [INF, 0], [INF, INF], [-INF, INF], [NAN, 1], [1, NAN], [1, 2]:
        assert_same(vk.interp(x, xp, fp), np.interp(x, xp, fp))


def test_a_point_at_nan_spoils_its_lines():
    for xp in [NAN, 1], [0, NAN]:
        assert_same(vk.interp([0.5], xp, [0, 9]), np.array([NAN]))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(layout):
    arrays = sample((7, 9), "float32"), KNOTS["random"], sample(300, "float32")
    close(np.interp(*(on_device(each, layout) for each in arrays)), np.interp(*arrays))


def test_periods_complex_values_scalars_and_nothing():
    x, xp, fp = [-180, -170, 185, 5, 365, NAN], [190, -190, 350, -350], [5, 10j, 3, 4 - 1j]
    close(vk.interp(x, xp, fp, period=-360), np.interp(x, xp, fp, period=-360))
    close(vk.interp(x, [0, 9], fp[:2], 2j), np.interp(x, [0, 9], fp[:2], 2j))
    value = vk.interp(1, [0, 4], [0, 2])
    assert_same(value, np.float64(0.5))
    assert hash(value) == hash(0.5)
    assert_same(vk.interp([], [], []), np.zeros(0))


@pytest.mark.usefixtures("float32_rule")
@pytest.mark.parametrize(
    ("dtype", "result"), [("int32", "float32"), ("bfloat16", "float32"), ("float64", "float64")]
)
def test_the_float32_rule(dtype, result):
    got = vk.interp(vk.asarray([1, 3, 9], dtype), [0, 4], [0, 1.0])
    assert_same(got, np.array([0.25, 0.75, 1], result))


def test_gradients():
    x, xp, fp = sample((4, 5), "float64"), np.array([-2.5, -1, 0.3, 2]), sample(4, "float64")
    check_gradients(vk.interp, x, xp, fp, order=2)
    check_gradients(vk.interp, x, xp, fp, 1.0, 2.0)
    check_gradients(lambda *arrays: vk.interp(*arrays, period=3.7), x, xp, fp)
    slopes = vk.grad(lambda x: vk.interp(x, [0, 1, 3], [0, 2, 3]).sum())
    assert_same(slopes(vk.asarray([-INF, 0, 1, 3, 4])), np.array([0, 2, 0.5, 0.5, 0]))


def test_under_jit():
    arrays = sample(50, "float64"), KNOTS["even"], sample(33, "float64")
    jitted = vk.jit(lambda x, xp, fp, left: vk.interp(x + 0, xp, fp, left))
    for left in 1.5, 2.5:
        close(jitted(*map(vk.asarray, arrays), left), np.interp(*arrays, left))


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ((0, [], []), ValueError, "empty"),
        ((0, [0, 1], [1]), ValueError, "one length"),
        ((0, [[0, 1]], [[1, 2]]), ValueError, "vectors"),
        ((1j, [0, 1], [1, 2]), TypeError, "real"),
        ((0, [0, 1], [1, 2], [1, 2]), TypeError, "left must be one number"),
        ((0, [0, 1], [1, 2], None, None, 0), ValueError, "period"),
    ],
)
def test_bad_arguments(arguments, error, message):
    with pytest.raises(error, match=message):
        vk.interp(*arguments)


@pytest.mark.parametrize("given", [float, vk.asarray])
def test_a_period_may_change_under_jit(given):
    arrays = sample(50, "float64"), KNOTS["even"], sample(33, "float64")
    jitted = vk.jit(vk.interp)
    for period in 1.37, -2.61:
        got = jitted(*map(vk.asarray, arrays), period=given(period))
        close(got, np.interp(*arrays, period=period))
    with pytest.raises(ValueError, match="period cannot be 0"):
        np.asarray(jitted(*map(vk.asarray, arrays), period=given(0.0)))
