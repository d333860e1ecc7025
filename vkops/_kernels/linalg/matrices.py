"""Batches of matrices as the kernels take them: [batch, rows, columns], with no negative stride."""

import math
from typing import Any

from vkops import _dtypes
from vkops._core.expression import Expr, call
from vkops._core.plan import Plan
from vkops._dtypes import DType
from vkops._kernels.elementwise.mapping import evaluate
from vkops._kernels.matmul.epilogue import BUILDS
from vkops._kernels.matmul.primitive import readable, reshaped
from vkops._kernels.reduce.checking import report_if
from vkops._layout import View
from vkops._runtime.launch import Report


def build_of(dtype: DType) -> tuple[str, ...]:
    """The tags of a kernel that includes shaders/linalg/numbers.glsl."""
    return BUILDS[dtype]


def field_of(x: View) -> dict[str, Any]:
    """The value of a `SourceMatrices` or a `TargetMatrices`."""
    batch, row, column = x.strides
    return {"data": x, "batch": batch, "row": row, "column": column}


def as_batch(plan: Plan, x: View) -> View:
    """An operand that is not empty, to be read. It is copied only if its strides need that."""
    return reshaped(plan, readable(plan, x, x.dtype), (math.prod(x.shape[:-2]), *x.shape[-2:]))


def workspace(plan: Plan, x: Expr, by_columns: bool = False) -> View:
    """A copy to factor in place, in which each matrix lies by rows, or by columns."""
    *batch, row, column = range(len(x.shape))
    result = evaluate(plan, x, (*batch, column, row) if by_columns else (*batch, row, column))
    return reshaped(plan, result, (math.prod(x.shape[:-2]), *x.shape[-2:]))


def block(x: View, rows: tuple[int, int], columns: tuple[int, int]) -> View:
    """`x[:, top:bottom, left:right]`."""
    (top, bottom), (left, right) = rows, columns
    return x.sliced(1, top, bottom - top).sliced(2, left, right - left)


def transpose(x: View) -> View:
    """Each matrix transposed, and not conjugated."""
    return x.transposed((*range(x.ndim - 2), x.ndim - 1, x.ndim - 2))


def check_finite(plan: Plan, op: str, result: View, *operands: View) -> None:
    """SciPy's `check_finite`: a NaN or an infinity in an operand spoils `result` by ValueError."""
    report = Report(invalid=f"{op}: the array must not contain infs or NaNs")
    for x in operands:
        is_finite = call("isfinite", x, dtype=_dtypes.bool_)
        report_if(plan, call("logical_not", is_finite), result, report)


def diagonals(x: View) -> View:
    """Of square matrices, as [batch, size]."""
    batch, row, column = x.strides
    return x.restrided(x.shape[:2], (batch, row + column))


def check_diagonal(plan: Plan, message: str, result: View, triangles: View) -> None:
    """A zero on a diagonal spoils `result` by LinAlgError."""
    is_zero = call("equal", diagonals(triangles), triangles.dtype.type(0), dtype=_dtypes.bool_)
    report_if(plan, is_zero, result, Report(invalid=message), linalg=True)
