"""SpMM, a CSR matrix times a dense one; and SDDMM, a dense product taken at a matrix's entries.

SpMM splits its work by nonzeros, and adds the carries of rows that cross workgroups in a further
launch, as merge-based SpMV does (Merrill and Garland, 2016).
"""

import functools
import operator
from typing import Any

from vkops import _dtypes
from vkops._array import Array
from vkops._array.derived import derived
from vkops._core.expression import cast
from vkops._core.plan import Plan, fresh
from vkops._core.primitive import Primitive
from vkops._core.vjp import HolomorphicVjp
from vkops._dtypes import NAMES, DType, accumulator_of
from vkops._kernels.elementwise.mapping import as_contiguous, assign, evaluate
from vkops._kernels.indexing.scatter import add_sorted
from vkops._kernels.reduce.combining import power_of_two
from vkops._kernels.sparse.csr import ToCsr
from vkops._layout import ALIGNMENT, View, ceil_div
from vkops._runtime.device import Device
from vkops._runtime.kernel import workgroup_of

# The entries that an invocation loads at once, and the most times that it does so.
LANES = 8
MAX_STEPS = 4
# Teams take more steps, up to a bound on their loop, where carries would outgrow this many sums.
CARRIED_SUMS = 1 << 26
LONGEST_LOOP = 4096
# The most columns in one load, and the most invocations side by side on a dense row.
MAX_RUN = 4
MAX_WIDTH = 32
# The runs that an invocation sums for an entry, until its team fills the workgroup.
SAMPLED_RUNS = 4
# The most columns that `sample` takes, which bounds its loop.
MAX_SAMPLED_COLUMNS = 1 << 20


def spmm(indices: Array, values: Array, dense: Array, height: int) -> Array:
    """[height, k]: a COO matrix times `dense`. Its CSR form is made once for these indices."""
    form = derived(ToCsr(height, LANES), indices)
    return PRODUCT(values, dense, indices, *(x for x in form if x is not None), height=height)


def sddmm(left: Array, right: Array, indices: Array) -> Array:
    """For each index (i, j), the dot product of left[i] and right[j]."""
    starts = range(0, max(1, left.shape[1]), MAX_SAMPLED_COLUMNS)
    blocks = (slice(start, start + MAX_SAMPLED_COLUMNS) for start in starts)
    parts = (SAMPLE(left[:, block], right[:, block], indices) for block in blocks)
    return functools.reduce(operator.add, parts)


def _infer_product(device: Device, values: View, dense: View, *form: View, height: int) -> View:
    return fresh((height, dense.shape[1]), dense.dtype)


def product(
    plan: Plan,
    values: View,
    dense: View,
    indices: View,
    columns: View,
    numbers: View,
    rows: View,
    order: View | None = None,
    *,
    height: int,
) -> View:
    """[height, k]: a sparse matrix times `dense`, which is [n, k] and of the values' dtype.

    `indices` is there for the gradient. The shader describes the operands after it.
    """
    result = _sums_for(plan, _infer_product(plan.device, values, dense, height=height))
    summed = result.dtype
    assign(plan, [result], [summed.type(0)])
    if result.size and values.size:
        arithmetic = _arithmetic(dense)
        runs = dense.shape[1] // arithmetic["RUN"]
        width = power_of_two(runs, MAX_WIDTH)
        # Only a wide team can take several steps, and leave its neighbours in the same cache lines.
        per_step = workgroup_of("sparse/product", plan.device) // width * LANES
        needed = ceil_div(values.size * dense.shape[1], per_step * CARRIED_SUMS)
        steps = min(max(min(width, MAX_STEPS), needed), LONGEST_LOOP)
        tiles = ceil_div(values.size, steps * per_step)
        blocks = ceil_div(runs, width)
        carries = plan.empty((tiles - 1, dense.shape[1]), summed) if tiles > 1 else None
        carry_rows = plan.empty((tiles - 1,), _dtypes.uint32) if tiles > 1 else None
        work = values.size * max(32, dense.shape[1] * dense.dtype.itemsize)
        plan.launch(
            "sparse/product",
            blocks * tiles,
            work=work,
            traffic=work,
            LANES=LANES,
            REORDERED=order is not None,
            columns=columns,
            numbers=numbers,
            rows=rows,
            order=order,
            values=as_contiguous(plan, values, 1 if order else ALIGNMENT),
            dense=as_contiguous(plan, dense, arithmetic["RUN"] * dense.dtype.itemsize),
            result=result,
            carries=carries,
            carry_rows=carry_rows,
            count=values.size,
            runs=runs,
            width=width,
            steps=steps,
            tiles=tiles,
            blocks=blocks,
            **arithmetic,
        )
        if carries and runs == 1:
            plan.launch(
                "sparse/carry",
                ceil_div(tiles - 1, workgroup_of("sparse/carry", plan.device)),
                carries=carries,
                rows=carry_rows,
                result=result,
                count=tiles - 1,
                **arithmetic,
            )
        elif carries and carry_rows:
            add_sorted(plan, result, carries, carry_rows)
    return _narrowed(plan, result, dense.dtype)


