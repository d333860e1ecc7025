"""Normalization as layers."""

from typing import ClassVar

from numpy.typing import DTypeLike

from vkops._array import Array, ArrayLike
from vkops._core.operands import as_array
from vkops._dtypes import NARROW, accumulator_of, as_dtype, float32
from vkops._layout import Shape, ShapeLike, as_shape
from vkops._ops.creation import asarray, zeros
from vkops._runtime.device import DeviceLike
from vkops.nn import functional, init
from vkops.nn._layers.base import Layer, as_input


class _Norm(Layer):
    def _add_affine(
        self, shape: Shape, weight: bool, bias: bool, device: DeviceLike, dtype: DTypeLike | None
    ) -> None:
        self._add_weight("weight", shape, device, dtype, weight)
        self._add_weight("bias", shape, device, dtype, weight and bias)

    def reset_parameters(self) -> None:
        """Go back to a weight of 1 and a bias of 0."""
        for name, value in (("weight", 1), ("bias", 0)):
            if (parameter := getattr(self, name, None)) is not None:
                init.constant_(parameter, value)

    def _input(self, input: ArrayLike) -> Array:
        """The input in the dtype of the layer's arrays.

        A narrow float stays among float32 ones, in which the kernels compute anyway.
        """
        like = getattr(self, "running_mean", None) if self.weight is None else self.weight
        if like is None or (like.dtype == float32 and getattr(input, "dtype", None) in NARROW):
            return as_array(input, None if like is None else like.device)
        return as_input(input, like, "f")


class _ChannelNorm(_Norm):
    # The numbers of dimensions that an input may have.
    _ranks: ClassVar[tuple[int, ...]]
    _optional_buffers = ("num_batches_tracked",)
    _running_buffers = ("running_mean", "running_var")

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        device: DeviceLike = None,
        dtype: DTypeLike | None = None,
        *,
        bias: bool = True,
    ) -> None:
        self.num_features = self._count("num_features", num_features)
        self.eps, self.momentum, self.affine = eps, momentum, affine
        self.track_running_stats = tracks = track_running_stats
        self._add_affine((num_features,), affine, bias, device, dtype)
        wide = accumulator_of(as_dtype(float32 if dtype is None else dtype))
        for name in self._running_buffers:
            self.register_buffer(name, zeros(num_features, wide, device=device) if tracks else None)
        count = asarray(0, device=device) if tracks else None
        self.register_buffer("num_batches_tracked", count)
        self.reset_parameters()

    def reset_running_stats(self) -> None:
        """Go back to a mean of 0 and a variance of 1."""
        if self.running_mean is not None:
            init.zeros_(self.running_mean)
            init.ones_(self.running_var)
            init.zeros_(self.num_batches_tracked)

    def reset_parameters(self) -> None:
        """Go back to the initial weights and running statistics."""
        super().reset_parameters()
        self.reset_running_stats()

    def _checked(self, input: ArrayLike) -> Array:
        x = self._input(input)
        if x.ndim not in self._ranks:
            ranks = " or ".join(map(str, self._ranks))
            raise ValueError(
                f"{type(self).__name__}: expected {ranks} dimensions, not shape {x.shape}"
            )
        return x


class _BatchNorm(_ChannelNorm):
    def forward(self, input: ArrayLike) -> Array:
        x, running = self._checked(input), (self.running_mean, self.running_var)
        if not self.training and running[0] is not None:
            return functional.batch_norm(x, *running, self.weight, self.bias, eps=self.eps)
        if not self.track_running_stats or running[0] is None:
            return functional.batch_norm(x, None, None, self.weight, self.bias, True, eps=self.eps)
        count, share = self.num_batches_tracked, self.momentum
        if share is None:
            share = 1 / (count + 1).astype(accumulator_of(running[0].dtype))
        result = functional.batch_norm(x, *running, self.weight, self.bias, True, share, self.eps)
        count += 1
        return result


