"""Layers, optimizers and whole training runs against PyTorch's, from the same weights."""

import functools

import numpy as np
import pytest
import safetensors.numpy

import vkops as vk
from bench import models
from tests.support import assert_close, sample

torch = pytest.importorskip("torch")


def twins(build):
    """A model in PyTorch, and one in vkops that has loaded its state."""
    torch.manual_seed(0)
    theirs, ours = build(torch.nn), build(vk.nn)
    assert list(ours.state_dict()) == list(theirs.state_dict())
    assert list(dict(ours.named_parameters())) == list(dict(theirs.named_parameters()))
    ours.load_state_dict(theirs.state_dict())
    return theirs, ours


def stepper(library, model, optimizer):
    def step(x, labels):
        optimizer.zero_grad()
        loss = library.nn.functional.cross_entropy(model(x), labels)
        loss.backward()
        library.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        return loss.detach()

    return step


RNG = np.random.default_rng(0)
RUNS = {
    "cnn": (
        functools.partial(models.small_cnn, width=4),
        lambda optim, params: optim.SGD(params, 0.05, momentum=0.9, weight_decay=1e-3),
        sample((2, 8, 1, 28, 28), "float32"),
        RNG.integers(0, 10, (2, 8)),
    ),
    "transformer": (
        functools.partial(models.transformer, width=32, layers=1, tokens=12, vocabulary=20),
        lambda optim, params: optim.AdamW(params, 0.01),
        RNG.integers(0, 20, (2, 4, 12)),
        RNG.integers(0, 20, (2, 48)),
    ),
}


@pytest.mark.parametrize("wrap", [lambda f: f, vk.jit], ids=["eager", "jit"])
@pytest.mark.parametrize("name", RUNS)
def test_twenty_steps_give_the_same_losses(name, wrap):
    build, optimizer, inputs, labels = RUNS[name]
    theirs, ours = twins(build)
    their_step = stepper(torch, theirs, optimizer(torch.optim, theirs.parameters()))
    our_step = wrap(stepper(vk, ours, optimizer(vk.optim, ours.parameters())))
    batches = 10 * list(zip(inputs, labels, strict=True))
    want = [float(their_step(*map(torch.from_numpy, batch))) for batch in batches]
    got = [float(our_step(*map(vk.asarray, batch))) for batch in batches]
    assert want[-1] < want[0] / 2
    np.testing.assert_allclose(got, want, rtol=0, atol=1e-3)


@pytest.mark.parametrize(
    ("name", "settings"),
    [("SGD", {"momentum": 0.9, "dampening": 0.5}), ("AdamW", {"amsgrad": True})],
)
def test_an_optimizer_carries_on_from_pytorchs_state(name, settings):
    grads = sample((6, 2, 3), "float32")
    theirs = torch.nn.Parameter(torch.ones(2, 3))
    optimizer = getattr(torch.optim, name)([theirs], 0.1, **settings)
    for number, grad in enumerate(grads):
        if number == 3:
            ours = vk.nn.Parameter(theirs.detach().numpy())
            resumed = getattr(vk.optim, name)([ours])
            resumed.load_state_dict(optimizer.state_dict())
        theirs.grad = torch.from_numpy(grad)
        optimizer.step()
    for grad in grads[3:]:
        ours.grad = vk.asarray(grad)
        resumed.step()
    assert_close(ours, theirs.detach().numpy(), rtol=1e-5)


LINE, PLANE, VOLUME = (2, 4, 7), (2, 4, 7, 6), (2, 4, 5, 4, 6)
ACTIVATIONS = "ReLU ReLU6 LeakyReLU Hardtanh ELU CELU SELU GELU SiLU Sigmoid Tanh Hardsigmoid"
LAYERS = [
    *((name, (), LINE) for name in f"{ACTIVATIONS} Hardswish Softplus Softsign Flatten".split()),
    ("Softmax", (1,), LINE),
    ("PReLU", (4,), LINE),
    ("LayerNorm", ((4, 7),), LINE),
    ("RMSNorm", (7,), LINE),
    ("GroupNorm", (2, 4), PLANE),
    ("Upsample", (None, 1.5, "bilinear"), PLANE),
    ("Conv2d", (4, 2, (2, 3), 1, "same", 2, 1, True, "reflect"), PLANE),
    ("BatchNorm1d", (4, 1e-3, None), (5, 4)),
    ("InstanceNorm2d", (4, 1e-3, 0.3, True, True), PLANE),
    *(
        (f"{name}{len(shape) - 2}d", arguments, shape)
        for shape in (LINE, PLANE, VOLUME)
        for name, arguments in [
            ("Conv", (4, 6, 3, 2, 1, 1, 2)),
            ("ConvTranspose", (4, 6, 3, 2, 1, 1, 2, True, 2)),
            ("BatchNorm", (4,)),
            ("InstanceNorm", (4,)),
            ("MaxPool", (3, 2, 1, 1, False, True)),
            ("AvgPool", (3, 2, 1, True, False)),
            ("AdaptiveMaxPool", (3,)),
            ("AdaptiveAvgPool", (3,)),
        ]
    ),
]


