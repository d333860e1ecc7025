"""The primitives that stand on LU: the factors themselves, solves, inverses and determinants.

Their operands have one dtype and one batch shape.
"""

from vkops import _dtypes
from vkops._core.expression import call
from vkops._core.plan import Plan, fresh
from vkops._core.primitive import Primitive
from vkops._core.vjp import Vjp
from vkops._kernels.elementwise.mapping import as_contiguous, assign, copy
from vkops._kernels.linalg.lu import getrf, swap_rows
from vkops._kernels.linalg.matrices import as_batch, build_of, check_finite, field_of, workspace
from vkops._kernels.linalg.triangular import trsm
from vkops._kernels.matmul.primitive import reshaped
from vkops._kernels.reduce.checking import report_if
from vkops._layout import View
from vkops._runtime.device import Device
from vkops._runtime.launch import Report


def _diagonals(x: View) -> View:
    batch, row, column = x.strides
    return x.restrided(x.shape[:2], (batch, row + column))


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


def _solve_in_place(plan: Plan, a: View, x: View, regular_for: str) -> None:
    lu, sides = workspace(plan, a, by_columns=True), as_batch(plan, x)
    swap_rows(plan, sides, getrf(plan, lu))
    if regular_for:
        is_zero = call("equal", _diagonals(lu), a.dtype.type(0), dtype=_dtypes.bool_)
        report_if(plan, is_zero, x, Report(invalid=f"{regular_for}: Singular matrix"), linalg=True)
    trsm(plan, lu, sides, lower=True, unit_diagonal=True)
    trsm(plan, lu, sides, lower=False)


def _solve(plan: Plan, a: View, b: View, regular_for: str = "") -> View:
    x = copy(plan, b)
    if x.size:
        _solve_in_place(plan, a, x, regular_for)
    return x


def _invert(plan: Plan, a: View, regular_for: str = "") -> View:
    x = plan.empty(a.shape, a.dtype)
    if x.size:
        assign(plan, [x], [a.dtype.type(0)])
        assign(plan, [_diagonals(as_batch(plan, x))], [a.dtype.type(1)])
        _solve_in_place(plan, a, x, regular_for)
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
    lu = workspace(plan, a, by_columns=True)
    pivots = getrf(plan, lu)
    batch, size = pivots.shape
    plan.launch(
        "linalg/determinant",
        batch,
        tags=build_of(a.dtype),
        work=batch * (size + 256) * a.dtype.itemsize,
        accesses=2 * pivots.size,
        LOGARITHM=logarithms is not None,
        lu=field_of(lu),
        pivots=pivots,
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


# In the name of the op that it gives, `finite_for` refuses a NaN or an infinity.
LU_FACTOR = Primitive("lu_factor", _factors, infer=_infer_factors, vjp=None)
# `swap_rows` out of place.
SWAP_ROWS: Primitive = Primitive(
    "swap_rows",
    _swapped,
    infer=_infer_like_last,
    vjp=Vjp(
        "pivots x", x=lambda g, pivots, backwards: SWAP_ROWS(pivots, g, backwards=not backwards)
    ),
)
# In the name of the op that it gives, `regular_for` refuses a singular matrix. Without that, such a
# matrix gives infinities or NaN.
SOLVE = Primitive("solve", _solve, infer=_infer_like_last, vjp=None)
INV = Primitive("inv", _invert, infer=_infer_like_last, vjp=None)
DET = Primitive("det", _determinant, infer=_infer_determinant, vjp=None)
SLOGDET = Primitive("slogdet", _logarithm, infer=_infer_logarithm, vjp=None)
