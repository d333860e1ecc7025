"""Convolutions and transposed convolutions in one to three dimensions."""

import functools
import operator
from collections.abc import Sequence
from typing import Any, SupportsIndex, TypeAlias, cast

from vkops import _dtypes
from vkops._array import Array, ArrayLike
from vkops._dtypes import DType
from vkops._kernels.convolution.primitive import CONVOLUTION, TRANSPOSED
from vkops._kernels.window.axes import is_channels_last
from vkops._kernels.window.geometry import Slide, same_padding, slide, span
from vkops._layout import MAX_REMEMBERED, Shape, ShapeLike, View, as_ints, is_sequence
from vkops.nn.functional._checks import per_axis, with_weights

_Padding: TypeAlias = SupportsIndex | Sequence[ShapeLike]
_Ints: TypeAlias = tuple[int, ...]


def conv1d(
    input: ArrayLike,
    weight: ArrayLike,
    bias: ArrayLike | None = None,
    stride: ShapeLike = 1,
    padding: _Padding | str = 0,
    dilation: ShapeLike = 1,
    groups: SupportsIndex = 1,
) -> Array:
    """As `conv2d`, for an input of shape (N, C, L) or (C, L) and a weight of rank 3."""
    return _convolve("conv1d", 1, input, weight, bias, stride, padding, dilation, groups)


def conv2d(
    input: ArrayLike,
    weight: ArrayLike,
    bias: ArrayLike | None = None,
    stride: ShapeLike = 1,
    padding: _Padding | str = 0,
    dilation: ShapeLike = 1,
    groups: SupportsIndex = 1,
) -> Array:
    """The cross-correlation of images with a bank of filters.

    The result's channels come last in memory if the input's do.

    Args:
        input: Images of shape (N, C, H, W), or one of shape (C, H, W).
        weight: Of shape (outputs, C / groups, KH, KW).
        bias: Of shape (outputs,).
        stride: The step between windows: one integer, or one for each axis.
        padding: The zeros around the input: "valid", "same" (at stride 1), one integer, or for
            each axis an integer or a pair (before, after).
        dilation: The step between taps: one integer, or one for each axis.
        groups: Into how many separate convolutions the channels and the outputs are split.
    """
    return _convolve("conv2d", 2, input, weight, bias, stride, padding, dilation, groups)


def conv3d(
    input: ArrayLike,
    weight: ArrayLike,
    bias: ArrayLike | None = None,
    stride: ShapeLike = 1,
    padding: _Padding | str = 0,
    dilation: ShapeLike = 1,
    groups: SupportsIndex = 1,
) -> Array:
    """As `conv2d`, for an input of shape (N, C, D, H, W) or (C, D, H, W) and a weight of rank 5."""
    return _convolve("conv3d", 3, input, weight, bias, stride, padding, dilation, groups)


def conv_transpose1d(
    input: ArrayLike,
    weight: ArrayLike,
    bias: ArrayLike | None = None,
    stride: ShapeLike = 1,
    padding: _Padding = 0,
    output_padding: ShapeLike = 0,
    groups: SupportsIndex = 1,
    dilation: ShapeLike = 1,
) -> Array:
    """As `conv_transpose2d`, for an input of shape (N, C, L) or (C, L)."""
    options = (stride, padding, dilation, groups, output_padding)
    return _convolve("conv_transpose1d", 1, input, weight, bias, *options, transposed=True)


def conv_transpose2d(
    input: ArrayLike,
    weight: ArrayLike,
    bias: ArrayLike | None = None,
    stride: ShapeLike = 1,
    padding: _Padding = 0,
    output_padding: ShapeLike = 0,
    groups: SupportsIndex = 1,
    dilation: ShapeLike = 1,
) -> Array:
    """The transpose of `conv2d`: each pixel of the input adds a weighted filter to the result.

    The result's channels come last in memory if the input's do.

    Args:
        input: Images of shape (N, C, H, W), or one of shape (C, H, W).
        weight: Of shape (C, outputs / groups, KH, KW).
        bias: Of shape (outputs,).
        stride: The step between the filters of neighbouring pixels.
        padding: The cells cut from the result's edges: one integer, or for each axis an integer or
            a pair (before, after).
        output_padding: The cells added at the end of each axis; less than its stride or dilation.
        groups: Into how many separate convolutions the channels and the outputs are split.
        dilation: The step between taps.
    """
    options = (stride, padding, dilation, groups, output_padding)
    return _convolve("conv_transpose2d", 2, input, weight, bias, *options, transposed=True)


def conv_transpose3d(
    input: ArrayLike,
    weight: ArrayLike,
    bias: ArrayLike | None = None,
    stride: ShapeLike = 1,
    padding: _Padding = 0,
    output_padding: ShapeLike = 0,
    groups: SupportsIndex = 1,
    dilation: ShapeLike = 1,
) -> Array:
    """As `conv_transpose2d`, for an input of shape (N, C, D, H, W) or (C, D, H, W)."""
    options = (stride, padding, dilation, groups, output_padding)
    return _convolve("conv_transpose3d", 3, input, weight, bias, *options, transposed=True)


def _convolve(
    op: str,
    rank: int,
    input: ArrayLike,
    weight: ArrayLike,
    bias: ArrayLike | None,
    stride: ShapeLike,
    padding: _Padding | str,
    dilation: ShapeLike,
    groups: SupportsIndex,
    output_padding: ShapeLike = 0,
    *,
    transposed: bool = False,
) -> Array:
    operands = with_weights(input, weight, bias)
    views = tuple(each._view for each in operands)
    strides = per_axis(op, "stride", stride, rank, 1)
    pads = padding if isinstance(padding, str) else _padding_ints(op, padding)
    dilations = per_axis(op, "dilation", dilation, rank, 1)
    extras = per_axis(op, "output_padding", output_padding, rank, 0) if transposed else None
    params = _resolve(op, rank, views, strides, pads, dilations, operator.index(groups), extras)
    return (TRANSPOSED if transposed else CONVOLUTION)(*operands, **params)


