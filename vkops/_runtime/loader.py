"""Finds the Vulkan loader and its drivers, or says what to install."""

import ctypes
import os
import sys

from vkops._errors import DeviceError
from vkops._runtime import _native

_LIBRARY, _GET_LOADER, _GET_DRIVER = {
    "darwin": (
        "libvulkan.1.dylib",
        "Run `brew install vulkan-loader molten-vk` and add `$(brew --prefix)/lib` to "
        "DYLD_FALLBACK_LIBRARY_PATH, or install the Vulkan SDK.",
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


def find_adapters(validate: bool) -> list[_native.Adapter]:
    """The physical devices that can run vkops, in the loader's order. There is at least one."""
    if sys.platform == "darwin":
        # Metal's fast math would drop NaNs and reorder the sums that the shaders compensate.
        os.environ.setdefault("MVK_CONFIG_FAST_MATH_ENABLED", "0")
    try:
        entry = ctypes.CDLL(_LIBRARY).vkGetInstanceProcAddr
    except OSError as error:
        raise DeviceError(f"the Vulkan loader ({_LIBRARY}) was not found. {_GET_LOADER}") from error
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
