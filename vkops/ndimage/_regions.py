"""Connected regions of binary images: their labels and their holes."""

import math
from typing import Any

import numpy as np

from vkops import _dtypes
from vkops._array import Array, ArrayLike
from vkops._core.operands import read_for_shape
from vkops._dtypes import DType
from vkops._kernels.regions.label import LABEL
from vkops._layout import ShapeLike, as_axes
from vkops._ops.creation import zeros
from vkops._ops.data_types import astype
from vkops._ops.manipulation import slice_along
from vkops.ndimage._arguments import (
    Axes,
    Output,
    as_image,
    deliver,
    footprint_stencil,
    is_array,
    output_dtype,
)
from vkops.ndimage._binary import binary_dilation, binary_dtype
from vkops.ndimage._structures import as_binary_structure, as_neighbours, is_symmetric

__all__ = ["binary_fill_holes", "label"]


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
    if not is_symmetric(touches):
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
    dtype, chosen = binary_dtype(op, output, x), as_axes(axes, x.ndim, op)
    footprint = as_binary_structure(op, structure, len(chosen))
    stencil = footprint_stencil(op, x.shape, chosen, footprint, origin, "constant")
    background, touches = ~astype(x, _dtypes.bool_, copy=False), as_neighbours(stencil)
    if touches is not None and x.size:
        labels = LABEL(background, structure=touches.tobytes())
        open_labels = zeros(x.size + 1, _dtypes.bool_, device=x.device)
        for axis in np.flatnonzero((np.argwhere(touches) - 1).any(0)).tolist():
            open_labels[slice_along(labels, axis, 0, None, max(x.shape[axis] - 1, 1))] = True
        outside = open_labels[labels] & background
    else:
        nothing = zeros(x.shape, _dtypes.bool_, device=x.device)
        outside = binary_dilation(nothing, footprint, -1, background, None, 1, origin, axes=axes)
    return deliver(~outside, dtype, output)


def _most_labels(dtype: DType) -> float:
    if _dtypes.is_floating(dtype):
        return float(2 ** _dtypes.limits_of(dtype).digits)
    return math.inf if dtype.kind == "b" else np.iinfo(dtype).max
