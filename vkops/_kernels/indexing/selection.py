"""The elements that index arrays pick from an array, and the kernels that visit them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from vkops import _dtypes
from vkops._core.indexer import axes_table
from vkops._core.plan import Plan
from vkops._layout import (
    Shape,
    Strides,
    View,
    broadcast_shapes,
    ceil_div,
    check_limits,
    contiguous,
    merge_axes,
)
from vkops._runtime.device import Device
from vkops._runtime.kernel import workgroup_of
from vkops._runtime.launch import SECTOR, Report

# The places that an invocation of shaders/indexing/picks.glsl has in hand.
ITEMS = 4
# The places of a workgroup of accumulate.comp, which are one tile of buckets.glsl.
ACCUMULATED = 4096
WIDE_WORKGROUP = 1024
_WIDER = (_dtypes.complex128, _dtypes.uint64, _dtypes.uint32, _dtypes.uint16)


class Indexing(NamedTuple):
    """How index arrays apply to an array.

    Attributes:
        op: What errors call the operation.
        axes: The axis that each index array picks from.
        place: Where the indices' broadcast axes go among the array's other axes. With None, the
            indices have the array's rank and are broadcast with it, as in `take_along_axis`.
        wraps: Whether a negative index counts from the end. If not, it is out of range.
    """

    op: str
    axes: tuple[int, ...]
    place: int | None
    wraps: bool = True

    def shape(self, array: Shape, *indices: Shape) -> Shape:
        """The shape of what is picked."""
        try:
            if self.place is None:
                others = tuple(1 if axis in self.axes else n for axis, n in enumerate(array))
                return broadcast_shapes(self.op, others, *indices)
            common = broadcast_shapes(self.op, *indices)
        except ValueError:
            raise IndexError(
                f"{self.op}: shape mismatch: indices of shapes {' and '.join(map(str, indices))} "
                f"cannot be broadcast together on an array of shape {array}"
            ) from None
        kept = [size for axis, size in enumerate(array) if axis not in self.axes]
        return (*kept[: self.place], *common, *kept[self.place :])


class Pick(NamedTuple):
    """Indices, and the axis that they pick from."""

    indices: View
    size: int
    stride: int


class Selection(NamedTuple):
    """At each place of `shape`, the element at `strides` plus each pick's index times its stride.

    Offsets count from the first element of `array`.
    """

    array: View
    shape: Shape
    strides: Strides
    picks: tuple[Pick, ...]
    wraps: bool

    def along(self, axes: Sequence[int]) -> "Selection":
        """Only these axes of `shape`, with the others at 0."""
        shape = tuple(self.shape[axis] for axis in axes)
        picks = tuple(pick._replace(indices=pick.indices.transposed(axes)) for pick in self.picks)
        return self._replace(shape=shape, strides=tuple(self.strides[i] for i in axes), picks=picks)

    def in_units_of(self, unit: int) -> "Selection":
        """With offsets divided by `unit`."""
        picks = tuple(pick._replace(stride=pick.stride // unit) for pick in self.picks)
        return self._replace(strides=tuple(s // unit for s in self.strides), picks=picks)

    @property
    def steps(self) -> list[tuple[int, int]]:
        """The size and the stride of each term of an offset that can vary."""
        picked = [(pick.size, pick.stride) for pick in self.picks]
        terms = (*zip(self.shape, self.strides, strict=True), *picked)
        return [(size, stride) for size, stride in terms if size > 1]


class Rows(NamedTuple):
    """A row of values for each entry, and the rows of a target, which keys below `no_key` name.

    A key's row starts at `(key - key_shift) * key_step`, and has the strides `column_strides`.
    """

    values: View
    target: View
    column_strides: Strides
    no_key: int
    key_shift: int
    key_step: int

    @property
    def entries(self) -> int:
        return self.values.shape[0]

    @property
    def columns(self) -> Shape:
        return self.values.shape[1:]


def picked_shape(array: View, indices: Sequence[View], how: Indexing) -> Shape:
    """The shape of what the indices pick. Refuses any index into an axis of size 0."""
    shape = how.shape(array.shape, *[index.shape for index in indices])
    check_limits(shape)
    for axis in how.axes:
        if array.shape[axis] == 0 and all(index.size for index in indices):
            raise IndexError(f"{how.op}: cannot pick from axis {axis} of shape {array.shape}")
    return shape


def select(array: View, indices: Sequence[View], how: Indexing, shape: Shape) -> Selection:
    """What the indices pick, given its `picked_shape`."""
    steps = [0 if n == 1 else stride for n, stride in zip(array.shape, array.strides, strict=True)]
    if how.place is None:
        strides, after = [0 if axis in how.axes else s for axis, s in enumerate(steps)], 0
    else:
        kept = [stride for axis, stride in enumerate(steps) if axis not in how.axes]
        after = len(kept) - how.place
        strides = [*kept[: how.place], *[0] * (len(shape) - len(kept)), *kept[how.place :]]
    picks = []
    for axis, index in zip(how.axes, indices, strict=True):
        padded = index.restrided((*index.shape, *[1] * after), (*index.strides, *[0] * after))
        picks.append(Pick(padded.broadcast_to(shape), array.shape[axis], steps[axis]))
    return Selection(array, shape, tuple(strides), tuple(picks), how.wraps)


def widened(selection: Selection, dense: View) -> tuple[Selection, View]:
    """The same bytes as fewer and wider elements, where both sides have whole aligned rows."""
    all_strides = [selection.strides, dense.strides, *(p.indices.strides for p in selection.picks)]
    shape, (strides, dense_strides, *index_strides) = merge_axes(selection.shape, all_strides)
    if strides[-1] != 1 or dense_strides[-1] != 1 or any(each[-1] for each in index_strides):
        return selection, dense
    counts = (shape[-1], *strides[:-1], *dense_strides[:-1], *(p.stride for p in selection.picks))
    for dtype in _WIDER:
        unit = dtype.itemsize // dense.dtype.itemsize
        aligned = selection.array.is_aligned(dtype.itemsize) and dense.is_aligned(dtype.itemsize)
        if unit > 1 and aligned and not any(count % unit for count in counts):
            shape = (*shape[:-1], shape[-1] // unit)
            picks = tuple(
                pick._replace(indices=pick.indices.restrided(shape, steps))
                for pick, steps in zip(selection.picks, index_strides, strict=True)
            )
            rows = selection._replace(shape=shape, strides=(*strides[:-1], unit), picks=picks)
            dense_strides = (*(stride // unit for stride in dense_strides[:-1]), 1)
            wide = View(dtype, shape, dense_strides, dense.offset // unit, dense.slot)
            return rows.in_units_of(unit), wide
    return selection, dense


def check_only(plan: Plan, array: View, indices: Sequence[View], how: Indexing) -> None:
    """Report bad indices where what they pick has no elements, so that nothing else visits them."""
    shape = tuple(size if axis in how.axes else 1 for axis, size in enumerate(array.shape))
    lines = array.restrided(shape, array.strides)
    selection = select(lines, indices, how, picked_shape(lines, indices, how))
    if 0 not in selection.shape:
        places = contiguous(selection.shape, _dtypes.uint32)
        visit(plan, None, selection, places, source=None, target=None)


def visit(plan: Plan, move: str | None, selection: Selection, dense: View, **fields: Any) -> None:
    """Run one of select.comp's moves at each place. `fields` override its push constants."""
    if move in ("gather", None):
        fields["faults"] = Report()
    places = ITEMS * workgroup_of("indexing/select", plan.device)
    links = {"move": move} if move else {}
    # Memory bounds these moves, so one pipeline serves every kind of index.
    fields["VECTOR_INDEX_SIZE"] = 0
    launch_on_picks(plan, "indexing/select", places, selection, dense, links=links, **fields)


