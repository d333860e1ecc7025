"""Takes sparse arrays from SciPy, and hands them to it, which is imported only then."""

import importlib
from typing import Any

import numpy as np

from vkops import _dtypes
from vkops._layout import as_shape
from vkops._ops.creation import asarray
from vkops._runtime.device import DeviceLike
from vkops.sparse._entries import Entries
from vkops.sparse._indices import stored_indices
from vkops.sparse._manipulation import with_sparse_axes


def lacking(owner: str, name: str) -> AttributeError:
    """The error for a missing attribute, which names the way out if it is for another format."""
    message = f"{owner} has no attribute {name!r}"
    if name.removeprefix("to").partition("_")[0] in ("bsr", "dia"):
        message += (
            ": vkops has the formats coo, csr and csc, all of which take slices and assignment. "
            "Build a matrix with coo_array((data, (row, col))) or diags_array; or in SciPy, which "
            "csr_array(matrix) takes it from and .to_scipy() gives it to"
        )
    return AttributeError(message)


def from_scipy(matrix: Any, device: DeviceLike) -> Entries:
    """The entries of its `tocoo()`."""
    coo = matrix.tocoo()
    values, shape = asarray(coo.data, device=device), as_shape(coo.shape, "sparse")
    return Entries(stored_indices(np.stack(coo.coords, 1), shape, values.device), values, shape)


def to_scipy(a: Entries, kind: str = "coo_array") -> Any:
    """A `coo_array` or a `coo_matrix`, all of whose axes are sparse."""
    make = getattr(importlib.import_module("scipy.sparse"), kind)
    if _dtypes.is_narrow(a.dtype):
        raise TypeError(f"to_scipy: SciPy's sparse arrays cannot hold {a.dtype}; use .astype first")
    a = with_sparse_axes(a, a.ndim)
    coordinates = tuple(np.ascontiguousarray(np.asarray(a.indices).T))
    return make((np.asarray(a.values), coordinates), shape=a.shape)
