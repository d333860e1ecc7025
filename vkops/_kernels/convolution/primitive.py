"""The convolution primitives: PyTorch's layouts, brought to the form that the kernels take.

Their operands have shapes that agree with `slides`, which run from a convolution's input to its
output. Images are [images, channels, *cells], or lack the first axis.
"""

import functools
import math
from collections.abc import Callable, Sequence

from vkops import _dtypes
from vkops._core.expression import Expr, call, cast
from vkops._core.plan import Plan
from vkops._core.primitive import Primitive
from vkops._default_dtype import float32_rule_of
from vkops._kernels.convolution import direct, tiled
from vkops._kernels.convolution.geometry import Walk, Windows, grouped
from vkops._kernels.elementwise.mapping import assign, evaluate
from vkops._kernels.matmul.epilogue import Epilogue, sums_node
from vkops._kernels.matmul.primitive import readable, reshaped
from vkops._kernels.window.geometry import Slide
from vkops._layout import View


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
    rank = len(slides)
    dtypes = (each.dtype for each in (x, weight, bias) if each)
    dtype = float32_rule_of(plan.device).result_type(*dtypes)
    walks = [(Walk.transposed if transposed else Walk.forward)(slide) for slide in slides]
    outputs = weight.shape[1] * groups if transposed else weight.shape[0]
    shape = (*x.shape[: -rank - 1], outputs, *(walk.cells for walk in walks))
    axis = len(shape) - rank - 1
    order = (*range(axis), *range(axis + 1, len(shape)), axis) if last else range(len(shape))

    def finished(sums: View) -> Expr:
        node: Expr = sums
        if bias is not None:
            column = bias.restrided((outputs, *[1] * rank), (*bias.strides, *[0] * rank))
            node = call("add", sums, cast(column, sums.dtype))
        return epilogue(cast(node, dtype)) if epilogue else cast(node, dtype)

    sums = sums_node(shape, dtype)
    if 0 in shape or x.size == 0:
        zeros = plan.empty((), sums.dtype)
        assign(plan, [zeros], [sums.dtype.type(0)])
        return evaluate(plan, finished(zeros.broadcast_to(shape)), order)
    finish = Epilogue.of(sums, finished(sums))
    if epilogue and not finish.fits:
        plain = convolve(
            plan, x, weight, bias, slides=slides, groups=groups, last=last, transposed=transposed
        )
        return evaluate(plan, epilogue(plain), order)

    windows = Windows.over(_batched(readable(plan, x, dtype), rank), groups, walks)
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
    rank, dtype = len(slides), _dtypes.promote_types(x.dtype, gradient.dtype)
    x, gradient = _batched(x, rank), _batched(gradient, rank)
    shape = (gradient.shape[1], x.shape[1] // groups, *(slide.taps for slide in slides))
    result = plan.empty(shape, dtype, order)
    if x.size == 0 or gradient.size == 0:
        assign(plan, [result], [dtype.type(0)])
        return result
    windows = Windows.over(readable(plan, x, dtype), groups, list(map(Walk.forward, slides)))
    gradient = grouped(readable(plan, gradient, dtype), 1, groups)
    gradient = reshaped(plan, gradient, (*gradient.shape[:3], *(w.cells for w in windows.walks)))
    thin = direct.suits(windows, shape[0] // groups)
    sums = (direct.weight_gradient if thin else tiled.weight_gradient)(plan, windows, gradient)
    sums = reshaped(plan, sums.transposed((0, 1, 3, 2)), shape)
    pairs = zip(shape, sums.strides, result.strides, strict=True)
    if sums.dtype == dtype and all(size == 1 or have == want for size, have, want in pairs):
        return sums._replace(strides=result.strides)
    assign(plan, [result], [sums])
    return result


def _batched(images: View, rank: int) -> View:
    if images.ndim == rank + 2:
        return images
    return images.restrided((1, *images.shape), (0, *images.strides))


CONVOLUTION = Primitive(
    "convolution", functools.partial(convolve, transposed=False), takes_epilogue=True
)
TRANSPOSED = Primitive(
    "transposed convolution", functools.partial(convolve, transposed=True), takes_epilogue=True
)
WEIGHT_GRADIENT = Primitive("convolution's weight gradient", weight_gradient)
