"""Checks the arguments of a generator's methods, and turns them into operands.

A device array's values are checked at once, or under jit on the device, for the next read-back.
"""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import DTypeLike, NDArray

from vkops import _dtypes
from vkops._array import Array, as_numpy, host_array, upload
from vkops._array.host import refuse_masked
from vkops._core.interpreter import Operand
from vkops._core.operands import as_array, as_scalar, classify
from vkops._default_dtype import rule_of
from vkops._dtypes import DType, Promotable
from vkops._kernels.reduce.checking import CHECK_VALUES
from vkops._layout import Shape, ShapeLike, as_shape, broadcast_shapes
from vkops._ops.data_types import astype
from vkops._ops.elementwise.comparison import greater, greater_equal, less
from vkops._ops.statistics import reductions
from vkops._runtime.device import Device
from vkops._tracing import TracedFloat, is_tracing

T = TypeVar("T")

_WHOLE = np.frompyfunc(int, 1, 1)


def known(value: object) -> NDArray[Any] | None:
    """An argument's values on the host, unless jit hides them."""
    hidden = isinstance(value, (Array, TracedFloat)) and is_tracing()
    return None if hidden else as_numpy(value)


def known_minimum(value: Operand) -> float:
    """The least element; infinity if there is none, or if jit hides it."""
    if isinstance(value, Array):
        if is_tracing() or value.size == 0:
            return math.inf
        value = reductions.min(value)
    host = known(value)
    return math.inf if host is None else float(host)


def checked(value: T, is_invalid: Callable[[Any], Array], message: str) -> T:
    """A parameter. If jit hides its values, the next read-back raises for any that is invalid."""
    if not isinstance(value, Array) or not is_tracing():
        return value
    return cast(T, CHECK_VALUES(is_invalid(value.detach()), value, message=message))


def result_shape(op: str, size: ShapeLike | None, *shapes: Shape) -> Shape:
    """`size`, to which the parameters' shapes must broadcast; or else what those broadcast to."""
    own = broadcast_shapes(op, *shapes)
    if size is None:
        return own
    shape = as_shape(size, op)
    if own and broadcast_shapes(op, own, shape) != shape:
        raise ValueError(f"{op}: parameters of shape {own} do not broadcast to size {shape}")
    return shape


def float_dtype(
    op: str, device: Device, dtype: DTypeLike | None, promotables: Sequence[Promotable]
) -> DType:
    """The dtype of a result with such parameters: by default float64, as in NumPy.

    Under the float32 rule it is by default that of the arrays among them, or else float32.
    """
    rule = rule_of(device)
    common = rule.result_type(*promotables, rule.real if rule.is_numpy else float)
    wanted = common if dtype is None else _dtypes.as_dtype(dtype)
    if not _dtypes.is_floating(common):
        raise TypeError(f"{op}: the parameters must be real, not {common}")
    if not _dtypes.is_floating(wanted):
        raise TypeError(f"{op}: dtype must be a real floating-point dtype, not {wanted}")
    return wanted


def as_operand(value: Any, dtype: DType) -> Operand:
    """An array or a host scalar, in a dtype."""
    return astype(value, dtype, copy=False) if isinstance(value, Array) else as_scalar(value, dtype)


def float_parameters(
    op: str, device: Device, dtype: DTypeLike | None, *values: object
) -> tuple[list[Operand], DType]:
    """The values in the result's dtype, and that dtype."""
    operands, promotables = classify(values, device)
    wanted = float_dtype(op, device, dtype, promotables)
    return [as_operand(each, wanted) for each in operands], wanted


def integer_bounds(
    op: str, device: Device, dtype: DType, low: object, high: object, endpoint: bool
) -> list[Operand]:
    """The bounds of `integers`. A `high` just past the dtype's end wraps, as the kernel expects."""
    if dtype.kind not in "biu":
        raise TypeError(f"{op}: dtype must be bool or an integer, not {dtype}")
    least, most = _range_of(dtype)
    # The usual case needs no arrays, which would take longer than most draws.
    if type(low) is int and type(high) is int and least <= low <= high - (not endpoint) <= most:
        scalar = np.uint8 if dtype.kind == "b" else dtype.type
        return [scalar(low), scalar(high if high <= most or dtype.kind == "b" else least)]
    bounds = [_as_bound(op, each) for each in (low, high)]
    broadcast_shapes(op, *(each.shape for each in bounds))
    first, end = map(known, bounds)
    if first is not None and first.size and int(first.min()) < least:
        raise ValueError(f"{op}: low is out of bounds for {dtype} ({first.min()})")
    if end is not None and end.size and int(end.max()) > most + (not endpoint):
        raise ValueError(f"{op}: high is out of bounds for {dtype} ({end.max()})")
    if first is not None and end is not None and np.any(first > end if endpoint else first >= end):
        relation = "at most" if endpoint else "below"
        raise ValueError(f"{op}: low must be {relation} high (low {first}, high {end})")
    if first is None or end is None:
        lower, upper = (x if isinstance(x, Array) else x.tolist() for x in bounds)

        def is_invalid(_: Array) -> Array:
            outside = less(lower, least) | greater(upper, most + (not endpoint))
            return (greater if endpoint else greater_equal)(lower, upper) | outside

        message = f"{op}: low must be below high, and both within the bounds of {dtype}"
        hidden = int(first is not None)
        bounds[hidden] = checked(bounds[hidden], is_invalid, message)
    return [each if isinstance(each, Array) else _wrapped(each, dtype, device) for each in bounds]


