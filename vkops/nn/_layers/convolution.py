"""Convolutions and their transposes as layers."""

from collections.abc import Callable
from typing import ClassVar

from numpy.typing import DTypeLike

from vkops._array import Array, ArrayLike
from vkops._layout import Shape, ShapeLike, as_ints
from vkops._runtime.device import DeviceLike
from vkops.nn import functional
from vkops.nn._layers.base import Layer, as_input

_PADDING_MODES = ("zeros", "reflect", "replicate", "circular")


class _Filters(Layer):
    _rank: ClassVar[int]
    _function: ClassVar[Callable[..., Array]]

    def _set_geometry(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: ShapeLike,
        stride: ShapeLike,
        dilation: ShapeLike,
        groups: int,
    ) -> None:
        self.in_channels = self._count("in_channels", in_channels)
        self.out_channels = self._count("out_channels", out_channels)
        self.kernel_size = self._per_axis("kernel_size", kernel_size, self._rank, 1)
        self.stride = self._per_axis("stride", stride, self._rank, 1)
        self.dilation = self._per_axis("dilation", dilation, self._rank, 1)
        self.groups = self._count("groups", groups, 1)
        if in_channels % groups or out_channels % groups:
            raise ValueError(
                f"{type(self).__name__}: {groups} groups do not divide both {in_channels} input "
                f"and {out_channels} output channels"
            )

    def _add_weights(
        self, channels: Shape, bias: bool, device: DeviceLike, dtype: DTypeLike | None
    ) -> None:
        self._add_weight("weight", (*channels, *self.kernel_size), device, dtype)
        self._add_weight("bias", (self.out_channels,), device, dtype, bias)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Draw new initial weights, uniform within ±1 / sqrt(the size of `weight[0]`)."""
        self._reset_by_fan_in()

    def _spans(self) -> list[int]:
        """On each axis, the distance from a window's first tap to its last."""
        return [step * (n - 1) for n, step in zip(self.kernel_size, self.dilation, strict=True)]


class _Conv(_Filters):
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: ShapeLike,
        stride: ShapeLike = 1,
        padding: ShapeLike | str = 0,
        dilation: ShapeLike = 1,
        groups: int = 1,
        bias: bool = True,
        padding_mode: str = "zeros",
        device: DeviceLike = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        self._set_geometry(in_channels, out_channels, kernel_size, stride, dilation, groups)
        name = type(self).__name__
        if not isinstance(padding, str):
            padding = self._per_axis("padding", padding, self._rank, 0)
        elif padding not in ("same", "valid"):
            raise ValueError(f"{name}: padding must be 'same', 'valid' or numbers, not {padding!r}")
        elif padding == "same" and max(self.stride) > 1:
            raise ValueError(f"{name}: padding='same' needs a stride of 1, not {self.stride}")
        if padding_mode not in _PADDING_MODES:
            modes = ", ".join(_PADDING_MODES)
            raise ValueError(f"{name}: padding_mode must be one of {modes}, not {padding_mode!r}")
        self.padding: Shape | str = padding
        self.padding_mode = padding_mode
        self._add_weights((out_channels, in_channels // groups), bias, device, dtype)

    def forward(self, input: ArrayLike) -> Array:
        x = as_input(input, self.weight)
        padding: ShapeLike | str = self.padding
        if self.padding_mode != "zeros" and self.padding != "valid":
            totals = self._spans() if self.padding == "same" else [2 * int(n) for n in self.padding]
            sides = [side for n in reversed(totals) for side in (n // 2, n - n // 2)]
            x, padding = functional.pad(x, sides, self.padding_mode), 0
        options = (self.stride, padding, self.dilation, self.groups)
        return type(self)._function(x, self.weight, self.bias, *options)


class _ConvTranspose(_Filters):
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: ShapeLike,
        stride: ShapeLike = 1,
        padding: ShapeLike = 0,
        output_padding: ShapeLike = 0,
        groups: int = 1,
        bias: bool = True,
        dilation: ShapeLike = 1,
        padding_mode: str = "zeros",
        device: DeviceLike = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        self._set_geometry(in_channels, out_channels, kernel_size, stride, dilation, groups)
        if padding_mode != "zeros":
            raise ValueError(
                f"{type(self).__name__}: padding_mode must be 'zeros', not {padding_mode!r}"
            )
        self.padding = self._per_axis("padding", padding, self._rank, 0)
        self.output_padding = self._per_axis("output_padding", output_padding, self._rank, 0)
        self.padding_mode = padding_mode
        self._add_weights((in_channels, out_channels // groups), bias, device, dtype)

    def forward(self, input: ArrayLike, output_size: ShapeLike | None = None) -> Array:
        """`output_size`, in place of `output_padding`, picks among the sizes a stride allows."""
        x = as_input(input, self.weight)
        extra = self.output_padding if output_size is None else self._extra(x, output_size)
        options = (self.stride, self.padding, extra, self.groups, self.dilation)
        return type(self)._function(x, self.weight, self.bias, *options)

    def _extra(self, x: Array, output_size: ShapeLike) -> Shape:
        name, wanted = type(self).__name__, as_ints(output_size)
        if x.ndim <= self._rank or len(wanted) not in (self._rank, x.ndim):
            raise ValueError(f"{name}: output_size {wanted} does not suit an input of {x.shape}")
        axes = zip(x.shape[-self._rank :], self.stride, self.padding, self._spans(), strict=True)
        least = tuple((n - 1) * stride - 2 * pad + span + 1 for n, stride, pad, span in axes)
        extra = tuple(n - low for n, low in zip(wanted[-self._rank :], least, strict=True))
        if not all(0 <= n < stride for n, stride in zip(extra, self.stride, strict=True)):
            raise ValueError(
                f"{name}: output_size must exceed {least} by less than the stride {self.stride}, "
                f"and is {wanted}"
            )
        return extra


class Conv1d(_Conv):
    """See `functional.conv1d`."""

    _rank = 1
    _function = functional.conv1d


class Conv2d(_Conv):
    """See `functional.conv2d`."""

    _rank = 2
    _function = functional.conv2d


class Conv3d(_Conv):
    """See `functional.conv3d`."""

    _rank = 3
    _function = functional.conv3d


class ConvTranspose1d(_ConvTranspose):
    """See `functional.conv_transpose1d`."""

    _rank = 1
    _function = functional.conv_transpose1d


class ConvTranspose2d(_ConvTranspose):
    """See `functional.conv_transpose2d`."""

    _rank = 2
    _function = functional.conv_transpose2d


class ConvTranspose3d(_ConvTranspose):
    """See `functional.conv_transpose3d`."""

    _rank = 3
    _function = functional.conv_transpose3d
