"""Batches of small matrices. Each call waits for the device if it may raise, as PyTorch's does."""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np

import vkops as vk
from bench.case import Case, Target, noise
from bench.libraries import torch

TARGETED = ("inv", "solve", "det", "eigh")
# cuSOLVER's batched eigensolver fails on 100,000 matrices at once.
EIGH_BATCH = 25_000


def run(library: Any, name: str, *operands: Any) -> Any:
    """Of a decomposition, only the values compare, since vectors have no sign of their own."""
    result = getattr(library.linalg, name)(*operands)
    return result.eigenvalues if name == "eigh" else result.S if name == "svd" else result


def with_torch(name: str, *operands: Any) -> Any:
    if name == "eigh":
        return torch.cat([run(torch, name, part) for part in operands[0].split(EIGH_BATCH)])
    return run(torch, name, *operands)


def batch(name: str, count: int, n: int) -> Case:
    a = noise((count, n, n))
    if name in ("eigh", "cholesky"):
        a = a @ a.mT + np.eye(n, dtype=a.dtype)
    elif name in ("inv", "solve"):
        # Well-conditioned, with each matrix's pivots in an order of its own.
        orders = np.argsort(noise((count, n), seed=2))
        a = a + 2 * n * np.eye(n, dtype=a.dtype)[orders]
    return Case(
        f"{name} of {count} matrices of {n}x{n}",
        [a, noise((count, n, 1), seed=1)] if name == "solve" else [a],
        functools.partial(run, vk, name),
        functools.partial(run, np, name),
        {"torch": functools.partial(with_torch, name)},
        [Target(1.5, "torch")] if name in TARGETED and n <= 8 else [],
        tolerance=1e-5,
    )


def cases(full: bool) -> Iterator[Case]:
    count = 100_000 if full else 200
    for n, share in (3, 1), (8, 1), (16, 10):
        for name in (*TARGETED, "cholesky", "svd"):
            yield batch(name, count // share, n)
    # PyTorch forms each Q by itself, and would take seconds for the whole batch.
    yield batch("qr", count // 100, 8)
