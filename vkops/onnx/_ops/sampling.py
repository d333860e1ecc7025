"""Samples of images at places that are data: GridSample, its AffineGrid, and RoiAlign."""

import functools
import itertools
import math
from collections.abc import Sequence
from typing import Literal

import vkops as vk
from vkops import Array
from vkops._dtypes import int32
from vkops.onnx._ops.indexing import places
from vkops.onnx._ops.registry import Ints, op
from vkops.onnx._ops.resize import cubic
from vkops.onnx._values import spread, widened

# Along one axis: whole-numbered places, as floats, each with its weight.
Taps = list[tuple[Array, Array]]


def _linear(place: Array) -> Taps:
    low = vk.floor(place)
    return [(low, 1 - (place - low)), (low + 1, place - low)]


def _sampled(x: Array, images: Array, taps: Sequence[Taps]) -> Array:
    """The weighted sum over the taps of all axes, with channels last. Places are clamped."""
    pixels, total = vk.moveaxis(x, 1, -1), None
    for corner in itertools.product(*taps):
        indices = (
            vk.clip(place.astype(int32), 0, size - 1)
            for (place, _), size in zip(corner, x.shape[2:], strict=True)
        )
        weight = math.prod((weight for _, weight in corner[1:]), start=corner[0][1])
        term = pixels[images, *indices] * weight[..., None]
        total = term if total is None else total + term
    assert total is not None
    return total


@op("GridSample")
def grid_sample(
    x: Array,
    grid: Array,
    *,
    align_corners: int = 0,
    mode: Literal["nearest", "linear", "bilinear", "cubic", "bicubic"] = "linear",
    padding_mode: Literal["zeros", "border", "reflection"] = "zeros",
) -> Array:
    if grid.ndim != x.ndim or (len(grid), grid.shape[-1]) != (len(x), x.ndim - 2):
        raise ValueError(f"GridSample: a grid of shape {grid.shape} does not suit {x.shape}")
    taps = []
    for size, unit in zip(x.shape[2:], vk.unstack(widened(grid), axis=-1)[::-1], strict=True):
        low, span = (0.0, size - 1) if align_corners else (-0.5, size)
        place = (unit + 1) / 2 * span + low
        if mode == "nearest":
            found = [(vk.round(place), vk.ones_like(place))]
        elif mode.endswith("linear"):
            found = _linear(place)
        else:
            around = (vk.floor(place) + step for step in range(-1, 3))
            found = [(each, cubic(abs(each - place), -0.75)) for each in around]
        if padding_mode == "zeros":
            found = [(at, vk.where((at >= 0) & (at < size), w, 0)) for at, w in found]
        elif padding_mode == "reflection" and span:
            found = [(low + span - abs((at - low) % (2 * span) - span), w) for at, w in found]
        taps.append(found)
    return vk.moveaxis(_sampled(x, places(grid, 0, x.ndim - 1), taps), -1, 1).astype(x.dtype)


@op("AffineGrid", settings=["size"])
def affine_grid(theta: Array, size: Ints, *, align_corners: int = 0) -> Array:
    """ONNX's own definition fails on a batch of one."""
    batch, _, *cells = size
    if len(cells) not in (2, 3) or theta.shape != (batch, len(cells), len(cells) + 1):
        raise ValueError(f"AffineGrid: theta of shape {theta.shape} does not suit the size {size}")
    matrix = widened(theta).reshape(batch, *[1] * len(cells), *theta.shape[1:])
    grid = matrix[..., -1]
    for axis, n in enumerate(cells):
        steps = vk.arange(1 - n, n, 2, dtype=grid.dtype, device=theta.device)
        units = steps / n if not align_corners else steps / (n - 1) if n > 1 else steps - 1
        grid = grid + matrix[..., len(cells) - 1 - axis] * spread(units, axis + 1, grid.ndim)
    return grid.astype(theta.dtype, copy=False)


def _roi_align(
    x: Array,
    rois: Array,
    images: Array,
    *,
    coordinate_transformation_mode: Literal["half_pixel", "output_half_pixel"] = "half_pixel",
    mode: Literal["avg"] = "avg",
    output_height: int = 1,
    output_width: int = 1,
    sampling_ratio: int = 0,
    spatial_scale: float = 1.0,
) -> Array:
    """Samples lie on axes (region, row, column), and a bin's samples are taken in turn."""
    centred = coordinate_transformation_mode == "half_pixel"
    left, top, right, bottom = (widened(rois) * spatial_scale - 0.5 * centred).T[:, :, None, None]
    samples = []
    for axis, start, end, bins in ((1, top, bottom, output_height), (2, left, right, output_width)):
        step, size = (
            (end - start if centred else vk.maximum(end - start, 1)) / bins,
            x.shape[axis + 1],
        )
        counts = vk.full_like(step, sampling_ratio) if sampling_ratio else vk.ceil(step)
        most = sampling_ratio or int(vk.max(counts, initial=1))
        edges = start + spread(vk.arange(bins, device=x.device), axis, 3) * step
        taps = []
        for at in range(most):
            place = edges + (at + 0.5) * step / counts
            counted = (at < counts) & (place >= -1) & (place <= size)
            taps += [(each, vk.where(counted, w / counts, 0)) for each, w in _linear(place)]
        samples.append(taps)
    return vk.moveaxis(_sampled(x, spread(images, 0, 3), samples), -1, 1).astype(x.dtype)


op("RoiAlign", since=16, indices=2)(_roi_align)
op("RoiAlign", indices=2)(
    functools.partial(_roi_align, coordinate_transformation_mode="output_half_pixel")
)
