"""Makes the device at hand pass for another, through a vkGetInstanceProcAddr of the test's own.

The work still runs on the real device. Like the drivers that it stands for, this one overcommits.
Its batches finish only when they are waited for, and its caches only change when they are told to.
"""

import ctypes
import struct
import textwrap
from ctypes import c_int32, c_size_t, c_uint32, c_uint64

from tests.runtime.gpus import CACHED, COHERENT, HOST, LOCAL
from tests.support import run_python
from vkops._runtime import _native

BUDGET, MATRICES = "VK_EXT_memory_budget", "VK_KHR_cooperative_matrix"
# VkStructureType
VULKAN_12_PROPERTIES, BUDGET_PROPERTIES, MATRIX_FEATURES = 52, 1000237000, 1000506000
KINDS = {"integrated": 1, "discrete": 2}
OUT_OF_DEVICE_MEMORY = -2
EXTENSION_BYTES = 260
GET_PROC = ctypes.CFUNCTYPE(c_size_t, c_size_t, ctypes.c_char_p)


def run_on(gpu, code, driver="", **environment):
    """Run code in a fresh process, where `driver` mocks that one of GPUS with these arguments."""
    setup = f"""
        import os
        from tests.runtime.gpus import GIB, GPUS, MIB
        from tests.runtime.mock_driver import MockDriver
        driver = MockDriver(GPUS[{gpu!r}], {driver})
    """
    # The device would outlive the interpreter, and so the callbacks.
    code = textwrap.dedent(setup) + textwrap.dedent(code) + "\nprint(flush=True)\nos._exit(0)"
    return run_python(code, **{"VKOPS_DEBUG": "", "VKOPS_DISABLE": ""} | environment)


def read(address, layout):
    return struct.unpack(layout, ctypes.string_at(address, struct.calcsize(layout)))


def write(address, layout, *values):
    ctypes.memmove(address, struct.pack(layout, *values), struct.calcsize(layout))


def chained(address, structure_type):
    """The structure of a type in a pNext chain, or 0."""
    while address and read(address, "I")[0] != structure_type:
        address = read(address, "IP")[1]
    return address


def entry(*arguments):
    """Marks a method as a Vulkan function. It gets the real one, and then the arguments."""

    def mark(method):
        method.prototype = ctypes.CFUNCTYPE(c_int32, *arguments)
        return method

    return mark


P, U32 = c_uint64, c_uint32


