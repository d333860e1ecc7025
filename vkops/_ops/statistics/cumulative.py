"""Running sums and products."""

from typing import SupportsIndex

from numpy.typing import DTypeLike

from vkops._array import Array, ArrayLike
from vkops._core.operands import as_array
from vkops._dtypes import DType
from vkops._kernels.reduce.combining import Combiner
from vkops._kernels.reduce.scan import SCAN
from vkops._layout import as_axis
from vkops._ops.arguments import delivered
from vkops._ops.manipulation import reshape
from vkops._ops.statistics.arguments import total_dtype
from vkops._ops.statistics.overflow import checked_product, checked_sum, is_narrowed

__all__ = ["cumprod", "cumsum", "cumulative_prod", "cumulative_sum"]


def cumulative_sum(
    x: ArrayLike,
    /,
    *,
    axis: SupportsIndex | None = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    include_initial: bool = False,
) -> Array:
    """Running sums along `axis`, which only a 1-d array may leave out.

    The dtype is that of `sum`. `include_initial` puts a 0 before each line.
    """
    return _running("cumulative_sum", "add", x, axis, dtype, out, include_initial)


def cumulative_prod(
    x: ArrayLike,
    /,
    *,
    axis: SupportsIndex | None = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    include_initial: bool = False,
) -> Array:
    """Running products along `axis`, which only a 1-d array may leave out.

    The dtype is that of `prod`. `include_initial` puts a 1 before each line.
    """
    return _running("cumulative_prod", "multiply", x, axis, dtype, out, include_initial)


def cumsum(
    a: ArrayLike,
    axis: SupportsIndex | None = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
) -> Array:
    """Running sums along `axis`, or over the flattened array if it is None."""
    return _running("cumsum", "add", reshape(a, -1) if axis is None else a, axis, dtype, out)


def cumprod(
    a: ArrayLike,
    axis: SupportsIndex | None = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
) -> Array:
    """Running products along `axis`, or over the flattened array if it is None."""
    return _running("cumprod", "multiply", reshape(a, -1) if axis is None else a, axis, dtype, out)


def _running(
    op: str,
    combiner: Combiner,
    x: ArrayLike,
    axis: SupportsIndex | None,
    dtype: DTypeLike | None,
    out: Array | None,
    include_initial: bool = False,
) -> Array:
    array = as_array(x)
    if array.ndim == 0:
        array = reshape(array, 1)
    if axis is None and array.ndim > 1:
        raise ValueError(f"{op}: an array of shape {array.shape} needs an axis")
    along = as_axis(0 if axis is None else axis, array.ndim, op)
    wanted, initial = total_dtype(op, array, dtype, out), bool(include_initial)

    def scan(running: DType, values: Array) -> Array:
        return SCAN(values, op=combiner, axis=along, dtype=running, include_initial=initial)

    if dtype is not None or not is_narrowed(array, wanted):
        result = scan(wanted, array)
    elif combiner == "add":
        result = checked_sum(op, scan, wanted, array.shape[along], array)
    else:
        result = checked_product(op, scan, wanted, array)
    return delivered(op, result, out)
