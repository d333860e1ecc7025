"""Peaks of a signal, and their properties."""

import functools
import math
import operator
import warnings
from collections.abc import Callable, Sequence, Sized
from typing import Any, Literal, TypeAlias

import numpy as np

from vkops import _dtypes
from vkops._array import Array, ArrayLike
from vkops._core.operands import as_array, device_of, read_for_shape
from vkops._default_dtype import rule_of
from vkops._dtypes import DType
from vkops._kernels.signal.peaks import SEARCH_FROM_PEAKS
from vkops._layout import as_axis
from vkops._ops.creation import full, ones_like, zeros
from vkops._ops.data_types import astype
from vkops._ops.elementwise.choice import maximum, minimum, where
from vkops._ops.elementwise.comparison import greater, greater_equal, less, less_equal
from vkops._ops.indexing.functions import take
from vkops._ops.indexing.masks import flatnonzero, nonzero
from vkops._ops.joining import concat, stack
from vkops._ops.manipulation import slice_along
from vkops._ops.ranges import arange
from vkops._ops.sorting import searchsorted
from vkops._ops.statistics.cumulative import cumulative_sum
from vkops._runtime.device import Device
from vkops._tracing import assumed, is_tracing

__all__ = [
    "argrelextrema",
    "argrelmax",
    "argrelmin",
    "find_peaks",
    "peak_prominences",
    "peak_widths",
]

# A least value, or a least and a greatest. Each is None, a number, or an array as long as x.
Condition: TypeAlias = Any
Mode: TypeAlias = Literal["clip", "wrap"]

# For each of these comparisons, what finds the neighbour that is the hardest to beat.
_HARDEST: dict[object, Callable[[Array, Array], Array]] = {
    **dict.fromkeys((greater, np.greater, operator.gt), maximum),
    **dict.fromkeys((greater_equal, np.greater_equal, operator.ge), maximum),
    **dict.fromkeys((less, np.less, operator.lt), minimum),
    **dict.fromkeys((less_equal, np.less_equal, operator.le), minimum),
}
# The shifts of any other comparison between two looks at whether a candidate is left.
_SHIFTS_PER_LOOK = 16


class PeakPropertyWarning(RuntimeWarning):
    """A peak has a prominence or a width of 0."""


def find_peaks(
    x: ArrayLike,
    height: Condition = None,
    threshold: Condition = None,
    distance: float | None = None,
    prominence: Condition = None,
    width: Condition = None,
    wlen: float | None = None,
    rel_height: float = 0.5,
    plateau_size: Condition = None,
) -> tuple[Array, dict[str, Array]]:
    """The local maxima of a signal that meet some conditions. It waits for their count.

    A condition is a least value, or a pair of a least and a greatest. Each of these may be None, a
    number, or an array with a value for each sample. They apply in the order of `plateau_size`,
    `height`, `threshold`, `distance`, `prominence` and `width`.

    Args:
        x: The signal, with one axis.
        height: A condition on a peak's value.
        threshold: A condition on how far it rises above each of its two neighbours.
        distance: The least gap between peaks, in samples. Higher peaks are kept first, and of
            equal ones the later.
        prominence: A condition on what `peak_prominences` gives.
        width: A condition on what `peak_widths` gives.
        wlen: As for `peak_prominences`.
        rel_height: As for `peak_widths`.
        plateau_size: A condition on the samples in a peak's flat top.

    Returns:
        The peaks' indices, in the middles of flat tops, and by name the properties that the
        conditions needed.
    """
    op = "find_peaks"
    x = _as_signal(op, as_array(x))
    if distance is not None and not distance >= 1:
        raise ValueError(f"{op}: `distance` must be greater or equal to 1, not {distance}")
    left, right = _flat_tops(x.detach())
    peaks, real = left + (right - left) // 2, _working_dtype(x)
    properties: dict[str, Array] = {}

    def keep(chosen: Array | None) -> None:
        nonlocal peaks
        if chosen is not None:
            places = flatnonzero(chosen)
            peaks = peaks[places]
            properties.update({name: values[places] for name, values in properties.items()})

    def meeting(condition: Condition, *names: str) -> Array | None:
        tests = [
            compare(properties[name], bound)
            for compare, bound in zip(
                (operator.ge, operator.le), _bounds(condition, x, peaks), strict=True
            )
            for name in names
            if bound is not None
        ]
        return functools.reduce(operator.and_, tests) if tests else None

    def values(places: Array) -> Array:
        return astype(x[places], real, copy=False)

    if plateau_size is not None:
        properties.update(plateau_sizes=right - left + 1, left_edges=left, right_edges=right)
        keep(meeting(plateau_size, "plateau_sizes"))
    if height is not None:
        properties["peak_heights"] = values(peaks)
        keep(meeting(height, "peak_heights"))
    if threshold is not None:
        tops = values(peaks)
        properties["left_thresholds"] = tops - values(peaks - 1)
        properties["right_thresholds"] = tops - values(peaks + 1)
        keep(meeting(threshold, "left_thresholds", "right_thresholds"))
    # Peaks are never neighbours.
    if distance is not None and distance > 2 and peaks.size > 1:
        keep(_spaced(x.detach()[peaks], peaks, math.ceil(min(distance, x.size))))
    if prominence is not None or width is not None:
        names: tuple[str, ...] = "prominences", "left_bases", "right_bases"
        properties.update(zip(names, _prominences(op, x, peaks, wlen), strict=True))
        keep(meeting(prominence, "prominences"))
        if width is not None:
            found = _widths(op, x, peaks, rel_height, *(properties[name] for name in names))
            names = "widths", "width_heights", "left_ips", "right_ips"
            properties.update(zip(names, found, strict=True))
            keep(meeting(width, "widths"))
    return peaks, dict(zip(properties, _as_results(x, list(properties.values())), strict=True))


