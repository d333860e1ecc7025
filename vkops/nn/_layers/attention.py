"""Multi-head attention."""

import functools
import math
import operator

from numpy.typing import DTypeLike

import vkops as vk
from vkops._array import Array, ArrayLike
from vkops._core.operands import as_array
from vkops._dtypes import category_of
from vkops._layout import Shape
from vkops._runtime.device import DeviceLike
from vkops.nn import functional, init
from vkops.nn._layers.base import Layer, as_input
from vkops.nn._layers.dense import Linear
from vkops.nn.functional._checks import check_fraction

OP = "MultiheadAttention"
_SEPARATE_WEIGHTS = ("q_proj_weight", "k_proj_weight", "v_proj_weight")


class MultiheadAttention(Layer):
    """Attention in `num_heads` parts, between learned projections.

    Sequences are [L, N, E], or [N, L, E] if `batch_first`, or [L, E].
    """

    def __init__(
        self,
        embed_dim: int,
        num_heads: int,
        dropout: float = 0.0,
        bias: bool = True,
        add_bias_kv: bool = False,
        add_zero_attn: bool = False,
        kdim: int | None = None,
        vdim: int | None = None,
        batch_first: bool = False,
        device: DeviceLike = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        self.embed_dim = width = self._count("embed_dim", embed_dim, 1)
        self.num_heads = self._count("num_heads", num_heads, 1)
        if width % num_heads:
            raise ValueError(f"{OP}: {num_heads} heads do not divide embed_dim {width}")
        check_fraction(OP, "dropout", dropout)
        self.dropout, self.add_zero_attn, self.batch_first = dropout, add_zero_attn, batch_first
        self.head_dim = width // num_heads
        self.kdim = width if kdim is None else self._count("kdim", kdim)
        self.vdim = width if vdim is None else self._count("vdim", vdim)
        packed = self.kdim == self.vdim == width
        self._add_weight("in_proj_weight", (3 * width, width), device, dtype, packed)
        for name, inputs in zip(_SEPARATE_WEIGHTS, (width, self.kdim, self.vdim), strict=True):
            self._add_weight(name, (width, inputs), device, dtype, not packed)
        self._add_weight("in_proj_bias", (3 * width,), device, dtype, bias)
        for name in ("bias_k", "bias_v"):
            self._add_weight(name, (1, 1, width), device, dtype, add_bias_kv)
        self.out_proj = Linear(width, width, bias, device, dtype)
        for name, parameter in self.named_parameters():
            if name.endswith("_proj_weight"):
                init.xavier_uniform_(parameter)
            elif name.startswith("bias_"):
                init.xavier_normal_(parameter)
            elif name == "out_proj.bias":
                init.zeros_(parameter)

    def forward(
        self,
        query: ArrayLike,
        key: ArrayLike,
        value: ArrayLike,
        key_padding_mask: ArrayLike | None = None,
        need_weights: bool = True,
        attn_mask: ArrayLike | None = None,
        average_attn_weights: bool = True,
        is_causal: bool = False,
    ) -> tuple[Array, Array | None]:
        """The result, and the attention weights if they are needed.

        In a mask, True hides a key, and floats are added to the scores.

        Args:
            query: L positions.
            key: S positions.
            value: S positions.
            key_padding_mask: [N, S], or [S] without a batch.
            need_weights: Without them it is faster.
            attn_mask: [L, S] or [N * num_heads, L, S].
            average_attn_weights: Give [N, L, S], and not [N, num_heads, L, S].
            is_causal: Hide from each query the keys after its own position, too.
        """
        given = {id(x): x for x in (query, key, value)}
        arrays = {place: as_input(x, self.out_proj.weight) for place, x in given.items()}
        inputs = [arrays[id(x)] for x in (query, key, value)]
        self._check(*inputs)
        batched = inputs[0].ndim == 3
        q, k, v = map(self._as_heads, self._projections(*inputs))
        # With keys added below, the causal mask must not cover those.
        spelled = need_weights or self.add_zero_attn or self.bias_k is not None
        mask = _joined_mask(q, k, key_padding_mask, attn_mask, is_causal and spelled, batched)
        keys = k.shape[2]
        k, v = self._extended(k, self.bias_k), self._extended(v, self.bias_v)
        if mask is not None and k.shape[2] > keys:
            mask = vk.pad(mask, [(0, 0)] * (mask.ndim - 1) + [(0, k.shape[2] - keys)])

        chance, weights = self.dropout if self.training else 0.0, None
        if need_weights:
            scores = q / math.sqrt(self.head_dim) @ k.mT
            weights = functional.softmax(scores if mask is None else scores + mask, -1)
            weights = functional.dropout(weights, chance)
            heads = weights @ v
            weights = weights.mean(1) if average_attn_weights else weights
            weights = weights if batched else weights[0]
        else:
            causal = is_causal and not spelled
            heads = functional.scaled_dot_product_attention(q, k, v, mask, chance, causal)
        heads = heads.transpose((0, 2, 1, 3) if self.batch_first or not batched else (2, 0, 1, 3))
        return self.out_proj(heads.reshape(inputs[0].shape)), weights

    def _check(self, query: Array, key: Array, value: Array) -> None:
        batch = 0 if self.batch_first else 1
        widths = (self.embed_dim, self.kdim, self.vdim)
        if (
            query.ndim not in (2, 3)
            or not query.ndim == key.ndim == value.ndim
            or tuple(x.shape[-1] for x in (query, key, value)) != widths
            or key.shape[:-1] != value.shape[:-1]
            or (query.ndim == 3 and query.shape[batch] != key.shape[batch])
        ):
            form = "[N, {}, {}]" if self.batch_first else "[{}, N, {}]"
            raise ValueError(
                f"{OP}: expected {', '.join(map(form.format, 'LSS', widths))}, or those without N, "
                f"not {query.shape}, {key.shape}, {value.shape}"
            )

    def _projections(self, query: Array, key: Array, value: Array) -> list[Array]:
        weight, bias = self.in_proj_weight, self.in_proj_bias
        if weight is not None and query is key is value:
            return list(vk.split(functional.linear(query, weight, bias), 3, -1))
        separate = [getattr(self, name) for name in _SEPARATE_WEIGHTS]
        weights = separate if weight is None else vk.split(weight, 3)
        biases = [None] * 3 if bias is None else vk.split(bias, 3)
        return list(map(functional.linear, (query, key, value), weights, biases))

    def _as_heads(self, x: Array) -> Array:
        """A sequence as [N, num_heads, L, head_dim]."""
        x = x[None] if x.ndim == 2 else x if self.batch_first else x.swapaxes(0, 1)
        return x.reshape(*x.shape[:2], self.num_heads, self.head_dim).swapaxes(1, 2)

    def _extended(self, x: Array, bias: Array | None) -> Array:
        """Keys or values, with the learned one and the one of zeros if the layer adds them."""
        shape = (*x.shape[:2], 1, self.head_dim)
        extra = [] if bias is None else [vk.broadcast_to(bias.reshape(shape[1:]), shape)]
        if self.add_zero_attn:
            extra.append(vk.zeros(shape, x.dtype, device=x.device))
        return vk.concat([x, *extra], axis=2) if extra else x


def _joined_mask(
    q: Array,
    k: Array,
    key_padding_mask: ArrayLike | None,
    attn_mask: ArrayLike | None,
    causal: bool,
    batched: bool,
) -> Array | None:
    """What to add to the scores, which are [N, heads, L, S]."""
    (batch, heads, queries, _), keys = q.shape, k.shape[2]

    def addend(name: str, mask: ArrayLike, *shapes: Shape) -> Array:
        x = as_array(mask, q.device)
        if x.shape not in shapes:
            wanted = " or ".join(map(str, shapes))
            raise ValueError(f"{OP}: {name} must have shape {wanted}, not {x.shape}")
        if category_of(x.dtype) not in "bf":
            raise TypeError(f"{OP}: {name} must hold bools or floats, not {x.dtype}")
        if x.dtype == bool:
            return vk.where(x, q.dtype.type(-math.inf), vk.zeros((), q.dtype, device=q.device))
        return x.astype(q.dtype, copy=False)

    masks = []
    if key_padding_mask is not None:
        mask = addend("key_padding_mask", key_padding_mask, (batch, keys) if batched else (keys,))
        masks.append(mask.reshape(batch, 1, 1, keys))
    if attn_mask is not None:
        mask = addend("attn_mask", attn_mask, (queries, keys), (batch * heads, queries, keys))
        masks.append(mask if mask.ndim == 2 else mask.reshape(batch, heads, queries, keys))
    if causal:
        masks.append(vk.triu(vk.full((queries, keys), -math.inf, q.dtype, device=q.device), k=1))
    return functools.reduce(operator.add, masks) if masks else None
