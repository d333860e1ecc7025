"""Runs many programs side by side, and words what went wrong."""

import os
import subprocess
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from . import toolchain

T = TypeVar("T")


def complaints(examine: Callable[[T], str], items: Iterable[T]) -> list[str]:
    """What `examine` says of each item, where it says anything."""
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return [complaint for complaint in pool.map(examine, items) if complaint]


def attempt(
    command: Sequence[str | Path], environment: Mapping[str, str] | None = None
) -> tuple[str, str]:
    """A command's output, and if it failed, all that it said."""
    done = subprocess.run(
        command, cwd=toolchain.ROOT, env=environment, capture_output=True, text=True
    )
    said = f"exit status {done.returncode}\n{done.stdout}{done.stderr}".rstrip()
    return done.stdout, said if done.returncode else ""


def invalidity(module: Path) -> str:
    """What the current spirv-val has against a module."""
    _, error = attempt([toolchain.program("spirv-val"), "--target-env", "vulkan1.2", module])
    return error and f"{module.relative_to(toolchain.ROOT)} is invalid: {error}"


def with_settings(driver: Path, **settings: str) -> dict[str, str]:
    """The environment with this driver alone, and with these in place of the user's settings."""
    inherited = toolchain.only_driver(driver).items()
    kept = {name: value for name, value in inherited if not name.startswith(("VKOPS_", "LP_"))}
    return {**kept, "VKOPS_CACHE": "0", **settings}
