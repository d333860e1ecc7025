"""Convolution and correlation."""

from typing import Literal, TypeAlias

from vkops import _dtypes
from vkops._array import Array, ArrayLike
from vkops._core.operands import as_arrays
from vkops._default_dtype import rule_of
from vkops._layout import Shape, ShapeLike, as_axis, as_ints
from vkops._ops.creation import empty
from vkops._ops.data_types import astype
from vkops._ops.manipulation import slice_along
from vkops.signal._fast_convolution import Cut, by_fft

__all__ = ["fftconvolve", "oaconvolve"]

Mode: TypeAlias = Literal["full", "same", "valid"]


def fftconvolve(
    in1: ArrayLike, in2: ArrayLike, mode: Mode = "full", axes: ShapeLike | None = None
) -> Array:
    """The convolution of two arrays of one rank, by FFTs. Integers count as floats.

    Args:
        in1: The first array.
        in2: The second.
        mode: As for `convolve`.
        axes: The axes to convolve along, by default all. The others broadcast.
    """
    return _along_axes("fftconvolve", in1, in2, mode, axes)


def oaconvolve(
    in1: ArrayLike, in2: ArrayLike, mode: Mode = "full", axes: ShapeLike | None = None
) -> Array:
    """The same as `fftconvolve`: both go in blocks where one array is far the longer."""
    return _along_axes("oaconvolve", in1, in2, mode, axes)


def _operands(op: str, in1: ArrayLike, in2: ArrayLike, mode: Mode) -> tuple[Array, Array]:
    x, v = as_arrays(in1, in2)
    if x.ndim != v.ndim:
        raise ValueError(f"{op}: shapes {x.shape} and {v.shape} must have the same dimensionality")
    _check_mode(op, mode)
    return x, v


def _check_mode(op: str, mode: Mode) -> None:
    if mode not in ("full", "same", "valid"):
        raise ValueError(f"{op}: mode must be 'full', 'same' or 'valid', not {mode!r}")


def _cuts(op: str, x: Shape, v: Shape, mode: Mode, axes: ShapeLike) -> dict[int, Cut]:
    """The part of the full convolution that a mode gives."""
    sizes = {axis: (x[axis], v[axis]) for axis in as_ints(axes)}
    if mode == "full":
        return {axis: Cut(0, n + m - 1) for axis, (n, m) in sizes.items()}
    if mode == "same":
        return {axis: Cut((m - 1) // 2, n) for axis, (n, m) in sizes.items()}
    if any(n < m for n, m in sizes.values()) and any(n > m for n, m in sizes.values()):
        raise ValueError(
            f"{op}: For 'valid' mode, one must be at least as large as the other in every "
            f"dimension, but the shapes are {x} and {v}"
        )
    return {axis: Cut(min(n, m) - 1, abs(n - m) + 1) for axis, (n, m) in sizes.items()}


def _in_precision(x: Array, dtype: _dtypes.DType) -> Array:
    """With the precision in which `dtype` is computed. A real array stays real."""
    wide = _dtypes.accumulator_of(dtype)
    return astype(x, wide if x.dtype.kind == "c" else _dtypes.real_dtype(wide), copy=False)


def _along_axes(
    op: str, in1: ArrayLike, in2: ArrayLike, mode: Mode, axes: ShapeLike | None
) -> Array:
    x, v = _operands(op, in1, in2, mode)
    rule = rule_of(x.device)
    if x.ndim == 0:
        return x * v
    if x.size == 0 or v.size == 0:
        return empty(0, rule.real, device=x.device)
    given = range(x.ndim) if axes is None else _as_axes(op, axes, x.ndim)
    # Where either has one element, the convolution is a product that broadcasts.
    spread = [axis for axis in range(x.ndim) if 1 in (x.shape[axis], v.shape[axis])]
    if any(x.shape[k] != v.shape[k] for k in range(x.ndim) if k not in (*given, *spread)):
        raise ValueError(f"{op}: incompatible shapes for in1 and in2: {x.shape} and {v.shape}")
    cuts = _cuts(op, x.shape, v.shape, mode, [axis for axis in given if axis not in spread])
    for axis in spread if mode == "same" else ():
        if x.shape[axis] == 1:
            middle = (v.shape[axis] - 1) // 2
            v = slice_along(v, axis, middle, middle + 1)
    if not cuts:
        return x * v
    dtype = rule.promote_types(rule.floating(x.dtype), rule.floating(v.dtype))
    return by_fft(_in_precision(x, dtype), _in_precision(v, dtype), cuts)


def _as_axes(op: str, axes: ShapeLike, ndim: int) -> list[int]:
    try:
        given = [as_axis(axis, ndim, op) for axis in as_ints(axes)]
    except TypeError:
        raise ValueError(f"{op}: axes must be a scalar or iterable of integers") from None
    if not given or len(set(given)) < len(given):
        raise ValueError(f"{op}: axes cannot be empty, and must be unique, but are {axes}")
    return given
