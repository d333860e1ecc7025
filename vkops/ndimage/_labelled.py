"""The regions that `labels` and `index` name, and reductions over them."""

from typing import Literal, TypeAlias

from vkops import _dtypes
from vkops._array import Array, ArrayLike, from_host
from vkops._core.operands import device_of, without_mixed_signs
from vkops._dtypes import DType
from vkops._kernels.indexing.scatter import SCATTER_ADD
from vkops._kernels.indexing.selection import Indexing
from vkops._kernels.reduce.combining import identity
from vkops._layout import Shape, broadcast_shapes
from vkops._ops.creation import full
from vkops._ops.data_types import astype
from vkops._ops.elementwise.choice import where
from vkops._ops.indexing.counting import add_segments
from vkops._ops.manipulation import broadcast_to
from vkops._ops.sorting import searchsorted, sort
from vkops._runtime.device import Device

Extreme: TypeAlias = Literal["maximum", "minimum"]


class OneRegion:
    """The cells of a mask. Its results have no axes."""

    count = 1

    def __init__(self, inside: Array) -> None:
        self.inside = inside

    @property
    def slots(self) -> Array:
        """0 inside, and 1 outside."""
        return astype(~self.inside, _dtypes.int32)

    def sizes(self) -> Array:
        return self.inside.sum()

    def total(self, values: Array) -> Array:
        return where(self.inside, values, values.dtype.type(0)).sum()

    def extreme(self, op: Extreme, values: Array) -> Array:
        start = identity(op, values.dtype)
        kept = where(self.inside, values, start)
        return kept.max(initial=start) if op == "maximum" else kept.min(initial=start)

    def spread(self, results: Array) -> Array:
        return results

    def wanted(self, results: Array) -> Array:
        return results


class ManyRegions:
    """Cells in `count` slots, and one more for the cells of no region. Its results go by slot."""

    def __init__(self, slots: Array, count: int, chosen: Array | slice | int) -> None:
        self.slots, self.count, self._chosen = slots, count, chosen

    def sizes(self) -> Array:
        ones = broadcast_to(full((), 1, _dtypes.int32, device=self.slots.device), self.slots.shape)
        return add_segments(self.slots, self.count + 1, _dtypes.int32, ones)

    def total(self, values: Array) -> Array:
        """The sums, in the widest float."""
        dtype = widest_like(values)
        return add_segments(
            self.slots, self.count + 1, dtype, broadcast_to(values, self.slots.shape)
        )

    def extreme(self, op: Extreme, values: Array) -> Array:
        start = identity(op, values.dtype)
        results = full(self.count + 1, start, values.dtype, device=values.device)
        how = Indexing(op, (0,), 0, wraps=False)
        SCATTER_ADD.results(results, values, self.slots, how=how, op=op)
        return results

    def spread(self, results: Array) -> Array:
        """The result of each cell's region."""
        return results[self.slots]

    def wanted(self, results: Array) -> Array:
        """The results in the order and the shape of `index`."""
        return results[self._chosen]


Regions: TypeAlias = OneRegion | ManyRegions


def as_many(regions: Regions) -> ManyRegions:
    """The regions by slot, even if there is only one."""
    return ManyRegions(regions.slots, 1, 0) if isinstance(regions, OneRegion) else regions


def regions_of(
    op: str, input: ArrayLike, labels: ArrayLike | None, index: ArrayLike | None
) -> tuple[Array, Regions]:
    """The values, broadcast with the labels, and their regions."""
    x = unrounded(input, device_of((input, labels, index)))
    marks, wanted = unrounded(True if labels is None else labels, x.device), None
    if labels is not None and index is not None:
        marks, wanted = _comparable(marks, index)
    shape = broadcast_shapes(op, x.shape, marks.shape)
    x = broadcast_to(x, shape)
    if wanted is not None and wanted.ndim:
        return x, _among(marks, wanted, shape)
    return x, OneRegion(broadcast_to(marks > 0 if wanted is None else marks == wanted, shape))


def unrounded(value: ArrayLike, device: Device) -> Array:
    """As an array, in which Python's floats keep their digits wherever float64 works."""
    if isinstance(value, Array):
        return value
    return from_host(value, None, device, double=device._widest_float == _dtypes.float64)


def widest_like(x: Array) -> DType:
    """The device's widest float, or its complex form for a complex array."""
    widest = x.device._widest_float
    return _dtypes.promote_types(widest, x.dtype) if x.dtype.kind == "c" else widest


def _comparable(marks: Array, index: ArrayLike) -> tuple[Array, Array]:
    """The labels and the index, in dtypes whose promotion keeps different labels apart."""
    _, index = without_mixed_signs((marks, index), marks.device)
    wanted = unrounded(index, marks.device)
    kinds = {_dtypes.category_of(each.dtype) for each in (marks, wanted)}
    if kinds == {"f"} and type(index) is float:
        dtype = marks.dtype
    elif "f" in kinds and len(kinds) > 1:
        dtype = marks.device._widest_float
    elif _dtypes.uint64 in (marks.dtype, wanted.dtype):
        dtype = _dtypes.uint64
    else:
        return marks, wanted
    return astype(marks, dtype, copy=False), astype(wanted, dtype, copy=False)


def _among(marks: Array, wanted: Array, shape: Shape) -> ManyRegions:
    """A label's slot is its first place among the wanted ones in order."""
    known = sort(wanted.reshape(-1))
    first, end = (searchsorted(known, marks, side) for side in ("left", "right"))
    slots = astype(where(first < end, first, known.size), _dtypes.int32)
    return ManyRegions(broadcast_to(slots, shape), known.size, searchsorted(known, wanted))
