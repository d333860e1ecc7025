"""Pooling and resizing as layers."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from vkops._array import Array, ArrayLike
from vkops._layout import ShapeLike
from vkops.nn import functional
from vkops.nn._layers.base import Layer


class _Pool(Layer):
    _function: ClassVar[Callable[..., Any]]
    # The attributes that are the function's keyword arguments.
    _options: ClassVar[tuple[str, ...]]

    def forward(self, input: ArrayLike) -> Any:
        return type(self)._function(input, **{name: getattr(self, name) for name in self._options})


class _MaxPool(_Pool):
    _options = ("kernel_size", "stride", "padding", "dilation", "return_indices", "ceil_mode")

    def __init__(
        self,
        kernel_size: ShapeLike,
        stride: ShapeLike | None = None,
        padding: ShapeLike = 0,
        dilation: ShapeLike = 1,
        return_indices: bool = False,
        ceil_mode: bool = False,
    ) -> None:
        self.kernel_size, self.stride = kernel_size, kernel_size if stride is None else stride
        self.padding, self.dilation = padding, dilation
        self.return_indices, self.ceil_mode = return_indices, ceil_mode


class _AvgPool(_Pool):
    _options: ClassVar[tuple[str, ...]] = (
        "kernel_size",
        "stride",
        "padding",
        "ceil_mode",
        "count_include_pad",
    )

    def __init__(
        self,
        kernel_size: ShapeLike,
        stride: ShapeLike | None = None,
        padding: ShapeLike = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
    ) -> None:
        self.kernel_size, self.stride = kernel_size, kernel_size if stride is None else stride
        self.padding, self.ceil_mode, self.count_include_pad = padding, ceil_mode, count_include_pad


class _AvgPoolWithDivisor(_AvgPool):
    _options = (*_AvgPool._options, "divisor_override")

    def __init__(
        self,
        kernel_size: ShapeLike,
        stride: ShapeLike | None = None,
        padding: ShapeLike = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
        divisor_override: int | None = None,
    ) -> None:
        super().__init__(kernel_size, stride, padding, ceil_mode, count_include_pad)
        self.divisor_override = divisor_override


class _AdaptiveMaxPool(_Pool):
    _options = ("output_size", "return_indices")

    def __init__(
        self, output_size: int | Sequence[int | None] | None, return_indices: bool = False
    ) -> None:
        self.output_size, self.return_indices = output_size, return_indices


class _AdaptiveAvgPool(_Pool):
    _options = ("output_size",)

    def __init__(self, output_size: int | Sequence[int | None] | None) -> None:
        self.output_size = output_size


class MaxPool1d(_MaxPool):
    """See `functional.max_pool1d`."""

    _function = functional.max_pool1d


class MaxPool2d(_MaxPool):
    """See `functional.max_pool2d`."""

    _function = functional.max_pool2d


class MaxPool3d(_MaxPool):
    """See `functional.max_pool3d`."""

    _function = functional.max_pool3d


class AvgPool1d(_AvgPool):
    """See `functional.avg_pool1d`."""

    _function = functional.avg_pool1d


class AvgPool2d(_AvgPoolWithDivisor):
    """See `functional.avg_pool2d`."""

    _function = functional.avg_pool2d


class AvgPool3d(_AvgPoolWithDivisor):
    """See `functional.avg_pool3d`."""

    _function = functional.avg_pool3d


class AdaptiveMaxPool1d(_AdaptiveMaxPool):
    """See `functional.adaptive_max_pool1d`."""

    _function = functional.adaptive_max_pool1d


class AdaptiveMaxPool2d(_AdaptiveMaxPool):
    """See `functional.adaptive_max_pool2d`."""

    _function = functional.adaptive_max_pool2d


class AdaptiveMaxPool3d(_AdaptiveMaxPool):
    """See `functional.adaptive_max_pool3d`."""

    _function = functional.adaptive_max_pool3d


class AdaptiveAvgPool1d(_AdaptiveAvgPool):
    """See `functional.adaptive_avg_pool1d`."""

    _function = functional.adaptive_avg_pool1d


class AdaptiveAvgPool2d(_AdaptiveAvgPool):
    """See `functional.adaptive_avg_pool2d`."""

    _function = functional.adaptive_avg_pool2d


class AdaptiveAvgPool3d(_AdaptiveAvgPool):
    """See `functional.adaptive_avg_pool3d`."""

    _function = functional.adaptive_avg_pool3d


class Upsample(Layer):
    """See `functional.interpolate`."""

    def __init__(
        self,
        size: ShapeLike | None = None,
        scale_factor: float | Sequence[float] | None = None,
        mode: str = "nearest",
        align_corners: bool | None = None,
        recompute_scale_factor: bool | None = None,
    ) -> None:
        self.size, self.scale_factor, self.mode = size, scale_factor, mode
        self.align_corners, self.recompute_scale_factor = align_corners, recompute_scale_factor

    def forward(self, input: ArrayLike) -> Array:
        options = (self.mode, self.align_corners, self.recompute_scale_factor)
        return functional.interpolate(input, self.size, self.scale_factor, *options)
