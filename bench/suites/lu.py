"""Solves, inverses and determinants by LU, against cuSOLVER."""

from collections.abc import Iterator
from typing import Any

import numpy as np

import vkops as vk
from bench.case import Case, Target, noise
from bench.libraries import torch


def by_lu(name: str, *shapes: tuple[int, ...], dtype: str = "float32", **options: Any) -> Case:
    """The error grows with the condition number, which for noise is about the size."""
    return Case(
        f"{name} {dtype} {' and '.join('x'.join(map(str, shape)) for shape in shapes)}",
        [noise(shape, dtype, seed) for seed, shape in enumerate(shapes)],
        getattr(vk.linalg, name),
        getattr(np.linalg, name),
        {"torch": lambda *operands: getattr(torch.linalg, name)(*operands)},
        tolerance=100 * shapes[0][-1] * float(np.finfo(dtype).eps),
        **options,
    )


def cases(full: bool) -> Iterator[Case]:
    large, middle = (4096, 1024) if full else (256, 64)
    yield by_lu("solve", (large, large), (large,), targets=[Target(0.6, "torch")])
    yield by_lu("solve", (middle, middle), (middle,))
    yield by_lu("solve", (middle, middle), (middle,), dtype="float64")
    yield by_lu("inv", (large, large))
    yield by_lu("inv", (middle, middle))
