"""The geometry that convolutions and pools share."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeVar

from vkops import Array
from vkops.onnx._ops.registry import Ints

T = TypeVar("T")
AutoPad = Literal["NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID", ""]
Pairs = tuple[tuple[int, int], ...]


class Window(NamedTuple):
    size: tuple[int, ...]
    strides: tuple[int, ...]
    pads: Pairs
    dilations: tuple[int, ...]

    @property
    def spans(self) -> list[int]:
        return [(n - 1) * gap + 1 for n, gap in zip(self.size, self.dilations, strict=True)]


def window(
    x: Array, size: Ints, strides: Ints, pads: Ints, dilations: Ints, auto_pad: AutoPad = "NOTSET"
) -> Window:
    rank = x.ndim - 2
    strides, dilations = strides or [1] * rank, dilations or [1] * rank
    pads = [0] * 2 * rank if not pads or auto_pad == "VALID" else pads
    covers = {len(size), len(strides), len(dilations), len(pads) / 2} == {rank}
    if not covers or rank < 1 or min(*size, *strides, *dilations) < 1 or min(pads) < 0:
        raise ValueError(
            f"the kernel {list(size)}, strides {list(strides)} and dilations {list(dilations)} "
            f"must be positive, and the pads {list(pads)} not negative, on each spatial axis of "
            f"shape {x.shape}"
        )
    pairs = tuple(zip(pads[:rank], pads[rank:], strict=True))
    found = Window(tuple(size), tuple(strides), pairs, tuple(dilations))
    if not auto_pad.startswith("SAME"):
        return found
    totals = [
        max((-(-n // stride) - 1) * stride + span - n, 0)
        for n, stride, span in zip(x.shape[2:], strides, found.spans, strict=True)
    ]
    return found._replace(pads=shared(totals, auto_pad))


def by_rank(x: Array, functions: Sequence[T]) -> T:
    """Of the functions for one, two and three spatial axes, the one for this input."""
    if not 3 <= x.ndim <= 5:
        raise ValueError(f"the input must have 1 to 3 spatial axes, but has shape {x.shape}")
    return functions[x.ndim - 3]


def shared(totals: Ints, auto_pad: AutoPad) -> Pairs:
    """Each total, as padding before and after."""
    halves = ((total // 2, total - total // 2) for total in totals)
    return tuple((a, b) if auto_pad == "SAME_UPPER" else (b, a) for a, b in halves)
