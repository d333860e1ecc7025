"""The streams that belong to no object, and the functions that draw from them."""

import functools
import inspect
import threading
from collections.abc import Callable
from typing import Concatenate, Generic, ParamSpec, TypeVar

from vkops._core.operands import device_of
from vkops._runtime.device import Device, DeviceLike, as_device
from vkops._tracing import refuse_replay, untraced
from vkops.random._bits import Seed, as_seed_sequence
from vkops.random._generator import Generator
from vkops.random._legacy import RandomState

P = ParamSpec("P")
T = TypeVar("T")
S = TypeVar("S", Generator, RandomState)


class DeviceStreams(Generic[S]):
    """A stream for each device, made on first use, all from one seed."""

    def __init__(self, kind: type[S]) -> None:
        self._kind: type[S] = kind
        self._running: dict[Device, S] = {}
        self._seed: Seed = None
        self._lock = threading.RLock()

    def on(self, device: DeviceLike = None) -> S:
        """A device's stream. It is the same object ever after, since jitted functions hold it."""
        device = as_device(device)
        if device not in self._running:
            with self._lock, untraced():
                if device not in self._running:
                    self._running[device] = self._kind(self._seed, device=device)
        return self._running[device]

    def seed(self, seed: Seed) -> None:
        """Restart them all. That opens no device, so the process may still fork."""
        if seed is None or len(self._running) != 1:
            refuse_replay("it seeds a global generator")
        seeds = as_seed_sequence(seed)
        with self._lock:
            self._seed = seeds
            for device, running in self._running.items():
                running._state[...] = self._kind(seeds, device=device)._state


_streams = DeviceStreams(RandomState)


def seed(seed: Seed = None) -> None:
    """Restart the module's functions on every device, from a seed or the system's entropy."""
    _streams.seed(seed)


def function_of(
    method: Callable[Concatenate[RandomState, P], T], name: str | None = None
) -> Callable[P, T]:
    """A method of RandomState as a function, on the stream of its operands' device."""

    @functools.wraps(method)
    def function(*args: P.args, **kwargs: P.kwargs) -> T:
        return method(_streams.on(device_of((*args, *kwargs.values()))), *args, **kwargs)

    signature = inspect.signature(method)
    without_self = signature.replace(parameters=[*signature.parameters.values()][1:])
    function.__dict__["__signature__"] = without_self
    function.__name__ = function.__qualname__ = name or method.__name__
    return function
