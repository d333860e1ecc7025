"""How a signal goes on past its ends."""

import numpy as np

from vkops import _dtypes
from vkops._array import Array
from vkops._ops.creation import full
from vkops._ops.joining import concat
from vkops.signal._coefficients import Values, on_device

MODES = (
    "constant",
    "wrap",
    "edge",
    "smooth",
    "symmetric",
    "reflect",
    "antisymmetric",
    "antireflect",
    "line",
)


def extended(x: Array, before: int, after: int, mode: str, cval: complex = 0) -> Array:
    """A floating signal with so many more samples along its last axis."""
    head = _beyond(x[..., ::-1], before, mode, cval)[..., ::-1]
    return concat([head, x, _beyond(x, after, mode, cval)], axis=-1)


def _beyond(x: Array, count: int, mode: str, cval: complex) -> Array:
    """The samples that follow the last."""
    length, steps = x.shape[-1], np.arange(1, count + 1)
    first, last = x[..., :1], x[..., -1:]

    def weights(values: Values) -> Array:
        return on_device(values, _dtypes.real_dtype(x.dtype), x.device)

    def at(places: Values) -> Array:
        return x[..., on_device(places, _dtypes.int32, x.device)]

    if mode == "constant":
        return full((*x.shape[:-1], count), cval, x.dtype, device=x.device)
    if mode == "wrap":
        return at((steps - 1) % length)
    if mode in ("symmetric", "antisymmetric"):
        turns, places = np.divmod(steps - 1, length)
        values = at(np.where(turns % 2, places, length - 1 - places))
        return values if mode == "symmetric" else values * weights(turns % 2 * 2 - 1)
    if mode == "edge" or length == 1:
        return at(np.full(count, length - 1))
    if mode == "smooth":
        return last + (last - x[..., -2:-1]) * weights(steps)
    if mode == "line":
        return last + (last - first) * weights(steps / (length - 1))
    if count < length:
        values = x[..., ::-1][..., 1 : count + 1]
        return values if mode == "reflect" else 2 * last - values
    turns, places = np.divmod(steps - 1, length - 1)
    values = at(np.where(turns % 2, places + 1, length - 2 - places))
    if mode == "reflect":
        return values
    rise = (last - first) * weights(turns + turns % 2)
    return last + rise + (last - values) * weights(1 - turns % 2 * 2)
