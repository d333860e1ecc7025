"""Grey dilation and erosion whose structuring elements are learned."""

from collections.abc import Callable
from typing import ClassVar

from numpy.typing import DTypeLike

from vkops._array import Array, ArrayLike
from vkops._layout import ShapeLike
from vkops._ops.manipulation import moveaxis
from vkops._runtime.device import DeviceLike
from vkops.morphology import dilation2d, erosion2d
from vkops.nn import init
from vkops.nn._layers.base import Layer, as_input


class _Morphology(Layer):
    _function: ClassVar[Callable[..., Array]]

    def __init__(
        self,
        channels: int,
        kernel_size: ShapeLike,
        stride: ShapeLike = 1,
        padding: ShapeLike | str = "same",
        dilation: ShapeLike = 1,
        device: DeviceLike = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        self.channels = self._count("channels", channels)
        self.kernel_size = self._per_axis("kernel_size", kernel_size, 2, 1)
        self.stride = self._per_axis("stride", stride, 2, 1)
        self.padding = padding
        self.dilation = self._per_axis("dilation", dilation, 2, 1)
        self._add_weight("weight", (channels, *self.kernel_size), device, dtype)

    def reset_parameters(self) -> None:
        """Go back to a flat element."""
        init.zeros_(self.weight)

    def forward(self, input: ArrayLike) -> Array:
        x = as_input(input, self.weight)
        if x.ndim not in (3, 4) or x.shape[-3] != self.weight.shape[0]:
            raise ValueError(
                f"{type(self).__name__}: expected [N, C, H, W] or [C, H, W] with "
                f"C = {self.weight.shape[0]}, not shape {x.shape}"
            )
        image, element = moveaxis(x, -3, -1), moveaxis(self.weight, 0, -1)
        result = type(self)._function(image, element, self.stride, self.padding, self.dilation)
        return moveaxis(result, -1, -3)


class Dilation2d(_Morphology):
    """`vkops.morphology.dilation2d` of [N, C, H, W]. `weight` is [C, KH, KW], and starts as 0."""

    _function = dilation2d


class Erosion2d(_Morphology):
    """`vkops.morphology.erosion2d` of [N, C, H, W]. `weight` is [C, KH, KW], and starts as 0."""

    _function = erosion2d
