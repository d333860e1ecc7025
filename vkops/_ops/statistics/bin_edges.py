"""The edges of a histogram's bins, from what users pass as `bins` and `range`."""

import functools
import math
import operator
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from vkops import _dtypes
from vkops._array import Array, as_numpy
from vkops._core.operands import as_arrays, as_scalar, read_for_shape
from vkops._default_dtype import rule_of
from vkops._dtypes import DType
from vkops._kernels.indexing.bins import EVEN_EDGES
from vkops._kernels.indexing.extremes import EXTREMES
from vkops._kernels.reduce.checking import CHECK_VALUES
from vkops._layout import check_limits
from vkops._ops.arguments import holds_device_values
from vkops._ops.creation import asarray
from vkops._ops.joining import stack
from vkops._ops.manipulation import reshape
from vkops._promotion import Rule
from vkops._tracing import TracedFloat, is_tracing

# Even edges that are this many units in the last place apart are sure to differ.
SAFE_STEP = 8
_UNKNOWN = (Array, TracedFloat)


# The outer edges: the data's extremes in one array, or two numbers or 0-d arrays.
Span: TypeAlias = Array | tuple[Any, Any]


class Edges(NamedTuple):
    """A histogram's edges.

    Attributes:
        values: They themselves.
        span: For equal bins, what they were made from. `confirm` must then be called.
        distinct: Whether none may equal the next.
        even: Whether they are that, and evenly spaced to the precision of their dtype.
    """

    values: Array
    span: Span | None = None
    distinct: bool = False
    even: bool = False

    def confirm(self, op: str) -> Array:
        """The values, or a ValueError if the span does not allow them.

        It may wait, so it is best called after the kernels that read them, which are safe with any.
        """
        if self.span is None or is_tracing() or _surely_ascend(op, self.values, self.span):
            return self.values
        return _ascending(op, self.values, self.distinct)


def span_of(op: str, x: Array, limits: Any) -> Span:
    """The `range` that was given, or else that of the values."""
    if limits is None:
        return EXTREMES(x) if x.size else (0, 1)
    first, last = map(_scalar, limits)
    return _checked(op, first, last) if _is_known((first, last)) else (first, last)


def _is_known(span: Span) -> bool:
    """Whether the host has both ends, which are then finite and in order."""
    return not (isinstance(span, Array) or any(isinstance(end, _UNKNOWN) for end in span))


def on_host(op: str, span: Span) -> tuple[Any, Any]:
    """The ends as numbers that are finite and ascend. Those from the device keep their dtype."""
    if isinstance(span, Array):
        return _checked(op, *read_for_shape(span, op))
    return span if _is_known(span) else _checked(op, *(_number(op, end) for end in span))


def _scalar(end: Any) -> Any:
    if isinstance(end, Array):
        return reshape(end.detach(), ())
    return end.reshape(())[()] if isinstance(end, np.ndarray) else end


def _number(op: str, end: Any) -> Any:
    if isinstance(end, Array):
        return read_for_shape(end, op)[()]
    return float(end) if isinstance(end, TracedFloat) else end


def _checked(op: str, first: Any, last: Any) -> tuple[Any, Any]:
    if not (math.isfinite(first) and math.isfinite(last)):
        raise ValueError(f"{op}: the range [{first}, {last}] is not finite")
    if first > last:
        raise ValueError(f"{op}: the range [{first}, {last}] must not descend")
    if first != last:
        return first, last
    half = _dtypes.bfloat16.type(0.5) if type(first) is _dtypes.bfloat16.type else 0.5
    return first - half, last + half


def _as_count(op: str, bins: Any) -> int:
    """`bins`, where it is a number."""
    try:
        count = operator.index(bins)
    except TypeError:
        raise TypeError(f"{op}: bins must be an integer or an array, not {bins!r}") from None
    if count < 1:
        raise ValueError(f"{op}: bins must be positive, not {count}")
    check_limits((count + 1,))
    return count


