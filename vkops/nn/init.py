"""Initial values for weights, written in place and drawn from the stream of `manual_seed`."""

import math
from typing import Literal, TypeVar

from vkops._array import Array
from vkops._ops.arguments import as_target
from vkops.nn._random import generator

__all__ = [
    "calculate_gain",
    "constant_",
    "kaiming_normal_",
    "kaiming_uniform_",
    "normal_",
    "ones_",
    "uniform_",
    "xavier_normal_",
    "xavier_uniform_",
    "zeros_",
]

_A = TypeVar("_A", bound=Array)

_LINEAR = ("linear", "sigmoid", *(f"conv{t}{n}d" for t in ("", "_transpose") for n in (1, 2, 3)))
_GAINS = {**dict.fromkeys(_LINEAR, 1.0), "tanh": 5 / 3, "relu": math.sqrt(2), "selu": 3 / 4}


def constant_(tensor: _A, val: float) -> _A:
    """Fill with one value."""
    as_target("constant_", "tensor", tensor).detach()[...] = val
    return tensor


def zeros_(tensor: _A) -> _A:
    """Fill with 0."""
    return constant_(tensor, 0)


def ones_(tensor: _A) -> _A:
    """Fill with 1."""
    return constant_(tensor, 1)


def uniform_(tensor: _A, a: float = 0.0, b: float = 1.0) -> _A:
    """Fill uniformly from [a, b)."""
    x = as_target("uniform_", "tensor", tensor).detach()
    x[...] = generator(x.device).uniform(a, b, x.shape, dtype=x.dtype)
    return tensor


def normal_(tensor: _A, mean: float = 0.0, std: float = 1.0) -> _A:
    """Fill from a normal distribution."""
    x = as_target("normal_", "tensor", tensor).detach()
    x[...] = generator(x.device).normal(mean, std, x.shape, dtype=x.dtype)
    return tensor


def xavier_uniform_(tensor: _A, gain: float = 1.0) -> _A:
    """Fill uniformly, with variance `gain**2 * 2 / (fan_in + fan_out)`."""
    return _centred_uniform(tensor, _xavier_deviation("xavier_uniform_", tensor, gain))


def xavier_normal_(tensor: _A, gain: float = 1.0) -> _A:
    """As `xavier_uniform_`, from a normal distribution."""
    return normal_(tensor, 0.0, _xavier_deviation("xavier_normal_", tensor, gain))


def kaiming_uniform_(
    tensor: _A,
    a: float = 0.0,
    mode: Literal["fan_in", "fan_out"] = "fan_in",
    nonlinearity: str = "leaky_relu",
) -> _A:
    """Fill uniformly, with variance `calculate_gain(nonlinearity, a)**2 / fan`."""
    deviation = _kaiming_deviation("kaiming_uniform_", tensor, a, mode, nonlinearity)
    return _centred_uniform(tensor, deviation)


def kaiming_normal_(
    tensor: _A,
    a: float = 0.0,
    mode: Literal["fan_in", "fan_out"] = "fan_in",
    nonlinearity: str = "leaky_relu",
) -> _A:
    """As `kaiming_uniform_`, from a normal distribution."""
    deviation = _kaiming_deviation("kaiming_normal_", tensor, a, mode, nonlinearity)
    return normal_(tensor, 0.0, deviation)


def calculate_gain(nonlinearity: str, param: float | None = None) -> float:
    """The factor that keeps the variance through an activation. `param` is a leaky ReLU's slope."""
    if nonlinearity == "leaky_relu":
        return math.sqrt(2 / (1 + (0.01 if param is None else param) ** 2))
    if nonlinearity not in _GAINS:
        raise ValueError(f"calculate_gain: there is no gain for {nonlinearity!r}")
    return _GAINS[nonlinearity]


def _centred_uniform(tensor: _A, deviation: float) -> _A:
    return uniform_(tensor, -math.sqrt(3) * deviation, math.sqrt(3) * deviation)


def _fans(op: str, tensor: Array) -> dict[str, int]:
    if tensor.ndim < 2:
        raise ValueError(f"{op}: a weight needs at least two dimensions, not shape {tensor.shape}")
    outputs, inputs, *window = tensor.shape
    return {"fan_in": inputs * math.prod(window), "fan_out": outputs * math.prod(window)}


def _xavier_deviation(op: str, tensor: Array, gain: float) -> float:
    return gain * math.sqrt(2 / max(sum(_fans(op, tensor).values()), 1))


def _kaiming_deviation(op: str, tensor: Array, slope: float, mode: str, nonlinearity: str) -> float:
    if mode not in (fans := _fans(op, tensor)):
        raise ValueError(f"{op}: mode must be 'fan_in' or 'fan_out', not {mode!r}")
    return calculate_gain(nonlinearity, slope) / math.sqrt(max(fans[mode], 1))
