import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st

import vkops as vk
from tests.sparse.entries import pair, pairs, shapes
from tests.support import LAYOUTS, ROOT, assert_same, launches, on_device, run_command, sample
from vkops import sparse
from vkops._kernels.sparse import product as sparse_product
from vkops._runtime.kernel import workgroup_of
from vkops.sparse import COO


def whole(shape, dtype="float32"):
    """Values for which any order of adding is exact."""
    values = sample(shape, dtype, seed=5)
    return values.round() if values.dtype.kind in "fc" else values


def assert_product(got, want):
    assert_same(got, want, zero_signs=False)


@given(pairs(), st.data())
def test_any_ranks_in_either_order(given, data):
    a, dense = given
    others = data.draw(shapes(0, 1 if a.ndim > 2 else 2))
    x = whole((*others[:-1], a.shape[-1], *others[-1:]))
    assert_product(a @ vk.asarray(x), dense @ x)
    x = whole((*others, a.shape[-2:][0]))
    assert_product(x @ a, x @ dense)


ROW_LENGTHS = {
    "single entries": [1] * 4100,
    "short and empty": np.random.default_rng(0).integers(0, 4, 3000),
    "one huge row": [0, 3, 40000, 0, 1, 0],
    "ending with the workgroups": [2048, 8, 2040, 4096, 256, 256, 1536],
    "power law": np.random.default_rng(0).permutation(5000 // np.arange(1, 2000)),
}


@pytest.mark.parametrize("lengths", ROW_LENGTHS.values(), ids=ROW_LENGTHS)
@pytest.mark.parametrize("columns", [(), (3,), (64,)])
def test_rows_of_any_lengths_against_scipy(lengths, columns):
    rows = np.repeat(np.arange(len(lengths)), lengths)
    indices = rows, np.random.default_rng(0).integers(0, 99, rows.size)
    matrix = scipy.sparse.coo_array((whole(rows.size), indices), (len(lengths), 99))
    a, x, y = sparse.from_scipy(matrix), whole((99, *columns)), whole((*columns, len(lengths)))
    assert_product(a @ x, matrix @ x)
    assert_product(y @ a, y @ matrix)


@pytest.mark.parametrize("columns", [(), (4,)])
def test_rows_whose_carries_fill_several_workgroups(columns):
    tile = workgroup_of("sparse/product", vk.default_device()) * sparse_product.LANES
    rows = np.repeat(np.arange(5), [3 * tile + 1, 530 * tile, 7, 240 * tile, 2 * tile])
    indices = rows, np.arange(rows.size) % 99
    matrix = scipy.sparse.coo_array((whole(rows.size), indices), (5, 99))
    a, x = COO(np.stack(indices, 1), matrix.data, matrix.shape), whole((99, *columns))
    assert_product(a @ x, matrix @ x)
    assert len(launches(a.__matmul__, vk.asarray(x))) == 3


@pytest.mark.parametrize(("columns", "carried"), [(263, sparse_product.CARRIED_SUMS), (265, 300)])
def test_more_columns_than_a_workgroup_takes(columns, carried, monkeypatch):
    monkeypatch.setattr(sparse_product, "CARRIED_SUMS", carried)
    (a, dense), x = pair((9, 7), 2, 700), whole((7, columns))
    assert_product(a @ x, dense @ x)


@pytest.mark.parametrize("dtype", ["bool", "int8", "int64", "float16", "complex128"])
def test_dtypes(dtype):
    a, dense = pair((50, 40), 2, 2500, dtype)
    x = whole((40, 4), dtype)
    assert_product(a @ x, dense @ x)


def test_duplicates_add_up_before_they_are_promoted():
    assert_product(COO([[0, 0], [0, 0]], [True, True], (1, 1)) @ [0.5], np.float64([0.5]))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(layout):
    (a, dense), x = pair((9, 7), 2, 50), whole((7, 4))
    a = a.coalesce()
    a = a.with_values(on_device(np.asarray(a.values), layout))
    assert_product(a @ on_device(x, layout), dense @ x)


def test_infinities_reach_only_rows_with_an_entry_in_their_column():
    a = COO([[0, 1], [1, 0], [3, 2]], np.float32([1, 2, 3]), (4, 3))
    assert_product(a @ np.float32([np.inf, 1, np.nan]), np.float32([1, np.inf, 0, np.nan]))


def test_more_than_2_to_the_32_cells():
    a = COO([[99999, 0], [5, 99999]], [2.0, 3.0], (100000, 100000))
    x = np.arange(1, 100001, dtype="float32")
    assert_product(a @ x, a.to_scipy() @ x)


def test_the_compressed_form_is_built_once_for_a_pattern_and_its_transpose():
    a, x = pair((9, 9), 2, 50)[0], vk.ones(9, "float32")
    assert any("sort" in name for name in launches(lambda: (a @ x, x @ a)))
    again = launches(lambda: (a @ x, a.T @ x, x @ a.T, (a * 2) @ x))
    assert not any("sort" in name or "scan" in name for name in again)


@pytest.mark.parametrize("ordered", [False, True])
def test_a_product_sees_every_change_of_the_values(ordered):
    a, x = pair((9, 7), 2, 50)[0], vk.asarray(whole(7))
    a = a.coalesce() if ordered else a
    jitted = vk.jit(sparse.matmul)
    products = lambda: a @ x, vk.jit(lambda: a @ x), lambda: jitted(a, x)
    for _ in range(2):
        for product in products:
            assert_product(product(), a.to_scipy() @ np.asarray(x))
        a.values[::3] = 5
        a.values *= 2


def test_indices_cannot_be_changed():
    (a, dense), x = pair((9, 7), 2, 50), whole(7)

    def spoil(b):
        b.indices[0] = 10**6

    for write in spoil, vk.jit(spoil), vk.jit(lambda b: spoil(sparse.tile(b, 2))):
        for b in a, a.T, a.coalesce(), vk.jit(lambda b: b)(a):
            with pytest.raises(ValueError, match="read-only"):
                write(b)
    b, indices = vk.jit(lambda b: (b, b.indices))(a)
    indices[...] = 10**6
    assert_product(a @ x, dense @ x)
    assert_product(b @ x, dense @ x)


def test_bad_arguments():
    a = pair((2, 3), 2, 4)[0]
    with pytest.raises(ValueError, match=r"shapes \(2, 3\) and \(2,\) do not match"):
        a @ vk.ones(2)
    with pytest.raises(ValueError, match=r"shapes \(\) and \(2, 3\) do not match"):
        2.0 @ a
    with pytest.raises(ValueError, match="more than two axes"):
        a.reshape(1, 2, 3) @ a.T
    with pytest.raises(ValueError, match="only one operand may have more than two axes"):
        a.reshape(1, 2, 3) @ vk.ones((1, 3, 2))
    with pytest.raises(MemoryError):
        COO([[0, 0]], [1.0], (2**40, 2)) @ vk.ones(2)


def test_the_pagerank_example():
    assert "match SciPy's" in run_command(ROOT / "examples/pagerank.py", "--pages", 3000).stdout