def equal_bins(op: str, x: Array, span: Span, bins: Any, *, alone: bool = True) -> Edges:
    """NumPy's edges, to the last bit.

    `alone`, as for `histogram`, they are distinct and have a dtype that holds the values. As one
    axis of `histogramdd`, they may repeat and have the dtype of the span.
    """
    count, computed, rule = _as_count(op, bins), spacing_dtype(x, span), rule_of(x.device)
    ends: list[Any]
    kinds: list[_dtypes.Promotable]
    if isinstance(span, Array):
        ends, kinds = [span], [x.dtype]
    else:
        # One of the values is as precise as they are, under any rule.
        kinds = [x.dtype if type(e) is x.dtype.type else rule.of_scalar(e) or e.dtype for e in span]
        if _is_known(span):
            ends = [as_scalar(end, computed) for end in span]
        else:
            ends = [stack([asarray(end, computed, device=x.device) for end in span])]
    dtype = _edge_dtype(rule, *kinds, *([x.dtype] if alone else []))
    values = EVEN_EDGES(*ends, bins=count, computed=computed, dtype=dtype, device=x.device)
    if is_tracing() and not (_is_known(span) and _surely_ascend(op, values, span)):
        values = _ascending(op, values, alone)
    return Edges(values, span, alone, even=alone and _dtypes.can_cast(dtype, computed))


def _surely_ascend(op: str, edges: Array, span: Span) -> bool:
    first, last = map(float, on_host(op, span))
    dtypes = {edges.dtype, spacing_dtype(edges, span)}
    return all(_is_roomy(first, last, edges.size - 1, dtype) for dtype in dtypes)


def _ascending(op: str, edges: Array, distinct: bool) -> Array:
    ascends = edges[:-1] < edges[1:] if distinct else edges[:-1] <= edges[1:]
    message = (
        f"{op}: the range is not finite, descends, "
        f"or has no room for {edges.size - 1} bins of {edges.dtype}"
    )
    return refusing(~ascends, edges, message)


@functools.lru_cache(maxsize=256, typed=True)
def _edge_dtype(rule: Rule, *promotables: _dtypes.Promotable) -> DType:
    return rule.result_type(*promotables, float)


def spacing_dtype(x: Array, span: Span) -> DType:
    """The float in which NumPy spaces edges, as far as the device of `x` allows."""
    ends = [span] if isinstance(span, Array) else span
    typed = (end.dtype for end in ends if isinstance(end, (Array, np.generic)))
    return _common_float(x.device._widest_float, *typed)


@functools.lru_cache(maxsize=256)
def _common_float(widest: DType, *typed: DType) -> DType:
    dtype = functools.reduce(_dtypes.numpy_promote_types, typed, _dtypes.bool_)
    if not _dtypes.is_floating(dtype) or dtype.itemsize > widest.itemsize:
        return widest
    return _dtypes.float32 if dtype == _dtypes.bfloat16 else dtype


def _is_roomy(first: float, last: float, bins: int, dtype: DType) -> bool:
    limits, size = _dtypes.limits_of(dtype), max(-first, last)
    least = SAFE_STEP * max(limits.eps * size, limits.smallest_normal)
    return (last - first) / bins > least and max(2 * size, bins) < limits.max


def as_vector(op: str, bins: Any, x: Array) -> Any:
    """Edges as an array, which stays on the host if it is there, so that checks need not wait."""
    edges = as_arrays(x, bins)[1] if holds_device_values(bins) else as_numpy(bins)
    if edges.ndim != 1:
        raise ValueError(f"{op}: bins must have one dimension, not shape {edges.shape}")
    if edges.dtype.kind == "c":
        raise TypeError(f"{op}: bins must be real, not {edges.dtype}")
    return edges


def given_edges(op: str, x: Array, bins: Any) -> Edges:
    """`bins`, where it is the edges."""
    edges = as_vector(op, bins, x)
    uploaded = edges if isinstance(edges, Array) else as_arrays(x, bins)[1]
    return Edges(refusing(edges[:-1] > edges[1:], uploaded, f"{op}: bins must not descend"))


def refusing(failed: Any, x: Array, message: str) -> Array:
    """`x`, or a ValueError if any of `failed` is true. Under jit, the next read-back raises it."""
    if isinstance(failed, Array) and is_tracing():
        return CHECK_VALUES(failed, x, message=message) if failed.size else x
    if failed.any():
        raise ValueError(message)
    return x
