"""The primitives that stand on LU: the factors themselves, solves, inverses and determinants.

Their operands have one dtype and one batch shape.
"""

import vkops as vk
from vkops import _dtypes
from vkops._array import Array
from vkops._core.expression import Expr, call
from vkops._core.plan import Plan, fresh
from vkops._core.primitive import Primitive
from vkops._core.vjp import ComplexVjp, HolomorphicVjp, conjugate_transpose
from vkops._kernels.elementwise.mapping import as_contiguous, assign, copy
from vkops._kernels.linalg.lu import getrf, swap_rows
from vkops._kernels.linalg.matrices import (
    as_batch,
    build_of,
    check_diagonal,
    check_finite,
    diagonals,
    field_of,
    workspace,
)
from vkops._kernels.linalg.scaling import excess_exponent, scaled_down, scaled_up
from vkops._kernels.linalg.small import MAX_LU, small_determinant, small_solve
from vkops._kernels.linalg.svd import SVD
from vkops._kernels.linalg.triangular import SOLVE_TRIANGULAR, trsm
from vkops._kernels.matmul.primitive import reshaped
from vkops._layout import View
from vkops._runtime.device import Device
from vkops._tracing import is_tracing

# Columns are scaled to lie within the normal numbers by their precision and so many bits more.
SPARE_BITS = 5


def _excess_of_columns(plan: Plan, x: View) -> View:
    """The powers of two to take from each column, so that elimination stays in range.

    They are 0 but near overflow or underflow, and change neither the pivots nor any rounding.
    """
    limits = _dtypes.finfo(x.dtype)
    return excess_exponent(plan, x, (x.ndim - 2,), limits.maxexp - limits.nmant - SPARE_BITS)


def _scaled_factors(plan: Plan, a: View) -> tuple[View, View, View]:
    """The factors and the pivots of `a` without its excess, and that excess."""
    excess = _excess_of_columns(plan, a)
    lu = workspace(plan, scaled_down(a, excess), by_columns=True)
    return lu, getrf(plan, lu), excess


def _infer_factors(device: Device, a: View, finite_for: str = "") -> tuple[View, View]:
    *batch, row, column = range(a.ndim)
    pivots = fresh((*a.shape[:-2], min(a.shape[-2:])), _dtypes.int32)
    return fresh(a.shape, a.dtype, (*batch, column, row)), pivots


def _factors(plan: Plan, a: View, finite_for: str = "") -> tuple[View, View]:
    layouts = _infer_factors(plan.device, a)
    if not a.size:
        return plan.allocate(layouts[0]), plan.allocate(layouts[1])
    lu = workspace(plan, a, by_columns=True)
    if finite_for:
        check_finite(plan, finite_for, lu, a)
    pivots = getrf(plan, lu)
    return layouts[0].in_slot(lu.slot), layouts[1].in_slot(pivots.slot)


def _infer_like_last(device: Device, *operands: View, **params: object) -> View:
    return fresh(operands[-1].shape, operands[-1].dtype)


def _swapped(plan: Plan, pivots: View, x: View, backwards: bool = False) -> View:
    result = copy(plan, x)
    if result.size and pivots.size:
        matrices = as_batch(plan, result)
        lists = reshaped(plan, as_contiguous(plan, pivots), (matrices.shape[0], pivots.shape[-1]))
        swap_rows(plan, matrices, lists, backwards=backwards)
    return result


def _solve_in_place(plan: Plan, a: View, x: View, taken: Expr, regular_for: str) -> None:
    """`x` has the right-hand sides, from whose columns so many powers of two were `taken`."""
    (lu, pivots, excess), sides = _scaled_factors(plan, a), as_batch(plan, x)
    if regular_for:
        # A small matrix is judged as it is beside few right-hand sides, which is exactly.
        signs, logarithms = map(plan.allocate, _infer_logarithm(plan.device, a))
        is_small = small_determinant(plan, signs, a, logarithms)
        judged = reshaped(plan, signs, (signs.size, 1, 1)) if is_small else lu
        check_diagonal(plan, f"{regular_for}: Singular matrix", x, judged)
    swap_rows(plan, sides, pivots)
    trsm(plan, lu, sides, lower=True, unit_diagonal=True)
    trsm(plan, lu, sides, lower=False)
    *batch, row, column = range(a.ndim)
    by_row = excess.transposed((*batch, column, row))
    assign(plan, [x], [scaled_up(x, call("subtract", taken, by_row))])


