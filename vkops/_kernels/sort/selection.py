"""Order statistics and partitions of rows, for bool and real dtypes, with no full sort.

An MSD radix select (Alabi and others, 2012) finds the values of some ranks, reading a row once for
each byte of its dtype. One pass of the radix sort then partitions the row around those.
"""

from typing import Any

import vkops as vk
from vkops import _dtypes
from vkops._array import Array
from vkops._core.plan import Plan, fresh
from vkops._core.primitive import Primitive
from vkops._core.vjp import Vjp
from vkops._kernels.elementwise.mapping import as_contiguous, assign, zeros
from vkops._kernels.indexing.scatter import SCATTER, SCATTER_ADD
from vkops._kernels.indexing.selection import Indexing
from vkops._kernels.sort.radix import (
    ASCENDING,
    DIGIT_BITS,
    MAX_SELECTED,
    SELECTIVITY,
    Order,
    Sorted,
    allocated,
    infer_rows,
    radix_pass,
    row_fields,
)
from vkops._layout import View, ceil_div
from vkops._runtime.device import Device

# The most ranks that a workgroup looks for at once, and the most elements that it reads.
MAX_TARGETS = 8
CHUNK = 16384
# The most that a partition's 4-bit digit tells apart.
MAX_PIVOTS = 7
# A sort is faster for more ranks than these, and in shorter rows.
MAX_RANKS = 32
MIN_ROW = 1024
MIN_PARTITIONED_ROW = 2048
# Up to so many, top-k is faster by the selection in chunks that `sort_rows` has.
FEW_KEPT = 2048


def selection_pays(length: int, ranks: int) -> bool:
    """Whether SELECT is faster than a sort."""
    return 0 < ranks <= MAX_RANKS and length >= MIN_ROW * ceil_div(ranks, MAX_TARGETS) ** 2


def partition_pays(length: int, pivots: int) -> bool:
    """Whether SELECT and PARTITION are faster than a sort."""
    return 0 < pivots <= MAX_PIVOTS and length >= MIN_PARTITIONED_ROW


def keep_first_pays(device: Device, rows: View, order: Order, keep: int) -> bool:
    """Whether `keep_first` is faster than `sort_rows` alone, whose chunks grow with `keep`."""
    length = rows.shape[-1]
    if not (rows.size and FEW_KEPT < keep <= length // SELECTIVITY):
        return False
    idles = keep > MAX_SELECTED or rows.size // length < device._profile.cores
    return idles and order.descending == order.nan_first


def _infer_select(device: Device, rows: View, ranks: View) -> View:
    return fresh((*rows.shape[:-1], ranks.shape[-1]), rows.dtype)


def _select(plan: Plan, rows: View, ranks: View) -> View:
    """What a sort would put at int32 `ranks` of the last axis. They broadcast along the others."""
    values = plan.allocate(_infer_select(plan.device, rows, ranks))
    if not values.size:
        return values
    length, wanted, steps = rows.shape[-1], ranks.shape[-1], rows.dtype.itemsize
    count, is_shared = rows.size // length, ranks.size == wanted
    targets = next((each for each in (1, 2, 4) if wanted <= each), MAX_TARGETS)
    batches, chunks = ceil_div(wanted, targets), ceil_div(length, CHUNK)
    fields: dict[str, Any] = row_fields(as_contiguous(plan, rows), ASCENDING) | {
        "TARGETS": targets,
        "ranks": as_contiguous(plan, ranks if is_shared else ranks.broadcast_to(values.shape)),
        "wanted": wanted,
        "rank_stride": 0 if is_shared else wanted,
        "batches": batches,
        "chunk": ceil_div(length, chunks),
    }
    fields |= dict.fromkeys(("old_counts", "old_searches", "new_counts", "new_searches", "values"))

    def launch(first: int, last: int, chunks: int, **arrays: Any) -> None:
        read = (min(last + 1, steps) - first) * batches * rows.size * rows.dtype.itemsize
        plan.launch(
            "sort/ranks",
            count * batches * chunks,
            traffic=read + (4 * count * batches * targets << DIGIT_BITS),
            first_step=first,
            last_step=last,
            chunks=chunks,
            **(fields | arrays),
        )

    if chunks == 1:
        launch(0, steps, 1, values=values)
        return values
    counts = zeros(plan, (steps, count * batches * targets << DIGIT_BITS), _dtypes.uint32)
    old: dict[str, View] = {}
    for step in range(steps):
        sums = counts.sliced(0, step, 1)
        searches = plan.empty((count * batches * targets, 4), _dtypes.uint32)
        launch(step, step, chunks, new_counts=sums, new_searches=searches, **old)
        old = {"old_counts": sums, "old_searches": searches}
    launch(steps, steps, 1, values=values, **old)
    return values


def _select_vjp(g: Array, rows: Array, ranks: Array) -> Array:
    gradient, how = vk.zeros_like(rows), Indexing("order_statistics", (rows.ndim - 1,), None)
    SCATTER_ADD.results(gradient, g, vk.take_along_axis(vk.argsort(rows), ranks), how=how)
    return gradient


def _infer_partition(device: Device, rows: View, pivots: View, **wanted: Any) -> tuple[View, ...]:
    return tuple(filter(None, infer_rows(rows, **wanted)))


def _partition(plan: Plan, rows: View, pivots: View, **wanted: Any) -> tuple[View, ...]:
    """Orders each row, stably, by how its elements compare with its pivots alone.

    The params are `values` and `indices`, as for `sort_rows`.
    """
    result = allocated(plan, infer_rows(rows, **wanted))
    if rows.size:
        rows, pivots = as_contiguous(plan, rows), as_contiguous(plan, pivots)
        radix_pass(plan, rows, None, ASCENDING, result, pivots=pivots)
    return tuple(filter(None, result))


def _partition_vjp(g: Array, rows: Array, pivots: Array) -> Array:
    places = PARTITION(rows, pivots, values=False, indices=_dtypes.int32)
    gradient = vk.zeros_like(rows)
    SCATTER.results(
        gradient, g, places, how=Indexing("partition", (rows.ndim - 1,), None), distinct=True
    )
    return gradient


def keep_first(plan: Plan, elements: View, order: Order, keep: int) -> tuple[View, View]:
    """What a stable sort would put first in each row, with ties in their old order; and indices.

    The order must count NaN as larger than any number.
    """
    elements, length = as_contiguous(plan, elements), elements.shape[-1]
    rank = plan.empty((1,), _dtypes.int32)
    assign(plan, [rank], [_dtypes.int32.type(length - keep if order.descending else keep - 1)])
    pivots = _select(plan, elements, rank)
    shape = (*elements.shape[:-1], keep)
    values, indices = plan.empty(shape, elements.dtype), plan.empty(shape, _dtypes.uint32)
    radix_pass(plan, elements, None, order, Sorted(values, indices), pivots=pivots)
    return values, indices


SELECT = Primitive(
    "order_statistics", _select, infer=_infer_select, vjp=Vjp("rows ranks", rows=_select_vjp)
)
PARTITION: Primitive = Primitive(
    "partition", _partition, infer=_infer_partition, vjp=Vjp("rows pivots", rows=_partition_vjp)
)
