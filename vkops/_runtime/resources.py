"""The choice of a device's queue family and memory types, from the tables that its driver gives."""

import enum
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from vkops._runtime import _native
from vkops._runtime.device_profile import DeviceProfile


class Memory(enum.IntFlag):
    """VkMemoryPropertyFlags. A type with any other is protected, transient or uncached."""

    LOCAL = 1
    VISIBLE = 2
    COHERENT = 4
    CACHED = 8
    UNIFIED = LOCAL | VISIBLE | COHERENT | CACHED


class Queue(enum.IntFlag):
    """VkQueueFlags."""

    GRAPHICS = 1
    COMPUTE = 2


# The flags of each memory type and its heap, or those of each queue family and its timestamp bits.
Table: TypeAlias = Sequence[tuple[int, int]]
# Memory types by index, best first, and whether the host maps each.
Choices: TypeAlias = list[tuple[int, bool]]


class Resources(NamedTuple):
    """What a device is opened with.

    Attributes:
        budgeted: Whether arrays must stay within their heaps' budgets.
        frees_when_idle: Whether memory may go back to the driver only while no work is queued.
        features: The optional features that follow from the choice.
        heaps: Those that hold arrays.
        memory: Their total size.
        max_allocation: The most bytes of one array, which must fit in one heap.
    """

    queue_family: int
    arrays: Choices
    staging: Choices
    budgeted: bool
    frees_when_idle: bool
    features: frozenset[str]
    heaps: list[int]
    memory: int
    max_allocation: int


def choose_resources(
    adapter: _native.Adapter, profile: DeviceProfile, disabled: frozenset[str]
) -> Resources:
    types, sizes = adapter.memory_types, [size for size, _, _ in adapter.heaps]
    family = choose_queue_family(adapter.queue_families, profile.vendor)
    unified = adapter.kind != "discrete" and any(flags == Memory.UNIFIED for flags, _ in types)
    heaps = array_heaps(types, sizes, adapter.kind, profile.vendor)
    offered = {"unified_memory": unified, "timestamps": adapter.queue_families[family][1] > 0}
    return Resources(
        queue_family=family,
        arrays=array_types(types, heaps, unified and "unified_memory" not in disabled),
        staging=staging_types(types),
        # Old lavapipe has all of the host's memory, but reports a fixed 2 GiB (lvp_device.c).
        budgeted=adapter.tells_budget or adapter.kind != "cpu",
        # MoltenVK names every addressable buffer in each batch, used or not, and retains none
        # (encodeGPUAddressableBuffers in MVKDevice.mm; KytyPS5/KytyPS5#721).
        frees_when_idle=profile.driver == "moltenvk",
        features=frozenset(name for name, present in offered.items() if present),
        heaps=heaps,
        memory=sum(sizes[heap] for heap in heaps),
        max_allocation=min(adapter.limits["max_allocation"], max(sizes[heap] for heap in heaps)),
    )


def choose_queue_family(families: Table, vendor: str) -> int:
    """The first family that computes, but on AMD's GPUs one without graphics.

    Their graphics queue is the desktop's too. ggml left it for the compute queue after reports
    of a 40 % loss (ggml-org/llama.cpp#20597 and #20599).
    """
    computing = [index for index, (flags, _) in enumerate(families) if flags & Queue.COMPUTE]
    if vendor == "AMD":
        computing.sort(key=lambda index: families[index][0] & Queue.GRAPHICS)
    return computing[0]


def array_heaps(types: Table, sizes: Sequence[int], kind: str, vendor: str) -> list[int]:
    """The heaps that arrays fill, in order: the device's own, the largest first.

    An integrated GPU goes on to the host's, which is the same RAM, for its own may be a carve-out
    of 256 MiB (ggml-org/llama.cpp#5199). A card would have to reach that over the bus.
    """
    by_size = sorted({heap for _, heap in types}, key=lambda heap: (-sizes[heap], heap))
    local = {heap for flags, heap in types if flags & Memory.LOCAL}
    own = [heap for heap in by_size if heap in local]
    if kind == "integrated":
        return own + [heap for heap in by_size if heap not in local]
    # AMD and Intel take the BAR's heap out of the main one. NVIDIA counts those bytes in both.
    return own[:1] if vendor == "NVIDIA" else own


def array_types(types: Table, heaps: Sequence[int], unified: bool) -> Choices:
    """The types of those heaps. If `unified`, the host reaches arrays in place where that is fast.

    Otherwise the fewer flags the better, since each slows the GPU's accesses or is scarce.
    """

    def is_mapped(index: int) -> bool:
        return unified and types[index][0] == Memory.UNIFIED

    def rank(index: int) -> tuple[int, ...]:
        flags, heap = types[index]
        return heaps.index(heap), not is_mapped(index), flags.bit_count()

    chosen = [index for index in _plain(types) if types[index][1] in heaps]
    return [(index, is_mapped(index)) for index in sorted(chosen, key=rank)]


def staging_types(types: Table) -> Choices:
    """The types for transfers. Cached comes before coherent, for the host reads no other fast.

    Intel's GPUs that share no cache with the CPU have only one or the other (Mesa's anv_device.c).
    """

    def rank(index: int) -> tuple[int, ...]:
        flags = types[index][0]
        return not flags & Memory.CACHED, not flags & Memory.COHERENT, flags & Memory.LOCAL

    chosen = [index for index in _plain(types) if types[index][0] & Memory.VISIBLE]
    return [(index, True) for index in sorted(chosen, key=rank)]


def memory_budget(adapter: _native.Adapter, resources: Resources) -> int:
    """The bytes that the driver would let new arrays have now."""
    heaps = adapter.heaps
    return sum(max(0, heaps[heap][1] - heaps[heap][2]) for heap in resources.heaps)


def _plain(types: Table) -> list[int]:
    return [index for index, (flags, _) in enumerate(types) if flags <= Memory.UNIFIED]
