"""Weights in safetensors files."""

import importlib
import json
import os
import shutil
import uuid
from collections.abc import Mapping
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vkops._array import ArrayLike, as_numpy
from vkops._dtypes import bfloat16
from vkops._tracing import refuse_replay

# The format's names for NumPy's little-endian dtypes.
_DTYPES: dict[str, Any] = {"BOOL": "?", "C64": "<c8", "BF16": bfloat16} | {
    f"{kind.upper()}{8 * size}": f"<{kind}{size}"
    for kind, sizes in (("u", (1, 2, 4, 8)), ("i", (1, 2, 4, 8)), ("f", (2, 4, 8)))
    for size in sizes
}
# How the files begin that are most often taken for safetensors.
_LFS_POINTER = b"version https://git-lfs.github.com/spec/"
_ZIP = b"PK\x03\x04"
_PICKLES = tuple(bytes([0x80, protocol]) for protocol in range(2, 6))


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
    arrays = {name: np.asarray(as_numpy(values), order="C") for name, values in tensors.items()}
    for name, values in arrays.items():
        if values.dtype.newbyteorder("<") not in _DTYPES.values():
            raise TypeError(f"save_file: safetensors cannot hold {name!r}, of dtype {values.dtype}")
    data = _safetensors(".numpy").save(arrays, None if metadata is None else dict(metadata))
    _replace(Path(filename).resolve(), data)


def load_file(
    filename: str | os.PathLike[str], *, keep_bfloat16: bool = False
) -> dict[str, NDArray[Any]]:
    """The arrays of a safetensors file, on the host, for `load_state_dict`.

    For a sharded checkpoint, name its index, such as `model.safetensors.index.json`. bfloat16
    values come as float32, which holds them exactly, unless `keep_bfloat16` is set.
    """
    refuse_replay("it reads a file")
    path = Path(filename)
    entries = _read_shards(path) if path.suffix.lower() == ".json" else _read(path)
    return {name: _decode(name, keep_bfloat16, **entries.pop(name)) for name in sorted(entries)}


def _read(path: Path) -> dict[str, Any]:
    """Each tensor's dtype, shape and bytes."""
    safetensors, data = _safetensors(), path.read_bytes()
    try:
        return dict(safetensors.deserialize(data))
    except safetensors.SafetensorError as error:
        raise _refusal(path, data, f"is not a whole safetensors file: {error}") from None


def _read_shards(index: Path) -> dict[str, Any]:
    """The tensors that an index lists, each from the shard that it names."""
    shards = _read_index(index)
    for shard in shards:
        # Windows's rules know both separators. Links are followed, as download caches need.
        if (path := PureWindowsPath(shard)).anchor or ".." in path.parts:
            raise ValueError(f"load_file: {index} names the shard {shard!r}, outside its folder")
    if missing := [shard for shard in shards if not (index.parent / shard).is_file()]:
        raise FileNotFoundError(
            f"load_file: {index} names shards that are missing: {', '.join(map(repr, missing))}"
        )
    entries: dict[str, Any] = {}
    for shard, names in shards.items():
        held = _read(index.parent / shard)
        if absent := [name for name in names if name not in held]:
            raise ValueError(f"load_file: {shard} lacks {absent[0]!r}, which {index} places there")
        entries |= {name: held[name] for name in names}
    return entries


def _read_index(index: Path) -> dict[str, list[str]]:
    """The names of the tensors in each shard."""
    data = index.read_bytes()
    try:
        contents = json.loads(data)
    except ValueError as error:
        raise _refusal(index, data, f"is not JSON: {error}") from None
    places = contents.get("weight_map") if isinstance(contents, dict) else None
    if not isinstance(places, dict) or not all(isinstance(x, str) for x in places.values()):
        raise ValueError(
            f"load_file: {index} is not the index of a sharded checkpoint, which has a "
            "'weight_map' from tensors' names to files' names"
        )
    shards: dict[str, list[str]] = {}
    for name, shard in places.items():
        shards.setdefault(shard, []).append(name)
    return shards


def _refusal(path: Path, data: bytes, problem: str) -> ValueError:
    """The error for a file that could not be read. It says what the file is, if that is known."""
    if data.startswith(_LFS_POINTER):
        problem = "is a Git LFS pointer, not the file itself; run `git lfs pull` to fetch it"
    # A safetensors file begins with a length, which may look like anything, and then has JSON.
    elif data.startswith((_ZIP, *_PICKLES)) and data[8:9] != b"{":
        problem = (
            f"is {'a zip archive' if data.startswith(_ZIP) else 'a pickle'}, as PyTorch's .pt and "
            ".bin files are, and not a safetensors file; give load_state_dict the result of "
            "`torch.load(path, map_location='cpu', weights_only=True)`, or convert the file with "
            "`safetensors.torch.save_file`"
        )
    return ValueError(f"load_file: {path} {problem}")


def _decode(
    name: str, keep_bfloat16: bool, dtype: str, shape: list[int], data: bytearray
) -> NDArray[Any]:
    if dtype not in _DTYPES:
        raise TypeError(f"load_file: {name!r} has dtype {dtype}, which vkops lacks")
    values = np.frombuffer(data, _DTYPES[dtype]).reshape(shape)
    return values.astype(np.float32) if dtype == "BF16" and not keep_bfloat16 else values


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
