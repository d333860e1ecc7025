"""Tiles the indices and the values of a sparse array."""

import math
from typing import Any

import vkops as vk
from vkops._array import Array
from vkops._core.indexer import axes_table, divisor
from vkops._core.plan import Plan, fresh
from vkops._core.primitive import Primitive
from vkops._core.vjp import ComplexVjp
from vkops._dtypes import DType
from vkops._kernels.indexing.selection import Selection, widened
from vkops._layout import Shape, View, ceil_div, contiguous
from vkops._runtime.device import Device
from vkops._runtime.kernel import workgroup_of

# The copies of the block that an invocation writes.
COPIES = 4
# The most elements, and the most bytes, that an invocation takes of the block.
MAX_ITEMS = 8
ITEM_BYTES = 32
# The most invocations that share a piece of the block, for each axis of its indices.
SPAN = 256
# Invocations that write side by side start at a multiple of this many elements.
LINE = 32


def _infer_indices(device: Device, indices: View, shape: Shape, reps: Shape, dtype: DType) -> View:
    return fresh((math.prod(reps) * indices.shape[0], len(shape)), dtype)


def tile_indices(plan: Plan, indices: View, shape: Shape, reps: Shape, dtype: DType) -> View:
    """A copy of the rows for each cell of `reps` in C order, moved by that cell times `shape`."""
    result = plan.allocate(_infer_indices(plan.device, indices, shape, reps, dtype))
    if result.size:
        copies = math.prod(reps)
        tilings = [
            {
                "size": (size & 0xFFFFFFFF, size >> 32),
                "inner": divisor(math.prod(reps[axis + 1 :])),
                "count": divisor(reps[axis]),
            }
            for axis, size in enumerate(shape)
        ]
        fields = {"INDICES": True, "TARGET_SIZE": dtype.itemsize, "tilings": {"axis": tilings}}
        _launch(plan, indices, copies, len(shape), source=indices, target=result, **fields)
    return result


def _infer_values(device: Device, values: View, reps: Shape) -> View:
    return fresh(tuple(map(math.prod, zip(values.shape, reps, strict=True))), values.dtype)


def tile_values(plan: Plan, values: View, reps: Shape) -> View:
    """NumPy's `tile`, with one count for each axis."""
    result = plan.allocate(_infer_values(plan.device, values, reps))
    if result.size:
        axes = [(values.shape[0], values.strides[0])]
        for count, size, stride in zip(reps[1:], values.shape[1:], values.strides[1:], strict=True):
            axes += [(count, 0), (size, stride)]
        shape, strides = zip(*(axis for axis in axes if axis[0] > 1), (1, 1), strict=True)
        read, written = widened(
            Selection(values, shape, strides, (), wraps=False), contiguous(shape, values.dtype)
        )
        block = View(written.dtype, read.shape, read.strides)
        fields = {"TARGET_SIZE": block.dtype.itemsize, "tilings": None}
        _launch(plan, block, reps[0], 1, source=values, target=result, **fields)
    return result


def _launch(plan: Plan, block: View, copies: int, rank: int, **fields: Any) -> None:
    items = min(MAX_ITEMS, ITEM_BYTES // block.dtype.itemsize)
    slots = ceil_div(block.size, items)
    in_lines = slots >= math.lcm(rank, LINE)
    multiple = math.lcm(rank, LINE) if in_lines else rank
    span, groups = min(ceil_div(slots, multiple) * multiple, SPAN * rank), ceil_div(copies, COPIES)
    invocations = ceil_div(slots, span) * groups * span
    plan.launch(
        "sparse/tile",
        ceil_div(invocations, workgroup_of("sparse/tile", plan.device)),
        ITEMS=items,
        ROTATED=in_lines and block.is_contiguous and block.size % LINE != 0,
        COPIES=COPIES,
        SOURCE_SIZE=block.dtype.itemsize,
        block_axes=axes_table(block.shape, block.strides),
        span=divisor(span),
        groups=divisor(groups),
        rank=divisor(rank),
        invocations=invocations,
        block_size=block.size,
        copies=copies,
        **fields,
    )


def _values_vjp(g: Array, values_view: View, reps: Shape) -> Array:
    sizes = [n for pair in zip(reps, values_view.shape, strict=True) for n in pair]
    return vk.sum(vk.reshape(g, sizes), tuple(range(0, len(sizes), 2)))


TILE_INDICES = Primitive("sparse.tile", tile_indices, infer=_infer_indices, vjp=None)
TILE_VALUES = Primitive(
    "sparse.tile", tile_values, infer=_infer_values, vjp=ComplexVjp("values", values=_values_vjp)
)
