import weakref

import numpy as np
import pytest

import vkops as vk
from tests.support import assert_same, launches
from vkops._array.derived import derived, frozen


def running_sum(x):
    return (vk.cumulative_sum(x),)


def positives(x):
    found = x[x > 0]
    return (found if found.size else None,)


def test_a_frozen_array_refuses_writes_through_every_view():
    x = vk.arange(4)
    earlier, bump = x[1:], vk.jit(lambda a: vk.add(a, 1, out=a))
    bump(vk.arange(4))
    frozen(x)
    for write in (
        lambda: earlier.fill(0),
        lambda: vk.scatter_add(x, [0], 1),
        lambda: bump(x),
        vk.jit(lambda: x.fill(0)),
        vk.jit(lambda: frozen(x + 1).fill(0)),
    ):
        with pytest.raises(ValueError, match="read-only"):
            write()
    assert x.tolist() == [0, 1, 2, 3]


def test_what_is_derived_is_kept_for_each_view_as_long_as_the_memory():
    x = vk.arange(8)
    (sums,) = derived(running_sum, x[:4])
    assert derived(running_sum, x.detach()[:4])[0] is sums
    assert derived(running_sum, x[4:])[0].tolist() == [4, 9, 15, 22]
    sums = weakref.ref(sums)
    del x
    assert sums() is None


def test_jit_derives_from_arguments_and_captured_arrays_outside_the_trace():
    captured = vk.arange(5)

    @vk.jit
    def function(scale, x):
        return scale * derived(running_sum, x[:3:-1])[0] + derived(running_sum, captured)[0]

    for start in 0, 6:
        x = vk.arange(20)[start : start + 9]
        want = 2 * np.arange(start + 8, start + 3, -1).cumsum() + np.arange(5).cumsum()
        assert_same(function(2.0, x), want.astype("float64"))
        assert len(launches(function, 2.0, x)) == 1


def test_jit_traces_again_when_what_is_derived_has_another_form():
    function = vk.jit(lambda x: derived(positives, x)[0])
    assert function(vk.asarray([1, -2, 3])).tolist() == [1, 3]
    assert function(vk.asarray([-1, -2, -3])) is None
    assert function(vk.asarray([-1, 2, -3])).tolist() == [2]


def test_jit_traces_a_derivation_from_an_intermediate():
    function = vk.jit(lambda x: derived(running_sum, x + 1)[0])
    assert [function(vk.asarray(x)).tolist() for x in ([0, 1], [2, 2])] == [[1, 3], [3, 6]]


def test_jit_returns_a_frozen_array_as_a_copy():
    first, second = vk.jit(lambda x: (frozen(x + 1),) * 2)(vk.zeros(2))
    first[...] = 5
    assert second.tolist() == [1, 1]
