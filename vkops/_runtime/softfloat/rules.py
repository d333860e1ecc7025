"""What each instruction on doubles computes, in calls of shaders/softfloat/.

A rule takes a `Double` for a scalar, and a NumPy array of them for a vector or a matrix. A matrix
is indexed by column first, so the array is its transpose.
"""

import operator
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np


class Emitter(Protocol):
    def call(self, name: str, *arguments: int) -> int:
        """Add a call of `soft_NAME`, and give its result's id."""

    def double(self, value: float) -> int:
        """A constant's id."""


class Double:
    """A scalar in the function that is being rewritten. Its operators add calls to that."""

    def __init__(self, emitter: Emitter, value: int) -> None:
        self.emitter = emitter
        self._value = value

    @property
    def id(self) -> int:
        return self._value

    def apply(self, name: str, *others: "Double | float") -> "Double":
        ids = [x.id if isinstance(x, Double) else self.emitter.double(x) for x in others]
        return Double(self.emitter, self.emitter.call(name, self.id, *ids))

    def __neg__(self) -> "Double":
        return self.apply("negate")

    def __add__(self, other: "Double | float") -> "Double":
        if isinstance(other, Product):
            return other.factor.apply("fma", other.other_factor, self)
        return self.apply("add", other)

    def __sub__(self, other: "Double") -> "Double":
        return self + -other

    def __mul__(self, other: Any) -> Any:
        return other * self if isinstance(other, np.ndarray) else Product(self, other)

    def __truediv__(self, other: "Double") -> "Double":
        return self.apply("divide", other)


class Product(Double):
    """A product that is not yet made, so that a sum can take it as one fma."""

    def __init__(self, factor: Double, other_factor: Double | float) -> None:
        super().__init__(factor.emitter, 0)
        self.factor, self.other_factor = factor, other_factor

    @property
    def id(self) -> int:
        self._value = self._value or self.factor.apply("multiply", self.other_factor).id
        return self._value

    def __neg__(self) -> Double:
        return Product(-self.factor, self.other_factor)

    def __add__(self, other: Double | float) -> Double:
        return self.factor.apply("fma", self.other_factor, other)


Rule = Callable[..., Any]


def _each(name: str) -> Rule:
    """A function of shaders/softfloat/, on each component."""
    return lambda *operands: np.frompyfunc(lambda x, *rest: x.apply(name, *rest), len(operands), 1)(
        *operands
    )


_floor, _trunc, _sqrt, _clamp = map(_each, ("floor", "trunc", "sqrt", "clamp"))


def _dot(a: Any, b: Any) -> Any:
    return np.add.reduce(np.atleast_1d(a * b))


def _length(x: Any) -> Any:
    return _sqrt(_dot(x, x))


def _smoothstep(low: Any, high: Any, x: Any) -> Any:
    t = _clamp((x - low) / (high - low), 0, 1)
    return t * t * (t * -2 + 3)


def _refract(incident: Any, normal: Any, eta: Double) -> Any:
    cosine = _dot(normal, incident)
    k = eta * eta * (cosine * cosine + -1) + 1
    return _each("unless_negative")(incident * eta - normal * (eta * cosine + _sqrt(k)), k)


def _cofactor(m: Any, column: int, row: int) -> Any:
    minor = _determinant(np.delete(np.delete(m, column, 0), row, 1))
    return -minor if (column + row) % 2 else minor


def _determinant(m: Any) -> Any:
    if len(m) == 1:
        return m[0, 0]
    return _dot(m[0], np.array([_cofactor(m, 0, row) for row in range(len(m))]))


def _inverse(m: Any) -> Any:
    cofactors = np.array([_cofactor(m, *place) for place in np.ndindex(m.shape)]).reshape(m.shape)
    return cofactors.T * _dot(m[0], cofactors[0]).apply("reciprocal")


F_ADD, F_SUB, F_DIV, DOT = 129, 131, 136, 148
# FMul, VectorTimesScalar and MatrixTimesScalar.
PRODUCTS = (133, 142, 143)
ARITHMETIC = (F_ADD, F_SUB, F_DIV, DOT, *PRODUCTS)
# Of GLSL.std.450.
FMA = 50
# By opcode.
CORE: dict[int, Rule] = {
    84: np.transpose,
    127: operator.neg,
    F_ADD: operator.add,
    F_SUB: operator.sub,
    **dict.fromkeys(PRODUCTS, operator.mul),
    F_DIV: operator.truediv,
    140: lambda x, y: x - y * _trunc(x / y),  # FRem
    141: lambda x, y: x - y * _floor(x / y),  # FMod
    144: lambda v, m: m @ v,  # VectorTimesMatrix
    145: lambda m, v: v @ m,  # MatrixTimesVector
    146: lambda a, b: b @ a,  # MatrixTimesMatrix
    147: lambda column, row: np.outer(row, column),
    DOT: _dot,
    156: _each("is_nan"),
    157: _each("is_inf"),
    180: _each("equal"),
    182: _each("unequal"),
    184: _each("less"),
    186: _each("greater"),
    188: _each("less_equal"),
    190: _each("greater_equal"),
    336: _each("subgroup_all_equal"),
}
# Each unordered comparison is true where this ordered one is false.
OPPOSITES = {181: 182, 183: 180, 185: 190, 187: 188, 189: 186, 191: 184}
# GroupNonUniformFAdd and its like.
SUBGROUP_FOLDS = {350: "add", 352: "multiply", 355: "min", 358: "max"}

# By their numbers in GLSL.std.450, whose other functions of doubles pack or split one.
EXTENDED: dict[int, Rule] = {
    **dict.fromkeys((1, 2), _each("round_even")),
    3: _trunc,
    4: _each("abs"),
    6: _each("sign"),
    8: _floor,
    9: _each("ceil"),
    10: lambda x: x - _floor(x),
    31: _sqrt,
    32: _each("inverse_sqrt"),
    33: _determinant,
    34: _inverse,
    **dict.fromkeys((37, 79), _each("min")),
    **dict.fromkeys((40, 80), _each("max")),
    **dict.fromkeys((43, 81), _clamp),
    46: lambda x, y, a: x * (-a + 1) + y * a,  # FMix
    48: _each("step"),
    49: _smoothstep,
    FMA: _each("fma"),
    53: _each("ldexp"),
    66: _length,
    67: lambda a, b: _length(a - b),
    68: lambda a, b: np.roll(a * np.roll(b, -1) - np.roll(a, -1) * b, -1),  # Cross
    69: lambda x: x / _length(x),
    70: lambda n, i, reference: _each("facing")(n, _dot(reference, i)),
    71: lambda i, n: i - n * (_dot(n, i) * 2),  # Reflect
    72: _refract,
}


class Split(NamedTuple):
    """A function with two results: in a struct, or else with the second through a pointer."""

    first: Rule
    second: Rule
    in_struct: bool


_MODF = (lambda x: _each("copy_sign")(x - _trunc(x), x), _trunc)
_FREXP = _each("frexp_fraction"), _each("frexp_exponent")
SPLITS = {
    35: Split(*_MODF, False),
    36: Split(*_MODF, True),
    51: Split(*_FREXP, False),
    52: Split(*_FREXP, True),
}
