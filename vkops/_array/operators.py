"""Python's operators on arrays, each of which calls the function of the same meaning."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias

import vkops

if TYPE_CHECKING:
    from vkops._array.core import Array

_Method: TypeAlias = Callable[[Any, Any], "Array"]


def _defers(other: object) -> bool:
    """Whether `other` asks, by NumPy's convention, that its own operator be tried."""
    return getattr(other, "__array_ufunc__", True) is None


def _forward(name: str) -> _Method:
    def method(self: Any, other: Any) -> Any:
        return NotImplemented if _defers(other) else getattr(vkops, name)(self, other)

    return method


def _arithmetic(name: str) -> tuple[_Method, _Method, _Method]:
    def reflected(self: Any, other: Any) -> Any:
        return getattr(vkops, name)(other, self)

    def in_place(self: Any, other: Any) -> Any:
        return getattr(vkops, name)(self, other, out=self)

    return _forward(name), reflected, in_place


class Operators:
    """The operators of Array."""

    __slots__ = ()
    # NumPy's operators give way to ours.
    __array_priority__ = 100

    __add__, __radd__, __iadd__ = _arithmetic("add")
    __sub__, __rsub__, __isub__ = _arithmetic("subtract")
    __mul__, __rmul__, __imul__ = _arithmetic("multiply")
    __truediv__, __rtruediv__, __itruediv__ = _arithmetic("divide")
    __floordiv__, __rfloordiv__, __ifloordiv__ = _arithmetic("floor_divide")
    __mod__, __rmod__, __imod__ = _arithmetic("remainder")
    __pow__, __rpow__, __ipow__ = _arithmetic("pow")
    __and__, __rand__, __iand__ = _arithmetic("bitwise_and")
    __or__, __ror__, __ior__ = _arithmetic("bitwise_or")
    __xor__, __rxor__, __ixor__ = _arithmetic("bitwise_xor")

    __eq__ = _forward("equal")  # type: ignore[assignment]
    __ne__ = _forward("not_equal")  # type: ignore[assignment]
    __lt__ = _forward("less")
    __le__ = _forward("less_equal")
    __gt__ = _forward("greater")
    __ge__ = _forward("greater_equal")
