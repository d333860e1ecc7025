"""Pools."""

import math
from collections.abc import Callable
from typing import Literal

import vkops as vk
from vkops import Array
from vkops.nn import functional as F
from vkops.onnx._ops.registry import Ints, op
from vkops.onnx._ops.windows import AutoPad, Window, by_rank, window
from vkops.onnx._values import root, widened

_AVERAGES: list[Callable[..., Array]] = [F.avg_pool2d, F.avg_pool2d, F.avg_pool3d]


def _rounds_up(ceil_mode: int, auto_pad: AutoPad) -> bool:
    """`auto_pad` settles the result's size by itself."""
    return bool(ceil_mode) and auto_pad in ("NOTSET", "")


@op("MaxPool")
def max_pool(
    x: Array,
    *,
    kernel_shape: Ints,
    auto_pad: AutoPad = "NOTSET",
    ceil_mode: int = 0,
    dilations: Ints = (),
    pads: Ints = (),
    storage_order: Literal[0, 1] = 0,
    strides: Ints = (),
    outputs: int,
) -> Array | tuple[Array, Array]:
    found = window(x, kernel_shape, strides, pads, dilations, auto_pad)
    pool = by_rank(x, (F.max_pool1d, F.max_pool2d, F.max_pool3d))
    ceil = _rounds_up(ceil_mode, auto_pad)
    if outputs == 1:
        return pool(x, *found, ceil)  # type: ignore[no-any-return]
    values, indices = pool(x, *found, ceil, True)
    plane = math.prod(x.shape[2:])
    if storage_order:
        indices = vk.arange(plane, device=x.device).reshape(x.shape[:1:-1]).T.ravel()[indices]
    starts = vk.arange(math.prod(x.shape[:2]), device=x.device) * plane
    return values, indices + starts.reshape(*x.shape[:2], *[1] * (x.ndim - 2))


def _average(x: Array, found: Window, ceil: bool, count_pads: bool, divisor: int | None) -> Array:
    if x.ndim == 3:  # only the pools of more axes take a divisor
        lifted = Window(
            (1, *found.size), (1, *found.strides), ((0, 0), *found.pads), (1, *found.dilations)
        )
        return _average(x[:, :, None], lifted, ceil, count_pads, divisor)[:, :, 0]
    pool = by_rank(x, _AVERAGES)
    return pool(x, *found[:3], ceil, count_pads, divisor, dilation=found.dilations)


@op("AveragePool")
def average_pool(
    x: Array,
    *,
    kernel_shape: Ints,
    auto_pad: AutoPad = "NOTSET",
    ceil_mode: int = 0,
    count_include_pad: int = 0,
    dilations: Ints = (),
    pads: Ints = (),
    strides: Ints = (),
) -> Array:
    found = window(x, kernel_shape, strides, pads, dilations, auto_pad)
    ceil = _rounds_up(ceil_mode, auto_pad)
    # ONNX counts a dilated window's overhang as padding, though not a plain window's.
    whole = count_include_pad and max(found.dilations) > 1
    return _average(
        x, found, ceil, bool(count_include_pad), math.prod(found.size) if whole else None
    )


@op("LpPool")
def norm_pool(
    x: Array,
    *,
    kernel_shape: Ints,
    auto_pad: AutoPad = "NOTSET",
    ceil_mode: int = 0,
    dilations: Ints = (),
    p: int = 2,
    pads: Ints = (),
    strides: Ints = (),
) -> Array:
    found = window(x, kernel_shape, strides, pads, dilations, auto_pad)
    ceil = _rounds_up(ceil_mode, auto_pad)
    return root(_average(abs(widened(x)) ** p, found, ceil, True, 1), p).astype(x.dtype)


@op("GlobalAveragePool")
def global_average_pool(x: Array) -> Array:
    return vk.mean(x, axis=tuple(range(2, x.ndim)), keepdims=True)


@op("GlobalMaxPool")
def global_max_pool(x: Array) -> Array:
    return vk.max(x, axis=tuple(range(2, x.ndim)), keepdims=True)


@op("GlobalLpPool")
def global_norm_pool(x: Array, *, p: int = 2) -> Array:
    total = vk.sum(abs(widened(x)) ** p, axis=tuple(range(2, x.ndim)), keepdims=True)
    return root(total, p).astype(x.dtype)


@op("MaxUnpool", settings=["output_shape"], indices=1)
def max_unpool(
    x: Array,
    indices: Array,
    output_shape: Ints | None = None,
    *,
    kernel_shape: Ints,
    pads: Ints = (),
    strides: Ints = (),
) -> Array:
    found = window(x, kernel_shape, strides, pads, ())
    axes = zip(x.shape[2:], *found[:3], strict=True)
    shape = (*x.shape[:2], *((n - 1) * stride + size - sum(pair) for n, size, stride, pair in axes))
    result = vk.zeros_like(x, shape=math.prod(output_shape or shape))
    result[indices] = x
    return result.reshape(output_shape or shape)
