"""Softmax, its logarithm, and their gradients, along one axis.

One kernel does each. Only a few very long lines take reductions, which can share a line out.
"""

from typing import Any

import vkops as vk
from vkops._array import Array
from vkops._core.expression import Expr, call, cast, select
from vkops._core.plan import Plan, fresh
from vkops._core.primitive import Primitive
from vkops._core.vjp import Vjp
from vkops._dtypes import accumulator_of, bool_
from vkops._kernels.elementwise.mapping import assign, common_order, evaluate
from vkops._kernels.layers import lines
from vkops._kernels.reduce.reductions import reduce
from vkops._layout import View, memory_order
from vkops._runtime.device import Device


def _infer(device: Device, x: View, **_: object) -> View:
    return fresh(x.shape, x.dtype, common_order(x.shape, [x]))


def softmax(plan: Plan, x: View, axis: int, log: bool, masked: bool = False) -> View:
    """New memory with the softmax, or its `log`. If `masked`, a line of -inf gives 0, not NaN."""
    result = plan.allocate(_infer(plan.device, x))
    if x.size == 0:
        return result
    if lines.suits(plan.device, x, axis):
        options: dict[str, Any] = {"links": {"pass": "forward"}, "LOG": log, "masked": masked}
        lines.launch(plan, "layers/softmax", axis, x, None, result, **options)
        return result
    running = accumulator_of(x.dtype)
    maximum = reduce(plan, x, "maximum", (axis,), True, running)
    shifted = call("subtract", cast(x, running), maximum)
    total = reduce(plan, call("exp", shifted), "add", (axis,), True)
    node: Expr
    if log:
        node = call("subtract", shifted, evaluate(plan, call("log", total)))
    else:
        node = call("multiply", call("exp", shifted), evaluate(plan, call("reciprocal", total)))
    if masked:
        zero, hidden = running.type(0), running.type("-inf")
        node = select(call("equal", maximum, hidden, dtype=bool_), zero, node)
    assign(plan, [result], [node])
    return result


def _infer_backward(device: Device, grad: View, y: View, **_: object) -> View:
    return fresh(y.shape, y.dtype, memory_order(y))


def softmax_backward(plan: Plan, grad: View, y: View, axis: int, log: bool) -> View:
    """The gradient of a softmax, or of its `log`, from that of its result `y`."""
    result = plan.allocate(_infer_backward(plan.device, grad, y))
    if lines.suits(plan.device, y, axis):
        options: dict[str, Any] = {"links": {"pass": "backward"}, "LOG": log, "masked": False}
        lines.launch(plan, "layers/softmax", axis, y, grad, result, **options)
        return result
    running = accumulator_of(y.dtype)
    g, value = cast(grad, running), cast(y, running)
    total = reduce(plan, g if log else call("multiply", g, value), "add", (axis,), True)
    if log:
        node = call("subtract", g, call("multiply", call("exp", value), total))
    else:
        node = call("multiply", value, call("subtract", g, total))
    assign(plan, [result], [node])
    return result


def _by_input(g: Array, y: Array, axis: int, log: bool) -> Array:
    return SOFTMAX_BACKWARD(g, y, axis=axis, log=log)


def _total(x: Array, axis: int) -> Array:
    return vk.sum(x, axis, keepdims=True)


def _by_grad(g: Array, output: Array, axis: int, log: bool) -> Array:
    if log:
        return g - _total(g * vk.exp(output), axis)
    return SOFTMAX_BACKWARD(g, output, axis=axis, log=False)


def _by_output(g: Array, grad: Array, output: Array, axis: int, log: bool) -> Array:
    if log:
        return -g * vk.exp(output) * _total(grad, axis)
    return g * (grad - _total(grad * output, axis)) - grad * _total(g * output, axis)


SOFTMAX = Primitive("softmax", softmax, infer=_infer, vjp=Vjp("x", x=_by_input))
SOFTMAX_BACKWARD = Primitive(
    "softmax_backward",
    softmax_backward,
    infer=_infer_backward,
    vjp=Vjp("grad output", grad=_by_grad, output=_by_output),
)
