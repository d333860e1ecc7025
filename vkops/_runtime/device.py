"""Devices: listing them, choosing one, and opening it on first use."""

import dataclasses
import functools
import operator
import os
import sys
import threading
from types import MappingProxyType
from typing import TypeAlias

from vkops import _dtypes
from vkops._dtypes import DType
from vkops._errors import FeatureError
from vkops._runtime import _native
from vkops._runtime.budget import start_budget
from vkops._runtime.device_profile import built_in_profile, float64_with
from vkops._runtime.loader import find_adapters
from vkops._runtime.resources import choose_resources, memory_budget
from vkops._runtime.settings import Settings, read_settings
from vkops._runtime.shutdown import drain_at_exit
from vkops._runtime.tuning import Store, tuned

__all__ = [
    "Device",
    "default_device",
    "devices",
    "empty_cache",
    "memory_stats",
    "reset_peak_memory_stats",
    "synchronize",
]

_PREFERENCE = ("discrete", "integrated", "virtual", "cpu")
_VULKAN_NAMES = {"int64": "shaderInt64", "float64": "shaderFloat64 or shaderInt64"}
_lock = threading.RLock()
if sys.platform != "win32":
    # A child would wait for ever for a lock that another thread held at the fork.
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )


class Device:
    """A GPU, or a CPU driver. Get one from `vkops.devices()` or from an array's `.device`.

    Attributes:
        index: Its place in `vkops.devices()`.
        name: The name that its driver gives it.
        kind: "discrete", "integrated", "virtual" or "cpu".
        driver: The driver's name and version.
        api_version: The Vulkan version, such as "1.3.230".
        features: The optional features that it has and that VKOPS_DISABLE does not hide. Without
            "float64", that dtype is emulated if there is "int64".
        limits: Sizes of memory, workgroups and subgroups.
    """

    def __init__(self, index: int, adapter: _native.Adapter, settings: Settings) -> None:
        version, profile = adapter.api_version, built_in_profile(adapter)
        self._resources = resources = choose_resources(adapter, profile, settings.disabled)
        self._offered = resources.features | adapter.features
        self.index = index
        self.name = adapter.name
        self.kind = adapter.kind
        self.driver = adapter.driver
        self.api_version = f"{version >> 22 & 0x7F}.{version >> 12 & 0x3FF}.{version & 0xFFF}"
        self.features = self._offered - settings.disabled
        self.limits = MappingProxyType(
            adapter.limits
            | {"memory": resources.memory, "max_allocation": resources.max_allocation}
            | {name: min(most, adapter.limits[name]) for name, most in settings.limits.items()}
        )
        self._default_int = _dtypes.int64 if "int64" in self.features else _dtypes.int32
        float64 = float64_with(self.features)
        # What kernels may use.
        self._usable = self.features | ({"float64"} if float64 == "emulated" else set())
        self._widest_float = _dtypes.float32 if float64 == "absent" else _dtypes.float64
        self._adapter = adapter
        budget = min(memory_budget(adapter, resources), settings.memory_limit)
        self._untuned_profile = dataclasses.replace(profile, float64=float64, memory_budget=budget)
        timed_with = [*self.features, *settings.debug, *settings.limits.items()]
        self._tunings = Store(settings.cache, adapter, timed_with)
        self._profile = tuned(self._untuned_profile, self._tunings.load())
        self._settings = settings
        self._opened: _native.Device | None = None

    @property
    def _handle(self) -> _native.Device:
        if self._opened is None:
            with _lock:
                if self._opened is None:
                    limit, poison = self._settings.memory_limit, "poison" in self._settings.debug
                    handle = self._adapter.open(set(self.features), self._resources, limit, poison)
                    if "unordered" in self._settings.debug:
                        handle.omit_barriers()
                    self._start_budget(handle)
                    handle.defer_timestamps(self._profile.defers_timestamps)
                    drain_at_exit(handle)
                    self._opened = handle
        return self._opened

    def _start_budget(self, handle: _native.Device) -> None:
        # A piece has a workgroup for each core, and tuning may count many more than there are.
        profile = dataclasses.replace(self._profile, cores=self._untuned_profile.cores)
        start_budget(handle, profile, "split" in self._settings.debug)

    def _without(self, feature: str) -> "Device":
        """A second device on the same GPU, to compare with: as if VKOPS_DISABLE hid a feature."""
        settings = self._settings._replace(disabled=self._settings.disabled | {feature})
        return Device(self.index, self._adapter, settings)

    def _require(self, feature: str, user: str) -> None:
        if feature not in self._usable:
            hidden = feature in self._offered or (feature == "float64" and "int64" in self._offered)
            raise FeatureError(
                f"{user} needs the Vulkan feature {_VULKAN_NAMES.get(feature, feature)}, which "
                + ("VKOPS_DISABLE hides" if hidden else f"{self.name} lacks")
            )

    def _require_dtype(self, dtype: DType) -> None:
        if dtype in _dtypes.FEATURES:
            self._require(_dtypes.FEATURES[dtype], f"dtype {_dtypes.NAMES[dtype]}")

    def __repr__(self) -> str:
        return f"Device({self.index}, {self.name!r}, {self.kind})"

    def __reduce__(self) -> tuple[object, tuple[int | None]]:
        return _unpickle_device, (None if self is default_device() else self.index,)


