"""Where a quantile lies among sorted values, by the methods of Hyndman and Fan (1996) and NumPy.

It is written in NumPy's functions, which run on the device if `q` or the count is there.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from vkops._array import Array
from vkops._dtypes import int32

# NumPy's arrays or ours.
Numbers: TypeAlias = Any
# A place, counted from 0, given the count and the quantile.
_Position: TypeAlias = Callable[[Numbers, Numbers], Numbers]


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


def neighbours(method: str, count: int | Array, q: Numbers, interpolates: bool) -> list[Numbers]:
    """The ranks for a row of quantiles, which lie within the count whatever `q` holds.

    To interpolate, they are those of the nearer neighbours and then of the farther; and the second
    result is the share of the way from the one to the other.
    """
    n = count.astype(q.dtype) if isinstance(count, Array) else count
    whole, shares = METHODS[method](n, q), []
    if interpolates:
        below = np.floor(whole)
        fraction = whole - below
        is_past = fraction >= 0.5
        whole = np.concatenate([below + is_past, below + ~is_past], 1)
        shares.append(np.where(is_past, 1 - fraction, fraction))
    # The last rank is taken as an integer, since a float32 cannot hold every one.
    ranks = np.where(
        whole < n - 1, whole.astype(int32 if isinstance(whole, Array) else np.int64), count - 1
    )
    return [np.maximum(ranks, 0).astype(int32), *shares]
