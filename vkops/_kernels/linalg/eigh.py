"""The Hermitian eigenproblem: Householder tridiagonalization, then divide and conquer."""

import functools
import math

import numpy as np

import vkops as vk
from vkops import _dtypes
from vkops._array import Array
from vkops._core.expression import Expr, by_parts, call, cast, select
from vkops._core.plan import Plan, fresh
from vkops._core.primitive import Primitive
from vkops._core.vjp import ComplexVjp, conjugated
from vkops._kernels.creation.ramp import iota
from vkops._kernels.elementwise.mapping import assign, copy
from vkops._kernels.linalg.householder import apply_reflectors, compare_indices
from vkops._kernels.linalg.matrices import as_batch, block, build_of, transpose
from vkops._kernels.linalg.tridiagonal import tridiagonal_eigh
from vkops._kernels.matmul.kernels import work_of_products
from vkops._kernels.reduce.combining import power_of_two
from vkops._kernels.reduce.reductions import reduce
from vkops._layout import ALIGNMENT, View, ceil_div
from vkops._runtime.device import Device
from vkops._runtime.kernel import workgroup_of

# The exponent to which a matrix's largest element is scaled. The square of its norm is still a
# float32, and so are those of columns that are 2^90 times smaller.
LEVEL = 40
# The bytes of a column that a team of tridiagonalize.comp takes.
COLUMN_BYTES = 16


def _infer(device: Device, a: View, *, lower: bool, vectors: bool) -> tuple[View, ...]:
    values = fresh(a.shape[:-1], _dtypes.real_dtype(a.dtype))
    return (values, fresh(a.shape, a.dtype)) if vectors else (values,)


def _lower(plan: Plan, a: View, *, lower: bool, vectors: bool) -> tuple[View, ...]:
    layouts = _infer(plan.device, a, lower=lower, vectors=vectors)
    if not a.size:
        return tuple(map(plan.allocate, layouts))
    batch, n = math.prod(a.shape[:-2]), a.shape[-1]
    lanes = ALIGNMENT // a.dtype.itemsize
    matrices = plan.empty((batch, n + 2, ceil_div(n, lanes) * lanes), a.dtype)
    shifts = _fill_scaled(plan, block(matrices, (2, n + 2), (0, n)), as_batch(plan, a), lower)
    diagonal, off_diagonal, taus = _tridiagonalize(plan, matrices)
    op = "eigh" if vectors else "eigvalsh"
    values, z = tridiagonal_eigh(plan, diagonal, off_diagonal, vectors=vectors, op=op)
    results = [copy(plan, call("ldexp", values, call("negative", shifts)))]
    if z:
        results.append(copy(plan, cast(z, a.dtype)))
        apply_reflectors(plan, transpose(block(matrices, (0, n), (0, n))), taus, results[1])
    return tuple(layout.in_slot(x.slot) for layout, x in zip(layouts, results, strict=True))


def _fill_scaled(plan: Plan, target: View, a: View, lower: bool) -> Expr:
    """Set `target` to the matrices of a triangle, times 2^shifts. Those are [batch, 1]."""
    n, real = a.shape[-1], _dtypes.real_dtype(a.dtype)
    counting = iota(plan, n)
    inside, on = (
        compare_indices(op, counting, n, n) for op in ("greater" if lower else "less", "equal")
    )
    is_complex = a.dtype.kind == "c"
    parts = [call(part, a, dtype=real) for part in ("real", "imag")] if is_complex else [a]
    sizes = [call("abs", part) for part in parts]
    size = functools.reduce(functools.partial(call, "maximum"), sizes)
    read = select(inside, size, select(on, sizes[0], real.type(0)))
    largest = reduce(plan, read, "maximum", (1, 2), keepdims=True)

    def shifts(of: View) -> Expr:
        return call("subtract", np.int32(LEVEL), call("exponent", of, dtype=_dtypes.int32))

    mirrored = call("conj", transpose(a)) if is_complex else transpose(a)
    whole = select(inside, a, select(on, cast(parts[0], a.dtype), mirrored))
    shift = shifts(largest)
    assign(plan, [target], [by_parts(lambda part: call("ldexp", part, shift), whole)])
    return shifts(largest.restrided(largest.shape[:2], largest.strides[:2]))


