"""Launches kernels built on shaders/window/gather.glsl, for arrays in either memory format."""

import math
from collections.abc import Sequence
from typing import Any

from vkops import _dtypes
from vkops._core.expression import Expr, cast
from vkops._core.indexer import divisor
from vkops._core.plan import Plan, fresh
from vkops._dtypes import DType, features_of
from vkops._kernels.elementwise.mapping import TUNED_SIZE, as_contiguous, assign
from vkops._kernels.reduce.reductions import reduce
from vkops._kernels.window.axes import for_axes, inside_out, memory_axes
from vkops._kernels.window.elements import conversions
from vkops._kernels.window.geometry import MAX_TAPS
from vkops._layout import ALIGNMENT, Shape, View, ceil_div
from vkops._runtime.kernel import workgroup_of

MAX_LANES = 4
# The most positions in a box whose loops are unrolled.
MAX_UNROLLED = 32
# Invocations share boxes until a core has this many of them, or each has this few positions.
ENOUGH_INVOCATIONS = 2048
MIN_SHARE = 64
# Finding a box takes about as long as so many bytes of memory traffic.
PLACE_WORK = 8


def target_of(source: View, sizes: Shape, channels_last: bool) -> View:
    """The fresh view of an array like `source` whose spatial axes have `sizes`."""
    order = memory_axes(source.ndim, len(sizes), channels_last)
    return fresh((*source.shape[: -len(sizes)], *sizes), source.dtype, order)


class Gather:
    """One launch, in which each element of a target reduces a box of a source's.

    Attributes:
        shape: The target's shape.
        shared: Whether several invocations share a box. A kernel's outputs then have their results
            on axis 1.
        running: The dtype of the arithmetic.
    """

    def __init__(
        self, plan: Plan, source: View, sizes: Shape, box: Sequence[int], channels_last: bool
    ) -> None:
        """The target's spatial axes have `sizes`, and no box is larger than `box`."""
        self._plan, self._source, self._box, self._rank = plan, source, box, len(sizes)
        _, self.shape, self._strides, *_ = target_of(source, sizes, channels_last)
        self._order = memory_axes(source.ndim, self._rank, channels_last)
        self._inner = inner = source.shape[-self._rank - 1] if channels_last else 1
        self._size = math.prod(self.shape)
        self._parts = _parts(plan.device._profile.even_cores, self._size, box)
        self.shared = math.prod(self._parts) > 1
        self.running = _dtypes.float64 if source.dtype == _dtypes.float64 else _dtypes.float32
        widest = min(inner & -inner, MAX_LANES, ALIGNMENT // source.dtype.itemsize)
        self._lanes = widest if self._size >= TUNED_SIZE else 1

    def operand(self, x: View) -> View:
        """An array of the source's shape as a kernel reads it: a copy, if it does not lie so."""
        alignment = min(self._lanes * x.dtype.itemsize, ALIGNMENT)
        return as_contiguous(self._plan, x.transposed(self._order), alignment)

    def output(self, dtype: DType) -> View:
        """Memory for a kernel to fill."""
        shape = self._size // max(self._inner, 1), math.prod(self._parts), self._inner
        return self._plan.empty(shape, dtype)

    def launch(self, shader: str, *, bounded: bool, as_numbers: bool = True, **fields: Any) -> View:
        """Run a kernel, and return its output.

        Args:
            shader: Its path.
            bounded: Whether the box's size follows from no shape, and so may make a pipeline.
            as_numbers: Whether it computes with the elements, and does not only move them.
            **fields: Its own constants.
        """
        dtype, rank, parts = self._source.dtype, self._rank, math.prod(self._parts)
        target = self.output(self.running if self.shared else dtype)
        if 0 in (target.size, self._source.size):
            assign(self._plan, [target], [target.dtype.type(0)])
            return target
        unrolled = bounded and not self.shared and math.prod(self._box) <= MAX_UNROLLED
        count = target.size // self._lanes
        self._plan.launch(
            shader,
            ceil_div(count, workgroup_of(shader, self._plan.device)),
            tags=features_of(self.running) if as_numbers else (),
            links=conversions(dtype, self.running, target.dtype) if as_numbers else None,
            work=target.size // parts * (PLACE_WORK + 2 * math.prod(self._box)),
            accesses=target.size // parts * (parts + math.prod(self._box)),
            LANES=self._lanes,
            RANK=rank,
            SIZE=dtype.itemsize,
            RESULT_SIZE=target.dtype.itemsize,
            **for_axes("PARTS", self._parts),
            **for_axes("MOST", self._box if unrolled else ()),
            source=self.operand(self._source),
            target=target,
            gather={
                "groups": divisor(self._inner // self._lanes),
                "targets": [divisor(size) for size in inside_out(self.shape[-rank:])],
                "sources": inside_out(self._source.shape[-rank:]),
                "count": count,
            },
            **fields,
        )
        return target

    def result(self, node: Expr, dtype: DType) -> View:
        """An output with one value for each box, in the target's shape and memory format."""
        flat = as_contiguous(self._plan, cast(node, dtype))
        return flat.restrided(self.shape, self._strides)

    def total(self, output: View) -> View:
        """The result of a kernel that adds."""
        sums = reduce(self._plan, output, "add", (1,), True) if self.shared else output
        return self.result(sums, self._source.dtype)


def _parts(cores: int, boxes: int, box: Sequence[int]) -> list[int]:
    """How many invocations share each axis of a box."""
    share = min(max(boxes * math.prod(box) // (cores * ENOUGH_INVOCATIONS), MIN_SHARE), MAX_TAPS)
    parts, left = [1] * len(box), list(box)
    while boxes and math.prod(left) > share:
        axis = max(reversed(range(len(box))), key=left.__getitem__)
        parts[axis] *= 2
        left[axis] = ceil_div(box[axis], parts[axis])
    return parts
