"""The steps of the norm layers over any axes, as reductions and elementwise ops that jit fuses.

Statistics keep their axes, and are float32 for narrower values. `scale` is the reciprocal of the
standard deviation. A scalar may stand for a mean, a weight or a bias.
"""

import math
from typing import Any

from vkops import _dtypes
from vkops._array import Array
from vkops._core.expression import Expr, call, cast
from vkops._core.operands import as_scalar
from vkops._core.plan import Plan, fresh
from vkops._core.primitive import Primitive, no_results
from vkops._core.vjp import Vjp
from vkops._dtypes import NAMES, accumulator_of
from vkops._kernels.elementwise.mapping import as_contiguous, assign, evaluate, layout_of
from vkops._kernels.elementwise.pointwise import PointwisePrimitive, pointwise
from vkops._kernels.layers import channels
from vkops._kernels.reduce.gradients import Axes
from vkops._kernels.reduce.passes import Reducer, reduce_with
from vkops._kernels.reduce.reductions import fitted, reduce
from vkops._layout import View
from vkops._runtime.device import Device
from vkops._runtime.launch import Scalar


def _statistic(x: View, axes: Axes) -> View:
    """The fresh view of a value for each line of x along `axes`."""
    shape = tuple(1 if axis in axes else size for axis, size in enumerate(x.shape))
    return fresh(shape, accumulator_of(x.dtype))


def _infer_statistics(
    device: Device, x: View, eps: Expr, axes: Axes, **_: object
) -> tuple[View, ...]:
    return (_statistic(x, axes),) * 3


def statistics(
    plan: Plan, x: View, eps: Expr, axes: Axes, centered: bool = True
) -> tuple[View, View, View]:
    """The mean, the biased variance and the scale, in one pass. If not `centered`, about 0."""
    running, count = accumulator_of(x.dtype), math.prod(x.shape[axis] for axis in axes)
    value = cast(x, running)
    mean: Expr = running.type(0)
    squares: Expr
    if centered and x.size:
        pair, name = _dtypes.promote_types(running, _dtypes.complex64), NAMES[running]
        links = {"merge": f"merge_moments_{name}", "center": f"subtract_{name}"}
        moments = reduce_with(
            plan, Reducer(pair.type(0), links, pair, tagged=True), value, axes, True
        )
        # The reduction measures from each line's first element.
        first = x.restrided(moments.shape, x.strides)
        mean = call("add", cast(first, running), call("real", moments, dtype=running))
        squares = call("imag", moments, dtype=running)
    else:
        squares = reduce(plan, call("multiply", value, value), "add", axes, True)
    variance = call("divide", squares, running.type(count))
    means, variances, scales = map(plan.allocate, _infer_statistics(plan.device, x, eps, axes))
    assign(plan, [means, variances, scales], [mean, variance, scale_of(variance, eps)])
    return means, variances, scales


def scale_of(variance: Expr, eps: Expr) -> Expr:
    return call("rsqrt", call("add", cast(variance, eps.dtype), eps))


def _standardized(x: Expr, mean: Expr, scale: Expr) -> Expr:
    return call("multiply", call("subtract", cast(x, scale.dtype), cast(mean, scale.dtype)), scale)


def normalized(x: Expr, mean: Expr, scale: Expr, weight: Expr, bias: Expr, **_: object) -> Expr:
    """`(x - mean) * scale * weight + bias`. The params are for its gradient."""
    weighted = call("multiply", _standardized(x, mean, scale), cast(weight, scale.dtype))
    return cast(call("add", weighted, cast(bias, scale.dtype)), x.dtype)


def _normalize(plan: Plan, x: View, *parameters: channels.Parameter, **_: object) -> View:
    mean, scale, weight, bias = parameters
    if channels.suits(x, *parameters):
        return channels.normalize(plan, x, mean, scale, weight, bias)
    return evaluate(plan, normalized(x, *parameters))


def _frozen(x: Expr, mean: Expr, variance: Expr, weight: Expr, bias: Expr, eps: Expr) -> Expr:
    return normalized(x, mean, scale_of(variance, eps), weight, bias)


def _normalize_frozen(
    plan: Plan,
    x: View,
    mean: View,
    variance: View,
    weight: channels.Parameter,
    bias: channels.Parameter,
    eps: Scalar,
) -> View:
    operands = x, mean, variance, weight, bias
    if channels.suits(*operands):
        return channels.normalize(plan, *operands, eps)
    return evaluate(plan, _frozen(*operands, eps))


def _infer_gradient_sums(
    device: Device, grad: Expr, x: View, *operands: Expr, summed: Axes, axes: Axes = ()
) -> tuple[View, ...]:
    _mean, _scale, *weights = operands
    return (_statistic(x, summed),) * 2 + (_statistic(x, axes),) * 2 * len(weights)


