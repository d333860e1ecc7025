"""Differences between neighbours, and the calculus of samples that is made of them."""

import math
from typing import Any, SupportsIndex

from vkops import _dtypes
from vkops._array import Array, ArrayLike
from vkops._core.operands import as_array, as_arrays, device_of, promote
from vkops._default_dtype import rule_of
from vkops._kernels.elementwise.differences import CENTRAL_DIFFERENCES
from vkops._kernels.elementwise.pointwise import FILL
from vkops._layout import ShapeLike, as_axes, as_axis, is_sequence
from vkops._ops.arguments import as_count
from vkops._ops.creation import asarray
from vkops._ops.data_types import result_type
from vkops._ops.elementwise.arithmetic import subtract
from vkops._ops.elementwise.choice import where
from vkops._ops.elementwise.comparison import not_equal
from vkops._ops.elementwise.representation import isnan
from vkops._ops.joining import concat
from vkops._ops.manipulation import broadcast_to, moveaxis, ravel, reshape, slice_along
from vkops._ops.statistics.cumulative import cumulative_sum
from vkops._ops.statistics.reductions import all, sum

__all__ = ["diff", "ediff1d", "gradient", "trapezoid", "unwrap"]


def diff(
    a: ArrayLike,
    n: SupportsIndex = 1,
    axis: SupportsIndex = -1,
    prepend: ArrayLike | None = None,
    append: ArrayLike | None = None,
) -> Array:
    """Each element along `axis` less the one before it, `n` times over. Bools give `!=`.

    `prepend` and `append` are joined to the axis first, and a scalar fills one slice of it. As in
    NumPy, `n=0` gives `a` itself.
    """
    times = as_count("diff", "n", n)
    array = as_array(a, device_of((prepend, append)))
    along = as_axis(axis, array.ndim, "diff")
    if times == 0:
        return array
    pieces = [_piece(each, array, along) for each in (prepend, array, append) if each is not None]
    result = concat(pieces, along) if len(pieces) > 1 else array
    step = not_equal if result.dtype.kind == "b" else subtract
    for _ in range(min(times, max(result.shape[along], 1))):
        result = step(slice_along(result, along, 1, None), slice_along(result, along, None, -1))
    return result


def ediff1d(
    ary: ArrayLike, to_end: ArrayLike | None = None, to_begin: ArrayLike | None = None
) -> Array:
    """`diff` of the flattened array, between the values of `to_begin` and those of `to_end`."""
    x = ravel(as_array(ary, device_of((to_end, to_begin))))

    def beside(name: str, values: ArrayLike | None) -> list[Array]:
        if values is None:
            return []
        _, piece = as_arrays(x, values)
        if not _dtypes.can_cast(piece.dtype, x.dtype, "same_kind"):
            raise TypeError(f"ediff1d: {name} has dtype {piece.dtype}, and the array {x.dtype}")
        return [ravel(piece)]

    pieces = [*beside("to_begin", to_begin), subtract(x[1:], x[:-1]), *beside("to_end", to_end)]
    return concat(pieces, dtype=x.dtype) if len(pieces) > 1 else pieces[0]


def gradient(
    f: ArrayLike, *varargs: ArrayLike, axis: ShapeLike | None = None, edge_order: int = 1
) -> Any:
    """The derivative of samples along each axis, by central differences of the second order.

    Args:
        f: The samples. Integers give the default float.
        *varargs: One spacing for all the axes, or for each axis a spacing or its coordinates.
        axis: The axes to take; by default, all.
        edge_order: The order of the one-sided differences at the two ends: 1 or 2.

    Returns:
        For one axis, an array in the shape of `f`. Otherwise a tuple with one for each axis.
    """
    x = as_array(f, device_of(varargs))
    axes = as_axes(axis, x.ndim, "gradient")
    spacings = varargs or (1,)
    if len(spacings) == 1 and not is_sequence(spacings[0]):
        spacings *= len(axes)
    if len(spacings) != len(axes):
        raise TypeError(f"gradient: there are {len(spacings)} spacings for {len(axes)} axes")
    if edge_order not in (1, 2):
        raise ValueError(f"gradient: edge_order must be 1 or 2, not {edge_order}")
    if x.dtype.kind == "b":
        raise TypeError("gradient: dtype bool is not supported")
    x = _floating(x)
    results = tuple(
        _derivative(x, along, spacing, edge_order)
        for along, spacing in zip(axes, spacings, strict=True)
    )
    return results[0] if len(results) == 1 else results


def trapezoid(
    y: ArrayLike, x: ArrayLike | None = None, dx: ArrayLike = 1.0, axis: SupportsIndex = -1
) -> Array:
    """The integral along `axis` by the trapezoidal rule, of samples at `x` or else `dx` apart."""
    samples = as_array(y, device_of((x, dx)))
    along = as_axis(axis, samples.ndim, "trapezoid")
    if x is not None:
        _, places = as_arrays(samples, x)
        if places.ndim == 1:
            dx = reshape(diff(places), (-1, *[1] * (samples.ndim - 1 - along)))
        else:
            dx = diff(places, axis=axis)
    sides = slice_along(samples, along, 1, None) + slice_along(samples, along, None, -1)
    return sum(sides * dx / 2.0, axis)


