"""What `==` and `!=` give beside None or a string, which no element equals."""

from typing import Any

import vkops
from vkops._array.core import Array


class Unanimous(Array):
    """One answer for every element, as in NumPy. It is also the array's truth, as in PyTorch.

    So `x[x != None]` and `if x != None:` both work. Once changed in place, it is a plain array.
    """

    __slots__ = ()

    def _plain(self) -> Array:
        self.__class__ = Array  # type: ignore[assignment]
        return self

    def __iand__(self, other: Any) -> Any:
        return self._plain().__iand__(other)

    def __ior__(self, other: Any) -> Any:
        return self._plain().__ior__(other)

    def __ixor__(self, other: Any) -> Any:
        return self._plain().__ixor__(other)

    def __setitem__(self, key: Any, value: Any) -> None:
        self._plain()[key] = value


class _AllTrue(Unanimous):
    __slots__ = ()

    def __bool__(self) -> bool:
        return True


class _AllFalse(Unanimous):
    __slots__ = ()

    def __bool__(self) -> bool:
        return False


def unanimous(x: Array, answer: bool) -> Any:
    """`answer` for each element of x."""
    if not x.shape:
        return answer
    result = vkops.full_like(x, answer, dtype=bool)
    result.__class__ = _AllTrue if answer else _AllFalse
    return result
