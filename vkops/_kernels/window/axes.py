"""Arrays of channels and one to three spatial axes, as in shaders/window/axes.glsl."""

from collections.abc import Iterable
from typing import Any

from vkops._concolic import remembered
from vkops._layout import MAX_REMEMBERED, View

MAX_RANK = 3


def inside_out(values: Iterable[int], absent: int = 1) -> list[int]:
    """A value for each spatial axis, as shaders have them: innermost first, and always three."""
    return [*reversed(list(values)), *[absent] * MAX_RANK][:MAX_RANK]


def for_axes(name: str, values: Iterable[int]) -> dict[str, Any]:
    """The constants of a `FOR_AXES`, from a value for each spatial axis."""
    return {f"{name}{axis}": value % 2**32 for axis, value in enumerate(reversed(list(values)))}


@remembered(MAX_REMEMBERED)
def is_channels_last(x: View, rank: int) -> bool:
    """Whether the channels, which come before `rank` spatial axes, lie closer together than any.

    The stride of a lone channel counts too.
    """
    channel, *strides = map(abs, x.strides[-rank - 1 :])
    steps = [stride for size, stride in zip(x.shape[-rank:], strides, strict=True) if size > 1]
    return 0 < channel <= min(steps) if steps else 0 < channel < strides[-1]


@remembered(MAX_REMEMBERED)
def interleaves_channels(x: View, rank: int) -> bool:
    """Whether there are several channels, and they come last in memory."""
    return x.shape[-rank - 1] > 1 and is_channels_last(x, rank)


def memory_axes(ndim: int, rank: int, channels_last: bool) -> list[int]:
    """The axes of an array in a memory format, from the outermost to the innermost."""
    channel = ndim - rank - 1
    return sorted(range(ndim), key=lambda axis: channels_last and axis == channel)
