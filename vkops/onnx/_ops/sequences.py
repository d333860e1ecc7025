"""Sequences of tensors, which are lists, and optional values, which may be None."""

from typing import Any

import numpy as np

import vkops as vk
from vkops import Array
from vkops._dtypes import DType
from vkops.onnx._ops import shapes
from vkops.onnx._ops.registry import op
from vkops.onnx._values import Tensor, Value, normalized, only


@op("SequenceEmpty")
def empty(*, dtype: DType | None = None) -> list[Array]:
    return []


@op("SequenceConstruct")
def construct(*tensors: Array) -> list[Array]:
    return list(tensors)


@op("SequenceLength", place="any")
def length(sequence: list[Tensor]) -> Tensor:
    return np.array(len(sequence), np.int64)


@op("SequenceAt", settings=["position"])
def at(sequence: list[Array], position: Any) -> Array:
    return sequence[int(only(position))]


@op("SequenceInsert", settings=["position"])
def insert(sequence: list[Array], tensor: Array, position: Any = None) -> list[Array]:
    position = len(sequence) if position is None else only(position)
    if abs(position) > len(sequence):
        raise IndexError(f"SequenceInsert: position {position} in a sequence of {len(sequence)}")
    return [*sequence[:position], tensor, *sequence[position:]]


@op("SequenceErase", settings=["position"])
def erase(sequence: list[Array], position: Any = None) -> list[Array]:
    rest = list(sequence)
    del rest[-1 if position is None else only(position)]
    return rest


@op("ConcatFromSequence")
def join(sequence: list[Array], *, axis: int, new_axis: int = 0) -> Array:
    return vk.stack(sequence, axis=axis) if new_axis else vk.concat(sequence, axis=axis)


@op("SplitToSequence", settings=["split"])
def split_up(x: Array, split: Any = None, *, axis: int = 0, keepdims: int = 1) -> list[Array]:
    if split is None and not keepdims:
        return list(vk.unstack(x, axis=axis))
    if not isinstance(split, list):
        size, step = x.shape[normalized(axis, x.ndim)], 1 if split is None else split
        split = [min(step, size - start) for start in range(0, size, step)]
    return list(shapes.split(x, split, axis=axis, outputs=len(split))) if split else []


@op("Optional", place="any")
def optional(value: Value = None, *, type: Any = None) -> Value:
    return value


@op("OptionalHasElement", place="any")
def has_element(value: Value = None) -> Tensor:
    return np.array(value is not None)


@op("OptionalGetElement", place="any")
def get_element(value: Value) -> Value:
    if value is None:
        raise ValueError("OptionalGetElement: the optional is empty")
    return value
