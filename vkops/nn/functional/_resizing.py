"""Changing the size of images: interpolation and padding."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from vkops import _dtypes
from vkops._array import Array, ArrayLike
from vkops._core.operands import as_array
from vkops._dtypes import DType
from vkops._kernels.pooling.interpolate import INTERPOLATE, Sampling
from vkops._kernels.window.axes import interleaves_channels, memory_axes
from vkops._layout import Shape, ShapeLike, as_ints, is_sequence
from vkops._ops import padding
from vkops._ops.manipulation import permute_dims
from vkops.nn.functional._checks import per_axis
from vkops.nn.functional._pooling import adaptive_avg_pool

_LINEAR = ("linear", "bilinear", "trilinear")
_MODES = ("nearest", "nearest-exact", *_LINEAR, "area")
_PAD_MODES = {"constant": "constant", "reflect": "reflect", "replicate": "edge", "circular": "wrap"}


def interpolate(
    input: ArrayLike,
    size: ShapeLike | None = None,
    scale_factor: float | Sequence[float] | None = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
) -> Array:
    """`input`, of shape (N, C, ...), with its one to three spatial axes resampled.

    Args:
        input: Floats, or any dtype for the nearest modes. The result keeps its memory format.
        size: The new size of every spatial axis, or of each.
        scale_factor: In place of `size`, what to multiply the sizes by before rounding them down.
        mode: "nearest", "nearest-exact" (which goes by the cells' centres), "area", or by the
            number of spatial axes "linear", "bilinear" or "trilinear".
        align_corners: For the linear modes, put the first and last samples on the centres of the
            first and last cells. Otherwise the outer edges meet.
        recompute_scale_factor: Space the samples by the rounded sizes, not by `scale_factor`.
        antialias: Must be False.
    """
    x = as_array(input)
    cells, linear = x.shape[2:], mode in _LINEAR
    if antialias or mode not in _MODES:
        asked = "antialias" if antialias else f"mode {mode!r}"
        raise NotImplementedError(f"interpolate: no {asked}; the modes are {', '.join(_MODES)}")
    if not 1 <= len(cells) <= 3 or 0 in cells:
        raise ValueError(
            f"interpolate: input must have shape (N, C) and 1 to 3 non-empty axes, not {x.shape}"
        )
    if linear and mode != _LINEAR[len(cells) - 1]:
        raise NotImplementedError(
            f"interpolate: shape {x.shape} takes mode {_LINEAR[len(cells) - 1]!r}, not {mode!r}"
        )
    if align_corners is not None and not linear:
        raise ValueError(f"interpolate: mode {mode!r} does not take align_corners")
    if not mode.startswith("nearest") and not _dtypes.is_floating(x.dtype):
        raise TypeError(f"interpolate: mode {mode!r} needs floats, not {x.dtype}")
    samples, factors = _samples(cells, size, scale_factor, bool(recompute_scale_factor))
    if mode == "area":
        return adaptive_avg_pool(len(cells), x, samples)
    precision = x.dtype if linear and x.dtype == _dtypes.float64 else _dtypes.float32
    # Where a size stays, PyTorch ignores its factor: always in linear modes, and for a whole image.
    keeps = linear or (len(cells) == 2 and samples == cells)
    scales = tuple(
        1.0 if keeps and n == m else _scale(n, m, factor, bool(align_corners), precision)
        for n, m, factor in zip(cells, samples, factors, strict=True)
    )
    shift = 0.0 if mode == "nearest" or align_corners else 0.5
    return INTERPOLATE(x, sampling=Sampling(cells, samples, scales, linear, shift, shift * linear))


def pad(
    input: ArrayLike, pad: Sequence[int], mode: str = "constant", value: float | None = None
) -> Array:
    """A copy of `input` with more elements at the ends of its last axes, in its memory format.

    Args:
        input: What to pad.
        pad: How many to add before and after the last axis, then the one before it, and so on.
            A negative number crops.
        mode: "constant", "reflect", "replicate" or "circular".
        value: What "constant" pads with; 0 by default.
    """
    x, flat = as_array(input), as_ints(pad)
    if mode not in _PAD_MODES:
        raise NotImplementedError(f"pad: mode must be one of {', '.join(_PAD_MODES)}, not {mode!r}")
    if value and mode != "constant":
        raise ValueError(f"pad: mode {mode!r} does not take a value")
    if len(flat) % 2 or len(flat) > 2 * x.ndim:
        raise ValueError(f"pad: pad must hold at most a pair for each axis of {x.shape}, not {pad}")
    flat += (0, 0) * (x.ndim - len(flat) // 2)
    pairs = [flat[start : start + 2] for start in reversed(range(0, len(flat), 2))]
    # The other modes repeat elements that they then crop.
    crops_first = mode in ("constant", "circular")
    for size, pair in zip(x.shape, pairs, strict=True):
        kept = size + sum(min(width, 0) for width in pair) if crops_first else size
        most = {"reflect": max(kept - 1, 0), "circular": kept}.get(mode, math.inf)
        if kept < 0 or size + sum(pair) < 0 or max(pair) > most:
            raise ValueError(f"pad: {pad} is too wide for shape {x.shape} in mode {mode!r}")
    crop = (*(slice(max(-a, 0), b if b < 0 else None) for a, b in pairs), ...)
    channels_last = 3 <= x.ndim <= 5 and interleaves_channels(x._view, x.ndim - 2)
    order = memory_axes(x.ndim, x.ndim - 2, channels_last)
    padded = padding.pad(
        permute_dims(x[crop] if crops_first else x, order),
        {place: [max(width, 0) for width in pairs[axis]] for place, axis in enumerate(order)},
        _PAD_MODES[mode],
        constant_values=value if mode == "constant" else None,
    )
    result = permute_dims(padded, [order.index(axis) for axis in range(x.ndim)])
    return result if crops_first else result[crop]


def _samples(
    cells: Shape, size: Any, scale_factor: Any, recompute: bool
) -> tuple[Shape, Sequence[float | None]]:
    """The new sizes, and the factors that space the samples, where the sizes do not."""
    if (size is None) == (scale_factor is None):
        raise ValueError("interpolate: give either size or scale_factor")
    if recompute and size is not None:
        raise ValueError("interpolate: recompute_scale_factor goes with scale_factor, not size")
    name, given = ("scale_factor", scale_factor) if size is None else ("size", size)
    values = list(given) if is_sequence(given) else [given] * len(cells)
    if len(values) != len(cells) or not all(0 < value < math.inf for value in values):
        raise ValueError(
            f"interpolate: {name} must be positive for each of the axes {cells}, not {given}"
        )
    if size is not None:
        return per_axis("interpolate", "size", values, len(cells), 1), [None] * len(cells)
    factors = [float(value) for value in values]
    samples = tuple(math.floor(n * factor) for n, factor in zip(cells, factors, strict=True))
    if 0 in samples:
        raise ValueError(f"interpolate: scale_factor {given} leaves nothing of the axes {cells}")
    return samples, [None] * len(cells) if recompute else factors


def _scale(cells: int, samples: int, factor: float | None, align: bool, precision: DType) -> float:
    """The cells from one sample to the next, rounded as PyTorch does."""
    number: type[np.floating[Any]] = precision.type
    if align:
        return float(number(cells - 1) / number(samples - 1)) if samples > 1 else 0.0
    return float(number(1 / factor) if factor else number(cells) / number(samples))
