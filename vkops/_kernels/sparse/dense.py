"""Writes a sparse array out as a dense one."""

from dataclasses import dataclass

import vkops as vk
from vkops import _dtypes
from vkops._array import Array
from vkops._array.derived import Parts, is_known
from vkops._core.plan import Plan, fresh
from vkops._core.primitive import Primitive
from vkops._core.vjp import HolomorphicVjp
from vkops._kernels.elementwise.mapping import as_contiguous, zeros
from vkops._kernels.indexing.scatter import add_sorted
from vkops._kernels.sort.search import SEARCH
from vkops._kernels.sort.sorting import SORT
from vkops._kernels.sparse.product import arithmetic_of
from vkops._layout import Shape, View, ceil_div
from vkops._runtime.device import Device

# The cells that a workgroup of shaders/sparse/dense.comp builds, and the most entries for one.
TILE = 2048
MOST_DUPLICATES = 32


@dataclass(frozen=True)
class InCellOrder:
    """Derives the shader's `cells`, `order` and `bounds`.

    There are no `bounds` unless each cell is known to have few entries.
    """

    sizes: Shape

    def __call__(self, indices: Array) -> Parts:
        cells, count = vk.asarray(indices[:, 0], _dtypes.int32), self.sizes[0]
        for axis, size in enumerate(self.sizes[1:], 1):
            cells, count = cells * size + indices[:, axis], count * size
        cells, order = SORT.results(cells, axis=0, indices=_dtypes.int32, bits=count.bit_length())
        tiles = vk.arange(ceil_div(count, TILE) + 1, dtype=_dtypes.uint32, device=cells.device)
        bounds = vk.asarray(SEARCH(cells, tiles * TILE, dtype=_dtypes.uint32), _dtypes.int32)
        are_few = is_known(lambda: not vk.any(cells[MOST_DUPLICATES:] == cells[:-MOST_DUPLICATES]))
        return cells, order, bounds if are_few else None


def _infer(device: Device, values: View, *form: View, count: int) -> View:
    return fresh((count, *values.shape[1:]), values.dtype)


def _lower(
    plan: Plan, values: View, cells: View, order: View, bounds: View | None = None, *, count: int
) -> View:
    """[count, *dense]: zeros, with the values added to the cells that `InCellOrder` gives."""
    dtype = values.dtype
    fits = TILE * dtype.itemsize < plan.device.limits["shared_memory"]
    if bounds is None or values.ndim > 1 or _dtypes.is_narrow(dtype) or not fits:
        dense = zeros(plan, (count, *values.shape[1:]), dtype)
        add_sorted(plan, dense, values, cells, order)
        return dense
    dense = plan.empty((count,), dtype)
    plan.launch(
        "sparse/dense",
        bounds.size - 1,
        float64_work=values.size * dtype.itemsize,
        CELLS=TILE,
        values=as_contiguous(plan, values),
        cells=cells,
        order=order,
        bounds=bounds,
        dense=dense,
        tiles=bounds.size - 1,
        count=count,
        **arithmetic_of(dtype),
    )
    return dense


def _vjp(g: Array, cells: Array, order: Array) -> Array:
    unsorted = vk.empty_like(cells)
    unsorted[order] = cells
    return vk.take(g, unsorted, 0)


DENSIFY = Primitive(
    "to_dense", _lower, infer=_infer, vjp=HolomorphicVjp("values cells order *bounds", values=_vjp)
)
