"""Samples an image's spline at any coordinates, or on a grid that an affine map has moved."""

import functools
import operator
import warnings
from collections.abc import Sequence
from typing import Any

from vkops import _dtypes
from vkops._array import Array, ArrayLike, from_host
from vkops._core.operands import as_array, device_of
from vkops._kernels.reduce.checking import CHECK_VALUES
from vkops._layout import Shape, ShapeLike, as_shape
from vkops._ops.creation import asarray
from vkops._ops.data_types import astype
from vkops._tracing import assumed
from vkops.ndimage import _maps
from vkops.ndimage._arguments import (
    Output,
    as_real,
    deliver,
    for_each,
    is_array,
    output_dtype,
)
from vkops.ndimage._splines import Positions, Spline, as_order, as_spline_mode, sampled

__all__ = ["affine_transform", "map_coordinates", "rotate", "shift", "zoom"]


def map_coordinates(
    input: ArrayLike,
    coordinates: ArrayLike,
    output: Output = None,
    order: int = 3,
    mode: str = "constant",
    cval: complex = 0.0,
    prefilter: bool = True,
) -> Array:
    """The spline of `order` through the input, at `coordinates`, whose first axis is a position's.

    `mode` says how the input goes on past its edges. With `prefilter=False`, the input holds the
    spline's coefficients, which `spline_filter` gives.
    """
    op = "map_coordinates"
    spline, x = _spline(op, order, mode, cval, prefilter), _image(op, input, coordinates, output)
    if not isinstance(coordinates, Array):
        coordinates = from_host(coordinates, None, x.device, double=x.dtype.char in "dD")
    if coordinates.dtype.kind == "c":
        raise TypeError(f"{op}: coordinates must be real, not {coordinates.dtype}")
    if coordinates.ndim < 2 or len(coordinates) != x.ndim:
        raise RuntimeError(
            f"{op}: coordinates must have shape ({x.ndim}, n, ...), not {coordinates.shape}"
        )
    is_short = coordinates.itemsize <= 2 or coordinates.dtype == _dtypes.float32
    exact = astype(coordinates, _dtypes.float32 if is_short else x.device._widest_float, copy=False)
    shape, axes = coordinates.shape[1:], tuple(range(x.ndim))
    dtype = output_dtype(op, output, x, shape)
    positions = Positions([exact], shape, "coordinates", axes, axes)
    return deliver(sampled(x, spline, positions, dtype), dtype, output)


def affine_transform(
    input: ArrayLike,
    matrix: ArrayLike,
    offset: ArrayLike = 0.0,
    output_shape: ShapeLike | None = None,
    output: Output = None,
    order: int = 3,
    mode: str = "constant",
    cval: complex = 0.0,
    prefilter: bool = True,
) -> Array:
    """`map_coordinates` at `matrix @ index + offset`, for each index of the result.

    A matrix of one axis is a diagonal. One with a column more than the input has axes holds the
    offset there, and may end in the row (0, ..., 0, 1) of a homogeneous matrix.
    """
    op = "affine_transform"
    spline, x = _spline(op, order, mode, cval, prefilter), _image(op, input, matrix, offset, output)
    if output_shape is None:
        output_shape = output.shape if is_array(output) else x.shape
    if not (shape := as_shape(output_shape, op)):
        raise RuntimeError(f"{op}: the result must have at least one axis")
    dtype, ndim = output_dtype(op, output, x, shape), x.ndim
    entries = _maps.as_entries(op, "matrix", matrix, x.device)
    given = _maps.shape_of(entries)
    if given in ((ndim, ndim + 1), (ndim + 1, ndim + 1)):
        entries = _without_last_row(op, entries) if len(entries) > ndim else entries
        entries, offset = [row[:-1] for row in entries], [row[-1] for row in entries]
    offsets = _for_each_axis(op, "offset", offset, x)
    if given == (ndim,) and len(shape) == ndim:
        form = "diagonal"
        rows = list(map(_maps.scaled, entries, offsets))
    elif _maps.shape_of(entries) == (ndim, len(shape)):
        form, rows = "affine", _maps.general(entries, offsets)
    else:
        raise RuntimeError(f"{op}: a matrix of shape {given} cannot map {shape} into {x.shape}")
    return deliver(_moved(x, spline, rows, form, shape, dtype), dtype, output)


def shift(
    input: ArrayLike,
    shift: ArrayLike,
    output: Output = None,
    order: int = 3,
    mode: str = "constant",
    cval: complex = 0.0,
    prefilter: bool = True,
) -> Array:
    """The input moved by `shift` cells along each axis. The options are `map_coordinates`'s."""
    op = "shift"
    spline, x = _spline(op, order, mode, cval, prefilter), _image(op, input, shift, output)
    dtype, offsets = output_dtype(op, output, x), [-by for by in _for_each_axis(op, op, shift, x)]
    rows = [_maps.Row((1.0,), offset, 0.0, offset) for offset in offsets]
    return deliver(_moved(x, spline, rows, "diagonal", x.shape, dtype), dtype, output)


