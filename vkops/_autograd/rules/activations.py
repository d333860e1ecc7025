"""Rules of the activations. Where the result tells the slope, only the result is saved."""

import math
from collections.abc import Callable
from typing import Any

import vkops as vk
from vkops._array import Array
from vkops._autograd.registry import define
from vkops._kernels.elementwise.pointwise import Elementwise
from vkops._ops.elementwise.activations import (
    ELU_BACKWARD,
    GELU,
    GELU_BACKWARD,
    GELU_TANH,
    GELU_TANH_BACKWARD,
    HARDTANH_BACKWARD,
    RELU_BACKWARD,
    SIGMOID,
    SILU,
    SILU_BACKWARD,
)

SELU_SCALE, SELU_ALPHA = 1.0507009873554805, 1.6732632423543772
# GELU's tanh form is x sigmoid(GELU_LINEAR x + GELU_CUBIC x^3).
GELU_LINEAR = math.sqrt(8 / math.pi)
GELU_CUBIC = 0.044715 * GELU_LINEAR

define("relu", "x", x=lambda g, y: RELU_BACKWARD(g, y))
define(
    "relu_backward",
    "grad output",
    grad=lambda g, output: RELU_BACKWARD(g, output),
    output=None,
)
define("hardtanh", "x low high", x=lambda g, y, low, high: HARDTANH_BACKWARD(g, y, low, high))
define(
    "hardtanh_backward",
    "grad output low high",
    grad=lambda g, output, low, high: HARDTANH_BACKWARD(g, output, low, high),
    output=None,
)


def _exponential_left(g: Array, x: Array, height: Any = 1, width: Any = 1) -> Array:
    """`g` for a positive x, and `g * height * exp(x / width)` for any other."""
    return vk.where(x > 0, g, g * height * vk.exp(vk.where(x > 0, 0, x) / width))


def _softplus(g: Array, x: Array, beta: Any, threshold: Any) -> Array:
    scaled = x * beta
    return vk.where(scaled > threshold, g, g * SIGMOID(scaled))


define("elu", "x alpha", x=lambda g, y, alpha: ELU_BACKWARD(g, y, alpha))
define("elu of any alpha", "x alpha", x=lambda g, x, alpha: _exponential_left(g, x, height=alpha))
define("celu", "x alpha", x=lambda g, x, alpha: _exponential_left(g, x, width=alpha))
define("selu", "x", x=lambda g, x: _exponential_left(g * SELU_SCALE, x, height=SELU_ALPHA))
define("sigmoid", "x", x=lambda g, y: g * (1 - y) * y)
define("softplus", "x beta threshold", x=_softplus)
define("softsign", "x", x=lambda g, x: g / (1 + vk.abs(x)) / (1 + vk.abs(x)))
define("hardsigmoid", "x", x=lambda g, x: vk.where(vk.abs(x) < 3, g / 6, 0))
define("hardswish", "x", x=lambda g, x: vk.where(x <= -3, 0, vk.where(x < 3, g * (x / 3 + 0.5), g)))


def _define_smooth(op: Elementwise, backward: Elementwise, bend: Callable[[Array], Array]) -> None:
    """An op whose gradient is one function. `bend` is its second derivative."""
    define(op.name, "x", x=lambda g, x: backward(g, x))
    define(
        backward.name,
        "grad x",
        grad=lambda g, x: backward(g, x),
        x=lambda g, grad, x: g * grad * bend(x),
    )


def _gated_bend(x: Array, u: Array, du: Array | float, ddu: Array | float) -> Array:
    """The second derivative of `x * sigmoid(u)`, from u and its own derivatives."""
    s = SIGMOID(u)
    return s * (1 - s) * (2 * du + x * ((1 - 2 * s) * du * du + ddu))


def _gelu_tanh_bend(x: Array) -> Array:
    cubic = GELU_CUBIC * x * x
    return _gated_bend(x, x * (GELU_LINEAR + cubic), GELU_LINEAR + 3 * cubic, 6 * GELU_CUBIC * x)


def _gelu_bend(x: Array) -> Array:
    return vk.exp(-0.5 * x * x) * (2 - x * x) / math.sqrt(2 * math.pi)


_define_smooth(SILU, SILU_BACKWARD, lambda x: _gated_bend(x, x, 1, 0))
_define_smooth(GELU, GELU_BACKWARD, _gelu_bend)
_define_smooth(GELU_TANH, GELU_TANH_BACKWARD, _gelu_tanh_bend)
