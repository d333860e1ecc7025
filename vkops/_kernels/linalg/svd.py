"""The SVD of general matrices, through Golub-Kahan bidiagonalization.

A wide matrix is transposed, and a very tall one is first replaced by the R of its QR factorization.
"""

import math

from vkops import _dtypes
from vkops._array import Array
from vkops._core.expression import Expr, call, cast, select
from vkops._core.plan import Plan, fresh
from vkops._core.primitive import Primitive
from vkops._core.vjp import ComplexVjp
from vkops._kernels.creation.ramp import iota
from vkops._kernels.elementwise.mapping import assign, evaluate
from vkops._kernels.linalg.bidiagonal import singular_values, singular_vectors
from vkops._kernels.linalg.householder import apply_reflectors, compare_indices
from vkops._kernels.linalg.matrices import as_batch, block, build_of, field_of, transpose, workspace
from vkops._kernels.linalg.qr import geqrf
from vkops._kernels.linalg.scaling import largest_part, scaled_down, scaled_up
from vkops._kernels.linalg.small import small_svd
from vkops._kernels.linalg.svd_gradients import svd_vjp
from vkops._kernels.matmul.kernels import work_of_products
from vkops._kernels.matmul.primitive import reshaped
from vkops._kernels.reduce.checking import report_if
from vkops._kernels.reduce.combining import power_of_two
from vkops._layout import View, ceil_div
from vkops._runtime.device import Device
from vkops._runtime.kernel import workgroup_of
from vkops._runtime.launch import SECTOR, Report

# QR comes first for a matrix that is so many times as tall as it is wide, and has so many rows.
TALL_RATIO, TALL_ROWS = 2, 256
# The elements of a column that an invocation of shaders/linalg/svd/reflect.comp has in flight.
ITEMS = 4


def infer_svdvals(device: Device, a: View) -> View:
    *batch, rows, columns = a.shape
    return fresh((*batch, min(rows, columns)), _dtypes.real_dtype(a.dtype))


def infer_svd(device: Device, a: View, full_matrices: bool) -> tuple[View, View, View]:
    *batch, m, n = a.shape
    lefts, rights = (m, n) if full_matrices else (min(m, n),) * 2
    u, vh = fresh((*batch, m, lefts), a.dtype), fresh((*batch, rights, n), a.dtype)
    return u, infer_svdvals(device, a), vh


def svdvals(plan: Plan, a: View) -> View:
    """The singular values in descending order."""
    s = plan.allocate(infer_svdvals(plan.device, a))
    if s.size:
        _decompose(plan, a, s, None)
    return s


def svd(plan: Plan, a: View, full_matrices: bool) -> tuple[View, View, View]:
    """U, the singular values and V^H."""
    u, s, vh = map(plan.allocate, infer_svd(plan.device, a, full_matrices))
    if s.size:
        _decompose(plan, a, s, (as_batch(plan, u), transpose(as_batch(plan, vh))))
    else:
        for x in (x for x in (u, vh) if x.size):
            assign(plan, [x], [_indices(plan, "equal", x)])
    return u, s, vh


