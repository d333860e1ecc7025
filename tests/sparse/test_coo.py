import numpy as np
import pytest

import vkops as vk
from tests.sparse.entries import dense_of, entries
from tests.support import DTYPES, INTEGERS, LAYOUTS, assert_same, on_device
from vkops.sparse import COO


@pytest.mark.parametrize("dtype", DTYPES)
def test_duplicates_add_up(dtype):
    indices, values = entries((3, 4, 2), 2, 300, dtype)
    a = COO(indices, values, (3, 4, 2))
    assert (a.shape, a.ndim, a.nnz, a.dtype) == ((3, 4, 2), 3, 300, dtype)
    assert_same(a.to_dense(), dense_of(indices, values, a.shape))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_entries_in_any_layout(layout):
    indices, values = entries((5, 6, 3, 2), 2, 20)
    a = COO(on_device(indices, layout), on_device(values, layout), (5, 6, 3, 2))
    assert_same(a.indices, indices.astype("int32"))
    assert_same(a.values, values)
    assert_same(a.to_dense(), dense_of(indices, values, a.shape))


@pytest.mark.parametrize("dtype", INTEGERS)
@pytest.mark.parametrize("place", [np.asarray, vk.asarray])
def test_indices_are_stored_as_int32_unless_an_axis_needs_more(dtype, place):
    indices = np.array([[1, 127], [0, 3]], dtype)
    assert_same(COO(place(indices), [1, 2], (2, 2**31)).indices, indices.astype("int32"))
    assert_same(COO(place(indices), [1, 2], (2, 2**31 + 1)).indices, indices.astype("int64"))


@pytest.mark.parametrize(
    ("dtype", "bad"),
    [("int32", 4), ("int8", -1), ("uint32", 2**32 - 1), ("int64", 2**32), ("uint64", 2**63 + 1)],
)
@pytest.mark.parametrize("place", [np.asarray, vk.asarray])
def test_an_index_outside_the_shape_is_refused_by_name(dtype, bad, place):
    indices = np.array([[0, 0], [4, 3], [2, bad], [9, 9]], dtype)
    with pytest.raises(IndexError, match=rf"entry 2 has index \(2, {bad}\).*shape \(5, 4\)"):
        COO(place(indices), np.ones(4), (5, 4))


def test_indices_are_copied():
    indices = vk.asarray(np.array([[1]], "int32"))
    a = COO(indices, [2.0], 3)
    indices[...] = 2
    assert_same(a.to_dense(), np.array([0, 2, 0], "float64"))


def test_no_entries():
    assert_same(COO([], [], (2, 3)).to_dense(), np.zeros((2, 3), "float64"))
    empty = COO(vk.zeros((0, 1), "int32"), np.zeros((0, 3), "uint8"), (0, 3))
    assert_same(empty.to_dense(), np.zeros((0, 3), "uint8"))
    assert repr(empty) == "COO(shape=(0, 3), dtype=uint8, nnz=0)"


def test_bad_arguments():
    with pytest.raises(TypeError, match="indices must be integers, not float64"):
        COO([[0.5]], [1], (3,))
    with pytest.raises(ValueError, match=r"must have shape \(nnz, S\).*not \(2,\)"):
        COO([0, 1], [1, 2], (3,))
    with pytest.raises(ValueError, match=r"values must have shape \(1, 4\), not \(1,\)"):
        COO([[0]], [1], (3, 4))
    with pytest.raises(ValueError, match="negative"):
        COO([[0]], [1], (-3,))
    with pytest.raises(MemoryError):
        COO([[0, 0]], [1], (2**20, 2**20)).to_dense()
    with pytest.raises(TypeError, match="to_dense"):
        np.asarray(COO([[0]], [1], (3,)))
