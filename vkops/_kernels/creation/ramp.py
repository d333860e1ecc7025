"""Evenly spaced values: what arange and linspace lower to."""

import numpy as np

from vkops import _dtypes
from vkops._core.expression import Expr, call, cast, select
from vkops._core.plan import Plan, fresh
from vkops._core.primitive import Primitive
from vkops._dtypes import DType
from vkops._kernels.elementwise.mapping import evaluate
from vkops._layout import View, ceil_div
from vkops._runtime.device import Device
from vkops._runtime.kernel import workgroup_of

# The elements that an invocation of shaders/creation/iota.comp writes.
LANES = 4


def _infer(device: Device, *ends: Expr, count: int, dtype: DType = _dtypes.int32) -> View:
    return fresh((count,), dtype)


def iota(plan: Plan, count: int) -> View:
    """New memory with the int32 values from 0 to `count - 1`."""
    result = plan.allocate(_infer(plan.device, count=count))
    groups = ceil_div(count, LANES * workgroup_of("creation/iota", plan.device))
    plan.launch("creation/iota", groups, target=result, count=count)
    return result


def ramp(
    plan: Plan, start: Expr, step: Expr, last: Expr | None = None, *, count: int, dtype: DType
) -> View:
    """`start + i * step`, computed in the scalars' dtype. With `last`, both ends are exact."""
    index = iota(plan, count)
    values: Expr = call("add", start, call("multiply", cast(index, step.dtype), step))
    if last is not None:
        for place, end in ((count - 1, last), (0, start)):
            values = select(call("equal", index, np.int32(place), dtype=_dtypes.bool_), end, values)
    return evaluate(plan, cast(values, dtype))


IOTA = Primitive("iota", iota, infer=_infer, vjp=None)
RAMP = Primitive("ramp", ramp, infer=_infer, vjp=None)
