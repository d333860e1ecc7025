"""Triangular solves (TRSM), by recursive halving: substitution on the diagonal, and GEMM off it.

No block is inverted, so they are backward stable however ill-conditioned the triangle is.
"""

from typing import NamedTuple

import vkops as vk
from vkops._array import Array
from vkops._core.plan import Plan, fresh
from vkops._core.primitive import Primitive
from vkops._core.vjp import ComplexVjp, conjugated
from vkops._kernels.elementwise.mapping import copy
from vkops._kernels.linalg.gemm import gemm
from vkops._kernels.linalg.matrices import (
    as_batch,
    block,
    build_of,
    check_diagonal,
    check_finite,
    field_of,
)
from vkops._kernels.matmul.kernels import work_of_products
from vkops._layout import View, ceil_div
from vkops._runtime.device import Device

# The rows that an invocation of shaders/linalg/substitute.comp holds.
STEP = 4
# The rows of its workgroups: the least that are enough, or the most that fit the device.
HEIGHTS = (16, 64, 128)
# Its invocations across the right-hand sides. Where half are enough, it may be twice as high.
ACROSS = 8
# The bytes in a row of its panel, and the most that an invocation holds of a row of `b`.
PANEL_BYTES, LANE_BYTES = 64, 8
# A workgroup's loads and stores take as long as solving so many rows.
OVERHEAD = 16


class _Layout(NamedTuple):
    """The specialization constants of the substitution."""

    rows: int
    across: int
    panel: int
    lanes: int

    @property
    def threads(self) -> int:
        return self.rows // STEP * self.across

    @property
    def columns(self) -> int:
        return self.across * self.lanes

    @property
    def shared_numbers(self) -> int:
        return self.panel * (self.rows + STEP) + 2 * self.columns * STEP + 3 * self.rows


def trsm(
    plan: Plan,
    a: View,
    b: View,
    *,
    lower: bool,
    unit_diagonal: bool = False,
    conjugate: bool = False,
) -> None:
    """Overwrite `b` with `inverse(a) @ b`, or with `inverse(conj(a)) @ b`.

    Only one triangle of `a` counts, and with `unit_diagonal` not its diagonal. A zero there gives
    infinities or NaN. For `b @ inverse(a)`, pass both transposed, and name the other triangle.
    """
    if 0 in b.shape:
        return
    layout = _layout_for(plan.device, b)

    def solve(first: int, end: int) -> None:
        if end - first <= layout.rows:
            triangle, sides = block(a, (first, end), (first, end)), b.sliced(1, first, end - first)
            _substitute(plan, layout, triangle, sides, lower, unit_diagonal, conjugate)
            return
        middle = first + ceil_div(end - first, 2 * layout.rows) * layout.rows
        halves = (first, middle), (middle, end)
        known, rest = halves if lower else halves[::-1]
        solved, unsolved = (b.sliced(1, top, bottom - top) for top, bottom in (known, rest))
        solve(*known)
        gemm(
            plan, unsolved, block(a, rest, known), solved, update="subtract", conjugate_a=conjugate
        )
        solve(*rest)

    solve(0, b.shape[1])


def _layout_for(device: Device, b: View) -> _Layout:
    (batch, rows, columns), size = b.shape, b.dtype.itemsize
    # Lanes share the reads of the triangle, which pays once every core has work.
    is_crowded = columns > ACROSS and batch * columns > 2 * ACROSS * device._profile.cores
    lanes, panel = ceil_div(LANE_BYTES, size) if is_crowded else 1, PANEL_BYTES // size
    layouts = [_Layout(height, ACROSS, panel, lanes) for height in HEIGHTS]
    if columns <= ACROSS // 2 and not device._profile.emulates(b.dtype):
        layouts.append(_Layout(2 * HEIGHTS[-1], ACROSS // 2, panel, 1))
    fitting = [
        layout
        for layout in layouts
        if layout.threads <= device.limits["workgroup_size"]
        and layout.shared_numbers * size <= device.limits["shared_memory"]
    ]
    return next((layout for layout in fitting if rows <= layout.rows), fitting[-1])


def _substitute(
    plan: Plan, layout: _Layout, a: View, b: View, lower: bool, unit_diagonal: bool, conjugate: bool
) -> None:
    batch, rows, columns = b.shape
    groups = batch * ceil_div(columns, layout.columns)
    # Finding and waiting for its numbers takes about as long as multiplying them.
    products = 2 * groups * layout.columns * layout.rows * (rows + OVERHEAD)
    plan.launch(
        "linalg/substitute",
        groups,
        tags=build_of(b.dtype),
        work=work_of_products(products, b.dtype),
        accesses=a.size + b.size,
        THREADS=layout.threads,
        ROWS=layout.rows,
        PANEL=layout.panel,
        LANES=layout.lanes,
        a=field_of(a),
        b=field_of(b),
        rows=rows,
        columns=columns,
        batch=batch,
        upper=int(not lower),
        unit_diagonal=int(unit_diagonal),
        conjugated=int(conjugate),
    )


def _infer(device: Device, a: View, b: View, **params: object) -> View:
    return fresh(b.shape, b.dtype)


def _solve(
    plan: Plan,
    a: View,
    b: View,
    *,
    lower: bool,
    unit_diagonal: bool = False,
    conjugate: bool = False,
    finite_for: str = "",
    regular_for: str = "",
) -> View:
    x = copy(plan, b)
    if not x.size:
        return x
    triangles = as_batch(plan, a)
    if finite_for:
        check_finite(plan, finite_for, x, a, b)
    if regular_for and not unit_diagonal:
        message = f"{regular_for}: singular matrix: its diagonal has a zero"
        check_diagonal(plan, message, x, triangles)
    sides = as_batch(plan, x)
    trsm(plan, triangles, sides, lower=lower, unit_diagonal=unit_diagonal, conjugate=conjugate)
    return x


def _vjp(
    g: Array,
    a: Array,
    y: Array,
    needs: set[str],
    lower: bool,
    unit_diagonal: bool = False,
    conjugate: bool = False,
) -> dict[str, Array]:
    options = {"lower": not lower, "unit_diagonal": unit_diagonal, "conjugate": not conjugate}
    gradients = {"b": SOLVE_TRIANGULAR(a.mT, g, device=g.device, **options)}
    if "a" in needs:
        left, right = (
            (conjugated(gradients["b"]), y) if conjugate else (gradients["b"], conjugated(y))
        )
        whole, gap = -(left @ right.mT), int(unit_diagonal)
        gradients["a"] = vk.tril(whole, -gap) if lower else vk.triu(whole, gap)
    return gradients


# `trsm` out of place, for operands of one dtype and batch shape. In the name of the op that they
# give, `finite_for` refuses a NaN or an infinity, and `regular_for` a zero on the diagonal.
SOLVE_TRIANGULAR = Primitive(
    "solve_triangular", _solve, infer=_infer, vjp=ComplexVjp("a b", a=_vjp, b=_vjp)
)
