"""The distinct values of one long row of 4- or 8-byte integers, in as few passes as they allow.

The caller reads the row's range, and only the bits of that are sorted. If they are more than
TOP_BITS, a radix sort takes the top ones and a rank sort does the rest. That short cut fails where
many distinct keys share their top bits, and says so.
"""

from typing import Any

from vkops._core.expression import Expr
from vkops._core.plan import Plan, fresh
from vkops._core.primitive import Primitive
from vkops._dtypes import int32
from vkops._kernels.elementwise.mapping import as_contiguous, assign
from vkops._kernels.reduce.reductions import reduce
from vkops._kernels.reduce.scan import scan
from vkops._kernels.sort.radix import (
    ASCENDING,
    DIGIT_BITS,
    allocated,
    infer_rows,
    radix_pass,
)
from vkops._layout import View, ceil_div
from vkops._runtime.device import Device
from vkops._runtime.kernel import workgroup_of

TOP_BITS = 32
# The most elements with the same top bits that the rank sort puts in order.
MAX_BUCKET = 256
# The elements that an invocation takes.
ITEMS = {"sort/spread": 16, "sort/settle": 4, "sort/distinct": 7}


def _tiles(shader: str, device: Device, row: View) -> int:
    return ceil_div(row.size, ITEMS[shader] * workgroup_of(shader, device))


def _launch(plan: Plan, shader: str, row: View, **fields: Any) -> None:
    fields |= {"SIZE": row.dtype.itemsize, "ITEMS": ITEMS[shader], "row_length": row.size}
    plan.launch(shader, _tiles(shader, plan.device, row), elements=row, **fields)


def _infer_spread(device: Device, row: View) -> View:
    return fresh((3,), row.dtype)


def _spread(plan: Plan, row: View) -> View:
    """The least element, the complement of the greatest, and the bit length of a small gap."""
    minima = plan.empty((_tiles("sort/spread", plan.device, row), 3), row.dtype)
    sign = ASCENDING.fields(row.dtype)["sign"]
    flip = [0, sign] if row.dtype.itemsize == 8 else [sign, 0]
    _launch(plan, "sort/spread", as_contiguous(plan, row), minima=minima, flip=flip)
    return reduce(plan, minima, "minimum", (0,), dtype=row.dtype)


def _infer_sort(
    device: Device, row: View, base: Expr, *, with_order: bool, **params: Any
) -> tuple[View, ...]:
    ends = fresh((_tiles("sort/distinct", device, row) + 1,), int32)
    return ends, *filter(None, infer_rows(row, indices=int32 if with_order else None))


def _sort(
    plan: Plan, row: View, base: Expr, *, bits: int, short_cut: bool, with_order: bool
) -> tuple[View, ...]:
    """A stable sort of integers that are less than 2^bits above the scalar `base`.

    Returns the running count of each tile's runs, then the sorted row, then the order if wanted.
    The count has one more element, which differs from the one before if the short cut has failed.
    """
    layout = infer_rows(row, indices=int32 if with_order else None)
    row, order, lowest = as_contiguous(plan, row), None, bits - TOP_BITS if short_cut else 0
    for first_bit in range(lowest, max(bits, 1), DIGIT_BITS):
        moved = allocated(plan, layout)
        radix_pass(plan, row, order, ASCENDING, moved, first_bit, base=base)
        row, order = moved.values or row, moved.indices
    tiles = _tiles("sort/distinct", plan.device, row)
    counts = plan.empty((tiles + 1,), int32)
    failed = counts.sliced(0, tiles, 1)
    assign(plan, [failed], [int32.type(0)])
    if short_cut:
        moved = allocated(plan, layout)
        _launch(
            plan,
            "sort/settle",
            row,
            work=2 * MAX_BUCKET * row.size,
            ends_early=True,
            MAX_BUCKET=MAX_BUCKET,
            payload=order,
            has_payload=with_order,
            values=moved.values,
            indices=moved.indices,
            failed=failed,
            base=base,
            first_bit=lowest,
        )
        row = moved.values or row
    _launch(plan, "sort/distinct", row, GATHER=False, counts=counts, ends=None, values=None)
    return scan(plan, "add", counts, 0), *filter(None, moved)


def _infer_distinct(device: Device, row: View, ends: View, *, runs: int) -> View:
    return fresh((runs,), row.dtype)


def _distinct(plan: Plan, row: View, ends: View, *, runs: int) -> View:
    """The first element of each run, given the results of SORT_INTEGERS and the count in them."""
    values = plan.allocate(_infer_distinct(plan.device, row, ends, runs=runs))
    _launch(plan, "sort/distinct", row, GATHER=True, counts=None, ends=ends, values=values)
    return values


SPREAD = Primitive("spread", _spread, infer=_infer_spread, vjp=None)
SORT_INTEGERS = Primitive("sort_integers", _sort, infer=_infer_sort, vjp=None)
DISTINCT = Primitive("distinct", _distinct, infer=_infer_distinct, vjp=None)
