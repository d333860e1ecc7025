"""The linear layer."""

import math
from collections.abc import Callable

from vkops import _dtypes
from vkops._array import Array, ArrayLike
from vkops._autograd.registry import define
from vkops._core.expression import Expr, call, cast
from vkops._core.plan import Plan
from vkops._core.primitive import Primitive
from vkops._kernels.matmul.primitive import matmul
from vkops._layout import View
from vkops._ops.manipulation import reshape
from vkops.nn.functional._checks import with_weights


def _lower(
    plan: Plan, x: View, weight: View, *biases: View, epilogue: Callable[[Expr], Expr] | None = None
) -> View:
    def finish(value: Expr) -> Expr:
        for bias in biases:
            dtype = _dtypes.promote_types(value.dtype, bias.dtype)
            spread = bias.broadcast_to(value.shape, "linear")
            value = call("add", cast(value, dtype), cast(spread, dtype))
        return epilogue(value) if epilogue else value

    return matmul(plan, x, weight.transposed((1, 0)), finish if biases else epilogue)


def _rows(x: Array) -> Array:
    return reshape(x, (math.prod(x.shape[:-1]), x.shape[-1]))


LINEAR = Primitive("linear", _lower, takes_epilogue=True)
define(
    "linear",
    "x weight *biases",
    x=lambda g, weight: g @ weight,
    weight=lambda g, x: _rows(g).T @ _rows(x),
    biases=lambda g: g,
)


def linear(input: ArrayLike, weight: ArrayLike, bias: ArrayLike | None = None) -> Array:
    """`input @ weight.T + bias`, in one kernel.

    `input` is [..., in], `weight` is [out, in] or [in], and `bias` broadcasts to the result.
    """
    x, w, *biases = with_weights(input, weight, bias)
    if x.ndim == 0 or w.ndim not in (1, 2):
        raise ValueError(
            "linear: input needs at least one dimension, and weight one or two "
            f"(shapes {x.shape} and {w.shape})"
        )
    if x.shape[-1] != w.shape[-1]:
        raise ValueError(
            f"linear: input has {x.shape[-1]} features but weight takes {w.shape[-1]} "
            f"(shapes {x.shape} and {w.shape})"
        )
    if w.ndim == 1:
        return LINEAR(x, w[None], *(each[..., None] for each in biases))[..., 0]
    return LINEAR(x, w, *biases)
