"""The direct correlation of two arrays, of any dtype, rank and sizes."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from vkops._array import Array
from vkops._core.expression import cast
from vkops._core.indexer import divisor
from vkops._core.plan import Plan, fresh
from vkops._core.primitive import Primitive
from vkops._core.vjp import HolomorphicVjp
from vkops._dtypes import DType
from vkops._kernels.elementwise.mapping import as_contiguous, evaluate
from vkops._kernels.matmul.epilogue import BUILDS, source_constants, sum_dtype
from vkops._kernels.matmul.kernels import CORE_INVOCATIONS, work_of_products
from vkops._kernels.reduce.reductions import reduce
from vkops._layout import Shape, View, ceil_div, contiguous_strides
from vkops._runtime.device import Device
from vkops._runtime.kernel import workgroup_of

SHADER = "convolution/correlation"
# The fewest steps that repay a partial sum, and the most that an invocation takes in one launch.
MIN_STEPS = 16
MAX_STEPS = 512
# Below so many products, all sizes share one pipeline, with blocks of this many taps.
TUNED_PRODUCTS = 1 << 22
SMALL_BLOCK = 4
# The most results in a run and taps in a block, for sums of 4 bytes.
RUN, BLOCK = 8, 8
# Along the innermost axis an odd run spreads a subgroup's loads over the cache's banks. It scatters
# the stores, which takes so many taps for each of its results to repay.
ROW_RUNS = (3, 7)
TAPS_PER_RESULT = 8
# A load takes about as long as so many multiply-adds in a tile.
LOAD_COST = 4


class _Axis(NamedTuple):
    x_size: int
    v_size: int
    origin: int
    results: int

    @property
    def taps(self) -> int:
        """The most products that a result has."""
        return min(self.x_size, self.v_size)


def _infer(device: Device, x: View, v: View, origin: Shape, shape: Shape, dtype: DType) -> View:
    return fresh(shape, dtype)


def _tile(device: Device, axes: Sequence[_Axis], dtype: DType) -> tuple[int, int, int]:
    """The axis of the runs, their length, and the taps in a block. Axes are innermost first."""
    if device._profile.emulates(dtype):
        return 0, 1, 1
    if math.prod(each.results * each.taps for each in axes) < TUNED_PRODUCTS:
        return 0, 1, SMALL_BLOCK
    # A step makes about run + 2 * block loads, and those along the innermost axis cost double.
    shrink = 2 if sum_dtype(dtype).itemsize > 4 else 1
    repaid = math.prod(each.taps for each in axes) // TAPS_PER_RESULT | 1
    row_run, tiles = max(min(repaid, ROW_RUNS[1] // shrink), ROW_RUNS[0]), []
    for place, each in enumerate(axes):
        run = min(RUN // shrink if place else row_run, each.results)
        block = ceil_div(each.taps, ceil_div(each.taps, BLOCK // shrink))
        loads = (run + block - 1) * (1 if place else 2) + block
        tiles.append((loads / (run * block), place, run, block))
    return min(tiles)[1:]


def _correlate(plan: Plan, x: View, v: View, origin: Shape, shape: Shape, dtype: DType) -> View:
    """The sums of `x[origin + i + t] * v[t]` over t, for each i in `shape`. Nothing is empty."""
    x, v = (as_contiguous(plan, cast(each, dtype)) for each in (x, v))
    given = [_Axis(*each) for each in zip(x.shape, v.shape, origin, shape, strict=True)][::-1]
    axes = [each for each in given if each != (1, 1, 0, 1)] or given[:1]
    run_axis, run, block = _tile(plan.device, axes, dtype)
    runs, steps = [each.results for each in axes], [each.taps for each in axes]
    along = axes[run_axis]
    runs[run_axis] = ceil_div(along.results, run)
    steps[run_axis] = ceil_div(min(along.x_size + run - 1, along.v_size), block)
    table = [
        {
            "runs": divisor(runs[place]),
            "steps": divisor(steps[place]),
            "origin": each.origin,
            "x_size": each.x_size,
            "v_size": each.v_size,
            "count": each.results,
            "x_stride": math.prod(inner.x_size for inner in axes[:place]),
            "v_stride": math.prod(inner.v_size for inner in axes[:place]),
            "sum_stride": math.prod(inner.results for inner in axes[:place]),
        }
        for place, each in enumerate(axes)
    ]
    all_runs, all_steps, results = math.prod(runs), math.prod(steps), math.prod(shape)
    # Steps are split among layers only until the device is full, or until there is a partial sum
    # for each of its invocations and each element of the operands.
    full = plan.device._profile.cores * CORE_INVOCATIONS
    affordable = max((full + x.size + v.size) // results, 1)
    layers = min(ceil_div(all_steps, MIN_STEPS), ceil_div(full, all_runs), affordable)
    sums = plan.empty((layers, results), sum_dtype(dtype))
    constants: dict[str, Any] = source_constants(dtype)
    for launch in range(ceil_div(all_steps, layers * MAX_STEPS)):
        first = launch * layers * MAX_STEPS
        taken = min(layers * MAX_STEPS, all_steps - first)
        loads = all_runs * taken * (run + 2 * block)
        plan.launch(
            SHADER,
            ceil_div(layers * all_runs, workgroup_of(SHADER, plan.device)),
            tags=BUILDS[sums.dtype],
            work=work_of_products(all_runs * taken * run * block + LOAD_COST * loads, dtype),
            accesses=loads + sums.size,
            # Steps whose taps miss x are skipped.
            ends_early=any(each.origin < -each.x_size // 2 for each in axes),
            SUM_SIZE=sums.dtype.itemsize,
            RANK=len(axes),
            RUN_AXIS=run_axis,
            RUN=run,
            BLOCK=block,
            x=x,
            v=v,
            sums=sums,
            axes={"axis": table},
            results=results,
            layers=layers,
            first_step=first,
            end_step=first + taken,
            count=layers * all_runs,
            resume=int(launch > 0),
            **constants,
        )
    total = reduce(plan, sums, "add", (0,)) if layers > 1 else sums
    total = total.restrided(shape, contiguous_strides(shape))
    if dtype.kind in "iu" and dtype.itemsize == total.dtype.itemsize:
        return total.reinterpreted(dtype)
    return total if total.dtype == dtype else evaluate(plan, cast(total, dtype))


def _for_x(g: Array, v: Array, x_view: View, origin: Shape) -> Array:
    back = tuple(1 - taps - each for taps, each in zip(v.shape, origin, strict=True))
    flipped = v[(slice(None, None, -1),) * v.ndim]
    return CORRELATE(g, flipped, origin=back, shape=x_view.shape, dtype=g.dtype)


def _for_v(g: Array, x: Array, v_view: View, origin: Shape) -> Array:
    return CORRELATE(x, g, origin=origin, shape=v_view.shape, dtype=g.dtype)


CORRELATE: Primitive = Primitive(
    "correlate", _correlate, infer=_infer, vjp=HolomorphicVjp("x v", x=_for_x, v=_for_v)
)
