"""Bins between ascending edges: the bin of each value, and linear interpolation within it."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

import vkops as vk
from vkops import _dtypes
from vkops._array import Array
from vkops._core.expression import Expr, call, cast, select
from vkops._core.plan import Plan, fresh
from vkops._core.primitive import Primitive
from vkops._core.vjp import Vjp
from vkops._dtypes import NAMES, DType
from vkops._kernels.creation.ramp import iota
from vkops._kernels.elementwise.mapping import as_contiguous, evaluate
from vkops._layout import ALIGNMENT, View, ceil_div
from vkops._runtime.device import Device
from vkops._runtime.kernel import workgroup_of
from vkops._runtime.launch import SECTOR

# The values that an invocation searches for at once.
LANES = 4
# A guide table has so many cells for each bin, unless it would then serve too few values for each.
CELLS_PER_BIN = 2
VALUES_PER_CELL = 8
# As bytes of memory traffic: a step of a binary search; a search among even edges, and one that a
# guide table narrows; and the arithmetic on doubles of either.
STEP_WORK = 4
EVEN_WORK = 8
GUIDED_WORK = SECTOR
FLOAT64_WORK = 2


class Search(NamedTuple):
    """What a kernel that includes shaders/indexing/bins.glsl is launched with.

    Attributes:
        work: What `Plan.launch` is told for each value.
    """

    tags: frozenset[str]
    links: dict[str, str]
    fields: dict[str, Any]
    work: int


def search_among(plan: Plan, edges: View, x: View, even: bool) -> Search:
    """Prepare to find the bins of `x`, whose dtype is cast to that of the two or more edges.

    `even` promises that they ascend strictly, and that `EVEN_EDGES` made them with no less
    precision than they have.
    """
    dtype, bins = _compared(edges.dtype), edges.size - 1
    # The distance between two signed integers may need the sign's bit.
    distance = _dtypes.as_dtype(f"u{dtype.itemsize}") if dtype.kind == "i" else dtype
    links = {name: f"{name}_{NAMES[dtype]}" for name in ("less", "less_equal")}
    links |= {"subtract": f"subtract_{NAMES[distance]}"}
    links |= {"to_float": f"to_float32_{NAMES[distance]}"}
    fields: dict[str, Any] = {"EDGE_SIZE": dtype.itemsize, "bins": bins, "cells": bins}
    fields |= {"edges": as_contiguous(plan, cast(edges, dtype)), "guide": None}
    steps, even = bins.bit_length(), even and dtype == edges.dtype
    if even:
        fields["EVEN_DIGITS"] = _dtypes.limits_of(dtype).digits
    else:
        cells = max(1, min(CELLS_PER_BIN * bins, x.size // VALUES_PER_CELL))
        fields |= {"cells": cells, "guide": plan.empty((cells + 2,), _dtypes.uint32)}
        plan.launch(
            "indexing/guide",
            ceil_div(cells + 1, workgroup_of("indexing/guide", plan.device)),
            tags=_dtypes.features_of(dtype),
            links=links,
            work=cells * steps * STEP_WORK,
            accesses=cells * steps,
            **fields,
        )
    if x.dtype != dtype:
        links = links | {"widen": f"to_{NAMES[dtype]}_{NAMES[x.dtype]}"}
    work = EVEN_WORK if even else GUIDED_WORK
    return Search(_dtypes.features_of(dtype, x.dtype), links, fields, work)


def _compared(dtype: DType) -> DType:
    return _dtypes.uint8 if dtype.kind == "b" else _dtypes.accumulator_of(dtype)


def _map(plan: Plan, name: str, x: View, search: Search, result: View, **tables: View) -> None:
    fields: dict[str, Any] = dict.fromkeys(("heights", "slopes", "left", "right"))
    fields |= search.fields | tables
    lanes = 1 if plan.device._profile.emulates(result.dtype) else LANES
    plan.launch(
        "indexing/locate",
        ceil_div(x.size, lanes * workgroup_of("indexing/locate", plan.device)),
        tags=search.tags,
        links=search.links | {"map": name},
        work=x.size * search.work,
        float64_work=x.size * FLOAT64_WORK,
        SIZE=x.dtype.itemsize,
        RESULT_SIZE=result.dtype.itemsize,
        LANES=lanes,
        values=as_contiguous(plan, x, ALIGNMENT),
        result=result,
        count=x.size,
        **fields,
    )


def _infer_bins(device: Device, x: View, edges: View, even: bool = False) -> View:
    return fresh(x.shape, _dtypes.int32)


def find_bins(plan: Plan, x: View, edges: View, even: bool = False) -> View:
    """Each value's bin, or the number of bins if it is in none. The last has both of its edges."""
    result = plan.allocate(_infer_bins(plan.device, x, edges))
    if x.size:
        _map(plan, "find_bin", x, search_among(plan, edges, x, even), result)
    return result


