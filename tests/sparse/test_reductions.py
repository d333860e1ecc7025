import math

import numpy as np
import pytest
import scipy.special
from hypothesis import given
from hypothesis import strategies as st

from tests.sparse.entries import pair, pairs
from tests.support import assert_close, assert_same
from vkops import sparse
from vkops.sparse import COO

REFERENCES = {
    "sum": np.sum,
    "mean": lambda x, axis, **options: np.sum(x, axis, **options) / cells(x, axis),
    "prod": np.prod,
    "max": np.max,
    "min": np.min,
    "sum_of_squares": lambda x, axis, **options: np.sum(x * x, axis, **options),
    "logsumexp": lambda x, axis, **options: np.log(np.sum(np.exp(x), axis, **options)),
}


def cells(x, axes):
    return np.float64(math.prod(x.shape[axis] for axis in axes))


@pytest.mark.parametrize("name", REFERENCES)
@given(pairs(dtype="float64"), st.booleans(), st.data())
def test_any_axes(name, given, keepdims, data):
    a, dense = given
    axes = tuple(data.draw(st.lists(st.integers(0, a.ndim - 1), unique=True)))
    function, empty = getattr(sparse, name), not cells(dense, axes)
    if empty and name in ("max", "min"):
        with pytest.raises(ValueError, match="axis of size 0"):
            function(a, axes)
        return
    with np.errstate(all="ignore"):
        want = REFERENCES[name](dense, axes, keepdims=keepdims)
    assert_close(function(a, axes, keepdims=keepdims), want, rtol=1e-12, atol=1e-12)
    if name != "logsumexp" and not empty and (keepdims or 0 not in axes):
        got = function(a, axes, keepdims=keepdims, keep_sparse=True)
        assert_close(got.to_dense(), want, rtol=1e-12)


@pytest.mark.parametrize(
    ("name", "dtype", "result"),
    [("sum", "bool", "int64"), ("mean", "int8", "float64"), ("max", "float16", "float16")],
)
def test_dtypes_are_those_of_dense_reductions(name, dtype, result):
    a, dense = pair((3, 2), 2, 14, dtype)
    assert_same(getattr(a, name)(1), getattr(np, name)(dense, 1).astype(result), zero_signs=False)


def test_implicit_zeros_count_only_where_a_cell_has_no_entry():
    a = COO([[0, 0], [0, 1], [1, 0], [1, 0]], np.float32([-1, -2, -3, -4]), (3, 2))
    assert_same(a.max(1), np.float32([-1, 0, 0]))
    assert_same(a.prod(1), np.float32([2, 0, 0]), zero_signs=False)
    assert (float(a.min()), float((-a).min())) == (-7, 0)


def test_special_values():
    dense = np.float32([[np.nan, 0, 1], [np.inf, 0, 1], [-np.inf] * 3, [500, 0, 0], [-500] * 3])
    a = sparse.from_dense(dense)
    with np.errstate(all="ignore"):
        for name in "max", "min", "prod":
            assert_same(getattr(a, name)(1), getattr(np, name)(dense, 1), zero_signs=False)
        assert_close(sparse.logsumexp(a, 1), scipy.special.logsumexp(dense, 1), rtol=1e-6)
    assert float(sparse.from_dense([1e30, 1e30, 0]).prod()) == 0


def test_long_groups():
    a, dense = pair((2, 3000), 2, 9000)
    assert_same(a.min(1), dense.min(1))
    assert_close(sparse.logsumexp(a, 1), scipy.special.logsumexp(dense, 1), rtol=1e-6)


def test_more_than_2_to_the_32_cells():
    side = 2**40
    a = COO([[1, side - 1, 7], [1, side - 1, 9], [0, 3, 7]], [-2.0, -6.0, 30.0], (3, side, side))
    assert a.mean((1, 2)).tolist() == [30 / side**2, -8 / side**2, 0]
    assert a.max((1, 2)).tolist() == [30, 0, 0]
    assert float(sparse.logsumexp(a)) == pytest.approx(math.log(3 * side**2 + math.exp(30)))
    rows = sparse.sum_of_squares(a, 2, keep_sparse=True)
    assert (rows.indices.tolist(), rows.values.tolist()) == ([[0, 3], [1, side - 1]], [900, 40])
    with pytest.raises(MemoryError):
        a.sum(2)


@pytest.mark.parametrize("rank", [3, 21])
def test_more_cells_than_a_float_can_count(rank):
    a = COO([[1] * rank], np.float32([2.0**127]), (2**50,) * rank)
    assert float(a.mean()) == (2.0**-23 if rank == 3 else 0)
    assert float(sparse.logsumexp(-a)) == pytest.approx(50 * rank * math.log(2))
    assert (float(a.min()), float(a.max())) == (0, 2.0**127)


def test_bad_arguments():
    a = pair((2, 3), 1, 4, "complex64")[0]
    with pytest.raises(np.exceptions.AxisError):
        a.sum(2)
    with pytest.raises(TypeError, match="complex64 is not supported"):
        a.max()
    with pytest.raises(ValueError, match="needs a sparse axis to remain"):
        sparse.sum(a, 0, keep_sparse=True)
    with pytest.raises(ValueError, match="would fill"):
        sparse.prod(COO([], [], (2, 0)), 1, keep_sparse=True)
