"""The optimizers against their formulas in float64, eagerly and under jit, and their state."""

import copy
import pickle

import numpy as np
import pytest

import vkops as vk
from tests.support import assert_close, assert_same, launches, on_device, sample
from vkops import nn, optim

START, GRADS = sample((3, 5), "float32"), sample((12, 3, 5), "float32", 1)


def sgd(w, grads, lr, momentum=0, dampening=0, weight_decay=0, nesterov=False, maximize=False):
    velocity = None
    for g in grads:
        g = (-g if maximize else g) + weight_decay * w
        velocity = g if velocity is None else momentum * velocity + (1 - dampening) * g
        w = w - lr * (g + momentum * velocity if nesterov else velocity)
    return w


def adam(w, grads, lr, betas=(0.9, 0.999), eps=1e-8, weight_decay=0, shrink=0, **switches):
    mean = square = greatest = 0
    for t, g in enumerate(grads, 1):
        g = (-g if switches.get("maximize") else g) + weight_decay * w
        mean = betas[0] * mean + (1 - betas[0]) * g
        square = betas[1] * square + (1 - betas[1]) * g * g
        greatest = np.maximum(greatest, square) if switches.get("amsgrad") else square
        spread = np.sqrt(greatest / (1 - betas[1] ** t)) + eps
        w = w * (1 - lr * shrink) - lr * mean / (1 - betas[0] ** t) / spread
    return w


def adamw(w, grads, lr, weight_decay=0.01, **options):
    return adam(w, grads, lr, shrink=weight_decay, **options)


FORMULAS = {optim.SGD: sgd, optim.Adam: adam, optim.AdamW: adamw}
SETTINGS = [
    (optim.SGD, {}),
    (optim.SGD, {"momentum": 0.9, "weight_decay": 0.1, "nesterov": True}),
    (optim.SGD, {"momentum": 0.8, "dampening": 0.3, "maximize": True}),
    (optim.Adam, {}),
    (optim.Adam, {"betas": (0, 0.5), "eps": 0.1, "weight_decay": 0.2, "amsgrad": True}),
    (optim.AdamW, {"maximize": True}),
]


def stepper(optimizer, *params):
    def step(gradient):
        optimizer.zero_grad()
        sum((param * gradient).sum() for param in params).backward()
        optimizer.step()

    return step


def train(optimizer, param, grads):
    for grad in grads:
        param.grad = vk.asarray(grad, param.dtype)
        optimizer.step()
    return np.asarray(param)


@pytest.mark.parametrize(("kind", "settings"), SETTINGS)
@pytest.mark.parametrize("wrap", [lambda step: step, vk.jit])
def test_a_complex_parameter_is_two_real_ones(kind, settings, wrap):
    start, grads = START[:, :4].copy(), GRADS[:4, :, :4].copy()
    param = nn.Parameter(start.view("complex64"))
    optimizer = kind([param], 0.1, **settings)

    @wrap
    def step(gradient):
        optimizer.zero_grad()
        (param * gradient.conj()).real.sum().backward()
        optimizer.step()

    for grad in grads.view("complex64"):
        step(vk.asarray(grad))
        optimizer.load_state_dict(optimizer.state_dict())
    want = FORMULAS[kind](start, grads, 0.1, **settings).astype("float32").view("complex64")
    assert_close(param, want, rtol=1e-5)


@pytest.mark.parametrize(("kind", "settings"), SETTINGS)
def test_steps_follow_the_formula_and_jit_gives_the_same_bits(kind, settings):
    eager, jitted = nn.Parameter(START), nn.Parameter(START)
    train(kind([eager], 0.1, **settings), eager, GRADS)
    want = FORMULAS[kind](START.astype("float64"), GRADS.astype("float64"), 0.1, **settings)
    assert_close(eager, want.astype("float32"), rtol=1e-5, atol=1e-6)
    step = vk.jit(stepper(kind([jitted], 0.1, **settings), jitted))
    for grad in GRADS:
        step(grad)
    assert_same(jitted, np.asarray(eager))
    assert_same(jitted.grad, GRADS[-1])


