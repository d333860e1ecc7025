"""Activations and their gradients."""

from typing import cast

from vkops._array import Array, ArrayLike
from vkops._ops.elementwise.activations import (
    CLIP_BACKWARD,
    ELU_BACKWARD,
    LEAKY_RELU,
    PRELU,
    prelu_weight_shape,
)
from vkops._ops.manipulation import reshape
from vkops._primitives.operands import classify, device_of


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
    return ELU_BACKWARD(grad, y, alpha)


def leaky_relu(input: ArrayLike, negative_slope: ArrayLike = 0.01, inplace: bool = False) -> Array:
    """`negative_slope * input` where `input` is negative, and `input` elsewhere.

    With `inplace`, the result is written to `input`, which must be a vkops array.
    """
    return LEAKY_RELU(input, negative_slope, out=cast(Array, input) if inplace else None)


def prelu(input: ArrayLike, weight: ArrayLike) -> Array:
    """`weight * input` where `input` is negative, and `input` elsewhere.

    A weight of rank 1 has one slope, or one for each channel of axis 1. Any other broadcasts.
    """
    (x, slopes), _ = classify((input, weight), device_of((input, weight)))
    if isinstance(x, Array) and isinstance(slopes, Array):
        slopes = reshape(slopes, prelu_weight_shape(x.shape, slopes.shape))
    return PRELU(x, slopes)
