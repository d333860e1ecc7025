"""An array as text, under NumPy's print options. Only the printed elements are downloaded."""

from typing import TYPE_CHECKING, Any

import numpy as np

import vkops

if TYPE_CHECKING:
    from vkops._array.core import Array

_PREFIX = "Array("


def array_str(x: "Array") -> str:
    """What NumPy's `str` gives."""
    return _values(x) if x.ndim else str(np.asarray(x))


def array_repr(x: "Array") -> str:
    """What NumPy's `repr` gives, but always with the dtype."""
    text = _PREFIX + _values(x, separator=", ", prefix=_PREFIX, suffix=",") + ","
    hides_shape = _is_summarized(x) or (x.size == 0 and x.ndim > 1)
    extras = f"shape={x.shape}, " * hides_shape + f"dtype={x.dtype}"
    extras += ", requires_grad=True" * x.requires_grad + ")"
    fits = len(text.rpartition("\n")[2]) + 1 + len(extras) <= np.get_printoptions()["linewidth"]
    return text + (" " if fits else "\n" + " " * len(_PREFIX)) + extras


def _is_summarized(x: "Array") -> bool:
    return x.size > np.get_printoptions()["threshold"]


def _values(x: "Array", **options: Any) -> str:
    if not _is_summarized(x):
        return np.array2string(np.asarray(x), **options)
    edge = np.get_printoptions()["edgeitems"]
    for axis in sorted(range(x.ndim), key=lambda axis: -x.shape[axis]):
        if x.shape[axis] > 2 * edge + 1:
            # One element more than is printed stays, for NumPy to put its "..." there.
            head, _, tail = vkops.split(x, [edge, -edge - 1], axis)
            x = vkops.concat([head, tail], axis)
    return np.array2string(np.asarray(x), threshold=0, **options)
