"""Sums, products, extremes and truth over any axes."""

import math
import operator
from typing import SupportsIndex

from numpy.typing import DTypeLike

from vkops._array import Array, ArrayLike
from vkops._core.operands import as_array
from vkops._core.primitive import Primitive
from vkops._dtypes import DType
from vkops._kernels.reduce import reductions as reduce
from vkops._layout import ShapeLike
from vkops._ops.arguments import delivered
from vkops._ops.creation import asarray
from vkops._ops.elementwise.arithmetic import add, multiply, subtract
from vkops._ops.elementwise.choice import maximum, minimum
from vkops._ops.statistics.arguments import as_initial, masked, reduced, reduced_axes, total_dtype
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
    "ptp",
    "sum",
]


def sum(
    a: ArrayLike,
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
    return _total(reduce.SUM, a, axis, dtype, out, keepdims, initial, where)


def prod(
    a: ArrayLike,
    axis: ShapeLike | None = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> Array:
    """The product over some axes, or over all of them. The arguments are those of `sum`."""
    return _total(reduce.PROD, a, axis, dtype, out, keepdims, initial, where)


def max(
    a: ArrayLike,
    axis: ShapeLike | None = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> Array:
    """The largest value over some axes, or over all of them; NaN if there is one.

    Complex numbers order by their real parts, and then by their imaginary ones. The scalar
    `initial` counts as one more element of each line. The mask `where` needs it.
    """
    return _extreme(reduce.MAX, a, axis, out, keepdims, initial, where)


def min(
    a: ArrayLike,
    axis: ShapeLike | None = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> Array:
    """The smallest value over some axes, or over all of them. The arguments are those of `max`."""
    return _extreme(reduce.MIN, a, axis, out, keepdims, initial, where)


def ptp(
    a: ArrayLike, axis: ShapeLike | None = None, out: Array | None = None, keepdims: bool = False
) -> Array:
    """The range, peak to peak: `max` less `min`. It has the dtype of `a`, so integers may wrap."""
    x = as_array(a)
    high, low = (extreme(x, axis, None, keepdims) for extreme in (max, min))
    return delivered("ptp", subtract(high, low), out)


def argmax(
    a: ArrayLike,
    axis: SupportsIndex | None = None,
    out: Array | None = None,
    *,
    keepdims: bool = False,
) -> Array:
    """The index of the first NaN, or else of the first largest value.

    With no `axis`, it is an index into the flattened array.
    """
    return reduced(reduce.ARGMAX, as_array(a), _one(axis), out, keepdims)


def argmin(
    a: ArrayLike,
    axis: SupportsIndex | None = None,
    out: Array | None = None,
    *,
    keepdims: bool = False,
) -> Array:
    """The index of the first NaN, or else of the first smallest value.

    With no `axis`, it is an index into the flattened array.
    """
    return reduced(reduce.ARGMIN, as_array(a), _one(axis), out, keepdims)


def all(
    a: ArrayLike,
    axis: ShapeLike | None = None,
    out: Array | None = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> Array:
    """Whether every value is nonzero, over some axes or all of them. NaN is nonzero."""
    return reduced(reduce.ALL, masked("all", as_array(a), where, True), axis, out, keepdims)


def any(
    a: ArrayLike,
    axis: ShapeLike | None = None,
    out: Array | None = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> Array:
    """Whether some value is nonzero, over some axes or all of them. NaN is nonzero."""
    return reduced(reduce.ANY, masked("any", as_array(a), where, False), axis, out, keepdims)


def count_nonzero(a: ArrayLike, axis: ShapeLike | None = None, *, keepdims: bool = False) -> Array:
    """The number of nonzero values, over some axes or all of them. NaN is nonzero."""
    return reduced(reduce.COUNT_NONZERO, as_array(a), axis, None, keepdims)


def _one(axis: SupportsIndex | None) -> int | None:
    return None if axis is None else operator.index(axis)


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
    start = as_initial(op, initial, wanted, array)
    arrays = [masked(op, array, where, neutral), *([] if start is None else [start])]

    def total(running: DType, values: Array, first: Array | None = None) -> Array:
        result = reduced(primitive, values, axis, None, keepdims, dtype=running)
        return result if first is None else combine(result, asarray(first, running))

    if dtype is not None or not is_narrowed(array, wanted):
        return delivered(op, total(wanted, *arrays), out)
    if primitive is reduce.PROD:
        return delivered(op, checked_product(op, total, wanted, *arrays), out)
    terms = math.prod(array.shape[each] for each in reduced_axes(axis, array.ndim, op))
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
    start = as_initial(op, initial, array.dtype, array)
    if start is None:
        if where is not True:
            raise ValueError(
                f"{op}: where needs initial, the result of a line that it leaves empty"
            )
        return reduced(primitive, array, axis, out, keepdims)
    array, axes = masked(op, array, where, start), reduced_axes(axis, array.ndim, op)
    if math.prod(array.shape[each] for each in axes) == 0:
        return _total(reduce.SUM, array, axes, array.dtype, out, keepdims, start, True)
    combine = maximum if primitive is reduce.MAX else minimum
    return delivered(op, combine(start, reduced(primitive, array, axes, None, keepdims)), out)


amax = max
amin = min
