"""Recursive (IIR) filters, forwards and in both directions."""

import math
import operator
from typing import Any, Literal, TypeAlias, overload

import numpy as np

from vkops import _dtypes
from vkops._array import Array, ArrayLike
from vkops._core.operands import as_array, device_of
from vkops._default_dtype import rule_of
from vkops._dtypes import DType
from vkops._kernels.signal.precision import digits, rounded, widened
from vkops._layout import as_axis
from vkops._ops.creation import zeros
from vkops._ops.data_types import astype
from vkops._ops.joining import concat
from vkops._ops.manipulation import broadcast_to, moveaxis, reshape
from vkops._ops.matrices import eye
from vkops._runtime.device import Device
from vkops.linalg import pinv
from vkops.signal._coefficients import (
    Values,
    as_taps,
    in_doubles,
    like_kind,
    on_device,
    result_dtype,
    widest,
)
from vkops.signal._extension import extended
from vkops.signal._filters import (
    DIGITS,
    Direct,
    Filter,
    of_polynomials,
    of_sections,
    settled_sections,
    settled_state,
)

__all__ = ["filtfilt", "lfilter", "lfilter_zi", "lfiltic", "sosfilt", "sosfilt_zi", "sosfiltfilt"]

_Pad: TypeAlias = Literal["odd", "even", "constant"] | None
_EXTENSIONS = {"odd": "antireflect", "even": "reflect", "constant": "edge", None: ""}


@overload
def lfilter(b: ArrayLike, a: ArrayLike, x: ArrayLike, axis: int = -1, zi: None = None) -> Array: ...
@overload
def lfilter(
    b: ArrayLike, a: ArrayLike, x: ArrayLike, axis: int = -1, zi: ArrayLike = ...
) -> tuple[Array, Array]: ...
def lfilter(
    b: ArrayLike, a: ArrayLike, x: ArrayLike, axis: int = -1, zi: ArrayLike | None = None
) -> Array | tuple[Array, Array]:
    """The y for which `convolve(a, y)` equals `convolve(b, x)`, along an axis.

    `zi` is the first state of the transposed direct form II. It is shaped like `x`, with
    `max(len(a), len(b)) - 1` along the axis, and its other sizes may be 1. With it, the result is
    y and the last state.
    """
    device = device_of((x, zi, b, a))
    taps, poles = _polynomials("lfilter", b, a, device)
    signal, axis = _lines("lfilter", x, axis, device)
    start = _as_state(zi, device)
    dtype, order = result_dtype(device, signal, taps, poles), max(taps.size, poles.size) - 1
    _refuse_integers("lfilter", signal, taps, poles, start)
    chosen = _filter("lfilter", taps, in_doubles("lfilter", poles), dtype)
    if start is None:
        return moveaxis(_from_rest(chosen, signal, dtype), -1, axis)
    wanted = _shape_with(signal, axis, order)
    if start.ndim != signal.ndim or any(
        size != wanted[k] and (size != 1 or k == axis) for k, size in enumerate(start.shape)
    ):
        raise ValueError(f"lfilter: zi must have shape {wanted}, not {start.shape}")
    y, end = _from_state(chosen, signal, dtype, moveaxis(broadcast_to(start, wanted), axis, -1))
    return moveaxis(y, -1, axis), moveaxis(end, -1, axis)


@overload
def sosfilt(sos: ArrayLike, x: ArrayLike, axis: int = -1, zi: None = None) -> Array: ...
@overload
def sosfilt(
    sos: ArrayLike, x: ArrayLike, axis: int = -1, zi: ArrayLike = ...
) -> tuple[Array, Array]: ...
def sosfilt(
    sos: ArrayLike, x: ArrayLike, axis: int = -1, zi: ArrayLike | None = None
) -> Array | tuple[Array, Array]:
    """A cascade of second-order sections along an axis. Each row of `sos` is `b` and then `a`.

    `zi` has each section's first state, shaped like `x` with 2 along the axis. With it, the result
    is the output and the last state.
    """
    device = device_of((x, zi, sos))
    given, sections = _sections("sosfilt", sos, device)
    signal, axis = _lines("sosfilt", x, axis, device)
    start = _as_state(zi, device)
    _refuse_integers("sosfilt", signal, given, start)
    dtype, chosen = result_dtype(device, signal, given), of_sections(sections, zi is not None)
    if start is None:
        return moveaxis(_from_rest(chosen, signal, dtype), -1, axis)
    wanted = (len(sections), *_shape_with(signal, axis, 2))
    if start.shape != wanted:
        raise ValueError(f"sosfilt: Invalid zi shape: it must be {wanted}, not {start.shape}")
    start = moveaxis(start, (0, axis + 1), (-2, -1))
    flat = reshape(start, (*signal.shape[:-1], 2 * len(sections)))
    y, end = _from_state(chosen, signal, dtype, flat)
    return moveaxis(y, -1, axis), moveaxis(reshape(end, start.shape), (-2, -1), (0, axis + 1))


