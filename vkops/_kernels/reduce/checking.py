"""Raises an error that only the device can see, without waiting for the device."""

from typing import Any

from vkops import _dtypes
from vkops._core.expression import Expr
from vkops._core.plan import Plan
from vkops._core.primitive import Primitive
from vkops._core.vjp import ComplexVjp
from vkops._kernels.elementwise.gradients import same
from vkops._kernels.elementwise.mapping import evaluate, layout_of
from vkops._kernels.reduce.reductions import reduce
from vkops._layout import View
from vkops._runtime.device import Device
from vkops._runtime.launch import Report


def check_overflow(plan: Plan, failed: Expr, x: View, message: str) -> View:
    """A copy of `x`. If any of `failed` is true, the next read-back raises OverflowError."""
    return _check(plan, failed, x, Report(overflow=message))


def check_values(plan: Plan, failed: Expr, x: View, message: str, linalg: bool = False) -> View:
    """As `check_overflow`, for a ValueError, or with `linalg` for its subclass LinAlgError."""
    return _check(plan, failed, x, Report(invalid=message), linalg)


def report_if(plan: Plan, failed: Expr, result: View, report: Report, linalg: bool = False) -> None:
    """If any of `failed` is true, spoil `result`, so that the next read-back raises."""
    every_axis = tuple(range(len(failed.shape)))
    flag = reduce(plan, failed, "maximum", every_axis, dtype=_dtypes.bool_)
    kind: dict[str, Any] = {"INVALID": bool(report.invalid), "LINALG": linalg}
    plan.launch("reduce/check", 1, **kind, failed=flag, result=result, faults=report)


def _check(plan: Plan, failed: Expr, x: View, report: Report, linalg: bool = False) -> View:
    result = evaluate(plan, x)
    if result.size:
        report_if(plan, failed, result, report, linalg)
    return result


def _infer(device: Device, failed: Expr, x: View, message: str, linalg: bool = False) -> View:
    return layout_of(x)


CHECK_OVERFLOW = Primitive(
    "check_overflow", check_overflow, infer=_infer, vjp=None, takes_expression=True
)
CHECK_VALUES = Primitive(
    "check_values",
    check_values,
    infer=_infer,
    vjp=ComplexVjp("failed x", x=same),
    takes_expression=True,
)
