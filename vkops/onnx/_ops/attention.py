"""The Attention op, with its caches and masks."""

import math
from typing import Literal

import vkops as vk
from vkops import Array
from vkops._dtypes import DType, bool_, is_floating
from vkops.nn import functional as F
from vkops.onnx._ops.activations import masked_softmax
from vkops.onnx._ops.indexing import places
from vkops.onnx._ops.registry import op
from vkops.onnx._values import spread, widened


@op("Attention")
def attention(
    q: Array,
    k: Array,
    v: Array,
    mask: Array | None = None,
    past_k: Array | None = None,
    past_v: Array | None = None,
    lengths: Array | None = None,
    *,
    is_causal: int = 0,
    kv_num_heads: int = 0,
    left_window_size: int = -1,
    q_num_heads: int = 0,
    qk_matmul_output_mode: Literal[0, 1, 2, 3] = 0,
    right_window_size: int = -1,
    scale: float | None = None,
    softcap: float = 0.0,
    softmax_precision: DType | None = None,
    outputs: int,
) -> tuple[Array, ...]:
    """Scores and weights are in float32 at least, whatever `softmax_precision` says."""
    packed = q.ndim == 3
    if packed:
        q, k, v = _heads(q, q_num_heads), _heads(k, kv_num_heads), _heads(v, kv_num_heads)
    offset: Array | int = 0
    if past_k is not None and past_v is not None:
        offset = past_k.shape[2]
        k, v = vk.concat([past_k, k], axis=2), vk.concat([past_v, v], axis=2)
    elif lengths is not None:
        offset = spread(lengths, 0, 4) - q.shape[2]

    keys, queries = places(k.mT, 3), places(q, 2) + offset
    right = 0 if is_causal else right_window_size
    limits = [keys <= queries + right] if right >= 0 else []
    if left_window_size >= 0:
        limits.append(keys >= queries - left_window_size)
    if lengths is not None:
        limits.append(keys < spread(lengths, 0, 4))
    bias = _bias(mask, limits, q, k.shape[2])

    scale = q.shape[3] ** -0.5 if scale is None else scale
    stages = []
    if softcap or outputs > 3:
        groups = q.shape[1] // k.shape[1]
        stages.append(widened(q) @ vk.repeat(k, groups, axis=1).mT * scale)
        stages.append(softcap * vk.tanh(stages[0] / softcap) if softcap else stages[0])
        stages.append(stages[1] if bias is None else stages[1] + bias)
        stages.append(masked_softmax(stages[2], -1))
        result = (stages[3] @ vk.repeat(v, groups, axis=1)).astype(q.dtype)
    else:
        values = v.astype(q.dtype, copy=False)
        result = F.scaled_dot_product_attention(q, k, values, bias, scale=scale, enable_gqa=True)
    if packed:
        result = result.swapaxes(1, 2).reshape(len(q), q.shape[2], q.shape[1] * v.shape[3])
    return result, k, v, *([stages[qk_matmul_output_mode].astype(q.dtype)] if stages else [])


def _heads(x: Array, count: int) -> Array:
    if count < 1 or x.shape[2] % count:
        raise ValueError(f"Attention: a tensor of shape {x.shape} does not hold {count} heads")
    return x.reshape(*x.shape[:2], count, x.shape[2] // count).swapaxes(1, 2)


def _as_term(mask: Array, q: Array) -> Array:
    """A mask of floats keeps its range."""
    return mask if is_floating(mask.dtype) else mask.astype(q.dtype)


def _bias(mask: Array | None, limits: list[Array], q: Array, keys: int) -> Array | None:
    """What is added to the scores. A short mask hides the keys past its end."""
    if mask is None and not limits:
        return None
    bias = vk.zeros_like(q, shape=())
    if mask is not None:
        bias = vk.where(mask, bias, -math.inf) if mask.dtype == bool_ else _as_term(mask, q)
        if mask.shape[-1] < keys:
            widths = [*[(0, 0)] * (mask.ndim - 1), (0, keys - mask.shape[-1])]
            bias = vk.pad(bias, widths, constant_values=-math.inf)
    for seen in limits:
        bias = vk.where(seen, bias, -math.inf)
    return bias
