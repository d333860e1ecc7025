"""Softmax and its logarithm."""

from typing import SupportsIndex

from numpy.typing import DTypeLike

import vkops as vk
from vkops._array import Array, ArrayLike
from vkops._core.operands import as_array
from vkops._kernels.layers.softmax import SOFTMAX
from vkops._layout import as_axis
from vkops.nn.functional._checks import as_floats


def softmax(
    input: ArrayLike, dim: SupportsIndex | None = None, *, dtype: DTypeLike | None = None
) -> Array:
    """`exp(input)` over its sum along `dim`, without overflow. `input` is first cast to `dtype`.

    A `dim` of None means 0 for ranks 0, 1 and 3, and otherwise 1.
    """
    return _softmax("softmax", input, dim, dtype, log=False)


def log_softmax(
    input: ArrayLike, dim: SupportsIndex | None = None, *, dtype: DTypeLike | None = None
) -> Array:
    """The logarithm of `softmax`, which stays finite where that underflows to 0."""
    return _softmax("log_softmax", input, dim, dtype, log=True)


def _softmax(
    op: str, input: ArrayLike, dim: SupportsIndex | None, dtype: DTypeLike | None, log: bool
) -> Array:
    x = as_array(input)
    x = as_floats(op, "input", x if dtype is None else vk.astype(x, dtype, copy=False))
    axis = as_axis(int(x.ndim not in (0, 1, 3)) if dim is None else dim, max(x.ndim, 1), op)
    if x.ndim == 0:
        return SOFTMAX(x[None], axis=0, log=log)[0]
    return SOFTMAX(x, axis=axis, log=log)
