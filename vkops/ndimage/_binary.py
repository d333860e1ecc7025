"""Binary morphology. The cells stay packed, 32 in a word, from the first step to the last."""

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vkops import _dtypes
from vkops._array import Array, ArrayLike
from vkops._core.operands import as_array, read_for_shape
from vkops._dtypes import DType
from vkops._kernels.filters.bits import ERODE_BITS, PACK_BITS, UNPACK_BITS, row_width
from vkops._kernels.filters.stencil import Stencil
from vkops._kernels.regions.label import LABEL
from vkops._layout import Shape, ShapeLike, as_axes
from vkops._ops.creation import empty_like, ones_like, zeros
from vkops._tracing import Unreplayable, is_tracing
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
from vkops.ndimage._structures import as_binary_structure, as_neighbours

__all__ = [
    "binary_closing",
    "binary_dilation",
    "binary_erosion",
    "binary_hit_or_miss",
    "binary_opening",
    "binary_propagation",
]

_ERODE, _DILATE = False, True
# The steps between two looks at whether the image still changes, at first and at most.
_FIRST_BATCH, _MAX_BATCH = 4, 64
# The most steps that run without a look, op by op and in a trace.
_MAX_BLIND, _MAX_TRACED = 64, 1 << 14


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
        iterations: How often to erode; below 1, until nothing changes. That, and a count past 64,
            may wait for the device in order to stop early.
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


def binary_propagation(
    input: ArrayLike,
    structure: ArrayLike | None = None,
    mask: ArrayLike | None = None,
    output: Output = None,
    border_value: int = 0,
    origin: ShapeLike = 0,
    *,
    axes: Axes = None,
) -> Array:
    """Dilate within `mask` until nothing changes. See `binary_erosion`.

    It takes one labelling if the structure is symmetric, has its centre, and reaches at most one
    cell from that. Any other waits for the device.
    """
    options = structure, -1, mask, output, border_value, origin, axes
    return _morph("binary_propagation", [_DILATE], input, *options)


def binary_hit_or_miss(
    input: ArrayLike,
    structure1: ArrayLike | None = None,
    structure2: ArrayLike | None = None,
    output: Output = None,
    origin1: ShapeLike = 0,
    origin2: ShapeLike | None = None,
    *,
    axes: Axes = None,
) -> Any:
    """True where the input is nonzero under all of `structure1` and zero under `structure2`.

    By default `structure2` is the first one's complement, and `origin2` is `origin1`. Returns None
    if `output` is an array. See `binary_erosion` for the other arguments.
    """
    op = "binary_hit_or_miss"
    x = as_image(op, input)
    hit = as_binary_structure(op, structure1, len(as_axes(axes, x.ndim, op)))
    miss = ~hit if structure2 is None else structure2
    origin2 = origin1 if origin2 is None else origin2
    found = _morph(op, [_ERODE], x, hit, 1, None, None, 0, origin1, axes)
    found &= _morph(op, [_ERODE], x == 0, miss, 1, None, None, 1, origin2, axes)
    found = deliver(found, binary_dtype(op, output, x), output)
    return None if is_array(output) else found


def binary_dtype(op: str, output: Output, x: Array) -> DType:
    """The dtype of a binary result: that of `output` if it is an array, and otherwise bool."""
    if is_array(output) and output.dtype.kind == "c":
        raise TypeError(f"{op}: an output of dtype {output.dtype} is not supported")
    return output_dtype(op, output, x) if is_array(output) else _dtypes.bool_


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
    dtype, chosen = binary_dtype(op, output, x), as_axes(axes, x.ndim, op)
    try:
        iterations, border = operator.index(iterations), bool(border_value)
    except TypeError:
        raise TypeError(f"{op}: iterations must be an integer, not {iterations!r}") from None
    footprint = None if structure is None else on_host(op, "structure", structure, bool)
    given = None if footprint is None else (footprint.shape, footprint.tobytes())
    origins = tuple(ints_for_each(op, "origin", origin, len(chosen)))
    stencils = [_stencil(op, x.shape, chosen, given, origins, dilates) for dilates in stages]
    mask = None if mask is None else as_array(mask, x.device)
    if mask is not None and mask.shape != x.shape:
        raise RuntimeError(f"{op}: mask has shape {mask.shape} but input has {x.shape}")

    if x.size == 0:
        return deliver(empty_like(x, dtype=_dtypes.bool_), dtype, output)

    width, count = row_width(x.shape, stencils[0].shape), iterations if iterations > 0 else math.inf
    bits = PACK_BITS(x, width=width, border=border)
    masks = [] if mask is None else [PACK_BITS(mask, width=width, border=border)]
    for dilates, stencil in zip(stages, stencils, strict=True):
        step = functools.partial(
            ERODE_BITS, shape=x.shape, stencil=stencil, border=border, invert=dilates
        )
        # With its centre, a structure only ever turns cells one way, so each at most once.
        settles = count >= max(x.size, _MAX_BLIND) and stencil.present()[stencil.before]
        if settles and (touches := as_neighbours(stencil)) is not None:
            started = UNPACK_BITS(step(bits, *masks), shape=x.shape)
            spread = (
                _spread(started, mask, touches) if dilates else ~_spread(~started, mask, touches)
            )
            bits = PACK_BITS(spread, width=width, border=border)
        else:
            bits = _iterated(op, step, bits, masks, count)
    return deliver(UNPACK_BITS(bits, shape=x.shape), dtype, output)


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


def _spread(seeds: Array, mask: Array | None, touches: NDArray[np.bool_]) -> Array:
    """The seeds, and each of the mask's regions that has one."""
    labels = LABEL(ones_like(seeds) if mask is None else mask, structure=touches.tobytes())
    reached = zeros(seeds.size + 1, _dtypes.bool_, device=seeds.device)
    reached[labels * seeds] = True
    reached[0] = False
    return reached[labels] | seeds


def _iterated(
    op: str, step: Callable[..., Array], bits: Array, masks: list[Array], count: float
) -> Array:
    """The image after `count` steps, which may be infinite. It stops once a step changes nothing.

    A structure without its centre can make the image cycle. Brent's method finds that: the image
    comes back to one that was saved, and the saves get further and further apart.
    """

    def same(a: Array, b: Array) -> bool:
        return bool(read_for_shape((a == b).all(), f"{op} until nothing changes"))

    blind = _MAX_TRACED if is_tracing() else _MAX_BLIND
    if is_tracing() and blind < count < math.inf:
        raise Unreplayable(f"{op} looks for an early end to {count} iterations")
    saved, since, batch, batches = bits, 0, _FIRST_BATCH, 0
    while count > blind:
        previous = _repeated(step, bits, masks, batch - 1)
        bits, count, since = step(previous, *masks), count - batch, since + batch
        if same(previous, bits):
            return bits
        if same(saved, bits):
            if count == math.inf:
                raise RuntimeError(
                    f"{op}: the image cycles and never settles; give iterations from 1 on"
                )
            return _repeated(step, bits, masks, int(count % since))
        batch, batches = min(2 * batch, _MAX_BATCH), batches + 1
        if batches.bit_count() == 1:
            saved, since = bits, 0
    return _repeated(step, bits, masks, int(count))
