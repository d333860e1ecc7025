"""SpGEMM, the product of two sparse matrices.

Most rows are counted and then computed in shared memory. The others go by expand, sort and compress
(ESC), a bounded chunk of partial products at a time. So memory follows the result, and sums have a
fixed order.
"""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from vkops import _dtypes
from vkops._array import Array
from vkops._autograd import custom_gradient, no_grad
from vkops._core.operands import read_for_shape
from vkops._dtypes import DType, accumulator_of, int32
from vkops._kernels.indexing.scatter import SCATTER
from vkops._kernels.indexing.selection import Indexing
from vkops._kernels.sparse.groups import FOLD, labels_of
from vkops._kernels.sparse.spgemm import (
    COUNT_ROWS,
    MULTIPLY_ROWS,
    Accumulating,
    Merging,
    Method,
    longest_merged,
    tile_for,
    window_for,
)
from vkops._layout import MAX_BYTES, ceil_div
from vkops._ops.creation import asarray, empty, ones, zeros
from vkops._ops.elementwise.choice import maximum, minimum, where
from vkops._ops.elementwise.representation import conj
from vkops._ops.indexing.functions import scatter_add, take
from vkops._ops.joining import concat, stack
from vkops._ops.ranges import arange
from vkops._ops.sets import unique_counts
from vkops._ops.sorting import searchsorted
from vkops._ops.statistics.cumulative import cumulative_sum
from vkops._runtime.device import memory_stats
from vkops._tracing import is_tracing, needs_values
from vkops.sparse._compressed import row_pointers
from vkops.sparse._duplicates import coalesce, find_runs
from vkops.sparse._entries import Entries, filtered, nonzero_indices
from vkops.sparse._indices import index_dtype
from vkops.sparse._selection import taken

_OP = "sparse.matmul"
# The most partial products that are sorted at once, and the memory that is left for each.
CHUNK = 1 << 24
BYTES_PER_PRODUCT = 1024
# Row pointers are made for an axis of up to so many cells for each entry, plus a few.
CELLS_PER_ENTRY = 4
FEW_CELLS = 1 << 16
# Slots are numbered in int32, and their total is known only as a float.
MAX_SLOTS = 2**31 - 2**24
# A dense accumulator takes rows on which an invocation loops at most so often. It pays if each
# entry of `a` brings this many products to a window, and the windows are few.
MAX_TURNS = 1 << 15
PRODUCTS_PER_STEP = 4
MAX_WINDOWS = 256
# The rows from which the size of a huge product is estimated.
SAMPLES = 512


def spgemm(a: Entries, b: Entries) -> Entries:
    """The coalesced product of matrices of one dtype. This waits for the device."""
    if is_tracing():
        raise needs_values("sparse @ sparse")
    dtype, shape = a.dtype, (a.shape[0], b.shape[1])
    a, b = (coalesce(x.holding(asarray(x.values, accumulator_of(dtype)))) for x in (a, b))
    if max(a.shape) <= CELLS_PER_ENTRY * (a.nnz + b.nnz) + FEW_CELLS and shape[1] < 2**31:
        c = _differentiable(a, b)
    else:
        c = _of_hypersparse(a, b)
    return c.holding(asarray(c.values, dtype))


def _of_hypersparse(a: Entries, b: Entries) -> Entries:
    """The product by way of the rows and columns that have entries."""
    inner = concat([a.indices[:, 1:], b.indices[:, :1]])
    rows, a_rows = _renumbered(a.indices[:, :1], a.shape[0])
    shared, links = _renumbered(inner, a.shape[1])
    columns, b_columns = _renumbered(b.indices[:, 1:], b.shape[1])
    c = _differentiable(
        a._replace(indices=stack([a_rows, links[: a.nnz]], 1), shape=(rows.size, shared.size)),
        b._replace(
            indices=stack([links[a.nnz :], b_columns], 1), shape=(shared.size, columns.size)
        ),
    )
    shape = (a.shape[0], b.shape[1])
    pairs = [take(rows, c.indices[:, 0]), take(columns, c.indices[:, 1])]
    return c._replace(indices=stack(pairs, 1, dtype=index_dtype(shape, _OP)), shape=shape)


