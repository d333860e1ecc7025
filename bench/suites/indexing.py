"""Gathers, masks, scatters and counts on arrays of 256 MiB."""

import operator
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

import vkops as vk
from bench.case import Case, Target, noise
from bench.libraries import cupy, torch

TARGETS = [Target(0.7, "torch")]


def positions(count: int, size: int) -> NDArray[Any]:
    return np.random.default_rng(0).integers(0, size, count)


def reading(name: str, x: NDArray[Any], key: NDArray[Any], targets: list[Target]) -> Case:
    get = operator.getitem
    peers = {"torch": get, "cupy": get}
    return Case(name, [x, key], get, get, peers, targets)


def written(x: Any, key: Any, values: Any = 0.0) -> Any:
    x[key] = values
    return x


def writing(name: str, x: NDArray[Any], *inputs: NDArray[Any]) -> Case:
    return Case(name, [x.copy(), *inputs], written, written, {"torch": written, "cupy": written})


def summing(name: str, data: NDArray[Any], ids: NDArray[Any], size: int) -> Case:
    shape = (size, *data.shape[1:])

    def with_add_at(library: Any) -> Callable[[Any, Any], Any]:
        def run(data: Any, ids: Any) -> Any:
            sums = library.zeros(shape, data.dtype)
            library.add.at(sums, ids, data)
            return sums

        return run

    def in_torch(data: Any, ids: Any) -> Any:
        return data.new_zeros(shape).index_add_(0, ids, data)

    def ours(data: Any, ids: Any) -> Any:
        return vk.segment_sum(data, ids, size)

    peers = {"torch": in_torch, "cupy": with_add_at(cupy)}
    return Case(name, [data, ids], ours, with_add_at(np), peers, tolerance=1e-4)


def cases(full: bool) -> Iterator[Case]:
    size = 2**26 if full else 2**18
    x = noise(size)
    for width in (1024, 64, 100, 3):
        rows = x[: size // width * width].reshape(-1, width)
        yield reading(
            f"row gather, rows of {width}", rows, positions(len(rows), len(rows)), TARGETS
        )
    for percent, mask in (50, x > 0), (1, x > 1.96):
        yield reading(f"boolean mask, {percent} % true", x, mask, TARGETS)
    yield reading("boolean mask of rows", x.reshape(-1, 64), x[: size // 64] > 0, TARGETS)
    yield reading("element gather", x, positions(size // 4, size), [])

    rows = x.reshape(-1, 256)
    yield writing("boolean mask, write a scalar", x, x > 0)
    yield writing("row scatter", rows, np.random.default_rng(0).permutation(len(rows)), rows)
    few = x[: size // 16]
    yield writing("element scatter", few, np.random.default_rng(0).permutation(few.size), few)

    tokens = len(rows) // 4
    yield summing(
        "segment_sum, rows of 256", rows[:tokens], positions(tokens, tokens // 2), tokens // 2
    )
    yield summing("segment_sum, elements", few, positions(few.size, few.size // 64), few.size // 64)

    peers = {"torch": lambda x: torch.bincount(x), "cupy": lambda x: cupy.bincount(x)}
    yield Case("bincount, 100 bins", [noise(size, "int32")], vk.bincount, np.bincount, peers)
    peers = {"torch": lambda x: torch.nonzero(x), "cupy": lambda x: cupy.flatnonzero(x)}
    yield Case("flatnonzero", [x > 0], vk.flatnonzero, np.flatnonzero, peers)
