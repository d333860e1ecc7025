"""Conversions, manipulation, reductions and the matrix product, as functions."""

import operator
from collections.abc import Iterable
from typing import Any, SupportsIndex, cast

from numpy.typing import DTypeLike

from vkops._array import Array, ArrayLike
from vkops._layout import ShapeLike, as_axis
from vkops._ops.creation import asarray
from vkops._runtime.device import DeviceLike
from vkops.sparse import _entries, _manipulation, _reductions, _scipy
from vkops.sparse._coo import COO, entries_of, mapped
from vkops.sparse._entries import Entries
from vkops.sparse._reductions import Request

__all__ = [
    "astype",
    "concat",
    "expand_dims",
    "from_dense",
    "from_scipy",
    "logsumexp",
    "matmul",
    "max",
    "mean",
    "min",
    "permute_dims",
    "prod",
    "reshape",
    "sum",
    "sum_of_squares",
    "swapaxes",
    "tile",
    "transpose",
]


def from_dense(
    x: ArrayLike, /, sparse_ndim: SupportsIndex | None = None, *, device: DeviceLike = None
) -> COO:
    """The cells of `x` that are not zero, coalesced. This waits for the device.

    Only the first `sparse_ndim` axes become sparse, by default all. A block of the others is
    stored if any cell of it is not zero.
    """
    array = asarray(x, device=device)
    split = array.ndim if sparse_ndim is None else operator.index(sparse_ndim)
    if not 1 <= split <= array.ndim:
        raise ValueError(
            f"sparse.from_dense: sparse_ndim must be from 1 to the rank of shape {array.shape}, "
            f"not {split}"
        )
    return COO._of(_entries.from_dense(array, split))


def from_scipy(matrix: Any, /, *, device: DeviceLike = None) -> COO:
    """A SciPy sparse array or matrix of any format, with its dtype and its `tocoo()`'s entries."""
    if not hasattr(matrix, "tocoo"):
        raise TypeError(
            f"sparse.from_scipy: expected a SciPy sparse array, not {type(matrix).__name__}"
        )
    return COO._of(_scipy.from_scipy(matrix, device))


def astype(a: COO, dtype: DTypeLike, /, *, copy: bool = True) -> COO:
    """`a` in another dtype. With `copy=False`, values that have it already are shared."""
    entries_of(a, "astype")
    return a.astype(dtype, copy=copy)


def reshape(a: COO, /, shape: ShapeLike) -> COO:
    """`a` in a new shape, one of whose sizes may be -1.

    Dense axes that the new shape merges with sparse ones become sparse.
    """
    entries_of(a, "reshape")
    return a.reshape(shape)


def transpose(a: COO, /, axes: ShapeLike | None = None) -> COO:
    """`a` with its axes in a new order, by default reversed.

    Dense axes that move ahead of a sparse one become sparse.
    """
    entries_of(a, "transpose")
    return a.transpose(axes)


def permute_dims(A: COO, axes: ShapeLike | None = None, copy: bool = False) -> COO:
    """`transpose`, which shares the values unless `copy` is set."""
    return transpose(A.copy() if copy else A, axes)


def swapaxes(A: COO, axis1: SupportsIndex, axis2: SupportsIndex) -> COO:
    """A copy of `A` with two axes exchanged."""
    order = list(range(entries_of(A, "swapaxes").ndim))
    first, second = (as_axis(axis, A.ndim, "sparse.swapaxes") for axis in (axis1, axis2))
    order[first], order[second] = second, first
    return permute_dims(A, order, copy=True)


def expand_dims(A: COO, /, *, axis: SupportsIndex = 0) -> COO:
    """A copy of `A` with a new axis of size 1."""
    place = as_axis(axis, entries_of(A, "expand_dims").ndim + 1, "sparse.expand_dims")
    return A.copy().reshape(*A.shape[:place], 1, *A.shape[place:])


