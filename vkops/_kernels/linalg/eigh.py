"""The Hermitian eigenproblem: Householder tridiagonalization, then divide and conquer."""

import functools
import math

import numpy as np

import vkops as vk
from vkops import _dtypes
from vkops._array import Array
from vkops._core.expression import Expr, call, cast, select
from vkops._core.plan import Plan, fresh
from vkops._core.primitive import Primitive
from vkops._core.vjp import ComplexVjp, conjugate_transpose
from vkops._kernels.creation.ramp import iota
from vkops._kernels.elementwise.mapping import assign, copy
from vkops._kernels.linalg.householder import apply_reflectors, compare_indices
from vkops._kernels.linalg.matrices import as_batch, block, build_of, transpose
from vkops._kernels.linalg.scaling import excess_exponent, scaled_down, scaled_up
from vkops._kernels.linalg.small import small_eigh
from vkops._kernels.linalg.tridiagonal import tridiagonal_eigh
from vkops._kernels.matmul.kernels import work_of_products
from vkops._kernels.matmul.primitive import reshaped
from vkops._kernels.reduce.combining import power_of_two
from vkops._layout import ALIGNMENT, View, ceil_div
from vkops._runtime.device import Device
from vkops._runtime.kernel import workgroup_of

# The exponent to which a matrix's largest element is scaled. The square of its norm is still a
# float32, and so are those of columns that are 2^90 times smaller.
LEVEL = 40
# A team of tridiagonalize.comp takes as many rows as a load has lanes, which shares its work on
# vectors among them. While the device has room for more invocations, fewer rows end sooner.
FEW_ROWS = 2
INVOCATIONS_PER_CORE = 1024


def _infer(device: Device, a: View, *, lower: bool, vectors: bool) -> tuple[View, ...]:
    values = fresh(a.shape[:-1], _dtypes.real_dtype(a.dtype))
    return (values, fresh(a.shape, a.dtype)) if vectors else (values,)


def _lower(plan: Plan, a: View, *, lower: bool, vectors: bool) -> tuple[View, ...]:
    layouts = _infer(plan.device, a, lower=lower, vectors=vectors)
    if not a.size:
        return tuple(map(plan.allocate, layouts))
    op = "eigh" if vectors else "eigvalsh"
    if small := small_eigh(plan, layouts, a, lower, op):
        return small
    batch, n = math.prod(a.shape[:-2]), a.shape[-1]
    lanes = ALIGNMENT // a.dtype.itemsize
    matrices = plan.empty((batch, n + 2, ceil_div(n, lanes) * lanes), a.dtype)
    whole = block(matrices, (2, n + 2), (0, n))
    assign(plan, [whole], [_mirrored(plan, as_batch(plan, a), lower)])
    excess = call("subtract", excess_exponent(plan, whole, (1, 2)), np.int32(LEVEL))
    assign(plan, [whole], [scaled_down(whole, excess)])
    diagonal, off_diagonal, taus = _tridiagonalize(plan, matrices)
    values, z = tridiagonal_eigh(plan, diagonal, off_diagonal, vectors=vectors, op=op)
    values = reshaped(plan, values, (batch, 1, n))
    results = [copy(plan, scaled_up(values, excess))]
    if z:
        results.append(copy(plan, cast(z, a.dtype)))
        apply_reflectors(plan, transpose(block(matrices, (0, n), (0, n))), taus, results[1])
    return tuple(layout.in_slot(x.slot) for layout, x in zip(layouts, results, strict=True))


def _mirrored(plan: Plan, a: View, lower: bool) -> Expr:
    """The Hermitian matrices that one triangle of `a` stands for."""
    n, side = a.shape[-1], "greater" if lower else "less"
    counting = iota(plan, n)
    inside = compare_indices(side, counting, n, n)
    if a.dtype.kind != "c":
        return select(inside, a, transpose(a))
    on = compare_indices("equal", counting, n, n)
    real = cast(call("real", a, dtype=_dtypes.real_dtype(a.dtype)), a.dtype)
    return select(inside, a, select(on, real, call("conj", transpose(a))))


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
    lanes, room = ALIGNMENT // dtype.itemsize, plan.device._profile.cores * INVOCATIONS_PER_CORE
    for k in range(n):
        left = max(n - k - 1, 1)
        team = power_of_two(ceil_div(left, lanes), workgroup)
        rows = max(lanes, FEW_ROWS) if batch * left * team > FEW_ROWS * room else FEW_ROWS
        per_matrix = ceil_div(left, rows)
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
    adjoint, on = conjugate_transpose(v), vk.eye(w.shape[-1], dtype=vk.bool, device=w.device)
    moved = None if g_w is None else v * g_w[..., None, :]
    if g_v is not None:
        turns = adjoint @ g_v
        turns = (turns - conjugate_transpose(turns)) / 2
        gaps = w[..., None, :] - w[..., :, None]
        # Equal eigenvalues do not matter to a loss that uses neither vector, or only their span.
        # One that weighs the vectors by the values has no turns either, but its limit is not 0.
        unused = vk.all(g_v == 0, axis=-2, keepdims=True)
        is_idle = on | ((gaps == 0) & (turns == 0 if g_w is None else unused & unused.mT))
        turned = v @ (vk.where(is_idle, 0, turns) / vk.where(is_idle, 1, gaps))
        moved = turned if moved is None else moved + turned
    assert moved is not None
    whole = moved @ adjoint
    half = vk.tril(whole, k=-1) if lower else vk.triu(whole, k=1)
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
