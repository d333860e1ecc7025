"""Rearranges a sparse array's entries."""

import itertools
import math
import operator
from collections.abc import Iterator, Sequence
from typing import SupportsIndex

from vkops import _dtypes
from vkops._array import Array
from vkops._kernels.sparse.tile import TILE_INDICES, TILE_VALUES
from vkops._layout import MAX_RANK, Shape, ShapeLike, as_axes, as_ints, reshaped_sizes
from vkops._ops import joining, manipulation
from vkops._ops.arguments import common_dtype
from vkops._ops.creation import empty, zeros
from vkops._ops.ranges import arange
from vkops.sparse._duplicates import coalesce, converted
from vkops.sparse._entries import Entries
from vkops.sparse._indices import flat_dtype, flat_index, index_dtype, unraveled


def tile(a: Entries, reps: ShapeLike) -> Entries:
    """NumPy's `tile`, with all entries once for each tile of the sparse axes."""
    counts = as_ints(reps)
    if any(count < 0 for count in counts):
        raise ValueError(f"sparse.tile: counts cannot be negative (reps {counts})")
    if len(counts) > MAX_RANK:
        raise ValueError(f"sparse.tile: at most {MAX_RANK} counts are allowed, not {len(counts)}")
    a = with_leading_axes(a, len(counts) - a.ndim)
    counts = (1,) * (a.ndim - len(counts)) + counts
    shape, split = tuple(map(operator.mul, a.shape, counts)), a.split
    dtype = index_dtype(shape[:split], "sparse.tile")
    indices = TILE_INDICES(a.indices, shape=a.shape[:split], reps=counts[:split], dtype=dtype)
    values = TILE_VALUES(a.values, reps=(math.prod(counts[:split]), *counts[split:]))
    return Entries(indices, values, shape)


def with_leading_axes(a: Entries, count: int) -> Entries:
    """`a` with `count` more sparse axes in front, each of size 1."""
    if count <= 0:
        return a
    indices = zeros((a.nnz, count + a.split), a.indices.dtype, device=a.indices.device)
    indices[:, count:] = a.indices
    return a._replace(indices=indices, shape=(1,) * count + a.shape)


def with_sparse_axes(a: Entries, split: int) -> Entries:
    """`a` with at least `split` sparse axes. An entry becomes one for each cell of the new ones."""
    if split <= a.split:
        return a
    sizes, device = a.shape[a.split : split], a.indices.device
    cells = math.prod(sizes)
    indices = empty((a.nnz, cells, split), a.indices.dtype, device=device)
    if indices.size:
        indices[..., : a.split] = a.indices[:, None]
        columns = unraveled(arange(cells, dtype=_dtypes.int32, device=device), sizes)
        indices[..., a.split :] = joining.stack(columns, 1)
    values = a.values.reshape(a.nnz * cells, *a.shape[split:])
    return Entries(indices.reshape(a.nnz * cells, split), values, a.shape, a.coalesced)


def transpose(a: Entries, axes: ShapeLike | None) -> Entries:
    """`a` with its axes permuted. Dense axes that come before a sparse one turn sparse."""
    order = as_axes(range(a.ndim)[::-1] if axes is None else axes, a.ndim, "sparse.transpose")
    if len(order) != a.ndim:
        raise ValueError(f"sparse.transpose: axes {axes} do not match shape {a.shape}")
    dense = [axis for axis in order if axis >= a.split]
    moved = manipulation.permute_dims(a.values, [0, *(axis - a.split + 1 for axis in dense)])
    split = 1 + max(order.index(axis) for axis in range(a.split))
    columns = [axis if axis < a.split else a.split + dense.index(axis) for axis in order[:split]]
    b = with_sparse_axes(a.holding(moved), split)
    if columns == sorted(columns):
        return b
    # A reversal is a view, so that a matrix and its transpose share their CSR forms.
    reverses = columns == sorted(columns, reverse=True)
    indices = b.indices[:, ::-1] if reverses else b.indices[:, columns]
    known = (b.by_columns, b.coalesced) if reverses and split == a.split else ()
    return Entries(indices, b.values, tuple(a.shape[axis] for axis in order), *known)


def arranged(a: Entries, format: str, distinct: bool = False) -> Entries:
    """`a` in the canonical order of one of SciPy's formats. Any order will do for "coo"."""
    if format == "csc" and not a.by_columns:
        return transpose(coalesce(transpose(a, None), distinct), None)
    return coalesce(a, distinct) if format == "csr" else a


