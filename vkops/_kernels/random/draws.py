"""Draws from a Philox stream. Each takes a generator's state first, and moves its counter on."""

from typing import Literal

import numpy as np

from vkops import _dtypes
from vkops._core.expression import Expr, cast
from vkops._core.plan import Plan
from vkops._core.primitive import Primitive
from vkops._dtypes import NAMES, DType, features_of
from vkops._kernels.elementwise.mapping import as_contiguous
from vkops._kernels.sort.radix import sort_rows
from vkops._layout import Shape, View, ceil_div
from vkops._runtime.launch import Scalar

# The size of a workgroup in shaders/random/, and the blocks for each invocation.
WORKGROUP = 256
BLOCKS = 8
# A permutation sorts by this many random words, so that ties, which favour one order, are rare.
KEY_WORDS = 2


def draw(
    plan: Plan,
    state: View,
    *parameters: Scalar | np.generic,
    sampler: Literal["bits", "uniform", "normal", "survival"],
    shape: Shape,
    dtype: DType,
) -> View:
    """New memory with random values. The parameters are scalars of `dtype`, or float32 ones."""
    result = plan.empty(shape, dtype)
    lanes = 2 if dtype.itemsize == 8 else 4
    blocks = ceil_div(result.size, lanes)
    plan.launch(
        "random/draw",
        ceil_div(blocks, WORKGROUP * BLOCKS),
        tags=features_of(dtype),
        links={"sampler_hook": f"{sampler}_{NAMES[dtype]}"},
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
    def bound(value: View | Scalar) -> Expr:
        if isinstance(value, Scalar):
            return value
        return as_contiguous(plan, cast(value.broadcast_to(shape, "integers"), dtype))

    result = plan.empty(shape, dtype)
    plan.launch(
        "random/integers",
        ceil_div(result.size, WORKGROUP * BLOCKS),
        SIZE=dtype.itemsize,
        BLOCKS=BLOCKS,
        state=state,
        low=bound(low),
        high=bound(high),
        result=result,
        low_is_array=isinstance(low, View),
        high_is_array=isinstance(high, View),
        endpoint=endpoint,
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


DRAW = Primitive("random", draw, writes=1)
INTEGERS = Primitive("integers", _integers, writes=1)
PERMUTATION = Primitive("permutation", _permutation, writes=1)
