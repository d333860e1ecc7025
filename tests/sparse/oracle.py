"""Runs one expression on SciPy's sparse arrays and on ours, and compares all that shows."""

import warnings

import numpy as np
import scipy.sparse

import vkops as vk
from vkops import sparse


def cells(shape, seed=0, dtype="float32", density=0.4):
    """A dense array of small whole numbers, so that any order of adding is exact."""
    rng = np.random.default_rng(seed)
    values = rng.integers(-3, 4, shape)
    if np.dtype(dtype).kind == "c":
        values = values + 1j * rng.integers(-3, 4, shape)
    return (values * (rng.random(shape) < density)).astype(dtype)


def assert_like(ours, theirs, exact_entries=True):
    """The same class, shape, dtype and cells; and the same stored entries."""
    if isinstance(theirs, (tuple, list)):
        for pair in zip(ours, theirs, strict=True):
            assert_like(*pair, exact_entries)
    elif scipy.sparse.issparse(theirs):
        name = type(theirs).__name__
        assert type(ours).__name__ == name.replace("dia", "csr").replace("bsr", "coo")
        assert_like(ours.toarray(), theirs.toarray())
        if exact_entries and ours.format == theirs.format:
            assert ours.nnz == theirs.nnz
            if ours.format != "coo":
                assert ours.indptr.tolist() == theirs.indptr.tolist()
                if ours.has_canonical_format:
                    theirs = theirs.sorted_indices()
                assert_like((ours.indices, ours.data), (theirs.indices, theirs.data))
    elif isinstance(theirs, (np.ndarray, np.generic)):
        assert isinstance(ours, vk.Array)
        assert ours.shape == theirs.shape
        both_integers = ours.dtype.kind == theirs.dtype.kind == "i"
        assert both_integers or ours.dtype == theirs.dtype
        np.testing.assert_allclose(np.asarray(ours), np.asarray(theirs), rtol=1e-6)
    else:
        assert ours == theirs


def compare(program, exact_entries=True):
    """`program(module)` gives the same for `vkops.sparse` as for `scipy.sparse`."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        theirs = program(scipy.sparse)
    assert_like(program(sparse), theirs, exact_entries)
