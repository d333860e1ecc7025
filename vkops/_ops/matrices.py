"""Diagonal and triangular matrices."""

import operator
from typing import SupportsIndex

from numpy.typing import DTypeLike

from vkops import _dtypes
from vkops._array import Array, ArrayLike
from vkops._core.operands import as_array
from vkops._default_dtype import rule_of
from vkops._layout import as_shape
from vkops._ops.creation import asarray, zeros
from vkops._ops.elementwise.choice import where
from vkops._ops.manipulation import diagonal
from vkops._ops.padding import pad
from vkops._ops.ranges import arange
from vkops._ops.statistics.reductions import sum
from vkops._runtime.device import DeviceLike
from vkops._symbolic import as_index

__all__ = ["diag", "eye", "identity", "trace", "tri", "tril", "triu"]


def eye(
    n_rows: SupportsIndex,
    n_cols: SupportsIndex | None = None,
    /,
    k: SupportsIndex = 0,
    dtype: DTypeLike | None = None,
    *,
    device: DeviceLike = None,
) -> Array:
    """Ones on diagonal `k`, which is above the main one if positive, and zeros elsewhere."""
    shape = as_shape((n_rows, n_rows if n_cols is None else n_cols), "eye")
    result = zeros(shape, dtype, device=device)
    diagonal(result, k)[...] = 1
    return result


def identity(
    n: SupportsIndex, dtype: DTypeLike | None = None, *, device: DeviceLike = None
) -> Array:
    """The identity matrix. The default dtype is float64."""
    return eye(n, dtype=dtype, device=device)


def tri(
    n_rows: SupportsIndex,
    n_cols: SupportsIndex | None = None,
    /,
    k: SupportsIndex = 0,
    dtype: DTypeLike | None = None,
    *,
    device: DeviceLike = None,
) -> Array:
    """Ones on and below diagonal `k`, and zeros above it. The default dtype is float64."""
    rows, columns = as_shape((n_rows, n_rows if n_cols is None else n_cols), "tri")
    offset = max(-rows, min(as_index(k), columns))
    row = arange(rows, dtype=_dtypes.int32, device=device)[:, None]
    column = arange(-offset, columns - offset, dtype=_dtypes.int32, device=device)
    return asarray(column <= row, rule_of(row.device).real if dtype is None else dtype)


def tril(x: ArrayLike, /, k: SupportsIndex = 0) -> Array:
    """A copy of `x` with zeros above diagonal `k` of its last two axes."""
    array = as_array(x)
    return where(_lower("tril", array, k), array, False)


def triu(x: ArrayLike, /, k: SupportsIndex = 0) -> Array:
    """A copy of `x` with zeros below diagonal `k` of its last two axes."""
    array = as_array(x)
    return where(_lower("triu", array, as_index(k) - 1), False, array)


def _lower(op: str, x: Array, k: SupportsIndex) -> Array:
    if x.ndim == 0:
        raise ValueError(f"{op}: a 0-d array has no diagonal")
    # As in NumPy, a vector stands for each row of a square matrix.
    rows, columns = x.shape[-2:] if x.ndim > 1 else x.shape * 2
    return tri(rows, columns, k, _dtypes.bool_, device=x.device)


def diag(v: ArrayLike, /, k: SupportsIndex = 0) -> Array:
    """For a vector, the square matrix with it on diagonal `k`. For a matrix, that diagonal."""
    x, offset = as_array(v), operator.index(k)
    if x.ndim == 2:
        return diagonal(x, offset)
    if x.ndim != 1:
        raise ValueError(f"diag: needs a vector or a matrix, not shape {x.shape}")
    row = pad(x, (max(offset, 0), max(-offset, 0)))
    return where(eye(row.size, k=offset, dtype=_dtypes.bool_, device=x.device), row, False)


def trace(
    a: ArrayLike,
    /,
    offset: SupportsIndex = 0,
    axis1: SupportsIndex = 0,
    axis2: SupportsIndex = 1,
    dtype: DTypeLike | None = None,
) -> Array:
    """The sum of a diagonal."""
    return sum(diagonal(a, offset, axis1, axis2), -1, dtype)
