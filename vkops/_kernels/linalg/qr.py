"""Blocked Householder QR, with LAPACK's signs.

A block of columns is factored panel by panel, and its reflectors then reach the rest by GEMM.
"""

import numpy as np

import vkops as vk
from vkops._array import Array
from vkops._core.expression import select
from vkops._core.plan import Plan, fresh
from vkops._core.primitive import Primitive
from vkops._core.vjp import ComplexVjp, conjugate_transpose
from vkops._kernels.creation.ramp import iota
from vkops._kernels.elementwise.mapping import assign
from vkops._kernels.indexing.selection import wide_workgroup
from vkops._kernels.linalg import householder
from vkops._kernels.linalg.matrices import as_batch, block, build_of, field_of, workspace
from vkops._kernels.linalg.scaling import excess_exponent, scaled_down, scaled_up
from vkops._kernels.linalg.small import small_qr
from vkops._kernels.linalg.triangular import SOLVE_TRIANGULAR
from vkops._kernels.matmul.kernels import work_of_products
from vkops._layout import Shape, View, ceil_div
from vkops._runtime.device import Device
from vkops._runtime.kernel import workgroup_of

# The columns of a panel, and of a narrow one.
PANEL, NARROW_PANEL = 32, 8
# What an invocation of shaders/linalg/qr_panel.comp holds of a panel, and of surveys.
HELD_BYTES, SURVEY_BYTES = 64, 32
# With emulated doubles it holds so many numbers of each, which keeps the shader small.
EMULATED_ITEMS = 2
# A column is scaled only if it is within so many powers of two of overflow or underflow.
MARGIN = 48


def geqrf(plan: Plan, a: View) -> View:
    """Overwrite `a` with R and, below it, the reflectors of Q. Returns their `tau`.

    Sums of a column's elements must not overflow. It is fastest where matrices lie by rows.
    """
    batch, rows, columns = a.shape
    tau = plan.empty((batch, min(rows, columns)), a.dtype)
    if tau.size and columns <= PANEL:
        factor_panel(plan, a, tau)
    elif tau.size:
        _factor_blocks(plan, a, tau, iota(plan, rows))
    return tau


def _factor_blocks(plan: Plan, a: View, tau: View, counting: View) -> None:
    _, rows, columns = a.shape
    if columns <= PANEL:
        factor_panel(plan, a, tau)
        return
    width = householder.BLOCK if columns > householder.BLOCK else PANEL
    for start in range(0, tau.shape[1], width):
        end, count = min(start + width, columns), min(width, tau.shape[1] - start)
        part, factors = block(a, (start, rows), (start, end)), tau.sliced(1, start, count)
        _factor_blocks(plan, part, factors, counting)
        if end < columns:
            v, rest = part.sliced(2, 0, count), block(a, (start, rows), (end, columns))
            householder.apply_block(plan, v, factors, rest, counting, adjoint=True)


