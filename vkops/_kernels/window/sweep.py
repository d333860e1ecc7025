"""Launches kernels built on shaders/window/sweep.glsl, and chooses how they tile their work."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from vkops._core.indexer import divisor
from vkops._core.plan import Plan
from vkops._dtypes import DType
from vkops._kernels.elementwise.mapping import TUNED_SIZE
from vkops._kernels.window.geometry import Slide
from vkops._layout import ALIGNMENT, MAX_SIZE, ceil_div
from vkops._runtime.device import Device

WORKGROUP = 128
MAX_LANES = 4
# The most rows in a block of taps, and the most columns in a block of one row.
MAX_BLOCK = 7
# The most weights that an invocation holds in registers.
MAX_WEIGHTS = 50
# With this many groups of channels, the invocations at one pixel fill whole memory transactions.
MANY_GROUPS = 8
# The long side of a tile, and the height of a strip, in windows. sweep.glsl unrolls up to
# TILE + MAX_BLOCK - 1 rows of cells.
TILE = 8
LONG_TILE = 16
STRIP = 8


class Tiling(NamedTuple):
    """The constants of sweep.glsl. The default suits any window, in one pipeline."""

    lanes: int = 1
    tile: tuple[int, int] = (1, 1)
    block: tuple[int, int] = (1, 1)
    strip: int = 1
    workgroup: int = WORKGROUP


def choose_tiling(
    device: Device,
    images: int,
    rows: Slide,
    columns: Slide,
    channels: int,
    dtype: DType,
    light: bool = False,
) -> Tiling:
    """The tiling for arrays whose widest elements have this dtype.

    Loads from the cache bound a sweep, so tiles are as large as the registers allow. A `light`
    kernel, whose states and cells are one value each, has room for larger ones. A device that is
    short of registers takes the same tiles with half the lanes.
    """
    results = images * rows.windows * columns.windows * channels
    if results < TUNED_SIZE or device._profile.emulates(dtype):
        return Tiling()
    lanes = min(channels & -channels, MAX_LANES, ALIGNMENT // dtype.itemsize)
    many, short = channels // lanes >= MANY_GROUPS, device._profile.short_of_registers
    room = MAX_WEIGHTS * (2 if light and many else 1) // lanes
    height = min(MAX_BLOCK, room // columns.taps) if _can_tile(rows, TILE) else 0
    if height >= rows.taps or (height > 1 and not many):
        block = _even_part(rows.taps, height), columns.taps
        down, across = (4, 2) if lanes > 1 else (TILE, 2) if light else (4, 4)
    else:
        block = 1, _even_part(columns.taps, MAX_BLOCK)
        long = light and many and not short and _can_tile(columns, LONG_TILE)
        down, across = 1, LONG_TILE if long else TILE
    strip = STRIP // down if many and rows.windows >= STRIP else 1
    if short:
        lanes = ceil_div(lanes, 2)
    return Tiling(lanes, (down, across if _can_tile(columns, across) else 1), block, strip)


def sweep(
    plan: Plan,
    shader: str,
    tiling: Tiling,
    images: int,
    slides: Sequence[Slide],
    channels: int,
    /,
    **fields: Any,
) -> None:
    """Run a kernel over the windows of contiguous NHWC arrays, aligned for `tiling.lanes`."""
    (rows, columns), groups = slides, channels // tiling.lanes
    tiles_down, row_spacing = _tiles(rows, tiling.tile[0])
    tiles_in_row, column_spacing = _tiles(columns, tiling.tile[1])
    across = images * tiles_in_row * groups
    # Filling the last strip must not take an invocation's index past what a Divisor divides.
    strip = tiling.strip if across * (tiles_down + tiling.strip) <= MAX_SIZE else 1
    strips = ceil_div(tiles_down, strip)
    windows, taps = images * rows.windows * columns.windows * channels, rows.taps * columns.taps
    plan.launch(
        shader,
        ceil_div(across * strips * strip, tiling.workgroup),
        work=windows * taps,
        accesses=windows * (taps + 1),
        WORKGROUP=tiling.workgroup,
        LANES=tiling.lanes,
        TILE_ROWS=tiling.tile[0],
        TILE_COLUMNS=tiling.tile[1],
        BLOCK_ROWS=tiling.block[0],
        BLOCK_COLUMNS=tiling.block[1],
        RAGGED=bool(rows.taps % tiling.block[0] or columns.taps % tiling.block[1]),
        ONE_BLOCK=tiling.block == (rows.taps, columns.taps) != (1, 1),
        STRIP=strip,
        ROW_SPACING=row_spacing,
        COLUMN_SPACING=column_spacing,
        sweep={
            "rows": rows.fields(),
            "columns": columns.fields(),
            "groups": divisor(groups),
            "tiles_in_row": divisor(tiles_in_row),
            "strips": divisor(strips),
            "images": images,
        },
        **fields,
    )


def _can_tile(axis: Slide, length: int) -> bool:
    """Whether `length` windows lie one dilation apart, and so share their cells."""
    spacing, rest = divmod(axis.dilation, axis.stride)
    return rest == 0 and axis.windows >= length * spacing


def _tiles(axis: Slide, length: int) -> tuple[int, int]:
    """How many tiles of `length` windows cover an axis, and the spacing of a tile's windows."""
    spacing = axis.dilation // axis.stride if length > 1 else 1
    return ceil_div(axis.windows, length * spacing) * spacing, spacing


def _even_part(count: int, most: int) -> int:
    """The size, at most `most`, that cuts `count` into the fewest and most even parts."""
    return ceil_div(count, ceil_div(count, most))
