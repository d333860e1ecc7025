"""Segmentation from markers."""

import numpy as np

from vkops import _dtypes
from vkops._array import Array, ArrayLike
from vkops._core.operands import on_one_device
from vkops._kernels.regions.watershed import FLOOD
from vkops._layout import contiguous_strides
from vkops._ops.data_types import astype
from vkops._ops.elementwise.choice import where
from vkops.ndimage._arguments import Output, deliver, is_array, output_dtype
from vkops.ndimage._structures import as_binary_structure

__all__ = ["watershed_ift"]

_MAX_RANK = 7


def watershed_ift(
    input: ArrayLike, markers: ArrayLike, structure: ArrayLike | None = None, output: Output = None
) -> Array:
    """Give each cell the marker from which a path leads to it whose largest step is the least.

    The labels are SciPy's, which depend on the order of its queue. So the cells are visited one
    at a time, and this is no faster than SciPy.

    Args:
        input: The heights, as uint8 or uint16, with at most 7 axes.
        markers: Signed integers of the input's shape, and 0 where a label is wanted. Negative
            ones mark the background, which loses ties.
        structure: Which neighbours a path may step to: an array of 3 cells on each axis. By
            default, those along the axes. As in SciPy, a row's end touches the next row's start.
        output: An array of signed integers to write to. Otherwise the result has the markers'
            dtype.
    """
    op = "watershed_ift"
    x, seeds = on_one_device(input, markers)
    if x.dtype not in (_dtypes.uint8, _dtypes.uint16):
        raise TypeError(f"{op}: input must be uint8 or uint16, not {x.dtype}")
    if x.ndim > _MAX_RANK:
        raise RuntimeError(f"{op}: input may have at most {_MAX_RANK} axes, not {x.ndim}")
    touches = as_binary_structure(op, structure, x.ndim)
    if touches.shape != (3,) * x.ndim:
        raise RuntimeError(
            f"{op}: structure must have 3 cells on each of the input's axes "
            f"(shapes {touches.shape} and {x.shape})"
        )
    if seeds.shape != x.shape:
        raise RuntimeError(f"{op}: markers has shape {seeds.shape} but input has {x.shape}")
    dtype = output_dtype(op, output, x) if is_array(output) else seeds.dtype
    for name, each in ("markers", seeds.dtype), ("output", dtype):
        if each.kind != "i":
            raise RuntimeError(f"{op}: {name} must have signed integers, not {each}")
    if x.size < 2:
        return deliver(seeds, dtype, output, seeds)

    steps = ((np.argwhere(touches) - 1) @ contiguous_strides(x.shape)).tolist()
    offsets = tuple(dict.fromkeys(step for step in steps if 0 < abs(step) < x.size))
    signs = astype(seeds.clip(-1, 1), _dtypes.int8, copy=False)
    roots = FLOOD(x, signs, offsets=offsets)
    labels = where(roots == 0, 0, seeds.reshape(-1)[abs(roots) - 1])
    return deliver(labels.reshape(x.shape), dtype, output)
