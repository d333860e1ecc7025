"""Sparse arrays of bfloat16, against their dense forms in float64."""

import pickle

import numpy as np
import pytest

import vkops as vk
from tests.sparse.entries import dense_of, entries
from vkops import sparse
from vkops.sparse import COO

# Past float16's range, and a power of two, so that sums in float32 stay exact.
SCALE = 2.0**20


def pair(shape, nnz, seed=0):
    indices, values = entries(shape, len(shape), nnz, "float64", seed)
    a = COO(indices, (values * SCALE).astype(vk.bfloat16), shape)
    return a, dense_of(indices, values * SCALE, shape)


def whole(*shape):
    return np.random.default_rng(1).integers(-9, 10, shape).astype("float64")


def assert_rounded_once(got, want):
    assert got.dtype == vk.bfloat16
    got, want = (np.asarray(x).astype(vk.bfloat16).astype("float64") for x in (got, want))
    np.testing.assert_array_equal(got, want, strict=True)


@pytest.mark.parametrize("columns", [1, 12])
def test_products_sum_in_float32(columns):
    (a, dense), x = pair((5, 40), 2500), whole(40, columns)
    assert_rounded_once(a @ x.astype(vk.bfloat16), dense @ x)


def test_a_product_with_float16_is_float32():
    (a, dense), x = pair((5, 4), 30), whole(4, 1)
    want = (dense @ x).astype("float32")
    np.testing.assert_array_equal(np.asarray(a @ x.astype("float16")), want, strict=True)


def test_gradients_of_a_product():
    (a, dense), x, g = pair((6, 5), 70), whole(5, 12), whole(6, 12)

    def weighted(values, x):
        return (a.with_values(values) @ x * g.astype(vk.bfloat16)).sum()

    by_values, by_x = vk.grad(weighted, (0, 1))(a.values, vk.asarray(x, vk.bfloat16))
    assert_rounded_once(by_values, (g @ x.T)[tuple(np.asarray(a.indices).T)])
    assert_rounded_once(by_x, dense.T @ g)


def test_duplicates_add_up_in_float32():
    a = COO(np.zeros((1000, 1), int), vk.ones(1000, vk.bfloat16), 2)
    assert_rounded_once(a.to_dense(), [1000, 0])
    assert_rounded_once(a.coalesce().values, [1000])


@pytest.mark.parametrize("name", ["sum", "mean", "max", "min"])
def test_reductions(name):
    a, dense = pair((6, 8), 40)
    assert_rounded_once(getattr(a, name)(1), getattr(dense, name)(1))


def test_ties_share_the_gradient_of_a_maximum():
    a = COO([[0], [1], [2]], vk.asarray([2, 1, 2], vk.bfloat16), 4)
    assert_rounded_once(vk.grad(lambda v: a.with_values(v).max())(a.values), [0.5, 0, 0.5])


@pytest.mark.parametrize(
    "function",
    [
        lambda a: a * 1e6 / 1e6 > 0,
        lambda a: np.maximum(a, -1.0) > 0,
        lambda a: a * vk.bfloat16(2) > 0,
        lambda a: a + a > 0,
    ],
)
def test_elementwise_functions(function):
    a, dense = pair((3, 4), 20)
    np.testing.assert_array_equal(np.asarray(function(a).to_dense()), dense > 0, strict=True)


@pytest.mark.parametrize("function", [lambda a: a + 1, lambda a: a * 3.4e38, lambda a: a / 1e-42])
def test_scalars_are_rounded_before_zeros_are_checked(function):
    with pytest.raises(ValueError, match="would fill the array"):
        function(pair((2, 3), 4)[0])


def test_conversions():
    a, dense = pair((3, 4), 20)
    assert_rounded_once(sparse.from_dense(a.to_dense()).to_dense(), dense)
    assert_rounded_once(sparse.tile(a, (2, 1)).to_dense(), np.tile(dense, (2, 1)))
    assert_rounded_once(pickle.loads(pickle.dumps(a)).to_dense(), dense)
    with pytest.raises(TypeError, match="cannot hold bfloat16"):
        a.to_scipy()


def test_duplicates_add_up_before_they_become_float16():
    a = COO([[0], [0]], vk.asarray([SCALE, -SCALE], vk.bfloat16), 1)
    assert a.astype("float16").to_dense().tolist() == [0]
