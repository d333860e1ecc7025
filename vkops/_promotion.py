"""Type promotion: NumPy 2's rule, and the float32 rule, which never makes float64 by itself."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from vkops import _dtypes
from vkops._dtypes import DType, Promotable
from vkops._tracing import TracedFloat


@dataclass(frozen=True, eq=False)
class Rule:
    """How dtypes are chosen. There is one object for each rule, so a cache can be keyed on it.

    Attributes:
        integer: The dtype of Python's integers and of indices.
        real: The dtype of Python's floats.
        is_numpy: Whether it is NumPy's rule, in which that is float64.
    """

    integer: DType
    real: DType
    is_numpy: bool

    def of_number(self, number_type: type) -> DType:
        """The dtype of an array made of Python's bools, integers, floats or complex numbers."""
        if number_type is complex:
            return _dtypes.promote_types(self.real, _dtypes.complex64)
        return {bool: _dtypes.bool_, int: self.integer, float: self.real}[number_type]

    def of_host(self, dtype: DType) -> DType:
        """The dtype that host values get. Their 64-bit integers narrow where there are none."""
        if dtype.kind in "iu" and dtype.itemsize > self.integer.itemsize:
            return _dtypes.int32 if dtype.kind == "i" else _dtypes.uint32
        return dtype

    def of_scalar(self, value: object) -> Promotable | None:
        """How a host scalar promotes, or None if the value is not a number."""
        return _of_scalar_type(self, type_of(value))

    def promote_types(self, a: DType, b: DType) -> DType:
        """The dtype in which two arrays meet."""
        if self.is_numpy:
            return _dtypes.numpy_promote_types(a, b)
        return _dtypes.promote_types(a, b)

    def result_type(self, *operands: Promotable) -> DType:
        """The dtype in which operands meet. A weak scalar can raise the kind, not the precision."""
        strong = [operand for operand in operands if isinstance(operand, np.dtype)]
        weak = {operand for operand in operands if isinstance(operand, type)}
        # Widest kind first, so that integers that meet a float need no common type of their own.
        strong.sort(key=lambda dtype: not _dtypes.is_inexact(dtype))
        dtype = functools.reduce(self.promote_types, strong) if strong else _dtypes.bool_
        if complex in weak and dtype.kind != "c":
            return self.promote_types(self.floating(dtype), _dtypes.complex64)
        if float in weak:
            return self.floating(dtype)
        if int in weak and dtype.kind == "b":
            return self.integer
        return dtype

    def floating(self, dtype: DType) -> DType:
        """The dtype of a mean or a quotient: a floating one itself, and for others the default."""
        return dtype if _dtypes.is_inexact(dtype) else self.real

    def least_float(self, operands: Sequence[Promotable]) -> DType:
        """The float in which a function such as `sqrt` or `hypot` takes bools and integers."""
        if not self.is_numpy:
            return self.real
        strong = [operand for operand in operands if isinstance(operand, np.dtype)]
        if all(dtype.kind == "b" for dtype in strong):
            strong = [self.result_type(*operands)]
        return functools.reduce(self.promote_types, strong, _dtypes.float16)


def type_of(value: object) -> type:
    """A value's type. That of a traced number is the type that it stands for."""
    return value.kind if isinstance(value, TracedFloat) else type(value)


@functools.cache
def rule_with(integer: DType, real: DType) -> Rule:
    """The rule that has these defaults."""
    return Rule(integer, real, real == _dtypes.float64)


@functools.lru_cache(maxsize=256)
def _of_scalar_type(rule: Rule, scalar_type: type) -> Promotable | None:
    if rule.is_numpy and issubclass(scalar_type, (np.inexact, *_dtypes.FLOAT_SCALARS)):
        dtype = np.dtype(scalar_type)
        widest = _dtypes.complex128 if dtype.kind == "c" else _dtypes.float64
        return _dtypes.as_dtype(min(dtype, widest))
    promotable = _dtypes.promotable_of_scalar(scalar_type)
    return rule.of_host(promotable) if isinstance(promotable, np.dtype) else promotable
