"""float16 training loses no small update: to weights, to gradients, or to running statistics."""

import copy
import pickle

import numpy as np
import pytest

import vkops as vk
from tests.optim.test_optimizers import FORMULAS, SETTINGS, stepper, train
from tests.support import assert_close, assert_same, launches, on_device
from vkops import nn, optim

START = np.array([[1, -1.5, 3], [1.25, 2, -2.5]], "float16")
# At this rate no single step reaches half of the spacing of START's values.
RATE, STEPS = 3e-5, 60
GRADS = np.random.default_rng(0).uniform(0.5, 1, (STEPS, *START.shape)).astype("float16")
eager_and_jitted = pytest.mark.parametrize("wrap", [lambda f: f, vk.jit], ids=["eager", "jit"])


def master_of(optimizer):
    return optimizer.state_dict()["state"][0]["master_param"]


@eager_and_jitted
@pytest.mark.parametrize(("kind", "settings"), SETTINGS)
def test_small_steps_add_up(kind, settings, wrap):
    param = nn.Parameter(on_device(START, "transposed"))
    optimizer = kind([param], RATE, **settings)
    step = wrap(stepper(optimizer, param))
    for grad in GRADS:
        step(grad)
    want = FORMULAS[kind](START.astype("float64"), GRADS.astype("float64"), RATE, **settings)
    assert_close(master_of(optimizer), want.astype("float32"), rtol=4e-6, atol=0)
    assert_same(param, np.asarray(master_of(optimizer)).astype("float16"))
    assert param[0, 0] != START[0, 0]


@pytest.mark.parametrize("as_rate", [float, lambda rate: vk.asarray(rate, "float16")])
@pytest.mark.parametrize("kind", [optim.SGD, optim.AdamW])
def test_weight_decay_alone_shrinks_the_weights(kind, as_rate):
    param = nn.Parameter(START)
    train(kind([param], as_rate(2**-7), weight_decay=2**-6), param, 0 * GRADS)
    assert_same(param, (START.astype("float64") * (1 - 2**-13) ** STEPS).astype("float16"))


def test_the_master_costs_no_launch_and_other_dtypes_have_none():
    narrow, wide = nn.Parameter(START), nn.Parameter(START.astype("float32"))
    for kind, count in [(optim.SGD, 1), (optim.AdamW, 2)]:
        for param in (narrow, wide):
            optimizer = kind([param])
            train(optimizer, param, GRADS[:1])
            assert len(launches(optimizer.step)) == count
            assert ("master_param" in optimizer.state_dict()["state"].get(0, {})) == (
                param is narrow
            )


def clip(model):
    with vk.no_grad():
        vk.clip(model.w, -1, 1, out=model.w)


def recast(model):
    model.to("float32").w.data[0] = 0
    model.to("float16")


@eager_and_jitted
@pytest.mark.parametrize(
    "write",
    [
        clip,
        recast,
        lambda model: model.load_state_dict({"w": np.zeros((2, 3))}),
        lambda model: setattr(model.w, "data", START[::-1]),
    ],
)
def test_a_write_between_steps_stands(write, wrap):
    model = nn.Module()
    model.w = nn.Parameter(1000 * START)
    model.w.data[0, 0] = 0.5
    optimizer = optim.SGD(model.parameters(), 2**-15)
    step, ones = wrap(stepper(optimizer, model.w)), np.ones_like(START)
    for _ in range(3):
        step(ones)
    master, before = np.array(master_of(optimizer)), np.array(model.w.data)
    write(model)
    after = np.array(model.w.data)
    assert (after != before).any()
    step(ones)
    assert_same(master_of(optimizer), np.where(after == before, master, after) - 2**-15)


@pytest.mark.parametrize(("kind", "settings"), SETTINGS)
def test_a_resumed_run_has_the_same_bits(kind, settings):
    param = nn.Parameter(START)
    optimizer = kind([param], RATE, **settings)
    train(optimizer, param, GRADS[:3])
    fresh = nn.Parameter(0 * START)
    resumed = kind([fresh])
    resumed.load_state_dict(pickle.loads(pickle.dumps(optimizer.state_dict())))
    # The weights may be loaded after the optimizer's state.
    fresh.data[...] = param.data
    pair = optimizer, param
    others = [(resumed, fresh), pickle.loads(pickle.dumps(pair)), copy.deepcopy(pair)]
    train(optimizer, param, GRADS[3:6])
    for other, its_param in others:
        train(other, its_param, GRADS[3:6])
        assert_same(master_of(other), np.asarray(master_of(optimizer)))


