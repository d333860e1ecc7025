"""The convolution primitives: PyTorch's layouts, brought to the form that the kernels take.

Their operands have shapes that agree with `slides`, which run from a convolution's input to its
output. Images are [images, channels, *cells], or lack the first axis.
"""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import vkops as vk
from vkops import _dtypes
from vkops._array import Array
from vkops._core.expression import Expr, call, cast
from vkops._core.plan import Plan, fresh
from vkops._core.primitive import Primitive
from vkops._core.vjp import Vjp
from vkops._default_dtype import float32_rule_of
from vkops._kernels.convolution import direct, tiled
from vkops._kernels.convolution.geometry import Windows, grouped
from vkops._kernels.elementwise.mapping import assign, evaluate, zeros
from vkops._kernels.matmul.epilogue import Epilogue, sums_node
from vkops._kernels.matmul.primitive import readable, reshaped
from vkops._kernels.window.axes import is_channels_last, memory_axes
from vkops._kernels.window.geometry import Slide, span
from vkops._layout import View, memory_order
from vkops._runtime.device import Device


def _result(
    device: Device,
    x: View,
    weight: View,
    bias: View | None = None,
    *,
    slides: Sequence[Slide],
    groups: int,
    last: bool,
    transposed: bool,
) -> View:
    dtype = float32_rule_of(device).result_type(*(each.dtype for each in (x, weight, bias) if each))
    outputs = weight.shape[1] * groups if transposed else weight.shape[0]
    cells = (slide.size if transposed else slide.windows for slide in slides)
    shape = (*x.shape[: -len(slides) - 1], outputs, *cells)
    return fresh(shape, dtype, memory_axes(len(shape), len(slides), last))


