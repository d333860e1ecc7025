"""Writes or adds values to the elements that index arrays pick, with the same result on every run.

Where two places may pick one element and their order matters, each gets that element's key.
The places then claim their key in a table, or add to its exact accumulator; or, if the keys are too
many for that, they are sorted by key for a segmented reduction (reduce by key). No atomic is a
float's.
"""

import math
from collections.abc import Sequence
from typing import Any

import vkops as vk
from vkops import _dtypes
from vkops._array import Array
from vkops._core.expression import Expr, cast
from vkops._core.indexer import axes_table, divisor
from vkops._core.plan import Plan
from vkops._core.primitive import Primitive
from vkops._core.vjp import ComplexVjp
from vkops._dtypes import NAMES, DType, accumulator_of, int32
from vkops._kernels.elementwise.gradients import same
from vkops._kernels.elementwise.mapping import copy, evaluate, zeros
from vkops._kernels.indexing import gather
from vkops._kernels.indexing.atomic_extremes import fits_atomics, keep_extremes
from vkops._kernels.indexing.buckets import fits_buckets, write_by_buckets
from vkops._kernels.indexing.exact_sums import add_exactly, adding_to, fits_accumulators
from vkops._kernels.indexing.selection import (
    Indexing,
    Rows,
    Selection,
    accumulate,
    check_only,
    claim,
    picked_shape,
    select,
    visit,
    widened,
)
from vkops._kernels.reduce.combining import Combiner, as_bits, identity
from vkops._kernels.sort.radix import sort_rows
from vkops._layout import Shape, View, ceil_div
from vkops._runtime.device import Device
from vkops._runtime.kernel import workgroup_of
from vkops._runtime.launch import SECTOR

# The neighbouring entries that an invocation of shaders/indexing/runs.comp sums.
LANES = 16
# Writes need no long runs, and keep fewer values in registers.
WRITE_LANES = 4
# A table of claims is used if it has at most this many keys for each entry.
KEYS_PER_ENTRY = 4


def _checked_shape(x: View, values: Expr, indices: Sequence[View], how: Indexing) -> Shape:
    """The shape of what is picked, to which the values must broadcast."""
    shape = picked_shape(x, indices, how)
    if isinstance(values, View):
        values.broadcast_to(shape, how.op)
    return shape


def _infer(
    device: Device, x: View, values: Expr, *indices: View, how: Indexing, **params: Any
) -> tuple[()]:
    _checked_shape(x, values, indices, how)
    return ()


def scatter(
    plan: Plan, x: View, values: Expr, *indices: View, how: Indexing, distinct: bool = False
) -> tuple[()]:
    """Write the values, broadcast and cast. Of those for one element, the last in C order wins.

    `distinct` promises that no element is picked twice. A bad index is skipped, and reported.
    """
    selection = select(x, indices, how, _checked_shape(x, values, indices, how))
    source = _spread(plan, cast(values, x.dtype), selection)
    if not source.size:
        check_only(plan, x, indices, how)
    elif distinct or not any(source.strides[axis] for axis in _entry_axes(selection)):
        visit(plan, "scatter", *widened(selection, source), source=source, target=x)
    else:
        _keep_last(plan, *widened(*_in_rows(plan, selection, source)))
    return ()


def scatter_add(
    plan: Plan, x: View, values: Expr, *indices: View, how: Indexing, op: Combiner = "add"
) -> tuple[()]:
    """Add the values, broadcast and cast, or combine them by `op`.

    A bad index is skipped, and reported.
    """
    selection = select(x, indices, how, _checked_shape(x, values, indices, how))
    source = _spread(plan, _summands(values, x.dtype), selection)
    if not source.size:
        check_only(plan, x, indices, how)
    elif op == "add" and x.dtype.kind in "iu" and x.dtype.itemsize >= 4:
        accumulate(plan, "offer_values", "sum", selection, source, x)
    elif fits_atomics(op, x, source):
        keep_extremes(plan, op, selection, x, source)
    else:
        entries, rows = _keyed(*_in_rows(plan, selection, source))
        if op == "add" and fits_accumulators(plan.device, rows):
            add_exactly(plan, entries, rows)
        else:
            _add_runs(plan, rows, *_sorted_keys(plan, entries, rows), op)
    return ()