def _renumbered(indices: Array, size: int) -> tuple[Array, Array]:
    """The distinct ones of [count, 1] indices, and each one's place among them."""
    runs = find_runs(indices, (size,))
    return runs.distinct(runs.count(_OP))[:, 0], labels_of(runs.numbers, runs.order)


def _differentiable(a: Entries, b: Entries) -> Entries:
    with no_grad():
        c = _product(a, b)
    if not (a.values.requires_grad or b.values.requires_grad):
        return c
    patterns = tuple(x.holding(x.values.detach()) for x in (a, b, c))
    return c.holding(_contract(a.values, b.values, patterns, 2, c.values))


def _product(a: Entries, b: Entries) -> Entries:
    if not (a.nnz and b.nnz):
        return _nothing(a, b)
    lengths = _lengths(a, b)
    # These may wrap, but their differences within a row are exact.
    slots = _offsets(maximum(lengths, 1))
    starts = take(slots, row_pointers(a))
    row_slots, total = starts[1:] - starts[:-1], lengths.sum(dtype=_dtypes.float32)
    facts = stack([row_slots.max(), _row_lengths(a).max(), slots[-1], total.view(int32)])
    known = read_for_shape(facts, _OP)
    (longest, most_entries, count), products = known[:3].tolist(), float(known.view("f4")[3])
    if min(products, a.shape[0] * b.shape[1]) > _room(a):
        _refuse_unless_room(a, _least_nnz(a, lengths), "at least ")
        _refuse_by_sample(a, b, row_slots, products)
    limit = longest_merged(a.device, a.dtype)
    if longest <= limit and products + a.nnz < MAX_SLOTS:
        tile = tile_for(a.device, a.dtype, longest)
        # A tile has the rows that start within `step` slots, so the last of them still fits.
        step = tile - longest + 1
        marks = arange(ceil_div(count, step) + 1, dtype=int32, device=a.device) * step
        bounds = take(row_pointers(a), searchsorted(starts[:-1], marks))
        return _in_shared_memory(
            a, b, Merging(tile, (most_entries - 1).bit_length()), slots, bounds
        )
    # Short rows, long ones and huge ones each have a method of their own.
    turns = 2 * _row_lengths(a) + row_slots // 128
    for is_past in row_slots > limit, turns > MAX_TURNS:
        mask = take(is_past, a.indices[:, 0])
        if mask.any() and not mask.all():
            return _interleaved(*(_product(filtered(a, x, _OP), b) for x in (mask, ~mask)))
    window = window_for(a.device, a.dtype, b.shape[1])
    windows = ceil_div(b.shape[1], window)
    if mask[0] or products < PRODUCTS_PER_STEP * a.nnz * windows or windows > MAX_WINDOWS:
        return _in_chunks(a, b, products)
    rows = nonzero_indices(row_slots, _OP)[:, 0]
    return _in_shared_memory(a, b, Accumulating(window, windows, int(products)), rows)


def _nothing(a: Entries, b: Entries) -> Entries:
    indices, values = empty((0, 2), int32, device=a.device), empty(0, a.dtype, device=a.device)
    return Entries(indices, values, (a.shape[0], b.shape[1]), coalesced=True)


def _row_lengths(a: Entries) -> Array:
    pointers = row_pointers(a)
    return pointers[1:] - pointers[:-1]


def _lengths(a: Entries, b: Entries) -> Array:
    """The number of partial products of each entry of `a`."""
    return take(_row_lengths(b), a.indices[:, 1])


def _offsets(counts: Array, dtype: DType = int32) -> Array:
    return cumulative_sum(counts, dtype=dtype, include_initial=True)