def _solve(plan: Plan, a: View, b: View, regular_for: str = "") -> View:
    x = plan.empty(b.shape, b.dtype)
    if x.size and not small_solve(plan, x, a, b, regular_for):
        excess = _excess_of_columns(plan, b)
        assign(plan, [x], [scaled_down(b, excess)])
        _solve_in_place(plan, a, x, excess, regular_for)
    return x


def _invert(plan: Plan, a: View, regular_for: str = "") -> View:
    x = plan.empty(a.shape, a.dtype)
    if x.size and not small_solve(plan, x, a, None, regular_for):
        assign(plan, [x], [a.dtype.type(0)])
        assign(plan, [diagonals(as_batch(plan, x))], [a.dtype.type(1)])
        _solve_in_place(plan, a, x, _dtypes.int32.type(0), regular_for)
    return x


def _infer_determinant(device: Device, a: View) -> View:
    return fresh(a.shape[:-2], a.dtype)


def _infer_logarithm(device: Device, a: View) -> tuple[View, View]:
    return _infer_determinant(device, a), fresh(a.shape[:-2], _dtypes.real_dtype(a.dtype))


def _multiply_pivots(plan: Plan, a: View, result: View, logarithms: View | None = None) -> None:
    """Set `result` to the determinants, or with `logarithms` to their signs."""
    if not a.size:
        assign(plan, [result], [a.dtype.type(1)])
        if logarithms:
            assign(plan, [logarithms], [logarithms.dtype.type(0)])
        return
    if small_determinant(plan, result, a, logarithms):
        return
    lu, pivots, excess = _scaled_factors(plan, a)
    batch, size = pivots.shape
    plan.launch(
        "linalg/determinant",
        batch,
        tags=build_of(a.dtype),
        work=batch * (size + 256) * a.dtype.itemsize,
        accesses=3 * pivots.size,
        LOGARITHM=logarithms is not None,
        lu=field_of(lu),
        pivots=pivots,
        excess=as_contiguous(plan, excess),
        result=result,
        logarithms=logarithms,
        batch=batch,
        size=size,
    )


def _determinant(plan: Plan, a: View) -> View:
    result = plan.allocate(_infer_determinant(plan.device, a))
    _multiply_pivots(plan, a, result)
    return result


def _logarithm(plan: Plan, a: View) -> tuple[View, View]:
    signs, logarithms = map(plan.allocate, _infer_logarithm(plan.device, a))
    _multiply_pivots(plan, a, signs, logarithms)
    return signs, logarithms


def _factors_vjp(g: Array, lu: Array, pivots: Array) -> Array:
    """That of the leading square, after those of the rows below it and the columns beside it."""
    k = pivots.shape[-1]
    square, g_square = lu[..., :k, :k], g[..., :k, :k]

    def by_lower(x: Array) -> Array:
        return SOLVE_TRIANGULAR(square.mT, x, lower=False, unit_diagonal=True)

    def by_upper(x: Array) -> Array:
        return SOLVE_TRIANGULAR(square, x.mT, lower=False).mT

    beside, below = by_lower(g[..., :k, k:]), by_upper(g[..., k:, :k])
    g_lower = vk.tril(g_square - beside @ lu[..., :k, k:].mT, -1)
    g_upper = vk.triu(g_square - lu[..., k:, :k].mT @ below)
    from_lower = vk.tril(g_lower + vk.tril(square, -1).mT @ g_lower, -1)
    leading = by_upper(by_lower(from_lower + vk.triu(g_upper @ vk.triu(square).mT)))
    whole = vk.concat([leading, below], -2) if below.size else vk.concat([leading, beside], -1)
    return SWAP_ROWS(pivots, vk.reshape(whole, lu.shape), backwards=True)


def _solve_vjp(g: Array, a: Array, y: Array, needs: set[str]) -> dict[str, Array]:
    b = SOLVE(a.mT, g)
    return {"b": b, "a": -b @ y.mT} if "a" in needs else {"b": b}


