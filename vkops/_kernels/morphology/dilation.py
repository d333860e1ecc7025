"""Grey dilation and erosion of NHWC arrays, and dilation's gradients.

The gradients start from the winners: for each window, the row-major number of the tap that gave its
value. Both then add in a fixed order, with no atomics.
"""

import math
from typing import Any

import numpy as np

from vkops import _dtypes
from vkops._core.expression import cast
from vkops._core.indexer import divisor
from vkops._core.plan import Plan
from vkops._core.primitive import Primitive
from vkops._dtypes import NAMES, DType, features_of
from vkops._kernels.elementwise.mapping import TUNED_SIZE, as_contiguous, assign
from vkops._kernels.reduce.combining import as_bits, identity
from vkops._kernels.reduce.reductions import reduce
from vkops._kernels.window.geometry import MAX_TAPS, Slide, pieces
from vkops._kernels.window.sweep import LONG_TILE, choose_tiling, sweep
from vkops._layout import Shape, View, ceil_div

# The sizes of workgroups in shaders/morphology/.
STRIDED_WORKGROUP = 256
FILTER_WORKGROUP = 64
# The shared memory for one invocation's bins in filter_gradient.comp, and the least and the most
# elements that it adds to them.
BIN_BYTES = 256
MIN_RUN, MAX_RUN = 256, 8192

_WIDENED = {"b": _dtypes.uint32, "u": _dtypes.uint32, "i": _dtypes.int32, "f": _dtypes.float32}


def _dilate(plan: Plan, x: View, filter: View, dtype: DType, slides: tuple[Slide, Slide]) -> View:
    values = plan.empty(_windows_shape(x, slides), dtype)
    _meet_taps(plan, "dilate", x, filter, dtype, slides, values, None)
    return values


def _erode(plan: Plan, x: View, filter: View, dtype: DType, slides: tuple[Slide, Slide]) -> View:
    for axis, size in enumerate(filter.shape[:2]):
        filter = filter.sliced(axis, size - 1, size, -1)
    values = plan.empty(_windows_shape(x, slides), dtype)
    _meet_taps(plan, "erode", x, filter, dtype, slides, values, None)
    return values


def _winners(plan: Plan, x: View, filter: View, dtype: DType, slides: tuple[Slide, Slide]) -> View:
    shape, taps = _windows_shape(x, slides), math.prod(filter.shape[:2])
    winners = plan.empty(shape, np.min_scalar_type(taps))
    # Between the pieces of a large window, the best values so far wait in memory.
    values = plan.empty(shape, dtype) if taps > MAX_TAPS else None
    _meet_taps(plan, "contest", x, filter, dtype, slides, values, winners)
    return winners


def _meet_taps(
    plan: Plan,
    rule: str,
    x: View,
    filter: View,
    dtype: DType,
    slides: tuple[Slide, Slide],
    values: View | None,
    winners: View | None,
) -> None:
    """Fill `values`, `winners` or both by one of the rules of taps.glsl."""
    if 0 in _windows_shape(x, slides):
        return
    images, channels, wide = math.prod(x.shape[:-3]), x.shape[-1], _widened(dtype)
    tiling = choose_tiling(images, *slides, channels, dtype.itemsize, light=winners is None)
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
            links={"meet": f"{rule}_{NAMES[dtype]}", **_conversions(dtype, dtype)},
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


