"""Cholesky and triangular solves: whole and ragged blocks, and the updates between them."""

from collections.abc import Iterator

import numpy as np

import vkops as vk
from vkops._cli.checks import Check, sample, supported


def checks() -> Iterator[Check]:
    shapes = {"float32": (302, 302), "float64": (2, 50, 50), "complex64": (2, 30, 30)}
    for dtype in supported(*shapes):
        n = shapes[dtype][-1]
        below = np.tril(sample(shapes[dtype], dtype), -1) / n
        if dtype == "complex64":
            below *= 0.6 + 0.8j
        factor = (below + 2 * np.eye(n)).astype(dtype)
        adjoint = factor.swapaxes(-1, -2).conj()
        tolerance = 100 * float(np.finfo(dtype).eps)
        yield Check(f"{dtype} cholesky", vk.linalg.cholesky(factor @ adjoint), factor, tolerance)
        x = sample((*shapes[dtype][:-1], 3), dtype, seed=1)
        solved = vk.linalg.solve_triangular(factor, adjoint @ x, "C", lower=True)
        yield Check(f"{dtype} solve_triangular", solved, x, tolerance)

    a, x = np.triu(sample((100, 100)), 1) / 100, sample((100, 5000), seed=1)
    solved = vk.linalg.solve_triangular(a, x + a @ x, unit_diagonal=True)
    yield Check("many right-hand sides", solved, x, 1e-5)