def unwrap(
    p: ArrayLike,
    discont: ArrayLike | None = None,
    axis: SupportsIndex = -1,
    *,
    period: Any = 2 * math.pi,
) -> Array:
    """`p` with whole periods added along `axis`, so that no step is longer than half of one.

    Steps shorter than `discont` stay as they are. Integers with an integer period stay integers.
    """
    x = as_array(p, device_of((discont, period)))
    along = as_axis(axis, x.ndim, "unwrap")
    steps = diff(x, axis=along)
    dtype = result_type(steps, period)
    whole = not _dtypes.is_inexact(dtype)
    low = -(period // 2 if whole else period / 2)
    shortest = (steps - low) % period + low
    # Exactly half a period is as short either way, and keeps its direction.
    turned = (shortest == low) & (steps > 0)
    if whole:
        turned &= period % 2 == 0
    shifts = where(turned, shortest + period, shortest) - steps
    shifts = where(abs(steps) < (period / 2 if discont is None else discont), 0, shifts)
    totals = cumulative_sum(shifts, axis=along, dtype=dtype, include_initial=True)
    return x + slice_along(totals, along, 0, x.shape[along])


def _floating(x: Array) -> Array:
    return x if _dtypes.is_inexact(x.dtype) else asarray(x, rule_of(x.device).real)


def _derivative(x: Array, axis: int, spacing: Any, edge_order: int) -> Array:
    size = x.shape[axis]
    if size <= edge_order:
        raise ValueError(
            f"gradient: axis {axis} of shape {x.shape} needs at least {edge_order + 1} elements"
        )
    if is_sequence(spacing):
        f = moveaxis(x, axis, 0)
        steps = _steps(f, spacing)
        result = moveaxis(_unevenly(f, steps), 0, axis)
    else:
        steps, result = None, _evenly(x, spacing, axis)
    if edge_order == 1:
        return result
    f, target = moveaxis(x, axis, 0), moveaxis(result, axis, 0)
    # The slope of the parabola through three samples, from the slopes of its two chords.
    for end, middle, far, inward in (0, 1, 2, 1.0), (-1, -2, -3, -1.0):
        h, k = (inward * (spacing if steps is None else steps[i]) for i in (end, middle))
        chord, next_chord = (f[middle] - f[end]) / h, (f[far] - f[middle]) / k
        target[end] = chord + (chord - next_chord) * (h / (h + k))
    return result


def _evenly(x: Array, step: Any, axis: int) -> Array:
    operands, dtype = promote(x, step)
    _dtypes.check_cast("gradient", dtype, x.dtype)
    return CENTRAL_DIFFERENCES(*operands, axis=axis, dtype=dtype)


def _steps(f: Array, coordinates: ArrayLike) -> Array:
    """The distances between coordinates, in a shape that broadcasts along the first axis of `f`."""
    _, places = as_arrays(f, coordinates)
    if places.shape != f.shape[:1]:
        raise ValueError(
            f"gradient: coordinates have shape {places.shape}, and their axis {len(f)} elements"
        )
    if _dtypes.is_inexact(places.dtype):
        steps = diff(places)
    else:
        # Subtracted as integers, since large ones such as times lose their last digits as floats.
        later, earlier = places[1:], places[:-1]
        ahead, behind = (
            _floating(d.view(f"u{d.itemsize}")) for d in (later - earlier, earlier - later)
        )
        steps = where(later < earlier, -behind, ahead)
    return reshape(steps, (-1, *[1] * (f.ndim - 1)))


def _unevenly(f: Array, steps: Array) -> Array:
    """The mean of the slopes on each sample's two sides, each weighted by the other's step."""
    before, after = steps[:-1], steps[1:]
    span, slopes = before + after, diff(f, axis=0) / steps
    weighted = slopes[:-1] * (after / span) + slopes[1:] * (before / span)
    weighted = concat([slopes[:1], weighted, slopes[-1:]], dtype=f.dtype)
    # Evenly spaced coordinates are one spacing, which leaves out the middle sample and its NaN.
    even = all(before == after)
    if steps.requires_grad:
        even = even & isnan(weighted)
    return where(even, _evenly(f, ravel(steps)[0, ...], 0), weighted)


def _piece(value: ArrayLike, array: Array, axis: int) -> Array:
    """What to join to `array`. In NumPy no scalar is weak here, so small integers widen."""
    shape = (*array.shape[:axis], 1, *array.shape[axis + 1 :])
    scalar_type: type = type(value)
    weak = _dtypes.promotable_of_scalar(scalar_type)
    widens = weak is int and not _dtypes.is_inexact(array.dtype) and array.dtype != _dtypes.uint64
    if weak is not None and not (widens or rule_of(array.device).is_numpy):
        (_, scalar), dtype = promote(array, value)
        return FILL(scalar, shape=shape, dtype=dtype, device=array.device)
    _, piece = as_arrays(array, value)
    return piece if piece.ndim else broadcast_to(piece, shape)
