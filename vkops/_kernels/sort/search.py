"""What is found in a sorted row: the places of values, and its runs of equal elements."""

from typing import Any

from vkops import _dtypes
from vkops._core.expression import Expr, cast
from vkops._core.plan import Plan
from vkops._core.primitive import Primitive
from vkops._dtypes import DType
from vkops._kernels.elementwise.mapping import as_contiguous
from vkops._kernels.sort.radix import ASCENDING, WORKGROUP
from vkops._layout import View, ceil_div


def search(
    plan: Plan,
    row: View,
    values: Expr,
    *,
    dtype: DType,
    right: bool = False,
    membership: bool = False,
    invert: bool = False,
) -> View:
    """For each value, the number of elements before it; or with `membership`, whether it is there.

    Both are cast to `dtype`. With `right`, equal elements count as before. NaN is never a member.
    """
    elements, wanted = (as_contiguous(plan, cast(each, dtype)) for each in (row, values))
    result = plan.empty(wanted.shape, _dtypes.bool_ if membership else plan.device._default_int)
    plan.launch(
        "sort/search",
        ceil_div(result.size, WORKGROUP),
        work=32 * result.size * row.size.bit_length(),
        SIZE=dtype.itemsize,
        MEMBERSHIP=membership,
        elements=elements,
        values=wanted,
        result=result,
        order=ASCENDING.fields(dtype),
        row_length=row.size,
        count=result.size,
        right=right,
        invert=invert,
        index_size=result.dtype.itemsize,
    )
    return result


def _edges(plan: Plan, row: View, *, equal_nan: bool) -> View:
    """For each element, whether it begins a run."""
    edges = plan.empty(row.shape, _dtypes.bool_)
    plan.launch(
        "sort/edges",
        ceil_div(edges.size, WORKGROUP),
        SIZE=row.dtype.itemsize,
        elements=as_contiguous(plan, row),
        edges=edges,
        order=ASCENDING.fields(row.dtype),
        row_length=row.size,
        equal_nan=equal_nan,
    )
    return edges


def _runs(
    plan: Plan,
    numbers: View,
    payload: View | None = None,
    *,
    runs: int,
    firsts: DType | None,
    labels: DType | None,
    counts: DType | None,
) -> tuple[View, ...]:
    """Each run's first place, each place's run, and each run's length, where a dtype is given.

    `numbers` is the running sum of the edges, and `runs` its last element. `payload` holds the
    elements' places before the sort.
    """
    wanted = {"firsts": (runs, firsts), "labels": (numbers.size, labels), "counts": (runs, counts)}
    fields: dict[str, Any] = {}
    for name, (size, dtype) in wanted.items():
        fields[name] = None if dtype is None else plan.empty((size,), dtype)
        fields[f"{name}_size"] = 0 if dtype is None else dtype.itemsize
    plan.launch(
        "sort/runs",
        ceil_div(numbers.size, WORKGROUP),
        numbers=numbers,
        payload=payload,
        has_payload=payload is not None,
        row_length=numbers.size,
        **fields,
    )
    return tuple(fields[name] for name in wanted if fields[name])


SEARCH = Primitive("searchsorted", search)
EDGES = Primitive("run_edges", _edges)
RUNS = Primitive("runs", _runs)
