"""Array scalars: 0-d results that are values, as NumPy's scalars are, but stay on the device."""

import operator
from typing import Any, SupportsIndex

import vkops
from vkops._array.core import Array
from vkops._array.history import share_history
from vkops._array.operators import Operators
from vkops._runtime.device import DeviceLike, as_device


class ArrayScalar(Array):
    """What an element, a full reduction or an elementwise op on 0-d operands gives.

    No other array shows its memory, `+=` and its kin give a new one, and it hashes by value.
    """

    __slots__ = ()

    def __mul__(self, other: Any) -> Any:
        # As in NumPy, an integer repeats a list.
        repeats = isinstance(other, (list, tuple)) and self.dtype.kind in "iu"
        return other * int(self) if repeats else super().__mul__(other)

    def __rmul__(self, other: Any) -> Any:
        return self * other if isinstance(other, (list, tuple)) else super().__rmul__(other)

    __iadd__, __isub__, __imul__ = Array.__add__, Array.__sub__, __mul__
    __itruediv__, __ifloordiv__ = Array.__truediv__, Array.__floordiv__
    __imod__, __ipow__, __imatmul__ = Array.__mod__, Array.__pow__, Array.__matmul__
    __iand__, __ior__, __ixor__ = Array.__and__, vars(Operators)["__or__"], Array.__xor__
    __ilshift__, __irshift__ = Array.__lshift__, Array.__rshift__

    def __hash__(self) -> int:
        number = self.item()
        return hash(number) if number == number else object.__hash__(self)

    def __trunc__(self) -> int:
        return int(self)

    def is_integer(self) -> bool:
        """Whether the value is a whole number."""
        return float(self).is_integer()

    def detach(self) -> Array:
        """The same value, through which no gradient flows."""
        return scalar_if_0d(super().detach())

    def copy(self, order: Any = "C") -> Array:
        """The same value in new memory."""
        return scalar_if_0d(vkops.copy(self, order))

    def to_device(self, device: DeviceLike, /, *, stream: None = None) -> Array:
        """The same value on `device`."""
        stays = stream is None and as_device(device) is self._device
        return self if stays else scalar_if_0d(super().to_device(device, stream=stream))

    def __setitem__(self, key: Any, value: Any) -> None:
        if self._buffer.read_only:
            raise TypeError(
                "an element such as x[0] is a value, and a write to it would not reach x; "
                "x[0, ...] is a view"
            )
        super().__setitem__(key, value)

    def __copy__(self) -> Array:
        return self.copy()

    def __deepcopy__(self, memo: dict[int, Any]) -> Array:
        twin = super().__deepcopy__(memo)
        return twin if twin.requires_grad else scalar_if_0d(twin)

    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple[Any, ...]:
        if self.requires_grad:
            return super().__reduce_ex__(protocol)
        return operator.getitem, (as_variable(self), ())


def scalar_if_0d(result: Array) -> Array:
    """A new result, which no array of the caller's shows. If it is 0-d, it becomes a scalar."""
    if not result._view.shape:
        result.__class__ = ArrayScalar
    return result


def as_variable(x: Array) -> Array:
    """An array on a scalar's own memory, whose views are no copies; any other array itself."""
    if type(x) is not ArrayScalar:
        return x
    variable = Array.detach(x)
    share_history(x, variable)
    return variable
