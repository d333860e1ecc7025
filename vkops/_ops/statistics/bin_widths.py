"""Rules that choose the width of a histogram's bins from its data.

Each takes the values, their extent and the range. Statistics come back as scalars of their own
dtypes, since a width's last bit can decide the number of bins.
"""

import math
import warnings
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from vkops import _dtypes
from vkops._array import Array
from vkops._core.operands import read_for_shape
from vkops._kernels.indexing.extremes import EXTREMES
from vkops._kernels.indexing.histogram import HISTOGRAM
from vkops._ops.joining import stack
from vkops._ops.statistics.bin_edges import equal_bins
from vkops._ops.statistics.order import percentile

Ends: TypeAlias = tuple[Any, Any]
# Stone's rule tries every number of bins up to this, or to the root of the sample's size.
MIN_TRIED = 100


def _read(statistic: Array) -> Any:
    return read_for_shape(statistic, "estimating the number of bins")[()]


def _extent(first: Any, last: Any) -> Any:
    """`last - first`, which for integers may not fit their dtype."""
    whole = all(isinstance(end, (int, np.integer)) for end in (first, last))
    return int(last) - int(first) if whole else last - first


def _sqrt(x: Array, extent: Any, span: Ends) -> Any:
    return extent / np.sqrt(x.size)


def _sturges(x: Array, extent: Any, span: Ends) -> Any:
    return extent / (np.log2(x.size) + 1)


def _rice(x: Array, extent: Any, span: Ends) -> Any:
    return extent / (2 * x.size ** (1 / 3))


def _scott(x: Array, extent: Any, span: Ends) -> Any:
    return _read(x.std()) * (24 * math.sqrt(math.pi) / x.size) ** (1 / 3)


def _doane(x: Array, extent: Any, span: Ends) -> Any:
    n = x.size
    if n <= 2 or not (deviation := x.std()):
        return 0
    skewness = _read((((x - x.mean()) / deviation) ** 3).mean())
    standard_error = np.sqrt(6 * (n - 2) / ((n + 1) * (n + 3)))
    return extent / (1 + np.log2(n) + np.log2(1 + abs(skewness) / standard_error))


def _freedman_diaconis(x: Array, extent: Any, span: Ends) -> Any:
    lower, upper = _read(percentile(x, [25, 75]))
    return 2 * (upper - lower) * x.size ** (-1 / 3)


def _auto(x: Array, extent: Any, span: Ends) -> Any:
    """The finer of two rules, of which the first may give at most 2 sqrt(n) bins."""
    robust = max(_freedman_diaconis(x, extent, span), _sqrt(x, extent, span) / 2)
    return min(robust, _sturges(x, extent, span))


def _stone(x: Array, extent: Any, span: Ends) -> Any:
    """Minimizes a leave-one-out estimate of the integrated squared error."""
    n = x.size
    if n <= 1 or extent == 0:
        return 0
    tried = np.arange(1, max(MIN_TRIED, math.isqrt(n)) + 1)
    edges = (equal_bins("histogram", x, span, bins) for bins in tried)
    shares = (
        HISTOGRAM(x, each.confirm("histogram"), bins=each.values.size - 1, even=each.even) / n
        for each in edges
    )
    squares = _read(stack([(each * each).sum() for each in shares]))
    best = int(tried[np.argmin((2 - (n + 1) * squares) / (extent / tried))])
    if best == tried[-1]:
        message = f"histogram: Stone's rule tried up to {best} bins, so more may be better"
        warnings.warn(message, RuntimeWarning, stacklevel=5)
    return extent / best


RULES: dict[str, Callable[[Array, Any, Ends], Any]] = {
    "auto": _auto,
    "doane": _doane,
    "fd": _freedman_diaconis,
    "rice": _rice,
    "scott": _scott,
    "sqrt": _sqrt,
    "stone": _stone,
    "sturges": _sturges,
}


def estimated_bins(rule: str, x: Array, span: Ends, is_given: bool) -> int:
    """The number of bins in a span on the host. Only the values in a given one have a say."""
    if is_given:
        x = x[(x >= span[0]) & (x <= span[1])]
    if not x.size:
        return 1
    if x.dtype == _dtypes.bfloat16:
        x = x.astype(_dtypes.float32)
    width = RULES[rule](x, _extent(*_read(EXTREMES(x))), span)
    if not width:
        return 1
    return int(np.ceil(_extent(*span) / (max(width, 1) if x.dtype.kind in "iu" else width)))
