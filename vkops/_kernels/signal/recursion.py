"""A recursive filter along the last axis, in parallel: its primitive, launches and gradient.

Blocks of samples are filtered from rest, a reduce-then-scan carries the states across them, and
each state's free response is added to its block.
"""

import functools
import math
from typing import Any

import vkops as vk
from vkops._array import Array
from vkops._core.indexer import axes_table, divisor
from vkops._core.plan import Plan, fresh
from vkops._core.primitive import Primitive
from vkops._core.vjp import ComplexVjp
from vkops._dtypes import DType
from vkops._kernels.elementwise.mapping import as_contiguous
from vkops._kernels.matmul.epilogue import BUILDS
from vkops._kernels.matmul.kernels import work_of_products
from vkops._kernels.signal.polyphase import PRODUCT_COST, is_emulated, lines_like, readable
from vkops._kernels.signal.systems import System
from vkops._kernels.signal.tables import BLOCK, RADIX, Places, table_of
from vkops._layout import View, ceil_div, memory_order
from vkops._runtime.device import Device
from vkops._runtime.kernel import workgroup_of
from vkops._tracing import state

# The outputs that an invocation takes, and the bytes of signal that a workgroup stages.
LANES = 8
TILE_BYTES = 8192


def run(system: System, x: Array, dtype: DType, start: Array | None = None) -> list[Array]:
    """The output for lines that are not empty and, if they have a first state, their last."""
    table, places = table_of(system, x.shape[-1], start is not None, dtype, x.device)
    starts = () if start is None else (start,)
    # Only the gradient needs the system. Without it, filters share plans, and none is kept alive.
    is_tracked = state.grad_enabled and any(each.requires_grad for each in (x, *starts))
    return RECURSION.results(
        x, table, *starts, places=places, system=system if is_tracked else None
    )


def _infer(device: Device, x: View, table: View, *starts: View, **_: Any) -> tuple[View, ...]:
    y = lines_like(x, x.shape[-1], table.dtype)
    return y, *(fresh(start.shape, table.dtype) for start in starts)


def _lower(
    plan: Plan, x: View, table: View, *starts: View, places: Places, **_: Any
) -> tuple[View, ...]:
    y, *ends = map(plan.allocate, _infer(plan.device, x, table, *starts))
    x, dtype, length = readable(plan, x, table.dtype), table.dtype, x.shape[-1]
    blocks = (*x.shape[:-1], ceil_div(length, BLOCK))
    states = plan.empty((*blocks, places.order), dtype)
    leap = BLOCK if length > BLOCK else 0
    strides = [(*each.strides[:-1], each.strides[-1] * leap) for each in (x, y)]
    strides += [states.strides[:-1], (*[0] * (x.ndim - 1), BLOCK)]
    order = memory_order(y)
    lanes = 2 if is_emulated(plan.device, dtype) else LANES
    widest = workgroup_of("signal/carries", plan.device)
    invocations = min(TILE_BYTES // dtype.itemsize // lanes, widest)
    launch = functools.partial(
        plan.launch,
        "signal/blocks",
        ceil_div(math.prod(blocks), invocations * lanes // BLOCK),
        tags=BUILDS[dtype],
        work=PRODUCT_COST // 2 * work_of_products(x.size * (places.order + BLOCK // 2), dtype),
        SOURCE_SIZE=x.dtype.itemsize,
        GROWS=places.factors > 0,
        BLOCK=BLOCK,
        LANES=lanes,
        INVOCATIONS=invocations,
        x=x,
        table=table,
        blocks=axes_table(*(tuple(each[axis] for axis in order) for each in (blocks, *strides))),
        x_step=x.strides[-1],
        y_step=y.strides[-1],
        count=math.prod(blocks),
        line_length=length,
        order=places.order,
        reach=places.reach,
        observe=places.observe,
        factors=places.factors,
        x_across=_lies_across(x),
        y_across=_lies_across(y),
    )
    launch(
        OUTPUTS=False,
        work=PRODUCT_COST * work_of_products(x.size * places.order, dtype),
        starts=None,
        ends=states,
        y=None,
    )
    start, end = (as_contiguous(plan, starts[0]), ends[0]) if starts else (None, None)
    _carry(plan, states, table, places, 0, start, end)
    launch(OUTPUTS=True, starts=states, ends=None, y=y)
    return y, *ends


def _lies_across(x: View) -> bool:
    """Whether another line is nearer in memory than the next sample."""
    others = zip(x.shape[:-1], x.strides, strict=False)
    return any(size > 1 and 0 < abs(stride) < abs(x.strides[-1]) for size, stride in others)


def _carry(
    plan: Plan,
    states: View,
    table: View,
    places: Places,
    level: int,
    start: View | None,
    end: View | None,
) -> None:
    """Replace what each step adds to the state with the state before that step."""
    *lines, length, order = states.shape
    groups, matrix = ceil_div(length, RADIX), places.powers + level * order * order
    count = math.prod(lines) * groups

    def launch(starts: View | None, ends: View | None, down: bool) -> None:
        plan.launch(
            "signal/carries",
            ceil_div(count, workgroup_of("signal/carries", plan.device) // order),
            tags=BUILDS[table.dtype],
            work=PRODUCT_COST * work_of_products(states.size * order, table.dtype),
            GROWS=places.factors > 0,
            table=table,
            starts=starts,
            states=states,
            ends=ends,
            team=divisor(order),
            groups=divisor(groups),
            count=count,
            line_length=length,
            radix=RADIX,
            matrix=matrix,
            last_matrix=matrix if end is None else places.last,
            factors=places.factors,
            down=down,
            has_starts=starts is not None,
            has_ends=ends is not None,
        )

    if groups > 1:
        totals = plan.empty((*lines, groups, order), table.dtype)
        launch(None, totals, down=False)
        _carry(plan, totals, table, places, level + 1, start, None)
        start = totals
    launch(start, end, down=True)


def _gradient(
    g_y: Array | None, g_end: Array | None, needs: set[str], x_view: View, system: System
) -> dict[str, Array]:
    """The adjoint system, run backwards in time."""
    given = g_end if g_y is None else g_y
    assert given is not None
    if g_y is None:
        g_y = vk.zeros(x_view.shape, given.dtype, device=given.device)
    if g_end is None and "start" in needs:
        g_end = vk.zeros((*x_view.shape[:-1], system.order), given.dtype, device=given.device)
    g_x, *g_start = run(system.adjoint, g_y[..., ::-1], given.dtype, g_end)
    return dict(zip(("x", "start"), (g_x[..., ::-1], *g_start), strict=False))


RECURSION = Primitive(
    "lfilter",
    _lower,
    infer=_infer,
    vjp=ComplexVjp("x table start -> y end", x=_gradient, table=None, start=_gradient),
)
