"""How a filter runs along the last axis, from the state of SciPy's transposed direct form II."""

import functools
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple, TypeAlias

import numpy as np

from vkops._array import Array
from vkops._dtypes import DType, finfo, float64
from vkops._kernels.signal.polyphase import POLYPHASE
from vkops._kernels.signal.precision import Wide, digits, rounded, widened
from vkops._kernels.signal.recursion import run
from vkops._kernels.signal.systems import MAX_ORDER, System, cascade, realized, steady_state
from vkops._ops.creation import zeros
from vkops._ops.data_types import astype
from vkops._ops.elementwise.choice import nan_to_num, where
from vkops._ops.elementwise.representation import isfinite
from vkops._ops.joining import concat
from vkops._ops.manipulation import reshape
from vkops._ops.matrices import eye
from vkops._runtime.device import Device
from vkops.signal._coefficients import Values, in_doubles, on_device, widest

# Finding a basis loses twice the digits by which the direct form is ill-conditioned.
DIGITS = 250
DIGITS_PER_SECTION = 24
MAX_FILTERS = 128
# The sections in one pass over the signal, and the most that are multiplied out.
GROUP = 8
MAX_MERGED = 16
# A cascade is fragile if its later sections amplify the rounding of earlier ones by more than this.
MAX_NOISE_GAIN = 32
# Up to this order a filter is always one system, whose tables are quick to make.
QUICK_ORDER = 64
# Past this order a transition matrix is too large to square, and blocks go one after another.
MAX_DOUBLED = 1024

Filtered: TypeAlias = tuple[Array, Array | None]


class Stage(NamedTuple):
    """A system, and its state after a long input of ones to the first stage."""

    system: System
    steady: Values


@dataclass(frozen=True)
class Cascade:
    """Systems of low order, one after another. A fragile cascade runs in double precision."""

    stages: tuple[Stage, ...]
    is_fragile: bool = False

    def __call__(self, x: Array, dtype: DType, zi: Array | None = None) -> Filtered:
        exact = widest(dtype, x.device)
        dtype, ends, first = exact if self.is_fragile else dtype, [], 0
        for system, _ in self.stages:
            if zi is None:
                (x,) = run(system, x, dtype)
                continue
            enter, leave = (_finite(each.T, exact, x.device) for each in system.bases)
            start = astype(zi[..., first : (first := first + system.order)], exact, copy=False)
            x, end = run(system, x, dtype, astype(start @ enter, dtype, copy=False))
            ends.append(astype(end, exact, copy=False) @ leave)
        return x, None if zi is None else concat(ends, axis=-1) if ends[1:] else ends[0]

    def settled(self, x: Array, dtype: DType) -> Array:
        """The output if the input had always had its first value."""
        dtype = widest(dtype, x.device) if self.is_fragile else dtype
        first = astype(x[..., :1], dtype, copy=False)
        for system, steady in self.stages:
            x, _ = run(system, x, dtype, first * on_device(steady, dtype, x.device))
        return x


@dataclass(frozen=True)
class Direct:
    """An FIR filter, and then the recursion of `a`, if there is one. `a[0]` is 1."""

    b: Array | Values
    a: Values

    def __call__(self, x: Array, dtype: DType, zi: Array | None = None) -> Filtered:
        if self.a.size > 1:
            # The recursion amplifies the rounding of the sums.
            dtype = widest(dtype, x.device)
        length, b = x.shape[-1], on_device(self.b, dtype, x.device)
        y, end = _convolved(x, b, 0, length), None
        if zi is not None:
            zi, order = astype(zi, dtype, copy=False), zi.shape[-1]
            end = _convolved(x, b, length, order)
            y[..., :order] += zi[..., :length]
            end[..., : max(order - length, 0)] += zi[..., length:]
        if self.a.size > 1:
            y, left = _all_pole(self.a, y, end is not None)
            if end is not None and left is not None:
                end[..., : left.shape[-1]] += left
        return y, end

    def settled(self, x: Array, dtype: DType) -> Array:
        """The output if the input had always had its first value."""
        steady = settled_state(in_doubles("filtfilt", self.b), self.a)
        exact = widest(dtype, x.device)
        return self(x, dtype, astype(x[..., :1], exact) * on_device(steady, exact, x.device))[0]


Filter: TypeAlias = Cascade | Direct


def _convolved(x: Array, h: Array, first: int, count: int) -> Array:
    return POLYPHASE(x, h, up=1, down=1, offset=first, count=count)


def _finite(values: Values, dtype: DType, device: Device) -> Array:
    """With the greatest number for any that overflows, so that zeros stay zero."""
    most = float(finfo(dtype).max)
    parts = np.clip(np.ascontiguousarray(values).view(float), -most, most)
    return on_device(parts.view(values.dtype), dtype, device)


