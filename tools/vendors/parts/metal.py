"""Translates to Metal what MoltenVK would get, and looks for SPIRV-Cross's slow helpers in it.

No Metal compiler sees the result. vkops/_runtime/metal.py tells what the helpers are.
"""

import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from vkops._runtime.spirv import HEADER_WORDS, Module, instructions_in, opcode

from .. import toolchain
from ..running import attempt, complaints, invalidity, with_settings

TARGETS = ("metal-built", "metal-check")
# What lavapipe has and MoltenVK lacks, by its MVKDevice.mm. Metal has no 64-bit atomic sum.
ABSENT = (
    *("float64", "float64_specials", "float64_subnormals"),
    *("float16_subnormals", "float32_subnormals", "int64_atomics"),
    *("cooperative_matrix_khr", "cooperative_matrix_nv", "cooperative_matrix_bfloat16"),
)
TRANSLATE = ("spirv-cross", "--msl", "--msl-version", "30000")
SLOW = "[[clang::optnone]]"
# OpUMulExtended and OpSMulExtended. Debian 12's spirv-cross is older than their helper.
EXTENDED_PRODUCTS = {151, 152}


def run(targets: Sequence[str]) -> list[str]:
    subprocess.run([toolchain.ROOT / "tools" / "system-packages.sh", "spirv-cross"], check=True)
    folder = toolchain.BUILD / "metal"
    shutil.rmtree(folder, ignore_errors=True)
    current = toolchain.current_python()
    folder.mkdir()
    jobs = [(current, "check")] if "metal-check" in targets else []
    if "metal-built" in targets:
        jobs += [(current, "built"), ([sys.executable, "-m"], "built")]
    environment = with_settings(toolchain.current_lavapipe(), VKOPS_DISABLE=",".join(ABSENT))

    def store(job: tuple[list[str], str]) -> str:
        _, error = attempt([*job[0], "tools.vendors.apple", job[1], folder], environment)
        return error and f"{job[1]}, as linked for Apple: {error}"

    failures = complaints(store, jobs)
    # This one is not adapted. If it shows no helper, neither would the others.
    if SLOW not in attempt([*TRANSLATE, toolchain.ROOT / "spirv/layers/channels.spv"])[0]:
        failures.append(f"this spirv-cross never writes {SLOW}, so the search proves nothing")
    modules = sorted(folder.glob("*.spv"))
    print(f"{len(modules)} modules, as linked for Apple", flush=True)
    return failures + complaints(lambda each: invalidity(each) or _slowness(each), modules)


def _slowness(module: Path) -> str:
    name = module.relative_to(toolchain.ROOT)
    source, error = attempt([*TRANSLATE, module])
    if error:
        return f"{name} does not translate: {error}"
    if helper := next((line for line in source.splitlines() if SLOW in line), None):
        return f"{name} calls {helper}"
    words = Module(module.read_bytes()).words[HEADER_WORDS:].tolist()
    if not EXTENDED_PRODUCTS.isdisjoint(map(opcode, instructions_in(words))):
        return f"{name} has an extended product, for which the current SPIRV-Cross calls a helper"
    return ""
