"""LU with partial pivoting (LAPACK's getrf), right-looking at two levels.

A block of columns is factored a narrow panel at a time, and then updates the rest of the matrix by
TRSM and GEMM. One workgroup holds a panel in its registers, so the taller, the narrower. A panel
that is too tall for that takes two launches for each column.
"""

from typing import Any, NamedTuple

from vkops import _dtypes
from vkops._core.plan import Plan
from vkops._dtypes import DType
from vkops._kernels.indexing.selection import wide_workgroup
from vkops._kernels.linalg.gemm import gemm
from vkops._kernels.linalg.matrices import block, build_of, field_of
from vkops._kernels.linalg.triangular import trsm
from vkops._kernels.matmul.kernels import work_of_products
from vkops._kernels.reduce.combining import power_of_two
from vkops._layout import View, ceil_div
from vkops._runtime.device import Device
from vkops._runtime.kernel import workgroup_of

# The columns of a block.
BLOCK = 256
# The bytes of a panel that an invocation holds, and the fewest and the most columns in them.
PANEL_BYTES = 128
NARROWEST, WIDEST = 2, 16
# The most rows in them. Each also takes registers for its position and its multiplier.
MAX_ROWS = 8
# The bytes where each operation on doubles is long, and is compiled once for each number held.
EMULATED_BYTES = 32
# The sizes of a panel's workgroup, as far as the device allows. The first are for short panels.
WORKGROUPS = (64, 256, 1024)
# The columns of a panel that no workgroup holds.
TALL_WIDTH = 16
# The bytes of a row that an invocation swaps.
SWAPPED_BYTES = 32
# The multiply-adds that take as long as a row's division and its part in the search for a pivot.
STEP_PRODUCTS = 64


class _Panel(NamedTuple):
    """How a workgroup holds a panel: so many rows of this width for each invocation."""

    workgroup: int
    rows: int
    width: int


def getrf(plan: Plan, a: View) -> View:
    """Overwrite `a` with U, and below it L, and return the pivots as [batch, steps], from 0.

    It is fastest if the matrices lie by columns. A singular matrix leaves a zero on the diagonal.
    """
    batch, rows, columns = a.shape
    steps = min(rows, columns)
    pivots = plan.empty((batch, steps), _dtypes.int32)
    for first in range(0, steps, BLOCK):
        end = min(first + BLOCK, columns)
        _factor_block(plan, block(a, (first, rows), (first, end)), pivots, first)
        _update_by_gemm(plan, a.sliced(1, first, rows - first), pivots, first, first, end)
    return pivots


def _factor_block(plan: Plan, a: View, pivots: View, first: int) -> None:
    """A block from its diagonal down, which starts at row `first` of its matrix."""
    (_, rows, columns), left = a.shape, 0
    while left < min(rows, columns):
        lower = a.sliced(1, left, rows - left)
        panel = _panel_for(plan.device, rows - left, a.dtype)
        width = min(panel.width if panel else TALL_WIDTH, rows - left, columns - left)
        narrow, top = lower.sliced(2, left, width), first + left
        if panel:
            sources = _factor_in_registers(plan, panel, narrow, pivots.sliced(1, top, width), top)
            _update_in_registers(plan, panel, lower, sources, left, width)
        else:
            _factor_by_columns(plan, narrow, pivots.sliced(1, top, width), top)
            _update_by_gemm(plan, lower, pivots, top, left, left + width)
        left += width