@pytest.mark.parametrize(
    ("dtype", "layout", "tolerance"),
    [("float64", "transposed", 1e-12), ("float16", "offset", 1e-2)],
)
def test_other_dtypes_and_layouts_with_gradients_too_small_to_square(dtype, layout, tolerance):
    start, grads = START.astype(dtype), (GRADS * 1e-4).astype(dtype)
    param = nn.Parameter(on_device(start, layout))
    train(optim.Adam([param], 0.1), param, grads)
    want = adam(start.astype("float64"), grads.astype("float64"), 0.1)
    assert_close(param, want.astype(dtype), rtol=tolerance, atol=tolerance)


def test_an_update_is_one_pass_over_the_parameter():
    param = nn.Parameter(START)
    for optimizer, count in [(optim.SGD([param], momentum=0.9), 1), (optim.AdamW([param]), 2)]:
        train(optimizer, param, GRADS[:1])
        assert len(launches(optimizer.step)) == count


@pytest.mark.parametrize("kind", [optim.SGD, optim.AdamW])
def test_new_settings_and_checkpoints_take_effect_in_a_jitted_step(kind):
    def run(wrap):
        param = nn.Parameter(START)
        optimizer = kind([param], 0.1, weight_decay=0)
        group, plain = optimizer.param_groups[0], stepper(optimizer, param)
        step = wrap(plain)
        checkpoints = [copy.deepcopy(optimizer.state_dict())]
        for number, grad in enumerate(GRADS):
            group["lr"] *= 0.7
            group["weight_decay"] = 0.1 * (number > 1)
            group["momentum"], group["betas"] = 0.5 + number / 30, (0.5 + number / 30, 0.9)
            step(grad)
            if number == 3:
                checkpoints.append(copy.deepcopy(optimizer.state_dict()))
            elif number in (6, 9):
                optimizer.load_state_dict(checkpoints.pop())
        return param, step

    (eager, _), (jitted, step) = run(lambda f: f), run(vk.jit)
    assert_same(jitted, np.asarray(eager))
    assert step.cache_info().traces == 2


def test_a_rate_may_be_an_array_or_be_set_inside_the_step():
    param, rate = nn.Parameter(0.0), vk.asarray(1.0)
    optimizer = optim.SGD([param], rate)
    step = vk.jit(stepper(optimizer, param))
    for _ in range(3):
        step(1.0)
        rate *= 2
    assert float(param) == -7

    @vk.jit
    def scheduled(lr):
        optimizer.param_groups[0]["lr"] = lr / 2
        step(1.0)

    scheduled(2.0)
    scheduled(6.0)
    assert (float(param), optimizer.param_groups[0]["lr"]) == (-11, 3)


def test_a_jitted_step_sees_thawed_parameters_new_groups_and_a_moved_module():
    model = nn.Module()
    model.a, model.b, model.c = (nn.Parameter(0.0) for _ in range(3))
    model.b.requires_grad = False
    optimizer = optim.SGD([model.a, model.b], 1, momentum=0.5)
    step = vk.jit(optimizer.step)

    def values():
        model.zero_grad()
        (model.a + model.b + model.c).backward()
        step()
        return [float(param) for param in model.parameters()]

    assert values() == [-1, 0, 0]
    model.b.requires_grad = True
    assert values() == [-2.5, -1, 0]
    optimizer.add_param_group({"params": model.c, "lr": 3})
    assert values() == [-4.25, -2.5, -3]
    model.to("float64")
    assert values() == [-6.125, -4.25, -7.5]


@pytest.mark.parametrize(("kind", "settings"), SETTINGS[2:5])
def test_a_run_resumes_from_a_state_dict_a_pickle_or_a_copy(kind, settings):
    param = nn.Parameter(START)
    optimizer = kind([{"params": [param], "name": "all"}], 0.1, **settings)
    assert optimizer.state_dict()["state"] == {}
    train(optimizer, param, GRADS[:4])
    fresh = copy.deepcopy(param)
    resumed = kind([fresh], 5.0)
    resumed.load_state_dict(pickle.loads(pickle.dumps(optimizer.state_dict())))
    pair = optimizer, param
    others = [(resumed, fresh), pickle.loads(pickle.dumps(pair)), copy.deepcopy(pair)]
    want = train(optimizer, param, GRADS[4:])
    for other, its_param in others:
        np.testing.assert_array_equal(train(other, its_param, GRADS[4:]), want)
        assert other.param_groups[0]["name"] == "all"


