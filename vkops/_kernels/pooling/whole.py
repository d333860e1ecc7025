"""The average of one window that holds every cell, and its gradient. jit fuses both."""

import math
from typing import Any

from vkops._array import Array
from vkops._core.expression import Expr, call, cast
from vkops._core.plan import Plan
from vkops._core.primitive import Primitive
from vkops._core.vjp import Vjp
from vkops._dtypes import accumulator_of
from vkops._kernels.elementwise.mapping import assign
from vkops._kernels.elementwise.pointwise import PointwisePrimitive
from vkops._kernels.reduce.reductions import MEAN
from vkops._kernels.window.axes import interleaves_channels
from vkops._kernels.window.gather import target_of
from vkops._layout import Shape, View
from vkops._runtime.device import Device


def _as_mean(x: Expr, rank: int) -> dict[str, Any]:
    ndim = len(x.shape)
    return {"axes": tuple(range(ndim - rank, ndim)), "keepdims": True, "dtype": x.dtype}


def _averaged(device: Device, x: Expr, rank: int) -> View:
    return MEAN.inferred(device, [x], tuple(_as_mean(x, rank).items()))[0]


def _average(plan: Plan, x: Expr, rank: int) -> View | tuple[View, ...]:
    return MEAN.lower(plan, x, **_as_mean(x, rank))


def _share(grad: Expr, sizes: Shape, **_: object) -> Expr:
    running = accumulator_of(grad.dtype)
    return call("multiply", cast(grad, running), running.type(1 / math.prod(sizes)))


def _cells(device: Device, grad: View, sizes: Shape, channels_last: bool) -> View:
    return target_of(grad, sizes, channels_last)


def _spread(plan: Plan, grad: View, sizes: Shape, channels_last: bool) -> View:
    result = plan.allocate(_cells(plan.device, grad, sizes, channels_last))
    assign(plan, [result], [_share(grad, sizes)])
    return result


def _vjp(g: Array, x_view: View, rank: int) -> Array:
    channels_last = interleaves_channels(x_view, rank)
    return GLOBAL_GRADIENT(g, sizes=x_view.shape[-rank:], channels_last=channels_last)


GLOBAL_AVERAGE = Primitive(
    "global_avg_pool", _average, infer=_averaged, vjp=Vjp("x", x=_vjp), takes_expression=True
)
GLOBAL_GRADIENT = PointwisePrimitive(
    "global_avg_pool_backward",
    _spread,
    infer=_cells,
    vjp=Vjp("grad", grad=lambda g, sizes: GLOBAL_AVERAGE(g, rank=len(sizes))),
    pointwise=True,
    expression=_share,
)
