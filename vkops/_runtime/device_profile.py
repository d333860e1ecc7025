"""The device profile: all that vkops assumes of a device's hardware. Nothing else guesses."""

import dataclasses
from collections.abc import Mapping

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
}
# Where no extension tells the cores. Too high a guess costs little.
_CORES = {"discrete": 128, "integrated": 16, "virtual": 16, "cpu": 2}


@dataclasses.dataclass(frozen=True)
class DeviceProfile:
    """What kernels and the launcher ask about a device.

    Attributes:
        driver: A short name, such as "radv" or "moltenvk".
        cores: The units that each run whole workgroups: SMs, compute units or Xe cores.
        memory_budget: The bytes that arrays could have when the devices were listed.
        launch_work: What one launch may do until the device has shown more, in bytes of memory
            traffic. The default takes 50 ms on a GPU a hundred times slower than an H200.
        tile_speeds: By a matmul tile's name, its speed as `python -m vkops tune` measured it.
    """

    vendor: str
    driver: str
    cores: int
    memory_budget: int = 0
    launch_work: int = 1 << 31
    tile_speeds: Mapping[str, float] = dataclasses.field(default_factory=dict)

    @property
    def runs_on_metal(self) -> bool:
        """Whether SPIRV-Cross translates modules to Metal, so that metal.py must adapt them."""
        return self.driver == "moltenvk"

    @property
    def tolerates_races(self) -> bool:
        """Whether a plain load that races with an atomic is known to give an old or a new value.

        Vulkan leaves it undefined. Only on NVIDIA's driver have such kernels been run and timed.
        """
        return self.driver == "nvidia"

    @property
    def float64_cost(self) -> int:
        """How many times as long as float32's its float64 arithmetic may take."""
        return 64

    @property
    def defers_timestamps(self) -> bool:
        """Whether a timestamp waits for the end of its Metal encoder, and so of the next kernel.

        See encodeTimestampStageCounterSamples in MoltenVK's MVKCommandBuffer.mm.
        """
        return self.driver == "moltenvk"


def built_in_profile(adapter: _native.Adapter) -> DeviceProfile:
    """The profile that follows from what a device reports."""
    hardware = adapter.hardware
    return DeviceProfile(
        vendor=_VENDORS.get(hardware["vendor_id"], f"{hardware['vendor_id']:#x}"),
        driver=_DRIVERS.get(hardware["driver_id"], "other"),
        cores=hardware.get("cores") or _CORES[adapter.kind],
    )
