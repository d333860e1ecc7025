"""Conjugate gradients on a Poisson grid, to a residual of 1e-5 of the right-hand side."""

import functools
import importlib
import inspect
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import scipy.sparse

import vkops as vk
from bench.case import Case, Prepared, Target, noise
from vkops.sparse import COO, linalg

RTOL = 1e-5


def solution(cg: Callable[..., Any], a: Any, b: Any) -> Callable[[], Any]:
    # CuPy 13 calls it `tol`.
    name = "rtol" if "rtol" in inspect.signature(cg).parameters else "tol"
    return lambda: cg(a, b, **{name: RTOL})[0]


def poisson(side: int, ratio: float, with_scipy: bool) -> Case:
    line = scipy.sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(side, side))
    a = scipy.sparse.kronsum(line, line, "coo").astype(np.float32)
    a.sum_duplicates()
    b = noise(side**2)

    def ours(values: Any, rows: Any, columns: Any, b: Any) -> Callable[[], Any]:
        return solution(linalg.cg, COO(vk.stack([rows, columns], 1), values, a.shape), b)

    def in_scipy(module: str, values: Any, rows: Any, columns: Any, b: Any) -> Callable[[], Any]:
        matrix = importlib.import_module(module).csr_matrix((values, (rows, columns)), a.shape)
        return solution(importlib.import_module(f"{module}.linalg").cg, matrix, b)

    def is_solved(x: Any, _: Any) -> bool:
        """The true residual also has what float32 lost of x, in every iteration."""
        x = np.asarray(x, float)
        rounding = np.finfo(np.float32).eps * 8 * np.linalg.norm(x) * side**0.5
        return bool(np.linalg.norm(b - a @ x) <= RTOL * np.linalg.norm(b) + rounding)

    return Case(
        f"cg, Poisson grid of {side}²",
        [a.data, a.row, a.col, b],
        Prepared(ours),
        Prepared(functools.partial(in_scipy, "scipy.sparse")) if with_scipy else None,
        {"cupy": Prepared(functools.partial(in_scipy, "cupyx.scipy.sparse"))},
        [Target(ratio, "cupy")],
        check=is_solved,
    )


def cases(full: bool) -> Iterator[Case]:
    yield poisson(256 if full else 8, 5, with_scipy=True)
    # SciPy takes minutes.
    yield poisson(2048 if full else 16, 1.5, with_scipy=False)