def reshape(a: Entries, shape: ShapeLike) -> Entries:
    """`a` in another shape, in C order. Dense axes that merge with sparse ones turn sparse."""
    sizes = reshaped_sizes(a.shape, shape)
    if not 1 <= len(sizes) <= MAX_RANK:
        raise ValueError(f"sparse.reshape: a sparse array has 1 to {MAX_RANK} axes, not {sizes}")
    device = a.indices.device
    if 0 in sizes:
        indices = empty((0, len(sizes)), index_dtype(sizes, "sparse.reshape"), device=device)
        return Entries(indices, a.values.reshape(0), sizes, coalesced=True)
    before, split = _splits(a, sizes)
    dtype = index_dtype(sizes[:split], "sparse.reshape")
    a = with_sparse_axes(a, before)
    indices = a.indices
    if sizes[:split] != a.sparse_shape:
        indices = zeros((a.nnz, split), dtype, device=device)
        for old, new in _matching_axes(a.sparse_shape, sizes[:split]):
            columns = _regrouped(a, old, tuple(sizes[axis] for axis in new))
            for axis, column in zip(new, columns, strict=True):
                indices[:, axis] = column
    return Entries(indices, a.values.reshape(a.nnz, *sizes[split:]), sizes, a.coalesced)


def _splits(a: Entries, sizes: Shape) -> tuple[int, int]:
    """The fewest sparse axes of `a`, and a number in the new shape, that span the same cells.

    Where axes of size 1 leave a choice, the number of dense axes changes least.
    """
    before, _, split = min(
        (before, abs(len(sizes) - split - (a.ndim - before)), split)
        for before in range(a.split, a.ndim + 1)
        for split in range(1, len(sizes) + 1)
        if math.prod(a.shape[:before]) == math.prod(sizes[:split])
    )
    return before, split


def _matching_axes(old: Shape, new: Shape) -> Iterator[tuple[list[int], list[int]]]:
    """The shortest stretches of axes in each shape with the same cells, less axes of size 1."""
    ends = [list(itertools.accumulate(shape, operator.mul)) for shape in (old, new)]
    for low, high in itertools.pairwise(sorted({1} | set(ends[0]) & set(ends[1]))):
        first, second = (
            [axis for axis, size in enumerate(shape) if size > 1 and low < cells[axis] <= high]
            for shape, cells in zip((old, new), ends, strict=True)
        )
        yield first, second


def _regrouped(a: Entries, axes: Sequence[int], new: Shape) -> list[Array]:
    """The indices on some axes, as indices on axes of other sizes."""
    old = tuple(a.shape[axis] for axis in axes)
    columns = [a.indices[:, axis] for axis in axes]
    if old == new:
        return columns
    return unraveled(flat_index(columns, old, flat_dtype(old, "sparse.reshape")), new)


def concat(pieces: Sequence[Entries], axis: SupportsIndex) -> Entries:
    """The pieces joined along an axis, with their entries one piece after another."""
    if not pieces:
        raise ValueError("sparse.concat: needs at least one array")
    along = joining.joining_axis("sparse.concat", [piece.shape for piece in pieces], axis)
    device = pieces[0].values.device
    dtype = common_dtype("sparse.concat", [a.values for a in pieces])
    split = max(a.split for a in pieces)
    ends = list(itertools.accumulate(a.shape[along] for a in pieces))
    shape = (*pieces[0].shape[:along], ends[-1], *pieces[0].shape[along + 1 :])
    stored = index_dtype(shape[:split], "sparse.concat")

    pieces = [with_sparse_axes(converted(a, dtype), split) for a in pieces]
    rows = list(itertools.accumulate(a.nnz for a in pieces))
    indices = joining.concat([a.indices for a in pieces], dtype=stored)
    if along < split:
        values = joining.concat([a.values for a in pieces])
    else:
        values = zeros((rows[-1], *shape[split:]), dtype, device=device)
    for a, row, end in zip(pieces, rows, ends, strict=True):
        own, start = slice(row - a.nnz, row), end - a.shape[along]
        if along >= split:
            values[(own, *[slice(None)] * (along - split), slice(start, end))] = a.values
        elif start and a.nnz:
            indices[own, along] += start
    return Entries(indices, values, shape, along == 0 and all(a.coalesced for a in pieces))
