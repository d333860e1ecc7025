import numpy as np
import pytest

import vkops as vk
from tests.support import INTEGERS, LAYOUTS, SIZES, assert_same, on_device, sample


def positions(shape, size, dtype="int32", seed=0):
    low = -size if np.dtype(dtype).kind == "i" else 0
    return np.random.default_rng(seed).integers(low, size, shape).astype(dtype)


@pytest.mark.parametrize("dtype", SIZES)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_take_on_every_axis(dtype, layout):
    a = sample((5, 6, 16), dtype)
    x = on_device(a, layout)
    for axis in (0, 1, -1, None):
        i = positions((3, 7), a.size if axis is None else a.shape[axis])
        assert_same(vk.take(x, on_device(i, layout), axis=axis), np.take(a, i, axis))


@pytest.mark.parametrize("width", [1, 2, 3, 4, 6, 8, 16, 48])
def test_rows_move_in_wide_pieces_only_where_aligned(width):
    a, i = sample((9, 64), "uint8"), positions(1500, 9)
    for start in (0, 1, 2, 4, 8, 16):
        columns = np.s_[:, start : start + width]
        assert_same(vk.take(vk.asarray(a)[columns], i, axis=0), a[columns][i])


@pytest.mark.parametrize("dtype", INTEGERS)
def test_indices_of_any_integer_dtype(dtype):
    a, i = sample(120, "float32"), positions(2051, 120, dtype)
    assert_same(vk.take(a, on_device(i, "offset")), a[i])
    assert_same(vk.take(a, i), a[i])


@pytest.mark.parametrize(
    ("dtype", "bad"),
    [
        *[("int8", 5), ("int8", -6), ("uint8", 255), ("int16", -(2**15)), ("uint16", 2**16 - 1)],
        *[("int32", -(2**31)), ("uint32", 2**32 - 1), ("int64", 2**32), ("int64", 2**32 - 1)],
        *[("int64", -(2**32)), ("int64", -(2**32) - 1), ("uint64", 2**64 - 1)],
    ],
)
def test_a_bad_index_raises_by_the_next_read_back(dtype, bad):
    x, i = vk.asarray(np.arange(1, 6, dtype="int32")), np.array([1, bad, 2], dtype)
    result = vk.take(x, vk.asarray(i))
    with pytest.raises(IndexError, match="size 5"):
        np.asarray(result)
    assert_same(result, np.array([2, 0, 3], "int32"))
    with pytest.raises(IndexError, match=f"index {bad} is out of bounds for axis 0 with size 5"):
        vk.take(x, i)


def test_take_of_empty_and_0d_arrays():
    a = sample((3, 0), "float32")
    assert_same(vk.take(a, [2, 1], axis=0), a[[2, 1]])
    assert_same(vk.take(a, [], axis=1), a)
    assert_same(vk.take(np.float32(3), 0), np.float32(3))
    assert_same(vk.take(np.arange(4), vk.asarray(-1)), np.int64(3))
    with pytest.raises(IndexError, match="cannot pick from axis 1"):
        vk.take(a, vk.asarray([0]), axis=1)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    ("shape", "index_shape", "axis"),
    [
        ((4, 5, 8), (4, 9, 8), 1),
        ((4, 5, 8), (4, 5, 3), -1),
        ((4, 5, 8), (7, 1, 1), 0),
        ((1, 5, 1), (4, 2, 3), 1),
        ((4, 5), (6,), None),
        ((0, 5), (0, 2), 1),
    ],
)
def test_take_along_axis(shape, index_shape, axis, layout):
    a = sample(shape, "float32")
    i = positions(index_shape, a.size if axis is None else shape[axis])
    got = vk.take_along_axis(on_device(a, layout), on_device(i, layout), axis=axis)
    assert_same(got, np.take_along_axis(a, i, axis))


def test_bad_arguments():
    x = vk.zeros((3, 4))
    with pytest.raises(IndexError, match="take: indices must be integers or booleans, not float64"):
        vk.take(x, x)
    with pytest.raises(np.exceptions.AxisError):
        vk.take(x, [0], axis=2)
    with pytest.raises(ValueError, match="as many dimensions"):
        vk.take_along_axis(x, [0], axis=1)
    with pytest.raises(IndexError, match="shape mismatch"):
        vk.take_along_axis(x, [[0], [1]], axis=1)
