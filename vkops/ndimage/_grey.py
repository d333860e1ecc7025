"""Grey morphology."""

from collections.abc import Callable

from vkops._array import Array, ArrayLike
from vkops._layout import ShapeLike
from vkops._ops.elementwise.arithmetic import add, subtract
from vkops._ops.elementwise.bitwise import bitwise_xor
from vkops.ndimage._arguments import (
    Axes,
    Modes,
    Output,
    as_image,
    deliver,
    is_array,
    output_dtype,
    stored_as,
    warn_if_both,
)
from vkops.ndimage._extremes import Window

__all__ = [
    "black_tophat",
    "grey_closing",
    "grey_dilation",
    "grey_erosion",
    "grey_opening",
    "morphological_gradient",
    "morphological_laplace",
    "white_tophat",
]


def grey_dilation(
    input: ArrayLike,
    size: ShapeLike | None = None,
    footprint: ArrayLike | None = None,
    structure: ArrayLike | None = None,
    output: Output = None,
    mode: Modes = "reflect",
    cval: float = 0.0,
    origin: ShapeLike = 0,
    *,
    axes: Axes = None,
) -> Array:
    """The largest sum of a cell and its height in `structure`, with the window reflected.

    The window is a flat box of `size` cells, or the true cells of `footprint`, or all those of
    `structure`. Integer sums wrap. See `maximum_filter` for the other arguments.
    """
    warn_if_both(size, footprint)
    window = Window("grey_dilation", size, footprint, structure, mode, cval, origin, axes)
    return _dilated(window, input, output)


def grey_erosion(
    input: ArrayLike,
    size: ShapeLike | None = None,
    footprint: ArrayLike | None = None,
    structure: ArrayLike | None = None,
    output: Output = None,
    mode: Modes = "reflect",
    cval: float = 0.0,
    origin: ShapeLike = 0,
    *,
    axes: Axes = None,
) -> Array:
    """The least difference of a cell and its height in `structure`. See `grey_dilation`."""
    warn_if_both(size, footprint)
    window = Window("grey_erosion", size, footprint, structure, mode, cval, origin, axes)
    return _eroded(window, input, output)


def grey_opening(
    input: ArrayLike,
    size: ShapeLike | None = None,
    footprint: ArrayLike | None = None,
    structure: ArrayLike | None = None,
    output: Output = None,
    mode: Modes = "reflect",
    cval: float = 0.0,
    origin: ShapeLike = 0,
    *,
    axes: Axes = None,
) -> Array:
    """An erosion and then a dilation, which removes bright details. See `grey_dilation`."""
    warn_if_both(size, footprint)
    window = Window("grey_opening", size, footprint, structure, mode, cval, origin, axes)
    return _twice(window, _eroded, _dilated, input, output)


def grey_closing(
    input: ArrayLike,
    size: ShapeLike | None = None,
    footprint: ArrayLike | None = None,
    structure: ArrayLike | None = None,
    output: Output = None,
    mode: Modes = "reflect",
    cval: float = 0.0,
    origin: ShapeLike = 0,
    *,
    axes: Axes = None,
) -> Array:
    """A dilation and then an erosion, which removes dark details. See `grey_dilation`."""
    warn_if_both(size, footprint)
    window = Window("grey_closing", size, footprint, structure, mode, cval, origin, axes)
    return _twice(window, _dilated, _eroded, input, output)


def morphological_gradient(
    input: ArrayLike,
    size: ShapeLike | None = None,
    footprint: ArrayLike | None = None,
    structure: ArrayLike | None = None,
    output: Output = None,
    mode: Modes = "reflect",
    cval: float = 0.0,
    origin: ShapeLike = 0,
    *,
    axes: Axes = None,
) -> Array:
    """The dilation less the erosion. See `grey_dilation`.

    As in SciPy, the result has the input's dtype unless `output` is an array.
    """
    warn_if_both(size, footprint)
    window = Window("morphological_gradient", size, footprint, structure, mode, cval, origin, axes)
    x = as_image(window.op, input)
    dilated, eroded = _both(window, x, output)
    return deliver(subtract(dilated, eroded, out=eroded), eroded.dtype, output)


