"""The dtypes, the one table of what each is, and what holds under either rule of promotion."""

import functools
from typing import Any, NamedTuple, TypeAlias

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


class Traits(NamedTuple):
    """What kernels and ops need to know of a dtype.

    Attributes:
        name: Its name, which is also the suffix of its functions in shaders/math/.
        category: "b", "i", "u", "f" or "c", as NumPy's `kind` is for NumPy's own dtypes.
        accumulator: The dtype that holds running values on the way to a result in this one.
        feature: The optional device feature that it needs.
    """

    name: str
    category: str
    accumulator: DType
    feature: str | None = None


TRAITS = {
    bool_: Traits("bool", "b", bool_),
    int8: Traits("int8", "i", int8),
    int16: Traits("int16", "i", int16),
    int32: Traits("int32", "i", int32),
    int64: Traits("int64", "i", int64, "int64"),
    uint8: Traits("uint8", "u", uint8),
    uint16: Traits("uint16", "u", uint16),
    uint32: Traits("uint32", "u", uint32),
    uint64: Traits("uint64", "u", uint64, "int64"),
    float16: Traits("float16", "f", float32),
    float32: Traits("float32", "f", float32),
    float64: Traits("float64", "f", float64, "float64"),
    complex64: Traits("complex64", "c", complex64),
    complex128: Traits("complex128", "c", complex128, "float64"),
}
ALL = tuple(TRAITS)
NAMES = {dtype: traits.name for dtype, traits in TRAITS.items()}
FEATURES = {dtype: traits.feature for dtype, traits in TRAITS.items() if traits.feature}

_BY_KIND_AND_SIZE = {(dtype.kind, dtype.itemsize): dtype for dtype in ALL}


def category_of(dtype: DType) -> str:
    """A dtype's `Traits.category`; for a host's dtype that arrays do not have, its `kind`."""
    traits = TRAITS.get(dtype)
    return dtype.kind if traits is None else traits.category


def is_floating(dtype: DType) -> bool:
    """Whether it is a real floating-point dtype."""
    return category_of(dtype) == "f"


def is_inexact(dtype: DType) -> bool:
    """Whether it is a real or a complex floating-point dtype."""
    return category_of(dtype) in "fc"


def accumulator_of(dtype: DType) -> DType:
    """The dtype that holds running values on the way to a result in `dtype`."""
    return TRAITS[dtype].accumulator


def is_narrow(dtype: DType) -> bool:
    """Whether it is a float that is only stored as such, and computed in float32."""
    return TRAITS[dtype].accumulator != dtype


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
    if is_inexact(a) != is_inexact(b):
        return a if is_inexact(a) else b
    if uint64 in (a, b) and "i" in (a.kind, b.kind):
        raise TypeError(f"no integer dtype holds both {a} and {b}; cast one of them with astype")
    return as_dtype(np.promote_types(a, b))
