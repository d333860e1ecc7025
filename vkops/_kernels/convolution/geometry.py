"""A convolution as its kernels see it: the values for shaders/convolution/walk.glsl."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from vkops._kernels.matmul.epilogue import source_constants
from vkops._kernels.window.geometry import Slide, span
from vkops._layout import View, ceil_div

MAX_RANK = 3


class Walk(NamedTuple):
    """How the `cells` of a result's axis draw on the `size` cells of the source's.

    With a `period` of 1, cell i has tap t at `origin + i*stride + t*dilation`.
    """

    size: int
    cells: int
    taps: int
    origin: int = 0
    stride: int = 1
    dilation: int = 1
    period: int = 1
    tap_step: int = 1

    @classmethod
    def forward(cls, slide: Slide) -> "Walk":
        return cls(*slide)

    @classmethod
    def transposed(cls, slide: Slide) -> "Walk":
        """From the windows of a slide to its cells."""
        # A lone window may have any stride. This one spends no tap on windows that are not there.
        period = slide.stride if slide.windows > 1 else span(slide.taps, slide.dilation)
        common = math.gcd(period, slide.dilation)
        steps = (1, -slide.dilation // common, period, period // common)
        return cls(slide.windows, slide.size, slide.taps, -slide.origin, *steps)

    @property
    def phases(self) -> int:
        return min(self.period, self.cells)

    @property
    def windows(self) -> int:
        """The most cells that a phase has."""
        return ceil_div(self.cells, self.period)

    @property
    def most_taps(self) -> int:
        return ceil_div(self.taps, self.tap_step)

    @property
    def is_padded(self) -> bool:
        """Whether a tap may fall outside the source."""
        reach = (self.taps - 1) * self.dilation
        last = self.origin + (self.cells - 1) * self.stride + max(reach, 0)
        return self.period > 1 or self.origin + min(reach, 0) < 0 or last >= self.size

    @property
    def is_pointwise(self) -> bool:
        """Whether each cell reads the source's cell of the same number, and no other."""
        return self == Walk(self.size, self.size, 1, dilation=self.dilation)


class Windows(NamedTuple):
    """The windows over a source that is not empty and has no negative stride.

    Attributes:
        source: Its axes are [images, groups, channels, *cells].
        walks: One for each axis of cells, outermost first.
    """

    source: View
    walks: tuple[Walk, ...]

    @classmethod
    def over(cls, images: View, groups: int, walks: Sequence[Walk]) -> "Windows":
        source = grouped(images, 1, groups)
        if all(walk.is_pointwise for walk in walks):
            pixels = math.prod(source.shape[3:])
            if flat := source.reshaped((*source.shape[:3], pixels)):
                return cls(flat, (Walk(pixels, pixels, 1),))
        return cls(source, tuple(walks))

    @property
    def images(self) -> int:
        return self.source.shape[0]

    @property
    def groups(self) -> int:
        return self.source.shape[1]

    @property
    def channels(self) -> int:
        """Those of one group."""
        return self.source.shape[2]

    @property
    def is_pointwise(self) -> bool:
        return len(self.walks) == 1 and self.walks[0].is_pointwise

    def total(self, name: str) -> int:
        """The product over the axes of an attribute of the walks."""
        return math.prod(getattr(walk, name) for walk in self.walks)

    def each(self, name: str, absent: int = 1) -> list[int]:
        """An attribute of the walks, as a shader's vector."""
        return inside_out((getattr(walk, name) % 2**32 for walk in self.walks), absent)

    def fields(self) -> dict[str, Any]:
        """What every kernel is told of the source and the walks."""
        names = ("taps", "stride", "dilation", "period", "tap_step", "most_taps")
        vectors = {name.upper(): self.each(name) for name in names}
        vectors["PADDED"] = self.each("is_padded", 0)
        return {
            **source_constants(self.source.dtype),
            "RANK": len(self.walks),
            "source": self.source,
            "images": images_of(self.source),
            **{f"{name}{i}": x for name, vector in vectors.items() for i, x in enumerate(vector)},
        }


def inside_out(values: Iterable[int], absent: int = 1) -> list[int]:
    """A value for each spatial axis, as shaders have them: innermost first, and always three."""
    return [*reversed(list(values)), absent, absent][:MAX_RANK]


def images_of(view: View) -> dict[str, Any]:
    """The `Images` for a view of [images, groups, channels, *cells]."""
    strides = [s if n > 1 else 0 for n, s in zip(view.shape, view.strides, strict=True)]
    return {
        "size": inside_out(view.shape[3:]),
        "strides": inside_out(strides[3:], 0),
        "image_stride": strides[0],
        "channel_stride": strides[2 if view.shape[2] > 1 else 1],
    }


def grouped(view: View, axis: int, groups: int) -> View:
    """The view with an axis split in two: the groups, and what each has."""
    size, stride = view.shape[axis] // groups, view.strides[axis]
    return view.restrided(
        (*view.shape[:axis], groups, size, *view.shape[axis + 1 :]),
        (*view.strides[:axis], size * stride, stride, *view.strides[axis + 1 :]),
    )


def is_channels_last(shape: Sequence[int], strides: Sequence[int]) -> bool:
    """Whether the channels of [channels, *cells] lie closer together than the cells."""
    steps = [abs(s) for n, s in zip(shape[1:], strides[1:], strict=True) if n > 1]
    return 0 < abs(strides[0]) <= min(steps) if steps else 0 < abs(strides[0]) < abs(strides[-1])
