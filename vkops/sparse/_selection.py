"""Reads and writes parts of a sparse array, all of whose axes are sparse, as SciPy indexes them."""

import math
from collections.abc import Sequence
from typing import Any, TypeAlias

from vkops import _dtypes
from vkops._array import Array, ArrayLike
from vkops._kernels.sort.sorting import SORT
from vkops._kernels.sparse.groups import SUM_RUNS, labels_of
from vkops._layout import Shape, broadcast_shapes
from vkops._ops.creation import asarray, empty, ones, zeros
from vkops._ops.elementwise.choice import where
from vkops._ops.indexing.arguments import as_indices
from vkops._ops.indexing.functions import scatter_add, take
from vkops._ops.indexing.masks import nonzero
from vkops._ops.joining import concat
from vkops._ops.manipulation import broadcast_to
from vkops._ops.ranges import arange
from vkops._ops.repeating import repeat
from vkops._ops.sets import isin
from vkops._ops.sorting import searchsorted
from vkops._ops.statistics.cumulative import cumulative_sum
from vkops.sparse._duplicates import coalesce, find_runs
from vkops.sparse._elementwise import broadcast
from vkops.sparse._entries import Entries, filtered, from_dense, to_dense
from vkops.sparse._indices import index_dtype
from vkops.sparse._manipulation import reshape, transpose, with_sparse_axes

_OP = "sparse indexing"
# What a key picks on one axis. An array is within the axis, and is not negative.
_Pick: TypeAlias = int | range | Array


def require_matrix(a: Entries, op: str) -> None:
    if a.ndim != 2:
        raise ValueError(f"{op}: needs two axes, not shape {a.shape}")


def diagonal_length(shape: Shape, k: int) -> int:
    """The cells on diagonal k of a matrix; negative if that lies outside it."""
    height, width = shape
    return min(height + min(k, 0), width - max(k, 0))


def diagonal(a: Entries, k: int) -> Array:
    """The cells (i, i + k)."""
    require_matrix(a, "diagonal")
    result = zeros(max(diagonal_length(a.shape, k), 0), a.dtype, device=a.device)
    if result.size:
        rows, columns = a.indices[:, 0], a.indices[:, 1]
        places = (rows if k >= 0 else columns).clip(0, result.size - 1)
        scatter_add(result, places, where(columns - rows == k, a.values, a.dtype.type(0)))
    return result


def with_diagonal(a: Entries, values: ArrayLike, k: int) -> Entries:
    """`a` with the cells (i, i + k) set."""
    require_matrix(a, "setdiag")
    if k and not -a.shape[0] < k < a.shape[1]:
        raise ValueError(f"setdiag: k is {k}, which is outside shape {a.shape}")
    given, length = asarray(values, a.dtype, device=a.device), diagonal_length(a.shape, k)
    given = given[:length] if given.ndim else broadcast_to(given, (length,))
    places = arange(given.shape[0], dtype=a.indices.dtype, device=a.device)
    return _overwritten(a, _cells(a, [places - min(k, 0), places + max(k, 0)])[0], given)


def resized(a: Entries, shape: Shape) -> Entries:
    """The entries that lie within another shape."""
    if len(shape) != a.ndim:
        raise ValueError(f"resize: shape {shape} has another rank than {a.shape}; use reshape")
    a = _sliced(a, [range(min(pair)) for pair in zip(a.shape, shape, strict=True)])
    return a._replace(indices=asarray(a.indices, index_dtype(shape, "resize")), shape=shape)


