"""The Cholesky factorization and triangular solves, against cuSOLVER and cuBLAS."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

import vkops as vk
from bench.case import Case, Target, noise
from bench.libraries import torch


def definite(n: int, dtype: str = "float32") -> NDArray[Any]:
    """The eigenvalues of the symmetric noise lie within 3.3 times the root of `n`."""
    values = noise((n, n), dtype)
    return np.asarray((values + values.T) / (5 * n**0.5) + np.eye(n), dtype)


def cholesky(n: int, dtype: str = "float32", **options: Any) -> Case:
    return Case(
        f"cholesky {dtype} {n}x{n}",
        [definite(n, dtype)],
        vk.linalg.cholesky,
        np.linalg.cholesky,
        {"torch": lambda a: torch.linalg.cholesky(a)},
        tolerance=100 * float(np.finfo(dtype).eps),
        **options,
    )


def triangular(n: int, columns: int) -> Case:
    """PyTorch does not look for NaN, so neither do we."""
    return Case(
        f"solve_triangular float32 {n}x{n} and {n}x{columns}",
        [np.triu(definite(n)), noise((n, columns), seed=1)],
        lambda a, b: vk.linalg.solve_triangular(a, b, check_finite=False),
        np.linalg.solve,
        {"torch": lambda a, b: torch.linalg.solve_triangular(a, b, upper=True)},
        tolerance=2e-5,
    )


def cases(full: bool) -> Iterator[Case]:
    large, middle = (4096, 1024) if full else (256, 64)
    yield cholesky(large, targets=[Target(0.4, "torch")])
    yield cholesky(middle)
    yield cholesky(large, "float64")
    yield triangular(large, 1)
    yield triangular(large, large)
