"""The gradient rules of the reductions."""

import math
from typing import Any

import vkops as vk
from vkops._array import Array
from vkops._dtypes import accumulator_of, float32
from vkops._kernels.elementwise.gradients import like, over
from vkops._kernels.reduce.scan import product_before
from vkops._layout import Shape, View

Axes = tuple[int, ...]


def _kept(reduced: Array, shape: Shape, axes: Axes) -> Array:
    """A reduction's result, or its gradient, with the reduced axes in their places."""
    return vk.reshape(reduced, [1 if axis in axes else size for axis, size in enumerate(shape)])


def line_length(shape: Shape, axes: Axes) -> int:
    """How many elements give each result."""
    return math.prod(shape[axis] for axis in axes)


def _widened(g: Array) -> Array:
    """A count may be past a narrow float's range, or its precision."""
    return vk.astype(g, accumulator_of(g.dtype), copy=False)


def of_sum(g: Array, x_view: View, axes: Axes) -> Array:
    return _kept(g, x_view.shape, axes)


def of_mean(g: Array, x_view: View, axes: Axes) -> Array:
    return _kept(_widened(g) / line_length(x_view.shape, axes), x_view.shape, axes)


def of_extreme(g: Array, x: Array, y: Array, axes: Axes) -> Array:
    """Elements that tie share the gradient equally."""
    chosen = (x == _kept(y, x.shape, axes)) | vk.isnan(x)
    ties = vk.sum(chosen, axes, dtype=float32, keepdims=True)
    return vk.where(chosen, _kept(g, x.shape, axes) / ties, 0)


def of_var(g: Array, x: Array, correction: Any, axes: Axes) -> Array:
    g = _widened(g.real)
    degrees = vk.maximum(line_length(x.shape, axes) - like(correction, g), 0)
    return _kept(g * 2 / degrees, x.shape, axes) * (x - vk.mean(x, axes, keepdims=True))


def of_std(g: Array, x: Array, y: Array, correction: Any, axes: Axes) -> Array:
    return of_var(over(g, y + y), x, correction, axes)


def of_norm(g: Array, x: Array, y: Array, axes: Axes) -> Array:
    return _kept(g, x.shape, axes) * over(x, _kept(y, x.shape, axes))


def of_logsumexp(g: Array, x: Array, y: Array, axes: Axes) -> Array:
    return _kept(g, x.shape, axes) * vk.exp(x - _kept(y, x.shape, axes))


def of_prod(g: Array, x: Array, axes: Axes) -> Array:
    """The product of all other elements, without dividing, so that zeros are right."""
    last = x.ndim - len(axes)
    ends = range(last, x.ndim)
    moved = vk.moveaxis(like(x, g), axes, ends)
    rows = vk.reshape(moved, (*moved.shape[:last], line_length(x.shape, axes)))
    others = product_before(rows, last) * vk.flip(product_before(vk.flip(rows, last), last), last)
    return _kept(g, x.shape, axes) * vk.moveaxis(vk.reshape(others, moved.shape), ends, axes)
