"""Grey dilation and erosion of NHWC arrays, and dilation's gradients.

The gradients start from the winners: for each window, the row-major number of the tap that gave its
value. Both then add in a fixed order, with no atomics.
"""

import math
from typing import Any, TypeAlias

import numpy as np

import vkops as vk
from vkops._array import Array
from vkops._core.expression import cast
from vkops._core.indexer import divisor
from vkops._core.plan import Plan, fresh
from vkops._core.primitive import Primitive
from vkops._core.vjp import Vjp
from vkops._dtypes import NAMES, DType, features_of
from vkops._kernels.elementwise.mapping import TUNED_SIZE, as_contiguous, zeros
from vkops._kernels.reduce.combining import as_bits, identity
from vkops._kernels.reduce.reductions import reduce
from vkops._kernels.window.elements import conversions, widened
from vkops._kernels.window.geometry import MAX_TAPS, Slide, pieces
from vkops._kernels.window.sweep import LONG_TILE, choose_tiling, sweep
from vkops._layout import Shape, View, ceil_div
from vkops._runtime.device import Device
from vkops._runtime.kernel import workgroup_of

_Slides: TypeAlias = tuple[Slide, Slide]

# The shared memory for one invocation's bins in filter_gradient.comp, and the least and the most
# elements that it adds to them.
BIN_BYTES = 256
MIN_RUN, MAX_RUN = 256, 8192


def _values(device: Device, x: View, filter: View, dtype: DType, slides: _Slides) -> View:
    return fresh(_windows_shape(x, slides), dtype)


def _tap_numbers(device: Device, x: View, filter: View, dtype: DType, slides: _Slides) -> View:
    return fresh(_windows_shape(x, slides), np.min_scalar_type(math.prod(filter.shape[:2])))


def _like_input(device: Device, grad: View, winners: View, slides: _Slides) -> View:
    return fresh((*grad.shape[:-3], slides[0].size, slides[1].size, grad.shape[-1]), grad.dtype)


def _like_filter(device: Device, grad: View, winners: View, slides: _Slides) -> View:
    return fresh((slides[0].taps, slides[1].taps, grad.shape[-1]), grad.dtype)


def _dilate(plan: Plan, x: View, filter: View, dtype: DType, slides: _Slides) -> View:
    values = plan.allocate(_values(plan.device, x, filter, dtype, slides))
    _meet_taps(plan, "dilate", x, filter, dtype, slides, values, None)
    return values


def _erode(plan: Plan, x: View, filter: View, dtype: DType, slides: _Slides) -> View:
    filter = filter.flipped(0).flipped(1)
    values = plan.allocate(_values(plan.device, x, filter, dtype, slides))
    _meet_taps(plan, "erode", x, filter, dtype, slides, values, None)
    return values


def _winners(plan: Plan, x: View, filter: View, dtype: DType, slides: _Slides) -> View:
    winners = plan.allocate(_tap_numbers(plan.device, x, filter, dtype, slides))
    # Between the pieces of a large window, the best values so far wait in memory.
    values = plan.empty(winners.shape, dtype) if math.prod(filter.shape[:2]) > MAX_TAPS else None
    _meet_taps(plan, "contest", x, filter, dtype, slides, values, winners)
    return winners


def _meet_taps(
    plan: Plan,
    rule: str,
    x: View,
    filter: View,
    dtype: DType,
    slides: _Slides,
    values: View | None,
    winners: View | None,
) -> None:
    """Fill `values`, `winners` or both by one of the rules of taps.glsl."""
    if 0 in _windows_shape(x, slides):
        return
    images, channels, wide = math.prod(x.shape[:-3]), x.shape[-1], widened(dtype)
    tiling = choose_tiling(plan.device, images, *slides, channels, dtype, light=winners is None)
    cells, weights = (
        as_contiguous(plan, cast(each, dtype), tiling.lanes * dtype.itemsize)
        for each in (x, filter)
    )
    empty = as_bits(identity("minimum" if rule == "erode" else "maximum", dtype).astype(wide))
    for done, (first_tap, *piece) in enumerate(pieces(*slides)):
        sweep(
            plan,
            "morphology/dilate",
            tiling,
            images,
            piece,
            channels,
            tags=features_of(dtype),
            links={"meet": f"{rule}_{NAMES[dtype]}", **conversions(dtype, wide, dtype)},
            SIZE=dtype.itemsize,
            RESULT_SIZE=dtype.itemsize,
            WINNER_SIZE=winners.dtype.itemsize if winners else 1,
            RESUME=done > 0,
            VALUES=values is not None,
            WINNERS=winners is not None,
            BRANCHLESS=tiling.tile[1] == LONG_TILE and x.size > 0,
            EMPTY_LOW=empty[0],
            EMPTY_HIGH=empty[1],
            x=cells,
            weights=weights,
            values=values,
            winners=winners,
            first_tap=first_tap,
            filter_width=filter.shape[1],
        )


