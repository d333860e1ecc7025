"""Random numbers. NumPy draws other ones, so a result is checked by its mean and deviation."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

import vkops as vk
from bench.case import Case, Prepared, Target
from bench.libraries import torch


def same_moments(ours: Any, reference: Any) -> bool:
    got, want = np.asarray(ours), np.asarray(reference)
    allowed = 8 * want.std() / np.sqrt(want.size)
    close = abs(got.mean() - want.mean()) < allowed and abs(got.std() - want.std()) < allowed
    return got.shape == want.shape and got.dtype == want.dtype and bool(close)


def drawing(make: Callable[[int], Any], draw: Callable[[Any], Any]) -> Prepared:
    def prepare() -> Callable[[], Any]:
        rng = make(0)
        return lambda: draw(rng)

    return Prepared(prepare)


def case(
    name: str, draw: Callable[[Any], Any], peer: Callable[[], Any], targets: Sequence[Target] = ()
) -> Case:
    ours, numpys = drawing(vk.random.default_rng, draw), drawing(np.random.default_rng, draw)
    return Case(name, [], ours, numpys, {"torch": peer}, targets, check=same_moments)


def cases(full: bool) -> Iterator[Case]:
    size = 1 << (26 if full else 18)
    yield case(
        "random normal",
        lambda rng: rng.standard_normal(size, "float32"),
        lambda: torch.randn(size, device="cuda"),
        [Target(0.7, "torch")],
    )
    yield case(
        "random uniform",
        lambda rng: rng.random(size, "float32"),
        lambda: torch.rand(size, device="cuda"),
    )
    yield case(
        "random integers",
        lambda rng: rng.integers(1000, size=size // 4),
        lambda: torch.randint(1000, (size // 4,), device="cuda"),
    )
    yield case(
        "random permutation",
        lambda rng: rng.permutation(size // 16),
        lambda: torch.randperm(size // 16, device="cuda"),
    )
