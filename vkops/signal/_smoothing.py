"""Smoothing filters: medians and other ranks, Wiener's, and Savitzky and Golay's."""

import functools
import operator
import warnings
from typing import Any

import numpy as np
from numpy.polynomial import legendre
from numpy.typing import NDArray

from vkops import _dtypes
from vkops._array import Array, ArrayLike, as_numpy
from vkops._core.operands import as_array
from vkops._default_dtype import rule_of
from vkops._layout import ShapeLike, as_axis
from vkops._ops.arguments import as_count
from vkops._ops.data_types import astype
from vkops._ops.elementwise.choice import where
from vkops._ops.manipulation import atleast_1d, moveaxis
from vkops._tracing import assumed
from vkops.ndimage import convolve1d, median_filter, rank_filter, uniform_filter
from vkops.ndimage._arguments import as_real

__all__ = ["medfilt", "medfilt2d", "order_filter", "savgol_filter", "wiener"]

_SAVGOL_MODES = ("mirror", "constant", "nearest", "wrap", "interp")


def medfilt(volume: ArrayLike, kernel_size: ShapeLike | None = None) -> Array:
    """The median of each box of `kernel_size` cells, with zeros past the ends.

    The sizes are odd, and 3 by default.
    """
    x = atleast_1d(_ordered("medfilt", volume))
    sizes = _odd("medfilt", "kernel_size", _sizes("medfilt", "kernel_size", kernel_size, x))
    if any(map(operator.gt, sizes, x.shape)):
        message = "kernel_size exceeds volume extent: the volume will be zero-padded"
        warnings.warn(message, UserWarning, stacklevel=2)
    return median_filter(x, sizes, mode="constant")


def medfilt2d(input: ArrayLike, kernel_size: ShapeLike | None = 3) -> Array:
    """`medfilt` of an array of two axes."""
    op = "medfilt2d"
    if (x := _ordered(op, input)).ndim != 2:
        raise ValueError(f"{op}: input must have two axes, not shape {x.shape}")
    sizes = _odd(op, "kernel_size", _sizes(op, "kernel_size", kernel_size, x))
    return median_filter(x, sizes, mode="constant")


def order_filter(a: ArrayLike, domain: ArrayLike, rank: int) -> Array:
    """Each window's value at index `rank` once it is sorted, with zeros past the ends.

    The window is the non-zero cells of `domain`, whose sizes are odd.
    """
    _odd("order_filter", "the shape of domain", np.shape(domain))
    return rank_filter(_ordered("order_filter", a), rank, footprint=domain, mode="constant")


def wiener(
    im: ArrayLike, mysize: ShapeLike | None = None, noise: float | ArrayLike | None = None
) -> Array:
    """Lee's adaptive Wiener filter, which draws each cell towards the mean of its box.

    Args:
        im: An array of any rank, with zeros past its ends. The result has the default float dtype,
            or a wider one.
        mysize: The box's size, on each axis or on all; 3 by default.
        noise: The noise's variance. The default is the mean of the boxes' variances.
    """
    x = as_array(im)
    sizes, rule = _sizes("wiener", "mysize", mysize, x), rule_of(x.device)
    x = astype(x, rule.promote_types(rule.floating(x.dtype), rule.real), copy=False)
    mean = uniform_filter(x, sizes, mode="constant")
    variance = uniform_filter(x * x, sizes, mode="constant") - mean * mean
    floor = variance.mean() if noise is None else noise
    return where(variance < floor, mean, (x - mean) * (1 - floor / variance) + mean)


