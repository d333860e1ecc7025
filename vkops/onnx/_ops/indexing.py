"""Slices, gathers, scatters, and ops that sort or select."""

import math
from collections.abc import Callable, Sequence
from typing import Any, Literal

import numpy as np

import vkops as vk
from vkops import Array
from vkops._dtypes import int32, is_floating
from vkops.onnx._ops.registry import Ints, op
from vkops.onnx._values import (
    Placement,
    Tensor,
    along,
    namespace,
    normalized,
    only,
    spread,
    widened,
)

Reduction = Literal["none", "add", "mul", "max", "min", "mean"]
# ONNX Runtime takes a slice with these ends as far as it goes, backwards too.
_TO_THE_END = (2**31 - 1, 2**63 - 1)
_COMBINATIONS: dict[str, Callable[[Array, Array], Array]] = {
    "mul": vk.multiply,
    "max": vk.maximum,
    "min": vk.minimum,
}


def places(x: Array, axis: int, ndim: int | None = None) -> Array:
    """0, 1, 2 and so on for one of the array's axes, shaped to broadcast along it."""
    return spread(vk.arange(x.shape[axis], device=x.device), axis, ndim or x.ndim)  # type: ignore[no-any-return]


@op("Slice", place="either", settings=["starts", "ends", "axes", "steps"])
def sliced(
    x: Tensor, starts: Ints, ends: Ints, axes: Ints | None = None, steps: Ints | None = None
) -> Tensor:
    axes, steps = axes or range(len(starts)), steps or [1] * len(starts)
    for start, end, axis, step in zip(starts, ends, axes, steps, strict=True):
        axis = normalized(axis, x.ndim)
        size = x.shape[axis]
        end = -size - 1 if step < 0 and end in _TO_THE_END else end
        x = x[along(axis, slice(max(start, -size), end, min(max(step, -size - 1), size + 1)))]
    return x


@op("Gather", place="either", indices=1)
def gather(x: Tensor, indices: Tensor, *, axis: int = 0, placement: Placement) -> Tensor:
    axis = normalized(axis, x.ndim)
    if isinstance(indices, np.ndarray) and not indices.ndim:
        return x[along(axis, indices.item())]
    x, indices = placement.together([x, indices])
    return namespace(x).take(x, indices, axis=axis)


def _element_key(x: Array, indices: Array, axis: int) -> tuple[Array, ...]:
    if indices.ndim != x.ndim:
        raise ValueError(f"indices of shape {indices.shape} do not suit data of shape {x.shape}")
    axis = normalized(axis, x.ndim)
    return tuple(indices if at == axis else places(indices, at) for at in range(x.ndim))


@op("GatherElements", indices=1)
def gather_elements(x: Array, indices: Array, *, axis: int = 0) -> Array:
    return x[_element_key(x, indices, axis)]


@op("GatherND", indices=1)
def gather_nd(x: Array, indices: Array, *, batch_dims: int = 0) -> Array:
    if not 0 <= batch_dims < indices.ndim:
        raise ValueError(f"GatherND: batch_dims is {batch_dims}, for indices of {indices.shape}")
    batch = (places(indices, axis, indices.ndim - 1) for axis in range(batch_dims))
    if not indices.shape[-1]:
        rest = x.shape[batch_dims:]
        x = x.reshape((*x.shape[:batch_dims], *[1] * (indices.ndim - 1 - batch_dims), *rest))
        return vk.broadcast_to(x, (*indices.shape[:-1], *rest))
    return x[(*batch, *vk.unstack(indices, axis=-1))]


@op("ScatterElements", "Scatter", indices=1)
def scatter_elements(
    x: Array, indices: Array, updates: Array, *, axis: int = 0, reduction: Reduction = "none"
) -> Array:
    return _scatter(x, _element_key(x, indices, axis), updates, reduction)


@op("ScatterND", indices=1)
def scatter_nd(x: Array, indices: Array, updates: Array, *, reduction: Reduction = "none") -> Array:
    if not indices.shape[-1]:
        whole = vk.zeros(indices.shape[:-1], dtype=indices.dtype, device=x.device)
        return _scatter(x[None], [whole], updates, reduction)[0]
    return _scatter(x, vk.unstack(indices, axis=-1), updates, reduction)