def concat(arrays: Iterable[COO], /, axis: SupportsIndex = 0) -> COO:
    """The arrays joined along an existing axis, sparse or dense."""
    return COO._of(_manipulation.concat([entries_of(a, "concat") for a in arrays], axis))


def tile(a: COO, /, reps: ShapeLike) -> COO:
    """The sparse array whose dense form is `numpy.tile(a.to_dense(), reps)`.

    The result lists all of `a`'s entries once for each tile of the sparse axes, with the tiles in
    C order, so it is not sorted. Counts on dense axes tile the values. Counts beyond the rank of
    `a` add sparse axes in front.
    """
    return COO._of(_manipulation.tile(entries_of(a, "tile"), reps))


def matmul(x1: COO | ArrayLike, x2: COO | ArrayLike, /) -> Any:
    """`numpy.matmul` of two sparse arrays, which is sparse, or of a sparse and a dense one.

    With a dense operand, one of the two may have more than two axes. Cells with no entry are
    skipped, as in SciPy.
    """
    return mapped("matmul", x1, x2)


def sum(
    a: COO,
    /,
    axis: ShapeLike | None = None,
    dtype: DTypeLike | None = None,
    *,
    keepdims: bool = False,
    keep_sparse: bool = False,
) -> Any:
    """The sum over some axes, or over all of them, with the dtype of `vkops.sum`.

    The result is dense. With `keep_sparse`, here and in the other reductions, it is a coalesced
    COO; that needs a sparse axis to remain, and waits for the device.
    """
    request = Request(entries_of(a, "sum"), axis, keepdims, keep_sparse)
    return _public(_reductions.total(request, dtype))


def mean(
    a: COO,
    /,
    axis: ShapeLike | None = None,
    dtype: DTypeLike | None = None,
    *,
    keepdims: bool = False,
    keep_sparse: bool = False,
) -> Any:
    """The mean over some axes, or over all of them, counting the cells that have no entry."""
    request = Request(entries_of(a, "mean"), axis, keepdims, keep_sparse)
    return _public(_reductions.mean(request, dtype))


def prod(
    a: COO,
    /,
    axis: ShapeLike | None = None,
    dtype: DTypeLike | None = None,
    *,
    keepdims: bool = False,
    keep_sparse: bool = False,
) -> Any:
    """The product over some axes, or over all of them, counting the cells that have no entry."""
    request = Request(entries_of(a, "prod"), axis, keepdims, keep_sparse)
    return _public(_reductions.prod(request, dtype))


def max(
    a: COO, /, axis: ShapeLike | None = None, *, keepdims: bool = False, keep_sparse: bool = False
) -> Any:
    """The largest cell over some axes, or over all of them, counting those that have no entry."""
    request = Request(entries_of(a, "max"), axis, keepdims, keep_sparse)
    return _public(_reductions.extreme(request, "maximum"))


def min(
    a: COO, /, axis: ShapeLike | None = None, *, keepdims: bool = False, keep_sparse: bool = False
) -> Any:
    """The smallest cell over some axes, or over all of them, counting those that have no entry."""
    request = Request(entries_of(a, "min"), axis, keepdims, keep_sparse)
    return _public(_reductions.extreme(request, "minimum"))


def sum_of_squares(
    a: COO, /, axis: ShapeLike | None = None, *, keepdims: bool = False, keep_sparse: bool = False
) -> Any:
    """The sum of each cell times itself over some axes, or over all of them."""
    request = Request(entries_of(a, "sum_of_squares"), axis, keepdims, keep_sparse)
    return _public(_reductions.sum_of_squares(request))


def logsumexp(a: COO, /, axis: ShapeLike | None = None, *, keepdims: bool = False) -> Array:
    """`log(sum(exp(a)))` without overflow, to which each cell with no entry adds exp(0)."""
    return cast(Array, _reductions.logsumexp(Request(entries_of(a, "logsumexp"), axis, keepdims)))


def _public(result: Array | Entries) -> Array | COO:
    return COO._of(result) if isinstance(result, Entries) else result
