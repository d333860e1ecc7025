"""A gather of a table's rows, whose vjp can leave one row out and average the others."""

import vkops as vk
from vkops._array import Array
from vkops._core.plan import Plan
from vkops._core.primitive import Primitive
from vkops._core.vjp import ComplexVjp
from vkops._dtypes import accumulator_of, int32
from vkops._kernels.indexing.gather import gather, infer_gather
from vkops._kernels.indexing.scatter import SCATTER_ADD
from vkops._kernels.indexing.selection import Indexing
from vkops._layout import View
from vkops._runtime.device import Device

ROWS = Indexing("embedding", (0,), 0, wraps=False)


def _infer(device: Device, table: View, indices: View, padding: int | None, averaged: bool) -> View:
    return infer_gather(device, table, indices, how=ROWS)


def _lower(plan: Plan, table: View, indices: View, padding: int | None, averaged: bool) -> View:
    return gather(plan, table, indices, how=ROWS)


def _vjp(g: Array, indices: Array, table_view: View, padding: int | None, averaged: bool) -> Array:
    gradient = vk.zeros(table_view.shape, g.dtype, device=g.device)
    SCATTER_ADD.results(gradient, g, indices, how=ROWS)
    if padding is not None:
        gradient[padding] = 0
    if averaged:
        uses = vk.zeros((len(gradient), 1), int32, device=g.device)
        SCATTER_ADD.results(uses, uses.dtype.type(1), indices, how=ROWS)
        return gradient / vk.astype(vk.maximum(uses, 1), accumulator_of(g.dtype))
    return gradient


EMBEDDING = Primitive(
    "embedding", _lower, infer=_infer, vjp=ComplexVjp("table indices", table=_vjp)
)
