"""Blocked Householder QR, with LAPACK's signs.

A block of columns is factored panel by panel, and its reflectors then reach the rest by GEMM.
"""

from vkops._core.plan import Plan
from vkops._kernels.creation.ramp import iota
from vkops._kernels.linalg import householder
from vkops._kernels.linalg.matrices import block, build_of, field_of
from vkops._kernels.matmul.kernels import work_of_products
from vkops._layout import View, ceil_div
from vkops._runtime.kernel import workgroup_of

# The columns of a panel, and of a narrow one.
PANEL, NARROW_PANEL = 32, 8
# What an invocation of shaders/linalg/qr_panel.comp holds of a panel, and of surveys.
HELD_BYTES, SURVEY_BYTES = 64, 32
# With emulated doubles it holds so many numbers of each, which keeps the shader small.
EMULATED_ITEMS = 2


def geqrf(plan: Plan, a: View) -> View:
    """Overwrite `a` with R and, below it, the reflectors of Q. Returns their `tau`.

    Sums of a column's elements must not overflow. It is fastest where matrices lie by rows.
    """
    batch, rows, columns = a.shape
    tau = plan.empty((batch, min(rows, columns)), a.dtype)
    if tau.size and columns <= PANEL:
        _factor_panel(plan, a, tau)
    elif tau.size:
        _factor_blocks(plan, a, tau, iota(plan, rows))
    return tau


def _factor_blocks(plan: Plan, a: View, tau: View, counting: View) -> None:
    _, rows, columns = a.shape
    if columns <= PANEL:
        _factor_panel(plan, a, tau)
        return
    width = householder.BLOCK if columns > householder.BLOCK else PANEL
    for start in range(0, tau.shape[1], width):
        end, count = min(start + width, columns), min(width, tau.shape[1] - start)
        part, factors = block(a, (start, rows), (start, end)), tau.sliced(1, start, count)
        _factor_blocks(plan, part, factors, counting)
        if end < columns:
            v, rest = part.sliced(2, 0, count), block(a, (start, rows), (end, columns))
            householder.apply_block(plan, v, factors, rest, counting, adjoint=True)


def _factor_panel(plan: Plan, a: View, tau: View) -> None:
    (batch, rows, columns), steps, dtype = a.shape, tau.shape[1], a.dtype
    width = NARROW_PANEL if columns <= NARROW_PANEL else PANEL
    items, lanes = HELD_BYTES // dtype.itemsize, SURVEY_BYTES // dtype.itemsize
    if plan.device._profile.emulates(dtype):
        items = lanes = EMULATED_ITEMS
    teams = workgroup_of("linalg/qr_panel", plan.device) // width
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
