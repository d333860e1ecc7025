"""Evenly spaced values: what arange and linspace lower to."""

import numpy as np

from vkops import _dtypes
from vkops._core.expression import Expr, call, cast, select
from vkops._core.plan import Plan
from vkops._core.primitive import Primitive
from vkops._dtypes import DType
from vkops._kernels.elementwise.mapping import evaluate
from vkops._layout import View, ceil_div

# The elements that one workgroup of shaders/creation/iota.comp writes.
_PER_GROUP = 256 * 4


def iota(plan: Plan, count: int) -> View:
    """New memory with the int32 values from 0 to `count - 1`."""
    result = plan.empty((count,), _dtypes.int32)
    plan.launch("creation/iota", ceil_div(count, _PER_GROUP), target=result, count=count)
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


IOTA = Primitive("iota", iota)
RAMP = Primitive("ramp", ramp)
