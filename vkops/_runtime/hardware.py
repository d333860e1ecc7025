"""What is known of each maker's GPUs, and how they are told apart by what a device reports."""

import re
from typing import NamedTuple

from vkops._runtime import _native

# By PCI or Khronos vendor id, and by VkDriverId.
_VENDORS = {
    0x1002: "AMD",
    0x106B: "Apple",
    0x10DE: "NVIDIA",
    0x13B5: "Arm",
    0x5143: "Qualcomm",
    0x8086: "Intel",
    0x10005: "Mesa",
}
_DRIVERS = {
    1: "amd",
    2: "amdvlk",
    3: "radv",
    4: "nvidia",
    5: "intel",
    6: "anv",
    13: "lavapipe",
    14: "moltenvk",
    24: "nvk",
    26: "honeykrisp",
    28: "kosmickrisp",
}


class Budget(NamedTuple):
    """What an invocation may take without spilling, and with two waves still on each SIMD."""

    registers: int
    shared_bytes: int


# `make vendors` checks those of AMD and Intel against their compilers.
_NVIDIA = Budget(255, 512)
# A SIMD has 256 registers for each of 64 lanes, and four SIMDs share 64 KiB.
_GCN = Budget(128, 128)
# It has at least twice both. Past this the compiler nears its limit of 256 for one wave.
_RDNA = Budget(192, 256)
# A thread has 128 registers at its narrowest subgroup, but uniform values take some of those too.
_INTEL = Budget(88, 256)
# 256 half registers, by Mesa's src/asahi/compiler/agx_performance.c.
_APPLE = Budget(128, 256)
_CPU = Budget(192, 512)
_UNKNOWN = _INTEL

# Intel has no extension for its Xe cores (subslices), so they go by device id. The ids of Arc
# cards are those of `ggml_vk_intel_shader_core_count` in llama.cpp's ggml-vulkan.cpp.
_ARC_CORES = {
    6: (0x56A6,),
    8: (0x5693, 0x56A5, 0x56B1),
    12: (0x5697,),
    16: (0x5692, 0x56B3, 0xE212),
    18: (0xE20C,),
    20: (0xE20B, 0xE211, 0xE222),
    24: (0x56A2,),
    28: (0x5691, 0x56A1),
    32: (0x5690, 0x56A0, 0xE223),
}
# The high byte of an id tells the generation: Mesa's include/pci_ids/iris_pci_ids.h. These are the
# cores of its usual largest model.
_INTEL_GENERATION_CORES = {
    2: (0x4C, 0x4E, 0x45, 0x31, 0x5A),  # Rocket Lake and the Atoms
    3: (0x16, 0x19, 0x59, 0x3E, 0x9B, 0x87),  # Broadwell to Comet Lake
    6: (0x9A, 0x46, 0xA7, 0x49),  # Tiger Lake to Raptor Lake, and DG1
    8: (0x8A, 0x7D, 0x64),  # Ice Lake, Meteor Lake, Arrow Lake and Lunar Lake
    12: (0xB0,),  # Panther Lake
}
# Nor has Apple, whose names tell the model. One comes with several counts; these are the larger.
_APPLE_CORES = {"": 10, "Pro": 20, "Max": 40, "Ultra": 80}
_M1_CORES = {"": 8, "Pro": 16, "Max": 32, "Ultra": 64}
_USUAL_CORES = {"discrete": 32, "integrated": 8, "virtual": 16, "cpu": 2}


def vendor_of(adapter: _native.Adapter) -> str:
    """Who made the GPU."""
    # Mesa's drivers for Apple's chips may give Mesa's id.
    if adapter.name.startswith("Apple M"):
        return "Apple"
    number = adapter.hardware["vendor_id"]
    return _VENDORS.get(number, f"{number:#x}")


def driver_of(adapter: _native.Adapter) -> str:
    return _DRIVERS.get(adapter.hardware["driver_id"], "other")


def driver_version_of(adapter: _native.Adapter) -> tuple[int, ...]:
    """The version that the driver's maker calls it by. Some pack it in a way of their own."""
    packed = adapter.hardware["driver_version"]
    match driver_of(adapter):
        case "nvidia":
            return packed >> 22, packed >> 14 & 0xFF, packed >> 6 & 0xFF
        case "intel":
            return packed >> 14, packed & 0x3FFF
        case "moltenvk":
            return packed // 10_000, packed // 100 % 100, packed % 100
    return packed >> 22, packed >> 12 & 0x3FF, packed & 0xFFF


def cores_of(adapter: _native.Adapter) -> int:
    """The cores by the vendor's extension, or else the best that the id or the name tells."""
    hardware, vendor = adapter.hardware, vendor_of(adapter)
    if told := hardware.get("cores"):
        return told
    if vendor == "Intel":
        chip = hardware["device_id"]
        for table, key in (_ARC_CORES, chip), (_INTEL_GENERATION_CORES, chip >> 8):
            for cores, keys in table.items():
                if key in keys:
                    return cores
    if vendor == "Apple" and (model := re.search(r"\bM(\d+) ?(Pro|Max|Ultra|)", adapter.name)):
        return (_M1_CORES if model[1] == "1" else _APPLE_CORES)[model[2]]
    return _USUAL_CORES[adapter.kind]


def budget_of(adapter: _native.Adapter) -> Budget:
    if adapter.kind == "cpu":
        return _CPU
    vendor = vendor_of(adapter)
    if vendor == "AMD":
        return _RDNA if adapter.limits["min_subgroup_size"] == 32 else _GCN
    return {"NVIDIA": _NVIDIA, "Intel": _INTEL, "Apple": _APPLE}.get(vendor, _UNKNOWN)


def has_slow_subnormals(adapter: _native.Adapter) -> bool:
    """Whether its only fast float32 multiply-add is one that flushes subnormals.

    So it is on AMD's chips before Vega, by `has_fast_fma32` in Mesa's aco_ir.cpp. Vega also brought
    the float16 arithmetic that drivers offer.
    """
    is_gcn = vendor_of(adapter) == "AMD" and adapter.limits["min_subgroup_size"] == 64
    return is_gcn and "float16" not in adapter.features


def matrices_pay(adapter: _native.Adapter) -> bool:
    """Whether the device has cooperative matrices that beat plain tiles. Some only emulate them."""
    if adapter.features.isdisjoint({"cooperative_matrix_khr", "cooperative_matrix_nv"}):
        return False
    # AMD's Windows driver crashes when asked for a Radeon 860M's shapes (llama.cpp#22750).
    if (driver_of(adapter), adapter.hardware["device_id"]) == ("amd", 0x1114):
        return False
    narrowest = adapter.limits["min_subgroup_size"]
    if vendor_of(adapter) == "Intel":
        # Only from Xe2 on, whose SIMDs have 16 lanes. Mesa offers them on chips with no such units
        # (llama.cpp#10597), and Arc A770's are slower than plain tiles (llama.cpp#14001, #24404).
        return narrowest == 16
    if driver_of(adapter) in ("amd", "amdvlk"):
        # These offer them on every GPU (llama.cpp#11074). The units came with RDNA 3, as did the
        # dot product by which `get_device_architecture` in its ggml-vulkan.cpp knows that.
        return narrowest == 32 and bool(adapter.hardware.get("mixed_dot_product"))
    return True


def matrix_subgroup_size_of(adapter: _native.Adapter) -> int:
    """The subgroup size at which to run them. A wider one leaves Intel's fewer registers."""
    return adapter.limits["min_subgroup_size" if vendor_of(adapter) == "Intel" else "subgroup_size"]
