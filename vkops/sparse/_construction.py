"""SciPy's functions that build sparse arrays, and that take them apart."""

import itertools
import math
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import DTypeLike

from vkops import _dtypes
from vkops._array import Array
from vkops._core.operands import as_arrays, device_of
from vkops._default_dtype import rule_of
from vkops._layout import Shape, ShapeLike, as_ints, as_shape
from vkops._ops import joining
from vkops._ops.arguments import common_dtype
from vkops._ops.creation import asarray, empty, ones
from vkops._ops.manipulation import broadcast_to
from vkops._ops.ranges import arange
from vkops._runtime.device import Device, DeviceLike
from vkops.random import default_rng
from vkops.sparse._coo import COO
from vkops.sparse._duplicates import coalesce, converted, find_runs
from vkops.sparse._entries import Entries, filtered, pruned, without_zeros
from vkops.sparse._indices import index_dtype, unraveled
from vkops.sparse._manipulation import with_leading_axes
from vkops.sparse._methods import formatted, has_no_axes, is_sparse
from vkops.sparse._scipy_class import entries_from
from vkops.sparse._selection import diagonal_length, require_matrix

__all__ = [
    "block_array",
    "block_diag",
    "bmat",
    "diags",
    "diags_array",
    "eye",
    "eye_array",
    "find",
    "hstack",
    "identity",
    "kron",
    "kronsum",
    "rand",
    "random",
    "random_array",
    "spdiags",
    "tril",
    "triu",
    "vstack",
]


class _Floating:
    """The default dtype of `diags_array`: that of the diagonals, unless they are integers."""

    def __repr__(self) -> str:
        return "floating"


_FLOATING: Any = _Floating()


def diags_array(
    diagonals: Any,
    /,
    *,
    offsets: ShapeLike = 0,
    shape: ShapeLike | None = None,
    format: str | None = None,
    dtype: DTypeLike | None = _FLOATING,
) -> COO:
    """A matrix with these diagonals, by default as CSR. Zeros are not stored.

    Args:
        diagonals: A vector or a scalar for each offset; or one, for an offset that is an integer.
        offsets: Where each lies: 0 is the main diagonal, and those above it are positive.
        shape: By default, the square that the first diagonal fills.
        format: "coo", "csr" or "csc".
        dtype: By default that of the diagonals, with integers made floats; None keeps integers.
    """
    places = as_ints(offsets)
    if np.ndim(offsets) == 0:  # type: ignore[arg-type]
        if len(diagonals) and not has_no_axes(diagonals[0]):
            raise ValueError("diags_array: one offset takes one diagonal")
        diagonals = [diagonals]
    lines = [line.reshape(line.shape or 1) for line in as_arrays(*diagonals)]
    if not lines or len(lines) != len(places) or len(set(places)) < len(places):
        raise ValueError(f"diags_array: {len(lines)} diagonals need as many different offsets")
    sizes = as_shape((len(lines[0]) + abs(places[0]),) * 2 if shape is None else shape, "diags")
    if dtype is None or dtype is _FLOATING:
        common = common_dtype("diags_array", lines)
        dtype = common if dtype is None else rule_of(lines[0].device).floating(common)
    pieces = []
    for k, line in zip(places, lines, strict=True):
        length = diagonal_length(sizes, k)
        if length < 0 or line.ndim > 1 or (line.size < length and line.size != 1):
            raise ValueError(
                f"diags_array: a diagonal of shape {line.shape} at offset {k} does not fit {sizes}"
            )
        pieces.append((k, broadcast_to(asarray(line[:length], dtype), (length,))))
    return formatted(pruned(_banded(pieces, sizes)), format or "csr", False, distinct=True)


def _banded(diagonals: Sequence[tuple[int, Array]], shape: Shape) -> Entries:
    """The matrix whose diagonals, at these offsets, begin with these values."""
    values = joining.concat([line for _, line in diagonals])
    dtype, device = index_dtype(shape, "sparse"), values.device
    indices, start = empty((values.size, 2), dtype, device=device), 0
    for k, line in diagonals:
        if line.size:
            corner = np.array([max(-k, 0), max(k, 0)], dtype)
            steps = arange(line.size, dtype=dtype, device=device)
            indices[start : start + line.size] = steps[:, None] + corner
        start += line.size
    return Entries(indices, values, shape, len(diagonals) == 1, len(diagonals) == 1)


def eye_array(
    m: SupportsIndex,
    n: SupportsIndex | None = None,
    *,
    k: SupportsIndex = 0,
    dtype: DTypeLike = float,
    format: str | None = None,
    device: DeviceLike = None,
) -> COO:
    """An m by n matrix with ones on diagonal k, by default square and as CSR."""
    shape, offset = as_shape((m, m if n is None else n), "eye_array"), operator.index(k)
    if diagonal_length(shape, offset) < 0:
        raise ValueError(f"eye_array: k is {offset}, which is outside shape {shape}")
    line = ones(diagonal_length(shape, offset), None if dtype is float else dtype, device=device)
    return formatted(_banded([(offset, line)], shape), format or "csr", False)


