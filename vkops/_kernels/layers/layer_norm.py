"""Layer norm and RMS norm along the last axis, in one kernel, for arrays that `lines.suits`."""

from vkops._core.expression import cast
from vkops._core.plan import Plan
from vkops._core.primitive import Primitive
from vkops._dtypes import accumulator_of
from vkops._kernels.elementwise.mapping import as_contiguous, common_order
from vkops._kernels.layers import lines
from vkops._layout import ALIGNMENT, View
from vkops._runtime.launch import Scalar


def _forward(
    plan: Plan, x: View, weight: View | Scalar, bias: View | Scalar, eps: Scalar, centered: bool
) -> tuple[View, View, View]:
    """The result, and each line's mean and scale. A scalar stands for no weight, or no bias."""
    order = common_order(x.shape, [x])
    result = plan.empty(x.shape, x.dtype, order)
    means, scales = (plan.empty((*x.shape[:-1], 1), eps.dtype, order) for _ in range(2))
    w, b = _readable(plan, weight, x), _readable(plan, bias, x)
    lines.launch(
        plan,
        "layers/norm",
        x.ndim - 1,
        x,
        None,
        result,
        statistics=means,
        variants=["forward"],
        CENTERED=centered,
        WEIGHT_SIZE=w.dtype.itemsize if w else 0,
        BIAS_SIZE=b.dtype.itemsize if b else 0,
        means=means,
        scales=scales,
        weight=w,
        bias=b,
        eps=eps,
    )
    return result, means, scales


def _backward(
    plan: Plan,
    grad: View,
    x: View,
    means: View,
    scales: View,
    weight: View | Scalar,
    centered: bool,
) -> View:
    result = plan.empty(x.shape, x.dtype, common_order(x.shape, [x]))
    w = _readable(plan, weight, x)
    lines.launch(
        plan,
        "layers/norm",
        x.ndim - 1,
        x,
        grad,
        result,
        statistics=means,
        variants=["backward"],
        CENTERED=centered,
        WEIGHT_SIZE=w.dtype.itemsize if w else 0,
        means=means,
        scales=scales,
        weight=w,
    )
    return result


def _readable(plan: Plan, parameter: View | Scalar, x: View) -> View | None:
    if isinstance(parameter, Scalar):
        return None
    node = parameter if parameter.dtype == x.dtype else cast(parameter, accumulator_of(x.dtype))
    return as_contiguous(plan, node, ALIGNMENT)


LAYER_NORM = Primitive("layer_norm", _forward)
LAYER_NORM_BACKWARD = Primitive("the gradient of layer_norm", _backward)
