import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import vkops as vk
from tests.sparse.entries import dense_of, entries
from tests.support import LAYOUTS, SIZES, assert_same, golden_cases, on_device
from vkops.sparse import COO, tile


@pytest.mark.parametrize("case", golden_cases("sparse_repeat"))
def test_golden_cases(case):
    got = tile(COO(**case["inputs"], shape=case["args"]["shape"]), case["args"]["repeats"])
    assert_same(got.indices, case["outputs"]["indices"].astype("int32"))
    assert_same(got.values, case["outputs"]["values"])
    assert_same(got.to_dense(), case["outputs"]["dense"])


@given(st.data())
def test_tile_is_numpys_seen_densely(data):
    shape = tuple(data.draw(st.lists(st.integers(1, 4), min_size=1, max_size=4)))
    reps = data.draw(st.lists(st.sampled_from([2, 1, 3, 1, 2, 0]), max_size=5))
    indices, values = entries(
        shape, data.draw(st.integers(1, len(shape))), data.draw(st.integers(0, 9))
    )
    got = tile(COO(indices, values, shape), reps)
    assert_same(got.to_dense(), np.tile(dense_of(indices, values, shape), reps))


def assert_tiled(a, reps):
    indices, values, split = np.asarray(a.indices), np.asarray(a.values), a.indices.shape[1]
    cells = np.array(list(np.ndindex(*reps[:split])))
    moved = (cells[:, None] * a.shape[:split] + indices).reshape(-1, split)
    got = tile(a, reps)
    assert got.shape == tuple(size * count for size, count in zip(a.shape, reps, strict=True))
    assert_same(got.indices, moved.astype("int64" if max(got.shape) > 2**31 else "int32"))
    assert_same(got.values, np.tile(values, (len(cells), *reps[split:])))


@pytest.mark.parametrize("reps", [(2, 1), (1, 2), (1, 1), (7, 5)])
@pytest.mark.parametrize("nnz", [1, 6, 128, 2051])
def test_entries_come_tile_by_tile(reps, nnz):
    assert_tiled(COO(*entries((50, 70), 2, nnz), (50, 70)), reps)


@pytest.mark.parametrize("dtype", SIZES)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_values_of_any_size_and_layout(dtype, layout):
    indices, values = entries((5, 6, 7, 8), 3, 1025, dtype)
    assert_tiled(COO(indices, on_device(values, layout), (5, 6, 7, 8)), (2, 1, 3, 2))


@pytest.mark.parametrize("size", [2**30, 2**31, 2**32 - 1, 2**40 + 1])
def test_indices_widen_when_an_axis_outgrows_int32(size):
    assert_tiled(COO([[size - 1, 1], [0, 2]], [1.0, 2.0], (size, 3)), (5, 2))


def test_bad_arguments():
    a = COO([[0]], [1.0], (2**40,))
    with pytest.raises(ValueError, match="cannot be negative"):
        tile(a, -1)
    with pytest.raises(TypeError):
        tile(a, 1.5)
    with pytest.raises(ValueError, match=r"fewer than 2\^63"):
        tile(a, 2**23)
    with pytest.raises(TypeError, match="expected a COO array, not Array"):
        tile(vk.zeros(3), 2)
