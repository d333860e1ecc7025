import itertools

import numpy as np
import pytest

import vkops as vk
from tests.support import LAYOUTS, assert_close, assert_same, on_device, sample


def every_choice_of_axes(ndim):
    return [axes for n in range(ndim + 1) for axes in itertools.combinations(range(ndim), n)]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("shape", [(), (1,), (1025,), (5, 3, 7), (70, 33), (2, 3, 1, 4, 5)])
def test_any_axes_of_every_layout(shape, layout):
    a = sample(shape, "int32")
    x = on_device(a, layout)
    for axes in every_choice_of_axes(len(shape)):
        assert_same(vk.sum(x, axes, "int32"), np.sum(a, axes, "int32"))
    assert_same(vk.sum(x, dtype="int32", keepdims=True), np.sum(a, dtype="int32", keepdims=True))


@pytest.mark.parametrize(
    ("shape", "layout"),
    [
        ((300_001,), "contiguous"),
        ((40_000,), "offset"),
        ((16, 20_000), "contiguous"),
        ((20_000, 16), "contiguous"),
        ((257, 131), "contiguous"),
        ((6_000, 3), "reversed"),
        ((12, 50, 40), "contiguous"),
        ((12, 50, 40), "transposed"),
    ],
)
def test_large_arrays_take_wide_reads_and_several_passes(shape, layout):
    a = sample(shape, "int32")
    x = on_device(a, layout)
    for axes in every_choice_of_axes(len(shape))[1:]:
        assert_same(vk.sum(x, axes, "int32"), np.sum(a, axes, "int32"))


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint16", "uint64"])
def test_integers_widen_and_wrap(dtype):
    a = sample((3, 100), dtype)
    assert_same(vk.sum(a, 1), np.sum(a, 1))
    assert_same(vk.prod(a | (a == a), 1), np.prod(a | (a == a), 1))


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint32", "int64", "float16", "float64"])
def test_extremes_and_their_places(dtype):
    a = sample((9, 70), dtype)
    for name in ("max", "min", "argmax", "argmin"):
        assert_same(getattr(vk, name)(a, 1), getattr(np, name)(a, 1))


@pytest.mark.parametrize("dtype", ["bool", "int16", "float32", "complex128"])
def test_truth(dtype):
    a = sample((40, 3), dtype) * sample((40, 3), "bool", seed=1)
    for name in ("all", "any", "count_nonzero"):
        assert_same(getattr(vk, name)(a, axis=1), getattr(np, name)(a, axis=1))


@pytest.mark.parametrize(("dtype", "rtol"), [("float32", 1e-5), ("complex128", 1e-13)])
def test_means(dtype, rtol):
    a = sample((5, 300), dtype) + 2
    assert_close(vk.mean(a, 1), np.mean(a, 1), rtol=rtol)


def test_empty_axes_give_the_identity():
    a = np.zeros((3, 0), "float32")
    for name, axis in itertools.product(("sum", "prod", "all", "any", "count_nonzero"), (0, 1)):
        assert_same(getattr(vk, name)(a, axis), getattr(np, name)(a, axis))
    assert_same(vk.mean(a, 1), np.full(3, np.nan, "float32"))
    assert_same(vk.max(a, 0), np.max(a, 0))
