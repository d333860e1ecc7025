import numpy as np
import pytest

import vkops as vk
from tests.support import DTYPES, LAYOUTS, assert_same, edge_values, on_device, sample


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("side", ["left", "right"])
def test_every_dtype_finds_numpys_places(side, dtype):
    edges = edge_values(dtype)
    row = np.sort(np.concatenate([edges, edges, sample(300, dtype)]))
    values = np.concatenate([edges, row[::7], sample(400, dtype, seed=1)])
    assert_same(vk.searchsorted(row, values, side=side), np.searchsorted(row, values, side))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout_and_shape(layout):
    row, values = np.sort(sample(9, "float32")), sample((3, 5), "float32", seed=1)
    got = vk.searchsorted(on_device(row, layout), on_device(values, layout))
    assert_same(got, np.searchsorted(row, values))


def test_empty_arrays():
    assert_same(vk.searchsorted(vk.zeros(0), [1.0, -1.0], "right"), [0, 0])
    assert_same(vk.searchsorted([1, 2], vk.zeros((0, 2))), np.zeros((0, 2), "int64"))


@pytest.mark.parametrize(
    ("row", "values"),
    [
        (np.array([1, 2, 255], "uint8"), 300),
        (np.array([0, 2, 255], "uint8"), [-1, 2]),
        (np.array([1, 2, 3], "int32"), 2.5),
        (np.array([1, 2**63 + 1], "uint64"), [2]),
        (np.array([2**60, 2**60 + 1], "int64"), 2**60 + 1),
        (np.array([0.1, 0.1 + 1e-12], "float64"), [0.1, 0.1 + 1e-12]),
        (np.array([0.1, 0.1 + 1e-12], "float64"), np.float64(0.1)),
        (np.array([1, 2], "int8"), np.array([1000, -1000], "int16")),
    ],
)
def test_values_of_another_type_lose_nothing(row, values):
    assert_same(vk.searchsorted(vk.asarray(row), values), np.searchsorted(row, values))


def test_a_sorter_stands_for_sorting():
    row, values = sample(20, "float32"), sample(9, "float32", seed=1)
    got = vk.searchsorted(row, values, sorter=vk.argsort(row))
    assert_same(got, np.searchsorted(np.sort(row), values))


def test_bad_arguments_are_refused():
    with pytest.raises(ValueError, match="searchsorted: side must be"):
        vk.searchsorted([1], 1, "middle")
    with pytest.raises(ValueError, match=r"a must have one dimension, not shape \(1, 1\)"):
        vk.searchsorted([[1]], 1)
    with pytest.raises(ValueError, match=r"sorter has shape \(1,\) but a has \(2,\)"):
        vk.searchsorted([1, 2], 1, sorter=[0])
    with pytest.raises(IndexError):
        vk.searchsorted([1, 2], 1, sorter=[0, 2])
    with (
        vk.set_default_dtype("float32"),
        pytest.raises(TypeError, match="searchsorted: no integer dtype holds both"),
    ):
        vk.searchsorted(vk.zeros(2, "uint64"), vk.zeros(2, "int8"))
