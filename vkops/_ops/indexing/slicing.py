"""Basic indexing, which gives views."""

from typing import Any

from vkops._core.primitive import ViewPrimitive
from vkops._layout import View
from vkops._symbolic import as_index
from vkops._tracing import NeedsValue


def _slice(view: View, key: tuple[Any, ...]) -> View:
    """The view that integers, slices, None and an ellipsis select."""
    consumed = sum(item is not None and item is not Ellipsis for item in key)
    if consumed > view.ndim:
        raise IndexError(f"too many indices: {consumed} for shape {view.shape}")
    if sum(item is Ellipsis for item in key) > 1:
        raise IndexError("an index can have only one ellipsis")
    shape: list[int] = []
    strides: list[int] = []
    axis = shift = 0
    for item in key:
        if item is None:
            shape.append(1)
            strides.append(0)
        elif item is Ellipsis:
            end = axis + view.ndim - consumed
            shape += view.shape[axis:end]
            strides += view.strides[axis:end]
            axis = end
        else:
            size, stride = view.shape[axis], view.strides[axis]
            if isinstance(item, slice):
                try:
                    chosen = range(size)[item]
                    start, length, step = chosen.start, len(chosen), chosen.step
                except NeedsValue:
                    start, length, step = _symbolic_span(size, item)
                shape.append(length)
                strides.append(stride if step == 1 or length < 2 else stride * step)
                shift += start * stride
            else:
                index = item if type(item) is int else as_index(item)
                if not -size <= index < size:
                    raise IndexError(
                        f"index {index} is out of bounds for axis {axis} with size {size}"
                    )
                shift += (index + size if index < 0 else index) * stride
            axis += 1
    return view.restrided((*shape, *view.shape[axis:]), (*strides, *view.strides[axis:]), shift)


def _symbolic_span(size: int, item: slice) -> tuple[int, int, int]:
    """A slice's start, length and step, by comparisons that a trace can guard."""
    step = 1 if item.step is None else as_index(item.step)
    if step == 0:
        raise ValueError("slice step cannot be zero")
    ends = (0, size) if step > 0 else (size - 1, -1)
    low, high = ends if step > 0 else ends[::-1]

    def clipped(given: Any, default: int) -> int:
        if given is None:
            return default
        index: int = as_index(given)
        index = index + size if index < 0 else index
        return low if index < low else index if index <= high else high

    start, stop = map(clipped, (item.start, item.stop), ends)
    span = stop - start if step > 0 else start - stop
    return (start, (span - 1) // abs(step) + 1, step) if span > 0 else (0, 0, step)


SLICE = ViewPrimitive("getitem", _slice)
