"""The generator, and its methods."""

import math
import operator
from collections.abc import Sequence
from typing import Any, Literal, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from vkops import _dtypes
from vkops._array import Array, ArrayLike, as_numpy, scalar_if_0d, upload
from vkops._core.operands import as_array
from vkops._errors import TraceError
from vkops._kernels.random.draws import DRAW, INTEGERS, PERMUTATION
from vkops._layout import ShapeLike, as_axis, as_shape
from vkops._ops.arguments import as_count, as_target
from vkops._ops.elementwise.arithmetic import add, multiply, subtract
from vkops._ops.elementwise.choice import where
from vkops._ops.indexing.functions import take
from vkops._public import check_format
from vkops._runtime.device import Device, DeviceLike, as_device
from vkops._tracing import assumed, is_tracing
from vkops.random import _arguments, _sampling

Seed: TypeAlias = int | np.integer | Sequence[int] | NDArray[Any] | np.random.SeedSequence | None

_PICKLE_FORMAT = 1


class Generator:
    """A stream of random numbers on one device. Make one with `default_rng`.

    Its methods are those of `numpy.random.Generator`, but the numbers are other ones. Floats are
    float64 unless asked otherwise, and a single value is a scalar.
    """

    __slots__ = ("_state",)
    _jit_fields = ("_state",)

    def __init__(self, seed: Seed = None, *, device: DeviceLike = None) -> None:
        if seed is None and is_tracing():
            raise TraceError(
                "default_rng: a generator made inside a jit function would give the same numbers "
                "on every call; make it outside the function"
            )
        if not isinstance(seed, np.random.SeedSequence):
            seed = np.random.SeedSequence(seed)
        # Philox's counter, low words first, and then its key.
        words = np.zeros(6, _dtypes.uint32)
        words[2:] = seed.generate_state(4)
        self._state = upload(words, as_device(device))

    @property
    def device(self) -> Device:
        """The device that holds the state and the results."""
        return self._state.device

    def random(
        self,
        size: ShapeLike | None = None,
        dtype: DTypeLike | None = None,
        out: Array | None = None,
    ) -> Array:
        """Floats that are uniform in [0, 1). `out` takes them, and gives their shape and dtype."""
        return self._standard("random", "uniform", size, dtype, out)

    def standard_normal(
        self,
        size: ShapeLike | None = None,
        dtype: DTypeLike | None = None,
        out: Array | None = None,
    ) -> Array:
        """Normal floats with mean 0 and deviation 1. `out` is as for `random`."""
        return self._standard("standard_normal", "normal", size, dtype, out)

    def uniform(
        self,
        low: ArrayLike = 0.0,
        high: ArrayLike = 1.0,
        size: ShapeLike | None = None,
        *,
        dtype: DTypeLike | None = None,
    ) -> Array:
        """Floats that are uniform in [low, high). The bounds broadcast and promote."""
        bounds, dtype = _arguments.float_parameters("uniform", self.device, dtype, low, high)
        shape = _arguments.result_shape("uniform", size, *bounds)
        start: Any = bounds[0]
        end: Any = bounds[1]
        if not any(isinstance(each, Array) for each in bounds):
            assumed(_check_bounds, start, end)
            return _drawn(
                DRAW(self._state, *bounds, sampler="uniform", shape=shape, dtype=dtype), size
            )
        width = subtract(end, start)
        _check_width(width)
        message = "uniform: high - low must be finite, and cannot be negative"
        width = _arguments.checked(width, lambda x: ~((x >= 0) & (x < math.inf)), message)
        values = add(start, multiply(width, self.random(shape, dtype)))
        return where(values == end, start, values)

    def normal(
        self,
        loc: ArrayLike = 0.0,
        scale: ArrayLike = 1.0,
        size: ShapeLike | None = None,
        *,
        dtype: DTypeLike | None = None,
    ) -> Array:
        """Normal floats with mean `loc` and deviation `scale`, which broadcast and promote."""
        moments, dtype = _arguments.float_parameters("normal", self.device, dtype, loc, scale)
        shape = _arguments.result_shape("normal", size, *moments)
        assumed(_check_scale, moments[1])
        if not any(isinstance(each, Array) for each in moments):
            return _drawn(
                DRAW(self._state, *moments, sampler="normal", shape=shape, dtype=dtype), size
            )
        mean: Any = moments[0]
        deviation: Any = _arguments.checked(
            moments[1], lambda x: x < 0, "normal: scale is negative"
        )
        return add(mean, multiply(deviation, self.standard_normal(shape, dtype)))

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
        wanted = self.device._default_int if dtype is None else _dtypes.as_dtype(dtype)
        low, high = (0, low) if high is None else (low, high)
        bounds = _arguments.integer_bounds(self.device, wanted, low, high, endpoint)
        shape = _arguments.result_shape("integers", size, *bounds)
        drawn = _dtypes.uint8 if wanted.kind == "b" else wanted
        values = INTEGERS(self._state, *bounds, shape=shape, dtype=drawn, endpoint=bool(endpoint))
        return _drawn(values.astype(wanted, copy=False), size)

    def permutation(self, x: ArrayLike, axis: SupportsIndex = 0) -> Array:
        """A copy of `x` in random order along an axis. An integer n stands for `arange(n)`."""
        if isinstance(x, (int, np.integer)):
            return PERMUTATION(self._state, length=as_count("permutation", "x", x))
        array = as_array(x, self.device)
        along = as_axis(axis, array.ndim, "permutation")
        return take(array, PERMUTATION(self._state, length=array.shape[along]), along)

    def shuffle(self, x: Array, axis: SupportsIndex = 0) -> None:
        """Put `x` in random order along an axis, in place."""
        x = as_target("shuffle", "x", x)
        x[...] = self.permutation(x, as_axis(axis, x.ndim, "shuffle"))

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
            a: The population.
            size: The shape that takes the axis's place in the result.
            replace: Whether a slice may be drawn again.
            p: The probability of each slice; equal if None.
            axis: The axis to choose along.
            shuffle: Has no effect: a sample is always in random order.
        """
        array, along = None, 0
        a = as_numpy(a)[()] if isinstance(a, np.ndarray) else a
        if isinstance(a, (int, np.integer)):
            population = operator.index(a)
        else:
            array = as_array(a, self.device)
            if array.ndim == 0:
                raise ValueError("choice: a must be an integer or have at least one dimension")
            along = as_axis(axis, array.ndim, "choice")
            population = array.shape[along]
        indices = self._indices(
            population, as_shape(() if size is None else size, "choice"), replace, p
        )
        return _drawn(indices, size) if array is None else take(array, indices, along)

    def _indices(
        self, population: int, shape: tuple[int, ...], replace: bool, p: ArrayLike | None
    ) -> Array:
        count, state = math.prod(shape), self._state
        if population < min(count, 1) or (count > population and not replace):
            how = "" if replace else " without replacement"
            raise ValueError(f"choice: cannot take {count} of {population} elements{how}")
        if population - 1 > np.iinfo(self.device._default_int).max:
            raise ValueError(f"choice: a is out of bounds for {self.device._default_int}")
        if p is not None:
            p = _arguments.probabilities(p, self.device, population, 0 if replace else count)
        if replace and p is None:
            return _sampling.below(state, population, shape)
        if p is None:
            return _sampling.distinct(state, population, count).reshape(shape)
        if replace:
            return _sampling.weighted(state, p, shape)
        return _sampling.weighted_distinct(state, p, count).reshape(shape)

    def _standard(
        self,
        op: str,
        sampler: Literal["uniform", "normal"],
        size: ShapeLike | None,
        dtype: DTypeLike | None,
        out: Array | None,
    ) -> Array:
        if out is None:
            units, wanted = _arguments.float_parameters(op, self.device, dtype, 0.0, 1.0)
            shape = _arguments.result_shape(op, size)
            return _drawn(
                DRAW(self._state, *units, sampler=sampler, shape=shape, dtype=wanted), size
            )
        out = as_target(op, "out", out)
        drawn = out.dtype if dtype is None else _dtypes.as_dtype(dtype)
        if out.dtype not in (drawn, _dtypes.float64):
            raise TypeError(f"{op}: out has dtype {out.dtype}, not {drawn}")
        if size is not None and as_shape(size, op) != out.shape:
            raise ValueError(f"{op}: size {size} is not the shape of out, {out.shape}")
        out[...] = self._standard(op, sampler, out.shape, drawn, None)
        return out

    def __getstate__(self) -> dict[str, Any]:
        return {"format": _PICKLE_FORMAT, "state": self._state}

    def __setstate__(self, saved: dict[str, Any]) -> None:
        check_format("generator", saved["format"], _PICKLE_FORMAT)
        self._state = saved["state"]

    def __repr__(self) -> str:
        return f"Generator(Philox4x32-10, {self.device})"


def _drawn(values: Array, size: ShapeLike | None) -> Array:
    """As in NumPy, one value is a scalar unless a size was given."""
    return scalar_if_0d(values) if size is None else values


def _check_scale(scale: Any) -> None:
    if (least := _arguments.known_minimum(scale)) < 0:
        raise ValueError(f"normal: scale cannot be negative, but is {least}")


def _check_bounds(low: np.floating[Any], high: np.floating[Any]) -> None:
    with np.errstate(all="ignore"):
        _check_width(high - low)


def _check_width(width: Any) -> None:
    least, most = _arguments.known_minimum(width), -_arguments.known_minimum(-width)
    if least < 0:
        raise ValueError(f"uniform: high - low cannot be negative, but is {least}")
    if not most < math.inf:
        raise OverflowError(f"uniform: high - low is not finite in {width.dtype}")


def default_rng(seed: Seed | Generator = None, *, device: DeviceLike = None) -> Generator:
    """A generator whose numbers follow from `seed`, or from the system's entropy if that is None.

    A seed is a non-negative integer of any size, a sequence of them, or a
    `numpy.random.SeedSequence`. A generator is returned as it is.
    """
    if not isinstance(seed, Generator):
        return Generator(seed, device=device)
    if device is not None and as_device(device) is not seed.device:
        raise ValueError(f"default_rng: the generator is on {seed.device}, not on {device}")
    return seed
