"""What the gradient rules of elementwise ops are made of.

At kinks and ties, the rules give what PyTorch gives.
"""

from typing import Any

import vkops as vk
from vkops._array import Array
from vkops._core.vjp import Function, HolomorphicVjp, Vjp


def unary(x: Function) -> Vjp:
    """The rule of `y = op(x)`, for real numbers."""
    return Vjp("x", x=x)


def binary(a: Function, b: Function) -> Vjp:
    """The rule of `y = op(a, b)`, for real numbers."""
    return Vjp("a b", a=a, b=b)


def holomorphic(first: Function, second: Function | None = None) -> Vjp:
    """As `unary` or `binary`, for an op that has the same derivative on complex numbers."""
    if second is None:
        return HolomorphicVjp("x", x=first)
    return HolomorphicVjp("a b", a=first, b=second)


def same(g: Array) -> Array:
    return g


def zero(g: Array) -> Array:
    return like(0, g)


def like(value: Any, g: Array) -> Array:
    """An operand as an array, so that maths on it alone keeps the result's precision."""
    if isinstance(value, Array):
        return vk.astype(value, g.dtype, copy=False)
    return vk.full((), value, g.dtype, device=g.device)


def over(x: Array, length: Array) -> Array:
    """x / length, and 0 where the length is 0."""
    return vk.where(length == 0, 0, x / vk.where(length == 0, 1, length))
