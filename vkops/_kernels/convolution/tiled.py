"""Launches convolutions, and the gradient of their weights, as implicit GEMMs."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from vkops._core.indexer import divisor
from vkops._core.plan import Plan
from vkops._dtypes import DType
from vkops._kernels.convolution.geometry import Windows
from vkops._kernels.elementwise.mapping import evaluate
from vkops._kernels.matmul import tiles
from vkops._kernels.matmul.epilogue import BUILDS, Epilogue, has_runs, sum_dtype
from vkops._kernels.matmul.kernels import add_up, work_of_products
from vkops._kernels.matmul.primitive import reshaped
from vkops._kernels.matmul.tiles import Tile
from vkops._kernels.window.axes import for_axes, is_channels_last
from vkops._layout import ALIGNMENT, View, ceil_div

# The share of a tile's speed that is left when every load must find its own tap.
MIXED_TAPS_SPEED = 0.8
# With fewer channels side by side than this, loads that follow the pixels are the closer together.
FEW_CHANNELS = 8


class _Core(NamedTuple):
    """The matmul core for a dtype: its tiles, the elements in a wide load, and its build."""

    tiles: Sequence[Tile]
    run: int
    support: tiles.Cooperative | None

    @classmethod
    def of(cls, plan: Plan, dtype: DType) -> "_Core":
        device = plan.device
        if support := tiles.cooperative_support(device, dtype):
            among = tiles.CONVOLUTION_COOPERATIVE_TILES
            return cls(tiles.cooperative_tiles(device, support, among), 8, support)
        run = 4 if 4 * dtype.itemsize <= ALIGNMENT else 1
        return cls(tiles.plain_tiles(device, sum_dtype(dtype), tiles.CONVOLUTION_TILES), run, None)

    def run_along(self, view: View, axis: int) -> int:
        return self.run if has_runs(view, axis, self.run) else 1

    def work(self, dtype: DType, tile: Tile, depth: int) -> int:
        """That of tiles whose inner axes add up to `depth`, their padding included."""
        return work_of_products(tile.rows * tile.columns * depth, dtype, bool(self.support))

    def options(
        self, dtype: DType, tile: Tile, a: tuple[int, bool], b: tuple[int, bool]
    ) -> dict[str, Any]:
        """A launch's options, given each operand's run and whether that follows k."""
        options: dict[str, Any] = dict(tiles.tile_constants(tile, self.support))
        options |= dict(zip(("A_RUN", "A_ALONG_K", "B_RUN", "B_ALONG_K"), a + b, strict=True))
        if self.support is None:
            return options | {"tags": BUILDS[sum_dtype(dtype)]}
        return options | {"tags": self.support.tags, "subgroup_size": self.support.subgroup_size}


def convolve(
    plan: Plan, windows: Windows, weights: View, epilogue: Epilogue, target: View, last: bool
) -> None:
    """Store a convolution through its epilogue.

    Args:
        plan: Where the launches go.
        windows: The source, and how it is walked.
        weights: Their axes are [groups, outputs, *taps, channels].
        epilogue: Its arrays have the target's axes.
        target: Contiguous: [images, outputs, pixels], or with `last` [images, pixels, outputs].
        last: Whether the result's channels come last.
    """
    dtype, channels, (groups, outputs) = weights.dtype, windows.channels, weights.shape[:2]
    core = _Core.of(plan, dtype)
    windows, matrix = _as_matrix(plan, windows, weights, core.run)
    phases, pixels, taps = (
        windows.total(name) for name in ("phases", "phase_windows", "phase_taps")
    )
    phased = windows.total("period") > 1
    lines, depth = windows.images * pixels, taps * channels
    rows, columns = (lines, outputs) if last else (outputs, lines)
    # The phases differ in their taps, so the tile is chosen for the mean of them.
    mean_depth = max(ceil_div(matrix.shape[2], windows.total("period")), 1)
    tile, split_depth = tiles.choose_tile(
        plan.device, core.tiles, dtype, groups * phases, rows, columns, mean_depth
    )
    splits = max(ceil_div(mean_depth, split_depth), ceil_div(depth, tiles.MAX_SPLIT_DEPTH))
    split_depth = ceil_div(depth, splits * tile.depth) * tile.depth
    splits = ceil_div(depth, split_depth)

    run, by_channel = _source_loads(core, windows)
    # Where eight elements are gathered, those of one tap share their bounds check.
    source_loads = (run, by_channel or (core.support is not None and run == 1))
    along_k = outputs == 1 or (matrix.shape[2] > 1 and matrix.strides[2] <= matrix.strides[1])
    cut_runs = along_k and phased and channels % core.run
    weight_loads = (1 if cut_runs else core.run_along(matrix, 2 if along_k else 1), along_k)
    loads = (source_loads, weight_loads) if last else (weight_loads, source_loads)
    lanes = 4 if (outputs % 4 == 0 if last else pixels % 4 == 0 and not phased) else 1
    finish, sums = epilogue, target
    if splits > 1:
        finish = Epilogue.plain(dtype)
        sums = plan.empty((splits, *target.shape), finish.dtype)

    sizes = {
        "origin": windows.each("origin", 0),
        "cells": windows.each("windows"),
        "phases": windows.each("phases"),
        "images": windows.images,
        "groups": groups,
        "outputs": outputs,
        "split_depth": split_depth,
        "group_stride": matrix.strides[0],
        "output_stride": matrix.strides[1],
        "grid": _grid(windows),
    }
    count = splits * groups * phases * ceil_div(rows, tile.rows) * ceil_div(columns, tile.columns)
    plan.launch(
        "convolution/tiled",
        count,
        work=core.work(dtype, tile, count * split_depth),
        accesses=windows.reads + matrix.size + sums.size,
        CHANNELS_LAST=last,
        ONE_TAP=channels % tile.depth == 0,
        WHOLE_STEPS=(channels if phased else depth) % tile.depth == 0,
        weights=matrix,
        sizes=sizes | {"count": count},
        channels=divisor(channels),
        entry_stride=matrix.strides[2],
        **_patches(windows),
        **core.options(dtype, tile, *loads),
        **finish.fields(sums, lanes),
    )
    if splits > 1:
        add_up(plan, sums, epilogue, target)


def weight_gradient(plan: Plan, windows: Windows, gradient: View) -> View:
    """The sums for the weights, as [groups, outputs, taps, channels].

    The gradient's axes are [images, groups, outputs, *cells].
    """
    dtype, channels, (groups, outputs) = gradient.dtype, windows.channels, gradient.shape[1:3]
    core = _Core.of(plan, dtype)
    pixels, taps = windows.total("phase_windows"), windows.total("taps")
    gradient = reshaped(plan, gradient, (*gradient.shape[:3], pixels))
    columns, depth = taps * channels, windows.images * pixels
    by_output = outputs > 1 and is_channels_last(gradient, 1)
    by_output |= pixels == 1
    gradient_loads = (core.run_along(gradient, 2 if by_output else 3), not by_output)
    run, by_channel = _source_loads(core, windows)
    choices = [
        tile._replace(speed=tile.speed * MIXED_TAPS_SPEED)
        if run == 1 and taps > 1 and channels % tile.columns
        else tile
        for tile in core.tiles
    ]
    tile, split_depth = tiles.choose_tile(
        plan.device, choices, dtype, groups, outputs, columns, depth
    )
    splits = ceil_div(depth, split_depth)

    sums = plan.empty((splits, groups, outputs, columns), sum_dtype(dtype))
    sizes = {
        "origin": windows.each("origin", 0),
        "groups": groups,
        "outputs": outputs,
        "depth": depth,
        "split_depth": split_depth,
        "channels": divisor(channels),
    }
    count = splits * groups * ceil_div(outputs, tile.rows) * ceil_div(columns, tile.columns)
    plan.launch(
        "convolution/tiled_gradient",
        count,
        work=core.work(dtype, tile, count * split_depth),
        accesses=windows.reads + gradient.size + sums.size,
        ONE_TAP=channels % tile.columns == 0,
        WHOLE_COLUMNS=columns % tile.columns == 0,
        WHOLE_STEPS=depth % tile.depth == 0,
        LANES=1 if columns % 4 else 4,
        gradient=gradient,
        target=sums,
        sizes=sizes | {"count": count},
        image_stride=gradient.strides[0],
        output_stride=gradient.strides[2 if outputs > 1 else 1],
        pixel_stride=gradient.strides[3],
        **_grid(windows),
        **_patches(windows),
        **core.options(dtype, tile, gradient_loads, (run, not by_channel)),
    )
    if splits > 1:
        partials, sums = sums, plan.empty(sums.shape[1:], sums.dtype)
        add_up(plan, partials, Epilogue.plain(dtype), sums)
    return reshaped(plan, sums, (groups, outputs, taps, channels))


def _as_matrix(plan: Plan, windows: Windows, weights: View, run: int) -> tuple[Windows, View]:
    """The weights as [groups, outputs, entries], rearranged unless they already lie so.

    A copy also reverses taps that run backwards, so the windows that go with it may differ. At
    stride 1, a convolution and its input's gradient then share a pipeline.
    """
    groups, outputs = weights.shape[:2]
    shape = (groups, outputs, weights.size // (groups * outputs))
    if matrix := weights.reshaped(shape):
        return windows, matrix
    slides = list(windows.slides)
    for axis, slide in enumerate(slides):
        if slide.dilation < 0 and slide.period == 1:
            slides[axis] = slide.flipped()
            weights = weights.sliced(2 + axis, slide.taps - 1, slide.taps, -1)
    order = (0, *range(2, weights.ndim), 1) if outputs % run == 0 else range(weights.ndim)
    matrix = reshaped(plan, evaluate(plan, weights, order), shape)
    return windows._replace(slides=tuple(slides)), matrix


def _source_loads(core: _Core, windows: Windows) -> tuple[int, bool]:
    """The elements in a load of the source, and whether loads follow the channels or the pixels."""
    source = windows.source
    if (run := core.run_along(source, 2)) > 1:
        return run, True
    if windows.channels >= FEW_CHANNELS and is_channels_last(source, len(windows.slides)):
        return 1, True
    return core.run_along(source, 3) if windows.is_pointwise else 1, False


def _patches(windows: Windows) -> dict[str, Any]:
    """What a kernel on shaders/convolution/patches.glsl is told of the source and the slides."""
    return windows.fields() | for_axes("PADDED", (slide.is_padded for slide in windows.slides))


def _grid(windows: Windows) -> dict[str, Any]:
    """The `Grid` of shaders/convolution/patches.glsl."""
    axes = [divisor(size) for size in windows.each("phase_windows")[:2]]
    return {"image": divisor(windows.total("phase_windows")), "axes": axes}
