import numpy as np
import pytest

import vkops as vk
from tests.gradients import check_gradients
from tests.sparse.entries import pair
from tests.support import assert_close, assert_same, launches, sample
from vkops import sparse
from vkops._kernels.sparse import product as sparse_product
from vkops.sparse import COO

# Row 0 is full, row 1 has a duplicate, and row 2 is empty.
INDICES = [[1, 2], [0, 1], [0, 0], [3, 1], [1, 2], [0, 2], [1, 0]]
VALUES, OTHER = sample(7, "float64"), sample((4, 3), "float64", 1)

FUNCTIONS = {
    "matrix times vector": lambda a, x: a @ x[0],
    "matrix times matrix": lambda a, x: a @ x.T,
    "dense times matrix": lambda a, x: x.T @ a,
    "vector times dense": lambda a, x: a.reshape(12) @ x.reshape(12, 1),
    "coalesce": lambda a, x: a.coalesce().values,
    "unary": lambda a, x: sparse.tanh(a).to_dense(),
    "by dense": lambda a, x: (a * x[0] / (1 + x * x)).to_dense(),
    "two patterns": lambda a, x: (a * sparse.from_dense(vk.triu(x)) - a.reshape(3, 4).T).to_dense(),
    "concat": lambda a, x: sparse.concat([a, sparse.from_dense(x, 1)], 1).to_dense(),
    "concat of blocks": lambda a, x: sparse.concat([sparse.from_dense(x, 1)] * 2, 1).to_dense(),
    "sum": lambda a, x: a.sum(1) * a.mean(),
    "prod": lambda a, x: a.prod(1),
    "extremes": lambda a, x: a.max(1) * sparse.min(a, 1, keep_sparse=True).to_dense(),
    "sum of squares": lambda a, x: sparse.sum_of_squares(a, 0),
    "logsumexp": lambda a, x: sparse.logsumexp(a, 1),
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_derivatives_by_values_and_dense_operands(name):
    a, order = COO(INDICES, VALUES, (4, 3)), 2 if "matrix" in name else 1
    check_gradients(lambda v, x: FUNCTIONS[name](a.with_values(v), x), VALUES, OTHER, order=order)


@pytest.mark.parametrize("name", ["max", "min", "prod"])
def test_ties_and_zeros_get_the_gradients_of_the_dense_array(name):
    cells = np.argwhere([[1, 1, 1], [1, 1, 0], [1, 1, 1], [1, 1, 1]])
    a = COO(cells, np.float64([2, 2, 1, 0, -1, 0, 3, 4, 0, 0, 5]), (4, 3))
    got = vk.grad(lambda v: getattr(a.with_values(v), name)(1).sum())(a.values)
    want = vk.grad(lambda v: getattr(a.with_values(v).to_dense(), name)(1).sum())(a.values)
    assert_close(got, np.asarray(want), rtol=1e-12)


def test_prod_has_second_derivatives_at_zeros():
    a = sparse.from_dense(np.ones((2, 3)))
    check_gradients(lambda v: a.with_values(v).prod(1), [0, 2, 3, 0, 0, 5], order=2)


@pytest.mark.parametrize(
    ("columns", "dtype"), [(0, "float32"), (70, "float32"), (2100, "float32"), (4, "float16")]
)
def test_the_gradient_of_the_values_for_any_width(columns, dtype, monkeypatch):
    monkeypatch.setattr(sparse_product, "MAX_SAMPLED_COLUMNS", 2048)
    a = pair((6, 5), 2, 70, dtype)[0]
    x, g = (sample((rows, columns), dtype, rows).round() for rows in (5, 6))
    a.values.requires_grad_()
    (a @ x).backward(vk.asarray(g))
    assert_same(a.values.grad, (g @ x.T)[tuple(np.asarray(a.indices).T)], zero_signs=False)


def test_a_jitted_training_step_sorts_nothing():
    def gradients(a, x):
        return vk.grad(lambda v, x: ((a.with_values(v) @ x) ** 2).sum(), (0, 1))(a.values, x)

    step, x = vk.jit(gradients), vk.asarray(sample((7, 4), "float32").round())
    for seed in 0, 1:
        a, dense = pair((9, 7), 2, 20, seed=seed)
        by_values, by_x = step(a, x)
        g = 2 * dense @ np.asarray(x)
        cells = tuple(np.asarray(a.indices).T)
        assert_same(by_values, (g @ np.asarray(x).T)[cells], zero_signs=False)
        assert_same(by_x, dense.T @ g, zero_signs=False)
        assert not any("sort" in name for name in launches(step, a, x))


def test_a_jitted_step_trains_the_values_in_place():
    a, x = COO([[0, 1], [1, 0]], vk.asarray([8.0, 4.0], requires_grad=True), (2, 2)), vk.ones(2)

    @vk.jit
    def step(b):
        ((b @ x) ** 2).sum().backward()
        with vk.no_grad():
            b.values -= b.values.grad / 4
        b.values.grad = None

    step(a)
    step(a)
    assert (a.values.tolist(), a.values.requires_grad) == ([2, 1], True)
