"""Hands a sparse array to SciPy, which is imported only then."""

import importlib
from typing import Any

import numpy as np

from vkops import _dtypes
from vkops.sparse._entries import Entries
from vkops.sparse._manipulation import with_sparse_axes


def to_scipy(a: Entries) -> Any:
    """A `coo_array`, all of whose axes are sparse."""
    coo_array = importlib.import_module("scipy.sparse").coo_array
    if _dtypes.is_narrow(a.dtype):
        raise TypeError(f"to_scipy: SciPy's sparse arrays cannot hold {a.dtype}; use .astype first")
    a = with_sparse_axes(a, a.ndim)
    coordinates = tuple(np.ascontiguousarray(np.asarray(a.indices).T))
    return coo_array((np.asarray(a.values), coordinates), shape=a.shape)