def _padding_ints(op: str, padding: _Padding) -> tuple[_Ints, ...]:
    entries = cast(Sequence[ShapeLike], padding if is_sequence(padding) else [padding])
    try:
        return tuple(map(as_ints, entries))
    except TypeError:
        raise TypeError(f"{op}: padding must hold integers, not {padding!r}") from None


@functools.lru_cache(maxsize=MAX_REMEMBERED)
def _resolve(
    op: str,
    rank: int,
    views: tuple[View, ...],
    strides: _Ints,
    padding: str | tuple[_Ints, ...],
    dilations: _Ints,
    groups: int,
    extras: _Ints | None,
) -> dict[str, Any]:
    """Checks a call, and gives the primitive's params. Only a transposed one has `extras`."""
    _check_dtypes(op, [view.dtype for view in views])
    _check_shapes(op, rank, [view.shape for view in views], groups, extras is not None)
    sizes, taps = views[0].shape[-rank:], views[1].shape[2:]
    axes = list(zip(sizes, taps, strides, dilations, strict=True))
    if isinstance(padding, str) and extras is None:
        pads = _named_padding(op, padding, axes)
    else:
        pads = _padding(op, padding, rank)

    if extras is not None:
        if any(extra >= max(axis[2:]) for extra, axis in zip(extras, axes, strict=True)):
            raise ValueError(
                f"{op}: output_padding {extras} must be less than the stride {strides} "
                f"or the dilation {dilations}"
            )
        slides = tuple(_spread(op, *a, p, e) for a, p, e in zip(axes, pads, extras, strict=True))
    else:
        padded = tuple(size + sum(pad) for size, pad in zip(sizes, pads, strict=True))
        spans = tuple(map(span, taps, dilations))
        if any(map(operator.gt, spans, padded)):
            raise ValueError(f"{op}: the filter spans {spans} cells but the padded input {padded}")
        slides = tuple(slide(op, *axis, pad) for axis, pad in zip(axes, pads, strict=True))
    return {"slides": slides, "groups": groups, "last": is_channels_last(views[0], rank)}


def _check_dtypes(op: str, dtypes: Sequence[DType]) -> None:
    if all(not _dtypes.is_floating(each) for each in dtypes) or any(
        each.kind == "c" for each in dtypes
    ):
        names = " and ".join(_dtypes.NAMES[each] for each in dtypes)
        raise TypeError(f"{op}: expected real floats, not {names}")


def _check_shapes(op: str, rank: int, shapes: list[Shape], groups: int, transposed: bool) -> None:
    x, weight, *biases = shapes
    given = f"(shapes {x} and {weight})"
    if len(x) not in (rank + 1, rank + 2) or len(weight) != rank + 2:
        raise ValueError(
            f"{op}: input needs {rank + 1} or {rank + 2} dimensions and weight {rank + 2} {given}"
        )
    if groups < 1 or weight[0] % groups:
        raise ValueError(
            f"{op}: groups must be positive and divide weight's first axis, not {groups} {given}"
        )
    if 0 in weight[2:] or (transposed and 0 in x[-rank:]):
        raise ValueError(f"{op}: a spatial axis is empty {given}")
    channels, outputs = weight[1] * groups, weight[0]
    if transposed:
        channels, outputs = outputs, channels
    if x[-rank - 1] != channels:
        raise ValueError(
            f"{op}: with groups={groups}, weight takes {channels} channels "
            f"but input has {x[-rank - 1]} {given}"
        )
    if biases and biases[0] != (outputs,):
        raise ValueError(f"{op}: bias must have shape {(outputs,)}, not {biases[0]}")


def _named_padding(op: str, name: str, axes: Sequence[_Ints]) -> list[tuple[int, int]]:
    if name not in ("same", "valid"):
        raise ValueError(f"{op}: padding must be 'same', 'valid' or numbers, not {name!r}")
    if name == "same" and any(stride > 1 for _, _, stride, _ in axes):
        raise ValueError(f"{op}: padding='same' needs a stride of 1; give (before, after) pairs")
    return [same_padding(*axis) if name == "same" else (0, 0) for axis in axes]


def _padding(op: str, padding: str | tuple[_Ints, ...], rank: int) -> list[tuple[int, int]]:
    if (
        isinstance(padding, str)
        or len(padding) not in (1, rank)
        or any(len(pad) not in (1, 2) or min(pad) < 0 for pad in padding)
    ):
        raise ValueError(
            f"{op}: padding must be one integer, or {rank} integers or (before, after) pairs, "
            f"none negative, not {padding!r}"
        )
    return [(pad[0], pad[-1]) for pad in padding] * (rank // len(padding))


def _spread(
    op: str, windows: int, taps: int, stride: int, dilation: int, pad: tuple[int, int], extra: int
) -> Slide:
    """The slide whose windows are a transposed convolution's input, and whose cells its result."""
    full = (windows - 1) * stride + span(taps, dilation) + extra
    if full <= sum(pad):
        raise ValueError(f"{op}: padding {pad} leaves nothing of an axis of {full} cells")
    # Where `extra` is a stride or more, a further window fits, which the input does not have.
    return slide(op, full - sum(pad), taps, stride, dilation, pad)._replace(windows=windows)
