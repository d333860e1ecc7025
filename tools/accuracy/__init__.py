"""Measure each inexact function's largest error on the default device, and print a Markdown table.

The reference is NumPy in long double, which must be wider than a double, as it is on x86 and on
64-bit Arm Linux. That of vkops.special is mpmath. Run it from the repository's root, as
`python -m tools.accuracy`.
"""

import decimal
import functools
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

import vkops as vk

from .special import Row

Values: TypeAlias = NDArray[Any]
Rng: TypeAlias = np.random.Generator

DTYPES = ("float16", "float32", "float64", "complex64", "complex128")
PI = 4 * np.arctan(np.longdouble(1))


def erf(x: Values) -> Values:
    """By the series whose terms are all positive. From 7 on, the rest is below 1e-22."""
    x = np.clip(x, -7, 7)
    total, ratio = np.ones_like(x), 2 * x * x
    for odd in range(281, 1, -2):
        total = 1 + total * ratio / odd
    result: Values = 2 / np.sqrt(PI) * x * np.exp(-x * x) * total
    return result


def log1p(x: Values) -> Values:
    """NumPy's complex one adds 1 first, and so loses a small real part."""
    result: Values = np.log1p(x)
    if x.dtype.kind == "c":
        near_zero = np.log1p(x.real * (2 + x.real) + x.imag**2) / 2
        result.real = np.where(abs(x) < 0.5, near_zero, result.real)
    return result


def logaddexp(x: Values, y: Values, binary: bool = False) -> Values:
    """Where long double would cancel, by the decimal module."""
    result: Values = (np.logaddexp2 if binary else np.logaddexp)(x, y)
    for i in np.flatnonzero((abs(result) < -np.maximum(x, y) / 32) & ((x != y) | (not binary))):
        with decimal.localcontext(prec=60 - int(np.log10(-max(x[i], y[i])))):
            unit = decimal.Decimal(2).ln() if binary else 1
            total = sum((decimal.Decimal(float(each[i])) * unit).exp() for each in (x, y))
            result[i] = np.longdouble(f"{decimal.Decimal(total).ln() / unit:.25e}")
    return result


def reals(rng: Rng, count: int, dtype: np.dtype[Any]) -> Values:
    """Normal numbers: of any size, moderate, and close to where algorithms switch or cancel."""
    info, share = np.finfo(dtype), count // 6
    overflow = np.log(np.longdouble(info.max))

    def spread(low: float, high: float) -> Values:
        sizes: Values = np.exp2(rng.uniform(low, high, share).astype(np.longdouble))
        sizes *= rng.choice([-1, 1], share)
        return sizes

    landmarks = rng.choice([0.5, 1, 2, np.sqrt(0.5), np.sqrt(2), overflow], share)
    groups = [
        spread(info.minexp, info.maxexp - 0.01),
        spread(-14, 14),
        rng.uniform(-1, 1, share) * overflow,
        rng.uniform(-2, 2, count - 5 * share),
        landmarks * rng.choice([-1, 1], share) * (1 + spread(-info.nmant - 1, -2)),
        np.rint(spread(0, min(24, info.maxexp - 2))) * PI / 2,
    ]
    values: Values = rng.permutation(np.concatenate(groups)).astype(dtype)
    values[abs(values) < info.tiny] = info.tiny
    return values


def numbers(rng: Rng, count: int, dtype: np.dtype[Any]) -> Values:
    if dtype.kind == "f":
        return reals(rng, count, dtype)
    return reals(rng, 2 * count, np.finfo(dtype).dtype).view(dtype)


def one(rng: Rng, count: int, dtype: np.dtype[Any]) -> list[Values]:
    """Every float16 there is, or a sample of another dtype."""
    if dtype == np.float16:
        return [np.arange(2**16, dtype=np.uint16).view(dtype)]
    return [numbers(rng, count, dtype)]


def two(rng: Rng, count: int, dtype: np.dtype[Any]) -> list[Values]:
    return [numbers(rng, count, dtype), numbers(rng, count, dtype)]


def log_shares(rng: Rng, count: int, dtype: np.dtype[Any], binary: bool = False) -> list[Values]:
    """Some of the pairs are the logarithms of two numbers whose sum is 1, or close to it."""
    x, y = two(rng, count, dtype)
    some, info = count // 50, np.finfo(dtype)
    share = np.exp2((info.minexp + 2) * rng.random(some) ** 4 - 1)
    unit = np.log(np.longdouble(2)) if binary else 1
    x[:some] = np.log(share) / unit
    miss = rng.choice([-1, 1], some) * np.exp2(-rng.uniform(0, 2 * info.nmant, some))
    y[:some] = np.log1p(-np.exp(x[:some].astype(np.longdouble) * unit)) / unit * (1 + miss)
    return [x, y]


