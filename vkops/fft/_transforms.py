"""Discrete Fourier transforms of complex, real and Hermitian arrays."""

import math
import operator
from collections.abc import Sequence
from typing import Literal, NamedTuple, SupportsIndex, TypeAlias

from vkops import _dtypes
from vkops._array import Array, ArrayLike
from vkops._core.operands import on_one_device
from vkops._default_dtype import rule_of
from vkops._kernels.fft.primitive import transform
from vkops._kernels.fft.routes import Points, stored
from vkops._layout import as_axis, contiguous
from vkops._ops.arguments import delivered
from vkops._ops.data_types import astype

__all__ = [
    "fft",
    "fft2",
    "fftn",
    "hfft",
    "hfft2",
    "hfftn",
    "ifft",
    "ifft2",
    "ifftn",
    "ihfft",
    "ihfft2",
    "ihfftn",
    "irfft",
    "irfft2",
    "irfftn",
    "rfft",
    "rfft2",
    "rfftn",
]

Norm: TypeAlias = Literal["backward", "ortho", "forward"] | None
Sizes: TypeAlias = Sequence[SupportsIndex] | None


class _Kind(NamedTuple):
    """What the last of the axes holds before and after, and whether the exponent is positive."""

    source: Points
    target: Points
    inverse: bool


_FFT = _Kind(Points.COMPLEX, Points.COMPLEX, False)
_IFFT = _Kind(Points.COMPLEX, Points.COMPLEX, True)
_RFFT = _Kind(Points.REAL, Points.HERMITIAN, False)
_IRFFT = _Kind(Points.HERMITIAN, Points.REAL, True)
_HFFT = _Kind(Points.HERMITIAN, Points.REAL, False)
_IHFFT = _Kind(Points.REAL, Points.HERMITIAN, True)


def fft(
    a: ArrayLike,
    n: SupportsIndex | None = None,
    axis: SupportsIndex = -1,
    norm: Norm = None,
    out: Array | None = None,
) -> Array:
    """The discrete Fourier transform along one axis.

    Args:
        a: Real or complex values. Single precision gives complex64, and double complex128.
        n: The length to which the axis is first cut, or padded with zeros.
        axis: The axis to transform.
        norm: Which direction is divided by `n`: "backward", which is the default, or "forward".
            With "ortho", both are divided by its square root.
        out: An array to write the result to, which may be `a`.
    """
    return _transformed("fft", _FFT, a, [_length("fft", n)], [axis], norm, out)


def ifft(
    a: ArrayLike,
    n: SupportsIndex | None = None,
    axis: SupportsIndex = -1,
    norm: Norm = None,
    out: Array | None = None,
) -> Array:
    """The inverse of `fft`, with the same arguments."""
    return _transformed("ifft", _IFFT, a, [_length("ifft", n)], [axis], norm, out)


def rfft(
    a: ArrayLike,
    n: SupportsIndex | None = None,
    axis: SupportsIndex = -1,
    norm: Norm = None,
    out: Array | None = None,
) -> Array:
    """The first `n // 2 + 1` terms of the `fft` of real values. The rest are their conjugates."""
    return _transformed("rfft", _RFFT, a, [_length("rfft", n)], [axis], norm, out)


def irfft(
    a: ArrayLike,
    n: SupportsIndex | None = None,
    axis: SupportsIndex = -1,
    norm: Norm = None,
    out: Array | None = None,
) -> Array:
    """The inverse of `rfft`: `n` real values, which for `m` terms is `2 * (m - 1)` by default.

    The imaginary part of term 0 is ignored, as is that of term `n / 2`.
    """
    return _transformed("irfft", _IRFFT, a, [_length("irfft", n)], [axis], norm, out)


def hfft(
    a: ArrayLike,
    n: SupportsIndex | None = None,
    axis: SupportsIndex = -1,
    norm: Norm = None,
    out: Array | None = None,
) -> Array:
    """The real `fft` of a Hermitian signal whose first half is `a`. `n` is as for `irfft`."""
    return _transformed("hfft", _HFFT, a, [_length("hfft", n)], [axis], norm, out)


