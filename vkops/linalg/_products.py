"""Products, powers and their inverses, and diagonals, with the signatures of numpy.linalg."""

import math
import operator
from collections.abc import Sequence
from typing import SupportsIndex

from numpy.linalg import LinAlgError
from numpy.typing import DTypeLike

from vkops._array import Array, ArrayLike
from vkops._core.operands import as_array, as_arrays
from vkops._layout import ShapeLike, as_axes, as_axis
from vkops._ops import linear_algebra, manipulation, matrices
from vkops._ops.arguments import delivered
from vkops._ops.manipulation import broadcast_to, moveaxis, ravel, reshape
from vkops.linalg._arguments import check_matrices
from vkops.linalg._lu import inv, solve

__all__ = [
    "cross",
    "diagonal",
    "matmul",
    "matrix_power",
    "matrix_transpose",
    "multi_dot",
    "outer",
    "tensordot",
    "tensorinv",
    "tensorsolve",
    "trace",
    "vecdot",
]


def matmul(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """See `vkops.matmul`."""
    product: Array = linear_algebra.matmul(x1, x2)
    return product


def matrix_transpose(x: ArrayLike, /) -> Array:
    """See `vkops.matrix_transpose`."""
    return linear_algebra.matrix_transpose(x)


def tensordot(
    x1: ArrayLike, x2: ArrayLike, /, *, axes: SupportsIndex | Sequence[ShapeLike] = 2
) -> Array:
    """See `vkops.tensordot`."""
    return linear_algebra.tensordot(x1, x2, axes)


def vecdot(x1: ArrayLike, x2: ArrayLike, /, *, axis: SupportsIndex = -1) -> Array:
    """See `vkops.vecdot`."""
    product: Array = linear_algebra.vecdot(x1, x2, axis=axis)
    return product


def outer(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """The matrix of `x1[i] * x2[j]`, for two vectors."""
    a, b = as_arrays(x1, x2)
    if a.ndim != 1 or b.ndim != 1:
        raise ValueError(f"outer: the arrays must be 1-d, not of shapes {a.shape} and {b.shape}")
    return linear_algebra.outer(a, b)


def cross(x1: ArrayLike, x2: ArrayLike, /, *, axis: SupportsIndex = -1) -> Array:
    """Cross products of the vectors along `axis`, which have three components."""
    a, b = as_arrays(x1, x2)
    lengths = [x.shape[as_axis(axis, x.ndim, "cross")] for x in (a, b)]
    if lengths != [3, 3]:
        raise ValueError(f"cross: vectors have 3 components, not {lengths[0]} and {lengths[1]}")
    return linear_algebra.cross(a, b, axis=axis)


def diagonal(x: ArrayLike, /, *, offset: SupportsIndex = 0) -> Array:
    """A view of a diagonal of each matrix, which lies in the last two axes."""
    return manipulation.diagonal(x, offset, -2, -1)


def trace(x: ArrayLike, /, *, offset: SupportsIndex = 0, dtype: DTypeLike | None = None) -> Array:
    """The sum of a diagonal of each matrix, which lies in the last two axes."""
    return matrices.trace(x, offset, -2, -1, dtype)


def matrix_power(a: ArrayLike, n: SupportsIndex) -> Array:
    """Each square matrix to an integer power, by repeated squaring; of its inverse if negative."""
    square = as_array(a)
    check_matrices("matrix_power", square.shape, square=True)
    try:
        power = operator.index(n)
    except TypeError:
        raise TypeError(f"matrix_power: the exponent must be an integer, not {n!r}") from None
    if power == 0:
        identity = matrices.eye(square.shape[-1], dtype=square.dtype, device=square.device)
        return broadcast_to(identity, square.shape).copy()
    result = square = inv(square) if power < 0 else square
    for bit in f"{abs(power):b}"[1:]:
        result = result @ result
        result = result @ square if bit == "1" else result
    return result.copy() if power == 1 else result


def multi_dot(arrays: Sequence[ArrayLike], *, out: Array | None = None) -> Array:
    """The product of two or more matrices, grouped so as to take the fewest multiplications.

    The first may be a row vector, and the last a column vector.
    """
    if len(arrays) < 2:
        raise ValueError(f"multi_dot: it takes at least two arrays, not {len(arrays)}")
    factors = as_arrays(*arrays)
    if len(factors) == 2:
        return linear_algebra.dot(factors[0], factors[1], out)
    first, *inner, last = factors
    if any(x.ndim != 2 for x in inner) or not {first.ndim, last.ndim} <= {1, 2}:
        raise LinAlgError(f"multi_dot: shapes {[x.shape for x in factors]} are not all 2-d")
    rows = [math.prod(first.shape[:-1]), *(x.shape[0] for x in factors[1:])]
    splits = _cheapest_splits([*rows, math.prod(last.shape[1:])])

    def product(start: int, stop: int) -> Array:
        if stop - start == 1:
            return factors[start]
        return product(start, splits[start, stop]) @ product(splits[start, stop], stop)

    return delivered("multi_dot", product(0, len(factors)), out)


def _cheapest_splits(sizes: Sequence[int]) -> dict[tuple[int, int], int]:
    """Where to split each run of a chain of matrices, by dynamic programming."""
    costs, splits = {(i, i + 1): 0 for i in range(len(sizes) - 1)}, {}
    for length in range(2, len(sizes)):
        for i, j in zip(range(len(sizes)), range(length, len(sizes)), strict=False):
            costs[i, j], splits[i, j] = min(
                (costs[i, k] + costs[k, j] + sizes[i] * sizes[k] * sizes[j], k)
                for k in range(i + 1, j)
            )
    return splits


def tensorinv(a: ArrayLike, ind: SupportsIndex = 2) -> Array:
    """The inverse of `a` as a matrix whose rows are its first `ind` axes, for `tensordot`."""
    x, split = as_array(a), operator.index(ind)
    if split < 1:
        raise ValueError(f"tensorinv: ind must be positive, not {split}")
    rows, columns = x.shape[:split], x.shape[split:]
    return reshape(inv(reshape(x, (math.prod(rows), math.prod(columns)))), columns + rows)


def tensorsolve(a: ArrayLike, b: ArrayLike, axes: ShapeLike | None = None) -> Array:
    """The x with `tensordot(a, x, x.ndim) == b`, once the `axes` of `a` are moved to its end."""
    x, y = as_arrays(a, b)
    if axes is not None:
        moved = as_axes(axes, x.ndim, "tensorsolve")
        x = moveaxis(x, moved, range(-len(moved), 0))
    shape = x.shape[y.ndim :]
    if x.size != (n := math.prod(shape)) ** 2:
        raise LinAlgError(f"tensorsolve: shapes {x.shape} and {y.shape} make no square system")
    return reshape(solve(reshape(x, (n, n)), ravel(y)), shape)
