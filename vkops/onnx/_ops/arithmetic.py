"""Elementwise arithmetic, comparisons, logic and casts."""

import functools
from typing import Literal

import vkops as vk
from vkops import Array
from vkops._dtypes import DType, can_cast, float32, is_floating, uint8
from vkops.onnx._integers import checked_cast
from vkops.onnx._ops.registry import op
from vkops.onnx._values import Placement, Tensor, is_trained, namespace, root, widened

_OF_ONE = {
    "Abs": "abs",
    "Ceil": "ceil",
    "Floor": "floor",
    "Neg": "negative",
    "Not": "logical_not",
    "Reciprocal": "reciprocal",
    "Round": "round",
    "Sign": "sign",
}
_OF_SEVERAL = {
    "Add": "add",
    "And": "logical_and",
    "Equal": "equal",
    "Greater": "greater",
    "GreaterOrEqual": "greater_equal",
    "Less": "less",
    "LessOrEqual": "less_equal",
    "Max": "maximum",
    "Min": "minimum",
    "Mul": "multiply",
    "Or": "logical_or",
    "Sub": "subtract",
    "Sum": "add",
    "Xor": "logical_xor",
}
# Shape arithmetic has no use for these.
_OF_DATA = {
    "Acos": vk.acos,
    "Acosh": vk.acosh,
    "Asin": vk.asin,
    "Asinh": vk.asinh,
    "Atan": vk.atan,
    "Atanh": vk.atanh,
    "BitwiseAnd": vk.bitwise_and,
    "BitwiseNot": vk.bitwise_invert,
    "BitwiseOr": vk.bitwise_or,
    "BitwiseXor": vk.bitwise_xor,
    "Cos": vk.cos,
    "Cosh": vk.cosh,
    "Erf": vk.erf,
    "Exp": vk.exp,
    "Expm1": vk.expm1,
    "IsNaN": vk.isnan,
    "Log": vk.log,
    "Log1p": vk.log1p,
    "Sin": vk.sin,
    "Sinh": vk.sinh,
    "Tan": vk.tan,
    "Tanh": vk.tanh,
}


def _of_one(name: str, x: Tensor) -> Tensor:
    return getattr(namespace(x), name)(x)


def _of_several(name: str, *inputs: Tensor) -> Tensor:
    return functools.reduce(getattr(namespace(inputs[0]), name), inputs)


for _table, _function in ((_OF_ONE, _of_one), (_OF_SEVERAL, _of_several)):
    for _op, _name in _table.items():
        op(_op, place="either")(functools.partial(_function, _name))
for _op, _direct in _OF_DATA.items():
    op(_op)(_direct)


@op("Div", place="either")
def divide(a: Tensor, b: Tensor) -> Tensor:
    """Integers are rounded toward zero."""
    if is_floating(a.dtype):
        return a / b
    return (a - namespace(a).fmod(a, b)) // b if a.dtype.kind == "i" else a // b


@op("Mod", place="either")
def modulo(a: Tensor, b: Tensor, *, fmod: Literal[0, 1] = 0) -> Tensor:
    return namespace(a).fmod(a, b) if fmod else a % b


@op("Sqrt", place="either")
def square_root(x: Tensor) -> Tensor:
    return root(x, 2) if isinstance(x, Array) else namespace(x).sqrt(x)


@op("Pow", place="either")
def power(x: Tensor, exponent: Tensor) -> Tensor:
    if is_trained(x):
        # As in `root`.
        x = vk.where((x == 0) & (exponent < 1), 0, x)
    if not is_floating(x.dtype) and not is_floating(exponent.dtype):
        exponent = exponent.astype(x.dtype)
        # A negative power is truncated, as in ONNX Runtime: only that of 1 or -1 is not 0.
        return x ** abs(exponent) * ((exponent >= 0) | (abs(x) == 1))
    return (x**exponent).astype(x.dtype)


@op("Mean")
def mean(first: Array, *others: Array) -> Array:
    return (sum(others, widened(first)) / (1 + len(others))).astype(first.dtype)


@op("BitShift")
def shift(x: Array, bits: Array, *, direction: Literal["LEFT", "RIGHT"]) -> Array:
    return x << bits if direction == "LEFT" else x >> bits


@op("IsInf")
def is_inf(x: Array, *, detect_negative: int = 1, detect_positive: int = 1) -> Array:
    return vk.isinf(x) & vk.where(x < 0, bool(detect_negative), bool(detect_positive))


@op("Where", place="either")
def where(condition: Tensor, x: Tensor, y: Tensor) -> Tensor:
    return namespace(x).where(condition, x, y)


@op("Clip", place="either")
def clip(x: Tensor, min: Tensor = None, max: Tensor = None) -> Tensor:
    if min is None and max is None:
        return x
    bounds = (each.reshape(()) if hasattr(each, "shape") else each for each in (min, max))
    return namespace(x).clip(x, *bounds)


@op("Cast", place="either")
def cast(
    x: Tensor, *, to: DType, saturate: int = 1, round_mode: str = "up", placement: Placement
) -> Tensor:
    """`saturate` and `round_mode` concern 8-bit floats alone."""
    if isinstance(x, Array) and (not is_floating(to) or x.dtype == placement.stored(to)):
        wanted, to = to, placement.stored(to)
        if to != wanted and not can_cast(x.dtype, to):
            placement.may_fault = True
            return checked_cast(x, to)
    return x.astype(to, copy=False)


@op("CastLike", place="any")
def cast_like(
    x: Tensor, like: Tensor, *, saturate: int = 1, round_mode: str = "up", placement: Placement
) -> Tensor:
    return cast(x, to=like.dtype, placement=placement)


@op("BitCast")
def bit_cast(x: Array, *, to: DType, placement: Placement) -> Array:
    if x.dtype == float32 and to.itemsize == 2:
        # The model's own narrow float, which mixed precision has widened.
        own = placement.narrow_floats - {to} or {to}
        x = x.astype(next(iter(own))) if len(own) == 1 and is_floating(*own) else x
    if to.itemsize != x.itemsize:
        raise TypeError(f"BitCast: {x.dtype} and {to} differ in size")
    return x.view(uint8) != 0 if to.kind == "b" else x.view(to)
