"""Creation functions for evenly spaced values."""

import math
from typing import Any, Literal, SupportsIndex, cast, overload

import numpy as np
from numpy.typing import DTypeLike

from vkops import _dtypes
from vkops._array import Array, ArrayLike, scalar_if_0d
from vkops._array.host import refuse_masked
from vkops._core.operands import as_scalar, classify, device_of
from vkops._default_dtype import rule_of
from vkops._dtypes import DType, Promotable
from vkops._kernels.creation.ramp import IOTA, RAMP
from vkops._kernels.reduce.checking import CHECK_VALUES
from vkops._layout import as_axis, check_limits
from vkops._ops.arguments import as_count
from vkops._ops.creation import asarray, empty, full
from vkops._ops.elementwise.exponentials import log10
from vkops._ops.manipulation import broadcast_arrays, moveaxis, reshape
from vkops._runtime.device import Device, DeviceLike, as_device
from vkops._symbolic import TracedInt, as_index, is_same

__all__ = ["arange", "geomspace", "linspace", "logspace"]


def arange(
    start: float | Array | None = None,
    stop: float | Array | None = None,
    step: float | Array | None = 1,
    dtype: DTypeLike | None = None,
    *,
    device: DeviceLike = None,
    like: ArrayLike | None = None,
) -> Array:
    """The values from `start` up to but without `stop`, `step` apart; or from 0 up to `start`.

    The default dtype is the default integer if all three are integers, and otherwise the
    default float. As in NumPy, an integer dtype truncates the first two values, and repeats the
    step between them.
    """
    target = device_of((start, stop, step, like)) if device is None else as_device(device)
    start, stop = (None, start) if stop is None else (start, stop)
    if stop is None:
        raise TypeError("arange: needs a stop")
    start, stop, step = real_bounds("arange", start, stop, step)
    if step == 0:
        raise ZeroDivisionError("arange: step is zero")
    whole = all(isinstance(each, int) for each in (start, stop, step))
    steps = -((start - stop) // step) if whole else (stop - start) / step
    if not steps < math.inf:
        raise ValueError(f"arange: from {start} to {stop} by {step} has no finite length")
    # The quotient can underflow, and `start` is still in the range.
    count = math.ceil(max(steps, start < stop if step > 0 else start > stop))
    check_limits((count,))
    default = rule_of(target).of_number(int if whole else float)
    wanted = default if dtype is None else _dtypes.as_dtype(dtype)
    if count == 0:
        return empty(0, wanted, device=target)
    if wanted.kind in "iu":
        first = math.trunc(start)
        second = math.trunc(start + step) if count > 1 else first
        return _integers(first, second - first, count, wanted, target)
    if _dtypes.real_dtype(wanted) == _dtypes.float64:
        # NumPy's step, so that the values are its own to the last bit.
        step = (start + step) * 1.0 - start * 1.0
    return ramp(start, step, count, wanted, target)


def ramp(start: float, step: float, count: int, dtype: DType, device: Device) -> Array:
    """The floats `start + i * step`."""
    computed = _precise_dtype(dtype, device)
    ends = (as_scalar(start, computed), as_scalar(step if count > 1 else 0, computed))
    return RAMP(*ends, count=count, dtype=dtype, device=device)


def real_bounds(op: str, start: Any, stop: Any, step: Any) -> tuple[float, float, float]:
    """A range's bounds as Python numbers. None is 0 for the start, and 1 for the step."""
    start, step = 0 if start is None else start, 1 if step is None else step
    return _real(op, start), _real(op, stop), _real(op, step)


def _real(op: str, value: Any) -> float:
    if type(value) is TracedInt:
        return cast(int, as_index(value))
    refuse_masked(value)
    number = value.item() if isinstance(value, (Array, np.ndarray, np.generic)) else value
    if isinstance(number, (str, bytes, complex, type(None))):
        raise TypeError(f"{op}: needs real numbers, not {type(number).__name__}")
    return number if isinstance(number, int) else float(number)


def _integers(start: int, step: int, count: int, dtype: DType, device: Device) -> Array:
    limits = np.iinfo(dtype)
    for end in (start, start + (count - 1) * step):
        if not limits.min <= end <= limits.max:
            raise OverflowError(f"arange: {end} is out of bounds for {dtype}")
    if is_same(start, 0) and is_same(step, 1) and dtype == _dtypes.int32:
        return IOTA(count=count, device=device)
    # Every value fits, so arithmetic that wraps around gives it.
    wrapped = np.uint64(step % 2**64).astype(dtype)
    return RAMP(as_scalar(start, dtype), wrapped, count=count, dtype=dtype, device=device)


def _precise_dtype(dtype: DType, device: Device) -> DType:
    """What to compute in, so that each value is rounded only once where the device allows."""
    return _dtypes.promote_types(device._widest_float, dtype)


@overload
def linspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: SupportsIndex = 50,
    endpoint: bool = True,
    retstep: Literal[False] = False,
    dtype: DTypeLike | None = None,
    axis: SupportsIndex = 0,
    *,
    device: DeviceLike = None,
) -> Array: ...
@overload
def linspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: SupportsIndex = 50,
    endpoint: bool = True,
    *,
    retstep: Literal[True],
    dtype: DTypeLike | None = None,
    axis: SupportsIndex = 0,
    device: DeviceLike = None,
) -> tuple[Array, Array]: ...
def linspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: SupportsIndex = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: DTypeLike | None = None,
    axis: SupportsIndex = 0,
    *,
    device: DeviceLike = None,
) -> Array | tuple[Array, Array]:
    """`num` evenly spaced values from `start` to `stop`, which `endpoint=False` leaves out.

    The ends may be arrays, in which case the values run along a new axis, `axis`. An integer dtype
    rounds down. With `retstep`, the result is the values and the step between them.
    """
    count = as_count("linspace", "num", num)
    target = device_of((start, stop)) if device is None else as_device(device)
    (first, last), promotables = classify((start, stop), target)
    natural = rule_of(target).result_type(*promotables, float)
    wanted = natural if dtype is None else _dtypes.as_dtype(dtype)
    if natural.kind == "c" and wanted.kind != "c":
        raise TypeError(f"linspace: complex ends do not fit dtype {wanted}")
    computed, gaps = _precise_dtype(wanted, target), max(count - bool(endpoint), 1)
    if isinstance(first, Array) or isinstance(last, Array):
        first, last = broadcast_arrays(
            *(asarray(x, computed, device=target) for x in (first, last))
        )
        index = reshape(IOTA(count=count, device=target), (count, *(1,) * first.ndim))
        step: Any = (last - first) / gaps
        values: Array = first + index * step
        if endpoint and count > 1:
            values[-1] = last
    else:
        first, last = (x.item() if isinstance(x, np.generic) else x for x in (first, last))
        step = (last - first) / gaps
        ends = (first, step, last if endpoint else first + (count - 1) * step)
        values = RAMP(
            *(as_scalar(each, computed) for each in ends),
            count=count,
            dtype=computed if wanted.kind in "iu" else wanted,
            device=target,
        )
    values = _along(
        "linspace", asarray(values // 1 if wanted.kind in "iu" else values, wanted), axis
    )
    if not retstep:
        return values
    if count <= bool(endpoint):
        step = math.nan
    return values, scalar_if_0d(full(getattr(step, "shape", ()), step, natural, device=target))


def _along(op: str, values: Array, axis: SupportsIndex) -> Array:
    """The values, with their first axis moved to a user's."""
    along = as_axis(axis, values.ndim, op)
    return moveaxis(values, 0, along) if along else values


def logspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: SupportsIndex = 50,
    endpoint: bool = True,
    base: ArrayLike = 10.0,
    dtype: DTypeLike | None = None,
    axis: SupportsIndex = 0,
    *,
    device: DeviceLike = None,
) -> Array:
    """`base ** linspace(start, stop, num, endpoint)`. The ends and the base may be arrays."""
    (first, last, bases), wanted = _precise_operands((start, stop, base), float, dtype, device)
    powers = bases ** linspace(first, last, as_count("logspace", "num", num), endpoint)
    return _along("logspace", asarray(powers, wanted), axis)


def geomspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: SupportsIndex = 50,
    endpoint: bool = True,
    dtype: DTypeLike | None = None,
    axis: SupportsIndex = 0,
    *,
    device: DeviceLike = None,
) -> Array:
    """A geometric progression from `start` to `stop`, which are exact. They may be arrays.

    An end that is zero raises ValueError; if it is on the device, by the next read-back.
    """
    count, problem = as_count("geomspace", "num", num), "geomspace: an end cannot be zero"
    if any(type(end) in (int, float, complex) and not end for end in (start, stop)):
        raise ValueError(problem)
    least = rule_of(device_of((start, stop)) if device is None else as_device(device)).real
    (first, last), wanted = _precise_operands((start, stop), least, dtype, device)
    first = CHECK_VALUES((first == 0) | (last == 0), first, message=problem)
    # The progression starts on the positive real axis, and is then turned into place.
    length = abs(first)
    turn = first / length
    values = turn * 10 ** linspace(log10(length), log10(last / turn), count, endpoint)
    values[:1] = first
    if endpoint and count > 1:
        values[-1] = last
    return _along("geomspace", asarray(values, wanted), axis)


def _precise_operands(
    values: tuple[ArrayLike, ...], least: Promotable, dtype: DTypeLike | None, device: DeviceLike
) -> tuple[tuple[Array, ...], DType]:
    """The values, in one shape and the dtype to compute in; and the result's dtype."""
    target = device_of(values) if device is None else as_device(device)
    operands, promotables = classify(values, target)
    natural = rule_of(target).result_type(*promotables, least)
    wanted = natural if dtype is None else _dtypes.as_dtype(dtype)
    computed = _dtypes.promote_types(_precise_dtype(natural, target), wanted)
    return broadcast_arrays(*(asarray(x, computed, device=target) for x in operands)), wanted