def _decompose(plan: Plan, a: View, s: View, bases: tuple[View, View] | None) -> None:
    """Write `s`, and the `bases` u and w for which each matrix is u diag(s) w^T."""
    a = as_batch(plan, a)
    if a.shape[1] < a.shape[2]:
        a, bases = transpose(a), bases and bases[::-1]
    report = Report(invalid="SVD did not converge, since the matrix contains NaN")
    if small_svd(plan, s, bases, a, report):
        return
    batch, m, n = a.shape

    largest = largest_part(plan, a, (1, 2))
    exponent = call("exponent", largest, dtype=_dtypes.int32)
    is_finite = call("isfinite", largest, dtype=_dtypes.bool_)
    tall = square = workspace(plan, select(is_finite, scaled_down(a, exponent), a.dtype.type(0)))

    def or_nan(x: Expr) -> Expr:
        return select(is_finite, x, x.dtype.type(math.nan))

    tall_tau = None
    if m >= max(TALL_RATIO * n, TALL_ROWS):
        tall_tau, r = geqrf(plan, tall), block(tall, (0, n), (0, n))
        square = workspace(plan, select(_indices(plan, "greater", r), a.dtype.type(0), r))
    bidiagonal, tau, factors = _bidiagonalize(plan, square)

    values = singular_values(plan, bidiagonal).restrided((batch, 1, n), (n, n, 1))
    assign(plan, [reshaped(plan, s, values.shape)], [or_nan(scaled_up(values, exponent))])
    report_if(plan, call("isnan", largest, dtype=_dtypes.bool_), s, report, linalg=True)
    if bases is None:
        return

    u, w = bases
    if m > n:
        assign(plan, [u], [or_nan(cast(_indices(plan, "equal", u), s.dtype))])
    for basis, vectors in zip(bases, singular_vectors(plan, bidiagonal), strict=True):
        assign(plan, [block(basis, (0, n), (0, n))], [or_nan(vectors)])
    height = square.shape[1]
    left = block(u, (0, height), (0, min(height, u.shape[2])))
    right = block(transpose(square), (1, n), (0, n - 1))
    for side, (tails, basis) in enumerate([(square, left), (right, w.sliced(1, 1, n - 1))]):
        if count := n - side:
            scales = factors.restrided((batch, 1, count), (2 * n, 0, 2), side)
            v = evaluate(plan, call("multiply", tails, scales))
            apply_reflectors(plan, v, tau.sliced(1, side, count, 2), basis)
    if tall_tau:
        apply_reflectors(plan, tall, tall_tau, u)


def _indices(plan: Plan, op: str, x: View) -> Expr:
    """The row of each element of a matrix, compared with its column."""
    rows, columns = x.shape[-2:]
    return compare_indices(op, iota(plan, max(rows, columns)), rows, columns)


def _bidiagonalize(plan: Plan, a: View) -> tuple[View, View, View]:
    """Reflect columns and rows by turns (LAPACK's gebd2), so that `a` was Q B P^T.

    Returns B as bidiagonal.py takes it. In the same order come each reflector's tau, and the factor
    that makes its tail of what `a` holds beyond B.
    """
    (batch, m, n), dtype = a.shape, a.dtype
    beta = plan.empty((batch, 2 * n), _dtypes.real_dtype(dtype))
    tau, factors = (plan.empty(beta.shape, dtype) for _ in range(2))
    workgroup = workgroup_of("linalg/svd/reflect", plan.device)
    items = 1 if plan.device._profile.emulates(dtype) else ITEMS
    for step in range(2 * n - 1):
        k, of_row = divmod(step, 2)
        rest = block(a, (k, m), (k + of_row, n))
        rest = transpose(rest) if of_row else rest
        _, rows, columns = rest.shape
        width = 1 if of_row else SECTOR // dtype.itemsize
        team = power_of_two(ceil_div(rows, ITEMS), workgroup // width)
        plan.launch(
            "linalg/svd/reflect",
            ceil_div(batch * columns, workgroup // team),
            tags=build_of(dtype),
            work=work_of_products(8 * rest.size, dtype),
            traffic=3 * rest.size * dtype.itemsize,
            ITEMS=items,
            a=field_of(rest),
            beta=beta.sliced(1, step, 1),
            tau=tau.sliced(1, step, 1),
            factor=factors.sliced(1, step, 1),
            steps=2 * n,
            rows=rows,
            columns=columns,
            count=batch * columns,
            team=team,
            width=width,
        )
    return beta, tau, factors


def _svdvals_vjp(g: Array, a: Array) -> Array:
    return svd_vjp(None, g, None, *SVD.results(a, full_matrices=False))


SVD = Primitive("svd", svd, infer=infer_svd, vjp=ComplexVjp("a -> u s vh", a=svd_vjp))
SVDVALS = Primitive("svdvals", svdvals, infer=infer_svdvals, vjp=ComplexVjp("a", a=_svdvals_vjp))
