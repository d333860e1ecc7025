"""The frequencies of a transform's results, their order, and the lengths that are fast."""

import functools
from typing import SupportsIndex

from numpy.typing import DTypeLike

from vkops import _dtypes
from vkops._array import Array, ArrayLike
from vkops._core.operands import as_array, device_of
from vkops._default_dtype import rule_of
from vkops._layout import ShapeLike, as_axis, as_ints
from vkops._ops.arguments import as_count
from vkops._ops.data_types import astype
from vkops._ops.ranges import arange
from vkops._ops.repeating import roll
from vkops._runtime.device import DeviceLike, as_device

__all__ = ["fftfreq", "fftshift", "ifftshift", "next_fast_len", "rfftfreq"]

_LONGEST_TARGET = 2**62


def fftfreq(
    n: int, d: float | Array = 1.0, device: DeviceLike = None, *, dtype: DTypeLike | None = None
) -> Array:
    """The frequency of each result of `fft`, for `n` samples that are `d` apart.

    Zero comes first, then the positive ones, and then the negative ones, from the lowest up.
    """
    size = _as_length("fftfreq", n)
    return ifftshift(_frequencies("fftfreq", -(size // 2), size, size * d, device, dtype), -1)


def rfftfreq(
    n: int, d: float | Array = 1.0, device: DeviceLike = None, *, dtype: DTypeLike | None = None
) -> Array:
    """The `n // 2 + 1` frequencies of `rfft`'s results, for `n` samples that are `d` apart."""
    size = _as_length("rfftfreq", n)
    return _frequencies("rfftfreq", 0, size // 2 + 1, size * d, device, dtype)


def _as_length(op: str, n: int) -> int:
    try:
        return as_count(op, "n", n)
    except TypeError as error:
        raise ValueError(*error.args) from None


def _frequencies(
    op: str,
    first: int,
    count: int,
    period: float | Array,
    device: DeviceLike,
    dtype: DTypeLike | None,
) -> Array:
    target = device_of([period]) if device is None else as_device(device)
    wanted = rule_of(target).real if dtype is None else _dtypes.as_dtype(dtype)
    if not _dtypes.is_floating(wanted):
        raise TypeError(f"{op}: dtype must be a real float, not {wanted}")
    cycles = arange(first, first + count, dtype=_dtypes.accumulator_of(wanted), device=target)
    result = cycles * (1 / period)
    return result if dtype is None else astype(result, wanted, copy=False)


def fftshift(x: ArrayLike, axes: ShapeLike | None = None) -> Array:
    """A spectrum with its zero frequency moved to the middle of these axes, by default all."""
    return _shifted("fftshift", x, axes, 1)


def ifftshift(x: ArrayLike, axes: ShapeLike | None = None) -> Array:
    """Undoes `fftshift`, from which it differs for odd lengths."""
    return _shifted("ifftshift", x, axes, -1)


def _shifted(op: str, x: ArrayLike, axes: ShapeLike | None, direction: int) -> Array:
    array = as_array(x)
    given = range(array.ndim) if axes is None else as_ints(axes)
    along = [as_axis(axis, array.ndim, op) for axis in given]
    return roll(array, [direction * (array.shape[axis] // 2) for axis in along], along)


def next_fast_len(target: SupportsIndex, real: bool = False) -> int:
    """The least length from `target` on with no prime factor above 11, or above 5 if `real`.

    Padding to it keeps a transform off the slower methods for large primes.
    """
    least = as_count("next_fast_len", "target", target)
    if least > _LONGEST_TARGET:
        raise ValueError(f"next_fast_len: target must be at most 2**62, not {least}")
    return least and _least_smooth(least, (3, 5) if real else (3, 5, 7, 11))


@functools.lru_cache(maxsize=128)
def _least_smooth(least: int, odd_primes: tuple[int, ...]) -> int:
    odd_parts = [1]
    for prime in odd_primes:
        # The list grows as it is read, and so gains every power of the prime.
        for part in odd_parts:
            if part < least:
                odd_parts.append(part * prime)
    return min(part << ((least - 1) // part).bit_length() for part in odd_parts)
