"""Packing, unpacking and adding packed arrays of 256 MiB."""

import functools
import operator
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

import vkops as vk
from bench.case import Case, Prepared, Target, noise
from vkops.packed import Packed, pack, unpack


def texels_of(matrix: NDArray[Any]) -> NDArray[Any]:
    padded = np.pad(matrix, [(0, size % 2) for size in matrix.shape])
    return np.stack([padded[row::2, column::2] for row in (0, 1) for column in (0, 1)], -1)


def on_packed(run: Callable[..., Any]) -> Prepared:
    def prepare(*arrays: vk.Array) -> Callable[[], Any]:
        return functools.partial(run, *map(pack, arrays))

    return Prepared(prepare)


def same_values(ours: Packed, dense: NDArray[Any]) -> bool:
    return np.array_equal(np.asarray(unpack(ours)), dense)


def conversions(label: str, x: NDArray[Any]) -> Iterator[Case]:
    def dense_of(texels: NDArray[Any]) -> NDArray[Any]:
        rows, columns, _ = texels.shape
        blocks = texels.reshape(rows, columns, 2, 2).swapaxes(1, 2)
        return blocks.reshape(2 * rows, 2 * columns)[: x.shape[0], : x.shape[1]]

    goal: dict[str, Any] = {"targets": [Target(0.75, "copy")], "moved": 2 * x.nbytes}
    yield Case(f"pack, {label}", [x], lambda x: pack(x).texels, texels_of, **goal)
    reference = Prepared(lambda x: functools.partial(dense_of, texels_of(x)))
    yield Case(f"unpack, {label}", [x], on_packed(unpack), reference, **goal)


def addition(name: str, ratio: float, a: NDArray[Any], b: NDArray[Any]) -> Case:
    add, targets = operator.add, [Target(ratio, "torch")]
    peers = {"torch": add, "cupy": add}
    return Case(name, [a, b], on_packed(add), add, peers, targets, check=same_values)


def cases(full: bool) -> Iterator[Case]:
    side = 8192 if full else 512
    for dtype in (np.dtype("float32"), np.dtype("float16")):
        a, b = (noise((side, 4 * side // dtype.itemsize), dtype, seed) for seed in (0, 1))
        yield addition(f"packed add, {dtype}", 0.95, a, b)
        yield from conversions(str(dtype), a)
    a = noise((side, side))
    yield from conversions("odd sizes", a[1:, 1:].copy())
    yield addition("packed add of a row", 0.9, a, a[0])
    yield addition("packed add of a column", 0.9, a, a[0, :, None])