def _tridiagonalize(plan: Plan, matrices: View) -> tuple[View, View, View]:
    """Both diagonals and the reflectors' tau, of matrices that lie as tridiagonalize.comp says.

    Their first n rows become reflectors. The first is the identity, which aligns the others.
    """
    batch, n, width = matrices.shape[0], matrices.shape[1] - 2, matrices.shape[2]
    dtype, zero = matrices.dtype, matrices.dtype.type(0)
    diagonal, off_diagonal = (plan.empty((batch, n), _dtypes.real_dtype(dtype)) for _ in range(2))
    lines = plan.empty((3, batch, width), dtype)
    *products, taus = (lines.sliced(0, i, 1) for i in range(3))
    assign(plan, [lines], [zero])
    assign(plan, [matrices.sliced(1, 0, 2)], [zero])
    workgroup = workgroup_of("linalg/tridiagonalize", plan.device)
    lanes, rows = ALIGNMENT // dtype.itemsize, max(COLUMN_BYTES // dtype.itemsize, 2)
    for k in range(n):
        left = max(n - k - 1, 1)
        team, per_matrix = power_of_two(ceil_div(left, lanes), workgroup), ceil_div(left, rows)
        plan.launch(
            "linalg/tridiagonalize",
            ceil_div(batch * per_matrix * team, workgroup),
            tags=build_of(dtype),
            work=work_of_products(6 * batch * left * left, dtype),
            traffic=2 * batch * left * left * dtype.itemsize,
            ROWS=rows,
            matrices=matrices,
            last_products=products[k % 2],
            products=products[1 - k % 2],
            taus=taus,
            diagonal=diagonal,
            off_diagonal=off_diagonal,
            n=n,
            width=width,
            k=k,
            team=team,
            per_matrix=per_matrix,
            count=batch * per_matrix,
        )
    return diagonal, off_diagonal.sliced(1, 0, n - 1), taus.restrided((batch, n), (width, 1))


def _eigh_vjp(g_w: Array | None, g_v: Array | None, w: Array, v: Array, lower: bool) -> Array:
    """V (diag(g_w) + (V^H g_v) / gaps) V^H, folded onto the triangle that was read."""
    adjoint = conjugated(v).mT
    moved = None if g_w is None else v * g_w[..., None, :]
    if g_v is not None:
        turns = adjoint @ g_v
        turns = (turns - conjugated(turns).mT) / 2
        gaps = w[..., None, :] - w[..., :, None]
        # Equal eigenvalues matter only to a loss that tells their vectors apart.
        is_idle = vk.eye(w.shape[-1], dtype=vk.bool, device=w.device) | (gaps == 0) & (turns == 0)
        turned = v @ (vk.where(is_idle, 0, turns) / vk.where(is_idle, 1, gaps))
        moved = turned if moved is None else moved + turned
    assert moved is not None
    whole = moved @ adjoint
    half = vk.tril(whole, k=-1) if lower else vk.triu(whole, k=1)
    on = vk.eye(w.shape[-1], dtype=vk.bool, device=w.device)
    return vk.where(on, vk.real(whole), 2 * half)


def _eigvalsh_vjp(g: Array, a: Array, lower: bool) -> Array:
    w, v = EIGH.results(a, lower=lower)
    return _eigh_vjp(g, None, w, v, lower)


def _primitive(name: str, vectors: bool, vjp: ComplexVjp) -> Primitive:
    lower, infer = (functools.partial(rule, vectors=vectors) for rule in (_lower, _infer))
    return Primitive(name, lower, infer=infer, vjp=vjp)


# Each takes square matrices, and reads their lower triangles or their upper ones.
EIGH = _primitive("eigh", True, ComplexVjp("a -> w v", a=_eigh_vjp))
EIGVALSH = _primitive("eigvalsh", False, ComplexVjp("a", a=_eigvalsh_vjp))