def _operands(given: Sequence[Any], two_axes: bool = True) -> tuple[list[Entries], bool]:
    """The entries of each, on one device; and whether the result is a matrix, as in SciPy."""
    device = _device_of(given)
    is_matrix = not any(is_sparse(x) and "matrix" not in _kind_names(x) for x in given)
    return [entries_from(x, two_axes or is_matrix, device) for x in given], is_matrix


def _kind_names(x: object) -> str:
    return " ".join(kind.__name__ for kind in type(x).__mro__)


def _device_of(given: Iterable[Any]) -> Device:
    return device_of(x.data if isinstance(x, COO) else x for x in given)


def kron(A: Any, B: Any, format: str | None = None) -> COO:
    """The Kronecker product of two arrays, sparse or dense, by default as COO."""
    (a, b), is_matrix = _operands((A, B), two_axes=False)
    return formatted(_kron(a, b), format or "coo", is_matrix, a.distinct and b.distinct)


def _kron(a: Entries, b: Entries) -> Entries:
    common = common_dtype("kron", (a.values, b.values))
    a, b = (with_leading_axes(converted(x, common), max(a.ndim, b.ndim) - x.ndim) for x in (a, b))
    shape = tuple(map(operator.mul, a.shape, b.shape))
    dtype = index_dtype(shape, "kron")
    # On an axis of size 1 every index is 0, and the other's size may not fit the dtype.
    scales = [size * (own > 1) for own, size in zip(a.shape, b.shape, strict=True)]
    corners = asarray(a.indices, dtype) * np.array(scales, dtype)
    indices = (corners[:, None] + asarray(b.indices, dtype)).reshape(a.nnz * b.nnz, a.ndim)
    return Entries(indices, (a.values[:, None] * b.values).reshape(-1), shape)


def kronsum(A: Any, B: Any, format: str | None = None) -> COO:
    """`kron(I, A) + kron(B, I)` for square matrices, by default as CSR."""
    (a, b), is_matrix = _operands((A, B), two_axes=False)
    if any(x.ndim != 2 or x.shape[0] != x.shape[1] for x in (a, b)):
        raise ValueError(f"kronsum: needs square matrices, not shapes {a.shape} and {b.shape}")
    first, second = (eye_array(x.shape[0], dtype=x.dtype, device=x.device) for x in (b, a))
    terms = _kron(first._entries, a), _kron(b, second._entries)
    total = pruned(coalesce(_placed([(x, (0, 0)) for x in terms], terms[0].shape, None)))
    return formatted(total, format or "csr", is_matrix)


def _placed(
    blocks: Sequence[tuple[Entries, Shape]], shape: Shape, dtype: DTypeLike | None
) -> Entries:
    """A matrix that has each block at its corner."""
    parts = [a for a, _ in blocks]
    common = common_dtype("sparse", [a.values for a in parts]) if dtype is None else dtype
    values = joining.concat([converted(a, _dtypes.as_dtype(common)).values for a in parts])
    indices = joining.concat([a.indices for a in parts], dtype=index_dtype(shape, "sparse"))
    ends = itertools.accumulate(a.nnz for a in parts)
    for (a, corner), end in zip(blocks, ends, strict=True):
        if a.nnz and any(corner):
            indices[end - a.nnz : end] += np.array(corner, indices.dtype)
    return Entries(indices, values, shape)


def _assembled(blocks: Any, format: str | None, dtype: DTypeLike | None) -> tuple[COO, bool]:
    """`block_array`, and whether `bmat` makes a matrix of it."""
    if not all(isinstance(row, (list, tuple, np.ndarray)) for row in blocks):
        raise ValueError("block_array: blocks must be a list of rows of blocks")
    grid = {(i, j): x for i, row in enumerate(blocks) for j, x in enumerate(row) if x is not None}
    if not grid or len({len(row) for row in blocks}) != 1:
        raise ValueError("block_array: needs rows of one length, and at least one block")
    parts, is_matrix = _operands(list(grid.values()))
    sizes: tuple[dict[int, int], ...] = {}, {}
    for place, a in zip(grid, parts, strict=True):
        require_matrix(a, "block_array")
        for known, index, size in zip(sizes, place, a.shape, strict=True):
            if known.setdefault(index, size) != size:
                raise ValueError(
                    f"block_array: block {place} has shape {a.shape}, and another in its row or "
                    f"column has size {known[index]}"
                )
    tops, lefts = (
        [0, *itertools.accumulate(known.get(index, 0) for index in range(max(known) + 1))]
        for known in sizes
    )
    corners = [(tops[i], lefts[j]) for i, j in grid]
    whole = _placed(list(zip(parts, corners, strict=True)), (tops[-1], lefts[-1]), dtype)
    whole = whole._replace(coalesced=len(lefts) == 2 and all(a.coalesced for a in parts))
    formats = {getattr(x, "format", None) for row in blocks for x in row}
    default = formats.pop() if formats in ({"csr"}, {"csc"}) else "coo"
    distinct = all(a.distinct for a in parts)
    return formatted(whole, format or default or "coo", False, distinct), is_matrix