def convolve(
    plan: Plan,
    x: View,
    weight: View,
    bias: View | None = None,
    *,
    slides: Sequence[Slide],
    groups: int,
    last: bool,
    transposed: bool,
    epilogue: Callable[[Expr], Expr] | None = None,
) -> View:
    """New memory with a convolution, or with `epilogue` of it. With `last`, channels come last."""
    params: dict[str, Any] = {
        "slides": slides,
        "groups": groups,
        "last": last,
        "transposed": transposed,
    }
    dtype, shape, *_ = _result(plan.device, x, weight, bias, **params)
    rank = len(slides)
    outputs, order = shape[-rank - 1], memory_axes(len(shape), rank, last)

    def finished(sums: View) -> Expr:
        node: Expr = sums
        if bias is not None:
            column = bias.restrided((outputs, *[1] * rank), (*bias.strides, *[0] * rank))
            node = call("add", sums, cast(column, sums.dtype))
        return epilogue(cast(node, dtype)) if epilogue else cast(node, dtype)

    sums = sums_node(shape, dtype)
    if 0 in shape or x.size == 0:
        return evaluate(plan, finished(zeros(plan, (), sums.dtype).broadcast_to(shape)), order)
    finish = Epilogue.of(sums, finished(sums))
    if epilogue and not finish.fits(plan.device):
        return evaluate(plan, epilogue(convolve(plan, x, weight, bias, **params)), order)

    walked = [*map(_transposed, slides)] if transposed else slides
    windows = Windows.over(_batched(readable(plan, x, dtype), rank), groups, walked)
    produced, consumed = (2, 1) if transposed else (1, 2)
    weights = grouped(readable(plan, weight, dtype), 0, groups)
    weights = weights.transposed((0, produced, *range(3, 3 + rank), consumed))

    def flattened(view: View) -> View:
        flat = reshaped(plan, view, (windows.images, outputs, math.prod(shape[-rank:])))
        return flat.transposed((0, 2, 1)) if last else flat

    result = plan.empty(shape, finish.dtype, order)
    finish = finish.with_arrays([flattened(each) for each in finish.arrays])
    launch = direct.convolve if direct.suits(windows, outputs // groups) else tiled.convolve
    launch(plan, windows, weights, finish, flattened(result), last)
    return result


def _weight(
    device: Device,
    x: View,
    gradient: View,
    *,
    slides: Sequence[Slide],
    groups: int,
    order: Sequence[int],
) -> View:
    axis = -len(slides) - 1
    shape = (gradient.shape[axis], x.shape[axis] // groups, *(slide.taps for slide in slides))
    return fresh(shape, _dtypes.promote_types(x.dtype, gradient.dtype), order)


def weight_gradient(
    plan: Plan,
    x: View,
    gradient: View,
    *,
    slides: Sequence[Slide],
    groups: int,
    order: Sequence[int],
) -> View:
    """The gradient of a convolution's weight, with its axes lying in `order`."""
    result = plan.allocate(
        _weight(plan.device, x, gradient, slides=slides, groups=groups, order=order)
    )
    dtype, shape = result.dtype, result.shape
    x, gradient = _batched(x, len(slides)), _batched(gradient, len(slides))
    if x.size == 0 or gradient.size == 0:
        assign(plan, [result], [dtype.type(0)])
        return result
    windows = Windows.over(readable(plan, x, dtype), groups, slides)
    gradient = grouped(readable(plan, gradient, dtype), 1, groups)
    gradient = reshaped(plan, gradient, (*gradient.shape[:3], *(s.windows for s in windows.slides)))
    thin = direct.suits(windows, shape[0] // groups)
    sums = (direct.weight_gradient if thin else tiled.weight_gradient)(plan, windows, gradient)
    sums = reshaped(plan, sums.transposed((0, 1, 3, 2)), shape)
    pairs = zip(shape, sums.strides, result.strides, strict=True)
    if sums.dtype == dtype and all(size == 1 or have == want for size, have, want in pairs):
        return sums._replace(strides=result.strides)
    assign(plan, [result], [sums])
    return result


def _transposed(slide: Slide) -> Slide:
    # A lone window may have any stride. This one spends no tap on windows that are not there.
    stride = slide.stride if slide.windows > 1 else span(slide.taps, slide.dilation)
    return slide._replace(stride=stride).transposed()


def _batched(images: View, rank: int) -> View:
    if images.ndim == rank + 2:
        return images
    return images.restrided((1, *images.shape), (0, *images.strides))


def _like(
    op: Primitive, x: Array, w: Array, view: View, slides: tuple[Slide, ...], groups: int
) -> Array:
    """A convolution, as the gradient of images that lie as `view` does."""
    return op(x, w, slides=slides, groups=groups, last=is_channels_last(view, len(slides)))


def _bias_vjp(g: Array, slides: Sequence[Slide]) -> Array:
    return vk.sum(g, axis=tuple(i for i in range(g.ndim) if i != g.ndim - len(slides) - 1))


def _convolution(name: str, transposed: bool) -> Primitive:
    def for_input(
        g: Array, w: Array, x_view: View, slides: tuple[Slide, ...], groups: int
    ) -> Array:
        return _like(CONVOLUTION if transposed else TRANSPOSED, g, w, x_view, slides, groups)

    def for_weight(
        g: Array, x: Array, w_view: View, slides: tuple[Slide, ...], groups: int
    ) -> Array:
        images = (g, x) if transposed else (x, g)
        return WEIGHT_GRADIENT(*images, slides=slides, groups=groups, order=memory_order(w_view))

    return Primitive(
        name,
        functools.partial(convolve, transposed=transposed),
        infer=functools.partial(_result, transposed=transposed),
        vjp=Vjp("x w bias", x=for_input, w=for_weight, bias=_bias_vjp),
        takes_epilogue=True,
    )


# All three are derivatives of one sum of triple products, so their gradients are each other.
CONVOLUTION = _convolution("convolution", transposed=False)
TRANSPOSED = _convolution("transposed convolution", transposed=True)
WEIGHT_GRADIENT = Primitive(
    "convolution's weight gradient",
    weight_gradient,
    infer=_weight,
    vjp=Vjp(
        "x u",
        x=lambda g, u, x_view, slides, groups: _like(TRANSPOSED, u, g, x_view, slides, groups),
        u=lambda g, x, u_view, slides, groups: _like(CONVOLUTION, x, g, u_view, slides, groups),
    ),
)
