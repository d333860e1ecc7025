"""The generator, and the methods that `RandomState` lacks or spells otherwise."""

import functools
from collections.abc import MutableSequence
from typing import Any, Self, SupportsIndex

import numpy as np
from numpy.typing import DTypeLike

from vkops._array import Array, ArrayLike, as_numpy
from vkops._core.operands import as_array
from vkops._kernels.random.draws import PERMUTATION
from vkops._layout import ShapeLike, as_axis, as_shape
from vkops._ops.arguments import as_count, as_target
from vkops._ops.indexing.functions import take, take_along_axis
from vkops._ops.sorting import argsort
from vkops._runtime.device import DeviceLike
from vkops.random import _arguments, _sampling
from vkops.random._bits import BitGenerator, Seed
from vkops.random._continuous import Continuous
from vkops.random._discrete import URN, Discrete
from vkops.random._stream import Stream, drawn, filled, shared_bits


class Generator(Continuous, Discrete):
    """A stream of random numbers on one device. Make one with `default_rng`.

    Its methods are those of `numpy.random.Generator`, but the numbers are other ones. Floats are
    float64 unless asked otherwise, and a single value is a scalar.

    It always runs Philox4x32-10. One of NumPy's bit generators, such as `PCG64(1)`, only seeds it.
    """

    __slots__ = ()

    def __init__(
        self,
        seed: Seed | BitGenerator | Stream = None,
        *,
        device: DeviceLike = None,
        bit_generator: Seed | BitGenerator = None,
    ) -> None:
        if seed is not None and bit_generator is not None:
            raise TypeError("Generator: give seed or bit_generator, not both")
        source: Any = bit_generator if seed is None else seed
        shared = shared_bits("Generator", source, device)
        self._bit_generator = shared or BitGenerator(source, device=device)

    @property
    def bit_generator(self) -> BitGenerator:
        """The source of its bits, whose `state` can be saved and restored."""
        return self._bit_generator

    def spawn(self, n_children: SupportsIndex) -> list[Self]:
        """New independent generators, which follow from the seed. This one stays where it is."""
        return [type(self)(each) for each in self._bit_generator.spawn(n_children)]

    def random(
        self,
        size: ShapeLike | None = None,
        dtype: DTypeLike | None = None,
        out: Array | None = None,
    ) -> Array:
        """Floats that are uniform in [0, 1). `out` takes them, and gives their shape and dtype."""
        draw = functools.partial(self._standard, "random", "uniform")
        return filled("random", draw, size, dtype, out)

    def standard_normal(
        self,
        size: ShapeLike | None = None,
        dtype: DTypeLike | None = None,
        out: Array | None = None,
    ) -> Array:
        """Normal floats with mean 0 and deviation 1. `out` is as for `random`."""
        draw = functools.partial(self._standard, "standard_normal", "normal")
        return filled("standard_normal", draw, size, dtype, out)

    def standard_exponential(
        self,
        size: ShapeLike | None = None,
        dtype: DTypeLike | None = None,
        method: str = "zig",
        out: Array | None = None,
    ) -> Array:
        """Waiting times with mean 1, by inversion for any `method`. `out` is as for `random`."""
        return filled("standard_exponential", self._standard_exponential, size, dtype, out)

    def standard_gamma(
        self,
        shape: ArrayLike,
        size: ShapeLike | None = None,
        dtype: DTypeLike | None = None,
        out: Array | None = None,
    ) -> Array:
        """`gamma` with a scale of 1. `out` is as for `random`."""
        draw = functools.partial(self._gamma, "standard_gamma", shape, 1.0)
        return filled("standard_gamma", draw, size, dtype, out)

    def hypergeometric(
        self, ngood: ArrayLike, nbad: ArrayLike, nsample: ArrayLike, size: ShapeLike | None = None
    ) -> Array:
        """The good among `nsample` drawn without replacement, from fewer than 10^9 of each kind."""
        return self._hypergeometric(ngood, nbad, nsample, size, {"ngood": URN, "nbad": URN})

    def multivariate_hypergeometric(
        self,
        colors: ArrayLike,
        nsample: SupportsIndex,
        size: ShapeLike | None = None,
        method: str = "marginals",
    ) -> Array:
        """How many of each colour are among `nsample` drawn without replacement, on a last axis.

        `colors` is 1-d, and has the number of each. Either `method` draws from marginals.
        """
        if method not in ("marginals", "count"):
            raise ValueError(f'method must be "marginals" or "count", not {method!r}')
        return self._multivariate_hypergeometric(colors, nsample, size)

    def uniform(
        self,
        low: ArrayLike = 0.0,
        high: ArrayLike = 1.0,
        size: ShapeLike | None = None,
        *,
        dtype: DTypeLike | None = None,
    ) -> Array:
        """Floats that are uniform in [low, high). The bounds broadcast and promote."""
        return self._uniform(low, high, size, dtype, may_descend=False)

    def integers(
        self,
        low: ArrayLike,
        high: ArrayLike | None = None,
        size: ShapeLike | None = None,
        dtype: DTypeLike | None = None,
        endpoint: bool = False,
    ) -> Array:
        """Integers that are uniform in [low, high), or in [0, low) if there is no `high`.

        With `endpoint`, the upper bound is included. The bounds broadcast. The dtype is int64 by
        default, and has no effect on which numbers are drawn.
        """
        low, high = (0, low) if high is None else (low, high)
        return self._integers("integers", low, high, size, dtype, endpoint)

    def permutation(self, x: ArrayLike, axis: SupportsIndex = 0) -> Array:
        """A copy of `x` in random order along an axis. An integer n stands for `arange(n)`.

        Strings and other objects stay on the host, in a NumPy array.
        """
        items = _arguments.population(x, self.device)
        if isinstance(items, int):
            return PERMUTATION(self._state, length=as_count("permutation", "x", items))
        along = as_axis(axis, items.ndim, "permutation")
        return _taken(items, PERMUTATION(self._state, length=items.shape[along]), along)

    def permuted(
        self, x: ArrayLike, *, axis: SupportsIndex | None = None, out: Array | None = None
    ) -> Array:
        """A copy of `x` with each line along an axis in its own random order.

        With no axis, all elements are shuffled together. `out`, which may be `x`, takes the result.
        """
        array = as_array(x, self.device)
        if out is not None:
            if as_target("permuted", "out", out).shape != array.shape:
                raise ValueError(f"permuted: out has shape {out.shape} but x has {array.shape}")
            if not np.can_cast(array.dtype, out.dtype):
                raise TypeError(f"permuted: cannot write {array.dtype} to a {out.dtype} array")
        along = None if axis is None else as_axis(axis, array.ndim, "permuted")
        order = PERMUTATION(self._state, length=array.size).reshape(array.shape)
        if along is None:
            result = take(array, order)
        else:
            result = take_along_axis(array, argsort(order, axis=along), along)
        if out is None:
            return result
        out[...] = result
        return out

    def shuffle(self, x: ArrayLike | MutableSequence[Any], axis: SupportsIndex = 0) -> None:
        """Put an array in random order along an axis, or a list, in place."""
        if isinstance(x, MutableSequence):
            if axis != 0:
                raise NotImplementedError(f"shuffle: a {type(x).__name__} has only axis 0")
            items = list(x)
            for place, source in enumerate(self.permutation(len(items)).tolist()):
                x[place] = items[source]
            return
        target: Any = x if _arguments.holds_objects(x) else as_target("shuffle", "x", x)
        target[...] = self.permutation(target, as_axis(axis, target.ndim, "shuffle"))

    def choice(
        self,
        a: ArrayLike,
        size: ShapeLike | None = None,
        replace: bool = True,
        p: ArrayLike | None = None,
        axis: SupportsIndex = 0,
        shuffle: bool = True,
    ) -> Array:
        """A random sample of the slices of `a` along an axis. An integer n stands for `arange(n)`.

        Args:
            a: The population. Strings and other objects stay on the host, as does their sample.
            size: The shape that takes the axis's place in the result.
            replace: Whether a slice may be drawn again.
            p: The probability of each slice; equal if None.
            axis: The axis to choose along.
            shuffle: Has no effect: a sample is always in random order.
        """
        items = _arguments.population(a, self.device)
        shape = as_shape(() if size is None else size, "choice")
        if isinstance(items, int):
            return drawn(_sampling.indices(self._state, items, shape, replace, p), size)
        if items.ndim == 0:
            raise ValueError("choice: a must be an integer or have at least one dimension")
        along = as_axis(axis, items.ndim, "choice")
        places = _sampling.indices(self._state, items.shape[along], shape, replace, p)
        sample = _taken(items, places, along)
        return drawn(sample, size) if isinstance(items, Array) else sample


def _taken(items: Any, places: Array, axis: int) -> Array:
    return (
        take(items, places, axis)
        if isinstance(items, Array)
        else items.take(as_numpy(places), axis)
    )


def default_rng(
    seed: Seed | BitGenerator | Stream = None, *, device: DeviceLike = None
) -> Generator:
    """A generator whose numbers follow from `seed`, or from the system's entropy if that is None.

    A seed is a non-negative integer of any size, a sequence of them, a `SeedSequence`, or one of
    NumPy's generators. A `Generator` is returned as it is, and the stream of a `BitGenerator` or
    a `RandomState` is shared.
    """
    if isinstance(seed, Generator) and shared_bits("default_rng", seed, device):
        return seed
    return Generator(seed, device=device)