def selected(a: Entries, key: Any, keep_axes: bool) -> Array | Entries:
    """`a[key]`. It is dense if integers and vectors index every axis.

    With `keep_axes` it has two axes, unless it is a scalar.
    """
    picks, added, leading = _parsed(a, key)
    arrays = [pick for pick in picks if isinstance(pick, Array)]
    if all(isinstance(pick, int) for pick in picks) and not added:
        return where(_within(a, picks), a.values, a.dtype.type(0)).sum(dtype=a.dtype)
    if not _is_outer(picks):
        if added or any(isinstance(pick, range) for pick in picks):
            raise IndexError(f"{_OP}: beside a slice or None, one vector may index (key {key})")
        cells, shape = _cells(a, picks)
        found = values_at(a, cells).reshape((1, *shape) if keep_axes and len(shape) < 2 else shape)
        return from_dense(found, found.ndim) if len(shape) > 1 else found
    if len(arrays) < a.ndim:
        a = _sliced(a, picks)
    for axis, pick in enumerate(picks):
        if isinstance(pick, Array):
            a = taken(a, pick.reshape(-1), axis)
    sizes = [n for n, pick in zip(a.shape, picks, strict=True) if not isinstance(pick, int)]
    for place in added:
        sizes.insert(place, 1)
    keeps = tuple(sizes) == a.shape or (keep_axes and len(sizes) < 2)
    a = a if keeps else reshape(a, sizes)
    if leading is None:
        return a
    for place in added:
        leading += place <= leading
    return transpose(a, [leading, *(axis for axis in range(a.ndim) if axis != leading)])


def assigned(a: Entries, key: Any, values: Any) -> Entries:
    """What `a[key] = values` makes of `a`."""
    picks, _, leading = _parsed(a, key)
    is_sparse = isinstance(values, Entries)
    if is_sparse and _is_outer(picks) and leading is None:
        return _with_block(a, picks, values)
    given = asarray(to_dense(values) if is_sparse else values, a.dtype, device=a.device)
    if _is_outer(picks):
        if isinstance(values, (int, float)) and values == 0:
            return a.holding(where(_within(a, picks), given, a.values))
        # Each axis that stays gets an axis of its own in the cells.
        lines = [axis for axis, pick in enumerate(picks) if not isinstance(pick, int)]
        if leading is not None:
            lines.insert(0, lines.pop(leading))
        for after, axis in enumerate(reversed(lines)):
            picks[axis] = _listed(a, picks[axis]).reshape(-1, *[1] * after)
    elif any(isinstance(pick, range) for pick in picks):
        raise IndexError(f"{_OP}: beside a slice, one vector may index (key {key})")
    cells, shape = _cells(a, picks)
    if given.ndim > len(shape) and given.squeeze().shape == tuple(n for n in shape if n != 1):
        given = given.reshape(shape)
    given = broadcast_to(given, shape).reshape(-1)
    return _overwritten(a, cells, given)


def _listed(a: Entries, pick: _Pick) -> Array:
    """The indices that a pick names, as a vector."""
    if isinstance(pick, Array):
        return pick.reshape(-1)
    line = _as_range(pick)
    return arange(line.start, line.stop, line.step, a.indices.dtype, device=a.device)


def _with_block(a: Entries, picks: Sequence[_Pick], block: Entries) -> Entries:
    """`a` with a sparse block on the lines that are picked. Memory follows the entries."""
    lines = [_listed(a, pick) for pick in picks]
    sizes = tuple(line.size for line in lines)
    kept = tuple(n for n, pick in zip(sizes, picks, strict=True) if not isinstance(pick, int))
    block = coalesce(with_sparse_axes(block, block.ndim))
    if [n for n in block.shape if n != 1] != [n for n in sizes if n != 1]:
        if broadcast_shapes(_OP, block.shape, kept) != kept:
            raise ValueError(f"{_OP}: cannot assign shape {block.shape} to shape {kept}")
        block = broadcast(block, kept)
    block = reshape(block, sizes)
    cells, _ = _cells(a, [take(line, block.indices[:, axis]) for axis, line in enumerate(lines)])
    cleared = a.holding(where(_within(a, picks), a.dtype.type(0), a.values))
    return _overwritten(cleared, cells, asarray(block.values, a.dtype))


