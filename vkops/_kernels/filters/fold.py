"""Folds windows: reduces each to its sum, maximum or minimum, as XLA's ReduceWindow does."""

import math
from typing import Any

import numpy as np

from vkops._core.expression import Expr, call, cast, select
from vkops._core.indexer import axes_table, divisor
from vkops._core.plan import Plan, fresh
from vkops._core.primitive import Primitive
from vkops._dtypes import bool_, is_floating
from vkops._kernels.elementwise.mapping import TUNED_SIZE, as_contiguous, copy
from vkops._kernels.filters.stencil import Rule, Stencil, run_fields, tiles_for
from vkops._kernels.window.boundary import boundary_fields
from vkops._kernels.window.geometry import MAX_TAPS, Slide, still
from vkops._kernels.window.stage import MAX_CHANNELS, SMALL_BLOCK
from vkops._layout import ALIGNMENT, MAX_SIZE, Shape, View, ceil_div, contiguous_strides
from vkops._runtime.device import Device
from vkops._runtime.kernel import workgroup_of
from vkops._runtime.launch import Scalar

# The constants of shaders/filters/fold_lines.comp. A box takes a longer run than other windows.
WORKGROUP = 128
MAX_LANES = 4
BOX_RUN, RUN, SMALL_RUN = 16, 8, 4
BLOCK = 9
BAND, STRIP = 32, 4
# A longer box, from tiles or from memory, is cheaper as a box of boxes of SUB_BOX taps.
MAX_TILED_BOX, MAX_BOX, SUB_BOX = 1024, 256, 32

_ELEMENTWISE = {"maximum": "fmax", "minimum": "fmin"}


def can_fold(device: Device, shape: Shape, stencil: Stencil, rule: Rule) -> bool:
    """Whether FOLD takes this window. FOLD_PADDED takes any."""
    taps = math.prod(stencil.shape)
    if taps == max(stencil.shape, default=1):
        return taps <= MAX_TAPS or stencil.is_box
    return tiles_for(device, shape, stencil, rule.wide.itemsize) is not None


def _folded(device: Device, x: View, fill: Scalar, stencil: Stencil, rule: Rule) -> View:
    return fresh(x.shape, rule.result)


def _folded_padded(device: Device, *operands: View, shape: Shape, rule: Rule) -> View:
    return fresh(shape, rule.result)


def _fold(plan: Plan, x: View, fill: Scalar, stencil: Stencil, rule: Rule) -> View:
    layout = _folded(plan.device, x, fill, stencil, rule)
    if x.size == 0:
        return plan.allocate(layout)
    slides, taps = list(stencil.slides(x.shape)), math.prod(stencil.shape)
    tiles = tiles_for(plan.device, x.shape, stencil, rule.wide.itemsize)
    if taps == max(stencil.shape, default=1):
        axis = next((k for k, each in enumerate(slides) if each.taps > 1), 0)
        line = slides[axis] if taps > 1 else still(1)
        inner = math.prod(each.size for each in slides[axis + (taps > 1) :])
        too_long = stencil.is_box and taps > MAX_TILED_BOX
        if tiles is None or not tiles.tuned or inner > MAX_CHANNELS or too_long:
            lines = _reshaped(as_contiguous(plan, x, ALIGNMENT), -1, line.size, inner)
            return _reshaped(_fold_lines(plan, lines, fill, line, stencil, rule), *x.shape)
    assert tiles is not None
    result, columns = plan.allocate(layout), tiles.slides[2].taps
    plan.launch(
        "filters/fold_tiles",
        tiles.total,
        work=x.size * taps // 4,
        x=as_contiguous(plan, x),
        result=result,
        fill=fill,
        **tiles.fields(stencil.mode),
        **run_fields(x.dtype, stencil, rule, columns, tiles.run, tiles.block, tiles.tuned),
    )
    return result


