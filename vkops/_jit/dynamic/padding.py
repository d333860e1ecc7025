"""Reads and writes arrays whose views are symbolic, through arrays of static shape.

A *prefix* has a static offset and strides, and is read in place with its lengths at their bounds.
Any other view is a *window*, which takes a gather or a scatter. What lies in the padding is
arbitrary, NaN included, so whatever combines elements along a padded axis masks it first.
"""

import functools
import math
import operator
from collections.abc import Iterable
from typing import Any

import vkops as vk
from vkops._array import Array, array_on
from vkops._core.eager import whole_view
from vkops._core.operands import as_scalar
from vkops._dtypes import int32, uint32
from vkops._jit.dynamic.buckets import bound_of
from vkops._kernels.creation.ramp import IOTA
from vkops._kernels.elementwise.pointwise import ASSIGN, CAST
from vkops._kernels.indexing.gather import GATHER
from vkops._kernels.indexing.scatter import SCATTER
from vkops._kernels.indexing.selection import Indexing
from vkops._layout import Shape, View, is_dynamic, split_offset
from vkops._runtime.device import Device
from vkops._symbolic import TracedInt, is_symbolic, polynomials

_ROWS = Indexing("a slice by a dynamic integer", (0,), 0, wraps=False)


class Padding:
    """One trace's padded arrays. No op reaches past the memory that `allow` has been shown."""

    def __init__(self) -> None:
        self._extents: dict[object, tuple[int, int]] = {}
        # Every layer of a model asks for the same few.
        self._positions = positions = functools.cache(_positions)
        self._inside = functools.cache(lambda n, device, bound: positions(bound, device) < n)
        self.as_operand = functools.cache(lambda length: as_scalar(length, uint32))
        self._indices = functools.cache(self._indices_of)

    def allow(self, x: Array) -> None:
        """Note an array of static shape, of whose memory symbolic views may be made."""
        if x.size:
            begin, end = whole_view(x).extent()
            before = self._extents.get(x._buffer, (begin, end))
            self._extents[x._buffer] = min(begin, before[0]), max(end, before[1])

    def read(self, x: Array, clamped: bool = False) -> Array:
        """`x` in its padded shape. If `clamped`, the padding repeats each axis's last element."""
        if not is_dynamic(x._view):
            return x.detach()
        if not clamped and (prefix := self._prefix(x)) is not None:
            return prefix
        rows, indices, order = self._window(x)
        return vk.permute_dims(GATHER(rows, indices, how=_ROWS), [*map(order.index, range(x.ndim))])

    def write(self, x: Array, value: Array) -> None:
        """`x[...] = value`, where either may be symbolic."""
        if not x.size:
            return
        if value.dtype != x.dtype:
            value = CAST(value, dtype=x.dtype)
        if (prefix := self._prefix(x)) is not None:
            ASSIGN.results(prefix, self.masked(self.read(value), x.shape, range(x.ndim), prefix))
            return
        rows, indices, order = self._window(x)
        # The padding then writes the last element again, with the same value.
        spread = vk.broadcast_to(self.read(value, is_symbolic(value.shape)), _bounds(x.shape))
        SCATTER.results(rows, vk.permute_dims(spread, order), indices, how=_ROWS, distinct=True)

    def masked(self, padded: Array, shape: Shape, axes: Iterable[int], fill: Any) -> Array:
        """An array that is padded from `shape`, with `fill` in the padding of these axes."""
        inside = [
            _on_axis(self._inside(shape[axis], padded.device, bound_of(shape[axis])), axis, shape)
            for axis in axes
            if is_symbolic([shape[axis]])
        ]
        return vk.where(functools.reduce(operator.and_, inside), padded, fill) if inside else padded

    def _prefix(self, x: Array) -> Array | None:
        view = whole_view(x)
        if is_symbolic((*view.strides, view.offset)):
            return None
        padded = view._replace(shape=_bounds(view.shape))
        if is_symbolic(view.shape) and padded.size:
            (begin, end), (least, most) = padded.extent(), self._extents[x._buffer]
            if begin < least or end > most:
                return None
        return array_on(x.device, x._buffer, *split_offset(padded))

    def _window(self, x: Array) -> tuple[Array, Array, list[int]]:
        """Every place where the static axes may lie, as rows; which rows; and the axes' order."""
        view = whole_view(x)
        pairs = list(zip(view.shape, view.strides, strict=True))
        moving = [i for i, pair in enumerate(pairs) if is_symbolic(pair) and pair[1]]
        still = [i for i in range(view.ndim) if i not in moving]
        row = View(
            view.dtype, _bounds(pairs[i][0] for i in still), (*(pairs[i][1] for i in still),)
        )
        (step, shift), steps = _grid(view.offset), [_grid(view.strides[i]) for i in moving]
        unit = math.gcd(step, *(math.gcd(*each) for each in steps)) or 1
        # In elements: the rows may start from `least` to `most`.
        ends = zip(self._extents[x._buffer], row.extent(), strict=True)
        least, most = ((limit - end) // view.dtype.itemsize for limit, end in ends)
        first = least + (shift - least) % unit
        rows = row.restrided(((most - first) // unit + 1, *row.shape), (unit, *row.strides), first)
        shape = tuple(view.shape[i] for i in moving)
        strides = tuple(view.strides[i] // unit for i in moving)
        start = (view.offset - first) // unit
        indices = self._indices(start, shape, strides, _bounds(shape), x.device)
        return array_on(x.device, x._buffer, *split_offset(rows)), indices, moving + still

    def _indices_of(
        self, start: int, shape: Shape, strides: Shape, bounds: Shape, device: Device
    ) -> Array:
        indices = vk.full((), start, int32, device=device)
        for axis, (size, stride) in enumerate(zip(shape, strides, strict=True)):
            places = vk.minimum(self._positions(bounds[axis], device), size - 1)
            indices = indices + _on_axis(places, axis, shape) * stride
        return indices


def _positions(count: int, device: Device) -> Array:
    return IOTA(count=count, device=device)


def _on_axis(vector: Array, axis: int, shape: Shape) -> Array:
    return vector[(slice(None), *[None] * (len(shape) - axis - 1))]


def _bounds(shape: Iterable[int]) -> Shape:
    return tuple(map(bound_of, shape))


def _grid(value: Any) -> tuple[int, int]:
    """`step, shift` such that the value is always `shift` plus a multiple of `step`."""
    if type(value) is not TracedInt:
        return 0, value
    scale, _, shift = polynomials.factored(value.polynomial)
    return scale, shift
