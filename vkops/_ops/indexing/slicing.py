"""Basic indexing, which gives views."""

import operator
from typing import Any

from vkops._core.primitive import ViewPrimitive
from vkops._layout import View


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
                chosen = range(size)[item]
                shape.append(len(chosen))
                strides.append(stride * chosen.step if len(chosen) > 1 else stride)
                shift += chosen.start * stride
            else:
                index = operator.index(item)
                if not -size <= index < size:
                    raise IndexError(
                        f"index {index} is out of bounds for axis {axis} with size {size}"
                    )
                shift += index % size * stride
            axis += 1
    return view.restrided((*shape, *view.shape[axis:]), (*strides, *view.strides[axis:]), shift)


SLICE = ViewPrimitive("getitem", _slice)
