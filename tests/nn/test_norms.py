import numpy as np
import pytest

import vkops as vk
from tests.gradients import check_gradients
from tests.nn.layer_references import assert_near, standardized
from tests.support import LAYOUTS, assert_same, launches, on_device, sample
from vkops.nn import functional as F

X = sample((3, 4, 2, 5), "float64")
WEIGHT, BIAS, MEAN = (sample(4, "float64", seed) for seed in (1, 2, 3))
VARIANCE = np.array([0.5, 1, 2, 3])
LAST = [sample((2, 5), "float64", seed) for seed in (1, 2)]


def affine(x):
    return x * WEIGHT[:, None, None] + BIAS[:, None, None]


def channels_last(x):
    return vk.asarray(x.transpose(0, 2, 3, 1).copy()).transpose(0, 3, 1, 2)


NORMS = {
    "batch": (
        lambda x, w, b: F.batch_norm(x, None, None, w, b, training=True),
        (WEIGHT, BIAS),
        affine(standardized(X, (0, 2, 3))),
    ),
    "frozen batch": (
        lambda x, w, b: F.batch_norm(x, MEAN, VARIANCE, w, b, eps=0.1),
        (WEIGHT, BIAS),
        affine((X - MEAN[:, None, None]) / np.sqrt(VARIANCE + 0.1)[:, None, None]),
    ),
    "instance": (F.instance_norm, (), standardized(X, (2, 3))),
    "group": (
        lambda x, w, b: F.group_norm(x, 2, w, b),
        (WEIGHT, BIAS),
        affine(standardized(X.reshape(3, 2, -1), 2).reshape(X.shape)),
    ),
    "layer": (
        lambda x, w, b: F.layer_norm(x, (2, 5), w, b),
        LAST,
        standardized(X, (2, 3)) * LAST[0] + LAST[1],
    ),
    "rms": (
        lambda x, w: F.rms_norm(x, (2, 5), w, 0.1),
        LAST[:1],
        X / np.sqrt(np.mean(X**2, (2, 3), keepdims=True) + 0.1) * LAST[0],
    ),
}


@pytest.mark.parametrize("name", NORMS)
def test_values_keep_the_memory_format(name):
    function, parameters, want = NORMS[name]
    for x in (vk.asarray(X), channels_last(X)):
        got = function(x, *parameters)
        assert_near(got, want, "float64")
        assert got.strides == x.strides


@pytest.mark.parametrize("name", NORMS)
def test_gradients(name):
    function, parameters, _ = NORMS[name]
    check_gradients(function, X, *parameters, directions=1)


@pytest.mark.parametrize("name", ["layer", "rms"])
def test_last_axes_that_do_not_merge(name):
    function, parameters, want = NORMS[name]
    assert_near(function(on_device(X, "transposed"), *parameters), want, "float64")
    check_gradients(lambda x, *rest: function(x.T, *rest), X.T.copy(), *parameters, directions=1)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layer_norm_of_any_layout(layout):
    x, weight, bias = (on_device(each, layout) for each in (X, LAST[0][0], LAST[1][0]))
    want = standardized(X, 3) * LAST[0][0] + LAST[1][0]
    assert_near(F.layer_norm(x, 5, weight, bias), want, "float64")


@pytest.mark.parametrize(
    ("shape", "dtype"),
    [
        ((50, 384), "float32"),
        ((2, 9001), "float32"),
        ((130, 128), "float16"),
        ((130, 128), "bfloat16"),
    ],
)
def test_layer_norm_of_long_lines_with_float32_weights(shape, dtype):
    x, g = sample(shape, dtype), sample(shape, dtype, seed=1)
    weight, leaf = sample(shape[1], "float32", seed=2), on_device(x).requires_grad_()
    y, unit = F.layer_norm(leaf, shape[1], weight, weight), standardized(x, 1)
    assert_near(y, unit * weight + weight, dtype)
    y.backward(g)
    g = g.astype("float64") * weight
    fit = g.mean(1, keepdims=True) + unit * (g * unit).mean(1, keepdims=True)
    assert_near(leaf.grad, (g - fit) / np.sqrt(x.astype("f8").var(1, keepdims=True) + 1e-5), dtype)


@pytest.mark.parametrize(
    ("shape", "layout", "dtype", "parameters"),
    [
        ((3, 29, 14, 14), vk.asarray, "float32", "float32"),
        ((4, 85, 7, 7), vk.asarray, "float32", "float16"),
        ((3, 120, 7, 7), channels_last, "float16", "float32"),
        ((3, 120, 7, 7), channels_last, "bfloat16", "float16"),
        ((2, 171, 7, 7), channels_last, "float64", "float64"),
    ],
)
def test_large_batches_in_the_channel_kernel(shape, layout, dtype, parameters):
    x, channels = sample(shape, dtype), shape[1]
    weight, bias, mean = (sample(channels, parameters, seed) for seed in (1, 2, 3))
    variance = np.linspace(0.5, 2, channels, dtype=parameters)
    w, b, m, v = (each.astype("float64")[:, None, None] for each in (weight, bias, mean, variance))
    frozen = [layout(x), *map(vk.asarray, (mean, variance, weight, bias))]
    assert launches(F.batch_norm, *frozen) == ["layers/channels"]
    got = F.batch_norm(*frozen)
    assert_near(got, (x - m) / np.sqrt(v + 1e-5) * w + b, dtype)
    assert got.strides == frozen[0].strides
    assert_same(vk.jit(F.batch_norm)(*frozen), np.asarray(got))
    trained = F.batch_norm(frozen[0], None, None, weight, training=True)
    assert_near(trained, standardized(x, (0, 2, 3)) * w, dtype)


