"""The exact Euclidean distance transform, axis by axis (Saito and Toriwaki, 1994).

A cell's cost is its squared distance, in some unit, to the nearest background cell that differs
from it only on the axes done so far. Its site is that cell's index in C order.
"""

import math
from fractions import Fraction

import numpy as np

from vkops import _dtypes
from vkops._core.expression import Expr, call, cast, select
from vkops._core.indexer import divisor
from vkops._core.plan import Plan, fresh
from vkops._core.primitive import Primitive
from vkops._dtypes import NAMES, DType
from vkops._kernels.creation.ramp import iota
from vkops._kernels.elementwise.mapping import assign, copy
from vkops._kernels.reduce.combining import identity
from vkops._kernels.reduce.reductions import reduce
from vkops._kernels.reduce.scan import scan
from vkops._layout import Shape, View, ceil_div
from vkops._runtime.device import Device
from vkops._runtime.kernel import workgroup_of

# What one step down a search tree costs, in bytes of memory traffic.
STEP_WORK = 4
# The steps of Newton's method that a search takes before it bisects.
GUESSES = 10


def _results(
    device: Device, x: View, sampling: tuple[float, ...], distances: DType | None, indices: bool
) -> tuple[View, ...]:
    lengths = [] if distances is None else [fresh(x.shape, distances)]
    return (*lengths, _coordinates(x.shape)) if indices else tuple(lengths)


def _coordinates(shape: Shape) -> View:
    return fresh((len(shape), *shape), _dtypes.int32)


def _transform(
    plan: Plan, x: View, sampling: tuple[float, ...], distances: DType | None, indices: bool
) -> tuple[View, ...]:
    """Of a non-empty array: the distances if they have a dtype, and the indices if wanted."""
    real = plan.device._widest_float
    # Emulated costs would be slow, and a float32 distance has no room for their digits.
    narrow = plan.device._profile.emulates(real) and distances == _dtypes.float32 and not indices
    unit, weights = _weights(x.shape, sampling, _dtypes.float32 if narrow else real)
    costs, sites = _along_first_axis(plan, x, weights[0], indices)
    for axis in range(1, x.ndim):
        if x.shape[axis] > 1:
            costs, sites = _along(plan, axis, costs, sites, weights[axis])
    results = []
    if distances is not None:
        lengths = call("multiply", call("sqrt", cast(costs, real)), real.type(unit))
        results.append(copy(plan, cast(lengths, distances)))
    return (*results, _unravelled(plan, sites)) if sites else tuple(results)


def _weights(
    shape: Shape, sampling: tuple[float, ...], real: DType
) -> tuple[float, list[np.generic]]:
    """A unit of length, and the square of each axis's step in it: integers, if all costs fit."""
    steps = [Fraction(step) for step in sampling]
    unit = Fraction(
        math.gcd(*(step.numerator for step in steps)) or 1,
        math.lcm(*(step.denominator for step in steps)),
    )
    squares = [int(step / unit) ** 2 for step in steps]
    if sum(w * n * n for w, n in zip(squares, shape, strict=True)) < np.iinfo(np.uint32).max:
        return float(unit), [np.uint32(square) for square in squares]
    longest = max(sampling)
    return longest, [real.type((step / longest) ** 2) for step in sampling]


def _along_first_axis(
    plan: Plan, x: View, weight: np.generic, indices: bool
) -> tuple[View, View | None]:
    """The costs and the sites, from the last background row so far and the next one."""
    rows, columns = x.shape[0], x.size // x.shape[0]
    grid = x.reshaped((rows, columns)) or copy(plan, x).restrided((rows, columns), (columns, 1))
    row, none = iota(plan, rows).restrided((rows, 1), (1, 0)), np.int32(-2)
    # With no background at all, SciPy measures from one row before the first cell.
    starts = plan.empty((columns,), _dtypes.int32)
    full = reduce(plan, grid, "minimum", (0, 1), dtype=_dtypes.bool_)
    assign(plan, [starts], [none])
    assign(plan, [starts.sliced(0, 0, 1)], [select(full, np.int32(-1), none)])

    def rows_or(elsewhere: Expr) -> View:
        return copy(plan, select(cast(grid, _dtypes.bool_), elsewhere, row))

    def test(name: str, *args: Expr) -> Expr:
        return call(name, *args, dtype=_dtypes.bool_)

    above = scan(plan, "maximum", rows_or(starts), 0)
    below = scan(plan, "minimum", rows_or(np.int32(rows)).flipped(0), 0).flipped(0)
    closer = test("less", call("subtract", below, row), call("subtract", row, above))
    better = call("logical_or", test("equal", above, none), closer)
    nearest = select(call("logical_and", test("less", below, np.int32(rows)), better), below, above)
    gap = cast(call("subtract", row, nearest), weight.dtype)
    cost = call("multiply", call("multiply", gap, gap), weight)
    nodes = [select(test("equal", nearest, none), identity("minimum", weight.dtype), cost)]
    if indices:
        nodes.append(call("add", call("multiply", nearest, np.int32(columns)), iota(plan, columns)))
    results = [plan.empty(x.shape, node.dtype) for node in nodes]
    assign(plan, [each.restrided((rows, columns), (columns, 1)) for each in results], nodes)
    return results[0], results[1] if indices else None


def _along(
    plan: Plan, axis: int, costs: View, sites: View | None, weight: np.generic
) -> tuple[View, View | None]:
    """The costs and the sites with one more axis done."""
    size, levels = costs.shape[axis], (costs.shape[axis] - 1).bit_length()
    splits, least = plan.empty(costs.shape, _dtypes.uint32), plan.empty(costs.shape, costs.dtype)
    best_sites = sites and plan.empty(costs.shape, sites.dtype)
    for level in range(levels + 1):
        block, last = 1 << level, level == levels
        tasks = size if last else ceil_div(size - block, 2 * block)
        count = costs.size // size * tasks
        plan.launch(
            "regions/envelope",
            ceil_div(count, workgroup_of("regions/envelope", plan.device)),
            tags=[NAMES[costs.dtype]],
            links={"stage": "choose" if last else "split"},
            work=count * levels * (1 if last else 2 * level + 2) * STEP_WORK,
            ends_early=True,
            costs=costs,
            sites=sites if last else None,
            least=least if last else None,
            best_sites=best_sites if last else None,
            splits=splits,
            weight=weight,
            inner=divisor(math.prod(costs.shape[axis + 1 :])),
            tasks=divisor(tasks),
            size=size,
            block=block,
            count=count,
            has_sites=sites is not None,
            guesses=GUESSES,
        )
    return least, best_sites


def _unravelled(plan: Plan, sites: View) -> View:
    """The sites' coordinates, along a new first axis."""
    result = plan.allocate(_coordinates(sites.shape))
    for axis, (size, stride) in enumerate(zip(sites.shape, sites.strides, strict=True)):
        whole = call("floor_divide", sites, np.int32(stride))
        place = call("remainder", whole, np.int32(size)) if axis else whole
        assign(plan, [result.restrided(sites.shape, sites.strides, axis * sites.size)], [place])
    return result


DISTANCE_TRANSFORM = Primitive("ndimage_distance_transform", _transform, infer=_results, vjp=None)
