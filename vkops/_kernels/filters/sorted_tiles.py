"""The value of one rank in each large window, from tiles that are sorted once for many windows.

shaders/filters/rank_sorted.comp then finds each window's cell in its tile's order. Costs here are
in integer instructions, and were fitted on an H200.
"""

import functools
import itertools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from vkops import _dtypes
from vkops._core.indexer import axes_table
from vkops._core.plan import Plan, fresh
from vkops._core.primitive import Primitive
from vkops._kernels.elementwise.mapping import copy
from vkops._kernels.filters.stencil import Stencil
from vkops._kernels.sort.radix import longest_in_tile, sort_rows
from vkops._layout import MAX_SIZE, Shape, View, ceil_div, contiguous_strides
from vkops._runtime.device import Device
from vkops._runtime.kernel import workgroup_of

# The most windows that an invocation takes: a bit of a word for each.
WORD = 32
# The bits that number the cells of a small tile, and of the largest.
FEW_PLANES, PLANES = 13, 20
# The most cells that are sorted at once, which bounds the memory.
MAX_BATCH = 1 << 25
# To move a cell into its tile and out, to sort it by one byte, and for an invocation to pass it.
MOVE_COST, SORT_COST, COUNT_COST = 150, 65, 6
# A sort of rows too long for shared memory takes so many times as long.
LONG_SORT = 2.7
# Fewer invocations than this take no less time.
BUSY = 1 << 15
# The cost of the launches themselves.
SETUP_COST = 10**9


