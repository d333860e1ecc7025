"""The Schur form of general matrices: balancing, Hessenberg reduction and shifted QR.

Matrices lie by rows with no gaps, and are changed in place. Balancing and QR are sequential, so one
workgroup takes each matrix. Their launches are as many as the worst case needs; each takes a
bounded number of turns from where the last stopped, and returns at once when nothing is left.
"""

from typing import Any, NamedTuple

from vkops import _dtypes
from vkops._core.expression import call, select
from vkops._core.plan import Plan
from vkops._kernels.creation.ramp import iota
from vkops._kernels.elementwise.mapping import assign, copy, zeros
from vkops._kernels.indexing.selection import wide_workgroup
from vkops._kernels.linalg.householder import compare_indices, form_q
from vkops._kernels.linalg.matrices import block, build_of, field_of, transpose
from vkops._kernels.linalg.qr import factor_panel
from vkops._kernels.linalg.scaling import largest_part
from vkops._kernels.matmul.kernels import work_of_products
from vkops._kernels.reduce.combining import power_of_two
from vkops._kernels.reduce.reductions import reduce
from vkops._layout import View, ceil_div
from vkops._runtime.kernel import workgroup_of
from vkops._runtime.launch import SECTOR, Report

# Workgroups come in these sizes, so that many sizes of matrix share a pipeline.
WORKGROUPS = (32, 128, 512)
# The bytes that a core moves while it waits once for memory, and in the longest launch.
WAIT, CORE_WORK = 1 << 14, 1 << 29
# A step of a sweep is about 60 operations in a row. On emulated doubles, that is so many waits.
EMULATED_WAITS = 32
# The turns of all of an invocation's loops in one launch, and the operations on doubles in each.
LOOP_TURNS, LOOP_OPERATIONS = 1 << 15, 32
# Balancing may stop after so many passes over the rows. Few matrices need more than ten.
BALANCING_PASSES = 128
# The QR sweeps that are allowed for each eigenvalue, and besides. About three are usual.
SWEEPS_EACH, SPARE_SWEEPS = 30, 300
# After so many sweeps without an eigenvalue, small ones lose their claim to relative accuracy.
STALLED = 50
# The side of the window of shaders/linalg/eig/sweep.comp, and what an invocation loads at once.
WINDOW, SMALL_WINDOW, AHEAD_BYTES = 32, 24, 32
# The least elements of a line for each invocation of shaders/linalg/eig/reflect.comp.
REFLECTED = 4


class Balancing(NamedTuple):
    """For each row of the balanced matrices: which it was, and by which power of two it shrank."""

    origins: View
    exponents: View


class _Turn(NamedTuple):
    """The cost of one turn of a workgroup: waits for memory, loop turns, and multiply-adds."""

    waits: int
    loops: int
    products: int


def no_balancing(plan: Plan, batch: int, n: int) -> Balancing:
    origins = copy(plan, iota(plan, n).broadcast_to((batch, n)))
    return Balancing(origins, zeros(plan, (batch, n), _dtypes.int32))