def _input_gradient(plan: Plan, grad: View, winners: View, slides: tuple[Slide, Slide]) -> View:
    (rows, columns), dtype = slides, grad.dtype
    images, channels = math.prod(grad.shape[:-3]), grad.shape[-1]
    shape = (*grad.shape[:-3], rows.size, columns.size, channels)
    if 0 in (*shape, grad.size):
        return _zeros(plan, shape, dtype)
    result = plan.empty(shape, _widened(dtype) if rows.taps * columns.taps > MAX_TAPS else dtype)
    gathers = rows.stride == columns.stride == 1
    tiling = choose_tiling(
        images, rows.transposed(), columns.transposed(), channels, dtype.itemsize
    )
    grad, winners = (
        as_contiguous(plan, each, tiling.lanes * each.dtype.itemsize) for each in (grad, winners)
    )
    for done, (first_tap, down, across) in enumerate(pieces(rows, columns)):
        fields = _summing(grad, winners, result.dtype)
        fields |= {"RESUME": done > 0, "result": result, "filter_width": columns.taps}
        if gathers:
            last_tap = first_tap + (down.taps - 1) * columns.taps + across.taps - 1
            piece = down.transposed(), across.transposed()
            shader = "morphology/input_gradient"
            sweep(plan, shader, tiling, images, piece, channels, last_tap=last_tap, **fields)
        else:
            plan.launch(
                "morphology/input_gradient_strided",
                ceil_div(result.size, STRIDED_WORKGROUP),
                tap_step=[s.stride // math.gcd(s.stride, s.dilation) for s in slides],
                window_step=[s.dilation // math.gcd(s.stride, s.dilation) for s in slides],
                rows=down.fields(),
                columns=across.fields(),
                channels=divisor(channels),
                first_tap=first_tap,
                count=result.size,
                **fields,
            )
    return as_contiguous(plan, cast(result, dtype))


def _filter_gradient(plan: Plan, grad: View, winners: View, slides: tuple[Slide, Slide]) -> View:
    shape = (slides[0].taps, slides[1].taps, grad.shape[-1])
    if grad.size == 0:
        return _zeros(plan, shape, grad.dtype)
    taps, channels, wide = shape[0] * shape[1], shape[2], _widened(grad.dtype)
    # Longer runs for more taps keep the partial sums a small share of the traffic.
    sharers = ceil_div(grad.size // channels, min(max(MIN_RUN, 8 * taps), MAX_RUN))
    partials = plan.empty((*shape[:2], sharers, channels), wide)
    room = BIN_BYTES // wide.itemsize
    bins = ceil_div(taps, ceil_div(taps, room)) if grad.size >= TUNED_SIZE else room
    plan.launch(
        "morphology/filter_gradient",
        ceil_div(sharers * channels, FILTER_WORKGROUP) * ceil_div(taps, bins),
        BINS=bins,
        partials=partials,
        count=grad.size,
        sharers=sharers * channels,
        taps=taps,
        **_summing(as_contiguous(plan, grad), as_contiguous(plan, winners), wide),
    )
    return as_contiguous(plan, cast(reduce(plan, partials, "add", (2,)), grad.dtype))


def _windows_shape(x: View, slides: tuple[Slide, Slide]) -> Shape:
    return (*x.shape[:-3], slides[0].windows, slides[1].windows, x.shape[-1])


def _widened(dtype: DType) -> DType:
    """The dtype of the kernels' arithmetic."""
    return dtype if dtype.itemsize >= 4 else _WIDENED[dtype.kind]


def _conversions(source: DType, result: DType) -> dict[str, str]:
    """The links for the hooks of elements.glsl."""
    wide = _widened(source)
    hooks = ("widen", source, wide), ("narrow", wide, result)
    return {hook: f"to_{NAMES[to]}_{NAMES[given]}" for hook, given, to in hooks if given != to}


def _summing(grad: View, winners: View, result: DType) -> dict[str, Any]:
    """What the launches of all the gradient kernels have in common."""
    return {
        "tags": features_of(grad.dtype),
        "links": {"add": f"add_{NAMES[_widened(grad.dtype)]}", **_conversions(grad.dtype, result)},
        "SIZE": grad.dtype.itemsize,
        "RESULT_SIZE": result.itemsize,
        "WINNER_SIZE": winners.dtype.itemsize,
        "grad": grad,
        "winners": winners,
    }


def _zeros(plan: Plan, shape: Shape, dtype: DType) -> View:
    result = plan.empty(shape, dtype)
    assign(plan, [result], [dtype.type(0)])
    return result


DILATE = Primitive("dilation2d", _dilate)
ERODE = Primitive("erosion2d", _erode)
WINNERS = Primitive("dilation2d_winners", _winners)
INPUT_GRADIENT = Primitive("dilation2d_backward_input", _input_gradient)
FILTER_GRADIENT = Primitive("dilation2d_backward_filter", _filter_gradient)