def assert_alike(theirs, ours, *inputs, **options):
    """The same results, gradients and state, in training and then in evaluation."""

    def converted(convert):
        arrays = {id(x): convert(x) for x in (*inputs, *options.values()) if np.ndim(x)}
        named = {name: arrays.get(id(x), x) for name, x in options.items()}
        return [arrays[id(x)] for x in inputs], named

    for mode in (True, False):
        found = []
        for model, convert in ((theirs, torch.from_numpy), (ours, vk.asarray)):
            args, kwargs = converted(convert)
            results = model.train(mode)(*args, **kwargs)
            results = [x for x in results if x is not None] if type(results) is tuple else [results]
            if results[0].requires_grad:
                (results[0] * convert(sample(results[0].shape, "float32", 1))).sum().backward()
            grads = [param.grad for param in model.parameters()]
            found.append([x.detach() for x in (*results, *grads, *model.buffers())])
        for want, got in zip(*found, strict=True):
            assert_close(got, want.numpy(), rtol=1e-3, atol=1e-4 * max(1, float(want.abs().max())))


@pytest.mark.parametrize(("name", "arguments", "shape"), LAYERS, ids=[row[0] for row in LAYERS])
def test_layers(name, arguments, shape):
    assert_alike(*twins(lambda nn: getattr(nn, name)(*arguments)), sample(shape, "float32"))


@pytest.mark.parametrize("name", ["MSELoss", "L1Loss", "BCELoss", "BCEWithLogitsLoss", "NLLLoss"])
def test_losses(name):
    x, target = np.random.default_rng(0).random((2, 5, 3), "float32")
    target = target.argmax(1) if name == "NLLLoss" else target
    assert_alike(*twins(lambda nn: getattr(nn, name)(reduction="sum")), x, target)


@pytest.mark.parametrize("need_weights", [False, True])
@pytest.mark.parametrize(
    "settings", [{}, {"kdim": 5, "vdim": 3, "add_bias_kv": True, "add_zero_attn": True}]
)
def test_attention(settings, need_weights):
    theirs, ours = twins(lambda nn: nn.MultiheadAttention(8, 2, **settings))
    shapes = [(4, 3, 8), (6, 3, ours.kdim), (6, 3, ours.vdim)]
    assert_alike(
        theirs,
        ours,
        *(sample(shape, "float32", seed) / 3 for seed, shape in enumerate(shapes)),
        key_padding_mask=sample((3, 6), "float32"),
        attn_mask=sample((6, 4, 6), "float32"),
        need_weights=need_weights,
        average_attn_weights=False,
    )


def test_an_encoder_and_its_weights_going_back_to_pytorch(tmp_path):
    def build(nn):
        layer = nn.TransformerEncoderLayer(8, 2, 16, dropout=0.0, batch_first=True)
        return nn.TransformerEncoder(layer, 2, nn.LayerNorm(8))

    theirs, ours = build(torch.nn), build(vk.nn)
    vk.nn.save_file(ours.state_dict(), tmp_path / "encoder")
    saved = safetensors.numpy.load_file(tmp_path / "encoder")
    theirs.load_state_dict({name: torch.from_numpy(x) for name, x in saved.items()})
    masks = {"mask": ~np.tri(5, dtype=bool), "src_key_padding_mask": np.eye(3, 5, 2, bool)}
    assert_alike(theirs, ours, sample((3, 5, 8), "float32"), **masks)
