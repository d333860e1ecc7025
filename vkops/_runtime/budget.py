"""The budget of work for one batch, by which the launcher splits long launches."""

from vkops._runtime import _native
from vkops._runtime.device_profile import DeviceProfile

# Measured batch times raise the budget up to this, which an H200 does in 8 ms. A higher one would
# gain nothing, and would let a launch whose work is understated run too long.
CEILING = 1 << 35
# Emulated negation is free, and must not pass for a measure of emulated products. On an H200 those
# run at about this share of float32's speed.
EMULATED_SPEED = 1 / 100
# Under VKOPS_DEBUG=split.
TINY = 1 << 12


def start_budget(handle: _native.Device, profile: DeviceProfile, tiny: bool) -> None:
    """Give a device's queue its first budget. A tiny one stays as it is."""
    if tiny:
        handle.set_budget(TINY, TINY, TINY, 1, 1)
    else:
        work = min(profile.launch_work, CEILING)
        speed = EMULATED_SPEED if profile.float64 == "emulated" else 1
        handle.set_budget(work, work / profile.float64_cost, CEILING, profile.cores, speed)
