"""A transform's passes through memory: one, the four-step algorithm's, or Bluestein's."""

import enum
import functools
import itertools
import math
from typing import NamedTuple

from vkops._kernels.fft.schedules import Room, Schedule, schedule_of
from vkops._layout import MAX_REMEMBERED

# Lines that lie side by side are split unless a workgroup fits so many, in cache lines.
NARROWEST_TILE = 1 / 4
# The same for the passes of a split transform.
NARROWEST_SPLIT_TILE = 1 / 2


class Points(enum.IntEnum):
    """What one side of a transform holds, as in shaders/fft/elements.glsl."""

    COMPLEX = 0
    REAL = 1
    HERMITIAN = 2


class Pass(NamedTuple):
    """DFTs of `length` points. If `halved`, they are real, and taken as half as many pairs."""

    length: int
    schedule: Schedule
    halved: bool = False


class Route(NamedTuple):
    """How lines of `length` points are transformed.

    Attributes:
        padded: The length of Bluestein's convolution, or 0. One pass does all of that, and
            several are each taken twice.
    """

    length: int
    source: Points
    target: Points
    passes: tuple[Pass, ...]
    padded: int = 0

    @property
    def chirp(self) -> tuple[int, int, int]:
        """For Bluestein's algorithm: the DFT's length, and the points that go in and come out."""
        return _chirp(self.length, self.source, self.target, self.passes[0].halved)


def _chirp(length: int, source: Points, target: Points, halved: bool) -> tuple[int, int, int]:
    if halved:
        return length // 2, length // 2, length // 2
    return length, stored(length, source), stored(length, target)


def stored(length: int, points: Points) -> int:
    """How many of a line's points are in memory."""
    return length // 2 + 1 if points is Points.HERMITIAN else length


@functools.lru_cache(maxsize=MAX_REMEMBERED)
def route_of(length: int, source: Points, target: Points, room: Room, neighbours: int) -> Route:
    """The route for lines of which `neighbours` lie between two points of one."""
    is_real = Points.HERMITIAN in (source, target)
    halved = is_real and length % 2 == 0
    whole = _pass(length, room, halved)
    tile = min(neighbours, int(room.row * NARROWEST_TILE))
    if whole and whole.schedule.most_lines(room) >= tile:
        return Route(length, source, target, (whole,))
    if passes := _split(length, room, halved):
        # The pass that takes real points comes first, and the one that gives them last.
        return Route(length, source, target, passes[:: -1 if target is Points.REAL else 1])

    _, inputs, outputs = _chirp(length, source, target, halved)
    if schedule := _convolution(inputs + outputs - 1, room):
        return Route(length, source, target, (Pass(length, schedule, halved),), schedule.length)
    _, inputs, outputs = _chirp(length, source, target, False)
    padded = _smooth_from(inputs + outputs - 1)[0]
    return Route(length, source, target, _split(padded, room, False), padded)


def _pass(length: int, room: Room, halved: bool) -> Pass | None:
    schedule = schedule_of(length // 2 if halved else length, room)
    return schedule and Pass(length, schedule, halved)


def _split(length: int, room: Room, halved: bool) -> tuple[Pass, ...]:
    """The fewest passes of about one length, at least two; none if a factor has no butterfly."""
    rest, primes = length // 2 if halved else length, []
    for prime in reversed(room.primes):
        while rest % prime == 0:
            rest //= prime
            primes.append(prime)
    if rest > 1:
        return ()
    for count in range(2, len(primes) + 1):
        lengths = [1] * count
        for prime in primes:
            lengths[lengths.index(min(lengths))] *= prime
        # Even lengths come first, so that the lines of later passes start on whole cache lines.
        first, *others = sorted(lengths, key=lambda n: (-(n & -n), -n))
        found = [
            _pass(first * (1 + halved), room, halved),
            *(_pass(n, room, False) for n in others),
        ]
        tile = room.row * NARROWEST_SPLIT_TILE
        passes = tuple(each for each in found if each and each.schedule.most_lines(room) >= tile)
        if len(passes) == count:
            return passes
    return ()


def _convolution(least: int, room: Room) -> Schedule | None:
    """The cheapest schedule for a cyclic convolution of at least so many points."""
    schedules = (schedule_of(n, room, True) for n in _smooth_from(least, 1))
    return min(filter(None, schedules), key=lambda each: each.cost, default=None)


def _smooth_from(least: int, most_fives: int = 2) -> list[int]:
    """Lengths from `least` to below twice that, which are a power of two times a few 3s and 5s."""
    odd = (3**a * 5**b for a, b in itertools.product(range(3), range(most_fives + 1)))
    return sorted(n << (math.ceil(least / n) - 1).bit_length() for n in odd if n < least)
