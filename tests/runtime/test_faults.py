"""What goes wrong outside an op: in the driver, in the process, and among threads."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

import vkops as vk
from tests.support import assert_same, run_python

SETUP = """
        from vkops._runtime._native import inject_fault
        OUT_OF_HOST_MEMORY, OUT_OF_DEVICE_MEMORY, DEVICE_LOST = -1, -2, -4
"""


def test_each_failed_step_of_making_a_pipeline_raises_and_the_next_try_works():
    run_python(
        SETUP
        + """
        x = vk.asarray([1, 2], dtype="int32")
        for function in [
            "vkCreateDescriptorPool", "vkCreateDescriptorSetLayout", "vkAllocateDescriptorSets",
            "vkCreateShaderModule", "vkCreatePipelineLayout", "vkCreatePipelineCache",
            "vkCreateComputePipelines",
        ]:
            inject_fault(function, OUT_OF_HOST_MEMORY, 1)
            with pytest.raises(MemoryError):
                x + x
        assert np.asarray(x + x).tolist() == [2, 4]
        """
    )


def test_a_failed_start_or_allocation_raises_and_the_next_try_works():
    run_python(
        SETUP
        + """
        vk.devices()
        for function in ["vkCreateDevice", "vkCreateBuffer", "vkAllocateMemory"]:
            inject_fault(function, OUT_OF_DEVICE_MEMORY, 1)
            with pytest.raises(MemoryError):
                vk.memory_stats()
        vk.memory_stats()
        for function in ["vkCreateCommandPool", "vkAllocateCommandBuffers", "vkAllocateMemory"]:
            inject_fault(function, OUT_OF_DEVICE_MEMORY, 100)
            with pytest.raises(MemoryError):
                vk.empty(1 << (26 if "Memory" in function else 4), dtype="uint8")
            inject_fault(function, 0, 0)
        inject_fault("vkAllocateMemory", OUT_OF_DEVICE_MEMORY, 1)
        assert np.asarray(vk.asarray(np.ones(1 << 22, "uint8")) + 1).min() == 2
        """
    )


def test_a_lost_device_raises_on_that_call_and_every_later_one():
    for function in ("vkQueueSubmit", "vkGetSemaphoreCounterValue"):
        run_python(
            SETUP
            + f"""
        x = vk.asarray([1.0])
        y = x + x
        inject_fault("{function}", DEVICE_LOST, 1)
        for call in (lambda: np.asarray(y), lambda: x + x, lambda: vk.asarray(1), vk.synchronize):
            with pytest.raises(vk.DeviceError, match="was lost"):
                call()
        """
        )


def test_exit_with_live_arrays_and_queued_work_is_clean():
    code = """
        x = vk.asarray(np.ones(1 << 20, "float32"))
        kept = [x + i for i in range(20)]
        print("queued")
    """
    assert run_python(code) == "queued"


def test_a_forked_child_gets_an_error_and_leaves_the_parent_whole():
    run_python(
        """
        import os
        x = vk.asarray([1, 2], dtype="int32") + 1
        if (child := os.fork()) == 0:
            with pytest.raises(vk.DeviceError, match="forked.*spawn"):
                x + 1
            del x
            os._exit(7)
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 7
        assert np.asarray(x + 1).tolist() == [3, 4]
        """
    )


def test_ctrl_c_ends_a_wait_and_leaves_the_library_usable():
    run_python(
        SETUP
        + """
        import _thread, threading
        x = vk.asarray([1, 2], dtype="int32") + 1
        TIMEOUT = 2
        inject_fault("vkWaitSemaphores", TIMEOUT, 2**31 - 1)
        inject_fault("vkGetSemaphoreCounterValue", 0, 2**31 - 1)
        threading.Timer(0.1, _thread.interrupt_main).start()
        with pytest.raises(KeyboardInterrupt):
            np.asarray(x)
        for function in ("vkWaitSemaphores", "vkGetSemaphoreCounterValue"):
            inject_fault(function, 0, 0)
        assert np.asarray(x + 1).tolist() == [3, 4]
        """
    )


def test_eight_threads_share_arrays_and_a_device():
    values = np.arange(5000, dtype="int32")
    shared = vk.asarray(values)

    def work(thread):
        total = vk.asarray(values * thread)
        for step in range(1, 60):
            total = total + shared
            if step % 10 == 0:
                assert_same(total, values * (thread + step))

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))
