"""Normalizations."""

import math
from typing import Literal

import vkops as vk
from vkops import Array
from vkops._dtypes import float32
from vkops.nn import functional as F
from vkops.onnx._ops.registry import Ints, op
from vkops.onnx._values import normalized, root, spread, widened


def as_affine(
    scale: Array, bias: Array, mean: Array, variance: Array, *, epsilon: float
) -> tuple[Array, Array]:
    """The factor and the term that a batch norm comes to in inference."""
    factor = scale * vk.rsqrt(widened(variance) + epsilon)
    return factor, bias - mean * factor


@op("BatchNormalization", since=14)
def batch_norm(
    x: Array,
    scale: Array,
    bias: Array,
    mean: Array,
    variance: Array,
    *,
    epsilon: float = 1e-5,
    momentum: float = 0.9,
    training_mode: int = 0,
) -> tuple[Array, ...]:
    running = []
    if training_mode:
        axes = tuple(axis for axis in range(x.ndim) if axis != 1)
        found = vk.mean(widened(x), axis=axes), vk.var(widened(x), axis=axes)
        running = [
            (momentum * old + (1 - momentum) * new).astype(old.dtype)
            for old, new in zip((mean, variance), found, strict=True)
        ]
        mean, variance = found
    factor, term = as_affine(scale, bias, mean, variance, epsilon=epsilon)
    axis = min(1, x.ndim - 1)
    result = x * spread(factor, axis, x.ndim) + spread(term, axis, x.ndim)
    return result.astype(x.dtype, copy=False), *running


@op("BatchNormalization")
def frozen_batch_norm(
    *inputs: Array,
    epsilon: float = 1e-5,
    momentum: float = 0.9,
    spatial: Literal[1] = 1,
    outputs: Literal[1],
) -> tuple[Array, ...]:
    """Before opset 14, more outputs mean training, and ONNX leaves two of them undefined."""
    return batch_norm(*inputs, epsilon=epsilon)


def normed(x: Array, axis: int, scale: Array | None, bias: Array | None, epsilon: float) -> Array:
    """A layer norm over the axes from `axis` on. Its scale and bias may broadcast."""
    shape = x.shape[axis:]
    if all(each is None or each.shape == shape for each in (scale, bias)):
        return F.layer_norm(x, shape, scale, bias, epsilon)
    return rescaled(F.layer_norm(x, shape, eps=epsilon), scale, bias)


def rescaled(x: Array, scale: Array | None, bias: Array | None) -> Array:
    x = x if scale is None else x * scale
    return x if bias is None else x + bias


@op("LayerNormalization")
def layer_norm(
    x: Array,
    scale: Array,
    bias: Array | None = None,
    *,
    axis: int = -1,
    epsilon: float = 1e-5,
    stash_type: Literal[1] = 1,
    outputs: int,
) -> tuple[Array, ...]:
    axes = tuple(range(normalized(axis, x.ndim), x.ndim))
    result = normed(x, axes[0], scale, bias, epsilon)
    if outputs == 1:
        return (result,)
    x = x.astype(float32, copy=False)
    variance = vk.var(x, axis=axes, keepdims=True)
    return result, vk.mean(x, axis=axes, keepdims=True), vk.rsqrt(variance + epsilon)


@op("RMSNormalization")
def rms_norm(
    x: Array, scale: Array, *, axis: int = -1, epsilon: float = 1e-5, stash_type: int = 1
) -> Array:
    shape = x.shape[normalized(axis, x.ndim) :]
    if (scale.shape, scale.dtype) == (shape, x.dtype):
        return F.rms_norm(x, shape, scale, epsilon)
    return F.rms_norm(x, shape, eps=epsilon).astype(scale.dtype) * scale


@op("InstanceNormalization")
def instance_norm(x: Array, scale: Array, bias: Array, *, epsilon: float = 1e-5) -> Array:
    return F.group_norm(x, x.shape[1], scale, bias, epsilon)


@op("GroupNormalization")
def group_norm(
    x: Array,
    scale: Array,
    bias: Array,
    *,
    num_groups: int,
    epsilon: float = 1e-5,
    stash_type: int = 1,
) -> Array:
    """Before opset 21 the scale and the bias have an element for each group."""
    if scale.size == num_groups:
        scale, bias = (vk.repeat(each, x.shape[1] // num_groups) for each in (scale, bias))
    return F.group_norm(x, num_groups, scale, bias, epsilon)


@op("MeanVarianceNormalization")
def standardize(x: Array, *, axes: Ints = (0, 2, 3)) -> Array:
    """In two passes. ONNX's definition subtracts squares, which can leave a negative variance."""
    wide = widened(x)
    centred = wide - vk.mean(wide, axis=tuple(axes), keepdims=True)
    deviation = root(vk.mean(vk.square(centred), axis=tuple(axes), keepdims=True), 2)
    return (centred / (deviation + 1e-9)).astype(x.dtype, copy=False)


@op("LpNormalization")
def unit_length(x: Array, *, axis: int = -1, p: Literal[1, 2] = 2) -> Array:
    wide = widened(x)
    total = vk.sum(abs(wide) if p == 1 else vk.square(wide), axis=axis, keepdims=True)
    length = vk.where(total == 0, 1, total if p == 1 else root(total, p))
    return vk.where(total == 0, 0, wide / length).astype(x.dtype)


@op("LRN")
def local_response_norm(
    x: Array, *, size: int, alpha: float = 1e-4, beta: float = 0.75, bias: float = 1.0
) -> Array:
    squares = vk.square(widened(x)).reshape(len(x), 1, x.shape[1], math.prod(x.shape[2:]))
    means = F.avg_pool2d(squares, (size, 1), 1, (((size - 1) // 2, size // 2), (0, 0)))
    return (x / (bias + alpha * means.reshape(x.shape)) ** beta).astype(x.dtype)