def _gradient_sums(
    plan: Plan,
    grad: Expr,
    x: View,
    mean: Expr,
    scale: View,
    weight: Expr | None = None,
    *,
    summed: Axes,
    axes: Axes = (),
) -> tuple[View, ...]:
    """The sums of `grad`, and of that times the standardized x, over the axes `summed`.

    With a weight, which is constant along those, there follow the weighted means of the same over
    all `axes` of the statistics: the level and the tilt that `_input_gradient` takes.
    """
    running = scale.dtype

    def both(node: Expr) -> Expr:
        g, pair = cast(node, running), _dtypes.promote_types(running, _dtypes.complex64)
        return call("complex", g, call("multiply", g, _standardized(x, mean, scale)), dtype=pair)

    # One complex sum carries both.
    sums = reduce(plan, fitted(plan, grad, both), "add", summed, True)
    nodes: list[Expr] = [call(part, sums, dtype=running) for part in ("real", "imag")]
    means: list[View] = []
    if weight is not None:
        share = running.type(1 / max(1, math.prod(x.shape[axis] for axis in axes)))
        terms = [call("multiply", call("multiply", n, cast(weight, running)), share) for n in nodes]
        if others := tuple(axis for axis in axes if axis not in summed):
            means = [as_contiguous(plan, reduce(plan, t, "add", others, True)) for t in terms]
        else:
            nodes += terms
    results = [plan.allocate(_statistic(x, summed)) for _ in nodes]
    assign(plan, results, nodes)
    return (*results, *means)


def _input_gradient(
    grad: Expr, x: Expr, mean: Expr, scale: Expr, weight: Expr, level: Expr, tilt: Expr
) -> Expr:
    """`(grad * weight - level - standardized * tilt) * scale`."""
    weighted = call("multiply", cast(grad, scale.dtype), cast(weight, scale.dtype))
    fit = call(
        "add", cast(level, scale.dtype), call("multiply", _standardized(x, mean, scale), tilt)
    )
    return cast(call("multiply", call("subtract", weighted, fit), scale), x.dtype)


def _track(
    plan: Plan,
    running_mean: View,
    running_variance: View,
    mean: View,
    variance: View,
    momentum: Expr,
    count: int,
) -> tuple[()]:
    """Move both running statistics towards those of a batch. Its variance is made unbiased."""
    dtype = mean.dtype
    share = cast(momentum, dtype)
    rest = call("subtract", dtype.type(1), share)

    def moved(old: View, new: View, factor: float) -> Expr:
        flat = new.reshaped(old.shape)
        assert flat is not None
        step = call("multiply", share, call("multiply", flat, dtype.type(factor)))
        return call("add", call("multiply", rest, cast(old, dtype)), step)

    nodes = [moved(running_mean, mean, 1), moved(running_variance, variance, count / (count - 1))]
    assign(plan, [running_mean, running_variance], nodes)
    return ()


def _gradients(
    g: Array,
    x: Array,
    mean: Array,
    scale: Array,
    weight: Any,
    weight_view: View | None,
    bias_view: View | None,
    needs: set[str],
    axes: Axes | None,
    centered: bool,
) -> dict[str, Array]:
    """The mean and the scale are x's own over `axes`, though detached; with None they are given."""
    shapes = [view.shape for view in (weight_view, bias_view) if view]
    varied = {x.ndim - k for shape in shapes for k, n in enumerate(shape[::-1], 1) if n != 1}
    summed = tuple(a for a in (range(x.ndim) if axes is None else axes) if a not in varied)
    gradients = {}
    if axes is None:
        if needs & {"weight", "bias"}:
            sums = GRADIENT_SUMS.results(g, x, mean, scale, summed=summed)
            gradients["bias"], gradients["weight"] = sums
        if "x" in needs:
            gradients["x"] = g * (scale * weight)
        return gradients
    sums = GRADIENT_SUMS.results(g, x, mean, scale, weight, summed=summed, axes=axes)
    gradients["bias"], gradients["weight"], level, tilt = sums
    if "x" in needs:
        offset = level if centered else as_scalar(0, scale.dtype)
        gradients["x"] = INPUT_GRADIENT(g, x, mean, scale, weight, offset, tilt)
    return gradients


def _frozen_gradients(
    g: Array,
    x: Array,
    mean: Array,
    variance: Array,
    weight: Any,
    eps: Any,
    weight_view: View | None,
    bias_view: View | None,
    needs: set[str],
) -> dict[str, Array]:
    scale = SCALE(variance, eps)
    return _gradients(g, x, mean, scale, weight, weight_view, bias_view, needs, None, True)


STATISTICS = Primitive("norm statistics", statistics, infer=_infer_statistics, vjp=None)
SCALE = pointwise("norm scale", scale_of, vjp=None)
NORMALIZE = PointwisePrimitive(
    "normalize",
    _normalize,
    infer=lambda device, *operands, **_: layout_of(normalized(*operands)),
    vjp=Vjp("x mean scale weight bias", x=_gradients, weight=_gradients, bias=_gradients),
    pointwise=True,
    expression=normalized,
)
FROZEN = PointwisePrimitive(
    "frozen norm",
    _normalize_frozen,
    infer=lambda device, *operands: layout_of(_frozen(*operands)),
    vjp=Vjp(
        "x mean variance weight bias eps",
        x=_frozen_gradients,
        weight=_frozen_gradients,
        bias=_frozen_gradients,
    ),
    pointwise=True,
    expression=_frozen,
)
GRADIENT_SUMS = Primitive(
    "the gradient sums of a norm",
    _gradient_sums,
    infer=_infer_gradient_sums,
    vjp=None,
    takes_expression=True,
)
INPUT_GRADIENT = pointwise("the gradient of a norm", _input_gradient, vjp=None)
TRACK = Primitive("running statistics", _track, infer=no_results, vjp=None, writes=2)
