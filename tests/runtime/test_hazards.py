"""lavapipe hides races, so the tracker that places barriers is tested by itself."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import vkops as vk
from tests.support import assert_same, sample
from vkops._runtime._native import Hazards

READ, WRITE = False, True


@pytest.mark.parametrize(
    ("first", "second", "barrier"),
    [
        ((0, 8, WRITE), (7, 9, READ), True),
        ((0, 8, READ), (7, 9, WRITE), True),
        ((0, 8, WRITE), (2, 3, WRITE), True),
        ((0, 8, READ), (0, 8, READ), False),
        ((0, 8, WRITE), (8, 16, WRITE), False),
        ((8, 16, WRITE), (0, 8, READ), False),
    ],
)
def test_a_barrier_goes_only_between_accesses_that_conflict(first, second, barrier):
    hazards = Hazards()
    assert not hazards.needs_barrier([first])
    assert hazards.needs_barrier([second]) == barrier


accesses = st.tuples(st.integers(0, 40), st.integers(1, 6), st.booleans())


@given(st.lists(st.lists(accesses, max_size=3), min_size=20, max_size=50))
def test_barriers_match_a_model_of_single_bytes(commands):
    hazards, read, written = Hazards(), set(), set()
    for command in commands:
        reads, writes = (
            {byte for at, n, write in command if write == kind for byte in range(at, at + n)}
            for kind in (READ, WRITE)
        )
        conflict = bool(writes & (read | written) or reads & written)
        assert hazards.needs_barrier([(at, at + n, write) for at, n, write in command]) == conflict
        read, written = (reads, writes) if conflict else (read | reads, written | writes)


def test_a_write_is_not_forgotten_among_many_other_commands():
    hazards = Hazards()
    hazards.needs_barrier([(0, 8, WRITE)])
    others = [hazards.needs_barrier([(8 * i, 8 * i + 8, WRITE)]) for i in range(1, 1000)]
    assert any(others)
    assert sum(others) < 10


@pytest.mark.parametrize("size", [1000, 300_000])
def test_dependent_chains_across_batches(size):
    a, b = sample(size, "int32"), sample(size, "int32", seed=1)
    x, y = vk.asarray(a), vk.asarray(b)
    for step in range(600 if size < 10_000 else 40):
        # A read after a write, a write after a read, and memory that is freed and taken again.
        x, a = x[::-1] + y, a[::-1] + b
        y += step
        b += step
    assert_same(x, a)
    assert_same(y, b)


def test_an_upload_into_recycled_memory_waits_for_queued_work():
    results = [vk.asarray(np.full(100_000, step, "int32")) * 2 for step in range(20)]
    for step, result in enumerate(results):
        assert_same(result, np.full(100_000, 2 * step, "int32"))
