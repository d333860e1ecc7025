"""Tiling sparse arrays into results of 256 MiB, and making them dense."""

import functools
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.case import Case, Prepared, Target, noise
from bench.libraries import torch
from vkops.sparse import COO, tile


def entries(shape: tuple[int, ...], sparse_axes: int, nnz: int) -> list[NDArray[Any]]:
    indices = np.random.default_rng(0).integers(0, shape[:sparse_axes], (nnz, sparse_axes), "int32")
    return [indices, noise((nnz, *shape[sparse_axes:]))]


def on_coo(run: Callable[[COO], Any], shape: tuple[int, ...]) -> Prepared:
    return Prepared(lambda indices, values: functools.partial(run, COO(indices, values, shape)))


def tiling(label: str, shape: tuple[int, ...], split: int, nnz: int, reps: tuple[int, ...]) -> Case:
    copies = math.prod(reps[:split])

    def ours(a: COO) -> tuple[Any, Any]:
        result = tile(a, reps)
        return result.indices, result.values

    def reference(indices: NDArray[Any], values: NDArray[Any]) -> tuple[Any, Any]:
        shifts = (np.indices(reps[:split]).reshape(split, -1).T * shape[:split]).astype("int32")
        moved = (shifts[:, None] + indices).reshape(-1, split)
        return moved, np.tile(values, (copies, *reps[split:]))

    indices, values = inputs = entries(shape, split, nnz)
    moved = (1 + copies) * indices.nbytes + (1 + math.prod(reps)) * values.nbytes
    targets = [Target(0.75, "copy")]
    return Case(
        f"sparse tile, {label}", inputs, on_coo(ours, shape), reference, {}, targets, moved=moved
    )


def densifying(label: str, shape: tuple[int, ...], split: int, nnz: int) -> Case:
    def reference(indices: NDArray[Any], values: NDArray[Any]) -> NDArray[Any]:
        dense = np.zeros(shape, values.dtype)
        np.add.at(dense, tuple(indices.T), values)
        return dense

    def in_torch(indices: Any, values: Any) -> Callable[[], Any]:
        with torch.sparse.check_sparse_tensor_invariants():
            a = torch.sparse_coo_tensor(indices.T.long(), values, shape)
        return functools.partial(a.to_dense)

    ours, peers = on_coo(COO.to_dense, shape), {"torch": Prepared(in_torch)}
    inputs = entries(shape, split, nnz)
    return Case(f"sparse to_dense, {label}", inputs, ours, reference, peers, tolerance=1e-6)


def cases(full: bool) -> Iterator[Case]:
    side = 8192 if full else 512
    words = side**2
    yield tiling("2x2", (side, side), 2, words // 12 // 64 * 64, (2, 2))
    yield tiling("3x3, odd nnz", (side, side), 2, words // 27 | 1, (3, 3))
    yield tiling("three axes, 4x1x4", (side, side, side), 3, words // 64, (4, 1, 4))
    yield tiling("1,000 entries", (side, side), 2, 1000, (side // 64, side // 48))
    yield tiling("with a dense axis", (side, side, 16), 2, words // 136, (2, 2, 2))
    yield densifying("one cell in 16", (side, side), 2, words // 16)
