"""Lowers packing, unpacking and elementwise ops on packed arrays to the kernels in shaders/packed/.

Every array counts as a stack of matrices: one of rank 1 is a row, and one of rank 0 is a cell.
"""

import math
from collections.abc import Sequence
from typing import Any

import vkops as vk
from vkops._array import Array
from vkops._core.cost import work_of
from vkops._core.expression import Expr, Input, Listing
from vkops._core.indexer import axes_table, divisor
from vkops._core.plan import Plan, fresh
from vkops._core.primitive import Primitive
from vkops._core.vjp import Vjp
from vkops._dtypes import DType
from vkops._kernels.elementwise.mapping import as_contiguous
from vkops._kernels.elementwise.pointwise import Elementwise
from vkops._layout import ALIGNMENT, Shape, Strides, View, ceil_div, contiguous_strides, merge_axes
from vkops._runtime.device import Device
from vkops._runtime.kernel import workgroup_of

# The cells of a texel.
CELLS = 4
# The fewest cells that an invocation unpacks where it stores them one by one.
SINGLE_CELLS = 8

# The reader of a broadcast operand, by whether it has one row and whether it has one column.
_SPREADS = {
    (False, False): "matrices",
    (False, True): "columns",
    (True, False): "rows",
    (True, True): "cells",
}


def texels_shape(shape: Shape) -> Shape:
    """The shape of the texels of an array of this shape."""
    return (*shape[:-2], *(ceil_div(size, 2) for size in shape[-2:]), CELLS)


def _as_matrices(shape: Shape) -> Shape:
    return (1,) * (2 - len(shape)) + shape


def _infer_pack(device: Device, dense: Expr) -> View:
    return fresh(texels_shape(dense.shape), dense.dtype)


def _pack(plan: Plan, dense: View) -> View:
    texels = plan.allocate(_infer_pack(plan.device, dense))
    _convert(plan, "packed/pack", dense, CELLS, inputs=[dense], result=texels)
    return texels


def _infer_unpack(device: Device, texels: View, shape: Shape) -> View:
    return fresh(shape, texels.dtype)


def _unpack(plan: Plan, texels: View, shape: Shape) -> View:
    dense = plan.allocate(_infer_unpack(plan.device, texels, shape))
    aligned = as_contiguous(plan, texels, ALIGNMENT)
    _convert(plan, "packed/unpack", dense, SINGLE_CELLS, inputs=[aligned], result=dense)
    return dense


def _convert(plan: Plan, shader: str, dense: View, fewest_cells: int, **fields: Any) -> None:
    matrices = dense.broadcast_to(_as_matrices(dense.shape))
    size = dense.dtype.itemsize
    lanes = _lanes(size)
    run = lanes // 2
    runs = (
        run * size <= ALIGNMENT
        and matrices.strides[-1] == 1
        and all(n % run == 0 for n in (matrices.shape[-1], dense.offset, *matrices.strides[:-1]))
    )
    lanes = lanes if runs else max(lanes, fewest_cells)
    _launch(plan, shader, matrices.shape, [matrices.strides], lanes, SIZE=size, RUNS=runs, **fields)


def _dense_expression(
    operands: Sequence[Input], op: Elementwise, shapes: Sequence[Shape], dtype: DType
) -> Expr:
    """The op on the shapes that the texels stand for, which it checks and broadcasts as usual."""
    pairs = zip(operands, shapes, strict=True)
    leaves = (_starting_at(x, shape) if isinstance(x, View) else x for x, shape in pairs)
    return op.expression(*leaves, dtype=dtype)


def _infer_binary(device: Device, *operands: Input, **params: Any) -> View:
    return _infer_pack(device, _dense_expression(operands, **params))


