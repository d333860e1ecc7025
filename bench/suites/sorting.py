"""Sorting one long row and many short ones, topk along rows, selection, and unique."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

import vkops as vk
from bench.case import Case, Prepared, Run, Target, noise, than_both
from bench.libraries import cupy, torch

HALF_OF_TORCH = [Target(0.5, "torch")]


def sort_case(name: str, a: NDArray[Any]) -> Case:
    peers = {"torch": lambda x: torch.sort(x, stable=True).values, "cupy": lambda x: cupy.sort(x)}
    return Case(name, [a], vk.sort, np.sort, peers, HALF_OF_TORCH)


def argsort_case(name: str, a: NDArray[Any]) -> Case:
    peers = {"torch": lambda x: torch.argsort(x, stable=True), "cupy": lambda x: cupy.argsort(x)}
    return Case(name, [a], vk.argsort, lambda x: np.argsort(x, kind="stable"), peers, HALF_OF_TORCH)


def topk_case(name: str, a: NDArray[Any], k: int) -> Case:
    return Case(
        name,
        [a],
        lambda x: vk.topk(x, k).values,
        lambda x: np.sort(np.partition(x, -k)[:, -k:])[:, ::-1],
        {"torch": lambda x: torch.topk(x, k).values},
        HALF_OF_TORCH,
    )


def median_case(name: str, a: NDArray[Any]) -> Case:
    """PyTorch's is the lower of the middle two, and along an axis also gives its index."""
    peers = {
        "torch": lambda x: torch.median(x, -1).values if x.ndim > 1 else torch.median(x),
        "cupy": lambda x: cupy.median(x, -1),
    }
    return Case(
        name, [a], partial(vk.median, axis=-1), partial(np.median, axis=-1), peers, than_both(1.5)
    )


def percentile_case(name: str, a: NDArray[Any], q: Any) -> Case:
    peers: dict[str, Run] = {
        "torch": Prepared(lambda x: partial(torch.quantile, x, x.new_tensor(q) / 100)),
        "cupy": lambda x: cupy.percentile(x, q),
    }
    return Case(
        name, [a], partial(vk.percentile, q=q), partial(np.percentile, q=q), peers, than_both(1.5)
    )


def partition_case(name: str, a: NDArray[Any], kth: int) -> Case:
    """PyTorch has no partition."""

    def is_partition(ours: Any, theirs: NDArray[Any]) -> bool:
        got = np.asarray(ours)
        sides = ([np.sort(side) for side in np.split(x, [kth, kth + 1])] for x in (got, theirs))
        return all(map(np.array_equal, *sides))

    peers, targets = {"cupy": lambda x: cupy.partition(x, kth)}, [Target(1.5, "cupy")]
    ours, theirs = partial(vk.partition, kth=kth), partial(np.partition, kth=kth)
    return Case(name, [a], ours, theirs, peers, targets, check=is_partition)


def unique_case(name: str, a: NDArray[Any]) -> Case:
    """With counts, NumPy sorts; without, its hash table is far slower on many distinct values."""
    peers = {"torch": lambda x: torch.unique(x), "cupy": lambda x: cupy.unique(x)}
    return Case(name, [a], vk.unique, lambda x: np.unique_counts(x).values, peers, than_both(0.9))


def cases(full: bool) -> Iterator[Case]:
    size = 1 << (24 if full else 17)
    yield sort_case("sort", noise(size))
    yield argsort_case("argsort", noise(size))
    for length, k in (64, 4), (4096, 16), (65536, 100):
        yield topk_case(f"top {k} of rows of {length}", noise((size // length, length)), k)
    for length in 32, 4096:
        yield sort_case(f"sort rows of {length}", noise((size // length, length)))
    yield median_case("median", noise(size))
    yield median_case("median of rows of 4096", noise((size // 4096, 4096)))
    yield percentile_case("percentile", noise(size), 90)
    yield percentile_case("three percentiles", noise(size), [25, 50, 75])
    yield partition_case("partition", noise(size), size // 2)
    keys = np.random.default_rng(0).integers(-(2**63), 2**63, size)
    for bits in 20, 32, 64:
        yield unique_case(f"unique of int64, {bits} bits", keys >> 64 - bits)
