"""Diagonal and triangular matrices, and the indices of their parts."""

import operator
from collections.abc import Callable
from typing import Literal, SupportsIndex

from numpy.typing import DTypeLike

from vkops import _dtypes
from vkops._array import Array, ArrayLike
from vkops._core.operands import as_array, device_like
from vkops._default_dtype import rule_of
from vkops._layout import as_shape
from vkops._ops.arguments import as_count, as_target
from vkops._ops.creation import asarray, empty, ones, zeros
from vkops._ops.elementwise.choice import where
from vkops._ops.indexing.choosing import cycled, put
from vkops._ops.indexing.masks import coordinates, nonzero, rows_of
from vkops._ops.manipulation import broadcast_to, diagonal, ravel
from vkops._ops.padding import pad
from vkops._ops.ranges import arange
from vkops._ops.statistics.cumulative import cumulative_prod
from vkops._ops.statistics.reductions import sum
from vkops._runtime.device import Device, DeviceLike, default_device
from vkops._symbolic import as_index

__all__ = [
    "diag",
    "diag_indices",
    "diag_indices_from",
    "diagflat",
    "eye",
    "fill_diagonal",
    "identity",
    "mask_indices",
    "trace",
    "tri",
    "tril",
    "tril_indices",
    "tril_indices_from",
    "triu",
    "triu_indices",
    "triu_indices_from",
    "vander",
]


def eye(
    N: SupportsIndex,
    M: SupportsIndex | None = None,
    k: SupportsIndex = 0,
    dtype: DTypeLike | None = None,
    order: Literal["C", "F"] = "C",
    *,
    device: DeviceLike = None,
    like: ArrayLike | None = None,
) -> Array:
    """Ones on diagonal `k`, which is above the main one if positive, and zeros elsewhere."""
    shape = as_shape((N, N if M is None else M), "eye")
    if order not in ("C", "F"):
        raise ValueError(f"eye: order must be 'C' or 'F', not {order!r}")
    device = device_like(device, like)
    result = zeros(shape if order == "C" else shape[::-1], dtype, device=device)
    result = result if order == "C" else result.T
    diagonal(result, k)[...] = 1
    return result


def identity(
    n: SupportsIndex,
    dtype: DTypeLike | None = None,
    *,
    device: DeviceLike = None,
    like: ArrayLike | None = None,
) -> Array:
    """The identity matrix. The default dtype is float64."""
    return eye(n, dtype=dtype, device=device, like=like)


def tri(
    N: SupportsIndex,
    M: SupportsIndex | None = None,
    k: SupportsIndex = 0,
    dtype: DTypeLike | None = None,
    *,
    device: DeviceLike = None,
    like: ArrayLike | None = None,
) -> Array:
    """Ones on and below diagonal `k`, and zeros above it. The default dtype is float64."""
    rows, columns = as_shape((N, N if M is None else M), "tri")
    device = device_like(device, like)
    offset = max(-rows, min(as_index(k), columns))
    row = arange(rows, dtype=_dtypes.int32, device=device)[:, None]
    column = arange(-offset, columns - offset, dtype=_dtypes.int32, device=device)
    return asarray(column <= row, rule_of(row.device).real if dtype is None else dtype)


def tril(m: ArrayLike, k: SupportsIndex = 0) -> Array:
    """A copy of `m` with zeros above diagonal `k` of its last two axes."""
    array = as_array(m)
    return where(_lower("tril", array, k), array, False)


def triu(m: ArrayLike, k: SupportsIndex = 0) -> Array:
    """A copy of `m` with zeros below diagonal `k` of its last two axes."""
    array = as_array(m)
    return where(_lower("triu", array, as_index(k) - 1), False, array)


def _lower(op: str, x: Array, k: SupportsIndex) -> Array:
    if x.ndim == 0:
        raise ValueError(f"{op}: a 0-d array has no diagonal")
    # As in NumPy, a vector stands for each row of a square matrix.
    rows, columns = x.shape[-2:] if x.ndim > 1 else x.shape * 2
    return tri(rows, columns, k, _dtypes.bool_, device=x.device)


def diag(v: ArrayLike, k: SupportsIndex = 0) -> Array:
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
    offset: SupportsIndex = 0,
    axis1: SupportsIndex = 0,
    axis2: SupportsIndex = 1,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
) -> Array:
    """The sum of a diagonal."""
    return sum(diagonal(a, offset, axis1, axis2), -1, dtype, out)


def diagflat(v: ArrayLike, k: SupportsIndex = 0) -> Array:
    """The square matrix with the flattened `v` on diagonal `k`."""
    return diag(ravel(v), k)


