"""A convolution as its kernels see it: the values for shaders/convolution/images.glsl."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from vkops._kernels.matmul.epilogue import source_constants
from vkops._kernels.window.axes import for_axes, inside_out
from vkops._kernels.window.geometry import Slide, still
from vkops._layout import View


class Windows(NamedTuple):
    """The windows over a source that is not empty and has no negative stride.

    Attributes:
        source: Its axes are [images, groups, channels, *cells].
        slides: One for each axis of cells, outermost first.
    """

    source: View
    slides: tuple[Slide, ...]

    @classmethod
    def over(cls, images: View, groups: int, slides: Sequence[Slide]) -> "Windows":
        source = grouped(images, 1, groups)
        if all(slide.is_pointwise for slide in slides):
            pixels = math.prod(source.shape[3:])
            if flat := source.reshaped((*source.shape[:3], pixels)):
                return cls(flat, (still(pixels),))
        return cls(source, tuple(slides))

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
        return len(self.slides) == 1 and self.slides[0].is_pointwise

    @property
    def reads(self) -> int:
        """The cells that the windows hold, each counted once for each window."""
        return math.prod(self.source.shape[:3]) * self.total("windows") * self.total("phase_taps")

    def total(self, name: str) -> int:
        """The product over the axes of an attribute of the slides."""
        return math.prod(getattr(slide, name) for slide in self.slides)

    def each(self, name: str, absent: int = 1) -> list[int]:
        """An attribute of the slides, as a shader's vector."""
        return inside_out((getattr(slide, name) % 2**32 for slide in self.slides), absent)

    def constants(self, *names: str) -> dict[str, Any]:
        """Attributes of the slides, as the `FOR_AXES` of the same names."""
        axes = [for_axes(name.upper(), (getattr(x, name) for x in self.slides)) for name in names]
        return {name: value for each in axes for name, value in each.items()}

    def fields(self) -> dict[str, Any]:
        """What every kernel is told of the source and the slides."""
        return {
            **source_constants(self.source.dtype),
            "RANK": len(self.slides),
            "source": self.source,
            "images": images_of(self.source),
            **self.constants("taps", "stride", "dilation", "period", "tap_step", "phase_taps"),
        }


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
