"""Gradient clipping."""

import math
from collections.abc import Iterable
from typing import Any

from vkops import _dtypes
from vkops._array import Array
from vkops._autograd.mode import no_grad
from vkops._ops.creation import zeros
from vkops._ops.elementwise.choice import clip, minimum
from vkops._ops.elementwise.exponentials import sqrt
from vkops._ops.joining import stack
from vkops.nn.functional._checks import holds

__all__ = ["clip_grad_norm_", "clip_grad_value_"]

# Keeps a norm of zero from being a divisor.
_EPSILON = 1e-6


def clip_grad_norm_(
    parameters: Array | Iterable[Array],
    max_norm: float,
    norm_type: float = 2.0,
    error_if_nonfinite: bool = False,
) -> Array:
    """Scale gradients in place, so that as one vector their norm is at most `max_norm`.

    Nothing is read back unless `error_if_nonfinite` is set, so it works under `jit`.

    Returns:
        The norm before clipping, in float32 at least.
    """
    order = float(norm_type)
    if not order > 0:
        raise ValueError(f"clip_grad_norm_: norm_type must be positive, not {norm_type}")
    _check_limit("clip_grad_norm_: max_norm", max_norm)
    grads = _gradients("clip_grad_norm_", parameters)
    if not grads:
        return zeros((), _dtypes.float32)
    with no_grad():
        parts = stack([_power_sum(grad, order).to_device(grads[0].device) for grad in grads])
        if order == math.inf:
            norm = parts.max()
        else:
            norm = sqrt(parts.sum()) if order == 2 else parts.sum() ** (1 / order)
        if error_if_nonfinite and not math.isfinite(norm):
            raise RuntimeError(f"clip_grad_norm_: the gradients' norm is {float(norm)}")
        scale = minimum(max_norm / (norm + _EPSILON), 1).astype(norm.dtype, copy=False)
        for grad in grads:
            grad *= scale.to_device(grad.device)
    return norm


def clip_grad_value_(parameters: Array | Iterable[Array], clip_value: float) -> None:
    """Clip every element of the gradients to [-clip_value, clip_value], in place."""
    _check_limit("clip_grad_value_: clip_value", clip_value)
    grads = _gradients("clip_grad_value_", parameters)
    if any(grad.dtype.kind == "c" for grad in grads):
        raise TypeError("clip_grad_value_: complex gradients have no range; use clip_grad_norm_")
    with no_grad():
        for grad in grads:
            clip(grad, -clip_value, clip_value, out=grad)


def _gradients(op: str, parameters: Array | Iterable[Array]) -> list[Array]:
    single = isinstance(parameters, Array) or not isinstance(parameters, Iterable)
    arrays: list[Any] = [parameters] if single else list(parameters)
    if others := [each for each in arrays if not isinstance(each, Array)]:
        raise TypeError(
            f"{op}: expected arrays, such as module.parameters(), not {type(others[0]).__name__}"
        )
    distinct = {id(array): array.grad for array in arrays}
    return [grad for grad in distinct.values() if grad is not None and grad.size]


def _power_sum(grad: Array, order: float) -> Array:
    x = grad.astype(_dtypes.promote_types(grad.dtype, _dtypes.float32), copy=False)
    x = abs(x) if x.dtype.kind == "c" else x
    if order == math.inf:
        return abs(x).max()
    return (x * x if order == 2 else abs(x) ** order).sum()


def _check_limit(name: str, limit: float) -> None:
    if holds(lambda value: not value >= 0, limit):
        raise ValueError(f"{name} must not be negative, and is {limit}")
