"""List the devices, with their features and limits."""

import argparse
import textwrap

import vkops as vk
from vkops._dtypes import DType
from vkops._kernels.matmul.tiles import COOPERATIVE_BUILDS, cooperative_support
from vkops._runtime.kernel import is_built, variant
from vkops._runtime.settings import OPTIONAL_FEATURES


def configure(parser: argparse.ArgumentParser) -> None:
    """The command takes no arguments."""


def run(args: argparse.Namespace) -> int:
    print(f"vkops {vk.__version__}")
    for device in vk.devices():
        default = ", the default" if device is vk.default_device() else ""
        print(f"\n{device.index}: {device.name} ({device.kind}{default})")
        for label, value in _facts(device).items():
            heading = f"  {label}:".ljust(22)
            print(textwrap.fill(value, 100, initial_indent=heading, subsequent_indent=" " * 22))
    return 0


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
        **{f"{dtype} matmul": _matmul_path(device, dtype) for dtype in COOPERATIVE_BUILDS},
    }


def _matmul_path(device: vk.Device, dtype: DType) -> str:
    if support := cooperative_support(device, dtype):
        fragment = "x".join(map(str, support.fragment))
        return f"cooperative matrix ({support.tags[0].upper()}, {fragment})"
    for tags, features in COOPERATIVE_BUILDS[dtype].items():
        if device.features.issuperset(features) and not is_built(
            variant("matmul/cooperative", tags)
        ):
            return "plain tiles; cooperative matrix needs a build made with a newer glslang"
    return "plain tiles"