def _in_rows(x: Array, width: int) -> Array:
    """The last axis cut into rows, of which zeros fill the last."""
    *lines, length = x.shape
    if missing := -length % width:
        x = concat([x, zeros((*lines, missing), x.dtype, device=x.device)], axis=-1)
    return reshape(x, (*lines, (length + missing) // width, width))


def _joined(rows: Array, length: int) -> Array:
    return reshape(rows, (*rows.shape[:-2], -1))[..., :length]


def _all_pole(a: Values, x: Array, ends: bool) -> Filtered:
    """The recursion alone, from rest. With `ends`, also its last state, less any final zeros."""
    lags, (*lines, length) = np.flatnonzero(a), x.shape
    a, step = a[: max(lags[-1], 1) + 1], int(np.gcd.reduce(lags))
    if step > 1:
        # A comb filter is one of low order on every so many samples.
        y = _joined(_all_pole(a[::step], _in_rows(x, step).mT, False)[0].mT, length)
    elif (response := _tame_response(a, x.dtype)) is not None:
        y = _in_direct_form(a, response[:length], x)
    else:
        rest = zeros((*lines, a.size - 1), x.dtype, device=x.device) if ends else None
        return _of_polynomials((1.0,), tuple(a.tolist()))(x, x.dtype, rest)
    return y, _convolved(y, on_device(-a, x.dtype, x.device), length, a.size - 1) if ends else None


def _tame_response(a: Values, dtype: DType) -> Values | None:
    """The start of the impulse response, if a basis is slow to find and the filter needs none."""
    order = a.size - 1
    if order <= QUICK_ORDER:
        return None
    lags, response = np.flatnonzero(a)[1:], np.zeros(2 * order, a.dtype)
    weights, response[order] = -a[lags], 1
    with np.errstate(all="ignore"):
        for time in range(order + 1, 2 * order):
            response[time] = weights @ response[time - lags]
        condition = np.abs(a).sum() * np.abs(response).sum()
    if condition < (most := float(finfo(dtype).eps) ** -0.3):
        return response[order:]
    if order > MAX_ORDER:
        raise ValueError(
            f"lfilter: past order {MAX_ORDER} the denominator must be well conditioned, but its "
            f"condition is {condition:.1e}, and the most is {most:.1e}; use sosfilt"
        )
    return None


def _in_direct_form(a: Values, response: Values, x: Array) -> Array:
    """Each block, with what the one before leaves, is convolved with the impulse response.

    A step of iterative refinement then undoes the rounding of that.
    """
    block, length = response.size, x.shape[-1]
    h, taps = (on_device(each, x.dtype, x.device) for each in (response, a))

    def left_by(blocks: Array) -> Array:
        return -_convolved(_convolved(blocks, h, 0, block), taps, block, block)

    @functools.cache
    def power(reach: int) -> Array:
        if reach == 1:
            return left_by(eye(block, dtype=x.dtype, device=x.device))
        return nan_to_num(power(reach // 2) @ power(reach // 2))

    def solved(x: Array) -> Array:
        blocks = _in_rows(x, block)
        if block > MAX_DOUBLED or blocks.shape[-2] == 1:
            parts = [blocks[..., :1, :]]
            for row in range(1, blocks.shape[-2]):
                parts.append(blocks[..., row : row + 1, :] + left_by(parts[-1]))
            blocks = concat(parts, axis=-2)
        else:
            # Recursive doubling (Kogge and Stone, 1973).
            for reach in (1 << k for k in range((blocks.shape[-2] - 1).bit_length())):
                later = blocks[..., reach:, :] + blocks[..., :-reach, :] @ power(reach)
                blocks = concat([blocks[..., :reach, :], later], axis=-2)
        return _joined(_convolved(blocks, h, 0, block), length)

    y = solved(x)
    correction = solved(x - _convolved(y, taps, 0, length))
    return y + where(isfinite(correction), correction, 0)


def _normalized(b: Values, a: Values) -> tuple[Wide, Wide]:
    both = np.zeros((2, max(b.size, a.size)), np.result_type(b, a))
    both[0, : b.size], both[1, : a.size] = b, a
    wide = widened(both)
    wide = wide / wide[1, :1]
    return wide[0], wide[1]


def settled_state(b: Values, a: Values) -> Values:
    """SciPy's state after a long input of ones."""
    with digits(DIGITS):
        return rounded(steady_state(*_normalized(b, a)))


def of_polynomials(b: Values, a: Values) -> Filter:
    """The filter b / a, from doubles."""
    order = max(b.size, a.size) - 1
    # Zeros may cancel a resonance, which would swamp the state of the poles alone.
    is_wild = QUICK_ORDER < a.size - 1 <= MAX_ORDER and _tame_response(a / a[0], float64) is None
    if a.size == 1 or order > (MAX_ORDER if is_wild else QUICK_ORDER):
        return Direct(b / a[0], a / a[0])
    return _of_polynomials(tuple(b.tolist()), tuple(a.tolist()))


@functools.lru_cache(maxsize=MAX_FILTERS)
def _of_polynomials(b: tuple[complex, ...], a: tuple[complex, ...]) -> Cascade:
    with digits(DIGITS):
        return _single(*_normalized(np.array(b), np.array(a)))


def _single(b: Wide, a: Wide) -> Cascade:
    system = realized(b, a)
    return Cascade((Stage(system, rounded(system.enter @ steady_state(b, a))),))


def of_roots(zeros: Values, poles: Values, gain: complex, dtype: DType) -> Filter:
    """The filter with these roots, multiplied out exactly. For a real dtype they come in pairs."""
    size = max(len(zeros), len(poles)) + 1
    if size > MAX_ORDER + 1:
        raise ValueError(f"a dlti may have {MAX_ORDER} poles or zeros, not {size - 1}")
    with digits(DIGITS + DIGITS_PER_SECTION * size // 2):
        both = widened(np.zeros((2, size)))
        both[:, 0] = widened(np.array([gain, 1.0]))
        for row, roots in zip(both, (zeros, poles), strict=True):
            for root in widened(np.asarray(roots, complex)):
                row[1:] -= row[:-1] * root
        if dtype.kind != "c":
            both = np.array([[value.real for value in row] for row in both])
        return _single(*both)


def settled_sections(sos: Wide) -> Wide:
    """SciPy's state of each section, after a long input of ones to the first."""
    level, states = np.array([Decimal(1)]), []
    for b, a in sos.reshape(-1, 2, 3):
        states.append(steady_state(b, a) * level)
        level = level * b.sum() / a.sum()
    return np.array(states)


def of_sections(sos: Values, keeps_state: bool) -> Cascade:
    """A cascade of second-order sections. Without `keeps_state`, it may have other states."""
    return _of_sections(tuple(sos.ravel().tolist()), keeps_state)


@functools.lru_cache(maxsize=MAX_FILTERS)
def _of_sections(coefficients: tuple[complex, ...], keeps_state: bool) -> Cascade:
    given = np.reshape(coefficients, (-1, 6))
    sos, (levels, is_fragile) = widened(given), _levels(given)
    if is_fragile and not keeps_state and len(sos) <= MAX_MERGED:
        with digits(DIGITS + DIGITS_PER_SECTION * len(sos)):
            b, a = (functools.reduce(np.convolve, half) for half in (sos[:, :3], sos[:, 3:]))
            return _single(b, a)
    with digits(DIGITS):
        gains = [Decimal(2) ** level for level in levels]
        systems = [
            realized(row[:3] * (before / after), row[3:], after)
            for row, (before, after) in zip(sos, itertools.pairwise(gains), strict=True)
        ]
        steady, stages = settled_sections(sos), []
        for first in range(0, len(sos), GROUP):
            system = cascade(systems[first : first + GROUP])
            stages.append(Stage(system, rounded(system.enter @ steady[first:][:GROUP].ravel())))
    return Cascade(tuple(stages), is_fragile)


def _levels(sos: Values) -> tuple[Sequence[int], bool]:
    """The binary logarithm of the peak gain up to each section, and whether it is fragile.

    SciPy puts all of a narrow filter's gain, which may be 1e-50, in the first section. So signals
    between sections are divided by their level. At both ends that is 0.
    """
    if not np.isfinite(sos).all():
        return [0] * (len(sos) + 1), False
    poles = np.concatenate([np.roots(a) for a in sos[:, 3:]])
    angles = np.concatenate([np.angle(poles), np.linspace(-np.pi, np.pi, 33)])
    delays = np.exp(-1j * angles) / (np.abs(poles).max(initial=1) * (1 + 2**-20))
    sizes = np.abs(sos.reshape(-1, 2, 3) @ delays ** np.arange(3)[:, None])
    logs = np.log2(np.clip(sizes, np.finfo(float).tiny, None))
    gains = np.cumsum(logs[:, 0] - logs[:, 1], axis=0)
    peaks, rests = gains.max(axis=1), (gains[-1] - gains).max(axis=1)
    is_fragile = (peaks + rests).max() - peaks[-1] > np.log2(MAX_NOISE_GAIN)
    # A section whose numerator is zero has no level, but its state still has a response.
    levels = np.where(np.cumprod(sos[:, :3].any(axis=1)), np.rint(peaks), 0)
    return [0, *map(int, levels[:-1]), 0], bool(is_fragile)
