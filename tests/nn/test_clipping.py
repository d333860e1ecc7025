"""Gradient clipping."""

import numpy as np
import pytest

import vkops as vk
from tests.support import assert_close, assert_same, sample
from vkops import nn

GRADS = [sample((3, 4), "float32"), sample(5, "float32", 1), np.zeros(0, "float32")]


def parameters(grads=GRADS):
    params = [nn.Parameter(grad) for grad in grads]
    for param, grad in zip(params, grads, strict=True):
        param.grad = vk.asarray(grad)
    return params


@pytest.mark.parametrize("order", [2, 1.5, np.inf])
@pytest.mark.parametrize("wrap", [lambda f: f, vk.jit], ids=["eager", "jit"])
def test_the_joint_norm_is_brought_down_but_never_up(order, wrap):
    params = parameters()
    listed = [*params, params[0], nn.Parameter(1.0)]
    clip = wrap(lambda limit: nn.utils.clip_grad_norm_(listed, limit, order))
    norm = np.linalg.norm(np.concatenate(GRADS, None), order)
    for limit, scale in [(1000.0, 1), (0.5, 0.5 / norm)]:
        assert_close(clip(limit), norm, rtol=1e-5)
        for param, grad in zip(params, GRADS, strict=True):
            assert_close(param.grad, grad * scale, rtol=1e-5)


def test_the_norm_of_float16_gradients_does_not_overflow():
    (param,) = parameters([np.array([3000, 4000], "float16")])
    assert float(nn.utils.clip_grad_norm_(param, 5)) == 5000
    assert param.grad.tolist() == [3, 4]


def test_values_are_clipped():
    params = parameters()
    nn.utils.clip_grad_value_(iter(params), 1.5)
    assert_same(params[0].grad, GRADS[0].clip(-1.5, 1.5))


def test_bad_limits_and_norms_raise_before_anything_changes():
    (param,) = parameters([np.array([1, np.inf], "float32")])
    with pytest.raises(RuntimeError, match="norm is inf"):
        nn.utils.clip_grad_norm_(param, 1, error_if_nonfinite=True)
    with pytest.raises(ValueError, match="max_norm must not be negative"):
        nn.utils.clip_grad_norm_(param, -1)
    with pytest.raises(ValueError, match="norm_type must be positive"):
        nn.utils.clip_grad_norm_(param, 1, 0)
    assert param.grad.tolist() == [1, np.inf]
    assert float(nn.utils.clip_grad_norm_([], 1)) == 0


@pytest.mark.parametrize("clip", [nn.utils.clip_grad_norm_, nn.utils.clip_grad_value_])
def test_what_is_not_a_parameter_is_refused(clip):
    layer = nn.Linear(1, 1)
    for given in (layer, nn.Sequential(layer), layer.named_parameters()):
        with pytest.raises(TypeError, match=rf"{clip.__name__}: expected arrays, such as"):
            clip(given, 1.0)


def test_complex_gradients_are_clipped_by_norm_alone():
    param = nn.Parameter([0j, 0j])
    param.grad = vk.asarray([3j, 4], "complex64")
    assert float(nn.utils.clip_grad_norm_(param, 1)) == 5
    assert vk.allclose(param.grad, [0.6j, 0.8])
    with pytest.raises(TypeError, match="complex"):
        nn.utils.clip_grad_value_(param, 1)
