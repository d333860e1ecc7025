"""Reductions of expressions, which is how jit hands an elementwise chain to them."""

import functools

import numpy as np
import pytest

from tests.support import assert_close, assert_same, on_device, sample
from vkops._core.expression import MAX_INPUTS, MAX_STEPS, call
from vkops._core.primitive import Primitive
from vkops._dtypes import int32
from vkops._kernels.reduce import reductions as reduce


def fused(primitive, expression, *operands, **params):
    def lower(plan, *leaves):
        return primitive.lower(plan, expression(*leaves), keepdims=False, **params)

    def infer(device, *leaves):
        return primitive.infer(device, expression(*leaves), keepdims=False, **params)

    return Primitive("fused", lower, infer=infer, vjp=None)(*operands)


@pytest.mark.parametrize("shape", [(7, 9), (130, 200)])
@pytest.mark.parametrize("axes", [(0,), (1,), (0, 1)])
def test_rows_columns_scalars_and_views(shape, axes):
    a, b = sample(shape, "int32"), sample(shape, "int32", seed=1)
    row, column, scale = b[0], b[:, :1], np.int32(3)

    def expression(x, y, row, column, scale):
        return call(
            "add", call("multiply", call("subtract", x, column), row), call("multiply", y, scale)
        )

    arrays = on_device(a), on_device(b, "transposed"), on_device(row, "offset"), on_device(column)
    got = fused(reduce.SUM, expression, *arrays, scale, axes=axes, dtype=int32)
    assert_same(got, np.sum((a - column) * row + b * scale, axes, "int32"))


def test_an_outer_product_is_never_stored():
    row, column = sample(300, "float32"), sample((200, 1), "float32", seed=1)
    product = functools.partial(call, "multiply")
    got = fused(reduce.ARGMAX, product, on_device(row), on_device(column), axes=(0, 1))
    assert_same(got, np.argmax(row * column))


def test_the_most_inputs():
    a = sample((MAX_INPUTS, 5, 6), "float32")

    def total(*leaves):
        return functools.reduce(functools.partial(call, "add"), leaves)

    assert_same(fused(reduce.MAX, total, *map(on_device, a), axes=(1,)), sum(a).max(1))


def test_an_expression_that_fills_the_kernel_is_stored_first():
    a = sample((5, 6), "float32")

    def chain(x):
        return functools.reduce(lambda total, _: call("add", total, x), range(MAX_STEPS), x)

    got = fused(reduce.LOGSUMEXP, chain, on_device(a), axes=(1,), dtype=a.dtype)
    assert_close(got, np.logaddexp.reduce((MAX_STEPS + 1) * a, 1), rtol=1e-5)