class Tiling(NamedTuple):
    """Overlapping tiles of an array of `shape`, for windows of `taps`. All are by axis.

    Attributes:
        bits: The windows of one invocation, which lie `invocations` apart.
        invocations: Those of one tile.
    """

    shape: Shape
    taps: Shape
    bits: Shape
    invocations: Shape

    @property
    def windows(self) -> Shape:
        return tuple(a * b for a, b in zip(self.bits, self.invocations, strict=True))

    @property
    def grid(self) -> Shape:
        return tuple(map(ceil_div, self.shape, self.windows))

    @property
    def cells(self) -> Shape:
        """A tile's shape. The kernel reads its order four places at a time."""
        cells = [n + taps - 1 for n, taps in zip(self.windows, self.taps, strict=True)]
        if math.prod(cells) % 4:
            cells[cells.index(max(cells))] += -max(cells) % 4
        return tuple(cells)

    @property
    def padded(self) -> Shape:
        """The shape that the tiles cover."""
        axes = zip(self.grid, self.windows, self.cells, strict=True)
        return tuple((tiles - 1) * step + cells for tiles, step, cells in axes)

    @property
    def last_corner(self) -> int:
        """The place in a tile at which its last invocation's first window starts."""
        return int(np.dot(np.subtract(self.invocations, 1), contiguous_strides(self.cells)))

    def offsets(self, shape: Shape) -> NDArray[Any]:
        """How far an invocation's windows lie from its first, in an array of `shape`."""
        steps = np.multiply(self.invocations, contiguous_strides(shape))
        return np.asarray(np.argwhere(np.ones(self.bits, bool)) @ steps)

    def cost(self, itemsize: int, longest: int) -> float:
        """For the whole array, on a device that sorts rows up to `longest` in shared memory."""
        tiles, cells = math.prod(self.grid), math.prod(self.cells)
        if cells > 1 << PLANES or math.prod(self.padded) > MAX_SIZE:
            return math.inf
        room = longest / (longest // cells) if cells <= longest else LONG_SORT * cells
        # Rows that share a workgroup are sorted by their numbers too.
        passes = itemsize + (2 * cells <= longest)
        sorting = tiles * (MOVE_COST * cells + SORT_COST * passes * room)
        counting = COUNT_COST * cells * max(tiles * math.prod(self.invocations), BUSY)
        return SETUP_COST + sorting + counting


@functools.lru_cache(maxsize=256)
def cheapest_tiling(
    device: Device, shape: Shape, taps: Shape, itemsize: int
) -> tuple[float, Tiling]:
    """The least cost, which is infinite if no tile holds a window, and its tiling."""
    longest = longest_in_tile(device)
    return min((each.cost(itemsize, longest), each) for each in _tilings(shape, taps))


def _tilings(shape: Shape, taps: Shape) -> Iterator[Tiling]:
    """Tiles of many sizes, which extend only along the window's axes, in proportion to it.

    Bits go to the last of those axes only if they must, since there neighbouring invocations
    then read and write neighbouring words.
    """
    *leading, last = [axis for axis, count in enumerate(taps) if count > 1]
    bits = [1] * len(shape)
    while math.prod(bits) < WORD and (short := [k for k in leading if bits[k] < shape[k]]):
        bits[max(short, key=lambda k: (taps[k] - 1) / bits[k])] *= 2
    bits[last] = min(WORD // math.prod(bits), shape[last])
    most = list(map(ceil_div, shape, bits))
    choices = {
        tuple(
            min(max(round(2 ** (scale / 2) * (taps[k] - 1) / bits[k]), 1), most[k]) for k in leading
        )
        for scale in range(-8, 12)
    }
    lengths = {min(round(1.06**step), most[last]) for step in range(200)}
    for counts, length in itertools.product(choices, lengths):
        chosen = dict(zip(leading, counts, strict=True)) | {last: length}
        yield Tiling(shape, taps, tuple(bits), tuple(chosen.get(k, 1) for k in range(len(shape))))


@functools.lru_cache(maxsize=8)
def holders_table(tiling: Tiling, stencil: Stencil) -> NDArray[np.uint32]:
    """Which of an invocation's windows hold a cell, by that cell's place from the first of them.

    Place 0 is at index `tiling.last_corner`.
    """
    table = np.zeros(tiling.last_corner + math.prod(tiling.cells), np.uint32)
    taps = np.argwhere(stencil.present()) @ contiguous_strides(tiling.cells) + tiling.last_corner
    for bit, offset in enumerate(tiling.offsets(tiling.cells)):
        table[taps + offset] |= np.uint32(1 << bit)
    return table


def _infer(device: Device, padded: View, holders: View, tiling: Tiling, rank: int) -> View:
    return fresh(tiling.shape, padded.dtype)


def _lower(plan: Plan, padded: View, holders: View, tiling: Tiling, rank: int) -> View:
    grid, windows, cells = tiling.grid, tiling.windows, math.prod(tiling.cells)
    whole = plan.empty(tuple(a * b for a, b in zip(grid, windows, strict=True)), padded.dtype)
    sources, targets = _tiled(padded, tiling, tiling.cells), _tiled(whole, tiling, windows)
    ndim, offsets = len(grid), tiling.offsets(whole.shape).tolist()
    backwards = [-stride for stride in contiguous_strides(tiling.cells)]
    for source, target in _batches(sources, targets):
        tiles, batch = copy(plan, source), source.shape[:ndim]
        rows = tiles.restrided((math.prod(batch), cells), (cells, 1))
        count = math.prod(batch) * math.prod(tiling.invocations)
        plan.launch(
            "filters/rank_sorted",
            ceil_div(count, workgroup_of("filters/rank_sorted", plan.device)),
            work=count * cells,
            ends_early=True,
            SIZE=padded.dtype.itemsize,
            PLANES=FEW_PLANES if cells <= 1 << FEW_PLANES else PLANES,
            tiles=tiles,
            order=sort_rows(plan, rows, values=False, indices=_dtypes.uint32).indices,
            holders=holders,
            result=target,
            starts=axes_table(
                (*batch, *tiling.invocations),
                (*tiles.strides[:ndim], *[0] * ndim),
                (*[0] * ndim, *backwards),
                target.strides,
            ),
            steps={"step": offsets},
            count=count,
            cells=cells,
            windows=len(offsets),
            rank=rank,
            shift=tiling.last_corner,
        )
    if whole.shape == tiling.shape:
        return whole
    return copy(plan, whole.restrided(tiling.shape, whole.strides))


def _tiled(x: View, tiling: Tiling, tile: Shape) -> View:
    """The axes of the grid, and then those of a tile."""
    steps = (n * stride for n, stride in zip(tiling.windows, x.strides, strict=True))
    return x.restrided((*tiling.grid, *tile), (*steps, *x.strides))


def _batches(source: View, target: View) -> Iterator[tuple[View, View]]:
    """Both grids, halved until the tiles of each part are few enough to sort at once."""
    if source.size <= MAX_BATCH:
        yield source, target
        return
    axis, count = next((k, n) for k, n in enumerate(source.shape) if n > 1)
    for part in (0, count // 2), (count // 2, count - count // 2):
        yield from _batches(source.sliced(axis, *part), target.sliced(axis, *part))


RANK_SORTED = Primitive("ndimage_rank_sorted", _lower, infer=_infer, vjp=None)
