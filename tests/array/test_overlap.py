"""Which views of one memory need no copy when one is written from the other."""

import numpy as np
import pytest

from vkops._layout import View, may_overlap


def test_views_that_share_a_byte_may_overlap():
    rng, memory = np.random.default_rng(0), np.zeros(6 * 8 * 4, np.uint8)

    def drawn():
        whole = memory.view(rng.choice(["u1", "u2", "u4"])).reshape(rng.choice([2, 3, 6]), -1)
        ends = [sorted(rng.integers(0, size + 1, 2)) for size in whole.shape]
        key = [slice(*each, rng.integers(1, 4)) for each in ends]
        return whole[tuple(key)][:: rng.choice([1, -1]), :: rng.choice([1, -1])]

    for _ in range(3000):
        a, b = drawn(), drawn()
        assert may_overlap(view_in(memory, a), view_in(memory, b)) or not np.shares_memory(a, b)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (np.s_[:, 0], np.s_[:, -1]),
        (np.s_[:, :3], np.s_[::-1, 3:]),
        (np.s_[:, ::2], np.s_[:, 1::2]),
        (np.s_[::2], np.s_[1::2]),
        (np.s_[1:-1, 0], np.s_[1:-1, 1:]),
    ],
)
def test_interleaved_views_do_not_overlap(one, other):
    memory = np.zeros((6, 8))
    assert not may_overlap(view_in(memory, memory[one]), view_in(memory, memory[other]))


def view_in(memory, x):
    strides = tuple(stride // x.itemsize for stride in x.strides)
    return View(x.dtype, x.shape, strides, (x.ctypes.data - memory.ctypes.data) // x.itemsize)
