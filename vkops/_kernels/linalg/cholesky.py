"""The Cholesky factorization (POTRF), by recursive halving of the columns."""

import vkops as vk
from vkops._array import Array
from vkops._core.expression import select
from vkops._core.plan import Plan, fresh
from vkops._core.primitive import Primitive
from vkops._core.vjp import ComplexVjp, conjugate_transpose
from vkops._kernels.creation.ramp import iota
from vkops._kernels.elementwise.mapping import assign, copy
from vkops._kernels.linalg.gemm import gemm
from vkops._kernels.linalg.householder import compare_indices
from vkops._kernels.linalg.matrices import (
    as_batch,
    block,
    build_of,
    check_finite,
    field_of,
    transpose,
)
from vkops._kernels.linalg.small import small_cholesky
from vkops._kernels.linalg.triangular import OVERHEAD, SOLVE_TRIANGULAR, trsm
from vkops._kernels.matmul.kernels import work_of_products
from vkops._layout import View, ceil_div
from vkops._runtime.device import Device
from vkops._runtime.launch import Report

# The side of the square that an invocation of shaders/linalg/cholesky.comp holds.
STEP = 4
# The rows of its workgroups: the least that are enough, or the most that fit the device.
HEIGHTS = (32, 64)


def potrf(plan: Plan, a: View, report: Report) -> None:
    """Overwrite the lower triangles of `a` with their factors. Zeros above them stay zeros."""
    n = a.shape[-1]
    height = _height_for(plan.device, a)

    def factor(left: int, right: int) -> None:
        """These columns, from which those to their left have been subtracted."""
        if right - left <= height:
            triangle = block(a, (left, right), (left, right))
            _factor_block(plan, triangle, height, report)
            below = transpose(block(a, (right, n), (left, right)))
            trsm(plan, triangle, below, lower=True, conjugate=True)
            return
        middle = left + ceil_div(right - left, 2 * height) * height
        factor(left, middle)
        gemm(
            plan,
            block(a, (middle, n), (middle, right)),
            block(a, (middle, n), (left, middle)),
            transpose(block(a, (middle, right), (left, middle))),
            update="subtract",
            conjugate_b=True,
            triangle="lower",
        )
        factor(middle, right)

    factor(0, n)


def _squares_in(rows: int) -> int:
    side = rows // STEP
    return side * (side + 1) // 2


def _height_for(device: Device, a: View) -> int:
    fitting = [n for n in HEIGHTS if _squares_in(n) <= device.limits["workgroup_size"]]
    return next((height for height in fitting if a.shape[-1] <= height), fitting[-1])


def _factor_block(plan: Plan, a: View, height: int, report: Report) -> None:
    batch, rows, _ = a.shape
    plan.launch(
        "linalg/cholesky",
        batch,
        tags=build_of(a.dtype),
        work=work_of_products(batch * height * height * (rows + OVERHEAD), a.dtype),
        accesses=a.size,
        THREADS=_squares_in(height),
        SIDE=height // STEP,
        a=field_of(a),
        faults=report,
        rows=rows,
        batch=batch,
    )


def _infer(device: Device, a: View, **params: object) -> View:
    return fresh(a.shape, a.dtype)


def _cholesky(plan: Plan, a: View, *, lower: bool, op: str, finite: bool = False) -> View:
    if not a.size:
        return copy(plan, a)
    n, result = a.shape[-1], plan.empty(a.shape, a.dtype)
    report = Report(invalid=f"{op}: the matrix is not positive definite")
    if finite:
        check_finite(plan, op, result, a)
    if small_cholesky(plan, result, a, lower, report):
        return result
    is_read = compare_indices("greater_equal" if lower else "less_equal", iota(plan, n), n, n)
    assign(plan, [result], [select(is_read, a, a.dtype.type(0))])
    # The transpose of the upper factor is the lower factor of the transpose.
    factors = as_batch(plan, result)
    potrf(plan, factors if lower else transpose(factors), report)
    return result


def _vjp(g: Array, y: Array, lower: bool) -> Array:
    """With `fold` as below, `fold(S + S^H)` for `S = inverse(L^H) fold(L^H g) inverse(L)`."""
    if not lower:
        return _vjp(g.mT, y.mT, True).mT
    on_diagonal = vk.eye(y.shape[-1], dtype=vk.bool, device=y.device)

    def fold(x: Array) -> Array:
        return vk.where(on_diagonal, vk.real(x) / 2, vk.tril(x))

    inner = fold(conjugate_transpose(y) @ vk.tril(g))
    halfway = SOLVE_TRIANGULAR(
        y.mT, inner + conjugate_transpose(inner), lower=False, conjugate=True
    )
    return fold(SOLVE_TRIANGULAR(y.mT, halfway.mT, lower=False).mT)


# Errors are in the name of `op`. With `finite`, a NaN or an infinity is one.
CHOLESKY = Primitive("cholesky", _cholesky, infer=_infer, vjp=ComplexVjp("a", a=_vjp))
