"""The exceptions that have no counterpart in NumPy."""


class DeviceError(RuntimeError):
    """Vulkan is missing, or the device cannot be used: it failed, was lost, or was forked."""


class FeatureError(DeviceError, TypeError):
    """The device lacks an optional Vulkan feature that a dtype or a kernel needs."""
