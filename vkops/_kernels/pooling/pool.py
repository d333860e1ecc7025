"""Max and average pooling, with sliding or adaptive windows."""

import math
from typing import Any, NamedTuple, TypeAlias

import numpy as np

import vkops as vk
from vkops import _dtypes
from vkops._array import Array
from vkops._core.expression import Expr, call, select
from vkops._core.plan import Plan
from vkops._core.primitive import Primitive
from vkops._core.vjp import Vjp
from vkops._dtypes import DType
from vkops._kernels.reduce.combining import identity
from vkops._kernels.reduce.reductions import reduce
from vkops._kernels.window.axes import for_axes, interleaves_channels
from vkops._kernels.window.gather import Gather, target_of
from vkops._kernels.window.geometry import Slide
from vkops._layout import MAX_SIZE, View, ceil_div
from vkops._runtime.device import Device


class PooledAxis(NamedTuple):
    """The windows on one axis. With no taps they are adaptive.

    `counted` is that of the `Margins` in shaders/pooling/windows.glsl.
    """

    slide: Slide
    counted: int = 0

    @classmethod
    def adaptive(cls, size: int, windows: int) -> "PooledAxis":
        return cls(Slide(size, windows, taps=0))

    @property
    def is_whole(self) -> bool:
        """Whether there is one window, which holds every cell and no padding."""
        axis = self.slide
        return axis.taps in (0, axis.size) and (axis.windows, axis.origin, axis.dilation) == (
            1,
            0,
            1,
        )

    @property
    def most_cells(self) -> int:
        """A bound on the cells in one window."""
        return self.slide.taps or _most_overlapping(self.slide.windows, self.slide.size)

    @property
    def most_windows(self) -> int:
        """A bound on the windows that hold one cell."""
        axis = self.slide
        if not axis.taps:
            return _most_overlapping(axis.size, axis.windows)
        return min(axis.transposed().phase_taps, max(axis.windows, 1))


Pooling: TypeAlias = tuple[PooledAxis, ...]


def _each(axes: Pooling, name: str) -> tuple[int, ...]:
    return tuple(getattr(axis.slide, name) for axis in axes)


def _most_overlapping(ours: int, theirs: int) -> int:
    """Where so many equal pieces cover one length, the most of theirs that one of ours overlaps."""
    return ceil_div(theirs, ours) + bool(theirs % ours and ours % theirs) if ours and theirs else 1


def _pooled(device: Device, x: View, axes: Pooling, **_: object) -> View:
    return target_of(x, _each(axes, "windows"), interleaves_channels(x, len(axes)))


def _maxima(device: Device, x: View, axes: Pooling, index: DType | None) -> tuple[View, ...]:
    dtypes = [x.dtype] if index is None else [x.dtype, index]
    return tuple(_pooled(device, x._replace(dtype=dtype), axes) for dtype in dtypes)


def _unpooled(
    device: Device, grad: View, *_: View, axes: Pooling, channels_last: bool, divisor: int = 0
) -> View:
    return target_of(grad, _each(axes, "size"), channels_last)


def _average(plan: Plan, x: View, axes: Pooling, divisor: int) -> View:
    gather = _over_windows(plan, x, axes)
    return gather.total(_pool(gather, axes, AVERAGE=True, winners=None, divisor=divisor, empty=0))


def _maximum(plan: Plan, x: View, axes: Pooling, index: DType | None) -> View | tuple[View, View]:
    """The maxima and, given a dtype for them, the winners: the numbers of the cells that won."""
    gather = _over_windows(plan, x, axes)
    winners = None if index is None else gather.output(_dtypes.int32 if gather.shared else index)
    values = _pool(
        gather,
        axes,
        WINNER_SIZE=winners.dtype.itemsize if winners else 0,
        winners=winners,
        divisor=0,
        empty=identity("maximum", x.dtype),
    )
    peaks = reduce(plan, values, "maximum", (1,), True) if gather.shared else values
    if winners is None or index is None:
        return gather.result(peaks, x.dtype)
    best = _best(plan, values, peaks, winners) if gather.shared else winners
    return gather.result(peaks, x.dtype), gather.result(best, index)


