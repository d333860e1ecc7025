"""The transformer's encoder."""

import copy
from collections.abc import Callable
from typing import Any

from numpy.typing import DTypeLike

from vkops._array import Array, ArrayLike
from vkops._core.operands import as_array
from vkops._runtime.device import DeviceLike
from vkops.nn import functional
from vkops.nn._containers import ModuleList
from vkops.nn._layers.attention import MultiheadAttention
from vkops.nn._layers.base import Layer, as_input
from vkops.nn._layers.dense import Dropout, Linear
from vkops.nn._layers.normalization import LayerNorm
from vkops.nn._module import Module


class TransformerEncoderLayer(Layer):
    """Self-attention, then two linear layers, each part with a residual and a layer norm.

    The norms come after the residuals, or with `norm_first` before each part. `activation` is
    "relu", "gelu" or a function.
    """

    def __init__(
        self,
        d_model: int,
        nhead: int,
        dim_feedforward: int = 2048,
        dropout: float = 0.1,
        activation: str | Callable[[Array], Array] = "relu",
        layer_norm_eps: float = 1e-5,
        batch_first: bool = False,
        norm_first: bool = False,
        bias: bool = True,
        device: DeviceLike = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        if not callable(activation) and activation not in ("relu", "gelu"):
            raise ValueError(
                "TransformerEncoderLayer: activation must be 'relu', 'gelu' or a function, "
                f"not {activation!r}"
            )
        self.self_attn = MultiheadAttention(
            d_model, nhead, dropout, bias, batch_first=batch_first, device=device, dtype=dtype
        )
        self.linear1 = Linear(d_model, dim_feedforward, bias, device, dtype)
        self.dropout = Dropout(dropout)
        self.linear2 = Linear(dim_feedforward, d_model, bias, device, dtype)
        self.norm1 = LayerNorm(d_model, layer_norm_eps, True, bias, device, dtype)
        self.norm2 = LayerNorm(d_model, layer_norm_eps, True, bias, device, dtype)
        self.dropout1, self.dropout2 = Dropout(dropout), Dropout(dropout)
        # A name is kept as it is, so that a pickle does not depend on where the function lives.
        self.activation, self.norm_first = activation, norm_first

    def forward(
        self,
        src: ArrayLike,
        src_mask: ArrayLike | None = None,
        src_key_padding_mask: ArrayLike | None = None,
        is_causal: bool = False,
    ) -> Array:
        """The shapes and the masks are those of `MultiheadAttention`."""
        activate = self.activation
        activate = getattr(functional, activate) if isinstance(activate, str) else activate

        def attend(x: Array) -> Any:
            masks = {"attn_mask": src_mask, "key_padding_mask": src_key_padding_mask}
            y, _ = self.self_attn(x, x, x, need_weights=False, is_causal=is_causal, **masks)
            return self.dropout1(y)

        def feed(x: Array) -> Any:
            return self.dropout2(self.linear2(self.dropout(activate(self.linear1(x)))))

        x = as_input(src, self.linear1.weight)
        for part, norm in ((attend, self.norm1), (feed, self.norm2)):
            x = x + part(norm(x)) if self.norm_first else norm(x + part(x))
        return x


class TransformerEncoder(Layer):
    """`num_layers` copies of a layer in a row, and then `norm` if there is one.

    `enable_nested_tensor` and `mask_check` steer a fast path of PyTorch's, and are ignored.
    """

    def __init__(
        self,
        encoder_layer: Module,
        num_layers: int,
        norm: Module | None = None,
        enable_nested_tensor: bool = True,
        mask_check: bool = True,
    ) -> None:
        self.num_layers = self._count("num_layers", num_layers)
        self.layers = ModuleList(copy.deepcopy(encoder_layer) for _ in range(num_layers))
        self.add_module("norm", norm)

    def forward(
        self,
        src: ArrayLike,
        mask: ArrayLike | None = None,
        src_key_padding_mask: ArrayLike | None = None,
        is_causal: bool | None = None,
    ) -> Array:
        """The shapes and the masks are those of `MultiheadAttention`."""
        x = src
        for layer in self.layers:
            x = layer(x, mask, src_key_padding_mask, bool(is_causal))
        return as_array(x if self.norm is None else self.norm(x))
