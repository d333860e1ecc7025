"""Exit, Ctrl-C, fork and spawn."""

import multiprocessing

import numpy as np
import pytest

import vkops as vk
from tests.support import assert_same, run_command, run_python

needs_fork = pytest.mark.skipif(
    "fork" not in multiprocessing.get_all_start_methods(), reason="this platform cannot fork"
)


def test_exit_with_live_arrays_and_queued_work_is_clean():
    code = """
        x = vk.asarray(np.ones(1 << 20, "float32"))
        kept = [x + i for i in range(20)]
        kept.append(kept)
        print("queued")
    """
    assert run_python(code) == "queued"


BUSY_AT_EXIT = """
import threading, numpy as np, vkops as vk
x, busy = vk.asarray(np.ones(1 << 18, "int32")), threading.Barrier(5)

def make_pipeline():
    vk._runtime.kernel._pipeline.cache_clear()
    vk._core.eager.forget_plans()
    x * x

def repeat(work):
    work()
    busy.wait()
    while True:
        work()

for work in (
    lambda: np.asarray(x + x),
    lambda: x + x,
    lambda: vk.asarray(np.ones(1 << 22, "int32")),
    make_pipeline,
):
    threading.Thread(target=repeat, args=[work], daemon=True).start()
busy.wait()
"""


def test_exit_while_daemon_threads_are_at_work_is_clean():
    assert run_command("-c", BUSY_AT_EXIT).stderr == ""


@pytest.mark.parametrize("hidden", ["", "unified_memory"])
def test_ctrl_c_ends_every_kind_of_wait_and_leaves_the_library_usable(hidden):
    run_python(
        """
        import signal, threading
        from vkops._runtime._native import inject_fault
        # A shell starts background jobs with this signal ignored.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        TIMEOUT, large = 2, np.ones(3 << 20, "int32")
        x, y = vk.asarray([1, 2], dtype="int32"), vk.asarray(large)

        def repeat(work):
            while True:
                work()

        for wait in (
            lambda: np.asarray(x), lambda: np.asarray(y), vk.synchronize, vk.empty_cache,
            lambda: repeat(lambda: vk.asarray(large)), lambda: repeat(lambda: x + x),
        ):
            x + x
            # The device seems never to finish.
            inject_fault("vkWaitSemaphores", TIMEOUT, 2**31 - 1)
            inject_fault("vkGetSemaphoreCounterValue", 0, 2**31 - 1)
            with pytest.raises(KeyboardInterrupt):
                threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
                wait()
            for function in ("vkWaitSemaphores", "vkGetSemaphoreCounterValue"):
                inject_fault(function, 0, 0)
            assert np.asarray(x + x).tolist() == [2, 4]
        assert (np.asarray(y) == large).all()
        """,
        VKOPS_DISABLE=hidden,
    )


def test_ctrl_c_during_a_trace_leaves_no_trace_running():
    def interrupted(x):
        x += x
        raise KeyboardInterrupt

    x = vk.asarray([1, 2], dtype="int32")
    with pytest.raises(KeyboardInterrupt):
        vk.jit(interrupted)(x)
    assert_same(x + x, np.array([2, 4], "int32"))


@needs_fork
def test_a_forked_child_gets_an_error_and_leaves_the_parent_whole():
    run_python(
        """
        import os
        x = vk.asarray([1, 2], dtype="int32") + 1
        if (child := os.fork()) == 0:
            for call in (
                lambda: x + 1, lambda: x * x, x.tolist, lambda: vk.asarray(1), vk.synchronize
            ):
                with pytest.raises(vk.DeviceError, match="forked.*spawn"):
                    call()
            del x
            os._exit(7)
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 7
        assert np.asarray(x + 1).tolist() == [3, 4]
        """
    )


@needs_fork
def test_a_forked_pool_hands_the_error_back():
    run_python(
        """
        import multiprocessing
        x = vk.asarray([1, 2], dtype="int32")
        -x
        with multiprocessing.get_context("fork").Pool(1) as pool:
            for function in (vk.negative, np.asarray):
                with pytest.raises(vk.DeviceError, match="forked.*spawn"):
                    pool.apply_async(function, [x]).get(timeout=60)
        """
    )


@needs_fork
def test_a_child_forked_before_the_start_works():
    run_python(
        """
        import multiprocessing
        with multiprocessing.get_context("fork").Pool(1) as pool:
            assert pool.apply(vk.negative, [np.array([1, 2], "int32")]).tolist() == [-1, -2]
        """
    )


def test_a_spawned_process_takes_and_returns_arrays():
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        result = pool.apply_async(vk.negative, [vk.asarray([1, 2], dtype="int32")])
        assert_same(result.get(timeout=200), np.array([-1, -2], "int32"))
