"""Running sums, products and extremes along one axis, in a fixed order.

A long line takes a reduce-then-scan: its chunks' totals, the scan of those, and the chunks' scans.
"""

import math
from collections.abc import Sequence
from typing import Any

import vkops as vk
from vkops._array import Array
from vkops._core.expression import Expr, Listing, cast
from vkops._core.indexer import axes_table
from vkops._core.plan import Plan, fresh
from vkops._core.primitive import Primitive
from vkops._dtypes import NAMES, DType, accumulator_of, features_of
from vkops._kernels.elementwise.gradients import holomorphic, like
from vkops._kernels.elementwise.mapping import MIN_LANES, TUNED_SIZE, common_order, evaluate
from vkops._kernels.reduce.combining import (
    Combiner,
    as_bits,
    identity,
    power_of_two,
)
from vkops._layout import ALIGNMENT, View, ceil_div
from vkops._runtime.device import Device
from vkops._runtime.kernel import workgroup_of

# The elements that an invocation takes, and the most bytes that they may fill.
LANES = 8
RUN_BYTES = 32
# The most lines that a workgroup takes side by side, where those are neighbours in memory.
MAX_WIDTH = 32


def _infer(
    device: Device,
    x: Expr,
    axis: int,
    dtype: DType | None = None,
    include_initial: bool = False,
    **options: Any,
) -> View:
    shape = _replaced(x.shape, axis, x.shape[axis] + include_initial)
    return fresh(shape, x.dtype if dtype is None else dtype, _order(x))


def _order(x: Expr) -> Sequence[int]:
    return common_order(x.shape, Listing([x]).inputs)


def scan(
    plan: Plan,
    op: Combiner,
    node: Expr,
    axis: int,
    *,
    dtype: DType | None = None,
    exclusive: bool = False,
    include_initial: bool = False,
) -> View:
    """New memory with the running `op` of a node along an axis, laid out as the node is.

    Args:
        plan: The plan to add to.
        op: How two values combine.
        node: The values. A View is read in place, whatever its strides and dtype.
        axis: Counted from the front.
        dtype: What the values are cast to, and the result's dtype; the node's own if None.
        exclusive: Leave each element out of its own result, so that a line starts at the identity.
        include_initial: As `exclusive`, with one more element at the end, which is the total.
    """
    layout, order = _infer(plan.device, node, axis, dtype, include_initial), _order(node)
    dtype = layout.dtype
    if not isinstance(node, View) or dtype not in (node.dtype, accumulator_of(dtype)):
        node = evaluate(plan, cast(node, dtype))
    result = plan.allocate(layout)
    if result.size:
        source, target = node.transposed(order), result.transposed(order)
        _scan_into(plan, op, source, target, order.index(axis), exclusive or include_initial)
    return result


def _scan_into(
    plan: Plan, op: Combiner, source: View, target: View, axis: int, exclusive: bool
) -> None:
    running, length = accumulator_of(target.dtype), target.shape[axis]
    workgroup = workgroup_of("reduce/scan", plan.device)
    tuned = target.size >= TUNED_SIZE
    widest = max(source.dtype.itemsize, running.itemsize)
    lanes = max(MIN_LANES, power_of_two(length, min(LANES, RUN_BYTES // widest) if tuned else 1))
    width = power_of_two(math.prod(target.shape[axis + 1 :]), MAX_WIDTH)
    team = power_of_two(ceil_div(length, lanes), workgroup // width)
    span = team * lanes
    chunks = _replaced(target.shape, axis, ceil_div(length, span))
    totals = plan.empty(chunks, running) if length > span else None
    nowhere = (0,) * len(chunks)
    table = axes_table(
        chunks,
        *(_replaced(x.strides, axis, _chunk_stride(x, axis, span)) for x in (source, target)),
        totals.strides if totals else nowhere,
        _replaced(nowhere, axis, span),
    )
    links = {"combine": f"{op}_{NAMES[running]}"}
    for hook, given, wanted in ("widen", source.dtype, running), ("narrow", running, target.dtype):
        if given != wanted:
            links[hook] = f"to_{NAMES[wanted]}_{NAMES[given]}"

    def launch(carries: View | None, totals_only: bool) -> None:
        plan.launch(
            "reduce/scan",
            ceil_div(math.prod(chunks), workgroup // team),
            tags=features_of(source.dtype, running),
            links=links,
            work=4 * source.size,
            LANES=lanes,
            SOURCE_SIZE=source.dtype.itemsize,
            SIZE=running.itemsize,
            TARGET_SIZE=target.dtype.itemsize,
            WIDE_SOURCE=tuned and _has_wide_lines(source, axis, lanes),
            WIDE_TARGET=tuned and _has_wide_lines(target, axis, lanes),
            identity=as_bits(identity(op, running)),
            source=source,
            carries=carries,
            target=None if totals_only else target,
            totals=totals if totals_only else None,
            chunks=table,
            source_step=source.strides[axis],
            target_step=target.strides[axis],
            totals_step=totals.strides[axis] if totals else 0,
            count=math.prod(chunks),
            source_length=source.shape[axis],
            target_length=length,
            team=team,
            width=width,
            exclusive=exclusive,
            totals_only=totals_only,
        )

    if totals is None:
        launch(None, totals_only=False)
    else:
        launch(None, totals_only=True)
        launch(scan(plan, op, totals, axis), totals_only=False)


def _replaced(values: tuple[int, ...], axis: int, value: int) -> tuple[int, ...]:
    return (*values[:axis], value, *values[axis + 1 :])


def _chunk_stride(view: View, axis: int, span: int) -> int:
    """From one chunk of a line to the next, or 0 if the line has no elements there."""
    return view.strides[axis] * span if view.shape[axis] > span else 0


def _has_wide_lines(view: View, axis: int, lanes: int) -> bool:
    """Whether every line is contiguous, and aligned for loads of `lanes` elements."""
    nbytes = min(lanes * view.dtype.itemsize, ALIGNMENT)
    starts = (s for i, s in enumerate(view.strides) if i != axis and view.shape[i] > 1)
    aligned = view.is_aligned(nbytes) and all(s * view.dtype.itemsize % nbytes == 0 for s in starts)
    return aligned and view.strides[axis] == 1


def product_before(x: Array, axis: int) -> Array:
    """The product of the elements ahead of each one."""
    return SCAN(x, op="multiply", axis=axis, exclusive=True)


def _gradient(
    g: Array, x: Array, op: str, axis: int, exclusive: bool = False, include_initial: bool = False
) -> Array:
    g, length = vk.moveaxis(g, axis, 0), x.shape[axis]
    if include_initial or exclusive:
        g = g[1:] if include_initial else vk.concat([g[1:], vk.zeros_like(g[:1])])
    if op == "add":
        return vk.moveaxis(vk.cumulative_sum(g[::-1], axis=0)[::-1], 0, axis)
    if op != "multiply":
        raise RuntimeError(f"backward: a running {op} is not differentiable")
    # s[i] = g[i] + x[i + 1] s[i + 1], solved by recursive doubling (Kogge and Stone, 1973),
    # which needs no division by x.
    x = vk.moveaxis(like(x, g), axis, 0)
    factors, reach = x[1:], 1
    while reach < length:
        g = vk.concat([g[:-reach] + factors * g[reach:], g[-reach:]])
        factors, reach = factors[:-reach] * factors[reach:], 2 * reach
    return vk.moveaxis(g * product_before(x, 0), 0, axis)


SCAN = Primitive(
    "scan",
    lambda plan, x, op, **params: scan(plan, op, x, **params),
    infer=_infer,
    vjp=holomorphic(_gradient),
)
