"""Finite differences of evenly spaced samples, in one pass."""

import vkops as vk
from vkops._array import Array
from vkops._core.expression import Expr, call, cast
from vkops._core.interpreter import Operand
from vkops._core.plan import Plan
from vkops._core.primitive import Primitive
from vkops._core.vjp import HolomorphicVjp
from vkops._dtypes import DType
from vkops._kernels.elementwise.mapping import assign, layout_of
from vkops._layout import View
from vkops._runtime.device import Device


def _infer(device: Device, x: View, step: Expr, axis: int, dtype: DType) -> View:
    return layout_of(x)


def _differences(plan: Plan, x: View, step: Expr, axis: int, dtype: DType) -> View:
    """Central differences in `dtype`, and one-sided ones at the ends of an axis of two or more."""
    result, size, step = plan.allocate(layout_of(x)), x.shape[axis], cast(step, dtype)

    def write(target: View, high: View, low: View, distance: Expr) -> None:
        rise = call("subtract", cast(high, dtype), cast(low, dtype))
        assign(plan, [target], [call("divide", rise, distance)])

    target, high, low = (v.sliced(axis, i, size - 2) for v, i in ((result, 1), (x, 2), (x, 0)))
    write(target, high, low, call("add", step, step))
    # As strided views, the two ends share a launch.
    high, low = (x.sliced(axis, first, 2, size - 2) for first in (1, 0))
    write(result.sliced(axis, 0, 2, size - 1), high, low, step)
    return result


def _for_x(g: Array, step: Operand, axis: int) -> Array:
    rates = vk.moveaxis(g / step, axis, 0)
    first, last = rates[:1], rates[-1:]
    padded = vk.concat([-first, first, rates[1:-1] / 2, last, -last])
    return vk.moveaxis(padded[:-2] - padded[2:], 0, axis)


def _for_step(g: Array, x: Array, step: Array, axis: int, dtype: DType) -> Array:
    return -vk.sum(g * CENTRAL_DIFFERENCES(x, step, axis=axis, dtype=dtype)) / step


CENTRAL_DIFFERENCES: Primitive = Primitive(
    "gradient", _differences, infer=_infer, vjp=HolomorphicVjp("x step", x=_for_x, step=_for_step)
)
