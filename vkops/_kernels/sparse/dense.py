"""Writes a sparse array out as a dense one."""

from dataclasses import dataclass

import vkops as vk
from vkops import _dtypes
from vkops._array import Array
from vkops._array.derived import Parts
from vkops._core.plan import Plan, fresh
from vkops._core.primitive import Primitive
from vkops._core.vjp import HolomorphicVjp
from vkops._kernels.elementwise.mapping import zeros
from vkops._kernels.indexing.scatter import add_sorted
from vkops._kernels.sort.sorting import SORT
from vkops._layout import Shape, View
from vkops._runtime.device import Device


@dataclass(frozen=True)
class InCellOrder:
    """Derives the entries' cells, as ascending places in C order, and the entry that has each."""

    sizes: Shape

    def __call__(self, indices: Array) -> Parts:
        cells, count = vk.asarray(indices[:, 0], _dtypes.int32), self.sizes[0]
        for axis, size in enumerate(self.sizes[1:], 1):
            cells, count = cells * size + indices[:, axis], count * size
        return tuple(SORT.results(cells, axis=0, indices=_dtypes.int32, bits=count.bit_length()))


def _infer(device: Device, values: View, cells: View, order: View, *, count: int) -> View:
    return fresh((count, *values.shape[1:]), values.dtype)


def _lower(plan: Plan, values: View, cells: View, order: View, *, count: int) -> View:
    """[count, *dense]: zeros, with the values added to the cells that `InCellOrder` gives."""
    dense = zeros(plan, (count, *values.shape[1:]), values.dtype)
    add_sorted(plan, dense, values, cells, order)
    return dense


def _vjp(g: Array, cells: Array, order: Array) -> Array:
    unsorted = vk.empty_like(cells)
    unsorted[order] = cells
    return vk.take(g, unsorted, 0)


DENSIFY = Primitive(
    "to_dense", _lower, infer=_infer, vjp=HolomorphicVjp("values cells order", values=_vjp)
)