def filtfilt(
    b: ArrayLike,
    a: ArrayLike,
    x: ArrayLike,
    axis: int = -1,
    padtype: _Pad = "odd",
    padlen: int | None = None,
    method: Literal["pad", "gust"] = "pad",
    irlen: int | None = None,
) -> Array:
    """`lfilter` forwards and then backwards, which squares its gain and shifts no phase.

    Args:
        b: The numerator.
        a: The denominator.
        x: The signal.
        axis: The axis of time.
        padtype: How "pad" extends the signal: mirrored in its end point, mirrored in time, level,
            or not at all.
        padlen: By how many samples; three times the length of `a` or `b` if None.
        method: "pad" starts each pass in its steady state. "gust" starts them so that their order
            matters least (Gustafsson, 1996).
        irlen: For "gust", the length after which the impulse response counts as zero.
    """
    if method not in ("pad", "gust"):
        raise ValueError(f"filtfilt: method must be 'pad' or 'gust', not {method!r}")
    device = device_of((x, b, a))
    taps, poles = _polynomials("filtfilt", b, a, device)
    signal, axis = _lines("filtfilt", x, axis, device)
    dtype, size = result_dtype(device, signal, taps, poles), max(taps.size, poles.size)
    denominator = in_doubles("filtfilt", poles)
    chosen = _filter("filtfilt", in_doubles("filtfilt", taps), denominator, dtype)
    if method == "gust":
        return moveaxis(_gustafsson(chosen, size - 1, signal, dtype, irlen), -1, axis)
    _check_settles("filtfilt", denominator[None], size)
    return moveaxis(both_ways("filtfilt", chosen, size, signal, dtype, padtype, padlen), -1, axis)


def sosfiltfilt(
    sos: ArrayLike, x: ArrayLike, axis: int = -1, padtype: _Pad = "odd", padlen: int | None = None
) -> Array:
    """`sosfilt` forwards and then backwards. The signal is extended as in `filtfilt`."""
    device = device_of((x, sos))
    given, sections = _sections("sosfiltfilt", sos, device)
    signal, axis = _lines("sosfiltfilt", x, axis, device)
    _check_settles("sosfiltfilt", sections[:, 3:])
    size = 2 * len(sections) + 1 - int((sections[:, [2, 5]] == 0).sum(axis=0).min())
    dtype, chosen = result_dtype(device, signal, given), of_sections(sections, False)
    y = both_ways("sosfiltfilt", chosen, size, signal, dtype, padtype, padlen)
    return moveaxis(y, -1, axis)


def lfilter_zi(b: ArrayLike, a: ArrayLike) -> Array:
    """The state of `lfilter` after a long input of ones."""
    device = device_of((b, a))
    taps, poles = _polynomials("lfilter_zi", b, a, device)
    denominator = np.trim_zeros(in_doubles("lfilter_zi", poles), "f")
    if not denominator.size:
        raise ValueError("lfilter_zi: a must have a coefficient that is not zero")
    _check_settles("lfilter_zi", denominator[None], max(taps.size, denominator.size))
    steady = settled_state(in_doubles("lfilter_zi", taps), denominator)
    return on_device(steady, _state_dtype(device, taps, poles), device)


