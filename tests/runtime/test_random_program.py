"""What finds a missing barrier or an early reuse of memory, on a real GPU: lavapipe hides both."""

import gc
import os

import pytest

import vkops as vk
from tests.runtime.random_program import RandomProgram
from tests.support import run_python

OPS = int(os.environ.get("VKOPS_TEST_OPS", "3000"))
SEED = int(os.environ.get("VKOPS_TEST_SEED", "0"))


def test_a_random_program_matches_numpy_and_gives_its_memory_back():
    gc.collect()
    before = vk.memory_stats()["in_use"]
    RandomProgram(SEED).run(OPS)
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
