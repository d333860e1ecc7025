"""Puts an array together from pieces: what concat, stack, roll and pad lower to."""

from collections.abc import Sequence
from typing import TypeAlias

from vkops._dtypes import DType
from vkops._layout import Shape, View, memory_order
from vkops._primitives.apply import Primitive
from vkops._primitives.expression import Node
from vkops._primitives.mapping import assign
from vkops._primitives.plan import Plan

# The start and the length on each axis.
Box: TypeAlias = tuple[tuple[int, int], ...]


def assemble(plan: Plan, *pieces: Node, boxes: Sequence[Box], shape: Shape, dtype: DType) -> View:
    """New memory with each piece broadcast and cast into its box. The boxes tile the shape."""
    result = plan.empty(shape, dtype, _order(pieces, len(shape)))
    for piece, box in zip(pieces, boxes, strict=True):
        target = result
        for axis, (start, length) in enumerate(box):
            target = target.sliced(axis, start, length)
        assign(plan, [target], [piece])
    return result


def _order(pieces: Sequence[Node], ndim: int) -> Sequence[int] | None:
    """The memory order of the array pieces if they agree, so that channels-last stays so."""
    orders = {
        memory_order(piece)
        for piece in pieces
        if isinstance(piece, View) and piece.ndim == ndim and not piece.is_broadcast
    }
    return orders.pop() if len(orders) == 1 else None


ASSEMBLE = Primitive("assemble", assemble)
