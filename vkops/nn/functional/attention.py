"""Scaled dot-product attention."""

import math

import vkops as vk
from vkops._array import Array, ArrayLike
from vkops._layout import broadcast_shapes
from vkops._primitives.combining import accumulator_of
from vkops._primitives.operands import as_array, device_of
from vkops._primitives.softmax import SOFTMAX
from vkops.nn.functional._checks import as_floats, check_fraction
from vkops.nn.functional.dropping import dropout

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

    A query that may see no key gives zeros.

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
        raise TypeError(f"{OP}: the dtypes {q.dtype}, {k.dtype} and {v.dtype} must be the same")
    if min(q.ndim, k.ndim, v.ndim) < (least := 3 if enable_gqa else 2):
        raise ValueError(f"{OP}: query, key and value need at least {least} dimensions ({shapes})")
    if q.shape[-1] != k.shape[-1] or k.shape[-2] != v.shape[-2]:
        raise ValueError(f"{OP}: expected [..., L, E], [..., S, E] and [..., S, Ev], not {shapes}")
    if enable_gqa:
        if any(x.shape[-3] != q.shape[-3] and not _divides(x, q) for x in (k, v)):
            raise ValueError(f"{OP}: the heads of key and value must divide the query's ({shapes})")
        k, v = (_for_each_head(x, q.shape[-3]) for x in (k, v))
    try:
        batch = broadcast_shapes(OP, q.shape[:-2], k.shape[:-2], v.shape[:-2])
    except ValueError:
        raise ValueError(f"{OP}: the leading axes do not broadcast ({shapes})") from None
    mask = None if attn_mask is None else as_array(attn_mask, device)
    if mask is not None:
        if mask.dtype.kind not in "bf":
            raise TypeError(f"{OP}: attn_mask must hold bools or floats, not {mask.dtype}")
        mask._view.broadcast_to((*batch, q.shape[-2], k.shape[-2]), f"{OP}: attn_mask")
    scale = 1 / math.sqrt(q.shape[-1] or 1) if scale is None else scale
    return _by_products(q, k, v, mask, dropout_p, bool(is_causal), scale)


def _divides(x: Array, query: Array) -> bool:
    return x.shape[-3] > 0 and query.shape[-3] % x.shape[-3] == 0


def _for_each_head(x: Array, heads: int) -> Array:
    return x if x.shape[-3] in (1, heads) else vk.repeat(x, heads // x.shape[-3], axis=-3)


def _by_products(
    q: Array, k: Array, v: Array, mask: Array | None, dropout_p: float, causal: bool, scale: float
) -> Array:
    dtype, running = q.dtype, accumulator_of(q.dtype)
    q, k, v = (vk.astype(x, running, copy=False) for x in (q, k, v))
    scores = q @ k.mT * scale
    if causal:
        rows, columns = (vk.arange(n, dtype=vk.int32, device=q.device) for n in scores.shape[-2:])
        scores = vk.where(columns <= rows[:, None], scores, -math.inf)
    if mask is not None and mask.dtype.kind == "b":
        scores = vk.where(mask, scores, -math.inf)
    elif mask is not None:
        scores = scores + vk.astype(mask, running, copy=False)
    weights = SOFTMAX(scores, axis=scores.ndim - 1, log=False, masked=True)
    return vk.astype(dropout(weights, dropout_p) @ v, dtype, copy=False)
