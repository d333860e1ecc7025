"""Draws from a Philox stream. Each takes a generator's state first, and moves its counter on."""

from typing import Any, Literal, TypeAlias

import numpy as np

from vkops import _dtypes
from vkops._core.expression import Expr, cast
from vkops._core.plan import Plan, fresh
from vkops._core.primitive import Primitive
from vkops._dtypes import NAMES, DType, features_of
from vkops._kernels.elementwise.mapping import as_contiguous, evaluate, layout_of
from vkops._kernels.sort.radix import sort_rows
from vkops._layout import Shape, View, ceil_div
from vkops._runtime.device import Device
from vkops._runtime.kernel import workgroup_of
from vkops._runtime.launch import Report, Scalar

# The blocks of the stream that an invocation takes.
BLOCKS = 8
# One value takes about as long as so many bytes of memory traffic.
DRAW_WORK = 8
# And at least so many, if it takes trials. Half of that is on doubles, where there are any.
REJECTION_WORK = 16
# A permutation sorts by this many random words, so that ties, which favour one order, are rare.
KEY_WORDS = 2

RejectionSampler: TypeAlias = Literal[
    "gamma", "von_mises", "poisson", "binomial", "hypergeometric", "zipf"
]


def _infer(device: Device, *operands: Expr, shape: Shape, dtype: DType, **options: Any) -> View:
    for parameter in operands[1:]:
        if isinstance(parameter, View):
            parameter.broadcast_to(shape, "random")
    return fresh(shape, dtype)


def draw(
    plan: Plan,
    state: View,
    *parameters: Scalar | np.generic,
    sampler: Literal["bits", "uniform", "normal", "exponential", "survival"],
    shape: Shape,
    dtype: DType,
) -> View:
    """New memory with random values. The parameters are scalars of `dtype`, or float32 ones."""
    result = plan.allocate(_infer(plan.device, state, shape=shape, dtype=dtype))
    lanes = 2 if dtype.itemsize == 8 else 4
    blocks = ceil_div(result.size, lanes)
    plan.launch(
        "random/draw",
        ceil_div(blocks, workgroup_of("random/draw", plan.device) * BLOCKS),
        tags=features_of(dtype),
        links={"sampler_hook": f"{sampler}_{NAMES[dtype]}"},
        work=result.size * DRAW_WORK,
        # A uniform value takes few doubles beside Philox's integers.
        float64_work=result.size if sampler == "uniform" else None,
        SIZE=dtype.itemsize,
        LANES=lanes,
        BLOCKS=BLOCKS,
        state=state,
        result=result,
        parameters=parameters,
        count=result.size,
    )
    _advance(plan, state, blocks)
    return result


def _advance(plan: Plan, state: View, blocks: int) -> None:
    plan.launch("random/advance", min(blocks, 1), state=state, blocks=blocks)


def _spread(plan: Plan, value: View | Scalar, shape: Shape, dtype: DType) -> Expr:
    """A scalar, or an array with an element of `dtype` for each of the result's."""
    if isinstance(value, Scalar):
        return value
    return as_contiguous(plan, cast(value.broadcast_to(shape), dtype))


def _integers(
    plan: Plan,
    state: View,
    low: View | Scalar,
    high: View | Scalar,
    *,
    shape: Shape,
    dtype: DType,
    endpoint: bool,
) -> View:
    result = plan.allocate(_infer(plan.device, state, low, high, shape=shape, dtype=dtype))
    plan.launch(
        "random/integers",
        ceil_div(result.size, workgroup_of("random/integers", plan.device) * BLOCKS),
        work=2 * result.size * DRAW_WORK,
        SIZE=dtype.itemsize,
        BLOCKS=BLOCKS,
        state=state,
        low=_spread(plan, low, shape, dtype),
        high=_spread(plan, high, shape, dtype),
        result=result,
        low_is_array=isinstance(low, View),
        high_is_array=isinstance(high, View),
        endpoint=endpoint,
        count=result.size,
    )
    _advance(plan, state, result.size)
    return result


def _rejection(
    plan: Plan,
    state: View,
    *parameters: View | Scalar,
    sampler: RejectionSampler,
    shape: Shape,
    dtype: DType,
    invalid: str = "",
) -> View:
    """New memory with values of a distribution that takes trials.

    The real parameters of a float result have its dtype. Those of an integer result, which has the
    device's default dtype as its counts do, have the device's widest. With a message in `invalid`,
    a parameter outside the sampler's domain raises ValueError by the next read-back.
    """
    result = plan.allocate(_infer(plan.device, state, *parameters, shape=shape, dtype=dtype))
    real = dtype if _dtypes.is_floating(dtype) else plan.device._widest_float
    spread = [_spread(plan, each, shape, each.dtype) for each in parameters]
    first, second, third = [*spread, None, None][:3]
    plan.launch(
        "random/rejection",
        ceil_div(result.size, workgroup_of("random/rejection", plan.device)),
        tags=features_of(dtype, real),
        links={"sampler_hook": sampler},
        work=result.size * REJECTION_WORK,
        float64_work=result.size * REJECTION_WORK // 2,
        # Only an array can hold parameters that the kernel refuses at once.
        ends_early=any(isinstance(each, View) for each in parameters),
        SIZE=dtype.itemsize,
        state=state,
        first=first,
        second=second,
        third=third,
        result=result,
        faults=Report(invalid=invalid),
        arrays=sum(isinstance(each, View) << place for place, each in enumerate(parameters)),
        reports=bool(invalid),
        count=result.size,
    )
    _advance(plan, state, result.size)
    return result


def _permutation(plan: Plan, state: View, *, length: int) -> View:
    order: View | None = None
    for left in reversed(range(KEY_WORDS)):
        keys = draw(plan, state, sampler="bits", shape=(length,), dtype=_dtypes.uint32)
        dtype = _dtypes.uint32 if left else plan.device._default_int
        order = sort_rows(plan, keys, values=False, indices=dtype, payload=order).indices
    assert order is not None
    return order


DRAW = Primitive("random", draw, infer=_infer, vjp=None, writes=1)
INTEGERS = Primitive("integers", _integers, infer=_infer, vjp=None, writes=1)
REJECTION = Primitive("rejection sampling", _rejection, infer=_infer, vjp=None, writes=1)
# A copy of a value on which a draw branches. A gradient through it would miss the jumps.
BRANCHING = Primitive("a draw that branches", evaluate, infer=lambda _, x: layout_of(x), vjp=None)
PERMUTATION = Primitive(
    "permutation",
    _permutation,
    infer=lambda device, state, length: fresh((length,), device._default_int),
    vjp=None,
    writes=1,
)
