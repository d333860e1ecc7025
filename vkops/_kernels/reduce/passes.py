"""Lowers a reduction of an expression to launches of the kernel: the walk and its passes."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from vkops import _dtypes
from vkops._core.cost import work_of
from vkops._core.expression import HOSTED_COPIES, Expr, Listing
from vkops._core.indexer import axes_table, divisor
from vkops._core.plan import Plan, fresh
from vkops._dtypes import DType
from vkops._kernels.elementwise.mapping import TUNED_SIZE, evaluate
from vkops._kernels.reduce.combining import as_bits, power_of_two
from vkops._layout import ALIGNMENT, Shape, Strides, View, ceil_div, merge_axes
from vkops._runtime.device import Device
from vkops._runtime.kernel import workgroup_of
from vkops._runtime.launch import Scalar

SHADER = "reduce/reduce"
# The inputs that the push constants of shaders/reduce/reduce.comp have room for.
PUSHED_INPUTS = 2
MAX_LANES = 8
# The reads in flight in an invocation, if they are wide and if they are not.
WIDE_BATCH = 4
NARROW_BATCH = 8
# An invocation makes more than MIN_READS reads only where that leaves a core BUSY_INVOCATIONS.
# MAX_READS also bounds the additions in a row, and with them a sum's rounding error.
MIN_READS = 4
MAX_READS = 128
BUSY_INVOCATIONS = 4096
# Wide reads with no expression to evaluate fill the bus from fewer, which leave fewer states.
STREAMING_INVOCATIONS = 1024
# This many reads in a row take less time than another launch.
FINISHING_READS = 16
# The invocations whose reads should be neighbours in memory.
NEIGHBOURS = 32
# Across lines, more of them are, until they cover this many bytes, where work is plentiful.
RUN_BYTES = 512
# Up to this many reads in all, waiting for them costs more than their scattering does.
FEW_READS = 1 << 16


@dataclass(frozen=True)
class Reducer:
    """A reduction, in the functions of shaders/reduce/states.glsl and shaders/math/.

    Attributes:
        identity: A state's value for no elements. Its dtype is that of all states' values.
        links: The functions for the hooks `merge`, `combine` and, if values are centered, `center`.
        dtype: The result's.
        finish: The functions that lead from a whole line's state to its result.
        argument: Their second argument, or its words.
        tagged: Whether states have tags.
        by_position: Whether those are positions, so that reduced axes must be walked in C order.
    """

    identity: np.generic
    links: Mapping[str, str]
    dtype: DType
    finish: Sequence[str] = ()
    argument: Scalar | Sequence[int] = ()
    tagged: bool = False
    by_position: bool = False


class _Walk(NamedTuple):
    """Some of the axes, merged, with the strides of each input."""

    shape: Shape
    strides: list[Strides]

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def tables(self) -> list[dict[str, Any]]:
        shape = tuple(size or 1 for size in self.shape)
        firsts = range(0, len(self.strides), 4)
        return [axes_table(shape, *self.strides[k : k + 4], merge=False) for k in firsts]


class _Schedule(NamedTuple):
    """How lines are shared out. shaders/reduce/reduce.comp explains the words."""

    lanes: int
    across: bool
    columns: int
    team: int
    width: int
    span: int
    chunks: int


def reduced_layout(node: Expr, axes: Sequence[int], keepdims: bool, dtype: DType) -> View:
    """The fresh view for a reduction's result, whose axes lie as the largest input's do."""
    order = _order(Listing([node]), node.shape)
    return _layout(node.shape, axes, order, keepdims, dtype)


def reduce_with(plan: Plan, how: Reducer, node: Expr, axes: Sequence[int], keepdims: bool) -> View:
    """New memory, as in `reduced_layout`, with the reduction of a node that fits one kernel."""
    shape, listing = node.shape, Listing([node])
    order = _order(listing, shape)
    if not listing.is_light(plan.device, HOSTED_COPIES):
        listing = Listing([evaluate(plan, node, order)])
    kept = [axis for axis in order if axis not in axes]
    reduced = sorted(axes) if how.by_position else [axis for axis in order if axis in axes]
    result = plan.allocate(_layout(shape, axes, order, keepdims, how.dtype))
    if result.size:
        lines, line = _walks(listing, shape, kept, reduced)
        _passes(plan, how, listing, lines, line, result, math.prod(shape) >= TUNED_SIZE)
    return result


def _order(listing: Listing, shape: Shape) -> list[int]:
    """The axes from the largest input's outermost to its innermost. Broadcast ones come first."""
    leader = _strides(listing, shape)[_largest(listing)]
    return sorted(range(len(shape)), key=lambda axis: -abs(leader[axis] or math.inf))


