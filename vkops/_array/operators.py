"""Python's operators on arrays, each of which calls the function of the same meaning."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

import vkops
from vkops._array.iterators import flatiter
from vkops._tracing import TracedFloat

if TYPE_CHECKING:
    from vkops._array.core import Array

_Unary: TypeAlias = Callable[[Any], "Array"]
_Binary: TypeAlias = Callable[[Any, Any], "Array"]
_TEXT = (str, bytes)
_SEQUENCES = (list, tuple, range, flatiter)


def _unary(name: str) -> _Unary:
    def method(self: Any) -> Any:
        return getattr(vkops, name)(self)

    return method


def _forward(name: str) -> _Binary:
    def method(self: Any, other: Any) -> Any:
        return getattr(vkops, name)(self, other) if isinstance(other, OPERANDS) else NotImplemented

    return method


def _equality(name: str, if_unlike: bool) -> _Binary:
    def method(self: Any, other: Any) -> Any:
        if other is None or isinstance(other, _TEXT):
            return vkops._array.unanimous(self, if_unlike)
        return getattr(vkops, name)(self, other) if isinstance(other, OPERANDS) else NotImplemented

    return method


def _reflected(name: str) -> _Binary:
    def method(self: Any, other: Any) -> Any:
        return getattr(vkops, name)(other, self) if isinstance(other, OPERANDS) else NotImplemented

    return method


def _arithmetic(name: str) -> tuple[_Binary, _Binary, _Binary]:
    def in_place(self: Any, other: Any) -> Any:
        return getattr(vkops, name)(self, other, out=self)

    return _forward(name), _reflected(name), in_place


class Operators:
    """The operators of Array."""

    __slots__ = ()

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
    __lshift__, __rlshift__, __ilshift__ = _arithmetic("bitwise_left_shift")
    __rshift__, __rrshift__, __irshift__ = _arithmetic("bitwise_right_shift")
    __matmul__, __rmatmul__, __imatmul__ = _arithmetic("matmul")

    __eq__ = _equality("equal", False)  # type: ignore[assignment]
    __ne__ = _equality("not_equal", True)  # type: ignore[assignment]
    __lt__ = _forward("less")
    __le__ = _forward("less_equal")
    __gt__ = _forward("greater")
    __ge__ = _forward("greater_equal")

    __neg__ = _unary("negative")
    __pos__ = _unary("positive")
    __abs__ = _unary("abs")
    __invert__ = _unary("bitwise_invert")

    def __divmod__(self, other: Any) -> tuple["Array", "Array"]:
        return self // other, self % other

    def __rdivmod__(self, other: Any) -> tuple["Array", "Array"]:
        return other // self, other % self


# Any other type, such as a sparse or a Dask array, gets to try its own operator.
OPERANDS = (Operators, float, int, complex, np.generic, np.ndarray, TracedFloat, *_SEQUENCES)
