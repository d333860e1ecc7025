"""Reductions and running totals."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

import vkops as vk
from vkops import Array
from vkops._dtypes import is_floating
from vkops.onnx._ops.arithmetic import divide
from vkops.onnx._ops.registry import Ints, op
from vkops.onnx._values import Tensor, along, namespace, normalized, only, root, widened

Axes = tuple[int, ...]


def _total(name: str, x: Tensor, axes: Axes) -> Tensor:
    return getattr(namespace(x), name)(x, axis=axes, dtype=x.dtype, keepdims=True)


def _extreme(name: str, x: Tensor, axes: Axes) -> Tensor:
    """Of no values, it is the one that any other would replace."""
    if all(x.shape[axis] for axis in axes):
        return getattr(namespace(x), name)(x, axis=axes, keepdims=True)
    ends: Any = (False, True) if x.dtype.kind == "b" else (-math.inf, math.inf)
    if x.dtype.kind in "iu":
        ends = np.iinfo(x.dtype).min, np.iinfo(x.dtype).max
    shape = [1 if axis in axes else size for axis, size in enumerate(x.shape)]
    return namespace(x).full(shape, ends[name == "min"], dtype=x.dtype, device=x.device)


def _mean(x: Array, axes: Axes) -> Tensor:
    if is_floating(x.dtype):
        return vk.mean(x, axis=axes, keepdims=True)
    total = vk.sum(x, axis=axes, keepdims=True)
    return divide(total, vk.full_like(total, math.prod(x.shape[axis] for axis in axes)))


def _sum(x: Array, axes: Axes) -> Array:
    return vk.sum(x, axis=axes, keepdims=True)


_OF_SHAPES_TOO = {
    "ReduceMax": functools.partial(_extreme, "max"),
    "ReduceMin": functools.partial(_extreme, "min"),
    "ReduceProd": functools.partial(_total, "prod"),
    "ReduceSum": functools.partial(_total, "sum"),
}
_OF_DATA: dict[str, Callable[[Array, Axes], Array]] = {
    "ReduceL1": lambda x, axes: _sum(abs(x), axes),
    "ReduceL2": lambda x, axes: root(_sum(vk.square(widened(x)), axes), 2),
    "ReduceLogSum": lambda x, axes: vk.log(_sum(widened(x), axes)),
    "ReduceLogSumExp": lambda x, axes: vk.logsumexp(x, axis=axes, keepdims=True),
    "ReduceMean": _mean,
    "ReduceSumSquare": lambda x, axes: _sum(vk.square(widened(x)), axes),
}


def _reduce(
    function: Callable[[Tensor, Axes], Tensor],
    x: Tensor,
    axes: Ints | None = None,
    *,
    keepdims: int = 1,
    noop_with_empty_axes: int = 0,
) -> Tensor:
    listed = np.ravel([] if axes is None else axes).tolist()
    every = () if noop_with_empty_axes else tuple(range(x.ndim))
    chosen = tuple(normalized(axis, x.ndim) for axis in listed) or every
    result = function(x, chosen).astype(x.dtype, copy=False)
    return result if keepdims else result.squeeze(chosen)


for _op, _function in (_OF_SHAPES_TOO | _OF_DATA).items():
    op(_op, place="either" if _op in _OF_SHAPES_TOO else "device", settings=["axes"])(
        functools.partial(_reduce, _function)
    )


def _search(
    function: Callable[..., Array],
    x: Array,
    *,
    axis: int = 0,
    keepdims: int = 1,
    select_last_index: int = 0,
) -> Array:
    found = function(
        vk.flip(x, axis=axis) if select_last_index else x, axis, keepdims=keepdims != 0
    )
    return x.shape[axis] - 1 - found if select_last_index else found


op("ArgMax")(functools.partial(_search, vk.argmax))
op("ArgMin")(functools.partial(_search, vk.argmin))


def _accumulate(
    function: Callable[..., Array], x: Array, axis: Any, *, exclusive: int = 0, reverse: int = 0
) -> Array:
    axis = normalized(only(axis), x.ndim)
    order = along(axis, slice(None, None, -1 if reverse else 1))
    totals = function(x[order], axis=axis, dtype=x.dtype, include_initial=bool(exclusive))
    return totals[along(axis, slice(x.shape[axis]))][order]


op("CumSum", settings=["axis"])(functools.partial(_accumulate, vk.cumulative_sum))
op("CumProd", settings=["axis"])(functools.partial(_accumulate, vk.cumulative_prod))
