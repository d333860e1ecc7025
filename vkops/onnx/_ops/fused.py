"""Ops that stand for a recognised pattern. Shapes that suit no fused kernel run it step by step."""

from collections.abc import Callable

import numpy as np

import vkops as vk
from vkops import Array
from vkops.nn import functional as F
from vkops.onnx._ops.normalization import normed, rescaled
from vkops.onnx._ops.registry import Ints, Op
from vkops.onnx._values import Placement, Tensor, normalized, widened


def _layer_norm(
    x: Array, scale: Array | None, bias: Array | None, *, axes: Ints, epsilon: float
) -> Array:
    last = tuple(range(x.ndim - len(axes), x.ndim))
    axes = tuple(sorted(normalized(axis, x.ndim) for axis in axes))
    if axes == last:
        return normed(x, last[0], scale, bias, epsilon)
    result = normed(vk.moveaxis(x, axes, last), last[0], None, None, epsilon)
    return rescaled(vk.moveaxis(result, last, axes), scale, bias)


def _attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    mask: Tensor,
    *scalings: Tensor,
    softmax: Callable[..., Array],
    axis: int,
    placement: Placement,
) -> Tensor:
    """`softmax(q @ k + mask) @ v`, with a factor and a divisor for each of q, k and `q @ k`."""
    q, k, v, mask = map(placement.on_device, (q, k, v, mask))
    stages, scale, late = [q, k], 1.0, []
    for at, each in enumerate(scalings):
        if each is None:
            continue
        apply = vk.divide if at % 2 else vk.multiply
        if isinstance(each, np.ndarray) and each.size == 1 and each.ndim <= 1 and each.item():
            scale *= 1 / each.item() if at % 2 else each.item()
        elif at < 4:
            stages[at // 2] = apply(widened(stages[at // 2]), placement.on_device(each))
        else:
            late.append((apply, placement.on_device(each)))
    q, k, dtype = *stages, v.dtype
    if q.dtype != k.dtype or q.dtype != dtype:
        q, k, v = map(widened, (q, k, v))
    shape = (*q.shape[:-1], k.shape[-1])
    if (
        not late
        and q.ndim > 2
        and axis in (-1, q.ndim - 1)
        and q.shape[:-2] == k.shape[:-2] == v.shape[:-2]
        and (mask is None or vk.broadcast_shapes(shape, mask.shape) == shape)
    ):
        return F.scaled_dot_product_attention(q, k.mT, v, mask, scale=scale).astype(
            dtype, copy=False
        )
    scores = widened(q) @ k * scale
    for apply, each in late:
        scores = apply(scores, each)
    weights = softmax(scores if mask is None else scores + mask, axis=axis)
    return (weights.astype(v.dtype, copy=False) @ v).astype(dtype, copy=False)


LAYER_NORM = Op("fused layer norm", _layer_norm)
ATTENTION = Op("fused attention", _attention, place="any")
