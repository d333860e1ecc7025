"""Ops that draw random numbers. A seed fixes the numbers, which differ from other runtimes'."""

from typing import Any

import vkops as vk
from vkops import Array
from vkops._dtypes import DType, bool_, float32, int32
from vkops.onnx._ops.registry import Ints, op
from vkops.onnx._values import Placement, only, widened
from vkops.random import Generator


@op("RandomNormal")
def normal(
    *, shape: Ints, dtype: DType = float32, mean: float = 0.0, scale: float = 1.0, rng: Generator
) -> Array:
    return rng.normal(mean, scale, tuple(shape), dtype=dtype)


@op("RandomNormalLike")
def normal_like(
    x: Array, *, dtype: DType | None = None, mean: float = 0.0, scale: float = 1.0, rng: Generator
) -> Array:
    return rng.normal(mean, scale, x.shape, dtype=dtype or x.dtype)


@op("RandomUniform")
def uniform(
    *, shape: Ints, dtype: DType = float32, low: float = 0.0, high: float = 1.0, rng: Generator
) -> Array:
    return rng.uniform(low, high, tuple(shape), dtype=dtype)


@op("RandomUniformLike")
def uniform_like(
    x: Array, *, dtype: DType | None = None, low: float = 0.0, high: float = 1.0, rng: Generator
) -> Array:
    return rng.uniform(low, high, x.shape, dtype=dtype or x.dtype)


@op("Bernoulli")
def bernoulli(
    p: Array, *, dtype: DType | None = None, rng: Generator, placement: Placement
) -> Array:
    return (rng.random(p.shape) < p).astype(placement.stored(dtype or p.dtype))


@op("Multinomial")
def multinomial(
    logits: Array,
    *,
    dtype: DType = int32,
    sample_size: int = 1,
    rng: Generator,
    placement: Placement,
) -> Array:
    """The class whose exponential wait is the shortest."""
    batch, classes = logits.shape
    waits = -vk.log1p(-rng.random((batch, sample_size, classes)))
    return vk.argmax(widened(logits)[:, None] - vk.log(waits), -1).astype(placement.stored(dtype))


@op("Dropout", since=10, settings=["ratio", "training"])
def dropout(
    x: Array, ratio: Any = None, training: Any = None, *, rng: Generator, outputs: int
) -> tuple[Array, ...]:
    if not only(training or False):
        return (x,) if outputs == 1 else (x, vk.ones_like(x, dtype=bool_))
    ratio = 0.5 if ratio is None else only(ratio)
    if not 0 <= ratio < 1:
        raise ValueError(f"Dropout: ratio must be in [0, 1), not {ratio}")
    kept = rng.random(x.shape) >= ratio
    return vk.where(kept, x / (1 - ratio), 0), kept


@op("Dropout")
def dropout_with_typed_mask(x: Array, *, ratio: float = 0.5, outputs: int) -> tuple[Array, ...]:
    return (x,) if outputs == 1 else (x, vk.ones_like(x))
