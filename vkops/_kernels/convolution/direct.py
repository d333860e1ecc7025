"""Launches convolutions whose groups are too thin for tiles, and the gradient of their weights."""

import math
from typing import Any, NamedTuple

from vkops._core.indexer import divisor
from vkops._core.plan import Plan
from vkops._kernels.convolution.geometry import Windows, images_of
from vkops._kernels.elementwise.mapping import evaluate
from vkops._kernels.matmul.epilogue import BUILDS, Epilogue, has_runs, sum_dtype
from vkops._kernels.matmul.kernels import CORE_INVOCATIONS, add_up, work_of_products
from vkops._kernels.matmul.primitive import reshaped
from vkops._kernels.window.axes import is_channels_last
from vkops._layout import ALIGNMENT, View, ceil_div
from vkops._runtime.kernel import workgroup_of

# A group with more pairs of a channel and an output than this is faster in tiles.
MAX_PAIRS = 16
# These bound the kernels' loops: the terms of a sum, and the blocks for a member of a team.
MAX_DEPTH = 4096
MAX_BLOCKS = 8192
# The fewest windows that repay a member's partial sums.
MIN_WINDOWS = 32
# The most taps that are unrolled, and the most values that a patch keeps in registers.
MAX_CHUNK = 15
MAX_PATCH = 100
# Blocks as (across, down), largest first: where neighbouring invocations take neighbouring
# channels, where they take neighbouring pixels, and where there is one row.
CHANNEL_BLOCKS = ((2, 4), (2, 2), (1, 2))
PIXEL_BLOCKS = ((1, 8), (1, 4), (1, 2))
ROW_BLOCKS = ((4, 1), (2, 1))
# From so many results on, it pays to put the weights of neighbouring channels side by side first.
REARRANGED_SIZE = 1 << 20
# A multiply-add here takes about as long as so many in a tile.
DIRECT_COST = 3


class _Blocks(NamedTuple):
    """How the windows and the taps are dealt out, on each axis, innermost first."""

    block: tuple[int, int]
    chunk: tuple[int, int]
    counts: list[int]

    def fields(self) -> dict[str, Any]:
        names = ("BLOCK0", "BLOCK1", "CHUNK0", "CHUNK1")
        return dict(zip(names, self.block + self.chunk, strict=True))


def suits(windows: Windows, outputs: int) -> bool:
    """Whether these kernels should take a convolution with so many outputs in a group."""
    channels = windows.channels
    return channels * outputs <= MAX_PAIRS and channels * windows.total("taps") <= MAX_DEPTH


def convolve(
    plan: Plan, windows: Windows, weights: View, epilogue: Epilogue, target: View, last: bool
) -> None:
    """As `tiled.convolve`."""
    channels, (groups, outputs) = windows.channels, weights.shape[:2]
    lanes = _lanes(windows, outputs) if last else 1
    weights = reshaped(plan, weights, (groups * outputs, windows.total("taps"), channels))
    runs = groups * outputs // lanes
    blocks = _blocks(plan, windows, lanes, last, windows.images * runs)
    dense = (
        lanes == 4
        and not plan.device._profile.short_of_registers
        and math.prod(blocks.chunk) == weights.shape[1]
        and weights.is_contiguous
        and weights.is_aligned(lanes * weights.dtype.itemsize)
    )
    apart = last and groups > 1 and weights.strides[0] != 1 and not dense
    if apart and target.size >= REARRANGED_SIZE:
        weights = evaluate(plan, weights, (1, 2, 0))
    sizes = {
        "origin": windows.each("origin", 0),
        "channels": channels,
        "cells": windows.each("windows"),
        **dict(
            zip(("output_stride", "tap_stride", "channel_stride"), weights.strides, strict=True)
        ),
        "outputs": divisor(outputs),
        "runs": divisor(runs),
        "blocks": [divisor(n) for n in blocks.counts],
    }
    count = windows.images * runs * math.prod(blocks.counts)
    products = target.size * channels * windows.total("phase_taps")
    plan.launch(
        "convolution/direct",
        ceil_div(count, workgroup_of("convolution/direct", plan.device)),
        tags=BUILDS[sum_dtype(weights.dtype)],
        work=DIRECT_COST * work_of_products(products, weights.dtype),
        accesses=windows.reads + weights.size + target.size,
        CHANNELS_LAST=last,
        DEPTHWISE=channels == outputs == 1,
        WIDE_WEIGHTS=has_runs(weights, 0, lanes),
        DENSE_WEIGHTS=dense,
        weights=weights,
        sizes=sizes,
        count=count,
        **blocks.fields(),
        **windows.fields(),
        **epilogue.fields(target, lanes),
    )


