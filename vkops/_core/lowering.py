"""Lowers one call of a primitive to a program of its own."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

from vkops._core.plan import Plan
from vkops._core.primitive import Primitive
from vkops._dtypes import as_dtype
from vkops._layout import View, split_offset
from vkops._runtime.device import Device
from vkops._runtime.launch import Scalar

# A call's params, and then each operand's view, or its type if it is a scalar.
Signature: TypeAlias = tuple[Any, ...]
# For each result: which new buffer, or ~which operand, it lies in; then its base and view.
Results: TypeAlias = tuple[tuple[int, int, View], ...]


class Lowered(NamedTuple):
    plan: Plan
    returned: list[int]  # the slots whose memory a run returns
    results: Results


def lower(primitive: Primitive, device: Device, signature: Signature, check: bool) -> Lowered:
    """A call's plan. With `check`, its results must be those that the primitive infers."""
    params, *kinds = signature
    plan = Plan(device, len(kinds))
    operands = [
        each.in_slot(slot) if isinstance(each, View) else Scalar(as_dtype(each), slot)
        for slot, each in enumerate(kinds)
    ]
    views = primitive.lowered(plan, operands, params)
    if check:
        _check_inferred(primitive, views, primitive.inferred(device, operands, params))
    returned = sorted({view.slot for view in views if view.slot >= plan.operands})
    results = [
        (returned.index(view.slot) if view.slot in returned else ~view.slot, *split_offset(view))
        for view in views
    ]
    return Lowered(plan, returned, tuple(results))


def _check_inferred(primitive: Primitive, views: Sequence[View], inferred: Sequence[View]) -> None:
    if len(views) != len(inferred) or not all(map(View.lies_like, views, inferred)):
        raise AssertionError(f"{primitive.name}: lower gives {views}, but infer {inferred}")
