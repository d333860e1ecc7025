"""What `vectorize` hands to a function in the place of Python's numbers.

They compute on the device, by Python's rules. Where Python raises, or has a value that no dtype
holds, a batch is doubted, and a call for one element raises.
"""

import contextlib
import dis
import functools
import operator
import sys
from collections.abc import Callable, Iterator
from types import CodeType, FrameType
from typing import Any, TypeVar

import numpy as np

from vkops import _dtypes
from vkops._array import Array, scalar_if_0d
from vkops._array.scalars import ArrayScalar
from vkops._core.operands import as_array, device_of
from vkops._default_dtype import rule_of
from vkops._dtypes import DType
from vkops._kernels.batching import doubted
from vkops._ops.creation import asarray
from vkops._ops.elementwise.choice import maximum
from vkops._ops.elementwise.representation import isfinite
from vkops._ops.elementwise.rounding import trunc
from vkops._promotion import type_of
from vkops._public import way_out
from vkops._tracing import is_tracing

T = TypeVar("T")

_NUMBERS = {"b": bool, "i": int, "u": int, "f": float, "c": complex}

_ARITHMETIC = ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "lshift", "rshift")
_LOGIC = ("and", "or", "xor")
_COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge")
_MAY_OVERFLOW = ("add", "sub", "mul", "floordiv", "pow", "lshift", "neg", "abs")
# What sees through `__class__`.
_TYPE_TESTS = {"type", "hasattr"}
_WAY_OUT = way_out("numpy.vectorize")
# Libraries test types for their own ends, and take a 0-d array for a number.
_LIBRARIES = {"vkops", "numpy", "scipy", "ml_dtypes", *sys.stdlib_module_names}


class _Number(ArrayScalar):
    """Its operators are Python's if the other operand is a Python number too, and else NumPy's."""

    __slots__ = ()

    @property
    def __class__(self) -> type:
        return _kind(self)

    @__class__.setter
    def __class__(self, kind: type) -> None:
        vars(object)["__class__"].__set__(self, kind)

    real = property(lambda self: _marked(self[...].real.copy()))
    imag = property(lambda self: _marked(self[...].imag.copy()))

    def conjugate(self) -> Array:
        return _marked(self[...].conjugate())


def call_on_numbers(function: Callable[..., T], *elements: Array) -> T:
    """The function of numbers for the elements."""
    numbers = []
    for x in elements:
        wide = rule_of(x.device).of_number(_NUMBERS[_dtypes.category_of(x.dtype)])
        keeps = _dtypes.is_inexact(wide) and x.itemsize > wide.itemsize
        numbers.append(_marked(converted(x, x.dtype if keeps else wide).copy()))
    with _noting_type_tests() as tests:
        results = function(*numbers)
    if tests:
        raise TypeError(
            f"vectorize: {tests[0]} uses type, hasattr or `is`, which tell a number on the device "
            f"from Python's; use isinstance or ==, or {_WAY_OUT}"
        )
    return results


def converted(x: Array, dtype: DType) -> Array:
    """`x` in a dtype. As for Python's numbers, a value that an integer one lacks is an error."""
    result = asarray(x, dtype)
    if dtype.kind not in "iu" or _dtypes.can_cast(x.dtype, dtype, "safe"):
        return result
    whole = trunc(x) if _dtypes.is_inexact(x.dtype) else x[...]
    result = _checked(result, whole != whole, ValueError, "NaN is no integer")
    lost = (asarray(result, x.dtype) != whole) | ((result < 0) != (whole < 0))
    return _checked(result, lost, OverflowError, f"a number does not fit {dtype}")


def _checked(x: Array, is_wrong: Any, error: type[Exception], message: str) -> Array:
    if is_tracing():
        return x if is_wrong is False else doubted(as_array(is_wrong, x.device), x)
    if is_wrong:
        raise error(f"vectorize: {message}")
    return x


def _marked(x: Array) -> Array:
    x.__class__ = _Number
    return x


def _kind(x: Any) -> type:
    return _NUMBERS[_dtypes.category_of(x.dtype)] if isinstance(x, Array) else type_of(x)


