"""`RandomState`: the same draws under NumPy's older names and signatures."""

import warnings
from collections.abc import Mapping, MutableSequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from vkops._array import Array, ArrayLike
from vkops._layout import ShapeLike
from vkops._runtime.device import DeviceLike
from vkops._tracing import refuse_replay
from vkops.random import _arguments
from vkops.random._bits import COUNTER_WORDS, BitGenerator, Seed, as_seed_sequence
from vkops.random._call import POSITIVE
from vkops.random._continuous import Continuous
from vkops.random._discrete import Discrete
from vkops.random._generator import Generator
from vkops.random._stream import shared_bits

# Joins a seed's spawn key. As in NumPy, `seed(0)` and `default_rng(0)` are then unrelated streams.
_LEGACY_KEY = 2**32 - 1


class RandomState(Continuous, Discrete):
    """A stream with the methods of `numpy.random.RandomState`, but other numbers.

    It runs Philox4x32-10, and takes the seeds that `default_rng` takes.
    """

    __slots__ = ()

    def __init__(self, seed: Seed | BitGenerator = None, *, device: DeviceLike = None) -> None:
        source: Any = seed
        if (bits := shared_bits("RandomState", source, device)) is None:
            given = as_seed_sequence(source)
            seeds = np.random.SeedSequence(given.entropy, spawn_key=(*given.spawn_key, _LEGACY_KEY))
            bits = BitGenerator(seeds, device=device)
        self._bit_generator = bits

    def seed(self, seed: Seed = None) -> None:
        """Restart the stream from a seed, or from the system's entropy."""
        if seed is None:
            refuse_replay("it calls `seed` with no seed")
        new = RandomState(seed, device=self.device)._bit_generator
        # In place, since jitted functions capture the array.
        self._state[...] = new._state
        self._bit_generator._seeds = new.seed_seq

    def get_state(self, legacy: bool = True) -> Any:
        """The place in the stream, for `set_state`: a tuple, or without `legacy` a dict."""
        saved = self._bit_generator.state
        if not legacy:
            return saved | {"has_gauss": 0, "gauss": 0.0}
        words = np.array(saved["state"]["counter"] + saved["state"]["key"], np.uint32)
        return saved["bit_generator"], words, 0, 0, 0.0

    def set_state(self, state: tuple[Any, ...] | Mapping[str, Any]) -> None:
        """Go back to a place that `get_state` gave. A state of NumPy's is refused."""
        if isinstance(state, (tuple, list)):
            algorithm, words = state[:2]
            place = {"counter": words[:COUNTER_WORDS], "key": words[COUNTER_WORDS:]}
            state = {"bit_generator": algorithm, "state": place}
        self._bit_generator.state = state

    def random(self, size: ShapeLike | None = None, *, dtype: DTypeLike | None = None) -> Array:
        """Floats that are uniform in [0, 1)."""
        return self._standard("random", "uniform", size, dtype)

    def random_sample(
        self, size: ShapeLike | None = None, *, dtype: DTypeLike | None = None
    ) -> Array:
        """Floats that are uniform in [0, 1), as from `random`."""
        return self.random(size, dtype=dtype)

    def rand(self, *args: int, dtype: DTypeLike | None = None) -> Array:
        """Floats that are uniform in [0, 1), with an axis for each argument."""
        return self._standard("rand", "uniform", args or None, dtype)

    def standard_normal(
        self, size: ShapeLike | None = None, *, dtype: DTypeLike | None = None
    ) -> Array:
        """Normal floats with mean 0 and deviation 1."""
        return self._standard("standard_normal", "normal", size, dtype)

    def randn(self, *args: int, dtype: DTypeLike | None = None) -> Array:
        """Normal floats with mean 0 and deviation 1, with an axis for each argument."""
        return self._standard("randn", "normal", args or None, dtype)

    def standard_exponential(
        self, size: ShapeLike | None = None, *, dtype: DTypeLike | None = None
    ) -> Array:
        """Waiting times with mean 1."""
        return self._standard_exponential(size, dtype)

    def standard_gamma(
        self, shape: ArrayLike, size: ShapeLike | None = None, *, dtype: DTypeLike | None = None
    ) -> Array:
        """`gamma` with a scale of 1."""
        return self._gamma("standard_gamma", shape, 1.0, size, dtype)

    def hypergeometric(
        self, ngood: ArrayLike, nbad: ArrayLike, nsample: ArrayLike, size: ShapeLike | None = None
    ) -> Array:
        """The good among `nsample`, which is at least 1, drawn without replacement."""
        return self._hypergeometric(ngood, nbad, nsample, size, {"nsample": POSITIVE})

    def uniform(
        self,
        low: ArrayLike = 0.0,
        high: ArrayLike = 1.0,
        size: ShapeLike | None = None,
        *,
        dtype: DTypeLike | None = None,
    ) -> Array:
        """Floats that are uniform from `low` to just short of `high`, which may be the lesser."""
        return self._uniform(low, high, size, dtype, may_descend=True)

    def randint(
        self,
        low: ArrayLike,
        high: ArrayLike | None = None,
        size: ShapeLike | None = None,
        dtype: DTypeLike | None = int,
    ) -> Array:
        """Integers that are uniform in [low, high), or in [0, low) if there is no `high`.

        Bounds that are floats are truncated.
        """
        bounds = (0, low) if high is None else (low, high)
        first, end = map(_arguments.truncated, bounds)
        return self._integers("randint", first, end, size, None if dtype is int else dtype, False)

    def random_integers(
        self, low: ArrayLike, high: ArrayLike | None = None, size: ShapeLike | None = None
    ) -> Array:
        """Integers that are uniform in [low, high], or in [1, low]. NumPy deprecates it."""
        message = "random_integers is deprecated; call randint(low, high + 1)"
        warnings.warn(message, DeprecationWarning, stacklevel=2)
        first, last = map(_arguments.truncated, (1, low) if high is None else (low, high))
        return self._integers("random_integers", first, last, size, None, True)

    def permutation(self, x: ArrayLike) -> Array:
        """A copy of `x` in random order along its first axis. An integer n is `arange(n)`."""
        return Generator(self).permutation(x)

    def shuffle(self, x: ArrayLike | MutableSequence[Any]) -> None:
        """Put a list, or an array along its first axis, in random order, in place."""
        Generator(self).shuffle(x)

    def choice(
        self,
        a: ArrayLike,
        size: ShapeLike | None = None,
        replace: bool = True,
        p: ArrayLike | None = None,
    ) -> Array:
        """A random sample of the items of a 1-d `a`, as for `Generator.choice`."""
        items = _arguments.population(a, self.device)
        if not isinstance(items, int) and items.ndim != 1:
            raise ValueError(f"choice: a must be an integer or 1-d, not of shape {items.shape}")
        return Generator(self).choice(items, size, replace, p)