def peak_prominences(
    x: ArrayLike, peaks: ArrayLike, wlen: float | None = None
) -> tuple[Array, ...]:
    """How far each peak rises above the higher of its two bases, and the bases' indices.

    A base is the nearest of the lowest samples on one side, before the signal passes the peak's
    height, ends, or leaves a window of `wlen` samples around the peak.
    """
    op, device = "peak_prominences", device_of((x, peaks))
    x = _as_signal(op, as_array(x, device))
    return _as_results(x, _prominences(op, x, _as_peaks(op, peaks, device), wlen))


def peak_widths(
    x: ArrayLike,
    peaks: ArrayLike,
    rel_height: float = 0.5,
    prominence_data: Sequence[ArrayLike] | None = None,
    wlen: float | None = None,
) -> tuple[Array, ...]:
    """Each peak's width in samples, at `rel_height` times its prominence below its top.

    `prominence_data` is what `peak_prominences` gives, and is by default found with `wlen`.

    Returns:
        The widths, the heights at which they are measured, and the interpolated places where the
        signal crosses those on the left and on the right.
    """
    op, device = "peak_widths", device_of((x, peaks, *(prominence_data or ())))
    x, peaks = _as_signal(op, as_array(x, device)), _as_peaks(op, peaks, device)
    if prominence_data is None:
        return _as_results(x, _widths(op, x, peaks, rel_height, *_prominences(op, x, peaks, wlen)))
    if any(each is None for each in prominence_data) or len(prominence_data) != 3:
        raise TypeError(f"{op}: `prominence_data` must be None or three arrays")
    prominences, left, right = (as_array(each, device) for each in prominence_data)
    if not prominences.shape == left.shape == right.shape == peaks.shape:
        raise ValueError(f"{op}: arrays in `prominence_data` must have the same shape as `peaks`")
    if peaks.size and not left.dtype.kind == right.dtype.kind == "i":
        raise ValueError(f"{op}: bases must be signed integers, not {left.dtype} and {right.dtype}")
    return _as_results(x, _widths(op, x, peaks, rel_height, prominences, left, right))


def argrelmax(
    data: ArrayLike, axis: int = 0, order: int = 1, mode: Mode = "clip"
) -> tuple[Array, ...]:
    """The indices of the values that are greater than their neighbours. See `argrelextrema`."""
    return argrelextrema(data, greater, axis, order, mode)


def argrelmin(
    data: ArrayLike, axis: int = 0, order: int = 1, mode: Mode = "clip"
) -> tuple[Array, ...]:
    """The indices of the values that are less than their neighbours. See `argrelextrema`."""
    return argrelextrema(data, less, axis, order, mode)