def weight_gradient(plan: Plan, windows: Windows, gradient: View) -> View:
    """As `tiled.weight_gradient`."""
    source, channels, (groups, outputs) = windows.source, windows.channels, gradient.shape[1:3]
    taps, dtype = windows.total("taps"), sum_dtype(source.dtype)
    by_group = source.transposed((0, 2, 1, *range(3, source.ndim)))
    last = groups > 1 and is_channels_last(by_group, len(windows.slides))
    lanes = _lanes(windows, outputs) if last and has_runs(gradient, 1, 4) else 1
    runs = groups * outputs // lanes
    blocks = _blocks(plan, windows, lanes, last, windows.images * runs)
    teams = runs * channels * taps // math.prod(blocks.chunk)
    all_blocks = windows.images * math.prod(blocks.counts)
    filling = ceil_div(plan.device._profile.cores * CORE_INVOCATIONS, teams)
    repaid = all_blocks * math.prod(blocks.block) // MIN_WINDOWS
    members = max(min(filling, repaid), ceil_div(all_blocks, MAX_BLOCKS))

    shape = (taps, channels, groups * outputs)
    partials = plan.empty((members, *shape), dtype, (0, 1, 2, 3) if last else (1, 2, 3, 0))
    counts = {"members": members, "channels": channels, "outputs": outputs, "runs": runs}
    sizes = {
        "origin": windows.each("origin", 0),
        "all_blocks": all_blocks,
        "blocks": [divisor(n) for n in blocks.counts],
        **{name: divisor(n) for name, n in counts.items()},
    }
    plan.launch(
        "convolution/direct_gradient",
        ceil_div(teams * members, workgroup_of("convolution/direct_gradient", plan.device)),
        tags=BUILDS[dtype],
        work=DIRECT_COST * work_of_products(gradient.size * channels * taps, dtype),
        accesses=windows.reads + gradient.size + partials.size,
        CHANNELS_LAST=last,
        LANES=lanes,
        windows=images_of(gradient),
        gradient=gradient,
        target=partials,
        sizes=sizes,
        count=teams * members,
        **blocks.fields(),
        **windows.fields(),
    )
    sums = plan.empty((1, 1, math.prod(shape)), dtype)
    add_up(plan, reshaped(plan, partials, (members, *sums.shape)), Epilogue.plain(dtype), sums)
    return reshaped(plan, sums, (taps, channels, groups, outputs)).transposed((2, 3, 0, 1))


def _lanes(windows: Windows, outputs: int) -> int:
    """The channels that an invocation can take at once."""
    source = windows.source
    depthwise = windows.channels == outputs == 1
    return (
        4 if depthwise and 4 * source.dtype.itemsize <= ALIGNMENT and has_runs(source, 1, 4) else 1
    )


def _blocks(plan: Plan, windows: Windows, lanes: int, last: bool, planes: int) -> _Blocks:
    """The largest blocks that fit in registers and, in so many planes, still fill the device."""
    taps, strides, periods = (windows.each(name) for name in ("phase_taps", "stride", "period"))
    emulated = plan.device._profile.emulates(windows.source.dtype)
    longest = 1 if emulated else MAX_CHUNK
    # Blocks are taller than wide, so their windows share more of a column of taps than of a row.
    tall = taps[1] if taps[1] <= longest else 1
    chunk = (taps[0] if taps[0] * tall <= longest else 1, tall)
    undilated = [abs(slide.dilation) == 1 for slide in reversed(windows.slides)] + [False]
    cells, most = windows.each("windows"), windows.each("phase_windows")
    wanted = plan.device._profile.cores * CORE_INVOCATIONS // 2
    sizes = ROW_BLOCKS if most[1] == 1 else CHANNEL_BLOCKS if last else PIXEL_BLOCKS
    room = MAX_PATCH // 2 if plan.device._profile.short_of_registers else MAX_PATCH
    for size in (*(() if emulated else sizes), (1, 1)):
        across, down = (size[i] if undilated[i] and most[i] > size[i] // 2 else 1 for i in (0, 1))
        patch = math.prod((n - 1) * strides[i] + chunk[i] for i, n in enumerate((across, down)))
        counts = [
            min(ceil_div(most[i], n) * periods[i], cells[i])
            for i, n in enumerate((across, down, 1))
        ]
        if patch * lanes <= room and planes * math.prod(counts) >= wanted:
            break
    return _Blocks((across, down), chunk, counts)
