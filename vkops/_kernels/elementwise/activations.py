"""The ops behind the activations of `vkops.nn.functional`, which `vkops.packed` runs too.

Where the result tells the slope, a gradient rule saves only the result.
"""

import math
from collections.abc import Callable
from typing import Any

import vkops as vk
from vkops._array import Array
from vkops._core.expression import Call, Expr, call
from vkops._core.vjp import Vjp
from vkops._default_dtype import float32_rule_of
from vkops._dtypes import bool_, float32
from vkops._kernels.elementwise.clipping import Clip, clipped
from vkops._kernels.elementwise.gradients import binary, unary
from vkops._kernels.elementwise.pointwise import Elementwise
from vkops._layout import Shape, broadcast_shapes

SELU_SCALE, SELU_ALPHA = 1.0507009873554805, 1.6732632423543772
# GELU's tanh form is x sigmoid(GELU_LINEAR x + GELU_CUBIC x^3).
GELU_LINEAR = math.sqrt(8 / math.pi)
GELU_CUBIC = 0.044715 * GELU_LINEAR


class Activation(Elementwise):
    """Promotes as in PyTorch, so no integer or NumPy scalar takes a model into float64."""

    rule_of = staticmethod(float32_rule_of)


class _Hardtanh(Activation, Clip):
    pass


def _inexact(name: str, vjp: Vjp, expression: Callable[..., Expr] | None = None) -> Activation:
    return Activation(name, "f", vjp, converts={"biu": float32}, expression=expression)


def _flat_outside(grad: Expr, y: Expr, low: Expr, high: Expr | None = None) -> Expr:
    """`grad`, and 0 where `y` is on a bound or beyond it."""
    flat = call("less_equal", y, low, dtype=bool_)
    if high is not None:
        flat = call("logical_or", flat, call("greater_equal", y, high, dtype=bool_))
    return Call("zero_where", (grad, flat), grad.dtype, broadcast_shapes("", grad.shape, y.shape))


def _exponential_left(g: Array, x: Array, height: Any = 1, width: Any = 1) -> Array:
    """`g` for a positive x, and `g * height * exp(x / width)` for any other."""
    return vk.where(x > 0, g, g * height * vk.exp(vk.where(x > 0, 0, x) / width))


def _softplus(g: Array, x: Array, beta: Any, threshold: Any) -> Array:
    scaled = x * beta
    return vk.where(scaled > threshold, g, g * SIGMOID(scaled))


def _smooth(name: str, bend: Callable[[Array], Array]) -> Activation:
    """An op whose gradient is one shader function. `bend` is its second derivative."""

    def slope(g: Array, x: Array) -> Array:
        return backward(g, x)

    second = Vjp("grad x", grad=slope, x=lambda g, grad, x: g * grad * bend(x))
    backward = _inexact(f"{name}_backward", second)
    return _inexact(name, unary(slope))


def _gated_bend(x: Array, u: Array, du: Array | float, ddu: Array | float) -> Array:
    """The second derivative of `x * sigmoid(u)`, from u and its own derivatives."""
    s = SIGMOID(u)
    return s * (1 - s) * (2 * du + x * ((1 - 2 * s) * du * du + ddu))


def _gelu_tanh_bend(x: Array) -> Array:
    cubic = GELU_CUBIC * x * x
    return _gated_bend(x, x * (GELU_LINEAR + cubic), GELU_LINEAR + 3 * cubic, 6 * GELU_CUBIC * x)


def _gelu_bend(x: Array) -> Array:
    return vk.exp(-0.5 * x * x) * (2 - x * x) / math.sqrt(2 * math.pi)


PRELU = Activation(
    "prelu",
    "iuf",
    binary(lambda g, a, b: vk.where(a > 0, g, g * b), lambda g, a: vk.where(a > 0, 0, g * a)),
)
LEAKY_RELU = Activation(
    "leaky_relu", "iuf", PRELU.primitive.vjp, expression=lambda x, slope: call("prelu", x, slope)
)
RELU = Activation("relu", "iuf", unary(lambda g, y: RELU_BACKWARD(g, y)))
RELU_BACKWARD: Activation = Activation(
    "relu_backward",
    "f",
    Vjp("grad output", grad=lambda g, output: RELU_BACKWARD(g, output), output=None),
    expression=lambda grad, y: _flat_outside(grad, y, y.dtype.type(0)),
)
HARDTANH = _Hardtanh(
    "hardtanh",
    "iuf",
    Vjp("x low high", x=lambda g, y, low, high: HARDTANH_BACKWARD(g, y, low, high)),
    expression=clipped,
)
HARDTANH_BACKWARD: Activation = Activation(
    "hardtanh_backward",
    "f",
    Vjp(
        "grad output low high",
        grad=lambda g, output, low, high: HARDTANH_BACKWARD(g, output, low, high),
        output=None,
    ),
    expression=_flat_outside,
)
ELU = _inexact("elu", Vjp("x alpha", x=lambda g, y, alpha: ELU_BACKWARD(g, y, alpha)))
ELU_BACKWARD: Activation = _inexact(
    "elu_backward",
    Vjp(
        "grad output alpha",
        grad=lambda g, output, alpha: ELU_BACKWARD(g, output, alpha),
        output=lambda g, grad, output: vk.where(output >= 0, 0, g * grad),
        alpha=lambda g, grad, output: vk.where(output >= 0, 0, g * grad),
    ),
)
# For an alpha that may not be 1. The slope at 0 is then alpha, and not that of ELU_BACKWARD.
ANY_ELU = _inexact(
    "elu of any alpha",
    Vjp("x alpha", x=lambda g, x, alpha: _exponential_left(g, x, height=alpha)),
    expression=lambda *args: call("elu", *args),
)
CELU = _inexact("celu", Vjp("x alpha", x=lambda g, x, alpha: _exponential_left(g, x, width=alpha)))
SELU = _inexact("selu", unary(lambda g, x: _exponential_left(g * SELU_SCALE, x, height=SELU_ALPHA)))
SIGMOID = _inexact("sigmoid", unary(lambda g, y: g * (1 - y) * y))
HARDSIGMOID = _inexact("hardsigmoid", unary(lambda g, x: vk.where(vk.abs(x) < 3, g / 6, 0)))
HARDSWISH = _inexact(
    "hardswish", unary(lambda g, x: vk.where(x <= -3, 0, vk.where(x < 3, g * (x / 3 + 0.5), g)))
)
SOFTPLUS = _inexact("softplus", Vjp("x beta threshold", x=_softplus))
SOFTSIGN = _inexact("softsign", unary(lambda g, x: g / (1 + vk.abs(x)) / (1 + vk.abs(x))))
SILU = _smooth("silu", lambda x: _gated_bend(x, x, 1, 0))
GELU = _smooth("gelu", _gelu_bend)
GELU_TANH = _smooth("gelu_tanh", _gelu_tanh_bend)


def prelu_weight_shape(x: Shape, weight: Shape) -> Shape:
    """The shape in which a weight broadcasts against x. One of rank 1 goes along axis 1."""
    if len(weight) != 1:
        return weight
    if len(x) < 2:
        return () if weight == (1,) else weight
    if weight[0] not in (1, x[1]):
        raise ValueError(
            f"prelu: weight has {weight[0]} channels but x has {x[1]} (shapes {weight} and {x})"
        )
    return (*weight, *(1,) * (len(x) - 2))
