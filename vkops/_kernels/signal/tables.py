"""The table of a system: its responses within a block, and powers of its transition matrix."""

import functools
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from vkops._array import Array
from vkops._array.host import upload
from vkops._dtypes import DType, finfo
from vkops._kernels.signal.precision import Wide, digits, exponent_of, rounded, widened
from vkops._kernels.signal.systems import POWER_DIGITS, System
from vkops._layout import ceil_div
from vkops._runtime.device import Device
from vkops._tracing import untraced

# The samples in a block, and the states that one step of the scan's next level stands for.
BLOCK_BITS, RADIX_BITS = 6, 4
BLOCK, RADIX = 1 << BLOCK_BITS, 1 << RADIX_BITS
MAX_TABLES = 256


class Places(NamedTuple):
    """Where the parts start, after the impulse response. Matrices lie by columns.

    Attributes:
        order: The components of the state.
        reach: For each sample of a block, the state that it leaves at the block's end.
        observe: For each component of the state, its free response.
        last: The transition over a line's last block, which may be short.
        powers: The transition over one step of each level of the scan.
        factors: The factors of entries that are too large, or 0 if there are none.
    """

    order: int
    reach: int
    observe: int
    last: int
    powers: int
    factors: int


def table_of(
    system: System, length: int, ends: bool, dtype: DType, device: Device
) -> tuple[Array, Places]:
    """The table for lines of this length. With `ends`, it serves for their last states too."""
    levels = max(ceil_div((ceil_div(length, BLOCK) - 1).bit_length(), RADIX_BITS), 1)
    return _table(system, levels, (length - 1) % BLOCK + 1 if ends else 0, dtype, device)


@functools.lru_cache(maxsize=MAX_TABLES)
def _table(
    system: System, levels: int, last: int, dtype: DType, device: Device
) -> tuple[Array, Places]:
    with np.errstate(all="ignore"), digits(POWER_DIGITS):
        powers = np.array([system.square(BLOCK_BITS + RADIX_BITS * k).T for k in range(levels)])
        parts = [*_responses(system, last, rounded), rounded(powers)]
        values = np.concatenate(parts, axis=None).astype(dtype)
        size = values.size
        if not np.isfinite(values).all():
            wide = [*_responses(system, last, widened), widened(powers)]
            values = _factored(np.concatenate(wide, axis=None), dtype)
    reach, observe, final, first, _ = np.cumsum([part.size for part in parts]).tolist()
    places = Places(system.order, reach, observe, final, first, values.size - size)
    with untraced():
        return upload(values, device), places


def _responses(system: System, last: int, convert: Any) -> list[NDArray[Any]]:
    """The parts before the powers. Each entry has met only a few roundings, by doubling."""
    b, c, d = map(convert, (system.b, system.c, np.array([system.d])))
    reach, observe, final = b[None], c[None], np.eye(system.order, dtype=b.dtype)
    for bit in range(BLOCK_BITS + 1):
        power = convert(system.square(bit))
        if bit < BLOCK_BITS:
            reach = np.concatenate([reach, reach @ power.T])
            observe = np.concatenate([observe, observe @ power])
        if last >> bit & 1:
            final = final @ power
    return [np.concatenate([d, reach[:-1] @ c]), reach[::-1], observe.T, final.T]


def _factored(values: Wide, dtype: DType) -> NDArray[Any]:
    """Each value as m f f, all m and then all f. Past that range, any product overflows anyway."""
    most = finfo(dtype).maxexp - 8
    values = values + widened(np.zeros(1))
    bits = [max(exponent_of(abs(value)), 0) for value in values]
    factors = np.array([Decimal(2) ** min(n // 3, most) for n in bits])
    excess = np.array([Decimal(2) ** max(n - 3 * most, 0) for n in bits])
    return rounded(np.concatenate([values / (factors * factors * excess), factors])).astype(dtype)