@functools.cache
def _range_of(dtype: DType) -> tuple[int, int]:
    return (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)


def truncated(value: Any) -> object:
    """A bound of `randint`, with its floats rounded toward zero."""
    if isinstance(value, Array):
        is_float = _dtypes.is_floating(value.dtype)
        return astype(value, value.device._default_int) if is_float else value
    is_float = not isinstance(value, int) and _dtypes.is_floating(as_numpy(value).dtype)
    return _WHOLE(as_numpy(value, object)) if is_float else value


def _as_bound(op: str, value: object) -> Array | NDArray[Any]:
    """A device array, or exact integers on the host. Whole floats, such as 1e6, are integers."""
    refuse_masked(value)
    if isinstance(value, (Array, np.ndarray)) and value.dtype.kind in "biu":
        return value
    if isinstance(value, Array):
        raise TypeError(f"{op}: the bounds must be integers, not {value.dtype}")
    given = np.asarray(value, object)
    if isinstance(value, int):
        return given
    whole = np.array([int(each) for each in given.flat], object).reshape(given.shape)
    if np.any(whole != given):
        raise TypeError(f"{op}: the bounds must be integers, not {value!r}")
    return whole


def _wrapped(bound: NDArray[Any], dtype: DType, device: Device) -> Operand:
    if bound.dtype == object:
        bound = np.asarray(bound % 2**64, np.uint64)
    wrapped: Any = bound.astype(dtype if dtype.kind != "b" else _dtypes.uint8)
    return upload(wrapped, device) if wrapped.ndim else wrapped[()]


def holds_objects(x: object) -> bool:
    """Whether it is a NumPy array of strings or of other things that no device array holds."""
    return type(x) is np.ndarray and x.dtype.kind not in "biufc" and x.dtype != _dtypes.bfloat16


def population(a: Any, device: Device) -> int | Array | NDArray[Any]:
    """What is sampled or permuted: a number of indices, an array, or objects on the host."""
    if isinstance(a, (int, np.integer)):
        return int(a)
    if isinstance(a, (Array, np.ndarray)) and a.ndim == 0 and a.dtype.kind in "iu":
        return int(a if isinstance(a, Array) else as_numpy(a))
    try:
        return as_array(a, device)
    except TypeError:
        if holds_objects(objects := as_numpy(a)):
            return objects
        raise


def probabilities(p: object, device: Device, population: int, distinct: int) -> Array:
    """`choice`'s probabilities, at least `distinct` of which must be above zero.

    They are float32, unless a distinct sample may come down to entries that only float64 holds.
    """
    given = p if isinstance(p, Array) else as_numpy(p)
    if _dtypes.category_of(given.dtype) not in "biuf":
        raise TypeError(f"choice: p must be real, not {given.dtype}")
    if given.shape != (population,):
        raise ValueError(f"choice: p must have shape ({population},), not {given.shape}")
    is_wide = distinct and given.dtype == _dtypes.float64
    dtype = device._widest_float if is_wide else _dtypes.float32
    stored = given.dtype if given.dtype in _dtypes.NARROW else _dtypes.float32
    tolerance = math.sqrt(_dtypes.limits_of(stored).eps)
    if (host := known(given)) is not None:
        if not (host >= 0).all():
            raise ValueError("choice: p has entries that are negative or NaN")
        total = host.sum(dtype=np.float64)
        if not abs(total - 1) <= tolerance:
            raise ValueError(f"choice: p must sum to 1, not to {total}")
        if (possible := np.count_nonzero(host.astype(dtype))) < distinct:
            raise ValueError(f"choice: p has {possible} entries above 0, fewer than {distinct}")
    if isinstance(given, Array):

        def is_invalid(x: Array) -> Array:
            is_whole = abs(reductions.sum(x) - 1) <= tolerance
            return ~(reductions.all(x >= 0) & is_whole) | (reductions.count_nonzero(x) < distinct)

        message = "choice: p must sum to 1, with no entry below 0 and enough above it"
        return checked(astype(given, dtype, copy=False), is_invalid, message)
    return upload(host_array(given, dtype, device), device)
