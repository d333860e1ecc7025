"""Ops that ask for a shape, change one, or make a tensor from one."""

import itertools
import math
from typing import Any, Literal

import numpy as np

import vkops as vk
from vkops import Array
from vkops._dtypes import DType, is_floating
from vkops.onnx._ops.registry import Ints, op
from vkops.onnx._values import HOST_LIMIT, Placement, Tensor, along, namespace, normalized, only


@op("Identity", place="either")
def identity(x: Any, *, placement: Placement) -> Any:
    return x


@op("Shape", place="any")
def shape_of(x: Tensor, *, start: int = 0, end: int | None = None) -> Tensor:
    return np.array(x.shape[start:end], np.int64)


@op("Size", place="any")
def size_of(x: Tensor) -> Tensor:
    return np.array(x.size, np.int64)


@op("Reshape", place="either", settings=["shape"])
def reshape(x: Tensor, shape: Ints, *, allowzero: int = 0) -> Tensor:
    return x.reshape([size if size or allowzero else x.shape[at] for at, size in enumerate(shape)])


@op("Flatten", place="either")
def flatten(x: Tensor, *, axis: int = 1) -> Tensor:
    axis = axis if axis == x.ndim else normalized(axis, x.ndim)
    return x.reshape(math.prod(x.shape[:axis]), math.prod(x.shape[axis:]))


@op("Squeeze", place="either", settings=["axes"])
def squeeze(x: Tensor, axes: Ints | None = None) -> Tensor:
    return namespace(x).squeeze(x, axis=None if axes in (None, []) else _tuple(axes))


@op("Unsqueeze", place="either", settings=["axes"])
def unsqueeze(x: Tensor, axes: Ints) -> Tensor:
    return namespace(x).expand_dims(x, axis=_tuple(axes))


def _tuple(values: Any) -> tuple[int, ...]:
    return tuple(np.ravel(values).tolist())


@op("Transpose", place="either")
def transpose(x: Tensor, *, perm: Ints | None = None) -> Tensor:
    return namespace(x).transpose(x, perm)


@op("Concat", place="either")
def concat(*inputs: Tensor, axis: int) -> Tensor:
    return namespace(inputs[0]).concat(inputs, axis=axis)


