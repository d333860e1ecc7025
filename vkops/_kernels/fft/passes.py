"""The launch of one pass: which lines a workgroup takes, and how it reads and writes them."""

import itertools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from vkops._core.indexer import axes_table
from vkops._core.plan import Plan
from vkops._kernels.fft.routes import Pass, Points
from vkops._kernels.fft.schedules import Room, Schedule, room_of
from vkops._kernels.linalg.matrices import build_of
from vkops._layout import Shape, Strides, View, ceil_div, merge_axes

# A workgroup takes lines until it has about so many invocations.
USUAL_INVOCATIONS = 64
# Lines that lie side by side are taken so many together if they fit, in cache lines.
USUAL_TILE = 1
# A GPU runs about so many instructions while it moves a byte.
INSTRUCTIONS_PER_BYTE = 8


class Side(NamedTuple):
    """Where a pass reads or writes. Point i of a line is at the position `start + i * step`.

    Attributes:
        view: All the memory that the lines may reach.
        stride: From one position to the next.
        offsets: For each axis of the grid of lines, its stride in memory.
        starts: For each such axis, its stride in positions.
        limit: With `factors`, the positions that count.
        factors: The place in the table of a factor for each position.
    """

    view: View
    points: Points
    stride: int
    offsets: Strides
    starts: Strides
    step: int = 1
    conjugates: bool = False
    limit: int = 0
    factors: int | None = None

    def distances(self, positions: bool = True) -> list[int]:
        """How far apart in memory the lines are, along each axis."""
        steps = zip(self.offsets, self.starts, strict=True)
        return [abs(offset + start * self.stride * positions) for offset, start in steps]


def launch_pass(
    plan: Plan,
    each: Pass,
    grid: Shape,
    source: Side,
    target: Side,
    table: View,
    scale: float,
    **fields: Any,
) -> None:
    """Transform a grid of lines. `fields` are the shader's, for what is not this pass's alone."""
    schedule, room = each.schedule, room_of(plan.device, table.dtype)
    convolves = fields["CONVOLVES"]
    distances = source.distances(not fields["TWIDDLED"]), target.distances()
    order, across = _walk(grid, distances, [abs(x.stride * x.step) for x in (source, target)])
    walked = (grid, source.offsets, target.offsets, source.starts, target.starts)
    shape, *strides = (tuple(values[axis] for axis in order) for values in walked)
    merged, pitches = merge_axes(shape, strides)
    is_flat = len(merged) == 1 and (not order or pitches[2][0] == pitches[3][0] == 0)
    if len(schedule.radices) == 1:
        across = [False, False]
    lines, pitch, gaps = _tile(schedule, room, across)

    real = source if source.points is Points.REAL else target
    lowest = source.view.extent()[0] // source.view.dtype.itemsize
    forward = source.view.restrided(source.view.shape, [abs(s) for s in source.view.strides])
    forward = forward._replace(offset=lowest)
    is_padded = real is source and fields["PADDED"]
    paired = each.halved and not is_padded and _has_pairs(real, grid)
    count = math.prod(grid)
    radices: dict[str, Any] = {f"RADIX{s}": radix for s, radix in enumerate(schedule.radices)}
    for stage, (block, gap) in enumerate(gaps, 1):
        radices |= {f"BLOCK{stage}": block, f"GAP{stage}": gap}
    read, written = (_bound(x.limit, schedule.length, convolves) for x in (source, target))
    plan.launch(
        "fft/stockham",
        ceil_div(count, lines),
        tags=build_of(table.dtype),
        links={f"butterfly{s}": f"dft{r}" for s, r in enumerate(schedule.radices) if r > 1},
        work=count * schedule.cost * (1 + convolves) // INSTRUCTIONS_PER_BYTE,
        INVOCATIONS=lines * schedule.threads,
        SOURCE_DENSE=source.stride == source.step == 1,
        TARGET_DENSE=target.stride == target.step == 1,
        THREADS=schedule.threads,
        LENGTH=schedule.length,
        POINTS=max(schedule.held),
        PITCH=pitch,
        SOURCE_ACROSS=across[0],
        TARGET_ACROSS=across[1],
        FLAT=is_flat,
        READ=read,
        WRITTEN=written,
        LAST_RADIX=schedule.radices[-1],
        **radices,
        SOURCE=int(source.points),
        TARGET=int(target.points),
        HALVED=each.halved,
        PAIRED=paired,
        SOURCE_FACTORS=source.factors is not None,
        TARGET_FACTORS=target.factors is not None,
        source=forward,
        target=target.view,
        lines=None if is_flat else axes_table(shape, *strides),
        table=table,
        source_factors=source.factors or 0,
        target_factors=target.factors or 0,
        line_count=count,
        origin=source.view.offset - lowest,
        source_pitch=pitches[0][0] % 2**32,
        source_stride=source.stride % 2**32,
        source_step=source.step,
        target_pitch=pitches[1][0],
        target_stride=target.stride,
        target_step=target.step,
        inputs=source.limit,
        outputs=target.limit,
        conjugates_source=int(source.conjugates),
        scale=(scale, -scale if target.conjugates and target.points is not Points.REAL else scale),
        **fields,
    )


