"""The layers: their state dicts, initial weights, and what they hand to the functions."""

import math
import pickle

import numpy as np
import pytest
from scipy import ndimage, special

import vkops as vk
from tests.support import assert_close, assert_same, sample
from vkops import nn
from vkops.nn import functional as F

IMAGES, SEQUENCES = sample((2, 4, 6, 5), "float32"), sample((2, 3, 4), "float32") / 3
RUNNING = {"running_mean": (4,), "running_var": (4,), "num_batches_tracked": ()}


def shapes(module):
    return {name: x.shape for name, x in module.state_dict().items()}


@pytest.mark.parametrize(
    ("make", "want"),
    [
        (lambda: nn.Linear(0, 2), {"weight": (2, 0), "bias": (2,)}),
        (lambda: nn.Conv1d(4, 6, 3, groups=2, bias=False), {"weight": (6, 2, 3)}),
        (lambda: nn.ConvTranspose3d(4, 6, 2, groups=2), {"weight": (4, 3, 2, 2, 2), "bias": (6,)}),
        (lambda: nn.BatchNorm2d(4), {"weight": (4,), "bias": (4,), **RUNNING}),
        (lambda: nn.InstanceNorm1d(4), {}),
        (lambda: nn.LayerNorm([2, 3], bias=False), {"weight": (2, 3)}),
        (lambda: nn.BCEWithLogitsLoss(pos_weight=[1.0, 2.0]), {"pos_weight": (2,)}),
        (
            lambda: nn.MultiheadAttention(4, 2, bias=False, kdim=3),
            {f"{x}_proj_weight": (4, n) for x, n in zip("qkv", (4, 3, 4), strict=True)}
            | {"out_proj.weight": (4, 4)},
        ),
    ],
)
def test_state_dicts_have_pytorchs_keys_and_shapes(make, want):
    assert list(shapes(make()).items()) == list(want.items())


def test_initial_weights_have_pytorchs_spread_and_follow_the_seed():
    nn.manual_seed(0)
    attention = nn.MultiheadAttention(64, 4)
    empty = vk.empty((32, 16, 3, 3))
    for weight, deviation, uniform in [
        (nn.Linear(100, 50).weight, 0.1 / math.sqrt(3), True),
        (nn.ConvTranspose2d(64, 4, 5).weight, 0.1 / math.sqrt(3), True),
        (attention.in_proj_weight, math.sqrt(2 / 256), True),
        (nn.Embedding(100, 50).weight, 1, False),
        (nn.init.kaiming_normal_(empty.copy(), 0, "fan_out", "relu"), math.sqrt(2 / 288), False),
        (nn.init.kaiming_uniform_(empty.copy(), 1), math.sqrt(1 / 144), True),
    ]:
        values = np.asarray(weight) / deviation
        assert (values.mean(), values.std()) == pytest.approx((0, 1), abs=0.05)
        assert (abs(values).max() < 1.733) == uniform
    assert not np.asarray(attention.out_proj.bias).any()
    assert nn.Embedding(3, 2, padding_idx=-1).weight[2].tolist() == [0, 0]
    nn.manual_seed(0)
    assert_same(nn.MultiheadAttention(64, 4).in_proj_weight, np.asarray(attention.in_proj_weight))


# A layer's name and arguments, and the call that it stands for.
CALLS = [
    ("ELU", (0.5,), lambda m, x: F.elu(x, 0.5)),
    ("GELU", ("tanh",), lambda m, x: F.gelu(x, "tanh")),
    ("Softplus", (2, 3), lambda m, x: F.softplus(x, 2, 3)),
    ("LogSoftmax", (2,), lambda m, x: F.log_softmax(x, 2)),
    ("PReLU", (4, 0.5), lambda m, x: F.leaky_relu(x, 0.5)),
    ("Flatten", (1, 2), lambda m, x: x.reshape(2, 24, 5)),
    ("Identity", (1,), lambda m, x: x),
    ("Linear", (5, 2), lambda m, x: x @ m.weight.T + m.bias),
    ("MaxPool2d", (2, 3, 0, 1, False, True), lambda m, x: F.max_pool2d(x, 2, 3, ceil_mode=True)),
    ("AvgPool2d", (3, None, 1, False, True, 2), lambda m, x: F.avg_pool2d(x, 3, 3, 1) * 4.5),
    ("AdaptiveAvgPool2d", (1,), lambda m, x: x.mean((2, 3), keepdims=True)),
    ("Upsample", (None, 2), lambda m, x: x.repeat(2, 2).repeat(2, 3)),
    ("GroupNorm", (2, 4, 0.5), lambda m, x: F.group_norm(x, 2, eps=0.5)),
    ("RMSNorm", (5, 0.5), lambda m, x: F.rms_norm(x, 5, eps=0.5)),
    ("InstanceNorm3d", (2,), lambda m, x: F.instance_norm(x[None])[0]),
    (
        "Conv2d",
        (4, 2, (2, 3), 1, "same", 1, 2, True, "circular"),
        lambda m, x: F.conv2d(
            vk.pad(x, [(0, 0), (0, 0), (0, 1), (1, 1)], "wrap"), m.weight, m.bias, groups=2
        ),
    ),
]


