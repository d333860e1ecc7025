"""What `==` and `!=` give beside None or a string, which no element equals."""

from typing import Any, ClassVar

import numpy as np

import vkops
from vkops._array.core import Array


class Unanimous(Array):
    """One answer for every element, as in NumPy. It is also the array's truth, as in PyTorch.

    So `x[x != None]` and `if x != None:` both work. Once written to, it acts as a plain array.
    """

    __slots__ = ()
    _answer: ClassVar[bool]

    def __bool__(self) -> bool:
        return super().__bool__() if self._buffer.version else self._answer


class _AllTrue(Unanimous):
    __slots__ = ()
    _answer = True


class _AllFalse(Unanimous):
    __slots__ = ()
    _answer = False


def unanimous(x: Array, answer: bool) -> Any:
    """`answer` for each element of x."""
    if not x.shape:
        return np.bool_(answer)
    result = vkops.full_like(x, answer, dtype=bool)
    result.__class__ = _AllTrue if answer else _AllFalse
    return result
