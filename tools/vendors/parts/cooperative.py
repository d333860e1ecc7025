"""Runs the kernels for KHR cooperative matrix, which Debian 12's glslang and lavapipe lack."""

import subprocess
from collections.abc import Sequence

from .. import toolchain

TARGETS = ("khr",)


def run(targets: Sequence[str]) -> list[str]:
    python = toolchain.current_python()
    environment = toolchain.only_driver(toolchain.current_lavapipe())
    info = subprocess.check_output(
        [*python, "vkops", "info"], cwd=toolchain.ROOT, env=environment, text=True
    )
    if "cooperative matrix (KHR" not in info:
        return ["float16 products do not use the extension, so the tests would prove nothing"]
    tests = [*python, "pytest", "--quiet", "tests/kernels", "-k", "TestFloat16"]
    done = subprocess.run(tests, cwd=toolchain.ROOT, env=environment)
    return ["the tests of float16 kernels failed"] if done.returncode else []
