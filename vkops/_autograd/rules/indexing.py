"""Rules of the ops that move elements: gathers, scatters, sorts and joins."""

from collections.abc import Sequence

import vkops as vk
from vkops._array import Array
from vkops._autograd.registry import define, not_differentiable
from vkops._autograd.rules.elementwise import same
from vkops._kernels.elementwise.assembly import Box
from vkops._kernels.indexing.gather import GATHER
from vkops._kernels.indexing.scatter import SCATTER, SCATTER_ADD
from vkops._kernels.indexing.selection import Indexing
from vkops._kernels.sort.radix import SORT, Order
from vkops._layout import Shape, View


def _gather(g: Array, indices: Sequence[Array], x_view: View, how: Indexing) -> Array:
    gradient = vk.zeros(x_view.shape, g.dtype, device=g.device)
    one_from_each_line = tuple(1 if i in how.axes else n for i, n in enumerate(x_view.shape))
    if how.place is None and g.shape == one_from_each_line:
        SCATTER.results(gradient, g, *indices, how=how, distinct=True)
    else:
        SCATTER_ADD.results(gradient, g, *indices, how=how)
    return gradient


def _overwritten(g: Array, indices: Sequence[Array], how: Indexing) -> Array:
    gradient = vk.copy(g)
    SCATTER.results(gradient, g.dtype.type(0), *indices, how=how)
    return gradient


def _picked(g: Array, indices: Sequence[Array], how: Indexing) -> Array:
    return GATHER(g, *indices, how=how)


def _written(g: Array, indices: Sequence[Array], how: Indexing, distinct: bool = False) -> Array:
    """Of the values for one element, only the last, which stayed, gets its gradient."""
    picked = _picked(g, indices, how)
    if distinct:
        return picked
    numbers = vk.reshape(vk.arange(picked.size, dtype=vk.int32, device=g.device), picked.shape)
    winners = vk.empty_like(g, dtype=vk.int32)
    SCATTER.results(winners, numbers, *indices, how=how)
    return vk.where(_picked(winners, indices, how) == numbers, picked, 0)


def _sort(g: Array, x: Array, axis: int, order: Order, keep: int | None = None) -> Array:
    places = SORT(x, axis=axis, order=order, values=False, indices=vk.int32, keep=keep)
    gradient = vk.zeros_like(x)
    SCATTER.results(gradient, g, places, how=Indexing("sort", (axis,), None), distinct=True)
    return gradient


def _piece(g: Array, position: int, boxes: Sequence[Box]) -> Array:
    return g[(*(slice(start, start + length) for start, length in boxes[position]), ...)]


def _tiles(g: Array, values_view: View, reps: Shape) -> Array:
    sizes = [n for pair in zip(reps, values_view.shape, strict=True) for n in pair]
    return vk.sum(vk.reshape(g, sizes), tuple(range(0, len(sizes), 2)))


define("assign", "target value", target=None, value=same)
define("assemble", "*pieces", pieces=_piece)
define("gather", "x *indices", x=_gather)
define("scatter", "x values *indices", x=_overwritten, values=_written)
define("scatter_add", "x values *indices", x=same, values=_picked)
define("sort", "x *payload", x=_sort)
define("sparse.tile", "values", values=_tiles)
not_differentiable("nonzero", "searchsorted", "run_edges", "runs")
