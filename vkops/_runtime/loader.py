"""Finds the Vulkan loader and its drivers, or says what to install."""

import ctypes
import os
import re
import sys
from pathlib import Path

from vkops._errors import DeviceError
from vkops._runtime import _native

_LIBRARY, _GET_LOADER, _GET_DRIVER = {
    "darwin": (
        "libvulkan.1.dylib",
        "Run `brew install vulkan-loader molten-vk`, or install the Vulkan SDK.",
        "Run `brew install molten-vk`, or install the Vulkan SDK.",
    ),
    "win32": (
        "vulkan-1.dll",
        "Install your GPU's current driver, which includes it.",
        "Install your GPU's current driver.",
    ),
}.get(
    sys.platform,
    (
        "libvulkan.so.1",
        "Install libvulkan1 (Debian, Ubuntu), vulkan-loader (Fedora) or vulkan-icd-loader (Arch).",
        "Install mesa-vulkan-drivers (AMD, Intel, and lavapipe for the CPU) or NVIDIA's driver.",
    ),
)

# Homebrew's on Apple silicon, and on Intel, which is also where the SDK installs for all users.
_MAC_PREFIXES = ("/opt/homebrew", "/usr/local")
_MANIFEST = "vulkan/icd.d/MoltenVK_icd.json"


def find_adapters(validate: bool) -> list[_native.Adapter]:
    """The physical devices that can run vkops, in the loader's order. There is at least one."""
    entry = load_library().vkGetInstanceProcAddr
    if sys.platform != "win32":
        os.register_at_fork(after_in_child=_native.mark_forked)
    try:
        adapters = _native.list_adapters(ctypes.cast(entry, ctypes.c_void_p).value or 0, validate)
    except DeviceError as error:
        if "LayerNotPresent" in str(error):
            raise DeviceError(
                "VKOPS_DEBUG=validate needs the validation layer. Install vulkan-validationlayers."
            ) from error
        raise DeviceError(f"no Vulkan driver was found ({error}). {_GET_DRIVER}") from error
    usable = [adapter for adapter in adapters if not adapter.missing]
    if not usable:
        reasons = "".join(f"; {each.name} lacks {', '.join(each.missing)}" for each in adapters)
        raise DeviceError(f"no usable Vulkan device was found{reasons}. {_GET_DRIVER}")
    return usable


def load_library() -> ctypes.CDLL:
    """The Vulkan loader."""
    places: list[tuple[str, Path | None]] = [(_LIBRARY, None)]
    if sys.platform == "darwin":
        # Metal's fast math would drop NaNs and reorder the sums that the shaders compensate.
        os.environ.setdefault("MVK_CONFIG_FAST_MATH_ENABLED", "0")
        places = _mac_places()
    failures = []
    for name, manifest in places:
        try:
            library = ctypes.CDLL(name)
        except OSError as error:  # missing, or built for the other processor
            failures.append(error)
            continue
        if manifest and "VK_ICD_FILENAMES" not in os.environ:
            os.environ.setdefault("VK_DRIVER_FILES", str(manifest))
        return library
    raise DeviceError(f"the Vulkan loader ({_LIBRARY}) was not found. {_GET_LOADER}") from failures[
        0
    ]


def _mac_places() -> list[tuple[str, Path | None]]:
    """Loaders to try, and for each MoltenVK's manifest if it would not find that by itself.

    macOS searches none of these folders. Those with MoltenVK come first, for other packages install
    a loader with no driver.
    """
    sdks = sorted(Path(os.path.expanduser("~")).glob("VulkanSDK/*/macOS"), key=_version)[::-1]
    chosen_sdk, brew = (os.environ.get(name) for name in ("VULKAN_SDK", "HOMEBREW_PREFIX"))
    complete: list[tuple[str, Path | None]] = []
    bare: list[tuple[str, Path | None]] = [(_LIBRARY, None)]
    for prefix in filter(None, (chosen_sdk, brew, *_MAC_PREFIXES, *sdks)):
        library = os.path.join(prefix, "lib", _LIBRARY)
        manifests = (Path(prefix, folder, _MANIFEST) for folder in ("etc", "share"))
        if manifest := next(filter(os.path.isfile, manifests), None):
            # An SDK's loader does not look in its own folder (KhronosGroup/MoltenVK#2063).
            complete.append((library, None if prefix in (brew, *_MAC_PREFIXES) else manifest))
        else:
            bare.append((library, None))
    return complete + bare


def _version(sdk: Path) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", sdk.parent.name)]
