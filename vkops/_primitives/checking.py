"""Raises an error that only the device can see, without waiting for the device."""

from vkops import _dtypes
from vkops._layout import View
from vkops._primitives.apply import Primitive
from vkops._primitives.expression import Node
from vkops._primitives.mapping import evaluate
from vkops._primitives.plan import Plan
from vkops._primitives.reduce import reduce
from vkops._runtime.launch import Report


def check_overflow(plan: Plan, failed: Node, x: View, message: str) -> View:
    """A copy of `x`. If any of `failed` is true, the next read-back raises OverflowError."""
    result = evaluate(plan, x)
    if result.size:
        every_axis = tuple(range(len(failed.shape)))
        flag = reduce(plan, failed, "maximum", every_axis, dtype=_dtypes.bool_)
        plan.launch("reduce/check", 1, failed=flag, result=result, faults=Report(overflow=message))
    return result


CHECK_OVERFLOW = Primitive("check_overflow", check_overflow, takes_expression=True)
