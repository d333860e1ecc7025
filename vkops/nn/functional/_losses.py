"""Losses. They have the input's dtype, and those of 16 bits are computed in float32."""

import operator
import warnings
from typing import Literal, TypeAlias

import numpy as np

import vkops as vk
from vkops._array import Array, ArrayLike
from vkops._core.operands import as_array, device_of
from vkops._dtypes import accumulator_of, is_floating
from vkops._kernels.elementwise.losses import BINARY, OUTSIDE
from vkops._kernels.indexing.gather import GATHER
from vkops._kernels.indexing.selection import Indexing
from vkops._kernels.reduce.checking import CHECK_VALUES
from vkops._layout import broadcast_shapes
from vkops.nn.functional._checks import as_floats, as_parameter, check_fraction, holds, weak
from vkops.nn.functional._softmax import log_softmax

Reduction: TypeAlias = Literal["none", "mean", "sum"]


def cross_entropy(
    input: ArrayLike,
    target: ArrayLike,
    weight: ArrayLike | None = None,
    *,
    ignore_index: int = -100,
    reduction: Reduction = "mean",
    label_smoothing: float = 0.0,
) -> Array:
    """The cross-entropy between the softmax of logits and the targets.

    Args:
        input: Logits, [C] or [N, C, ...].
        target: Class indices, in that shape without C; or probabilities, in the same shape. An
            index out of range raises IndexError by the next read-back.
        weight: Of each class, [C].
        ignore_index: A class index that adds nothing to the loss or to the mean's divisor.
        reduction: For indices, "mean" divides by the sum of their classes' weights.
        label_smoothing: The share of each target that is spread evenly over the classes.
    """
    op = "cross_entropy"
    check_fraction(op, "label_smoothing", label_smoothing)
    x, labels, weights, axis = _classes(op, input, target, weight, reduction)
    smoothing = None if holds(operator.not_, label_smoothing) else label_smoothing
    logs = log_softmax(_widened(x), axis)
    if not is_floating(labels.dtype):
        loss = _of_indices(op, logs, labels, weights, axis, ignore_index, reduction, smoothing)
        return vk.astype(loss, x.dtype, copy=False)
    if labels.shape != x.shape:
        raise ValueError(
            f"{op}: float targets are probabilities, and must have the input's shape {x.shape}, "
            f"not {labels.shape}; class indices must be integers"
        )
    if ignore_index >= 0:
        raise ValueError(f"{op}: ignore_index applies to class indices, not to probabilities")
    shares = vk.astype(labels, logs.dtype, copy=False)
    if smoothing is not None:
        shares = _smoothed(shares, 1, smoothing, x.shape[axis])
    return _reduced(-_class_sum(shares * logs, weights, axis), reduction, x)


def nll_loss(
    input: ArrayLike,
    target: ArrayLike,
    weight: ArrayLike | None = None,
    *,
    ignore_index: int = -100,
    reduction: Reduction = "mean",
) -> Array:
    """As `cross_entropy` with class indices, for an `input` that holds log-probabilities."""
    x, labels, weights, axis = _classes("nll_loss", input, target, weight, reduction)
    loss = _of_indices("nll_loss", x, labels, weights, axis, ignore_index, reduction, None)
    return vk.astype(loss, x.dtype, copy=False)


def binary_cross_entropy(
    input: ArrayLike,
    target: ArrayLike,
    weight: ArrayLike | None = None,
    *,
    reduction: Reduction = "mean",
) -> Array:
    """`-weight * (target * log(input) + (1 - target) * log(1 - input))`.

    The logarithms are at least -100. An `input` or a `target` outside [0, 1] raises ValueError by
    the next read-back.
    """
    op = "binary_cross_entropy"
    x, labels = _alike(op, input, target, reduction)
    message = f"{op}: input and target must lie in [0, 1]; for logits, use {op}_with_logits"
    x = CHECK_VALUES(OUTSIDE(x.detach(), labels.detach()), x, message=message)
    return _reduced(_weighted(op, "weight", BINARY(_widened(x), labels), weight), reduction, x)


def binary_cross_entropy_with_logits(
    input: ArrayLike,
    target: ArrayLike,
    weight: ArrayLike | None = None,
    *,
    reduction: Reduction = "mean",
    pos_weight: ArrayLike | None = None,
) -> Array:
    """`binary_cross_entropy` of `sigmoid(input)`, exact for logits of any size.

    `pos_weight` multiplies the term of the positive targets. Both weights broadcast to `input`.
    """
    op = "binary_cross_entropy_with_logits"
    x, labels = _alike(op, input, target, reduction)
    logits = _widened(x)
    positive = _weighted(op, "pos_weight", labels * vk.logaddexp(-logits, 0), pos_weight)
    losses = positive + (1 - labels) * vk.logaddexp(logits, 0)
    return _reduced(_weighted(op, "weight", losses, weight), reduction, x)


def mse_loss(
    input: ArrayLike,
    target: ArrayLike,
    *,
    reduction: Reduction = "mean",
    weight: ArrayLike | None = None,
) -> Array:
    """`weight * (input - target) ** 2`. With a weight, "mean" divides by the sum of that."""
    return _of_distance("mse_loss", input, target, reduction, weight, squared=True)


def l1_loss(
    input: ArrayLike,
    target: ArrayLike,
    *,
    reduction: Reduction = "mean",
    weight: ArrayLike | None = None,
) -> Array:
    """`weight * abs(input - target)`. With a weight, "mean" divides by the sum of that."""
    return _of_distance("l1_loss", input, target, reduction, weight, squared=False)


