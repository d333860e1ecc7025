"""NumPy's questions about an array's shape, type and memory, which read none of its values."""

import math
import types
from collections.abc import Callable
from typing import Any

import numpy as np

from vkops._array import Array, ArrayScalar
from vkops._array.memory import is_from_outside
from vkops._core.eager import whole_view
from vkops._layout import Shape, ShapeLike, as_axes
from vkops._tracing import is_traced, refuse_replay

__all__ = [
    "iscomplexobj",
    "isfortran",
    "isrealobj",
    "isscalar",
    "may_share_memory",
    "ndim",
    "shape",
    "shares_memory",
    "size",
]


def shape(a: Any) -> Shape:
    """The shape of an array, or of the array that nested lists would make."""
    return a.shape if isinstance(a, Array) else np.shape(_without_values(a))


def ndim(a: Any) -> int:
    """The number of axes."""
    return len(shape(a))


def size(a: Any, axis: ShapeLike | None = None) -> int:
    """The number of elements, in all or along some axes."""
    sizes = shape(a)
    return math.prod(sizes[each] for each in as_axes(axis, len(sizes), "size"))


def isscalar(element: object) -> bool:
    """Whether it is a number or a string. An element or a full reduction of an array is one."""
    return type(element) is ArrayScalar or np.isscalar(element)


def iscomplexobj(x: Any) -> bool:
    """Whether the dtype is complex, whatever the values are."""
    return x.dtype.kind == "c" if isinstance(x, Array) else np.iscomplexobj(_without_values(x))


def isrealobj(x: Any) -> bool:
    """Whether the dtype is not complex."""
    return not iscomplexobj(x)


def isfortran(a: Any) -> bool:
    """Whether the elements lie side by side in Fortran order, and not also in C order."""
    return bool(a.flags.fnc)


def shares_memory(a: Any, b: Any, /, max_work: int = -1) -> bool:
    """Whether two arrays have a byte in common. `max_work` bounds the search, as in NumPy."""
    return _ask(np.shares_memory, a, b, max_work)


def may_share_memory(a: Any, b: Any, /, max_work: int = 0) -> bool:
    """Whether two arrays' ranges of memory overlap, even if their elements interleave."""
    return _ask(np.may_share_memory, a, b, max_work)


def _ask(question: Callable[..., bool], a: Any, b: Any, max_work: int) -> bool:
    if not isinstance(a, Array) and not isinstance(b, Array):
        return question(a, b, max_work)
    if not isinstance(a, Array) or not isinstance(b, Array):
        return False
    if a._buffer is b._buffer:
        return question(_addresses(a), _addresses(b), max_work)
    if (is_traced(a) or is_traced(b)) and is_from_outside(a) and is_from_outside(b):
        # A trace also serves the calls whose arguments overlap.
        refuse_replay("it asks whether its arguments share memory")
    return False


def _without_values(value: Any) -> Any:
    """Nested lists, with zeros on the host in the place of each array."""
    if isinstance(value, Array):
        return np.broadcast_to(np.zeros((), value.dtype), value.shape)
    return [*map(_without_values, value)] if isinstance(value, (list, tuple)) else value


def _addresses(x: Array) -> np.ndarray[Any, Any]:
    """A NumPy array that lies as `x` does, at made-up addresses. It must never be read."""
    start = 4096 + whole_view(x).offset * x.itemsize
    layout = {"shape": x.shape, "strides": x.strides, "typestr": f"|V{x.itemsize}"}
    interface = {**layout, "data": (start, True), "version": 3}
    return np.asarray(types.SimpleNamespace(__array_interface__=interface))
