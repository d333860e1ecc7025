import numpy as np
import pytest
from scipy import special

import vkops as vk
from tests.gradients import check_gradients
from tests.support import assert_close, assert_same, launches, sample
from vkops.nn import functional as F

X = np.array([-80, -20, -6, -3, -2.5, -1, -1e-3, 0, 1e-3, 0.5, 2.5, 3, 6, 25, 80, np.nan])
SELU_SCALE, SELU_ALPHA = 1.0507009873554805, 1.6732632423543772


def elu(x, alpha, width=1):
    return np.where(x > 0, x, alpha * np.expm1(np.minimum(x, 0) / width))


def gelu_tanh(x):
    return x * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3))) / 2


CASES = {
    "relu": (F.relu, lambda x: np.maximum(x, 0)),
    "relu6": (F.relu6, lambda x: np.clip(x, 0, 6)),
    "hardtanh": (lambda x: F.hardtanh(x, -2, 0.5), lambda x: np.clip(x, -2, 0.5)),
    "elu": (lambda x: F.elu(x, 2.0), lambda x: elu(x, 2)),
    "plain elu": (F.elu, lambda x: elu(x, 1)),
    "negative elu": (lambda x: F.elu(x, -0.5), lambda x: elu(x, -0.5)),
    "celu": (lambda x: F.celu(x, 2.0), lambda x: elu(x, 2, 2)),
    "selu": (F.selu, lambda x: SELU_SCALE * elu(x, SELU_ALPHA)),
    "gelu": (F.gelu, lambda x: x * special.ndtr(x)),
    "tanh gelu": (lambda x: F.gelu(x, "tanh"), gelu_tanh),
    "silu": (F.silu, lambda x: x * special.expit(x)),
    "sigmoid": (F.sigmoid, special.expit),
    "tanh": (F.tanh, np.tanh),
    "hardsigmoid": (F.hardsigmoid, lambda x: np.clip(x + 3, 0, 6) / 6),
    "hardswish": (F.hardswish, lambda x: x * np.clip(x + 3, 0, 6) / 6),
    "softplus": (
        lambda x: F.softplus(x, 0.5, 2.0),
        lambda x: np.where(x > 4, x, 2 * np.log1p(np.exp(x / 2))),
    ),
    "softsign": (F.softsign, lambda x: x / (1 + abs(x))),
}


@pytest.mark.parametrize("name", CASES)
def test_values(name):
    function, reference = CASES[name]
    for dtype in ("float32", "float64"):
        x, eps = X.astype(dtype), np.finfo(dtype).eps
        want = reference(x.astype("float64")).astype(dtype)
        # GELU's negative tail cancels, as in PyTorch.
        assert_close(function(x), want, rtol=4 * eps, atol=2 * eps if "gelu" in name else 0)


def test_float16_is_rounded_once():
    x = sample(200, "float16")
    assert_close(
        F.gelu(x), CASES["gelu"][1](x.astype("float64")).astype(x.dtype), rtol=1e-3, atol=1e-6
    )


@pytest.mark.parametrize("name", CASES)
def test_first_and_second_derivatives(name):
    check_gradients(CASES[name][0], sample(12, "float64"), order=2, directions=1)


def test_gradients_are_zero_on_a_kink_and_select():
    x, g = (
        vk.asarray([-1.0, 0.0, 3.0, 6.0, 7.0], "float32"),
        vk.asarray([np.inf, np.inf, 2.0, 1.0, 1.0]),
    )
    for function, want in ((F.relu, [0, 0, 2, 1, 1]), (F.relu6, [0, 0, 2, 0, 0])):
        leaf = x.detach().requires_grad_()
        function(leaf).backward(g)
        assert_same(leaf.grad, np.float32(want))


@pytest.mark.parametrize("alpha", [0.5, 1.0, 2.0])
def test_the_slope_of_elu_at_zero_is_alpha(alpha):
    assert float(vk.grad(lambda x: F.elu(x, alpha))(0.0)) == alpha


def test_the_gradient_of_elu_is_the_core_kernel():
    y = F.elu(vk.asarray([-1.0, 2.0], requires_grad=True))
    assert any("elu_backward" in name for name in launches(y.backward, vk.ones(2)))


def test_in_place_relu_keeps_no_copy_for_its_gradient():
    x = vk.asarray([-1.0, 2.0], requires_grad=True)
    y = x * 3
    assert len(launches(F.relu, y, inplace=True)) == 1
    assert y.tolist() == [0, 6]
    y.backward(vk.ones(2), retain_graph=True)
    assert x.grad.tolist() == [0, 3]
    y += 1
    with pytest.raises(RuntimeError, match="changed in place"):
        y.backward(vk.ones(2))


@pytest.mark.parametrize("function", [F.elu, F.silu])
def test_derivatives_in_place(function):
    check_gradients(lambda x: function(x * 2, inplace=True), sample(12, "float64"), order=2)


def test_they_fuse_under_jit_with_parameters_that_vary():
    chain = vk.jit(lambda x, alpha: F.hardtanh(F.elu(F.relu(x) - 1, alpha), -alpha, alpha))
    x = vk.asarray([-1.0, 5.0], "float32")
    assert len(launches(chain, x, 1.0)) == 1
    assert_close(chain(x, 2.0), np.float32([2 * np.expm1(-1), 2]), rtol=1e-6)


def test_relu_keeps_integers():
    assert_same(F.relu(np.int8([-128, 0, 127])), np.int8([0, 0, 127]))


def test_bad_arguments():
    with pytest.raises(ValueError, match="approximate"):
        F.gelu(X, "fast")
    with pytest.raises(ValueError, match="min_val 1 is greater than max_val 0"):
        F.hardtanh(X, 1, 0)
    with pytest.raises(ValueError, match="alpha must not be 0"):
        F.celu(X, 0)
    with pytest.raises(TypeError, match="sigmoid: dtype complex64"):
        F.sigmoid(np.complex64([1]))
