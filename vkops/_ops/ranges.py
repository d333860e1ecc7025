"""Creation functions for evenly spaced values and grids of them."""

import math
from typing import Any, Literal, SupportsIndex, cast

import numpy as np
from numpy.typing import DTypeLike

from vkops import _dtypes
from vkops._array import Array, ArrayLike
from vkops._array.host import refuse_masked
from vkops._core.operands import as_scalar, classify, device_of, on_one_device
from vkops._default_dtype import rule_of
from vkops._dtypes import DType
from vkops._kernels.creation.ramp import IOTA, RAMP
from vkops._layout import check_limits
from vkops._ops.arguments import as_count
from vkops._ops.creation import asarray, empty
from vkops._ops.manipulation import broadcast_arrays, reshape
from vkops._runtime.device import Device, DeviceLike, as_device
from vkops._symbolic import TracedInt, as_index, is_same

__all__ = ["arange", "linspace", "meshgrid"]


def arange(
    start: float,
    /,
    stop: float | None = None,
    step: float = 1,
    dtype: DTypeLike | None = None,
    *,
    device: DeviceLike = None,
) -> Array:
    """The values from `start` up to but without `stop`, `step` apart; or from 0 up to `start`.

    The default dtype is the default integer if all three are integers, and otherwise the
    default float. As in NumPy, an integer dtype truncates the first two values, and repeats the
    step between them.
    """
    target = as_device(device)
    start, stop, step = map(_real, (0, start, step) if stop is None else (start, stop, step))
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
    computed = _precise_dtype(wanted, target)
    ends = (as_scalar(start, computed), as_scalar(step if count > 1 else 0, computed))
    return RAMP(*ends, count=count, dtype=wanted, device=target)


def _real(value: Any) -> float:
    if type(value) is TracedInt:
        return cast(int, as_index(value))
    refuse_masked(value)
    number = value.item() if isinstance(value, (Array, np.ndarray, np.generic)) else value
    if isinstance(number, (str, bytes, complex)):
        raise TypeError(f"arange: needs real numbers, not {type(number).__name__}")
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


def linspace(
    start: ArrayLike,
    stop: ArrayLike,
    /,
    num: SupportsIndex = 50,
    endpoint: bool = True,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike = None,
) -> Array:
    """`num` evenly spaced values from `start` to `stop`, which `endpoint=False` leaves out.

    The ends may be arrays, in which case the values run along a new first axis. An integer dtype
    rounds down.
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
        values: Array = first + index * ((last - first) / gaps)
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
    return asarray(values // 1 if wanted.kind in "iu" else values, wanted)


def meshgrid(
    *arrays: ArrayLike,
    indexing: Literal["xy", "ij"] = "xy",
    sparse: bool = False,
    copy: bool = True,
) -> tuple[Array, ...]:
    """Coordinate arrays for the grid that the vectors span.

    With "ij" the grid's axes are in the vectors' order, and "xy" swaps the first two. `sparse`
    leaves the results to broadcast, and `copy=False` gives views.
    """
    if indexing not in ("xy", "ij"):
        raise ValueError(f"meshgrid: indexing must be 'xy' or 'ij', not {indexing!r}")
    axes = list(range(len(arrays)))
    if indexing == "xy":
        axes[:2] = axes[:2][::-1]
    grids = tuple(
        reshape(vector, [-1 if each == axis else 1 for each in range(len(axes))])
        for vector, axis in zip(on_one_device(*arrays), axes, strict=True)
    )
    grids = grids if sparse else broadcast_arrays(*grids)
    return tuple(grid.copy() for grid in grids) if copy else grids
