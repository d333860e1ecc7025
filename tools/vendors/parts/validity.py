"""Validates every module of both shader builds with the current spirv-val."""

from collections.abc import Sequence

from .. import toolchain
from ..running import complaints, invalidity

TARGETS = ("spirv-val",)


def run(targets: Sequence[str]) -> list[str]:
    failures = []
    for folder in (toolchain.ROOT / "spirv", toolchain.current_spirv()):
        modules = sorted(folder.rglob("*.spv"))
        print(f"{len(modules)} modules in {folder.relative_to(toolchain.ROOT)}", flush=True)
        failures += complaints(invalidity, modules) if modules else [f"{folder} has no modules"]
    return failures
