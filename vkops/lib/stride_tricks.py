"""Views with any strides, as in `numpy.lib.stride_tricks`.

One that shows an element twice is read-only, since writes through it would race.
"""

from vkops._array import Array, ArrayLike, ReadOnlyArray
from vkops._core.eager import whole_view
from vkops._core.primitive import RESTRIDE
from vkops._layout import (
    Shape,
    ShapeLike,
    Strides,
    View,
    as_axis,
    as_ints,
    as_shape,
    contiguous_strides,
    is_dynamic,
    joined_offset,
)
from vkops._ops.creation import asarray
from vkops._ops.manipulation import broadcast_arrays, broadcast_shapes, broadcast_to
from vkops._symbolic import is_symbolic
from vkops._tracing import NeedsValue, is_traced, refusal

__all__ = [
    "as_strided",
    "broadcast_arrays",
    "broadcast_shapes",
    "broadcast_to",
    "sliding_window_view",
]


def as_strided(
    x: ArrayLike,
    shape: ShapeLike | None = None,
    strides: ShapeLike | None = None,
    subok: bool = False,
    writeable: bool = True,
) -> Array:
    """A view that starts where `x` does, with this shape and these strides in bytes.

    Raises:
        ValueError: If it would leave the memory of `x`, or a stride splits an element.
    """
    array = asarray(x)
    sizes = array.shape if shape is None else as_shape(shape, "as_strided")
    if strides is None:
        # As in NumPy, an array in C order has no strides to keep.
        plain = array._view.is_contiguous
        steps = contiguous_strides(sizes) if plain else array._view.strides
    else:
        given = as_ints(strides)
        if any(stride % array.itemsize for stride in given):
            raise ValueError(f"as_strided: strides {given} split elements of {array.dtype}")
        steps = tuple(stride // array.itemsize for stride in given)
    if len(steps) != len(sizes):
        raise ValueError(f"as_strided: shape {sizes} needs {len(sizes)} strides, not {len(steps)}")
    return _view(array, sizes, steps, writeable)


def sliding_window_view(
    x: ArrayLike,
    window_shape: ShapeLike,
    axis: ShapeLike | None = None,
    *,
    subok: bool = False,
    writeable: bool = False,
) -> Array:
    """A view of every window that fits in `x`. The window's own axes come last."""
    op, array = "sliding_window_view", asarray(x)
    window = as_shape(window_shape, op)
    axes = [
        as_axis(each, array.ndim, op)
        for each in as_ints(range(array.ndim) if axis is None else axis)
    ]
    if len(axes) != len(window):
        raise ValueError(f"{op}: window {window} needs one size for each of the axes {axes}")
    sizes, steps = list(array.shape), array._view.strides
    for each, length in zip(axes, window, strict=True):
        if length > sizes[each]:
            raise ValueError(f"{op}: window {window} does not fit in shape {array.shape}")
        sizes[each] -= length - 1
    return _view(array, (*sizes, *window), (*steps, *(steps[each] for each in axes)), writeable)


def _view(x: Array, shape: Shape, strides: Strides, writeable: bool) -> Array:
    if is_dynamic(x._view) or is_symbolic([*shape, *strides]):
        raise NeedsValue("it takes a strided view of a dynamic shape")
    # An axis that is never stepped along may have any stride, even one too long for a shader.
    strides = tuple(
        s if n > 1 and 0 not in shape else 1 for n, s in zip(shape, strides, strict=True)
    )
    _check_within(x, whole_view(x).restrided(shape, strides))
    result = RESTRIDE(x, view=x._view.restrided(shape, strides))
    if not writeable or result._view.repeats:
        result.__class__ = ReadOnlyArray
    return result


def _check_within(x: Array, view: View) -> None:
    def is_within(first: int, last: int) -> bool:
        begin, end = view.extent()
        return begin == end or (first <= begin and end <= last)

    problem = f"as_strided: shape {view.shape} with these strides reaches outside "
    if is_traced(x):
        # Each replay may get other memory, of which only this much is sure to exist.
        if not is_within(*whole_view(x).extent()):
            raise refusal(problem + "the array, which jit cannot check; start from its base")
    elif not is_within(0, x._buffer.size):
        raise ValueError(problem + f"the array's memory of {x._buffer.size} bytes")
    if (history := x._history) and history.source:
        root = joined_offset(history.base, history.view)
        if not is_within(*root.extent()):
            raise ValueError(problem + "the array that requires gradients")
