"""Binary ops on arrays of 256 MiB: dense, broadcast and transposed."""

import operator
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import vkops as vk
from bench.case import Case, Target, noise
from bench.libraries import cupy, torch


def same_in_all(name: str, run: Callable[..., Any], ratio: float, *inputs: Any) -> Case:
    return Case(name, inputs, run, run, {"torch": run, "cupy": run}, [Target(ratio, "torch")])


def cases(full: bool) -> Iterator[Case]:
    side = 8192 if full else 512
    for dtype in (np.dtype("float32"), np.dtype("float16")):
        pair = [noise(4 * side**2 // dtype.itemsize, dtype, seed) for seed in (0, 1)]
        yield same_in_all(f"add, {dtype}", operator.add, 0.95, *pair)
        peers = {"torch": lambda a, b: torch.maximum(a, b), "cupy": lambda a, b: cupy.maximum(a, b)}
        yield Case(
            f"maximum, {dtype}", pair, vk.maximum, np.maximum, peers, [Target(0.95, "torch")]
        )
    a, b = noise((side, side)), noise((side, side), seed=1)
    yield same_in_all("add a row", operator.add, 0.9, a, b[0])
    yield same_in_all("add a column", operator.add, 0.9, a, b[0, :, None])
    yield same_in_all("add a row, odd sizes", operator.add, 0.9, a[1:, 1:].copy(), b[0, 1:])
    yield same_in_all("add a transposed operand", lambda a, b: a + b.T, 0.9, a, b)
    yield same_in_all("less", operator.lt, 0.9, a, b)
    yield same_in_all("add, uint8", operator.add, 0.9, a.view(np.uint8), b.view(np.uint8))
