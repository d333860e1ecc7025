"""The ways in which `choice` picks indices. Each takes a generator's state, and reads no value."""

import math

import numpy as np

from vkops import _dtypes
from vkops._array import Array, ArrayLike
from vkops._core.interpreter import Operand
from vkops._kernels.elementwise.pointwise import COPY
from vkops._kernels.random.draws import INTEGERS, PERMUTATION
from vkops._kernels.sort.sorting import SORT
from vkops._layout import Shape
from vkops._ops.data_types import astype
from vkops._ops.elementwise.choice import maximum, where
from vkops._ops.elementwise.exponentials import log1p
from vkops._ops.indexing.functions import take
from vkops._ops.sorting import searchsorted, sort, topk
from vkops._ops.statistics.cumulative import cumulative_sum
from vkops.random._arguments import probabilities

# From a population this many times the sample, it is cheaper to draw and drop the repeats.
SPARSITY = 16
# Twice the sample and this many more draws hold too few distinct ones with a chance below 2^-192.
SPARE_DRAWS = 64


def indices(
    state: Array, population: int, shape: Shape, replace: bool, p: ArrayLike | None
) -> Array:
    """The places of a sample, by the way that suits its arguments."""
    count, device = math.prod(shape), state.device
    if population < min(count, 1) or (count > population and not replace):
        how = "" if replace else " without replacement"
        raise ValueError(f"choice: cannot take {count} of {population} elements{how}")
    if population - 1 > np.iinfo(device._default_int).max:
        raise ValueError(f"choice: a is out of bounds for {device._default_int}")
    if p is None and replace:
        return below(state, population, shape)
    if p is None:
        return distinct(state, population, count).reshape(shape)
    p = probabilities(p, device, population, 0 if replace else count)
    if replace:
        return weighted(state, p, shape)
    return weighted_distinct(state, p, count).reshape(shape)


def below(state: Array, end: int | Array, shape: Shape) -> Array:
    """Uniform integers from 0 up to `end`."""
    dtype = state.device._default_int
    last: Operand = end - 1 if isinstance(end, Array) else dtype.type(end - 1)
    return INTEGERS(state, dtype.type(0), last, shape=shape, dtype=dtype, endpoint=True)


def distinct(state: Array, population: int, count: int) -> Array:
    """`count` different indices, in random order. Memory follows `count`."""
    total = 2 * count + SPARE_DRAWS
    if population < SPARSITY * count + total:
        return COPY(PERMUTATION(state, length=population)[:count])
    draws = below(state, population, (total,))
    ordered, places = SORT.results(draws, axis=0, indices=_dtypes.int32)
    places[1:] = where(ordered[1:] == ordered[:-1], total - 1, places[1:])
    return take(draws, sort(places)[:count])


def weighted(state: Array, p: Array, shape: Shape) -> Array:
    """Independent indices with probabilities `p`, by inverse transform sampling.

    The running sum is in fixed point: a sum of floats would lose small entries, and its rounding
    could give a share to an entry of 0.
    """
    dtype = state.device._default_int
    ends = cumulative_sum(astype(p * 2.0 ** (8 * dtype.itemsize - 2) + 0.5, dtype), dtype=dtype)
    return searchsorted(ends, below(state, maximum(ends[-1], 1), shape), side="right")


def weighted_distinct(state: Array, p: Array, count: int) -> Array:
    """Different indices, each drawn in proportion to `p` from those that are left.

    They are the first to arrive, after waits that are exponential with rates `p` (Efraimidis and
    Spirakis, 2006).
    """
    end = np.iinfo(state.device._default_int).max + 1
    uniform = astype(below(state, end, p.shape), _dtypes.float32) / float(end)
    waits = where(p > 0, -log1p(-uniform) / p, np.nan)
    return topk(waits, count, largest=False).indices
