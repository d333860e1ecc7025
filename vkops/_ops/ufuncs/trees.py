"""Combines rows by an associative function, in a logarithmic number of passes and linear work.

Only existing ops are used, so gradients and jit need nothing more.
"""

from collections.abc import Callable
from typing import TypeAlias

import vkops as vk
from vkops._array import Array

Combine: TypeAlias = Callable[[Array, Array], Array]


def total(combine: Combine, x: Array) -> Array:
    """All of one or more rows, by pairwise reduction. The result is one row."""
    left_over = []
    while len(x) > 1:
        if len(x) % 2:
            left_over.append(x[-1:])
        x = combine(x[:-1:2], x[1::2])
    while left_over:
        x = combine(x, left_over.pop())
    return x


def scan(combine: Combine, x: Array, heads: Array | None = None) -> Array:
    """The rows up to each, by Brent and Kung's prefix circuit.

    With the mask `heads`, it is a segmented scan, which starts again at each row that is marked.
    """
    if len(x) < 2:
        return vk.copy(x)

    def joined(before: Array, rows: slice) -> Array:
        both = combine(before, x[rows])
        return both if heads is None else vk.where(heads[rows], x[rows], both)

    pairs = joined(x[:-1:2], slice(1, None, 2))
    odd = scan(combine, pairs, None if heads is None else heads[:-1:2] | heads[1::2])
    result = vk.empty_like(x)
    result[:1], result[1::2] = x[:1], odd
    result[2::2] = joined(odd[: (len(x) - 1) // 2], slice(2, None, 2))
    return result


def ranges(
    combine: Combine, x: Array, totals: Array, starts: Array, stops: Array, longest: int
) -> Array:
    """Each of `totals` with the rows from its start to its stop, which are at most `longest` apart.

    It climbs a segment tree, taking from each level the ends of a range that are in no pair of the
    range. So ranges may overlap at no cost, and `combine` must be commutative.
    """
    for level in range(longest.bit_length()):
        if level:
            x, starts, stops = combine(x[:-1:2], x[1::2]), (starts + 1) >> 1, stops >> 1
        for end, row in (starts, starts), (stops, stops - 1):
            is_taken = (starts < stops) & (end & 1 == 1)
            more = combine(totals, vk.take(x, vk.clip(row, 0, len(x) - 1), 0))
            totals = vk.where(as_column(is_taken, x), more, totals)
    return totals


def as_column(values: Array, x: Array) -> Array:
    """A value for each row, in a shape that broadcasts along the rows of `x`."""
    return vk.reshape(values, (len(values), *[1] * (x.ndim - 1)))
