"""The file of `check --report`.

This process never loads the driver. Each family runs in a child, so a crash ends only that family,
and what the driver and Python's fault handler print goes into the file too.
"""

import contextlib
import os
import platform
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeAlias

import ml_dtypes
import numpy as np

import vkops as vk
from vkops._cli.redaction import Redactor

Write: TypeAlias = Callable[[str], None]

# By prefix. A bare VK_ would take in other programs' secrets.
_SETTINGS = (
    *("VKOPS_", "VK_ICD_FILENAMES", "VK_DRIVER_FILES", "VK_ADD_DRIVER_FILES", "VK_INSTANCE_LAYERS"),
    *("VK_LOADER_", "MVK_CONFIG_", "MESA_VK_", "RADV_", "ANV_"),
)
_VERDICTS = {0: "passed", 1: "FAILED", 2: "could not start"}
_NO_DEVICE = 2


def write_report(path: Path, families: Sequence[str]) -> int:
    """Check these families, and return the exit status."""
    settings = {
        name: _shown(name, value)
        for name, value in sorted(os.environ.items())
        if name.startswith(_SETTINGS)
    }
    redact = Redactor(part for parts in settings.values() for part in parts if os.path.isabs(part))
    with path.open("w", encoding="utf-8", errors="replace", buffering=1) as file:

        def write(line: str) -> None:
            print(redact(line), file=file)

        def begin(title: str) -> None:
            write(f"\n== {title}")
            # What follows may hang the whole machine. A pipe or a terminal has nothing to sync.
            with contextlib.suppress(OSError):
                os.fsync(file.fileno())

        write(f"vkops {vk.__version__}, NumPy {np.__version__}, ml_dtypes {ml_dtypes.__version__}")
        write(f"{platform.python_implementation()} {platform.python_version()}")
        write(f"{platform.platform()}, {os.cpu_count()} CPUs")
        begin("settings")
        for name, parts in settings.items():
            write(f"{name}={os.pathsep.join(map(redact, parts))}")
        try:
            return _run_all(families, begin, write)
        except KeyboardInterrupt:
            write("Interrupted by Ctrl-C.")
            raise
        finally:
            print(f"Wrote {path}")


def _shown(name: str, value: str) -> list[str]:
    """The parts of a setting, with each path made absolute so that it is known for one."""
    is_folder = name == "VKOPS_CACHE" and value.strip() not in ("", "0")
    return [
        os.path.abspath(os.path.expanduser(part))
        if is_folder or "/" in part or os.sep in part
        else part
        for part in ([value] if is_folder else value.split(os.pathsep))
    ]


def _run_all(families: Sequence[str], begin: Write, write: Write) -> int:
    begin("info")
    status = _run(["info"], write)
    if status == _NO_DEVICE:
        begin("info, with the Vulkan loader's log")
        _run(["info"], write, VK_LOADER_DEBUG="error,warn,driver")
        print("No device could be used; the report says why.")
        return status
    failures = [f"info {_verdict(status)}"] if status else []
    for family in families:
        begin(f"check {family}")
        start = time.perf_counter()
        status = _run(["check", "--verbose", family], write)
        print(
            f"  {family:<16}{_verdict(status):<24}{time.perf_counter() - start:5.1f} s", flush=True
        )
        if status:
            failures.append(f"{family} {_verdict(status)}")
    begin("summary")
    summary = "; ".join(failures) or "All results match NumPy's."
    write(summary)
    print(summary)
    return bool(failures)


def _run(arguments: Sequence[str], write: Write, **environment: str) -> int:
    with subprocess.Popen(
        [sys.executable, "-u", "-X", "faulthandler", "-m", "vkops", *arguments],
        env=os.environ | {"PYTHONIOENCODING": "utf-8"} | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    ) as child:
        try:
            for line in child.stdout or ():
                write(line.rstrip("\n"))
        except BaseException:
            child.kill()
            raise
    if child.returncode not in _VERDICTS:
        write(_verdict(child.returncode))
    return child.returncode


def _verdict(status: int) -> str:
    if status in _VERDICTS:
        return _VERDICTS[status]
    return f"CRASHED ({signal.strsignal(-status) if status < 0 else f'status {status:#x}'})"
