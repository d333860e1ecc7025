"""The dtypes, and what holds for them under either rule of promotion."""

import functools
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from vkops._tracing import TracedFloat

DType: TypeAlias = np.dtype[Any]
# What promotion sees of an operand: its dtype, or the Python type of a weak scalar.
Promotable: TypeAlias = DType | type

bool_: DType = np.dtype("bool")
int8: DType = np.dtype("int8")
int16: DType = np.dtype("int16")
int32: DType = np.dtype("int32")
int64: DType = np.dtype("int64")
uint8: DType = np.dtype("uint8")
uint16: DType = np.dtype("uint16")
uint32: DType = np.dtype("uint32")
uint64: DType = np.dtype("uint64")
float16: DType = np.dtype("float16")
float32: DType = np.dtype("float32")
float64: DType = np.dtype("float64")
complex64: DType = np.dtype("complex64")
complex128: DType = np.dtype("complex128")

ALL = (
    *(bool_, int8, int16, int32, int64, uint8, uint16, uint32, uint64),
    *(float16, float32, float64, complex64, complex128),
)
# `dtype.name` is slow to compute.
NAMES = {dtype: dtype.name for dtype in ALL}
# The optional device feature that a dtype needs.
FEATURES = {int64: "int64", uint64: "int64", float64: "float64", complex128: "float64"}

_BY_KIND_AND_SIZE = {(dtype.kind, dtype.itemsize): dtype for dtype in ALL}


def as_dtype(spelling: DTypeLike) -> DType:
    """The native-endian dtype for any of NumPy's spellings of one."""
    dtype = np.dtype(spelling)
    try:
        return _BY_KIND_AND_SIZE[dtype.kind, dtype.itemsize]
    except KeyError:
        raise TypeError(
            f"dtype {dtype} is not supported: arrays hold bool, integers, float16 to float64, "
            "complex64 or complex128"
        ) from None


def features_of(*dtypes: DType) -> frozenset[str]:
    """The optional features that computing in these dtypes needs."""
    return frozenset(FEATURES[dtype] for dtype in dtypes if dtype in FEATURES)


def check_cast(op: str, source: DType, target: DType) -> None:
    """Refuses the one cast that is never made silently: from complex to real."""
    if source.kind == "c" and target.kind not in "bc":
        raise TypeError(f"{op}: casting {source} to {target} would drop the imaginary part")


def real_dtype(dtype: DType) -> DType:
    """The dtype of a complex number's parts; any other dtype itself."""
    return {complex64: float32, complex128: float64}.get(dtype, dtype)


@functools.lru_cache(maxsize=256)
def promotable_of_scalar(scalar_type: type) -> Promotable | None:
    """`float`, `complex`, `int`, `bool` or an integer dtype; None if the type is not a number."""
    if issubclass(scalar_type, (float, np.floating, TracedFloat)):
        return float
    if issubclass(scalar_type, (complex, np.complexfloating)):
        return complex
    if issubclass(scalar_type, (np.integer, np.bool_)):
        return as_dtype(scalar_type)
    if issubclass(scalar_type, int):
        return bool if scalar_type is bool else int
    return None


def promote_types(a: DType, b: DType) -> DType:
    """NumPy's promotion, except that float64 comes only from float64 or complex128.

    It is for what the default dtype must not change. Users' operands meet by `Rule.promote_types`.
    """
    if (a.kind in "fc") != (b.kind in "fc"):
        return a if a.kind in "fc" else b
    if uint64 in (a, b) and "i" in (a.kind, b.kind):
        raise TypeError(f"no integer dtype holds both {a} and {b}; cast one of them with astype")
    return as_dtype(np.promote_types(a, b))
