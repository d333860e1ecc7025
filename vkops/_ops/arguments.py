"""Checks of the arguments that functions of several chapters take."""

import operator
from collections.abc import Sequence
from typing import SupportsIndex

from vkops._array import Array, scalar_if_0d
from vkops._default_dtype import rule_of
from vkops._dtypes import DType, can_cast
from vkops._kernels.elementwise.pointwise import ASSIGN
from vkops._tracing import TracedFloat


def as_count(op: str, name: str, value: SupportsIndex) -> int:
    """An argument that is an integer from 0 on."""
    try:
        count = operator.index(value)
    except TypeError:
        raise TypeError(f"{op}: {name} must be an integer, not {value!r}") from None
    if count < 0:
        raise ValueError(f"{op}: {name} cannot be negative, but is {count}")
    return count


def as_target(op: str, name: str, value: object) -> Array:
    """An argument that is written to, for which an uploaded copy would not do."""
    if not isinstance(value, Array):
        raise TypeError(f"{op}: {name} must be a vkops array, not {type(value).__name__}")
    return value


def holds_device_values(values: object) -> bool:
    """Whether it is an array or a traced float, or nested lists that have one."""
    if not isinstance(values, (list, tuple)):
        return isinstance(values, (Array, TracedFloat))
    is_plain = set(map(type, values)) <= {bool, int, float}
    return not is_plain and any(map(holds_device_values, values))


def common_dtype(op: str, arrays: Sequence[Array]) -> DType:
    """The dtype to which one or more arrays promote."""
    dtypes = dict.fromkeys(x.dtype for x in arrays)
    if len(dtypes) == 1:
        return arrays[0].dtype
    try:
        return rule_of(arrays[0].device).result_type(*dtypes)
    except TypeError as error:
        raise TypeError(f"{op}: {error}") from None


def delivered(op: str, result: Array, out: Array | None) -> Array:
    """A new result, as a scalar if it is 0-d; or `out` with the result written to it."""
    if out is None:
        return scalar_if_0d(result)
    if as_target(op, "out", out).shape != result.shape:
        raise ValueError(f"{op}: out has shape {out.shape} but the result has {result.shape}")
    if not can_cast(result.dtype, out.dtype, "same_kind"):
        raise TypeError(f"{op}: cannot write a {result.dtype} result to a {out.dtype} array")
    ASSIGN.results(out, result)
    return out
