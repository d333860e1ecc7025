"""Attention as products and a softmax, which holds the weights, and the fused kernel's VJP."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import vkops as vk
from vkops._array import Array
from vkops._core.vjp import Vjp
from vkops._dtypes import accumulator_of, bool_, float32, int32
from vkops._kernels.layers.softmax import SOFTMAX

# The most scores that training holds at once, where the fused kernel can spare it more.
MAX_SCORES = 1 << 26


def by_products(
    q: Array,
    k: Array,
    v: Array,
    mask: Array | None = None,
    *,
    scale: Any,
    causal: bool,
    dropout: Callable[[Array], Array] = lambda weights: weights,
    first_query: int = 0,
) -> Array:
    """The attention, for any dtype and size. `scale` has the dtype in which the operands sum."""
    dtype, running = q.dtype, accumulator_of(q.dtype)
    q, k, v = (vk.astype(x, running, copy=False) for x in (q, k, v))
    scores = q * scale @ k.mT
    if causal:
        rows, columns = (vk.arange(n, dtype=int32, device=q.device) for n in scores.shape[-2:])
        scores = vk.where(columns <= rows[:, None] + first_query, scores, -math.inf)
    if mask is not None and mask.dtype == bool_:
        scores = vk.where(mask, scores, -math.inf)
    elif mask is not None:
        scores = scores + vk.astype(mask, running, copy=False)
    weights = SOFTMAX(scores, axis=scores.ndim - 1, log=False, masked=True)
    return vk.astype(dropout(weights) @ v, dtype, copy=False)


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
    k, v = (vk.astype(x, float32, copy=False) for x in (k, v))
    masked_by_row = any(mask.ndim > 1 and mask.shape[-2] > 1 for mask in masks)
    step = max(1, MAX_SCORES // max(1, math.prod(g.shape[:-2]) * k.shape[-2]))

    def weighted(*arrays: Array, first: int) -> Array:
        part = by_products(*arrays, scale=scale, causal=causal, first_query=first)
        return vk.sum(part * g[..., first : first + step, :])

    parts: dict[str, list[Array]] = {name: [] for name in needs}
    for first in range(0, q.shape[-2], step):
        rows = (..., slice(first, first + step), slice(None))
        block = (q[rows], k, v, *(mask[rows] if masked_by_row else mask for mask in masks))
        gradients = vk.grad(functools.partial(weighted, first=first), wanted)(*block)
        for place, gradient in zip(wanted, gradients, strict=True):
            so_far = parts[names[place]]
            by_row = place == 0 or (place == 3 and masked_by_row)
            so_far.append(gradient if by_row or not so_far else so_far.pop() + gradient)
    return {name: vk.concat(x, axis=-2) if len(x) > 1 else x[0] for name, x in parts.items()}


ATTENTION_VJP = Vjp(
    "q k v scale *masks", q=_gradients, k=_gradients, v=_gradients, masks=_gradients
)
