"""The direct correlation of two sequences, of any dtype and any lengths."""

from typing import Any

from vkops._array import Array
from vkops._core.expression import cast
from vkops._core.indexer import divisor
from vkops._core.plan import Plan, fresh
from vkops._core.primitive import Primitive
from vkops._core.vjp import HolomorphicVjp
from vkops._dtypes import DType
from vkops._kernels.elementwise.mapping import as_contiguous, evaluate
from vkops._kernels.matmul.epilogue import BUILDS, source_constants, sum_dtype
from vkops._kernels.matmul.kernels import CORE_INVOCATIONS, work_of_products
from vkops._kernels.reduce.reductions import reduce
from vkops._kernels.window.geometry import MAX_TAPS
from vkops._layout import View, ceil_div
from vkops._runtime.device import Device
from vkops._runtime.kernel import workgroup_of

SHADER = "convolution/sequences"
# The fewest taps that repay a partial sum.
MIN_TAPS = 64
# A multiply-add here makes two loads, and takes about as long as so many in a tile.
PRODUCT_COST = 8


def _infer(device: Device, x: View, v: View, origin: int, count: int, dtype: DType) -> View:
    return fresh((count,), dtype)


def _correlate(plan: Plan, x: View, v: View, origin: int, count: int, dtype: DType) -> View:
    """`count` sums of `x[origin + i + t] * v[t]` over t. Neither sequence is empty."""
    x, v = (as_contiguous(plan, cast(each, dtype)) for each in (x, v))
    # Taps are split among layers only until the device is full, which bounds the partial sums.
    filling = ceil_div(plan.device._profile.cores * CORE_INVOCATIONS, count)
    span = min(max(ceil_div(v.size, filling), MIN_TAPS), MAX_TAPS)
    layers = min(ceil_div(v.size, span), filling)
    sums = plan.empty((layers, count), sum_dtype(dtype))
    constants: dict[str, Any] = source_constants(dtype)
    for launch in range(ceil_div(v.size, layers * span)):
        first = launch * layers * span
        taps = min(layers * span, v.size - first)
        # The results that reach x with one of these taps, and the taps that each has there.
        products = min(count, x.size + taps) * min(taps, x.size)
        plan.launch(
            SHADER,
            ceil_div(sums.size, workgroup_of(SHADER, plan.device)),
            tags=BUILDS[sums.dtype],
            work=PRODUCT_COST * work_of_products(products, dtype),
            accesses=2 * products + sums.size,
            SUM_SIZE=sums.dtype.itemsize,
            x=x,
            v=v,
            sums=sums,
            results=divisor(count),
            origin=origin,
            x_size=x.size,
            v_size=v.size,
            first_tap=first,
            span=span,
            count=sums.size,
            resume=int(launch > 0),
            **constants,
        )
    total = reduce(plan, sums, "add", (0,)) if layers > 1 else sums.restrided((count,), (1,))
    if dtype.kind in "iu" and dtype.itemsize == total.dtype.itemsize:
        return total.reinterpreted(dtype)
    return total if total.dtype == dtype else evaluate(plan, cast(total, dtype))


def _for_x(g: Array, v: Array, x_view: View, origin: int) -> Array:
    return CORRELATE(g, v[::-1], origin=1 - v.size - origin, count=x_view.size, dtype=g.dtype)


def _for_v(g: Array, x: Array, v_view: View, origin: int) -> Array:
    return CORRELATE(x, g, origin=origin, count=v_view.size, dtype=g.dtype)


CORRELATE: Primitive = Primitive(
    "correlate", _correlate, infer=_infer, vjp=HolomorphicVjp("x v", x=_for_x, v=_for_v)
)