class _InstanceNorm(_ChannelNorm):
    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = False,
        track_running_stats: bool = False,
        device: DeviceLike = None,
        dtype: DTypeLike | None = None,
        *,
        bias: bool = True,
    ) -> None:
        options = (eps, momentum, affine, track_running_stats, device, dtype)
        super().__init__(num_features, *options, bias=bias)

    def forward(self, input: ArrayLike) -> Array:
        x = self._checked(input)
        if x.ndim == self._ranks[0]:
            return _InstanceNorm.forward(self, x[None])[0]
        arrays = (self.running_mean, self.running_var, self.weight, self.bias)
        own = self.training or not self.track_running_stats
        return functional.instance_norm(x, *arrays, own, self.momentum or 0.0, self.eps)


class BatchNorm1d(_BatchNorm):
    """Batch norm of [N, C] or [N, C, L]. A `momentum` of None averages all batches alike."""

    _ranks = (2, 3)


class BatchNorm2d(_BatchNorm):
    """Batch norm of [N, C, H, W]. A `momentum` of None averages all batches alike."""

    _ranks = (4,)


class BatchNorm3d(_BatchNorm):
    """Batch norm of [N, C, D, H, W]. A `momentum` of None averages all batches alike."""

    _ranks = (5,)


class InstanceNorm1d(_InstanceNorm):
    """Instance norm of [C, L] or [N, C, L]."""

    _ranks = (2, 3)


class InstanceNorm2d(_InstanceNorm):
    """Instance norm of [C, H, W] or [N, C, H, W]."""

    _ranks = (3, 4)


class InstanceNorm3d(_InstanceNorm):
    """Instance norm of [C, D, H, W] or [N, C, D, H, W]."""

    _ranks = (4, 5)


class GroupNorm(_Norm):
    """See `functional.group_norm`."""

    def __init__(
        self,
        num_groups: int,
        num_channels: int,
        eps: float = 1e-5,
        affine: bool = True,
        device: DeviceLike = None,
        dtype: DTypeLike | None = None,
        *,
        bias: bool = True,
    ) -> None:
        self.num_groups = self._count("num_groups", num_groups, 1)
        self.num_channels = self._count("num_channels", num_channels)
        if num_channels % num_groups:
            raise ValueError(
                f"GroupNorm: {num_groups} groups do not divide {num_channels} channels"
            )
        self.eps, self.affine = eps, affine
        self._add_affine((num_channels,), affine, bias, device, dtype)
        self.reset_parameters()

    def forward(self, input: ArrayLike) -> Array:
        return functional.group_norm(
            self._input(input), self.num_groups, self.weight, self.bias, self.eps
        )


class LayerNorm(_Norm):
    """See `functional.layer_norm`."""

    def __init__(
        self,
        normalized_shape: ShapeLike,
        eps: float = 1e-5,
        elementwise_affine: bool = True,
        bias: bool = True,
        device: DeviceLike = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        self.normalized_shape = as_shape(normalized_shape, "LayerNorm")
        self.eps, self.elementwise_affine = eps, elementwise_affine
        self._add_affine(self.normalized_shape, elementwise_affine, bias, device, dtype)
        self.reset_parameters()

    def forward(self, input: ArrayLike) -> Array:
        return functional.layer_norm(
            self._input(input), self.normalized_shape, self.weight, self.bias, self.eps
        )


class RMSNorm(_Norm):
    """See `functional.rms_norm`."""

    def __init__(
        self,
        normalized_shape: ShapeLike,
        eps: float | None = None,
        elementwise_affine: bool = True,
        device: DeviceLike = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        self.normalized_shape = as_shape(normalized_shape, "RMSNorm")
        self.eps, self.elementwise_affine = eps, elementwise_affine
        self._add_weight("weight", self.normalized_shape, device, dtype, elementwise_affine)
        self.reset_parameters()

    def forward(self, input: ArrayLike) -> Array:
        return functional.rms_norm(self._input(input), self.normalized_shape, self.weight, self.eps)
