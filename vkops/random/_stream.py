"""What `Generator` and `RandomState` share: a bit generator, and uniform and normal draws."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal, NoReturn, SupportsIndex

import numpy as np
from numpy.typing import DTypeLike

from vkops import _dtypes
from vkops._array import Array, ArrayLike, as_numpy, scalar_if_0d
from vkops._array.scalars import as_variable
from vkops._kernels.random.draws import DRAW, INTEGERS
from vkops._layout import ShapeLike, as_shape, ceil_div
from vkops._ops.arguments import as_count, as_target
from vkops._ops.elementwise.arithmetic import add, multiply, subtract
from vkops._ops.elementwise.choice import where
from vkops._public import way_out
from vkops._runtime.device import Device, DeviceLike, as_device
from vkops._tracing import assumed
from vkops.random import _arguments
from vkops.random._bits import ALGORITHM, BitGenerator


class Stream:
    """Draws from a bit generator, which others may share."""

    __slots__ = ("_bit_generator",)
    _jit_fields = ("_bit_generator",)
    _bit_generator: BitGenerator

    @property
    def _state(self) -> Array:
        return self._bit_generator._state

    @property
    def device(self) -> Device:
        """The device that holds the state and the results."""
        return self._state.device

    def bytes(self, length: SupportsIndex) -> bytes:
        """So many random bytes, which are copied to the host."""
        count = as_count("bytes", "length", length)
        words = DRAW(self._state, sampler="bits", shape=(ceil_div(count, 4),), dtype=_dtypes.uint32)
        return as_numpy(words).tobytes()[:count]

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
        shape = _arguments.result_shape("normal", size, *(each.shape for each in moments))
        assumed(_check_scale, moments[1])
        if not any(isinstance(each, Array) for each in moments):
            return drawn(
                DRAW(self._state, *moments, sampler="normal", shape=shape, dtype=dtype), size
            )
        mean: Any = moments[0]
        deviation: Any = _arguments.checked(
            moments[1], lambda x: x < 0, "normal: scale is negative"
        )
        standard = self._standard("normal", "normal", shape, dtype)
        return drawn(add(mean, multiply(deviation, standard)), size)

    def _uniform(
        self,
        low: ArrayLike,
        high: ArrayLike,
        size: ShapeLike | None,
        dtype: DTypeLike | None,
        may_descend: bool,
    ) -> Array:
        bounds, dtype = _arguments.float_parameters("uniform", self.device, dtype, low, high)
        shape = _arguments.result_shape("uniform", size, *(each.shape for each in bounds))
        start: Any = bounds[0]
        end: Any = bounds[1]
        if not any(isinstance(each, Array) for each in bounds):
            assumed(_check_bounds, start, end, may_descend)
            return drawn(
                DRAW(self._state, *bounds, sampler="uniform", shape=shape, dtype=dtype), size
            )
        width = subtract(end, start)
        _check_width(abs(width) if may_descend else width)

        def is_invalid(x: Array) -> Array:
            return ~((abs(x) < math.inf) & ((x >= 0) | may_descend))

        message = "uniform: high - low must be finite" + ", and not negative" * (not may_descend)
        width = _arguments.checked(width, is_invalid, message)
        values = add(start, multiply(width, self._standard("uniform", "uniform", shape, dtype)))
        return drawn(where(values == end, start, values), size)

    def _standard(
        self,
        op: str,
        sampler: Literal["uniform", "normal"],
        size: ShapeLike | None,
        dtype: DTypeLike | None,
    ) -> Array:
        units, wanted = _arguments.float_parameters(op, self.device, dtype, 0.0, 1.0)
        shape = _arguments.result_shape(op, size)
        return drawn(DRAW(self._state, *units, sampler=sampler, shape=shape, dtype=wanted), size)

    def _integers(
        self,
        op: str,
        low: object,
        high: object,
        size: ShapeLike | None,
        dtype: DTypeLike | None,
        endpoint: bool,
    ) -> Array:
        wanted = self.device._default_int if dtype is None else _dtypes.as_dtype(dtype)
        if size is not None and 0 in as_shape(size, op):
            # As in NumPy, no value is drawn, so the range may be empty.
            low, high = 0, 1
        bounds = _arguments.integer_bounds(op, self.device, wanted, low, high, endpoint)
        shape = _arguments.result_shape(op, size, *(each.shape for each in bounds))
        stored = _dtypes.uint8 if wanted.kind == "b" else wanted
        values = INTEGERS(self._state, *bounds, shape=shape, dtype=stored, endpoint=bool(endpoint))
        return drawn(values if stored is wanted else values.astype(wanted), size)

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> NoReturn:
            kind = type(self).__name__
            if name.startswith("_") or not hasattr(getattr(np.random, kind, None), name):
                raise AttributeError(f"{kind!r} object has no attribute {name!r}")
            raise AttributeError(
                f"{kind} lacks NumPy's {name!r}; {way_out(f'numpy.random.{kind}')}"
            )

    def __getstate__(self) -> dict[str, Any]:
        return self._bit_generator.__getstate__()

    def __setstate__(self, saved: dict[str, Any]) -> None:
        self._bit_generator = object.__new__(BitGenerator)
        self._bit_generator.__setstate__(saved)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({ALGORITHM}, {self.device})"


def shared_bits(op: str, seed: object, device: DeviceLike) -> BitGenerator | None:
    """The bit generator on a device that a seed is, or has."""
    bits = seed._bit_generator if isinstance(seed, Stream) else seed
    if not isinstance(bits, BitGenerator) or not hasattr(bits, "_state"):
        return None
    if device is not None and as_device(device) is not bits.device:
        raise ValueError(f"{op}: the generator is on {bits.device}, not on {device}")
    return bits


def drawn(values: Array, size: ShapeLike | None) -> Array:
    """As in NumPy, one value is a scalar unless a size was given."""
    return scalar_if_0d(values) if size is None else as_variable(values)


def filled(
    op: str,
    draw: Callable[[ShapeLike | None, DTypeLike | None], Array],
    size: ShapeLike | None,
    dtype: DTypeLike | None,
    out: Array | None,
) -> Array:
    """`draw(size, dtype)`; or `out`, which takes the values and gives their shape and dtype."""
    if out is None:
        return draw(size, dtype)
    out = as_target(op, "out", out)
    wanted = out.dtype if dtype is None else _dtypes.as_dtype(dtype)
    if out.dtype not in (wanted, _dtypes.float64):
        raise TypeError(f"{op}: out has dtype {out.dtype}, not {wanted}")
    if size is not None and as_shape(size, op) != out.shape:
        raise ValueError(f"{op}: size {size} is not the shape of out, {out.shape}")
    out[...] = draw(out.shape, wanted)
    return out


def _check_scale(scale: Any) -> None:
    if (least := _arguments.known_minimum(scale)) < 0:
        raise ValueError(f"normal: scale cannot be negative, but is {least}")


def _check_bounds(low: np.floating[Any], high: np.floating[Any], may_descend: bool) -> None:
    with np.errstate(all="ignore"):
        _check_width(abs(high - low) if may_descend else high - low)


def _check_width(width: Any) -> None:
    least, most = _arguments.known_minimum(width), -_arguments.known_minimum(-width)
    if not (least > -math.inf and most < math.inf):
        raise OverflowError(f"uniform: high - low is not finite in {width.dtype}")
    if least < 0:
        raise ValueError(f"uniform: high - low cannot be negative, but is {least}")