def ihfft(
    a: ArrayLike,
    n: SupportsIndex | None = None,
    axis: SupportsIndex = -1,
    norm: Norm = None,
    out: Array | None = None,
) -> Array:
    """The inverse of `hfft`: the first `n // 2 + 1` terms of the `ifft` of real values."""
    return _transformed("ihfft", _IHFFT, a, [_length("ihfft", n)], [axis], norm, out)


def fftn(
    a: ArrayLike, s: Sizes = None, axes: Sizes = None, norm: Norm = None, out: Array | None = None
) -> Array:
    """The discrete Fourier transform along several axes.

    Args:
        a: Real or complex values.
        s: For each of the axes, the length to which it is first cut or padded; -1 keeps it.
        axes: By default all, or the last `len(s)`. One that is repeated is transformed again.
        norm: As for `fft`, with the product of the lengths.
        out: An array to write the result to, which may be `a`.
    """
    return _transformed("fftn", _FFT, a, s, axes, norm, out)


def ifftn(
    a: ArrayLike, s: Sizes = None, axes: Sizes = None, norm: Norm = None, out: Array | None = None
) -> Array:
    """The inverse of `fftn`, with the same arguments."""
    return _transformed("ifftn", _IFFT, a, s, axes, norm, out)


def rfftn(
    a: ArrayLike, s: Sizes = None, axes: Sizes = None, norm: Norm = None, out: Array | None = None
) -> Array:
    """`rfft` along the last of the axes, and then `fft` along the others."""
    return _transformed("rfftn", _RFFT, a, s, axes, norm, out)


def irfftn(
    a: ArrayLike, s: Sizes = None, axes: Sizes = None, norm: Norm = None, out: Array | None = None
) -> Array:
    """The inverse of `rfftn`. `s` is the result's shape along the axes."""
    return _transformed("irfftn", _IRFFT, a, s, axes, norm, out)


def hfftn(
    a: ArrayLike, s: Sizes = None, axes: Sizes = None, norm: Norm = None, out: Array | None = None
) -> Array:
    """SciPy's `fft` along all but the last of the axes, and then `hfft` along that."""
    return _transformed("hfftn", _HFFT, a, s, axes, norm, out)


def ihfftn(
    a: ArrayLike, s: Sizes = None, axes: Sizes = None, norm: Norm = None, out: Array | None = None
) -> Array:
    """The inverse of `hfftn`."""
    return _transformed("ihfftn", _IHFFT, a, s, axes, norm, out)


def fft2(
    a: ArrayLike,
    s: Sizes = None,
    axes: Sizes = (-2, -1),
    norm: Norm = None,
    out: Array | None = None,
) -> Array:
    """`fftn`, by default along the last two axes."""
    return _transformed("fft2", _FFT, a, s, axes, norm, out)


def ifft2(
    a: ArrayLike,
    s: Sizes = None,
    axes: Sizes = (-2, -1),
    norm: Norm = None,
    out: Array | None = None,
) -> Array:
    """`ifftn`, by default along the last two axes."""
    return _transformed("ifft2", _IFFT, a, s, axes, norm, out)


def rfft2(
    a: ArrayLike,
    s: Sizes = None,
    axes: Sizes = (-2, -1),
    norm: Norm = None,
    out: Array | None = None,
) -> Array:
    """`rfftn`, by default along the last two axes."""
    return _transformed("rfft2", _RFFT, a, s, axes, norm, out)


def irfft2(
    a: ArrayLike,
    s: Sizes = None,
    axes: Sizes = (-2, -1),
    norm: Norm = None,
    out: Array | None = None,
) -> Array:
    """`irfftn`, by default along the last two axes."""
    return _transformed("irfft2", _IRFFT, a, s, axes, norm, out)


def hfft2(
    a: ArrayLike,
    s: Sizes = None,
    axes: Sizes = (-2, -1),
    norm: Norm = None,
    out: Array | None = None,
) -> Array:
    """`hfftn`, by default along the last two axes."""
    return _transformed("hfft2", _HFFT, a, s, axes, norm, out)


