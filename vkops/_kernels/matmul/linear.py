"""`x @ weight.T + bias`, with the bias in the product's epilogue."""

from collections.abc import Callable, Sequence

from vkops import _dtypes
from vkops._core.expression import Expr, call, cast
from vkops._core.plan import Plan, fresh
from vkops._core.primitive import Primitive
from vkops._kernels.matmul.gradients import LINEAR_VJP
from vkops._kernels.matmul.primitive import infer_matmul, matmul
from vkops._layout import View
from vkops._runtime.device import Device


def _biased(value: Expr, biases: Sequence[View]) -> Expr:
    for bias in biases:
        dtype = _dtypes.promote_types(value.dtype, bias.dtype)
        spread = bias.broadcast_to(value.shape, "linear")
        value = call("add", cast(value, dtype), cast(spread, dtype))
    return value


def _infer(device: Device, x: View, weight: View, *biases: View) -> View:
    node = _biased(infer_matmul(device, x, weight.transposed((1, 0))), biases)
    return fresh(node.shape, node.dtype)


def _lower(
    plan: Plan, x: View, weight: View, *biases: View, epilogue: Callable[[Expr], Expr] | None = None
) -> View:
    def finish(value: Expr) -> Expr:
        biased = _biased(value, biases)
        return epilogue(biased) if epilogue else biased

    return matmul(plan, x, weight.transposed((1, 0)), finish if biases else epilogue)


LINEAR = Primitive("linear", _lower, infer=_infer, vjp=LINEAR_VJP, takes_epilogue=True)
