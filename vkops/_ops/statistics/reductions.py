"""Sums, products, extremes and truth over any axes."""

from numpy.typing import DTypeLike

from vkops._array import Array, ArrayLike
from vkops._layout import ShapeLike
from vkops._ops.statistics.arguments import reduced, total_dtype
from vkops._primitives import reduce
from vkops._primitives.operands import as_array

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
) -> Array:
    """The sum over some axes, or over all of them, added in a tree.

    Values are cast to `dtype` first. By default, bools and integers widen to the default integer
    or its unsigned twin. float16 is added in float32.
    """
    array = as_array(x)
    return reduced(reduce.SUM, array, axis, out, keepdims, dtype=total_dtype("sum", array, dtype))


def prod(
    x: ArrayLike,
    /,
    axis: ShapeLike | None = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    keepdims: bool = False,
) -> Array:
    """The product over some axes, or over all of them. The dtype is chosen as in `sum`."""
    array = as_array(x)
    return reduced(reduce.PROD, array, axis, out, keepdims, dtype=total_dtype("prod", array, dtype))


def max(
    x: ArrayLike, /, axis: ShapeLike | None = None, out: Array | None = None, keepdims: bool = False
) -> Array:
    """The largest value over some axes, or over all of them; NaN if there is one."""
    return reduced(reduce.MAX, as_array(x), axis, out, keepdims)


def min(
    x: ArrayLike, /, axis: ShapeLike | None = None, out: Array | None = None, keepdims: bool = False
) -> Array:
    """The smallest value over some axes, or over all of them; NaN if there is one."""
    return reduced(reduce.MIN, as_array(x), axis, out, keepdims)


def amax(
    a: ArrayLike, axis: ShapeLike | None = None, out: Array | None = None, keepdims: bool = False
) -> Array:
    """NumPy's other name for `max`."""
    return max(a, axis, out, keepdims)


def amin(
    a: ArrayLike, axis: ShapeLike | None = None, out: Array | None = None, keepdims: bool = False
) -> Array:
    """NumPy's other name for `min`."""
    return min(a, axis, out, keepdims)


def argmax(
    x: ArrayLike, /, axis: int | None = None, out: Array | None = None, *, keepdims: bool = False
) -> Array:
    """The index of the first NaN, or else of the first largest value.

    With no `axis`, it is an index into the flattened array.
    """
    return reduced(reduce.ARGMAX, as_array(x), None if axis is None else [axis], out, keepdims)


def argmin(
    x: ArrayLike, /, axis: int | None = None, out: Array | None = None, *, keepdims: bool = False
) -> Array:
    """The index of the first NaN, or else of the first smallest value.

    With no `axis`, it is an index into the flattened array.
    """
    return reduced(reduce.ARGMIN, as_array(x), None if axis is None else [axis], out, keepdims)


def all(
    x: ArrayLike, /, axis: ShapeLike | None = None, out: Array | None = None, keepdims: bool = False
) -> Array:
    """Whether every value is nonzero, over some axes or all of them. NaN is nonzero."""
    return reduced(reduce.ALL, as_array(x), axis, out, keepdims)


def any(
    x: ArrayLike, /, axis: ShapeLike | None = None, out: Array | None = None, keepdims: bool = False
) -> Array:
    """Whether some value is nonzero, over some axes or all of them. NaN is nonzero."""
    return reduced(reduce.ANY, as_array(x), axis, out, keepdims)


def count_nonzero(
    x: ArrayLike, /, axis: ShapeLike | None = None, *, keepdims: bool = False
) -> Array:
    """The number of nonzero values, over some axes or all of them. NaN is nonzero."""
    return reduced(reduce.COUNT_NONZERO, as_array(x), axis, None, keepdims)
