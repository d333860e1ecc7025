"""The Hermitian eigenproblem, from middling matrices to large ones, and in batches."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

import vkops as vk
from bench.case import Case, Target, noise
from bench.libraries import torch

TOLERANCE = 1e-4


def symmetric(*shape: int) -> NDArray[Any]:
    a = noise(shape)
    return np.asarray(a + a.mT)


def eigh_case(name: str, a: NDArray[Any], *targets: Target) -> Case:
    """Vectors differ in sign, so they are checked by their residual."""

    def is_right(ours: Any, values: NDArray[Any]) -> bool:
        w, v = map(np.asarray, ours)
        errors = w - values, a @ v - v * w[..., None, :], (np.vecdot(v.mT, v.mT) - 1) * values
        return all(abs(error).max() <= TOLERANCE * abs(values).max() for error in errors)

    peers = {"torch": lambda x: torch.linalg.eigh(x)}
    return Case(
        name, [a], vk.linalg.eigh, lambda x: np.linalg.eigh(x)[0], peers, targets, check=is_right
    )


def cases(full: bool) -> Iterator[Case]:
    large = symmetric(2048, 2048) if full else symmetric(43, 43)
    yield eigh_case(f"eigh, {len(large)}", large, Target(0.25, "torch"))
    peers = {"torch": lambda x: torch.linalg.eigvalsh(x)}
    name = f"eigvalsh, {len(large)}"
    yield Case(name, [large], vk.linalg.eigvalsh, np.linalg.eigvalsh, peers, tolerance=TOLERANCE)
    if full:
        for n in 128, 500:
            yield eigh_case(f"eigh, {n}", symmetric(n, n))
        yield eigh_case("eigh, 100 of 64x64", symmetric(100, 64, 64))
