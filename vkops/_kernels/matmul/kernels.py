"""Chooses the kernel for a batch of products, and launches it."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from vkops._core.indexer import axes_table
from vkops._core.plan import Plan
from vkops._kernels.matmul import tiles
from vkops._kernels.matmul.epilogue import BUILDS, Epilogue, has_runs, source_constants, sum_dtype
from vkops._kernels.reduce.combining import power_of_two
from vkops._layout import ALIGNMENT, View, ceil_div
from vkops._runtime.kernel import workgroup_of
from vkops._runtime.launch import Scalar

# The loads that an invocation of shaders/matmul/dots.comp makes at once.
AHEAD = 4
# The most loads for one invocation of it, which bounds the loop and the rounding error.
MAX_LOADS = 512
# The invocations that keep a core's memory requests flowing.
CORE_INVOCATIONS = 1024
# Up to so many multiply-adds for each core, waiting for memory once beats reusing what is loaded.
SMALL_WORK = 1 << 15
# Matrices with no more results than this would leave most of any tile empty.
FEW_RESULTS = 64
# The multiply-adds in one launch for each core, so that a desktop's watchdog never sees a long one.
LAUNCH_WORK = 1 << 31
# About how many multiply-adds take as long as a byte of memory traffic.
WORK_PER_BYTE = 8


class Product(NamedTuple):
    """Non-empty operands with the same batch axes, and no negative strides.

    Attributes:
        a: Its axes are [*batch, rows, depth]. None adds b's values up, as split-K's partial sums.
        b: Its axes are [*batch, columns, depth].
        rows: The rows of the result.
        columns: The columns of the result.
        epilogue: Its arrays' axes are [batch, rows, columns].
        prefix: How much of the depth is summed, if not all.
    """

    a: View | None
    b: View
    rows: int
    columns: int
    epilogue: Epilogue
    prefix: Scalar | None = None

    @property
    def batch(self) -> int:
        return math.prod(self.b.shape[:-2])

    @property
    def depth(self) -> int:
        return self.b.shape[-1]


class _Kernel(NamedTuple):
    shader: str
    span: int
    lanes: int
    items: int  # tiles or teams, in one layer
    items_per_group: int
    runs: tuple[tuple[int, bool], tuple[int, bool]]  # a's and b's: the length, and if along k
    options: dict[str, Any]


def multiply(plan: Plan, product: Product, target: View) -> None:
    """Store a product, through its epilogue, in contiguous memory: [batch, rows, columns]."""
    kernel = _dots(plan, product) if _suits_dots(plan, product) else _tiled(plan, product)
    spans = ceil_div(product.depth, kernel.span)
    if spans == 1:
        _launch(plan, kernel, product, target)
        return
    plain = Epilogue.plain(product.b.dtype)
    partials = plan.empty((product.batch, spans, product.rows, product.columns), plain.dtype)
    _launch(plan, kernel, product._replace(epilogue=plain), partials)
    add_up(plan, partials.transposed((1, 0, 2, 3)), product.epilogue, target)


def add_up(plan: Plan, partials: View, epilogue: Epilogue, target: View) -> None:
    """Store the sum over the first axis of [spans, batch, rows, columns] through an epilogue."""
    spans, batch, rows, columns = partials.shape
    stacked = partials.transposed((1, 2, 3, 0)).reshaped((batch, rows * columns, spans))
    assert stacked is not None
    multiply(plan, Product(None, stacked, rows, columns, epilogue), target)


def portions(plan: Plan, count: int, products: int) -> Iterator[tuple[int, int, int]]:
    """Deals `count` items, with so many multiply-adds in all, to launches: first, end and work."""
    launches = ceil_div(products, LAUNCH_WORK * tiles.CORES[plan.device.kind])
    each = ceil_div(count, launches)
    for first in range(0, count, each):
        yield first, min(first + each, count), products // launches // WORK_PER_BYTE


def _suits_dots(plan: Plan, product: Product) -> bool:
    results = product.rows * product.columns
    small = product.batch * results * product.depth <= SMALL_WORK * tiles.CORES[plan.device.kind]
    thin = min(product.rows, product.columns, product.depth) == 1
    return product.a is None or small or thin or results <= FEW_RESULTS


def _along_k(view: View) -> bool:
    """Whether an operand's neighbours in memory are along the inner axis, and not its lines."""
    (lines, depth), (line_stride, k_stride) = view.shape[-2:], view.strides[-2:]
    return lines == 1 or line_stride == 0 or (depth > 1 and 0 < k_stride <= line_stride)


def _run(view: View, along_k: bool, wanted: int) -> int:
    """`wanted` if one load can bring that many elements; else 1."""
    fits = wanted * view.dtype.itemsize <= ALIGNMENT
    return wanted if fits and has_runs(view, view.ndim - (1 if along_k else 2), wanted) else 1


