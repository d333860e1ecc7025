"""Discrete cosine and sine transforms (DCT and DST), with SciPy's signatures.

Each is one FFT between two elementwise steps, so it has that FFT's gradient. A sine transform of
type 2, 3 or 4 is the cosine transform with one side reversed, and the other's signs alternating.
"""

import math
import operator
from collections.abc import Sequence

from vkops import _dtypes
from vkops._array import Array, ArrayLike
from vkops._core.operands import as_array
from vkops._default_dtype import rule_of
from vkops._kernels.fft.phasors import COMPLEX, phasors
from vkops._layout import ShapeLike, as_axis
from vkops._ops.creation import ascontiguousarray, empty, zeros_like
from vkops._ops.data_types import astype
from vkops._ops.elementwise.representation import negative
from vkops._ops.joining import concat
from vkops._ops.padding import pad
from vkops.fft._scipy_arguments import lengths_and_axes
from vkops.fft._transforms import Norm, fft, hfft, ihfft, rfft

__all__ = ["dct", "dctn", "dst", "dstn", "idct", "idctn", "idst", "idstn"]

_ROOT_2 = math.sqrt(2)
# For each norm, the power of the period that divides a forward transform.
_POWERS: dict[Norm, float] = {None: 0, "backward": 0, "ortho": 0.5, "forward": 1}


def dct(
    x: ArrayLike,
    type: int = 2,
    n: int | None = None,
    axis: int = -1,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
) -> Array:
    """The discrete cosine transform of type 1, 2, 3 or 4, along one axis.

    Type 2 is `y[k] = 2 * sum(x[j] * cos(pi * k * (2 * j + 1) / (2 * n)))`. The parts of complex
    numbers are transformed separately.

    Args:
        x: The values.
        type: Which symmetry the ends have.
        n: The length to which the axis is first cut, or padded with zeros.
        axis: The axis to transform.
        norm: Which direction is scaled: "backward", the default, or "forward"; "ortho" for both.
        overwrite_x: Ignored; `x` never changes.
        workers: Ignored.
        orthogonalize: Whether to weigh the ends so that the rows of the matrix are orthogonal.
            By default, whether `norm` is "ortho".
    """
    return _along_axis("dct", as_array(x), type, n, axis, norm, orthogonalize)


def idct(
    x: ArrayLike,
    type: int = 2,
    n: int | None = None,
    axis: int = -1,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
) -> Array:
    """The inverse of `dct` with the same arguments."""
    return _along_axis("idct", as_array(x), type, n, axis, norm, orthogonalize)


def dst(
    x: ArrayLike,
    type: int = 2,
    n: int | None = None,
    axis: int = -1,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
) -> Array:
    """The discrete sine transform of type 1, 2, 3 or 4, with the arguments of `dct`.

    Type 2 is `y[k] = 2 * sum(x[j] * sin(pi * (k + 1) * (2 * j + 1) / (2 * n)))`.
    """
    return _along_axis("dst", as_array(x), type, n, axis, norm, orthogonalize)


def idst(
    x: ArrayLike,
    type: int = 2,
    n: int | None = None,
    axis: int = -1,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
) -> Array:
    """The inverse of `dst` with the same arguments."""
    return _along_axis("idst", as_array(x), type, n, axis, norm, orthogonalize)


def dctn(
    x: ArrayLike,
    type: int = 2,
    s: ShapeLike | None = None,
    axes: ShapeLike | None = None,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
) -> Array:
    """`dct` along each of `axes`, at the lengths `s`. By default: all, or the last `len(s)`."""
    return _along_axes("dctn", as_array(x), type, s, axes, norm, orthogonalize)


def idctn(
    x: ArrayLike,
    type: int = 2,
    s: ShapeLike | None = None,
    axes: ShapeLike | None = None,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
) -> Array:
    """The inverse of `dctn` with the same arguments."""
    return _along_axes("idctn", as_array(x), type, s, axes, norm, orthogonalize)


def dstn(
    x: ArrayLike,
    type: int = 2,
    s: ShapeLike | None = None,
    axes: ShapeLike | None = None,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
) -> Array:
    """`dst` along each of `axes`, at the lengths `s`. By default: all, or the last `len(s)`."""
    return _along_axes("dstn", as_array(x), type, s, axes, norm, orthogonalize)


