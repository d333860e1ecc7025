"""Exact scaling by powers of two, which keeps a factorization from overflow and underflow."""

import functools

import numpy as np

from vkops import _dtypes
from vkops._core.expression import Expr, by_parts, call
from vkops._core.plan import Plan
from vkops._kernels.elementwise.mapping import evaluate
from vkops._kernels.reduce.reductions import reduce
from vkops._layout import View


def largest_part(plan: Plan, x: View, axes: tuple[int, ...]) -> View:
    """The greatest size of a real or an imaginary part along `axes`, which are kept."""
    real = _dtypes.real_dtype(x.dtype)
    parts = [x] if real is x.dtype else [call(part, x, dtype=real) for part in ("real", "imag")]
    size = functools.reduce(functools.partial(call, "maximum"), [call("abs", p) for p in parts])
    return reduce(plan, size, "maximum", axes, True)


def excess_exponent(plan: Plan, x: View, axes: tuple[int, ...], reach: int = 0) -> View:
    """By how many powers of two the largest part along `axes` lies beyond 2^±reach, as int32.

    The axes are kept. It is 0 where there is a NaN or an infinity, or nothing but zeros.
    """
    exponent = call("exponent", largest_part(plan, x, axes), dtype=_dtypes.int32)
    within = call("minimum", call("maximum", exponent, np.int32(-reach)), np.int32(reach))
    return evaluate(plan, call("subtract", exponent, within))


def scaled_up(x: Expr, exponent: Expr) -> Expr:
    """`x * 2**exponent`, for a real or complex `x`."""
    return by_parts(lambda part: call("ldexp", part, exponent), x)


def scaled_down(x: Expr, exponent: Expr) -> Expr:
    """`x / 2**exponent`."""
    return scaled_up(x, call("negative", exponent))
