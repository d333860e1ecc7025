"""What makes this package a backend of `scipy.fft`, by the protocol of uarray."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from vkops import _dtypes
from vkops._array import Array
from vkops._layout import ShapeLike
from vkops._ops.creation import asarray
from vkops._ops.inspection import Info
from vkops._tracing import untraced
from vkops.fft import _transforms, _trigonometric
from vkops.fft._scipy_arguments import lengths_and_axes
from vkops.fft._transforms import Norm

__ua_domain__ = "numpy.scipy.fft"


def __ua_function__(
    method: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any]
) -> Any:
    """Runs a function of scipy.fft on the device. The result is on the host if the operand was.

    It declines what it cannot do, and SciPy then tries its other backends.
    """
    options = dict(kwargs)
    function = _FUNCTIONS.get(method.__name__)
    if function is None or options.pop("plan", None) is not None:
        return NotImplemented
    return _dispatched(function, *args, **options)


def _dispatched(function: Callable[..., Array], /, x: Any, *others: Any, **options: Any) -> Any:
    if isinstance(x, Array):
        x = x.astype(_dtypes.float32) if _dtypes.is_narrow(x.dtype) else x
        return function(x, *others, **options)
    # SciPy's dtypes hold for host arrays, whatever the default dtype is here.
    host = np.asarray(x)
    wide = np.promote_types(host.dtype, np.float32) if host.dtype.kind in "fc" else np.dtype(float)
    if host.dtype.kind not in "biufc" or wide not in Info().dtypes().values():
        return NotImplemented
    with untraced():
        return np.asarray(function(asarray(np.asarray(host, wide), wide), *others, **options))


def _along_axis(
    op: str,
    x: Array,
    n: int | None = None,
    axis: int = -1,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
) -> Array:
    result: Array = getattr(_transforms, op)(x, n, axis, norm)
    return result


def _along_axes(
    op: str,
    x: Array,
    s: ShapeLike | None = None,
    axes: ShapeLike | None = None,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
) -> Array:
    lengths, along = lengths_and_axes(op, x.shape, s, axes)
    if not along and op not in ("fftn", "ifftn"):
        raise ValueError(f"{op}: at least 1 axis must be transformed")
    # Without `s`, a real result is longer than the half of its spectrum, unless that is one point.
    given = None if s is None and lengths[-1:] != (1,) else lengths
    result: Array = getattr(_transforms, op)(x, given, along, norm)
    return result


def _along_two(
    op: str, x: Array, s: ShapeLike | None = None, axes: Any = (-2, -1), *args: Any, **options: Any
) -> Array:
    return _along_axes(op, x, s, axes, *args, **options)


_FOURIER = "fft", "ifft", "rfft", "irfft", "hfft", "ihfft"
_FUNCTIONS: dict[str, Callable[..., Array]] = {
    **{name: functools.partial(_along_axis, name) for name in _FOURIER},
    **{f"{name}2": functools.partial(_along_two, f"{name}n") for name in _FOURIER},
    **{f"{name}n": functools.partial(_along_axes, f"{name}n") for name in _FOURIER},
    **{name: getattr(_trigonometric, name) for name in _trigonometric.__all__},
}
