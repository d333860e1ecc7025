"""Linear maps, embeddings, dropout, and layers that only change the shape."""

import math
import operator
from typing import Any

from numpy.typing import DTypeLike

from vkops._array import Array, ArrayLike
from vkops._core.operands import as_array
from vkops._layout import as_axis
from vkops._runtime.device import DeviceLike
from vkops.nn import functional, init
from vkops.nn._layers.base import Layer, as_input
from vkops.nn.functional._checks import check_fraction


class Identity(Layer):
    """Gives its input back. It takes and ignores any arguments, to stand in for another layer."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        pass

    def forward(self, input: Any) -> Any:
        return input


class Flatten(Layer):
    """Joins the axes from `start_dim` to `end_dim`, inclusive."""

    def __init__(self, start_dim: int = 1, end_dim: int = -1) -> None:
        self.start_dim, self.end_dim = start_dim, end_dim

    def forward(self, input: ArrayLike) -> Array:
        x = as_array(input)
        first, last = (as_axis(k, x.ndim or 1, "Flatten") for k in (self.start_dim, self.end_dim))
        if first > last:
            raise ValueError(
                f"Flatten: start_dim {self.start_dim} comes after end_dim {self.end_dim} "
                f"(shape {x.shape})"
            )
        joined = math.prod(x.shape[first : last + 1])
        return x.reshape((*x.shape[:first], joined, *x.shape[last + 1 :]))


class Linear(Layer):
    """`input @ weight.T + bias`. Both start uniform within ±1 / sqrt(in_features)."""

    def __init__(
        self,
        in_features: int,
        out_features: int,
        bias: bool = True,
        device: DeviceLike = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        self.in_features = self._count("in_features", in_features)
        self.out_features = self._count("out_features", out_features)
        self._add_weight("weight", (out_features, in_features), device, dtype)
        self._add_weight("bias", (out_features,), device, dtype, bias)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Draw new initial weights."""
        self._reset_by_fan_in()

    def forward(self, input: ArrayLike) -> Array:
        return functional.linear(as_input(input, self.weight), self.weight, self.bias)


class Embedding(Layer):
    """A table of vectors, which start standard normal. See `functional.embedding`."""

    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        padding_idx: int | None = None,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        *,
        device: DeviceLike = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        self.num_embeddings = rows = self._count("num_embeddings", num_embeddings)
        self.embedding_dim = self._count("embedding_dim", embedding_dim)
        if padding_idx is not None and not -rows <= padding_idx < rows:
            raise ValueError(f"Embedding: padding_idx {padding_idx} is not among {rows} rows")
        self.padding_idx = None if padding_idx is None else operator.index(padding_idx) % rows
        self.max_norm, self.norm_type = max_norm, norm_type
        self.scale_grad_by_freq = scale_grad_by_freq
        self._add_weight("weight", (rows, embedding_dim), device, dtype)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Draw new initial weights."""
        init.normal_(self.weight)
        if self.padding_idx is not None:
            init.zeros_(self.weight.detach()[self.padding_idx])

    def forward(self, input: ArrayLike) -> Array:
        options = (self.padding_idx, self.max_norm, self.norm_type, self.scale_grad_by_freq)
        return functional.embedding(input, self.weight, *options)


class Dropout(Layer):
    """In training, zeroes each element with probability `p` and scales up the others."""

    def __init__(self, p: float = 0.5, inplace: bool = False) -> None:
        check_fraction("Dropout", "p", p)
        self.p, self.inplace = p, inplace

    def forward(self, input: ArrayLike) -> Array:
        return functional.dropout(input, self.p, self.training, self.inplace)
