"""The generators, one for each device, that dropout and the layers' initial weights draw from."""

import operator
from typing import SupportsIndex

from vkops.random import Generator
from vkops.random._global import DeviceStreams

_streams = DeviceStreams(Generator)
generator = _streams.on


def manual_seed(seed: SupportsIndex) -> None:
    """Restart the random numbers of dropout and of the layers' initial weights, on every device.

    That takes effect in jitted functions too. Without it, they start from the system's entropy.
    """
    number = operator.index(seed)
    if number < 0:
        raise ValueError(f"manual_seed: the seed must not be negative ({number})")
    _streams.seed(number)
