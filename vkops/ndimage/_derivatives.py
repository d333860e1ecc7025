"""Laplacians and gradient magnitudes: sums over the axes of a derivative along each."""

import functools
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

from vkops._array import Array, ArrayLike
from vkops._core.operands import as_array
from vkops._dtypes import DType, accumulator_of, is_narrow
from vkops._layout import as_axes
from vkops._ops.creation import zeros_like
from vkops._ops.data_types import astype
from vkops._ops.elementwise.exponentials import sqrt
from vkops.ndimage._arguments import Axes, Modes, Output, as_image, deliver, for_each, output_dtype
from vkops.ndimage._linear import correlated_along, gaussian_filter

__all__ = [
    "gaussian_gradient_magnitude",
    "gaussian_laplace",
    "generic_gradient_magnitude",
    "generic_laplace",
    "laplace",
]

# From an image, an axis, a dtype and a mode to the derivative along that axis, in new memory.
Derivative: TypeAlias = Callable[[Array, int, DType, str], Array]


def laplace(
    input: ArrayLike,
    output: Output = None,
    mode: Modes = "reflect",
    cval: complex = 0.0,
    *,
    axes: Axes = None,
) -> Array:
    """The sum over `axes` of the second difference (1, -2, 1). See `correlate` for the rest."""

    def difference(x: Array, axis: int, dtype: DType, mode: str) -> Array:
        result = correlated_along("laplace", x, (1, -2, 1), axis, dtype, mode, cval)
        return astype(result, dtype, copy=False)

    return _over_axes("laplace", _sum, difference, input, output, mode, axes)


def gaussian_laplace(
    input: ArrayLike,
    sigma: float | Sequence[float],
    output: Output = None,
    mode: Modes = "reflect",
    cval: complex = 0.0,
    *,
    axes: Axes = None,
    **kwargs: Any,
) -> Array:
    """The sum over `axes` of a Gaussian's second derivative. `gaussian_filter` takes `kwargs`."""
    op = "gaussian_laplace"
    x = as_image(op, input, takes_complex=True)
    chosen = as_axes(axes, x.ndim, op)
    sigmas = for_each(op, "sigma", sigma, len(chosen))
    if len(chosen) < x.ndim:
        sigmas = [sigmas[chosen.index(k)] if k in chosen else 0 for k in range(x.ndim)]
    return _over_axes(op, _sum, _of_gaussian(sigmas, 2, cval, kwargs), x, output, mode, axes)


def gaussian_gradient_magnitude(
    input: ArrayLike,
    sigma: float | Sequence[float],
    output: Output = None,
    mode: Modes = "reflect",
    cval: complex = 0.0,
    *,
    axes: Axes = None,
    **kwargs: Any,
) -> Array:
    """The norm of a Gaussian's first derivatives along `axes`. `gaussian_filter` takes `kwargs`.

    As in SciPy, `sigma` smooths every axis, whatever `axes` is.
    """
    derivative = _of_gaussian(sigma, 1, cval, kwargs)
    return _over_axes("gaussian_gradient_magnitude", _norm, derivative, input, output, mode, axes)


def generic_laplace(
    input: ArrayLike,
    derivative2: Callable[..., Any],
    output: Output = None,
    mode: Modes = "reflect",
    cval: complex = 0.0,
    extra_arguments: Sequence[Any] = (),
    extra_keywords: Mapping[str, Any] | None = None,
    *,
    axes: Axes = None,
) -> Array:
    """The sum over `axes` of `derivative2(input, axis, output, mode, cval, ...)`.

    That function gets vkops arrays and the extra arguments, and takes `output` as the filters do.
    """
    derivative = _of_user(derivative2, cval, extra_arguments, extra_keywords)
    return _over_axes("generic_laplace", _sum, derivative, input, output, mode, axes)


def generic_gradient_magnitude(
    input: ArrayLike,
    derivative: Callable[..., Any],
    output: Output = None,
    mode: Modes = "reflect",
    cval: complex = 0.0,
    extra_arguments: Sequence[Any] = (),
    extra_keywords: Mapping[str, Any] | None = None,
    *,
    axes: Axes = None,
) -> Array:
    """`generic_laplace`, but the root of the sum of the squares. `derivative` may be `sobel`."""
    each = _of_user(derivative, cval, extra_arguments, extra_keywords)
    return _over_axes("generic_gradient_magnitude", _norm, each, input, output, mode, axes)


def _over_axes(
    op: str,
    combine: Callable[[list[Array]], Array],
    derivative: Derivative,
    input: ArrayLike,
    output: Output,
    mode: Modes,
    axes: Axes,
) -> Array:
    x = as_image(op, input, takes_complex=True)
    dtype, chosen = output_dtype(op, output, x), as_axes(axes, x.ndim, op)
    modes = for_each(op, "mode", mode, len(chosen))
    terms = [derivative(x, axis, dtype, each) for axis, each in zip(chosen, modes, strict=True)]
    if is_narrow(dtype):
        terms = [astype(term, accumulator_of(dtype)) for term in terms]
    return deliver(combine(terms) if terms else x, dtype, output, x)


def _sum(terms: list[Array]) -> Array:
    return functools.reduce(operator.add, terms)


def _norm(terms: list[Array]) -> Array:
    return sqrt(_sum([term * term for term in terms]))


def _of_gaussian(sigma: Any, order: int, cval: complex, options: Mapping[str, Any]) -> Derivative:
    def derivative(x: Array, axis: int, dtype: DType, mode: str) -> Array:
        orders = [order * (k == axis) for k in range(x.ndim)]
        return gaussian_filter(x, sigma, orders, dtype, mode, cval, **options)

    return derivative


def _of_user(
    function: Callable[..., Any],
    cval: complex,
    args: Sequence[Any],
    options: Mapping[str, Any] | None,
) -> Derivative:
    def derivative(x: Array, axis: int, dtype: DType, mode: str) -> Array:
        output = zeros_like(x, dtype=dtype)
        result = function(x, axis, output, mode, cval, *args, **(options or {}))
        if result is None or result is output:
            return output
        return astype(as_array(result, x.device), dtype)

    return derivative
