"""Where a quantile lies among sorted values, by the methods of Hyndman and Fan (1996) and NumPy.

It is written in NumPy's functions, which run on the device if `q` or the count is there.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from vkops._array import Array
from vkops._dtypes import int32

# NumPy's arrays or ours.
Numbers: TypeAlias = Any
# A place, counted from 0, given the count and the quantile.
_Position: TypeAlias = Callable[[Numbers, Numbers], Numbers]


class Neighbours(NamedTuple):
    """A quantile is the value of rank `near`, moved by `share` of the way to that of rank `far`."""

    near: Numbers
    far: Numbers = None
    share: Numbers = None


def _continuous(alpha: float, beta: float) -> _Position:
    return lambda n, q: n * q + (alpha + q * (1 - alpha - beta)) - 1


def _midway(position: Numbers) -> Numbers:
    return 0.5 * (np.floor(position) + np.ceil(position))


def _averaged(n: Numbers, q: Numbers) -> Numbers:
    """Midway between the two ranks where the distribution function is level at q."""
    return 0.5 * (np.ceil(n * q - 1) + np.floor(n * q - 1) + 1)


# These give whole numbers, and so one of the values itself.
DISCRETE: dict[str, _Position] = {
    "inverted_cdf": lambda n, q: np.ceil(n * q - 1),
    "closest_observation": lambda n, q: np.rint(n * q) - 1,
    "lower": lambda n, q: np.floor((n - 1) * q),
    "higher": lambda n, q: np.ceil((n - 1) * q),
    "nearest": lambda n, q: np.rint((n - 1) * q),
}
METHODS: dict[str, _Position] = DISCRETE | {
    "averaged_inverted_cdf": _averaged,
    "interpolated_inverted_cdf": _continuous(0, 1),
    "hazen": _continuous(1 / 2, 1 / 2),
    "weibull": _continuous(0, 0),
    "linear": lambda n, q: (n - 1) * q,
    "median_unbiased": _continuous(1 / 3, 1 / 3),
    "normal_unbiased": _continuous(3 / 8, 3 / 8),
    "midpoint": lambda n, q: _midway((n - 1) * q),
}


def neighbours(method: str, count: int | Array, q: Numbers, interpolates: bool) -> Neighbours:
    """Ranks that lie from 0 to `count` - 1 whatever `q` holds, or are 0 if the count is."""
    n = count.astype(q.dtype) if isinstance(count, Array) else count
    position = METHODS[method](n, q)

    def rank(whole: Numbers) -> Numbers:
        # The end is chosen as an integer, since a float32 cannot hold every rank.
        inside = np.where(whole < n - 1, whole, 0).astype(int32)
        return np.maximum(np.where(whole < n - 1, inside, count - 1), 0).astype(int32)

    if not interpolates:
        return Neighbours(rank(position))
    below = np.floor(position)
    fraction = position - below
    is_past = fraction >= 0.5
    near, far = rank(below + is_past), rank(below + ~is_past)
    return Neighbours(near, far, np.where(is_past, 1 - fraction, fraction))
