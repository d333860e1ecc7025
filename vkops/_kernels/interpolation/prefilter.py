"""The prefilter, which turns a line's values into the coefficients of the spline through them.

It is the inverse of the sampled B-spline (Unser, Aldroubi and Eden, 1991). Its impulse response
dies away so fast that, to rounding, it is a short window, which needs no recursion along the line.
"""

import functools
import math

import numpy as np
from numpy.typing import NDArray

import vkops as vk
from vkops import _dtypes
from vkops._array import Array
from vkops._core.primitive import Primitive
from vkops._core.vjp import Vjp
from vkops._dtypes import DType
from vkops._kernels.filters.fold import FOLD
from vkops._kernels.filters.stencil import Rule, Stencil

# Twice as far as the response of order 5 reaches in float64.
_REACH = 96


@functools.cache
def _response(order: int, real: DType) -> NDArray[np.float64]:
    """The impulse response, as far as it can change a sum in `real`."""

    def spline(x: int) -> float:
        knots = range(order + 2)
        powers = [max(x + (order + 1) / 2 - k, 0) ** order for k in knots]
        total = sum((-1) ** k * math.comb(order + 1, k) * powers[k] for k in knots)
        return float(total / math.factorial(order))

    size = 2 * _REACH + 1
    collocation = sum(spline(x) * np.eye(size, k=x) for x in range(-2, 3))
    response = np.linalg.solve(collocation, np.eye(size)[_REACH])[_REACH:]
    response = response[abs(response) > _dtypes.limits_of(real).eps / 8]
    return np.concatenate([response[:0:-1], response])


@functools.cache
def headroom_of(order: int, real: DType) -> int:
    """The bits by which a float32 coefficient may outgrow the largest value of its line."""
    return math.frexp(1.01 * abs(_response(order, real)).sum())[1] * (real == _dtypes.float32)


@functools.lru_cache(maxsize=256)
def _stencil(ndim: int, axis: int, order: int, mode: str, real: DType) -> Stencil:
    weights = np.ldexp(_response(order, real), -headroom_of(order, real)).astype(real)
    shape = tuple(len(weights) if k == axis else 1 for k in range(ndim))
    return Stencil(shape, tuple(taps // 2 for taps in shape), mode, weights=weights.tobytes())


def prefiltered(
    x: Array, axis: int, order: int, mode: str, real: DType, result: DType | None = None
) -> Array:
    """The coefficients along one axis, from sums in `real`.

    Without a `result` dtype they stay in that, at 2**-headroom of their size, so none overflows.
    """
    rule = Rule("add", real, real)
    if result is not None:
        rule = Rule("add", real, result, headroom=headroom_of(order, real))
    return PREFILTER(x, real.type(0), stencil=_stencil(x.ndim, axis, order, mode, real), rule=rule)


def _vjp(g: Array, stencil: Stencil, rule: Rule) -> Array:
    """The filter is symmetric; in "mirror", once the two end cells are given half a weight."""
    transposed = functools.partial(PREFILTER, stencil=stencil, rule=rule._replace(result=rule.wide))
    if stencil.mode != "mirror":
        return transposed(g, rule.wide.type(0))
    axis = stencil.shape.index(max(stencil.shape))
    cells = vk.arange(g.shape[axis], dtype=_dtypes.int32, device=g.device)
    ends = ((cells == 0) | (cells == len(cells) - 1)).astype(rule.wide)
    doubling = (ends + 1).reshape(-1, *[1] * (g.ndim - 1 - axis))
    return transposed(g * doubling, rule.wide.type(0)) / doubling


PREFILTER = Primitive("spline_filter", FOLD.lower, infer=FOLD.infer, vjp=Vjp("x fill", x=_vjp))