def sosfilt_zi(sos: ArrayLike) -> Array:
    """The state of `sosfilt` after a long input of ones."""
    device = device_of((sos,))
    given = as_taps("sosfilt_zi", sos, device)
    if given.ndim != 2 or given.shape[1] != 6:
        raise ValueError(f"sosfilt_zi: sos must be shape (n_sections, 6), not {given.shape}")
    sections = in_doubles("sosfilt_zi", given)
    _check_settles("sosfilt_zi", sections[:, 3:])
    with digits(DIGITS):
        wide = widened(sections)
        steady = rounded(settled_sections(wide / wide[:, 3:4])).reshape(-1, 2)
    return on_device(steady, _state_dtype(device, given), device)


def lfiltic(b: ArrayLike, a: ArrayLike, y: ArrayLike, x: ArrayLike | None = None) -> Array:
    """The state of `lfilter` after these outputs and inputs, each from the latest backwards."""
    device = device_of((y, x, b, a))
    taps, poles = _polynomials("lfiltic", b, a, device)
    pasts = [as_array(each, device) for each in (y, x) if each is not None]
    if any(past.ndim != 1 for past in pasts):
        raise ValueError(f"lfiltic: y and x must be 1-D, not {[past.shape for past in pasts]}")
    denominator = in_doubles("lfiltic", poles)
    if denominator[0] == 0:
        raise ValueError("lfiltic: the first coefficient of a must not be zero")
    dtype = _state_dtype(device, taps, poles, *pasts)
    state = rest = zeros(max(taps.size, poles.size) - 1, dtype, device=device)
    for past, weights in zip(pasts, (-denominator, in_doubles("lfiltic", taps)), strict=False):
        part = Direct(weights / denominator[0], np.ones(1))
        state = state + _from_state(part, past[: weights.size - 1][::-1], dtype, rest)[1]
    return state


def _polynomials(op: str, b: Any, a: Any, device: Device) -> list[Array | Values]:
    both = [as_taps(op, each, device) for each in (b, a)]
    for name, each in zip("ba", both, strict=True):
        if each.ndim > 1 or each.size == 0:
            raise ValueError(f"{op}: {name} must be 1-D and not empty, not of shape {each.shape}")
    return [each if each.ndim else each[None] for each in both]


def _sections(op: str, sos: Any, device: Device) -> tuple[Array | Values, Values]:
    given = as_taps(op, sos, device)
    if given.ndim not in (1, 2) or given.shape[-1] != 6 or given.size == 0:
        raise ValueError(f"{op}: sos must be shape (n_sections, 6), not {given.shape}")
    sections = in_doubles(op, given).reshape(-1, 6)
    if (sections[:, 3] != 1).any():
        raise ValueError(f"{op}: sos[:, 3] should be all ones")
    return given, sections


def _lines(op: str, x: Any, axis: int, device: Device) -> tuple[Array, int]:
    """The signal with time last, and where that axis was."""
    signal = as_array(x, device)
    axis = as_axis(axis, signal.ndim, op)
    return moveaxis(signal, axis, -1), axis


def _as_state(zi: Any, device: Device) -> Array | None:
    """SciPy's own states are float64, which a device may lack."""
    if type(zi) is np.ndarray and zi.dtype.char in "dD":
        return on_device(zi, widest(zi.dtype, device), device)
    return None if zi is None else as_array(zi, device)


def _refuse_integers(op: str, *operands: Array | Values | None) -> None:
    if all(each is None or each.dtype.kind in "biu" for each in operands):
        raise NotImplementedError(f"{op}: the signal or a coefficient must be floating")


def _shape_with(lines: Array, axis: int, size: int) -> tuple[int, ...]:
    return (*lines.shape[:axis], size, *lines.shape[axis:-1])


def _filter(op: str, b: Array | Values, a: Values, dtype: DType) -> Filter:
    if a[0] == 0:
        raise ValueError(f"{op}: the first coefficient of a must not be zero")
    if isinstance(b, Array) and a.size == 1:
        return Direct(astype(b, _dtypes.accumulator_of(dtype)) / a.item(), np.ones(1))
    return of_polynomials(in_doubles(op, b), a)


def _check_settles(op: str, denominators: Values, size: int = 3) -> None:
    if size < 2:
        raise ValueError(f"{op}: a or b must have at least 2 coefficients")
    finite = denominators[np.isfinite(denominators).all(axis=1)]
    if any(math.fsum(a.real) == math.fsum(a.imag) == 0 for a in finite):
        raise np.linalg.LinAlgError(f"{op}: a filter with a pole at 1 has no steady state")


