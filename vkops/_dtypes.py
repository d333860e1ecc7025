"""The dtypes, the one table of what each is, and what holds under either rule of promotion."""

import functools
from typing import Any, Literal, NamedTuple, TypeAlias

import ml_dtypes
import numpy as np
from numpy.typing import DTypeLike

from vkops._tracing import TracedFloat

DType: TypeAlias = np.dtype[Any]
# What promotion sees of an operand: its dtype, or the Python type of a weak scalar.
Promotable: TypeAlias = DType | type
Casting: TypeAlias = Literal["no", "equiv", "safe", "same_kind", "unsafe"]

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
bfloat16: DType = np.dtype(ml_dtypes.bfloat16)
float32: DType = np.dtype("float32")
float64: DType = np.dtype("float64")
complex64: DType = np.dtype("complex64")
complex128: DType = np.dtype("complex128")

# The types of the host's floating-point scalars. bfloat16's is no `numpy.floating`.
FLOAT_SCALARS: tuple[type, ...] = (np.floating, ml_dtypes.bfloat16)


class Limits(NamedTuple):
    """The range and the precision of a dtype, or of a complex dtype's parts, as Python numbers.

    Attributes:
        min: The lowest finite value.
        max: The highest finite value.
        digits: The bits of a magnitude. A float holds every integer up to `2**digits`.
        eps: The distance from 1 to the next value.
        smallest_normal: The least positive value that has all the digits.
    """

    min: float
    max: float
    digits: int
    eps: float = 1
    smallest_normal: float = 1


class Traits(NamedTuple):
    """What kernels and ops need to know of a dtype.

    Attributes:
        name: Its name, which is also the suffix of its functions in shaders/math/.
        category: "b", "i", "u", "f" or "c", as NumPy's `kind` is for NumPy's own dtypes.
        accumulator: The dtype that holds running values on the way to a result in this one.
        shader_type: The GLSL type that `decode_NAME` gives and `encode_NAME` takes.
        limits: Its range and precision.
        feature: The optional device feature that it needs.
    """

    name: str
    category: str
    accumulator: DType
    shader_type: str
    limits: Limits
    feature: str | None = None


def finfo(dtype: DType) -> Any:
    """`numpy.finfo`, which need not know bfloat16."""
    return ml_dtypes.finfo(dtype)  # type: ignore[no-untyped-call]


def _whole(dtype: DType) -> Limits:
    info = np.iinfo(dtype)
    return Limits(info.min, info.max, info.max.bit_length())


def _floating(dtype: DType) -> Limits:
    info = finfo(dtype)
    ends = float(info.min), float(info.max)
    return Limits(*ends, info.nmant + 1, float(info.eps), float(info.smallest_normal))


TRAITS = {
    bool_: Traits("bool", "b", bool_, "bool", Limits(0, 1, 1)),
    int8: Traits("int8", "i", int8, "int", _whole(int8)),
    int16: Traits("int16", "i", int16, "int", _whole(int16)),
    int32: Traits("int32", "i", int32, "int", _whole(int32)),
    int64: Traits("int64", "i", int64, "int64_t", _whole(int64), "int64"),
    uint8: Traits("uint8", "u", uint8, "uint", _whole(uint8)),
    uint16: Traits("uint16", "u", uint16, "uint", _whole(uint16)),
    uint32: Traits("uint32", "u", uint32, "uint", _whole(uint32)),
    uint64: Traits("uint64", "u", uint64, "uint64_t", _whole(uint64), "int64"),
    float16: Traits("float16", "f", float32, "float", _floating(float16)),
    bfloat16: Traits("bfloat16", "f", float32, "float", _floating(bfloat16)),
    float32: Traits("float32", "f", float32, "float", _floating(float32)),
    float64: Traits("float64", "f", float64, "double", _floating(float64), "float64"),
    complex64: Traits("complex64", "c", complex64, "vec2", _floating(float32)),
    complex128: Traits("complex128", "c", complex128, "dvec2", _floating(float64), "float64"),
}
ALL = tuple(TRAITS)
NAMES = {dtype: traits.name for dtype, traits in TRAITS.items()}
FEATURES = {dtype: traits.feature for dtype, traits in TRAITS.items() if traits.feature}