def _panel_for(device: Device, height: int, dtype: DType) -> _Panel | None:
    """None if no workgroup holds so many rows."""
    profile = device._profile
    most = wide_workgroup(device)
    if profile.short_of_registers:
        most = min(most, WORKGROUPS[1])
    workgroup = next((size for size in WORKGROUPS if height <= size < most), most)
    numbers = (EMULATED_BYTES if profile.emulates(dtype) else PANEL_BYTES) // dtype.itemsize
    most_rows = min(MAX_ROWS, numbers // NARROWEST)
    if height > workgroup * most_rows:
        return None
    rows = power_of_two(ceil_div(height, workgroup), most_rows)
    return _Panel(workgroup, rows, min(numbers // rows, WIDEST))


def _factor_in_registers(plan: Plan, panel: _Panel, a: View, pivots: View, first: int) -> View:
    """Returns, for each row, where it was before the swaps."""
    batch, rows, width = a.shape
    sources = plan.empty((batch, rows), _dtypes.int32)
    held = batch * panel.workgroup * panel.rows
    plan.launch(
        "linalg/lu_panel",
        batch,
        tags=build_of(a.dtype),
        work=work_of_products(held * width * (2 * panel.width + STEP_PRODUCTS), a.dtype),
        WORKGROUP=panel.workgroup,
        ROWS=panel.rows,
        WIDTH=panel.width,
        a=field_of(a),
        pivots=pivots,
        sources=sources,
        pivots_step=pivots.strides[0],
        first=first,
        batch=batch,
        rows=rows,
        width=width,
    )
    return sources


def _update_in_registers(
    plan: Plan, panel: _Panel, a: View, sources: View, left: int, width: int
) -> None:
    """The columns on both sides of a panel, which has `left` columns of `a` before it."""
    batch, rows, columns = a.shape
    right, together = columns - left - width, max(panel.width // 4, 1)
    held = batch * panel.workgroup * panel.rows
    plan.launch(
        "linalg/lu_update",
        batch * (ceil_div(left, together) + ceil_div(right, together)),
        tags=build_of(a.dtype),
        work=work_of_products(2 * held * width * right, a.dtype),
        traffic=batch * (2 * rows * right + rows * width + 4 * width * left) * a.dtype.itemsize,
        WORKGROUP=panel.workgroup,
        ROWS=panel.rows,
        WIDTH=panel.width,
        COLUMNS=together,
        a=field_of(a),
        sources=sources,
        batch=batch,
        rows=rows,
        left=left,
        width=width,
        right=right,
    )


def _factor_by_columns(plan: Plan, a: View, pivots: View, first: int) -> None:
    batch, rows, width = a.shape
    count = ceil_div(rows, workgroup_of("linalg/lu_sweep", plan.device))
    candidates = plan.empty((batch, count), _dtypes.int32)
    both: dict[str, Any] = {"tags": build_of(a.dtype), "a": field_of(a), "candidates": candidates}
    both |= {"batch": batch, "width": width}
    for column in range(width + 1):
        touched = width - column + 1 if column else 1
        plan.launch(
            "linalg/lu_sweep",
            batch * count,
            work=work_of_products(batch * rows * (2 * touched + STEP_PRODUCTS), a.dtype),
            traffic=2 * batch * rows * touched * a.dtype.itemsize,
            rows=rows,
            column=column,
            **both,
        )
        plan.launch(
            "linalg/lu_pivot",
            batch if column < width else 0,
            accesses=batch * (2 * count + 4 * width),
            pivots=pivots,
            pivots_step=pivots.strides[0],
            first=first,
            count=count,
            column=column,
            **both,
        )


def _update_by_gemm(plan: Plan, a: View, pivots: View, top: int, left: int, end: int) -> None:
    """The columns on both sides of those from `left` to `end`, which are factored.

    `a` starts at their diagonal, which is at row `top` of the matrix.
    """
    _, rows, columns = a.shape
    steps = min(rows, end - left)
    swap_rows(plan, a, pivots.sliced(1, top, steps), top=top, gap=(left, end))
    if end < columns:
        upper = block(a, (0, steps), (end, columns))
        trsm(
            plan, block(a, (0, steps), (left, left + steps)), upper, lower=True, unit_diagonal=True
        )
        if steps < rows:
            rest, lower = (block(a, (steps, rows), each) for each in ((end, columns), (left, end)))
            gemm(plan, rest, lower, upper, update="subtract")


def swap_rows(
    plan: Plan,
    x: View,
    pivots: View,
    *,
    backwards: bool = False,
    top: int = 0,
    gap: tuple[int, int] = (0, 0),
) -> None:
    """Swap each row k of `x` in turn with row `pivots[:, k] - top`, or undo that (LAPACK's laswp).

    The pivots are int32, and each matrix's lie side by side. One that names no row swaps nothing.
    The columns in the range `gap` stay as they are.
    """
    (batch, rows, columns), steps = x.shape, pivots.shape[1]
    columns -= gap[1] - gap[0]
    most, together = (
        workgroup_of("linalg/swap_rows", plan.device) // 2,
        SWAPPED_BYTES // x.dtype.itemsize,
    )
    for first in range(0, steps, most)[:: -1 if backwards else 1]:
        count, groups = min(most, steps - first), batch * ceil_div(columns, together)
        plan.launch(
            "linalg/swap_rows",
            groups,
            work=work_of_products(groups * 8 * count * count, _dtypes.float32),
            accesses=4 * batch * count * columns,
            SIZE=x.dtype.itemsize,
            COLUMNS=together,
            x=x,
            pivots=pivots.sliced(1, first, count),
            batch_step=x.strides[0],
            row_step=x.strides[1],
            column_step=x.strides[2],
            pivots_step=pivots.strides[0],
            batch=batch,
            rows=rows,
            columns=columns,
            first=first,
            count=count,
            top=top,
            gap_start=gap[0],
            gap=gap[1] - gap[0],
            backwards=int(backwards),
        )