def add_sorted(
    plan: Plan, x: View, values: View, keys: View, order: View | None = None, first_key: int = 0
) -> None:
    """Add `values[order[i]]` to `x[keys[i] - first_key]`, for ascending keys that are in range.

    The keys and the order are words of 4 bytes, contiguous and aligned.
    """
    if values.size:
        rows = Rows(values, x, x.strides[1:], first_key + x.shape[0], first_key, x.strides[0])
        _add_runs(plan, rows, keys, order, "add")


def _summands(values: Expr, dtype: DType) -> Expr:
    """The values in `dtype`; or in float32, if `dtype` is float64 and that holds them."""
    stays_short = dtype == _dtypes.float64 and _dtypes.can_cast(values.dtype, _dtypes.float32)
    return cast(values, _dtypes.float32 if stays_short else dtype)


def _spread(plan: Plan, node: Expr, selection: Selection) -> View:
    """The values in memory, in the selection's shape."""
    view = node if isinstance(node, View) else evaluate(plan, node)
    return view.broadcast_to(selection.shape)


def _entry_axes(selection: Selection) -> list[int]:
    """The axes along which two places may pick one element. The others are columns."""
    return [
        axis
        for axis, (size, stride) in enumerate(zip(selection.shape, selection.strides, strict=True))
        if size > 1 and (not stride or any(pick.indices.strides[axis] for pick in selection.picks))
    ]


def _in_rows(plan: Plan, selection: Selection, source: View) -> tuple[Selection, View]:
    """Both with the entries' axes first, and with the entries' values evenly spaced."""
    entry_axes = _entry_axes(selection)
    order = [*entry_axes, *(axis for axis in range(source.ndim) if axis not in entry_axes)]
    starts, source = source.transposed(entry_axes), source.transposed(order)
    evenly_spaced = starts.reshaped((starts.size,)) is not None
    return selection.along(order), source if evenly_spaced else copy(plan, source)


def _keyed(selection: Selection, source: View) -> tuple[Selection, Rows]:
    """From what `_in_rows` gives: the entries, whose shifted offsets are keys; and the rows."""
    entry_axes = _entry_axes(selection)
    column_axes = [axis for axis in range(source.ndim) if axis not in entry_axes]
    entries, columns = selection.along(entry_axes), selection.along(column_axes)
    step = math.gcd(*(stride for _, stride in entries.steps)) or 1
    entries = entries.in_units_of(step)
    spans = [(size - 1) * stride for size, stride in entries.steps]
    shift, no_key = -sum(span for span in spans if span < 0), sum(map(abs, spans)) + 1
    values = source.reshaped((math.prod(entries.shape), *columns.shape))
    assert values is not None
    return entries, Rows(values, selection.array, columns.strides, no_key, shift, step)


def _sorted_keys(plan: Plan, entries: Selection, rows: Rows) -> tuple[View, View | None]:
    """The entries' keys in order, and the entry that each came from."""
    keys = plan.empty((rows.entries,), _dtypes.uint32)
    fields = {"key_shift": rows.key_shift, "bad_key": rows.no_key}
    visit(plan, "write_keys", entries, keys, source=None, target=keys, **fields)
    ordered, order = sort_rows(plan, keys, indices=_dtypes.uint32, bits=rows.no_key.bit_length())
    assert ordered is not None
    return ordered, order


def _keep_last(plan: Plan, selection: Selection, source: View) -> None:
    entries, rows = _keyed(selection, source)
    no_sums: dict[str, Any] = {"zero": (), "partial_keys": None, "partial_sums": None}
    is_dense = rows.no_key <= KEYS_PER_ENTRY * rows.entries
    if is_dense and fits_buckets(plan.device, rows):
        write_by_buckets(plan, entries, rows)
    elif is_dense:
        claims = zeros(plan, (rows.no_key,), _dtypes.uint32)
        claim(plan, entries, rows, claims)
        _launch(plan, rows, None, claims, WRITE_LANES, links={"write": "keep_claimed"}, **no_sums)
    else:
        keys, order = _sorted_keys(plan, entries, rows)
        _launch(plan, rows, keys, order, WRITE_LANES, links={"write": "keep_last"}, **no_sums)


