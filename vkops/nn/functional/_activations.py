"""Activations and their gradients."""

import operator
from typing import Literal, cast

from vkops._array import Array, ArrayLike
from vkops._core.operands import classify, device_of
from vkops._kernels.elementwise import activations as ops
from vkops._kernels.elementwise.clipping import CLIP_BACKWARD
from vkops._ops.elementwise import trigonometry
from vkops._ops.manipulation import reshape
from vkops.nn.functional._checks import holds


def _out(input: ArrayLike, inplace: bool) -> Array | None:
    return cast(Array, input) if inplace else None


def clip_backward(
    grad: ArrayLike, x: ArrayLike, min: ArrayLike | None = None, max: ArrayLike | None = None
) -> Array:
    """The gradient of `vkops.clip` with respect to `x`.

    It is 0 where `x` is strictly below `min` or strictly above `max`, whatever `grad` is there, and
    `grad` elsewhere: on a bound and where `x` is NaN too. For a floating `x`, the bounds are first
    rounded to its dtype. The result has the dtype of `grad`.
    """
    return CLIP_BACKWARD(grad, x, min, max)


def elu_backward(grad: ArrayLike, y: ArrayLike, alpha: float = 1.0) -> Array:
    """The gradient of ELU from its output `y`: `grad` where `y >= 0`, else `grad * (y + alpha)`."""
    return ops.ELU_BACKWARD(grad, y, alpha)


def leaky_relu(input: ArrayLike, negative_slope: ArrayLike = 0.01, inplace: bool = False) -> Array:
    """`negative_slope * input` where `input` is negative, and `input` elsewhere.

    With `inplace`, the result is written to `input`, which must be a vkops array.
    """
    return ops.LEAKY_RELU(input, negative_slope, out=_out(input, inplace))


def prelu(input: ArrayLike, weight: ArrayLike) -> Array:
    """`weight * input` where `input` is negative, and `input` elsewhere.

    A weight of rank 1 has one slope, or one for each channel of axis 1. Any other broadcasts.
    """
    (x, slopes), _ = classify((input, weight), device_of((input, weight)))
    if isinstance(x, Array) and isinstance(slopes, Array):
        slopes = reshape(slopes, ops.prelu_weight_shape(x.shape, slopes.shape))
    return ops.PRELU(x, slopes)


def relu(input: ArrayLike, inplace: bool = False) -> Array:
    """`max(input, 0)`. NaN stays NaN."""
    return ops.RELU(input, out=_out(input, inplace))


def relu6(input: ArrayLike, inplace: bool = False) -> Array:
    """`min(max(input, 0), 6)`."""
    return ops.HARDTANH(input, 0, 6, out=_out(input, inplace))


def hardtanh(
    input: ArrayLike, min_val: float = -1.0, max_val: float = 1.0, inplace: bool = False
) -> Array:
    """`input` clipped to the bounds. Unlike that of `vkops.clip`, its gradient is 0 on a bound."""
    if holds(operator.gt, min_val, max_val):
        raise ValueError(f"hardtanh: min_val {min_val} is greater than max_val {max_val}")
    return ops.HARDTANH(input, min_val, max_val, out=_out(input, inplace))


def elu(input: ArrayLike, alpha: float = 1.0, inplace: bool = False) -> Array:
    """`input` where it is positive, and `alpha * (exp(input) - 1)` elsewhere."""
    op = ops.ELU if holds(operator.eq, alpha, 1) else ops.ANY_ELU
    return op(input, alpha, out=_out(input, inplace))


def celu(input: ArrayLike, alpha: float = 1.0, inplace: bool = False) -> Array:
    """`input` where it is positive, and `alpha * (exp(input / alpha) - 1)` elsewhere."""
    if holds(operator.not_, alpha):
        raise ValueError("celu: alpha must not be 0")
    return ops.CELU(input, alpha, out=_out(input, inplace))


def selu(input: ArrayLike, inplace: bool = False) -> Array:
    """`1.0507... * elu(input, 1.6733...)`, which keeps a mean of 0 and a variance of 1."""
    return ops.SELU(input, out=_out(input, inplace))


def gelu(input: ArrayLike, approximate: Literal["none", "tanh"] = "none") -> Array:
    """`input` times the normal distribution's CDF, or times the tanh approximation of that."""
    if approximate not in ("none", "tanh"):
        raise ValueError(f"gelu: approximate must be 'none' or 'tanh', not {approximate!r}")
    return ops.GELU(input) if approximate == "none" else ops.GELU_TANH(input)


def silu(input: ArrayLike, inplace: bool = False) -> Array:
    """`input * sigmoid(input)`."""
    return ops.SILU(input, out=_out(input, inplace))


def sigmoid(input: ArrayLike) -> Array:
    """`1 / (1 + exp(-input))`."""
    return ops.SIGMOID(input)


def tanh(input: ArrayLike) -> Array:
    """The same as `vkops.tanh`."""
    return trigonometry.tanh(input)


def hardsigmoid(input: ArrayLike, inplace: bool = False) -> Array:
    """`relu6(input + 3) / 6`."""
    return ops.HARDSIGMOID(input, out=_out(input, inplace))


def hardswish(input: ArrayLike, inplace: bool = False) -> Array:
    """`input * hardsigmoid(input)`."""
    return ops.HARDSWISH(input, out=_out(input, inplace))


def softplus(input: ArrayLike, beta: float = 1.0, threshold: float = 20.0) -> Array:
    """`log(1 + exp(beta * input)) / beta`, and `input` itself where `beta * input > threshold`."""
    return ops.SOFTPLUS(input, beta, threshold)


def softsign(input: ArrayLike) -> Array:
    """`input / (1 + abs(input))`."""
    return ops.SOFTSIGN(input)
