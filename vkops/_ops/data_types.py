"""Data type functions."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from vkops import _dtypes
from vkops._array import Array, ArrayLike, ArrayScalar, scalar_if_0d
from vkops._core.operands import device_of
from vkops._core.primitive import ViewPrimitive
from vkops._default_dtype import rule_of
from vkops._dtypes import Casting, DType, Promotable, as_dtype, bfloat16, float16, float32
from vkops._layout import View
from vkops._ops.creation import asarray
from vkops._promotion import Rule
from vkops._runtime.device import DeviceLike

__all__ = [
    "astype",
    "can_cast",
    "common_type",
    "finfo",
    "iinfo",
    "isdtype",
    "min_scalar_type",
    "result_type",
]


@dataclass(frozen=True)
class FloatInfo:
    """The limits of a floating-point dtype, as Python numbers. The names are NumPy's."""

    dtype: DType
    bits: int
    nmant: int
    precision: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    tiny: float
    resolution: float
    epsneg: float
    smallest_subnormal: float
    nexp: int
    iexp: int
    machep: int
    negep: int
    maxexp: int
    minexp: int


@dataclass(frozen=True)
class IntegerInfo:
    """The limits of an integer dtype."""

    dtype: DType
    bits: int
    max: int
    min: int


def astype(
    x: ArrayLike, dtype: DTypeLike, /, *, copy: bool = True, device: DeviceLike = None
) -> Array:
    """`x` as another dtype.

    Integers wrap. Floats are truncated to integers, and NaN gives 0. With `copy=False`, `x` itself
    is returned if it has the dtype already.
    """
    wanted = as_dtype(dtype)
    if type(x) is ArrayScalar:
        moved = x if device is None else x.to_device(device)
        if moved.dtype == wanted and not copy:
            return moved
        _dtypes.check_cast("astype", x.dtype, wanted)
        return scalar_if_0d(asarray(moved, wanted))
    if isinstance(x, (Array, np.ndarray, np.generic)):
        # A host array is cast on the device too, where every value has a defined result.
        x = asarray(x, device=device)
        _dtypes.check_cast("astype", x.dtype, wanted)
    return asarray(x, wanted, device=device, copy=copy or None)


def can_cast(
    from_: Array | DTypeLike,
    to: DTypeLike,
    casting: Casting = "safe",
) -> bool:
    """Whether NumPy's casting rule allows the cast; by default, whether it keeps every value."""
    return _dtypes.can_cast(_dtype_of(from_), as_dtype(to), casting)


def common_type(*arrays: Array | np.ndarray[Any, Any]) -> type:
    """The floating or complex scalar type that holds these arrays. Integers count as float64."""
    dtypes = [_dtype_of(x) for x in arrays]
    if dtypes and all(dtype == bfloat16 for dtype in dtypes):
        return bfloat16.type
    return np.common_type(*(np.empty(0, float32 if x == bfloat16 else x) for x in dtypes))


def min_scalar_type(a: ArrayLike, /) -> DType:
    """The smallest dtype that holds a number, whose value it waits for; an array's own dtype."""
    return a.dtype if isinstance(a, Array) and a.ndim else np.min_scalar_type(np.asarray(a))


def finfo(dtype: Array | DTypeLike) -> FloatInfo:
    """The limits of a floating-point dtype, or of a complex dtype's parts."""
    info = _dtypes.finfo(_dtype_of(dtype))
    kinds = list(FloatInfo.__annotations__.items())[1:]
    return FloatInfo(info.dtype, *(kind(getattr(info, name)) for name, kind in kinds))


def iinfo(int_type: Array | DTypeLike) -> IntegerInfo:
    """The limits of an integer dtype."""
    info = np.iinfo(_dtype_of(int_type))
    return IntegerInfo(info.dtype, info.bits, info.max, info.min)


def isdtype(dtype: DTypeLike, kind: DTypeLike | tuple[DTypeLike, ...]) -> bool:
    """Whether `dtype` is `kind`: a dtype, the name of a kind, or any of a tuple of those.

    The names are "bool", "signed integer", "unsigned integer", "integral", "real floating",
    "complex floating" and "numeric".
    """
    kinds = kind if isinstance(kind, tuple) else (kind,)
    # NumPy knows bfloat16 neither as a dtype nor as a kind. It is of the kinds that float16 is of.
    others = tuple(each for each in kinds if isinstance(each, str) or each != bfloat16)
    if as_dtype(dtype) != bfloat16:
        return np.isdtype(as_dtype(dtype), others)
    names = tuple(each for each in others if isinstance(each, str))
    return np.isdtype(float16, names) or len(others) < len(kinds)


def result_type(*arrays_and_dtypes: Array | DTypeLike | complex) -> DType:
    """The dtype in which arrays, dtypes and Python numbers meet in arithmetic."""
    if not arrays_and_dtypes:
        raise ValueError("result_type: needs at least one array or dtype")
    rule = rule_of(device_of(arrays_and_dtypes))
    return rule.result_type(*(_promotable(rule, each) for each in arrays_and_dtypes))


def _promotable(rule: Rule, value: Any) -> Promotable:
    if (scalar := rule.of_scalar(value)) is not None:
        return scalar
    return rule.of_host(_dtype_of(value)) if isinstance(value, np.ndarray) else _dtype_of(value)


def _dtype_of(value: Any) -> DType:
    return as_dtype(value.dtype if isinstance(value, (Array, np.ndarray, np.generic)) else value)


def _reinterpret(view: View, dtype: DType) -> View:
    old, new = view.dtype.itemsize, dtype.itemsize
    if old == new:
        return view.reinterpreted(dtype)
    problem = f"view: cannot see shape {view.shape} of {view.dtype} as {dtype}: "
    if not view.shape or (view.strides[-1] != 1 and view.shape[-1] > 1 and view.size):
        raise ValueError(problem + "that needs a contiguous last axis")
    steps = [s if n > 1 else 0 for n, s in zip(view.shape[:-1], view.strides, strict=False)]
    if any(count * old % new for count in (view.shape[-1], view.offset, *steps)):
        raise ValueError(problem + f"each row must start and end at a multiple of {new} bytes")
    length, offset, *strides = (n * old // new for n in (view.shape[-1], view.offset, *steps))
    return View(dtype, (*view.shape[:-1], length), (*strides, 1), offset, view.slot)


REINTERPRET = ViewPrimitive("view", _reinterpret)


def view_as(x: Array, dtype: DTypeLike) -> Array:
    """`x.view(dtype)`."""
    wanted = as_dtype(dtype)
    x.device._require_dtype(wanted)
    return REINTERPRET(x, dtype=wanted)
