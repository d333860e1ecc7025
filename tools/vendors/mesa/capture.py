"""Lists the pipelines that `check` and the hot kernels ask for. It runs as a process of its own.

    record FILE                  on a device that executes: store what `check` reads back
    list FILE EMPTY_SHADER OUT   on a mock: store each workload's pipelines

Some ops read a size back and launch more kernels for it. A mock computes nothing, so it is given
the recorded bytes, and takes the same path.
"""

import functools
import importlib
import pickle
import pkgutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np

import vkops as vk
from vkops._cli import checks
from vkops._core.eager import forget_plans
from vkops._runtime import _native, kernel

from .compiling import Pipeline, Workloads
from .hot import HOT

FAMILIES = [module.name for module in pkgutil.iter_modules(checks.__path__)]


def _run_family(family: str, download: Callable[..., None]) -> None:
    """Runs a family of `check`, with `download` for each read-back that its ops make."""
    module = importlib.import_module(f"{checks.__name__}.{family}")
    with np.errstate(all="ignore"), mock.patch.object(_native.Device, "download", download):
        results = [check.got for check in module.checks()]
    for result in results:
        np.asarray(result)


def record(family: str) -> list[bytes]:
    read: list[bytes] = []
    real = _native.Device.download

    def download(device: _native.Device, buffer: _native.Buffer, offset: int, target: Any) -> None:
        real(device, buffer, offset, target)
        read.append(bytes(target))

    _run_family(family, download)
    return read


def replay(family: str, recorded: list[bytes]) -> None:
    def download(device: _native.Device, buffer: _native.Buffer, offset: int, target: Any) -> None:
        memoryview(target).cast("B")[:] = recorded.pop(0)

    _run_family(family, download)
    if recorded:
        raise RuntimeError(f"{family} read back less than on a real device")


def _download_zeros(device: _native.Device, buffer: _native.Buffer, at: int, target: Any) -> None:
    """A mock's memory holds whatever the host last wrote there."""
    np.asarray(target).fill(0)


def pipelines_of(work: Callable[[], object], stand_in: _native.Pipeline) -> list[Pipeline]:
    """The pipelines that some work asks for. The driver is not troubled with them."""
    asked: list[Pipeline] = []

    def start(device: vk.Device, *request: Any) -> _native.Pipeline:
        asked.append(Pipeline(*request))
        return stand_in

    forget_plans()
    kernel._pipeline.cache_clear()
    with mock.patch.object(kernel, "start_pipeline", start):
        work()
    vk.synchronize()
    return asked


def list_all(recorded: dict[str, list[bytes]], empty_shader: bytes) -> Workloads:
    stand_in = vk.default_device()._handle.start_pipeline("empty", empty_shader, (0,), 0, b"")
    found = functools.partial(pipelines_of, stand_in=stand_in)
    with mock.patch.object(_native.Device, "download", _download_zeros):
        hot = {name: found(work) for name, work in HOT.items()}
    check = {name: found(functools.partial(replay, name, recorded[name])) for name in FAMILIES}
    return Workloads(hot, check)


def main() -> None:
    action, *names = sys.argv[1:]
    recording, *others = map(Path, names)
    if action == "record":
        recording.write_bytes(pickle.dumps({family: record(family) for family in FAMILIES}))
    else:
        empty_shader, out = others
        workloads = list_all(pickle.loads(recording.read_bytes()), empty_shader.read_bytes())
        out.write_bytes(pickle.dumps(workloads))


if __name__ == "__main__":
    main()
