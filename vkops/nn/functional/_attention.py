"""Scaled dot-product attention."""

import functools
import math
import operator
from collections.abc import Sequence
from typing import Any

import vkops as vk
from vkops._array import Array, ArrayLike
from vkops._autograd.registry import define
from vkops._core.operands import as_array, as_scalar, device_of
from vkops._dtypes import accumulator_of, category_of
from vkops._kernels.layers.attention import ATTENTION, suits
from vkops._kernels.layers.softmax import SOFTMAX
from vkops._layout import broadcast_shapes
from vkops.nn.functional._checks import as_floats, check_fraction, holds, weak
from vkops.nn.functional._dropout import dropout

OP = "scaled_dot_product_attention"
# The most scores that training holds at once, where the fused kernel can spare it more.
MAX_SCORES = 1 << 26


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
        if len(narrow := {x.dtype for x in (q, k, v)} - {vk.float64}) > 1:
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
    keeps = (training and math.prod(scores) <= MAX_SCORES) or not holds(operator.not_, dropout_p)
    if keeps or not suits(device, q._view, v._view):
        result = _by_products(*arrays, scale=factor, causal=bool(is_causal), dropout_p=dropout_p)
    else:
        operands = (*arrays[:3], as_scalar(factor, vk.float32), *arrays[3:])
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


def _by_products(
    q: Array,
    k: Array,
    v: Array,
    mask: Array | None = None,
    *,
    scale: Any,
    causal: bool,
    dropout_p: float = 0.0,
    first_query: int = 0,
) -> Array:
    dtype, running = q.dtype, accumulator_of(q.dtype)
    q, k, v = (vk.astype(x, running, copy=False) for x in (q, k, v))
    scores = q * weak(scale, running) @ k.mT
    if causal:
        rows, columns = (vk.arange(n, dtype=vk.int32, device=q.device) for n in scores.shape[-2:])
        scores = vk.where(columns <= rows[:, None] + first_query, scores, -math.inf)
    if mask is not None and mask.dtype.kind == "b":
        scores = vk.where(mask, scores, -math.inf)
    elif mask is not None:
        scores = scores + vk.astype(mask, running, copy=False)
    weights = SOFTMAX(scores, axis=scores.ndim - 1, log=False, masked=True)
    return vk.astype(dropout(weights, dropout_p) @ v, dtype, copy=False)


def _gradients(
    g: Array,
    q: Array,
    k: Array,
    v: Array,
    scale: Any,
    masks: Sequence[Array],
    needs: set[str],
    causal: bool,
) -> dict[str, Array]:
    """Computes the weights again, for as many queries at a time as MAX_SCORES allows."""
    names = ["q", "k", "v", "masks"]
    wanted = [place for place, name in enumerate(names) if name in needs]
    k, v = (vk.astype(x, vk.float32, copy=False) for x in (k, v))
    masked_by_row = any(mask.ndim > 1 and mask.shape[-2] > 1 for mask in masks)
    step = max(1, MAX_SCORES // max(1, math.prod(g.shape[:-2]) * k.shape[-2]))

    def weighted(*arrays: Array, first: int) -> Array:
        part = _by_products(*arrays, scale=scale, causal=causal, first_query=first)
        return vk.sum(part * g[..., first : first + step, :])

    parts: dict[str, list[Array]] = {name: [] for name in needs}
    for first in range(0, q.shape[-2], step):
        rows = (..., slice(first, first + step), slice(None))
        block = (q[rows], k, v, *(mask[rows] if masked_by_row else mask for mask in masks))
        pulled = vk.grad(functools.partial(weighted, first=first), wanted)(*block)
        for place, gradient in zip(wanted, pulled, strict=True):
            so_far = parts[names[place]]
            by_row = place == 0 or (place == 3 and masked_by_row)
            so_far.append(gradient if by_row or not so_far else so_far.pop() + gradient)
    return {name: vk.concat(x, axis=-2) if len(x) > 1 else x[0] for name, x in parts.items()}


define(
    "attention", "q k v scale *masks", q=_gradients, k=_gradients, v=_gradients, masks=_gradients
)
