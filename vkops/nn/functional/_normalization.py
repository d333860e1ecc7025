"""Batch, instance, group, layer and RMS norm."""

import math
import operator

import numpy as np

import vkops as vk
from vkops._array import Array, ArrayLike
from vkops._core.interpreter import Operand
from vkops._core.operands import as_scalar, device_of
from vkops._dtypes import accumulator_of
from vkops._kernels.layers import lines
from vkops._kernels.layers.layer_norm import LAYER_NORM
from vkops._kernels.layers.normalization import FROZEN, NORMALIZE, STATISTICS, TRACK
from vkops._kernels.reduce.gradients import Axes
from vkops._layout import Shape, ShapeLike, as_ints
from vkops._ops.manipulation import RESHAPE
from vkops.nn.functional._checks import as_floats, as_parameter, holds


def batch_norm(
    input: ArrayLike,
    running_mean: ArrayLike | None,
    running_var: ArrayLike | None,
    weight: ArrayLike | None = None,
    bias: ArrayLike | None = None,
    training: bool = False,
    momentum: float | Array = 0.1,
    eps: float = 1e-5,
) -> Array:
    """Standardize each channel of [N, C, ...], and then apply its weight and bias.

    In `training` that goes by the batch's own mean and variance, and the running ones, if given,
    move towards those by the share `momentum`, in place. Otherwise it goes by the running ones.
    """
    arrays = (input, running_mean, running_var, weight, bias)
    return _by_channel("batch_norm", *arrays, training, momentum, eps, per_sample=False)


def instance_norm(
    input: ArrayLike,
    running_mean: ArrayLike | None = None,
    running_var: ArrayLike | None = None,
    weight: ArrayLike | None = None,
    bias: ArrayLike | None = None,
    use_input_stats: bool = True,
    momentum: float | Array = 0.1,
    eps: float = 1e-5,
) -> Array:
    """As `batch_norm`, with statistics for each sample. The running ones follow their average."""
    arrays = (input, running_mean, running_var, weight, bias)
    return _by_channel("instance_norm", *arrays, use_input_stats, momentum, eps, per_sample=True)


