"""The QR factorization, and eigenvalues by the QR algorithm, against PyTorch."""

from collections.abc import Iterator
from typing import Any

import numpy as np

import vkops as vk
from bench.case import Case, Target, noise
from bench.libraries import torch


def factorization(shape: tuple[int, ...], dtype: str = "float32", **options: Any) -> Case:
    a = noise(shape, dtype)

    def is_right(ours: Any, _: Any) -> bool:
        """Householder's method bounds the error of each column by that column's length."""
        q, r = map(np.asarray, ours)
        backward = np.linalg.norm(q @ r - a, axis=-2) / np.linalg.norm(a, axis=-2)
        errors = backward, abs(q.mT @ q - np.eye(q.shape[-1]))
        return all(error.max() < 100 * np.finfo(dtype).eps for error in errors)

    name, peers = f"qr {dtype} {'x'.join(map(str, shape))}", {"torch": lambda x: torch.linalg.qr(x)}
    return Case(name, [a], vk.linalg.qr, np.linalg.qr, peers, check=is_right, **options)


def eigenvalues(shape: tuple[int, ...]) -> Case:
    def sizes(w: Any) -> Any:
        return np.sort(abs(np.asarray(w)))

    return Case(
        f"eigvals float32 {'x'.join(map(str, shape))}",
        [noise(shape)],
        vk.linalg.eigvals,
        np.linalg.eigvals,
        {"torch": lambda x: torch.linalg.eigvals(x)},
        check=lambda ours, theirs: np.allclose(sizes(ours), sizes(theirs), atol=1e-2),
    )


def cases(full: bool) -> Iterator[Case]:
    large, middle, tall, many = (4096, 1024, 1_000_000, 1000) if full else (256, 64, 4000, 10)
    yield factorization((large, large), targets=[Target(0.6, "torch")])
    yield factorization((middle, middle))
    yield factorization((middle, middle), "float64")
    yield factorization((tall, 20))
    yield factorization((many, 40, 40))
    yield eigenvalues((middle // 4, middle // 4))
    yield eigenvalues((many, 8, 8))