@op("Split", place="either", settings=["split"])
def split(
    x: Tensor, split: Ints | None = None, *, axis: int = 0, num_outputs: int = 0, outputs: int
) -> tuple[Tensor, ...]:
    axis = normalized(axis, x.ndim)
    size = x.shape[axis]
    if not split:
        step = -(-size // outputs)
        split = [min(step, max(size - at * step, 0)) for at in range(outputs)]
    if sum(split) != size or min(split) < 0 or len(split) != outputs:
        raise ValueError(f"Split: an axis of {size} does not give {outputs} parts of sizes {split}")
    ends = itertools.accumulate(split, initial=0)
    return tuple(x[along(axis, slice(*part))] for part in itertools.pairwise(ends))


@op("Expand", place="either", settings=["shape"])
def expand(x: Tensor, shape: Ints, *, placement: Placement) -> Tensor:
    shape = vk.broadcast_shapes(x.shape, _tuple(shape))
    x = placement.on_device(x) if math.prod(shape) > HOST_LIMIT else x
    return namespace(x).broadcast_to(x, shape)


@op("Tile", place="either", settings=["repeats"])
def tile(x: Tensor, repeats: Ints, *, placement: Placement) -> Tensor:
    if len(repeats) != x.ndim:
        raise ValueError(f"Tile: {len(repeats)} repeats for {x.ndim} axes")
    x = placement.on_device(x) if x.size * math.prod(repeats) > HOST_LIMIT else x
    return namespace(x).tile(x, tuple(repeats))


@op("Pad", place="either", settings=["pads", "value", "axes"])
def pad(
    x: Tensor,
    pads: Ints,
    value: Any = None,
    axes: Ints | None = None,
    *,
    mode: Literal["constant", "reflect", "edge", "wrap"] = "constant",
    placement: Placement,
) -> Tensor:
    axes = range(x.ndim) if axes is None else [normalized(axis, x.ndim) for axis in axes]
    if len(pads) != 2 * len(axes):
        raise ValueError(f"Pad: {len(pads)} pads for {len(axes)} axes")
    widths = [(0, 0)] * x.ndim
    for axis, before, after in zip(axes, pads, pads[len(axes) :], strict=False):
        length = x.shape[axis] + before + after
        if length < 0:
            raise ValueError(f"Pad: the pads {pads} take more than all of the shape {x.shape}")
        x = x[along(axis, slice(max(-before, 0), after if after < 0 else None))]
        first = min(max(before, 0), length)
        widths[axis] = first, length - first - x.shape[axis]
    size = math.prod(n + sum(width) for n, width in zip(x.shape, widths, strict=True))
    if size == x.size and not np.any(widths):
        return x
    x = placement.on_device(x) if size > HOST_LIMIT else x
    fill = {"constant_values": only(value or 0)} if mode == "constant" else {}
    return namespace(x).pad(x, widths, mode, **fill)


@op("ConstantOfShape", settings=["shape"])
def constant_of_shape(shape: Ints, *, value: Any = None, placement: Placement) -> Tensor:
    value = np.zeros((), np.float32) if value is None else value.reshape(())
    return expand(value, shape, placement=placement)


@op("Range", place="any")
def arange(
    start: Tensor, limit: Tensor, delta: Tensor, *, stash_type: int = 1, placement: Placement
) -> Tensor:
    first, last, step = (each.item() for each in (start, limit, delta))
    if not step:
        raise ValueError("Range: delta is zero")
    if is_floating(start.dtype):
        count = max(math.ceil((last - first) / step), 0)
        last = first + (count - 0.5) * step
    else:
        count = -((first - last) // step)
    if count <= HOST_LIMIT:
        return np.arange(first, last, step).astype(start.dtype)
    dtype = placement.stored(start.dtype)
    return vk.arange(first, last, step, dtype=dtype, device=placement.device)


@op("EyeLike")
def eye_like(x: Array, *, dtype: DType | None = None, k: int = 0, placement: Placement) -> Array:
    rows, columns = x.shape
    return vk.eye(rows, columns, k=k, dtype=placement.stored(dtype or x.dtype), device=x.device)


@op("Trilu", settings=["k"])
def triangle(x: Array, k: Any = None, *, upper: int = 1) -> Array:
    return (vk.triu if upper else vk.tril)(x, k=only(k or 0))


@op("DepthToSpace")
def depth_to_space(x: Array, *, blocksize: int, mode: Literal["DCR", "CRD"] = "DCR") -> Array:
    (n, c, h, w), b = x.shape, blocksize
    if b < 1 or c % (b * b):
        raise ValueError(f"DepthToSpace: {c} channels do not fill blocks of {b} x {b}")
    c //= b * b
    if mode == "DCR":
        x = x.reshape(n, b, b, c, h, w).transpose(0, 3, 4, 1, 5, 2)
    else:
        x = x.reshape(n, c, b, b, h, w).transpose(0, 1, 4, 2, 5, 3)
    return x.reshape(n, c, h * b, w * b)


@op("SpaceToDepth")
def space_to_depth(x: Array, *, blocksize: int, mode: Literal["DCR", "CRD"] = "DCR") -> Array:
    (n, c, h, w), b = x.shape, blocksize
    if b < 1 or h % b or w % b:
        raise ValueError(f"SpaceToDepth: an image of {h} x {w} is not made of {b} x {b} blocks")
    order = (0, 3, 5, 1, 2, 4) if mode == "DCR" else (0, 1, 3, 5, 2, 4)
    blocks = x.reshape(n, c, h // b, b, w // b, b).transpose(order)
    return blocks.reshape(n, c * b * b, h // b, w // b)