def _operands(op: str, input: ArrayLike, target: ArrayLike, reduction: str) -> tuple[Array, Array]:
    if reduction not in ("none", "mean", "sum"):
        raise ValueError(f"{op}: reduction must be 'none', 'mean' or 'sum', not {reduction!r}")
    x = as_floats(op, "input", input, device_of((input, target)))
    labels = _as_target(target, x)
    if labels.dtype.kind == "c":
        raise TypeError(f"{op}: a target of dtype {labels.dtype} is not supported")
    return x, labels


def _as_target(value: ArrayLike, x: Array) -> Array:
    """Floats from the host arrive in the dtype to compute in, so need no float64 on the device."""
    if isinstance(value, np.ndarray) and is_floating(value.dtype):
        return vk.asarray(value, accumulator_of(x.dtype), device=x.device)
    return as_array(value, x.device)


def _widened(x: Array) -> Array:
    return vk.astype(x, accumulator_of(x.dtype), copy=False)


def _reduced(losses: Array, reduction: Reduction, like: Array) -> Array:
    if reduction != "none":
        losses = vk.sum(losses) if reduction == "sum" else vk.mean(losses)
    return vk.astype(losses, like.dtype, copy=False)


def _classes(
    op: str, input: ArrayLike, target: ArrayLike, weight: ArrayLike | None, reduction: str
) -> tuple[Array, Array, Array | None, int]:
    """The input, the target, the weights, and the axis of the classes."""
    x, labels = _operands(op, input, target, reduction)
    if x.ndim == 0:
        raise ValueError(f"{op}: input must be [C] or [N, C, ...], not of shape ()")
    axis = min(1, x.ndim - 1)
    if weight is None:
        return x, labels, None, axis
    weights = as_parameter(op, "weight", weight, (x.shape[axis],), x)
    return x, labels, vk.astype(weights, accumulator_of(x.dtype), copy=False), axis


def _class_sum(terms: Array, weights: Array | None, axis: int) -> Array:
    if weights is not None:
        terms = terms * vk.reshape(weights, (len(weights), *(1,) * (terms.ndim - axis - 1)))
    return vk.sum(terms, axis)


def _smoothed(own: Array, spread: Array | int, smoothing: float, classes: int) -> Array:
    kept, given = (weak(share, own.dtype) for share in (1 - smoothing, smoothing / max(classes, 1)))
    smoothed: Array = own * kept + spread * given
    return smoothed


def _of_indices(
    op: str,
    logs: Array,
    labels: Array,
    weights: Array | None,
    axis: int,
    ignore_index: int,
    reduction: Reduction,
    smoothing: float | None,
) -> Array:
    if labels.dtype.kind not in "iu":
        raise TypeError(f"{op}: class indices must be integers, not {labels.dtype}")
    if labels.shape != (wanted := logs.shape[:axis] + logs.shape[axis + 1 :]):
        raise ValueError(
            f"{op}: target must have shape {wanted}, not {labels.shape} (input has {logs.shape})"
        )
    counted = labels != operator.index(ignore_index)
    classes = vk.where(counted, labels, 0)
    how = Indexing(op, (axis,), None, wraps=False)
    picked = GATHER(logs, vk.expand_dims(classes, axis), how=how)
    gains, shares = _widened(vk.squeeze(picked, axis)), counted
    if weights is not None:
        shares = vk.where(counted, GATHER(weights, classes, how=Indexing(op, (0,), 0, False)), 0)
        gains = gains * shares
    if smoothing is not None:
        spread = _class_sum(logs, weights, axis)
        gains = _smoothed(gains, spread, smoothing, logs.shape[axis])
    losses = vk.where(counted, -gains, 0)
    if reduction == "none":
        return losses
    return (
        vk.sum(losses) / vk.sum(shares, dtype=losses.dtype)
        if reduction == "mean"
        else vk.sum(losses)
    )


def _alike(op: str, input: ArrayLike, target: ArrayLike, reduction: str) -> tuple[Array, Array]:
    """The input, and a target of its shape in the dtype to compute in."""
    x, labels = _operands(op, input, target, reduction)
    if labels.shape != x.shape:
        raise ValueError(f"{op}: target has shape {labels.shape} but input has {x.shape}")
    return x, vk.astype(labels, accumulator_of(x.dtype), copy=False)


def _weighted(op: str, name: str, losses: Array, weight: ArrayLike | None) -> Array:
    if weight is None:
        return losses
    weights = as_floats(op, name, weight, losses.device)
    weights._view.broadcast_to(losses.shape, f"{op}: {name}")
    return losses * vk.astype(weights, losses.dtype, copy=False)


def _of_distance(
    op: str,
    input: ArrayLike,
    target: ArrayLike,
    reduction: Reduction,
    weight: ArrayLike | None,
    squared: bool,
) -> Array:
    x, labels = _operands(op, input, target, reduction)
    if labels.shape != x.shape:
        shape = broadcast_shapes(op, x.shape, labels.shape)
        warnings.warn(
            f"{op}: target has shape {labels.shape} but input has {x.shape}, and they broadcast to "
            f"{shape}, which is seldom what is meant",
            stacklevel=3,
        )
    wide = _widened(x)
    labels = vk.astype(labels, wide.dtype, copy=False)
    losses = vk.squared_difference(wide, labels) if squared else vk.abs(wide - labels)
    if weight is not None:
        weights = vk.astype(as_parameter(op, "weight", weight, x.shape, x), wide.dtype, copy=False)
        losses = losses * weights
        if reduction == "mean":
            return vk.astype(vk.sum(losses) / vk.sum(weights), x.dtype, copy=False)
    return _reduced(losses, reduction, x)
