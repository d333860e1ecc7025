"""Updates in place, each one elementwise launch: the optimizers', and the sum of gradients.

A narrow float would round a small update away, so such a target comes with master weights in
float32 (Micikevicius et al., 2018). The update goes to them, and the target becomes their rounding.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any, Literal

from vkops import _dtypes
from vkops._array import Array
from vkops._core.expression import Expr, call, cast, select
from vkops._core.interpreter import Operand
from vkops._core.operands import as_scalar
from vkops._core.plan import Plan, fresh
from vkops._core.primitive import Primitive, no_results
from vkops._dtypes import DType
from vkops._kernels.elementwise.mapping import MAX_OUTPUTS, assign
from vkops._layout import View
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


def _current(targets: Sequence[View]) -> tuple[Expr, Sequence[View], Sequence[View]]:
    """The first target's values, the one or two targets that hold them, and the other targets.

    A master counts only where it still rounds to its array. Elsewhere the array has been written
    since, by whatever means, and that write stands. So a master may start with any values.
    """
    if not _dtypes.is_narrow(targets[0].dtype):
        return targets[0], targets[:1], targets[1:]
    narrow, master = targets[:2]
    unchanged = call("equal", cast(master, narrow.dtype), narrow, dtype=_dtypes.bool_)
    return select(unchanged, master, cast(narrow, master.dtype)), targets[:2], targets[2:]


def _accumulate(plan: Plan, total: View, master: View, part: View) -> tuple[()]:
    values, copies, _ = _current([total, master])
    assign(plan, copies, [add(values, cast(part, master.dtype))] * len(copies))
    return ()


def _sgd(
    plan: Plan, *operands: Any, decays: bool, maximize: bool, nesterov: bool, dampens: bool = False
) -> tuple[()]:
    *targets, gradient, lr, decay, momentum, share = operands
    weights, copies, buffers = _current(targets)
    step = _signed(gradient, lr.dtype, maximize)
    step = add(step, multiply(decay, weights)) if decays else step
    state = []
    if buffers:
        state = [add(multiply(momentum, buffers[0]), multiply(share, step) if dampens else step)]
        step = add(step, multiply(momentum, state[0])) if nesterov else state[0]
    assign(plan, targets, [*[subtract(weights, multiply(lr, step))] * len(copies), *state])
    return ()


def _adam_factors(device: Device, *operands: Expr, dtype: DType) -> tuple[View, View]:
    return fresh((), dtype), fresh((), dtype)


def _adam_count(
    plan: Plan, count: View, lr: Expr, log_beta1: Expr, log_beta2: Expr, dtype: DType
) -> tuple[View, ...]:
    """Count a step. The results are lr / (1 - beta1^count) and 1 / sqrt(1 - beta2^count)."""
    counted = add(count, count.dtype.type(1))
    # Through expm1, because a beta near 1 loses digits when it is rounded to float32.
    first, second = (
        call("negative", call("expm1", multiply(cast(counted, dtype), log_beta)))
        for log_beta in (log_beta1, log_beta2)
    )
    results = tuple(map(plan.allocate, _adam_factors(plan.device, dtype=dtype)))
    values = [counted, divide(lr, first), divide(dtype.type(1), call("sqrt", second))]
    assign(plan, [count, *results], values)
    return results


def _adam(
    plan: Plan, *operands: Any, decays: Literal[False, "gradient", "weights"], maximize: bool
) -> tuple[()]:
    """Adam (Kingma and Ba, 2015); decay of the weights is AdamW (Loshchilov and Hutter, 2019)."""
    *targets, gradient, size, correction, decay, share1, beta2, share2, eps = operands
    weights, copies, buffers = _current(targets)
    slope = _signed(gradient, size.dtype, maximize)
    if decays == "gradient":
        slope = add(slope, multiply(decay, weights))
    elif decays == "weights":
        weights = multiply(decay, weights)
    mean = add(buffers[0], multiply(share1, subtract(slope, buffers[0])))
    square = add(multiply(beta2, buffers[1]), multiply(multiply(share2, slope), slope))
    moments: Sequence[Expr] = [mean, square, *(call("maximum", x, square) for x in buffers[2:])]
    apart = len(targets) > MAX_OUTPUTS
    if apart:
        # AMSGrad with a master has more arrays than one launch can write.
        assign(plan, buffers, moments)
        moments = buffers
    spread = add(multiply(call("sqrt", moments[-1]), correction), eps)
    values = [subtract(weights, multiply(size, divide(moments[0], spread)))] * len(copies)
    assign(plan, copies if apart else targets, values if apart else [*values, *moments])
    return ()


def _signed(gradient: Expr, dtype: DType, maximize: bool) -> Expr:
    return call("negative", cast(gradient, dtype)) if maximize else cast(gradient, dtype)


def _update(name: str, lower: Callable[..., tuple[()]], writes: int) -> Primitive:
    return Primitive(name, lower, infer=no_results, vjp=None, writes=writes, pointwise=True)


# By the number of targets: the parameter, its master if it is narrow, then its state.
SGD_UPDATE = {n: _update("sgd", _sgd, n) for n in (1, 2, 3)}
ADAM_UPDATE = {n: _update("adam", _adam, n) for n in (3, 4, 5)}
ADAM_COUNT = Primitive("adam_count", _adam_count, infer=_adam_factors, vjp=None, writes=1)
# Adds its third operand to a narrow array and its master.
ACCUMULATE = _update("accumulate", _accumulate, 2)
