"""Views against NumPy's own, with no device."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst

from vkops import _layout
from vkops._core.indexer import divisor

DTYPE = np.dtype("int32")


def offsets(view):
    """The element of its memory that each place of a view shows."""
    grids = np.indices(view.shape)
    return view.offset + sum((g * s for g, s in zip(grids, view.strides, strict=True)), np.int64(0))


@st.composite
def views(draw):
    shape = draw(npst.array_shapes(min_dims=0, max_dims=5, max_side=4))
    view = _layout.contiguous(shape, DTYPE)
    for axis, size in enumerate(shape):
        kept = range(size)[draw(st.slices(size) | st.just(slice(None)))] or range(size)
        view = view.sliced(axis, kept.start, len(kept), kept.step)
    return view.transposed(draw(st.permutations(range(len(shape)))))


@given(views())
def test_merged_axes_visit_the_same_elements(view):
    (merged,) = _layout.merge_views([view])
    assert offsets(merged).ravel().tolist() == offsets(view).ravel().tolist()
    assert merged.ndim == 1 or not view.is_contiguous


@given(views(), st.data())
def test_a_reshape_is_a_view_exactly_where_numpys_is(view, data):
    first = data.draw(st.sampled_from([n for n in range(1, 1025) if view.size % n == 0]))
    shape = (first, 1, view.size // first)
    memory = np.arange(1024, dtype=DTYPE)
    theirs = np.ndarray(view.shape, DTYPE, memory, 4 * view.offset, [4 * s for s in view.strides])
    ours = view.reshaped(shape)
    assert (ours is not None) == np.shares_memory(theirs.reshape(shape), memory)
    assert ours is None or np.array_equal(offsets(ours), theirs.reshape(shape))


@given(views())
def test_extent_and_split_offset(view):
    assert view.extent() == (4 * offsets(view).min(), 4 * offsets(view).max() + 4)
    base, rest = _layout.split_offset(view)
    assert base % 16 == 0
    assert np.array_equal(base // 4 + offsets(rest), offsets(view))


def test_axes_merge_only_where_every_operand_allows():
    shape, strides = _layout.merge_axes((2, 1, 3, 4), [(12, 9, 4, 1), (0, 0, 4, 1)])
    assert (shape, strides) == ((2, 12), [(12, 1), (0, 1)])


@pytest.mark.parametrize("size", [1, 2, 3, 7, 641, 65535, 2**16 + 1, 2**30 + 1, 2**31 - 1])
def test_a_divisor_divides_exactly_below_2_to_the_31(size):
    by, top = divisor(size), 2**31 - 1
    assert by["multiplier"] < 2**32
    for n in (0, size - 1, size, top, top // size * size, top // size * size - 1):
        assert ((n * by["multiplier"] >> 32) + n) >> by["shift"] == n // size
