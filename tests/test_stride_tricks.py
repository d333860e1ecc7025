import numpy as np
import pytest

import vkops as vk
from tests.support import LAYOUTS, assert_close, assert_same, on_device, sample
from vkops.lib.stride_tricks import as_strided, sliding_window_view

THEIRS = np.lib.stride_tricks
VALUES = sample((6, 9), "float32")


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("window", [((2, 3),), (4, -1), ((2, 2), (0, 0)), (0, 0), ((6, 9),)])
def test_sliding_windows(window, layout):
    x = on_device(VALUES, layout)
    got = sliding_window_view(x, *window)
    assert_same(got, THEIRS.sliding_window_view(VALUES, *window))
    assert vk.shares_memory(got, x) or not got.size


@pytest.mark.parametrize("window", [(3,), (7, 0), (-1, 0), ((2, 2), 0)])
def test_a_window_that_does_not_fit_raises(window):
    with pytest.raises(ValueError, match="sliding_window_view"):
        sliding_window_view(VALUES, *window)


USES = [
    lambda xp, w: w.sum(-1),
    lambda xp, w: w.max((0, 2)),
    lambda xp, w: w[0] @ w[1].T,
    lambda xp, w: xp.einsum("ijk,ijk->i", w, w),
    lambda xp, w: xp.sort(w).cumsum(1),
    lambda xp, w: w[[1, 0], 2:] * 2,
]


@pytest.mark.parametrize("use", USES)
def test_ops_jit_and_gradients_take_overlapping_windows(use):
    def windowed(x):
        return use(vk, sliding_window_view(x * 1, 4, 1))

    def copied(x):
        return use(vk, x[:, np.arange(6)[:, None] + np.arange(4)])

    x = vk.asarray(VALUES)
    want = use(np, THEIRS.sliding_window_view(VALUES, 4, 1))
    for function in (windowed, vk.jit(windowed)):
        assert_close(function(x), want, rtol=1e-5, atol=1e-5)
        gradients = [vk.grad(lambda x, f=f: vk.sum(f(x) ** 2))(x) for f in (function, copied)]
        assert_close(*gradients, rtol=1e-5, atol=1e-3)


def test_windows_that_enter_and_leave_jit_keep_their_gradients():
    summed, windowed = vk.jit(vk.sum), vk.jit(lambda x: sliding_window_view(x * 1, 3))
    for function in (lambda x: summed(sliding_window_view(x, 3)), lambda x: windowed(x).sum()):
        for _ in range(2):
            assert vk.grad(function)(vk.ones(5)).tolist() == [1, 2, 3, 2, 1]
    assert_same(vk.grad(vk.sum)(sliding_window_view(vk.ones(5), 3)), np.ones((3, 3)))


def test_as_strided_reaches_all_of_the_memory_and_no_more():
    x = vk.arange(10)
    assert as_strided(x[4:5], (2, 2), (-32, 40)).tolist() == [[4, 9], [0, 5]]
    assert as_strided(x, (2, 5)).tolist() == x.reshape(2, 5).tolist()
    assert as_strided(x, (1, 2), (2**70, 8)).tolist() == [[0, 1]]
    for shape, strides in [(7, 8), (6, -8), ((2, 2), (40, 8)), (2, 2**35), (2, 2**70)]:
        with pytest.raises(ValueError, match="outside the array's memory"):
            as_strided(x[4:], shape, strides)
    with pytest.raises(ValueError, match="split elements"):
        as_strided(x, 2, 4)
    with pytest.raises(MemoryError):
        as_strided(x, 2**40, 0)
    with pytest.raises(vk.TraceError, match="start from its base"):
        vk.jit(lambda x: as_strided(x, 3, 8) + 1)(x[:2])
    with pytest.raises(ValueError, match="requires gradients"):
        as_strided(vk.ones(4)[:2].detach().requires_grad_(), 3, 8)


def test_a_view_is_writeable_unless_it_overlaps_itself():
    x = vk.zeros((3, 3))
    as_strided(x, 3, 32)[...] = 1
    assert_same(x, np.eye(3))
    for view in (as_strided(x, writeable=False), as_strided(x, (3, 3), (8, 8))):
        with pytest.raises(ValueError, match="read-only"):
            view += 1
