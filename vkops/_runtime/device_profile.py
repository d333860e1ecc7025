"""The device profile: all that vkops assumes of a device's hardware. Nothing else guesses."""

import dataclasses
from collections.abc import Collection, Mapping
from typing import Literal

from vkops._dtypes import DType, features_of
from vkops._runtime import _native, hardware

Float64 = Literal["native", "emulated", "absent"]
# The largest blocks of windows take nearly twice as many.
FEW_REGISTERS = 128


@dataclasses.dataclass(frozen=True)
class DeviceProfile:
    """What kernels and the launcher ask about a device.

    Attributes:
        driver: A short name, such as "radv" or "moltenvk".
        cores: The units that each run whole workgroups: SMs, compute units or Xe cores.
        registers: The 32-bit values that an invocation may hold, with no spill and with two waves
            on each SIMD.
        shared_bytes: The shared memory for each invocation that leaves room for those waves.
        matrices_pay: Whether it has cooperative matrices that are faster than plain tiles.
        matrix_subgroup_size: The subgroup size at which they run.
        slow_subnormals: Whether keeping float32 subnormals slows its multiply-adds.
        float64: Whether doubles are the hardware's, or made of 64-bit integers, or lacking.
        memory_budget: The bytes that arrays could have when the devices were listed.
        launch_work: What one launch may do until the device has shown more, in bytes of memory
            traffic. The default takes 12 to 140 ms on a GPU a hundred times slower than an H200.
        split_cost: The time of split-K's second launch, in multiply-adds of one core.
        partial_cost: The same for each of its partial sums.
        tile_speeds: By a matmul tile's name, its speed as `python -m vkops tune` measured it.
    """

    vendor: str
    driver: str
    driver_version: tuple[int, ...]
    cores: int
    registers: int
    shared_bytes: int
    matrices_pay: bool
    matrix_subgroup_size: int
    slow_subnormals: bool = False
    float64: Float64 = "native"
    memory_budget: int = 0
    launch_work: int = 1 << 29
    split_cost: int = 550_000
    partial_cost: int = 80
    tile_speeds: Mapping[str, float] = dataclasses.field(default_factory=dict, hash=False)

    @property
    def even_cores(self) -> int:
        """The cores rounded down to a power of two, for kernels that divide work by halving."""
        return 1 << self.cores.bit_length() - 1

    @property
    def runs_on_metal(self) -> bool:
        """Whether SPIRV-Cross translates modules to Metal, so that metal.py must adapt them."""
        return self.driver == "moltenvk"

    @property
    def tolerates_races(self) -> bool:
        """Whether a plain load that races with an atomic is known to give an old or a new value.

        Vulkan leaves it undefined. Only on NVIDIA's driver have such kernels been run, and there
        atomics make `label` up to 14 % slower.
        """
        return self.driver == "nvidia"

    @property
    def float64_cost(self) -> int:
        """How many times as long as float32's its float64 arithmetic may take."""
        # An emulated multiply-add is about 300 instructions on Intel's GPUs.
        return 320 if self.float64 == "emulated" else 64

    @property
    def unwanted_controls(self) -> set[str]:
        """The float controls that no module asks for, even where they are offered."""
        unwanted = {
            # NVIDIA's driver keeps them unasked, as the tests of every float16 value show.
            "float16_subnormals": self.driver == "nvidia",
            "float32_subnormals": self.slow_subnormals,
            **dict.fromkeys(("float64_subnormals", "float64_specials"), self.float64 != "native"),
        }
        return {feature for feature, holds in unwanted.items() if holds}

    def emulates(self, dtype: DType) -> bool:
        """Whether a dtype's arithmetic is soft-float, which costs far more than its loads do."""
        return self.float64 == "emulated" and "float64" in features_of(dtype)

    @property
    def ends_long_loops(self) -> bool:
        """Whether all of an invocation's loops end silently after 65,535 turns between them.

        See LP_MAX_TGSI_LOOP_ITERATIONS in Mesa's lp_bld_limits.h.
        """
        return self.driver == "lavapipe"

    def loop_bound(self, most: int, dtype: DType, inner: int) -> int:
        """A kernel's bound on its loop, where emulation adds about `inner` turns within each."""
        is_limited = self.emulates(dtype) and self.ends_long_loops
        return min(most, (1 << 15) // inner) if is_limited else most

    @property
    def defers_timestamps(self) -> bool:
        """Whether a timestamp waits for the end of its Metal encoder, and so of the next kernel.

        See encodeTimestampStageCounterSamples in MoltenVK's MVKCommandBuffer.mm.
        """
        return self.driver == "moltenvk"

    @property
    def short_of_registers(self) -> bool:
        """Whether kernels that keep a block of windows in registers must take smaller ones."""
        return self.registers <= FEW_REGISTERS


def float64_with(features: Collection[str]) -> Float64:
    """How a device with these features computes with doubles."""
    return "native" if "float64" in features else "emulated" if "int64" in features else "absent"


def built_in_profile(adapter: _native.Adapter) -> DeviceProfile:
    """The profile that follows from what a device reports."""
    budget = hardware.budget_of(adapter)
    return DeviceProfile(
        vendor=hardware.vendor_of(adapter),
        driver=hardware.driver_of(adapter),
        driver_version=hardware.driver_version_of(adapter),
        cores=hardware.cores_of(adapter),
        registers=budget.registers,
        shared_bytes=budget.shared_bytes,
        matrices_pay=hardware.matrices_pay(adapter),
        matrix_subgroup_size=hardware.matrix_subgroup_size_of(adapter),
        slow_subnormals=hardware.has_slow_subnormals(adapter),
    )