def ihfft2(
    a: ArrayLike,
    s: Sizes = None,
    axes: Sizes = (-2, -1),
    norm: Norm = None,
    out: Array | None = None,
) -> Array:
    """`ihfftn`, by default along the last two axes."""
    return _transformed("ihfft2", _IHFFT, a, s, axes, norm, out)


def _length(op: str, n: SupportsIndex | None) -> int | None:
    if n is not None and operator.index(n) < 1:
        raise ValueError(f"{op}: Invalid number of FFT data points ({n}) specified")
    return None if n is None else operator.index(n)


def _steps(
    op: str, kind: _Kind, x: Array, s: Sequence[SupportsIndex | None] | None, axes: Sizes
) -> list[tuple[int, int]]:
    """Each axis with the length of its transform."""
    if axes is None:
        axes = range(x.ndim) if s is None else range(-len(s), 0)
    if s is not None and len(s) != len(axes):
        raise ValueError(f"{op}: s and axes have different lengths, {len(s)} and {len(axes)}")
    steps = []
    for place, given in enumerate(axes):
        axis, n = as_axis(given, x.ndim, op), None if s is None else s[place]
        length = x.shape[axis] if n is None or operator.index(n) == -1 else operator.index(n)
        if n is None and kind.source is Points.HERMITIAN and place == len(axes) - 1:
            length = 2 * (length - 1)
        _length(op, length)
        steps.append((axis, operator.index(length)))
    return steps


def _scale(op: str, norm: Norm, inverse: bool, length: int) -> float:
    if norm not in (None, "backward", "ortho", "forward"):
        raise ValueError(f'{op}: Invalid norm value {norm!r}; use "backward", "ortho" or "forward"')
    if norm == "ortho":
        return 1 / math.sqrt(length)
    return 1 / length if (norm == "forward") != inverse else 1.0


def _check_size(kind: _Kind, x: Array, steps: list[tuple[int, int]], dtype: _dtypes.DType) -> None:
    """Refuses a result that is too large before any axis is transformed."""
    *others, (axis, length) = steps
    own = [(axis, stored(length, kind.target))]
    dtype = _dtypes.promote_types(dtype, _dtypes.complex64)
    if kind.target is Points.REAL:
        sizes, dtype = dict(others + own), _dtypes.real_dtype(dtype)
    else:
        sizes = dict(own + others[::-1])
    contiguous(tuple(sizes.get(each, n) for each, n in enumerate(x.shape)), dtype)


def _transformed(
    op: str,
    kind: _Kind,
    a: ArrayLike,
    s: Sequence[SupportsIndex | None] | None,
    axes: Sizes,
    norm: Norm,
    out: Array | None,
) -> Array:
    x = on_one_device(a, *([out] if isinstance(out, Array) else []))[0]
    steps, given = _steps(op, kind, x, s, axes), x.dtype
    if kind.source is Points.REAL and given.kind == "c":
        raise TypeError(f"{op}: the input must be real, not {given}")
    if not steps:
        if kind.source is not Points.COMPLEX:
            raise IndexError(f"{op}: there must be at least one axis to transform")
        return delivered(op, x, out) if out is not None else x.copy()
    dtype = _dtypes.accumulator_of(rule_of(x.device).floating(given))
    if kind.source is Points.HERMITIAN and len(steps) == 1:
        dtype = _dtypes.promote_types(dtype, _dtypes.complex64)
    if s is not None and len(steps) > 1:
        _check_size(kind, x, steps, dtype)
    x = x if dtype == given else astype(x, dtype)

    # The last axis has the kind's own transform. Real points are the first to go or last to come.
    ends_real = kind.target is Points.REAL
    own = len(steps) - 1 if ends_real else 0
    for place, (axis, length) in enumerate(steps if ends_real else steps[::-1]):
        source, target = kind[:2] if place == own else _FFT[:2]
        source = source if x.dtype.kind == "c" else Points.REAL
        scale = _scale(op, norm, kind.inverse, length)
        x = transform(x, length, axis, source, target, kind.inverse, scale)
    if ends_real and len(steps) == 1 and _dtypes.is_narrow(given):
        x = astype(x, given)
    return delivered(op, x, out)
