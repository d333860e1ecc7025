"""The FFT along one axis: its primitive, the passes that it lowers to, and its gradient."""

import functools
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import vkops as vk
from vkops import _dtypes
from vkops._array import Array
from vkops._core.plan import Plan, fresh
from vkops._core.primitive import Primitive
from vkops._core.vjp import ComplexVjp
from vkops._dtypes import DType
from vkops._kernels.elementwise.mapping import assign
from vkops._kernels.fft.passes import Side, launch_pass
from vkops._kernels.fft.routes import Points, Route, route_of, stored
from vkops._kernels.fft.schedules import Room, room_of
from vkops._kernels.fft.tables import circle_shift, places_of, table_of
from vkops._layout import MAX_BYTES, MAX_REMEMBERED, View, contiguous, is_dynamic, memory_order
from vkops._runtime.device import Device
from vkops._symbolic import is_symbolic

# Long convolutions take their lines a few at a time, in two arrays of about this size.
MAX_CONVOLVED_BYTES = 128 << 20
# Long real transforms do too, since their scratch is a little larger than their spectrum.
MAX_SPECTRUM_BYTES = MAX_BYTES // 2
_COMPLEX = {_dtypes.float32: _dtypes.complex64, _dtypes.float64: _dtypes.complex128}


def transform(
    x: Array, length: int, axis: int, source: Points, target: Points, inverse: bool, scale: float
) -> Array:
    """`scale` times the DFT of `length` points, to which the axis is cut or padded with zeros.

    With `inverse` the exponent is positive. `x` is real if the source is, and else complex.
    """
    dtype, device = _COMPLEX.get(x.dtype, x.dtype), x.device
    if is_dynamic(view := x._view):
        # The sizes only steer the choice of a route, and any route is right.
        view = contiguous(tuple(2 if is_symbolic([n]) else n for n in x.shape), x.dtype)
    route = _route(view, length, axis, source, target, dtype, room_of(device, dtype))
    return FFT(
        x, table_of(route, dtype, device), route=route, axis=axis, inverse=inverse, scale=scale
    )


@functools.lru_cache(maxsize=MAX_REMEMBERED)
def _route(
    x: View, length: int, axis: int, source: Points, target: Points, dtype: DType, room: Room
) -> Route:
    # This refuses a result that is too large, before any table is made.
    _result(x, axis, stored(length, target), target, dtype)
    if x.size == 0:
        return Route(length, source, target, ())
    apart = abs(x.strides[axis])
    neighbours = math.prod(n for n, s in zip(x.shape, x.strides, strict=True) if abs(s) < apart)
    return route_of(length, source, target, room, min(neighbours, room.row))


def _result(x: View, axis: int, count: int, points: Points, dtype: DType) -> View:
    shape = (*x.shape[:axis], count, *x.shape[axis + 1 :])
    order = None if x.is_broadcast else memory_order(x)
    return fresh(shape, _dtypes.real_dtype(dtype) if points is Points.REAL else dtype, order)


def _infer(device: Device, x: View, table: View, route: Route, axis: int, **_: Any) -> View:
    return _result(x, axis, stored(route.length, route.target), route.target, table.dtype)


class _End(NamedTuple):
    """The first source or the last target of some passes. Its last axis is the one transformed."""

    view: View
    points: Points = Points.COMPLEX
    conjugates: bool = False
    limit: int = 0
    factors: int | None = None

    def side(self, starts: Sequence[int], step: int) -> Side:
        """For a grid of lines whose last axes are digits of the positions, with these strides."""
        *batch, stride = self.view.strides
        offsets, positions = (*batch, *[0] * len(starts)), (*[0] * len(batch), *starts)
        return Side(self.view, self.points, stride, offsets, positions, step, *self[2:])


