import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import vkops as vk
from tests.support import assert_same, run_python

THREADS = 8
VALUES = np.arange(5000, dtype="int32")


@pytest.fixture(autouse=True)
def frequent_switches():
    usual = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    yield
    sys.setswitchinterval(usual)


def in_threads(work):
    """Each thread's `work(thread)`. They start together."""
    start = threading.Barrier(THREADS)

    def run(thread):
        start.wait()
        return work(thread)

    with ThreadPoolExecutor(THREADS) as pool:
        return list(pool.map(run, range(THREADS)))


def test_threads_read_one_array():
    shared = vk.asarray(VALUES)

    def work(thread):
        total = vk.asarray(VALUES * thread)
        for step in range(1, 60):
            total = total + shared
            if step % 10 == 0:
                assert_same(total, VALUES * (thread + step))
                vk.empty_cache()

    in_threads(work)


def test_large_transfers_share_the_copying_threads():
    def work(thread):
        a = np.arange((9 << 18) + thread, dtype="int32") * thread
        for _ in range(3):
            assert np.array_equal(vk.asarray(a), a)

    in_threads(work)


def test_no_write_in_place_is_lost():
    total, step = vk.asarray(VALUES), vk.asarray(VALUES)
    in_threads(lambda _: [vk.add(total, step, out=total) for _ in range(40)])
    assert_same(total, VALUES * (1 + 40 * THREADS))


def test_threads_trace_and_replay_one_jitted_function():
    calls = vk.zeros(1, dtype="int32")

    @vk.jit
    def scaled(x, scale):
        calls[...] += 1
        return x * scale + 1

    def work(thread):
        for size in range(1000, 1020):
            values = np.full(size, thread, "float32")
            assert_same(scaled(vk.asarray(values), float(thread)), values * thread + 1)

    in_threads(work)
    assert calls.item() == 20 * THREADS


def test_threads_share_out_one_generators_stream():
    shared, alone = vk.random.default_rng(0), vk.random.default_rng(0)
    draws = (lambda: shared.random(64), vk.jit(lambda: shared.random(64)))
    got = in_threads(lambda thread: [draws[thread % 2]() for _ in range(10)])
    want = [alone.random(64).tolist() for _ in range(10 * THREADS)]
    assert sorted(x.tolist() for each in got for x in each) == sorted(want)


def test_no_gradient_is_lost_on_a_shared_leaf():
    leaves = [vk.asarray([1.0]).requires_grad_() for _ in range(200)]
    together = threading.Barrier(THREADS, timeout=60)

    def work(_):
        for first in range(0, len(leaves), 10):
            total = sum(leaves[first : first + 10])
            together.wait()
            total.backward()

    in_threads(work)
    assert [leaf.grad.item() for leaf in leaves] == [THREADS] * len(leaves)


def test_threads_start_the_library_together():
    run_python(
        """
        from tests.runtime.test_threads import THREADS, in_threads
        assert sum(in_threads(lambda thread: vk.asarray([1], dtype="int32"))).item() == THREADS
        """
    )