def _layout(
    shape: Shape, axes: Sequence[int], order: Sequence[int], keepdims: bool, dtype: DType
) -> View:
    sizes = tuple(1 if axis in axes else size for axis, size in enumerate(shape))
    whole = fresh(sizes, dtype, sorted(order, key=lambda axis: axis not in axes))
    return whole.transposed([axis for axis in range(len(shape)) if keepdims or axis not in axes])


def _strides(listing: Listing, shape: Shape) -> list[Strides]:
    return [
        leaf.broadcast_to(shape).strides if isinstance(leaf, View) else (0,) * len(shape)
        for leaf in listing.inputs
    ]


def _largest(listing: Listing) -> int:
    """The input with the most memory to read, which the walk should suit."""
    if len(listing.inputs) == 1:
        return 0
    volumes = [
        math.prod(n for n, step in zip(leaf.shape, leaf.strides, strict=True) if step)
        * leaf.dtype.itemsize
        if isinstance(leaf, View)
        else 0
        for leaf in listing.inputs
    ]
    return volumes.index(max(volumes))


def _walks(listing: Listing, shape: Shape, *groups: Sequence[int]) -> list[_Walk]:
    """A walk for each group of axes."""
    whole, walks = _strides(listing, shape), []
    for axes in groups:
        strides = [tuple([each[axis] for axis in axes]) for each in whole]
        sizes, steps = merge_axes(tuple([shape[axis] for axis in axes]), strides)
        walks.append(_Walk(sizes, [(0,)] * len(steps) if sizes == (1,) else steps))
    return walks


def _passes(
    plan: Plan,
    how: Reducer,
    listing: Listing,
    kept: _Walk,
    reduced: _Walk,
    target: View,
    tuned: bool,
) -> None:
    """Reduce lines to their chunks' states, and those likewise, until each line has one."""
    schedule = _schedule(plan.device, listing, kept, reduced, tuned)
    outputs = [target]
    if schedule.chunks > 1:
        dtypes = [how.identity.dtype, _dtypes.uint32] if how.tagged else [how.identity.dtype]
        outputs = [plan.empty((schedule.chunks, kept.size), dtype) for dtype in dtypes]
    _launch(plan, how, listing, kept, reduced, schedule, outputs, tuned)
    if schedule.chunks > 1:
        states = Listing(outputs)
        resumed = replace(how, links={k: name for k, name in how.links.items() if k != "center"})
        lines, line = _walks(states, outputs[0].shape, [1], [0])
        _passes(plan, resumed, states, lines, line, target, tuned)