def _input_gradient(plan: Plan, grad: View, winners: View, slides: _Slides) -> View:
    (rows, columns), dtype = slides, grad.dtype
    images, channels = math.prod(grad.shape[:-3]), grad.shape[-1]
    shape = _like_input(plan.device, grad, winners, slides).shape
    if 0 in (*shape, grad.size):
        return zeros(plan, shape, dtype)
    result = plan.empty(shape, widened(dtype) if rows.taps * columns.taps > MAX_TAPS else dtype)
    tiling = None
    if rows.stride == columns.stride == 1:
        tiling = choose_tiling(
            plan.device,
            images,
            _over_windows(rows),
            _over_windows(columns),
            channels,
            dtype,
        )
    lanes = tiling.lanes if tiling else 1
    grad, winners = (as_contiguous(plan, x, lanes * x.dtype.itemsize) for x in (grad, winners))
    for done, (first_tap, down, across) in enumerate(pieces(rows, columns)):
        fields = _summing(grad, winners, result.dtype)
        fields |= {"RESUME": done > 0, "result": result, "filter_width": columns.taps}
        if tiling:
            last_tap = first_tap + (down.taps - 1) * columns.taps + across.taps - 1
            piece = _over_windows(down), _over_windows(across)
            shader = "morphology/input_gradient"
            sweep(plan, shader, tiling, images, piece, channels, last_tap=last_tap, **fields)
        else:
            holders = ceil_div(down.taps, rows.stride) * ceil_div(across.taps, columns.stride)
            plan.launch(
                "morphology/input_gradient_strided",
                ceil_div(
                    result.size, workgroup_of("morphology/input_gradient_strided", plan.device)
                ),
                work=2 * result.size * holders,
                holders=[axis.holders._asdict() for axis in slides],
                rows=down.fields(),
                columns=across.fields(),
                channels=divisor(channels),
                first_tap=first_tap,
                count=result.size,
                **fields,
            )
    return as_contiguous(plan, cast(result, dtype))


def _over_windows(axis: Slide) -> Slide:
    """At stride 1, the windows that hold each cell, in ascending order."""
    return axis.transposed().flipped()


def _filter_gradient(plan: Plan, grad: View, winners: View, slides: _Slides) -> View:
    shape = _like_filter(plan.device, grad, winners, slides).shape
    if grad.size == 0:
        return zeros(plan, shape, grad.dtype)
    taps, channels, wide = shape[0] * shape[1], shape[2], widened(grad.dtype)
    # Longer runs for more taps keep the partial sums a small share of the traffic.
    sharers = ceil_div(grad.size // channels, min(max(MIN_RUN, 8 * taps), MAX_RUN))
    partials = plan.empty((*shape[:2], sharers, channels), wide)
    room = BIN_BYTES // wide.itemsize
    bins = ceil_div(taps, ceil_div(taps, room)) if grad.size >= TUNED_SIZE else room
    plan.launch(
        "morphology/filter_gradient",
        ceil_div(sharers * channels, workgroup_of("morphology/filter_gradient", plan.device))
        * ceil_div(taps, bins),
        work=16 * grad.size * ceil_div(taps, bins) + partials.size,
        BINS=bins,
        partials=partials,
        count=grad.size,
        sharers=sharers * channels,
        taps=taps,
        **_summing(as_contiguous(plan, grad), as_contiguous(plan, winners), wide),
    )
    return as_contiguous(plan, cast(reduce(plan, partials, "add", (2,)), grad.dtype))


def _windows_shape(x: View, slides: _Slides) -> Shape:
    return (*x.shape[:-3], slides[0].windows, slides[1].windows, x.shape[-1])


def _summing(grad: View, winners: View, result: DType) -> dict[str, Any]:
    """What the launches of all the gradient kernels have in common."""
    wide = widened(grad.dtype)
    return {
        "tags": features_of(grad.dtype),
        "links": {"add": f"add_{NAMES[wide]}", **conversions(grad.dtype, wide, result)},
        "SIZE": grad.dtype.itemsize,
        "RESULT_SIZE": result.itemsize,
        "WINNER_SIZE": winners.dtype.itemsize,
        "grad": grad,
        "winners": winners,
    }


def _dilation_vjp(
    g: Array, x: Array, filter: Array, needs: set[str], dtype: DType, slides: _Slides
) -> dict[str, Array]:
    winners = WINNERS(x, filter, dtype=dtype, slides=slides)
    kernels = {"x": INPUT_GRADIENT, "filter": FILTER_GRADIENT}
    return {name: kernels[name](g, winners, slides=slides) for name in sorted(needs)}


def _erosion_vjp(
    g: Array, x: Array, filter: Array, needs: set[str], dtype: DType, slides: _Slides
) -> dict[str, Array]:
    """Erosion is `-dilation(-x, flipped filter)`."""
    negated, flipped = -vk.astype(x, dtype, copy=False), filter[::-1, ::-1]
    gradients = _dilation_vjp(g, negated, flipped, needs, dtype, slides)
    return {name: each if name == "x" else -each[::-1, ::-1] for name, each in gradients.items()}


DILATE = Primitive(
    "dilation2d", _dilate, infer=_values, vjp=Vjp("x filter", x=_dilation_vjp, filter=_dilation_vjp)
)
ERODE = Primitive(
    "erosion2d", _erode, infer=_values, vjp=Vjp("x filter", x=_erosion_vjp, filter=_erosion_vjp)
)
WINNERS = Primitive("dilation2d_winners", _winners, infer=_tap_numbers, vjp=None)
INPUT_GRADIENT = Primitive(
    "dilation2d_backward_input", _input_gradient, infer=_like_input, vjp=None
)
FILTER_GRADIENT = Primitive(
    "dilation2d_backward_filter", _filter_gradient, infer=_like_filter, vjp=None
)
