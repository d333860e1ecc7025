"""Scaled dot-product attention."""

import functools
import math
import operator

import vkops as vk
from vkops._array import Array, ArrayLike
from vkops._core.operands import as_array, as_scalar, device_of
from vkops._dtypes import accumulator_of, category_of, float32, float64
from vkops._kernels.layers import unfused_attention
from vkops._kernels.layers.attention import ATTENTION, suits
from vkops._layout import broadcast_shapes
from vkops.nn.functional._checks import as_floats, check_fraction, holds, weak
from vkops.nn.functional._dropout import dropout

OP = "scaled_dot_product_attention"


def scaled_dot_product_attention(
    query: ArrayLike,
    key: ArrayLike,
    value: ArrayLike,
    attn_mask: ArrayLike | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Array:
    """`dropout(softmax(query @ key.mT * scale + mask)) @ value`, as [..., L, Ev].

    A query that may see no key gives zeros. The three have one dtype, except that float64 among
    narrower floats is cast to theirs.

    Args:
        query: [..., L, E]. The leading axes of all three broadcast.
        key: [..., S, E].
        value: [..., S, Ev].
        attn_mask: Broadcasts to [..., L, S]. Bools say which keys take part; floats are added.
        dropout_p: The chance that a weight is dropped. It applies whenever it is not 0.
        is_causal: Query i sees only the keys up to i. A mask applies as well.
        scale: By default `1 / sqrt(E)`.
        enable_gqa: Along axis -3, each head of `key` and `value` serves as many neighbouring
            heads of `query`.
    """
    device = device_of((query, key, value, attn_mask))
    named = {"query": query, "key": key, "value": value}
    q, k, v = (as_floats(OP, name, each, device) for name, each in named.items())
    check_fraction(OP, "dropout_p", dropout_p)
    shapes = f"shapes {q.shape}, {k.shape} and {v.shape}"
    if not q.dtype == k.dtype == v.dtype:
        if len(narrow := {x.dtype for x in (q, k, v)} - {float64}) > 1:
            raise TypeError(f"{OP}: the dtypes {q.dtype}, {k.dtype} and {v.dtype} must be the same")
        q, k, v = (vk.astype(x, min(narrow), copy=False) for x in (q, k, v))
    if min(q.ndim, k.ndim, v.ndim) < (least := 3 if enable_gqa else 2):
        raise ValueError(f"{OP}: query, key and value need at least {least} dimensions ({shapes})")
    if q.shape[-1] != k.shape[-1] or k.shape[-2] != v.shape[-2]:
        raise ValueError(f"{OP}: expected [..., L, E], [..., S, E] and [..., S, Ev], not {shapes}")
    if enable_gqa and any(x.shape[-3] != q.shape[-3] and not _divides(x, q) for x in (k, v)):
        raise ValueError(f"{OP}: the heads of key and value must divide the query's ({shapes})")
    try:
        leading = ((*x.shape[:-3], q.shape[-3]) if enable_gqa else x.shape[:-2] for x in (q, k, v))
        scores = (*broadcast_shapes(OP, *leading), q.shape[-2], k.shape[-2])
    except ValueError:
        raise ValueError(f"{OP}: the leading axes do not broadcast ({shapes})") from None
    mask = None if attn_mask is None else as_array(attn_mask, device)
    if mask is not None:
        if category_of(mask.dtype) not in "bf":
            raise TypeError(f"{OP}: attn_mask must hold bools or floats, not {mask.dtype}")
        mask._view.broadcast_to(scores, f"{OP}: attn_mask")
    factor = 1 / math.sqrt(q.shape[-1] or 1) if scale is None else scale
    arrays = [q, k, v] if mask is None else [q, k, v, mask]

    grouped = enable_gqa and not q.shape[-3] == k.shape[-3] == v.shape[-3]
    if grouped:
        groups = math.lcm(k.shape[-3], v.shape[-3])
        arrays = [_in_groups(x, groups, q.shape[-3]) for x in arrays]
    # While they are small, keeping the weights makes the backward pass faster.
    training = vk.is_grad_enabled() and any(x.requires_grad for x in arrays)
    small = math.prod(scores) <= unfused_attention.MAX_SCORES
    keeps = (training and small) or not holds(operator.not_, dropout_p)
    if keeps or not suits(device, q._view, v._view):
        result = unfused_attention.by_products(
            *arrays,
            scale=weak(factor, accumulator_of(q.dtype)),
            causal=bool(is_causal),
            dropout=functools.partial(dropout, p=dropout_p),
        )
    else:
        operands = (*arrays[:3], as_scalar(factor, float32), *arrays[3:])
        result = ATTENTION(*operands, causal=bool(is_causal))
    return vk.reshape(result, (*scores[:-1], v.shape[-1])) if grouped else result


def _divides(x: Array, query: Array) -> bool:
    return x.shape[-3] > 0 and query.shape[-3] % x.shape[-3] == 0


def _in_groups(x: Array, groups: int, heads: int) -> Array:
    """An operand with axis -3 split in two, so that a key broadcasts over its group's heads."""
    if x.ndim < 3:
        return x
    if x.shape[-3] == heads:
        return vk.reshape(x, (*x.shape[:-3], groups, heads // groups, *x.shape[-2:]))
    if x.shape[-3] not in (1, groups):
        x = vk.repeat(x, groups // x.shape[-3], axis=-3)
    return x[..., None, :, :]
