"""Filters that multiply an image's Fourier transform."""

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from vkops import _dtypes
from vkops._array import Array, ArrayLike
from vkops._default_dtype import rule_of
from vkops._dtypes import DType, as_dtype
from vkops._jit import jit
from vkops._kernels.fft.phasors import COMPLEX
from vkops._layout import as_axis
from vkops._ops.data_types import astype
from vkops._ops.elementwise.choice import where
from vkops._ops.elementwise.exponentials import exp, sqrt
from vkops._ops.elementwise.rounding import rint
from vkops._ops.elementwise.trigonometry import cos, sin
from vkops._ops.polynomials import horner
from vkops._ops.ranges import arange
from vkops._ops.special import sinc
from vkops.ndimage._arguments import Output, as_image, as_real, deliver, for_each, is_array
from vkops.special import j1

__all__ = ["fourier_ellipsoid", "fourier_gaussian", "fourier_shift", "fourier_uniform"]

Lengths: TypeAlias = float | Sequence[float] | ArrayLike
# From each axis's frequencies times its length in cells, and a real dtype, to the multiplier.
Response: TypeAlias = Callable[[list[Array], DType], Array]

# The series of 3 (sin r - r cos r) / r**3 in r**2, from its highest term, for r below 1.
_BALL_SERIES = [(-1) ** k * 6 * (k + 1) / math.factorial(2 * k + 3) for k in range(8, -1, -1)]


def fourier_gaussian(
    input: ArrayLike, sigma: Lengths, n: int = -1, axis: int = -1, output: Output = None
) -> Array:
    """A transform times that of a Gaussian.

    Args:
        input: The transform of an array of any rank.
        sigma: The standard deviation in cells, on each axis or on all. It may be on the device.
        n: For the result of a real transform, the length that `axis` had before it.
        axis: The axis of the real transform, if `n` is not negative.
        output: An array to write to, or the result's dtype.
    """
    return _multiplied("fourier_gaussian", _gaussian, input, "sigma", sigma, n, axis, output)


def fourier_uniform(
    input: ArrayLike, size: Lengths, n: int = -1, axis: int = -1, output: Output = None
) -> Array:
    """A transform times that of the mean over a box of `size` cells. See `fourier_gaussian`."""
    return _multiplied("fourier_uniform", _box, input, "size", size, n, axis, output)


def fourier_ellipsoid(
    input: ArrayLike, size: Lengths, n: int = -1, axis: int = -1, output: Output = None
) -> Array:
    """`fourier_uniform`, for an ellipsoid of up to three axes, whose diameters are `size`."""
    op = "fourier_ellipsoid"
    if (x := as_image(op, input, takes_complex=True)).ndim > 3:
        raise NotImplementedError(f"{op}: input must have 1, 2 or 3 axes, not shape {x.shape}")
    return _multiplied(op, _ellipsoid, x, "size", size, n, axis, output)


def fourier_shift(
    input: ArrayLike, shift: Lengths, n: int = -1, axis: int = -1, output: Output = None
) -> Array:
    """The transform of an array once that is moved by `shift` cells. See `fourier_gaussian`."""
    return _multiplied("fourier_shift", _phases, input, "shift", shift, n, axis, output)


def _multiplied(
    op: str,
    response: Response,
    input: ArrayLike,
    name: str,
    lengths: Lengths,
    n: int,
    axis: int,
    output: Output,
) -> Array:
    x = as_image(op, input, takes_complex=True)
    dtype = _result_dtype(op, x, output, response is _phases)
    axis, n = as_axis(axis, x.ndim, op), operator.index(n)
    cycles = []
    for k, length in enumerate(for_each(op, name, lengths, x.ndim)):
        length = length if isinstance(length, Array) else as_real(op, name, length)
        frequencies = _frequencies(x, k, n if k == axis else -1)
        each = frequencies * length
        if response is _box:
            # In SciPy, a box whose size is not positive passes only the mean.
            each = where(each * frequencies > 0, each, frequencies != 0)
        cycles.append(each)
    real = _dtypes.accumulator_of(_dtypes.real_dtype(dtype))
    return deliver(x * response(cycles, real), dtype, output)


def _result_dtype(op: str, x: Array, output: Output, turns: bool) -> DType:
    """The dtype that `output` asks for. A filter that `turns` phases needs a complex one."""
    rule = rule_of(x.device)
    if output is None:
        if turns and x.dtype.kind != "c":
            return rule.promote_types(rule.floating(x.dtype), _complex_of(rule.real))
        return rule.floating(x.dtype)
    if is_array(output) and output.shape != x.shape:
        raise RuntimeError(f"{op}: output has shape {output.shape} but input has {x.shape}")
    dtype = as_dtype(output.dtype if is_array(output) else output)
    kinds = "c" if turns or x.dtype.kind == "c" else "fc"
    if _dtypes.category_of(dtype) not in kinds:
        wanted = "complex" if kinds == "c" else "floating-point"
        raise RuntimeError(f"{op}: output must have {wanted} dtype, not {dtype}")
    return dtype


def _complex_of(real: DType) -> DType:
    return _dtypes.promote_types(real, _dtypes.complex64)


def _frequencies(x: Array, axis: int, n: int) -> Array:
    """Cycles per cell along one axis, which is that of a real transform unless `n` is negative.

    They are as precise as the device allows, since a long shift makes many whole turns.
    """
    size = x.shape[axis]
    steps = arange(size, dtype=_dtypes.int32, device=x.device)
    if n < 0:
        steps = where(steps < (size + 1) // 2, steps, steps - size)
    shape = [size if k == axis else 1 for k in range(x.ndim)]
    return astype(steps, x.device._widest_float).reshape(shape) / (size if n < 0 else n)


def _separable(factor: Callable[[Array, DType], Array]) -> Response:
    return lambda cycles, dtype: functools.reduce(operator.mul, (factor(c, dtype) for c in cycles))


@_separable
def _gaussian(cycles: Array, dtype: DType) -> Array:
    return exp(astype(cycles * cycles * (-2 * math.pi**2), dtype, copy=False))


@_separable
def _box(cycles: Array, dtype: DType) -> Array:
    return sinc(astype(cycles, dtype, copy=False))


@_separable
def _phases(cycles: Array, dtype: DType) -> Array:
    angles = astype(rint(cycles) - cycles, dtype, copy=False) * math.tau
    return COMPLEX(cos(angles), sin(angles))


def _ellipsoid(cycles: list[Array], dtype: DType) -> Array:
    if len(cycles) == 1:
        return _box(cycles, dtype)
    return _ball([astype((each * math.pi) ** 2, dtype, copy=False) for each in cycles])


@jit
def _ball(squares: list[Array]) -> Array:
    """The transform of a disc or a ball of radius 1 and volume 1, at some squared frequencies."""
    squared: Any = functools.reduce(operator.add, squares)
    near = squared == 0 if len(squares) == 2 else squared < 1
    r = sqrt(where(near, 1, squared))
    if len(squares) == 2:
        return where(near, 1, 2 * j1(r) / r)
    series = horner(where(near, squared, 0), _BALL_SERIES, r.dtype)
    return where(near, series, 3 * (sin(r) / r - cos(r)) / (r * r))