def _logarithm_vjp(g_sign: Array | None, g_size: Array | None, a: Array, sign: Array) -> Array:
    weight = vk.zeros_like(sign) if g_size is None else g_size
    if g_sign is not None and a.dtype.kind == "c":
        weight = weight + 1j * (g_sign * sign.conj()).imag
    return weight[..., None, None] * conjugate_transpose(INV(a))


def _cofactors(a: Array, determinant: Array) -> Array:
    """The determinant's derivative, which is the transposed adjugate. It exists at every rank."""
    n = a.shape[-1]
    if n < 2:
        return vk.ones_like(a)
    if n == 2:
        bottom, top = a[..., 1, :], a[..., 0, :]
        entries = bottom[..., 1], -bottom[..., 0], -top[..., 1], top[..., 0]
        return vk.reshape(vk.stack(entries, -1), a.shape)
    if n == 3:
        return vk.cross(vk.roll(a, -1, -2), vk.roll(a, -2, -2))
    inverse = INV(a)
    singular = _are_singular(a, inverse)
    if n <= MAX_LU:
        # The exact test may have had room for the determinant, and none for the inverse.
        singular = singular | (determinant == 0)[..., None, None]
    if not is_tracing() and not vk.any(singular):
        return determinant[..., None, None] * inverse.mT
    # Cofactors are affine along any matrix of rank one, so they are exactly their mean over the
    # corners of a rectangle of such steps. Along the two least pairs of singular vectors, the
    # corners are regular unless the rank is below n - 2, where the second derivative is zero too.
    u, s, vh = SVD.results(vk.where(singular, a.detach(), 0), full_matrices=False)
    length = vk.where(s[..., -3] == 0, 1, 2 * s[..., -3])[..., None, None]
    one, other = (
        vk.where(singular, length * u[..., :, k, None] * vh[..., k, None, :], 0) for k in (-1, -2)
    )
    corners = a + vk.stack([one + other, one - other, other - one, -one - other])
    vanishing = _are_singular(corners, INV(corners.detach()))
    corners = vk.where(vanishing, vk.eye(n, dtype=a.dtype, device=a.device), corners)
    return vk.sum(vk.where(vanishing, 0, DET(corners)[..., None, None] / 4 * INV(corners).mT), 0)


def _are_singular(a: Array, inverse: Array) -> Array:
    """Which matrices are finite while their inverses are not. The last two axes are kept."""
    finite, regular = (vk.all(vk.isfinite(x), (-2, -1), keepdims=True) for x in (a, inverse))
    return finite & ~regular


# In the name of the op that it gives, `finite_for` refuses a NaN or an infinity.
LU_FACTOR = Primitive(
    "lu_factor",
    _factors,
    infer=_infer_factors,
    vjp=HolomorphicVjp("a -> lu pivots", a=_factors_vjp),
)
# `swap_rows` out of place.
SWAP_ROWS: Primitive = Primitive(
    "swap_rows",
    _swapped,
    infer=_infer_like_last,
    vjp=ComplexVjp(
        "pivots x", x=lambda g, pivots, backwards: SWAP_ROWS(pivots, g, backwards=not backwards)
    ),
)
# In the name of the op that it gives, `regular_for` refuses a singular matrix. Without that, such a
# matrix gives infinities or NaN.
SOLVE = Primitive(
    "solve", _solve, infer=_infer_like_last, vjp=HolomorphicVjp("a b", a=_solve_vjp, b=_solve_vjp)
)
INV = Primitive(
    "inv", _invert, infer=_infer_like_last, vjp=HolomorphicVjp("a", a=lambda g, y: -y.mT @ g @ y.mT)
)
DET = Primitive(
    "det",
    _determinant,
    infer=_infer_determinant,
    vjp=HolomorphicVjp("a", a=lambda g, a, y: g[..., None, None] * _cofactors(a, y)),
)
SLOGDET = Primitive(
    "slogdet",
    _logarithm,
    infer=_infer_logarithm,
    vjp=ComplexVjp("a -> sign size", a=_logarithm_vjp),
)
