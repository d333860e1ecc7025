"""Checks that the layers' arguments have in common."""

from collections.abc import Callable
from typing import Any

from vkops._array import Array, ArrayLike
from vkops._core.operands import as_array, as_arrays, as_scalar
from vkops._default_dtype import float32_rule
from vkops._dtypes import DType, is_floating
from vkops._layout import Shape, ShapeLike, as_ints
from vkops._runtime.device import Device
from vkops._tracing import assumed


def holds(test: Callable[..., Any], *numbers: Any) -> bool:
    """Whether numbers are on the host and pass a test. A trace then holds only while they do."""
    on_host = not any(isinstance(each, Array) for each in numbers)
    return on_host and assumed(lambda *values: bool(test(*values)), *numbers)


def weak(number: Any, dtype: DType) -> Any:
    """A hyperparameter that leaves arrays of `dtype` in it, as a NumPy scalar would not."""
    return number if isinstance(number, Array) else as_scalar(number, dtype)


def as_floats(op: str, name: str, value: ArrayLike, device: Device | None = None) -> Array:
    """An argument as an array, which must hold real floats."""
    array = as_array(value, device)
    if not is_floating(array._view.dtype):
        raise TypeError(
            f"{op}: {name} must be bfloat16, float16, float32 or float64, not {array.dtype}"
        )
    return array


def with_weights(input: ArrayLike, weight: ArrayLike, bias: ArrayLike | None) -> list[Array]:
    """The arguments that are given, as arrays. Python's floats among them bring no float64."""
    if isinstance(input, Array) and isinstance(weight, Array):
        if bias is None:
            return [input, weight]
        if isinstance(bias, Array):
            return [input, weight, bias]
    with float32_rule():
        return as_arrays(input, weight) if bias is None else as_arrays(input, weight, bias)


def as_parameter(op: str, name: str, value: ArrayLike, shape: Shape, input: Array) -> Array:
    """An argument as an array of floats, which must have the shape that suits `input`."""
    array = as_floats(op, name, value, input._device)
    if array._view.shape != shape:
        raise ValueError(
            f"{op}: {name} must have shape {shape}, not {array.shape} (input has {input.shape})"
        )
    return array


def per_axis(op: str, name: str, value: ShapeLike, rank: int, least: int) -> Shape:
    """An argument that is one integer for all of `rank` axes or one for each, as one for each."""
    if type(value) is int and value >= least:
        return (value,) * rank
    try:
        values = as_ints(value)
    except TypeError:
        raise TypeError(f"{op}: {name} must hold integers, not {value!r}") from None
    if len(values) not in (1, rank) or min(values) < least:
        wanted = f"1 or {rank} integers" if rank > 1 else "an integer"
        raise ValueError(f"{op}: {name} must be {wanted} of at least {least}, not {value!r}")
    return values * (rank // len(values))


def check_fraction(op: str, name: str, number: float) -> None:
    if holds(lambda value: not 0 <= value <= 1, number):
        raise ValueError(f"{op}: {name} must be between 0 and 1, not {number}")
