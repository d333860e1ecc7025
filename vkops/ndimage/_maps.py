"""Affine maps from a sample's indices to its position, with the same rounding as SciPy's.

An entry is a Python float, a float that jit traces, or a 0-d array, which may need a gradient.
"""

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from vkops import _dtypes
from vkops._array import Array, as_numpy, from_host
from vkops._core.interpreter import Operand
from vkops._kernels.interpolation.launches import entry_dtype
from vkops._layout import Shape
from vkops._ops.data_types import astype
from vkops._runtime.device import Device
from vkops._tracing import TracedFloat, assumed
from vkops.ndimage._splines import Positions

Plane = tuple[int, int]


class Row(NamedTuple):
    """The position on one axis: `offset`, plus the indices times `factors`.

    `_kernels/interpolation/primitive.py` says what `lead` and `tail` are.
    """

    factors: tuple[Any, ...]
    offset: Any
    lead: Any
    tail: Any


def as_entries(op: str, name: str, values: Any, device: Device) -> Any:
    """Numbers, as an entry or nested lists of entries."""
    if type(values) in (float, int):
        return float(values)
    if isinstance(values, TracedFloat):
        return TracedFloat(float, (values,))
    if isinstance(values, (list, tuple)):
        entries = [as_entries(op, name, each, device) for each in values]
        if len(shapes := {shape_of(each) for each in entries}) > 1:
            raise ValueError(f"{op}: {name} has items of different shapes, {sorted(shapes)}")
        return entries
    array = values if isinstance(values, Array) else as_numpy(values)
    if array.dtype.kind == "c":
        raise TypeError(f"{op}: {name} must be real, not {array.dtype}")
    if not isinstance(array, Array):
        return np.asarray(array, float).tolist()
    return _unstacked(astype(array, device._widest_float, copy=False))


def _unstacked(x: Array) -> Any:
    return [_unstacked(each) for each in x] if x.ndim else x


def shape_of(entries: Any) -> Shape:
    """The shape of what `as_entries` gives."""
    shape = []
    while type(entries) is list:
        shape.append(len(entries))
        entries = entries[0] if entries else None
    return tuple(shape)


def general(matrix: Sequence[Sequence[Any]], offsets: Sequence[Any]) -> list[Row]:
    """`matrix @ indices + offsets`."""
    return [Row(tuple(row), by, 0.0, by) for row, by in zip(matrix, offsets, strict=True)]


def scaled(factor: Any, offset: Any) -> Row:
    """`(index + offset / factor) * factor`, or just the offset if the factor is 0."""
    if isinstance(factor, Array):
        is_zero = astype(factor == 0, factor.dtype)
    else:
        is_zero = _derived(lambda value: float(value == 0), factor)
    lead, tail = offset / (factor + is_zero), offset * is_zero
    return Row((factor,), offset, lead, tail)


def positions_of(
    x: Array, rows: Sequence[Row], shape: Shape, axes: Sequence[int], form: str, skips: bool
) -> Positions:
    """The map as operands. With `skips`, it leaves out the axes along which nothing moves."""
    on_host = all({*map(type, row.factors), type(row.offset)} == {float} for row in rows)
    find = _remembered_positions if on_host else _positions
    return find(x.device, x.shape, tuple(rows), shape, tuple(axes), form, skips)


def _positions(
    device: Device,
    cells: Shape,
    rows: Sequence[Row],
    shape: Shape,
    axes: tuple[int, ...],
    form: str,
    skips: bool,
) -> Positions:
    kept = list(range(len(rows)))
    if skips and len(shape) == len(cells):
        resized = [shape[axis] != cells[axis] for axis in axes]
        kept = [k for k in kept if resized[k] or not _is_still(rows, k, form)] or kept[-1:]
        rows = [rows[k] for k in kept]
        if form != "diagonal":
            rows = [row._replace(factors=tuple(row.factors[k] for k in kept)) for row in rows]
    table = [[*row.factors, row.offset, _detached(row.lead), _detached(row.tail)] for row in rows]
    entries = [entry for row in table for entry in row]
    operands: list[Operand]
    if any(isinstance(entry, Array) for entry in entries):
        operands = [from_host(table, device._widest_float, device)]
    else:
        convert = np.float64 if entry_dtype(device) == _dtypes.float64 else _float_pair
        operands = [_derived(convert, entry) for entry in entries]
    return Positions(operands, shape, form, tuple(axes[k] for k in kept), axes)