def _state_dtype(device: Device, *operands: Array | Values) -> DType:
    """A narrow filter's state needs the digits of its coefficients, under either rule."""
    dtype = result_dtype(device, *operands)
    return widest(dtype, device) if any(x.dtype.char in "dDgG" for x in operands) else dtype


def _from_rest(chosen: Filter, x: Array, dtype: DType) -> Array:
    if x.size == 0:
        return astype(x, dtype)
    return astype(chosen(x, _dtypes.accumulator_of(dtype))[0], dtype, copy=False)


def _from_state(chosen: Filter, x: Array, dtype: DType, zi: Array) -> tuple[Array, Array]:
    rule = rule_of(x.device)
    kept = rule.result_type(dtype, zi.dtype)
    dtype = kept if rule.is_numpy else like_kind(dtype, kept)
    if x.size == 0:
        return astype(x, dtype), astype(zi, kept)
    y, end = chosen(x, _dtypes.accumulator_of(dtype), zi)
    assert end is not None
    return astype(y, dtype, copy=False), astype(end, kept, copy=False)


def both_ways(
    op: str,
    chosen: Filter,
    size: int,
    x: Array,
    dtype: DType,
    padtype: _Pad = "odd",
    padlen: int | None = None,
) -> Array:
    """A filter of `size` coefficients along the last axis, forwards and then backwards."""
    if padtype not in tuple(_EXTENSIONS):
        raise ValueError(f"{op}: padtype must be one of {tuple(_EXTENSIONS)}, not {padtype!r}")
    edge = 0 if padtype is None else 3 * size if padlen is None else max(operator.index(padlen), 0)
    length, working = x.shape[-1], _dtypes.accumulator_of(dtype)
    if length <= edge:
        raise ValueError(f"{op}: the length of x must be greater than padlen, which is {edge}")
    if x.size == 0:
        return astype(x, dtype)
    if edge:
        x = x if _dtypes.is_inexact(x.dtype) else astype(x, working)
        x = extended(x, edge, edge, _EXTENSIONS[padtype])
    y = chosen.settled(chosen.settled(x, working)[..., edge:][..., ::-1], working)
    return astype(y[..., edge:][..., ::-1], dtype, copy=False)


def _gustafsson(chosen: Filter, order: int, x: Array, dtype: DType, irlen: int | None) -> Array:
    """The first states are those for which both orders of the passes agree, by least squares."""
    working, exact = _dtypes.accumulator_of(dtype), widest(dtype, x.device)

    def forwards(x: Array) -> Array:
        return _from_rest(chosen, x, working)

    def backwards(x: Array) -> Array:
        return forwards(x[..., ::-1])[..., ::-1]

    y, length = backwards(forwards(x)), x.shape[-1]
    if order == 0 or x.size == 0:
        return astype(y, dtype, copy=False)
    if irlen is not None and operator.index(irlen) < 1:
        raise ValueError(f"filtfilt: irlen must be positive, not {irlen}")
    reach = length if irlen is None or length <= 2 * irlen else irlen
    gap = forwards(backwards(x)) - y
    # A row for each component of the first pass's state: its response, and that filtered backwards.
    silence = zeros((order, reach), exact, device=x.device)
    free = chosen(silence, exact, eye(order, dtype=exact, device=x.device))[0]
    twice = chosen(free[:, ::-1], exact)[0][:, ::-1]
    gaps, effects = [twice - free, (free - twice)[:, ::-1]], [twice, free[:, ::-1]]
    if reach < length:
        gap = concat([gap[..., :reach], gap[..., -reach:]], axis=-1)
        gaps, effects = (
            [concat([head, silence], axis=1), concat([silence, tail], axis=1)]
            for head, tail in (gaps, effects)
        )
    solver = pinv(concat(gaps), rcond=float(_dtypes.finfo(exact).eps))
    change = astype(astype(gap, exact, copy=False) @ solver @ concat(effects), working, copy=False)
    if reach < length:
        head, tail = y[..., :reach] + change[..., :reach], y[..., -reach:] + change[..., reach:]
        return astype(concat([head, y[..., reach:-reach], tail], axis=-1), dtype, copy=False)
    return astype(y + change, dtype, copy=False)
