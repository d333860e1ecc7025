"""`pad`, with NumPy's modes."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Literal, TypeAlias

from vkops._array import Array, ArrayLike
from vkops._core.interpreter import Operand
from vkops._core.operands import as_array, as_scalar
from vkops._dtypes import is_floating
from vkops._kernels.elementwise.assembly import ASSEMBLE, Box
from vkops._layout import as_axis, is_sequence
from vkops._ops.arguments import as_count
from vkops._ops.creation import asarray, copy
from vkops._ops.elementwise.rounding import round
from vkops._ops.joining import Span, concat, rearranged
from vkops._ops.manipulation import broadcast_to, flip, moveaxis, slice_along
from vkops._ops.ranges import linspace
from vkops._ops.statistics.moments import mean
from vkops._ops.statistics.order import median
from vkops._ops.statistics.reductions import amax, amin
from vkops._symbolic import TracedInt, as_index

__all__ = ["pad"]

# For each axis, what goes before it and what goes after it.
_Pairs: TypeAlias = Sequence[tuple[Any, Any]]

_STATISTICS: dict[str, Callable[..., Array]] = {
    "maximum": amax,
    "minimum": amin,
    "mean": mean,
    "median": median,
}
# Each mode, and the option that it takes.
_MODES = {
    "constant": "constant_values",
    "reflect": "reflect_type",
    "symmetric": "reflect_type",
    "linear_ramp": "end_values",
    **dict.fromkeys(("edge", "wrap", "empty")),
    **dict.fromkeys(_STATISTICS, "stat_length"),
}


def pad(
    array: ArrayLike,
    pad_width: ArrayLike | Mapping[int, ArrayLike],
    mode: str | Callable[..., object] = "constant",
    *,
    constant_values: ArrayLike | None = None,
    reflect_type: Literal["even", "odd"] | None = None,
    end_values: ArrayLike | None = None,
    stat_length: ArrayLike | None = None,
    **kwargs: Any,
) -> Array:
    """A copy of `array` with more elements at the ends of its axes.

    Args:
        array: What to pad.
        pad_width: How many to add: one number, a pair (before, after), a pair for each axis, or a
            dict from axes to numbers or pairs. The options below take the first three forms too.
        mode: "constant", "edge", "reflect" (about the last element), "symmetric" (about the edge),
            "wrap", "linear_ramp", "maximum", "minimum", "mean", "median" or "empty". Or a function
            `mode(line, (before, after), axis, kwargs)`, which is called for each line along each
            axis of the result, and fills in the zeros at its ends.
        constant_values: What "constant" pads with; 0 by default.
        reflect_type: "odd" also mirrors the values, about that of the last element.
        end_values: Where "linear_ramp" ends; 0 by default.
        stat_length: How many elements at each end a statistic covers; all by default.
        **kwargs: The options for a function.
    """
    x = as_array(array)
    options = {
        "constant_values": constant_values,
        "reflect_type": reflect_type,
        "end_values": end_values,
        "stat_length": stat_length,
    }
    kwargs |= {name: value for name, value in options.items() if value is not None}
    if callable(mode):
        return _by_function(x, _widths(pad_width, x.ndim), mode, kwargs)
    if mode not in _MODES:
        raise ValueError(f"pad: mode must be one of {', '.join(_MODES)}, not {mode!r}")
    for name in kwargs:
        if name != _MODES[mode]:
            raise ValueError(f"pad: mode {mode!r} does not take {name}")
    if reflect_type not in (None, "even", "odd"):
        raise ValueError(f"pad: reflect_type must be 'even' or 'odd', not {reflect_type!r}")
    widths = _widths(pad_width, x.ndim)
    if not any(map(any, widths)):
        return copy(x)
    if mode in ("constant", "empty"):
        values = 0 if constant_values is None else constant_values
        return _constant(x, widths, _pairs(values, x.ndim, "constant_values"))
    for axis, width in enumerate(widths):
        if any(width) and x.shape[axis] == 0:
            raise ValueError(f"pad: mode {mode!r} cannot extend empty axis {axis} of {x.shape}")
    if mode == "linear_ramp":
        ends = _pairs(0 if end_values is None else end_values, x.ndim, "end_values")
        return _computed(x, widths, ends, _ramp)
    if mode in _STATISTICS:
        lengths = _pairs(stat_length, x.ndim, "stat_length")
        return _computed(x, widths, lengths, lambda *args: _statistic(mode, *args))
    if reflect_type == "odd":
        return _odd(x, widths, mode)
    for spans in _rounds(x.shape, widths, mode):
        x = rearranged(x, spans)
    return x


def _pairs(value: Any, ndim: int, name: str) -> _Pairs:
    if not is_sequence(value):
        return [(value, value)] * ndim
    rows = list(value) if len(value) and is_sequence(value[0]) else [value]
    if len(rows) not in (1, ndim) or any(
        not is_sequence(row) or len(row) not in (1, 2) or any(map(is_sequence, row)) for row in rows
    ):
        raise ValueError(f"pad: {name} must be a number, a pair or {ndim} pairs, not {value}")
    return [(row[0], row[-1]) for row in rows] * (ndim // len(rows))


def _widths(pad_width: Any, ndim: int) -> _Pairs:
    if isinstance(pad_width, Mapping):
        given = {as_axis(axis, ndim, "pad"): width for axis, width in pad_width.items()}
        pad_width = [_pairs(given.get(axis, 0), 1, "pad_width")[0] for axis in range(ndim)]
    pairs = _pairs(pad_width, ndim, "pad_width")
    return [(_width(before), _width(after)) for before, after in pairs]


def _width(value: Any) -> int:
    is_dynamic = type(value) is TracedInt and value >= 0
    width: int = as_index(value) if is_dynamic else as_count("pad", "pad_width", value)
    return width


def _constant(x: Array, widths: _Pairs, values: _Pairs) -> Array:
    """`x` in the middle, and two slabs for each axis. The corners go to the later axis."""
    inner = [(before, size) for size, (before, _) in zip(x.shape, widths, strict=True)]
    shape = tuple(size + sum(width) for size, width in zip(x.shape, widths, strict=True))
    pieces: list[Operand] = [x]
    boxes: list[Box] = [tuple(inner)]
    for axis, (before, after) in enumerate(widths):
        sides = ((0, before), (shape[axis] - after, after))
        for side, value in zip(sides, values[axis], strict=True):
            if side[1]:
                pieces.append(value if isinstance(value, Array) else as_scalar(value, x.dtype))
                boxes.append((*((0, size) for size in shape[:axis]), side, *inner[axis + 1 :]))
    return ASSEMBLE(*pieces, boxes=tuple(boxes), shape=shape, dtype=x.dtype)


def _by_function(x: Array, widths: _Pairs, fill: Callable[..., object], options: Any) -> Array:
    padded = pad(x, widths)
    for axis, width in enumerate(widths):
        lines = moveaxis(padded, axis, -1)
        for index in itertools.product(*map(range, lines.shape[:-1])):
            fill(lines[index], width, axis, options)
    return padded


def _rounds(shape: Sequence[int], widths: _Pairs, mode: str) -> Iterator[dict[int, list[Span]]]:
    """The spans that extend the axes. Padding wider than an axis grows in several rounds."""
    sizes, left = list(shape), list(widths)
    while any(map(any, left)):
        spans = {}
        for axis, (before, after) in enumerate(left):
            if before or after:
                spans[axis] = head, _, tail = _spans(mode, shape[axis], sizes[axis], before, after)
                left[axis] = (before - head[1], after - tail[1])
                sizes[axis] += head[1] + tail[1]
        yield spans


def _spans(mode: str, original: int, size: int, before: int, after: int) -> list[Span]:
    """As much as one round can add to an axis that has grown from `original` to `size`."""
    whole = (slice(None), size)
    if mode == "edge" or original == 1:
        return [(slice(1), before), whole, (slice(-1, None), after)]
    skip = int(mode == "reflect")
    # Whole copies of the original, so that the next round starts at one of its edges.
    reach = size - skip - (size - skip) % (original - skip)
    before, after = min(before, reach), min(after, reach)
    if mode == "wrap":
        head, tail = slice(reach - before, reach), slice(size - reach, size - reach + after)
    else:
        head = slice(before + skip - 1, 0 if skip else None, -1)
        tail = slice(-1 - skip, -1 - skip - after, -1)
    return [(head, before), whole, (tail, after)]


def _odd(x: Array, widths: _Pairs, mode: str) -> Array:
    for axis, width in enumerate(widths):
        only = [width if each == axis else (0, 0) for each in range(x.ndim)]
        for spans in _rounds(x.shape, only, mode):
            if x.shape[axis] == 1:
                x = rearranged(x, spans)
                continue
            (head, before), _, (tail, after) = spans[axis]
            lead = (slice(None),) * axis
            first, last = slice_along(x, axis, 0, 1), slice_along(x, axis, -1, None)
            heads = [2 * first - x[(*lead, head)]] if before else []
            tails = [2 * last - x[(*lead, tail)]] if after else []
            x = concat([*heads, x, *tails], axis, dtype=x.dtype, casting="unsafe")
    return x


def _computed(x: Array, widths: _Pairs, options: _Pairs, border: Callable[..., Array]) -> Array:
    """Pads axis by axis with `border(x, axis, width, option)`, which goes before `x`."""
    for axis, ((before, after), (first, last)) in enumerate(zip(widths, options, strict=True)):
        heads = [border(x, axis, before, first)] if before else []
        tails = [flip(border(flip(x, axis), axis, after, last), axis)] if after else []
        x = concat([*heads, x, *tails], axis, dtype=x.dtype) if before or after else x
    return x


def _ramp(x: Array, axis: int, width: int, end: Any) -> Array:
    edge = moveaxis(x, axis, 0)[0]
    return moveaxis(linspace(end, edge, width, endpoint=False, dtype=x.dtype), 0, axis)


def _statistic(mode: str, x: Array, axis: int, width: int, length: int | None) -> Array:
    if length is not None and length < 1:
        raise ValueError(f"pad: stat_length must be at least 1, not {length}")
    value = _STATISTICS[mode](slice_along(x, axis, 0, length), axis, keepdims=True)
    if x.dtype.kind in "iu" and is_floating(value.dtype):
        value = round(value)
    return broadcast_to(asarray(value, x.dtype), (*x.shape[:axis], width, *x.shape[axis + 1 :]))
