"""Activations as layers."""

from typing import Literal

from numpy.typing import DTypeLike

from vkops._array import Array, ArrayLike
from vkops._runtime.device import DeviceLike
from vkops.nn import functional
from vkops.nn._layers.base import Layer, as_input
from vkops.nn.init import constant_


class _OptionallyInPlace(Layer):
    def __init__(self, inplace: bool = False) -> None:
        self.inplace = inplace


class ReLU(_OptionallyInPlace):
    """See `functional.relu`."""

    def forward(self, input: ArrayLike) -> Array:
        return functional.relu(input, self.inplace)


class ReLU6(_OptionallyInPlace):
    """See `functional.relu6`."""

    def forward(self, input: ArrayLike) -> Array:
        return functional.relu6(input, self.inplace)


class LeakyReLU(Layer):
    """See `functional.leaky_relu`."""

    def __init__(self, negative_slope: float = 0.01, inplace: bool = False) -> None:
        self.negative_slope, self.inplace = negative_slope, inplace

    def forward(self, input: ArrayLike) -> Array:
        return functional.leaky_relu(input, self.negative_slope, self.inplace)


class Hardtanh(Layer):
    """See `functional.hardtanh`."""

    def __init__(self, min_val: float = -1.0, max_val: float = 1.0, inplace: bool = False) -> None:
        self.min_val, self.max_val, self.inplace = min_val, max_val, inplace

    def forward(self, input: ArrayLike) -> Array:
        return functional.hardtanh(input, self.min_val, self.max_val, self.inplace)


class ELU(Layer):
    """See `functional.elu`."""

    def __init__(self, alpha: float = 1.0, inplace: bool = False) -> None:
        self.alpha, self.inplace = alpha, inplace

    def forward(self, input: ArrayLike) -> Array:
        return functional.elu(input, self.alpha, self.inplace)


class CELU(Layer):
    """See `functional.celu`."""

    def __init__(self, alpha: float = 1.0, inplace: bool = False) -> None:
        self.alpha, self.inplace = alpha, inplace

    def forward(self, input: ArrayLike) -> Array:
        return functional.celu(input, self.alpha, self.inplace)


class SELU(_OptionallyInPlace):
    """See `functional.selu`."""

    def forward(self, input: ArrayLike) -> Array:
        return functional.selu(input, self.inplace)


class GELU(Layer):
    """See `functional.gelu`."""

    def __init__(self, approximate: Literal["none", "tanh"] = "none") -> None:
        self.approximate = approximate

    def forward(self, input: ArrayLike) -> Array:
        return functional.gelu(input, self.approximate)


class SiLU(_OptionallyInPlace):
    """See `functional.silu`."""

    def forward(self, input: ArrayLike) -> Array:
        return functional.silu(input, self.inplace)


class Sigmoid(Layer):
    """See `functional.sigmoid`."""

    def forward(self, input: ArrayLike) -> Array:
        return functional.sigmoid(input)


class Tanh(Layer):
    """See `functional.tanh`."""

    def forward(self, input: ArrayLike) -> Array:
        return functional.tanh(input)


class Hardsigmoid(_OptionallyInPlace):
    """See `functional.hardsigmoid`."""

    def forward(self, input: ArrayLike) -> Array:
        return functional.hardsigmoid(input, self.inplace)


class Hardswish(_OptionallyInPlace):
    """See `functional.hardswish`."""

    def forward(self, input: ArrayLike) -> Array:
        return functional.hardswish(input, self.inplace)


class Softplus(Layer):
    """See `functional.softplus`."""

    def __init__(self, beta: float = 1.0, threshold: float = 20.0) -> None:
        self.beta, self.threshold = beta, threshold

    def forward(self, input: ArrayLike) -> Array:
        return functional.softplus(input, self.beta, self.threshold)


class Softsign(Layer):
    """See `functional.softsign`."""

    def forward(self, input: ArrayLike) -> Array:
        return functional.softsign(input)


class Softmax(Layer):
    """See `functional.softmax`."""

    def __init__(self, dim: int | None = None) -> None:
        self.dim = dim

    def forward(self, input: ArrayLike) -> Array:
        return functional.softmax(input, self.dim)


class LogSoftmax(Layer):
    """See `functional.log_softmax`."""

    def __init__(self, dim: int | None = None) -> None:
        self.dim = dim

    def forward(self, input: ArrayLike) -> Array:
        return functional.log_softmax(input, self.dim)


class PReLU(Layer):
    """A leaky ReLU that learns one slope, or one for each channel. They start at `init`."""

    def __init__(
        self,
        num_parameters: int = 1,
        init: float = 0.25,
        device: DeviceLike = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        self.num_parameters, self.init = self._count("num_parameters", num_parameters), init
        self._add_weight("weight", (num_parameters,), device, dtype)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Go back to the initial slopes."""
        constant_(self.weight, self.init)

    def forward(self, input: ArrayLike) -> Array:
        return functional.prelu(as_input(input, self.weight), self.weight)
