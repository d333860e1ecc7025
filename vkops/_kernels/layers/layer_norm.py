"""Layer norm and RMS norm along the last axis, in one kernel, for arrays that `lines.suits`."""

from typing import Any

from vkops._array import Array
from vkops._core.expression import cast
from vkops._core.plan import Plan, fresh
from vkops._core.primitive import Primitive
from vkops._core.vjp import Vjp
from vkops._dtypes import accumulator_of
from vkops._kernels.elementwise.mapping import as_contiguous, common_order
from vkops._kernels.layers import lines
from vkops._kernels.layers.formats import format_of
from vkops._kernels.layers.normalization import GRADIENT_SUMS
from vkops._layout import ALIGNMENT, View
from vkops._runtime.device import Device
from vkops._runtime.launch import Scalar


def _infer_forward(device: Device, x: View, *_: object, **__: object) -> tuple[View, ...]:
    order = common_order(x.shape, [x])
    statistic = fresh((*x.shape[:-1], 1), accumulator_of(x.dtype), order)
    return fresh(x.shape, x.dtype, order), statistic, statistic


def _forward(
    plan: Plan, x: View, weight: View | Scalar, bias: View | Scalar, eps: Scalar, centered: bool
) -> tuple[View, View, View]:
    """The result, and each line's mean and scale. A scalar stands for no weight, or no bias."""
    result, means, scales = map(plan.allocate, _infer_forward(plan.device, x))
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
        WEIGHT_FORMAT=format_of(w),
        BIAS_FORMAT=format_of(b),
        means=means,
        scales=scales,
        weight=w,
        bias=b,
        eps=eps,
    )
    return result, means, scales


def _infer_backward(device: Device, grad: View, x: View, *_: object, **__: object) -> View:
    return _infer_forward(device, x)[0]


def _backward(
    plan: Plan,
    grad: View,
    x: View,
    means: View,
    scales: View,
    weight: View | Scalar,
    centered: bool,
) -> View:
    result = plan.allocate(_infer_backward(plan.device, grad, x))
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
        WEIGHT_FORMAT=format_of(w),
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


def _by_lines(g: Array, x: Array, mean: Array, scale: Array, weight: Any, centered: bool) -> Array:
    return LAYER_NORM_BACKWARD(g, x, mean, scale, weight, centered=centered)


def _across_lines(
    g: Array, x: Array, mean: Array, scale: Array, needs: set[str]
) -> dict[str, Array]:
    plain, moment = GRADIENT_SUMS.results(g, x, mean, scale, summed=tuple(range(x.ndim - 1)))
    return {"bias": plain, "weight": moment}


LAYER_NORM = Primitive(
    "layer_norm",
    _forward,
    infer=_infer_forward,
    vjp=Vjp(
        "x weight bias eps -> y mean scale", x=_by_lines, weight=_across_lines, bias=_across_lines
    ),
)
LAYER_NORM_BACKWARD = Primitive(
    "the gradient of layer_norm", _backward, infer=_infer_backward, vjp=None
)
