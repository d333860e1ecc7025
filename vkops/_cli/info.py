"""List the devices, with their features, limits and profiles."""

import argparse
import textwrap

import vkops as vk
from vkops._dtypes import DType
from vkops._kernels.matmul.tiles import COOPERATIVE_BUILDS, cooperative_support
from vkops._runtime.kernel import is_built, variant
from vkops._runtime.settings import OPTIONAL_FEATURES
from vkops._runtime.tuning import Tuning


def configure(parser: argparse.ArgumentParser) -> None:
    """The command takes no arguments."""


def run(args: argparse.Namespace) -> int:
    print(f"vkops {vk.__version__}")
    for device in vk.devices():
        default = ", the default" if device is vk.default_device() else ""
        print(f"\n{device.index}: {device.name} ({device.kind}{default})")
        show(_facts(device) | _profile_facts(device))
    return 0


def show(facts: dict[str, str]) -> None:
    """Print labels and their values in two columns."""
    width = max(map(len, facts), default=0) + 4
    for label, value in facts.items():
        heading = f"  {label}:".ljust(width)
        print(textwrap.fill(value, 100, initial_indent=heading, subsequent_indent=" " * width))


def describe(tuning: Tuning | None) -> str:
    """What was measured of a device."""
    if tuning is None:
        return "no; `python -m vkops tune` measures this device"
    return (
        f"{tuning.bandwidth / 1e9:,.0f} GB/s, {tuning.launch_seconds * 1e6:.1f} us a launch, "
        f"{tuning.cores} cores, {'measured' if tuning.tile_speeds else 'built-in'} tile speeds"
    )


def _profile_facts(device: vk.Device) -> dict[str, str]:
    profile = device._profile
    version = ".".join(map(str, profile.driver_version))
    return {
        "profile": f"{profile.vendor}, {profile.driver} {version}",
        "cores": str(profile.cores),
        "float64": profile.float64,
        "register budget": f"{profile.registers} for each invocation",
        "memory budget": f"{profile.memory_budget >> 20} MiB",
        "launch budget": f"the time of {profile.launch_work >> 20} MiB of memory traffic, at first",
        **{f"{dtype} matmul": _matmul_path(device, dtype) for dtype in COOPERATIVE_BUILDS},
        "tuned": describe(device._tunings.load()),
    }


def _facts(device: vk.Device) -> dict[str, str]:
    limits = device.limits
    return {
        "driver": f"{device.driver}, Vulkan {device.api_version}",
        "features": ", ".join(sorted(device.features)) or "none",
        "lacks": ", ".join(sorted(OPTIONAL_FEATURES - device.features)) or "none",
        "memory": f"{limits['memory'] >> 20} MiB",
        "largest allocation": f"{min(limits['max_allocation'], limits['memory']) >> 20} MiB",
        "shared memory": f"{limits['shared_memory'] >> 10} KiB",
        "workgroup size": f"up to {limits['workgroup_size']}",
        "subgroup size": "{subgroup_size} ({min_subgroup_size} to {max_subgroup_size})".format(
            **limits
        ),
    }


def _matmul_path(device: vk.Device, dtype: DType) -> str:
    if support := cooperative_support(device, dtype):
        fragment = "x".join(map(str, support.fragment))
        return f"cooperative matrix ({support.tags[0].upper()}, {fragment})"
    for tags, features in COOPERATIVE_BUILDS[dtype].items():
        if not device.features.issuperset(features):
            continue
        if not device._profile.matrices_pay:
            return "plain tiles; this GPU's cooperative matrices do not pay"
        if not is_built(variant("matmul/cooperative", tags)):
            return "plain tiles; cooperative matrix needs a build made with a newer glslang"
    return "plain tiles"
