"""Puts an array together from pieces: what concat, stack, roll and pad lower to."""

import itertools
from collections.abc import Sequence
from typing import TypeAlias

from vkops._array import Array
from vkops._core.expression import Expr
from vkops._core.plan import Plan, fresh
from vkops._core.primitive import Primitive
from vkops._core.vjp import ComplexVjp
from vkops._dtypes import DType
from vkops._kernels.elementwise.mapping import MAX_OUTPUTS, TUNED_SIZE, assign
from vkops._layout import Shape, View, memory_order
from vkops._runtime.device import Device

# The start and the length on each axis.
Box: TypeAlias = tuple[tuple[int, int], ...]


def _infer(device: Device, *pieces: Expr, boxes: Sequence[Box], shape: Shape, dtype: DType) -> View:
    return fresh(shape, dtype, _order(pieces, len(shape)))


def assemble(plan: Plan, *pieces: Expr, boxes: Sequence[Box], shape: Shape, dtype: DType) -> View:
    """New memory with each piece broadcast and cast into its box. The boxes tile the shape."""
    result = plan.allocate(_infer(plan.device, *pieces, boxes=boxes, shape=shape, dtype=dtype))
    placed = [(_within(result, box), piece) for piece, box in zip(pieces, boxes, strict=True)]
    for _, alike in itertools.groupby(placed, key=lambda pair: pair[0].shape):
        targets, nodes = zip(*alike, strict=True)
        # Large pieces that interleave share a launch, and so fill each cache line together.
        interleaved = targets[0].size >= TUNED_SIZE and not targets[0].is_contiguous
        count = MAX_OUTPUTS if interleaved else 1
        for first in range(0, len(targets), count):
            assign(plan, targets[first : first + count], nodes[first : first + count])
    return result


def _within(view: View, box: Box) -> View:
    for axis, (start, length) in enumerate(box):
        view = view.sliced(axis, start, length)
    return view


def _order(pieces: Sequence[Expr], ndim: int) -> Sequence[int] | None:
    """The memory order of the array pieces if they agree, so that channels-last stays so."""
    orders = {
        memory_order(piece)
        for piece in pieces
        if isinstance(piece, View) and piece.ndim == ndim and not piece.is_broadcast
    }
    return orders.pop() if len(orders) == 1 else None


def _piece(g: Array, position: int, boxes: Sequence[Box]) -> Array:
    return g[(*(slice(start, start + length) for start, length in boxes[position]), ...)]


ASSEMBLE = Primitive("assemble", assemble, infer=_infer, vjp=ComplexVjp("*pieces", pieces=_piece))