_remembered_positions = functools.lru_cache(maxsize=64)(_positions)


def _is_still(rows: Sequence[Row], axis: int, form: str) -> bool:
    """Whether a position on this axis is known to be the index on it, which moves no other."""

    def is_just(entry: Any, value: int) -> bool:
        return type(entry) is float and entry == value

    row = rows[axis]
    if not is_just(row.offset, 0):
        return False
    if form == "diagonal":
        return is_just(row.factors[0], 1)
    pairs = enumerate(zip(row.factors, (each.factors[axis] for each in rows), strict=True))
    return all(is_just(entry, k == axis) for k, pair in pairs for entry in pair)


def _detached(entry: Any) -> Any:
    return entry.detach() if isinstance(entry, Array) else entry


def _derived(function: Any, *args: Any) -> Any:
    """`function(*args)`, which each replay redoes if jit traces one of them."""
    is_traced = any(isinstance(arg, TracedFloat) for arg in args)
    return TracedFloat(function, args) if is_traced else function(*args)


def _float_pair(value: float) -> np.complex64:
    with np.errstate(over="ignore"):
        high = float(np.float32(value))
    return np.complex64(complex(high, value - high if math.isfinite(high) else 0))


def _cosine_and_sine(degrees: Any) -> tuple[Any, Any]:
    """Exact at each right angle. NumPy's ufuncs take a number or an array."""
    plain = _detached(degrees)
    quarters = np.copysign(np.floor(abs(plain) / 90 + 0.5), plain)
    rest, right = (degrees - 90 * quarters) * (math.pi / 180), quarters % 4 * (math.pi / 2)
    cos, sin = np.rint(np.cos(right)), np.rint(np.sin(right))
    return cos * np.cos(rest) - sin * np.sin(rest), sin * np.cos(rest) + cos * np.sin(rest)


@functools.lru_cache(maxsize=64)
def _rotation_matrix(degrees: float) -> Any:
    with np.errstate(invalid="ignore"):
        cos, sin = _cosine_and_sine(degrees)
    return np.array([[cos, sin], [-sin, cos]])


@functools.lru_cache(maxsize=64)
def _bounding_plane(degrees: float, plane: Plane) -> Plane:
    corners = _rotation_matrix(degrees) @ [[0, 0, plane[0], plane[0]], [0, plane[1], 0, plane[1]]]
    height, width = np.ptp(corners, axis=1) + 0.5
    return int(height), int(width)


def rotated_plane(degrees: Any, plane: Plane) -> Plane:
    """The least plane that holds a rotated one."""
    angle = degrees.detach().item() if isinstance(degrees, Array) else degrees
    return assumed(_bounding_plane, angle, plane)


@functools.lru_cache(maxsize=64)
def _rotation_entries(degrees: float, source: Plane, target: Plane) -> tuple[float, ...]:
    """The matrix, and then the offset."""
    matrix = _rotation_matrix(degrees)
    offset = (np.array(source) - 1) / 2 - matrix @ ((np.array(target) - 1) / 2)
    return (*matrix.ravel().tolist(), *offset.tolist())


def _rotation_entry(degrees: float, source: Plane, target: Plane, index: int) -> float:
    return _rotation_entries(degrees, source, target)[index]


def rotation(degrees: Any, source: Plane, target: Plane) -> list[Row]:
    """The rotation that takes the middle of `target` to that of `source`."""
    if isinstance(degrees, Array):
        cos, sin = _cosine_and_sine(degrees)
        matrix, (down, across) = [[cos, sin], [-sin, cos]], ((n - 1) / 2 for n in target)
        pairs = zip(source, matrix, strict=True)
        return general(matrix, [(n - 1) / 2 - (a * down + b * across) for n, (a, b) in pairs])
    entries: Sequence[Any]
    if isinstance(degrees, TracedFloat):
        entries = [TracedFloat(_rotation_entry, (degrees, source, target, k)) for k in range(6)]
    else:
        entries = _rotation_entries(degrees, source, target)
    return general([entries[:2], entries[2:4]], entries[4:])
