"""Linear algebra functions. Each product is matmul of some views, or an elementwise product."""

import math
import operator
from collections.abc import Iterable, Sequence
from typing import Any, SupportsIndex

from vkops._array import Array, ArrayLike, scalar_if_0d
from vkops._core.operands import as_array, as_arrays, device_of
from vkops._core.primitive import apply
from vkops._default_dtype import rule_of
from vkops._kernels.matmul.primitive import MATMUL
from vkops._layout import MAX_RANK, ShapeLike, as_axes, as_axis, broadcast_shapes
from vkops._ops.arguments import common_dtype, delivered
from vkops._ops.elementwise.arithmetic import multiply
from vkops._ops.elementwise.representation import conj
from vkops._ops.joining import stack
from vkops._ops.manipulation import broadcast_to, moveaxis, permute_dims, ravel, reshape, swapaxes
from vkops._ops.ufuncs.declaring import generalized_ufunc

__all__ = [
    "cross",
    "dot",
    "inner",
    "kron",
    "matmul",
    "matrix_transpose",
    "matvec",
    "outer",
    "tensordot",
    "vdot",
    "vecdot",
    "vecmat",
]


@generalized_ufunc("(n?,k),(k,m?)->(n?,m?)")
def matmul(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """The matrix product over the last two axes, with the others broadcast.

    A 1-d operand is a row on the left and a column on the right, and that axis is left out of the
    result. 16-bit floats are summed in float32, integers wrap, and bools give `any` of `and`.
    """
    operands = (x1, x2) if isinstance(x1, Array) and isinstance(x2, Array) else as_arrays(x1, x2)
    return scalar_if_0d(_product("matmul", *operands))


def _product(op: str, a: Array, b: Array) -> Array:
    alike = a._view.dtype is b._view.dtype
    return apply(MATMUL, (a, b), () if alike else (("dtype", common_dtype(op, (a, b))),))[0]


def matrix_transpose(x: ArrayLike, /) -> Array:
    """A view of `x` with its last two axes swapped."""
    array = as_array(x)
    if array.ndim < 2:
        raise ValueError(f"matrix_transpose: shape {array.shape} has fewer than two dimensions")
    return swapaxes(array, -2, -1)


def tensordot(a: ArrayLike, b: ArrayLike, axes: SupportsIndex | Sequence[ShapeLike] = 2) -> Array:
    """The sum of products over pairs of axes. The result has the other axes of `a`, then of `b`.

    `axes` is a list of axes for each operand, or a number n for the last n axes of `a` and the
    first n of `b`. Paired axes have equal sizes.
    """
    a, b = as_arrays(a, b)
    if isinstance(axes, Iterable) and getattr(axes, "ndim", 1) > 0:
        if len(listed := list(axes)) != 2:
            raise ValueError(f"tensordot: axes must hold one list for each operand, not {axes}")
        return _contracted("tensordot", a, b, listed[0], listed[1])
    count = operator.index(axes)  # type: ignore[arg-type]
    if not 0 <= count <= min(a.ndim, b.ndim):
        raise ValueError(f"tensordot: cannot pair {count} axes of shapes {a.shape} and {b.shape}")
    return _contracted("tensordot", a, b, range(a.ndim - count, a.ndim), range(count))


@generalized_ufunc("(n),(n)->()")
def vecdot(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """The sum of `conj(x1) * x2` along the last axis or `axis`, with the others broadcast."""
    a, b = as_arrays(x1, x2)
    if not a.ndim or a.shape[-1:] != b.shape[-1:]:
        raise ValueError(f"vecdot: shapes {a.shape} and {b.shape} hold no vectors of one length")
    shape = broadcast_shapes("vecdot", a.shape[:-1], b.shape[:-1])
    if len(shape) + 2 > MAX_RANK:
        # There is no room for the axis that makes a vector a matrix, so the batch becomes one axis.
        flat = (math.prod(shape), a.shape[-1])
        a, b = (reshape(broadcast_to(x, (*shape, flat[1])), flat) for x in (a, b))
    rows = conj(a) if a.dtype.kind == "c" else a
    return scalar_if_0d(reshape(_product("vecdot", rows[..., None, :], b[..., None]), shape))


@generalized_ufunc("(m,n),(n)->(m)")
def matvec(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Matrices times vectors: `matmul` with the last axis of `x2` as a column."""
    a, b = as_arrays(x1, x2)
    if a.ndim < 2 or b.ndim < 1:
        raise ValueError(f"matvec: shapes {a.shape} and {b.shape} are no matrix and vector")
    return _product("matvec", a, b[..., None])[..., 0]


@generalized_ufunc("(n),(n,m)->(m)")
def vecmat(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Vectors times matrices: `matmul` with the last axis of `conj(x1)` as a row."""
    a, b = as_arrays(x1, x2)
    if a.ndim < 1 or b.ndim < 2:
        raise ValueError(f"vecmat: shapes {a.shape} and {b.shape} are no vector and matrix")
    rows = conj(a) if a.dtype.kind == "c" else a
    return _product("vecmat", rows[..., None, :], b)[..., 0, :]


def vdot(a: ArrayLike, b: ArrayLike, /) -> Array:
    """The sum of `conj(a) * b`, for the flattened operands."""
    x, y = as_arrays(a, b)
    if x.size != y.size:
        raise ValueError(f"vdot: shapes {x.shape} and {y.shape} differ in size")
    return vecdot(ravel(x), ravel(y))


def dot(a: ArrayLike, b: ArrayLike, out: Array | None = None) -> Array:
    """The sum of products over the last axis of `a` and the last but one, or only, axis of `b`.

    Up to two dimensions it is `matmul`, and with a scalar it is `multiply`.
    """
    return delivered("dot", _along_last("dot", a, b, -2), out)


def inner(a: ArrayLike, b: ArrayLike, /) -> Array:
    """The sum of products over the last axes, with no conjugate. With a scalar it is `multiply`."""
    return scalar_if_0d(_along_last("inner", a, b, -1))


def outer(a: ArrayLike, b: ArrayLike, out: Array | None = None) -> Array:
    """The matrix of `a[i] * b[j]`, for the flattened operands."""
    x, y = as_arrays(a, b)
    return delivered("outer", multiply(reshape(x, (x.size, 1)), reshape(y, (1, y.size))), out)


def kron(a: ArrayLike, b: ArrayLike) -> Array:
    """The Kronecker product: a block for each element of `a`, which is `b` times that element."""
    x, y = as_arrays(a, b)
    rank = max(x.ndim, y.ndim)
    blocks, cells = ((1,) * (rank - each.ndim) + each.shape for each in (x, y))
    sizes = list(zip(blocks, cells, strict=True))
    # Axes of one element are left out, so that twice the rank is seldom too much.
    long = [pair for pair in sizes if pair != (1, 1)]
    x = reshape(x, [size for n, _ in long for size in (n, 1)])
    y = reshape(y, [size for _, n in long for size in (1, n)])
    return reshape(multiply(x, y), [m * n for m, n in sizes])


def cross(
    a: ArrayLike,
    b: ArrayLike,
    axisa: SupportsIndex = -1,
    axisb: SupportsIndex = -1,
    axisc: SupportsIndex = -1,
    axis: SupportsIndex | None = None,
) -> Array:
    """Cross products of the vectors along `axisa` and `axisb`, which the result has along `axisc`.

    `axis` sets all three, and the other axes broadcast. A vector of two components has 0 as its
    third, and two such vectors give only the third component of their product.
    """
    x, y = as_arrays(a, b)
    if axis is not None:
        axisa = axisb = axisc = axis
    u, v = (moveaxis(w, as_axis(i, w.ndim, "cross"), 0) for w, i in ((x, axisa), (y, axisb)))
    if len(u) not in (2, 3) or len(v) not in (2, 3):
        raise ValueError(f"cross: vectors have 2 or 3 components, not {len(u)} and {len(v)}")

    def minor(i: int, j: int) -> Array:
        if i >= len(u) or j >= len(v):
            return -(u[j, ...] * v[i, ...])
        first = u[i, ...] * v[j, ...]
        return first if j >= len(u) or i >= len(v) else first - u[j, ...] * v[i, ...]

    if len(u) == len(v) == 2:
        return minor(0, 1)
    return stack([minor(1, 2), minor(2, 0), minor(0, 1)], axisc)


def _along_last(op: str, a: Any, b: Any, b_axis: int) -> Array:
    if any(not isinstance(x, Iterable) or getattr(x, "ndim", 1) == 0 for x in (a, b)):
        # As in NumPy, Python's numbers are not weak here, so small integers do not wrap.
        device = device_of((a, b))
        if rule_of(device).is_numpy:
            return multiply(*as_arrays(a, b))
        return multiply(*(as_array(x, device) if type(x) is int else x for x in (a, b)))
    x, y = as_arrays(a, b)
    return _contracted(op, x, y, -1, max(b_axis, -y.ndim))


def _contracted(op: str, a: Array, b: Array, a_axes: ShapeLike, b_axes: ShapeLike) -> Array:
    mine, theirs = as_axes(a_axes, a.ndim, op), as_axes(b_axes, b.ndim, op)
    if [a.shape[axis] for axis in mine] != [b.shape[axis] for axis in theirs]:
        raise ValueError(
            f"{op}: axes {mine} of shape {a.shape} do not match axes {theirs} of shape {b.shape}"
        )
    rows = [axis for axis in range(a.ndim) if axis not in mine]
    columns = [axis for axis in range(b.ndim) if axis not in theirs]
    product = _product(op, as_matrices(a, (), rows, mine), as_matrices(b, (), theirs, columns))
    return reshape(product, [a.shape[axis] for axis in rows] + [b.shape[axis] for axis in columns])


def as_matrices(
    x: Array, batch: Sequence[int], rows: Sequence[int], columns: Sequence[int]
) -> Array:
    """`x` as a batch of matrices, whose rows and columns are each some of its axes, flattened."""
    groups = [*([axis] for axis in batch), rows, columns]
    shape = [math.prod(x.shape[axis] for axis in group) for group in groups]
    return reshape(permute_dims(x, (*batch, *rows, *columns)), shape)
