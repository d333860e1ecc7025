"""Upsampling, an FIR filter and downsampling along the last axis, in polyphase form."""

import math
from typing import Any

from vkops import _dtypes
from vkops._array import Array
from vkops._core.expression import cast
from vkops._core.indexer import axes_table, divisor
from vkops._core.plan import Plan, fresh
from vkops._core.primitive import Primitive
from vkops._core.vjp import HolomorphicVjp
from vkops._dtypes import DType
from vkops._kernels.elementwise.mapping import as_contiguous, assign, evaluate
from vkops._kernels.matmul.epilogue import BUILDS
from vkops._kernels.matmul.kernels import work_of_products
from vkops._kernels.window.geometry import MAX_TAPS
from vkops._layout import View, ceil_div, memory_order
from vkops._runtime.device import Device
from vkops._runtime.kernel import workgroup_of

SHADER = "signal/polyphase"
# The outputs that an invocation takes, and the taps that it has in flight.
ITEMS = 4
UNROLL = 4
# An invocation's outputs are at least so far apart, so that neighbours write whole cache lines.
MIN_APART = 32
# A multiply-add here makes a load, and takes about as long as so many in a matrix product.
PRODUCT_COST = 4


def lines_like(x: View, length: int, dtype: DType) -> View:
    """A result that lies as `x` does, with a last axis of this length."""
    return fresh((*x.shape[:-1], length), dtype, None if x.is_broadcast else memory_order(x))


def readable(plan: Plan, x: View, dtype: DType) -> View:
    """The signal in a dtype that a build for `dtype` reads."""
    widens = (x.dtype, dtype) == (_dtypes.float32, _dtypes.float64)
    return x if widens or x.dtype == dtype else evaluate(plan, cast(x, dtype))


def is_emulated(device: Device, dtype: DType) -> bool:
    """Whether each operation is so long that a kernel should not be unrolled."""
    return device._profile.float64 == "emulated" and "float64" in BUILDS[dtype]


def _infer(device: Device, x: View, h: View, count: int, **_: Any) -> View:
    return lines_like(x, count, h.dtype)


def _lower(plan: Plan, x: View, h: View, up: int, down: int, offset: int, count: int) -> View:
    """`count` sums over i of `h[m * down + offset - i * up] * x[i]`, in the dtype of `h`."""
    y = plan.allocate(_infer(plan.device, x, h, count))
    if x.size == 0 or y.size == 0:
        assign(plan, [y], [_dtypes.float32.type(0)])
        return y
    x, h = readable(plan, x, h.dtype), as_contiguous(plan, h)
    items, unroll = (1, 1) if is_emulated(plan.device, h.dtype) else (ITEMS, UNROLL)
    period = up // math.gcd(up, down)
    apart = min(period * ceil_div(MIN_APART, period), count)
    tiles, rest = divmod(count, apart * items)
    slots = (*y.shape[:-1], tiles * apart + min(rest, apart))
    strides = (*x.strides[:-1], 0), (*y.strides[:-1], 0), (*[0] * (y.ndim - 1), 1)
    order = memory_order(y)
    table = axes_table(*(tuple(each[axis] for axis in order) for each in (slots, *strides)))
    taps = ceil_div(h.size, up)
    for first in range(0, taps, MAX_TAPS):
        end = min(first + MAX_TAPS, taps)
        products = y.size * min(end - first, x.shape[-1])
        plan.launch(
            SHADER,
            ceil_div(math.prod(slots), workgroup_of(SHADER, plan.device)),
            tags=BUILDS[h.dtype],
            work=PRODUCT_COST * work_of_products(products, h.dtype),
            accesses=2 * products + y.size,
            SOURCE_SIZE=x.dtype.itemsize,
            ITEMS=items,
            UNROLL=unroll,
            ADJACENT=x.strides[-1] == 1,
            x=x,
            h=h,
            y=y,
            slots=table,
            up=divisor(up),
            apart=divisor(apart),
            down=down,
            origin=offset // up,
            leap=apart * down // up if apart < count else 0,
            phase=offset % up,
            x_step=x.strides[-1],
            y_step=y.strides[-1],
            x_length=x.shape[-1],
            y_length=count,
            h_length=h.size,
            count=math.prod(slots),
            first_tap=first,
            end_tap=end,
        )
    return y


def _for_x(g: Array, h: Array, x_view: View, up: int, down: int, offset: int) -> Array:
    return POLYPHASE(
        g, h[::-1], up=down, down=up, offset=h.size - 1 - offset, count=x_view.shape[-1]
    )


POLYPHASE: Primitive = Primitive(
    "upfirdn", _lower, infer=_infer, vjp=HolomorphicVjp("x h", x=_for_x)
)
