"""A box of the full convolution of two arrays, by FFTs: whole, in blocks, or exactly in limbs."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from vkops import _dtypes
from vkops._array import Array
from vkops._jit import jit
from vkops._layout import MAX_BYTES, Shape, ceil_div
from vkops._ops.data_types import astype
from vkops._ops.elementwise.rounding import rint
from vkops._ops.manipulation import slice_along
from vkops._ops.padding import pad
from vkops._ops.ranges import arange
from vkops.fft import fftn, ifftn, irfftn, next_fast_len, rfftn
from vkops.lib.stride_tricks import as_strided

# A block is at least so many times as long as the filter, and has at least so many points.
BLOCK_PER_TAP = 4
MIN_BLOCK = 256
# Up to this length, blocks would save no more passes through memory than they add.
MAX_WHOLE = 8192
# An FFT convolution errs by less than 2**ERROR_BITS / 2 roundings of the product of its operands'
# 2-norms, at any length that an array can have (Percival, 2003).
ERROR_BITS = 10


class Cut(NamedTuple):
    """The part of the full convolution that is wanted, along one axis."""

    start: int
    size: int


class _Blocks(NamedTuple):
    """The transforms along one axis, and the results that each gives; 0 if it takes the whole."""

    length: int
    number: int = 1
    hop: int = 0


def _blocks(x: Shape, v: Shape, cuts: Mapping[int, Cut]) -> dict[int, _Blocks]:
    found = {}
    for axis, (start, size) in sorted(cuts.items()):
        # What wraps around in a cyclic convolution need only miss the part that is wanted.
        least = max(start + size, x[axis] + v[axis] - 1 - start)
        block = max(1 << (BLOCK_PER_TAP * v[axis] - 1).bit_length(), MIN_BLOCK)
        if least > max(MAX_WHOLE, 2 * block):
            hop = block - v[axis] + 1
            found[axis] = _Blocks(block, ceil_div(size, hop), hop)
        else:
            found[axis] = _Blocks(2 * next_fast_len(ceil_div(least, 2), real=True))
    return found


def transformed_points(x: Shape, v: Shape, cuts: Mapping[int, Cut]) -> int:
    """The points that `by_fft` transforms back, for operands that it convolves along every axis."""
    x, v = sorted((x, v), key=math.prod, reverse=True)
    return math.prod(each.number * each.length for each in _blocks(x, v, cuts).values())


@jit
def by_fft(x: Array, v: Array, cuts: Mapping[int, Cut]) -> Array:
    """The convolution along the axes in `cuts`, of single or double precision. Others broadcast.

    Along an axis on which one operand is far the longer, it goes in blocks (overlap-save).
    """
    if math.prod(x.shape[axis] for axis in cuts) < math.prod(v.shape[axis] for axis in cuts):
        x, v = v, x
    blocks = _blocks(x.shape, v.shape, cuts)
    split = {axis: each for axis, each in blocks.items() if each.hop}
    # Each axis becomes two: of the blocks, and within one.
    x = _in_blocks(x, cuts, split) if split else x[(None, slice(None)) * x.ndim]
    v = v[(None, slice(None)) * v.ndim]
    lengths, axes = [each.length for each in blocks.values()], [2 * axis + 1 for axis in blocks]
    forward, back = (fftn, ifftn) if "c" in (x.dtype.kind, v.dtype.kind) else (rfftn, irfftn)
    result = back(forward(x, lengths, axes) * forward(v, lengths, axes), lengths, axes)
    for axis, (start, size) in cuts.items():
        kept = (v.shape[2 * axis + 1] - 1, None) if axis in split else (start, start + size)
        result = slice_along(result, 2 * axis + 1, *kept)
    sizes = zip(result.shape[::2], result.shape[1::2], strict=True)
    result = result.reshape([number * size for number, size in sizes])
    for axis in split:
        result = slice_along(result, axis, 0, cuts[axis].size)
    return result if result._view.is_contiguous else result.copy()


def _in_blocks(x: Array, cuts: Mapping[int, Cut], blocks: Mapping[int, _Blocks]) -> Array:
    """Overlapping blocks, each of which starts as far before its results as the filter reaches."""
    widths = [(0, 0)] * x.ndim
    for axis, (length, number, hop) in blocks.items():
        first, end = cuts[axis].start + hop - length, cuts[axis].start + number * hop
        widths[axis] = max(-first, 0), max(end - x.shape[axis], 0)
        x = slice_along(x, axis, max(first, 0), end)
    x = pad(x, widths)
    shape: list[int] = []
    strides: list[int] = []
    for axis, (size, stride) in enumerate(zip(x.shape, x.strides, strict=True)):
        length, number, hop = blocks.get(axis, _Blocks(size))
        shape += number, length
        strides += hop * stride, stride
    return as_strided(x, shape, strides)


def limbs_for(x: Array, v: Array, cuts: Mapping[int, Cut], dtype: _dtypes.DType) -> int:
    """The pieces into which integers must be cut for `exactly` to round right; 0 if none do."""
    if not _dtypes.features_of(_dtypes.int64, _dtypes.float64) <= x.device._usable:
        return 0
    bits = 1 if dtype.kind == "b" else 8 * dtype.itemsize
    room = _dtypes.limits_of(_dtypes.float64).digits - ERROR_BITS - math.log2(x.size * v.size) / 2
    enough = (n for n in range(1, bits + 1) if 2 * ceil_div(bits, n) + math.log2(n) <= room)
    limbs = next(enough, 0)
    # The spectrum has up to twice as many limbs, rounded up to a fast length, and a Nyquist term.
    spectrum = 8 * transformed_points(x.shape, v.shape, cuts) * (4 * limbs - 2)
    return limbs if spectrum <= MAX_BYTES else 0


@jit
def exactly(x: Array, v: Array, cuts: Mapping[int, Cut], dtype: _dtypes.DType, limbs: int) -> Array:
    """`by_fft` for bools or integers, which wrap in `dtype`.

    Their limbs lie along one more axis, along which a convolution is a long multiplication.
    """
    if limbs == 1:
        sums = rint(by_fft(astype(x, _dtypes.float64), astype(v, _dtypes.float64), cuts))
        return astype(astype(sums, _dtypes.int64), dtype, copy=False)
    width = ceil_div(8 * dtype.itemsize, limbs)
    shifts = arange(0, limbs * width, width, dtype=_dtypes.int64, device=x.device)
    shifts = shifts.reshape((-1, *[1] * x.ndim))
    x, v = (
        astype(astype(each, _dtypes.int64, copy=False) >> shifts & 2**width - 1, _dtypes.float64)
        for each in (x, v)
    )
    sums = rint(by_fft(x, v, {0: Cut(0, limbs)} | {axis + 1: cut for axis, cut in cuts.items()}))
    return astype((astype(sums, _dtypes.int64) << shifts).sum(0), dtype, copy=False)