def test_a_master_alone_does_not_count_as_a_start_of_momentum():
    param = nn.Parameter(np.float16(1))
    optimizer = optim.SGD([param], 0.25)
    train(optimizer, param, [1])
    optimizer.load_state_dict(copy.deepcopy(optimizer.state_dict()))
    optimizer.param_groups[0].update(momentum=0.5, dampening=0.5)
    assert train(optimizer, param, [1]) == 0.5


def test_a_master_is_dropped_with_float16_and_by_a_state_that_has_none():
    model = nn.Module()
    model.w = nn.Parameter(START)
    optimizer = optim.SGD(model.parameters(), RATE)
    empty = copy.deepcopy(optimizer.state_dict())
    train(optimizer, model.w, GRADS[:1])
    saved = copy.deepcopy(optimizer.state_dict())
    optimizer.load_state_dict(empty)
    assert optimizer.state_dict()["state"] == {}
    train(optimizer, model.w, 0 * GRADS[:1])
    assert_same(master_of(optimizer), START.astype("float32"))
    model.to("float32")
    assert optimizer.state_dict()["state"] == {}
    optimizer.load_state_dict(saved)
    train(optimizer, model.w, 0 * GRADS[:1])
    assert_same(model.w, START.astype("float32"))


@eager_and_jitted
@pytest.mark.parametrize("set_to_none", [True, False])
def test_small_gradients_add_up_over_passes(set_to_none, wrap):
    model = nn.Module()
    model.w = nn.Parameter(START)
    backward = wrap(lambda slope: (model.w * slope).sum().backward())
    for large in (2048, 4096):
        model.zero_grad(set_to_none)
        for slope in [large, *[0.5] * 17]:
            backward(vk.asarray(slope, "float16"))
        assert_same(model.w.grad, np.full_like(START, large + 8))


@eager_and_jitted
@pytest.mark.parametrize("use", [lambda w: w, lambda w: w.T, lambda w: w[1, ::2]])
def test_small_gradients_add_up_within_a_pass(use, wrap):
    def loss(w):
        slopes = [*[0.25] * 32, 2048, *[0.25] * 32]
        return sum((use(w) * slope).astype("float32").sum() for slope in slopes)

    want = np.zeros_like(START)
    use(want)[...] = 2064
    assert_same(wrap(vk.grad(loss))(vk.asarray(START)), want)


def test_gradients_are_clipped_by_a_factor_that_float16_lacks():
    param = nn.Parameter(vk.zeros(4, "float16"))
    param.grad = vk.full(4, 2**15, "float16")
    assert float(nn.utils.clip_grad_norm_(param, 2**-10)) == 2**16
    assert param.grad.tolist() == [2**-11] * 4


@eager_and_jitted
@pytest.mark.parametrize(
    "make",
    [
        lambda: nn.BatchNorm1d(1, momentum=2**-13, dtype="float16"),
        lambda: nn.BatchNorm1d(1, momentum=2**-13).to("float16"),
        lambda: nn.InstanceNorm1d(1, momentum=2**-13, track_running_stats=True).to("float16"),
    ],
)
def test_running_statistics_take_small_steps_and_large_values(make, wrap):
    norm, x = make(), vk.asarray([[[-999, 1001]]], "float16")
    norm.load_state_dict({"running_mean": [2.0], "running_var": [1e5]}, strict=False)
    run = vk.no_grad()(wrap(lambda x: norm(x)))
    for _ in range(8):
        assert_same(run(x), np.float16([[[-1, 1]]]))
    kept = (1 - 2**-13) ** 8
    assert_close(norm.running_mean, np.float32([1 + kept]), rtol=1e-6)
    assert_close(norm.running_var, np.float32([2e6 - 19e5 * kept]), rtol=1e-6)
    assert norm.eval()(x).dtype == "float16"
