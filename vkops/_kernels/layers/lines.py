"""Schedules the kernels of shaders/layers/lines.glsl, which hold a whole line in registers."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from vkops._concolic import remembered
from vkops._core.indexer import axes_table
from vkops._core.plan import Plan
from vkops._dtypes import features_of
from vkops._kernels.elementwise.mapping import TUNED_SIZE
from vkops._kernels.layers.formats import format_of
from vkops._kernels.matmul.epilogue import has_runs
from vkops._kernels.reduce.combining import power_of_two
from vkops._layout import ALIGNMENT, View, ceil_div, memory_order
from vkops._runtime.device import Device
from vkops._runtime.kernel import workgroup_of

# The elements that an invocation holds where the team can grow, and where it cannot.
VALUES = 16
MAX_VALUES = 32
# Those that it takes from each chunk of a longer line.
STREAMED_VALUES = 16
# Below TUNED_SIZE, every shape takes this many single elements, and so shares a pipeline.
UNTUNED_ITEMS = 4
# A team has at least this many members, so that its reads cover whole cache lines.
MIN_TEAM = 8
# The most lines that a workgroup takes side by side, where those are neighbours in memory.
MAX_WIDTH = 32
# A workgroup goes through FEW_CHUNKS in the time of the launches that a reduction would take. It
# may take up to MAX_CHUNKS where each core has one.
FEW_CHUNKS = 16
MAX_CHUNKS = 512


class _Schedule(NamedTuple):
    items: int
    chunks: int
    team: int
    width: int
    groups: int


@remembered(256)
def suits(device: Device, x: View, axis: int) -> bool:
    """Whether there are elements, and the lines are short or many enough to take one team each."""
    if x.size == 0:
        return False
    schedule = _schedule(device, x, axis, 1)
    busy = schedule.groups >= device._profile.even_cores
    most = device._profile.loop_bound(MAX_CHUNKS, x.dtype, inner=512)
    return schedule.chunks <= (most if busy else FEW_CHUNKS)


def launch(
    plan: Plan,
    shader: str,
    axis: int,
    source: View,
    grad: View | None,
    target: View,
    *,
    statistics: View | None = None,
    variants: Iterable[str] = (),
    **fields: Any,
) -> None:
    """Run a kernel over the lines of arrays that have one shape and dtype.

    `statistics` shows how those arrays among the `fields` lie that have one element for each line.
    """
    whole = [source, grad or source, target]
    lanes = ALIGNMENT // source.dtype.itemsize
    if source.size < TUNED_SIZE or not all(has_runs(x, axis, lanes) for x in whole):
        lanes = 1
    schedule = _schedule(plan.device, source, axis, lanes)
    others = [each for each in memory_order(source) if each != axis]
    starts = [x.transposed(others) for x in (*whole, statistics or target)]
    table = axes_table(starts[0].shape, *(x.strides for x in starts))
    plan.launch(
        shader,
        schedule.groups,
        tags=[*variants, *features_of(source.dtype)],
        LANES=lanes,
        ITEMS=schedule.items,
        FORMAT=format_of(source),
        STREAMED=schedule.chunks > 1,
        steps=[x.strides[axis] for x in whole],
        line_steps=table["axis"][0]["strides"],
        table=table if table["rank"] > 1 else None,
        has_table=table["rank"] > 1,
        source=source,
        grad=grad,
        target=target,
        count=starts[0].size,
        line_length=source.shape[axis],
        chunks=schedule.chunks,
        team=schedule.team,
        width=schedule.width,
        **fields,
    )


def _schedule(device: Device, x: View, axis: int, lanes: int) -> _Schedule:
    # The kernels of lines.glsl share their workgroup.
    workgroup = workgroup_of("layers/softmax", device)
    order, runs = memory_order(x), x.shape[axis] // lanes
    inner = x.transposed(order[order.index(axis) + 1 :]).size
    width = power_of_two(inner, MAX_WIDTH)
    tuned = x.size >= TUNED_SIZE
    items = max(1, VALUES // lanes) if tuned else UNTUNED_ITEMS
    least = min(runs, MIN_TEAM // width)
    team = power_of_two(max(ceil_div(runs, items), least), workgroup // width)
    if tuned:
        needed, most = ceil_div(runs, team), MAX_VALUES // lanes
        # Powers of two and three times those, which keeps the pipelines few.
        sizes = (n for e in range(most.bit_length()) for n in (1 << e, 3 << e))
        items = min((n for n in sizes if needed <= n <= most), default=STREAMED_VALUES // lanes)
    groups = ceil_div(x.size // x.shape[axis], workgroup // team)
    return _Schedule(items, ceil_div(runs, team * items), team, width, groups)
