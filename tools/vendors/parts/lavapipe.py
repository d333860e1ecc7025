"""Runs `python -m vkops check` on lavapipe, set up to be like other devices in one way each."""

import json
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from .. import toolchain
from ..running import attempt, complaints, with_settings

# Where Debian's mesa-vulkan-drivers puts its manifest.
MANIFESTS = Path("/usr/share/vulkan/icd.d")
DESCRIBE = """import json, vkops
device = vkops.default_device()
print(json.dumps({**device.limits, "unified_memory": "unified_memory" in device.features}))"""


class Setup(NamedTuple):
    """Environment variables, and what the device must then report.

    Attributes:
        current: Whether it takes the current lavapipe and glslang, in place of Debian's.
        tests: What pytest runs after `check`.
    """

    settings: Mapping[str, str]
    shows: Mapping[str, int]
    current: bool = False
    tests: Sequence[str] = ()


# These have failed on the newest lavapipe alone.
NEWEST_TESTS = (
    "tests/runtime/test_idle_loads.py",
    "tests/ops/elementwise/test_edges.py::test_ops_that_work_on_bits_keep_subnormals",
)
SETUPS = {
    "newest": Setup({}, {}, current=True, tests=NEWEST_TESTS),
    # A subgroup is one vector of 32-bit lanes. Lavapipe 26 crashes with vectors of 1024 bits.
    "subgroup-4": Setup({"LP_NATIVE_VECTOR_WIDTH": "128"}, {"subgroup_size": 4}),
    "subgroup-32": Setup({"LP_NATIVE_VECTOR_WIDTH": "1024"}, {"subgroup_size": 32}),
    "staged": Setup({"VKOPS_DISABLE": "unified_memory"}, {"unified_memory": False}),
    # Larger workgroups take more shared memory, so the lowest limits do not cover this case.
    "16-kib": Setup({"VKOPS_LIMITS": "shared_memory=16384"}, {"shared_memory": 16384}),
    "lowest": Setup(
        {"VKOPS_LIMITS": "workgroup_size=128,shared_memory=16384"},
        {"workgroup_size": 128, "shared_memory": 16384},
        current=True,
    ),
}
TARGETS = tuple(SETUPS)


def run(targets: Sequence[str]) -> list[str]:
    python = toolchain.current_python()
    (debians,) = MANIFESTS.glob("lvp_icd*.json")
    current = toolchain.current_lavapipe()

    def check(target: str) -> str:
        setup = SETUPS[target]
        environment = with_settings(current if setup.current else debians, **setup.settings)
        described, error = attempt([sys.executable, "-c", DESCRIBE], environment)
        if not error and not setup.shows.items() <= json.loads(described).items():
            error = f"the device should report {setup.shows}, and reports {described}"
        start = python if setup.current else [sys.executable, "-m"]
        error = error or attempt([*start, "vkops", "check"], environment)[1]
        if setup.tests:
            error = error or attempt([*start, "pytest", "--quiet", *setup.tests], environment)[1]
        print(f"{target:<14}{'FAILED' if error else 'passed'}", flush=True)
        return error and f"{target}: {error}"

    return complaints(check, targets)