def _schedule(
    device: Device, listing: Listing, kept: _Walk, reduced: _Walk, tuned: bool
) -> _Schedule:
    leader, workgroup = _largest(listing), workgroup_of(SHADER, device)
    line_step, step = (abs(walk.strides[leader][-1]) or math.inf for walk in (kept, reduced))
    across = line_step < step
    lanes = _lanes(listing, kept, reduced, across) if tuned else 1
    lines, run = (lanes, 1) if across else (1, lanes)
    columns, length = kept.size // lines, ceil_div(reduced.size, run)

    busy = STREAMING_INVOCATIONS if lanes > 1 and not listing.steps else BUSY_INVOCATIONS
    busy *= device._profile.even_cores
    reads = max(MIN_READS, power_of_two(columns * length // busy, MAX_READS))
    largest_team = power_of_two(ceil_div(length, MIN_READS), workgroup)
    covering = RUN_BYTES // (lanes * listing.inputs[leader].dtype.itemsize)
    most = min(max(NEIGHBOURS, covering), workgroup) if reads > FINISHING_READS else NEIGHBOURS
    width = power_of_two(kept.shape[-1] // lines, most) if across else 1
    if columns * length <= FEW_READS:
        width = min(width, workgroup // largest_team)
    team = power_of_two(ceil_div(length, reads), workgroup // width)
    team = max(team, min(largest_team, NEIGHBOURS // width))
    reads = max(reads, FINISHING_READS) if length <= team * FINISHING_READS else reads
    chunks = max(1, ceil_div(length, team * reads))
    return _Schedule(lanes, across, columns, team, width, team * reads * run, chunks)


def _lanes(listing: Listing, kept: _Walk, reduced: _Walk, across: bool) -> int:
    """The elements in the widest read that the largest input allows."""
    inner, leader = kept if across else reduced, _largest(listing)
    widest = max(leaf.dtype.itemsize for leaf in listing.inputs)
    # The kernel masks the end of a line, but not of an axis within it, nor of the kept axes.
    masked = not across and len(reduced.shape) == 1
    lanes = min(MAX_LANES, ALIGNMENT // widest)
    while lanes > 1 and not (
        (masked or inner.shape[-1] % lanes == 0)
        and _reader(listing, leader, kept, reduced, across, lanes) == "wide"
    ):
        lanes //= 2
    return lanes


def _reader(listing: Listing, k: int, kept: _Walk, reduced: _Walk, across: bool, lanes: int) -> str:
    """The fastest of the kernel's readers that suits input `k`."""
    leaf = listing.inputs[k]
    if not isinstance(leaf, View):
        return "scalar"
    outer, inner = (reduced, kept) if across else (kept, reduced)
    *others, step = *outer.strides[k], *inner.strides[k]
    if lanes == 1 or step == 0:
        return "repeated"
    aligned = all(each % lanes == 0 for each in (leaf.offset, *others))
    return "wide" if step == 1 and aligned else "strided"


def _launch(
    plan: Plan,
    how: Reducer,
    listing: Listing,
    kept: _Walk,
    reduced: _Walk,
    schedule: _Schedule,
    outputs: list[View],
    tuned: bool,
) -> None:
    lanes, across = schedule.lanes, schedule.across
    links = {**listing.links, **how.links}
    inputs = []
    for k, leaf in enumerate(listing.inputs):
        links[f"read{k}"] = f"read_{_reader(listing, k, kept, reduced, across, lanes)}"
        steps = {"line_step": kept.strides[k][-1], "step": reduced.strides[k][-1]}
        inputs.append({"address": leaf, **steps})
    if schedule.chunks == 1:
        links |= {f"finish{i}": name for i, name in enumerate(how.finish)}

    nested = not tuned or len(reduced.shape) > 1
    spilled = nested or len(kept.shape) > 1 or len(inputs) > PUSHED_INPUTS
    fields: dict[str, Any] = {"inputs": inputs, "table": None}
    if spilled:
        table = {"inputs": inputs, "kept": kept.tables(), "reduced": reduced.tables()}
        fields = {"inputs": (), "table": table}
    fields |= listing.constants
    count = schedule.chunks * schedule.columns
    dtypes = (how.identity.dtype, how.dtype, *(leaf.dtype for leaf in listing.inputs))
    plan.launch(
        SHADER,
        ceil_div(count, workgroup_of(SHADER, plan.device) // schedule.team),
        tags=listing.features | _dtypes.features_of(*dtypes),
        links=links,
        **work_of(listing, links.values(), kept.size * reduced.size),
        LANES=lanes,
        BATCH=1 if not tuned else WIDE_BATCH if lanes > 1 else NARROW_BATCH,
        ACROSS=across and lanes > 1,
        INPUTS=len(inputs),
        RESULT=listing.results[0],
        SIZE=how.identity.itemsize,
        TARGET_SIZE=outputs[0].dtype.itemsize,
        TAGGED=how.tagged,
        READS_TAGS=len(listing.results) > 1,
        WRITES_TAGS=len(outputs) > 1,
        CENTERED="center" in links,
        SPILLED=spilled,
        NESTED=nested,
        identity=as_bits(how.identity),
        argument=how.argument,
        target=outputs[0],
        tag_target=outputs[1] if len(outputs) > 1 else None,
        columns=divisor(schedule.columns),
        count=count,
        line_length=reduced.size,
        span=schedule.span,
        team=schedule.team,
        width=schedule.width,
        **fields,
    )
