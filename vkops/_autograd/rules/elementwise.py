"""Rules of the elementwise ops. At kinks and ties they give what PyTorch gives."""

import math
from collections.abc import Callable
from typing import Any

import vkops as vk
from vkops._array import Array
from vkops._autograd.registry import define, not_differentiable
from vkops._ops.elementwise.activations import CLIP_BACKWARD, ELU_BACKWARD


def same(g: Array) -> Array:
    return g


def zero(g: Array) -> Array:
    return like(0, g)


def like(value: Any, g: Array) -> Array:
    """An operand as an array, so that maths on it alone keeps the result's precision."""
    if isinstance(value, Array):
        return vk.astype(value, g.dtype, copy=False)
    return vk.full((), value, g.dtype, device=g.device)


def over(x: Array, length: Array) -> Array:
    """x / length, and 0 where the length is 0."""
    return vk.where(length == 0, 0, x / vk.where(length == 0, 1, length))


_UNARY: dict[str, Callable[..., Array]] = {
    "abs": lambda g, x: g * vk.sign(x),
    "fabs": lambda g, x: g * vk.sign(x),
    "negative": lambda g: -g,
    "square": lambda g, x: g * x * 2,
    "reciprocal": lambda g, y: -g * y * y,
    "sqrt": lambda g, y: g / (y + y),
    "rsqrt": lambda g, y: g * (y * y * y) * -0.5,
    "exp": lambda g, y: g * y,
    "exp2": lambda g, y: g * y * math.log(2),
    "expm1": lambda g, x: g * vk.exp(x),
    "log": lambda g, x: g / x,
    "log2": lambda g, x: g / (x * math.log(2)),
    "log10": lambda g, x: g / (x * math.log(10)),
    "log1p": lambda g, x: g / (x + 1),
    "erf": lambda g, x: g * vk.exp(-(x * x)) * (2 / math.sqrt(math.pi)),
    "sin": lambda g, x: g * vk.cos(x),
    "cos": lambda g, x: -g * vk.sin(x),
    "tan": lambda g, y: g * (1 + y * y),
    "asin": lambda g, x: g * vk.rsqrt((1 - x) * (1 + x)),
    "acos": lambda g, x: -g * vk.rsqrt((1 - x) * (1 + x)),
    "atan": lambda g, x: g / (1 + x * x),
    "sinh": lambda g, x: g * vk.cosh(x),
    "cosh": lambda g, x: g * vk.sinh(x),
    "tanh": lambda g, y: g * (1 - y * y),
    "asinh": lambda g, x: g / vk.hypot(x, 1),
    "acosh": lambda g, x: g * vk.rsqrt(x - 1) * vk.rsqrt(x + 1),
    "atanh": lambda g, x: g / ((1 - x) * (1 + x)),
    **dict.fromkeys(["astype", "copy", "full", "positive", "conj"], same),
    **dict.fromkeys(["ceil", "floor", "trunc", "rint", "sign"], zero),
}
for _name, _function in _UNARY.items():
    define(_name, "x", x=_function)


def _share(own: Any, other: Any) -> Array:
    """exp(own) / (exp(own) + exp(other)), also where both are infinite."""
    both = vk.isinf(own) & (own == other)
    return vk.exp(-vk.logaddexp(vk.where(both, 0, other - own), 0))


def _over_squares(x: Any, a: Any, b: Any) -> Array:
    length = vk.hypot(a, b)
    return over(over(x, length), length)


def _pow_base(g: Array, a: Array, b: Any) -> Array:
    b = like(b, g)
    # Where b is 0 so is the gradient, and 0 ** -1 must not spoil that.
    return vk.multiply(g * b, a ** vk.where((b == 0) & (a == 0), 1, b - 1))


def _pow_exponent(g: Array, a: Any, b: Array, y: Array) -> Array:
    a = like(a, g)
    return g * y * vk.log(vk.where((a == 0) & (b >= 0), 1, a))


