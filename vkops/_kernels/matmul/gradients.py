"""The VJP of matmul, on which einsum, tensordot and the other products stand, and of linear."""

import math

import vkops as vk
from vkops._array import Array
from vkops._core.vjp import HolomorphicVjp
from vkops._layout import View


def _as_matrices(g: Array, a: View, b: View) -> Array:
    """The result's gradient, with the axes that a vector operand took away."""
    g = g if b.ndim > 1 else g[..., None]
    return g if a.ndim > 1 else g[..., None, :]


def _product(left: Array, right: Array, like: View) -> Array:
    """left @ right, as the gradient of an operand that lies as `like` does."""
    if like.ndim <= 2 < left.ndim:
        # The operand served the whole batch. Its axes join the inner one, and need no sum after.
        depth = math.prod(left.shape[:-2]) * left.shape[-1]
        left = vk.reshape(left.mT, (depth, left.shape[-2])).T
        right = vk.reshape(right, (depth, right.shape[-1]))
    # In the operand's own order, in which an update reads both fastest.
    transposed = like.ndim > 1 and abs(like.strides[-2]) < abs(like.strides[-1])
    return (right.mT @ left.mT).mT if transposed else left @ right


def _first(g: Array, b: Array, a_view: View, b_view: View) -> Array:
    return _product(_as_matrices(g, a_view, b_view), b.mT if b.ndim > 1 else b[None], a_view)


def _second(g: Array, a: Array, a_view: View, b_view: View) -> Array:
    left = a.mT if a.ndim > 1 else a[:, None]
    gradient = _product(left, _as_matrices(g, a_view, b_view), b_view)
    return gradient if b_view.ndim > 1 else gradient[..., 0]


def _rows(x: Array) -> Array:
    return vk.reshape(x, (math.prod(x.shape[:-1]), x.shape[-1]))


MATMUL_VJP = HolomorphicVjp("a b", a=_first, b=_second)
LINEAR_VJP = HolomorphicVjp(
    "x weight *biases",
    x=lambda g, weight: g @ weight,
    weight=lambda g, x: _rows(g).T @ _rows(x),
    biases=lambda g: g,
)
