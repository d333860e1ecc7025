"""Reads the elements that index arrays pick.

Gather and scatter-add are each other's vjp, so each module names the other only at call time.
"""

from collections.abc import Sequence

import vkops as vk
from vkops._array import Array
from vkops._core.plan import Plan, fresh
from vkops._core.primitive import Primitive
from vkops._core.vjp import ComplexVjp
from vkops._kernels.indexing import scatter
from vkops._kernels.indexing.selection import (
    Indexing,
    check_only,
    picked_shape,
    select,
    visit,
    widened,
)
from vkops._layout import View
from vkops._runtime.device import Device


def infer_gather(device: Device, x: View, *indices: View, how: Indexing) -> View:
    return fresh(picked_shape(x, indices, how), x.dtype)


def gather(plan: Plan, x: View, *indices: View, how: Indexing) -> View:
    """New memory with the picked elements. A bad index gives zero, and is reported."""
    result = plan.allocate(infer_gather(plan.device, x, *indices, how=how))
    if result.size:
        selection = select(x, indices, how, result.shape)
        visit(plan, "gather", *widened(selection, result), source=x, target=result)
    else:
        check_only(plan, x, indices, how)
    return result


def _vjp(g: Array, indices: Sequence[Array], x_view: View, how: Indexing) -> Array:
    gradient = vk.zeros(x_view.shape, g.dtype, device=g.device)
    one_from_each_line = tuple(1 if i in how.axes else n for i, n in enumerate(x_view.shape))
    if how.place is None and g.shape == one_from_each_line:
        scatter.SCATTER.results(gradient, g, *indices, how=how, distinct=True)
    else:
        scatter.SCATTER_ADD.results(gradient, g, *indices, how=how)
    return gradient


GATHER: Primitive = Primitive(
    "gather", gather, infer=infer_gather, vjp=ComplexVjp("x *indices", x=_vjp)
)