def block_array(blocks: Any, *, format: str | None = None, dtype: DTypeLike | None = None) -> COO:
    """A matrix made of rows of blocks, each sparse, dense, or None for zeros.

    It is by default COO, unless the blocks are all CSR or all CSC.
    """
    return _assembled(blocks, format, dtype)[0]


def bmat(blocks: Any, format: str | None = None, dtype: DTypeLike | None = None) -> COO:
    """`block_array`, which gives an `spmatrix` unless a block is a sparse array."""
    result, is_matrix = _assembled(blocks, format, dtype)
    return _as_matrix(result) if is_matrix else result


def hstack(blocks: Iterable[Any], format: str | None = None, dtype: DTypeLike | None = None) -> COO:
    """`bmat` of one row."""
    return bmat([list(blocks)], format, dtype)


def vstack(blocks: Iterable[Any], format: str | None = None, dtype: DTypeLike | None = None) -> COO:
    """`bmat` of one column."""
    return bmat([[block] for block in blocks], format, dtype)


def block_diag(
    mats: Iterable[Any], format: str | None = None, dtype: DTypeLike | None = None
) -> COO:
    """A matrix with these blocks along its diagonal, by default as COO."""
    parts, is_matrix = _operands(list(mats))
    if not parts:
        raise ValueError("block_diag: needs at least one block")
    corners: list[Shape] = [(0, 0)]
    for a in parts:
        require_matrix(a, "block_diag")
        corners.append(tuple(map(operator.add, corners[-1], a.shape)))
    whole = _placed(list(zip(parts, corners, strict=False)), corners[-1], dtype)
    whole = whole._replace(coalesced=all(a.coalesced for a in parts))
    return formatted(whole, format or "coo", is_matrix, all(a.distinct for a in parts))


def _triangle(op: str, A: Any, k: SupportsIndex, format: str | None) -> COO:
    (a,), is_matrix = _operands((A,), two_axes=False)
    require_matrix(a, op)
    offsets = a.indices[:, 1] - a.indices[:, 0]
    bound = operator.index(k)
    kept = filtered(a, offsets <= bound if op == "tril" else offsets >= bound, op)
    return formatted(kept, format or "coo", is_matrix)


def tril(A: Any, k: SupportsIndex = 0, format: str | None = None) -> COO:
    """The entries on and below diagonal k, by default as COO."""
    return _triangle("tril", A, k, format)


def triu(A: Any, k: SupportsIndex = 0, format: str | None = None) -> COO:
    """The entries on and above diagonal k, by default as COO."""
    return _triangle("triu", A, k, format)


def find(A: Any) -> tuple[Array, Array, Array]:
    """The rows, the columns and the values of the cells that are not zero, in C order."""
    a = without_zeros(coalesce(entries_from(A, True, None)), "find")
    return a.indices[:, -2].copy(), a.indices[:, -1].copy(), a.values.copy()


def random_array(
    shape: ShapeLike,
    *,
    density: float = 0.01,
    format: str | None = "coo",
    dtype: DTypeLike | None = None,
    rng: Any = None,
    data_sampler: Callable[..., Any] | None = None,
    random_state: Any = None,
    device: DeviceLike = None,
) -> COO:
    """An array in which this share of the cells, chosen at random, have entries.

    Args:
        shape: The size of each axis.
        density: From 0 to 1.
        format: "coo", "csr" or "csc".
        dtype: By default, that of Python's floats.
        rng: What `vkops.random.default_rng` takes. A seed gives other numbers than in SciPy.
        data_sampler: Called with `size=` for the values. By default floats are uniform in [0, 1),
            and integers over their dtype.
        random_state: An older name for `rng`.
        device: By default, the generator's.
    """
    sizes = as_shape(shape, "random_array")
    if not 0 <= density <= 1:
        raise ValueError(f"random_array: density must be from 0 to 1, not {density}")
    if rng is not None and random_state is not None:
        raise TypeError("random_array: pass only one of rng and random_state")
    generator = default_rng(random_state if rng is None else rng, device=device)
    place, count = generator.device, round(density * math.prod(sizes))
    wanted = rule_of(place).real if dtype is None else _dtypes.as_dtype(dtype)
    indices = _distinct_cells(generator, sizes, count)
    if data_sampler is not None:
        values = data_sampler(size=count)
    elif wanted.kind in "iu":
        limits = np.iinfo(wanted)
        values = generator.integers(limits.min, limits.max, count, wanted)
    else:
        real = _dtypes.float64 if wanted.char in "dD" else _dtypes.float32
        values = generator.random(count, real)
        if wanted.kind == "c":
            values = values + generator.random(count, real) * 1j
    values = asarray(values, wanted, device=place)
    if values.shape != (count,):
        raise ValueError(f"random_array: data_sampler gave shape {values.shape} for size {count}")
    return formatted(Entries(indices, values, sizes), format or "coo", False, distinct=True)


