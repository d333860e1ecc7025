"""Sorting one long row and many short ones, and topk along rows."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

import vkops as vk
from bench.case import Case, Target, noise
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


def cases(full: bool) -> Iterator[Case]:
    size = 1 << (24 if full else 17)
    yield sort_case("sort", noise(size))
    yield argsort_case("argsort", noise(size))
    for length, k in (64, 4), (4096, 16), (65536, 100):
        yield topk_case(f"top {k} of rows of {length}", noise((size // length, length)), k)
    for length in 32, 4096:
        yield sort_case(f"sort rows of {length}", noise((size // length, length)))
