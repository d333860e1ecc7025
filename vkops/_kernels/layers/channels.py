"""Launches shaders/layers/channels.comp, a batch norm's last step where jit does not fuse it."""

import math
from typing import Any

from vkops._core.indexer import divisor
from vkops._core.plan import Plan
from vkops._dtypes import accumulator_of, features_of
from vkops._kernels.elementwise.mapping import TUNED_SIZE
from vkops._kernels.layers.formats import format_of
from vkops._layout import ALIGNMENT, View, ceil_div, memory_order
from vkops._runtime.kernel import workgroup_of
from vkops._runtime.launch import Scalar

# The shader's kinds of run.
WITHIN, ACROSS, ANYWHERE = range(3)
# The runs that an invocation has in flight, by their kind.
ITEMS = {WITHIN: 2, ACROSS: 1, ANYWHERE: 2}

Parameter = View | Scalar


def suits(x: View, *parameters: Parameter) -> bool:
    """Whether x is large and made of whole runs, and each parameter is a scalar or has channels."""
    if x.size < TUNED_SIZE or x.ndim < 2 or x.size * x.dtype.itemsize % ALIGNMENT:
        return False
    dense = x.transposed(memory_order(x)).is_contiguous and x.is_aligned(ALIGNMENT)
    return dense and all(_is_readable(each, x) for each in parameters)


def _is_readable(parameter: Parameter, x: View) -> bool:
    if isinstance(parameter, Scalar):
        return parameter.dtype == accumulator_of(x.dtype)
    padded = (*(1,) * (x.ndim - parameter.ndim), *parameter.shape)
    by_channel = padded == (1, x.shape[1], *(1,) * (x.ndim - 2)) and parameter.is_contiguous
    return by_channel and accumulator_of(parameter.dtype) == accumulator_of(x.dtype)


def normalize(
    plan: Plan,
    x: View,
    mean: Parameter,
    spread: Parameter,
    weight: Parameter,
    bias: Parameter,
    eps: Scalar | None = None,
) -> View:
    """`(x - mean) * scale * weight + bias`. `spread` is the scale or, with `eps`, the variance."""
    order, lanes = memory_order(x), ALIGNMENT // x.dtype.itemsize
    result = plan.empty(x.shape, x.dtype, order)
    inner = math.prod(x.shape[axis] for axis in order[order.index(1) + 1 :])
    named = {"MEAN": mean, "SPREAD": spread, "WEIGHT": weight, "BIAS": bias}
    arrays = {name: each for name, each in named.items() if isinstance(each, View)}
    aligned = x.shape[1] % lanes == 0 and all(p.is_aligned(ALIGNMENT) for p in arrays.values())
    kind = WITHIN if inner % lanes == 0 else ACROSS if inner == 1 and aligned else ANYWHERE
    groups = ceil_div(x.size, lanes * ITEMS[kind] * workgroup_of("layers/channels", plan.device))
    formats: dict[str, Any] = {f"{name}_FORMAT": format_of(p) for name, p in arrays.items()}
    plan.launch(
        "layers/channels",
        groups,
        tags=features_of(x.dtype),
        LANES=lanes,
        ITEMS=ITEMS[kind],
        RUNS=kind,
        VARIANCES=eps is not None,
        FORMAT=format_of(x),
        **formats,
        source=x,
        means=mean,
        spreads=spread,
        weights=weight,
        biases=bias,
        target=result,
        eps=eps or (),
        inner=divisor(inner),
        channels=divisor(x.shape[1]),
        runs=x.size // lanes,
        groups=groups,
    )
    return result
