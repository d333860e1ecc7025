"""DLPack, through NumPy. NumPy's has no bfloat16, so that passes as uint16 and is relabelled."""

import ctypes
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vkops._dtypes import bfloat16

# DLPack's device type for host memory, and its first device.
DLPACK_HOST = (1, 0)
# Its type codes kDLUInt and kDLBfloat.
_UNSIGNED, _BFLOAT = 1, 4


class _Tensor(ctypes.Structure):
    """A DLTensor, as far as its dtype."""

    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device", ctypes.c_int32 * 2),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
    )


class _Versioned(ctypes.Structure):
    """A DLManagedTensorVersioned. All but `major` may move with that version."""

    _fields_ = (
        ("major", ctypes.c_uint32),
        ("minor", ctypes.c_uint32),
        ("manager", ctypes.c_void_p),
        ("deleter", ctypes.c_void_p),
        ("flags", ctypes.c_uint64),
        ("tensor", _Tensor),
    )


_is_capsule, _contents = (
    ctypes.PYFUNCTYPE(result, ctypes.py_object, ctypes.c_char_p)((name, ctypes.pythonapi))
    for result, name in (
        (ctypes.c_int, "PyCapsule_IsValid"),
        (ctypes.c_void_p, "PyCapsule_GetPointer"),
    )
)


def _relabel(capsule: object, old: int, new: int) -> bool:
    """Changes the type code of an unused capsule of 16-bit elements. Says whether it had `old`."""
    if _is_capsule(capsule, b"dltensor"):
        tensor = _Tensor.from_address(_contents(capsule, b"dltensor"))
    elif _is_capsule(capsule, b"dltensor_versioned"):
        versioned = _Versioned.from_address(_contents(capsule, b"dltensor_versioned"))
        if versioned.major != 1:
            return False
        tensor = versioned.tensor
    else:
        return False
    if (tensor.code, tensor.bits) != (old, 16):
        return False
    tensor.code = new
    return True


def to_capsule(host: NDArray[Any], **options: Any) -> Any:
    """`host.__dlpack__(**options)`."""
    if host.dtype != bfloat16:
        return host.__dlpack__(**options)
    capsule = host.view(np.uint16).__dlpack__(**options)
    if not _relabel(capsule, _UNSIGNED, _BFLOAT):
        raise BufferError("__dlpack__: bfloat16 is exported only up to version 1 of DLPack")
    return capsule


def from_producer(producer: Any) -> NDArray[Any]:
    """The values of a DLPack producer."""
    # NumPy 2.0 would refuse to export an array of its own that is read-only.
    if isinstance(producer, np.ndarray):
        return producer
    source = _HostProducer(producer)
    host = np.from_dlpack(source)
    return host.view(bfloat16) if source.is_bfloat16 else host


class _HostProducer:
    """Asks a DLPack producer for host memory, if its version of the protocol allows that."""

    def __init__(self, producer: Any) -> None:
        self._export = producer.__dlpack__
        self.is_bfloat16 = False

    def __dlpack__(self, **options: Any) -> Any:
        try:
            capsule = self._export(**options | {"dl_device": DLPACK_HOST})
        except TypeError:
            # Before version 2023.12 of the standard, `stream` is the only keyword.
            capsule = self._export()
        self.is_bfloat16 = _relabel(capsule, _BFLOAT, _UNSIGNED)
        return capsule

    def __dlpack_device__(self) -> tuple[int, int]:
        return DLPACK_HOST
