"""The exceptions that have no counterpart in NumPy."""


class DeviceError(RuntimeError):
    """Vulkan is missing, or the device cannot be used: it failed, was lost, or was forked."""


class FeatureError(DeviceError, TypeError):
    """The device lacks an optional Vulkan feature that a dtype or a kernel needs."""


class TraceError(TypeError, RuntimeError):
    """A function does something that `jit` cannot replay, such as reading an array's values."""
