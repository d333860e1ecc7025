"""What the two drivers' statistics say of spills, and of the waves that a SIMD holds at once."""

import math
from typing import NamedTuple

from vkops._runtime.spirv import Module
from vkops._runtime.workgroup import Workgroup

from .compiling import Pipeline, Statistics
from .drivers import Intel, Radeon

# The shared memory of an Xe core, and the sizes in which a workgroup gets it, in KiB: Mesa's
# src/intel/common/intel_compute_slm.c. Xe2 has those between the powers of two.
XE_KIB = 128
XE_SIZES = (0, 1, 2, 4, 8, 16, 32, 64)
XE2_SIZES = (0, 1, 2, 4, 8, 16, 24, 32, 48, 64, 96, 128)
# That of the four SIMDs of a GCN compute unit, and of an RDNA workgroup processor.
GCN_KIB, RDNA_KIB = 64, 128


class Occupancy(NamedTuple):
    """Of one pipeline.

    Attributes:
        spills: Registers, or words of private arrays, that live in memory. RADV parks scalar
            registers in lanes of vector ones, which does not count.
        waves: Subgroups on each SIMD, which on Intel's GPUs are threads on each execution unit.
        width: The subgroup size that the compiler chose.
    """

    spills: int
    waves: int
    width: int


def occupancy(gpu: Radeon | Intel, pipeline: Pipeline, statistics: Statistics) -> Occupancy:
    counts = {name: int(value) for name, value in statistics.items()}
    width = counts["Subgroup size"]
    if isinstance(gpu, Radeon):
        spills = max(counts["Spilled VGPRs"], counts["Scratch size"] // (4 * width))
        # On RDNA, `radv_get_max_waves` counts a wave of 64 as two.
        waves = counts["Subgroups per SIMD"] // (width // 32 if gpu.rdna else 1)
        taken, room, simds = counts["LDS size"] / 1024, RDNA_KIB if gpu.rdna else GCN_KIB, 4
    else:
        spills = counts["Spill Count"] or counts["Scratch Memory Size"] // (4 * width)
        # A thread's registers are its own, so only shared memory leaves a thread idle.
        waves, wanted = gpu.threads_per_unit, counts["Workgroup Memory Size"] / 1024
        taken = min(size for size in (XE2_SIZES if gpu.xe2 else XE_SIZES) if size >= wanted)
        room, simds = XE_KIB, gpu.units_per_core
    # Only whole workgroups fit. RADV's figure rounds that in its favour, and ANV gives none.
    if taken:
        invocations = math.prod(Workgroup(Module(pipeline.code)).size(pipeline.constants))
        waves = min(waves, math.ceil(room // taken * math.ceil(invocations / width) / simds))
    return Occupancy(spills, waves, width)
