"""The arrays that a module learns."""

import copy
from typing import Any, SupportsIndex

from vkops._array import Array, ArrayLike
from vkops._ops.creation import asarray


class Parameter(Array):
    """An array that a module lists among its `parameters()` once it is an attribute of it.

    It is a leaf on the same memory as `data`. Ops on it give plain arrays.
    """

    # Pickles name the class by its public path.
    __module__ = "vkops.nn"
    __slots__ = ()
    __hash__ = object.__hash__

    def __init__(self, data: ArrayLike, requires_grad: bool = True) -> None:
        x = asarray(data).detach()
        x = x.copy() if x._view.is_broadcast else x
        super().__init__(x._device, x._buffer, x._base, x._view)
        self.requires_grad = requires_grad

    @property
    def data(self) -> Array:
        """The same memory, outside autograd. Assigning to it writes the values in place."""
        return self.detach()

    @data.setter
    def data(self, values: ArrayLike) -> None:
        given = asarray(values, device=self.device).detach()
        if given.shape != self.shape:
            raise ValueError(f"data: the parameter has shape {self.shape}, not {given.shape}")
        self.detach()[...] = given

    def _move(self, values: Array, grad: Array | None) -> None:
        """Become other memory, and stay the object that modules and optimizers hold."""
        learns, self.requires_grad = self.requires_grad, False
        Parameter.__init__(self, values, learns)
        self.grad = grad

    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple[Any, ...]:
        return type(self), (self.detach(), self.requires_grad)

    def __deepcopy__(self, memo: dict[int, Any]) -> "Parameter":
        return type(self)(copy.copy(self.detach()), self.requires_grad)