def zoom(
    input: ArrayLike,
    zoom: ArrayLike,
    output: Output = None,
    order: int = 3,
    mode: str = "constant",
    cval: complex = 0.0,
    prefilter: bool = True,
    *,
    grid_mode: bool = False,
) -> Array:
    """The input resampled to `zoom` times as many cells on each axis.

    The centres of the first and the last cells stay in place; with `grid_mode`, their outer edges
    do. The other options are `map_coordinates`'s.
    """
    op = "zoom"
    spline, x = _spline(op, order, mode, cval, prefilter), _image(op, input, output)
    factors = [as_real(op, op, each) for each in for_each(op, op, zoom, x.ndim)]
    shape, is_same = assumed(_zoomed, x.shape, *factors)
    dtype = output_dtype(op, output, x, shape)
    if prefilter and is_same:
        return deliver(x, dtype, output, x)
    if grid_mode and mode in ("constant", "wrap"):
        advice = f"It is recommended to use mode = grid-{mode} with grid_mode, and not {mode}"
        warnings.warn(advice, UserWarning, stacklevel=2)
    lost, lead, rows = int(not grid_mode), 0.5 * bool(grid_mode), []
    for cells, samples in zip(x.shape, shape, strict=True):
        step = (cells - lost) / (samples - lost) if samples != lost else 1.0
        rows.append(_maps.Row((step,), lead * (step - 1), lead, -lead))
    return deliver(_moved(x, spline, rows, "diagonal", shape, dtype), dtype, output)


def rotate(
    input: ArrayLike,
    angle: float | Array,
    axes: Sequence[int] = (1, 0),
    reshape: bool = True,
    output: Output = None,
    order: int = 3,
    mode: str = "constant",
    cval: complex = 0.0,
    prefilter: bool = True,
) -> Array:
    """The input rotated by `angle` degrees about its middle, in the plane of two `axes`.

    With `reshape`, the result grows to hold all of it. The other options are `map_coordinates`'s.
    """
    op = "rotate"
    spline, x = _spline(op, order, mode, cval, prefilter), _on_device(input, angle, output)
    first, second = _plane_axes(op, axes, x.ndim)
    if isinstance(degrees := _maps.as_entries(op, "angle", angle, x.device), list):
        raise TypeError(f"{op}: angle must be one number, not of shape {_maps.shape_of(degrees)}")
    source, sizes = (x.shape[first], x.shape[second]), list(x.shape)
    target = sizes[first], sizes[second] = (
        _maps.rotated_plane(degrees, source) if reshape else source
    )
    dtype, rows = output_dtype(op, output, x, tuple(sizes)), _maps.rotation(degrees, source, target)
    positions = _maps.positions_of(x, rows, tuple(sizes), (first, second), "affine", False)
    return deliver(sampled(x, spline, positions, dtype), dtype, output)


def _spline(op: str, order: int, mode: str, cval: complex, prefilter: bool) -> Spline:
    return Spline(op, as_order(op, order), as_spline_mode(op, mode), cval, bool(prefilter))


def _on_device(input: ArrayLike, *others: object) -> Array:
    """The input, on the device of any array among the arguments."""
    return as_array(input, device_of((input, *others)))


def _image(op: str, input: ArrayLike, *others: object) -> Array:
    if not (x := _on_device(input, *others)).ndim:
        raise RuntimeError(f"{op}: the input must have at least one axis")
    return x


def _for_each_axis(op: str, name: str, values: Any, x: Array) -> list[Any]:
    entries = _maps.as_entries(op, name, values, x.device)
    if len(shape := _maps.shape_of(entries)) > 1:
        raise RuntimeError(f"{op}: {name} must have at most one axis, not shape {shape}")
    return for_each(op, name, entries, x.ndim)


def _without_last_row(op: str, matrix: list[list[Any]]) -> list[list[Any]]:
    """A homogeneous matrix's other rows. One on the device is checked there, with no wait."""
    *rows, last = matrix
    wanted = [0] * len(rows) + [1]
    message = f"{op}: the last row of a homogeneous matrix must be {wanted}"
    wrong = [
        entry != value if isinstance(entry, Array) else assumed(operator.ne, entry, value)
        for entry, value in zip(last, wanted, strict=True)
    ]
    if any(each is True for each in wrong):
        raise ValueError(message)
    if unknown := [each for each in wrong if isinstance(each, Array)]:
        is_wrong = functools.reduce(operator.or_, unknown)
        corner = asarray(rows[0][0], is_wrong.device._widest_float, device=is_wrong.device)
        rows[0][0] = CHECK_VALUES(is_wrong, corner, message=message)
    return rows


def _moved(
    x: Array,
    spline: Spline,
    rows: Sequence[_maps.Row],
    form: str,
    shape: Shape,
    dtype: _dtypes.DType,
) -> Array:
    positions = _maps.positions_of(x, rows, shape, range(x.ndim), form, spline.may_skip_axes(x))
    return sampled(x, spline, positions, dtype)


@functools.lru_cache(maxsize=64)
def _zoomed(shape: Shape, *factors: float) -> tuple[Shape, bool]:
    """The result's shape, and whether every factor is 1."""
    sizes = [round(n * factor) for n, factor in zip(shape, factors, strict=True)]
    return as_shape(sizes, "zoom"), all(factor == 1 for factor in factors)


def _plane_axes(op: str, axes: Sequence[int], ndim: int) -> list[int]:
    """Two axes, in ascending order."""
    if ndim < 2:
        raise ValueError(f"{op}: the input must have at least two axes, not {ndim}")
    given = list(axes)
    valid = all(float(axis).is_integer() and -ndim <= axis < ndim for axis in given)
    if not valid or len(given) != 2 or given[0] % ndim == given[1] % ndim:
        raise ValueError(f"{op}: axes must be two different axes among {ndim}, not {axes}")
    return sorted(int(axis) % ndim for axis in given)
