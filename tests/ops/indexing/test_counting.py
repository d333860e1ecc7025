import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import vkops as vk
from tests.support import LAYOUTS, assert_close, assert_same, on_device, sample

PLACES = [np.asarray, vk.asarray]


def below(limit, shape, dtype="int32"):
    return np.random.default_rng(0).integers(0, limit, shape).astype(dtype)


@pytest.mark.parametrize(
    ("dtype", "limit"),
    [("bool", 2), ("uint8", 256), ("int16", 1), ("int32", 4096), ("int32", 4097), ("int64", 300)],
)
def test_bincount(dtype, limit):
    a = below(limit, 70_001, dtype)
    assert_same(vk.bincount(a), np.bincount(a))
    assert_same(vk.bincount(on_device(a, "offset")), np.bincount(a))
    assert_same(vk.bincount(vk.asarray(a)[:5], minlength=400), np.bincount(a[:5], minlength=400))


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
    want = np.moveaxis(np.eye(6, dtype="float32")[i], -1, axis)
    assert_same(vk.one_hot(place(i), 6, axis=axis), want)
    assert_same(vk.one_hot(place(1), 3, dtype=bool), np.array([False, True, False]))


@pytest.mark.parametrize("bad", [-1, 3])
@pytest.mark.parametrize("place", PLACES)
def test_classes_and_segments_out_of_range_raise(bad, place):
    with pytest.raises(IndexError, match=f"index {bad} is out of bounds"):
        np.asarray(vk.one_hot(place([0, bad]), 3))
    with pytest.raises(IndexError, match=f"index {bad} is out of bounds"):
        np.asarray(vk.segment_sum([1.0, 2.0], place([0, bad]), 3))


@given(st.data(), st.sampled_from(LAYOUTS), st.sampled_from(PLACES))
def test_repeat(data, layout, place):
    a = sample(data.draw(st.lists(st.sampled_from([3, 2, 1, 4, 0]), max_size=3)), "float32")
    axis = data.draw(st.sampled_from([*range(-a.ndim, a.ndim), None]))
    size, count = a.size if axis is None else a.shape[axis], st.integers(0, 3)
    each = np.array(data.draw(st.lists(count, min_size=size, max_size=size)), "int64")
    for repeats in (each, data.draw(count), [2]):
        assert_same(
            vk.repeat(on_device(a, layout), place(repeats), axis), np.repeat(a, repeats, axis)
        )


def test_repeat_with_uneven_counts():
    counts = below(3, 40_000) * below(2, 40_000)[::-1]
    counts[[0, 500, -1]] = 0, 70_000, 0
    a = sample(counts.size, "uint8")
    assert_same(vk.repeat(a, vk.asarray(counts)), np.repeat(a, counts))


def test_repeat_copies():
    x = vk.zeros(2)
    vk.repeat(x, 1)[...] = 1
    assert_same(x, np.zeros(2, "float32"))


@pytest.mark.parametrize("counts", [[2**32 + 1, 1, 1, 1], [2**30] * 4, [2**30, 2**30, 5, 0], 2**30])
def test_a_repeat_too_large_is_refused_and_does_not_wrap(counts):
    with pytest.raises(MemoryError):
        vk.repeat(vk.zeros(4), vk.asarray(counts))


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
        (lambda: vk.repeat([1, 2], [1, -1]), ValueError, "repeats cannot be negative"),
        (lambda: vk.repeat([1, 2], [1, 2, 3]), ValueError, "one count or 2"),
        (lambda: vk.repeat([1, 2], 1.5), TypeError, "must hold integers"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call()
