"""The optimizers' updates. Each writes a parameter and its state in one elementwise launch."""

import functools
from collections.abc import Callable
from typing import Any, Literal

from vkops._array import Array
from vkops._dtypes import DType
from vkops._layout import View
from vkops._primitives.apply import Operand, Primitive
from vkops._primitives.expression import Node, call, cast
from vkops._primitives.mapping import assign
from vkops._primitives.operands import as_scalar
from vkops._primitives.plan import Plan
from vkops._runtime.device import Device

add, subtract, multiply, divide = (
    functools.partial(call, op) for op in ("add", "subtract", "multiply", "divide")
)


def coefficients(*values: Any) -> Callable[[DType, Device], list[Operand]]:
    """Gives numbers and 0-d arrays as operands, converted once for each dtype and device."""

    @functools.cache
    def operands(dtype: DType, device: Device) -> list[Operand]:
        return [
            x.astype(dtype, copy=False).to_device(device)
            if isinstance(x, Array)
            else as_scalar(x, dtype)
            for x in values
        ]

    return operands


def _sgd(
    plan: Plan, *operands: Any, decays: bool, maximize: bool, nesterov: bool, dampens: bool = False
) -> tuple[()]:
    *targets, gradient, lr, decay, momentum, share = operands
    weights, step = cast(targets[0], lr.dtype), _signed(gradient, lr.dtype, maximize)
    step = add(step, multiply(decay, weights)) if decays else step
    state = []
    if len(targets) > 1:
        state = [add(multiply(momentum, targets[1]), multiply(share, step) if dampens else step)]
        step = add(step, multiply(momentum, state[0])) if nesterov else state[0]
    assign(plan, targets, [subtract(weights, multiply(lr, step)), *state])
    return ()


def _adam_count(
    plan: Plan, count: View, lr: Node, log_beta1: Node, log_beta2: Node, dtype: DType
) -> tuple[View, View]:
    """Count a step. The results are lr / (1 - beta1^count) and 1 / sqrt(1 - beta2^count)."""
    counted = add(count, count.dtype.type(1))
    # Through expm1, because a beta near 1 loses digits when it is rounded to float32.
    first, second = (
        call("negative", call("expm1", multiply(cast(counted, dtype), log_beta)))
        for log_beta in (log_beta1, log_beta2)
    )
    results = plan.empty((), dtype), plan.empty((), dtype)
    values = [counted, divide(lr, first), divide(dtype.type(1), call("sqrt", second))]
    assign(plan, [count, *results], values)
    return results


def _adam(
    plan: Plan, *operands: Any, decays: Literal[False, "gradient", "weights"], maximize: bool
) -> tuple[()]:
    *targets, gradient, size, correction, decay, share1, beta2, share2, eps = operands
    weights, slope = cast(targets[0], size.dtype), _signed(gradient, size.dtype, maximize)
    if decays == "gradient":
        slope = add(slope, multiply(decay, weights))
    elif decays == "weights":
        weights = multiply(decay, weights)
    mean = add(targets[1], multiply(share1, subtract(slope, targets[1])))
    squares = [add(multiply(beta2, targets[2]), multiply(multiply(share2, slope), slope))]
    squares += [call("maximum", greatest, squares[0]) for greatest in targets[3:]]
    spread = add(multiply(call("sqrt", squares[-1]), correction), eps)
    assign(plan, targets, [subtract(weights, multiply(size, divide(mean, spread))), mean, *squares])
    return ()


def _signed(gradient: Node, dtype: DType, maximize: bool) -> Node:
    return call("negative", cast(gradient, dtype)) if maximize else cast(gradient, dtype)


# By the number of targets: the parameter, then its state.
SGD_UPDATE = {n: Primitive("sgd", _sgd, writes=n, pointwise=True) for n in (1, 2)}
ADAM_UPDATE = {n: Primitive("adam", _adam, writes=n, pointwise=True) for n in (3, 4)}
ADAM_COUNT = Primitive("adam_count", _adam_count, writes=1)