_BINARY: dict[str, tuple[Callable[..., Array], Callable[..., Array]]] = {
    "add": (same, same),
    "subtract": (same, lambda g: -g),
    "multiply": (lambda g, b: g * b, lambda g, a: g * a),
    "divide": (lambda g, b: g / b, lambda g, a, b: -g * (a / b / b)),
    "floor_divide": (zero, zero),
    "remainder": (same, lambda g, a, b: -g * (a // b)),
    "fmod": (same, lambda g, a, b, y: -g * vk.rint((a - y) / b)),
    "pow": (_pow_base, _pow_exponent),
    "nextafter": (same, zero),
    "copysign": (lambda g, a, y: g * vk.sign(a) * vk.sign(y), zero),
    "hypot": (lambda g, a, y: g * over(a, y), lambda g, b, y: g * over(b, y)),
    "squared_difference": (lambda g, a, b: g * (a - b) * 2, lambda g, a, b: g * (b - a) * 2),
    "logaddexp": (lambda g, a, b: g * _share(a, b), lambda g, a, b: g * _share(b, a)),
    "atan2": (
        lambda g, a, b: g * _over_squares(b, a, b),
        lambda g, a, b: -g * _over_squares(a, a, b),
    ),
    **dict.fromkeys(
        ["prelu", "leaky_relu"],
        (lambda g, a, b: vk.where(a > 0, g, g * b), lambda g, a: vk.where(a > 0, 0, g * a)),
    ),
}
for _name, (_first, _second) in _BINARY.items():
    define(_name, "a b", a=_first, b=_second)


def _define_choice(name: str, loses: Callable[[Any, Any], Array]) -> None:
    def share(g: Array, own: Any, other: Any) -> Array:
        return vk.where(loses(own, other), 0, vk.where(own == other, g * 0.5, g))

    define(name, "a b", a=lambda g, a, b: share(g, a, b), b=lambda g, a, b: share(g, b, a))


_define_choice("maximum", lambda own, other: own < other)
_define_choice("minimum", lambda own, other: own > other)
_define_choice("fmax", lambda own, other: (own < other) | vk.isnan(own))
_define_choice("fmin", lambda own, other: (own > other) | vk.isnan(own))

define("round", "x *scales", x=zero)
define(
    "where",
    "condition a b",
    condition=None,
    a=lambda g, condition: vk.where(condition, g, 0),
    b=lambda g, condition: vk.where(condition, 0, g),
)
define(
    "nan_to_num",
    "x nan posinf neginf",
    x=lambda g, x: vk.where(vk.isfinite(x), g, 0),
    nan=lambda g, x: vk.where(vk.isnan(x), g, 0),
    posinf=lambda g, x: vk.where(x == math.inf, g, 0),
    neginf=lambda g, x: vk.where(x == -math.inf, g, 0),
)
define(
    "clip",
    "x low high",
    x=lambda g, x, low, high: CLIP_BACKWARD(g, x, low, high),
    low=lambda g, x, low, high: vk.where((x < low) & (low <= high), g, 0),
    high=lambda g, x, low, high: vk.where(vk.maximum(x, low) > high, g, 0),
)
define(
    "clip_backward",
    "grad x low high",
    grad=lambda g, x, low, high: CLIP_BACKWARD(g, x, low, high),
    x=None,
    low=None,
    high=None,
)
define(
    "elu_backward",
    "grad output alpha",
    grad=lambda g, output, alpha: ELU_BACKWARD(g, output, alpha),
    output=lambda g, grad, output: vk.where(output >= 0, 0, g * grad),
    alpha=lambda g, grad, output: vk.where(output >= 0, 0, g * grad),
)
not_differentiable(
    *("equal", "not_equal", "less", "less_equal", "greater", "greater_equal", "isclose"),
    *("isnan", "isinf", "isfinite", "signbit"),
    *("logical_and", "logical_or", "logical_xor", "logical_not"),
    *("bitwise_and", "bitwise_or", "bitwise_xor", "bitwise_invert"),
    *("bitwise_left_shift", "bitwise_right_shift"),
    *("empty", "iota", "ramp", "random", "integers", "permutation"),
)
