"""What `python -m vkops tune` measured of a device: storing it, and the profile that follows."""

import dataclasses
import json
from collections.abc import Collection, Mapping
from typing import NamedTuple

from vkops._runtime import _native
from vkops._runtime.device_profile import DeviceProfile
from vkops._runtime.disk_cache import DiskCache, key_of

# Raise this when the fields, or the kernels that were timed, change.
FORMAT = 1
# A partial sum of split-K is stored and loaded again, in about the time of so many bytes.
PARTIAL_BYTES = 10


class Tuning(NamedTuple):
    """A device's measured speeds.

    Attributes:
        bandwidth: The bytes that a copy reads and writes in a second.
        launch_seconds: The time of an empty launch that waits for the one before.
        peak: The float32 multiply-adds a second that a tile of speed 1 would do.
        cores: The number of cores for which products ran fastest.
        tile_speeds: As in the profile. It is empty if the built-in speeds chose no worse.
    """

    bandwidth: float
    launch_seconds: float
    peak: float
    cores: int
    tile_speeds: Mapping[str, float]


def tuned(profile: DeviceProfile, tuning: Tuning | None) -> DeviceProfile:
    """A built-in profile, corrected by measurements."""
    if tuning is None:
        return profile
    work = int(tuning.bandwidth * _native.BATCH_SECONDS)
    profile = dataclasses.replace(profile, cores=tuning.cores, launch_work=work)
    if not tuning.tile_speeds:
        return profile
    return dataclasses.replace(
        profile,
        tile_speeds=tuning.tile_speeds,
        split_cost=round(tuning.launch_seconds * tuning.peak / tuning.cores),
        partial_cost=round(PARTIAL_BYTES * tuning.peak / tuning.bandwidth),
    )


class Store:
    """The tuning of one model of GPU and version of its driver, with these settings."""

    def __init__(
        self, cache: DiskCache | None, adapter: _native.Adapter, settings: Collection[object]
    ) -> None:
        self.cache = cache and DiskCache(cache.folder.with_name("tuning"))
        self._key = key_of(repr((FORMAT, adapter.cache_id, sorted(map(repr, settings)))).encode())

    def load(self) -> Tuning | None:
        fields = json.loads((self.cache and self.cache.load(self._key)) or "null")
        return Tuning(**fields) if fields else None

    def save(self, tuning: Tuning | None) -> None:
        """Keep this tuning for later processes, or with None forget the last."""
        if self.cache is None:
            raise ValueError("there is no cache to keep a tuning in; set VKOPS_CACHE to a folder")
        data = json.dumps(tuning and tuning._asdict()).encode()
        self.cache.store(self._key, data)
        if self.cache.load(self._key) != data:
            raise OSError(f"cannot write to {self.cache.folder}, or other users can too")