def _parsed(a: Entries, key: Any) -> tuple[list[_Pick], list[int], int | None]:
    """A pick for each axis, the places of the result's new axes, and an axis that goes first.

    As in NumPy, a vector's axis goes first if the key has an integer that is apart from it. It is
    counted among the axes that no integer picks.
    """
    items: list[Any] = []
    spanned = 0
    for item in key if isinstance(key, tuple) else (key,):
        if hasattr(item, "_entries"):
            if item is not key or item.dtype != _dtypes.bool_ or item.shape != a.shape:
                raise IndexError(f"{_OP}: a sparse index must be one mask of shape {a.shape}")
            return list(item.tocsr().nonzero()), [], None
        is_plain = item is None or item is ... or isinstance(item, slice) or type(item) is int
        items.append(item if is_plain else as_indices(item, _OP, "biu"))
        is_mask = not is_plain and items[-1].dtype == _dtypes.bool_
        spanned += items[-1].ndim if is_mask else item is not None and item is not ...
    dots = [place for place, item in enumerate(items) if item is ...]
    if spanned > a.ndim or len(dots) > 1:
        raise IndexError(f"{_OP}: too many indices for shape {a.shape}")
    fancy = [n for n, x in enumerate(items) if not (x is None or x is ... or isinstance(x, slice))]
    gap = dots[0] if dots else len(items)
    items[gap : gap + 1] = [slice(None)] * (a.ndim - spanned)

    picks: list[_Pick] = []
    added: list[int] = []
    for item in items:
        axis = len(picks)
        if item is None:
            added.append(len(added) + sum(not isinstance(pick, int) for pick in picks))
        elif isinstance(item, slice):
            picks.append(range(a.shape[axis])[item])
        elif not isinstance(item, int) and item.dtype == _dtypes.bool_:
            if not item.ndim or item.shape != a.shape[axis : axis + item.ndim]:
                raise IndexError(f"{_OP}: a mask of shape {item.shape} does not match {a.shape}")
            picks += nonzero(asarray(item, device=a.device))
        else:
            picks.append(_in_range(a, item, axis))
    lines = [pick for pick in picks if not isinstance(pick, int)]
    vectors = [place for place, pick in enumerate(lines) if isinstance(pick, Array)]
    is_apart = len(vectors) == 1 and fancy[-1] - fancy[0] >= len(fancy)
    return picks, added, vectors[0] if is_apart else None


def _in_range(a: Entries, item: Any, axis: int) -> int | Array:
    """Integers, which are checked at once, with the negative ones counted from the end."""
    size = a.shape[axis]
    if isinstance(item, int) or not item.ndim:
        item = int(item)
        extremes = [item]
    else:
        extremes = [int(item.min()), int(item.max())] if item.size else []
    for index in extremes:
        if not -size <= index < size:
            raise IndexError(f"{_OP}: index {index} is out of range for axis {axis} of {a.shape}")
    if isinstance(item, int):
        return item % size
    indices = asarray(item.astype(a.indices.dtype), device=a.device)
    return where(indices < 0, indices + (size - 1) + 1, indices) if size else indices


def _is_outer(picks: Sequence[_Pick]) -> bool:
    """Whether each axis is picked by itself, as by slices, one vector among them, or `ix_`."""
    shapes = [pick.shape for pick in picks if isinstance(pick, Array)]
    if len(shapes) == len(picks) == 2:
        return shapes[0][1:] == (1,) and shapes[1][:-1] in ((), (1,))
    # In SciPy, an integer and a vector give a sparse result too.
    return [len(shape) for shape in shapes] in ([], [1])


def _as_range(pick: int | range) -> range:
    line = range(pick, pick + 1) if isinstance(pick, int) else pick
    return line if len(line) > 1 else range(line.start, line.start + len(line))


def _within(a: Entries, picks: Sequence[_Pick | None]) -> Array:
    """For each entry, whether every axis's pick includes it."""
    mask = ones(a.nnz, _dtypes.bool_, device=a.device)
    for axis, pick in enumerate(picks):
        column = a.indices[:, axis]
        if isinstance(pick, Array):
            mask &= isin(column, pick)
        elif pick is not None and len(line := _as_range(pick)) < a.shape[axis]:
            low, high = sorted((line[0], line[-1])) if line else (1, 0)
            mask &= (column >= low) & (column <= high)
            if abs(line.step) > 1:
                mask &= (column - low) % abs(line.step) == 0
    return mask


