"""Integer totals on a device without int64, which raise where NumPy's would need more than 32 bits.

A total that wraps is right modulo 2^32, whatever its partial sums did. So it is right altogether if
it lies within 2^31 of the true total, and float32 estimates tell whether it does.
"""

from collections.abc import Callable

import numpy as np

from vkops._array import Array
from vkops._dtypes import DType, float32, int32
from vkops._kernels.reduce.checking import CHECK_OVERFLOW
from vkops._ops.creation import asarray

# Given a dtype and arrays, their sums or products in it.
Total = Callable[..., Array]

# No term of a float32 sum passes through 2^9 additions, so the sum is off by less than 2^-15 of its
# terms' magnitudes. Up to this much of those, that is well within 2^31.
_ESTIMABLE = 2**45
_HALF_BITS = 16


def is_narrowed(x: Array, dtype: DType) -> bool:
    """Whether a total of `x` in `dtype` has 32 bits only because its device lacks int64."""
    return dtype.kind in "iu" and dtype.itemsize == 4 and x.device._default_int == int32


def checked_sum(op: str, add_up: Total, dtype: DType, terms: int, *arrays: Array) -> Array:
    """`add_up(dtype, *arrays)`, in which each result is a sum of at most `terms` elements."""
    result, bound = add_up(dtype, *arrays), terms * max(_magnitude(x.dtype) for x in arrays)
    if bound <= np.iinfo(dtype).max:
        return result
    if bound <= _ESTIMABLE:
        return checked(op, result, add_up(float32, *arrays))
    # The high halves' sum is checked likewise, and is then exact. The low halves cannot cancel.
    words = [asarray(x, dtype) for x in arrays]
    highs, lows = [x >> _HALF_BITS for x in words], [x & (2**_HALF_BITS - 1) for x in words]
    high = asarray(add_up(dtype, *highs), float32)
    estimate = high * 2.0**_HALF_BITS + add_up(float32, *lows)
    return _raising(op, result, _far(high, add_up(float32, *highs)) | _far(result, estimate))


def checked_product(op: str, multiply: Total, dtype: DType, *arrays: Array) -> Array:
    """`multiply(dtype, *arrays)`."""
    result = multiply(dtype, *arrays)
    if all(x.dtype.kind == "b" for x in arrays):
        return result
    return checked(op, result, multiply(float32, *arrays))


def checked(op: str, result: Array, estimate: Array) -> Array:
    """A result that may have wrapped. An estimate of NaN is infinity times zero, so it fits."""
    return _raising(op, result, _far(result, estimate))


def _far(result: Array, estimate: Array) -> Array:
    return abs(estimate - asarray(result, float32)) >= 2.0**31


def _raising(op: str, result: Array, failed: Array) -> Array:
    message = (
        f"{op}: a result does not fit in {result.dtype}, and the device has no 64-bit integers; "
        "compute it in a floating dtype"
    )
    return CHECK_OVERFLOW(failed, result, message=message)


def _magnitude(dtype: DType) -> int:
    return 1 if dtype.kind == "b" else max(np.iinfo(dtype).max, -np.iinfo(dtype).min)
