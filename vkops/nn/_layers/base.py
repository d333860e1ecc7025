"""What the built-in layers share."""

import inspect
import math
import operator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from vkops._array import Array, ArrayLike, from_host
from vkops._dtypes import category_of, float32, float64
from vkops._layout import Shape, ShapeLike
from vkops._ops.creation import asarray, zeros
from vkops._runtime.device import DeviceLike
from vkops.nn import init
from vkops.nn._module import Module
from vkops.nn._parameter import Parameter
from vkops.nn.functional._checks import per_axis


class Layer(Module):
    """A module that keeps its constructor's arguments as attributes of the same names."""

    def extra_repr(self) -> str:
        """The settings that are not the defaults."""
        settings = vars(self) | ({"bias": self.bias is not None} if hasattr(self, "bias") else {})
        return ", ".join(
            f"{name}={settings[name]!r}"
            for name, argument in inspect.signature(type(self)).parameters.items()
            if name in settings and not _is_default(settings[name], argument.default)
        )

    def _count(self, name: str, value: Any, least: int = 0) -> int:
        """An argument that must be an integer."""
        if not hasattr(value, "__index__"):
            raise TypeError(f"{type(self).__name__}: {name} must be an integer, not {value!r}")
        if value < least:
            raise ValueError(f"{type(self).__name__}: {name} must be at least {least}, not {value}")
        return operator.index(value)

    def _per_axis(self, name: str, value: ShapeLike, rank: int, least: int) -> Shape:
        return per_axis(type(self).__name__, name, value, rank, least)

    def _add_weight(
        self, name: str, shape: Shape, device: DeviceLike, dtype: DTypeLike | None, has: bool = True
    ) -> None:
        """Register a parameter of zeros, float32 by default, or None if the layer `has` none."""
        dtype = float32 if dtype is None else dtype
        self.register_parameter(
            name, Parameter(zeros(shape, dtype, device=device)) if has else None
        )

    def _reset_by_fan_in(self) -> None:
        bound = 1 / math.sqrt(math.prod(self.weight.shape[1:]) or math.inf)
        for each in (self.weight, self.bias):
            if each is not None:
                init.uniform_(each, -bound, bound)


def as_input(input: ArrayLike, weight: Array, kinds: str = "biuf") -> Array:
    """A layer's input, which is cast to the dtype of its weight if it is of one of these kinds."""
    dtype = weight._view.dtype
    if not isinstance(input, Array):
        host = category_of(input.dtype) if isinstance(input, np.ndarray) else None
        # Cast on the way, so that float64 is neither sent nor needed on the device.
        input = from_host(input, dtype if host == "f" else None, weight.device, dtype == float64)
    own = input._view.dtype
    return asarray(input, dtype) if own is not dtype and category_of(own) in kinds else input


def _is_default(value: Any, default: Any) -> bool:
    parts = value if isinstance(value, tuple) else (value,)
    return all(not getattr(part, "ndim", 0) and part == default for part in parts)