def savgol_filter(
    x: ArrayLike,
    window_length: int,
    polyorder: int,
    deriv: int = 0,
    delta: float = 1.0,
    axis: int = -1,
    mode: str = "interp",
    cval: float = 0.0,
) -> Array:
    """The Savitzky-Golay filter: the value at each window's middle of a polynomial fitted to it.

    Args:
        x: The signal, of which only the real part counts. All dtypes but float32 and float64
            become the default float.
        window_length: The samples in a window.
        polyorder: The polynomial's degree, which is less than `window_length`.
        deriv: Which of its derivatives to give.
        delta: The distance between samples, for a derivative.
        axis: The axis to filter.
        mode: "mirror", "constant", "nearest" or "wrap", as in `ndimage.correlate`; or "interp", in
            which the first and the last whole window's polynomials give the ends.
        cval: The value past the ends for "constant".
    """
    op, values = "savgol_filter", as_array(x)
    if mode not in _SAVGOL_MODES:
        raise ValueError(f"{op}: mode must be one of {', '.join(_SAVGOL_MODES)}, not {mode!r}")
    if values.dtype.kind == "c":
        warnings.warn(f"{op} discards the imaginary part", np.exceptions.ComplexWarning, 2)
    if values.dtype not in (_dtypes.float32, _dtypes.float64):
        values = astype(values.real, rule_of(values.device).real)
    axis, taps = as_axis(axis, values.ndim, op), operator.index(window_length)
    if (polyorder := as_count(op, "polyorder", polyorder)) >= taps:
        raise ValueError(f"{op}: polyorder {polyorder} must be less than window_length {taps}")
    if mode == "interp" and taps > values.shape[axis]:
        raise ValueError(
            f"{op}: in mode 'interp', window_length {taps} must be at most the size of x along "
            f"axis {axis} (shape {values.shape})"
        )
    deriv, delta = as_count(op, "deriv", deriv), assumed(float, as_real(op, "delta", delta))
    fit, evaluate = _polynomial_fit(taps, polyorder, deriv, delta)
    weights = (evaluate[:, -1] @ fit.T)[::-1]
    result = convolve1d(values, weights, axis, mode=mode.replace("interp", "constant"), cval=cval)
    if mode == "interp" and (half := taps // 2):
        source, target = moveaxis(values, axis, -1), moveaxis(result, axis, -1)
        tables = fit, evaluate[:, :half], evaluate[:, taps - half : taps]
        basis, first, last = (as_array(t.astype(values.dtype), values.device) for t in tables)
        target[..., :half] = source[..., :taps] @ basis @ first
        target[..., -half:] = source[..., -taps:] @ basis @ last
    return result


@functools.lru_cache(maxsize=16)
def _polynomial_fit(
    taps: int, degree: int, deriv: int, delta: float
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Two matrices whose product takes a window to its fit's derivative: at each tap, and mid-way.

    The first has orthonormal columns. Legendre's polynomials keep high degrees well conditioned.
    """
    reach = max(taps - 1, 1) / 2
    places = (np.arange(taps) - (taps - 1) / 2) / reach
    basis, triangle = np.linalg.qr(legendre.legvander(places, degree))
    derivatives = legendre.legder(np.eye(degree + 1), deriv, 1 / (reach * delta) if deriv else 1)
    return basis, np.linalg.solve(triangle.T, legendre.legval(np.append(places, 0), derivatives))


def _ordered(op: str, values: ArrayLike) -> Array:
    x = as_array(values)
    if x.dtype.kind in "bc":
        raise ValueError(f"{op}: dtype {x.dtype} is not supported")
    return x


def _sizes(op: str, name: str, size: ShapeLike | None, x: Array) -> tuple[int, ...]:
    """A box's size on each axis of x."""
    sizes = as_numpy(3 if size is None else size)
    if sizes.shape not in ((), (x.ndim,)) or (sizes < 1).any() or (sizes % 1).any():
        raise ValueError(
            f"{op}: {name} must be a positive integer or one for each axis of {x.shape}, not {size}"
        )
    return tuple(map(int, np.broadcast_to(sizes, x.ndim)))


def _odd(op: str, name: str, sizes: tuple[int, ...]) -> tuple[int, ...]:
    if not all(size % 2 for size in sizes):
        raise ValueError(f"{op}: each element of {name} should be odd, not {sizes}")
    return sizes