def _reshaped(view: View, *shape: int) -> View:
    """A contiguous view in another shape, of which one size may be -1."""
    sizes = tuple(view.size // -math.prod(shape) if size < 0 else size for size in shape)
    return view.restrided(sizes, contiguous_strides(sizes))


def _fold_lines(
    plan: Plan, x: View, fill: Scalar, line: Slide, stencil: Stencil, rule: Rule
) -> View:
    """Windows along the middle axis of three."""
    if stencil.is_box and line.taps > MAX_BOX:
        return copy(plan, _fold_boxes(plan, x, fill, line, stencil.mode, rule))
    images, _, channels = x.shape
    result = plan.empty((images, line.windows, channels), rule.result)
    tuned = result.size >= TUNED_SIZE
    lanes, run, block, strip = 1, SMALL_RUN, SMALL_BLOCK, 1
    if tuned:
        # Wide elements and pairs of cells both take more registers.
        lanes = min(channels & -channels, 4 * MAX_LANES // rule.wide.itemsize)
        lanes = min(lanes, ALIGNMENT // max(x.dtype.itemsize, rule.result.itemsize))
        if plan.device._profile.short_of_registers:
            lanes = min(lanes, ceil_div(2 * MAX_LANES, rule.wide.itemsize))
        run = BOX_RUN if stencil.is_box and line.taps >= BOX_RUN else RUN
        block = SMALL_BLOCK if rule.ordered else BLOCK
        strip = STRIP if line.windows >= STRIP * run else 1
    groups = channels // lanes
    band = ceil_div(groups, ceil_div(groups, BAND)) if groups < BAND * BAND else BAND
    strips = ceil_div(line.windows, run * strip)
    # Filling the last band must not take an invocation's index past what a Divisor divides.
    if images * strips * strip * ceil_div(groups, band) * band > MAX_SIZE:
        band = groups
    plan.launch(
        "filters/fold_lines",
        ceil_div(images * strips * strip * ceil_div(groups, band) * band, WORKGROUP),
        work=result.size * line.taps // 4,
        WORKGROUP=WORKGROUP,
        LANES=lanes,
        STRIP=strip,
        x=x,
        result=result,
        fill=fill,
        line=line.fields(),
        band=divisor(band),
        bands=divisor(ceil_div(groups, band)),
        strips=divisor(strips),
        groups=groups,
        images=images,
        **boundary_fields(stencil.mode, [line], tuned),
        **run_fields(x.dtype, stencil, rule, line.taps, run, block, tuned),
    )
    return result


def _fold_boxes(plan: Plan, x: View, fill: Scalar, line: Slide, mode: str, rule: Rule) -> Expr:
    """A long box: a box over every SUB_BOX-th of the short boxes, and one more for the rest."""

    def box(cells: View, axis: Slide, headroom: int = rule.headroom) -> View:
        partial = Rule(rule.combiner, rule.wide, rule.wide, headroom=headroom)
        return _fold_lines(plan, cells, fill, axis, Stencil((axis.taps,), (0,), mode), partial)

    (images, _, channels), (count, rest) = x.shape, divmod(line.taps, SUB_BOX)
    windows = ceil_div(line.windows, SUB_BOX)
    size = windows + count - 1
    short = box(x, line.part(0, SUB_BOX)._replace(windows=size * SUB_BOX))
    long = box(_reshaped(short, images, size, -1), Slide(size, windows, count), 0)
    total: Expr = _reshaped(long, images, -1, channels).sliced(1, 0, line.windows)
    if rest:
        names = _ELEMENTWISE if is_floating(rule.wide) else {}
        last = box(x, line.part(count * SUB_BOX, rest))
        total = call(names.get(rule.combiner, rule.combiner), total, last)
    if rule.average:
        total = _mean_of(total, line.taps, rule)
    return cast(total, rule.result)


def _mean_of(total: Expr, taps: int, rule: Rule) -> Expr:
    """A box's mean. Rounding does not take that of finite cells past the largest number."""
    mean = call("divide", total, rule.wide.type(taps / 2**rule.headroom))
    most = np.finfo(rule.wide).max
    bounded = call("minimum", call("maximum", mean, -most), most)
    return select(call("isfinite", total, dtype=bool_), bounded, total)


def corner_fields(plan: Plan, padded: View, shape: Shape) -> dict[str, Any]:
    """What tells fold_any.comp and rank_any.comp where each of the windows starts."""
    return {
        "x": as_contiguous(plan, padded),
        "corners": axes_table(shape, contiguous_strides(padded.shape)),
        "count": math.prod(shape),
    }


def _fold_padded(
    plan: Plan,
    padded: View,
    offsets: View,
    weights: View | None = None,
    *,
    shape: Shape,
    rule: Rule,
) -> View:
    partial, corners = Rule(rule.combiner, rule.wide, rule.wide), corner_fields(plan, padded, shape)
    result: View | None = None
    for first in range(0, max(offsets.size, 1), MAX_TAPS):
        taps = min(MAX_TAPS, offsets.size - first)
        piece = rule if first + taps == offsets.size else partial
        earlier, result = (
            result,
            plan.allocate(_folded_padded(plan.device, shape=shape, rule=piece)),
        )
        plan.launch(
            "filters/fold_any",
            ceil_div(result.size, workgroup_of("filters/fold_any", plan.device)),
            work=result.size * taps,
            WIDE_SIZE=rule.wide.itemsize,
            WEIGHTED=weights is not None,
            RESUME=earlier is not None,
            offsets=offsets.sliced(0, first, taps),
            weights=weights.sliced(0, first, taps) if weights else None,
            earlier=earlier,
            result=result,
            taps=taps,
            **corners,
            **piece.fields(padded.dtype, weights is not None),
        )
    assert result is not None
    return result


FOLD = Primitive("ndimage_fold", _fold, infer=_folded, vjp=None)
FOLD_PADDED = Primitive("ndimage_fold_padded", _fold_padded, infer=_folded_padded, vjp=None)
