"""Means, variances and other reductions whose result is a float whatever the input."""

from numpy.typing import DTypeLike

from vkops import _dtypes
from vkops._array import Array, ArrayLike
from vkops._dtypes import DType
from vkops._layout import ShapeLike
from vkops._ops.statistics.arguments import reduced, requested_dtype
from vkops._primitives import reduce
from vkops._primitives.apply import Primitive
from vkops._primitives.operands import as_array, as_scalar

__all__ = ["logsumexp", "mean", "std", "var"]


def mean(
    x: ArrayLike,
    /,
    axis: ShapeLike | None = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    keepdims: bool = False,
) -> Array:
    """The mean over some axes, or over all of them; NaN for no elements.

    Bools and integers give float32, unless `dtype` names another floating dtype.
    """
    array = as_array(x)
    return reduced(reduce.MEAN, array, axis, out, keepdims, dtype=_floating("mean", array, dtype))


def var(
    x: ArrayLike,
    /,
    axis: ShapeLike | None = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    correction: float | None = None,
) -> Array:
    """The variance over some axes, or over all of them.

    Squared distances from the mean are summed, and divided by their number less `correction`, which
    NumPy also calls `ddof`. The dtype is that of `mean`, made real.
    """
    return _spread(reduce.VAR, x, axis, dtype, out, ddof, keepdims, correction)


def std(
    x: ArrayLike,
    /,
    axis: ShapeLike | None = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    correction: float | None = None,
) -> Array:
    """The standard deviation: the square root of `var` with the same arguments."""
    return _spread(reduce.STD, x, axis, dtype, out, ddof, keepdims, correction)


def logsumexp(x: ArrayLike, /, axis: ShapeLike | None = None, *, keepdims: bool = False) -> Array:
    """`log(sum(exp(x)))` of real values, without overflow; -inf for no elements."""
    array = as_array(x)
    dtype = _floating("logsumexp", array, None)
    return reduced(reduce.LOGSUMEXP, array, axis, None, keepdims, dtype=dtype)


def _floating(op: str, array: Array, dtype: DTypeLike | None) -> DType:
    if dtype is None:
        return array.dtype if array.dtype.kind in "fc" else _dtypes.float32
    wanted = requested_dtype(op, array, dtype)
    if wanted.kind not in "fc":
        raise TypeError(f"{op}: dtype must be a floating or complex dtype, not {wanted}")
    return wanted


def _spread(
    primitive: Primitive,
    x: ArrayLike,
    axis: ShapeLike | None,
    dtype: DTypeLike | None,
    out: Array | None,
    ddof: float,
    keepdims: bool,
    correction: float | None,
) -> Array:
    if correction is not None and ddof != 0:
        raise ValueError(f"{primitive.name}: give either ddof or correction, not both")
    array = as_array(x)
    given = array.dtype if dtype is None else _dtypes.as_dtype(dtype)
    real = _dtypes.real_dtype(
        given if given.kind in "fc" else _floating(primitive.name, array, dtype)
    )
    wide = _dtypes.float64 in (real, _dtypes.real_dtype(array.dtype))
    lost = ddof if correction is None else correction
    operand = as_scalar(lost, _dtypes.float64 if wide else _dtypes.float32)
    return reduced(primitive, array, axis, out, keepdims, operand, dtype=real)