def balance(plan: Plan, a: View) -> Balancing:
    """Permute and scale the matrices so that their eigenvalues are found more accurately."""
    batch, n, _ = a.shape
    counting, (origins, exponents) = iota(plan, n), no_balancing(plan, batch, n)
    is_nonzero = call("not_equal", a, a.dtype.type(0), dtype=_dtypes.bool_)
    couples = call("logical_and", is_nonzero, compare_indices("not_equal", counting, n, n))
    in_rows, in_columns = (
        reduce(plan, couples, "add", (axis,), dtype=_dtypes.int32) for axis in (2, 1)
    )
    isolated, progress = (zeros(plan, (batch, 2), _dtypes.int32) for _ in range(2))
    passes = ceil_div(n, _workgroup(plan, n))
    turn = _Turn(waits=6 * passes + n // 128, loops=4 * passes + 12, products=2 * n)
    counts = {"origins": origins, "in_rows": in_rows, "in_columns": in_columns}
    _iterate(plan, "isolate", a, n, turn, a=a, isolated=isolated, **counts)
    state = {"isolated": isolated, "exponents": exponents, "progress": progress}
    _iterate(plan, "balance", a, BALANCING_PASSES * n, turn, a=a, **state)
    return Balancing(origins, exponents)


def decompose(plan: Plan, a: View, vectors: bool, op: str) -> View | None:
    """Overwrite `a` with T, and return the unitary Z for which it was Z T Z^H.

    Without `vectors`, only T's diagonal blocks are right. No convergence is `op`'s LinAlgError.
    """
    z = plan.empty(a.shape, a.dtype, (0, 2, 1)) if vectors else None
    _reduce_to_hessenberg(plan, a, z)
    _reduce_to_schur(plan, a, z, op)
    return z


def _reduce_to_hessenberg(plan: Plan, a: View, z: View | None) -> None:
    """By one reflector at a time (LAPACK's gehd2)."""
    batch, n, _ = a.shape
    tau, counting = plan.empty((batch, max(n - 2, 0)), a.dtype), iota(plan, n)
    for j in range(n - 2):
        v, factor = block(a, (j + 1, n), (j, j + 1)), tau.sliced(1, j, 1)
        factor_panel(plan, v, factor)
        _reflect(plan, v, factor, transpose(block(a, (0, n), (j + 1, n))), transposed=True)
        _reflect(plan, v, factor, block(a, (j + 1, n), (j + 1, n)), transposed=False)
    if z:
        assign(plan, [z], [compare_indices("equal", counting, n, n)])
    if z and n > 2:
        form_q(plan, block(a, (1, n), (0, n - 2)), tau, block(z, (1, n), (1, n)))
    lower, is_reflector = a.sliced(1, 1, n - 1), compare_indices("greater", counting, n - 1, n)
    assign(plan, [lower], [select(is_reflector, a.dtype.type(0), lower)])


def _reduce_to_schur(plan: Plan, h: View, z: View | None, op: str) -> None:
    n, device, itemsize = h.shape[1], plan.device, h.dtype.itemsize
    fits = (WINDOW + 5) * WINDOW * itemsize <= device.limits["shared_memory"]
    window, workgroup = WINDOW if fits else SMALL_WINDOW, _workgroup(plan, n)
    steps, lines = min(window - 4, n), (2 if z else 1) * n
    passes, emulates = ceil_div(lines, workgroup), device._profile.emulates(h.dtype)
    turn = _Turn(
        waits=8 + steps * (EMULATED_WAITS if emulates else 1) + steps * lines * SECTOR // WAIT,
        loops=(5 + passes) * steps + 2 * ceil_div(window**2, workgroup) + 4 * passes,
        products=steps * (6 * lines + 32 * window),
    )
    # A sweep passes half of the rows on average, and its last window is seldom full.
    turns = (SWEEPS_EACH * n + SPARE_SWEEPS) * (n // (2 * steps) + 1)
    fields = {
        "WINDOW": window,
        "ITEMS": 1 if emulates else AHEAD_BYTES // itemsize,
        "progress": zeros(plan, (h.shape[0], 4), _dtypes.int32),
        "sizes": largest_part(plan, h, (1, 2)),
        "stalled": STALLED,
    }
    failure = Report(invalid=f"{op}: the eigenvalues did not converge")
    _iterate(plan, "sweep", h, turns, turn, failure, h=h, z=z, vectors=int(bool(z)), **fields)


def _workgroup(plan: Plan, n: int) -> int:
    size = next((size for size in WORKGROUPS if n <= size), WORKGROUPS[-1])
    return min(size, wide_workgroup(plan.device))


def _iterate(
    plan: Plan,
    kernel: str,
    matrices: View,
    total: int,
    turn: _Turn,
    failure: Report | None = None,
    /,
    **fields: Any,
) -> None:
    """Launch a kernel until it has had `total` turns. The last launch may report a `failure`."""
    (batch, n, _), dtype, profile = matrices.shape, matrices.dtype, plan.device._profile
    arithmetic = work_of_products(turn.products, dtype)
    slowness = profile.float64_cost if "float64" in _dtypes.features_of(dtype) else 1
    work = turn.waits * WAIT
    turns = min(total, CORE_WORK // max(work, arithmetic * slowness))
    if profile.ends_long_loops:
        turns = min(turns, profile.loop_bound(LOOP_TURNS, dtype, LOOP_OPERATIONS) // turn.loops)
    turns = max(turns, 1)
    # A core runs several small workgroups at once, and a launch is no shorter than one of them.
    workgroup = _workgroup(plan, n)
    busy = max(batch * workgroup // WORKGROUPS[-1], profile.cores)
    for is_last, repeats in enumerate((ceil_div(total, turns) - 1, 1)):
        if failure:
            fields |= {"faults": failure, "is_last": is_last}
        plan.launch(
            f"linalg/eig/{kernel}",
            batch,
            tags=build_of(dtype),
            work=busy * turns * work,
            float64_work=max(batch, profile.cores) * turns * arithmetic,
            ends_early=True,
            repeats=repeats,
            WORKGROUP=workgroup,
            n=n,
            turns=turns,
            batch=batch,
            **fields,
        )


def _reflect(plan: Plan, v: View, tau: View, c: View, transposed: bool) -> None:
    (batch, rows, columns), workgroup = c.shape, workgroup_of("linalg/eig/reflect", plan.device)
    # Neighbouring invocations take neighbours in memory.
    width = 1 if transposed else SECTOR // _dtypes.float32.itemsize
    team = power_of_two(rows // REFLECTED, workgroup // width)
    plan.launch(
        "linalg/eig/reflect",
        ceil_div(batch * columns, workgroup // team),
        tags=build_of(c.dtype),
        work=work_of_products(4 * c.size, c.dtype),
        traffic=3 * c.size * c.dtype.itemsize,
        v=field_of(v),
        c=field_of(c),
        tau=tau,
        tau_batch=tau.strides[0],
        transposed=int(transposed),
        rows=rows,
        columns=columns,
        team=team,
        width=width,
        count=batch * columns,
    )