def _workgroup(device: Device, rows: int, width: int, items: int, itemsize: int) -> int:
    """The usual size, or a wide one if that spares the panel a launch for each column."""
    usual, wide = workgroup_of("linalg/qr_panel", device), wide_workgroup(device)
    shared = (wide // width * (items + 1) + wide + 3 * width) * itemsize
    pays = usual * items < rows * width <= wide * items
    return wide if pays and shared <= device.limits["shared_memory"] else usual


def factor_panel(plan: Plan, a: View, tau: View) -> None:
    """`geqrf` of at most PANEL columns, into a given `tau`."""
    (batch, rows, columns), steps, dtype = a.shape, tau.shape[1], a.dtype
    width = NARROW_PANEL if columns <= NARROW_PANEL else PANEL
    items, lanes = HELD_BYTES // dtype.itemsize, SURVEY_BYTES // dtype.itemsize
    if plan.device._profile.emulates(dtype):
        items = lanes = EMULATED_ITEMS
    teams = _workgroup(plan.device, rows, width, items, dtype.itemsize) // width
    chunks = ceil_div(rows, teams * items)
    top_rows = plan.empty((batch, 2, width), dtype) if chunks > 1 else None

    def launch(first: int, last: int, surveys: View | None, out: View | None, height: int) -> None:
        groups = out.shape[1] if out else chunks
        held = batch * groups * teams * width * (items if height else lanes)
        plan.launch(
            "linalg/qr_panel",
            batch * groups,
            tags=build_of(dtype),
            work=work_of_products(24 * held * (last - first + 1), dtype),
            float64_work=work_of_products(6 * held * (last - first + 1), dtype),
            traffic=2 * held * dtype.itemsize,
            WORKGROUP=teams * width,
            COLUMNS=width,
            ITEMS=items,
            LANES=lanes,
            a=field_of(a),
            tau=tau,
            surveys=surveys,
            published=out,
            top_rows=top_rows,
            tau_batch=tau.strides[0],
            tau_step=tau.strides[1],
            rows=height,
            columns=columns,
            steps=steps,
            first=first,
            last=last,
            parts=surveys.shape[1] if surveys else 0,
            chunks=groups,
            count=batch * groups,
        )

    if chunks == 1:
        launch(0, steps, None, None, rows)
        return
    even, odd = (plan.empty((batch, chunks, width + 1), dtype) for _ in range(2))
    launch(0, 0, None, even, rows)
    for step in range(steps):
        surveys = even
        while surveys.shape[1] > teams * lanes:
            fewer = plan.empty((batch, ceil_div(surveys.shape[1], teams * lanes), width + 1), dtype)
            launch(step, step, surveys, fewer, 0)
            surveys = fewer
        launch(step, step + 1, surveys, odd, rows)
        even, odd = odd, even


def _infer(device: Device, a: View, mode: str) -> tuple[View, ...]:
    *batch, rows, columns = a.shape
    k = rows if mode == "complete" else min(rows, columns)
    q, r = (rows, k), (k, columns)
    shapes: dict[str, list[Shape]] = {"r": [r], "raw": [(rows, columns), (k,)]}
    return tuple(fresh((*batch, *shape), a.dtype) for shape in shapes.get(mode, [q, r]))


def _lower(plan: Plan, a: View, mode: str) -> tuple[View, ...]:
    results = tuple(map(plan.allocate, _infer(plan.device, a, mode)))
    if a.size:
        if not small_qr(plan, results, a, mode):
            _factor(plan, as_batch(plan, a), mode, results)
    elif mode == "complete" and results[0].size:
        rows = a.shape[-2]
        identity = householder.compare_indices("equal", iota(plan, rows), rows, rows)
        assign(plan, results[:1], [identity])
    return results


def _factor(plan: Plan, a: View, mode: str, results: tuple[View, ...]) -> None:
    # Scaling a column scales that of R, and leaves Q as it is.
    excess = excess_exponent(plan, a, (1,), np.finfo(a.dtype).maxexp - MARGIN)
    packed = workspace(plan, scaled_down(a, excess))
    tau = geqrf(plan, packed)
    r = as_batch(plan, results[0 if mode == "raw" else -1])
    _, rows, columns = r.shape
    counting, top = iota(plan, max(rows, columns)), packed.sliced(1, 0, rows)
    is_below = householder.compare_indices("greater", counting, rows, columns)
    below = top if mode == "raw" else a.dtype.type(0)
    assign(plan, [r], [select(is_below, below, scaled_up(top, excess))])
    if mode == "raw":
        assign(plan, [results[1].restrided(tau.shape, tau.strides)], [tau])
    elif mode != "r":
        householder.form_q(plan, packed, tau, as_batch(plan, results[0]))


def _vjp(g_q: Array | None, g_r: Array | None, q: Array, r: Array) -> Array:
    """For a matrix whose first min(rows, columns) columns are independent."""
    k, columns = r.shape[-2:]
    if k > columns:
        raise RuntimeError("backward: the complete QR of a tall matrix is not differentiable")
    g_q, g_r = (vk.zeros_like(x) if g is None else g for g, x in ((g_q, q), (g_r, r)))
    if k < columns:
        # The first columns settle Q, and the rest of R is Q^H times the rest of the matrix.
        g_rest = g_r[..., k:]
        g_square = _vjp(
            g_q + q @ (r[..., k:] @ conjugate_transpose(g_rest)), g_r[..., :k], q, r[..., :k]
        )
        return vk.concat([g_square, q @ g_rest], axis=-1)
    mixed = g_r @ conjugate_transpose(r) - conjugate_transpose(q) @ g_q
    upper = vk.triu(mixed) + vk.triu(mixed, 1)
    g_times_r = g_q + q @ ((upper + conjugate_transpose(upper)) / 2)
    return SOLVE_TRIANGULAR(r, g_times_r.mT, lower=False, conjugate=True).mT


# By NumPy's modes: "reduced" or "complete", then "r", then "raw" with its matrix not transposed.
QR = Primitive("qr", _lower, infer=_infer, vjp=ComplexVjp("a -> q r", a=_vjp))
QR_R = Primitive(
    "qr",
    _lower,
    infer=_infer,
    vjp=ComplexVjp("a", a=lambda g, a: _vjp(None, g, *QR.results(a, mode="reduced"))),
)
QR_RAW = Primitive("qr in raw mode", _lower, infer=_infer, vjp=None)
