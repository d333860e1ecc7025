"""Eigenvalues and eigenvectors of general matrices, from the Schur form (LAPACK's geev)."""

from typing import Any

import numpy as np

import vkops as vk
from vkops import _dtypes
from vkops._array import Array
from vkops._core.expression import Expr, call, select
from vkops._core.plan import Plan, fresh
from vkops._core.primitive import Primitive
from vkops._core.vjp import ComplexVjp, conjugate_transpose
from vkops._kernels.creation.ramp import iota
from vkops._kernels.elementwise.mapping import assign, copy
from vkops._kernels.linalg import schur
from vkops._kernels.linalg.gemm import gemm
from vkops._kernels.linalg.householder import compare_indices
from vkops._kernels.linalg.matrices import as_batch, build_of, transpose, workspace
from vkops._kernels.linalg.scaling import excess_exponent, scaled_down, scaled_up
from vkops._kernels.matmul.kernels import work_of_products
from vkops._kernels.reduce.checking import report_if
from vkops._kernels.reduce.reductions import reduce
from vkops._layout import View, ceil_div
from vkops._runtime.device import Device
from vkops._runtime.kernel import workgroup_of
from vkops._runtime.launch import Report

# A matrix is scaled until the square of its largest element is so many powers of two within range.
MARGIN = 16
# A vector is mended if its residual passes this, in units of n epsilon times the matrix's norm.
RATIO = 8
# The start of its mending moves by so much, since zeros can make it orthogonal to the right vector.
NUDGE = 1 / 16
# The multiply-adds that take as long as a step of an invocation that waits for its loads.
STEP_COST = 32


def _infer(device: Device, a: View, vectors: bool) -> tuple[View, ...]:
    dtype = _dtypes.promote_types(a.dtype, _dtypes.complex64)
    return tuple(fresh(shape, dtype) for shape in (a.shape[:-1], a.shape)[: 1 + vectors])


