"""What is found in a sorted row: the places of values, and its runs of equal elements."""

import math
from typing import Any

from vkops import _dtypes
from vkops._core.expression import Expr, cast
from vkops._core.plan import Plan, fresh
from vkops._core.primitive import Primitive
from vkops._dtypes import DType
from vkops._kernels.elementwise.mapping import as_contiguous
from vkops._kernels.sort.radix import ASCENDING
from vkops._layout import View, ceil_div
from vkops._runtime.device import Device
from vkops._runtime.kernel import workgroup_of
from vkops._runtime.launch import SECTOR


def _infer_search(
    device: Device, row: View, values: Expr, *, membership: bool = False, **params: Any
) -> View:
    return fresh(values.shape, _dtypes.bool_ if membership else device._default_int)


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
    If `row` has leading axes, `values` has the same, and each row is searched for its own.
    """
    elements, wanted = (as_contiguous(plan, cast(each, dtype)) for each in (row, values))
    result = plan.allocate(_infer_search(plan.device, row, values, membership=membership))
    part = _dtypes.real_dtype(dtype)
    plan.launch(
        "sort/search",
        ceil_div(result.size, workgroup_of("sort/search", plan.device)),
        traffic=result.size * row.shape[-1].bit_length() * SECTOR // 2,
        SIZE=part.itemsize,
        COMPLEX=dtype.kind == "c",
        MEMBERSHIP=membership,
        elements=elements,
        values=wanted,
        result=result,
        order=ASCENDING.fields(part),
        row_length=row.shape[-1],
        per_row=math.prod(values.shape[row.ndim - 1 :]),
        count=result.size,
        right=right,
        invert=invert,
        index_size=result.dtype.itemsize,
    )
    return result


def _infer_edges(device: Device, row: View, *, equal_nan: bool) -> View:
    return fresh(row.shape, _dtypes.bool_)


def _edges(plan: Plan, row: View, *, equal_nan: bool) -> View:
    """For each element, whether it begins a run."""
    edges = plan.allocate(_infer_edges(plan.device, row, equal_nan=equal_nan))
    plan.launch(
        "sort/edges",
        ceil_div(edges.size, workgroup_of("sort/edges", plan.device)),
        SIZE=row.dtype.itemsize,
        elements=as_contiguous(plan, row),
        edges=edges,
        order=ASCENDING.fields(row.dtype),
        row_length=row.size,
        equal_nan=equal_nan,
    )
    return edges


def _run_results(
    numbers: View, runs: int, firsts: DType | None, labels: DType | None, counts: DType | None
) -> dict[str, View | None]:
    """Each run's first place, each place's run, and each run's length, where a dtype is given."""
    wanted = {"firsts": (runs, firsts), "labels": (numbers.size, labels), "counts": (runs, counts)}
    return {
        name: None if dtype is None else fresh((size,), dtype)
        for name, (size, dtype) in wanted.items()
    }


def _infer_runs(
    device: Device, numbers: View, payload: View | None = None, **params: Any
) -> tuple[View, ...]:
    return tuple(filter(None, _run_results(numbers, **params).values()))


def _runs(
    plan: Plan, numbers: View, payload: View | None = None, **params: Any
) -> tuple[View, ...]:
    """A run-length encoding, whose params and results are those of `_run_results`.

    `numbers` is the running sum of the edges, and `runs` its last element. `payload` holds the
    elements' places before the sort.
    """
    results = {name: x and plan.allocate(x) for name, x in _run_results(numbers, **params).items()}
    fields: dict[str, Any] = {f"{k}_size": x.dtype.itemsize if x else 0 for k, x in results.items()}
    fields |= results
    plan.launch(
        "sort/runs",
        ceil_div(numbers.size, workgroup_of("sort/runs", plan.device)),
        numbers=numbers,
        payload=payload,
        has_payload=payload is not None,
        row_length=numbers.size,
        **fields,
    )
    return tuple(filter(None, results.values()))


SEARCH = Primitive("searchsorted", search, infer=_infer_search, vjp=None)
EDGES = Primitive("run_edges", _edges, infer=_infer_edges, vjp=None)
RUNS = Primitive("runs", _runs, infer=_infer_runs, vjp=None)