def _add_runs(plan: Plan, rows: Rows, keys: View, order: View | None, op: Combiner) -> None:
    """Sum each run of equal keys in a tree, and add the total to the target with one rounding."""
    dtype, chunks = rows.target.dtype, ceil_div(keys.size, LANES)
    summed = accumulator_of(dtype)
    links = {"write": "add_up", **adding_to(dtype, op)}
    if rows.values.dtype != summed:
        links["widen_value"] = f"to_{NAMES[summed]}_{NAMES[rows.values.dtype]}"
    partial_keys = partial_sums = None
    if chunks > 1:
        partial_keys = plan.empty((2 * chunks,), _dtypes.uint32)
        partial_sums = plan.empty((2 * chunks, *rows.columns), summed)
    _launch(
        plan,
        rows,
        keys,
        order,
        LANES,
        links=links,
        tags=_dtypes.features_of(dtype),
        SUM_SIZE=summed.itemsize,
        TARGET_SIZE=dtype.itemsize,
        zero=as_bits(_neutral_zero(summed) if op == "add" else identity(op, summed)),
        partial_keys=partial_keys,
        partial_sums=partial_sums,
    )
    if partial_keys and partial_sums:
        _add_runs(plan, rows._replace(values=partial_sums), partial_keys, None, op)


def _neutral_zero(dtype: DType) -> Any:
    """The zero that changes no sum, which for floats is the negative one."""
    return -dtype.type(0) if _dtypes.is_inexact(dtype) else dtype.type(0)


def _launch(
    plan: Plan, rows: Rows, keys: View | None, order: View | None, lanes: int, **fields: Any
) -> None:
    """Run over the sorted keys or, with none, over every key that there is."""
    count = rows.no_key if keys is None else keys.size
    chunks, columns = ceil_div(count, lanes), math.prod(rows.columns)
    plan.launch(
        "indexing/runs",
        ceil_div(chunks * columns, workgroup_of("indexing/runs", plan.device)),
        LANES=lanes,
        traffic=count * columns * SECTOR,
        VALUE_SIZE=rows.values.dtype.itemsize,
        keys=keys,
        rows=order,
        has_rows=order is not None,
        values=rows.values,
        target=rows.target,
        column_axes=axes_table(rows.columns, rows.values.strides[1:], rows.column_strides),
        columns=divisor(columns),
        count=count,
        chunks=chunks,
        no_key=rows.no_key,
        row_step=rows.values.strides[0],
        key_step=rows.key_step,
        key_shift=rows.key_shift,
        **fields,
    )


def _overwritten(g: Array, indices: Sequence[Array], how: Indexing) -> Array:
    gradient = vk.copy(g)
    SCATTER.results(gradient, g.dtype.type(0), *indices, how=how)
    return gradient


def _picked(g: Array, indices: Sequence[Array], how: Indexing) -> Array:
    return gather.GATHER(g, *indices, how=how)


def _written(g: Array, indices: Sequence[Array], how: Indexing, distinct: bool = False) -> Array:
    """Of the values for one element, only the last, which stayed, gets its gradient."""
    picked = _picked(g, indices, how)
    if distinct:
        return picked
    numbers = vk.reshape(vk.arange(picked.size, dtype=int32, device=g.device), picked.shape)
    winners = vk.empty_like(g, dtype=int32)
    SCATTER.results(winners, numbers, *indices, how=how)
    return vk.where(_picked(winners, indices, how) == numbers, picked, 0)


_WRITE_VJP = ComplexVjp("x values *indices", x=_overwritten, values=_written)
_ADD_VJP = ComplexVjp("x values *indices", x=same, values=_picked)
SCATTER: Primitive = Primitive("scatter", scatter, infer=_infer, vjp=_WRITE_VJP, writes=1)
SCATTER_ADD: Primitive = Primitive("scatter_add", scatter_add, infer=_infer, vjp=_ADD_VJP, writes=1)