def _infer_sample(device: Device, left: View, right: View, indices: View) -> View:
    return fresh(indices.shape[:1], left.dtype)


def sample(plan: Plan, left: View, right: View, indices: View) -> View:
    """For each index (i, j), the dot product of left[i] and right[j], which are real floats."""
    result = _sums_for(plan, _infer_sample(plan.device, left, right, indices))
    if not (left.size and result.size):
        assign(plan, [result], [result.dtype.type(0)])
        return _narrowed(plan, result, left.dtype)
    arithmetic = _arithmetic(left)
    runs, run_bytes = left.shape[1] // arithmetic["RUN"], arithmetic["RUN"] * left.dtype.itemsize
    workgroup = workgroup_of("sparse/sample", plan.device)
    width = power_of_two(ceil_div(runs, SAMPLED_RUNS), workgroup)
    work = 2 * result.size * max(32, runs * run_bytes)
    plan.launch(
        "sparse/sample",
        ceil_div(result.size, workgroup // width),
        work=work,
        traffic=work,
        left=as_contiguous(plan, left, run_bytes),
        right=as_contiguous(plan, right, run_bytes),
        rows=indices.sliced(1, 0, 1),
        columns=indices.sliced(1, 1, 1),
        result=result,
        index_step=indices.strides[0],
        count=result.size,
        runs=runs,
        width=width,
        **arithmetic,
    )
    return _narrowed(plan, result, left.dtype)


def arithmetic_of(dtype: DType) -> dict[str, Any]:
    """The links and constants of shaders/sparse/numbers.glsl, for single elements."""
    summed = accumulator_of(dtype)
    links = {hook: f"{hook}_{NAMES[summed]}" for hook in ("add", "multiply")}
    if dtype != summed:
        links["widen"] = f"to_{NAMES[summed]}_{NAMES[dtype]}"
    return {"tags": _dtypes.features_of(dtype), "links": links, "SIZE": summed.itemsize}


def _arithmetic(dense: View) -> dict[str, Any]:
    """`arithmetic_of` for runs of a dense operand's columns."""
    fields, length = arithmetic_of(dense.dtype), dense.shape[1]
    run = min(length & -length, MAX_RUN, ALIGNMENT // fields["SIZE"])
    return fields | {"RUN": run, "OPERAND_SIZE": dense.dtype.itemsize}


def _sums_for(plan: Plan, result: View) -> View:
    """Memory for the sums that `_narrowed` turns into a result."""
    return plan.empty(result.shape, accumulator_of(result.dtype))


def _narrowed(plan: Plan, sums: View, dtype: DType) -> View:
    return sums if sums.dtype == dtype else evaluate(plan, cast(sums, dtype))


def _dense_vjp(g: Array, values: Array, indices: Array, dense_view: View) -> Array:
    return spmm(indices[:, ::-1], values, g, dense_view.shape[0])


PRODUCT: Primitive = Primitive(
    "sparse.matmul",
    product,
    infer=_infer_product,
    vjp=HolomorphicVjp(
        "values dense indices *form",
        values=lambda g, dense, indices: sddmm(g, dense, indices),
        dense=_dense_vjp,
    ),
)
SAMPLE: Primitive = Primitive(
    "sparse.sample",
    sample,
    infer=_infer_sample,
    vjp=HolomorphicVjp(
        "left right indices",
        left=lambda g, right, indices, left_view: spmm(indices, g, right, left_view.shape[0]),
        right=lambda g, left, indices, right_view: _dense_vjp(left, g, indices, right_view),
    ),
)
