"""The extreme and the middle values of labelled regions, and where the extremes are."""

from collections.abc import Sequence
from typing import Any, TypeAlias

from vkops import _dtypes
from vkops._array import Array, ArrayLike
from vkops._kernels.reduce.checking import CHECK_VALUES
from vkops._layout import contiguous_strides
from vkops._ops.creation import asarray, zeros
from vkops._ops.data_types import astype
from vkops._ops.elementwise.choice import where
from vkops._ops.elementwise.representation import isnan
from vkops._ops.joining import concat
from vkops._ops.ranges import arange
from vkops._ops.sorting import order_by, real_keys
from vkops._ops.statistics import order
from vkops._tracing import is_tracing
from vkops.ndimage._labelled import Extreme, OneRegion, Regions, as_many, regions_of

__all__ = ["extrema", "maximum", "maximum_position", "median", "minimum", "minimum_position"]

# One region's coordinates as a tuple, or a list of such tuples.
Positions: TypeAlias = Sequence[Any]


def minimum(
    input: ArrayLike, labels: ArrayLike | None = None, index: ArrayLike | None = None
) -> Array:
    """The least of `input` in each region, or 0 for one with no cells. See `sum_labels`."""
    x, regions = regions_of("minimum", input, labels, index)
    return _values_at(x, _places("minimum", x, regions))


def maximum(
    input: ArrayLike, labels: ArrayLike | None = None, index: ArrayLike | None = None
) -> Array:
    """The greatest of `input` in each region, or 0 for one with no cells. See `sum_labels`."""
    x, regions = regions_of("maximum", input, labels, index)
    return _values_at(x, _places("maximum", x, regions))


def minimum_position(
    input: ArrayLike, labels: ArrayLike | None = None, index: ArrayLike | None = None
) -> Positions:
    """The coordinates of `minimum`: a tuple, or for several regions a list of them."""
    x, regions = regions_of("minimum_position", input, labels, index)
    return _positions(x, _places("minimum", x, regions))


def maximum_position(
    input: ArrayLike, labels: ArrayLike | None = None, index: ArrayLike | None = None
) -> Positions:
    """The coordinates of `maximum`: a tuple, or for several regions a list of them."""
    x, regions = regions_of("maximum_position", input, labels, index)
    return _positions(x, _places("maximum", x, regions))


def extrema(
    input: ArrayLike, labels: ArrayLike | None = None, index: ArrayLike | None = None
) -> tuple[Array, Array, Positions, Positions]:
    """`minimum`, `maximum`, `minimum_position` and `maximum_position` at once."""
    x, regions = regions_of("extrema", input, labels, index)
    low, high = _places("minimum", x, regions), _places("maximum", x, regions)
    return _values_at(x, low), _values_at(x, high), _positions(x, low), _positions(x, high)


def median(
    input: ArrayLike, labels: ArrayLike | None = None, index: ArrayLike | None = None
) -> Array:
    """The median of `input` in each region, or NaN for one with no cells. See `sum_labels`."""
    x, regions = regions_of("median", input, labels, index)
    dtype = x.dtype if _dtypes.is_inexact(x.dtype) else x.device._widest_float
    if labels is None:
        return order.median(astype(x, dtype, copy=False))
    flat = x.reshape(-1)
    ranked = order_by([regions.slots.reshape(-1), *real_keys(flat.detach())], 0, _dtypes.int32)
    # A region with no cells takes one more place, past the end.
    ranked = concat([ranked, zeros(1, ranked.dtype, device=x.device)])
    many = as_many(regions)
    sizes = many.sizes()
    ends, sizes = many.wanted(sizes.cumsum(dtype=sizes.dtype)), many.wanted(sizes)

    def from_end(steps: Array | int) -> Array:
        places = where(sizes > 0, ranked[ends - steps] + 1, 0)
        return astype(_values_at(x, places), _dtypes.accumulator_of(dtype), copy=False)

    middle = (from_end(sizes // 2 + 1) + from_end((sizes + 1) // 2)) / 2
    is_number = sizes > 0 if regions is many else (sizes > 0) & ~isnan(from_end(1))
    return astype(where(is_number, middle, float("nan")), dtype)[()]


def _places(op: Extreme, x: Array, regions: Regions) -> Array:
    """1 + the flat index of each region's extreme, or 0 if it has no cells.

    As in SciPy, one region gives its first extreme, and NaN is both. Several are taken as if sorted
    stably: the minimum is the first, the maximum is the last, and NaN is the greatest.
    """
    x, is_one = x.detach(), isinstance(regions, OneRegion)
    if x.dtype.itemsize < 4:
        x = astype(x, _dtypes.float32)
    missing = isnan(x)
    skips_nan = op == "minimum" and not is_one and _dtypes.is_inexact(x.dtype)
    best = regions.extreme(op, where(missing, float("inf"), x) if skips_nan else x)
    is_best = x == regions.spread(best)
    if _dtypes.is_inexact(x.dtype) and not skips_nan:
        is_best |= missing

    def greatest(flags: Array, backwards: bool) -> Array:
        start, stop, step = (x.size, 0, -1) if backwards else (1, x.size + 1, 1)
        numbers = arange(start, stop, step, _dtypes.uint32, device=x.device).reshape(x.shape)
        found = regions.wanted(regions.extreme("maximum", where(flags, numbers, 0)))
        found = astype(found, _dtypes.int32)
        return where(found > 0, x.size - found + 1, 0) if backwards else found

    places = greatest(is_best, is_one or op == "minimum")
    if skips_nan:
        return where(places > 0, places, greatest(missing, True))
    if is_one:
        return CHECK_VALUES(places == 0, places, message=f"{op}: the region has no cells")
    return places


def _values_at(x: Array, places: Array) -> Array:
    if not x.size:
        return astype(places, x.dtype)[()]
    values = x.reshape(-1)[where(places > 0, places - 1, 0)]
    return where(places > 0, values, x.dtype.type(0))[()]


def _positions(x: Array, places: Array) -> Positions:
    """Python's integers, which a trace cannot give; there they are arrays with no axes."""
    sizes = [max(size, 1) for size in x.shape]
    radix = asarray([contiguous_strides(x.shape), sizes], places.dtype, device=x.device)
    rows = where(places > 0, places - 1, 0).reshape(-1, 1) // radix[0] % radix[1]
    positions = list(map(tuple, rows if is_tracing() else rows.tolist()))
    return positions if places.ndim else positions[0]
