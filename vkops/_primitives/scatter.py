"""Writes or adds values to the elements that index arrays pick, with the same result on every run.

Where two places may pick one element and their order matters, they are sorted by that element.
"""

import math
from typing import Any, NamedTuple

from vkops import _dtypes
from vkops._dtypes import NAMES, DType
from vkops._layout import Shape, Strides, View, ceil_div
from vkops._primitives.apply import Primitive
from vkops._primitives.combining import accumulator_of, as_bits
from vkops._primitives.expression import Node, cast
from vkops._primitives.indexer import axes_table, divisor
from vkops._primitives.mapping import copy, evaluate
from vkops._primitives.plan import Plan
from vkops._primitives.selection import Indexing, Selection, select, visit, widened
from vkops._primitives.sort import sort_rows

# Of shaders/indexing/runs.comp.
WORKGROUP = 256
LANES = 16


def scatter(
    plan: Plan, x: View, values: Node, *indices: View, how: Indexing, distinct: bool = False
) -> tuple[()]:
    """Write the values, broadcast and cast. Of those for one element, the last in C order wins.

    `distinct` promises that no element is picked twice. A bad index is skipped, and reported.
    """
    selection = select(x, indices, how)
    source = _spread(plan, values, selection, how.op)
    if source.size:
        if distinct or not any(source.strides[axis] for axis in _entry_axes(selection)):
            visit(plan, "scatter", *widened(selection, source), source=source, target=x)
        else:
            runs = _sort_into_runs(plan, *widened(*_in_rows(plan, selection, source)))
            _launch(
                plan, runs, {"write": "keep_last"}, zero=(), partial_keys=None, partial_sums=None
            )
    return ()


def scatter_add(plan: Plan, x: View, values: Node, *indices: View, how: Indexing) -> tuple[()]:
    """Add the values, broadcast and cast. A bad index is skipped, and reported."""
    selection = select(x, indices, how)
    source = _spread(plan, values, selection, how.op)
    if not source.size:
        return ()
    if x.dtype.kind in "iu" and x.dtype.itemsize >= 4:
        visit(plan, "add_atomically", selection, source, source=source, target=x)
    else:
        _add_runs(plan, _sort_into_runs(plan, *_in_rows(plan, selection, source)))
    return ()


def _spread(plan: Plan, values: Node, selection: Selection, op: str) -> View:
    """The values in the array's dtype and the selection's shape."""
    node = cast(values, selection.array.dtype)
    view = node if isinstance(node, View) else evaluate(plan, node)
    return view.broadcast_to(selection.shape, op)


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


class _Runs(NamedTuple):
    """Entries, each of which takes a row of `values` to the row of `target` that its key names.

    That row starts at `(key - key_shift) * key_step`, and has the strides `column_strides`.
    """

    keys: View
    rows: View | None
    values: View
    target: View
    column_strides: Strides
    no_key: int
    key_shift: int
    key_step: int

    @property
    def columns(self) -> Shape:
        return self.values.shape[1:]

    @property
    def chunks(self) -> int:
        return ceil_div(self.keys.size, LANES)


def _sort_into_runs(plan: Plan, selection: Selection, source: View) -> _Runs:
    """The runs for a selection and values as `_in_rows` gives them."""
    entry_axes = _entry_axes(selection)
    column_axes = [axis for axis in range(source.ndim) if axis not in entry_axes]
    entries, columns = selection.along(entry_axes), selection.along(column_axes)
    step = math.gcd(*(stride for _, stride in entries.steps)) or 1
    entries = entries.in_units_of(step)
    spans = [(size - 1) * stride for size, stride in entries.steps]
    shift, no_key = -sum(span for span in spans if span < 0), sum(map(abs, spans)) + 1

    keys = plan.empty((math.prod(entries.shape),), _dtypes.uint32)
    visit(
        plan, "write_keys", entries, keys, source=None, target=keys, key_shift=shift, bad_key=no_key
    )
    ordered, rows = sort_rows(plan, keys, indices=_dtypes.uint32, bits=no_key.bit_length())
    values = source.reshaped((keys.size, *columns.shape))
    assert ordered is not None
    assert values is not None
    return _Runs(ordered, rows, values, selection.array, columns.strides, no_key, shift, step)


def _add_runs(plan: Plan, runs: _Runs) -> None:
    """Sum each run in a tree, and add the total to the target with one rounding."""
    dtype = runs.target.dtype
    summed = accumulator_of(dtype)
    links = {"write": "add_up", "add": f"add_{NAMES[summed]}"}
    casts = [("widen_value", runs.values.dtype, summed), ("widen_target", dtype, summed)]
    for hook, given, wanted in (*casts, ("narrow", summed, dtype)):
        if given != wanted:
            links[hook] = f"to_{NAMES[wanted]}_{NAMES[given]}"
    keys = sums = None
    if runs.chunks > 1:
        keys = plan.empty((2 * runs.chunks,), _dtypes.uint32)
        sums = plan.empty((2 * runs.chunks, *runs.columns), summed)
    _launch(
        plan,
        runs,
        links,
        tags=_dtypes.features_of(dtype),
        SUM_SIZE=summed.itemsize,
        TARGET_SIZE=dtype.itemsize,
        zero=as_bits(_neutral_zero(summed)),
        partial_keys=keys,
        partial_sums=sums,
    )
    if keys and sums:
        _add_runs(plan, runs._replace(keys=keys, rows=None, values=sums))


def _neutral_zero(dtype: DType) -> Any:
    """The zero that changes no sum, which for floats is the negative one."""
    return -dtype.type(0) if dtype.kind in "fc" else dtype.type(0)


def _launch(plan: Plan, runs: _Runs, links: dict[str, str], **fields: Any) -> None:
    columns = math.prod(runs.columns)
    plan.launch(
        "indexing/runs",
        ceil_div(runs.chunks * columns, WORKGROUP),
        links=links,
        LANES=LANES,
        VALUE_SIZE=runs.values.dtype.itemsize,
        keys=runs.keys,
        rows=runs.rows,
        has_rows=runs.rows is not None,
        values=runs.values,
        target=runs.target,
        column_axes=axes_table(runs.columns, runs.values.strides[1:], runs.column_strides),
        columns=divisor(columns),
        count=runs.keys.size,
        chunks=runs.chunks,
        no_key=runs.no_key,
        row_step=runs.values.strides[0],
        key_step=runs.key_step,
        key_shift=runs.key_shift,
        **fields,
    )


SCATTER = Primitive("scatter", scatter, writes=1)
SCATTER_ADD = Primitive("scatter_add", scatter_add, writes=1)