def _binary(
    plan: Plan, *operands: Input, op: Elementwise, shapes: tuple[Shape, ...], dtype: DType
) -> View:
    """`op` on texels and scalars. `shapes` has the shape that each array of texels stands for."""
    aligned = [as_contiguous(plan, x, ALIGNMENT) if isinstance(x, View) else x for x in operands]
    node = _dense_expression(aligned, op, shapes, dtype)
    listing = Listing([node])
    result = plan.allocate(_infer_pack(plan.device, node))
    shape = _as_matrices(node.shape)

    inputs: list[Input] = []
    links, strides, sizes = listing.links, [], [node.dtype.itemsize]
    for k, leaf in enumerate(listing.inputs):
        reader, steps = "scalar", (0,) * len(shape)
        if isinstance(leaf, View):
            own = _as_matrices(leaf.shape)
            flat = math.prod(own) == math.prod(shape)
            reader = "flat" if flat else _SPREADS[own[-2] == 1, own[-1] == 1]
            leaf = _starting_at(leaf, texels_shape(own))
            steps = leaf.broadcast_to(texels_shape(shape)).strides[:-1]
            sizes.append(leaf.dtype.itemsize)
        links[f"read{k}"] = f"read_{reader}"
        inputs.append(leaf)
        strides.append(steps)
    _launch(
        plan,
        "packed/binary",
        shape,
        strides,
        _lanes(max(sizes)),
        tags=listing.features,
        links=links,
        **work_of(listing, listing.links.values(), result.size),
        INPUTS=len(inputs),
        RESULT=listing.results[0],
        RESULT_SIZE=node.dtype.itemsize,
        PADDED=any(size % 2 for size in shape[-2:]),
        inputs=inputs,
        result=result,
        **listing.constants,
    )
    return result


def _starting_at(start: View, shape: Shape) -> View:
    return start.restrided(shape, contiguous_strides(shape))


def _lanes(size: int) -> int:
    """The cells of one texel, or of as many as fill the widest load."""
    return max(CELLS, ALIGNMENT // size)


def _launch(
    plan: Plan, shader: str, shape: Shape, strides: Sequence[Strides], lanes: int, **fields: Any
) -> None:
    """Run a kernel over the texels of matrices of this shape, given each operand's strides."""
    *leading, rows, columns, _ = grid = texels_shape(shape)
    if 0 in grid:
        return
    sizes, steps = merge_axes(tuple(leading), [each[:-2] for each in strides])
    spilled = len(sizes) > 1
    plan.launch(
        shader,
        ceil_div(math.prod(grid), lanes * workgroup_of(shader, plan.device)),
        LANES=lanes,
        SPILLED=spilled,
        column_strides=[each[-1] for each in strides],
        row_strides=[each[-2] for each in strides],
        matrix_strides=[each[0] for each in steps],
        columns=divisor(columns),
        rows=divisor(rows),
        leading=axes_table(sizes, *steps) if spilled else None,
        count=math.prod(grid) // CELLS,
        odd=shape[-1] % 2 | shape[-2] % 2 << 1,
        **fields,
    )


def _binary_vjp(
    g: Array,
    operands: Sequence[Any],
    position: int,
    op: Elementwise,
    shapes: Sequence[Shape],
    dtype: DType,
) -> Array:
    """By the rule of the dense op."""
    pairs = zip(operands, shapes, strict=True)
    dense = [UNPACK(x, shape=shape) if isinstance(x, Array) else x for x, shape in pairs]

    def weighted(*values: Any) -> Array:
        result = op.primitive(*values, dtype=dtype)
        return vk.sum(result * UNPACK(g, shape=result.shape))

    return PACK(vk.grad(weighted, position)(*dense))


PACK: Primitive = Primitive(
    "pack",
    _pack,
    infer=_infer_pack,
    vjp=Vjp("dense", dense=lambda g, dense_view: UNPACK(g, shape=dense_view.shape)),
)
UNPACK: Primitive = Primitive(
    "unpack", _unpack, infer=_infer_unpack, vjp=Vjp("texels", texels=lambda g: PACK(g))
)
PACKED_BINARY = Primitive(
    "packed.binary", _binary, infer=_infer_binary, vjp=Vjp("*operands", operands=_binary_vjp)
)
