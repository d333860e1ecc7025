import copy
import pickle

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st

import vkops as vk
from tests.sparse.entries import assert_stands_for, dense_of, entries, pair, pairs
from tests.support import assert_same, on_device
from vkops import sparse
from vkops.sparse import COO

# Pickles as releases wrote them. Add to these, and never change one.
STORED = [
    (
        "80049577000000000000008c0c766b6f70732e737061727365948c095f756e7069636b6c65949394284b018c"
        "05766b6f70739468019394284b018c033c6934944b024b028694431001000000000000000000000002000000"
        "94749452946804284b018c033c6932944b0285944304fdff070094749452944b024b038694749452942e"
    ),
]


@given(pairs(), st.data())
def test_from_dense_stores_the_blocks_that_are_not_zero(given, data):
    dense = given[1]
    split = data.draw(st.integers(1, dense.ndim))
    a = sparse.from_dense(on_device(dense, "transposed"), split)
    assert_same(a.indices, np.argwhere(dense.any(tuple(range(split, dense.ndim)))).astype("int32"))
    assert_stands_for(a, dense)


def test_from_dense_keeps_nan():
    assert_same(sparse.from_dense([0, np.nan, -0.0, 2]).values, np.float64([np.nan, 2]))
    with pytest.raises(ValueError, match=r"from 1 to the rank of shape \(\)"):
        sparse.from_dense(1.0)


@pytest.mark.parametrize("kind", ["array", "matrix"])
@pytest.mark.parametrize("form", ["coo", "csr", "csc", "bsr", "dia", "dok", "lil"])
def test_from_every_scipy_format(form, kind):
    dense = pair((6, 8), 2, 12, "float64")[1]
    assert_stands_for(sparse.from_scipy(getattr(scipy.sparse, f"{form}_{kind}")(dense)), dense)


@given(pairs())
def test_to_scipy_and_back(given):
    a, dense = given
    np.testing.assert_array_equal(a.to_scipy().toarray(), dense, strict=True)
    assert_stands_for(sparse.from_scipy(a.to_scipy()), dense)


def test_what_scipy_cannot_exchange():
    with pytest.raises(TypeError, match="expected a SciPy sparse array, not ndarray"):
        sparse.from_scipy(np.eye(2))
    with pytest.raises(TypeError, match="cannot hold float16"):
        pair((2, 2), 2, 1, "float16")[0].to_scipy()


@pytest.mark.parametrize(
    "shape", [(40, 50), (2**16, 2**16), (2**31, 2**31, 3), (3, 2**40), (2**62, 5, 2**62)]
)
def test_coalesce_is_scipys_sum_duplicates(shape):
    rng = np.random.default_rng(1)
    ends = [[0, 1, size // 2, size - 2, size - 1, *rng.integers(0, size, 9)] for size in shape]
    indices = np.stack([rng.choice(each, 5000) for each in ends], 1)
    values = rng.integers(-9, 9, 5000).astype("float32")
    want = scipy.sparse.coo_array((values, tuple(indices.T)), shape)
    want.sum_duplicates()
    got = COO(indices, values, shape).coalesce()
    np.testing.assert_array_equal(np.asarray(got.indices).T, want.coords)
    assert_same(got.values, want.data, zero_signs=False)


@pytest.mark.parametrize("dtype", ["bool", "int64"])
def test_coalesce_adds_in_the_dtype(dtype):
    a, dense = pair((3, 4, 2), 2, 100, dtype)
    assert_stands_for(a.coalesce(), dense)


@pytest.mark.parametrize(
    ("values", "dtype", "want"),
    [
        (np.float32([0.5, 0.75]), "int32", 1),
        (np.float32([1e6, -1e6]), "float16", 0),
        (np.array([True, True]), "float32", 1),
        (np.int8([100, 100]), "int32", -56),
    ],
)
def test_astype_converts_the_sum_of_duplicates(values, dtype, want):
    assert_stands_for(sparse.astype(COO([[1], [1]], values, 2), dtype), np.array([0, want], dtype))


@pytest.mark.parametrize(
    "duplicate", [copy.copy, copy.deepcopy, lambda a: a.astype(a.dtype), lambda a: +a]
)
def test_copies_have_their_own_values(duplicate):
    a, dense = pair((3, 4), 2, 5)
    twin = duplicate(a)
    a.values[...] = 0
    assert_stands_for(twin, dense)


@pytest.mark.parametrize("stored", STORED)
def test_stored_pickles_open(stored):
    a = pickle.loads(bytes.fromhex(stored))
    assert_stands_for(a, np.int16([[0, 0, 7], [-3, 0, 0]]))


def test_the_format_has_not_changed_without_a_stored_example():
    a = COO([[1, 0], [0, 2]], np.int16([-3, 7]), (2, 3))
    assert pickle.dumps(a, protocol=4).hex() in STORED


@pytest.mark.parametrize("protocol", [2, 5])
def test_pickles_keep_entries_and_requires_grad(protocol):
    indices, values = entries((5, 2**40, 2), 2, 9)
    a = COO(indices, vk.asarray(values, requires_grad=True), (5, 2**40, 2))
    b = pickle.loads(pickle.dumps(a, protocol))
    assert (b.shape, b.values.requires_grad) == (a.shape, True)
    assert_same(b.indices, indices)
    assert_same(b.values, values)


def test_a_later_or_a_damaged_pickle_is_refused():
    with pytest.raises(pickle.UnpicklingError, match=r"format 3.*upgrade vkops"):
        sparse._unpickle(3, "anything")
    with pytest.raises(IndexError, match="outside shape"):
        sparse._unpickle(1, vk.asarray([[7]]), vk.ones(1), (3,))


@pytest.mark.parametrize(("dtype", "repeats"), [("int8", 2), ("float32", 32), ("float32", 33)])
def test_to_dense_adds_duplicates_across_tiles(dtype, repeats):
    indices, values = entries((90, 70), 2, 1500, dtype)
    indices[indices[:, 0] == 29, 0] = 30
    indices[:repeats] = 29, 18  # the first cell of the second tile
    got = sparse.COO(indices, values, (90, 70)).to_dense()
    assert_same(got, dense_of(indices, values, (90, 70)))
