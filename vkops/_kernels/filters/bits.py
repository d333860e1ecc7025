"""Binary morphology on images with 32 cells in a word, as in shaders/filters/bits.glsl."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from vkops import _dtypes
from vkops._core.expression import cast
from vkops._core.indexer import divisor
from vkops._core.plan import Plan, fresh
from vkops._core.primitive import Primitive
from vkops._kernels.elementwise.mapping import as_contiguous
from vkops._kernels.filters.stencil import Stencil
from vkops._kernels.window.geometry import still
from vkops._layout import ALIGNMENT, Shape, View, ceil_div, contiguous_strides
from vkops._runtime.device import Device
from vkops._runtime.kernel import workgroup_of

WORD = 32
# An invocation of unpack_bits.comp writes BLOCKS blocks of UNPACKED cells.
UNPACKED = 16
BLOCKS = 4
# The most words that an invocation of erode_bits.comp makes. A row of PADDED_WORDS or more is
# padded to a multiple of that.
MAX_RUN = 4
PADDED_WORDS = 8
# The most spans in one launch's table.
MAX_SPANS = 256


def row_width(shape: Shape, window: Shape) -> int:
    """The cells in a packed row: the last axis with several taps, and the axes after it."""
    last = max((axis for axis, taps in enumerate(window) if taps > 1), default=0)
    return math.prod(shape[last:])


def _all_bits(value: bool) -> int:
    return (value << WORD) - value


def _words(device: Device, x: View, width: int, border: bool) -> View:
    words = ceil_div(width, WORD)
    if words >= PADDED_WORDS:
        words += -words % MAX_RUN
    return fresh((x.size // width, words), _dtypes.uint32)


def _cells(device: Device, bits: View, shape: Shape) -> View:
    return fresh(shape, _dtypes.bool_)


def _eroded(device: Device, bits: View, *mask: View, **_: object) -> View:
    return fresh(bits.shape, bits.dtype)


def pack(plan: Plan, x: View, width: int, border: bool) -> View:
    """Rows of `width` cells as rows of words, with a bit set for each cell that is not zero."""
    result = plan.allocate(_words(plan.device, x, width, border))
    plan.launch(
        "filters/pack_bits",
        ceil_div(result.size, workgroup_of("filters/pack_bits", plan.device)),
        x=as_contiguous(plan, x if x.dtype.itemsize == 1 else cast(x, _dtypes.bool_), ALIGNMENT),
        result=result,
        words=divisor(result.shape[1]),
        width=width,
        count=result.size,
        border=_all_bits(border),
    )
    return result


def _unpack(plan: Plan, bits: View, shape: Shape) -> View:
    result = plan.allocate(_cells(plan.device, bits, shape))
    plan.launch(
        "filters/unpack_bits",
        ceil_div(result.size, UNPACKED * BLOCKS * workgroup_of("filters/unpack_bits", plan.device)),
        BLOCKS=BLOCKS,
        x=bits,
        result=result,
        width=divisor(result.size // bits.shape[0]),
        words=bits.shape[1],
        count=result.size,
    )
    return result


def _erode(
    plan: Plan,
    bits: View,
    mask: View | None = None,
    *,
    shape: Shape,
    stencil: Stencil,
    border: bool,
    invert: bool,
) -> View:
    """Erode the bits of an array of `shape`, or with `invert` erode their complement."""
    result, width = plan.allocate(_eroded(plan.device, bits)), row_width(shape, stencil.shape)
    slides = list(stencil.slides(shape))
    if slides and slides[-1].taps == 1:
        slides.pop()
    columns = slides.pop() if slides else still(1)
    outer = slides or [still(1)]
    strides = contiguous_strides((*(axis.size for axis in outer), bits.shape[1]))[:-1]
    present = stencil.present().reshape(*(axis.taps for axis in outer), columns.taps)

    spans, step = [], width // columns.size
    for place in np.ndindex(present.shape[:-1]):
        offsets = [axis.origin + tap for axis, tap in zip(outer, place, strict=True)]
        # A tap a whole axis away sees only the border, however far it is.
        near = [min(max(n, -axis.size), axis.size) for axis, n in zip(outer, offsets, strict=True)]
        distance = sum(n * stride for n, stride in zip(near, strides, strict=True))
        for first, taps in _spans(present[place], WORD if step == 1 else 1):
            column = min(max((columns.origin + first) * step, -width - WORD), width)
            spans.append([distance + column // WORD, column, taps, *near[::-1]])

    run = math.gcd(bits.shape[1], MAX_RUN)
    for first in range(0, max(len(spans), 1), MAX_SPANS):
        piece = spans[first : first + MAX_SPANS]
        plan.launch(
            "filters/erode_bits",
            ceil_div(result.size, run * workgroup_of("filters/erode_bits", plan.device)),
            work=result.size * len(piece) * 8,
            RANK=len(outer),
            RUN=run,
            x=bits,
            mask=mask,
            result=result,
            sizes={"size": [divisor(axis.size) for axis in reversed(outer)]},
            spans={"field": np.array(piece, np.int64).astype(np.int32).ravel().tolist() or [0]},
            words=divisor(bits.shape[1]),
            width=width,
            count=result.size,
            span_count=len(piece),
            border=_all_bits(border),
            invert=_all_bits(invert),
            masked=mask is not None,
            resume=first > 0,
        )
    return result


def _spans(row: NDArray[np.bool_], most: int) -> Iterator[tuple[int, int]]:
    """The first tap and the length of each stretch of taps, in pieces of at most `most`."""
    edges = np.flatnonzero(np.diff(row, prepend=False, append=False))
    for begin, end in edges.reshape(-1, 2).tolist():
        for first in range(begin, end, most):
            yield first, min(most, end - first)


PACK_BITS = Primitive("ndimage_pack_bits", pack, infer=_words, vjp=None)
UNPACK_BITS = Primitive("ndimage_unpack_bits", _unpack, infer=_cells, vjp=None)
ERODE_BITS = Primitive("ndimage_erode_bits", _erode, infer=_eroded, vjp=None)
