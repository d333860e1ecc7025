"""GPU time for each kernel, from the device's timestamps."""

import contextlib
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from vkops._runtime.device import Device, DeviceLike, as_device

__all__ = ["Profile", "ProfileEvent", "profile"]

_profiled: set[Device] = set()


class ProfileEvent(NamedTuple):
    """One launch. Times are in seconds, and the first launch starts at 0."""

    name: str
    start: float
    duration: float


class Profile:
    """The launches of a `with vkops.profile()` block.

    Attributes:
        device: The device that is timed.
        events: The launches in order. It is filled when the block ends.
    """

    def __init__(self, device: Device) -> None:
        self.device = device
        self.events: list[ProfileEvent] = []

    @property
    def total(self) -> float:
        """The seconds spent in kernels."""
        return sum(event.duration for event in self.events)

    def table(self) -> str:
        """One line for each kernel, the costliest first."""
        durations: dict[str, list[float]] = {}
        for event in self.events:
            durations.setdefault(event.name, []).append(event.duration * 1e6)
        total = self.total * 1e6
        lines = [f"{'total µs':>12} {'share':>6} {'calls':>6} {'mean µs':>10}  kernel"]
        for name, times in sorted(durations.items(), key=lambda item: -sum(item[1])):
            spent, share = sum(times), sum(times) / (total or 1)
            lines.append(
                f"{spent:12.1f} {share:6.1%} {len(times):6} {spent / len(times):10.1f}  {name}"
            )
        lines.append(f"{total:12.1f} {'':6} {len(self.events):6} {'':10}  on {self.device.name}")
        return "\n".join(lines)

    def export_chrome_trace(self, path: str | os.PathLike[str]) -> None:
        """Write the launches as JSON for chrome://tracing or Perfetto."""
        common = {"ph": "X", "cat": "kernel", "pid": self.device.index, "tid": 0}
        events = [
            {"name": name, "ts": start * 1e6, "dur": duration * 1e6, **common}
            for name, start, duration in self.events
        ]
        Path(path).write_text(json.dumps({"traceEvents": events}), "utf-8")

    def __str__(self) -> str:
        return self.table()


@contextlib.contextmanager
def profile(device: DeviceLike = None) -> Iterator[Profile]:
    """Time every kernel that any thread launches on a device within the block.

    Kernels run one at a time meanwhile, so that each time is one kernel's alone. The block waits
    for the queued work as it starts and as it ends.
    """
    chosen = as_device(device)
    chosen._require("timestamps", "profile")
    handle, result = chosen._handle, Profile(chosen)
    if chosen in _profiled:
        raise RuntimeError(f"profile: {chosen.name} is being profiled already")
    try:
        _profiled.add(chosen)
        # Where Ctrl-C ended the last profile's wait, that profile's times may be yet to come.
        handle.synchronize()
        handle.take_timings()
        try:
            handle.set_profiling(True)
            yield result
        finally:
            handle.set_profiling(False)
            _collect(result)
    finally:
        _profiled.discard(chosen)


def _collect(result: Profile) -> None:
    """Fills in the events. If the wait fails, they are those that had run."""
    handle = result.device._handle
    try:
        handle.synchronize()
    finally:
        timings = handle.take_timings()
        result.events = [
            ProfileEvent(name, (start - timings[0][1]) / 1e9, (end - start) / 1e9)
            for name, start, end in timings
        ]
