"""The table of a route: twiddles and chirps, made on the host in more bits, and rounded once."""

import collections
import functools
import math
import threading
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from vkops._array import Array
from vkops._array.host import upload
from vkops._dtypes import DType
from vkops._kernels.fft.routes import Route
from vkops._layout import MAX_BYTES, MAX_REMEMBERED
from vkops._runtime.device import Device
from vkops._tracing import untraced

# A circle has up to 2^CIRCLE_BITS roots, from which elements.glsl derives all others.
CIRCLE_BITS = 10
# The cache keeps so many tables, and beside the latest, so many bytes or twice its own. So a long
# transform and its inverse do not push each other out.
MAX_TABLES = 256
MAX_TABLE_BYTES = 64 << 20
# Each part starts on a cache line.
_ALIGNED = 16

# So many roots are computed in long doubles. Longer transforms' own errors hide those of float64.
_MAX_EXTENDED = 1 << 14

_Values = NDArray[Any]


class _Part(NamedTuple):
    name: str
    size: int
    make: Callable[[], _Values]


def roots(powers: NDArray[np.int64], order: int) -> _Values:
    """exp(-2 pi i powers / order). Whole quarter turns are taken off exactly, in integers."""
    quarters = (8 * powers + order) // (2 * order)
    real: Any = np.longdouble if powers.size <= _MAX_EXTENDED else np.float64
    rest = np.exp((4 * powers - quarters * order).astype(real) / order * np.arccos(real(0)) * -1j)
    result: _Values = rest * np.array([1, -1j, -1, 1j])[quarters % 4]
    return result


def circle_shift(order: int) -> int:
    return max((order - 1).bit_length() - CIRCLE_BITS, 0)


def _twiddles(radices: tuple[int, ...], pairs: int) -> _Values:
    """After transforms of `done` points, leg r of butterfly k finds its own at r * done + k.

    Then come those that join the spectra of a real line's even and odd points.
    """
    parts: list[_Values] = [np.ones(1)]
    done = 1
    for radix in radices:
        parts.append(roots(np.outer(np.arange(1, radix), np.arange(done)).ravel(), done * radix))
        done *= radix
    return np.concatenate([*parts, roots(np.arange(pairs), 2 * pairs)])


def _circle(order: int) -> _Values:
    return np.append(2 * np.pi / order, roots(np.arange(0, order, 1 << circle_shift(order)), order))


def _chirp(length: int) -> _Values:
    return roots(np.arange(length) ** 2 % (2 * length), 2 * length)


def _spectrum(length: int, inputs: int, outputs: int, padded: int) -> _Values:
    """The conjugate of the spectrum of Bluestein's filter, with the inverse transform's scale."""
    chirp = _chirp(length)
    taps = np.zeros(padded, chirp.dtype)
    taps[:outputs] = chirp[:outputs]
    taps[padded - inputs + 1 :] = chirp[inputs - 1 : 0 : -1]
    return np.fft.ifft(taps, out=taps)


def _parts(route: Route) -> Iterator[_Part]:
    order = 1
    for number, (length, schedule, halved) in enumerate(route.passes):
        order *= length
        pairs = length // 2 * halved
        twiddles = functools.partial(_twiddles, schedule.radices, pairs)
        yield _Part(f"twiddles{number}", schedule.length + pairs, twiddles)
        if number:
            size = 2 + (order - 1 >> circle_shift(order))
            yield _Part(f"circle{number}", size, functools.partial(_circle, order))
    if route.padded:
        length = route.chirp[0]
        yield _Part("chirp", length, functools.partial(_chirp, length))
        yield _Part("spectrum", route.padded, lambda: _spectrum(*route.chirp, route.padded))


@functools.lru_cache(maxsize=MAX_REMEMBERED)
def places_of(route: Route) -> dict[str, int]:
    """Where each part of the table starts, and its "end"."""
    places, end = {}, 0
    for name, size, _ in _parts(route):
        places[name] = end
        end += math.ceil(size / _ALIGNED) * _ALIGNED
    return places | {"end": end}


_lock = threading.Lock()
_tables: collections.OrderedDict[tuple[Route, DType, Device], Array] = collections.OrderedDict()


def table_of(route: Route, dtype: DType, device: Device) -> Array:
    """The table. It is an operand of the transform, so a trace keeps it when the cache does not."""
    key = route, dtype, device
    with _lock:
        if key in _tables:
            _tables.move_to_end(key)
            return _tables[key]
    places = places_of(route)
    if (nbytes := places["end"] * dtype.itemsize) > MAX_BYTES:
        raise MemoryError(
            f"an FFT of {route.length} points, which has a large prime factor, needs a table of "
            f"{nbytes} bytes, and the most for one array is {MAX_BYTES}; see next_fast_len"
        )
    values = np.zeros(places["end"], dtype)
    for name, size, make in _parts(route):
        values[places[name] :][:size] = make()
    with untraced():
        table = upload(values, device)
    most = max(MAX_TABLE_BYTES, 2 * nbytes)
    with _lock:
        while len(_tables) >= MAX_TABLES or sum(x.nbytes for x in _tables.values()) > most:
            _tables.popitem(last=False)
        _tables[key] = table
    return table