def idstn(
    x: ArrayLike,
    type: int = 2,
    s: ShapeLike | None = None,
    axes: ShapeLike | None = None,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
) -> Array:
    """The inverse of `dstn` with the same arguments."""
    return _along_axes("idstn", as_array(x), type, s, axes, norm, orthogonalize)


def _along_axis(
    op: str, x: Array, type: int, n: int | None, axis: int, norm: Norm, orthogonalize: bool | None
) -> Array:
    along = as_axis(axis, x.ndim, op)
    length = x.shape[along] if n is None else operator.index(n)
    return _transformed(op, x, type, [length], [along], norm, orthogonalize)


def _along_axes(
    op: str,
    x: Array,
    type: int,
    s: ShapeLike | None,
    axes: ShapeLike | None,
    norm: Norm,
    orthogonalize: bool | None,
) -> Array:
    return _transformed(op, x, type, *lengths_and_axes(op, x.shape, s, axes), norm, orthogonalize)


def _transformed(
    op: str,
    x: Array,
    type: int,
    lengths: Sequence[int],
    axes: Sequence[int],
    norm: Norm,
    orthogonalize: bool | None,
) -> Array:
    """The transform that `op` names."""
    if operator.index(type) not in _BY_TYPE:
        raise ValueError(f"{op}: type must be 1, 2, 3 or 4, not {type}")
    if norm not in _POWERS:
        raise ValueError(f"{op}: norm must be 'backward', 'ortho' or 'forward', not {norm!r}")
    sine, power = "dst" in op, _POWERS[norm]
    if op.startswith("i"):
        type, power = {2: 3, 3: 2}.get(type, type), 1 - power
    least = 2 if type == 1 and not sine else 1
    if any(n < least for n in lengths):
        raise ValueError(f"{op}: invalid number of data points, {lengths}; the least is {least}")
    is_orthogonal = norm == "ortho" if orthogonalize is None else bool(orthogonalize)

    def of_real(y: Array) -> Array:
        for n, axis in zip(lengths, axes, strict=True):
            period = 2 * n + (0 if type != 1 else 2 if sine else -2)
            along = _Axis(axis, y.ndim)
            y = _BY_TYPE[type](along.resized(y, n), along, sine, period**-power, is_orthogonal)
        return y

    dtype = rule_of(x.device).floating(x.dtype)
    x = astype(x, _dtypes.accumulator_of(dtype), copy=not axes)
    return COMPLEX(of_real(x.real), of_real(x.imag)) if dtype.kind == "c" else of_real(x)


class _Axis:
    """The axis of a transform, which stays in its place. `x[along[1:]]` slices it."""

    def __init__(self, axis: int, ndim: int) -> None:
        self.axis, self._later = axis, ndim - 1 - axis

    def __getitem__(self, part: slice) -> tuple[slice, ...]:
        return (*(slice(None),) * self.axis, part)

    def resized(self, x: Array, n: int) -> Array:
        if (lack := n - x.shape[self.axis]) <= 0:
            return x[self[:n]]
        return pad(x, [(0, lack * (axis == self.axis)) for axis in range(x.ndim)])

    def joined(self, *pieces: Array) -> Array:
        return concat(pieces, axis=self.axis)

    def spread(self, table: Array) -> Array:
        return table.reshape(-1, *(1,) * self._later)

    def reversed(self, x: Array, wanted: bool = True) -> Array:
        return x[self[::-1]] if wanted else x

    def folded(self, x: Array, negates: bool) -> Array:
        """The even elements, and then the odd ones backwards (Makhoul, 1980)."""
        odd = self.reversed(x[self[1::2]])
        return self.joined(x[self[::2]], -odd if negates else odd)

    def unfolded(self, even: Array, odd: Array, negates: bool) -> Array:
        """Undoes `folded`, given its two pieces."""
        if even.shape == odd.shape and not self._later:
            # One launch that writes neighbours is faster than two that skip every other.
            pairs = COMPLEX(even, self.reversed(-odd if negates else odd))
            return ascontiguousarray(pairs).view(even.dtype)
        shape = [*even.shape]
        shape[self.axis] += odd.shape[self.axis]
        result = empty(shape, even.dtype, device=even.device)
        result[self[::2]] = even
        if negates:
            negative(self.reversed(odd), out=result[self[1::2]])
        else:
            result[self[1::2]] = self.reversed(odd)
        return result


