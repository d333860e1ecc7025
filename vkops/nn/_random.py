"""The generators, one for each device, that dropout and the layers' initial weights draw from."""

import operator
import threading
from typing import SupportsIndex

from vkops._runtime.device import Device, DeviceLike, as_device
from vkops._tracing import untraced
from vkops.random import Generator

_generators: dict[Device, Generator] = {}
_seed: int | None = None
_lock = threading.RLock()


def generator(device: DeviceLike = None) -> Generator:
    """A device's generator. It is the same object ever after, since jitted functions capture it."""
    device = as_device(device)
    with _lock, untraced():
        if device not in _generators:
            _generators[device] = Generator(_seed, device=device)
        return _generators[device]


def manual_seed(seed: SupportsIndex) -> None:
    """Restart the random numbers of dropout and of the layers' initial weights, on every device.

    That takes effect in jitted functions too. Without it, they start from the system's entropy.
    """
    global _seed
    number = operator.index(seed)
    if number < 0:
        raise ValueError(f"manual_seed: the seed must not be negative ({number})")
    with _lock:
        _seed = number
        for device, running in _generators.items():
            running._state[...] = Generator(number, device=device)._state
