"""The geometry of sliding windows: how many there are on an axis, and where their taps fall."""

from collections.abc import Iterator
from typing import NamedTuple

from vkops._layout import MAX_SIZE, ceil_div

# The most taps that one launch visits for a window, which bounds the kernels' loops.
MAX_TAPS = 4096
# How an axis goes on past its ends, as shaders/window/boundary.glsl numbers the ways.
MODES = ("constant", "nearest", "wrap", "reflect", "mirror")


class Slide(NamedTuple):
    """Windows along `size` cells. Window w has tap t at `origin + w*stride + t*dilation`."""

    size: int
    windows: int
    taps: int
    origin: int
    stride: int
    dilation: int

    def part(self, first: int, most: int) -> "Slide":
        """The same windows with at most `most` of their taps, from tap `first` on."""
        origin = self.origin + first * self.dilation
        return self._replace(taps=min(most, self.taps - first), origin=origin)

    def transposed(self) -> "Slide":
        """At stride 1, the windows that hold each cell, as a slide over the windows.

        Its taps are this slide's in reverse.
        """
        origin = 1 - self.origin - span(self.taps, self.dilation)
        return self._replace(size=self.windows, windows=self.size, origin=origin)

    def fields(self) -> dict[str, int]:
        """The `Slide` of shaders/window/geometry.glsl."""
        return self._asdict() | {"origin": self.origin % 2**32}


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