def _distinct_cells(generator: Any, shape: Shape, count: int) -> Array:
    """[count, ndim]: a uniform sample of the cells, without replacement."""
    dtype, device = index_dtype(shape, "random_array"), generator.device
    indices = empty((0, len(shape)), dtype, device=device)
    if count and math.prod(shape) <= np.iinfo(device._default_int).max:
        flat = generator.choice(math.prod(shape), count, replace=False)
        return asarray(joining.stack(unraveled(flat, shape), 1), dtype)
    # Too many cells to number: each axis is drawn by itself, and duplicates are drawn again.
    while missing := count - indices.shape[0]:
        drawn = [generator.integers(size, size=missing, dtype=dtype) for size in shape]
        indices = joining.concat([indices, joining.stack(drawn, 1)])
        runs = find_runs(indices, shape)
        indices = runs.distinct(runs.count("random_array"))
    return indices


def _as_matrix(a: COO) -> COO:
    return formatted(a._entries, type(a).__name__[:3], True)


def diags(
    diagonals: Any,
    offsets: ShapeLike = 0,
    shape: ShapeLike | None = None,
    format: str | None = None,
    dtype: DTypeLike | None = _FLOATING,
) -> COO:
    """`diags_array` as an `spmatrix`."""
    result = diags_array(diagonals, offsets=offsets, shape=shape, format=format, dtype=dtype)
    return _as_matrix(result)


def spdiags(
    data: Any, diags: ShapeLike, m: Any = None, n: Any = None, format: str | None = None
) -> COO:
    """An m by n `spmatrix` in which diagonal `diags[i]` has `data[i, j]` in column j."""
    (rows,), places = as_arrays(data), as_ints(diags)
    rows = rows if rows.ndim == 2 else rows.reshape(1, -1)
    shape = as_shape((rows.shape[1],) * 2 if m is None else m if n is None else (m, n), "spdiags")
    if len(rows) != len(places) or len(set(places)) < len(places):
        raise ValueError(f"spdiags: {len(rows)} diagonals need as many different offsets")
    pieces = [
        (k, rows[i, max(k, 0) :][: max(diagonal_length(shape, k), 0)]) for i, k in enumerate(places)
    ]
    pieces = pieces or [(0, rows.reshape(0))]
    return formatted(pruned(_banded(pieces, shape)), format or "csr", True, distinct=True)


def eye(
    m: SupportsIndex,
    n: SupportsIndex | None = None,
    k: SupportsIndex = 0,
    dtype: DTypeLike = float,
    format: str | None = None,
) -> COO:
    """`eye_array` as an `spmatrix`."""
    return _as_matrix(eye_array(m, n, k=k, dtype=dtype, format=format))


def identity(n: SupportsIndex, dtype: DTypeLike = float, format: str | None = None) -> COO:
    """The n by n identity as an `spmatrix`."""
    return eye(n, dtype=dtype, format=format)


def random(
    m: SupportsIndex,
    n: SupportsIndex,
    density: float = 0.01,
    format: str | None = "coo",
    dtype: DTypeLike | None = None,
    rng: Any = None,
    data_rvs: Callable[[int], Any] | None = None,
    *,
    random_state: Any = None,
) -> COO:
    """`random_array` as an `spmatrix`. `data_rvs` takes the number of values by position."""
    sampler = None if data_rvs is None else lambda size: data_rvs(size)
    options: dict[str, Any] = {"density": density, "format": format, "dtype": dtype, "rng": rng}
    result = random_array((m, n), data_sampler=sampler, random_state=random_state, **options)
    return _as_matrix(result)


def rand(
    m: SupportsIndex,
    n: SupportsIndex,
    density: float = 0.01,
    format: str | None = "coo",
    dtype: DTypeLike | None = None,
    rng: Any = None,
    *,
    random_state: Any = None,
) -> COO:
    """`random` with uniform values."""
    return random(m, n, density, format, dtype, rng, random_state=random_state)
