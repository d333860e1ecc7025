"""Gathers, masks and scatters on arrays of 256 MiB; and counts, interpolation and bits."""

import dataclasses
import functools
import operator
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

import vkops as vk
from bench.case import Case, Target, noise, than_both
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


def by_name(
    name: str, run: Callable[..., Any], inputs: list[NDArray[Any]], ratio: float, **peers: Any
) -> Case:
    """A case whose `run` takes the library, for those that have NumPy's names."""
    ours, numpy, peers["cupy"] = (functools.partial(run, each) for each in (vk, np, cupy))
    targets = [Target(ratio, peer) for peer in peers if ratio]
    return Case(name, inputs, ours, numpy, peers, targets)


def histogram(x: NDArray[Any], bins: int, limits: tuple[int, ...] | None) -> Case:
    return by_name(
        f"histogram, {bins:,} bins{' in a given range' if limits else ''}",
        lambda library, x: library.histogram(x, bins, limits),
        [x],
        1.0,
        torch=lambda x: torch.histc(x, bins, *limits or ()),
    )


def binning(x: NDArray[Any]) -> Iterator[Case]:
    for bins in 256, 65_536:
        yield histogram(x, bins, None)
        yield histogram(x, bins, (-2, 2))
    case = by_name(
        "bincount with weights, 16 for each bin",
        lambda library, ids, weights: library.bincount(ids, weights),
        [positions(x.size, x.size // 16), x],
        0.7,
        torch=lambda ids, weights: torch.bincount(ids, weights),
    )
    yield dataclasses.replace(case, tolerance=1e-12)
    for points in 1000, x.size // 16:
        inputs = [x, np.unique(noise(points, seed=1))]
        inputs.append(noise(inputs[1].size, seed=2))
        case = by_name(
            f"interp, {points:,} points", lambda library, *each: library.interp(*each), inputs, 1.0
        )
        yield dataclasses.replace(case, tolerance=1e-12)
    yield by_name("packbits", lambda library, x: library.packbits(x), [x > 0], 0)
    yield by_name("unpackbits", lambda library, x: library.unpackbits(x), [np.packbits(x > 0)], 0)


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
    case = writing("element scatter", few, np.random.default_rng(0).permutation(few.size), few)
    yield dataclasses.replace(case, targets=than_both(0.7))

    tokens = len(rows) // 4
    yield summing(
        "segment_sum, rows of 256", rows[:tokens], positions(tokens, tokens // 2), tokens // 2
    )
    segments = few.size // 64
    case = summing("segment_sum, elements", few, positions(few.size, segments), segments)
    yield dataclasses.replace(case, targets=than_both(0.7))
    yield summing("segment_sum, all in one", few, np.zeros(few.size, int), segments)

    peers = {"torch": lambda x: torch.bincount(x), "cupy": lambda x: cupy.bincount(x)}
    yield Case("bincount, 100 bins", [noise(size, "int32")], vk.bincount, np.bincount, peers)
    peers = {"torch": lambda x: torch.nonzero(x), "cupy": lambda x: cupy.flatnonzero(x)}
    yield Case("flatnonzero", [x > 0], vk.flatnonzero, np.flatnonzero, peers)
    yield from binning(noise(size // 4))
