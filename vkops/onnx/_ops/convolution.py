"""Convolutions. They work on channels-last memory, which the ops between them keep."""

import itertools
import math
from collections.abc import Iterator

import vkops as vk
from vkops import Array
from vkops._dtypes import int32
from vkops.nn import functional as F
from vkops.onnx._ops import shapes
from vkops.onnx._ops.registry import Ints, op
from vkops.onnx._ops.windows import AutoPad, Window, by_rank, shared, window
from vkops.onnx._values import Placement, Tensor, spread

_CONVOLUTIONS = (F.conv1d, F.conv2d, F.conv3d)
_TRANSPOSED = (F.conv_transpose1d, F.conv_transpose2d, F.conv_transpose3d)


def channels_last(x: Array) -> Array:
    """The same values, with axis 1 innermost in memory."""
    if x.ndim < 3 or x.strides[1] == x.itemsize:
        return x
    return vk.moveaxis(vk.ascontiguousarray(vk.moveaxis(x, 1, -1)), -1, 1)


@op("Conv")
def convolve(
    x: Array,
    weight: Array,
    bias: Array | None = None,
    *,
    auto_pad: AutoPad = "NOTSET",
    dilations: Ints = (),
    group: int = 1,
    kernel_shape: Ints = (),
    pads: Ints = (),
    strides: Ints = (),
) -> Array:
    found = window(x, weight.shape[2:], strides, pads, dilations, auto_pad)
    return by_rank(x, _CONVOLUTIONS)(channels_last(x), weight, bias, *found[1:], group)


@op("ConvTranspose")
def convolve_transposed(
    x: Array,
    weight: Array,
    bias: Array | None = None,
    *,
    auto_pad: AutoPad = "NOTSET",
    dilations: Ints = (),
    group: int = 1,
    kernel_shape: Ints = (),
    output_padding: Ints = (),
    output_shape: Ints = (),
    pads: Ints = (),
    strides: Ints = (),
    placement: Placement,
) -> Tensor:
    """The whole result is computed, and then cropped or extended."""
    found = window(x, weight.shape[2:], strides, pads, dilations)
    whole = by_rank(x, _TRANSPOSED)(
        channels_last(x), weight, None, found.strides, groups=group, dilation=found.dilations
    )
    extra, crops = output_padding or [0] * len(found.size), found.pads
    if auto_pad.startswith("SAME") and not output_shape:
        output_shape = [n * stride for n, stride in zip(x.shape[2:], found.strides, strict=True)]
    if output_shape:
        sizes = zip(whole.shape[2:], extra, output_shape[-len(extra) :], strict=True)
        crops = shared([n + more - wanted for n, more, wanted in sizes], auto_pad)
        crops = tuple((max(before, 0), after + min(before, 0)) for before, after in crops)
    ends = [more - after for more, (_, after) in zip(extra, crops, strict=True)]
    pads = [0, 0, *(-before for before, _ in crops), 0, 0, *ends]
    result = shapes.pad(whole, pads, placement=placement)
    return result if bias is None else result + spread(bias, 1, x.ndim)


def taps(padded: Array, found: Window) -> Iterator[tuple[tuple[int, ...], Array]]:
    """Each place in the window, and a view of what it meets in every position."""
    for place in itertools.product(*map(range, found.size)):
        sweeps = (
            slice(at * gap, at * gap + max(n - span + 1, 0), stride)
            for at, gap, n, span, stride in zip(
                place, found.dilations, padded.shape[2:], found.spans, found.strides, strict=True
            )
        )
        yield place, padded[:, :, *sweeps]


@op("ConvInteger")
def convolve_integers(
    x: Array,
    weight: Array,
    x_zero: Array | None = None,
    weight_zero: Array | None = None,
    *,
    auto_pad: AutoPad = "NOTSET",
    dilations: Ints = (),
    group: int = 1,
    kernel_shape: Ints = (),
    pads: Ints = (),
    strides: Ints = (),
) -> Array:
    """An exact product of int32 matrices for each tap."""
    found = window(x, weight.shape[2:], strides, pads, dilations, auto_pad)
    x = x.astype(int32) - (0 if x_zero is None else x_zero.reshape(()))
    weight = weight.astype(int32) - (0 if weight_zero is None else spread(weight_zero, 0, x.ndim))
    filters, channels = weight.shape[:2]
    if group < 1 or filters % group or x.shape[1] != channels * group:
        raise ValueError(
            f"a weight of shape {weight.shape} in {group} groups does not suit {x.shape}"
        )
    total = vk.zeros((), dtype=int32, device=x.device)
    for place, met in taps(vk.pad(x, [(0, 0), (0, 0), *found.pads]), found):
        columns = met.reshape(len(x), group, channels, math.prod(met.shape[2:]))
        product = weight[:, :, *place].reshape(group, filters // group, channels) @ columns
        total = total + product.reshape(len(x), filters, *met.shape[2:])
    return total


@op("Col2Im", settings=["image_shape", "block_shape"])
def columns_to_image(
    columns: Array,
    image_shape: Ints,
    block_shape: Ints,
    *,
    dilations: Ints = (),
    pads: Ints = (),
    strides: Ints = (),
) -> Array:
    batch, channels = len(columns), columns.shape[1] // math.prod(block_shape)
    image = vk.broadcast_to(vk.empty_like(columns, shape=()), (batch, channels, *image_shape))
    found = window(image, block_shape, strides, pads, dilations)
    sizes = [n + sum(pair) for n, pair in zip(image_shape, found.pads, strict=True)]
    padded = vk.zeros_like(columns, shape=(batch, channels, *sizes))
    blocks = columns.reshape(batch, channels, *block_shape, columns.shape[2])
    for place, met in taps(padded, found):
        met += blocks[:, :, *place].reshape(met.shape)
    inside = (slice(a, a + n) for n, (a, _) in zip(image_shape, found.pads, strict=True))
    return padded[:, :, *inside]