def accumulate(
    plan: Plan,
    move: str,
    how: str,
    selection: Selection,
    source: View,
    cells: View,
    only: View | None = None,
    **fields: Any,
) -> None:
    """Run one of accumulate.comp's moves, which combine with `cells` as a "sum" or a "maximum".

    `only` has a word for each workgroup's places, which is 0 to leave them out.
    """
    device, wide = plan.device, cells.dtype.itemsize == 8
    links = {"move": move, "merge": f"merge_{how}", "commit": f"commit_{how}"}
    links |= {"bring": "bring_values"} if move != "claim" else {}
    launch_on_picks(
        plan,
        "indexing/accumulate",
        ACCUMULATED,
        selection,
        source,
        tags=["atomics"] if wide and {"int64", "int64_atomics"} <= device.features else [],
        links=links | ({"is_wanted": "is_marked"} if only else {}),
        ends_early=only is not None,
        WIDE=wide,
        TILES=ACCUMULATED // (ITEMS * workgroup_of("indexing/accumulate", device)),
        source=source,
        target=cells,
        marks=only,
        last_mark=only.size - 1 if only else 0,
        **fields,
    )


def claim(
    plan: Plan, entries: Selection, rows: Rows, claims: View, only: View | None = None
) -> None:
    """Raise each key's word to 1 + the number of its last entry."""
    firsts = rows.values.restrided((rows.entries,), rows.values.strides[:1])
    accumulate(plan, "claim", "maximum", entries, firsts, claims, only, key_shift=rows.key_shift)


