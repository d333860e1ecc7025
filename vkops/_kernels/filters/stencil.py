"""What a filter is made of: its window, its rule, and the table of taps that the kernels read."""

import functools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from vkops._dtypes import NAMES, DType, features_of, is_floating
from vkops._kernels.reduce.combining import Combiner, as_bits, identity
from vkops._kernels.window.elements import conversions
from vkops._kernels.window.geometry import Slide, slide, still
from vkops._kernels.window.stage import Tiles, choose_tiles
from vkops._layout import Shape, ceil_div
from vkops._runtime.device import Device

# On a small array, a box of fewer taps is not worth a pipeline of its own.
SMALL_BOX = 32
# The function of shaders/filters/rules.glsl for each combiner, without weights and with them.
_ON_FLOATS = {
    "add": ("add", "weigh"),
    "maximum": ("greatest", "dilate"),
    "minimum": ("least", "erode"),
}
_ON_INTEGERS = {"maximum": ("maximum", "raise"), "minimum": ("minimum", "lower")}


class Stencil(NamedTuple):
    """A window with a size for each axis of an array. Its arrays are bytes, so that it hashes.

    Attributes:
        before: On each axis, the taps that precede the window's own cell.
        mode: One of `window.boundary.MODES`.
        footprint: Which taps exist, as bools; all of them if empty.
        weights: A weight for each tap, in the dtype of the arithmetic; none if empty.
    """

    shape: Shape
    before: tuple[int, ...]
    mode: str
    footprint: bytes = b""
    weights: bytes = b""

    @property
    def is_box(self) -> bool:
        return not (self.footprint or self.weights)

    def present(self) -> NDArray[np.bool_]:
        if not self.footprint:
            return np.ones(self.shape, bool)
        return np.frombuffer(self.footprint, bool).reshape(self.shape)

    def weights_as(self, dtype: DType) -> NDArray[Any]:
        if not self.weights:
            return np.zeros(self.shape, dtype)
        return np.frombuffer(self.weights, dtype).reshape(self.shape)

    def padding(self) -> list[tuple[int, int]]:
        return [(n, taps - 1 - n) for taps, n in zip(self.shape, self.before, strict=True)]

    def slides(self, shape: Shape) -> Iterator[Slide]:
        """The windows on each axis of an array, with neighbouring axes of one tap merged."""
        merged = 1
        for size, taps, padding in zip(shape, self.shape, self.padding(), strict=True):
            if taps == 1:
                merged *= size
                continue
            if merged > 1:
                yield still(merged)
            merged = 1
            yield slide("filter", size, taps, 1, 1, padding)
        if merged > 1:
            yield still(merged)


@functools.lru_cache(maxsize=256)
def tiles_for(
    device: Device, shape: Shape, stencil: Stencil, itemsize: int, stack: int = 0
) -> Tiles | None:
    """`choose_tiles`, for an array of `shape`."""
    return choose_tiles(device, stencil.slides(shape), itemsize, stack)


class Rule(NamedTuple):
    """How a window's cells, cast to `wide`, become one value of dtype `result`.

    Attributes:
        combiner: A sum multiplies each cell by its weight. A maximum adds the weight to the cell,
            and a minimum subtracts it; both pass over NaN.
        average: Whether to divide by the number of taps, which lie along one axis.
        ordered: Whether to add along one axis in SciPy's order, and not from the first tap on.
        headroom: A float32 sum is carried at 2**-headroom of its size, so that no partial sum
            overflows. Its weights come scaled. A plain sum of a box is left so, for a later pass.
    """

    combiner: Combiner
    wide: DType
    result: DType
    average: bool = False
    ordered: bool = False
    headroom: int = 0

    def fields(self, source: DType, weighted: bool) -> dict[str, Any]:
        """The constants and the links of shaders/filters/rules.glsl."""
        floating, wide = is_floating(self.wide), NAMES[self.wide]
        meet = (_ON_FLOATS if floating else _ON_INTEGERS)[self.combiner][
            weighted or self.headroom > 0
        ]
        wraps_in = "uint8" if source.kind == "b" else NAMES[source]
        links = {"meet": f"{meet}_{wraps_in if weighted and not floating else wide}"}
        links |= conversions(source, self.wide, self.result)
        if self.average:
            links["finish"] = f"average_{wide}"
        elif weighted and self.headroom:
            links |= {"settle": "settle_float32", "finish": "total_float32"}
        skips_nan = floating and self.combiner != "add"
        empty = as_bits(self.wide.type(np.nan) if skips_nan else identity(self.combiner, self.wide))
        return {
            "tags": features_of(source, self.wide, self.result),
            "links": links,
            "SIZE": source.itemsize,
            "RESULT_SIZE": self.result.itemsize,
            "HEADROOM": self.headroom,
            "EMPTY_LOW": empty[0],
            "EMPTY_HIGH": empty[1],
        }


def run_fields(
    source: DType, stencil: Stencil, rule: Rule, taps: int, run: int, block: int, tuned: bool
) -> dict[str, Any]:
    """The fields of a kernel built on shaders/filters/run.glsl, for rows of `taps` taps.

    `block` is the most taps to unroll. Unless `tuned`, windows of all sizes share a pipeline.
    """
    fields = rule.fields(source, bool(stencil.weights))
    fields["RUN"] = run
    if stencil.is_box and taps == math.prod(stencil.shape) >= (run if tuned else SMALL_BOX):
        return fields | {"BOX": True, "BLOCK": min(block, 8), "taps": None}

    present = stencil.present().reshape(-1, taps)
    weights = stencil.weights_as(rule.wide).reshape(-1, taps)
    if rule.headroom and not stencil.weights:
        weights = np.full_like(weights, 2.0**-rule.headroom)
    pair = _pairing(weights[0]) if rule.ordered else None
    count = taps // 2 if pair else taps - rule.ordered
    if pair:
        fields["links"]["pair"] = f"{pair}_{NAMES[rule.wide]}"
    if tuned:
        block = ceil_div(count, ceil_div(count, block)) if count else 1
    elif pair:
        # A block is read from both ends of the row, so cannot be longer than it.
        block = 1
    blocks = ceil_div(count, block)
    bits = weights.view(f"u{weights.itemsize}").astype("<u8")
    exist, values = (
        np.pad(each[:, :count], ((0, 0), (0, blocks * block - count))).reshape(-1, block)
        for each in (present, bits)
    )
    masks = (exist << np.arange(block)).sum(1).astype("<u8")
    table = np.concatenate([bits[0, count : count + 1], np.column_stack([masks, values]).ravel()])
    return fields | {
        "BLOCK": block,
        "HOLES": not (tuned and exist.all()),
        "LEADING": rule.ordered,
        "PAIRED": bool(pair),
        "taps": {"entry": [[0]] * (not rule.ordered) + table.view("<u4").reshape(-1, 2).tolist()},
    }


def _pairing(weights: NDArray[Any]) -> str | None:
    """How SciPy joins the cells of opposite taps before it weighs them, if it does."""
    half = len(weights) // 2
    if half and len(weights) % 2:
        for name, sign in ("add", 1), ("subtract", -1):
            with np.errstate(all="ignore"):
                apart = np.abs(weights[:half] - sign * weights[:half:-1])
            if not (apart > np.finfo(float).eps).any():
                return name
    return None
