import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.sparse.entries import assert_stands_for, entries, pair, pairs, shapes
from vkops import sparse
from vkops.sparse import COO


@given(pairs(), st.data())
def test_transpose(given, data):
    a, dense = given
    axes = data.draw(st.permutations(range(a.ndim)))
    assert_stands_for(sparse.transpose(a, axes), dense.transpose(axes))
    assert_stands_for(a.T, dense.T)


@given(pairs(), st.data())
def test_reshape(given, data):
    a, dense = given
    sizes, left = [], dense.size
    for _ in range(data.draw(st.integers(0, 3))):
        sizes.append(data.draw(st.sampled_from([n for n in range(12, 0, -1) if left % n == 0])))
        left //= sizes[-1]
    shape = data.draw(st.permutations([*sizes, -1]))
    assert_stands_for(sparse.reshape(a, shape), dense.reshape(shape))


def test_dense_axes_stay_dense_where_they_can():
    a = pair((4, 6, 2, 3), 2, 5)[0]
    assert a.reshape(24, 6).values.shape == (5, 6)
    assert a.reshape(2, 1, 12, 3, 2).values.shape == (5, 3, 2)
    assert a.reshape(48, 3).values.shape == (10, 3)
    assert a.transpose(1, 0, 3, 2).values.shape == (5, 3, 2)
    assert a.transpose(1, 3, 0, 2).values.shape == (15, 2)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ((2**20, 2**20), (2**40,)),
        ((3 * 2**40,), (2**20, 3, 2**20)),
        ((2**31, 2), (2, 2**31)),
        ((2**31,), (2, 2**30)),
        ((2**40, 2**40, 6), (2**20, 2**20, 2**41, 3)),
    ],
)
def test_reshape_of_more_than_2_to_the_32_cells(old, new):
    def flat(rows, shape):
        return [sum(i * math.prod(shape[k + 1 :]) for k, i in enumerate(row)) for row in rows]

    indices, values = entries(old, len(old), 20)
    indices[0] = np.subtract(old, 1)
    got = COO(indices, values, old).reshape(new)
    assert flat(got.indices.tolist(), new) == flat(indices.tolist(), old)
    assert got.indices.dtype == COO(got.indices, got.values, new).indices.dtype


@given(shapes(), st.data())
def test_concat(shape, data):
    axis = data.draw(st.integers(-len(shape), len(shape) - 1))
    pieces = []
    for size in data.draw(st.lists(st.integers(0, 3), min_size=1, max_size=3)):
        own = list(shape)
        own[axis] = size
        pieces.append(data.draw(pairs(tuple(own))))
    arrays, dense = zip(*pieces, strict=True)
    assert_stands_for(sparse.concat(arrays, axis), np.concatenate(dense, axis))


def test_concat_widens_indices_and_promotes_values():
    a, b = COO([[2**31 - 1]], np.int8([3]), 2**31), COO([[5]], [0.5], 6)
    got = sparse.concat([a, b, a])
    assert got.indices.tolist() == [[2**31 - 1], [2**31 + 5], [2**32 + 5]]
    assert (got.values.tolist(), got.dtype) == ([3, 0.5, 3], "float64")


def test_bad_arguments():
    a = pair((2, 3), 2, 4)[0]
    with pytest.raises(ValueError, match=r"cannot reshape \(2, 3\) into \(4, -1\)"):
        a.reshape(4, -1)
    with pytest.raises(ValueError, match="1 to 32 axes"):
        COO([[0]], [1], 1).reshape(())
    with pytest.raises(ValueError, match="cannot be merged"):
        COO([[0, 0]], [1], (2**40, 2**41)).reshape(2**41, 2**40)
    with pytest.raises(ValueError, match="do not match shape"):
        a.transpose((0,))
    with pytest.raises(ValueError, match=r"shapes \(2, 3\) and \(3, 2\) differ"):
        sparse.concat([a, a.T])
    with pytest.raises(ValueError, match="at least one"):
        sparse.concat([])
    with pytest.raises(ValueError, match=r"must have shape \(4,\), not \(5,\)"):
        a.with_values(np.ones(5))
