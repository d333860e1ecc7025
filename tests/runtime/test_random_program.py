"""What finds a missing barrier or an early reuse of memory, on a real GPU: lavapipe hides both."""

import gc
import os

import pytest

import vkops as vk
from tests.runtime.random_program import RandomProgram
from tests.support import run_python

OPS = int(os.environ.get("VKOPS_TEST_OPS", "3000"))
SEED = int(os.environ.get("VKOPS_TEST_SEED", "0"))
# The step in which the pool grows.
SLAB_BYTES = 32 << 20


def test_a_random_program_matches_numpy_and_gives_its_memory_back():
    gc.collect()
    before = vk.memory_stats()["in_use"]
    program = RandomProgram(SEED)
    program.run(OPS // 2)
    halfway = vk.memory_stats()["reserved"]
    program.run(OPS - OPS // 2)
    assert vk.memory_stats()["reserved"] <= halfway + SLAB_BYTES
    del program
    gc.collect()
    assert vk.memory_stats()["in_use"] == before


def test_it_fails_without_barriers():
    if vk.default_device().kind == "cpu":
        pytest.skip("a CPU driver runs one kernel at a time")
    run_python(
        """
        from tests.runtime.random_program import RandomProgram
        with pytest.raises(AssertionError, match="are wrong"):
            RandomProgram(0).run(50_000)
        """,
        VKOPS_DEBUG="unordered",
    )