@pytest.mark.parametrize(("name", "arguments", "call"), CALLS, ids=[row[0] for row in CALLS])
def test_a_layer_does_what_its_arguments_say_also_after_pickling(name, arguments, call):
    layer, x = getattr(nn, name)(*arguments), vk.asarray(IMAGES)
    pickled = pickle.dumps(layer)
    assert b"vkops.nn." not in pickled
    assert_close(pickle.loads(pickled)(x), np.asarray(call(layer, x)), rtol=1e-5, atol=1e-5)


def test_a_loss_keeps_its_options():
    logits, labels, weight = SEQUENCES[0], [1, 3, 2], [1.0, 2.0, 3.0, 4.0]
    options = {"ignore_index": 3, "reduction": "sum", "label_smoothing": 0.1}
    want = F.cross_entropy(logits, labels, weight, **options)
    assert_same(nn.CrossEntropyLoss(weight, **options)(logits, labels), np.asarray(want))


def test_a_transposed_convolution_takes_an_output_size():
    layer = nn.ConvTranspose2d(4, 1, 3, stride=2, padding=1)
    assert layer(IMAGES, output_size=(2, 1, 12, 9)).shape == (2, 1, 12, 9)
    with pytest.raises(ValueError, match=r"exceed \(11, 9\) by less than the stride"):
        layer(IMAGES, (13, 9))


def test_batch_norm_tracks_statistics_only_in_training_also_under_jit():
    layer = nn.BatchNorm2d(4, momentum=None)
    run = vk.no_grad()(vk.jit(lambda x: layer(x)))
    for shift in (0, 1, 5):
        run(IMAGES + shift)
    layer.eval()
    mean = IMAGES.mean((0, 2, 3), keepdims=True) + 2
    variance = IMAGES.var((0, 2, 3), ddof=1, keepdims=True)
    assert_close(run(IMAGES), (IMAGES - mean) / np.sqrt(variance + 1e-5), rtol=1e-4, atol=1e-5)
    assert int(layer.num_batches_tracked) == 3
    # As in the checkpoints of early PyTorch versions.
    state = {name: x for name, x in layer.state_dict().items() if name != "num_batches_tracked"}
    assert layer.load_state_dict(state) == ([], [])


def test_dropout_follows_the_mode():
    layer, x = nn.Dropout(0.5), vk.ones(100)
    assert set(layer(x).tolist()) == {0, 2}
    assert layer.eval()(x) is x


def test_morphology_has_an_element_for_each_channel_and_learns_it():
    dilate, erode = nn.Dilation2d(4, 3), nn.Erosion2d(4, 3)
    dilate.weight.data = erode.weight.data = elements = sample((4, 3, 3), "float32", 1)
    for layer, reference, edge, sign in [
        (dilate, ndimage.grey_dilation, -np.inf, 1),
        (erode, ndimage.grey_erosion, np.inf, -1),
    ]:
        result = layer(IMAGES[0])
        pairs = zip(IMAGES[0], elements[:, ::-1, ::-1], strict=True)
        want = [reference(x, structure=f, mode="constant", cval=edge) for x, f in pairs]
        assert_close(result, np.stack(want), rtol=1e-6)
        result.sum().backward()
        assert layer.weight.grad.sum((1, 2)).tolist() == [sign * 30] * 4