def group_norm(
    input: ArrayLike,
    num_groups: int,
    weight: ArrayLike | None = None,
    bias: ArrayLike | None = None,
    eps: float = 1e-5,
) -> Array:
    """Standardize each sample of [N, C, ...] in groups of channels. `weight` and `bias` are [C]."""
    x, groups = _with_channels("group_norm", input, weight, bias), operator.index(num_groups)
    batch, channels, *rest = x.shape
    if groups < 1 or channels % groups:
        raise ValueError(
            f"group_norm: {channels} channels do not make {groups} equal groups (shape {x.shape})"
        )
    split = (groups, channels // groups)
    affine = _affine("group_norm", x, weight, bias, (channels,), (*split, *(1,) * len(rest)))
    grouped = vk.reshape(x, (batch, *split, *rest))
    result, _, _ = _standardize(grouped, *affine, eps, tuple(range(2, grouped.ndim)))
    return vk.reshape(result, x.shape)


def layer_norm(
    input: ArrayLike,
    normalized_shape: ShapeLike,
    weight: ArrayLike | None = None,
    bias: ArrayLike | None = None,
    eps: float = 1e-5,
) -> Array:
    """Standardize over the last axes, which have `normalized_shape`, as `weight` and `bias` do."""
    x = as_floats("layer_norm", "input", input, device_of((weight, bias)))
    return _by_last_axes("layer_norm", x, normalized_shape, weight, bias, eps, centered=True)


def rms_norm(
    input: ArrayLike,
    normalized_shape: ShapeLike,
    weight: ArrayLike | None = None,
    eps: float | None = None,
) -> Array:
    """`input / sqrt(mean(input**2) + eps) * weight`, with the mean over the last axes.

    `eps` is by default the machine epsilon of float32, or of float64 for such an input.
    """
    x = as_floats("rms_norm", "input", input, device_of((weight,)))
    eps = float(np.finfo(accumulator_of(x.dtype)).eps) if eps is None else eps
    return _by_last_axes("rms_norm", x, normalized_shape, weight, None, eps, centered=False)


def _with_channels(op: str, input: ArrayLike, *others: ArrayLike | None) -> Array:
    x = as_floats(op, "input", input, device_of((input, *others)))
    if x.ndim < 2:
        raise ValueError(f"{op}: input must be [N, C, ...], not of shape {x.shape}")
    return x


def _affine(
    op: str, x: Array, weight: ArrayLike | None, bias: ArrayLike | None, given: Shape, used: Shape
) -> tuple[Operand, Operand]:
    """The weight and the bias in the shape `used`, or scalars that stand for absent ones."""
    factor = _term(op, "weight", weight, 1, x, given, used)
    return factor, _term(op, "bias", bias, 0, x, given, used)


def _term(
    op: str, name: str, value: ArrayLike | None, absent: int, x: Array, given: Shape, used: Shape
) -> Operand:
    if value is None:
        return as_scalar(absent, accumulator_of(x.dtype))
    array = as_parameter(op, name, value, given, x)
    if used == given:
        return array
    # One axis splits without a copy, whatever its stride.
    return RESHAPE(array, shape=used) if len(given) == 1 else vk.reshape(array, used)


def _standardize(
    x: Array, weight: Operand, bias: Operand, eps: float, axes: Axes, centered: bool = True
) -> tuple[Array, Array, Array]:
    """The result by x's own statistics, and the mean and the variance."""
    floor = as_scalar(eps, accumulator_of(x.dtype))
    mean, variance, scale = STATISTICS.results(x.detach(), floor, axes=axes, centered=centered)
    return NORMALIZE(x, mean, scale, weight, bias, axes=axes, centered=centered), mean, variance


def _by_channel(
    op: str,
    input: ArrayLike,
    running_mean: ArrayLike | None,
    running_var: ArrayLike | None,
    weight: ArrayLike | None,
    bias: ArrayLike | None,
    own_statistics: bool,
    momentum: float | Array,
    eps: float,
    per_sample: bool,
) -> Array:
    x = _with_channels(op, input, running_mean, running_var, weight, bias)
    given = x.shape[1:2]
    used = given + (1,) * (x.ndim - 2)
    affine = _affine(op, x, weight, bias, given, used)
    if holds(operator.lt, eps, 0):
        raise ValueError(f"{op}: eps must not be negative ({eps})")
    named = {"running_mean": running_mean, "running_var": running_var}
    running = [as_parameter(op, k, v, given, x) for k, v in named.items() if v is not None]
    if len(running) == 1 or not (running or own_statistics):
        raise ValueError(
            f"{op}: give both running_mean and running_var, or neither if the input's own "
            "statistics are used"
        )
    if not own_statistics:
        mean, variance = RESHAPE(running[0], shape=used), RESHAPE(running[1], shape=used)
        return FROZEN(x, mean, variance, *affine, as_scalar(eps, accumulator_of(x.dtype)))

    axes = tuple(range(2, x.ndim)) if per_sample else (0, *range(2, x.ndim))
    count = math.prod(x.shape[2:]) * (1 if per_sample else x.shape[0])
    if count == 1:
        raise ValueError(f"{op}: statistics need more than one value for each channel ({x.shape})")
    if running and not all(isinstance(each, Array) for each in named.values()):
        raise TypeError(f"{op}: running statistics are changed in place, so must be vkops arrays")
    if isinstance(momentum, Array) and momentum.ndim:
        raise ValueError(f"{op}: momentum must be one number, not of shape {momentum.shape}")
    result, mean, variance = _standardize(x, *affine, eps, axes)
    if running and x.size:
        if per_sample:
            mean, variance = vk.mean(mean, 0), vk.mean(variance, 0)
        share = momentum if isinstance(momentum, Array) else as_scalar(momentum, mean.dtype)
        TRACK.results(running[0].detach(), running[1].detach(), mean, variance, share, count=count)
    return result


def _by_last_axes(
    op: str,
    x: Array,
    normalized_shape: ShapeLike,
    weight: ArrayLike | None,
    bias: ArrayLike | None,
    eps: float,
    centered: bool,
) -> Array:
    shape = as_ints(normalized_shape)
    if not shape or x.shape[-len(shape) :] != shape:
        raise ValueError(f"{op}: input of shape {x.shape} does not end in normalized_shape {shape}")
    first, length = x.ndim - len(shape), math.prod(shape)
    flat = x._view if len(shape) == 1 else x._view.reshaped((*x.shape[:first], length))
    if flat is None or not lines.suits(x.device, flat, first):
        affine = _affine(op, x, weight, bias, shape, shape)
        return _standardize(x, *affine, eps, tuple(range(first, x.ndim)), centered)[0]
    operands = (
        x if len(shape) == 1 else vk.reshape(x, flat.shape),
        *_affine(op, x, weight, bias, shape, (length,)),
        as_scalar(eps, accumulator_of(x.dtype)),
    )
    result = LAYER_NORM(*operands, centered=centered)
    return result if len(shape) == 1 else vk.reshape(result, x.shape)
