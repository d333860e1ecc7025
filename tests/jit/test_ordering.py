"""The order of a trace's launches."""

from types import SimpleNamespace

import numpy as np
import pytest

import vkops as vk
from tests.support import launches
from vkops._jit.ordering import EARLY_BYTES, in_waves


def launch(reads, writes):
    slots = [(slot, False) for slot in reads] + [(slot, True) for slot in writes]
    return SimpleNamespace(pointers=[(0, slot, 0, 0, 4, write) for slot, write in slots])


def order_of(steps, sizes, operands):
    given = [launch(*step) for step in steps]
    places = {id(each): place for place, each in enumerate(given)}
    plan = SimpleNamespace(launches=given, sizes=sizes, operands=operands)
    return [places[id(each)] for each in in_waves(plan)]


def test_independent_chains_are_interleaved():
    def chains(a, b):
        return vk.cumsum(a).max(), vk.cumsum(b).max()

    first, second, third, fourth = launches(vk.jit(chains), vk.ones(5), vk.ones(5))
    assert first == second != third == fourth


@pytest.mark.parametrize("seed", range(20))
def test_launches_that_touch_what_another_writes_keep_their_order(seed):
    rng = np.random.default_rng(seed)
    steps = [(set(rng.integers(30, size=2)), set(rng.integers(30, size=1))) for _ in range(60)]
    order = order_of(steps, rng.integers(EARLY_BYTES // 4, size=20), 10)
    assert sorted(order) == list(range(60)) != order
    for place, first in enumerate(order):
        for overtaken in (each for each in order[place:] if each < first):
            (reads, writes), (other_reads, other_writes) = steps[first], steps[overtaken]
            assert not writes & (other_reads | other_writes)
            assert not reads & other_writes


def test_running_early_takes_bounded_memory():
    # Twenty times: fill a new array from the operand, and then consume it.
    steps = [step for slot in range(1, 21) for step in (({0}, {slot}), ({slot}, {slot}))]
    order = order_of(steps, [EARLY_BYTES // 2] * 20, 1)
    assert np.cumsum([-1 if step % 2 else 1 for step in order]).max() == 3