def _scatter(x: Array, indices: Sequence[Array], updates: Array, reduction: Reduction) -> Array:
    key = tuple(indices)
    if reduction == "mean":
        return _scatter_mean(x, key, updates)
    result = x.copy()
    if reduction == "none":
        result[key] = updates
    elif reduction == "add":
        vk.scatter_add(result, key, updates)
    else:
        cells, rest = x.shape[: len(key)], x.shape[len(key) :]
        rows = vk.arange(math.prod(cells), device=x.device).reshape(cells)[key].ravel()
        order = vk.argsort(rows)
        rows, values = rows[order], updates.reshape(rows.size, math.prod(rest))[order]
        # After a scan by doubling, the last update of each row holds them all, and it wins.
        combine = _COMBINATIONS[reduction]
        for step in (1 << bit for bit in range((rows.size - 1).bit_length())):
            same = (rows[step:] == rows[:-step])[:, None]
            later = vk.where(same, combine(values[step:], values[:-step]), values[step:])
            values = vk.concat([values[:step], later])
        result = result.reshape(math.prod(cells), math.prod(rest))
        result[rows] = combine(result[rows], values)
    return result.reshape(x.shape)


def _scatter_mean(x: Array, key: tuple[Array, ...], updates: Array) -> Array:
    """Each term is divided first, so that no sum overflows."""
    counts = vk.ones(x.shape[: len(key)], dtype=int32, device=x.device)
    vk.scatter_add(counts, key, 1)
    counts = counts.reshape((*counts.shape, *[1] * (x.ndim - len(key))))
    if is_floating(x.dtype):
        parts = widened(x) / counts, widened(updates) / counts[key]
        return _scatter(parts[0], key, parts[1], "add").astype(x.dtype)
    wide = x.dtype if x.itemsize >= 4 else int32
    counts, first, others = (each.astype(wide) for each in (counts, x, updates))
    quotients = _scatter(first // counts, key, others // counts[key], "add")
    remainders = _scatter(first % counts, key, others % counts[key], "add")
    return (quotients + remainders // counts).astype(x.dtype)


@op("TensorScatter", indices=2)
def tensor_scatter(
    cache: Array,
    update: Array,
    starts: Array | None = None,
    *,
    axis: int = -2,
    mode: Literal["linear", "circular"] = "linear",
) -> Array:
    result = cache.copy()
    target, update = (vk.moveaxis(each, axis, 1) for each in (result, update))
    steps = places(update, 1, 2) + (0 if starts is None else starts[:, None])
    target[places(update, 0, 2), steps % target.shape[1] if mode == "circular" else steps] = update
    return result


@op("OneHot", settings=["depth"])
def one_hot(indices: Array, depth: Any, values: Array, *, axis: int = -1) -> Array:
    depth = int(only(depth))
    classes = vk.arange(depth, device=indices.device)
    indices = vk.expand_dims(indices.astype(classes.dtype), axis=axis)
    hot = vk.where(indices < 0, indices + depth, indices) == spread(classes, axis, indices.ndim)
    return vk.where(hot, values[1], values[0])


@op("ReverseSequence", indices=1)
def reverse_sequence(x: Array, lengths: Array, *, batch_axis: int = 1, time_axis: int = 0) -> Array:
    steps, ends = places(x, time_axis), spread(lengths, batch_axis, x.ndim)
    sources = vk.broadcast_to(vk.where(steps < ends, ends - 1 - steps, steps), x.shape)
    return vk.take_along_axis(x, sources, axis=time_axis)


@op("TopK", settings=["k"])
def top_k(
    x: Array, k: Any, *, axis: int = -1, largest: int = 1, sorted: int = 1
) -> tuple[Array, ...]:
    return tuple(vk.topk(x, only(k), axis=axis, largest=bool(largest)))


@op("NonZero")
def nonzero(x: Array) -> Array:
    return vk.stack(vk.nonzero(vk.atleast_1d(x)))


@op("Compress", indices=1)
def compress(x: Array, condition: Array, *, axis: int | None = None) -> Array:
    return vk.take(x, vk.flatnonzero(condition), axis=axis)


@op("Unique")
def unique(x: Array, *, axis: int | None = None, sorted: int = 1) -> tuple[Array, ...]:
    values, first, inverse, counts = vk.unique(x, True, True, True, axis=axis)
    inverse = inverse.ravel()
    if sorted:
        return values, first, inverse, counts
    order = vk.argsort(first)
    return (
        vk.take(values, order, axis=axis),
        first[order],
        vk.argsort(order)[inverse],
        counts[order],
    )