def moderate_phases(rng: Rng, count: int, dtype: np.dtype[Any]) -> list[Values]:
    [x] = one(rng, count, dtype)
    if dtype.kind == "c":
        x.imag = rng.uniform(-2, 2, count)
    return [x]


def powers(rng: Rng, count: int, dtype: np.dtype[Any]) -> list[Values]:
    """Real exponents are chosen so that half of the results spread over the whole range."""
    if dtype.kind == "c":
        return list(rng.uniform(-2, 2, (2, 2 * count)).view(np.complex128).astype(dtype))
    base, exponent = two(rng, count, dtype)
    aimed = rng.uniform(-1, 1, count) * np.finfo(dtype).maxexp / np.log2(abs(base))
    aimed = np.where(base < 0, np.rint(aimed), aimed).astype(dtype)
    return [base, np.where(rng.random(count) < 0.5, aimed, exponent)]


class Function(NamedTuple):
    """A row of the table: a function of vkops, its reference, and how to draw its operands."""

    name: str
    reference: Callable[..., Values]
    kinds: str = "fc"
    operands: Callable[[Rng, int, np.dtype[Any]], list[Values]] = one

    def exact(self, *operands: Values) -> Values:
        with np.errstate(all="ignore"):
            return self.reference(*(x.astype(np.result_type(x, np.longdouble)) for x in operands))


FUNCTIONS = [
    Function("pow", np.power, operands=powers),
    Function("sqrt", np.sqrt),
    Function("rsqrt", lambda x: 1 / np.sqrt(x), "f"),
    Function("cbrt", np.cbrt, "f"),
    Function("hypot", np.hypot, "f", two),
    *(Function(name, getattr(np, name)) for name in ("exp", "expm1", "log", "log2", "log10")),
    Function("exp2", np.exp2, operands=moderate_phases),
    Function("log1p", log1p),
    Function("logaddexp", logaddexp, "f", log_shares),
    Function(
        "logaddexp2",
        functools.partial(logaddexp, binary=True),
        "f",
        functools.partial(log_shares, binary=True),
    ),
    Function("erf", erf, "f"),
    *(Function(name, getattr(np, name)) for name in ("sin", "cos", "tan", "asin", "acos", "atan")),
    Function("atan2", np.atan2, "f", two),
    *(Function(name, getattr(np, name)) for name in ("sinh", "cosh", "tanh")),
    *(Function(name, getattr(np, name)) for name in ("asinh", "acosh", "atanh")),
    Function("abs", np.abs, "c"),
    Function("sign", np.sign, "c"),
]


def ulp_errors(got: Values, exact: Values, floor: Any = 0) -> Values:
    """Each distance, in units of the last place of the exact value, or of its larger part.

    Infinity counts as the number after the largest. A subnormal result may be flushed to zero. An
    exact value below `floor` counts as that large.
    """
    info = np.finfo(got.dtype)
    beyond = np.ldexp(np.longdouble(1), info.maxexp)
    with np.errstate(invalid="ignore"):
        ours, true = (
            np.clip(np.array([x.real, x.imag], np.longdouble), -beyond, beyond)
            for x in (got, exact)
        )
    size = np.clip(np.nan_to_num(abs(true)).max(axis=0), np.maximum(floor, info.tiny), info.max)
    errors = abs(ours - true) / np.ldexp(np.longdouble(1), np.frexp(size)[1] - info.nmant - 1)
    flushed = (ours == 0) & (abs(true) < info.tiny) & (info.bits > 16)
    errors[flushed | (np.isnan(ours) & np.isnan(true))] = 0
    largest: Values = np.nan_to_num(errors, nan=np.inf).max(axis=0)
    return largest


@functools.lru_cache(maxsize=16)
def draw(operands: Callable[..., list[Values]], count: int, dtype: np.dtype[Any]) -> list[Values]:
    with np.errstate(all="ignore"):
        return operands(np.random.default_rng(0), count, dtype)


def sweep(function: Function, dtype: DTypeLike, count: int) -> tuple[float, list[Any]]:
    """The largest error in ULP, and the operands that give it."""
    operands = draw(function.operands, count, np.dtype(dtype))
    got = np.asarray(getattr(vk, function.name)(*operands))
    errors = ulp_errors(got, function.exact(*operands))
    return float(errors.max()), [x[errors.argmax()] for x in operands]


def special_sample(row: Row, count: int, dtype: np.dtype[Any]) -> tuple[list[Values], Values]:
    """Operands, and the exact results."""
    operands = row.operands(count, dtype)
    return operands, row.exact(*operands)


def sweep_special(row: Row, dtype: DTypeLike, count: int) -> tuple[float, list[Any]]:
    """As `sweep`, for a function of vkops.special."""
    operands, exact = special_sample(row, count, np.dtype(dtype))
    got = np.asarray(getattr(vk.special, row.name.partition("(")[0])(*operands))
    errors = ulp_errors(got, exact, row.floor(*operands))
    return float(errors.max()), [x[errors.argmax()] for x in operands]
