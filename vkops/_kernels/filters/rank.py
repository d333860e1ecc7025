"""The value of one rank in each window."""

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from vkops._core.plan import Plan, fresh
from vkops._core.primitive import Primitive
from vkops._dtypes import DType
from vkops._kernels.elementwise.mapping import TUNED_SIZE, as_contiguous
from vkops._kernels.filters.fold import corner_fields
from vkops._kernels.filters.sorted_tiles import BUSY
from vkops._kernels.filters.stencil import Stencil, tiles_for
from vkops._kernels.sort.radix import Order
from vkops._kernels.window.stage import Tiles
from vkops._layout import Shape, View, ceil_div
from vkops._runtime.device import Device
from vkops._runtime.kernel import workgroup_of
from vkops._runtime.launch import Scalar

# The most words of keys that rank_tiles.comp holds, and the most cells of a pair and of a window.
MAX_WORDS, MAX_PAIRED, MAX_OWN = 64, 16, 32
# The most taps that it takes in a small array.
FEW_TAPS = 9
# The most taps that rank_any.comp reads for a window in one launch.
MAX_READS = 1 << 18
# What one of those reads takes, in integer instructions.
READ_COST = 20


class Network(NamedTuple):
    """How rank_tiles.comp takes four windows that lie in `stack` rows.

    Attributes:
        counts: The cells that all four hold, the others that a pair holds, and a window's rest.
        offsets: Its table of cells.
    """

    tiles: Tiles
    stack: int
    counts: tuple[int, int, int]
    offsets: list[int]

    @property
    def cost(self) -> float:
        """About the comparisons for one window."""
        shares = zip(self.counts, (1 / 4, 1, 1), strict=True)
        return sum(share * count * math.log2(count + 1) ** 2 / 4 for count, share in shares)

    def fits(self, itemsize: int) -> bool:
        common, paired, own = self.counts
        kept = min(common, paired + own + 1)
        words = max(common, kept + paired + own) * ceil_div(itemsize, 4)
        return words <= MAX_WORDS and paired <= MAX_PAIRED and max(kept, own) <= MAX_OWN


@functools.lru_cache(maxsize=256)
def network_for(device: Device, shape: Shape, itemsize: int, stencil: Stencil) -> Network | None:
    """The network of RANK, if one fits and is worth a pipeline for its counts and its rank."""
    taps = np.count_nonzero(stencil.present())
    if taps > (MAX_WORDS + MAX_PAIRED + MAX_OWN if math.prod(shape) >= TUNED_SIZE else FEW_TAPS):
        return None
    options = [
        network
        for stack in (2, 1, 4)
        if (tiles := tiles_for(device, shape, stencil, itemsize, stack))
        and (network := _network(tiles, stencil, stack)).fits(itemsize)
    ]
    return min(options, key=lambda each: each.cost, default=None)


def _network(tiles: Tiles, stencil: Stencil, stack: int) -> Network:
    present = stencil.present().reshape([axis.taps for axis in tiles.slides])
    plane = tiles.staged_rows // len(present) * tiles.pitch
    taps = np.argwhere(present) @ (plane, tiles.pitch, tiles.channels)
    corners = np.argwhere(np.ones((stack, 4 // stack))) @ (tiles.pitch, tiles.channels)
    windows = [set((taps + corner).tolist()) for corner in corners]
    lists = [common := set.intersection(*windows)]
    for first, second in windows[:2], windows[2:]:
        lists += [(first & second) - common, first - second, second - first]
    offsets = [offset for each in lists for offset in sorted(each)]
    return Network(tiles, stack, (len(common), len(lists[1]), len(lists[2])), offsets)


def _room(count: int) -> int:
    """The size of the least network for so many keys."""
    return 1 << max(count - 1, 1).bit_length()


def radix_select_cost(windows: int, taps: int, itemsize: int) -> int:
    """What RANK_PADDED takes, in the units of `Tiling.cost`."""
    return READ_COST * max(windows, BUSY) * taps * 4 * itemsize


def _key_fields(dtype: DType) -> dict[str, Any]:
    order = Order().fields(dtype)
    return {
        "SIZE": dtype.itemsize,
        "RESULT_SIZE": dtype.itemsize,
        "SIGN": order["sign"],
        "INFINITE": order["infinity"],
    }


def _ranked(device: Device, x: View, fill: Scalar, stencil: Stencil, rank: int) -> View:
    return fresh(x.shape, x.dtype)


def _ranked_padded(device: Device, padded: View, offsets: View, shape: Shape, rank: int) -> View:
    return fresh(shape, padded.dtype)


def _rank(plan: Plan, x: View, fill: Scalar, stencil: Stencil, rank: int) -> View:
    result = plan.allocate(_ranked(plan.device, x, fill, stencil, rank))
    network = network_for(plan.device, x.shape, x.dtype.itemsize, stencil)
    assert network is not None
    tiles, stack, (common, paired, own), offsets = network
    kept = min(rank + 1, common) - max(rank - paired - own, 0)
    plan.launch(
        "filters/rank_tiles",
        tiles.total,
        links={
            "widen": "to_key",
            "sort_common": f"sort_{_room(common)}",
            "sort_paired": f"sort_{_room(paired)}",
            "sort_own": f"sort_{_room(own)}",
            "merge": f"merge_{2 * _room(max(kept, paired))}",
        },
        work=x.size * len(offsets) // 2,
        COMMON=common,
        PAIRED=paired,
        OWN=own,
        STACK=stack,
        RANK=rank,
        x=as_contiguous(plan, x),
        result=result,
        fill=fill,
        taps={"offset": offsets},
        **tiles.fields(stencil.mode),
        **_key_fields(x.dtype),
    )
    return result


def _rank_padded(plan: Plan, padded: View, offsets: View, shape: Shape, rank: int) -> View:
    result = plan.allocate(_ranked_padded(plan.device, padded, offsets, shape, rank))
    corners = corner_fields(plan, padded, shape)
    bits = 2 * (MAX_READS // offsets.size)
    for high in range(8 * padded.dtype.itemsize, 0, -bits):
        plan.launch(
            "filters/rank_any",
            ceil_div(result.size, workgroup_of("filters/rank_any", plan.device)),
            work=result.size * offsets.size * min(bits, high),
            offsets=offsets,
            result=result,
            taps=offsets.size,
            rank=rank,
            high=high,
            low=max(high - bits, 0),
            **corners,
            **_key_fields(padded.dtype),
        )
    return result


RANK = Primitive("ndimage_rank", _rank, infer=_ranked, vjp=None)
RANK_PADDED = Primitive("ndimage_rank_padded", _rank_padded, infer=_ranked_padded, vjp=None)