def morphological_laplace(
    input: ArrayLike,
    size: ShapeLike | None = None,
    footprint: ArrayLike | None = None,
    structure: ArrayLike | None = None,
    output: Output = None,
    mode: Modes = "reflect",
    cval: float = 0.0,
    origin: ShapeLike = 0,
    *,
    axes: Axes = None,
) -> Array:
    """The dilation and the erosion, less twice the input. See `morphological_gradient`."""
    warn_if_both(size, footprint)
    window = Window("morphological_laplace", size, footprint, structure, mode, cval, origin, axes)
    x = as_image(window.op, input)
    dilated, total = _both(window, x, output)
    add(dilated, total, out=total)
    subtract(total, x, out=total)
    return deliver(subtract(total, x, out=total), total.dtype, output)


def white_tophat(
    input: ArrayLike,
    size: ShapeLike | None = None,
    footprint: ArrayLike | None = None,
    structure: ArrayLike | None = None,
    output: Output = None,
    mode: Modes = "reflect",
    cval: float = 0.0,
    origin: ShapeLike = 0,
    *,
    axes: Axes = None,
) -> Array:
    """The input less its opening: the bright details. See `grey_dilation`."""
    warn_if_both(size, footprint)
    window = Window("white_tophat", size, footprint, structure, mode, cval, origin, axes)
    x = as_image(window.op, input)
    opened = _twice(window, _eroded, _dilated, x, output_dtype(window.op, output, x))
    return deliver(_difference(x, opened, opened), opened.dtype, output)


def black_tophat(
    input: ArrayLike,
    size: ShapeLike | None = None,
    footprint: ArrayLike | None = None,
    structure: ArrayLike | None = None,
    output: Output = None,
    mode: Modes = "reflect",
    cval: float = 0.0,
    origin: ShapeLike = 0,
    *,
    axes: Axes = None,
) -> Array:
    """The closing less the input: the dark details. See `grey_dilation`."""
    warn_if_both(size, footprint)
    window = Window("black_tophat", size, footprint, structure, mode, cval, origin, axes)
    x = as_image(window.op, input)
    closed = _twice(window, _dilated, _eroded, x, output_dtype(window.op, output, x))
    return deliver(_difference(closed, x, closed), closed.dtype, output)


def _dilated(window: Window, input: ArrayLike, output: Output = None) -> Array:
    return _given(window).extreme("maximum", input, output, reflected=True)


def _eroded(window: Window, input: ArrayLike, output: Output = None) -> Array:
    return _given(window).extreme("minimum", input, output)


def _twice(
    window: Window,
    first: Callable[..., Array],
    second: Callable[..., Array],
    input: ArrayLike,
    output: Output,
) -> Array:
    """One filter after the other. In between, SciPy's bools keep the bytes that heights give."""
    x = as_image(window.op, input)
    dtype = output_dtype(window.op, output, x)
    between = stored_as(x.dtype) if window.structure is not None else x.dtype
    return deliver(second(window, first(window, x, between), dtype), dtype, output)


def _both(window: Window, x: Array, output: Output) -> tuple[Array, Array]:
    """The dilation, and the erosion in the dtype of `output` if that is an array."""
    dtype = output_dtype(window.op, output, x)
    eroded = _eroded(window, x, dtype if is_array(output) else None)
    if eroded.dtype.kind == "b":
        raise TypeError(f"{window.op}: bools cannot be subtracted; cast the input to uint8")
    return _dilated(window, x), eroded


def _given(window: Window) -> Window:
    if window.size is None and window.footprint is None and window.structure is None:
        raise ValueError(f"{window.op}: give a size, a footprint or a structure")
    return window


def _difference(a: Array, b: Array, out: Array) -> Array:
    return (bitwise_xor if a.dtype.kind == b.dtype.kind == "b" else subtract)(a, b, out=out)
