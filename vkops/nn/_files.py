"""Weights in safetensors files."""

import importlib
import os
import shutil
import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vkops._array import ArrayLike

# The format's names for NumPy's little-endian dtypes.
_DTYPES = {"BOOL": "?", "C64": "<c8"} | {
    f"{kind.upper()}{8 * size}": f"<{kind}{size}"
    for kind, sizes in (("u", (1, 2, 4, 8)), ("i", (1, 2, 4, 8)), ("f", (2, 4, 8)))
    for size in sizes
}


def save_file(
    tensors: Mapping[str, ArrayLike],
    filename: str | os.PathLike[str],
    metadata: Mapping[str, str] | None = None,
) -> None:
    """Write a state dict as a safetensors file. If that fails, an old file stays whole."""
    if not isinstance(tensors, Mapping):
        raise TypeError(
            "save_file: expected a mapping of names to arrays, such as module.state_dict(), "
            f"not {type(tensors).__name__}"
        )
    if "__metadata__" in tensors:
        raise ValueError("save_file: safetensors keeps the name '__metadata__' for its own use")
    # The package writes an array's memory as it lies.
    arrays = {name: np.asarray(values, order="C") for name, values in tensors.items()}
    for name, values in arrays.items():
        if values.dtype.newbyteorder("<") not in _DTYPES.values():
            raise TypeError(f"save_file: safetensors cannot hold {name!r}, of dtype {values.dtype}")
    data = _safetensors(".numpy").save(arrays, None if metadata is None else dict(metadata))
    _replace(Path(filename).resolve(), data)


def load_file(filename: str | os.PathLike[str]) -> dict[str, NDArray[Any]]:
    """The arrays of a safetensors file, on the host, for `load_state_dict`.

    bfloat16 values come as float32.
    """
    safetensors = _safetensors()
    try:
        entries = dict(safetensors.deserialize(Path(filename).read_bytes()))
    except safetensors.SafetensorError as error:
        raise ValueError(
            f"load_file: {filename} is not a whole safetensors file: {error}"
        ) from None
    return {name: _decode(name, **entries[name]) for name in sorted(entries)}


def _decode(name: str, dtype: str, shape: list[int], data: bytearray) -> NDArray[Any]:
    if dtype == "BF16":
        return (np.frombuffer(data, "<u2").astype(np.uint32) << 16).view(np.float32).reshape(shape)
    if dtype not in _DTYPES:
        raise TypeError(f"load_file: {name!r} has dtype {dtype}, which vkops lacks")
    return np.frombuffer(data, _DTYPES[dtype]).reshape(shape)


def _replace(path: Path, data: bytes) -> None:
    """Give the path these contents in one step, once they are on the disk."""
    if path.exists() and not path.is_file():
        raise OSError(f"save_file: {path} is not a regular file")
    draft = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with draft.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        draft.unlink(missing_ok=True)


def _safetensors(part: str = "") -> Any:
    try:
        return importlib.import_module("safetensors" + part)
    except ImportError as error:
        raise ImportError("saving and loading weights needs `pip install safetensors`") from error
