"""Random numbers, made on the device. It follows `numpy.random`'s Generator."""

from vkops._public import publish as _publish
from vkops.random._generator import Generator, default_rng

__all__ = ["Generator", "default_rng"]

_publish(globals())
