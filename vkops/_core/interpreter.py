"""The stack of interpreters: the one way in which autograd and jit see ops.

Each thread has a stack, whose top gets every primitive and every view, and passes it down when it
has done its part. Op by op, that is `Tape(Eager())`. Under jit a trace replaces `Eager`.
"""

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from vkops._array import Array
from vkops._runtime.device import Device
from vkops._tracing import TracedFloat

if TYPE_CHECKING:
    from vkops._core.primitive import Primitive, ViewPrimitive

# A NumPy scalar's value is no part of a plan, so a new value lowers and compiles nothing.
Operand: TypeAlias = Array | np.generic | TracedFloat
Params: TypeAlias = tuple[tuple[str, Hashable], ...]


class Interpreter:
    """Passes everything on. A subclass overrides what it has a part in."""

    def __init__(self, below: "Interpreter") -> None:
        self.below = below

    def apply(
        self,
        primitive: "Primitive",
        operands: Sequence[Operand],
        params: Params,
        device: Device | None,
    ) -> list[Array]:
        """A primitive's results, on its operands' device, or else `device`, or else the default."""
        return self.below.apply(primitive, operands, params, device)

    def view(self, primitive: "ViewPrimitive", x: Array, params: dict[str, Any]) -> Array:
        """An array on the memory of `x`."""
        return self.below.view(primitive, x, params)

    def moved(self, x: Array, copy: Array) -> None:
        """Note that `copy` has the values of `x`, and came through the host from another device."""
        self.below.moved(x, copy)
