"""Rules of the reductions and scans."""

import math
from typing import Any

import vkops as vk
from vkops._array import Array
from vkops._autograd.registry import define, not_differentiable
from vkops._autograd.rules.elementwise import like, over
from vkops._kernels.reduce.scan import SCAN
from vkops._layout import Shape, View

Axes = tuple[int, ...]


def _kept(reduced: Array, shape: Shape, axes: Axes) -> Array:
    """A reduction's result, or its gradient, with the reduced axes in their places."""
    return vk.reshape(reduced, [1 if axis in axes else size for axis, size in enumerate(shape)])


def _count(shape: Shape, axes: Axes) -> int:
    return math.prod(shape[axis] for axis in axes)


def _widened(g: Array) -> Array:
    """A count may be past float16's range."""
    return vk.astype(g, vk.result_type(g, vk.float32), copy=False)


def _mean(g: Array, x_view: View, axes: Axes) -> Array:
    return _kept(_widened(g) / _count(x_view.shape, axes), x_view.shape, axes)


def _extreme(g: Array, x: Array, y: Array, axes: Axes) -> Array:
    """Elements that tie share the gradient equally."""
    chosen = (x == _kept(y, x.shape, axes)) | vk.isnan(x)
    ties = vk.sum(chosen, axes, dtype=vk.float32, keepdims=True)
    return vk.where(chosen, _kept(g, x.shape, axes) / ties, 0)


def _var(g: Array, x: Array, correction: Any, axes: Axes) -> Array:
    g = _widened(g)
    degrees = vk.maximum(_count(x.shape, axes) - like(correction, g), 0)
    return _kept(g * 2 / degrees, x.shape, axes) * (x - vk.mean(x, axes, keepdims=True))


def _std(g: Array, x: Array, y: Array, correction: Any, axes: Axes) -> Array:
    return _var(over(g, y + y), x, correction, axes)


def _logsumexp(g: Array, x: Array, y: Array, axes: Axes) -> Array:
    return _kept(g, x.shape, axes) * vk.exp(x - _kept(y, x.shape, axes))


def _before(x: Array, axis: int) -> Array:
    """The product of the elements ahead of each one."""
    return SCAN(x, op="multiply", axis=axis, exclusive=True)


def _prod(g: Array, x: Array, axes: Axes) -> Array:
    """The product of all other elements, without dividing, so that zeros are right."""
    last = x.ndim - len(axes)
    ends = range(last, x.ndim)
    moved = vk.moveaxis(like(x, g), axes, ends)
    rows = vk.reshape(moved, (*moved.shape[:last], _count(x.shape, axes)))
    others = _before(rows, last) * vk.flip(_before(vk.flip(rows, last), last), last)
    return _kept(g, x.shape, axes) * vk.moveaxis(vk.reshape(others, moved.shape), ends, axes)


def _scan(
    g: Array, x: Array, op: str, axis: int, exclusive: bool = False, include_initial: bool = False
) -> Array:
    g, length = vk.moveaxis(g, axis, 0), x.shape[axis]
    if include_initial or exclusive:
        g = g[1:] if include_initial else vk.concat([g[1:], vk.zeros_like(g[:1])])
    if op == "add":
        return vk.moveaxis(vk.cumulative_sum(g[::-1], axis=0)[::-1], 0, axis)
    if op != "multiply":
        raise RuntimeError(f"backward: a running {op} is not differentiable")
    # s[i] = g[i] + x[i + 1] s[i + 1], solved by doubling, which needs no division by x.
    x = vk.moveaxis(like(x, g), axis, 0)
    factors, reach = x[1:], 1
    while reach < length:
        g = vk.concat([g[:-reach] + factors * g[reach:], g[-reach:]])
        factors, reach = factors[:-reach] * factors[reach:], 2 * reach
    return vk.moveaxis(g * _before(x, 0), 0, axis)


define("sum", "x", x=lambda g, x_view, axes: _kept(g, x_view.shape, axes))
define("mean", "x", x=_mean)
define("prod", "x", x=_prod)
define("max", "x", x=_extreme)
define("min", "x", x=_extreme)
define("var", "x correction", x=_var)
define("std", "x correction", x=_std)
define("logsumexp", "x", x=_logsumexp)
define("scan", "x", x=_scan)
not_differentiable("any", "all", "argmax", "argmin", "count_nonzero", "bincount")
not_differentiable("check_overflow")
define("check_values", "failed x", x=lambda g: g)