def test_a_state_that_does_not_fit_changes_nothing():
    params = [nn.Parameter(START), nn.Parameter(1.0)]
    optimizer = optim.Adam(params, 0.1)
    stepper(optimizer, *params)(GRADS[0])
    saved = copy.deepcopy(optimizer.state_dict())
    saved["param_groups"][0]["lr"] = saved["state"][0]["step"] = 7
    saved["state"][1]["exp_avg"] = START
    with pytest.raises(ValueError, match=r"parameter 1 has exp_avg of shape \(3, 5\), not \(\)"):
        optimizer.load_state_dict(saved)
    with pytest.raises(ValueError, match=r"have \[1\] parameters, not \[2\]"):
        optimizer.load_state_dict(optim.Adam(params[:1]).state_dict())
    with pytest.raises(ValueError, match="lack betas"):
        optimizer.load_state_dict(optim.SGD(params).state_dict())
    after = optimizer.state_dict()
    assert (after["param_groups"][0]["lr"], int(after["state"][0]["step"])) == (0.1, 1)


def test_a_closure_is_run_with_gradients():
    param = nn.Parameter(3.0)

    def closure():
        (loss := param * param).backward()
        return loss

    with vk.no_grad():
        assert float(optim.SGD([param], 0.5).step(closure)) == 9
    assert float(param) == 0


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda p: optim.SGD([]), ValueError, "no parameters"),
        (lambda p: optim.SGD(p), TypeError, "iterable of arrays"),
        (lambda p: optim.SGD(nn.Module()), TypeError, r"module\.parameters"),
        (lambda p: optim.SGD({p}), TypeError, "no order"),
        (lambda p: optim.SGD([START]), TypeError, "only arrays"),
        (lambda p: optim.SGD([p[0]]), ValueError, "not a leaf"),
        (lambda p: optim.SGD([{"params": p}, {"params": [p]}]), ValueError, "twice"),
        (lambda p: optim.SGD([p], -1), ValueError, "SGD: lr must be in"),
        (lambda p: optim.SGD([p], p), ValueError, "one float"),
        (lambda p: optim.SGD([p], nesterov=True), ValueError, "needs a momentum"),
        (lambda p: optim.Adam([p], betas=(0.9, 1)), ValueError, r"betas must be in \[0, 1\)"),
        (lambda p: optim.Adam([p]).param_groups[0].update(lr=np.nan), ValueError, "lr must be"),
    ],
)
def test_bad_arguments(make, error, message):
    with pytest.raises(error, match=message):
        make(nn.Parameter(START))


def test_a_checkpoint_says_whether_adam_decouples_its_decay():
    param = nn.Parameter(START)
    optimizer = optim.Adam([param])
    optimizer.load_state_dict(optim.AdamW([param], 0.1, weight_decay=0.5).state_dict())
    stepper(optimizer, param)(GRADS[0])
    assert_close(param, adamw(START, GRADS[:1], 0.1, 0.5).astype("float32"), rtol=0, atol=1e-6)


def test_a_checkpoint_with_a_part_of_the_state_is_refused():
    param = nn.Parameter(START)
    optimizer = optim.Adam([param])
    stepper(optimizer, param)(GRADS[0])
    saved = optimizer.state_dict()
    del saved["state"][0]["exp_avg_sq"]
    with pytest.raises(ValueError, match="parameter 0 lacks exp_avg_sq"):
        optimizer.load_state_dict(saved)


def test_a_parameter_cannot_be_slipped_into_a_group():
    group = optim.SGD([nn.Parameter(START)]).param_groups[0]
    with pytest.raises(AttributeError):
        group["params"].append(nn.Parameter(START))
