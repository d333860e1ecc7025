"""Dropout."""

import operator

from vkops import _dtypes
from vkops._array import Array, ArrayLike
from vkops._core.operands import as_scalar
from vkops._dtypes import accumulator_of
from vkops._kernels.elementwise.dropout import DROPOUT
from vkops._kernels.elementwise.pointwise import ASSIGN
from vkops._kernels.random.draws import DRAW
from vkops._layout import memory_order
from vkops._ops.manipulation import permute_dims
from vkops.nn._random import generator
from vkops.nn.functional._checks import as_floats, check_fraction, holds


def dropout(
    input: ArrayLike, p: float = 0.5, training: bool = True, inplace: bool = False
) -> Array:
    """Zero each element with probability `p`, and divide the others by `1 - p`.

    If not `training`, return `input` itself. `vkops.nn.manual_seed` seeds the choice, which is a
    new one on each call, also under jit.
    """
    check_fraction("dropout", "p", p)
    if inplace and not isinstance(input, Array):
        raise TypeError(f"dropout: inplace needs a vkops array, not {type(input).__name__}")
    x = as_floats("dropout", "input", input)
    if not training or holds(operator.not_, p):
        return x
    order = memory_order(x._view)
    kept = DRAW(
        generator(x.device)._state,
        as_scalar(p, _dtypes.float32),
        sampler="survival",
        shape=tuple(x.shape[axis] for axis in order),
        dtype=_dtypes.bool_,
    )
    kept = permute_dims(kept, [order.index(axis) for axis in range(x.ndim)])
    result = DROPOUT(x, kept, as_scalar(1 - p, accumulator_of(x.dtype)))
    if inplace:
        ASSIGN.results(x, result)
    return x if inplace else result
