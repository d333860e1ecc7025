"""64-bit integers on a device without them: 32 bits stand in, and what does not fit raises."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

import vkops as vk
from vkops._dtypes import DType, accumulator_of, float32, is_floating
from vkops._kernels.reduce.checking import CHECK_OVERFLOW
from vkops._ops.statistics.overflow import checked

_NARROW, _WIDE = np.iinfo(np.int32), np.iinfo(np.int64)
# The ops whose integer results can be larger than their operands.
GROWING = frozenset(
    {"Abs", "Add", "CumProd", "CumSum", "Einsum", "Gemm", "MatMul", "Mul", "Neg", "Pow", "Sub"}
    | {"ReduceL1", "ReduceProd", "ReduceSum", "ReduceSumSquare", "Sum"}
)


def narrowed(host: NDArray[Any], dtype: DType, subject: str) -> NDArray[Any]:
    limits = np.iinfo(dtype)
    for end in (int(host.min(initial=0)), int(host.max(initial=0))):
        if not limits.min <= end <= limits.max:
            raise OverflowError(
                f"{subject} holds {end}, which does not fit in {dtype}, and the device has no int64"
            )
    return host.astype(dtype)


def with_narrow_limits(host: NDArray[Any]) -> NDArray[Any]:
    """Exporters write the ends of int64 for "no limit", and the ends of int32 say the same."""
    return np.where(host == _WIDE.max, _NARROW.max, np.where(host <= -_WIDE.max, _NARROW.min, host))


def unwrapped(
    op: str, result: vk.Array, function: Callable[..., Any], arguments: Sequence[Any]
) -> vk.Array:
    """An op's result, checked against the same op in floats. The next read-back raises."""
    floats = (x.astype(float32) if isinstance(x, vk.Array) else x for x in arguments)
    return checked(op, result, function(*floats))


def checked_cast(x: vk.Array, dtype: DType) -> vk.Array:
    """A cast to what stands for a 64-bit integer. The next read-back raises."""
    result = x.astype(dtype)
    if is_floating(x.dtype):
        limits, whole = np.iinfo(dtype), vk.trunc(x.astype(accumulator_of(x.dtype)))
        failed = (whole < float(limits.min)) | (whole >= float(limits.max + 1))
    else:
        failed = (x < 0) != (result < 0)
    message = f"Cast: a value does not fit in {dtype}, and the device has no int64"
    return CHECK_OVERFLOW(failed, result, message=message)
