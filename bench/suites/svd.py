"""The SVD of square, tall and batched matrices, against cuSOLVER through PyTorch."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

import vkops as vk
from bench.case import Case, Target, noise
from bench.libraries import torch


def svd_case(name: str, a: NDArray[Any], targets: Sequence[Target] = ()) -> Case:
    tolerance = 1000 * np.finfo(a.dtype).eps

    def is_svd(ours: Any, theirs: Any) -> bool:
        """Signs are free, so the vectors are judged by their product."""
        u, s, vh = map(np.asarray, ours)
        errors = s - theirs.S, (u * s[..., None, :]) @ vh - a
        return all(abs(error).max() <= tolerance * s.max() for error in errors)

    return Case(
        name,
        [a],
        lambda x: vk.linalg.svd(x, full_matrices=False),
        lambda x: np.linalg.svd(x, full_matrices=False),
        {"torch": lambda x: torch.linalg.svd(x, full_matrices=False)},
        targets,
        check=is_svd,
    )


def cases(full: bool) -> Iterator[Case]:
    n = 1024 if full else 24
    yield svd_case(f"svd {n}", noise((n, n)), [Target(0.6, "torch")])
    peers = {"torch": lambda x: torch.linalg.svdvals(x)}
    yield Case(
        f"svdvals {n}", [noise((n, n))], vk.linalg.svdvals, np.linalg.svdvals, peers, tolerance=1e-5
    )
    for shape in [(1_000_000, 20), (20_000, 500), (200, 40, 40)] if full else [(300, 5)]:
        yield svd_case(f"svd {'x'.join(map(str, shape))}", noise(shape))
