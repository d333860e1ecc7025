import numpy as np
import pytest

import vkops as vk
from tests.support import assert_close, assert_same, on_device, sample

PLACES = [np.asarray, vk.asarray]


def below(limit, shape, dtype="int32"):
    return np.random.default_rng(0).integers(0, limit, shape).astype(dtype)


@pytest.mark.parametrize(
    ("dtype", "limit"),
    [("bool", 2), ("uint8", 256), ("int16", 1), ("int32", 4096), ("int32", 4097), ("int64", 300)],
)
def test_bincount(dtype, limit):
    a = below(limit, 20_001, dtype)
    assert_same(vk.bincount(a), np.bincount(a))
    assert_same(vk.bincount(on_device(a, "offset")), np.bincount(a))
    assert_same(vk.bincount(vk.asarray(a)[:5], minlength=400), np.bincount(a[:5], minlength=400))


@pytest.mark.usefixtures("float32_rule")
@pytest.mark.parametrize(
    ("dtype", "summed"), [("int16", "float32"), ("float16", "float32"), ("float64", "float64")]
)
def test_bincount_with_weights(dtype, summed):
    a, weights = below(40, 300), sample(300, dtype)
    want = np.bincount(a, weights, 50).astype(summed)
    assert_close(vk.bincount(vk.asarray(a), weights, 50), want, rtol=1e-6, atol=1e-5)


def test_bincount_of_nothing():
    assert_same(vk.bincount([]), np.zeros(0, "int64"))
    assert_same(vk.bincount(vk.zeros(0, "int32"), minlength=2), np.zeros(2, "int64"))


@pytest.mark.parametrize("place", PLACES)
def test_segment_sum(place):
    data, ids = sample((6, 7, 3), "int16"), below(5, (6, 7))
    want = np.zeros((8, 3), "int16")
    np.add.at(want, ids, data)
    assert_same(vk.segment_sum(data, place(ids), 8), want)
    assert_same(vk.segment_sum(data, place(ids)), want[:5])
    assert_same(vk.segment_sum([True, True, False], place([1, 1, 0])), np.array([0, 2]))
    assert_same(vk.segment_sum(np.zeros((0, 2)), place(ids[0, :0])), np.zeros((0, 2)))


@pytest.mark.parametrize("axis", [0, 1, -1])
@pytest.mark.parametrize("place", PLACES)
def test_one_hot(axis, place):
    i = below(5, (3, 4))
    want = np.moveaxis(np.eye(6)[i], -1, axis)
    assert_same(vk.one_hot(place(i), 6, axis=axis), want)
    assert_same(vk.one_hot(place(1), 3, dtype=bool), np.array([False, True, False]))


@pytest.mark.parametrize("bad", [-1, 3])
@pytest.mark.parametrize("place", PLACES)
def test_classes_and_segments_out_of_range_raise(bad, place):
    with pytest.raises(IndexError, match=f"index {bad} is out of bounds"):
        np.asarray(vk.one_hot(place([0, bad]), 3))
    with pytest.raises(IndexError, match=f"index {bad} is out of bounds"):
        np.asarray(vk.segment_sum([1.0, 2.0], place([0, bad]), 3))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: vk.bincount(vk.asarray([1, -2])), ValueError, "cannot be negative, but holds -2"),
        (lambda: vk.bincount([0.5]), TypeError, "must hold integers"),
        (lambda: vk.bincount([[1]]), ValueError, "one dimension"),
        (lambda: vk.bincount([1], [1, 2]), ValueError, "weights have shape"),
        (lambda: vk.bincount([1], minlength=-1), ValueError, "minlength cannot be negative"),
        (lambda: vk.bincount([2**40]), MemoryError, "elements"),
        (lambda: vk.segment_sum([1, 2], [0]), ValueError, "leading axes"),
        (lambda: vk.one_hot([0], -1), ValueError, "num_classes cannot be negative"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call()
