"""Conversions between an index into a flattened array and one index for each axis."""

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np

from vkops._array import Array, ArrayLike
from vkops._core.operands import device_of
from vkops._layout import Shape, ShapeLike, as_shape
from vkops._ops.creation import asarray, zeros
from vkops._ops.indexing.arguments import Mode, as_integers, in_mode
from vkops._ops.indexing.counting import extremes
from vkops._runtime.device import Device

__all__ = ["ravel_multi_index", "unravel_index"]


def unravel_index(
    indices: ArrayLike, shape: ShapeLike, order: Literal["C", "F"] = "C"
) -> tuple[Array, ...]:
    """For each axis of `shape`, where along it these flat indices lie.

    An index that is negative or too large raises ValueError, so this waits for the device.
    """
    sizes, device = as_shape(shape, "unravel_index"), device_of([indices])
    if not sizes:
        raise ValueError("unravel_index: shape must have at least one axis")
    steps = _steps("unravel_index", sizes, order, device)
    flat = _checked("unravel_index", indices, math.prod(sizes), device)
    return tuple(flat // step % size for step, size in zip(steps, sizes, strict=True))


def ravel_multi_index(
    multi_index: Sequence[ArrayLike] | Array,
    dims: ShapeLike,
    mode: Mode | Sequence[Mode] = "raise",
    order: Literal["C", "F"] = "C",
) -> Array:
    """The flat indices of the places in shape `dims` that one index array for each axis gives.

    An index that is negative or too large raises ValueError, so this waits for the device, unless
    `mode` is "wrap" or "clip". There may be a mode for each axis.
    """
    sizes, places = as_shape(dims, "ravel_multi_index"), list(multi_index)
    if len(places) != len(sizes):
        raise ValueError(f"ravel_multi_index: got {len(places)} index arrays for shape {sizes}")
    modes = [mode] * len(sizes) if isinstance(mode, str) else mode
    if len(modes) != len(sizes):
        raise ValueError(f"ravel_multi_index: got {len(modes)} modes for shape {sizes}")
    device = device_of(places)
    steps = _steps("ravel_multi_index", sizes, order, device)
    flat = zeros((), device._default_int, device=device)
    for place, size, step, each in zip(places, sizes, steps, modes, strict=True):
        flat = flat + _checked("ravel_multi_index", place, size, device, each) * step
    return flat


def _steps(op: str, sizes: Shape, order: str, device: Device) -> list[int]:
    """How far the flat index moves with one step along each axis."""
    if order not in ("C", "F"):
        raise ValueError(f"{op}: order must be 'C' or 'F', not {order!r}")
    if math.prod(sizes) > np.iinfo(device._default_int).max:
        raise ValueError(f"{op}: shape {sizes} is too large for {device._default_int} indices")
    return [
        math.prod(sizes[axis + 1 :] if order == "C" else sizes[:axis]) for axis in range(len(sizes))
    ]


def _checked(op: str, indices: ArrayLike, size: int, device: Device, mode: Mode = "raise") -> Array:
    values = in_mode(as_integers(indices, op), size, mode, op)
    if mode == "raise" or size == 0:
        least, greatest = extremes(values, op)
        if least < 0 or greatest >= size:
            index = least if least < 0 else greatest
            raise ValueError(f"{op}: index {index} is out of bounds for size {size}")
    return asarray(values, device._default_int, device=device)
