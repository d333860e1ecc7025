"""The geometry of sliding windows: how many there are on an axis, and where their taps fall."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from vkops._layout import MAX_SIZE, ceil_div

# The most taps that one launch visits for a window, which bounds the kernels' loops.
MAX_TAPS = 4096


class Slide(NamedTuple):
    """Windows along `size` cells. Window w has tap t at `origin + w*stride + t*dilation`.

    The transpose of a strided slide is polyphase: `period` slides, its phases, whose windows
    interleave, and each of which takes every `tap_step`-th tap. See shaders/window/phases.glsl.
    """

    size: int
    windows: int
    taps: int = 1
    origin: int = 0
    stride: int = 1
    dilation: int = 1
    period: int = 1
    tap_step: int = 1

    @property
    def phases(self) -> int:
        return min(self.period, self.windows)

    @property
    def phase_windows(self) -> int:
        """The most windows that a phase has."""
        return ceil_div(self.windows, self.period)

    @property
    def phase_taps(self) -> int:
        """The most taps that a phase has."""
        return ceil_div(self.taps, self.tap_step)

    @property
    def overhang(self) -> int:
        """Of a slide with one phase, how far the furthest tap lies past an end, if positive."""
        reach = (self.taps - 1) * self.dilation
        last = self.origin + (self.windows - 1) * self.stride + max(reach, 0)
        return max(-self.origin - min(reach, 0), last + 1 - self.size)

    @property
    def is_padded(self) -> bool:
        """Whether a tap may fall outside the axis."""
        return self.period > 1 or self.overhang > 0

    @property
    def is_pointwise(self) -> bool:
        """Whether each window holds the cell of the same number, and no other."""
        return self == Slide(self.size, self.size, dilation=self.dilation)

    @property
    def holders(self) -> "Holders":
        common = math.gcd(self.stride, self.dilation)
        tap_step, window_step = self.stride // common, self.dilation // common
        return Holders(tap_step, window_step, pow(tap_step, -1, window_step))

    def part(self, first: int, most: int) -> "Slide":
        """The same windows with at most `most` of their taps, from tap `first` on."""
        origin = self.origin + first * self.dilation
        return self._replace(taps=min(most, self.taps - first), origin=origin)

    def transposed(self) -> "Slide":
        """The windows that hold each cell, as a slide over the windows with the same taps."""
        tap_step, window_step, _ = self.holders
        steps = (1, -window_step, self.stride, tap_step)
        return Slide(self.windows, self.size, self.taps, -self.origin, *steps)

    def flipped(self) -> "Slide":
        """Of a slide with one phase, the same windows with their taps in reverse."""
        origin = self.origin + (self.taps - 1) * self.dilation
        return self._replace(origin=origin, dilation=-self.dilation)

    def fields(self) -> dict[str, int]:
        """Of a slide with one phase, the `Slide` of shaders/window/geometry.glsl."""
        names = ("size", "windows", "taps", "origin", "stride", "dilation")
        return {name: getattr(self, name) % 2**32 for name in names}


class Holders(NamedTuple):
    """From one window with a tap on some cell to the next: so many taps back, and windows on.

    `inverse` is that of `tap_step` modulo `window_step`, by which a kernel finds the first.
    """

    tap_step: int
    window_step: int
    inverse: int


def still(size: int) -> Slide:
    """An axis that the window does not extend along."""
    return Slide(size, size)


def span(taps: int, dilation: int) -> int:
    """The cells from a window's first tap to its last."""
    return (taps - 1) * dilation + 1


def same_padding(size: int, taps: int, stride: int, dilation: int) -> tuple[int, int]:
    """The cells before and after an axis that give it `ceil(size / stride)` windows."""
    total = max(0, (ceil_div(size, stride) - 1) * stride + span(taps, dilation) - size)
    return total // 2, total - total // 2


def slide(
    op: str, size: int, taps: int, stride: int, dilation: int, padding: tuple[int, int]
) -> Slide:
    """The windows that fit on a padded axis."""
    padded, extent = size + sum(padding), span(taps, dilation)
    windows = ceil_div(padded - extent + 1, stride)
    if windows < 0:
        raise ValueError(
            f"{op}: the window spans {extent} cells but the axis has {padded} with its padding"
        )
    if padded > MAX_SIZE:
        raise ValueError(f"{op}: an axis has at most {MAX_SIZE} cells with padding, not {padded}")
    # A step that is never taken may be of any length, and so might not fit a kernel's integers.
    stride, dilation = stride if windows > 1 else 1, dilation if windows and taps > 1 else 1
    return Slide(size, windows, taps, -padding[0], stride, dilation)


def pieces(rows: Slide, columns: Slide) -> Iterator[tuple[int, Slide, Slide]]:
    """A 2-d window in parts of at most MAX_TAPS, last first, each with its first tap's number."""
    width = min(columns.taps, MAX_TAPS)
    height = MAX_TAPS // width
    for top in reversed(range(0, rows.taps, height)):
        for left in reversed(range(0, columns.taps, width)):
            yield top * columns.taps + left, rows.part(top, height), columns.part(left, width)
