import numpy as np
import pytest

import vkops as vk
from tests.sparse.entries import assert_stands_for, pair
from tests.support import assert_close, launches, sample
from vkops import sparse

FUNCTIONS = {
    "products": lambda a, x: x @ a.T @ a + a.T @ (a @ x),
    "a pattern made in the trace": lambda a, x: sparse.tile(a, (2, 1)).reshape(-1, 6) @ x,
    "elementwise": lambda a, x: (abs(a) * x + a).to_dense(),
    "reductions": lambda a, x: a.max(0) + a.T.sum(1),
}


@pytest.mark.parametrize("function", FUNCTIONS.values(), ids=FUNCTIONS)
def test_one_jitted_function_serves_any_pattern(function):
    jitted, x = vk.jit(function), vk.asarray(sample(6, "float32").round())
    distinct = sparse.COO(np.argwhere(np.ones((2, 6))), sample(12, "float32"), (5, 6))
    for a in pair((5, 6), 2, 12)[0], pair((5, 6), 2, 12, seed=1)[0], distinct:
        assert_close(jitted(a, x), np.asarray(function(a, x)), rtol=1e-5, atol=1e-5)


def test_replays_do_not_compress_again():
    (a, dense), x = pair((5, 6), 2, 12), vk.ones(5, "float32")
    for product in vk.jit(lambda _, x: a.T @ x), vk.jit(lambda b, x: b.T @ x):
        assert product(a, x).tolist() == dense.sum(0).tolist()
        assert len(launches(product, a, x)) == 2


def test_each_replay_checks_that_a_float_keeps_the_zeros():
    a, dense = pair((5, 6), 2, 12)
    divide = vk.jit(sparse.divide)
    assert_stands_for(divide(a, 4.0), dense / 4)
    with pytest.raises(ValueError, match="would fill"):
        divide(a, 0.0)


def test_an_op_whose_nnz_depends_on_the_indices_cannot_be_traced():
    a = pair((5, 5), 2, 12)[0]
    for function, name in (sparse.COO.coalesce, "coalesce"), (lambda b: b + b.T, "sparse.add"):
        with pytest.raises(vk.TraceError, match=name):
            vk.jit(function)(a)
