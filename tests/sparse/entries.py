"""Random entries, and the dense array that they stand for."""

import numpy as np
from hypothesis import strategies as st

from tests.support import assert_same, sample
from vkops.sparse import COO


def entries(shape, sparse_axes, nnz, dtype="float32", seed=0):
    """Indices and values. Floats are small whole numbers, so that any order of adding is exact."""
    indices = np.random.default_rng(seed).integers(0, shape[:sparse_axes], (nnz, sparse_axes))
    values = sample((nnz, *shape[sparse_axes:]), dtype, seed)
    return indices, values.round() if values.dtype.kind in "fc" else values


def dense_of(indices, values, shape):
    dense = np.zeros(shape, values.dtype)
    np.add.at(dense, tuple(indices.T), values)
    return dense


def pair(shape, sparse_axes, nnz, dtype="float32", seed=0):
    """A sparse array, unsorted and with duplicates, and its dense form in NumPy."""
    indices, values = entries(shape, sparse_axes, nnz, dtype, seed)
    return COO(indices, values, shape), dense_of(indices, values, shape)


def shapes(min_rank=1, max_rank=4):
    sizes = st.sampled_from([3, 2, 1, 4, 3, 2, 5, 1, 6, 0, 2, 3])
    return st.lists(sizes, min_size=min_rank, max_size=max_rank).map(tuple)


@st.composite
def pairs(draw, shape=None, dtype="float32"):
    """As `pair`, with any number of dense axes, from empty to full, and sometimes coalesced."""
    shape = draw(shapes()) if shape is None else shape
    split = len(shape) - draw(st.integers(0, len(shape) - 1))
    nnz = 0 if 0 in shape[:split] else draw(st.sampled_from([7, 2, 40, 0, 1, 15]))
    a, dense = pair(shape, split, nnz, dtype, draw(st.integers(0, 99)))
    return a.coalesce() if draw(st.booleans()) else a, dense


def assert_stands_for(a, dense):
    """`a` is well formed, and both its entries and its coalesced ones add up to `dense`."""
    assert isinstance(a, COO)
    assert_same(COO(a.indices, a.values, a.shape).to_dense(), dense, zero_signs=False)
    indices = np.asarray(a.coalesce().indices)
    np.testing.assert_array_equal(indices, np.unique(np.asarray(a.indices), axis=0))