def _best(plan: Plan, values: View, peaks: View, winners: View) -> Expr:
    """Of the winners of a window's parts, the last NaN, or else the first to reach the peak."""
    none, zero = np.int32(MAX_SIZE), np.int32(0)

    def test(name: str, *args: Expr) -> Expr:
        return call(name, *args, dtype=_dtypes.bool_)

    found = select(test("less", winners, zero), none, winners)
    ranks = select(test("equal", values, peaks), found, none)
    ranks = select(test("isnan", values), call("subtract", np.int32(-1), winners), ranks)
    least = reduce(plan, ranks, "minimum", (1,), True)
    cells = select(test("less", least, zero), call("subtract", np.int32(-1), least), least)
    return select(test("equal", least, none), np.int32(-1), cells)


def _over_windows(plan: Plan, x: View, axes: Pooling) -> Gather:
    sizes, box = _each(axes, "windows"), [axis.most_cells for axis in axes]
    return Gather(plan, x, sizes, box, interleaves_channels(x, len(axes)))


def _pool(gather: Gather, axes: Pooling, **fields: Any) -> View:
    steps = for_axes("STEP", _each(axes, "dilation"))
    return gather.launch("pooling/pool", **_geometry(axes), **steps, **fields)


def _gradient(
    plan: Plan,
    grad: View,
    winners: View | None = None,
    *,
    axes: Pooling,
    channels_last: bool,
    divisor: int = 0,
) -> View:
    """The gradient of the maxima, given their winners, and otherwise of the averages."""
    sizes, box = _each(axes, "size"), [axis.most_windows for axis in axes]
    gather = Gather(plan, grad, sizes, box, channels_last)
    holders = [axis.slide.holders for axis in axes]
    sums = gather.launch(
        "pooling/gradient",
        **_geometry(axes),
        **for_axes("STEP", (each.window_step for each in holders)),
        **for_axes("INVERSE", (each.inverse for each in holders)),
        AVERAGE=winners is None,
        WINNER_SIZE=winners.dtype.itemsize if winners else 0,
        winners=winners and gather.operand(winners),
        divisor=divisor,
    )
    return gather.total(sums)


def _geometry(axes: Pooling) -> dict[str, Any]:
    """The fields of shaders/pooling/windows.glsl."""
    return {
        "bounded": all(_each(axes, "taps")),
        **for_axes("TAPS", _each(axes, "taps")),
        **for_axes("STRIDE", _each(axes, "stride")),
        **for_axes("DILATION", _each(axes, "dilation")),
        "margins": [{"before": -axis.origin, "counted": counted} for axis, counted in axes[::-1]],
    }


def _average_vjp(g: Array, x_view: View, axes: Pooling, divisor: int) -> Array:
    channels_last = interleaves_channels(x_view, len(axes))
    return AVERAGE_GRADIENT(g, axes=axes, channels_last=channels_last, divisor=divisor)


def _max_vjp(g: Array, winners: Array, x_view: View, axes: Pooling) -> Array:
    return MAX_GRADIENT(
        g, winners, axes=axes, channels_last=interleaves_channels(x_view, len(axes))
    )


def _at_winners(g: Array, winners: Array, axes: Pooling) -> Array:
    cells, places = (
        each.reshape((*each.shape[: -len(axes)], math.prod(each.shape[-len(axes) :])))
        for each in (g, winners)
    )
    return vk.where(places < 0, 0, vk.take_along_axis(cells, places)).reshape(winners.shape)


AVERAGE_POOL = Primitive("avg_pool", _average, infer=_pooled, vjp=Vjp("x", x=_average_vjp))
MAX_POOL = Primitive("max_pool", _maximum, infer=_maxima, vjp=Vjp("x -> y winners", x=_max_vjp))
AVERAGE_GRADIENT = Primitive(
    "avg_pool_backward",
    _gradient,
    infer=_unpooled,
    vjp=Vjp("grad", grad=lambda g, axes, divisor: AVERAGE_POOL(g, axes=axes, divisor=divisor)),
)
MAX_GRADIENT = Primitive(
    "max_pool_backward", _gradient, infer=_unpooled, vjp=Vjp("grad winners", grad=_at_winners)
)
