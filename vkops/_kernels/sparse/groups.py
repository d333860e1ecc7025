"""Combines the values of a sparse array's entries in groups, by segmented reductions."""

import vkops as vk
from vkops import _dtypes
from vkops._array import Array
from vkops._core.expression import call, select
from vkops._core.plan import Plan, fresh
from vkops._core.primitive import Primitive
from vkops._core.vjp import HolomorphicVjp
from vkops._kernels.elementwise.mapping import assign
from vkops._kernels.indexing.scatter import SCATTER_ADD, add_sorted, scatter_add
from vkops._kernels.indexing.selection import Indexing
from vkops._kernels.reduce.combining import Combiner, identity
from vkops._kernels.sort.search import RUNS
from vkops._layout import View
from vkops._runtime.device import Device


def labels_of(numbers: Array, order: Array) -> Array:
    """Each entry's run, from 0 on."""
    return RUNS(numbers, order, runs=0, firsts=None, labels=_dtypes.int32, counts=None)


def group_sums(values: Array, labels: Array, count: int) -> Array:
    """[count, k]: the sum of the values [nnz, cells, k] of each group, which `labels` name."""
    if count == 1:
        return values.sum((0, 1), values.dtype)[None]
    rows = values[:, 0] if values.shape[1] == 1 else values.sum(1, values.dtype)
    sums = vk.zeros((count, rows.shape[1]), values.dtype, device=values.device)
    SCATTER_ADD.results(sums, rows, labels, how=Indexing("sum", (0,), 0, wraps=False))
    return sums


def spread_to_entries(results: Array, labels: Array) -> Array:
    """[nnz, 1, k]: the results of each entry's group."""
    return vk.take(results, labels, 0)[:, None]


def _infer_sums(device: Device, values: View, numbers: View, order: View, *, count: int) -> View:
    return fresh((count, *values.shape[1:]), values.dtype)


def sum_runs(plan: Plan, values: View, numbers: View, order: View, *, count: int) -> View:
    """The sum of each run of `values[order]`. `numbers` gives each place's run, from 1 to count."""
    result = plan.allocate(_infer_sums(plan.device, values, numbers, order, count=count))
    assign(plan, [result], [values.dtype.type(0)])
    add_sorted(plan, result, values, numbers, order, first_key=1)
    return result


def _sums_vjp(g: Array, numbers: Array, order: Array) -> Array:
    return vk.take(g, labels_of(numbers, order), 0)


def _infer_groups(
    device: Device, values: View, labels: View, implicit: View, *, op: Combiner
) -> View:
    return fresh((implicit.shape[0], values.shape[2]), values.dtype)


def reduce_groups(plan: Plan, values: View, labels: View, implicit: View, *, op: Combiner) -> View:
    """[count, k]: the values [nnz, cells, k] combined by `op`, for each of the entries' groups.

    A zero joins in where `implicit`, which is [count, 1], is positive.
    """
    dtype = values.dtype
    result = plan.allocate(_infer_groups(plan.device, values, labels, implicit, op=op))
    has_zero = call("greater", implicit, implicit.dtype.type(0), dtype=_dtypes.bool_)
    assign(plan, [result], [select(has_zero, dtype.type(0), identity(op, dtype))])
    each_cell = labels.restrided(values.shape[:2], (labels.strides[0], 0))
    scatter_add(plan, result, values, each_cell, how=Indexing(op, (0,), 0, wraps=False), op=op)
    return result


def _groups_vjp(
    g: Array, values: Array, labels: Array, implicit: Array, y: Array, op: Combiner
) -> Array:
    def total(terms: Array) -> Array:
        return group_sums(terms, labels, y.shape[0])

    def spread(results: Array) -> Array:
        return spread_to_entries(results, labels)

    if op != "multiply":
        # Cells that tie share the gradient equally, whether or not they have entries.
        chosen = (values == spread(y)) | vk.isnan(values)
        ties = total(vk.asarray(chosen, implicit.dtype)) + vk.where(y == 0, implicit, 0)
        return vk.where(chosen, spread(g / vk.where(ties > 0, ties, 1)), 0)
    # The product of the others: of those that are not zero, times that of those that are.
    is_zero = values == 0
    nonzeros, zeros_only = vk.where(is_zero, 1, values), vk.where(is_zero, values, 0)
    others = spread(g * FOLD(nonzeros, labels, implicit, op=op)) / nonzeros
    flags = vk.asarray(is_zero, _dtypes.int32)
    other_zeros = spread(total(flags)) - flags
    sole_zero = spread(total(zeros_only)) - zeros_only
    return others * vk.where(other_zeros == 0, 1, vk.where(other_zeros == 1, sole_zero, 0))


SUM_RUNS = Primitive(
    "sparse.coalesce",
    sum_runs,
    infer=_infer_sums,
    vjp=HolomorphicVjp("values numbers order", values=_sums_vjp),
)
FOLD: Primitive = Primitive(
    "sparse.reduce",
    reduce_groups,
    infer=_infer_groups,
    vjp=HolomorphicVjp("values labels implicit", values=_groups_vjp),
)
