"""Linear quantization to integers of 8 and 16 bits."""

from typing import Any

import numpy as np

import vkops as vk
from vkops import Array
from vkops._dtypes import DType, int32, uint8
from vkops.onnx._ops.convolution import convolve_integers
from vkops.onnx._ops.registry import Ints, op
from vkops.onnx._ops.windows import AutoPad
from vkops.onnx._values import along, normalized, spread, widened


def _over(x: Array, parameter: Array, axis: int, block_size: int) -> Array:
    """A scale or a zero point for all of `x`, for an axis or for blocks, made to broadcast."""
    if block_size:
        axis = normalized(axis, x.ndim)
        return vk.repeat(parameter, block_size, axis=axis)[along(axis, slice(x.shape[axis]))]
    return parameter.reshape(()) if parameter.size == 1 else spread(parameter, axis, x.ndim)


def _saturated(x: Array, zero: Array | int, dtype: DType) -> Array:
    ends = np.iinfo(dtype)
    return vk.clip(widened(vk.round(x)) + zero, ends.min, ends.max).astype(dtype)


@op("QuantizeLinear")
def quantize(
    x: Array,
    scale: Array,
    zero: Array | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: DType | None = None,
    precision: DType | None = None,
    saturate: int = 1,
) -> Array:
    x, scale = (each.astype(precision or scale.dtype) for each in (x, scale))
    steps = x / _over(x, scale, axis, block_size)
    if zero is None:
        return _saturated(steps, 0, output_dtype or uint8)
    return _saturated(steps, _over(x, zero, axis, block_size), zero.dtype)


@op("DequantizeLinear")
def dequantize(
    x: Array,
    scale: Array,
    zero: Array | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: DType | None = None,
) -> Array:
    steps = _centred(x, None if zero is None else _over(x, zero, axis, block_size))
    return (steps * widened(_over(x, scale, axis, block_size))).astype(output_dtype or scale.dtype)


def _centred(x: Array, zero: Array | None) -> Array:
    return x.astype(int32) - (0 if zero is None else zero)


def _by_rows(parameter: Array | None) -> Any:
    return (
        parameter[:, None]
        if parameter is not None and parameter.size > 1 == parameter.ndim
        else parameter
    )


@op("MatMulInteger")
def multiply_integers(
    a: Array, b: Array, a_zero: Array | None = None, b_zero: Array | None = None
) -> Array:
    return _centred(a, _by_rows(a_zero)) @ _centred(b, b_zero)


@op("QLinearMatMul")
def multiply_quantized(
    a: Array,
    a_scale: Array,
    a_zero: Array,
    b: Array,
    b_scale: Array,
    b_zero: Array,
    scale: Array,
    zero: Array,
) -> Array:
    factor = widened(_by_rows(a_scale)) * b_scale / scale
    return _saturated(multiply_integers(a, b, a_zero, b_zero) * factor, zero, zero.dtype)


@op("QLinearConv")
def convolve_quantized(
    x: Array,
    x_scale: Array,
    x_zero: Array,
    weight: Array,
    weight_scale: Array,
    weight_zero: Array,
    scale: Array,
    zero: Array,
    bias: Array | None = None,
    *,
    auto_pad: AutoPad = "NOTSET",
    dilations: Ints = (),
    group: int = 1,
    kernel_shape: Ints = (),
    pads: Ints = (),
    strides: Ints = (),
) -> Array:
    geometry: Any = {"dilations": dilations, "group": group, "pads": pads, "strides": strides}
    sums = convolve_integers(x, weight, x_zero, weight_zero, auto_pad=auto_pad, **geometry)
    sums = sums if bias is None else sums + spread(bias, 1, x.ndim)
    factor = spread(widened(x_scale) * weight_scale / scale, 1, x.ndim)
    return _saturated(sums * factor, zero, zero.dtype)


@op("DynamicQuantizeLinear")
def quantize_by_range(x: Array) -> tuple[Array, Array, Array]:
    """A tensor of zeros gets the scale 1."""
    x = widened(x)
    low, high = vk.minimum(vk.min(x), 0), vk.maximum(vk.max(x), 0)
    scale = vk.where(high == low, 1, (high - low) / 255)
    zero = _saturated(-low / scale, 0, uint8)
    return _saturated(x / scale, zero, uint8), scale, zero
