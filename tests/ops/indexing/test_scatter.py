import numpy as np
import pytest

import vkops as vk
from tests.support import DTYPES, LAYOUTS, assert_close, assert_same, on_device, sample


def whole(shape, dtype, seed=0):
    """Values whose sum does not depend on the order of adding."""
    values = sample(shape, dtype, seed)
    return values.round() if values.dtype.kind in "fc" else values


def skewed(count, size):
    """Indices with runs of every length from one to thousands."""
    return np.minimum(np.random.default_rng(0).zipf(1.4, count), size) - 1


@pytest.mark.parametrize("row", [(), (3,), (8,)])
@pytest.mark.parametrize("size", [700, 30_000], ids=["claimed", "sorted"])
def test_the_last_duplicate_wins(row, size):
    a, values = sample((size, *row), "float32"), sample((6001, *row), "float32", 1)
    x, i = on_device(a, "reversed" if row == (3,) else "contiguous"), skewed(6001, size)
    x[vk.asarray(i - size * (np.arange(6001) % 2))] = values
    a[i] = values
    assert_same(x, a)


def test_the_last_wins_along_a_broadcast_index():
    x = vk.zeros(3, "float32")
    x[vk.broadcast_to(vk.asarray([1, 2]), (900, 2))] = vk.arange(1800, dtype="float32").reshape(
        900, 2
    )
    assert_same(x, np.array([0, 1798, 1799], "float32"))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("row", [(), (4,)])
def test_every_duplicate_is_added(dtype, row):
    a, i, values = whole((90, *row), dtype), skewed(5001, 90), whole((5001, *row), dtype, 1)
    x = vk.asarray(a)
    vk.scatter_add(x, vk.asarray(i), values)
    np.add.at(a, i, values)
    assert_same(x, a)


@pytest.mark.parametrize("count", [1, 15, 16, 17, 32, 33, 128, 129, 257])
def test_runs_that_start_and_end_anywhere(count):
    for length in (1, 3, 8, 16, 17, 40, count):
        i, values = np.arange(count) // length, whole(count, "float32")
        assert_same(
            vk.segment_sum(values, i), np.bincount(i, values).astype("float32"), zero_signs=False
        )


@pytest.mark.parametrize("layout", LAYOUTS)
def test_adding_to_a_view_from_a_view(layout):
    a, i, values = whole((3, 9, 8), "float32"), skewed((5, 7), 9), whole((3, 5, 7, 8), "float32")
    x = on_device(a, layout)
    vk.scatter_add(x, (slice(None), on_device(i, layout)), on_device(values, layout))
    np.add.at(a, (slice(None), i), values)
    assert_same(x, a)


def test_long_sums_stay_accurate_and_repeat_their_bits():
    values = np.abs(sample(200_000, "float32")) + 100
    i = np.arange(values.size) % 2
    first = vk.segment_sum(values, i)
    assert_close(first, np.bincount(i, values).astype("float32"), rtol=5e-7)
    assert_same(vk.segment_sum(values, i), np.asarray(first))


def test_float16_is_summed_in_float32():
    values = np.repeat(np.array([60000, -60000, 1], "float16"), [40, 40, 4000])
    assert_same(vk.segment_sum(values, np.zeros(values.size, int)), np.array([4000], "float16"))


def test_special_values_stay_in_their_own_element():
    x = vk.asarray([-0.0, -0.0, 1.0, 1.0, 1.0], "float32")
    i = np.repeat([0, 2, 3, 4], [50, 2, 2, 2])
    vk.scatter_add(x, i, [-0.0] * 50 + [np.inf, 1, np.inf, -np.inf, 2, 3])
    assert_same(x, np.array([-0.0, -0.0, np.inf, np.nan, 6], "float32"))


@pytest.mark.parametrize("dtype", ["float32", "int32"])
def test_a_bad_index_adds_nothing(dtype):
    x = vk.zeros(3, dtype)
    vk.scatter_add(x, vk.asarray([2, 3, -1, 2**32] * 20), 1)
    with pytest.raises(IndexError, match="size 3"):
        np.asarray(x)
    assert_same(x, np.array([0, 0, 40], dtype))


def test_scatter_add_with_a_basic_key_and_with_bad_arguments():
    x = vk.zeros(3, "int32")
    vk.scatter_add(x, slice(1, None), [1, 2])
    assert_same(x, np.array([0, 1, 2], "int32"))
    with pytest.raises(TypeError, match="cannot write a float64 result to a int32 array"):
        vk.scatter_add(x, [0], 0.5)
    with pytest.raises(TypeError, match="must be a vkops array, not ndarray"):
        vk.scatter_add(np.zeros(3), [0], 1)
    with pytest.raises(ValueError, match=r"scatter_add: cannot broadcast shape \(2,\) to \(3,\)"):
        vk.scatter_add(x, [0, 1, 1], [1, 2])


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    ("index_shape", "axis"), [((4, 9, 6), 1), ((4, 5, 1), -1), ((7, 1, 1), 0), ((30,), None)]
)
def test_put_along_axis(index_shape, axis, layout):
    a, i = sample((4, 5, 6), "float32"), skewed(index_shape, 4)
    x, values = on_device(a, layout), sample(index_shape, "float32", 1)
    vk.put_along_axis(x, on_device(i, layout), values, axis)
    np.put_along_axis(a, i, values, axis)
    assert_same(x, a)


def test_numpys_add_at_stays_on_the_device():
    x = vk.zeros((2, 3), "float32")
    np.add.at(x, (slice(None), [2, 0, 2]), 1.5)
    assert_same(x, np.array([[1.5, 0, 3]] * 2, "float32"))
