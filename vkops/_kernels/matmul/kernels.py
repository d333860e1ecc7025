"""Chooses the kernel for a batch of products, and launches it."""

import math
from typing import Any, NamedTuple

from vkops._core.indexer import axes_table
from vkops._core.plan import Plan
from vkops._dtypes import DType
from vkops._kernels.matmul import tiles
from vkops._kernels.matmul.epilogue import BUILDS, Epilogue, has_runs, source_constants, sum_dtype
from vkops._kernels.reduce.combining import power_of_two
from vkops._layout import ALIGNMENT, View, ceil_div
from vkops._runtime.kernel import workgroup_of
from vkops._runtime.launch import Scalar

# The loads that an invocation of shaders/matmul/gemv.comp makes at once.
AHEAD = 4
# The most loads for one invocation of it, which bounds the loop and the rounding error.
MAX_LOADS = 512
# The invocations that keep a core's memory requests flowing.
CORE_INVOCATIONS = 1024
# Up to so many multiply-adds for each core, waiting for memory once beats reusing what is loaded.
SMALL_WORK = 1 << 15
# Matrices with no more results than this would leave most of any tile empty.
FEW_RESULTS = 64
# With no more elements than this, a matrix that transforms many points would too.
TINY_MATRIX = 16
# About how many multiply-adds take as long as a byte of memory traffic: plain, and cooperative.
PRODUCTS_PER_BYTE, COOPERATIVE_PER_BYTE = 5, 24


class Product(NamedTuple):
    """Non-empty operands with the same batch axes, and no negative strides.

    Attributes:
        a: Its axes are [*batch, rows, depth]. None adds b's values up, as split-K's partial sums.
        b: Its axes are [*batch, columns, depth].
        batch: The number of products.
        epilogue: Its arrays' axes are [batch, rows, columns].
        prefix: How much of the depth is summed, if not all.
        conjugates: Whether a, and whether b, counts as its complex conjugate.
        triangle: 1 if only the upper triangle is wanted, and -1 if the lower. The 4 by 4 squares
            on the diagonal are stored whole.
    """

    a: View | None
    b: View
    batch: int
    rows: int
    columns: int
    depth: int
    epilogue: Epilogue
    prefix: Scalar | None = None
    conjugates: tuple[bool, bool] = (False, False)
    triangle: int = 0


class _Kernel(NamedTuple):
    shader: str
    split_depth: int
    lanes: int
    items: int  # tiles or teams, in one layer
    sums: int  # in an item
    items_per_group: int
    runs: tuple[tuple[int, bool], tuple[int, bool]]  # a's and b's: the length, and if along k
    options: dict[str, Any]


def multiply(plan: Plan, product: Product, target: View) -> None:
    """Store a product as [batch, rows, columns], contiguous unless its epilogue is in place."""
    kernel = _gemv(plan, product) if _suits_gemv(plan, product) else _tiled(plan, product)
    splits = ceil_div(product.depth, kernel.split_depth)
    if splits == 1:
        _launch(plan, kernel, product, target)
        return
    plain = Epilogue.plain(product.b.dtype)
    partials = plan.empty((product.batch, splits, product.rows, product.columns), plain.dtype)
    _launch(plan, kernel, product._replace(epilogue=plain), partials)
    add_up(plan, partials.transposed((1, 0, 2, 3)), product.epilogue, target, product.triangle)


def add_up(plan: Plan, partials: View, epilogue: Epilogue, target: View, triangle: int = 0) -> None:
    """Store the sum over the first axis of [splits, batch, rows, columns] through an epilogue."""
    splits, batch, rows, columns = partials.shape
    stacked = partials.transposed((1, 2, 3, 0)).reshaped((batch, rows * columns, splits))
    assert stacked is not None
    multiply(
        plan,
        Product(None, stacked, batch, rows, columns, splits, epilogue, triangle=triangle),
        target,
    )


def work_of_products(products: int, dtype: DType, cooperative: bool = False) -> int:
    """The time of so many multiply-adds, as `Plan.launch` takes it."""
    real = 4 * products if dtype.kind == "c" else products
    return real // (COOPERATIVE_PER_BYTE if cooperative else PRODUCTS_PER_BYTE)


def _suits_gemv(plan: Plan, product: Product) -> bool:
    results = product.rows * product.columns
    small = product.batch * results * product.depth <= SMALL_WORK * plan.device._profile.cores
    side = min(product.rows, product.columns)
    thin = min(side, product.depth) == 1 or side * product.depth <= TINY_MATRIX
    return product.a is None or small or thin or results <= FEW_RESULTS


def _along_k(view: View) -> bool:
    """Whether an operand's neighbours in memory are along the inner axis, and not its lines."""
    (lines, depth), (line_stride, k_stride) = view.shape[-2:], view.strides[-2:]
    return lines == 1 or line_stride == 0 or (depth > 1 and 0 < k_stride <= line_stride)


def _run(view: View, along_k: bool, wanted: int) -> int:
    """`wanted` if one load can bring that many elements; else 1."""
    fits = wanted * view.dtype.itemsize <= ALIGNMENT
    return wanted if fits and has_runs(view, -1 if along_k else -2, wanted) else 1


