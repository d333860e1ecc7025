"""The ranges of lengths that share a trace, and so the sizes to which arrays are padded."""

from typing import Any

from vkops._layout import View
from vkops._symbolic import TracedInt, as_index, is_symbolic, polynomials

# Lengths from 2 up to this share a bucket. Each later one ends at the next power of two.
FIRST_BOUND = 16


def bucketed(length: Any) -> int:
    """A length, with the trace guarded to its bucket. 0 and 1 broadcast, so each is static."""
    if type(length) is not TracedInt:
        return int(length)
    if length < 2:
        return int(length == 1)
    # Bucket a multiple, such as the size of n rows, as n itself.
    unit = abs(polynomials.factored(length.polynomial)[0])
    low, high = (end // unit for end in length.interval)
    if high > max(2 * FIRST_BOUND, 4 * low):
        bound = max(FIRST_BOUND, 1 << (length.sample // unit - 1).bit_length())
        least = 0 if bound == FIRST_BOUND else bound // 2 + 1
        is_within = least * unit <= length < (bound + 1) * unit
        assert is_within
    settled: int = as_index(length)
    return settled


def bound_of(length: Any) -> int:
    """The size to which an axis is padded. More guards may lower it, and never raise it."""
    bound: int = length.interval[1] if type(length) is TracedInt else length
    return bound


def settled(view: View) -> View:
    """The view with each length in a bucket, and with plain integers where the guards allow."""
    shape = tuple(map(bucketed, view.shape))
    is_empty = 0 in shape
    strides = [
        0 if is_symbolic([stride]) and (is_empty or size == 1) else as_index(stride)
        for size, stride in zip(shape, view.strides, strict=True)
    ]
    if is_empty:
        return View(view.dtype, shape, tuple(strides))
    return View(view.dtype, shape, tuple(strides), as_index(view.offset))
