"""Random entries, and the dense array that they stand for."""

import numpy as np

from tests.support import sample


def entries(shape, sparse_axes, nnz, dtype="float32"):
    """Indices and values. Floats are small whole numbers, so that any order of adding is exact."""
    indices = np.random.default_rng(0).integers(0, shape[:sparse_axes], (nnz, sparse_axes))
    values = sample((nnz, *shape[sparse_axes:]), dtype)
    return indices, values.round() if values.dtype.kind in "fc" else values


def dense_of(indices, values, shape):
    dense = np.zeros(shape, values.dtype)
    np.add.at(dense, tuple(indices.T), values)
    return dense
