"""Connected regions of binary images: their labels, their holes, and distances to their edges."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vkops import _dtypes
from vkops._array import Array, ArrayLike
from vkops._core.operands import read_for_shape
from vkops._dtypes import DType
from vkops._kernels.regions.distance import DISTANCE_TRANSFORM
from vkops._kernels.regions.label import LABEL
from vkops._layout import Shape, ShapeLike, as_axes
from vkops._ops.arguments import as_target
from vkops._ops.creation import zeros
from vkops._ops.data_types import astype
from vkops._ops.manipulation import atleast_1d, slice_along
from vkops.ndimage._arguments import (
    Axes,
    Output,
    as_image,
    as_real,
    deliver,
    footprint_stencil,
    for_each,
    is_array,
    output_dtype,
)
from vkops.ndimage._binary import binary_dilation
from vkops.ndimage._structures import as_binary_structure

__all__ = ["binary_fill_holes", "distance_transform_edt", "label"]


def label(input: ArrayLike, structure: ArrayLike | None = None, output: Output = None) -> Any:
    """Number the connected regions of nonzero cells from 1, in the C order of their first cells.

    The count is a Python integer, so this waits for the device.

    Args:
        input: An array of any rank.
        structure: Which neighbours are connected: a symmetric array of 3 cells on each axis. By
            default, those along the axes.
        output: An array to write the labels to, or their dtype; int32 by default.

    Returns:
        The labels and their count, or the count alone if `output` is an array.
    """
    x = as_image("label", input)
    if is_array(output) and output.shape != x.shape:
        raise ValueError(f"label: output has shape {output.shape} but input has {x.shape}")
    dtype = _dtypes.int32 if output is None else output_dtype("label", output, x)
    touches = as_binary_structure("label", structure, x.ndim)
    if touches.shape != (3,) * x.ndim:
        error = ValueError if touches.ndim == x.ndim else RuntimeError
        raise error(
            f"label: structure must have 3 cells on each of the input's axes "
            f"(shapes {touches.shape} and {x.shape})"
        )
    if not _is_symmetric(touches):
        raise ValueError("label: structure must be symmetric about its centre")
    if x.size:
        labels, total = LABEL.results(x, structure=touches.tobytes())
        count = int(read_for_shape(total, "label"))
    else:
        labels, count = zeros(x.shape, dtype, device=x.device), 0
    if count > _most_labels(dtype):
        raise RuntimeError(f"label: an output of dtype {dtype} cannot number {count} regions")
    labels = deliver(labels, dtype, output)
    return count if is_array(output) else (labels, count)


def binary_fill_holes(
    input: ArrayLike,
    structure: ArrayLike | None = None,
    output: Output = None,
    origin: ShapeLike = 0,
    *,
    axes: Axes = None,
) -> Array:
    """True but for the zeros that a path of zeros connects to the outside.

    Args:
        input: An array of any rank.
        structure: The steps of such a path; by default, along the axes. Unless they are symmetric
            and at most one cell long on each axis, this dilates until nothing changes, which waits
            for the device.
        output: An array to write to. Otherwise the result is a new array of bools.
        origin: Shifts the structure towards lower indices, on each axis or on all.
        axes: The axes that paths run along; all by default.
    """
    op = "binary_fill_holes"
    x = as_image(op, input)
    dtype, chosen = output_dtype(op, output, x), as_axes(axes, x.ndim, op)
    footprint = as_binary_structure(op, structure, len(chosen))
    stencil = footprint_stencil(op, x.shape, chosen, footprint, origin, "constant")
    steps = np.argwhere(footprint.reshape(stencil.shape)) - np.array(stencil.before, int)
    background, touches = ~astype(x, _dtypes.bool_, copy=False), _as_neighbours(steps)
    if touches is not None and x.size:
        labels = LABEL(background, structure=touches.tobytes())
        open_labels = zeros(x.size + 1, _dtypes.bool_, device=x.device)
        for axis in np.flatnonzero(steps.any(0)).tolist():
            open_labels[slice_along(labels, axis, 0, None, max(x.shape[axis] - 1, 1))] = True
        outside = open_labels[labels] & background
    else:
        nothing = zeros(x.shape, _dtypes.bool_, device=x.device)
        outside = binary_dilation(nothing, footprint, -1, background, None, 1, origin, axes=axes)
    return deliver(~outside, dtype if is_array(output) else _dtypes.bool_, output)


def distance_transform_edt(
    input: ArrayLike,
    sampling: float | Sequence[float] | None = None,
    return_distances: bool = True,
    return_indices: bool = False,
    distances: Array | None = None,
    indices: Array | None = None,
) -> Any:
    """The exact Euclidean distance from each cell to the nearest zero.

    Args:
        input: An array of any rank.
        sampling: The length of a step along every axis, or along each; 1 by default.
        return_distances: Whether to find the distances. They are float64, or float32 on a device
            with no 64-bit type.
        return_indices: Whether to find the nearest zeros' int32 coordinates, on a new first axis.
        distances: An array of floats to write the distances to.
        indices: An array to write the coordinates to.

    Returns:
        What was found and has no array to go to: the distances, the indices, both, or None.
    """
    op = "distance_transform_edt"
    x: Array = atleast_1d(as_image(op, input))
    given = for_each(op, "sampling", 1 if sampling is None else sampling, x.ndim)
    steps = tuple(abs(float(as_real(op, "sampling", step))) for step in given)
    if not all(map(math.isfinite, steps)):
        raise ValueError(f"{op}: sampling must be finite, not {sampling}")
    if not (return_distances or return_indices):
        raise RuntimeError(f"{op}: return_distances or return_indices must be true")
    floats = _dtypes.float64, _dtypes.float32
    _check_target("distances", distances, return_distances, x.shape, floats)
    _check_target("indices", indices, return_indices, (x.ndim, *x.shape), (_dtypes.int32,))
    real = x.device._widest_float if distances is None else distances.dtype
    targets = [distances] * bool(return_distances) + [indices] * bool(return_indices)
    if x.size:
        results = DISTANCE_TRANSFORM.results(
            x.detach(),
            sampling=steps,
            distances=real if return_distances else None,
            indices=bool(return_indices),
        )
    else:
        kinds = [(x.shape, real), ((x.ndim, *x.shape), _dtypes.int32)][not return_distances :]
        results = [zeros(*kind, device=x.device) for kind in kinds[: len(targets)]]
    returned = []
    for result, target in zip(results, targets, strict=True):
        if target is None:
            returned.append(result)
        else:
            target[...] = result
    return tuple(returned) if len(returned) > 1 else next(iter(returned), None)


def _is_symmetric(touches: NDArray[np.bool_]) -> bool:
    return np.array_equal(touches, np.flip(touches))


def _as_neighbours(steps: NDArray[np.intp]) -> NDArray[np.bool_] | None:
    """The structure with which `label` follows these steps, if there is one."""
    if np.abs(steps).max(initial=0) > 1:
        return None
    touches = np.zeros((3,) * steps.shape[1], bool)
    touches[tuple(steps.T + 1)] = True
    return touches if _is_symmetric(touches) else None


def _most_labels(dtype: DType) -> float:
    if _dtypes.is_floating(dtype):
        return float(2 ** _dtypes.limits_of(dtype).digits)
    return math.inf if dtype.kind == "b" else np.iinfo(dtype).max


def _check_target(
    name: str, target: object, wanted: bool, shape: Shape, dtypes: Sequence[DType]
) -> None:
    op = "distance_transform_edt"
    if target is None:
        return
    target = as_target(op, name, target)
    if not wanted:
        raise RuntimeError(f"{op}: return_{name} must be true if {name} is given")
    if target.shape != shape or target.dtype not in dtypes:
        raise RuntimeError(
            f"{op}: {name} must be {' or '.join(map(str, dtypes))} of shape {shape}, "
            f"not {target.dtype} of shape {target.shape}"
        )