def _sliced(a: Entries, picks: Sequence[_Pick]) -> Entries:
    """What the integers and ranges pick, with every axis kept."""
    lines = [
        range(size) if isinstance(pick, Array) else _as_range(pick)
        for size, pick in zip(a.shape, picks, strict=True)
    ]
    a, shape = filtered(a, _within(a, lines), _OP), tuple(map(len, lines))
    indices = empty(a.indices.shape, index_dtype(shape, _OP), device=a.device)
    for axis, line in enumerate(lines if a.nnz else ()):
        shifted = a.indices[:, axis] - line.start
        indices[:, axis] = shifted if line.step == 1 else shifted // line.step
    known = (a.coalesced, a.by_columns) if all(line.step > 0 for line in lines) else ()
    return Entries(indices, a.values, shape, *known)


def taken(a: Entries, wanted: Array, axis: int) -> Entries:
    """The slices at these indices along an axis, by a sort-merge join."""
    in_order = a.coalesced and axis == 0
    if in_order:
        places, entries = _joined(wanted, a.indices[:, 0])
    else:
        ordered, order = SORT.results(wanted, axis=0, indices=_dtypes.int32)
        entries, ranks = _joined(a.indices[:, axis], ordered)
        places = take(order, ranks)
    shape = (*a.shape[:axis], wanted.size, *a.shape[axis + 1 :])
    indices = take(a.indices, entries, 0)
    indices[:, axis] = places
    indices = asarray(indices, index_dtype(shape, _OP))
    return Entries(indices, take(a.values, entries), shape, in_order)


def _joined(keys: Array, ascending: Array) -> tuple[Array, Array]:
    """Each pair of places, in order, at which the two vectors are equal."""
    firsts = asarray(searchsorted(ascending, keys), _dtypes.int32)
    counts = asarray(searchsorted(ascending, keys, "right"), _dtypes.int32) - firsts
    owners = repeat(arange(keys.size, dtype=_dtypes.int32, device=keys.device), counts)
    starts = cumulative_sum(counts, dtype=_dtypes.int32) - counts
    steps = arange(owners.size, dtype=_dtypes.int32, device=keys.device)
    return owners, take(firsts - starts, owners) + steps


def _cells(a: Entries, picks: Sequence[Any]) -> tuple[Array, Shape]:
    """[count, ndim]: the cells that integers and arrays name together, and their shape."""
    try:
        shape = broadcast_shapes(_OP, *(pick.shape for pick in picks if isinstance(pick, Array)))
    except ValueError as error:
        raise IndexError(str(error)) from None
    cells = empty((*shape, a.ndim), a.indices.dtype, device=a.device)
    for axis, pick in enumerate(picks):
        cells[..., axis] = pick
    return cells.reshape(math.prod(shape), a.ndim), shape


def values_at(a: Entries, cells: Array) -> Array:
    """The cells that [count, ndim] indices name."""
    runs = find_runs(concat([a.indices, cells], dtype=a.indices.dtype), a.shape)
    values = concat([a.values, zeros(cells.shape[0], a.dtype, device=a.device)])
    sums = SUM_RUNS(values, runs.numbers, runs.order, count=values.size)
    return take(sums, labels_of(runs.numbers, runs.order)[a.nnz :])


def _overwritten(a: Entries, cells: Array, values: Array) -> Entries:
    """`a` with these cells set. Of several values for one, the last wins."""
    a = a if a.distinct else coalesce(a)
    runs = find_runs(concat([a.indices, cells]), a.shape)
    is_last = ones(runs.order.size, _dtypes.bool_, device=a.device)
    is_last[:-1] = runs.numbers[:-1] != runs.numbers[1:]
    ordered = take(concat([a.values, values]), runs.order)
    return filtered(Entries(runs.indices, ordered, a.shape, coalesced=True), is_last, _OP)