def fill_diagonal(a: Array, val: ArrayLike, wrap: bool = False) -> None:
    """Write `val`, flattened and repeated as needed, to the elements `a[i, i, ...]`.

    With `wrap`, the diagonal of a tall matrix starts again, a row after it has ended.
    """
    x = as_target("fill_diagonal", "a", a)
    if x.ndim != 2:
        _side("fill_diagonal", x)
    elif wrap and x.shape[0] > x.shape[1]:
        return put(x, arange(0, x.size, x.shape[1] + 1, device=x.device), val)
    while x.ndim > 1:
        x = diagonal(x)
    if (values := cycled("fill_diagonal", val, x, x.shape)) is not None:
        x[...] = values
    return None


def _side(op: str, x: Array) -> int:
    if x.ndim < 2 or len(set(x.shape)) > 1:
        raise ValueError(f"{op}: needs two or more axes of one size, not shape {x.shape}")
    return x.shape[0]


def vander(x: ArrayLike, N: SupportsIndex | None = None, increasing: bool = False) -> Array:
    """The Vandermonde matrix, whose columns are a vector's powers from `N - 1` down to 0."""
    vector = as_array(x)
    if vector.ndim != 1:
        raise ValueError(f"vander: x must have one dimension, not shape {vector.shape}")
    rule, columns = rule_of(vector.device), vector.size if N is None else as_count("vander", "N", N)
    dtype = rule.result_type(vector.dtype, rule.integer)
    if columns == 0:
        return empty((vector.size, 0), dtype, device=vector.device)
    factors = broadcast_to(vector[:, None], (vector.size, columns - 1))
    powers = cumulative_prod(factors, axis=1, dtype=dtype, include_initial=True)
    return powers if increasing else powers[:, ::-1]


def diag_indices(n: SupportsIndex, ndim: SupportsIndex = 2) -> tuple[Array, ...]:
    """The key that picks the main diagonal of an array with `ndim` axes of size `n`."""
    return (arange(as_index(n)),) * operator.index(ndim)


def diag_indices_from(arr: ArrayLike) -> tuple[Array, ...]:
    """`diag_indices` for this array."""
    x = as_array(arr)
    return (arange(_side("diag_indices_from", x), device=x.device),) * x.ndim


def tril_indices(
    n: SupportsIndex, k: SupportsIndex = 0, m: SupportsIndex | None = None
) -> tuple[Array, ...]:
    """The rows and the columns of the elements that `tril` keeps of an `n` by `m` matrix."""
    return _triangle("tril_indices", (n, n if m is None else m), k, default_device(), upper=False)


def triu_indices(
    n: SupportsIndex, k: SupportsIndex = 0, m: SupportsIndex | None = None
) -> tuple[Array, ...]:
    """The rows and the columns of the elements that `triu` keeps of an `n` by `m` matrix."""
    return _triangle("triu_indices", (n, n if m is None else m), k, default_device(), upper=True)


def tril_indices_from(arr: ArrayLike, k: SupportsIndex = 0) -> tuple[Array, ...]:
    """`tril_indices` for this matrix."""
    x = as_array(arr)
    return _triangle("tril_indices_from", x.shape, k, x.device, upper=False)


def triu_indices_from(arr: ArrayLike, k: SupportsIndex = 0) -> tuple[Array, ...]:
    """`triu_indices` for this matrix."""
    x = as_array(arr)
    return _triangle("triu_indices_from", x.shape, k, x.device, upper=True)


def _triangle(
    op: str, shape: tuple[SupportsIndex, ...], k: SupportsIndex, device: Device, upper: bool
) -> tuple[Array, ...]:
    if len(shape) != 2:
        raise ValueError(f"{op}: needs a matrix, not shape {shape}")
    (rows, columns), offset = as_shape(shape, op), operator.index(k) - upper

    def staircase(steps: int) -> int:
        """The elements in rows of length 1, 2, ... `steps`, each cut off after `columns`."""
        uncut = max(0, min(steps, columns))
        return uncut * (uncut + 1) // 2 + max(0, steps - columns) * columns

    mask = tri(rows, columns, offset, _dtypes.bool_, device=device)
    found = staircase(rows + offset) - staircase(offset)
    if upper:
        mask, found = ~mask, mask.size - found
    return rows_of(coordinates(mask, mask.shape, device._default_int, device, op, found))


def mask_indices(
    n: SupportsIndex, mask_func: Callable[..., ArrayLike], k: SupportsIndex = 0
) -> tuple[Array, ...]:
    """The indices of the elements that `mask_func(matrix, k)` keeps of an `n` by `n` matrix.

    This waits for the device, unless the function is `tril` or `triu`.
    """
    device = default_device()
    if mask_func in (tril, triu):
        return _triangle("mask_indices", (n, n), k, device, upper=mask_func is triu)
    return nonzero(mask_func(ones((n, n), device._default_int), k))
