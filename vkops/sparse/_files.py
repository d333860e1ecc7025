"""SciPy's .npz files of sparse arrays."""

from typing import Any

import numpy as np

from vkops._runtime.device import DeviceLike
from vkops.sparse._coo import COO
from vkops.sparse._methods import kind_of

__all__ = ["load_npz", "save_npz"]


def save_npz(file: Any, matrix: COO, compressed: bool = True) -> None:
    """Write a sparse array to a path or an open file, which SciPy's `load_npz` reads too."""
    a: Any = matrix.asformat(None)
    names = ("indices", "indptr") if a.format != "coo" else ("row", "col") if a.ndim == 2 else ()
    parts = {name: np.asarray(getattr(a, name)) for name in ("data", *names)}
    if not names:
        parts["coords"] = np.asarray(a.indices).T
    facts = {"format": a.format.encode("ascii"), "shape": a.shape, "_is_array": not a._is_matrix}
    save: Any = np.savez_compressed if compressed else np.savez
    save(file, **parts, **facts)


def load_npz(file: Any, *, device: DeviceLike = None) -> COO:
    """The COO, CSR or CSC array in a file that `save_npz` or SciPy wrote, checked in full."""
    with np.load(file, allow_pickle=False) as stored:
        if "format" not in stored:
            raise ValueError(f"load_npz: {file} holds no sparse array")
        format, shape = str(stored["format"].astype(str)), tuple(stored["shape"].tolist())
        make: Any = kind_of(format, not stored.get("_is_array"), shape)
        parts: tuple[Any, ...]
        if format != "coo":
            parts = stored["indices"], stored["indptr"]
        else:
            parts = (stored["coords"] if "coords" in stored else (stored["row"], stored["col"]),)
        result: COO = make((stored["data"], *parts), shape, device=device)
    return result