def argrelextrema(
    data: ArrayLike,
    comparator: Callable[[Array, Array], Array],
    axis: int = 0,
    order: int = 1,
    mode: Mode = "clip",
) -> tuple[Array, ...]:
    """As `nonzero` gives them, the indices where `comparator(value, neighbour)` always holds.

    Args:
        data: An array of any rank.
        comparator: An elementwise function of two arrays. NumPy's four orderings take time as the
            logarithm of `order`, and any other is called for each neighbour.
        axis: The axis that neighbours lie along.
        order: How many neighbours count on each side.
        mode: What lies past the ends, as for `take`: "clip" or "wrap".
    """
    op = "argrelextrema"
    if int(order) != order or order < 1:
        raise ValueError(f"{op}: order must be an integer of at least 1, not {order}")
    x = as_array(data).detach()
    axis, found = as_axis(axis, x.ndim, op), ones_like(x, dtype=_dtypes.bool_)
    if not x.size:
        return nonzero(found)
    size = x.shape[axis]
    order = min(int(order), size)
    places = arange(-order, size + order, dtype=_dtypes.int32, device=x.device)
    padded = take(x, places, axis, mode=mode)

    def beats(first: int) -> Array:
        return comparator(x, slice_along(padded, axis, first, first + size))

    if (hardest := _HARDEST.get(comparator)) is not None:
        covered = 1
        while shift := min(covered, order - covered):
            ends = slice_along(padded, axis, 0, -shift), slice_along(padded, axis, shift, None)
            padded, covered = hardest(*ends), covered + shift
        return nonzero(beats(0) & beats(order + 1))
    for shift in range(1, order + 1):
        found &= beats(order - shift) & beats(order + shift)
        if shift % _SHIFTS_PER_LOOK == 0 and not read_for_shape(found.any(), op):
            break
    return nonzero(found)


def _as_signal(op: str, x: Array) -> Array:
    if x.ndim != 1:
        raise ValueError(f"{op}: `x` must be a 1-D array, not one of shape {x.shape}")
    if x.dtype.kind != "c":
        return x
    warnings.warn(f"{op} discards the imaginary part", np.exceptions.ComplexWarning, stacklevel=3)
    return x.real


def _as_peaks(op: str, peaks: ArrayLike, device: Device) -> Array:
    peaks = as_array(peaks, device)
    if not peaks.size:
        return zeros(0, device._default_int, device=device)
    if not np.can_cast(peaks.dtype, np.int64):
        raise TypeError(f"{op}: cannot safely cast `peaks` from {peaks.dtype} to an index")
    if peaks.ndim != 1:
        raise ValueError(f"{op}: `peaks` must be a 1-D array, not one of shape {peaks.shape}")
    return astype(peaks, device._default_int, copy=False)


def _exact_dtype(x: Array) -> DType:
    """The narrowest float that tells x's values apart as well as SciPy's does."""
    is_short = x.itemsize < 4 or x.dtype == _dtypes.float32
    return _dtypes.float32 if is_short else x.device._widest_float


def _working_dtype(x: Array) -> DType:
    return max(_exact_dtype(x), rule_of(x.device).real)


def _as_results(x: Array, arrays: Sequence[Array]) -> tuple[Array, ...]:
    """The arrays, with the floats in the default dtype unless x has double precision."""
    real = x.dtype if x.dtype == _dtypes.float64 else rule_of(x.device).real
    return tuple(astype(a, real, copy=False) if a.dtype.kind == "f" else a for a in arrays)


def _bounds(condition: Condition, x: Array, peaks: Array) -> list[Any]:
    """A condition's least and greatest value: None, a number, or a value for each peak."""
    is_array = isinstance(condition, (Array, np.ndarray))
    is_pair = (
        condition.shape[:1] == (2,)
        if is_array
        else isinstance(condition, Sized) and len(condition) == 2
    )
    bounds: list[Any] = list(condition) if is_pair else [condition, None]
    for k, name in enumerate(("lower", "upper")):
        if isinstance(bounds[k], (Array, np.ndarray)) and bounds[k].ndim:
            if bounds[k].size != x.size:
                raise ValueError(
                    f"find_peaks: the array size of the {name} interval border must match x "
                    f"(shapes {bounds[k].shape} and {x.shape})"
                )
            bounds[k] = as_array(bounds[k], x.device)[peaks]
    return bounds


def _flat_tops(x: Array) -> tuple[Array, Array]:
    """The first and the last index of each run of equal samples between two lower ones."""
    before, after = x[:-1], x[1:]
    # Twice the index before each run, and 1 more if the run is higher than that.
    doubled = arange(before.size, dtype=_dtypes.uint32, device=x.device) * 2
    starts = maximum.accumulate((doubled + (before < after)) * (before != after))
    last = flatnonzero((after[1:] < before[1:]) & (starts[:-1] & 1 != 0))
    return astype(starts[last] >> 1, last.dtype) + 1, last + 1


