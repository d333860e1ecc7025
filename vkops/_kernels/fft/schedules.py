"""How one workgroup transforms a line: its radices, its invocations, and its shared memory."""

import functools
import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

from vkops._dtypes import DType
from vkops._layout import MAX_REMEMBERED, ceil_div
from vkops._runtime.device import Device

# The butterflies of shaders/fft/butterflies.glsl, and the stages of stockham.comp.
PRIMES = (2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31)
COMPOSITES = (4, 6, 8, 9, 10, 12, 14, 15, 16, 32)
MAX_STAGES = 6
# The bytes of one row of shared memory's banks, and of a cache line.
ROW_BYTES = 128
# A larger workgroup would leave each invocation too few registers.
MAX_INVOCATIONS = 512
# An invocation needs about so many registers for each one that holds points.
REGISTERS_PER_WORD = 3.25
USUAL_RADIX = 16
# Emulated arithmetic takes long to compile, and gains nothing from large butterflies. This bounds
# the points of an invocation, and the stages of a convolution, which has each twice.
EMULATED_BOUND = 4


class Room(NamedTuple):
    """What a device offers one workgroup, for one complex dtype.

    Attributes:
        shared: The points that its shared memory holds one part of.
        points: The points that an invocation holds with no spill.
        radix: The largest composite radix to use.
        row: The points in a cache line.
    """

    invocations: int
    shared: int
    points: int
    radix: int
    row: int

    @property
    def primes(self) -> tuple[int, ...]:
        """Those that get a butterfly. Up to 11, which NumPy takes to be fast, even if it spills."""
        return tuple(prime for prime in PRIMES if prime <= max(self.points, 11))


@functools.lru_cache(maxsize=64)
def room_of(device: Device, dtype: DType) -> Room:
    limits, profile = device.limits, device._profile
    points = int(profile.registers / REGISTERS_PER_WORD) // (dtype.itemsize // 4)
    points = EMULATED_BOUND if profile.emulates(dtype) else min(points, max(COMPOSITES))
    invocations = min(MAX_INVOCATIONS, limits["workgroup_size"], limits["workgroup_size_x"])
    shared = limits["shared_memory"] // (dtype.itemsize // 2)
    radix = min(1 << points.bit_length() - 1, USUAL_RADIX)
    return Room(invocations, shared, points, radix, ROW_BYTES // dtype.itemsize)


class Schedule(NamedTuple):
    """The stages of a transform within a workgroup.

    Attributes:
        threads: The invocations for each line.
    """

    radices: tuple[int, ...]
    threads: int

    @property
    def length(self) -> int:
        return math.prod(self.radices)

    @property
    def held(self) -> list[int]:
        """The points that an invocation holds in each stage."""
        return [ceil_div(self.length // radix, self.threads) * radix for radix in self.radices]

    @property
    def cost(self) -> int:
        """About the instructions for one line, counting those of idle invocations."""
        stages = zip(self.held, self.radices, strict=True)
        return self.threads * sum(
            points * (12 + 3 * radix.bit_length()) for points, radix in stages
        )

    def most_lines(self, room: Room) -> int:
        """The lines that a workgroup has room for."""
        return min(room.invocations // self.threads, room.shared // self.length)


@functools.lru_cache(maxsize=MAX_REMEMBERED)
def schedule_of(length: int, room: Room, convolves: bool = False) -> Schedule | None:
    """The cheapest schedule, if any fits. One that `convolves` starts and ends with one radix."""
    if length == 1:
        return Schedule((1,), 1)
    if length > room.shared:
        return None
    radices = sorted({*room.primes, *(r for r in COMPOSITES if r <= room.radix)}, reverse=True)
    stages = EMULATED_BOUND if convolves and room.points <= EMULATED_BOUND else MAX_STAGES
    choices = [
        Schedule(order, threads)
        for each in _factorizations(length, radices, stages)
        for order in (_with_equal_ends(each) if convolves else [_in_order(each)])
        for threads in {ceil_div(length // r, count) for r in each for count in (1, 2, 3, 4)}
        if threads <= room.invocations
    ]
    fitting = [each for each in choices if max(each.held) <= max(room.points, *each.radices)]
    return min(fitting, key=lambda x: (x.cost * _penalty(x, room), -x.threads), default=None)


def _penalty(schedule: Schedule, room: Room) -> float:
    """Many points in an invocation crowd others out, and few invocations use parts of sectors."""
    crowding = max(1, max(schedule.held) / room.radix)
    return math.sqrt(crowding) * max(1, room.row / 4 / schedule.threads)


def _factorizations(n: int, radices: list[int], most: int) -> Iterator[tuple[int, ...]]:
    if n == 1:
        yield ()
    elif most:
        for place, radix in enumerate(radices):
            if n % radix == 0:
                for rest in _factorizations(n // radix, radices[place:], most - 1):
                    yield radix, *rest


def _in_order(radices: tuple[int, ...]) -> tuple[int, ...]:
    """Powers of two first, after which later stages meet no bank conflicts.

    A line shorter than the banks has none within itself, so its even radices go last. Its Nyquist
    term then meets no twiddle, and is exactly real for real values, as ONNX's tests ask.
    """
    if math.prod(radices) < ROW_BYTES // 4:
        return tuple(sorted(radices, key=lambda radix: radix % 2 == 0))
    return tuple(sorted(radices, key=lambda radix: -(radix & -radix)))


def _with_equal_ends(radices: tuple[int, ...]) -> Iterator[tuple[int, ...]]:
    for place, (radix, following) in enumerate(itertools.pairwise(radices)):
        if radix == following:
            yield radix, *radices[:place], *radices[place + 2 :], radix
