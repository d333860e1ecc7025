"""The arrays that a module learns."""

import copy
from typing import Any, SupportsIndex

from vkops._array import Array, ArrayLike
from vkops._autograd.leaves import leaf_of, make_leaf
from vkops._core.eager import whole_view
from vkops._default_dtype import float32_rule
from vkops._ops.creation import asarray
from vkops._tracing import Cell, is_traced, is_tracing, refuse_replay, watch


class Parameter(Array):
    """An array that a module lists among its `parameters()` once it is an attribute of it.

    It is a leaf on the same memory as `data`, whose dtype it keeps; Python floats become float32,
    as a layer's weights are. Ops on it give plain arrays.
    """

    __slots__ = ()
    __hash__ = object.__hash__

    def __init__(self, data: ArrayLike, requires_grad: bool = True) -> None:
        with float32_rule():
            values = asarray(data)
        self._settle(values, Cell(None), False)
        self.requires_grad = requires_grad

    def _settle(self, values: Array, grad: Cell[Array | None], requires_grad: bool) -> None:
        self._take(values.detach().copy() if values._view.repeats else values)
        make_leaf(self, grad, requires_grad)

    def _move(self, values: Array, grad: Cell[Array | None]) -> None:
        """Become other memory, and stay the object that modules and optimizers hold."""
        if not is_traced(self):
            refuse_replay("it moves a parameter")
        if self._history:
            # That ends the traces which hold a view of the old memory.
            self._history.leaf = None
        self._settle(values, grad, self.requires_grad)

    @property
    def data(self) -> Array:
        """The same memory, outside autograd.

        Assigning to it moves the parameter to the values' memory, and leaves the old memory as it
        is. Inside a jitted function it writes the values in place. The shape and the dtype stay.
        """
        return self.detach()

    @data.setter
    def data(self, values: ArrayLike) -> None:
        given = values.detach() if isinstance(values, Array) else values
        given = asarray(given, self.dtype, device=self.device)
        if given.shape != self.shape:
            raise ValueError(f"data: the parameter has shape {self.shape}, not {given.shape}")
        if given._buffer is self._buffer and whole_view(given) == whole_view(self):
            return
        if not is_tracing():
            self._move(given, leaf.grad if (leaf := leaf_of(self)) else Cell(None))
        else:
            self.detach()[...] = given

    # A trace that reaches the memory through another array must still notice a move.
    def detach(self) -> Array:
        """An array on the same memory, through which no gradient flows."""
        watch(self)
        return super().detach()

    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple[Any, ...]:
        return type(self), (self.detach(), self.requires_grad)

    def __deepcopy__(self, memo: dict[int, Any]) -> "Parameter":
        return type(self)(copy.copy(self.detach()), self.requires_grad)