def _spaced(heights: Array, peaks: Array, distance: int) -> Array:
    """Which peaks stay, if from the highest down each that stays removes those within `distance`.

    Past the reach of a peak that stays, the first that has no higher one near it on the far side
    stays too. So two chains of them run through the signal, one each way, which pointer jumping
    lists. Each gap that they leave is so short that only its highest peak stays.
    """
    count, places = peaks.size, _narrowed(peaks, 2**31 - 1)
    heights = astype(heights, _exact_dtype(heights), copy=False)
    own = arange(count, dtype=_dtypes.int32, device=peaks.device)
    # For each peak, the nearest ones out of its reach.
    before = astype(searchsorted(places, places - distance, "right"), _dtypes.int32) - 1
    after = astype(searchsorted(places - distance, places), _dtypes.int32)

    def unrivalled(heights: Array) -> tuple[Array, Array]:
        left, right = SEARCH_FROM_PEAKS(heights, own, goal="rivals")
        return left <= before, right >= after

    def chain(free: Array, past: Array) -> Array:
        """Each peak of the chain from the left, and then `count` over and over."""
        end = full((1,), count, _dtypes.int32, device=peaks.device)
        next_free = minimum.accumulate(concat([where(free, own, count), end])[::-1])[::-1]
        jumps, path = next_free[concat([past, end])], next_free[:1]
        while path.size < count:
            jumps, path = jumps[jumps], concat([path, jumps[path]])
        return path

    on_left, on_right = unrivalled(heights)
    stays = zeros(count + 1, _dtypes.bool_, device=peaks.device)
    stays[chain(on_right, after)] = True
    stays[count - 1 - chain(on_left[::-1], count - 1 - before[::-1])] = True
    stays = stays[:-1]
    earlier = cumulative_sum(stays, dtype=_dtypes.int32, include_initial=True)
    in_gap = earlier[before + 1] == earlier[after]
    on_left, on_right = unrivalled(where(in_gap, heights, -math.inf))
    return stays | (in_gap & on_left & on_right)


def _narrowed(places: Array, size: int) -> Array:
    """Indices as int32. Those outside an array of `size` stay outside it."""
    return astype(places.clip(-1, size), _dtypes.int32, copy=False)


def _search(x: Array, peaks: Array, *operands: Array, **params: Any) -> Array:
    """What SEARCH_FROM_PEAKS finds, in the peaks' dtype."""
    if not peaks.size:
        return zeros((2, 0), peaks.dtype, device=x.device)
    if not x.size:
        raise ValueError(params["invalid"])
    found = SEARCH_FROM_PEAKS(x.detach(), _narrowed(peaks, x.size), *operands, **params)
    return astype(found, peaks.dtype, copy=False)


def _prominences(op: str, x: Array, peaks: Array, wlen: float | None) -> tuple[Array, ...]:
    if wlen is not None and not wlen > 1:
        raise ValueError(f"{op}: `wlen` must be larger than 1, was {wlen}")
    reach = x.size if wlen is None else math.ceil(min(wlen, 2 * x.size)) // 2
    x, real = astype(x, _exact_dtype(x), copy=False), _working_dtype(x)
    invalid = f"{op}: a peak is not a valid index for `x`"
    left, right = _search(x, peaks, goal="bases", reach=reach, invalid=invalid)
    top, base = take(x, peaks, mode="clip"), maximum(x[left], x[right])
    prominences = astype(top, real, copy=False) - astype(base, real, copy=False)
    _warn_of_zeros(op, "prominence", prominences)
    return prominences, left, right


def _widths(
    op: str, x: Array, peaks: Array, rel_height: float, prominences: Array, *bases: Array
) -> tuple[Array, ...]:
    if assumed(operator.lt, rel_height, 0):
        raise ValueError(f"{op}: `rel_height` must be greater or equal to 0.0, not {rel_height}")
    x = astype(x, _working_dtype(x), copy=False)
    invalid = f"{op}: prominence data is invalid for peaks of this signal"
    if peaks.size and not x.size:
        raise ValueError(invalid)
    heights = astype(take(x, peaks, mode="clip") - prominences * rel_height, x.dtype, copy=False)
    limits = _narrowed(astype(stack(bases), peaks.dtype, copy=False), x.size)
    places = _search(x, peaks, heights.detach(), limits, goal="crossings", invalid=invalid)

    def crossing(place: Array, inwards: int) -> Array:
        outer, inner = x[place], take(x, place + inwards, mode="clip")
        between = (outer < heights) & (inner != outer)
        share = where(between, heights - outer, 0) / where(between, inner - outer, 1)
        return astype(place, x.dtype) + inwards * share

    left, right = crossing(places[0], 1), crossing(places[1], -1)
    widths = right - left
    _warn_of_zeros(op, "width", widths)
    return widths, heights, left, right


def _warn_of_zeros(op: str, name: str, values: Array) -> None:
    if values.size and not is_tracing() and read_for_shape((values == 0).any(), op):
        warnings.warn(f"some peaks have a {name} of 0", PeakPropertyWarning, stacklevel=4)