def _gemv(plan: Plan, product: Product) -> _Kernel:
    a, b, depth = product.a, product.b, product.depth
    workgroup = workgroup_of("matmul/gemv", plan.device)
    # With one column, the neighbouring sums are those of the batch.
    by_batch = product.columns == 1 and product.batch > 1
    along_k = _along_k(b.transposed([-3, -1]) if by_batch else b)
    k_run = min(_run(a, True, 4), _run(b, True, 4)) if a and along_k else 1
    lanes = 1 if along_k or product.columns % 4 else _run(b, False, 4)
    items = product.rows * product.columns // lanes
    loads = depth // k_run
    # The invocations for each sum that fill the device, and the least that use whole cache lines.
    wanted = ceil_div(plan.device._profile.cores * CORE_INVOCATIONS, product.batch * items)
    least = power_of_two(loads // AHEAD, 32) if along_k else 1
    side_by_side = product.batch if by_batch else product.columns // lanes
    most = workgroup // (1 if along_k else power_of_two(side_by_side, 8))
    team = power_of_two(min(max(wanted, ceil_div(loads, MAX_LOADS)), ceil_div(loads, AHEAD)), most)
    team = max(team, least)
    # A second launch pays only where it spares each invocation many loads.
    splits = max(
        ceil_div(loads, team * MAX_LOADS), min(wanted // team, loads // (team * 8 * AHEAD))
    )
    step = team * k_run * AHEAD
    options = {
        "tags": BUILDS[sum_dtype(b.dtype)],
        "K_RUN": k_run,
        "TEAM": team,
        "B_ALONG_K": along_k or team == 1,
        "SPLIT_K": a is None,
        # Only tiles touch these ahead, so here they would make another pipeline of the same code.
        "STREAMED_INPUTS": 0,
    }
    split_depth = ceil_div(depth, splits * step) * step
    runs = ((k_run, True), (k_run * lanes, lanes == 1))
    return _Kernel(
        "matmul/gemv", split_depth, lanes, items, lanes, workgroup // team, runs, options
    )


def _busy_shape(product: Product) -> tuple[int, int]:
    """The rows and columns of a whole result with about as many sums as are wanted."""
    rows, columns = product.rows, product.columns
    if product.triangle > 0:
        rows = min(rows, columns)
        return rows, columns - rows // 2
    if product.triangle < 0:
        columns = min(rows, columns)
        return rows - columns // 2, columns
    return rows, columns


def _tiled(plan: Plan, product: Product) -> _Kernel:
    device, a, b = plan.device, product.a, product.b
    assert a is not None
    support = tiles.cooperative_support(device, b.dtype)
    options: dict[str, Any]
    if support:
        shader, run, choices = "matmul/cooperative", 8, tiles.cooperative_tiles(device, support)
        options = {"tags": support.tags, "subgroup_size": support.subgroup_size}
    else:
        shader, run, choices = "matmul/tiled", 4, tiles.plain_tiles(device, sum_dtype(b.dtype))
        options = {"tags": BUILDS[sum_dtype(b.dtype)]}
    rows, columns = product.rows, product.columns
    tile, split_depth = tiles.choose_tile(
        device, choices, b.dtype, product.batch, *_busy_shape(product), product.depth
    )
    a_along_k, b_along_k = _along_k(a), _along_k(b)
    a_run, b_run = _run(a, a_along_k, run), _run(b, b_along_k, run)
    cut = product.prefix is not None
    options |= tiles.tile_constants(tile, support)
    options |= {
        "A_RUN": a_run,
        "B_RUN": b_run,
        "A_ALONG_K": a_along_k,
        "B_ALONG_K": b_along_k,
        "WHOLE_STEPS": not cut and product.depth % tile.depth == 0,
        "CUT_RUNS": cut,
    }
    items = ceil_div(rows, tile.rows) * ceil_div(columns, tile.columns)
    runs = ((a_run, a_along_k), (b_run, b_along_k))
    return _Kernel(shader, split_depth, 4, items, tile.rows * tile.columns, 1, runs, options)


def _strides_in_runs(view: View, run: int, along_k: bool) -> list[int]:
    strides = [stride // run for stride in view.strides]
    inner = -1 if along_k else -2
    strides[inner] = view.strides[inner]
    return strides


def _launch(plan: Plan, kernel: _Kernel, product: Product, target: View) -> None:
    a, b, batch, rows, columns, depth, epilogue, prefix, conjugates, triangle = product
    *a_batch, a_line, a_k = _strides_in_runs(a or b, *kernel.runs[0])
    *b_batch, b_line, b_k = _strides_in_runs(b, *kernel.runs[1])
    wide = has_runs(target, 2, kernel.lanes) if epilogue.in_place else columns % kernel.lanes == 0
    fields = epilogue.constants(kernel.lanes, wide)
    fields |= epilogue.operands(target)
    fields |= source_constants(b.dtype)
    fields |= kernel.options
    if tabled := len(b_batch) > 1:
        fields["batches"] = axes_table(b.shape[:-2], tuple(a_batch), tuple(b_batch))
    else:
        fields["batches"] = [a_batch[0], b_batch[0]]
    count = batch * ceil_div(depth, kernel.split_depth) * kernel.items
    products = batch * kernel.items * kernel.sums * depth
    if triangle:
        products = products * math.prod(_busy_shape(product)) // (rows * columns)
    plan.launch(
        kernel.shader,
        ceil_div(count, kernel.items_per_group),
        work=work_of_products(products, b.dtype, kernel.shader == "matmul/cooperative"),
        BATCH_TABLE=tabled,
        PREFIX=prefix is not None,
        CONJUGATE_A=conjugates[0],
        CONJUGATE_B=conjugates[1],
        TRIANGLE=triangle,
        a=a,
        b=b,
        a_strides={"line": a_line, "k": a_k},
        b_strides={"line": b_line, "k": b_k},
        rows=rows,
        columns=columns,
        depth=depth,
        prefix=prefix or 0,
        split_depth=kernel.split_depth,
        count=count,
        **fields,
    )
