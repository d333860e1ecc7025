"""The tables that real drivers give: heaps, memory types and queue families."""

from typing import NamedTuple

MIB, GIB = 1 << 20, 1 << 30
LOCAL, VISIBLE, COHERENT, CACHED, LAZY, PROTECTED, AMD_UNCACHED = 1, 2, 4, 8, 16, 32, 192
HOST = VISIBLE | COHERENT
GRAPHICS, COMPUTE, TRANSFER = 1, 2, 4
GENERAL = GRAPHICS | COMPUTE | TRANSFER

# A vendor's id and a VkDriverId.
NVIDIA, AMD_WINDOWS, RADV, ANV = (0x10DE, 4), (0x1002, 1), (0x1002, 3), (0x8086, 6)
MOLTENVK, MOLTENVK_ON_AMD = (0x106B, 14), (0x1002, 14)


class Gpu(NamedTuple):
    kind: str
    ids: tuple
    heaps: list
    types: list  # flags and heap
    families: list  # flags and timestamp bits
    # The types that a buffer's memoryTypeBits leave out.
    not_for_buffers: tuple = ()


NVIDIA_QUEUES = [(GENERAL, 64), (TRANSFER, 64), (COMPUTE | TRANSFER, 64)]
AMD_QUEUES = [(GENERAL, 64), (COMPUTE | TRANSFER, 64), (TRANSFER, 64)]


def radv(kind, heaps, main, host, bar):
    """As radv_physical_device_init_mem_types lays them out. Most have a 32-bit twin."""
    types = [(LOCAL, main)] * 2 + [(HOST, host)] + [(LOCAL | HOST, bar)] * 2
    types += [(HOST | CACHED, host)] * 2
    types += [(flags | AMD_UNCACHED, heap) for flags, heap in dict.fromkeys(types)]
    return Gpu(kind, RADV, heaps, types, AMD_QUEUES, not_for_buffers=(1, 4, 6))


GPUS = {
    # The heaps and queues are those of KhronosGroup/Vulkan-Tools#446.
    "geforce": Gpu(
        "discrete",
        NVIDIA,
        [8 * GIB, 6227162112, 246 * MIB],
        [(0, 1), (LOCAL, 0), (HOST, 1), (HOST | CACHED, 1), (LOCAL | HOST, 2)],
        NVIDIA_QUEUES,
    ),
    "radeon": radv("discrete", [7936 * MIB, 8 * GIB, 256 * MIB], main=0, host=1, bar=2),
    "radeon with resizable BAR": radv("discrete", [8 * GIB, 16 * GIB], main=1, host=0, bar=1),
    "APU on Linux": radv("integrated", [3 * GIB, 6 * GIB], main=1, host=0, bar=1),
    # vk_physical_device.cpp of GPUOpen-Drivers/xgl, with a carve-out of 512 MiB.
    "APU on Windows": Gpu(
        "integrated",
        AMD_WINDOWS,
        [256 * MIB, 7 * GIB, 256 * MIB],
        [(LOCAL, 0), (HOST, 1), (LOCAL | HOST, 2), (HOST | CACHED, 1), (LOCAL | AMD_UNCACHED, 0)],
        AMD_QUEUES,
    ),
    # initMemoryProperties and getQueueFamilies in MoltenVK's MVKDevice.mm.
    "Apple silicon": Gpu(
        "integrated",
        MOLTENVK,
        [16 * GIB],
        [(LOCAL, 0), (LOCAL | HOST | CACHED, 0), (LOCAL | LAZY, 0)],
        [(GENERAL, 64)] * 4,
        not_for_buffers=(2,),
    ),
    "Intel Mac with a Radeon": Gpu(
        "discrete",
        MOLTENVK_ON_AMD,
        [4 * GIB, 16 * GIB],
        [(LOCAL, 0), (HOST | CACHED, 1), (LOCAL | VISIBLE | CACHED, 0)],
        [(GENERAL, 64)] * 4,
    ),
    # anv_i915_physical_device_init_memory_types in Mesa, with and without a shared cache.
    "Iris Xe": Gpu(
        "integrated",
        ANV,
        [8 * GIB],
        [(LOCAL, 0), (LOCAL | HOST, 0), (LOCAL | HOST | CACHED, 0), (LOCAL | PROTECTED, 0)],
        [(GENERAL, 36)],
    ),
    "Atom": Gpu(
        "integrated",
        ANV,
        [2 * GIB],
        [(LOCAL | HOST, 0), (LOCAL | VISIBLE | CACHED, 0)],
        [(GENERAL, 36)],
    ),
}
