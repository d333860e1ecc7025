"""Linear algebra functions."""

from vkops._array import Array, ArrayLike
from vkops._primitives.apply import apply
from vkops._primitives.matmul.primitive import MATMUL
from vkops._primitives.operands import as_arrays

__all__ = ["matmul"]


def matmul(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """The matrix product over the last two axes, with the others broadcast.

    A 1-d operand is a row on the left and a column on the right, and that axis is left out of the
    result. float16 is summed in float32, integers wrap, and bools give `any` of `and`.
    """
    if isinstance(x1, Array) and isinstance(x2, Array):
        return apply(MATMUL, (x1, x2), ())[0]
    return MATMUL(*as_arrays(x1, x2))