def _lower(plan: Plan, a: View, vectors: bool) -> tuple[View, ...]:
    results = tuple(map(plan.allocate, _infer(plan.device, a, vectors)))
    if not a.size:
        return results
    op, is_finite = "eig" if vectors else "eigvals", call("isfinite", a, dtype=_dtypes.bool_)
    finite = select(is_finite, a, a.dtype.type(0))
    t = workspace(plan, finite)
    report = Report(invalid=f"{op}: the array must not contain infs or NaNs")
    report_if(plan, call("logical_not", is_finite), t, report, linalg=True)

    # Balancing comes first, since it may need elements that scaling would flush.
    balancing = schur.balance(plan, t)
    excess = excess_exponent(plan, t, (1, 2), (np.finfo(a.dtype).maxexp - MARGIN) // 2)
    assign(plan, [t], [scaled_down(t, excess)])
    z = schur.decompose(plan, t, vectors, op)

    batch, n, _ = t.shape
    values = plan.empty((batch, 1, n), results[0].dtype)
    x = plan.empty(t.shape, values.dtype) if vectors else None
    _solve_blocks(plan, t, values, x)
    assign(plan, [values.in_slot(results[0].slot)], [scaled_up(values, excess)])
    if x and z:
        _substitute(plan, t, values, x)
        v = _normalized(plan, z, x, values, balancing)
        mended = _mended(plan, workspace(plan, finite), values, excess, v)
        assign(plan, [as_batch(plan, results[1])], [mended])
    return results


def _mended(plan: Plan, a: View, values: View, excess: View, v: View) -> Expr:
    """`v`, with a step of inverse iteration on each column whose residual is large.

    Balancing makes eigenvalues accurate, but may ruin the vectors of a graded matrix (Watkins,
    2006). So the step takes the Schur form of `a` itself, which it overwrites. It solves with the
    adjoint first, which leads to the vector of least residual even where `a` is far from normal.
    """
    (batch, n, _), real = a.shape, _dtypes.real_dtype(a.dtype)
    exponent = excess_exponent(plan, a, (1, 2))
    assign(plan, [a], [scaled_down(a, exponent)])
    shifts = copy(plan, scaled_up(values, call("subtract", excess, exponent)))
    residuals = call("subtract", _product(plan, a, v), call("multiply", v, shifts))
    errors, sizes = (
        reduce(plan, call("abs", x, dtype=real), "add", (1,), True) for x in (residuals, a)
    )
    norm, most = reduce(plan, sizes, "maximum", (2,), True), np.finfo(real).eps * RATIO * n
    is_poor = copy(plan, call("greater", errors, call("multiply", norm, most), dtype=_dtypes.bool_))

    # A matrix of zeros costs the kernels nothing.
    assign(plan, [a], [select(reduce(plan, is_poor, "maximum", (2,), True), a, a.dtype.type(0))])
    z = schur.decompose(plan, a, True, "eig")
    assert z is not None
    # With both axes reversed, the transpose is upper triangular too.
    x = _product(plan, transpose(z), copy(plan, call("conj", v)))
    x = copy(plan, call("add", x.flipped(1), x.dtype.type(NUDGE / n)))
    _substitute(plan, copy(plan, transpose(a).flipped(1).flipped(2)), shifts, x, is_poor)
    x = copy(plan, call("conj", x.flipped(1)))
    _substitute(plan, a, shifts, x, is_poor)
    return select(is_poor, _normalized(plan, z, x, values, schur.no_balancing(plan, batch, n)), v)


def _normalized(plan: Plan, z: View, x: View, values: View, balancing: schur.Balancing) -> View:
    """The eigenvectors, from those of the Schur form."""
    v = plan.empty(x.shape, x.dtype)
    fields = balancing._asdict() | {"x": _product(plan, z, x), "values": values, "vectors": v}
    is_real = int(z.dtype.kind == "f")
    _for_each_column(plan, "normalize", values, 16 * x.shape[1], fields | {"is_real": is_real})
    return v


def _solve_blocks(plan: Plan, t: View, values: View, x: View | None) -> None:
    """The eigenvalues, and on the diagonal of `x` the eigenvectors of T's diagonal blocks."""
    n = t.shape[1]
    if x:
        assign(plan, [x], [compare_indices("equal", iota(plan, n), n, n)])
    if t.dtype.kind == "c":
        assign(plan, [values], [t.restrided(values.shape, (n * n, 0, n + 1))])
    else:
        fields = {"t": t, "x": x, "values": values, "vectors": int(bool(x))}
        _for_each_column(plan, "pairs", values, STEP_COST, fields)


def _substitute(plan: Plan, t: View, values: View, x: View, chosen: View | None = None) -> None:
    """Complete T's eigenvectors in `x`, or divide its `chosen` columns by T less their values."""
    n, fields = t.shape[1], {"REAL": t.dtype.kind == "f", "t": t, "values": values, "x": x}
    fields |= {"chosen": chosen or values, "iterates": int(bool(chosen))}
    loops = plan.device._profile.loop_bound(schur.LOOP_TURNS, t.dtype, schur.LOOP_OPERATIONS)
    steps = 2 * n + STEP_COST
    rows = max(1, loops // steps)
    for end in range(n, 0, -rows):
        span = {"first_row": max(end - rows, 0), "end_row": end}
        _for_each_column(plan, "vectors", values, min(rows, end) * steps // 2, fields | span)


def _product(plan: Plan, z: View, x: View) -> View:
    """`z @ x`, where a real `z` multiplies the parts of `x` side by side."""
    product = plan.empty(x.shape, x.dtype)
    batch, n, _ = x.shape
    parts = x.dtype.itemsize // z.dtype.itemsize
    layout = fresh((batch, n, parts * n), z.dtype)
    gemm(plan, layout.in_slot(product.slot), z, layout.in_slot(x.slot))
    return product


def _for_each_column(
    plan: Plan, kernel: str, values: View, steps: int, fields: dict[str, Any]
) -> None:
    shader, count = f"linalg/eig/{kernel}", values.size
    plan.launch(
        shader,
        ceil_div(count, workgroup_of(shader, plan.device)),
        tags=build_of(values.dtype),
        work=work_of_products(STEP_COST * steps * count, values.dtype),
        float64_work=work_of_products(steps * count, values.dtype),
        ends_early=True,
        n=values.shape[2],
        count=count,
        **fields,
    )


def _vjp(g_w: Array | None, g_v: Array | None, w: Array, v: Array) -> Array:
    """For distinct eigenvalues (Boeddeker and others, 2017)."""
    adjoint, n = conjugate_transpose(v), w.shape[-1]
    on_diagonal = vk.eye(n, dtype=_dtypes.bool_, device=v.device)
    middle = vk.where(on_diagonal, (vk.zeros_like(w) if g_w is None else g_w)[..., None], 0)
    if g_v is not None and n:
        # Each vector keeps its norm, and its largest element stays real.
        along = vk.sum(vk.conj(v) * g_v, axis=-2, keepdims=True)
        sizes = vk.where(v.imag == 0, abs(v.real), 0)
        is_peak = vk.arange(n, device=v.device)[:, None] == vk.argmax(sizes, -2, keepdims=True)
        turn = vk.where(is_peak, 1j * along.imag / vk.where(is_peak, v, 1), 0)
        gaps = vk.where(on_diagonal, 1, vk.conj(w[..., None, :] - w[..., None]))
        # A vector that the loss does not use adds nothing, even if its eigenvalue is repeated.
        gaps = vk.where(vk.all(g_v == 0, axis=-2, keepdims=True) & (gaps == 0), 1, gaps)
        middle = vk.where(on_diagonal, middle, adjoint @ (g_v - along.real * v - turn) / gaps)
    return vk.linalg.solve(adjoint, middle @ adjoint)


EIG = Primitive("eig", _lower, infer=_infer, vjp=ComplexVjp("a -> w v", a=_vjp))
EIGVALS = Primitive(
    "eigvals",
    _lower,
    infer=_infer,
    vjp=ComplexVjp("a", a=lambda g, a: _vjp(g, None, *EIG.results(a, vectors=True))),
)
