"""Softmax, the norms and attention, whose invocations meet in shared memory."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

import vkops as vk
from vkops._cli.checks import Check, sample
from vkops.nn import functional


def _softmax(a: NDArray[Any], axis: int) -> Any:
    weights = np.exp(a - a.max(axis, keepdims=True))
    return weights / weights.sum(axis, keepdims=True)


def _standardized(a: NDArray[Any], axis: int) -> Any:
    return (a - a.mean(axis, keepdims=True)) / np.sqrt(a.var(axis, keepdims=True) + 1e-5)


def checks() -> Iterator[Check]:
    a = sample((200, 768))
    x, exact = vk.asarray(a), a.astype(np.float64)
    for axis in (0, 1):
        yield Check(
            f"softmax, axis {axis}", functional.softmax(x, axis), _softmax(exact, axis), 1e-6
        )
    yield Check("layer norm", functional.layer_norm(x, 768), _standardized(exact, 1), 1e-5)
    trained = functional.batch_norm(x, None, None, training=True)
    yield Check("batch norm", trained, _standardized(exact, 0), 1e-5)
    yield Check("silu", functional.silu(x), exact / (1 + np.exp(-exact)), 1e-6)

    q, k, v = (sample((6, 100, 16), seed=seed) for seed in range(3))
    scores = np.where(np.tri(100), q.astype(np.float64) @ k.mT / 4, -np.inf)
    attended = functional.scaled_dot_product_attention(q, k, v, is_causal=True)
    yield Check("causal attention", attended, _softmax(scores, -1) @ v, 1e-5)
