"""Between a sparse array's indices and SciPy's: coordinates, and `indices` with `indptr`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, cast

from vkops import _dtypes
from vkops._array import Array
from vkops._array.derived import Parts, derived, frozen, is_known
from vkops._kernels.sort.sorting import SORT
from vkops._layout import Shape
from vkops._ops.creation import asarray, empty
from vkops._ops.indexing.arguments import Indices, either_side
from vkops._ops.indexing.functions import take
from vkops._ops.ranges import arange
from vkops._ops.sorting import searchsorted
from vkops.sparse._duplicates import find_runs
from vkops.sparse._entries import Entries
from vkops.sparse._indices import index_dtype


@dataclass(frozen=True)
class _Pointers:
    """Derives `indptr` from indices that are in the order of their rows."""

    height: int

    def __call__(self, indices: Array) -> Parts:
        rows = arange(self.height + 1, dtype=indices.dtype, device=indices.device)
        return (frozen(asarray(searchsorted(indices[:, 0], rows), _dtypes.int32)),)


def row_pointers(a: Entries) -> Array:
    """CSR's `indptr`, for a matrix whose entries are in the order of their rows."""
    (pointers,) = derived(_Pointers(a.shape[0]), a.indices)
    assert pointers is not None
    return pointers


def is_sorted(a: Entries, strictly: bool = True) -> bool:
    """Whether a matrix's entries are in C order; False if that cannot be read."""
    rows, columns = a.indices[:, 0], a.indices[:, -1]
    ascends = columns[1:] > columns[:-1] if strictly else columns[1:] >= columns[:-1]
    return is_known(lambda: ((rows[1:] > rows[:-1]) | (rows[1:] == rows[:-1]) & ascends).all())


def in_rows(a: Entries) -> Entries:
    """A matrix's entries in the order of their rows, and otherwise as they are."""
    if is_sorted(a):
        return a._replace(coalesced=True)
    order = SORT(a.indices[:, 0], axis=0, values=False, indices=_dtypes.int32)
    return Entries(take(a.indices, order, 0), take(a.values, order), a.shape)


def in_order(a: Entries) -> Entries:
    """The entries in C order. Duplicates stay."""
    if a.coalesced:
        return a
    runs = find_runs(a.indices, a.shape)
    result = Entries(runs.indices, take(a.values, runs.order), a.shape)
    return result._replace(coalesced=is_sorted(result))


def from_coordinates(op: str, values: Array, given: Sequence[Any], shape: Shape | None) -> Entries:
    """From `(data, (row, col))`. With no shape, the least that holds the entries."""
    columns = [_vector(op, "coordinates", each) for each in given]
    if values.ndim != 1 or any(column.shape != values.shape for column in columns):
        shapes = [each.shape for each in (values, *columns)]
        raise ValueError(f"{op}: data and coordinates must be vectors of one length, not {shapes}")
    if shape is not None and len(shape) != len(columns):
        raise ValueError(f"{op}: {len(columns)} coordinates do not match shape {shape}")
    sizes = tuple(_extent(op, x, shape, axis) for axis, x in enumerate(columns))
    return Entries(_side_by_side(op, columns, sizes, values), values, sizes)


def from_pointers(
    op: str, values: Array, indices: Any, indptr: Any, shape: Shape | None
) -> Entries:
    """From CSR's `(data, indices, indptr)`, which are checked in full, in their order."""
    columns, pointers = _vector(op, "indices", indices), _vector(op, "indptr", indptr)
    if values.shape != columns.shape:
        raise ValueError(f"{op}: data has shape {values.shape}, but indices has {columns.shape}")
    height = max(pointers.size - 1, 0) if shape is None else shape[0] if len(shape) == 2 else 1
    if pointers.size != height + 1:
        raise ValueError(f"{op}: indptr must have {height + 1} elements, not {pointers.size}")
    nnz = int(pointers[-1])
    if pointers[0] != 0 or nnz > values.size or (pointers[1:] < pointers[:-1]).any():
        raise ValueError(
            f"{op}: indptr must start at 0, never decrease, and end within the {values.size} "
            "elements of data"
        )
    values, columns = values if nnz == values.size else values[:nnz], columns[:nnz]
    sizes: Shape = (height, _extent(op, columns, shape, -1))
    ends = asarray(pointers[1:].astype(_dtypes.int32), device=values.device)
    rows = searchsorted(ends, arange(nnz, dtype=_dtypes.int32, device=values.device), "right")
    parts, sizes = ([columns], shape) if shape and len(shape) == 1 else ([rows, columns], sizes)
    result = Entries(_side_by_side(op, parts, sizes, values), values, sizes)
    return result._replace(coalesced=is_sorted(result))


def _vector(op: str, name: str, given: object) -> Indices:
    """Indices on either side. As in SciPy, floats are truncated."""
    vector: Any = either_side(given)
    if vector.ndim != 1 or _dtypes.category_of(vector.dtype) not in "biuf":
        raise ValueError(
            f"{op}: {name} must be a vector of integers, not {vector.dtype} of shape {vector.shape}"
        )
    if _dtypes.is_inexact(vector.dtype) and vector.size and not float(abs(vector).max()) < 2**63:
        raise ValueError(f"{op}: {name} must be finite")
    return cast(Indices, vector)


def _extent(op: str, column: Indices, shape: Shape | None, axis: int) -> int:
    """The size of an axis, which the indices on it are checked against, or else give."""
    if not column.size and shape is None:
        raise ValueError(f"{op}: cannot infer a shape from no entries; pass shape")
    low, high = (int(column.min()), int(column.max())) if column.size else (0, -1)
    extent = high + 1 if shape is None else shape[axis]
    if low < 0 or high >= extent:
        index = low if low < 0 else high
        raise ValueError(f"{op}: index {index} is outside an axis of size {extent}")
    return extent


def _side_by_side(op: str, columns: Sequence[Indices], shape: Shape, values: Array) -> Array:
    dtype = index_dtype(shape, op)
    indices = empty((values.size, len(columns)), dtype, device=values.device)
    for axis, column in enumerate(columns):
        indices[:, axis] = asarray(column.astype(dtype, copy=False), device=values.device)
    return indices
