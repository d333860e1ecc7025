"""Samples of a spline, and their gradients for its cells and for the positions.

The positions are an array of coordinates, or an affine map: one array, or a scalar for each entry.
Its row for an axis has the factors of the sample's indices, or under a diagonal map the one factor,
and then an offset, a lead and a tail. The last two only say how SciPy rounds: it adds the products
to the tail, and under a diagonal map adds the lead to the index first.
"""

import math
from collections.abc import Sequence
from typing import Any

import vkops as vk
from vkops import _dtypes
from vkops._array import Array
from vkops._core.interpreter import Operand
from vkops._core.plan import Plan, fresh
from vkops._core.primitive import Primitive
from vkops._core.vjp import Vjp
from vkops._dtypes import DType
from vkops._kernels.elementwise.mapping import TUNED_SIZE, as_contiguous, zeros
from vkops._kernels.indexing.scatter import scatter_add
from vkops._kernels.indexing.selection import Indexing
from vkops._kernels.interpolation.launches import EXTRAS, MAX_RUN, TILE_BITS, Sampling, Walk
from vkops._kernels.window.elements import conversions
from vkops._layout import ALIGNMENT, Shape, View, ceil_div
from vkops._runtime.device import Device
from vkops._runtime.launch import Scalar

# The taps of a sample in one launch, which bounds its loops.
TAPS_PER_LAUNCH = 1024
# The most taps that are unrolled for a sample, and about the most for a run of samples.
UNROLLED_TAPS, RUN_TAPS = 64, 128
# With a table, a sample's cost is its loads' latency, which more invocations hide best.
TABLED_RUN = 4
# A table of taps pays if it has so many samples for each 16 bytes.
SAMPLES_PER_LOAD = 8
# The gradient's terms that one scatter-add takes, unless there are more samples.
TERMS_PER_SCATTER = 1 << 24


def _samples(
    device: Device, *operands: View | Scalar, sampling: Sampling, dtype: DType, **options: Any
) -> View:
    return fresh(sampling.shape, dtype)


def copies_cells(source: DType, result: DType, order: int) -> bool:
    """Whether samples are cells as they stand. `cval` then has their dtype, and not the sums'."""
    return order == 0 and source == result