# The floats that are only stored as such, and computed in float32.
NARROW = tuple(dtype for dtype, traits in TRAITS.items() if traits.accumulator != dtype)

_BY_KIND_AND_SIZE = {(dtype.kind, dtype.itemsize): dtype for dtype in ALL if dtype != bfloat16}


def category_of(dtype: DType) -> str:
    """A dtype's `Traits.category`; for a host's dtype that arrays do not have, its `kind`."""
    traits = TRAITS.get(dtype)
    return dtype.kind if traits is None else traits.category


@functools.lru_cache(maxsize=64)
def is_floating(dtype: DType) -> bool:
    """Whether it is a real floating-point dtype."""
    return category_of(dtype) == "f"


@functools.lru_cache(maxsize=64)
def is_inexact(dtype: DType) -> bool:
    """Whether it is a real or a complex floating-point dtype."""
    return category_of(dtype) in "fc"


def accumulator_of(dtype: DType) -> DType:
    """The dtype that holds running values on the way to a result in `dtype`."""
    return TRAITS[dtype].accumulator


def limits_of(dtype: DType) -> Limits:
    """A dtype's range and precision."""
    return TRAITS[dtype].limits


@functools.lru_cache(maxsize=64)
def is_narrow(dtype: DType) -> bool:
    """Whether it is a float that is only stored as such, and computed in float32."""
    return TRAITS[dtype].accumulator != dtype


def as_dtype(spelling: DTypeLike) -> DType:
    """The native-endian dtype for any of NumPy's spellings of one."""
    dtype = np.dtype(spelling)
    try:
        return _BY_KIND_AND_SIZE[dtype.kind, dtype.itemsize]
    except KeyError:
        # Its kind, "V", is also that of records and of ml_dtypes' other types.
        if dtype.type is bfloat16.type:
            return bfloat16
        raise TypeError(
            f"dtype {dtype} is not supported: arrays hold bool, integers, float16 to float64, "
            "bfloat16, complex64 or complex128"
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
    if issubclass(scalar_type, (float, *FLOAT_SCALARS, TracedFloat)):
        return float
    if issubclass(scalar_type, (complex, np.complexfloating)):
        return complex
    if issubclass(scalar_type, (np.integer, np.bool_)):
        return as_dtype(scalar_type)
    if issubclass(scalar_type, int):
        return bool if scalar_type is bool else int
    return None


def numpy_promote_types(a: DType, b: DType) -> DType:
    """NumPy's promotion. Where bfloat16 does not hold the other dtype, it meets it as float32."""
    if bfloat16 in (a, b):
        other = b if a == bfloat16 else a
        if other in (bool_, int8, uint8, bfloat16):
            return bfloat16
        a, b = float32, other
    return as_dtype(np.promote_types(a, b))


def can_cast(source: DType, target: DType, casting: Casting = "safe") -> bool:
    """`numpy.can_cast`, with bfloat16 among the floats, which ml_dtypes has it only in part."""
    if bfloat16 not in (source, target) or casting not in ("safe", "same_kind"):
        return np.can_cast(source, target, casting)
    if casting == "same_kind":
        source, target = (float16 if each == bfloat16 else each for each in (source, target))
        return np.can_cast(source, target, casting)
    return numpy_promote_types(source, target) == target


def promote_types(a: DType, b: DType) -> DType:
    """NumPy's promotion, except that float64 comes only from float64 or complex128.

    It is for what the default dtype must not change. Users' operands meet by `Rule.promote_types`.
    """
    if is_inexact(a) != is_inexact(b):
        return a if is_inexact(a) else b
    if uint64 in (a, b) and "i" in (a.kind, b.kind):
        raise TypeError(f"no integer dtype holds both {a} and {b}; cast one of them with astype")
    return numpy_promote_types(a, b)
