"""Tracers for the Python numbers that `vectorize` hands to a function, when it batches the calls.

They compute on the device. Wherever Python could give something else, the batch is refused or
doubted, and the function then gets the numbers themselves.
"""

import contextlib
import dis
import functools
import operator
import sys
from collections.abc import Callable, Iterator
from types import CodeType, FrameType
from typing import Any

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
from vkops._tracing import state

_NUMBERS = {"b": bool, "i": int, "u": int, "f": float, "c": complex}

_ARITHMETIC = ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "lshift", "rshift")
_LOGIC = ("and", "or", "xor")
_COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge")
_MAY_OVERFLOW = ("add", "sub", "mul", "floordiv", "pow", "lshift", "neg", "abs")
_TYPE_TESTS = {"isinstance", "type", "__class__", "hasattr", "getattr", "isscalar"}
# Their code tests types for its own ends.
_LIBRARIES = {"vkops", "numpy", "ml_dtypes", *sys.stdlib_module_names}


class _Number(ArrayScalar):
    """Its operators are Python's if the other operand is a Python number too, and else NumPy's."""

    __slots__ = ()

    real = property(lambda self: _marked(self[...].real.copy()))
    imag = property(lambda self: _marked(self[...].imag.copy()))

    def conjugate(self) -> Array:
        return _marked(self[...].conjugate())


def call_on_numbers(function: Callable[..., list[Array]], *elements: Array) -> list[Array]:
    """Within a batch, the function of tracers for the elements."""
    numbers = []
    for x in elements:
        wide = rule_of(x.device).of_number(_NUMBERS[_dtypes.category_of(x.dtype)])
        keeps = _dtypes.is_inexact(wide) and x.itemsize > wide.itemsize
        numbers.append(_marked(converted(x, x.dtype if keeps else wide).copy()))
    with _noting_type_tests() as tests:
        results = function(*numbers)
    if tests:
        state.interpreter.refuse(f"may test the type of its argument, in {tests[0]}")
    return results


def converted(x: Array, dtype: DType) -> Array:
    """`x` in a dtype. A value that an integer one does not hold is doubted, since Python raises."""
    result = asarray(x, dtype)
    if dtype.kind not in "iu" or _dtypes.can_cast(x.dtype, dtype, "safe"):
        return result
    whole = trunc(x) if _dtypes.is_inexact(x.dtype) else x[...]
    return doubted((asarray(result, x.dtype) != whole) | ((result < 0) != (whole < 0)), result)


def _marked(x: Array) -> Array:
    x.__class__ = _Number
    return x


def _kind(x: Any) -> type:
    return _NUMBERS[_dtypes.category_of(x.dtype)] if isinstance(x, Array) else type_of(x)


def _operate(name: str, *numbers: Any) -> Array:
    """Python's operator on numbers, of which at least one is a tracer."""
    function, device = getattr(operator, f"__{name}__"), device_of(numbers)
    operands = [x[...] if isinstance(x, Array) else x for x in numbers]
    kinds = set(map(_kind, operands))
    if kinds == {bool} and name not in (*_LOGIC, *_COMPARISONS, "mul"):
        if name in ("add", "invert"):
            # vkops's own functions, if they get the tracer, mean NumPy's.
            state.interpreter.refuse("adds or inverts bools, which Python takes as integers")
        operands = [asarray(x, device._default_int, device=device) for x in operands]
    is_whole, last, doubts = kinds <= {bool, int}, operands[-1], []
    last = last if type(last) in _NUMBERS.values() else as_array(last, device)
    if name in ("truediv", "floordiv", "mod"):
        doubts.append(last == 0)
    elif is_whole and name in ("pow", "lshift", "rshift"):
        doubts.append(last < 0)
        operands[-1] = maximum(last, 0) if isinstance(last, Array) else last
    result: Array = function(*operands)
    if result.dtype.kind == "i" and name in _MAY_OVERFLOW:
        # An integer that has wrapped is off by far more than a float's rounding error.
        floats = [asarray(x, _dtypes.float32, device=device) for x in operands]
        rough = floats[0] * 2 ** floats[1] if name == "lshift" else function(*floats)
        error = abs(rough - asarray(result, _dtypes.float32))
        doubts.append(~(error < 2.0 ** (8 * result.itemsize - 1)))
    elif name == "pow":
        base, exponent = (isfinite(as_array(x, device)) for x in operands)
        doubts.append(base & exponent & ~isfinite(result))
    for doubt in doubts:
        result = result if doubt is False else doubted(as_array(doubt, device), result)
    return _marked(result)


def _method(name: str, special: str, order: int = 1) -> None:
    def method(self: Array, *others: Any) -> Any:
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
    """Lists the functions, started in the block, that could tell a tracer from a number.

    It shares the profiling hook with the trace.
    """
    found: list[str] = []
    below = sys.getprofile()

    def hook(frame: FrameType, event: Any, arg: Any) -> None:
        if event == "call":
            code, package = frame.f_code, str(frame.f_globals.get("__name__")).partition(".")[0]
            is_users = package not in _LIBRARIES or code.co_qualname.startswith("singledispatch")
            if is_users and _tests_types(code):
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
    return may_ask_is_true or "MATCH_CLASS" in steps or not _TYPE_TESTS.isdisjoint(code.co_names)
