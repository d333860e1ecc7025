"""The linear layer."""

from vkops._array import Array, ArrayLike
from vkops._kernels.matmul.linear import LINEAR
from vkops.nn.functional._checks import with_weights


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
