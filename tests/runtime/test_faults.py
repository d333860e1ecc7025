"""What goes wrong in the driver."""

from tests.support import run_python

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
        opening = ["vkCreateDevice", "vkCreateBuffer", "vkAllocateMemory", "vkBindBufferMemory"]
        for function in opening:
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


def test_a_device_lost_in_making_a_pipeline_stays_lost():
    run_python(
        SETUP
        + """
        x = vk.asarray([1.0])
        inject_fault("vkCreateComputePipelines", DEVICE_LOST, 1)
        for call in (lambda: x + x, lambda: x + x, x.item, vk.empty_cache):
            with pytest.raises(vk.DeviceError, match="was lost"):
                call()
        """
    )
