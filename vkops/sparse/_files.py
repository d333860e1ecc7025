"""SciPy's .npz files of sparse arrays."""

from typing import Any

import numpy as np

from vkops._array import Array
from vkops._layout import Shape
from vkops._ops.creation import asarray
from vkops._runtime.device import DeviceLike
from vkops.sparse._compressed import from_pointers
from vkops.sparse._construction import spdiags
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
    """The array in a file that `save_npz` or SciPy wrote, checked in full.

    DIA comes as CSR, and BSR as COO.
    """
    with np.load(file, allow_pickle=False) as stored:
        if "format" not in stored:
            raise ValueError(f"load_npz: {file} holds no sparse array")
        format, shape = str(stored["format"].astype(str)), tuple(stored["shape"].tolist())
        make: Any = kind_of(format, not stored.get("_is_array"), shape)
        data = asarray(stored["data"], device=device)
        source: Any
        if format == "dia":
            source = spdiags(data, stored["offsets"].tolist(), shape)
        elif format == "bsr":
            source = _of_blocks(data, stored["indices"], stored["indptr"], shape)
        elif format == "coo":
            source = (
                data,
                stored["coords"] if "coords" in stored else (stored["row"], stored["col"]),
            )
        else:
            source = data, stored["indices"], stored["indptr"]
    result: COO = make(source, shape)
    return result


def _of_blocks(blocks: Array, indices: Any, indptr: Any, shape: Shape) -> COO:
    """From BSR's arrays, which are CSR's with a block for each value."""
    if blocks.ndim != 3 or 0 in blocks.shape[1:]:
        raise ValueError(f"load_npz: BSR's data must be a stack of blocks, not {blocks.shape}")
    grid = tuple(size // side for size, side in zip(shape, blocks.shape[1:], strict=True))
    pattern = from_pointers("load_npz", blocks[:, 0, 0], indices, indptr, grid)
    return COO._of(pattern.holding(blocks[: pattern.nnz])).transpose(0, 2, 1, 3).reshape(shape)
