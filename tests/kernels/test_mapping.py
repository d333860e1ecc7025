"""The elementwise kernel's ways through memory, each against NumPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst

import vkops as vk
from tests.support import LAYOUTS, SIZES, assert_same, launches, on_device, sample
from vkops._kernels.elementwise.mapping import MAX_RANK, TUNED_SIZE
from vkops._runtime import launch

ROWS = TUNED_SIZE // 128 + 3


@pytest.mark.parametrize("dtype", SIZES)
@pytest.mark.parametrize(
    ("shape", "other", "layout", "path"),
    [
        ((ROWS * 128 + 1,), (ROWS * 128 + 1,), "contiguous", "read_flat"),
        ((ROWS, 128), (128,), "contiguous", "read_rows"),
        ((ROWS, 128), (ROWS, 1), "contiguous", "read_repeated"),
        ((ROWS, 129), (129,), "contiguous", "read_strided"),
        ((ROWS, 132), (ROWS, 132), "transposed", "write_"),
    ],
)
def test_each_fast_path(dtype, shape, other, layout, path):
    a, b = sample(shape, dtype), sample(other, dtype, seed=1)
    x, y = vk.asarray(a), on_device(b, layout)
    assert_same(x + y, a + b)
    assert path in launches(vk.add, x, y)[0]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("shape", [(3, 5), (ROWS, 128)])
def test_a_write_to_a_view_touches_nothing_else(layout, shape):
    a, b = sample(shape, "uint8"), sample(shape, "uint8", seed=1)
    x = on_device(a, layout)
    x[1:, :-1] += vk.asarray(b)[1:, 1:]
    a[1:, :-1] += b[1:, 1:]
    assert_same(x, a)


@pytest.mark.parametrize("rank", [MAX_RANK, MAX_RANK + 1, 9, 15])
def test_axes_that_do_not_merge_up_to_and_above_the_kernels_rank(rank):
    a, b = sample((2,) * (rank - 1) + (3,), "int32"), sample((3,) + (2,) * (rank - 1), "int32", 1)
    assert_same(vk.asarray(a) + vk.asarray(b).T, a + b.T)


def test_rank_32():
    a = sample((2, 1, 1, 1) * 8, "int32")
    b = a.T[..., ::-1]
    assert_same(vk.asarray(a) + vk.asarray(a).T[..., ::-1], a + b)


@given(npst.mutually_broadcastable_shapes(num_shapes=2, max_dims=6, min_side=0), st.data())
def test_any_shapes_and_layouts(shapes, data):
    a, b = (sample(shape, "int16", seed) for seed, shape in enumerate(shapes.input_shapes))
    x, y = (on_device(each, data.draw(st.sampled_from(LAYOUTS))) for each in (a, b))
    assert_same(x - y, a - b)


def test_more_workgroups_than_one_axis_of_a_grid_holds():
    size = (launch.MAX_GROUPS + 2) * 256 * 4 + 1
    a = np.resize(np.arange(251, dtype="uint8"), size)
    assert_same(vk.astype(vk.asarray(a), "int32")[-5000:], a[-5000:].astype("int32"))


@pytest.mark.parametrize("size", [7, 200])
def test_an_operand_that_overlaps_the_target_is_read_first(size):
    a = sample((size, size), "int32")
    x = vk.asarray(a)
    for each in (a, x):
        each[1:] += each[:-1]
        each += each.T
        each -= each[0]
        each[:, ::-1] = each
    assert_same(x, a)


def test_a_new_shape_or_scalar_makes_no_pipeline():
    x = vk.asarray(sample(100, "float32"))
    x[:3] * 2.0
    made = vk._runtime.kernel._pipeline.cache_info().misses
    for size in range(4, 100, 7):
        x[:size] * (size / 3)
    assert vk._runtime.kernel._pipeline.cache_info().misses == made
