"""Sums, products, extremes and truth over any axes."""

import math
from typing import SupportsIndex

from numpy.typing import DTypeLike

from vkops._array import Array, ArrayLike
from vkops._core.operands import as_array
from vkops._core.primitive import Primitive
from vkops._dtypes import DType
from vkops._kernels.reduce import reductions as reduce
from vkops._layout import ShapeLike, as_axes
from vkops._ops.arguments import delivered
from vkops._ops.creation import asarray, full
from vkops._ops.elementwise.arithmetic import add, multiply
from vkops._ops.elementwise.choice import maximum, minimum
from vkops._ops.statistics.arguments import masked, reduced, total_dtype
from vkops._ops.statistics.overflow import checked_product, checked_sum, is_narrowed

__all__ = [
    "all",
    "amax",
    "amin",
    "any",
    "argmax",
    "argmin",
    "count_nonzero",
    "max",
    "min",
    "prod",
    "sum",
]


def sum(
    x: ArrayLike,
    /,
    axis: ShapeLike | None = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> Array:
    """The sum over some axes, or over all of them, added in a tree.

    Values are cast to `dtype` first. By default, bools and integers widen to the default integer
    or its unsigned twin. Where that has 32 bits, a sum that does not fit raises OverflowError by
    the next read-back. Floats of 16 bits are added in float32. The sum starts from the scalar
    `initial`, and takes only the elements at which the mask `where` is true.
    """
    return _total(reduce.SUM, x, axis, dtype, out, keepdims, initial, where)


def prod(
    x: ArrayLike,
    /,
    axis: ShapeLike | None = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> Array:
    """The product over some axes, or over all of them. The arguments are those of `sum`."""
    return _total(reduce.PROD, x, axis, dtype, out, keepdims, initial, where)


def max(
    x: ArrayLike,
    /,
    axis: ShapeLike | None = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> Array:
    """The largest value over some axes, or over all of them; NaN if there is one.

    The scalar `initial` counts as one more element of each line. The mask `where` needs it.
    """
    return _extreme(reduce.MAX, x, axis, out, keepdims, initial, where)


def min(
    x: ArrayLike,
    /,
    axis: ShapeLike | None = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> Array:
    """The smallest value over some axes, or over all of them. The arguments are those of `max`."""
    return _extreme(reduce.MIN, x, axis, out, keepdims, initial, where)


def argmax(
    x: ArrayLike,
    /,
    axis: SupportsIndex | None = None,
    out: Array | None = None,
    *,
    keepdims: bool = False,
) -> Array:
    """The index of the first NaN, or else of the first largest value.

    With no `axis`, it is an index into the flattened array.
    """
    return reduced(reduce.ARGMAX, as_array(x), None if axis is None else [axis], out, keepdims)


def argmin(
    x: ArrayLike,
    /,
    axis: SupportsIndex | None = None,
    out: Array | None = None,
    *,
    keepdims: bool = False,
) -> Array:
    """The index of the first NaN, or else of the first smallest value.

    With no `axis`, it is an index into the flattened array.
    """
    return reduced(reduce.ARGMIN, as_array(x), None if axis is None else [axis], out, keepdims)


def all(
    x: ArrayLike,
    /,
    axis: ShapeLike | None = None,
    out: Array | None = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> Array:
    """Whether every value is nonzero, over some axes or all of them. NaN is nonzero."""
    return reduced(reduce.ALL, masked("all", as_array(x), where, True), axis, out, keepdims)


def any(
    x: ArrayLike,
    /,
    axis: ShapeLike | None = None,
    out: Array | None = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> Array:
    """Whether some value is nonzero, over some axes or all of them. NaN is nonzero."""
    return reduced(reduce.ANY, masked("any", as_array(x), where, False), axis, out, keepdims)


def count_nonzero(
    x: ArrayLike, /, axis: ShapeLike | None = None, *, keepdims: bool = False
) -> Array:
    """The number of nonzero values, over some axes or all of them. NaN is nonzero."""
    return reduced(reduce.COUNT_NONZERO, as_array(x), axis, None, keepdims)


def _total(
    primitive: Primitive,
    x: ArrayLike,
    axis: ShapeLike | None,
    dtype: DTypeLike | None,
    out: Array | None,
    keepdims: bool,
    initial: ArrayLike | None,
    where: ArrayLike,
) -> Array:
    op, array = primitive.name, as_array(x)
    wanted = total_dtype(op, array, dtype, out)
    if initial is None and where is True and not is_narrowed(array, wanted):
        return reduced(primitive, array, axis, out, keepdims, dtype=wanted)
    combine, neutral = (add, False) if primitive is reduce.SUM else (multiply, True)
    start = _start(op, initial, wanted, array)
    arrays = [masked(op, array, where, neutral), *([] if start is None else [start])]

    def total(running: DType, values: Array, first: Array | None = None) -> Array:
        result = reduced(primitive, values, axis, None, keepdims, dtype=running)
        return result if first is None else combine(result, asarray(first, running))

    if dtype is not None or not is_narrowed(array, wanted):
        return delivered(op, total(wanted, *arrays), out)
    if primitive is reduce.PROD:
        return delivered(op, checked_product(op, total, wanted, *arrays), out)
    terms = math.prod(array.shape[each] for each in as_axes(axis, array.ndim, op))
    return delivered(op, checked_sum(op, total, wanted, terms + (start is not None), *arrays), out)


def _extreme(
    primitive: Primitive,
    x: ArrayLike,
    axis: ShapeLike | None,
    out: Array | None,
    keepdims: bool,
    initial: ArrayLike | None,
    where: ArrayLike,
) -> Array:
    op, array = primitive.name, as_array(x)
    start = _start(op, initial, array.dtype, array)
    if start is None:
        if where is not True:
            raise ValueError(
                f"{op}: where needs initial, the result of a line that it leaves empty"
            )
        return reduced(primitive, array, axis, out, keepdims)
    array, axes = masked(op, array, where, start), as_axes(axis, array.ndim, op)
    if math.prod(array.shape[each] for each in axes) == 0:
        return _total(reduce.SUM, array, axes, array.dtype, out, keepdims, start, True)
    combine = maximum if primitive is reduce.MAX else minimum
    return delivered(op, combine(reduced(primitive, array, axes, None, keepdims), start), out)


def _start(op: str, initial: ArrayLike | None, dtype: DType, array: Array) -> Array | None:
    """An `initial=` argument, as a 0-d array."""
    if initial is None:
        return None
    if isinstance(initial, (list, tuple)) or getattr(initial, "shape", None):
        raise ValueError(f"{op}: initial must be a scalar, not of shape {as_array(initial).shape}")
    return full((), initial, dtype, device=array.device)


amax = max
amin = min
