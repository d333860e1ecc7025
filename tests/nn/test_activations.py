import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import vkops as vk
from tests.support import LAYOUTS, assert_close, assert_same, golden_cases, on_device, sample
from vkops.nn import functional as F

inf, nan = np.inf, np.nan


@pytest.mark.parametrize("case", golden_cases("clip_backward"))
def test_clip_backward_golden_cases(case):
    got = F.clip_backward(case["inputs"]["grad"], case["inputs"]["x"], **case["args"])
    assert_same(got, case["outputs"]["out"], zero_signs=False)


@pytest.mark.parametrize("case", golden_cases("elu_grad"))
def test_elu_backward_golden_cases(case):
    got = F.elu_backward(case["inputs"]["dy"], case["inputs"]["y"])
    assert_close(got, case["outputs"]["out"], rtol=2e-7)


bounds = st.none() | st.floats(-4, 4, width=32, allow_subnormal=False)


@given(st.lists(st.integers(0, 5), max_size=4), st.sampled_from(LAYOUTS[:3]), bounds, bounds)
def test_clip_backward_of_any_shape_and_bounds(shape, layout, low, high):
    grad, x = sample(shape, "float32"), sample(shape, "float32", seed=1)
    clipped = (x < (-inf if low is None else low)) | (x > (inf if high is None else high))
    got = F.clip_backward(vk.asarray(grad), on_device(x, layout), low, high)
    assert_same(got, np.where(clipped, 0, grad))


@pytest.mark.parametrize("high_shape", [(5, 7), (7,)])
def test_clip_backward_takes_arrays_as_bounds(high_shape):
    grad, x = sample((5, 7), "float32"), sample((5, 7), "float32", seed=1)
    low, high = -abs(sample((5, 1), "float32", seed=2)), abs(sample(high_shape, "float32", seed=3))
    assert_same(F.clip_backward(grad, x, low, high), np.where((x < low) | (x > high), 0, grad))


def test_clip_backward_selects_and_passes_on_bounds_and_nan():
    x = np.float32([-2, -1, 1, 2, nan, inf])
    grad = np.float32([inf, 3, -inf, nan, 5, 6])
    assert_same(F.clip_backward(grad, x, -1, 1), np.float32([0, 3, -inf, 0, 5, 0]))
    assert_same(F.clip_backward(grad, x), grad)


@pytest.mark.parametrize("dtype", ["float16", "float32"])
@pytest.mark.parametrize("bound", [0.1, np.float64(0.1), np.array([0.1])])
def test_clip_backward_rounds_its_bounds_to_the_dtype_of_x(dtype, bound):
    ones = np.ones(1, dtype)
    assert_same(F.clip_backward(ones, np.array([0.1], dtype), bound, bound), ones)


def test_clip_backward_with_integer_x_keeps_the_dtype_of_grad():
    x, grad = np.uint8([0, 1, 2, 255]), np.float16([1, 2, 3, 4])
    assert_same(F.clip_backward(grad, x, -5, 1000), grad)
    assert_same(F.clip_backward(grad, x, 0.5, 2.5), np.float16([0, 2, 3, 0]))
    big = np.int64([2**53, 2**53 + 1])
    assert_same(F.clip_backward(big, big, max=2**53), np.int64([2**53, 0]))


def test_a_scalar_grad_takes_the_dtype_of_x():
    assert_same(F.clip_backward(1.0, np.float16([-1, 1]), 0), np.float16([0, 1]))


def test_elu_backward_selects_and_takes_alpha():
    y, grad = np.float32([inf, 0, -0.0, -0.5]), np.float32([2, inf, 3, 4])
    assert_same(F.elu_backward(grad, y, alpha=2.0), np.float32([2, inf, 3, 6]))


def test_leaky_relu_has_pytorchs_default_and_works_in_place():
    values = np.float32([-100, 0, 5])
    x = vk.asarray(values)
    assert_same(F.leaky_relu(x), np.where(values < 0, values * 0.01, values))
    assert F.leaky_relu(x, 0.5, inplace=True) is x
    assert_same(x, np.float32([-50, 0, 5]))


@pytest.mark.parametrize(
    ("shape", "weight_shape", "broadcast"),
    [
        ((2, 3, 3, 3), (3,), (3, 1, 1)),
        ((2, 3), (3,), (3,)),
        ((2, 3, 4), (1,), ()),
        ((), (1,), ()),
        ((4,), (4,), (4,)),
        ((2, 3, 4), (1, 4), (1, 4)),
    ],
)
def test_a_prelu_vector_goes_along_the_channel_axis(shape, weight_shape, broadcast):
    x, weight = sample(shape, "float32"), sample(weight_shape, "float32", seed=1)
    assert_same(F.prelu(x, weight), np.where(x < 0, x * weight.reshape(broadcast), x))


@pytest.mark.parametrize(
    ("misuse", "error", "message"),
    [
        (lambda x: F.prelu(x, np.ones(4)), ValueError, "weight has 4 channels but x has 3"),
        (lambda x: F.clip_backward(x, x.T), ValueError, r"clip_backward: shapes \(2, 3, 4\)"),
        (lambda x: F.elu_backward(x, x.T), ValueError, r"elu_backward: shapes \(2, 3, 4\)"),
        (lambda x: F.elu_backward(x, 1j), TypeError, "elu_backward: dtype complex64"),
        (lambda x: F.clip_backward(x, x, 1j), TypeError, "clip_backward: dtype complex64"),
        (lambda x: F.leaky_relu(np.ones(2), inplace=True), TypeError, "must be a vkops array"),
    ],
)
def test_misuse_is_refused(misuse, error, message):
    with pytest.raises(error, match=message):
        misuse(vk.asarray(np.zeros((2, 3, 4), "float32")))
