import operator

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import vkops as vk
from tests.sparse.entries import assert_stands_for, pair, pairs, shapes
from tests.support import assert_close
from vkops import sparse
from vkops.sparse import COO, _math

UNARY = sorted(
    {*_math.__all__} - {"add", "subtract", "multiply", "divide", "maximum", "minimum", "pow"}
)


@pytest.mark.parametrize("name", UNARY)
def test_unary_functions_see_the_sum_of_duplicates(name):
    a = COO([[2], [0], [2], [3]], np.float32([1.5, 0.25, -0.75, -2.5]), 5)
    dense = np.float32([0.25, 0, 0.75, -2.5, 0])
    bounds = (-1, 0.5) if name == "clip" else ()
    with np.errstate(invalid="ignore"):
        want = getattr(np, name)(dense, *bounds)
    assert_close(getattr(sparse, name)(a, *bounds).to_dense(), want, rtol=1e-6)


@pytest.mark.parametrize(
    "function",
    [
        lambda a: -a * 3,
        lambda a: np.float32(2) * abs(a) / 4,
        lambda a: a**2 // 3 % 5,
        lambda a: (a > 1) | (a <= -2),
        lambda a: 0 - (0 + a),
        lambda a: np.maximum(np.absolute(a), -1),
        lambda a: a * a,
    ],
)
def test_operators_and_ufuncs_with_scalars(function):
    a, dense = pair((4, 5, 2), 2, 30)
    assert_stands_for(function(a), function(dense))


@pytest.mark.parametrize(
    "function",
    [
        lambda a: a + 1,
        lambda a: 1 / a,
        lambda a: a / 0,
        lambda a: a * np.inf,
        lambda a: a.astype("float16") * 1e6,
        lambda a: a**0,
        lambda a: a == 0,
        lambda a: a / a,
        lambda a: np.exp(a),
        lambda a: sparse.clip(a, 1, 2),
        lambda a: a + vk.ones(3),
        lambda a: np.ones(3) / a,
    ],
)
def test_an_op_that_would_fill_the_array_says_to_call_to_dense(function):
    with pytest.raises(ValueError, match=r"would fill the array; call \.to_dense\(\)"):
        function(pair((2, 3), 2, 4)[0])


def test_a_comparison_with_a_0_d_array_asks_for_its_item():
    a, dense = pair((2, 3), 2, 4)
    with pytest.raises(TypeError, match=r"sparse\.less: .* pass its \.item\(\)"):
        _ = -a.max() > a
    assert_stands_for(a < -abs(a).mean().item(), dense < -abs(dense).mean())


@given(shapes(), st.sampled_from(["add", "subtract", "multiply", "maximum"]), st.data())
def test_two_patterns(shape, name, data):
    (a, first), (b, second) = data.draw(pairs(shape)), data.draw(pairs(shape))
    assert_stands_for(getattr(sparse, name)(a, b), getattr(np, name)(first, second))


@pytest.mark.parametrize("op", [operator.add, operator.sub, operator.mul])
def test_two_patterns_of_more_than_2_to_the_32_cells_as_in_scipy(op):
    a, b = (pair((30, 40), 2, 300, seed=seed)[0] for seed in (0, 1))
    a, b = (COO(x.indices * (1, 2**25), x.values, (30, 2**31)) for x in (a, b))
    a.values[:20] = np.inf
    got, want = op(a, b).to_scipy(), op(a.to_scipy().tocsr(), b.to_scipy().tocsr()).tocoo()
    got.eliminate_zeros()
    want.sum_duplicates()
    np.testing.assert_array_equal([*got.coords, got.data], [*want.coords, want.data])


def test_a_product_has_entries_only_where_both_do():
    got = COO([[0], [1]], [2, 0], 4) * COO([[1], [2]], [5, 7], 4)
    assert (got.indices.tolist(), got.values.tolist()) == ([[1]], [0])


def test_each_operand_adds_its_duplicates_in_its_own_dtype():
    flags, halves = COO([[0], [0]], [True, True], 2), COO([[0], [1]], [0.5, 0.5], 2)
    assert_stands_for(flags - halves, np.float64([0.5, -0.5]))
    assert_stands_for(flags * 3, np.int64([3, 0]))


@given(pairs(), st.data())
def test_times_and_over_a_dense_array_with_broadcasting(given, data):
    a, dense = given
    sizes = [data.draw(st.sampled_from([3, 1, 0] if n == 1 else [n, 1])) for n in (1, *a.shape)]
    shape = sizes[data.draw(st.integers(0, len(sizes))) :]
    other = np.float32(2 ** np.random.default_rng(0).integers(0, 4, shape))[...]
    assert_stands_for(vk.asarray(other) * a, other * dense)
    assert_stands_for(a / other, dense / other)


def test_a_dense_operand_is_read_only_at_the_entries():
    a = COO([[0, 2**40], [0, 2**40], [1, 0]], [2.0, -1.0, 6.0], (3, 2**41))
    got = (a / vk.asarray([[0.0], [3.0], [np.nan]])).coalesce()
    assert got.values.tolist() == [np.inf, 2]


def test_bad_arguments():
    a = pair((2, 3), 2, 4)[0]
    with pytest.raises(ValueError, match=r"one shape, not \(2, 3\) and \(3, 2\)"):
        a + a.T
    with pytest.raises(ValueError, match="cannot be broadcast"):
        a * vk.ones(2)
    with pytest.raises(TypeError, match="expected a COO array"):
        sparse.sin(vk.ones(2))
    with pytest.raises(TypeError, match="unsupported operand"):
        a + None
    with pytest.raises(TypeError, match="to_dense"):
        vk.exp(a)
    with pytest.raises(ValueError, match="ambiguous"):
        bool(a > 0)