def attention_in_numpy(layer, query, memory, hidden):
    p = {name: np.asarray(x) for name, x in layer.state_dict().items()}
    parts = np.split(p["in_proj_weight"], 3), np.split(p["in_proj_bias"], 3)
    q, k, v = (
        (x @ weight.T + bias).reshape(len(x), -1, 2, 2).swapaxes(1, 2)
        for x, weight, bias in zip((query, memory, memory), *parts, strict=True)
    )
    weights = special.softmax(np.where(hidden, -np.inf, q @ k.mT / math.sqrt(2)), -1)
    joined = (weights @ v).swapaxes(1, 2).reshape(query.shape)
    return joined @ p["out_proj.weight"].T + p["out_proj.bias"], weights.mean(1)


def test_attention_with_masks_in_each_layout():
    layer = nn.MultiheadAttention(4, 2, batch_first=True)
    nn.init.normal_(layer.in_proj_bias)
    x, memory = SEQUENCES, sample((2, 5, 4), "float32", 1) / 3
    padding, band = np.arange(5) >= np.array([[5], [2]]), np.eye(3, 5, 1, bool)
    want, weights = attention_in_numpy(layer, x, memory, padding[:, None, None] | band)
    got = layer(x, memory, memory, padding, attn_mask=band)
    unbatched = layer(x[1], memory[1], memory[1], padding[1], attn_mask=band)
    for each, values in zip((*got, *unbatched), (want, weights, want[1], weights[1]), strict=True):
        assert_close(each, values, rtol=1e-4, atol=1e-5)

    layer.batch_first, steps = False, x.swapaxes(0, 1)
    want, _ = attention_in_numpy(layer, x, x, ~np.tri(3, dtype=bool))
    for need_weights in (False, True):
        got, weights = layer(steps, steps, steps, need_weights=need_weights, is_causal=True)
        assert_close(got, want.swapaxes(0, 1), rtol=1e-4, atol=1e-5)
        assert (weights is not None) == need_weights


@pytest.mark.parametrize("norm_first", [False, True])
def test_an_encoder_joins_its_parts_with_residuals(norm_first):
    layer = nn.TransformerEncoderLayer(4, 2, 8, batch_first=True, norm_first=norm_first)
    encoder, x = nn.TransformerEncoder(layer, 2, None, False).eval(), vk.asarray(SEQUENCES)
    assert len(list(encoder.parameters())) == 2 * 12
    layer.eval()
    for part in 2 * [
        lambda y: layer.self_attn(y, y, y, is_causal=True)[0],
        lambda y: layer.linear2(F.relu(layer.linear1(y))),
    ]:
        x = x + part(F.layer_norm(x, 4)) if norm_first else F.layer_norm(x + part(x), 4)
    assert_close(encoder(SEQUENCES, is_causal=True), np.asarray(x), rtol=1e-4, atol=1e-4)


def test_repr_shows_the_settings_that_are_not_defaults():
    layer = nn.Conv2d(1, 2, 3, padding="same", bias=False)
    settings = "in_channels=1, out_channels=2, kernel_size=(3, 3), padding='same', bias=False"
    assert repr(layer) == f"Conv2d({settings})"
    assert repr(nn.Upsample(np.array([4, 6]))) == "Upsample(size=array([4, 6]))"


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: nn.Linear(2.0, 3), TypeError, "in_features must be an integer"),
        (lambda: nn.Conv2d(3, 4, 3, groups=2), ValueError, "2 groups do not divide"),
        (
            lambda: nn.Conv2d(1, 1, (3, 3, 3)),
            ValueError,
            "Conv2d: kernel_size must be 1 or 2 integers",
        ),
        (lambda: nn.Conv1d(1, 1, 3, 2, "same"), ValueError, "needs a stride of 1"),
        (lambda: nn.Dropout(1.5), ValueError, "between 0 and 1"),
        (lambda: nn.Tanh(1), TypeError, "positional argument"),
        (lambda: nn.BatchNorm1d(4)(IMAGES), ValueError, "expected 2 or 3 dimensions"),
        (lambda: nn.Dilation2d(5, 3)(IMAGES), ValueError, "with C = 5"),
        (lambda: nn.MultiheadAttention(5, 2), ValueError, "2 heads do not divide"),
        (
            lambda: nn.MultiheadAttention(2, 2)(*[SEQUENCES] * 3),
            ValueError,
            r"expected \[L, N, 2\]",
        ),
        (
            lambda: nn.MultiheadAttention(4, 2)(*[SEQUENCES] * 3, np.ones((2, 3), bool)),
            ValueError,
            r"key_padding_mask must have shape \(3, 2\)",
        ),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call()
