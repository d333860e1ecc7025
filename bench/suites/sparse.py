"""Sparse products against cuSPARSE, coalescing, tiling into 256 MiB, and making arrays dense."""

import functools
import importlib
import math
import operator
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

import vkops as vk
from bench.case import Case, Prepared, Target, noise
from bench.libraries import torch
from vkops.sparse import COO, tile


def entries(shape: tuple[int, ...], sparse_axes: int, nnz: int) -> list[NDArray[Any]]:
    indices = np.random.default_rng(0).integers(0, shape[:sparse_axes], (nnz, sparse_axes), "int32")
    return [indices, noise((nnz, *shape[sparse_axes:]))]


def on_coo(run: Callable[[COO], Any], shape: tuple[int, ...]) -> Prepared:
    return Prepared(lambda indices, values: functools.partial(run, COO(indices, values, shape)))


def on_torch_coo(method: str, shape: tuple[int, ...]) -> Prepared:
    def prepare(indices: Any, values: Any) -> Callable[[], Any]:
        with torch.sparse.check_sparse_tensor_invariants():
            a = torch.sparse_coo_tensor(indices.T.long().contiguous(), values, shape)
        return functools.partial(getattr(a, method))

    return Prepared(prepare)


def square_matrix(side: int, nnz: int, exponent: float) -> list[NDArray[Any]]:
    """CSR's three arrays. The i-th longest row has a length proportional to i ** -exponent."""
    rng = np.random.default_rng(0)
    weights = np.cumsum(rng.permutation(np.arange(1.0, side + 1) ** -exponent))
    starts = np.rint(np.append(0, weights) * (nnz / weights[-1])).astype(np.int32)
    lengths = np.diff(starts)
    # Each entry has a random column in its own stretch of the row, so rows come out sorted.
    stretch = np.repeat(side // np.maximum(lengths, 1), lengths)
    place = np.arange(nnz, dtype=np.int32) - np.repeat(starts[:-1], lengths)
    return [noise(nnz), place * stretch + rng.integers(0, side, nnz, np.int32) % stretch, starts]


def multiplying(label: str, matrix: list[NDArray[Any]], columns: tuple[int, ...]) -> Case:
    shape = (len(matrix[2]) - 1,) * 2

    def ours(values: Any, indices: Any, starts: Any, x: Any) -> Callable[[], Any]:
        rows = vk.repeat(vk.arange(shape[0], dtype=vk.int32), vk.diff(starts))
        return functools.partial(
            operator.matmul, COO(vk.stack([rows, indices], 1), values, shape), x
        )

    def in_scipy(module: str) -> Prepared:
        def prepare(*arrays: Any) -> Callable[[], Any]:
            a = importlib.import_module(module).csr_matrix(arrays[:3], shape)
            return functools.partial(operator.matmul, a, arrays[3])

        return Prepared(prepare)

    def in_torch(values: Any, indices: Any, starts: Any, x: Any) -> Callable[[], Any]:
        a = torch.sparse_csr_tensor(starts, indices, values, shape, check_invariants=True)
        return functools.partial(operator.matmul, a, x)

    # Both peers call cuSPARSE.
    peers = {"torch": Prepared(in_torch), "cupy": in_scipy("cupyx.scipy.sparse")}
    return Case(
        f"sparse @ {f'{columns[0]} columns' if columns else 'vector'}, {label}",
        [*matrix, noise((shape[1], *columns), seed=1)],
        Prepared(ours),
        in_scipy("scipy.sparse"),
        peers,
        [Target(0.8, peer) for peer in peers],
        tolerance=1e-4,
    )


def coalescing(label: str, shape: tuple[int, int], nnz: int) -> Case:
    def ours(a: COO) -> tuple[Any, Any]:
        result = a.coalesce()
        return result.indices, result.values

    def reference(indices: NDArray[Any], values: NDArray[Any]) -> tuple[Any, Any]:
        result = scipy.sparse.coo_array((values, tuple(indices.T)), shape).tocsr().tocoo()
        return np.stack(result.coords, 1), result.data

    indices, values = entries(shape, 2, nnz)
    # Whole values, so that every order of adding gives the same sums.
    inputs, peers = [indices, values.round()], {"torch": on_torch_coo("coalesce", shape)}
    name = f"sparse coalesce, {label}"
    return Case(name, inputs, on_coo(ours, shape), reference, peers, [Target(0.6, "torch")])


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


def densifying(label: str, shape: tuple[int, ...], split: int, nnz: int, fresh: bool) -> Case:
    """With `fresh`, each call has a pattern for which nothing is cached."""

    def ours(a: COO) -> Any:
        if fresh:
            # The copy is timed too. The constructor would also check the indices, and wait.
            a = COO._of(a._entries._replace(indices=a.indices.copy()))
        return a.to_dense()

    def reference(indices: NDArray[Any], values: NDArray[Any]) -> NDArray[Any]:
        dense = np.zeros(shape, values.dtype)
        np.add.at(dense, tuple(indices.T), values)
        return dense

    def in_cupy(indices: Any, values: Any) -> Callable[[], Any]:
        coo_matrix = importlib.import_module("cupyx.scipy.sparse").coo_matrix
        return functools.partial(coo_matrix((values, tuple(indices.T.copy())), shape).toarray)

    peers = {"torch": on_torch_coo("to_dense", shape), "cupy": Prepared(in_cupy)}
    return Case(
        f"sparse to_dense, {label}",
        entries(shape, split, nnz),
        on_coo(ours, shape),
        reference,
        peers,
        [Target(0.9, peer) for peer in peers],
        tolerance=1e-6,
    )


def poisson_matrix(side: int) -> list[NDArray[Any]]:
    """CSR's three arrays for the five-point Laplacian on a square grid."""
    line = scipy.sparse.diags_array([-1, 2, -1], offsets=[-1, 0, 1], shape=(side, side), dtype="f4")
    a = scipy.sparse.kronsum(line, line, "csr")
    return [a.data, a.indices, a.indptr]


def squaring(label: str, matrix: list[NDArray[Any]]) -> Case:
    shape = (len(matrix[2]) - 1,) * 2

    def using(module: str) -> Prepared:
        def prepare(*arrays: Any) -> Callable[[], Any]:
            a = importlib.import_module(module).csr_matrix(arrays, shape)
            return lambda: (a @ a).data

        return Prepared(prepare)

    def same_values(ours: Any, theirs: Any) -> bool:
        # SciPy leaves a row's entries unsorted.
        return bool(np.allclose(np.sort(np.asarray(ours)), np.sort(theirs), atol=1e-4))

    return Case(
        f"sparse @ sparse, {label}",
        matrix,
        using("vkops.sparse"),
        using("scipy.sparse"),
        {"cupy": using("cupyx.scipy.sparse")},
        [Target(0.5, "cupy")],
        check=same_values,
    )


def cases(full: bool) -> Iterator[Case]:
    rows, nnz = (2**20, 2**25) if full else (2**12, 2**15)
    for label, exponent in ("uniform rows", 0), ("power-law rows", 0.8):
        matrix = square_matrix(rows, nnz, exponent)
        yield multiplying(label, matrix, ())
        yield multiplying(label, matrix, (64,))
    grid, order = (poisson_matrix(2048), 10_000) if full else (poisson_matrix(32), 100)
    yield multiplying("Poisson matrix", grid, ())
    yield squaring("Poisson matrix", grid)
    yield squaring("random, 8 entries a row", square_matrix(rows, 8 * rows, 0))
    yield squaring("random, 100 entries a row", square_matrix(order, 100 * order, 0))
    side = 8192 if full else 512
    yield coalescing("few duplicates", (rows, rows), nnz // 2)
    yield coalescing("four entries for each cell", (side // 4, side // 4), nnz // 2)
    words = side**2
    yield tiling("2x2", (side, side), 2, words // 12 // 64 * 64, (2, 2))
    yield tiling("3x3, odd nnz", (side, side), 2, words // 27 | 1, (3, 3))
    yield tiling("three axes, 4x1x4", (side, side, side), 3, words // 64, (4, 1, 4))
    yield tiling("1,000 entries", (side, side), 2, 1000, (side // 64, side // 48))
    yield tiling("with a dense axis", (side, side, 16), 2, words // 136, (2, 2, 2))
    yield densifying("one cell in 16", (side, side), 2, words // 16, False)
    yield densifying("one cell in 16, first call", (side, side), 2, words // 16, True)
