"""Binary morphology. The cells stay packed, 32 in a word, from the first step to the last."""

import functools
import operator
from collections.abc import Callable, Sequence

import numpy as np

from vkops import _dtypes
from vkops._array import Array, ArrayLike
from vkops._core.operands import as_array, read_for_shape
from vkops._kernels.filters.bits import ERODE_BITS, PACK_BITS, UNPACK_BITS, row_width
from vkops._kernels.filters.stencil import Stencil
from vkops._layout import Shape, ShapeLike, as_axes
from vkops._ops.creation import empty_like
from vkops.ndimage._arguments import (
    Axes,
    Output,
    as_image,
    deliver,
    footprint_stencil,
    ints_for_each,
    is_array,
    on_host,
    output_dtype,
)
from vkops.ndimage._structures import as_binary_structure

__all__ = ["binary_closing", "binary_dilation", "binary_erosion", "binary_opening"]

_ERODE, _DILATE = False, True
# The steps between two looks at whether the image still changes, at first and at most.
_FIRST_BATCH, _MAX_BATCH = 4, 64


def binary_erosion(
    input: ArrayLike,
    structure: ArrayLike | None = None,
    iterations: int = 1,
    mask: ArrayLike | None = None,
    output: Output = None,
    border_value: int = 0,
    origin: ShapeLike = 0,
    brute_force: bool = False,
    *,
    axes: Axes = None,
) -> Array:
    """True where the input is nonzero under every true cell of `structure`.

    Args:
        input: An array of any rank.
        structure: One axis for each of `axes`. By default, a cell and its neighbours along axes.
        iterations: How often to erode. Below 1, until nothing changes, which waits for the device.
        mask: Only the cells where it is nonzero may change.
        output: An array to write to. Otherwise the result is a new array of bools.
        border_value: The value past the input's ends.
        origin: Shifts the structure towards lower indices, on each axis or on all.
        brute_force: Has no effect, since every step visits every cell.
        axes: The axes to erode along; all by default.
    """
    options = structure, iterations, mask, output, border_value, origin, axes
    return _morph("binary_erosion", [_ERODE], input, *options)


def binary_dilation(
    input: ArrayLike,
    structure: ArrayLike | None = None,
    iterations: int = 1,
    mask: ArrayLike | None = None,
    output: Output = None,
    border_value: int = 0,
    origin: ShapeLike = 0,
    brute_force: bool = False,
    *,
    axes: Axes = None,
) -> Array:
    """True where the reflected `structure` meets a nonzero cell. See `binary_erosion`."""
    options = structure, iterations, mask, output, border_value, origin, axes
    return _morph("binary_dilation", [_DILATE], input, *options)


def binary_opening(
    input: ArrayLike,
    structure: ArrayLike | None = None,
    iterations: int = 1,
    output: Output = None,
    origin: ShapeLike = 0,
    mask: ArrayLike | None = None,
    border_value: int = 0,
    brute_force: bool = False,
    *,
    axes: Axes = None,
) -> Array:
    """All the erosions and then as many dilations. See `binary_erosion`."""
    options = structure, iterations, mask, output, border_value, origin, axes
    return _morph("binary_opening", [_ERODE, _DILATE], input, *options)


def binary_closing(
    input: ArrayLike,
    structure: ArrayLike | None = None,
    iterations: int = 1,
    output: Output = None,
    origin: ShapeLike = 0,
    mask: ArrayLike | None = None,
    border_value: int = 0,
    brute_force: bool = False,
    *,
    axes: Axes = None,
) -> Array:
    """All the dilations and then as many erosions. See `binary_erosion`."""
    options = structure, iterations, mask, output, border_value, origin, axes
    return _morph("binary_closing", [_DILATE, _ERODE], input, *options)


def _morph(
    op: str,
    stages: Sequence[bool],
    input: ArrayLike,
    structure: ArrayLike | None,
    iterations: int,
    mask: ArrayLike | None,
    output: Output,
    border_value: int,
    origin: ShapeLike,
    axes: Axes,
) -> Array:
    x = as_image(op, input)
    dtype, chosen = output_dtype(op, output, x), as_axes(axes, x.ndim, op)
    try:
        iterations, border = operator.index(iterations), bool(border_value)
    except TypeError:
        raise TypeError(f"{op}: iterations must be an integer, not {iterations!r}") from None
    footprint = None if structure is None else on_host(op, "structure", structure, bool)
    given = None if footprint is None else (footprint.shape, footprint.tobytes())
    origins = tuple(ints_for_each(op, "origin", origin, len(chosen)))
    stencils = [_stencil(op, x.shape, chosen, given, origins, dilates) for dilates in stages]
    masks = [] if mask is None else [as_array(mask, x.device)]
    if masks and masks[0].shape != x.shape:
        raise RuntimeError(f"{op}: mask has shape {masks[0].shape} but input has {x.shape}")

    if x.size == 0:
        result = empty_like(x, dtype=_dtypes.bool_)
    else:
        width = row_width(x.shape, stencils[0].shape)
        bits, *masks = (PACK_BITS(each, width=width, border=border) for each in (x, *masks))
        for dilates, stencil in zip(stages, stencils, strict=True):
            step = functools.partial(
                ERODE_BITS, shape=x.shape, stencil=stencil, border=border, invert=dilates
            )
            bits = (
                _settled(op, step, bits, masks)
                if iterations < 1
                else _repeated(step, bits, masks, iterations)
            )
        result = UNPACK_BITS(bits, shape=x.shape)
    return deliver(result, dtype if is_array(output) else _dtypes.bool_, output)


@functools.lru_cache(maxsize=64)
def _stencil(
    op: str,
    shape: Shape,
    axes: tuple[int, ...],
    structure: tuple[Shape, bytes] | None,
    origins: tuple[int, ...],
    dilates: bool,
) -> Stencil:
    """A step's window. Making one takes the host longer than the step takes a GPU."""
    given = None if structure is None else np.frombuffer(structure[1], bool).reshape(structure[0])
    footprint = as_binary_structure(op, given, len(axes))
    return footprint_stencil(op, shape, axes, footprint, origins, "constant", dilates)


def _repeated(step: Callable[..., Array], bits: Array, masks: list[Array], count: int) -> Array:
    for _ in range(count):
        bits = step(bits, *masks)
    return bits


def _settled(op: str, step: Callable[..., Array], bits: Array, masks: list[Array]) -> Array:
    """The image that one more step leaves as it is.

    A structure without its centre can make the image cycle. Brent's method finds that: the image
    comes back to one that was saved, and the saves get further and further apart.
    """

    def same(a: Array, b: Array) -> bool:
        return bool(read_for_shape((a == b).all(), f"{op} with iterations below 1"))

    saved, batch, batches = bits, _FIRST_BATCH, 0
    while True:
        previous = _repeated(step, bits, masks, batch - 1)
        bits = step(previous, *masks)
        if same(previous, bits):
            return bits
        if same(saved, bits):
            raise RuntimeError(
                f"{op}: the image cycles and never settles; give iterations from 1 on"
            )
        batch, batches = min(2 * batch, _MAX_BATCH), batches + 1
        if batches.bit_count() == 1:
            saved = bits