def _room(a: Entries) -> int:
    """The most entries that a result can have now."""
    free = a.device._profile.memory_budget - memory_stats(a.device)["in_use"]
    return min(MAX_BYTES // max(8, a.dtype.itemsize), free // (8 + a.dtype.itemsize))


def _refuse_unless_room(a: Entries, nnz: float, qualifier: str = "") -> None:
    if nnz > (room := _room(a)):
        raise MemoryError(
            f"{_OP}: the product has {qualifier}{nnz:.0f} entries, and there is room for {room}; "
            "multiply a block of rows at a time"
        )


def _least_nnz(a: Entries, lengths: Array) -> float:
    """A row of the product is as long as the longest row that adds to it."""
    implicit = ones((a.shape[0], 1), _dtypes.float32, device=a.device)
    longest = FOLD(lengths[:, None, None], a.indices[:, 0], implicit, op="maximum")
    return float(longest.sum(dtype=_dtypes.float32))


def _refuse_by_sample(a: Entries, b: Entries, row_slots: Array, products: float) -> None:
    """Refuses a product that a sample of its rows shows to be more than twice too large.

    Rows are drawn in proportion to their partial products, and give the share that are results.
    """
    if a.shape[0] <= 8 * SAMPLES:
        return
    ends = cumulative_sum(row_slots, dtype=_dtypes.float32)
    fractions = np.random.default_rng(0).random(SAMPLES, _dtypes.float32)
    drawn = searchsorted(ends[:-1], ends[-1] * fractions, "right")
    rows, counts = unique_counts(asarray(drawn, int32))
    sample = _product(taken(a, rows, 0), b)
    shares = asarray(_row_lengths(sample), _dtypes.float32) / maximum(take(row_slots, rows), 1)
    evidence = float((shares * counts).sum())
    if evidence >= SAMPLES / 4 and (estimate := products * evidence / SAMPLES) > 2 * _room(a):
        _refuse_unless_room(a, estimate, "about ")


def _in_shared_memory(a: Entries, b: Entries, method: Method, *tables: Array) -> Entries:
    parts = [part for x in (a, b) for part in (x.indices, row_pointers(x), x.values)]
    counts = COUNT_ROWS(*parts, *tables, method=method)
    if isinstance(method, Accumulating):
        _refuse_unless_room(a, float(counts.sum(dtype=_dtypes.float32)))
    places = _offsets(counts)
    nnz = int(read_for_shape(places[-1], _OP))
    if not nnz:
        return _nothing(a, b)
    _refuse_unless_room(a, nnz)
    indices, values = MULTIPLY_ROWS.results(*parts, *tables, places, nnz=nnz, method=method)
    return Entries(indices, values, (a.shape[0], b.shape[1]), coalesced=True)


def _interleaved(first: Entries, second: Entries) -> Entries:
    """The sum of coalesced matrices that share no row."""
    nnz = first.nnz + second.nnz
    _refuse_unless_room(first, nnz)
    indices = empty((nnz, 2), int32, device=first.device)
    values = empty(nnz, first.dtype, device=first.device)
    for own, other in (first, second), (second, first):
        places = take(row_pointers(other), own.indices[:, 0])
        places += arange(own.nnz, dtype=int32, device=own.device)
        for target, source in (indices, own.indices), (values, own.values):
            SCATTER.results(target, source, places, how=Indexing(_OP, (0,), 0), distinct=True)
    return first._replace(indices=indices, values=values)


class _Chunk(NamedTuple):
    """Partial products, in the order of the entries of `a`.

    Attributes:
        lefts: The entry of `a` in each.
        rights: The entry of `b` in each.
        next_row: No later chunk has a row before this one.
    """

    lefts: Array
    rights: Array
    next_row: int


def _chunks(a: Entries, b: Entries) -> Iterator[_Chunk]:
    """All partial products, about CHUNK at a time, or as many as one entry of `a` has."""
    if not (a.nnz and b.nnz):
        return
    size = max(1, min(CHUNK, a.device._profile.memory_budget // BYTES_PER_PRODUCT))
    lengths = _lengths(a, b)
    # Floats place the cuts. Integers wrap, but their differences within a chunk are exact.
    rough, exact = _offsets(lengths, _dtypes.float32), _offsets(lengths)
    marks = arange(int(rough[-1]) // size + 1, dtype=_dtypes.float32, device=a.device) * size
    cuts = np.union1d(np.asarray(searchsorted(rough, marks)), [0, a.nnz]).clip(0, a.nnz)
    counts = np.diff(np.asarray(take(exact, cuts))).tolist()
    rows = [*take(a.indices[:, 0], cuts[1:-1], mode="clip").tolist(), a.shape[0]]
    firsts = take(row_pointers(b), a.indices[:, 1]) - exact[:-1]
    for (low, high), count, row in zip(
        itertools.pairwise(cuts.tolist()), counts, rows, strict=True
    ):
        if count:
            steps = arange(count, dtype=int32, device=a.device)
            ends = exact[low + 1 : high + 1] - exact[low]
            lefts = asarray(searchsorted(ends, steps, "right"), int32)
            yield _Chunk(lefts + low, take(firsts[low:high] + exact[low], lefts) + steps, row)


def _pieces(a: Entries, b: Entries) -> Iterator[Entries]:
    """The product, in pieces of whole rows. A row that goes on is carried to the next chunk."""
    carry, first_row = _nothing(a, b), 0
    for lefts, rights, next_row in _chunks(a, b):
        cells = stack([take(a.indices[:, 0], lefts), take(b.indices[:, 1], rights)], 1)
        values = take(a.values, lefts) * take(b.values, rights)
        if carry.nnz:
            cells, values = concat([carry.indices, cells]), concat([carry.values, values])
        # Counted from the chunk's first row, the keys have fewer bits to sort.
        cells[:, 0] -= first_row
        c = coalesce(Entries(cells, values, (next_row + 1 - first_row, b.shape[1])))
        c.indices[:, 0] += first_row
        done, first_row = int(searchsorted(c.indices[:, 0], next_row)), next_row
        carry = carry._replace(indices=c.indices[done:], values=c.values[done:])
        yield carry._replace(indices=c.indices[:done], values=c.values[:done])
    yield carry


def _in_chunks(a: Entries, b: Entries, products: float) -> Entries:
    """Where the result might not fit, it is counted before anything is kept."""
    if min(products, a.shape[0] * b.shape[1]) <= _room(a) // 2:
        pieces = list(_pieces(a, b))
        indices, values = concat([x.indices for x in pieces]), concat([x.values for x in pieces])
        return pieces[0]._replace(indices=indices, values=values)
    nnz = 0
    for nnz in itertools.accumulate(piece.nnz for piece in _pieces(a, b)):
        _refuse_unless_room(a, nnz, "at least ")
    indices, values = empty((nnz, 2), int32, device=a.device), empty(nnz, a.dtype, device=a.device)
    start = 0
    for piece in _pieces(a, b):
        own, start = slice(start, start + piece.nnz), start + piece.nnz
        indices[own], values[own] = piece.indices, piece.values
    return Entries(indices, values, (a.shape[0], b.shape[1]), coalesced=True)


def _contract(
    x: Array, y: Array, patterns: tuple[Entries, ...], free: int, known: Array | None = None
) -> Array:
    """Of values for a[i, k], b[k, j] and c[i, j], sums the products of two onto the `free` third.

    For c that is the product itself, which may be `known`. Each form's gradients are the others.
    """
    first, second = (place for place in range(3) if place != free)
    needs_x, needs_y = x.requires_grad, y.requires_grad

    def toward(target: int, g: Array, place: int, other: Array) -> Array:
        pair = (g, conj(other)) if free < place else (conj(other), g)
        return _contract(*pair, patterns, target)

    def vjp(g: Array, result: Array, x: Array, y: Array) -> tuple[Array | None, ...]:
        return (
            toward(first, g, second, y) if needs_x else None,
            toward(second, g, first, x) if needs_y else None,
        )

    @custom_gradient(vjp)
    def sparse_matmul(x: Array, y: Array) -> Array:
        return _contracted(x, y, patterns, free) if known is None else known

    return sparse_matmul(x, y)


def _contracted(x: Array, y: Array, patterns: tuple[Entries, ...], free: int) -> Array:
    a, b, c = patterns
    total = zeros(patterns[free].nnz, x.dtype, device=x.device)
    longest = int(_row_lengths(c).max()) if c.nnz else 0
    for lefts, rights, _ in _chunks(a, b):
        rows, columns = take(a.indices[:, 0], lefts), take(b.indices[:, 1], rights)
        places = [lefts, rights, _places_in(c, rows, columns, longest)]
        target = places.pop(free)
        scatter_add(total, target, take(x, places[0]) * take(y, places[1]))
    return total


def _places_in(c: Entries, rows: Array, columns: Array, longest: int) -> Array:
    """The entries that have these cells, by a binary search of their rows."""
    pointers = row_pointers(c)
    places, last = take(pointers, rows), take(pointers[1:], rows) - 1
    for bit in reversed(range((longest - 1).bit_length())):
        probes = minimum(places + (1 << bit), last)
        places = where(take(c.indices[:, 1], probes) <= columns, probes, places)
    return places