DeviceLike: TypeAlias = Device | int | str | None


@functools.cache
def _list_devices() -> tuple[Device, ...]:
    settings = read_settings()
    adapters = find_adapters(validate="validate" in settings.debug)
    adapters.sort(key=lambda adapter: _PREFERENCE.index(adapter.kind))
    return tuple(Device(index, adapter, settings) for index, adapter in enumerate(adapters))


def devices() -> list[Device]:
    """The usable devices, best first: discrete GPUs, integrated ones, then CPU drivers."""
    with _lock:
        return list(_list_devices())


@functools.cache
def default_device() -> Device:
    """The device that VKOPS_DEVICE picks by index or name, or else the best one."""
    best = devices()[0]
    choice = best._settings.device
    return _find(choice, "VKOPS_DEVICE") if choice else best


def as_device(device: DeviceLike) -> Device:
    """The device that a `device=` argument means: one, its index, or part of its name."""
    if isinstance(device, Device):
        return device
    if device is None:
        return default_device()
    return _find(device if isinstance(device, str) else str(operator.index(device)), "device")


def _unpickle_device(index: int | None) -> Device:
    """A stored device. The default stays the default, where the arrays stored with it open."""
    return as_device(index)


def _find(choice: str, source: str) -> Device:
    known = devices()
    for device in known:
        if choice.lstrip("-").isdecimal():
            if int(choice) == device.index:
                return device
        elif choice.lower() == device.kind or choice.lower() in device.name.lower():
            return device
    listed = ", ".join(f"{device.index}: {device.name}" for device in known)
    raise ValueError(f"{source}={choice} matches no device; the devices are {listed}")


def _open_handles(device: DeviceLike) -> list[_native.Device]:
    chosen = devices() if device is None else [as_device(device)]
    return [each._opened for each in chosen if each._opened is not None]


def synchronize(device: DeviceLike = None) -> None:
    """Wait until the work queued on a device, or on all of them, is done.

    An error in the work that this thread queued, such as an index out of range, is raised now.
    """
    for handle in _open_handles(device):
        handle.synchronize()


def empty_cache(device: DeviceLike = None) -> None:
    """Return the cached memory of a device, or of all of them, to the driver."""
    for handle in _open_handles(device):
        handle.empty_cache()


def memory_stats(device: DeviceLike = None) -> dict[str, int]:
    """A device's memory, in bytes.

    `in_use` is held by live arrays, and `peak_in_use` is the most that it has been. `reserved` is
    taken from the driver: `in_use` and the cache. `staging` is host memory kept for transfers.
    """
    return as_device(device)._handle.memory_stats()


def reset_peak_memory_stats(device: DeviceLike = None) -> None:
    """Make a device's `peak_in_use` start again from what is in use now."""
    as_device(device)._handle.reset_peak()
