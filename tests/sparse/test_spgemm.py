"""Products of two sparse arrays, by each of their three methods."""

import numpy as np
import pytest
import scipy.sparse

import vkops as vk
from tests.gradients import check_gradients
from tests.sparse.entries import assert_stands_for, pair
from tests.sparse.oracle import assert_like, cells
from tests.support import assert_same
from vkops import sparse
from vkops.sparse import _spgemm


def methods_of(a, b):
    with vk.profile() as profile:
        a @ b
    return {
        name for name in ("sparse/merge", "sparse/accumulate", "sort/runs") if name in str(profile)
    }


def with_long_rows(shape, density, seed):
    x = cells(shape, seed, density=density)
    x[[3, -1]] = 1
    return x


@pytest.mark.parametrize(
    ("x", "y", "methods"),
    [
        (cells((400, 90), 0, density=0.04), cells((90, 50), 1, density=0.03), {"sparse/merge"}),
        (cells((30, 40), 0, density=0.8), cells((40, 50), 1, density=0.5), {"sparse/merge"}),
        (cells((3, 300), 0, density=1), cells((300, 30), 1, density=1), {"sparse/accumulate"}),
        (cells((2, 5), 0, density=1), cells((5, 9000), 1, density=0.8), {"sparse/accumulate"}),
        pytest.param(
            cells((2, 6000), 0, density=1),
            cells((6000, 9), 1, density=0.1),
            {"sort/runs"},
            marks=pytest.mark.slow,
        ),
        pytest.param(
            with_long_rows((20, 99), 0.02, 0),
            cells((99, 70), 1, density=1),
            {"sparse/merge", "sparse/accumulate"},
            marks=pytest.mark.slow,
        ),
        (np.float32([[1, 0], [1, 0]]), np.float32([[0, 0], [1, 1]]), {"sparse/merge"}),
        (cells((4, 0)), cells((0, 3)), set()),
    ],
)
def test_each_method_gives_scipys_entries(x, y, methods):
    a, b = sparse.csr_array(x), sparse.csr_array(y)
    assert_like(a @ b, scipy.sparse.csr_array(x) @ scipy.sparse.csr_array(y))
    assert methods_of(a, b) == methods


@pytest.mark.slow
@pytest.mark.parametrize(("dtype", "inner"), [("bool", 7), ("complex64", 400)])
def test_dtypes_duplicates_and_dense_axes(dtype, inner):
    (a, x), (b, y) = pair((5, inner), 2, 9 * inner, dtype), pair((inner, 20), 1, inner, dtype, 1)
    assert_stands_for(a @ b, x @ y)


@pytest.mark.parametrize("room", [2**40, 400])
def test_rows_cross_chunks(room, monkeypatch):
    x, y = cells((12, 30), 0), cells((30, 25), 1)
    monkeypatch.setattr(_spgemm, "CHUNK", 70)
    monkeypatch.setattr(_spgemm, "_room", lambda a: room)
    a, b = (sparse.from_dense(each)._entries for each in (x, y))
    product = sparse.COO._of(_spgemm._in_chunks(a, b, 1e9))
    assert_stands_for(product, x @ y)
    assert product.nnz == np.count_nonzero(abs(x) @ abs(y))


@pytest.mark.slow
def test_sums_are_repeatable_and_keep_nan_to_its_cells():
    rng = np.random.default_rng(0)
    x = (rng.standard_normal((80, 80)) * (rng.random((80, 80)) < 0.3)).astype("float32")
    x[5], x[:, 7], x[2, 3] = 1, 2, np.inf
    a, theirs = sparse.csr_array(x), scipy.sparse.csr_array(x)
    assert_same((a @ a).data, np.asarray((a @ a).data))
    np.testing.assert_allclose((a @ a).toarray(), (theirs @ theirs).toarray(), atol=1e-4)


def test_memory_follows_the_entries_and_not_the_shape():
    n = 2**31 - 1
    a = sparse.COO([[n - 1, 5], [5, n - 1], [9, 5]], np.float32([2, 3, 4]), (n, n))
    assert (a @ a).indices.tolist() == [[5, 5], [9, n - 1], [n - 1, n - 1]]
    assert (a @ a).values.tolist() == [6, 12, 6]


def test_memory_follows_the_result_and_not_the_partial_products():
    a = sparse.csr_array(np.ones((8, 500), "float32"))
    b = sparse.csr_array(np.ones((500, 250), "float32"))
    vk.reset_peak_memory_stats()
    before = vk.memory_stats()["in_use"]
    assert (a @ b).nnz == 2000
    assert vk.memory_stats()["peak_in_use"] - before < 8 * 500 * 250


@pytest.mark.slow
def test_a_product_that_cannot_fit_is_refused():
    ones = np.ones((30_000, 1), "float32")
    with pytest.raises(MemoryError, match=r"at least [89]\d{8} entries"):
        sparse.csr_array(ones) @ sparse.csr_array(ones.T)


@pytest.mark.slow
def test_a_sample_or_a_count_refuses_what_the_bound_lets_by(monkeypatch):
    monkeypatch.setattr(_spgemm, "SAMPLES", 32)
    a = sparse.csr_array(abs(cells((300, 300), density=0.03)))
    nnz = (a @ a).nnz
    for room, message in (nnz // 3, "has about"), (nnz - 1, f"has {nnz} entries"):
        monkeypatch.setattr(_spgemm, "_room", lambda a, room=room: room)
        with pytest.raises(MemoryError, match=message):
            a @ a


def test_a_gradient_reaches_entries_whose_sum_is_zero():
    a, b = sparse.csr_array(np.float32([[1, 1]])), sparse.csr_array(np.float32([[2, 3], [-2, 0]]))
    assert vk.grad(lambda x: (a.with_values(x) @ b).sum())(a.data).tolist() == [5, -2]
    assert vk.grad(lambda y: (a @ b.with_values(y)).sum())(b.data).tolist() == [1, 1, 1]


@pytest.mark.slow
def test_gradients():
    (a, _), (b, _) = pair((4, 5), 2, 12, "complex128"), pair((5, 6), 2, 14, "float64", 1)

    def product(x, y):
        return (a.with_values(x).tocsr() @ b.with_values(y)).toarray()

    check_gradients(product, np.asarray(a.values), np.asarray(b.values), order=2)


def test_jit_refuses_it():
    a = sparse.eye_array(3, dtype="float32")
    with pytest.raises(vk.TraceError, match="sparse @ sparse"):
        vk.jit(lambda a: a @ a)(a)