def _infer_interp(device: Device, x: View, xp: View, *others: View) -> View:
    return fresh(x.shape, xp.dtype)


def _interp(plan: Plan, x: View, xp: View, fp: View, left: View, right: View) -> View:
    """For two points or more. All but `x` have one dtype, which is float32 or float64."""
    result = plan.allocate(_infer_interp(plan.device, x, xp))
    if x.size:
        bins = xp.size - 1
        rise, run = (call("subtract", v.sliced(0, 1, bins), v.sliced(0, 0, bins)) for v in (fp, xp))
        tables = {"heights": as_contiguous(plan, fp), "left": left, "right": right}
        tables["slopes"] = evaluate(plan, call("divide", rise, run))
        search = search_among(plan, xp, x, even=False)
        _map(plan, f"interpolate_{NAMES[xp.dtype]}", x, search, result, **tables)
    return result


def _interp_gradients(g: Array, x: Array, xp: Array, fp: Array, needs: set[str]) -> dict[str, Any]:
    """At a point the slope is that of the line to its right, and at the last, to its left."""
    bins = xp.size - 1
    found = FIND_BINS(x.detach(), xp.detach())
    inside, starts = found < bins, vk.minimum(found, bins - 1)
    run = vk.diff(xp)[starts]
    # Only a repeated last point makes a line with no width that has values.
    sloped = inside & (run != 0)
    run = vk.where(sloped, run, 1)
    share = vk.where(sloped, vk.where(sloped, x - xp[starts], 0) / run, 1)

    def shared_out(amounts: Array) -> Array:
        ends = vk.segment_sum(amounts * share, starts + 1, bins + 1)
        return vk.segment_sum(amounts * (1 - share), starts, bins + 1) + ends

    def along_x() -> Array:
        return g * (vk.where(sloped, vk.diff(fp)[starts], 0) / run)

    rules: dict[str, Callable[[], Array]] = {
        "x": along_x,
        "xp": lambda: -shared_out(along_x()),
        "fp": lambda: shared_out(vk.where(inside, g, 0)),
        "left": lambda: vk.sum(vk.where(x < xp[0], g, 0)),
        "right": lambda: vk.sum(vk.where(x > xp[-1], g, 0)),
    }
    return {name: rules[name]() for name in needs}


def _infer_edges(device: Device, *ends: Expr, bins: int, computed: DType, dtype: DType) -> View:
    return fresh((bins + 1,), dtype)


def _even_edges(plan: Plan, *ends: Expr, bins: int, computed: DType, dtype: DType) -> View:
    """With the roundings of `numpy.linspace` in `computed`.

    The ends are two scalars, or an array of two, which if they are equal move apart by 1.
    """
    if isinstance(pair := ends[0], View):
        first, last = (cast(pair.sliced(0, place, 1), computed) for place in (0, 1))
        equal = cast(call("equal", first, last, dtype=_dtypes.bool_), computed)
        half = call("multiply", equal, computed.type(0.5))
        ends = call("subtract", first, half), call("add", last, half)
    (first, last), index = ends, iota(plan, bins + 1)
    step = call("divide", call("subtract", last, first), cast(np.int32(bins), computed))
    values = call("add", call("multiply", cast(index, computed), step), first)
    is_last = call("equal", index, np.int32(bins), dtype=_dtypes.bool_)
    return evaluate(plan, cast(select(is_last, last, values), dtype))


_INTERP_OPERANDS = "x xp fp left right"
_INTERP_VJP = Vjp(_INTERP_OPERANDS, **dict.fromkeys(_INTERP_OPERANDS.split(), _interp_gradients))
INTERP = Primitive("interp", _interp, infer=_infer_interp, vjp=_INTERP_VJP)
FIND_BINS = Primitive("find_bins", find_bins, infer=_infer_bins, vjp=None)
EVEN_EDGES = Primitive("even_edges", _even_edges, infer=_infer_edges, vjp=None)
