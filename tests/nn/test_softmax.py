import numpy as np
import pytest

import vkops as vk
from tests.gradients import check_gradients
from tests.nn import layer_references as reference
from tests.nn.layer_references import assert_near
from tests.support import LAYOUTS, assert_same, launches, on_device, sample
from vkops.nn import functional as F

inf, nan = np.inf, np.nan
# Wide reads, odd lengths, lines side by side, lines in chunks, and a line too long for one team.
SCHEDULES = [((50, 384), 1), ((90, 197), 1), ((2, 21, 400), 1), ((2, 9000), 1), ((70_000,), 0)]


def check_with_gradient(x, axis, log):
    leaf, g = on_device(x).requires_grad_(), sample(x.shape, x.dtype, seed=1)
    y = (F.log_softmax if log else F.softmax)(leaf, axis)
    assert_near(y, (reference.log_softmax if log else reference.softmax)(x, axis), x.dtype.name)
    y.backward(g)
    saved, g = np.asarray(y.detach()).astype("float64"), g.astype("float64")
    if log:
        want = g - np.exp(saved) * g.sum(axis, keepdims=True)
    else:
        want = saved * (g - (g * saved).sum(axis, keepdims=True))
    assert_near(leaf.grad, want, x.dtype.name)


@pytest.mark.parametrize(("shape", "axis"), SCHEDULES)
def test_every_schedule(shape, axis):
    check_with_gradient(sample(shape, "float32"), axis, log=False)


@pytest.mark.parametrize("shape", [(5, 7), (2, 9000), (1, 70_000)])
def test_log_softmax(shape):
    check_with_gradient(sample(shape, "float32"), 1, log=True)


def test_log_softmax_keeps_the_digits_of_a_probability_near_one():
    for length in (3, 9000):
        x = np.full((2, length), -30, "float32")
        x[:, -1] = 0
        near_zero = np.asarray(F.log_softmax(x, 1))[:, -1]
        np.testing.assert_allclose(near_zero, -(length - 1) * np.exp(-30), rtol=1e-5)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_narrow_floats(dtype):
    check_with_gradient(sample((130, 128), dtype), 1, log=False)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_axis_of_any_layout(layout):
    x = sample((3, 5, 6), "float64")
    for axis in range(-1, 2):
        assert_near(F.softmax(on_device(x, layout), axis), reference.softmax(x, axis), "float64")


def test_one_kernel_keeps_the_memory_format():
    x = on_device(sample((3, 5, 6), "float32"), "transposed")
    assert len(launches(F.softmax, x, 1)) == 1
    assert F.softmax(x, 1).strides == x.strides


def test_special_values():
    lowest = np.finfo("float32").min
    lines = [
        [-inf, 0, -inf],
        [1e30, -1e30, 1e30],
        [lowest] * 3,
        [-inf] * 3,
        [0, nan, 0],
        [0, inf, 0],
    ]
    x = np.float32(lines)
    assert_near(F.softmax(x, 1), reference.softmax(x, 1), "float32")
    want = reference.log_softmax(x, 1).astype("float32")
    np.testing.assert_allclose(np.asarray(F.log_softmax(x, 1)), want, rtol=1e-6)


@pytest.mark.parametrize("function", [F.softmax, F.log_softmax])
def test_first_and_second_derivatives(function):
    check_gradients(lambda x: function(x, 0), sample((4, 3), "float64"), order=2, directions=1)


def test_empty_arrays_scalars_and_options():
    for shape in ((0, 3), (3, 0)):
        leaf = vk.zeros(shape).requires_grad_()
        F.softmax(leaf, 1).sum().backward()
        assert leaf.grad.shape == shape
    assert_same(F.softmax(5.0, -1), np.float64(1))
    assert_same(F.softmax([[3, 3]], dtype="float32"), np.float32([[0.5, 0.5]]))


def test_bad_arguments():
    with pytest.raises(
        TypeError, match="softmax: input must be bfloat16, float16, float32 or float64"
    ):
        F.softmax([1, 2], 0)
    with pytest.raises(np.exceptions.AxisError, match="log_softmax"):
        F.log_softmax([1.0, 2.0], 1)
