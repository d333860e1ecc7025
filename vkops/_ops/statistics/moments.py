"""Means, variances and other reductions whose result is a float whatever the input."""

from typing import Any

from numpy.typing import DTypeLike

from vkops import _dtypes
from vkops._array import Array, ArrayLike
from vkops._core.operands import as_array, as_scalar
from vkops._core.primitive import Primitive
from vkops._default_dtype import rule_of
from vkops._dtypes import DType, accumulator_of
from vkops._kernels.reduce import reductions as reduce
from vkops._layout import ShapeLike, as_axes
from vkops._ops.arguments import delivered
from vkops._ops.creation import asarray
from vkops._ops.elementwise.choice import WHERE, maximum
from vkops._ops.elementwise.exponentials import sqrt
from vkops._ops.manipulation import broadcast_to
from vkops._ops.statistics.arguments import as_mask, as_precise_as, reduced, requested_dtype
from vkops._ops.statistics.reductions import count_nonzero, sum

__all__ = ["logsumexp", "mean", "std", "var"]


def mean(
    a: ArrayLike,
    axis: ShapeLike | None = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> Array:
    """The mean over some axes, or over all of them; NaN for no elements.

    Bools and integers give the default float, unless `dtype` names another. Only the elements
    at which the mask `where` is true count.
    """
    array = as_array(a)
    axes = as_axes(axis, array.ndim, "mean")
    if dtype is None:
        dtype = floating_dtype("mean", array, None, out)
    else:
        dtype = requested_dtype("mean", array, dtype)
    if where is True and _dtypes.is_inexact(dtype):
        return reduced(reduce.MEAN, array, axes, out, keepdims, dtype=dtype)
    mask = as_mask("mean", where, array)
    result = _masked_mean(array, mask, axes, keepdims, accumulator_of(dtype))
    return delivered("mean", asarray(result, dtype), out)


def var(
    a: ArrayLike,
    axis: ShapeLike | None = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
    mean: ArrayLike | None = None,
    correction: float | None = None,
) -> Array:
    """The variance over some axes, or over all of them.

    Squared distances from the mean are summed, and divided by their number less `correction`, which
    NumPy also calls `ddof`. The dtype is that of `mean`, made real. A given `mean`, in the
    shape that `keepdims` gives, takes the place of the computed one.
    """
    return _spread(reduce.VAR, a, axis, dtype, out, ddof, keepdims, where, mean, correction)


def std(
    a: ArrayLike,
    axis: ShapeLike | None = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
    mean: ArrayLike | None = None,
    correction: float | None = None,
) -> Array:
    """The standard deviation: the square root of `var` with the same arguments."""
    return _spread(reduce.STD, a, axis, dtype, out, ddof, keepdims, where, mean, correction)


def logsumexp(x: ArrayLike, /, axis: ShapeLike | None = None, *, keepdims: bool = False) -> Array:
    """`log(sum(exp(x)))` of real values, without overflow; -inf for no elements."""
    array = as_array(x)
    dtype = floating_dtype("logsumexp", array, None, None)
    return reduced(reduce.LOGSUMEXP, array, axis, None, keepdims, dtype=dtype)


def floating_dtype(op: str, array: Array, dtype: DTypeLike | None, out: Array | None) -> DType:
    """The dtype of a mean: as asked, or else the default float for bools and integers."""
    if dtype is None:
        return as_precise_as(out, rule_of(array.device).floating(array.dtype))
    wanted = requested_dtype(op, array, dtype)
    if not _dtypes.is_inexact(wanted):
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
    where: ArrayLike,
    center: ArrayLike | None,
    correction: float | None,
) -> Array:
    if correction is not None and ddof != 0:
        raise ValueError(f"{primitive.name}: give either ddof or correction, not both")
    array = as_array(x)
    # A variance is real, so complex numbers lose nothing to a real dtype.
    parts = array.real if array.dtype.kind == "c" else array
    real = _dtypes.real_dtype(floating_dtype(primitive.name, parts, dtype, out))
    wide = _dtypes.float64 in (real, _dtypes.real_dtype(array.dtype))
    lost = ddof if correction is None else correction
    precision = _dtypes.float64 if wide else _dtypes.float32
    operand: Any = as_scalar(lost, precision)
    axes = as_axes(axis, array.ndim, primitive.name)
    if where is True and center is None:
        return reduced(primitive, array, axes, out, keepdims, operand, dtype=real)
    mask = as_mask(primitive.name, where, array)
    running = _dtypes.promote_types(array.dtype, precision)
    if center is None:
        center = _masked_mean(array, mask, axes, True, running)
    else:
        center = broadcast_to(asarray(center, running, device=array.device), array.shape)
    # Masked before it is squared, so that what is left out cannot spoil a gradient.
    offsets = WHERE(mask, array - center, 0)
    squares = (offsets * offsets.conj()).real if running.kind == "c" else offsets * offsets
    degrees = maximum(sum(mask, axes, precision, keepdims=keepdims) - operand, 0)
    result = sum(squares, axes, keepdims=keepdims) / degrees
    result = sqrt(result) if primitive is reduce.STD else result
    return delivered(primitive.name, asarray(result, real), out)


def _masked_mean(x: Array, mask: Array, axes: ShapeLike, keepdims: bool, dtype: DType) -> Array:
    total = sum(x, axes, dtype, keepdims=keepdims, where=mask)
    real = _dtypes.real_dtype(rule_of(x.device).floating(dtype))
    return total / asarray(count_nonzero(mask, axes, keepdims=keepdims), real)