@pytest.mark.parametrize("odd", ["input", "offset", "strided", "float64"])
def test_large_batches_with_odd_operands(odd):
    x, mean = sample((1030, 16), "float32"), sample(16, "float32", 1)
    given = vk.asarray(x)[::-1] if odd == "input" else vk.asarray(x[::-1].copy())
    means = {
        "offset": vk.asarray(np.r_[mean[:1], mean])[1:],
        "strided": vk.asarray(mean.repeat(2))[::2],
        "float64": vk.asarray(mean, "float64"),
    }
    got = F.batch_norm(given, means.get(odd, mean), vk.full(16, 3.0), eps=1.0)
    assert_near(got, (x[::-1].astype("float64") - mean) / 2, "float32")


@pytest.mark.parametrize("name", ["batch", "rms"])
def test_bfloat16_values_and_gradients_follow_float64(name):
    function, parameters, _ = NORMS[name]
    g, *narrow = (x.astype("bfloat16") for x in (sample(X.shape, "float64", 4), X, *parameters))
    results = {}
    for dtype in ("bfloat16", "float64"):
        leaves = [vk.asarray(x.astype(dtype)).requires_grad_() for x in narrow]
        y = function(*leaves)
        y.backward(g.astype(dtype))
        results[dtype] = [y.detach(), *(leaf.grad for leaf in leaves)]
    for got, want in zip(*results.values(), strict=True):
        assert_near(got, np.asarray(want), "bfloat16")


def test_a_large_mean_costs_the_variance_no_digits():
    x = sample((6, 500), "float32") + np.float32(1e5)
    assert_near(F.layer_norm(x, 500), standardized(x, 1), "float32")
    mean, variance = vk.zeros(6, "float32"), vk.zeros(6, "float32")
    F.batch_norm(x[None], mean, variance, training=True, momentum=1.0)
    assert_near(variance, x.var(1, "float64", ddof=1), "float32")
    assert_same(F.layer_norm(np.full((2, 7), 1234.567, "float32"), 7), np.zeros((2, 7), "float32"))


def test_running_statistics_move_on_every_call_also_under_jit():
    mean, variance, want = vk.asarray(MEAN), vk.asarray(VARIANCE), [MEAN, VARIANCE]

    def step(x, momentum):
        return F.relu(F.batch_norm(x, mean, variance, training=True, momentum=momentum))

    jitted = vk.jit(step)
    calls = [(step, vk.asarray(0.25, "float64")), (jitted, 0.1), (jitted, 0.5)]
    for seed, (function, momentum) in enumerate(calls):
        x, share = sample(X.shape, "float64", seed), float(momentum)
        assert_near(function(x, momentum), np.maximum(standardized(x, (0, 2, 3)), 0), "float64")
        batch = x.mean((0, 2, 3)), x.var((0, 2, 3), ddof=1)
        want = [(1 - share) * old + share * new for old, new in zip(want, batch, strict=True)]
        assert_near(vk.stack([mean, variance]), np.stack(want), "float64")
    assert sum("relu" in name and "subtract" in name for name in launches(jitted, x, 0.1)) == 1


def test_instance_norm_tracks_the_average_over_samples():
    mean, variance = vk.asarray(MEAN), vk.asarray(VARIANCE)
    F.instance_norm(X, mean, variance, momentum=1.0)
    assert_near(mean, X.mean((0, 2, 3)), "float64")
    assert_near(variance, X.var((2, 3), ddof=1).mean(0), "float64")


def test_an_empty_batch_changes_no_statistics():
    x, weight = vk.zeros((0, 4, 2, 5), "float64"), vk.asarray(WEIGHT, requires_grad=True)
    mean, variance = vk.asarray(MEAN), vk.asarray(VARIANCE)
    F.batch_norm(x, mean, variance, weight, training=True).sum().backward()
    assert_same(mean, MEAN)
    assert_same(weight.grad, np.zeros(4), zero_signs=False)
    assert F.layer_norm(x, 5).shape == F.group_norm(x, 2).shape == x.shape


@pytest.mark.parametrize("name", ["batch", "layer"])
def test_a_second_derivative_raises(name):
    function, parameters, _ = NORMS[name]
    slope = vk.grad(lambda x: vk.sum(function(x, *parameters) * X))
    with pytest.raises(RuntimeError, match="not differentiable"):
        vk.grad(lambda x: vk.sum(slope(x)))(vk.asarray(X))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: F.batch_norm(X, None, None), ValueError, "give both"),
        (lambda: F.batch_norm(X, MEAN, None, training=True), ValueError, "give both"),
        (lambda: F.batch_norm(X, MEAN, VARIANCE, training=True), TypeError, "vkops arrays"),
        (lambda: F.batch_norm(X, MEAN[:3], VARIANCE), ValueError, r"shape \(4,\), not \(3,\)"),
        (lambda: F.batch_norm(X, MEAN, VARIANCE, eps=-1.0), ValueError, "eps"),
        (lambda: F.batch_norm(MEAN, MEAN, VARIANCE), ValueError, r"\[N, C, ...\]"),
        (lambda: F.batch_norm(MEAN[None], None, None, training=True), ValueError, "more than one"),
        (lambda: F.group_norm(X, 3), ValueError, "4 channels do not make 3"),
        (lambda: F.group_norm(X, 0), ValueError, "4 channels do not make 0"),
        (lambda: F.layer_norm(X, (4, 5)), ValueError, "does not end in"),
        (lambda: F.layer_norm(X, 5, WEIGHT), ValueError, "weight must have shape"),
        (lambda: F.rms_norm([1, 2], 2), TypeError, "input must be bfloat16"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call()
