"""Reads a model's file, and the tensors in it and beside it."""

import math
import os
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from numpy.typing import NDArray
from onnx import TensorProto

from vkops._dtypes import DType, bfloat16
from vkops.onnx._errors import ModelError

Source: TypeAlias = str | os.PathLike[str] | bytes | bytearray | memoryview

_TYPES = {
    *("bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
    *("float16", "bfloat16", "float", "double"),
}
_LFS_HEADER_BYTES = 64


def read_model(source: Source) -> tuple[onnx.ModelProto, Path | None]:
    """The model, and the path of its file."""
    if isinstance(source, (bytes, bytearray, memoryview)):
        path, data = None, bytes(source)
    elif isinstance(source, (str, os.PathLike)):
        data = (path := Path(source)).read_bytes()
    else:
        raise TypeError(
            f"path_or_bytes must be a path or bytes, not {type(source).__name__}; "
            "SerializeToString() gives the bytes of a ModelProto"
        )
    _refuse_lfs_pointer(path or "the model", data)
    broken = f"{path or 'the model'} ({len(data)} bytes) is cut short, or is not an ONNX model"
    try:
        model = onnx.ModelProto.FromString(data)
    except DecodeError:
        raise ModelError(broken) from None
    if not model.graph.output or not model.opset_import:
        raise ModelError(broken)
    return model, path


def _refuse_lfs_pointer(name: object, contents: bytes) -> None:
    if b"git-lfs.github.com/spec" in contents[:_LFS_HEADER_BYTES]:
        raise ModelError(
            f"{name} is a Git LFS pointer, not the file itself; run `git lfs pull` to fetch it"
        )


def type_name(code: int) -> str:
    known = code in TensorProto.DataType.values()
    return str(TensorProto.DataType.Name(code)).lower() if known else f"number {code}"


def dtype_of(code: int) -> DType:
    if type_name(code) not in _TYPES:
        raise NotImplementedError(f"the type {type_name(code)}")
    # Before version 1.19, onnx has other dtypes for bfloat16, here and in `to_array`.
    if code == TensorProto.BFLOAT16:
        return bfloat16
    return np.dtype(onnx.helper.tensor_dtype_to_np_dtype(code))


def read_tensor(tensor: TensorProto, model: Path | None) -> NDArray[Any]:
    dtype = dtype_of(tensor.data_type)
    try:
        if min(tensor.dims, default=0) < 0:
            raise ValueError("a size is negative")
        if tensor.data_location == TensorProto.EXTERNAL:
            return _read_external(tensor, dtype, model)
        if dtype == bfloat16:
            words = np.frombuffer(tensor.raw_data, "<u2") if tensor.raw_data else tensor.int32_data
            return np.asarray(words).astype(np.uint16).view(dtype).reshape(tensor.dims)
        return np.asarray(onnx.numpy_helper.to_array(tensor))
    except ValueError as error:
        raise ModelError(f"tensor {tensor.name!r} of shape {list(tensor.dims)}: {error}") from None


def _read_external(tensor: TensorProto, dtype: DType, model: Path | None) -> NDArray[Any]:
    entries = {entry.key: entry.value for entry in tensor.external_data}
    location, offset = entries.get("location", ""), int(entries.get("offset", 0))
    if model is None:
        raise ValueError(f"it is in the weight file {location!r}, so load the model by its path")
    path = (model.parent / location).resolve()
    # A download cache links both files into one folder elsewhere.
    if not any(map(path.is_relative_to, (model.parent.resolve(), model.resolve().parent))):
        raise ValueError(f"its weight file {location!r} is outside the model's folder")
    if not path.is_file():
        raise ValueError(f"its weight file {model.parent / location} is missing")
    count = math.prod(tensor.dims)
    length, size = count * dtype.itemsize, path.stat().st_size
    with path.open("rb") as file:
        _refuse_lfs_pointer(location, file.read(_LFS_HEADER_BYTES))
    if int(entries.get("length", length)) != length:
        raise ValueError(f"it needs {length} bytes, but is given {entries['length']}")
    if not 0 <= offset <= size - length:
        raise ValueError(
            f"its weight file {location!r} is cut short: it has {size} bytes, "
            f"and {length} are needed from byte {offset}"
        )
    return np.fromfile(path, dtype.newbyteorder("<"), count, offset=offset).reshape(tensor.dims)