def _sample(
    plan: Plan,
    cells: View,
    cval: Scalar,
    *positions: View | Scalar,
    sampling: Sampling,
    dtype: DType,
    rounds: bool = False,
    slope_axis: int | None = None,
) -> View:
    """With `rounds`, an integer result is rounded and clamped, and not cast."""
    if not (count := math.prod(sampling.shape)):
        return plan.empty(sampling.shape, dtype)
    walk, real, row_taps = Walk(plan, cells, positions, sampling), sampling.real, sampling.order + 1
    rows, rows_per_launch = sampling.taps // row_taps, TAPS_PER_LAUNCH // row_taps
    verbatim = copies_cells(cells.dtype, dtype, sampling.order)
    emulated = real == _dtypes.float64 and "float64" not in plan.device.features
    tuned = count >= TUNED_SIZE and sampling.taps <= UNROLLED_TAPS and not emulated
    run_taps = RUN_TAPS * 4 // real.itemsize >> plan.device._profile.short_of_registers
    run = min(max(run_taps // sampling.taps, 1), MAX_RUN)
    limits = _dtypes.limits_of(dtype if rounds else _dtypes.bool_)

    def launch(
        shader: str, items: int, details: dict[str, int], is_last: bool = True, **fields: Any
    ) -> View:
        result = plan.empty(sampling.shape, dtype if is_last else real)
        walk.launch(
            shader,
            items,
            min(sampling.taps, TAPS_PER_LAUNCH),
            details | {"lowest": limits.min, "highest": limits.max, "slope_axis": slope_axis or 0},
            links={} if verbatim else conversions(cells.dtype, real, result.dtype),
            SIZE=cells.dtype.itemsize,
            RESULT_SIZE=result.dtype.itemsize,
            VERBATIM=verbatim,
            ROUNDS=rounds and is_last and not verbatim,
            SLOPE=slope_axis is not None,
            source=cells,
            target=result,
            cval=cval,
            gain=2.0**sampling.headroom if is_last else 1,
            **fields,
        )
        return result

    features = frozenset() if verbatim else _dtypes.features_of(cells.dtype, dtype)
    if tuned and slope_axis is None and (table := _tabulate(walk)):
        return launch(
            "interpolation/separable",
            min(run, TABLED_RUN),
            {},
            tags={"f64", "float64", *features} if real == _dtypes.float64 else {"f32"},
            INNER_ROWS=rows,
            FILLS=sampling.mode.extension == "constant" and not verbatim,
            extra=table,
        )
    tuned = tuned and all(cells.shape[axis] > row_taps for axis in sampling.axes)
    has_runs = tuned and sampling.form != "coordinates" and real == _dtypes.float32
    result: View | None = None
    for first in range(0, rows, rows_per_launch):
        result = launch(
            "interpolation/sample",
            run if has_runs else 1,
            {"first": first, "count": min(rows_per_launch, rows - first)},
            first + rows_per_launch >= rows,
            tags=walk.tags | features,
            INNER_ROWS=rows if tuned else 0,
            UNIT_STRIDE=tuned and cells.strides[sampling.axes[-1]] == 1,
            OVERHANG=not tuned,
            RUNS=has_runs,
            RESUME=result is not None,
            extra=result,
        )
    assert result is not None
    return result


def _tabulate(walk: Walk) -> View | None:
    """The taps of a diagonal map, as shaders/interpolation/tables.glsl has them, if that pays."""
    sampling, rank = walk.sampling, len(walk.sampling.axes)
    if sampling.form != "diagonal" or any(stride < 0 for stride in walk.cells.strides):
        return None
    longest, taps = max(sampling.shape[axis] for axis in sampling.axes), sampling.order + 1
    loads = ceil_div(taps * 2 * sampling.real.itemsize, ALIGNMENT)
    if rank * longest * loads * SAMPLES_PER_LOAD > math.prod(sampling.shape):
        return None
    longest += MAX_RUN << TILE_BITS
    table = walk.plan.empty((longest, rank, loads, ALIGNMENT // 4), _dtypes.uint32)
    unused: dict[str, Any] = {"source": None, "extra": None, "cval": (), "gain": 1}
    details = {"count": longest}
    walk.launch("interpolation/tabulate", 1, rank * taps, details, longest, target=table, **unused)
    return table


def _cells(device: Device, *operands: View | Scalar, sampling: Sampling, shape: Shape) -> View:
    return fresh(shape, sampling.real)


def _spread(
    plan: Plan, grad: View, *positions: View | Scalar, sampling: Sampling, shape: Shape
) -> View:
    """The transpose of sampling: each sample adds a term to each cell that it read."""
    result, real = zeros(plan, shape, sampling.real), sampling.real
    if not grad.size:
        return result
    walk, grad = Walk(plan, result, positions, sampling), as_contiguous(plan, grad)
    flat, how = result.restrided((result.size,), (1,)), Indexing("spread", (0,), 0, wraps=False)
    at_once = min(max(TERMS_PER_SCATTER // grad.size, 1), TAPS_PER_LAUNCH)
    for first in range(0, sampling.taps, at_once):
        taps = min(at_once, sampling.taps - first)
        keys, terms = (plan.empty((taps * grad.size,), each) for each in (_dtypes.int32, real))
        walk.launch(
            "interpolation/spread",
            1,
            taps,
            {"first": first, "count": taps},
            links=conversions(grad.dtype, real, real),
            SIZE=grad.dtype.itemsize,
            source=grad,
            target=terms,
            keys=keys,
            cval=(),
            gain=2.0**sampling.headroom,
        )
        scatter_add(plan, flat, terms, keys, how=how)
    return result


def _cells_vjp(
    g: Array, cells_view: View, positions: Sequence[Operand], sampling: Sampling
) -> Array:
    return SPREAD(g, *positions, sampling=sampling, shape=cells_view.shape)


def _positions_vjp(
    g: Array, cells: Array, cval: Operand, positions: Sequence[Array], sampling: Sampling
) -> Array:
    (given,) = positions
    if sampling.order == 0:
        return vk.zeros_like(given)
    options: dict[str, Any] = {"sampling": sampling, "dtype": sampling.real}
    slopes = (g * SLOPE(cells, cval, given, slope_axis=k, **options) for k in range(len(given)))
    if sampling.form == "coordinates":
        return vk.stack(list(slopes))
    axes = sampling.sample_axes(cells.ndim)
    moved_by = [(axis,) for axis in axes] if sampling.form == "diagonal" else [axes] * len(given)
    rows = vk.stack([_moments(*pair, given.dtype) for pair in zip(slopes, moved_by, strict=True)])
    return vk.pad(rows, ((0, 0), (0, EXTRAS - 1)))


def _moments(x: Array, axes: Sequence[int], dtype: DType) -> Array:
    """The sum of x times its index on each of the axes, and then its plain sum."""
    others = (tuple(k for k in range(x.ndim) if k != axis) for axis in axes)
    lines = [x.sum(each).astype(dtype) for each in others]
    moments = [(line * vk.arange(line.size, dtype=dtype, device=x.device)).sum() for line in lines]
    return vk.stack([*moments, lines[0].sum()])


_VJP = Vjp("cells cval *positions", cells=_cells_vjp, positions=_positions_vjp)
SAMPLE = Primitive("spline_sample", _sample, infer=_samples, vjp=_VJP)
SLOPE = Primitive("spline_slope", _sample, infer=_samples, vjp=None)
SPREAD = Primitive("spline_sample_backward", _spread, infer=_cells, vjp=None)
