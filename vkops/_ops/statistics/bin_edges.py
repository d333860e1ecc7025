"""The edges of a histogram's bins, from what users pass as `bins` and `range`."""

import functools
import math
import operator
from typing import Any, NamedTuple

import numpy as np

from vkops import _dtypes
from vkops._array import Array, as_numpy
from vkops._core.operands import as_array, as_arrays, as_scalar, read_for_shape
from vkops._default_dtype import rule_of
from vkops._dtypes import DType
from vkops._kernels.indexing.bins import EVEN_EDGES
from vkops._kernels.reduce.checking import CHECK_VALUES
from vkops._layout import check_limits
from vkops._ops.creation import asarray
from vkops._ops.joining import stack
from vkops._ops.manipulation import reshape
from vkops._tracing import TracedFloat, is_tracing

# Even edges that are this many units in the last place apart are sure to differ.
SAFE_STEP = 8


class Span(NamedTuple):
    """The outer edges: numbers or 0-d arrays. Two on the host are finite and in order."""

    first: Any
    last: Any

    @property
    def is_known(self) -> bool:
        """Whether the host has the values of both ends."""
        return not any(isinstance(end, (Array, TracedFloat)) for end in self)

    def on_host(self, op: str) -> "Span":
        """As numbers. Those from the device keep their dtype."""
        if self.is_known:
            return self
        if all(isinstance(end, Array) for end in self) and self.first.dtype == self.last.dtype:
            return _checked(op, *read_for_shape(stack(self), op))
        return _checked(op, *(_number(op, end) for end in self))

    def dtypes(self, x: Array) -> list[_dtypes.Promotable]:
        """How each end promotes."""
        rule = rule_of(x.device)
        return [rule.of_scalar(end) or end.dtype for end in self]


def span_of(op: str, x: Array, limits: Any) -> Span:
    """The `range` that was given, or else that of the values."""
    if limits is None:
        return Span(x.detach().min(), x.detach().max()) if x.size else Span(0, 1)
    first, last = map(_scalar, limits)
    return _checked(op, first, last) if Span(first, last).is_known else Span(first, last)


def _scalar(end: Any) -> Any:
    if isinstance(end, Array):
        return reshape(end.detach(), ())
    return end.reshape(())[()] if isinstance(end, np.ndarray) else end


def _number(op: str, end: Any) -> Any:
    if isinstance(end, Array):
        return read_for_shape(end, op)[()]
    return float(end) if isinstance(end, TracedFloat) else end


def _checked(op: str, first: Any, last: Any) -> Span:
    if not (math.isfinite(first) and math.isfinite(last)):
        raise ValueError(f"{op}: the range [{first}, {last}] is not finite")
    if first > last:
        raise ValueError(f"{op}: the range [{first}, {last}] must not descend")
    return Span(first - 0.5, last + 0.5) if first == last else Span(first, last)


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


def equal_bins(op: str, x: Array, span: Span, bins: Any) -> Array:
    """The edges for `histogram`, which ascend strictly, in a dtype that holds the values."""
    dtype = rule_of(x.device).result_type(x.dtype, *span.dtypes(x), float)
    return _even_edges(op, x, span, _as_count(op, bins), dtype, distinct=True)


def equal_bins_of_axis(op: str, x: Array, span: Span, bins: Any) -> Array:
    """The edges for `histogramdd`, which may repeat, in the dtype of the span."""
    dtype = rule_of(x.device).result_type(*span.dtypes(x), float)
    return _even_edges(op, x, span, _as_count(op, bins), dtype, distinct=False)


def _even_edges(op: str, x: Array, span: Span, bins: int, dtype: DType, distinct: bool) -> Array:
    """NumPy's edges of equal bins, to the last bit. With `distinct`, none may equal the next."""
    if not is_tracing():
        span = span.on_host(op)
    computed, (first, last) = _computed(span, x.device._widest_float), span
    if not span.is_known:
        first, last = (asarray(end, computed, device=x.device) for end in span)
        padding = asarray(first == last, computed) * 0.5
        edges = EVEN_EDGES(first - padding, last + padding, bins=bins, dtype=dtype)
    else:
        ends = (as_scalar(end, computed) for end in span)
        edges = EVEN_EDGES(*ends, bins=bins, dtype=dtype, device=x.device)
        if all(_is_roomy(float(first), float(last), bins, each) for each in (dtype, computed)):
            return edges
    ascends = edges[:-1] < edges[1:] if distinct else edges[:-1] <= edges[1:]
    message = f"{op}: the range is not finite, descends, or has no room for {bins} bins of {dtype}"
    return refusing(~ascends, edges, message)


def _computed(span: Span, widest: DType) -> DType:
    """The float in which NumPy spaces edges, as far as the device allows."""
    typed = [end.dtype for end in span if isinstance(end, (Array, np.generic))]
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
    on_device = isinstance(bins, (list, tuple)) and any(isinstance(each, Array) for each in bins)
    edges = as_array(bins, x.device) if on_device or isinstance(bins, Array) else as_numpy(bins)
    if edges.ndim != 1:
        raise ValueError(f"{op}: bins must have one dimension, not shape {edges.shape}")
    if edges.dtype.kind == "c":
        raise TypeError(f"{op}: bins must be real, not {edges.dtype}")
    return edges


def given_edges(op: str, x: Array, bins: Any) -> Array:
    """`bins`, where it is the edges."""
    edges = as_vector(op, bins, x)
    uploaded = as_arrays(edges if isinstance(edges, Array) else bins, x)[0]
    return refusing(edges[:-1] > edges[1:], uploaded, f"{op}: bins must not descend")


def refusing(failed: Any, x: Array, message: str) -> Array:
    """`x`, or a ValueError if any of `failed` is true. Under jit, the next read-back raises it."""
    if isinstance(failed, Array) and is_tracing():
        return CHECK_VALUES(failed, x, message=message) if failed.size else x
    if failed.any():
        raise ValueError(message)
    return x