def wide_workgroup(device: Device) -> int:
    """The invocations for a kernel whose shared memory leaves a core room for few workgroups."""
    most = min(WIDE_WORKGROUP, device.limits["workgroup_size"], device.limits["workgroup_size_x"])
    return 1 << most.bit_length() - 1


def _vector_fields(selection: Selection, dense: View) -> dict[str, Any]:
    """What picks.glsl takes in place of its tables, where one vector of indices is all there is."""
    if len(selection.picks) == 1 and selection.strides == (0,) and dense.ndim == 1:
        indices, size, stride = selection.picks[0]
        if indices.dtype in (_dtypes.int32, _dtypes.int64):
            return {
                "VECTOR_INDEX_SIZE": indices.dtype.itemsize,
                "indices": indices,
                "size": size,
                "wrap": size if selection.wraps else 0,
                "stride": stride,
                "index_step": indices.strides[0],
                "dense_step": dense.strides[0],
            }
    numbers = ("size", "wrap", "stride", "index_step", "dense_step")
    return {"indices": None, **dict.fromkeys(numbers, 0)}


def launch_on_picks(
    plan: Plan, shader: str, places: int, selection: Selection, dense: View, **fields: Any
) -> None:
    """Launch a kernel of picks.glsl, in which a workgroup takes so many places."""
    shape = selection.shape
    picks = [
        {
            "indices": indices,
            "axes": axes_table(shape, indices.strides),
            "itemsize": indices.dtype.itemsize,
            "is_signed": indices.dtype.kind == "i",
            "size": size,
            "wrap": size if selection.wraps else 0,
            "stride": stride,
        }
        for indices, size, stride in selection.picks
    ]
    spare = [pick | {"indices": None} for pick in picks[-1:]]
    fields = {"count": dense.size, "key_shift": 0, "bad_key": 0} | fields
    fields = _vector_fields(selection, dense) | fields
    fields.setdefault("faults", Report(skips=selection.array))
    plan.launch(
        shader,
        ceil_div(fields["count"], places),
        traffic=fields["count"] * (SECTOR + dense.dtype.itemsize),
        SIZE=dense.dtype.itemsize,
        picked_axes=axes_table(shape, selection.strides),
        dense_axes=axes_table(dense.shape, dense.strides),
        picks={"count": len(picks), "pick": picks + spare},
        **fields,
    )
