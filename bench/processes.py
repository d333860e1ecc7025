"""Work that can be done only once in a process, such as a first call."""

import os
import subprocess
import sys
from collections.abc import Mapping

from bench.case import SelfTimed

NO_DRIVER_CACHE = {"__GL_SHADER_DISK_CACHE": "0", "MESA_SHADER_CACHE_DISABLE": "true"}


def caches_in(folder: str) -> dict[str, str]:
    """The environment that moves the driver's pipeline cache, and vkops's, to this folder."""
    places = ("__GL_SHADER_DISK_CACHE_PATH", "MESA_SHADER_CACHE_DIR", "VKOPS_CACHE")
    return dict.fromkeys(places, folder)


def in_fresh_process(
    setup: str, work: str, environment: Mapping[str, str] | None = None
) -> SelfTimed:
    """Time `work`, an expression that gives a number, in a new Python that has run `setup`."""
    code = f"{setup}\nimport time; t = time.perf_counter(); print({work}, time.perf_counter() - t)"
    command, variables = [sys.executable, "-c", code], {**os.environ, **(environment or {})}
    # An installed package has its bytecode, so a source tree must be free to write its own.
    variables.pop("PYTHONDONTWRITEBYTECODE", None)
    value, seconds = subprocess.check_output(command, env=variables).split()
    return SelfTimed(float(value), float(seconds))
