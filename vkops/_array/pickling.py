"""The stored form of an array, which every later release must open.

A pickle holds one call, `vkops._unpickle(version, *fields)`, with only Python's own types in it.
A change of the fields takes a new version, and the code that reads the old ones stays.

Version 1: the dtype as NumPy's array interface spells it ("<f4"), the shape, the bytes in C order.
An array that requires gradients has that attribute set afterwards, and so opens as a leaf.

Version 2: the dtype may also be "bfloat16". Only such an array is written in it, so that the
releases that know only version 1 open all others.
"""

import pickle
from typing import TYPE_CHECKING, Any

import numpy as np

import vkops
from vkops._dtypes import bfloat16
from vkops._layout import contiguous
from vkops._public import check_format
from vkops._runtime import _native

if TYPE_CHECKING:
    from vkops._array.core import Array

VERSION = 2


def reduce(x: "Array", protocol: int) -> tuple[Any, ...]:
    """What `__reduce_ex__` returns. From protocol 5 on, the bytes can travel out of band."""
    raw = np.asarray(x).reshape(-1).view(np.uint8)
    data = pickle.PickleBuffer(raw.data) if protocol >= 5 else raw.tobytes()
    version, dtype = (2, "bfloat16") if x.dtype == bfloat16 else (1, x.dtype.str)
    call = _unpickle, (version, dtype, x.shape, data)
    return (*call, (None, {"requires_grad": True})) if x.requires_grad else call


def _unpickle(version: int, *fields: Any) -> "Array":
    """The stored array, on the default device of the process that loads it."""
    check_format("array", version, VERSION)
    dtype, shape, data = fields
    if _native.is_forked():
        # Any use of it raises. To raise here would kill a pool's worker, and hang the pool.
        view = contiguous(shape, np.dtype(dtype))
        return vkops._array.array_on(vkops.default_device(), _native.no_memory(), 0, view)
    return vkops.asarray(np.frombuffer(data, dtype).reshape(shape))