def _lower(
    plan: Plan, x: View, table: View, route: Route, axis: int, inverse: bool, scale: float
) -> View:
    result = plan.allocate(_infer(plan.device, x, table, route, axis))
    if x.size == 0:
        assign(plan, [result], [_dtypes.float32.type(0)])
        return result
    last = [*range(axis), *range(axis + 1, x.ndim), axis]
    x = x.sliced(axis, 0, min(x.shape[axis], stored(route.length, route.source)))
    # The kernel's exponent is negative, so an inverse conjugates whichever sides are not real.
    source = _End(x.transposed(last), route.source, inverse)
    target = _End(result.transposed(last), route.target, inverse)
    if not route.padded:
        chunks: Iterable[tuple[View, View]] = [(source.view, target.view)]
        if len(route.passes) > 1 and route.target is not Points.COMPLEX:
            line = stored(route.length, Points.HERMITIAN) * table.dtype.itemsize
            chunks = _chunks(source.view, target.view, max(MAX_SPECTRUM_BYTES // line, 1))
        for read, written in chunks:
            ends = source._replace(view=read), target._replace(view=written)
            _passes(plan, route, table, *ends, scale)
        return result

    places, (_, inputs, outputs) = places_of(route), route.chirp
    source = source._replace(limit=inputs, factors=places["chirp"])
    target = target._replace(limit=outputs, factors=places["chirp"])
    if route.source is Points.HERMITIAN and not route.passes[0].halved:
        scale *= 2
    if len(route.passes) == 1:
        _passes(plan, route, table, source, target, scale)
        return result
    most = max(MAX_CONVOLVED_BYTES // (route.padded * table.dtype.itemsize), 1)
    for read, written in _chunks(source.view, target.view, most):
        spectrum = _like(plan, written, [route.padded], table.dtype)
        filtered = _End(spectrum, limit=route.padded, factors=places["spectrum"])
        _passes(plan, route, table, source._replace(view=read), filtered, 1.0)
        _passes(plan, route, table, _End(spectrum), target._replace(view=written), scale)
    return result


def _chunks(source: View, target: View, most: int) -> Iterator[tuple[View, View]]:
    """The views in pieces of at most so many lines."""
    lines = math.prod(target.shape[:-1])
    if lines <= most:
        yield source, target
        return
    axis = next(a for a in memory_order(target) if a < target.ndim - 1 and target.shape[a] > 1)
    size = target.shape[axis]
    step = max(most // (lines // size), 1)
    for start in range(0, size, step):
        count = min(step, size - start)
        yield from _chunks(
            source.sliced(axis, start, count), target.sliced(axis, start, count), most
        )


def _like(plan: Plan, x: View, sizes: Sequence[int], dtype: DType) -> View:
    """New memory that lies as `x` does, with these axes, innermost first, in place of its last."""
    last, digits = x.ndim - 1, range(x.ndim - 1, x.ndim - 1 + len(sizes))
    order = [new for old in memory_order(x) for new in (digits[::-1] if old == last else [old])]
    return plan.empty((*x.shape[:-1], *sizes), dtype, order)


def _passes(
    plan: Plan, route: Route, table: View, source: _End, target: _End, scale: float
) -> None:
    """A transform as one pass, or by the four-step algorithm as one for each digit of an index.

    The first pass reverses the digits as it writes, and the others work in place. The spectrum of
    real points is Hermitian in its first digit, and a Hermitian sequence in its last, so half of
    that digit's values are left out.
    """
    lengths, places = [each.length for each in route.passes], places_of(route)
    batch, last = source.view.shape[:-1], len(lengths) - 1
    # The strides of each digit in the target's positions, and in the source's.
    rising = [math.prod(lengths[:digit]) for digit in range(last + 1)]
    falling = [math.prod(lengths[digit + 1 :]) for digit in range(last + 1)]
    # The digit that is halved, if any.
    sides = () if route.padded else (target.points, source.points)
    folded = [0, last][sides.index(Points.HERMITIAN)] if Points.HERMITIAN in sides else None
    sizes = [n // 2 + 1 if digit == folded else n for digit, n in enumerate(lengths)]
    if not last or (
        target.points is Points.COMPLEX and target.view.shape[-1] == math.prod(lengths)
    ):
        *outer, stride = target.view.strides
        work = target.view.restrided((*batch, *sizes), (*outer, *(stride * n for n in rising)))
    else:
        work = _like(plan, target.view, sizes, table.dtype)

    for digit, each in enumerate(route.passes):
        others = [other for other in range(last + 1) if other != digit]
        strides = work.strides[len(batch) :]
        offsets = (*work.strides[: len(batch)], *(strides[other] for other in others))
        points = Points.HERMITIAN if digit == folded else Points.COMPLEX
        written = Side(work, points, strides[digit], offsets, (0,) * len(offsets))
        powers = (*[0] * len(batch), *(rising[other] * (other < digit) for other in others))
        read = written._replace(starts=powers)
        if digit == 0:
            read = source.side(falling[1:], falling[0])
        if digit == last:
            written = target.side(rising[:-1], rising[-1])
        launch_pass(
            plan,
            each,
            (*batch, *(sizes[other] for other in others)),
            read,
            written,
            table,
            CONVOLVES=bool(route.padded) and not last,
            PADDED=digit == 0 and source.view.shape[-1] < stored(route.length, source.points),
            TWIDDLED=digit > 0,
            FIRST_LENGTH=lengths[0] if folded == 0 and 0 < digit == last else 1,
            available=source.view.shape[-1],
            period=each.length if digit == folded else route.length,
            scale=scale if digit == last else 1.0,
            twiddles=places[f"twiddles{digit}"],
            twiddles_again=places[f"twiddles{digit}"],
            circle=places.get(f"circle{digit}", 0),
            circle_shift=circle_shift(rising[digit] * each.length),
            spectrum=places.get("spectrum", 0),
        )


def _gradient(
    g: Array, x_view: View, route: Route, axis: int, inverse: bool, scale: float
) -> Array:
    """The adjoint transform. A Hermitian side's inner points stand for their mirror images too."""
    length, source, target = route[:3]
    if target is Points.HERMITIAN:
        g = inner_times(g, length, axis, 0.5)
    back = target if target is Points.COMPLEX else source
    result = transform(g, length, axis, target, back, not inverse, scale)
    if source is Points.HERMITIAN:
        result = inner_times(result, length, axis, 2.0)
    missing = x_view.shape[axis] - result.shape[axis]
    if missing > 0:
        return vk.pad(result, [(0, missing * (each == axis)) for each in range(result.ndim)])
    return result[(*[slice(None)] * axis, slice(x_view.shape[axis]))]


def inner_times(x: Array, length: int, axis: int, factor: float) -> Array:
    """Scales those terms of half a spectrum that stand for their mirror images too."""
    k = vk.arange(x.shape[axis], dtype=_dtypes.int32, device=x.device)
    is_inner = vk.reshape((k > 0) & (k < (length + 1) // 2), (-1, *[1] * (x.ndim - 1 - axis)))
    return vk.where(is_inner, x * factor, x)


FFT = Primitive("fft", _lower, infer=_infer, vjp=ComplexVjp("x table", x=_gradient, table=None))
