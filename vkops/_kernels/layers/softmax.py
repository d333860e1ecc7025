"""Softmax, its logarithm, and their gradients, along one axis.

One kernel does each. Only a few very long lines take reductions, which can share a line out.
"""

from typing import Any

from vkops._core.expression import Expr, call, cast, select
from vkops._core.plan import Plan
from vkops._core.primitive import Primitive
from vkops._dtypes import accumulator_of, bool_
from vkops._kernels.elementwise.mapping import common_order, evaluate
from vkops._kernels.layers import lines
from vkops._kernels.reduce.reductions import reduce
from vkops._layout import View, memory_order


def softmax(plan: Plan, x: View, axis: int, log: bool, masked: bool = False) -> View:
    """New memory with the softmax, or its `log`. If `masked`, a line of -inf gives 0, not NaN."""
    order = common_order(x.shape, [x])
    if x.size == 0:
        return plan.empty(x.shape, x.dtype, order)
    if lines.suits(x, axis):
        result = plan.empty(x.shape, x.dtype, order)
        options: dict[str, Any] = {"links": {"pass": "forward"}, "LOG": log, "masked": masked}
        lines.launch(plan, "layers/softmax", axis, x, None, result, **options)
        return result
    running = accumulator_of(x.dtype)
    peak = reduce(plan, x, "maximum", (axis,), True, running)
    shifted = call("subtract", cast(x, running), peak)
    total = reduce(plan, call("exp", shifted), "add", (axis,), True)
    node: Expr
    if log:
        node = call("subtract", shifted, evaluate(plan, call("log", total)))
    else:
        node = call("multiply", call("exp", shifted), evaluate(plan, call("reciprocal", total)))
    if masked:
        zero, hidden = running.type(0), running.type("-inf")
        node = select(call("equal", peak, hidden, dtype=bool_), zero, node)
    return evaluate(plan, cast(node, x.dtype), order)


def softmax_backward(plan: Plan, grad: View, y: View, axis: int, log: bool) -> View:
    """The gradient of a softmax, or of its `log`, from that of its result `y`."""
    if lines.suits(y, axis):
        result = plan.empty(y.shape, y.dtype, memory_order(y))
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
    return evaluate(plan, cast(node, y.dtype), memory_order(y))


SOFTMAX = Primitive("softmax", softmax)
SOFTMAX_BACKWARD = Primitive("softmax_backward", softmax_backward)
