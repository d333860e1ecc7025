"""Cuts an array into the tiles of shaders/window/stage.glsl."""

import math
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from vkops._core.indexer import divisor
from vkops._kernels.elementwise.mapping import TUNED_SIZE
from vkops._kernels.window.boundary import boundary_fields
from vkops._kernels.window.geometry import MAX_TAPS, Slide, still
from vkops._layout import ceil_div
from vkops._runtime.device import Device

WORKGROUP = 128
# The windows that an invocation takes, from best to worst, when they fold and when they sort.
FOLD_RUNS = (15, 7)
RANK_RUNS = (8, 4)
# The most taps of a row that are unrolled together.
BLOCK = 16
BATCH = 8
# A last axis this short, with no taps along it, is interleaved channels.
MAX_CHANNELS = 8
# A tile within this many bytes of shared memory leaves room for enough other workgroups.
MODEST_BYTES = 24 << 10
BANKS = 32
# What all small arrays use, so that they share pipelines.
SMALL_RUN, SMALL_BLOCK, SMALL_RUNS_IN_ROW, SMALL_BYTES = 5, 4, 8, 16 << 10


class Tiles(NamedTuple):
    """Tiles of `height` rows, each of `runs` runs of `run` windows, in `cells` of shared memory."""

    slides: tuple[Slide, ...]
    images: int
    channels: int
    words: int
    tuned: bool
    run: int
    runs: int
    pitch: int = 0
    cells: int = 0

    @property
    def block(self) -> int:
        return BLOCK if self.tuned else SMALL_BLOCK

    @property
    def height(self) -> int:
        return WORKGROUP // (self.runs * self.channels)

    @property
    def width(self) -> int:
        """The staged elements in a row."""
        return (self.run * self.runs + self.slides[2].taps - 1) * self.channels

    @property
    def staged_rows(self) -> int:
        return self.slides[0].taps * (self.height + self.slides[1].taps - 1)

    @property
    def total(self) -> int:
        planes, rows, columns = (axis.size for axis in self.slides)
        across = ceil_div(columns, self.run * self.runs)
        return self.images * planes * ceil_div(rows, self.height) * across

    def fields(self, mode: str) -> dict[str, Any]:
        planes, rows, columns = self.slides
        return {
            "WORKGROUP": WORKGROUP,
            "CHANNELS": self.channels,
            "TILE_ROWS": self.height,
            "TILE_COLUMNS": self.run * self.runs,
            "CELLS": self.cells,
            "WORDS": self.words,
            "BATCH": BATCH if self.tuned else 1,
            "planes": planes.fields(),
            "rows": rows.fields(),
            "columns": columns.fields(),
            "width": divisor(self.width),
            "pitch": self.pitch,
            "images": self.images,
            **boundary_fields(mode, self.slides, self.tuned),
        }


def choose_tiles(
    device: Device, windows: Iterable[Slide], itemsize: int, stack: int = 0
) -> Tiles | None:
    """Tiles for cells of `itemsize` bytes, unless the window has too many taps or axes for them.

    The slides cover every axis of the array, and have a window for each cell, at unit steps. A
    kernel that sorts gives `stack`, the rows that it takes together, which divides a tile's height.
    """
    slides, sorts = list(windows), stack > 0
    tuned = math.prod(axis.size for axis in slides) >= TUNED_SIZE
    channels = images = 1
    if tuned and slides and slides[-1].taps == 1 and slides[-1].size <= MAX_CHANNELS:
        channels = slides.pop().size
    if len(slides) > 3 and slides[0].taps == 1:
        images = slides.pop(0).size
    if len(slides) > 3 or math.prod(axis.taps for axis in slides) > MAX_TAPS:
        return None
    axes = (*[still(1)] * (3 - len(slides)), *slides)
    tiles = Tiles(
        axes, images, channels, ceil_div(itemsize, 4), tuned, SMALL_RUN, SMALL_RUNS_IN_ROW
    )
    if not tuned:
        room = SMALL_BYTES // (4 * tiles.words)
        fitting = next(_fitting(tiles, room, sorts), None)
        return fitting._replace(cells=room) if fitting else None

    limit = device.limits["shared_memory"]
    counts = [1 << k for k in range(WORKGROUP.bit_length()) if channels << k <= WORKGROUP]
    for nbytes in min(MODEST_BYTES, limit), limit:
        options = [
            option
            for run in (RANK_RUNS if sorts else FOLD_RUNS)
            for runs in counts
            for option in _fitting(
                tiles._replace(run=run, runs=runs), nbytes // (4 * tiles.words), sorts
            )
            if not (sorts and option.height % stack)
        ]
        if options:
            return min(options, key=_cost)
    return None


def _fitting(tiles: Tiles, room: int, sorts: bool) -> Iterator[Tiles]:
    """The tiles with each pitch that fits: first one that keeps rows' runs in different banks."""
    spread = -(tiles.slides[2].taps - 1) * tiles.channels % BANKS
    for pitch in tiles.width + (0 if sorts else spread), tiles.width:
        # The last block of a row's taps is read whole, and the results need room too.
        needed = tiles.staged_rows * pitch + tiles.block * tiles.channels
        cells = ceil_div(max(needed, tiles.run * WORKGROUP), 256) * 256
        if cells <= room:
            yield tiles._replace(pitch=pitch, cells=cells)


def _cost(tiles: Tiles) -> float:
    """The time for the whole array, in that for one staged cell."""
    planes, rows, columns = tiles.slides
    reads = planes.taps * rows.taps * (tiles.run + columns.taps - 1)
    conflicts = tiles.height > 1 and (tiles.pitch - tiles.run * tiles.runs * tiles.channels) % BANKS
    # A short row wastes part of the memory transactions at both its ends.
    staging = tiles.staged_rows * (tiles.width + BANKS)
    return tiles.total * (staging + WORKGROUP * (4 + tiles.run + reads / (4 if conflicts else 8)))