def _first(x: Array, along: _Axis, sine: bool, scale: float, is_orthogonal: bool) -> Array:
    """The real FFT of a whole period. Methods that take half of it lose accuracy as n grows."""
    if sine:
        zero = zeros_like(x[along[:1]])
        period = along.joined(zero, x, zero, -along.reversed(x))
        return rfft(period, axis=along.axis).imag[along[1:-1]] * -scale
    ends = along[:: x.shape[along.axis] - 1]
    period = along.joined(x, x[along[-2:0:-1]])
    if is_orthogonal:
        period[ends] *= _ROOT_2
    result = rfft(period, axis=along.axis).real * scale
    if is_orthogonal:
        result[ends] /= _ROOT_2
    return result


def _second(x: Array, along: _Axis, sine: bool, scale: float, is_orthogonal: bool) -> Array:
    """A real FFT of length n, each of whose results, turned, holds two (Makhoul, 1980)."""
    n = x.shape[along.axis]
    turns = phasors(n // 2 + 1, 0, math.pi / (2 * n), 2 * scale, x)
    if is_orthogonal:
        turns[0] = _ROOT_2 * scale
    pairs = ihfft(along.folded(x, sine), n, along.axis, "forward") * along.spread(turns)
    low, high = pairs.real, pairs.imag[along[1 : (n + 1) // 2]]
    low, high = (high, low) if sine else (low, high)
    return along.joined(low, along.reversed(high))


def _third(x: Array, along: _Axis, sine: bool, scale: float, is_orthogonal: bool) -> Array:
    """The steps of type 2, backwards."""
    x, n = along.reversed(x, sine), x.shape[along.axis]
    half = (n + 1) // 2
    turns = phasors(n // 2 + 1, 0, -math.pi / (2 * n), scale, x)
    if is_orthogonal:
        turns[0] = _ROOT_2 * scale
    high = along.joined(zeros_like(x[along[:1]]), along.reversed(x[along[half:]]))
    pairs = COMPLEX(x[along[: n // 2 + 1]], high) * along.spread(turns)
    folded = hfft(pairs, n, along.axis)
    return along.unfolded(folded[along[:half]], folded[along[half:]], sine)


def _fourth(x: Array, along: _Axis, sine: bool, scale: float, is_orthogonal: bool) -> Array:
    """For an even n, a complex FFT of length n / 2 between two turns."""
    n = x.shape[along.axis]
    if n % 2:
        return _fourth_of_odd_length(x, along, sine, scale)
    x = along.reversed(x, sine)
    # Each turn is offset by an eighth of a circle, since small angles are rounded less.
    before = along.spread(phasors(n // 2, (1 - n) / 4, -math.pi / n, 1, x))
    after = along.spread(phasors(n // 2, -n / 4, -math.pi / n, 2 * scale, x))
    pairs = fft(COMPLEX(x[along[::2]], x[along[::-2]]) * before, axis=along.axis) * after
    return along.unfolded(pairs.imag, pairs.real, sine)


def _fourth_of_odd_length(x: Array, along: _Axis, sine: bool, scale: float) -> Array:
    """A real FFT of length n. Alternating signs move its frequencies by n / 2, to the halves."""
    n = x.shape[along.axis]
    folded = along.folded(x, not sine)
    negative(folded[along[1::2]], out=folded[along[1::2]])
    turns = phasors(n // 2 + 1, -n / 2, -math.pi / (2 * n), 2 * scale, x)
    pairs = rfft(folded, axis=along.axis) * along.spread(turns)
    low, high = (pairs.imag, pairs.real) if sine else (pairs.real, pairs.imag)
    return along.joined(along.reversed(low[along[1:]]), high)


_BY_TYPE = {1: _first, 2: _second, 3: _third, 4: _fourth}