class MockDriver:
    def __init__(self, gpu, extensions=(BUDGET,), version=10401):
        self.gpu, self.extensions, self.version = gpu, extensions, version
        self.budgets = list(gpu.heaps)
        self.full_heaps = set()  # allocating from these fails
        self.live = {}  # the type and size of each allocation
        self.mapped = {}  # for each that is not coherent: where it really is, and the cache
        self.requests, self.copies, self.families = [], [], set()
        self.submitted = self.finished = self.frees = self.frees_while_busy = (
            self.matrix_queries
        ) = 0
        self._callbacks = [GET_PROC(self._get_proc)]
        list_adapters = _native.list_adapters

        def list_mocked(get_proc, validate):
            self._real_get_proc = GET_PROC(get_proc)
            return list_adapters(ctypes.cast(self._callbacks[0], ctypes.c_void_p).value, validate)

        _native.list_adapters = list_mocked

    def usage(self, heap):
        return sum(size for index, size in self.live.values() if self.gpu.types[index][1] == heap)

    def _get_proc(self, instance, name):
        address, method = self._real_get_proc(instance, name), getattr(self, name.decode(), None)
        if method is None:
            return address
        real = method.prototype(address)
        self._callbacks.append(method.prototype(lambda *arguments: method(real, *arguments) or 0))
        return ctypes.cast(self._callbacks[-1], ctypes.c_void_p).value

    def _identify(self, properties):
        identity = self.version, self.gpu.ids[0], 1, KINDS[self.gpu.kind]
        write(properties + 4, "4I", *identity)

    @entry(P, P)
    def vkGetPhysicalDeviceProperties(self, real, physical, properties):
        real(physical, properties)
        self._identify(properties)

    @entry(P, P)
    def vkGetPhysicalDeviceProperties2(self, real, physical, head):
        real(physical, head)
        self._identify(head + 16)
        if driver := chained(head, VULKAN_12_PROPERTIES):
            write(driver + 16, "I", self.gpu.ids[1])

    @entry(P, P, P, P)
    def vkEnumerateDeviceExtensionProperties(self, real, physical, layer, count, out):
        write(count, "I", len(self.extensions))
        for index, name in enumerate(self.extensions if out else ()):
            write(out + index * EXTENSION_BYTES, "256sI", name.encode(), 1)

    @entry(P, P)
    def vkGetPhysicalDeviceFeatures2(self, real, physical, head):
        real(physical, head)
        if matrices := chained(head, MATRIX_FEATURES):
            write(matrices + 16, "I", 1)

    @entry(P, P, P)
    def vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR(self, real, physical, count, out):
        self.matrix_queries += 1
        write(count, "I", 0)

    @entry(P, P, P)
    def vkGetPhysicalDeviceQueueFamilyProperties(self, real, physical, count, out):
        write(count, "I", len(self.gpu.families))
        for index, (flags, bits) in enumerate(self.gpu.families if out else ()):
            write(out + 24 * index, "6I", flags, 1, bits, 1, 1, 1)

    def _describe_memory(self, properties):
        """Notes which real type will stand in for all of them, and puts the GPU's in its place."""
        count, *types = read(properties, "65I")
        wanted = HOST | CACHED
        self._real_type = [flags & wanted for flags in types[: 2 * count : 2]].index(wanted)
        write(properties, "I", len(self.gpu.types))
        for index, row in enumerate(self.gpu.types):
            write(properties + 4 + 8 * index, "2I", *row)
        write(properties + 260, "I", len(self.gpu.heaps))
        for index, size in enumerate(self.gpu.heaps):
            local = any(flags & LOCAL for flags, heap in self.gpu.types if heap == index)
            write(properties + 264 + 16 * index, "QI", size, local)

    @entry(P, P)
    def vkGetPhysicalDeviceMemoryProperties(self, real, physical, properties):
        real(physical, properties)
        self._describe_memory(properties)

    @entry(P, P)
    def vkGetPhysicalDeviceMemoryProperties2(self, real, physical, head):
        real(physical, head)
        self._describe_memory(head + 16)
        told = chained(head, BUDGET_PROPERTIES)
        for heap, budget in enumerate(self.budgets if told else ()):
            write(told + 16 + 8 * heap, "Q", budget)
            write(told + 144 + 8 * heap, "Q", self.usage(heap))

    @entry(P, P, P, P)
    def vkCreateDevice(self, real, physical, info, allocator, out):
        (queue,) = read(info + 24, "P")
        self.families.add(read(queue + 20, "I")[0])
        write(queue + 20, "I", 0)
        write(info + 48, "I", 0)  # the real device may lack the extensions
        return real(physical, info, allocator, out)

    @entry(P, U32, U32, P)
    def vkGetDeviceQueue(self, real, device, family, index, out):
        self.families.add(family)
        real(device, 0, index, out)

    @entry(P, P, P, P)
    def vkCreateCommandPool(self, real, device, info, allocator, out):
        self.families.add(read(info + 20, "I")[0])
        write(info + 20, "I", 0)
        return real(device, info, allocator, out)

    @entry(P, P, P)
    def vkGetBufferMemoryRequirements(self, real, device, buffer, out):
        real(device, buffer, out)
        usable = set(range(len(self.gpu.types))).difference(self.gpu.not_for_buffers)
        write(out + 16, "I", sum(1 << index for index in usable))

    @entry(P, P, P, P)
    def vkAllocateMemory(self, real, device, info, allocator, out):
        size, index = read(info + 16, "QI")
        self.requests.append((index, size))
        if self.gpu.types[index][1] in self.full_heaps:
            return OUT_OF_DEVICE_MEMORY
        write(info + 24, "I", self._real_type)
        if not (result := real(device, info, allocator, out)):
            self.live[read(out, "Q")[0]] = index, size
        return result

    @entry(P, P, P)
    def vkFreeMemory(self, real, device, memory, allocator):
        self.frees += 1
        self.frees_while_busy += self.finished < self.submitted
        del self.live[memory]
        real(device, memory, allocator)

    @entry(P, P, P, P, U32, P)
    def vkMapMemory(self, real, device, memory, offset, length, flags, out):
        result = real(device, memory, offset, length, flags, out)
        index, size = self.live[memory]
        if not self.gpu.types[index][0] & COHERENT:
            cache = ctypes.create_string_buffer(b"\x01" * size, size)
            self.mapped[memory] = read(out, "P")[0], cache
            write(out, "P", ctypes.addressof(cache))
        return result

    def _both_sides(self, mapped_range):
        memory, offset, size = read(mapped_range + 16, "3Q")
        address, cache = self.mapped[memory]
        return address + offset, ctypes.addressof(cache) + offset, size

    @entry(P, U32, P)
    def vkFlushMappedMemoryRanges(self, real, device, count, mapped_range):
        ctypes.memmove(*self._both_sides(mapped_range))

    @entry(P, U32, P)
    def vkInvalidateMappedMemoryRanges(self, real, device, count, mapped_range):
        memory, cache, size = self._both_sides(mapped_range)
        ctypes.memmove(cache, memory, size)

    @entry(P, P, P, U32, P)
    def vkCmdCopyBuffer(self, real, commands, source, target, count, regions):
        self.copies.append(read(regions, "3Q"))
        real(commands, source, target, count, regions)

    @entry(P, U32, P, P)
    def vkQueueSubmit(self, real, *arguments):
        self.submitted += 1
        return real(*arguments)

    @entry(P, P, P)
    def vkWaitSemaphores(self, real, device, info, timeout):
        if not (result := real(device, info, timeout)):
            self.finished = max(self.finished, *read(read(info + 32, "P")[0], "Q"))
        return result

    @entry(P, P, P)
    def vkGetSemaphoreCounterValue(self, real, device, semaphore, out):
        write(out, "Q", self.finished)
