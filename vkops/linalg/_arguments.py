"""What the functions of this package ask of their operands, and when they raise."""

import math
from collections.abc import Callable, Sequence

from numpy.linalg import LinAlgError

from vkops import _dtypes
from vkops._array import Array, ArrayLike
from vkops._core.operands import as_array, on_one_device
from vkops._default_dtype import rule_of
from vkops._layout import broadcast_shapes
from vkops._ops.arguments import common_dtype
from vkops._ops.creation import ascontiguousarray
from vkops._ops.data_types import astype
from vkops._ops.manipulation import broadcast_to, moveaxis, reshape
from vkops._runtime.device import synchronize
from vkops._tracing import is_tracing


def as_floating(value: ArrayLike) -> Array:
    """An array in which integers and bools have become default floats."""
    x = as_array(value)
    dtype = rule_of(x.device).floating(x.dtype)
    return x if dtype is x.dtype else astype(x, dtype)


def as_inexact(op: str, *values: ArrayLike) -> list[Array]:
    """The operands in one dtype that has kernels. Integers and bools count as default floats."""
    arrays = on_one_device(*values)
    if narrow := [x.dtype for x in arrays if _dtypes.is_narrow(x.dtype)]:
        raise TypeError(f"{op}: {narrow[0]} is unsupported in linalg; convert it to float32")
    arrays = [as_floating(x) for x in arrays]
    dtype = common_dtype(op, arrays)
    return [x if x.dtype is dtype else astype(x, dtype) for x in arrays]


def check_matrices(op: str, shape: Sequence[int], square: bool = False) -> None:
    """Raises unless the last two axes are those of matrices."""
    if len(shape) < 2:
        raise LinAlgError(f"{op}: the array must be at least two-dimensional, not of shape {shape}")
    if square and shape[-1] != shape[-2]:
        raise LinAlgError(f"{op}: the last two dimensions must be square, not of shape {shape}")


def as_matrices(op: str, a: ArrayLike, square: bool = False) -> Array:
    """One operand through `as_inexact` and `check_matrices`."""
    (x,) = as_inexact(op, a)
    check_matrices(op, x.shape, square)
    return x


def solved(op: str, a: Array, b: Array, solver: Callable[[Array], Array]) -> Array:
    """Checks `b`, and gives it to `solver` as matrices in the batch shape of `a`.

    The axes along which `a` is broadcast become more columns, so no matrix is taken twice.
    """
    if not b.ndim or b.shape[max(b.ndim - 2, 0)] != a.shape[-1]:
        raise ValueError(f"{op}: shapes of a {a.shape} and b {b.shape} are incompatible")
    if b.ndim == 1:
        return solved(op, a, b[:, None], solver)[..., 0]
    if b.shape[:-2] == a.shape[:-2]:
        return solver(b)
    batch = broadcast_shapes(op, a.shape[:-2], b.shape[:-2])
    lacking = len(batch) - (a.ndim - 2)
    shared = [i for i in range(len(batch)) if i < lacking or a.shape[i - lacking] == 1]
    places = range(-len(shared) - 1, -1)
    sides = moveaxis(broadcast_to(b, batch + b.shape[-2:]), shared, places)
    columns = math.prod(sides.shape[-len(shared) - 1 :])
    x = solver(reshape(sides, (*a.shape[:-1], columns)))
    return ascontiguousarray(moveaxis(reshape(x, sides.shape), places, shared))


def raise_reports(x: Array) -> None:
    """Wait for `x` and raise what its kernels report. Under jit, the next read-back does that."""
    if not is_tracing():
        synchronize(x.device)