def _walk(
    grid: Shape, distances: tuple[list[int], list[int]], steps: list[int]
) -> tuple[list[int], list[bool]]:
    """The grid's axes from the outermost, and for each side if lines are closer than points."""
    axes = [axis for axis, size in enumerate(grid) if size > 1]
    if not axes:
        return [], [False, False]
    leading = distances[0 if min(distances[0][axis] for axis in axes) < steps[0] else 1]
    axes.sort(key=lambda axis: -leading[axis])
    return axes, [apart[axes[-1]] < step for apart, step in zip(distances, steps, strict=True)]


def _tile(
    schedule: Schedule, room: Room, across: list[bool]
) -> tuple[int, int, list[tuple[int, int]]]:
    """The lines of a workgroup; and against bank conflicts, their pitch and each stage's gaps."""
    wanted = int(room.row * USUAL_TILE) if any(across) else 1
    lines = min(max(USUAL_INVOCATIONS // schedule.threads, wanted), schedule.most_lines(room))
    if any(across):
        lines = 1 << lines.bit_length() - 1
    banks = 2 * room.row
    # Invocations that run together take so many neighbouring butterflies of a line.
    widths = [ceil_div(banks, lines) if each else banks for each in across]
    gaps = list(_gaps(schedule, *widths))
    extent = schedule.length + max(
        (schedule.length // block * gap for block, gap in gaps), default=0
    )
    pitch = extent + (lines > 1) * ((min(*widths, schedule.threads) - extent) % banks)
    for each in (pitch, gaps), (extent, gaps):
        if lines * each[0] <= room.shared:
            return lines, *each
    return lines, schedule.length, []


def _gaps(schedule: Schedule, first_banks: int, later_banks: int) -> Iterator[tuple[int, int]]:
    """Neighbouring invocations write runs of `span` points, which should follow on in the banks."""
    span = 1
    for radix, following in itertools.pairwise(schedule.radices):
        block, banks = span * radix, first_banks if span == 1 else later_banks
        if banks % block == 0 and schedule.length // following % banks == 0:
            block, gap = banks, span
        else:
            gap = int(radix % 4 == 0) if span == 1 else (span - block) % banks
        yield block, gap if span < banks and 4 * gap <= block else 0
        span *= radix


def _has_pairs(side: Side, grid: Shape) -> bool:
    """Whether every line's real points lie as complex numbers would."""
    steps = zip(grid, side.offsets, side.starts, strict=True)
    is_even = all(size == 1 or (offset % 2 == 0 and start == 0) for size, offset, start in steps)
    lowest = side.view.extent()[0] // side.view.dtype.itemsize
    return is_even and side.stride == side.step == 1 and lowest % 2 == side.view.offset % 2 == 0


def _bound(count: int, length: int, convolves: bool) -> int:
    """A bound on the points that count, which many lengths share."""
    return ceil_div(length, 2) if convolves and 2 * count <= length + 1 else length
