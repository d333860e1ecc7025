import numpy as np
import pytest

import vkops as vk
from tests.support import assert_same, on_device

VALUES = np.arange(12).reshape(3, 4)
KEYS = [5, -1, np.s_[::5], np.s_[9:2:-2], ..., [0, -2], [[1, 2], [7, 3]], [], VALUES.ravel() > 8]


@pytest.mark.parametrize("layout", ["contiguous", "transposed"])
@pytest.mark.parametrize("key", KEYS, ids=repr)
def test_flat_reads_and_writes_in_c_order(key, layout):
    x, a = on_device(VALUES, layout), VALUES.copy()
    got = x.flat[key]
    for values in (-1, [20.5, 30, 40], []) if got.ndim else (-1,):
        x.flat[key] = a.flat[key] = values
        assert_same(x, a)
    assert_same(got, VALUES.flat[key])


@pytest.mark.parametrize("layout", ["contiguous", "transposed"])
@pytest.mark.parametrize("key", [12, -13, [12], [-13], [0.5], (1, 1), [True]], ids=repr)
def test_a_bad_flat_index_raises(key, layout):
    with pytest.raises(IndexError):
        np.asarray(on_device(VALUES, layout).flat[key])


def test_flat_iterates_compares_and_is_assigned():
    x = on_device(VALUES, "transposed")
    flat = x.flat
    assert [int(next(flat)) for _ in range(5)] == [0, 1, 2, 3, 4]
    assert (flat.index, flat.coords, len(flat), len(list(flat))) == (5, (1, 1), 12, 7)
    assert_same(x.flat > 3, VALUES.flat > 3)
    assert_same(vk.asarray(x.flat), VALUES.ravel())
    x.flat = [1, 2, 3]
    assert_same(x, np.resize([1, 2, 3], (3, 4)))
    assert [int(each) for each in vk.asarray(7).flat] == [7]


def test_broadcast():
    got, want = (xp.broadcast(xp.asarray([[1], [2]]), [4, 5, 6]) for xp in (vk, np))
    for _ in range(2):
        assert [tuple(map(int, pair)) for pair in got] == list(want)
        for name in ("shape", "size", "ndim", "nd", "numiter", "index"):
            assert getattr(got, name) == getattr(want, name)
        got.reset()
        want.reset()


@pytest.mark.parametrize(
    "use",
    [
        lambda xp, x: xp.sum(x.flat),
        lambda xp, x: x.ravel() * x.T.flat,
        lambda xp, x: xp.array([x.flat, x.T.flat]),
        lambda xp, x: np.concatenate([x[0], x.flat]),
    ],
)
def test_flat_is_an_operand_that_stays_on_the_device(use):
    x, a = vk.asarray(VALUES, float), VALUES.astype(float)
    assert_same(vk.jit(lambda x: use(vk, x))(x), use(np, a))
    steps = np.eye(12).reshape(12, 3, 4)
    slopes = [(use(np, a + step) - use(np, a - step)).sum() / 2 for step in steps]
    assert_same(vk.grad(lambda x: use(vk, x).sum())(x), np.reshape(slopes, (3, 4)))


def test_nditer_loses_no_write():
    x, host = vk.asarray(VALUES), np.zeros_like(VALUES)
    with pytest.raises(ValueError, match="read-only"):
        next(vk.nditer(x, op_flags=["readwrite"]))[...] = 1
    steps = vk.nditer([x, host], ["multi_index"], [["readwrite"], ["writeonly"]])
    for element, target in steps:
        x[steps.multi_index] = target[...] = -element
    assert_same(x, -VALUES)
    np.testing.assert_array_equal(host, -VALUES)