def _operate(name: str, *numbers: Any) -> Array:
    """Python's operator on numbers, of which at least one is on the device."""
    function, device = getattr(operator, f"__{name}__"), device_of(numbers)
    operands = [x[...] if isinstance(x, Array) else x for x in numbers]
    kinds = set(map(_kind, operands))
    if kinds == {bool} and name not in (*_LOGIC, *_COMPARISONS, "mul"):
        operands = [asarray(x, device._default_int, device=device) for x in operands]
    is_whole, last = kinds <= {bool, int}, operands[-1]
    last = last if type(last) in _NUMBERS.values() else as_array(last, device)
    if is_whole and name == "pow" and not is_tracing() and last < 0:
        return _operate(name, asarray(operands[0], rule_of(device).real, device=device), last)
    counts = is_whole and name in ("pow", "lshift", "rshift")
    if counts and isinstance(last, Array):
        operands[-1] = maximum(last, 0)
    result: Array = function(*operands)
    if counts:
        result = _checked(result, last < 0, ValueError, "a shift count is negative")
    if name in ("truediv", "floordiv", "mod"):
        result = _checked(result, last == 0, ZeroDivisionError, "division by zero")
    if result.dtype.kind == "i" and name in _MAY_OVERFLOW:
        # An integer that has wrapped is off by far more than a float's rounding error.
        floats = [asarray(x, _dtypes.float32, device=device) for x in operands]
        rough = floats[0] * 2 ** floats[1] if name == "lshift" else function(*floats)
        fits = abs(rough - asarray(result, _dtypes.float32)) < 2.0 ** (8 * result.itemsize - 1)
        result = _checked(result, ~fits, OverflowError, f"past {result.dtype}; {_WAY_OUT}")
    elif name == "pow":
        base, exponent = (as_array(x, device) for x in operands)
        lost = isfinite(base) & isfinite(exponent) & ~isfinite(result)
        result = _checked(result, lost & (base == 0), ZeroDivisionError, "a negative power of 0")
        result = _checked(result, lost & (result != result), ValueError, "a power is complex")
        result = _checked(result, lost, OverflowError, "a power is too large")
    return _marked(result)


def _is_ours(frame: FrameType) -> bool:
    """Whether it runs one of vkops's functions, whose operators are NumPy's."""
    module = str(frame.f_globals.get("__name__"))
    # That one calls the user's function, which may be an operator itself.
    return module.startswith("vkops.") and module != "vkops._ops.functional"


def _method(name: str, special: str, order: int = 1) -> None:
    def method(self: Array, *others: Any) -> Any:
        if _is_ours(sys._getframe(1)):
            return getattr(ArrayScalar, special)(self, *others)
        if all(type(x) is _Number or type_of(x) in _NUMBERS.values() for x in others):
            return _operate(name, *(self, *others)[::order])
        if isinstance(others[0], (Array, np.generic)):
            # A Python number is weak, but an integer need not fit to be compared or divided.
            dtype = rule_of(self.device).result_type(others[0].dtype, _kind(self))
            if dtype.kind not in "iu" or name not in (*_COMPARISONS, "truediv"):
                self = scalar_if_0d(converted(self, dtype).copy())
        return getattr(ArrayScalar, special)(self, *others)

    setattr(_Number, special, method)


for _name in (*_ARITHMETIC, *_LOGIC, *_COMPARISONS, "neg", "pos", "abs", "invert"):
    _method(_name, f"__{_name}__")
for _name in (*_ARITHMETIC, *_LOGIC):
    _method(_name, f"__i{_name}__")
    _method(_name, f"__r{_name}__", -1)


@contextlib.contextmanager
def _noting_type_tests() -> Iterator[list[str]]:
    """Lists the functions, started in the block, that could tell these numbers from Python's.

    It shares the profiling hook with the trace.
    """
    found: list[str] = []
    below = sys.getprofile()

    def hook(frame: FrameType, event: Any, arg: Any) -> None:
        if event == "call":
            code, package = frame.f_code, str(frame.f_globals.get("__name__")).partition(".")[0]
            if package not in _LIBRARIES and _tests_types(code):
                found.append(code.co_name)
        if below is not None:
            below(frame, event, arg)

    sys.setprofile(hook)
    try:
        yield found
    finally:
        sys.setprofile(below)


@functools.lru_cache(maxsize=1024)
def _tests_types(code: CodeType) -> bool:
    steps = {instruction.opname for instruction in dis.get_instructions(code)}
    may_ask_is_true = "IS_OP" in steps and bool in map(type, code.co_consts)
    return may_ask_is_true or not _TYPE_TESTS.isdisjoint(code.co_names)