def _dots(plan: Plan, product: Product) -> _Kernel:
    a, b, depth = product.a, product.b, product.depth
    workgroup = workgroup_of("matmul/dots")
    # With one column, the neighbouring sums are those of the batch.
    by_batch = product.columns == 1 and product.batch > 1
    along_k = _along_k(b.transposed([-3, -1]) if by_batch else b)
    k_run = min(_run(a, True, 4), _run(b, True, 4)) if a and along_k else 1
    lanes = 1 if along_k or product.columns % 4 else _run(b, False, 4)
    items = product.rows * product.columns // lanes
    loads = depth // k_run
    # The invocations for each sum that fill the device, and the least that use whole cache lines.
    wanted = ceil_div(tiles.CORES[plan.device.kind] * CORE_INVOCATIONS, product.batch * items)
    least = power_of_two(loads // AHEAD, 32) if along_k else 1
    side_by_side = product.batch if by_batch else product.columns // lanes
    most = workgroup // (1 if along_k else power_of_two(side_by_side, 8))
    team = power_of_two(min(max(wanted, ceil_div(loads, MAX_LOADS)), ceil_div(loads, AHEAD)), most)
    team = max(team, least)
    # A second launch pays only where it spares each invocation many loads.
    spans = max(ceil_div(loads, team * MAX_LOADS), min(wanted // team, loads // (team * 8 * AHEAD)))
    step = team * k_run * AHEAD
    options = {
        "tags": BUILDS[sum_dtype(b.dtype)],
        "K_RUN": k_run,
        "TEAMED": team > 1,
        "team_bits": team.bit_length() - 1,
        "B_ALONG_K": along_k or team == 1,
        "SPANS": a is None,
    }
    span = ceil_div(depth, spans * step) * step
    runs = ((k_run, True), (k_run * lanes, lanes == 1))
    return _Kernel("matmul/dots", span, lanes, items, workgroup // team, runs, options)


def _tiled(plan: Plan, product: Product) -> _Kernel:
    device, a, b = plan.device, product.a, product.b
    assert a is not None
    support = tiles.cooperative_support(device, b.dtype)
    options: dict[str, Any]
    if support:
        shader, run, choices = "matmul/cooperative", 8, tiles.cooperative_tiles(device, support)
        options = {"tags": support.tags, "subgroup_size": device.limits["subgroup_size"]}
    else:
        shader, run, choices = "matmul/tiled", 4, tiles.plain_tiles(device, sum_dtype(b.dtype))
        options = {"tags": BUILDS[sum_dtype(b.dtype)]}
    rows, columns = product.rows, product.columns
    tile, span = tiles.choose_tile(device, choices, product.batch, rows, columns, product.depth)
    a_run, b_run = ((_run(x, _along_k(x), run), _along_k(x)) for x in (a, b))
    options |= tiles.tile_constants(device, tile, support)
    options |= dict(zip(("A_RUN", "A_ALONG_K", "B_RUN", "B_ALONG_K"), a_run + b_run, strict=True))
    cut = product.prefix is not None
    options |= {
        "WHOLE_STEPS": not cut and product.depth % tile.depth == 0,
        "CUT_RUNS": cut,
        "team_bits": 0,
    }
    items = ceil_div(rows, tile.rows) * ceil_div(columns, tile.columns)
    return _Kernel(shader, span, 4, items, 1, (a_run, b_run), options)


def _strides_in_runs(view: View, run: int, along_k: bool) -> tuple[int, ...]:
    inner = view.ndim - (1 if along_k else 2)
    return tuple(s if axis == inner else s // run for axis, s in enumerate(view.strides))


def _launch(plan: Plan, kernel: _Kernel, product: Product, target: View) -> None:
    a, b = product.a or product.b, product.b
    a_strides, b_strides = (
        _strides_in_runs(x, *run) for x, run in zip((a, b), kernel.runs, strict=True)
    )
    batches = (
        axes_table(b.shape[:-2], a_strides[:-2], b_strides[:-2])
        if b.ndim > 3
        else np.uint64(a_strides[0] | b_strides[0] << 32)
    )
    count = product.batch * ceil_div(product.depth, kernel.span) * kernel.items
    products = product.batch * product.rows * product.columns * product.depth
    for first, end, work in portions(plan, count, products):
        plan.launch(
            kernel.shader,
            ceil_div(end - first, kernel.items_per_group),
            work=work,
            BATCH_TABLE=b.ndim > 3,
            PREFIX=product.prefix is not None,
            a=product.a,
            b=b,
            batches=batches,
            a_strides={"line": a_strides[-2], "k": a_strides[-1]},
            b_strides={"line": b_strides[-2], "k": b_strides[-1]},
            rows=product.rows,
            columns=product.columns,
            depth=product.depth,
            prefix=product.prefix or 0,
            span=kernel.span,
            first=first,
            end=end,
            **source_constants(b.dtype),
            **kernel.options,
            **product.epilogue.fields(target, kernel.lanes),
        )
