"""The average of one window that holds every cell, and its gradient. jit fuses both."""

import math

from vkops._core.expression import Expr, call, cast
from vkops._core.plan import Plan
from vkops._core.primitive import Primitive
from vkops._dtypes import accumulator_of
from vkops._kernels.elementwise.mapping import assign
from vkops._kernels.elementwise.pointwise import PointwisePrimitive
from vkops._kernels.pooling.walk import memory_axes
from vkops._kernels.reduce.reductions import MEAN
from vkops._layout import Shape, View


def _average(plan: Plan, x: Expr, rank: int) -> View | tuple[View, ...]:
    ndim = len(x.shape)
    return MEAN.lower(plan, x, axes=tuple(range(ndim - rank, ndim)), keepdims=True, dtype=x.dtype)


def _share(grad: Expr, sizes: Shape, **_: object) -> Expr:
    running = accumulator_of(grad.dtype)
    return call("multiply", cast(grad, running), running.type(1 / math.prod(sizes)))


def _spread(plan: Plan, grad: View, sizes: Shape, channels_last: bool) -> View:
    order = memory_axes(grad.ndim, len(sizes), channels_last)
    result = plan.empty((*grad.shape[: -len(sizes)], *sizes), grad.dtype, order)
    assign(plan, [result], [_share(grad, sizes)])
    return result


GLOBAL_AVERAGE = Primitive("global_avg_pool", _average, takes_expression=True)
GLOBAL_GRADIENT = PointwisePrimitive(
    "global_avg_pool_backward", _spread, pointwise=True, expression=_share
)
